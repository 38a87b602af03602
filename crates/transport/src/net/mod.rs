//! What carries frames between nodes: one network for the whole job, and what all networks share.
//!
//! Start-up has two steps with an exchange of cards between them; [`Candidates`] takes both.

mod carrier;
mod choice;
mod dialer;
mod head;
mod roster;

use std::ops::ControlFlow;
use std::os::fd::BorrowedFd;
use std::rc::Rc;

use data::{Buffer, Detached};
use proto::{Header, Landing, Peer, Sent, TransferId, Wire};

use crate::checked::CheckedCarrier;
use crate::tcp::Tcp;
use crate::verbs::Verbs;
pub use carrier::{Carrier, Counter, Event};
pub use choice::{Candidates, Choice, Refusal};
pub use dialer::{Call, Dialer, Line, Listener, Port};
pub use head::{Head, Purpose};
pub use roster::{Fault, Host, Roster, Secret};

#[expect(clippy::large_enum_variant, reason = "a process has one")]
pub enum Network {
    Tcp(Tcp),
    Verbs(Verbs),
    CheckedTcp(Box<CheckedCarrier<Tcp>>),
    CheckedVerbs(Box<CheckedCarrier<Verbs>>),
}

impl Network {
    fn checked_if_agreed(self, roster: &Rc<Roster>) -> Network {
        match self {
            bare if !roster.is_checked() => bare,
            Network::Tcp(tcp) => Network::CheckedTcp(CheckedCarrier::new(tcp, roster)),
            Network::Verbs(verbs) => Network::CheckedVerbs(CheckedCarrier::new(verbs, roster)),
            checked => checked,
        }
    }
}

/// Defines methods that pass the call on to whichever network it is.
macro_rules! forward {
    ($(fn $name:ident(&self $(, $argument:ident: $type:ty)*) $(-> $result:ty)?;)*) => {$(
        #[inline]
        fn $name(&self $(, $argument: $type)*) $(-> $result)? {
            match self {
                Network::Tcp(tcp) => tcp.$name($($argument),*),
                Network::Verbs(verbs) => verbs.$name($($argument),*),
                Network::CheckedTcp(checked) => checked.$name($($argument),*),
                Network::CheckedVerbs(checked) => checked.$name($($argument),*),
            }
        }
    )*};
}

impl Wire for Network {
    forward! {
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

impl Carrier for Network {
    forward! {
        fn polls_the_kernel(&self) -> bool;
        fn poll(&self, consume: impl FnMut(Event<'_>) -> ControlFlow<()>);
        fn take_moved(&self) -> bool;
        fn descriptors(&self) -> Vec<BorrowedFd<'_>>;
        fn arm(&self);
        fn disarm(&self);
        fn has_left(&self, peer: Peer) -> bool;
        fn settle(&self) -> bool;
        fn close(&self) -> bool;
        fn counters(&self) -> Vec<Counter>;
        fn describe(&self) -> String;
    }
}
