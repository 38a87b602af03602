//! Shared memory between the ranks of one node.
//!
//! Every rank has one inbox that all peers write to. A peer that keeps sending claims one of the
//! rank's few rings, and has it to itself. Memory and polling therefore do not grow with the
//! square of the ranks. The receiver starts on a ring only when it reaches the notice of the move
//! in its inbox, so the pair's order holds.
//!
//! Peers are numbered within the node here. The engine translates, unless the node is the whole job.

mod belt;
mod board;
mod favours;
mod guards;
mod pull;
mod queue;
mod segment;
mod sleep;
mod stores;
mod trays;

use std::cell::{Cell, OnceCell, RefCell};
use std::io;
use std::ops::ControlFlow;
use std::os::fd::BorrowedFd;
use std::task::Poll;

use data::Buffer;
use proto::{Header, Kind, Peer, Sent, Wire};
use sys::doorbell::Doorbell;

use crate::sync::atomic::Ordering::Relaxed;
pub use board::{Board, BoardId};
pub use guards::{Guards, Sharing, Ticket};
pub use pull::Pulling;
use queue::{INLINE_BYTES, Position, SoleProducer};
pub use segment::Geometry;
use segment::{Front, Notices, Queue, Segments};
pub use sleep::Sleep;
use stores::Stores;
use trays::{TRAY_BYTES, Tray, Trays};

/// A peer that has sent this many frames through an inbox claims a ring.
const FRAMES_BEFORE_RING: u32 = 16;
/// Frames taken from one queue in one poll, so that a flood cannot starve the others.
const BATCH: usize = 64;
/// The sender named in the notice of a move to a ring. The header's word is the ring.
const RING_NOTICE: Peer = Peer(u32::MAX);
/// Set in the sender of a frame whose payload is on a tray. The frame holds the tray and the length.
const ON_TRAY: u32 = 1 << 31;

/// A message goes in about this many pieces, so that the two copies overlap.
const PIPELINE_DEPTH: usize = 4;
/// Up to this, a second piece costs more than the overlap saves.
const UNCUT_BYTES: usize = 8 << 10;
/// It takes about as long to copy as an offer takes to be answered.
const HEAD_START_BYTES: usize = 16 << 10;

/// How the other ranks of the node reach a process.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Contact {
    pub pid: u32,
    /// Random. It names the doorbell, and proves that `pid` means the same process to us.
    pub token: u128,
    pub token_address: usize,
}

/// This process before it has met the others.
pub struct Newcomer {
    token: Box<u128>,
    doorbell: Doorbell,
}

impl Newcomer {
    pub fn new() -> io::Result<Newcomer> {
        let token = Box::new(sys::host::random_u128()?);
        Ok(Newcomer { doorbell: Doorbell::new(&sleep::doorbell_name(*token))?, token })
    }

    pub fn contact(&self) -> Contact {
        let token_address = (&raw const *self.token).expose_provenance();
        Contact { pid: std::process::id(), token: *self.token, token_address }
    }
}

