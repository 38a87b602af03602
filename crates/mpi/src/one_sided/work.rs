//! Carrying out commands, and what a server has begun for them and not finished.

#![allow(unsafe_code)]

use std::collections::VecDeque;
use std::convert::Infallible;
use std::rc::Rc;

use data::{Buffer, Detached, Elements, Layout, Runs, Scratch, Series};
use engine::{Message, Sharing, Tag, Ticket, TransferId};
use rustc_hash::FxHashSet;
use sys::cross_memory::Direction;

use super::access::{Access, Action};
use super::command::{CONFIRMED, Command, FETCHED, LOCKED, PAYLOAD, Packet, Verb};
use super::{Win, pointer};
use crate::{Mpi, device};

/// A rank of a window.
#[derive(Clone)]
struct Origin {
    win: Rc<Win>,
    rank: usize,
}

#[derive(Default)]
pub(super) struct Work {
    /// Commands whose bytes have not all come, and those behind them.
    arriving: VecDeque<(Origin, Packet, TransferId)>,
    /// Transfers into or out of a window, and the confirmations that wait for them.
    ordered: VecDeque<Step>,
    locking: Vec<(Origin, Ticket)>,
    /// Answers on their way, with the memory that they are sent from.
    leaving: VecDeque<(TransferId, Option<Scratch>, Rc<Win>)>,
    /// The windows and origins that are to be told of a refused target.
    refused: FxHashSet<(Tag, usize)>,
}

enum Step {
    Transfer(TransferId, Tag),
    Confirm { origin: Origin, unlock: Option<Sharing>, is_refused: bool },
}

impl Work {
    pub fn accept(&mut self, mpi: &Mpi, win: &Rc<Win>, message: Message) {
        let origin = Origin { win: win.clone(), rank: message.envelope.source().0 as usize };
        let mut packet = Packet::blank(message.len);
        // SAFETY: `arriving` keeps the packet until the transfer has ended.
        let transfer = mpi.engine().receive_claimed(message, unsafe { packet.view().detach() });
        self.arriving.push_back((origin, packet, transfer));
        self.carry_out_arrivals(mpi);
    }

    pub fn is_answering(&self, win: &Win) -> bool {
        self.leaving.iter().any(|(.., answering)| answering.tag() == win.tag())
            || self
                .ordered
                .iter()
                .any(|step| matches!(step, Step::Transfer(_, tag) if *tag == win.tag()))
    }

    fn carry_out_arrivals(&mut self, mpi: &Mpi) {
        while let Some((origin, mut packet, _)) =
            self.arriving.pop_front_if(|it| mpi.engine().reap(it.2).is_some())
        {
            self.carry_out(mpi, origin, packet.read().expect("the origin is this same library"));
        }
    }

    fn carry_out(&mut self, mpi: &Mpi, origin: Origin, command: Command<'_>) {
        let Origin { win, rank } = &origin;
        let is_exposed = command.series.iter().all(|&series| win.exposes(series));
        match command.verb {
            Verb::Access { fetches: true, .. } if !is_exposed => {
                self.answer(mpi, &origin, FETCHED, None)
            }
            Verb::Access { .. } | Verb::LongPut if !is_exposed => {
                self.refused.insert((win.tag(), *rank));
                if let Verb::LongPut = command.verb {
                    self.ordered.push_back(Step::Transfer(
                        win.receive(mpi, *rank, PAYLOAD, Detached::empty()),
                        win.tag(),
                    ));
                }
            }
            // SAFETY: the window exposes the series.
            Verb::Access { action, fetches } => unsafe {
                self.access(mpi, &origin, action, fetches, &command)
            },
            Verb::LongPut => {
                // SAFETY: the window exposes the run, and is not freed before the put is confirmed.
                let into = unsafe { run(command.series[0].start, command.len).detach() };
                self.ordered
                    .push_back(Step::Transfer(win.receive(mpi, *rank, PAYLOAD, into), win.tag()));
            }
            Verb::Lock(sharing) => {
                let ticket = win.own_guards().request(sharing);
                self.locking.push((origin, ticket));
            }
            Verb::Flush | Verb::Unlock(_) => {
                let is_refused = self.refused.remove(&(win.tag(), *rank));
                let unlock =
                    if let Verb::Unlock(sharing) = command.verb { Some(sharing) } else { None };
                self.ordered.push_back(Step::Confirm { origin, unlock, is_refused });
            }
        }
    }

