//! Endpoints on a simulated network with a seeded schedule: short queues, short frames, delay.

#![allow(unsafe_code)]

use std::cell::{Cell, RefCell};
use std::collections::VecDeque;

use data::{Buffer, Detached};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use verbatim_proto::*;

const PEERS: usize = 3;
const UNTOUCHED: u8 = 0xee;

#[derive(Clone, Debug)]
struct Conditions {
    limits: Limits,
    queue_frames: usize,
    fragment: usize,
    long_way: LongWay,
    /// Whether a frame counts as held until it is delivered.
    holds: bool,
}

/// How the data of an offer travels.
#[derive(Clone, Copy, Debug, PartialEq)]
enum LongWay {
    Frames,
    Pull,
    Landing,
}

enum Packet {
    Frame(Header, Vec<u8>),
    /// It is read only on delivery, so a send that completed too early would show.
    Bulk {
        send: TransferId,
        data: Detached,
        landing: Landing,
    },
}

type Queue = RefCell<VecDeque<Packet>>;

struct Network {
    conditions: Conditions,
    /// By receiver, then sender.
    queues: [[Queue; PEERS]; PEERS],
    congested: [Cell<bool>; PEERS],
}

struct Port<'a>(&'a Network, usize);

impl Wire for Port<'_> {
    fn fragment(&self, _: Peer, _: usize) -> usize {
        self.0.conditions.fragment
    }

    fn send(&self, to: Peer, header: Header, payload: Buffer<'_>) -> Sent {
        assert!(payload.len() <= self.0.conditions.fragment);
        let mut queue = self.0.queues[to.index()][self.1].borrow_mut();
        if queue.len() >= self.0.conditions.queue_frames {
            return Sent::Full;
        }
        let mut bytes = vec![0u8; payload.len()];
        Buffer::from_slice(&mut bytes).copy_from(payload);
        queue.push_back(Packet::Frame(header, bytes));
        Sent::Done
    }

    fn send_short(&self, to: Peer, header: Header, payload: Buffer<'_>) -> Sent {
        let is_quick = payload.len() <= 2 && !self.may_hold(to);
        if is_quick { self.send(to, header, payload) } else { Sent::Full }
    }

    fn head_start(&self, to: Peer) -> usize {
        [0, 1, 64][to.index()]
    }

    fn pull(&self, _: Peer, address: usize, into: Buffer<'_>) -> bool {
        let can_pull = self.0.conditions.long_way == LongWay::Pull;
        if can_pull {
            let start = std::ptr::with_exposed_provenance_mut(address);
            // SAFETY: every buffer lives until the end of the run.
            into.copy_from(unsafe { Buffer::from_raw_bytes(start, into.len()) });
        }
        can_pull
    }

    fn landing(&self, _: Peer, receive: TransferId, into: Detached) -> Option<Landing> {
        let (address, len) = (into.view().first_byte().expose_provenance(), into.view().len());
        let landing = Landing([receive.0.into(), 0, 0, 0, address as u64, len as u64]);
        (self.0.conditions.long_way == LongWay::Landing).then_some(landing)
    }

    fn depart(&self, to: Peer, send: TransferId, data: Detached, landing: Landing) {
        let mut queue = self.0.queues[to.index()][self.1].borrow_mut();
        queue.push_back(Packet::Bulk { send, data, landing });
    }

    fn may_hold(&self, _: Peer) -> bool {
        self.0.conditions.holds
    }

    fn is_holding(&self, to: Peer) -> bool {
        self.may_hold(to) && !self.0.queues[to.index()][self.1].borrow().is_empty()
    }

    fn is_congested(&self, peer: Peer) -> bool {
        self.0.congested[peer.index()].get()
    }

    fn set_congested(&self, congested: bool) {
        self.0.congested[self.1].set(congested);
    }
}

struct World<'a> {
    network: &'a Network,
    endpoints: Vec<Endpoint>,
}

impl<'a> World<'a> {
    fn new(network: &'a Network) -> Self {
        let endpoint = |me| Endpoint::new(&Port(network, me), PEERS, network.conditions.limits);
        World { network, endpoints: (0..PEERS).map(endpoint).collect() }
    }

    fn deliver(&mut self, from: usize, to: usize) -> bool {
        self.endpoints[from].flush(&Port(self.network, from));
        let packet = self.network.queues[to][from].borrow_mut().pop_front();
        match packet {
            None => return false,
            Some(Packet::Frame(header, mut bytes)) => {
                let (port, payload) = (Port(self.network, to), Buffer::from_slice(&mut bytes));
                assert!(self.endpoints[to].admits(Peer(from as u32), &header, payload));
                let _ = self.endpoints[to].on_frame(&port, Peer(from as u32), &header, payload);
            }
            Some(Packet::Bulk { send, data, landing: Landing([receive, .., address, len]) }) => {
                assert_eq!(self.endpoints[from].completion(send), None);
                let start = std::ptr::with_exposed_provenance_mut(address as usize);
                // SAFETY: every buffer lives until the end of the run.
                unsafe { Buffer::from_raw_bytes(start, len as usize) }.copy_from(data.view());
                self.endpoints[from].on_carried(send);
                self.endpoints[to].on_carried(TransferId(receive as u32));
            }
        }
        true
    }