#[derive(Clone, Copy)]
enum Route {
    Inbox {
        frames: u32,
    },
    /// The notice of the move has yet to find room in the inbox.
    Claimed {
        ring: u32,
    },
    Ring(&'static Queue),
    /// Every ring of the peer is taken.
    InboxForGood,
}

struct Link {
    notices: &'static Notices,
    front: &'static Front,
    inbox: &'static Queue,
    route: Cell<Route>,
    producer: SoleProducer,
    stores: Stores,
    contact: Contact,
    /// Whether cross-memory attach reaches it, once that has been tried.
    readable: OnceCell<bool>,
    /// Favours that are not to be asked, because it has ignored one.
    sulk: Cell<u8>,
}

struct Incoming {
    queue: Cell<&'static Queue>,
    head: Cell<Position>,
}

pub struct Shm {
    me: Peer,
    links: Vec<Link>,
    /// The inbox, then the rings in use. It has room for them all, and `polled` counts those.
    incoming: Box<[Incoming]>,
    polled: Cell<usize>,
    /// Whether anything has moved since this was last taken.
    moved: Cell<bool>,
    crowded: bool,
    pulling: Pulling,
    boards: RefCell<Vec<board::Lease>>,
    trays: Trays,
    segments: Segments,
    identity: Newcomer,
}

impl Shm {
    /// `contacts` has every rank of the node.
    pub fn new(
        identity: Newcomer,
        me: Peer,
        contacts: &[Contact],
        memory: BorrowedFd<'_>,
        geometry: Geometry,
        pulling: Pulling,
    ) -> io::Result<Shm> {
        let segments = Segments::map(memory, geometry)?;
        let links = (0..).map(Peer).zip(contacts).map(|(peer, &contact)| Link {
            notices: segments.notices(peer),
            front: segments.front(peer),
            inbox: segments.inbox(peer),
            route: Cell::new(Route::Inbox { frames: 0 }),
            producer: SoleProducer::default(),
            stores: Stores::default(),
            contact,
            readable: OnceCell::new(),
            sulk: Cell::new(0),
        });
        let inbox = segments.inbox(me);
        let returned = (0..).map(Peer).take(contacts.len());
        let returned = returned.map(|peer| &segments.front(peer).trays_returned.0);
        let unused = |_| Incoming { queue: Cell::new(inbox), head: Cell::default() };
        Ok(Shm {
            me,
            links: links.collect(),
            incoming: (0..=geometry.rings).map(unused).collect(),
            polled: Cell::new(1),
            moved: Cell::new(false),
            crowded: geometry.crowded,
            pulling,
            boards: RefCell::new(vec![board::Lease::Free; geometry.boards]),
            trays: Trays::new(segments.trays(), me, returned.collect()),
            segments,
            identity,
        })
    }

    #[inline(always)]
    pub fn ranks(&self) -> usize {
        self.links.len()
    }

    /// Whether a frame or a board has moved since the last call.
    #[inline(always)]
    pub fn take_moved(&self) -> bool {
        self.moved.replace(false)
    }

    #[inline(always)]
    pub fn has_moved(&self) -> bool {
        self.moved.get()
    }

