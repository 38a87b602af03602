//! What is kept for each peer in use, and for each queue pair that sends.

use std::cell::{Cell, RefCell, RefMut};
use std::collections::VecDeque;
use std::rc::Rc;
use std::time::Instant;

use data::Scratch;
use proto::{Header, Peer};
use sys::verbs::{QueuePair, Remote};

use super::Verbs;
use super::direct::Accesses;
use super::flow::{Inflow, Outflow};
use super::frame::Control;
use super::ledger::{DepartureId, Posted};
use super::repair::Repair;
use super::ring::Seal;
use crate::net::Purpose;

/// The most bytes that are built on the stack for the device to copy during the call.
pub const MAX_INLINE: usize = 200;

/// A connected queue pair. With XRC, all peers in one domain share it.
pub struct Lane {
    pub number: u32,
    pub rail: usize,
    pub pair: QueuePair,
    pub inline: usize,
    pub posted: RefCell<Posted>,
    /// A request has failed, and so would any other.
    pub broken: Cell<bool>,
}

/// What a peer says about its way of receiving.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Reception {
    pub exposed: Remote,
    pub window: u32,
    pub seal: Seal,
    /// The number of its shared receive queue, if it has XRC.
    pub xrc_queue: u32,
}

impl Reception {
    #[inline(always)]
    pub fn at(&self, offset: usize) -> Remote {
        Remote { address: self.exposed.address.wrapping_add(offset as u64), ..self.exposed }
    }
}

pub struct Link {
    pub peer: Peer,
    pub reception: Cell<Reception>,
    /// How many ports both ends have, how many of them it uses, and the first of those.
    pub ports: usize,
    pub rails: Cell<usize>,
    pub home: Cell<usize>,
    /// One for each port in use, while we may send.
    pub lanes: RefCell<Vec<Rc<Lane>>>,
    pub outflow: Outflow,
    pub inflow: Inflow,
    /// The peer's ring that we write to, and ours that it writes to.
    pub ring_out: Cell<Option<u32>>,
    pub ring_in: Cell<Option<u32>>,
    /// A frame in our ring whose hash did not match, and when that was first seen.
    pub unsealed_since: Cell<Option<(u32, Instant)>>,
    /// Its frames that a ring could have carried, since one was last sought for it.
    pub short_frames: Cell<u32>,
    /// Those yet to be sent, each with the departure that waits for it.
    pub controls: RefCell<VecDeque<(Control, Option<DepartureId>)>>,
    /// The large messages of which some writes are yet to be posted.
    pub leaving: RefCell<VecDeque<DepartureId>>,
    pub accesses: Accesses,
    /// Whether it is in [`Verbs::due`].
    pub is_due: Cell<bool>,

    /// The latest frames, and how many at the end are yet to be sent again.
    pub kept: RefCell<VecDeque<Kept>>,
    pub repeats: Cell<usize>,
    pub repair: RefCell<Option<Repair>>,
    /// The port on which the ends have agreed to connect again.
    pub next_home: Cell<Option<usize>>,
    /// Its lanes were stopped, and it has had none since.
    pub is_interrupted: Cell<bool>,
    /// How far frames and accesses had come at the last repair, and the repairs since it was less.
    pub progress: Cell<(u32, u32, u64)>,
    pub attempts: Cell<u32>,
    pub is_lost: Cell<bool>,
}

/// A frame that is not yet acknowledged.
pub struct Kept {
    pub purpose: Purpose,
    pub header: Header,
    pub payload: Scratch,
}

impl Link {
    pub fn new(peer: Peer, reception: Reception, own_window: u32, ports: usize) -> Link {
        Link {
            peer,
            reception: Cell::new(reception),
            ports,
            rails: Cell::new(ports),
            home: Cell::new(0),
            lanes: RefCell::default(),
            outflow: Outflow::new(reception.window),
            inflow: Inflow::new(own_window),
            ring_out: Cell::new(None),
            ring_in: Cell::new(None),
            unsealed_since: Cell::new(None),
            short_frames: Cell::new(0),
            controls: RefCell::default(),
            leaving: RefCell::default(),
            accesses: Accesses::default(),
            is_due: Cell::new(false),
            kept: RefCell::default(),
            repeats: Cell::new(0),
            repair: RefCell::new(None),
            next_home: Cell::new(None),
            is_interrupted: Cell::new(false),
            progress: Cell::default(),
            attempts: Cell::new(0),
            is_lost: Cell::new(false),
        }
    }

    #[inline(always)]
    pub fn is_up(&self) -> bool {
        !self.lanes.borrow().is_empty()
    }

    /// The first carries the frames.
    #[inline(always)]
    pub fn lane(&self, index: usize) -> Option<Rc<Lane>> {
        self.lanes.borrow().get(index).filter(|lane| !lane.broken.get()).cloned()
    }

    /// The frames that are still kept, once those that are acknowledged have been dropped.
    #[inline(always)]
    pub fn unacknowledged(&self) -> RefMut<'_, VecDeque<Kept>> {
        let mut kept = self.kept.borrow_mut();
        while kept.len() > self.outflow.in_flight() as usize {
            kept.pop_front();
        }
        kept
    }

    /// If this control has to be sent again, one that says nothing takes its number.
    pub fn retract(&self, control: Control) {
        let (purpose, header) = control.encode();
        for kept in self.kept.borrow_mut().iter_mut() {
            if (kept.purpose, kept.header.to_words()) == (purpose, header.to_words()) {
                (kept.purpose, kept.header) = Control::Wake.encode();
            }
        }
    }
}

impl Verbs {
    pub(super) fn add_lane(&self, rail: usize, pair: QueuePair) -> Rc<Lane> {
        let mut lanes = self.lanes.borrow_mut();
        let lane = Rc::new(Lane {
            number: lanes.len() as u32,
            rail,
            inline: MAX_INLINE.min(pair.capacity().inline_bytes as usize),
            pair,
            posted: RefCell::new(Posted::new(self.plan.depth)),
            broken: Cell::new(false),
        });
        lanes.push(lane.clone());
        lane
    }

    /// Has the end of this poll, and of later ones if need be, post what the link owes.
    #[inline]
    pub(super) fn mark_due(&self, link: &Link) {
        if !link.is_due.replace(true) {
            self.due.borrow_mut().push(link.peer);
        }
    }

    pub(super) fn owe(&self, link: &Link, control: Control, departure: Option<DepartureId>) {
        link.controls.borrow_mut().push_back((control, departure));
        self.mark_due(link);
    }
}