    /// # Safety
    /// The window exposes the command's series.
    unsafe fn access(
        &mut self,
        mpi: &Mpi,
        origin: &Origin,
        action: Action,
        fetches: bool,
        command: &Command<'_>,
    ) {
        let (win, &Command { len, outgoing, .. }) = (&origin.win, command);
        let flat = match command.series[..] {
            // SAFETY: the caller's contract.
            [Series { start, count: 1, .. }] => Some(unsafe { run(start, len) }),
            _ => None,
        };
        if let (Action::Get, Some(flat)) = (action, flat) {
            // SAFETY: the window is not freed while an answer is leaving.
            let transfer = unsafe { win.send(mpi, origin.rank, FETCHED, flat) };
            return self.ordered.extend(transfer.map(|id| Step::Transfer(id, win.tag())));
        }
        let copy = |direction, packed: Buffer<'_>| {
            // SAFETY: the caller's contract.
            unsafe { copy_series(direction, &command.series, packed) };
            Ok::<(), Infallible>(())
        };
        let fetched = fetches.then(|| Scratch::new(len));
        let access = Access {
            action,
            len,
            outgoing,
            incoming: fetched.as_ref().map_or(Buffer::empty(), Scratch::view),
        };
        access.guarded(
            || Some(win.own_guards()),
            || match flat {
                Some(flat) => drop(access.apply(flat)),
                None => access.apply_through(copy).unwrap_or_else(|never| match never {}),
            },
        );
        if fetches {
            self.answer(mpi, origin, FETCHED, fetched);
        }
    }

    fn answer(
        &mut self,
        mpi: &Mpi,
        Origin { win, rank }: &Origin,
        tag: Tag,
        bytes: Option<Scratch>,
    ) {
        // SAFETY: `leaving` keeps the bytes until the transfer has ended.
        let transfer = unsafe {
            win.send(mpi, *rank, tag, bytes.as_ref().map_or(Buffer::empty(), Scratch::view))
        };
        self.leaving.extend(transfer.map(|transfer| (transfer, bytes, win.clone())));
    }

    /// Goes on with whatever has had to wait.
    pub fn follow_up(&mut self, mpi: &Mpi) {
        self.carry_out_arrivals(mpi);
        let has_ended = |transfer| mpi.engine().reap(transfer).is_some();
        while let Some(step) = self.ordered.pop_front_if(|step| match step {
            Step::Transfer(transfer, _) => has_ended(*transfer),
            Step::Confirm { .. } => true,
        }) {
            if let Step::Confirm { origin, unlock, is_refused } = step {
                unlock
                    .into_iter()
                    .for_each(|sharing| origin.win.release(mpi, origin.win.me(), sharing));
                let byte = (!is_refused).then(|| Scratch::new(1));
                byte.iter().for_each(|byte| byte.view().copy_from(Buffer::from_slice(&mut [0_u8])));
                self.answer(mpi, &origin, CONFIRMED, byte);
            }
        }
        let is_granted = |(origin, ticket): &mut (Origin, Ticket)| {
            origin.win.try_take(mpi, origin.win.own_guards(), *ticket)
        };
        for (origin, _) in Vec::from_iter(self.locking.extract_if(.., is_granted)) {
            self.answer(mpi, &origin, LOCKED, None);
        }
        while self.leaving.pop_front_if(|it| has_ended(it.0)).is_some() {}
    }
}

/// # Safety
/// A window of this process exposes the series.
unsafe fn copy_series(direction: Direction, all: &[Series], packed: Buffer<'_>) {
    let copy = |memory: Buffer<'_>, packed: Buffer<'_>| match direction {
        Direction::Read => packed.copy_from(memory),
        Direction::Write => memory.copy_from(packed),
    };
    // Each copy waits for the GPU, so all the series make one.
    if data::device::driver().is_some() {
        let runs =
            |&Series { start, len, count, stride }| Runs { offset: start, len, count, stride };
        let layout = Layout::of_runs(&Vec::from_iter(all.iter().map(runs)), 0);
        if data::device::holds_any(0, 1, &layout) {
            // SAFETY: the caller's contract.
            return copy(
                unsafe { Buffer::of(pointer(0), Elements::on_device(1), &layout) },
                packed,
            );
        }
    }
    let mut offset = 0;
    for series in all {
        for start in series.starts() {
            // SAFETY: the caller's contract.
            let memory =
                unsafe { Buffer::from_raw_bytes(pointer(start.cast_unsigned()), series.len) };
            copy(memory, packed.range(offset, series.len));
            offset += series.len;
        }
    }
}

/// # Safety
/// A window of this process exposes the bytes.
unsafe fn run<'a>(start: isize, len: usize) -> Buffer<'a> {
    // SAFETY: the caller's contract. Conflicting accesses are the program's to avoid.
    unsafe { device::bytes_at(pointer(start.cast_unsigned()), len) }
}
