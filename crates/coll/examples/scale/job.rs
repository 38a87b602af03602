//! Ranks as futures, each with the protocol's real endpoint, on the timed network.

use std::cell::RefCell;
use std::pin::Pin;
use std::task::{Context, Poll, Waker};

use data::{Buffer, Detached};
use proto::{Completion, Endpoint, Envelope, Limits, Mode, Peer, Tag, TransferId};
use verbatim_coll::{Link, Reduce};

use crate::network::{Adapter, Arrival, Network, Packet};

/// Bytes of result that a rank combines in a second.
pub const COMBINING: f64 = 20e9;
/// The library's defaults.
pub const LIMITS: Limits = Limits { eager: 64 << 10, unexpected: 256 << 20, cached: usize::MAX };

pub struct Cost {
    pub seconds: f64,
    /// The most that any rank talked to.
    pub peers: usize,
}

/// Starts `program` on all ranks at once, and runs it until the last has ended. Every rank is
/// given the same `bytes` of memory, which must be as long as any message.
pub fn run(size: usize, bytes: usize, program: impl AsyncFn(&Rank<'_>, Buffer<'_>)) -> Cost {
    let mut memory = vec![0u8; bytes];
    #[allow(unsafe_code)]
    // SAFETY: the memory is declared first, so it outlives the ranks, which hold all its views.
    let memory = unsafe { Buffer::from_slice(&mut memory).detach() };
    let network = Network::new(size);
    let ranks: Vec<_> = (0..size as u32)
        .map(|me| Rank::new(Adapter { network: &network, me: Peer(me) }, &memory))
        .collect();
    let mut running: Vec<_> =
        ranks.iter().map(|rank| Some(Box::pin(program(rank, memory.view())))).collect();
    let mut context = Context::from_waker(Waker::noop());
    let mut resume = |me: usize| {
        running[me].take_if(|rank| rank.as_mut().poll(&mut context).is_ready());
    };
    (0..size).for_each(&mut resume);
    while let Some(arrival) = network.next_arrival() {
        let me = arrival.to.index();
        ranks[me].accept(arrival);
        resume(me);
    }
    assert!(running.iter().all(Option::is_none), "the ranks are deadlocked");
    Cost { seconds: network.elapsed(), peers: network.most_peers() }
}

pub struct Rank<'j> {
    adapter: Adapter<'j>,
    endpoint: RefCell<Endpoint>,
    /// Stands in for both ends of every message, so that a delivery copies nothing.
    memory: &'j Detached,
}

impl<'j> Rank<'j> {
    fn new(adapter: Adapter<'j>, memory: &'j Detached) -> Self {
        // With no table of peers made in advance, all the endpoints together stay small.
        Rank { adapter, endpoint: RefCell::new(Endpoint::new(&adapter, 0, LIMITS)), memory }
    }

    fn accept(&self, Arrival { from, packet, .. }: Arrival) {
        let mut endpoint = self.endpoint.borrow_mut();
        match packet {
            Packet::Frame { header, len, mut terms } => {
                let payload = match &mut terms {
                    Some(terms) => Buffer::from_slice(terms),
                    None => self.memory.view().range(0, len),
                };
                let _ = endpoint.on_frame(&self.adapter, from, &header, payload);
            }
            Packet::Bulk { receive: id, .. } | Packet::Acknowledgement(id) => {
                endpoint.on_carried(id);
            }
        }
    }
}

fn envelope(source: usize) -> Envelope {
    Envelope::new(proto::Context(0), proto::Rank(source as u32), Tag(0))
}

impl Link for Rank<'_> {
    type Transfer<'a>
        = Transfer<'a>
    where
        Self: 'a;

    fn rank(&self) -> usize {
        self.adapter.me.index()
    }

    fn size(&self) -> usize {
        self.adapter.network.size()
    }

    fn crowded(&self) -> bool {
        false
    }

    fn send<'a>(&'a self, to: usize, data: Buffer<'a>) -> Transfer<'a> {
        let (to, data) = (Peer(to as u32), self.memory.prefix(data.len()));
        let mut endpoint = self.endpoint.borrow_mut();
        let id = endpoint.send(&self.adapter, to, envelope(self.rank()), data, Mode::Standard);
        Transfer { endpoint: &self.endpoint, id, expected: None }
    }

    fn recv<'a>(&'a self, from: usize, into: Buffer<'a>) -> Transfer<'a> {
        let into_memory = self.memory.prefix(into.len());
        let id = self.endpoint.borrow_mut().receive(&self.adapter, envelope(from), into_memory);
        Transfer { endpoint: &self.endpoint, id, expected: Some(into.len()) }
    }
}

/// A sum of doubles that takes its time and computes nothing.
impl Reduce for Rank<'_> {
    fn unit(&self) -> usize {
        size_of::<f64>()
    }

    fn commutative(&self) -> bool {
        true
    }

    fn combine(&self, out: Buffer<'_>, _: Buffer<'_>, _: Buffer<'_>) {
        self.adapter.work(out.len() as f64 / COMBINING);
    }
}

pub struct Transfer<'a> {
    endpoint: &'a RefCell<Endpoint>,
    id: TransferId,
    /// A receive's length.
    expected: Option<usize>,
}

impl Future for Transfer<'_> {
    type Output = ();

    fn poll(self: Pin<&mut Self>, _: &mut Context<'_>) -> Poll<()> {
        let mut endpoint = self.endpoint.borrow_mut();
        let Some(Completion::Done { len, .. }) = endpoint.completion(self.id) else {
            return Poll::Pending;
        };
        assert!(self.expected.is_none_or(|expected| expected == len), "the lengths differ");
        endpoint.release(self.id);
        Poll::Ready(())
    }
}
