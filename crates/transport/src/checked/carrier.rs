//! A network with its frames checked.

use std::cell::Cell;
use std::ops::ControlFlow;
use std::os::fd::BorrowedFd;
use std::rc::Rc;

use data::{Buffer, Detached};
use proto::{Header, Landing, Peer, Sent, TransferId, Wire};

use super::Checker;
use crate::net::{Carrier, Counter, Event, Roster};

pub struct CheckedCarrier<C> {
    checker: Checker,
    bare: C,
    roster: Rc<Roster>,
    is_closing: Cell<bool>,
}

impl<C: Carrier> CheckedCarrier<C> {
    pub fn new(bare: C, roster: &Rc<Roster>) -> Box<Self> {
        let (checker, roster) = (Checker::new(roster.size()), roster.clone());
        Box::new(CheckedCarrier { checker, bare, roster, is_closing: Cell::new(false) })
    }
}

/// Defines methods that pass the call on to what `$to` gives.
macro_rules! forward {
    ($to:expr; $(fn $name:ident(&self $(, $argument:ident: $type:ty)*) $(-> $result:ty)?;)*) => {$(
        fn $name(&self $(, $argument: $type)*) $(-> $result)? {
            $to(self).$name($($argument),*)
        }
    )*};
}

impl<C: Carrier> CheckedCarrier<C> {
    fn checked(&self) -> super::Checked<'_, C> {
        self.checker.over(&self.bare)
    }

    fn bare(&self) -> &C {
        &self.bare
    }
}

impl<C: Carrier> Wire for CheckedCarrier<C> {
    forward! {
        Self::checked;
        fn fragment(&self, to: Peer, len: usize) -> usize;
        fn send(&self, to: Peer, header: Header, payload: Buffer<'_>) -> Sent;
        fn is_congested(&self, peer: Peer) -> bool;
        fn set_congested(&self, congested: bool);
        fn landing(&self, from: Peer, receive: TransferId, into: Detached) -> Option<Landing>;
        fn depart(&self, to: Peer, send: TransferId, data: Detached, landing: Landing);
        fn may_hold(&self, to: Peer) -> bool;
        fn is_holding(&self, to: Peer) -> bool;
    }
}

impl<C: Carrier> Carrier for CheckedCarrier<C> {
    forward! {
        Self::bare;
        fn polls_the_kernel(&self) -> bool;
        fn take_moved(&self) -> bool;
        fn descriptors(&self) -> Vec<BorrowedFd<'_>>;
        fn arm(&self);
        fn disarm(&self);
        fn has_left(&self, peer: Peer) -> bool;
    }

    #[inline(never)]
    fn poll(&self, mut consume: impl FnMut(Event<'_>) -> ControlFlow<()>) {
        self.bare.poll(|event| match event {
            Event::Frame { from, header, payload } => {
                self.checker.on_frame(from, &header, payload, &mut consume)
            }
            Event::Departed(_) | Event::Landed(_) => unreachable!("it is given no landing"),
        });
        if self.checker.is_due() && !self.is_closing.get() {
            self.checked().flush(|event| _ = consume(event));
        }
        if let Some(peer) = self.checker.hopeless() {
            self.roster.fail(Checker::lasting_damage(&self.roster.name(peer)));
        }
    }

    fn settle(&self) -> bool {
        self.is_closing.get() || self.checker.settle(|peer| self.has_left(peer))
    }

    fn close(&self) -> bool {
        self.is_closing.set(self.settle());
        self.is_closing.get() && self.bare.close()
    }

    fn counters(&self) -> Vec<Counter> {
        let repaired = ("repaired_heads", self.roster.repairs());
        [self.bare.counters(), self.checker.counters(), vec![repaired]].concat()
    }

    fn describe(&self) -> String {
        format!("{}, checked end to end", self.bare.describe())
    }
}
