//! What a communicator that spans nodes, or is too large for one board, needs for collectives with leaders.

use std::rc::Rc;

use coll::nodes::{Nodes, Placement};

use super::board::NodeBoard;
use super::turns::{Route, Turn};
use super::{Call, CallLink};

pub struct Spread {
    placement: Rc<Placement>,
    /// Of the members on this node.
    board: Option<NodeBoard>,
    pub ballot: crate::collective::Ballot,
}

impl Spread {
    pub fn group<'a, L>(&'a self, link: &'a L) -> Nodes<'a, L, NodeBoard> {
        let board = self.board.as_ref().map(|board| (board, board.steps()));
        Nodes { link, placement: &self.placement, board }
    }
}

impl Route for Spread {
    fn has_board(&self) -> bool {
        self.board.is_some()
    }
}

impl Call<'_> {
    /// Waits for this call's turn, where leaders would help. The call must have awaited nothing
    /// but [`Call::board`], and every rank must ask, or none.
    pub async fn nodes(&self) -> Option<Turn<'_, Spread>> {
        self.routes.nodes.next(self, async || self.spread().await).await
    }

    async fn spread(&self) -> Option<Spread> {
        let (engine, channel) = (self.mpi.engine(), &self.comm.channel);
        let peers = || channel.peers().iter().copied();
        let place = || match peers().all(|peer| engine.shares_node(peer)) {
            true => Placement::of_one_node(
                &Vec::from_iter(peers().map(|peer| engine.package_of(peer))),
                coll::board::most_ranks(engine.is_crowded()),
            ),
            false => Placement::new(peers().map(|peer| engine.node_of(peer))),
        };
        let placement =
            channel.collectives.placement.get_or_init(|| place().map(Rc::new)).clone()?;
        let members = placement.members(placement.node_of(channel.rank()));
        let subset = Some((placement.place_of(channel.rank()), members));
        let board = NodeBoard::lease(&CallLink { subset, ..self.link() }).await;
        Some(Spread { placement, board, ballot: Default::default() })
    }
}
