//! Long reductions for ranks that share cores, where the time is that of all their copies together.
//!
//! Rank 0's cell of each step passes from rank to rank, and each combines its piece into it. That is
//! one pass over a rank's input and one over its result, through few enough cells to stay cached.

use data::Buffer;

use super::steps::until;
use super::{Board, Pieces, Steps};
use crate::Reduce;

/// Short pieces let the next rank begin sooner.
const PIECES_PER_CELL: usize = 8;

/// What a rank takes from the cell.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Prize {
    Nothing,
    Total,
    /// The combination of the ranks below it, with its own or without.
    Prefix {
        inclusive: bool,
    },
}

/// The ranks have agreed on the length. `recv` may be `send`, except for an exclusive prefix.
pub(super) async fn relay(
    board: &impl Board,
    steps: &Steps,
    op: &impl Reduce,
    (send, recv): (Buffer<'_>, Buffer<'_>),
    prize: Prize,
) {
    let (me, last, first) = (board.rank(), board.size() - 1, steps.next());
    let pieces = Pieces::new(board, send.len(), op.unit(), PIECES_PER_CELL);
    let step = |index: usize| first + index as u64;
    let cell = |index| board.cell(0, step(index), pieces.len_of(index));
    let is_mine = |index| match me {
        0 => steps.vacancy(board, step(index), pieces.piece).is_some(),
        _ => board.published(me - 1, step(index)).is_some(),
    };
    let add = |index| {
        let (cell, mine) = (cell(index), pieces.of(send, index));
        if prize == (Prize::Prefix { inclusive: false }) && me > 0 {
            pieces.of(recv, index).copy_from(cell);
        }
        match me {
            0 => cell.copy_from(mine),
            _ => op.combine(cell, cell, mine),
        }
        if prize == (Prize::Prefix { inclusive: true }) {
            pieces.of(recv, index).copy_from(cell);
        }
        board.publish(step(index), send.len() as u64);
    };
    let is_total = |index| me == last || board.published(last, step(index)).is_some();
    let (count, mut added, mut done) = (pieces.count(), 0, 0);
    until(|| {
        while done < count {
            if done < added && (prize != Prize::Total || is_total(done)) {
                if prize == Prize::Total {
                    pieces.of(recv, done).copy_from(cell(done));
                }
                steps.advance(board, step(done));
                done += 1;
            } else if added < count.min(done + board.flags() as usize) && is_mine(added) {
                add(added);
                added += 1;
            } else {
                return None;
            }
        }
        Some(())
    })
    .await;
}
