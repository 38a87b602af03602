//! One round: every aggregator fills or empties one window.
//!
//! A rank sends an aggregator the length of its list whenever its span meets the window, which both
//! know. The list and the data follow unless that is 0. Every send starts before any wait.

use std::ops::Range;

use coll::Link;
use data::{Buffer, Layout, Runs, Scratch};

use super::coverage::coverage;
use super::plan::Plan;
use crate::constants::Class;
use crate::errors::Responsible;
use crate::io::region::Region;
use crate::io::{Direction, File};
use crate::{Error, Result};

pub(super) struct Round<'a, L> {
    pub link: &'a L,
    pub file: &'a File,
    pub direction: Direction,
    pub plan: &'a Plan<'a>,
    /// The first of its windows.
    pub first: usize,
}

/// What one rank has in one window.
struct Piece {
    /// The other of the rank and the aggregator.
    peer: usize,
    length: [usize; 1],
    list: Vec<Runs>,
}

impl<L: Link> Round<'_, L> {
    /// Takes what lies in its windows off the front of `rest`, whose data is `bytes`.
    pub async fn run(
        &self,
        rest: &mut Region,
        bytes: Buffer<'_>,
        memory: &mut Option<Scratch>,
    ) -> Result<()> {
        let (link, me) = (self.link, self.link.rank());
        let mut pieces = self.cut(rest, bytes);
        let own = pieces.iter().position(|(piece, _)| piece.peer == me).map(|at| pieces.remove(at));
        let (mut transfers, mut expected) = (Vec::new(), Vec::new());
        for (Piece { peer, length, list }, data) in &mut pieces {
            transfers.push(link.send(*peer, Buffer::from_slice(length)));
            if !data.is_empty() {
                transfers.push(link.send(*peer, Buffer::from_slice(list)));
                match self.direction {
                    Direction::Write => transfers.push(link.send(*peer, *data)),
                    Direction::Read => expected.push((*peer, *data)),
                }
            }
        }

        let window = self.windows().find(|window| self.plan.aggregator(*window) == me);
        let bounds = window.map_or(0..0, |window| self.plan.bounds(window));
        let mut requests = self.gather(&bounds).await;
        // Only now, since a peer's data comes after its own lists.
        transfers.extend(expected.into_iter().map(|(peer, data)| link.recv(peer, data)));
        let (own, own_data) = own.filter(|(_, data)| !data.is_empty()).unzip();
        requests.extend(own);
        if requests.is_empty() {
            finish(transfers).await;
            return Ok(());
        }
        let window = memory.get_or_insert_with(|| Scratch::new(self.plan.window)).view();
        self.serve(window, bounds.start, &requests, own_data, finish(transfers)).await
    }

    /// The aggregator's part. If this rank has data of its `own` here, its request is the last.
    async fn serve(
        &self,
        window: Buffer<'_>,
        origin: isize,
        requests: &[Piece],
        own: Option<Buffer<'_>>,
        other_transfers: impl Future<Output = ()>,
    ) -> Result<()> {
        let layouts = Vec::from_iter(requests.iter().map(|it| Layout::of_runs(&it.list, origin)));
        let mut places =
            requests.iter().zip(&layouts).map(|(it, layout)| (it.peer, window.select(layout)));
        let own = own.and_then(|data| Some((data, places.next_back()?.1)));
        let lists = requests.iter().flat_map(|request| &request.list);
        let wanted = Region::of_runs(&coverage(lists.copied()), origin);
        if self.direction == Direction::Write {
            let transfers = places.map(|(peer, place)| self.link.recv(peer, place)).collect();
            own.inspect(|(data, place)| place.copy_from(*data));
            finish(transfers).await;
            // No peer is left waiting for this rank while it writes.
            other_transfers.await;
            return self.touch_file(&wanted, window);
        }
        let read = self.touch_file(&wanted, window);
        let transfers = places.map(|(peer, place)| self.link.send(peer, place)).collect();
        own.inspect(|(data, place)| data.copy_from(*place));
        finish(transfers).await;
        other_transfers.await;
        read
    }

    fn windows(&self) -> Range<usize> {
        self.first..self.first + self.plan.aggregators.len()
    }

    /// This rank's piece, and its data, for each window that its span meets.
    fn cut<'b>(&self, rest: &mut Region, bytes: Buffer<'b>) -> Vec<(Piece, Buffer<'b>)> {
        let (mine, base) = (&self.plan.demands[self.link.rank()], rest.positions.start);
        let windows = self.windows().filter(|window| mine.meets(&self.plan.bounds(*window)));
        let piece = |window| {
            let positions = rest.positions.start..rest.reaching(self.plan.bounds(window).end);
            rest.positions.start = positions.end;
            let data = bytes.range(positions.start - base, positions.len());
            let list = rest.list(positions);
            (Piece { peer: self.plan.aggregator(window), length: [list.len()], list }, data)
        };
        windows.map(piece).collect()
    }

    /// The pieces that other ranks have within `bounds`.
    async fn gather(&self, bounds: &Range<isize>) -> Vec<Piece> {
        let (link, demands) = (self.link, &self.plan.demands);
        let peers =
            (0..link.size()).filter(|peer| *peer != link.rank() && demands[*peer].meets(bounds));
        let mut pieces: Vec<Piece> =
            peers.map(|peer| Piece { peer, length: [0], list: Vec::new() }).collect();
        let lengths =
            pieces.iter_mut().map(|it| link.recv(it.peer, Buffer::from_slice(&mut it.length)));
        finish(lengths.collect()).await;
        pieces.retain(|piece| piece.length != [0]);
        let lists = pieces.iter_mut().map(|Piece { peer, length: [length], list }| {
            list.resize(*length, Runs::default());
            link.recv(*peer, Buffer::from_slice(list))
        });
        finish(lists.collect()).await;
        pieces
    }

    /// Moves the `wanted` bytes of the window. Without gaps, that is one system call.
    fn touch_file(&self, wanted: &Region, window: Buffer<'_>) -> Result<()> {
        let (moved, result) =
            self.file.transfer(self.direction, wanted, window.select(&wanted.layout));
        result?;
        if moved < wanted.len() {
            let summary = format!("{} became shorter while it was being read", self.file.label());
            return Err(Error::new(Class::Io, summary));
        }
        Ok(())
    }
}

async fn finish(transfers: Vec<impl Future<Output = ()>>) {
    for transfer in transfers {
        transfer.await;
    }
}
