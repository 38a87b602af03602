//! A board that shows flags late, and checks every access to a cell against the protocol.

use std::cell::Cell;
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

struct Slot {
    /// Step and note.
    flag: Cell<(u64, u64)>,
    bytes: Scratch,
    /// Who has opened it as a parcel.
    reader: Cell<Option<usize>>,
}

pub struct Node {
    pub schedule: Rc<Schedule>,
    shape: Shape,
    slots: Vec<Slot>,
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
            bytes: Scratch::new(SHORT_BYTES + shape.cell_bytes),
        };
        Self {
            schedule,
            shape,
            slots: (0..shape.size * shape.depth as usize).map(slot).collect(),
            finished: vec![Cell::new(0); shape.size],
            finished_reads: Cell::new(0),
        }
    }

    pub fn seat(&self, rank: usize) -> Seat<'_> {
        Seat { node: self, rank, opened: Cell::default() }
    }
}

pub struct Seat<'n> {
    node: &'n Node,
    rank: usize,
    /// The owner and the step of a parcel that has been opened since the last `finish`.
    opened: Cell<Option<(usize, u64)>>,
}

impl Seat<'_> {
    fn slot(&self, owner: usize, step: u64) -> &Slot {
        &self.node.slots[owner * self.depth() as usize + (step % self.depth()) as usize]
    }

    fn assert_vacant(&self, step: u64) {
        for (rank, finished) in self.node.finished.iter().enumerate() {
            let vacant = rank == self.rank || finished.get() + self.depth() >= step;
            assert!(vacant, "rank {rank} may still read the cell");
        }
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

    fn cell_bytes(&self) -> usize {
        self.node.shape.cell_bytes
    }

    fn cell(&self, owner: usize, step: u64, len: usize) -> Buffer<'_> {
        let slot = self.slot(owner, step);
        if owner == self.rank && slot.flag.get().0 < step {
            self.assert_vacant(step);
        } else {
            assert_eq!(slot.flag.get().0, step, "the cell holds another step");
            self.assert_unfinished(step);
        }
        slot.bytes.view().range(if len <= SHORT_BYTES { 0 } else { SHORT_BYTES }, len)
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