    fn settle(&mut self) {
        while (0..PEERS * PEERS).filter(|pair| self.deliver(pair / PEERS, pair % PEERS)).count() > 0
        {
        }
        assert!(!self.endpoints.iter().any(Endpoint::has_backlog));
    }

    fn send(
        &mut self,
        from: usize,
        to: usize,
        tag: u32,
        data: &mut [u8],
        mode: Mode,
    ) -> Option<TransferId> {
        let (port, to, envelope) = (Port(self.network, from), Peer(to as u32), envelope(from, tag));
        let endpoint = &mut self.endpoints[from];
        let view = Buffer::from_slice(data);
        let left = mode == Mode::Standard
            && (endpoint.send_short(&port, to, envelope, view) == Sent::Done
                || endpoint.send_at_once(&port, to, envelope, view) == Sent::Done);
        (!left).then(|| endpoint.send(&port, to, envelope, detach(data), mode))
    }

    fn receive(&mut self, from: usize, to: usize, tag: u32, into: &mut [u8]) -> TransferId {
        self.endpoints[to].receive(&Port(self.network, to), envelope(from, tag), detach(into))
    }

    /// Takes the next frame from `from` if that is enough, and else posts the receive.
    fn receive_somehow(&mut self, it: &Planned, into: &mut [u8]) -> Result<Completion, TransferId> {
        let mut queue = self.network.queues[it.to][it.from].borrow_mut();
        if self.endpoints[it.to].is_at_rest()
            && let Some(Packet::Frame(header, bytes)) = queue.front_mut()
            && let Some(completion) = self.endpoints[it.to].receive_frame(
                envelope(it.from, it.tag),
                Buffer::from_slice(into),
                header,
                Buffer::from_slice(bytes),
            )
        {
            queue.pop_front();
            return Ok(completion);
        }
        drop(queue);
        Err(self.receive(it.from, it.to, it.tag, into))
    }
}

fn network(conditions: Conditions) -> Network {
    Network { conditions, queues: Default::default(), congested: Default::default() }
}

fn envelope(from: usize, tag: u32) -> Envelope {
    Envelope::new(Context(4), Rank(from as u32), Tag(tag))
}

fn detach(bytes: &mut [u8]) -> Detached {
    // SAFETY: every buffer lives until the end of the run.
    unsafe { Buffer::from_slice(bytes).detach() }
}

fn conditions() -> impl Strategy<Value = Conditions> {
    let budget = prop_oneof![Just(0), 0..1000usize, Just(usize::MAX)];
    let long_way = prop::sample::select(&[LongWay::Frames, LongWay::Pull, LongWay::Landing]);
    (0..200usize, budget, 1..5usize, 64..100usize, long_way, any::<bool>()).prop_map(
        |(eager, unexpected, queue_frames, fragment, long_way, holds)| Conditions {
            limits: Limits { eager, unexpected, cached: 150 },
            queue_frames,
            fragment,
            long_way,
            holds,
        },
    )
}

#[derive(Clone, Debug)]
struct Planned {
    from: usize,
    to: usize,
    tag: u32,
    len: usize,
    room: usize,
    mode: Mode,
}

fn messages() -> impl Strategy<Value = Vec<Planned>> {
    let mode = prop_oneof![3 => Just(Mode::Standard), 1 => Just(Mode::Synchronous)];
    let length = || prop_oneof![0..3usize, 0..300usize];
    let planned = (0..PEERS, 0..PEERS, 0..2u32, length(), length(), mode);
    let planned = planned.prop_map(|(from, to, tag, len, room, mode)| Planned {
        from,
        to,
        tag,
        len,
        room,
        mode,
    });
    prop::collection::vec(planned, 1..40)
}

