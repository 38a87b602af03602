//! What is kept for each peer in use, and for each queue pair that sends.

use std::cell::{Cell, OnceCell, RefCell};
use std::collections::VecDeque;
use std::rc::Rc;

use proto::Peer;
use sys::verbs::{QueuePair, Remote};

use super::Verbs;
use super::direct::Accesses;
use super::flow::{Inflow, Outflow};
use super::frame::Control;
use super::ledger::{DepartureId, Posted};
use super::ring::Seal;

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
    pub reception: Reception,
    /// How many ports both ends have.
    pub rails: usize,
    /// One for each of those, from when we may send.
    pub lanes: OnceCell<Box<[Rc<Lane>]>>,
    pub outflow: Outflow,
    pub inflow: Inflow,
    /// The peer's ring that we write to, and ours that it writes to.
    pub ring_out: Cell<Option<u32>>,
    pub ring_in: Cell<Option<u32>>,
    /// Its frames that a ring could have carried, since one was last sought for it.
    pub short_frames: Cell<u32>,
    /// Those yet to be sent, each with the departure that waits for it.
    pub controls: RefCell<VecDeque<(Control, Option<DepartureId>)>>,
    /// The large messages of which some writes are yet to be posted.
    pub leaving: RefCell<VecDeque<DepartureId>>,
    pub accesses: Accesses,
    /// Whether it is in [`Verbs::due`].
    pub is_due: Cell<bool>,
}

impl Link {
    pub fn new(peer: Peer, reception: Reception, own_window: u32, rails: usize) -> Link {
        Link {
            peer,
            reception,
            rails,
            lanes: OnceCell::new(),
            outflow: Outflow::new(reception.window),
            inflow: Inflow::new(own_window),
            ring_out: Cell::new(None),
            ring_in: Cell::new(None),
            short_frames: Cell::new(0),
            controls: RefCell::default(),
            leaving: RefCell::default(),
            accesses: Accesses::default(),
            is_due: Cell::new(false),
        }
    }

    #[inline(always)]
    pub fn lane(&self, rail: usize) -> Option<&Lane> {
        self.lanes.get()?.get(rail).map(|lane| &**lane).filter(|lane| !lane.broken.get())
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