    /// Shows the frames that have arrived to `consume`, which may break off one queue's batch.
    #[inline(always)]
    pub fn poll(&self, mut consume: impl FnMut(Peer, &Header, Buffer<'_>) -> ControlFlow<()>) {
        for Incoming { queue, head } in &self.incoming[..self.polled.get()] {
            let queue = queue.get();
            for _ in 0..BATCH {
                if !queue.has_frame(head.get()) {
                    break;
                }
                self.moved.set(true);
                // SAFETY: there is a frame, and `head` is this queue's only one.
                let (from, flow) = unsafe {
                    queue.pop(head, |from, header, payload| {
                        let Some((from, payload, tray)) = self.unwrap(from, payload) else {
                            return (self.me, self.start_polling(header.word));
                        };
                        let flow = consume(from, header, payload);
                        if let Some(tray) = tray {
                            self.trays.keep(tray);
                        }
                        (from, flow)
                    })
                };
                self.wake(&self.links[from.index()], Sleep::ForFramesOrRoom);
                if flow.is_break() {
                    break;
                }
            }
        }
    }

    /// Offers a frame to `take`, if one queue alone has any. Pending while none has. A frame that
    /// is not taken stays for [`Shm::poll`].
    #[inline(always)]
    pub fn offer_sole_frame<R>(
        &self,
        take: impl FnOnce(Peer, &Header, Buffer<'_>) -> Option<R>,
    ) -> Poll<Option<R>> {
        let polled = self.incoming[..self.polled.get()].iter();
        let mut filled = polled.filter(|it| it.queue.get().has_frame(it.head.get()));
        let Some(Incoming { queue, head }) = filled.next() else { return Poll::Pending };
        if filled.next().is_some() {
            return Poll::Ready(None);
        }
        // SAFETY: there is a frame, and `head` is this queue's only one.
        let (taken, end) = unsafe {
            queue.get().peek(
                head.get(),
                #[inline(always)]
                |from, header, payload| {
                    let (from, payload, tray) = self.unwrap(from, payload)?;
                    let taken = take(from, header, payload)?;
                    if let Some(tray) = tray {
                        self.trays.keep(tray);
                    }
                    Some((from, taken))
                },
            )
        };
        let Some((from, result)) = taken else { return Poll::Ready(None) };
        // SAFETY: as above.
        unsafe { queue.get().free(head, end) };
        self.moved.set(true);
        self.wake(&self.links[from.index()], Sleep::ForFramesOrRoom);
        Poll::Ready(Some(result))
    }

    /// A frame's sender, its payload, and the tray that this is on. `None` for a ring's notice.
    #[inline(always)]
    fn unwrap<'a>(
        &'a self,
        from: Peer,
        payload: Buffer<'a>,
    ) -> Option<(Peer, Buffer<'a>, Option<Tray>)> {
        if from.0 & ON_TRAY == 0 {
            return Some((from, payload, None));
        }
        if from == RING_NOTICE {
            return None;
        }
        let mut label = [0u32; 2];
        Buffer::from_slice(&mut label).copy_inline_from(payload);
        let (tray, len) = (Tray(label[0]), label[1] as usize);
        Some((Peer(from.0 & !ON_TRAY), self.trays.view(tray, len), Some(tray)))
    }

    /// For a payload that the frame's own line cannot hold, if the ring has room for that frame.
    #[inline(always)]
    fn tray_for(&self, link: &Link, ring: &Queue, len: usize) -> Option<Tray> {
        let suits = (INLINE_BYTES + 1..=TRAY_BYTES).contains(&len);
        if suits && ring.room_for(&link.producer, 0).is_some() { self.trays.take() } else { None }
    }

    #[inline(always)]
    fn send_to_ring(&self, link: &Link, ring: &Queue, header: Header, payload: Buffer<'_>) -> Sent {
        let mut label: [u32; 2];
        let (mut from, mut payload) = (self.me, payload);
        if let Some(tray) = self.tray_for(link, ring, payload.len()) {
            self.trays.view(tray, payload.len()).copy_inline_from(payload);
            label = [tray.0, payload.len() as u32];
            (from, payload) = (Peer(from.0 | ON_TRAY), Buffer::from_slice(&mut label));
        }
        // SAFETY: we alone claimed this ring, and `producer` has served no other.
        unsafe { ring.push_alone(&link.producer, &link.stores, from, header, payload) }
    }

    #[cold]
    fn start_polling(&self, ring: u32) -> ControlFlow<()> {
        let index = self.polled.replace(self.polled.get() + 1);
        self.incoming[index].queue.set(self.segments.ring(self.me, ring as usize));
        ControlFlow::Continue(())
    }

    #[inline(never)]
    fn send_to_inbox(&self, to: Peer, header: Header, payload: Buffer<'_>) -> Sent {
        let link = &self.links[to.index()];
        let sent = link.inbox.push_shared(&link.stores, self.me, header, payload);
        link.route.set(self.next_route(to, link));
        sent
    }

    fn next_route(&self, to: Peer, link: &Link) -> Route {
        let ring = match link.route.get() {
            Route::Inbox { frames: FRAMES_BEFORE_RING } => {
                link.front.rings_claimed.0.fetch_add(1, Relaxed)
            }
            Route::Inbox { frames } => return Route::Inbox { frames: frames + 1 },
            Route::Claimed { ring } => ring,
            settled => return settled,
        };
        if ring as usize >= self.segments.geometry.rings {
            return Route::InboxForGood;
        }
        let notice = Header::unmatched(Kind::Eager, ring);
        match link.inbox.push_shared(&link.stores, RING_NOTICE, notice, Buffer::empty()) {
            Sent::Done => Route::Ring(self.segments.ring(to, ring as usize)),
            Sent::Full => Route::Claimed { ring },
        }
    }

    #[inline(always)]
    fn announce(&self, link: &Link, sent: Sent) -> Sent {
        if sent == Sent::Done {
            self.moved.set(true);
            self.wake(link, Sleep::ForFrames);
        }
        sent
    }

    /// Tells the peers that nothing more will be read here.
    pub fn leave(&self) {
        self.own_link().notices.has_left.store(true, Relaxed);
    }

    pub fn has_left(&self, peer: Peer) -> bool {
        self.links[peer.index()].notices.has_left.load(Relaxed)
    }

    #[inline(always)]
    fn own_link(&self) -> &Link {
        &self.links[self.me.index()]
    }
}

#[inline(always)]
fn piece_bytes(len: usize) -> usize {
    (len / PIPELINE_DEPTH).next_multiple_of(UNCUT_BYTES).clamp(UNCUT_BYTES, TRAY_BYTES)
}

impl Wire for Shm {
    #[inline(always)]
    fn fragment(&self, _: Peer, len: usize) -> usize {
        match len {
            ..=UNCUT_BYTES => UNCUT_BYTES,
            _ if self.crowded => TRAY_BYTES,
            _ if 2 * len > self.segments.geometry.cache_bytes() => queue::BULK_BYTES,
            _ => piece_bytes(len),
        }
    }

