//! Words between hosts that the protocol never sees, so that asking a rank what it is doing does
//! not change the answer. The protocol's own frames are counted here, to show that none is in flight.

use std::cell::{Cell, RefCell};

use data::Buffer;
use proto::{Context, Envelope, Header, Kind, Peer, Rank, Sent, Tag, Wire};
use rustc_hash::FxHashMap;

use crate::Engine;

/// No message has it. The header's word is 1 in the last frame of a remark.
const ASIDE: Envelope = Envelope::new(Context(1), Rank::ANY, Tag::ANY);

#[derive(Default)]
pub struct Aside {
    sent: Cell<u64>,
    received: Cell<u64>,
    is_hushed: Cell<bool>,
    /// What is left of each remark, in order.
    unsaid: RefCell<Vec<(Peer, Vec<u8>)>>,
    begun: RefCell<FxHashMap<Peer, Vec<u8>>>,
    heard: RefCell<Vec<(Peer, Vec<u8>)>>,
}

impl Aside {
    pub fn frames(&self) -> (u64, u64) {
        (self.sent.get(), self.received.get())
    }

    #[inline(always)]
    pub fn count_sent(&self, sent: Sent) -> Sent {
        self.sent.update(|count| count + u64::from(sent == Sent::Done));
        self.hush(false);
        sent
    }

    /// Keeps a frame that is part of a remark. Any other is counted.
    #[inline(always)]
    pub fn takes(&self, from: Peer, header: &Header, payload: Buffer<'_>) -> bool {
        if header.envelope() == ASIDE {
            self.hear(from, header.word == 1, payload);
            return true;
        }
        self.received.update(|count| count + 1);
        self.hush(false);
        false
    }

    /// While it is hushed, the protocol has nothing under way and what moves is not its business.
    #[inline(always)]
    pub fn hush(&self, is_hushed: bool) {
        self.is_hushed.set(is_hushed);
    }

    #[inline(always)]
    pub fn is_hushed(&self) -> bool {
        self.is_hushed.get()
    }

    #[cold]
    fn hear(&self, from: Peer, is_last: bool, payload: Buffer<'_>) {
        let mut remark = self.begun.borrow_mut().remove(&from).unwrap_or_default();
        let start = remark.len();
        remark.resize(start + payload.len(), 0);
        Buffer::from_slice(&mut remark[start..]).copy_from(payload);
        if is_last {
            self.heard.borrow_mut().push((from, remark));
        } else {
            self.begun.borrow_mut().insert(from, remark);
        }
    }

    fn flush(&self, wire: &impl Wire) -> bool {
        let (mut unsaid, mut full) = (self.unsaid.borrow_mut(), Vec::new());
        unsaid.retain_mut(|(to, rest)| {
            while !full.contains(to) {
                let len = wire.fragment(*to, rest.len()).min(rest.len());
                let header = Header::new(Kind::Eager, (len == rest.len()).into(), ASIDE);
                match wire.send(*to, header, Buffer::from_slice(&mut rest[..len])) {
                    Sent::Full => full.push(*to),
                    Sent::Done if len == rest.len() => return false,
                    Sent::Done => drop(rest.drain(..len)),
                }
            }
            true
        });
        unsaid.is_empty()
    }
}

impl Engine {
    /// Queues a remark for a peer on another host. That peer must not leave before it has been said:
    /// a call to a process that is gone ends the job.
    pub fn remark(&self, to: Peer, remark: Vec<u8>) {
        self.links.remote.as_ref().inspect(|it| it.aside.unsaid.borrow_mut().push((to, remark)));
    }

    /// Sends what there is room for, and says whether that was all.
    pub fn flush_remarks(&self) -> bool {
        self.links.remote.as_ref().is_none_or(|remote| remote.aside.flush(&*remote.network()))
    }

    pub fn take_remarks(&self) -> Vec<(Peer, Vec<u8>)> {
        self.links.remote.as_ref().map_or(Vec::new(), |remote| remote.aside.heard.take())
    }
}