fn contents(number: usize, len: usize) -> Vec<u8> {
    (0..len).map(|index| (number * 31 + index * 7) as u8).collect()
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

    #[test]
    fn every_message_reaches_its_own_receive(
        conditions in conditions(),
        plan in messages(),
        schedule in prop::collection::vec(0..PEERS * PEERS + 4, 0..400),
    ) {
        let network = network(conditions);
        let mut world = World::new(&network);
        let mut outgoing: Vec<_> = plan.iter().enumerate().map(|(n, it)| contents(n, it.len)).collect();
        let mut incoming: Vec<_> = plan.iter().map(|it| vec![UNTOUCHED; it.room]).collect();
        let (mut sends, mut receives) = (Vec::new(), Vec::new());
        for choice in schedule.into_iter().chain((0..2 * plan.len()).map(|index| index % 2 * 2)) {
            let (sent, posted) = (sends.len(), receives.len());
            match (choice, plan.get(sent), plan.get(posted)) {
                (0..2, Some(it), _) => sends.push(world.send(it.from, it.to, it.tag, &mut outgoing[sent], it.mode)),
                (2..4, _, Some(it)) => receives.push(world.receive_somehow(it, &mut incoming[posted])),
                (4.., ..) => drop(world.deliver((choice - 4) / PEERS, (choice - 4) % PEERS)),
                _ => {}
            }
            for (it, send) in plan.iter().zip(&sends).skip(receives.len()) {
                let complete = send.is_none_or(|send| world.endpoints[it.from].completion(send).is_some());
                prop_assert!(it.mode == Mode::Standard || !complete, "a synchronous send did not wait");
            }
        }
        world.settle();
        for (number, it) in plan.iter().enumerate() {
            prop_assert!(sends[number].is_none_or(|send| world.endpoints[it.from].completion(send).is_some()));
            let expected = Completion::Done { envelope: envelope(it.from, it.tag), len: it.len };
            let found = receives[number].map_or_else(|id| world.endpoints[it.to].completion(id), Some);
            prop_assert_eq!(found, Some(expected));
            let mut bytes = contents(number, it.len);
            bytes.resize(it.room, UNTOUCHED);
            prop_assert_eq!(&incoming[number], &bytes);
        }
        let always_congested = network.conditions.limits.unexpected == 0;
        prop_assert!(network.congested.iter().all(|flag| flag.get() == always_congested));
    }

    #[test]
    fn a_cancelled_send_is_received_or_withdrawn_but_not_both(
        conditions in conditions(),
        schedule in Just(vec![0, 1, 2, 2, 3, 3]).prop_shuffle(),
    ) {
        let network = network(conditions);
        let mut world = World::new(&network);
        let (mut outgoing, mut incoming) = (contents(1, 100), vec![UNTOUCHED; 100]);
        let send = world.send(0, 1, 0, &mut outgoing, Mode::Synchronous).unwrap();
        let mut receive = None;
        for choice in schedule {
            match choice {
                0 => world.endpoints[0].cancel(&Port(&network, 0), send),
                1 => receive = Some(world.receive(0, 1, 0, &mut incoming)),
                _ => drop(world.deliver(choice - 2, 3 - choice)),
            }
        }
        world.settle();
        let cancelled = world.endpoints[0].completion(send).unwrap() == Completion::Cancelled;
        prop_assert_eq!(cancelled, world.endpoints[1].completion(receive.unwrap()).is_none());
        prop_assert_eq!(incoming, if cancelled { vec![UNTOUCHED; 100] } else { outgoing });
    }

    #[test]
    fn no_frame_that_is_admitted_causes_a_panic(
        conditions in conditions(),
        frames in prop::collection::vec((0..9u32, 0..5u32, 0..200u64, 0..5usize), 0..60),
    ) {
        let network = network(conditions);
        let mut world = World::new(&network);
        let mut buffers = [[0; 100]; 4];
        let [a, b, c, d] = &mut buffers;
        let _ = [a, b].map(|data| world.send(0, 1, 0, data, Mode::Synchronous));
        let _ = [c, d].map(|into| world.receive(1, 0, 0, into));
        for (kind, word, first, len) in frames {
            let header = Header::from_words([kind, word, 4, 1, 0]).unwrap();
            let mut words = [first, 0, 0, 0, 0, 0, 0, 0];
            let payload = Buffer::from_slice(&mut words).range(0, [0, 1, 3, 16, 64][len]);
            if world.endpoints[0].admits(Peer(1), &header, payload) {
                let _ = world.endpoints[0].on_frame(&Port(&network, 0), Peer(1), &header, payload);
            }
        }
    }
}

fn roomy(limits: Limits, holds: bool) -> Network {
    network(Conditions { limits, queue_frames: 4, fragment: 500, long_way: LongWay::Frames, holds })
}

#[test]
fn a_send_is_not_complete_while_the_wire_holds_it() {
    let network = roomy(Limits { eager: 500, unexpected: 1000, cached: 150 }, true);
    let mut world = World::new(&network);
    let mut data = contents(0, 10);
    let send = world.send(0, 1, 0, &mut data, Mode::Standard).unwrap();
    assert_eq!(world.endpoints[0].completion(send), None);
    world.settle();
    assert!(world.endpoints[0].completion(send).is_some());
}

#[test]
fn the_budget_also_holds_back_what_already_waits_to_leave() {
    let network = roomy(Limits { eager: 500, unexpected: 1000, cached: 150 }, false);
    let mut world = World::new(&network);
    let mut data = contents(0, 500);
    let sends = [(); 20].map(|()| world.send(0, 1, 0, &mut data, Mode::Standard));
    world.settle();
    let has_left =
        |send: &&Option<_>| send.is_none_or(|it| world.endpoints[0].completion(it).is_some());
    // Two fill the budget, while the queue takes four.
    assert_eq!(sends.iter().filter(has_left).count(), 5);
}

#[test]
fn past_the_budget_only_envelopes_are_sent() {
    let network = roomy(Limits { eager: 500, unexpected: 1000, cached: 150 }, false);
    let mut world = World::new(&network);
    let mut data = contents(0, 500);
    let left_at_once = [(); 4].map(|()| {
        let send = world.send(0, 1, 0, &mut data, Mode::Standard);
        world.settle();
        send.is_none()
    });
    assert_eq!(left_at_once, [true, true, false, false]);
}
