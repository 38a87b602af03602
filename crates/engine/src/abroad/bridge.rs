//! One network between two jobs, and how its members agree to close it.
//!
//! The members form a binary tree by their seats. Its links are made at the start, so a job that
//! dies is noticed even if no message ever went to it. `Released` goes up, and `Close` comes down.

use std::cell::{Cell, RefCell};
use std::collections::BTreeSet;
use std::rc::Rc;
use std::time::Instant;

use data::Buffer;
use proto::{Context, Envelope, Header, Kind, Peer, Rank, Sent, Tag, Wire};
use rustc_hash::FxHashMap;
use transport::net::{Carrier, Counter, Network, Roster};

/// No message has it.
const SIGNALS: Envelope = Envelope::new(Context(0), Rank::ANY, Tag::ANY);

/// The same on all members.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct BridgeId(pub u64);

#[derive(Clone, Copy)]
enum Signal {
    Hello,
    /// By the sender and all below it.
    Released,
    Close,
}

/// The stages only ever go downward.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Stage {
    /// A fault is its meeting's to report.
    Forming,
    InUse,
    Released,
    /// That has been said, for this member and all below it.
    Reported,
    Closing,
    Gone,
}

pub struct Bridge {
    pub id: BridgeId,
    pub roster: Rc<Roster>,
    pub network: Network,
    /// By seat.
    pub members: Box<[Peer]>,
    seats: FxHashMap<Peer, Peer>,
    /// How many of the other job's members share this kernel, and the CPUs that they may use.
    pub guests: usize,
    pub guests_cpus: BTreeSet<usize>,
    pub stage: Cell<Stage>,
    /// This process has disconnected, so another's death is nothing to it.
    pub is_excused: Cell<bool>,
    /// A disconnection has promised to release it.
    pub is_promised: Cell<bool>,
    /// When it was last used, unless it is armed and left alone.
    pub used: Cell<Option<Instant>>,
    released_below: Cell<usize>,
    unsent: RefCell<Vec<(Peer, Signal)>>,
}

impl Bridge {
    pub fn new(
        id: BridgeId,
        roster: Rc<Roster>,
        network: Network,
        members: Box<[Peer]>,
        (guests, guests_cpus): (usize, BTreeSet<usize>),
    ) -> Bridge {
        let hello = above(roster.me()).map(|seat| (seat, Signal::Hello));
        Bridge {
            id,
            roster,
            network,
            seats: members.iter().copied().zip((0..).map(Peer)).collect(),
            members,
            guests,
            guests_cpus,
            stage: Cell::new(Stage::Forming),
            is_excused: Cell::new(false),
            is_promised: Cell::new(false),
            used: Cell::new(None),
            released_below: Cell::new(0),
            unsent: RefCell::new(hello.into_iter().collect()),
        }
    }

    pub fn seat(&self, member: Peer) -> Peer {
        self.seats[&member]
    }

    pub fn is_silent(&self) -> bool {
        self.unsent.borrow().is_empty()
    }

    pub fn counters(&self) -> Vec<Counter> {
        self.network.counters()
    }

    /// Says whether the frame was a signal.
    pub fn takes(&self, header: &Header) -> bool {
        if header.envelope() != SIGNALS {
            return false;
        }
        if header.word == Signal::Released as u32 {
            self.released_below.update(|count| count + 1);
        } else if header.word == Signal::Close as u32 && self.stage.get() == Stage::Reported {
            self.begin_closing();
        }
        true
    }

    /// Sends what signals are due, and says whether the network is closed.
    pub fn advance(&self) -> bool {
        if self.stage.get() == Stage::Released && self.released_below.get() == self.below().count()
        {
            self.stage.set(Stage::Reported);
            match above(self.roster.me()) {
                Some(seat) => self.unsent.borrow_mut().push((seat, Signal::Released)),
                None => self.begin_closing(),
            }
        }
        self.unsent.borrow_mut().retain(|&(seat, signal)| {
            let header = Header::new(Kind::Eager, signal as u32, SIGNALS);
            self.network.send(seat, header, Buffer::empty()) == Sent::Full
        });
        self.stage.get() == Stage::Closing && self.is_silent() && self.network.close()
    }

    fn begin_closing(&self) {
        self.stage.set(Stage::Closing);
        self.unsent.borrow_mut().extend(self.below().map(|seat| (seat, Signal::Close)));
    }

    fn below(&self) -> impl Iterator<Item = Peer> + use<> {
        let (first, end) = (2 * self.roster.me().0 + 1, self.members.len() as u32);
        (first..end.min(first + 2)).map(Peer)
    }
}

fn above(seat: Peer) -> Option<Peer> {
    seat.0.checked_sub(1).map(|before| Peer(before / 2))
}
