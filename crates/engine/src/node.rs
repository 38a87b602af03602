//! This rank's node, for the boards of collectives.

use proto::Peer;
use transport::shm::{Board, BoardId};

use crate::links::{Links, Route};

#[derive(Clone, Copy)]
pub struct Node<'a>(pub(crate) &'a Links);

impl<'a> Node<'a> {
    /// Takes a clean board from this rank's pool, to open or to unreserve.
    pub fn reserve_board(self) -> Option<BoardId> {
        self.0.shm.reserve_board()
    }

    pub fn unreserve_board(self, id: BoardId) {
        self.0.shm.unreserve_board(id);
    }

    /// Joins the boards that `members`, all of this node, reserved. This rank is `members[rank]`.
    pub fn open_board(self, rank: usize, members: &[(Peer, BoardId)]) -> Board<'a> {
        let seated = members.iter().map(|&(peer, id)| match self.0.route(peer) {
            Route::Near(seat) | Route::Checked(_, seat) => (seat, id),
            Route::Far(_) | Route::Abroad(_) => panic!("rank {} is on another node", peer.0),
        });
        self.0.shm.open_board(rank, &seated.collect::<Vec<_>>())
    }
}