    /// Only on a tray: in a ring it could keep out the frames behind it.
    fn head_start(&self, to: Peer) -> usize {
        let is_ring = matches!(self.links[to.index()].route.get(), Route::Ring(_));
        if is_ring && !self.prefers_pulling() && self.trays.has_one() {
            HEAD_START_BYTES
        } else {
            0
        }
    }

    #[inline(always)]
    fn send(&self, to: Peer, header: Header, payload: Buffer<'_>) -> Sent {
        let link = &self.links[to.index()];
        let sent = match link.route.get() {
            Route::Ring(ring) => self.send_to_ring(link, ring, header, payload),
            _ => self.send_to_inbox(to, header, payload),
        };
        self.announce(link, sent)
    }

    #[inline(always)]
    fn send_short(&self, to: Peer, header: Header, payload: Buffer<'_>) -> Sent {
        let link = &self.links[to.index()];
        let (Route::Ring(ring), Some(payload)) = (link.route.get(), payload.if_short(INLINE_BYTES))
        else {
            return Sent::Full;
        };
        // SAFETY: as in `send_to_ring`.
        let sent =
            unsafe { ring.push_alone(&link.producer, &link.stores, self.me, header, payload) };
        self.announce(link, sent)
    }

    #[inline(always)]
    fn send_written(
        &self,
        to: Peer,
        len: usize,
        write: impl FnOnce(Buffer<'_>) -> Header,
    ) -> Option<Sent> {
        let link = &self.links[to.index()];
        let Route::Ring(ring) = link.route.get() else { return None };
        // SAFETY: as in `send_to_ring`.
        let sent = unsafe {
            match self.tray_for(link, ring, len) {
                Some(tray) => {
                    let (header, mut label) =
                        (write(self.trays.view(tray, len)), [tray.0, len as u32]);
                    let (from, label) = (Peer(self.me.0 | ON_TRAY), Buffer::from_slice(&mut label));
                    ring.push_alone(&link.producer, &link.stores, from, header, label)
                }
                None => ring.push_written(&link.producer, self.me, len, write),
            }
        };
        Some(self.announce(link, sent))
    }

    fn pull(&self, from: Peer, address: usize, into: Buffer<'_>) -> bool {
        self.pull_if_better(from, address, into)
    }

    #[inline(always)]
    fn is_congested(&self, peer: Peer) -> bool {
        self.links[peer.index()].notices.congested.load(Relaxed)
    }

    fn set_congested(&self, congested: bool) {
        self.own_link().notices.congested.store(congested, Relaxed);
    }
}
