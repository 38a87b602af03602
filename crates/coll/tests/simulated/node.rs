//! A board that shows flags late, and checks every access to a cell against the protocol.

use std::cell::{Cell, RefCell};
use std::ops::Range;
use std::rc::Rc;

use data::{Buffer, Scratch};
use verbatim_coll::Board;

use crate::schedule::Schedule;

/// Data this short lives beside the flag, apart from the rest of the cell.
const SHORT_BYTES: usize = 48;

#[derive(Clone, Copy, Debug)]
pub struct Shape {
    pub size: usize,
    pub depth: u64,
    pub cell_bytes: usize,
    pub crowded: bool,
}

impl Shape {
    fn flags(self) -> u64 {
        if self.crowded { 3 * self.depth } else { self.depth }
    }
}

struct Slot {
    /// Step and note.
    flag: Cell<(u64, u64)>,
    is_amended: Cell<bool>,
    short: Scratch,
    /// The step that has a part of its rank's cells, and that part.
    long: RefCell<(u64, Range<usize>)>,
    /// Who has opened it as a parcel.
    reader: Cell<Option<usize>>,
}

pub struct Node {
    pub schedule: Rc<Schedule>,
    shape: Shape,
    slots: Vec<Slot>,
    cells: Vec<Scratch>,
    finished: Vec<Cell<u64>>,
    pub finished_reads: Cell<usize>,
}

impl Node {
    pub fn new(seed: u64, shape: Shape) -> Self {
        Self::on(Rc::new(Schedule::new(seed)), shape)
    }

    pub fn on(schedule: Rc<Schedule>, shape: Shape) -> Self {
        let slot = |_| Slot {
            flag: Cell::default(),
            reader: Cell::default(),
            is_amended: Cell::default(),
            short: Scratch::new(SHORT_BYTES),
            long: RefCell::default(),
        };
        Self {
            schedule,
            shape,
            slots: (0..shape.size * shape.flags() as usize).map(slot).collect(),
            cells: (0..shape.size)
                .map(|_| Scratch::new(shape.depth as usize * shape.cell_bytes))
                .collect(),
            finished: vec![Cell::new(0); shape.size],
            finished_reads: Cell::new(0),
        }
    }

    pub fn seat(&self, rank: usize) -> Seat<'_> {
        Seat { node: self, rank, opened: Cell::default(), shelved: Cell::default() }
    }
}

pub struct Seat<'n> {
    node: &'n Node,
    rank: usize,
    /// The owner and the step of a parcel that has been opened since the last `finish`.
    opened: Cell<Option<(usize, u64)>>,
    shelved: Cell<(u64, usize)>,
}

impl Seat<'_> {
    fn slot(&self, owner: usize, step: u64) -> &Slot {
        &self.node.slots[owner * self.flags() as usize + (step % self.flags()) as usize]
    }

    fn assert_vacant(&self, step: u64) {
        for (rank, finished) in self.node.finished.iter().enumerate() {
            let vacant = rank == self.rank || finished.get() + self.flags() >= step;
            assert!(vacant, "rank {rank} may still read the flag");
        }
    }

    fn occupy(&self, step: u64, len: usize) {
        assert!(len <= self.cell_bytes());
        let start = match self.shelved.get() {
            _ if !self.crowded() => (step % self.depth()) as usize * self.cell_bytes(),
            (shelved, start) if shelved == step => start,
            _ => panic!("step {step} has no room"),
        };
        let others = self.node.finished.iter().enumerate().filter(|(rank, _)| *rank != self.rank);
        let finished = others.map(|(_, finished)| finished.get()).min().unwrap();
        for (holder, bytes) in
            (0..self.flags()).map(|it| self.slot(self.rank, it).long.borrow().clone())
        {
            let is_apart = bytes.end <= start || start + len <= bytes.start;
            assert!(is_apart || holder <= finished || holder == step, "step {holder} is in use");
        }
        self.slot(self.rank, step).long.replace((step, start..start + len));
    }

    fn assert_unfinished(&self, step: u64) {
        assert!(step > self.node.finished[self.rank].get(), "a finished step was read");
    }
}

impl Board for Seat<'_> {
    fn rank(&self) -> usize {
        self.rank
    }

    fn size(&self) -> usize {
        self.node.shape.size
    }

    fn crowded(&self) -> bool {
        self.node.shape.crowded
    }

    fn depth(&self) -> u64 {
        self.node.shape.depth
    }

    fn flags(&self) -> u64 {
        self.node.shape.flags()
    }

    fn flag_bytes(&self) -> usize {
        SHORT_BYTES
    }

    fn shelve(&self, step: u64, offset: usize) {
        self.shelved.set((step, offset));
    }

    fn cell_bytes(&self) -> usize {
        self.node.shape.cell_bytes
    }

    fn cell(&self, owner: usize, step: u64, len: usize) -> Buffer<'_> {
        let slot = self.slot(owner, step);
        if owner == self.rank && slot.flag.get().0 < step {
            self.assert_vacant(step);
            if len > SHORT_BYTES {
                self.occupy(step, len);
            }
        } else {
            assert_eq!(slot.flag.get().0, step, "the cell holds another step");
            self.assert_unfinished(step);
        }
        if len <= SHORT_BYTES {
            return slot.short.view().range(0, len);
        }
        let (holder, bytes) = slot.long.borrow().clone();
        assert_eq!((holder, bytes.len()), (step, len), "the cell was not written so");
        self.node.cells[owner].view().range(bytes.start, len)
    }

    fn parcel(&self, owner: usize, step: u64, len: usize) -> Buffer<'_> {
        let (slot, cell) = (self.slot(owner, step), self.cell(owner, step, len));
        if owner == self.rank {
            assert!(slot.flag.get().0 < step, "a parcel was used after it was handed over");
            slot.reader.set(None);
        } else {
            let earlier = slot.reader.replace(Some(self.rank));
            assert!(earlier.is_none_or(|rank| rank == self.rank), "a parcel has two readers");
            let opened = self.opened.replace(Some((owner, step)));
            assert!(opened.is_none_or(|it| it == (owner, step)), "two parcels are open");
        }
        cell
    }

    fn note(&self, owner: usize, step: u64) -> u64 {
        self.assert_unfinished(step);
        let (flag, note) = self.slot(owner, step).flag.get();
        assert_eq!(flag, step, "the flag holds another step");
        note
    }

    fn publish(&self, step: u64, note: u64) {
        self.assert_vacant(step);
        self.node.schedule.note_event();
        assert!(self.slot(self.rank, step).flag.replace((step, note)).0 < step);
        self.slot(self.rank, step).is_amended.set(false);
    }

    fn amend(&self, step: u64) {
        self.slot(self.rank, step).is_amended.set(true);
    }

    fn is_amended(&self, owner: usize, step: u64) -> bool {
        self.note(owner, step);
        self.slot(owner, step).is_amended.get() && !self.node.schedule.one_in(2)
    }

    fn published(&self, owner: usize, step: u64) -> Option<u64> {
        self.assert_unfinished(step);
        let (flag, note) = self.slot(owner, step).flag.get();
        (flag == step && !self.node.schedule.one_in(4)).then_some(note)
    }

    fn finish(&self, step: u64) {
        self.opened.set(None);
        self.node.schedule.note_event();
        assert!(self.node.finished[self.rank].replace(step) <= step);
    }

    fn finished(&self, owner: usize) -> u64 {
        self.node.finished_reads.set(self.node.finished_reads.get() + 1);
        self.node.finished[owner].get()
    }
}
