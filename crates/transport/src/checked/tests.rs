//! Two checkers on a simulated wire that flips bits, with a seeded schedule.

use std::collections::VecDeque;
use std::ops::ControlFlow;

use proto::{Envelope, Kind};

use super::*;
use crate::net::Event;

const FRAGMENT: usize = 72;
const ROOM: usize = 8;

/// The frames on their way from one side.
#[derive(Default)]
struct Queue(RefCell<VecDeque<([u32; 5], Vec<u8>)>>);

impl Wire for Queue {
    fn fragment(&self, _: Peer, _: usize) -> usize {
        FRAGMENT
    }

    fn send(&self, _: Peer, header: Header, payload: Buffer<'_>) -> Sent {
        if self.0.borrow().len() == ROOM {
            return Sent::Full;
        }
        self.0.borrow_mut().push_back((header.to_words(), bytes_of(payload)));
        Sent::Done
    }

    fn is_congested(&self, _: Peer) -> bool {
        false
    }

    fn set_congested(&self, _: bool) {}
}

fn bytes_of(buffer: Buffer<'_>) -> Vec<u8> {
    let mut bytes = vec![0; buffer.len()];
    Buffer::from_slice(&mut bytes).copy_from(buffer);
    bytes
}

fn contents(number: u32, len: usize) -> Vec<u8> {
    (0..len).map(|index| (number as usize * 31 + index * 7) as u8).collect()
}

struct Side {
    checker: Checker,
    queue: Queue,
    sent: u32,
    received: u32,
    carried: u32,
}

struct World {
    sides: [Side; 2],
    random: u64,
    flips: u64,
}

const OTHER: Peer = Peer(0);

impl World {
    fn new(seed: u64) -> World {
        let (sent, received, carried) = (0, 0, 0);
        let side =
            |_| Side { checker: Checker::new(1), queue: Queue::default(), sent, received, carried };
        World { sides: [0, 1].map(side), random: seed, flips: 0 }
    }

    fn draw(&mut self, bound: usize) -> usize {
        self.random = self.random.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
        (self.random >> 33) as usize % bound
    }

    fn send(&mut self, from: usize) {
        let Side { checker, queue, sent, .. } = &mut self.sides[from];
        let mut bytes = contents(*sent, *sent as usize % (FRAGMENT - TRAILER));
        let header = Header::new(Kind::Eager, *sent, Envelope::NONE);
        let outcome = checker.over(queue).send(OTHER, header, Buffer::from_slice(&mut bytes));
        *sent += u32::from(outcome == Sent::Done);
    }

    /// One frame in `rarity` is damaged. Says whether there was a frame.
    fn deliver(&mut self, from: usize, rarity: usize) -> bool {
        let Side { checker, queue, carried, .. } = &mut self.sides[from];
        checker.over(queue).flush(|_| *carried += 1);
        let Some((mut words, mut bytes)) = queue.0.get_mut().pop_front() else { return false };
        if self.draw(rarity) == 0 {
            self.flips += 1;
            match self.draw(160 + 8 * bytes.len()) {
                // A header in safe Rust has a kind that exists.
                bit @ ..32 => words[0] ^= 1 << (bit % 3),
                bit @ ..160 => words[bit / 32] ^= 1 << (bit % 32),
                bit => bytes[bit / 8 - 20] ^= 1 << (bit % 8),
            }
        }
        let Side { checker, received, carried, .. } = &mut self.sides[1 - from];
        let header = Header::from_words(words).unwrap();
        let _ = checker.on_frame(OTHER, &header, Buffer::from_slice(&mut bytes), |event| {
            if let Event::Frame { header, payload, .. } = event {
                let expected = contents(*received, *received as usize % (FRAGMENT - TRAILER));
                assert_eq!((header.word, bytes_of(payload)), (*received, expected));
                *received += 1;
            } else {
                *carried += 1;
            }
            ControlFlow::Continue(())
        });
        true
    }
}

fn exchange(seed: u64, steps: usize, rarity: usize) {
    let mut world = World::new(seed);
    let (mut long, mut places) = (contents(9, 1000), [[0u8; 1000]; 2]);
    for (from, place) in places.iter_mut().enumerate() {
        // SAFETY: both outlive the world's last step.
        let [data, into] =
            [&mut long[..], place].map(|it| unsafe { Buffer::from_slice(it).detach() });
        let wire = |side: usize| world.sides[side].checker.over(&world.sides[side].queue);
        let landing = wire(1 - from).landing(OTHER, TransferId(3), into).unwrap();
        wire(from).depart(OTHER, TransferId(4), data, landing);
    }
    for _ in 0..steps {
        match (world.draw(2), world.draw(3)) {
            (side, 0) => world.send(side),
            (side, _) => drop(world.deliver(side, rarity)),
        }
    }
    while world.deliver(0, rarity) | world.deliver(1, rarity) {}
    let [a, b] = &world.sides;
    assert_eq!([a.received, b.received, a.carried, b.carried], [b.sent, a.sent, 2, 2], "{seed}");
    assert!(places.iter().all(|place| place[..] == long));
    assert_eq!(a.checker.damaged.get() + b.checker.damaged.get(), world.flips);
    assert_eq!([a.checker.hopeless(), b.checker.hopeless()], [None; 2]);
}

#[test]
fn everything_arrives_once_and_in_order_with_no_timer() {
    for seed in 0..300 {
        exchange(seed, seed as usize, 4 + seed as usize % 7);
    }
}

#[test]
fn the_numbers_wrap() {
    exchange(1, 500_000, 200);
}

#[test]
fn lasting_damage_is_given_up() {
    let mut world = World::new(1);
    world.send(0);
    while world.sides[1].checker.hopeless().is_none() {
        assert!(world.deliver(0, 1) | world.deliver(1, usize::MAX), "it has stalled");
    }
}
