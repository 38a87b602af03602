//! Inputs, operations, and what each collective must produce, whichever algorithm runs it.

use std::cell::{OnceCell, RefCell};
use std::ops::Range;

use data::{Buffer, Scratch};
use verbatim_coll::Reduce;

/// Not a power of two, so that a cut in the wrong place shows.
pub const UNIT: usize = 24;

pub fn read(buffer: Buffer<'_>) -> Vec<u8> {
    let mut bytes = vec![0; buffer.len()];
    Buffer::from_slice(&mut bytes).copy_from(buffer);
    bytes
}

pub fn write(buffer: Buffer<'_>, mut bytes: Vec<u8>) {
    buffer.copy_from(Buffer::from_slice(&mut bytes));
}

pub fn holding(bytes: &[u8]) -> Scratch {
    let memory = Scratch::new(bytes.len());
    write(memory.view(), bytes.to_vec());
    memory
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Op {
    /// Composes maps `x -> a * x + b`, which does not commute. The third word is summed.
    Compose,
    Sum,
    /// Rounds, so that its bits tell the order of the additions.
    FloatSum,
}

impl Reduce for Op {
    fn unit(&self) -> usize {
        UNIT
    }

    fn commutative(&self) -> bool {
        *self != Op::Compose
    }

    fn combine(&self, out: Buffer<'_>, left: Buffer<'_>, right: Buffer<'_>) {
        assert_eq!(out.len() % UNIT, 0, "an element was cut");
        let [mut l, r] = [left, right].map(|operand| {
            let mut words = vec![0u64; operand.len() / 8];
            Buffer::from_slice(&mut words).copy_from(operand);
            words
        });
        for (l, r) in l.as_chunks_mut::<3>().0.iter_mut().zip(r.as_chunks::<3>().0) {
            *l = match self {
                Op::Compose => [
                    (l[0] | 1).wrapping_mul(r[0] | 1),
                    l[1].wrapping_mul(r[0] | 1).wrapping_add(r[1]),
                    l[2].wrapping_add(r[2]),
                ],
                Op::Sum => [l[0].wrapping_add(r[0]), l[1] ^ r[1], l[2].wrapping_add(r[2])],
                Op::FloatSum => [(l[0] as f64 + r[0] as f64 / 3.0) as u64 / 2, l[1] ^ r[1], 0],
            };
        }
        out.copy_from(Buffer::from_slice(&mut l));
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Kind {
    Bcast,
    Gather,
    Scatter,
    Allgather,
    Alltoall,
    Reduce,
    Allreduce,
    ReduceScatter,
    Scan,
    Exscan,
}

#[derive(Clone, Copy, Debug)]
pub struct Call {
    pub kind: Kind,
    pub size: usize,
    /// Elements in a block; where the blocks are `uneven`, their mean.
    pub count: usize,
    pub uneven: bool,
    pub in_place: bool,
    pub root: usize,
    pub op: Op,
}

impl Call {
    /// Even and not in place.
    pub fn new(kind: Kind, size: usize, count: usize) -> Self {
        Self { kind, size, count, uneven: false, in_place: false, root: size / 2, op: Op::Compose }
    }

    /// The bytes of the block that belongs to `rank` in `holder`'s buffer of blocks.
    pub fn block(&self, holder: usize, rank: usize) -> Range<usize> {
        let len = self.count * UNIT;
        if !self.uneven {
            return rank * len..(rank + 1) * len;
        }
        // Lengths cycle through 0, 1 and 2 blocks, and are symmetric between two ranks.
        let shift = if self.kind == Kind::Alltoall { holder } else { 0 };
        let before = |rank: usize| (rank / 3 * 3 + usize::from(rank % 3 == 2)) * len;
        before(rank + shift) - before(shift)..before(rank + shift + 1) - before(shift)
    }

    fn input_len(&self, rank: usize) -> usize {
        match self.kind {
            Kind::Gather | Kind::Allgather => self.block(rank, rank).len(),
            Kind::Scatter if rank != self.root => 0,
            Kind::Scatter | Kind::Alltoall | Kind::ReduceScatter => {
                self.block(rank, self.size).start
            }
            _ => self.count * UNIT,
        }
    }
}

/// A call with its data.
pub struct Case {
    pub call: Call,
    inputs: Vec<Vec<u8>>,
    prefixes: OnceCell<Vec<Vec<u8>>>,
    pub outputs: RefCell<Vec<Vec<u8>>>,
}

/// Different bytes for each seed, quickly even in a debug build.
pub fn noise(seed: usize, len: usize) -> Vec<u8> {
    const PERIOD: usize = 4099;
    let mut period = vec![0; len.min(PERIOD)];
    fastrand::Rng::with_seed(seed as u64).fill(&mut period);
    let mut bytes = period.repeat(len.div_ceil(PERIOD));
    bytes.truncate(len);
    bytes
}

/// The reductions of the first one, two, three... inputs.
pub fn prefixes(op: Op, inputs: &[Vec<u8>]) -> Vec<Vec<u8>> {
    let sum = holding(&inputs[0]);
    let rest = inputs[1..].iter().map(|input| {
        op.combine(sum.view(), sum.view(), holding(input).view());
        read(sum.view())
    });
    [inputs[0].clone()].into_iter().chain(rest).collect()
}

impl Case {
    pub fn new(call: Call) -> Self {
        let inputs = (0..call.size).map(|rank| noise(rank + call.count, call.input_len(rank)));
        let outputs = RefCell::new(vec![Vec::new(); call.size]);
        Self { call, inputs: inputs.collect(), prefixes: OnceCell::new(), outputs }
    }

    pub fn expected(&self, me: usize) -> Vec<u8> {
        let Self { call, inputs, .. } = self;
        let through = |rank: usize| &self.prefixes.get_or_init(|| prefixes(call.op, inputs))[rank];
        match call.kind {
            Kind::Gather | Kind::Reduce if me != call.root => Vec::new(),
            Kind::Exscan if me == 0 => Vec::new(),
            Kind::Bcast => inputs[call.root].clone(),
            Kind::Gather | Kind::Allgather => inputs.concat(),
            Kind::Scatter => inputs[call.root][call.block(me, me)].to_vec(),
            Kind::Alltoall => {
                let blocks = (0..call.size).map(|from| &inputs[from][call.block(from, me)]);
                blocks.collect::<Vec<_>>().concat()
            }
            Kind::Reduce | Kind::Allreduce => through(call.size - 1).clone(),
            Kind::ReduceScatter => through(call.size - 1)[call.block(me, me)].to_vec(),
            Kind::Scan => through(me).clone(),
            Kind::Exscan => through(me - 1).clone(),
        }
    }

    /// Rank `me`'s input, and room for its output.
    pub fn buffers(&self, me: usize) -> [Scratch; 2] {
        [holding(&self.inputs[me]), holding(&vec![0xee; self.expected(me).len()])]
    }

    /// Plays rank `me`: hands its send and receive buffers to `algorithm`, then checks them.
    pub async fn play(&self, me: usize, algorithm: impl AsyncFnOnce(Buffer<'_>, Buffer<'_>)) {
        let (call, input, expected) = (&self.call, &self.inputs[me], self.expected(me));
        let memory = self.buffers(me);
        let [mut send, mut recv] = memory.each_ref().map(Scratch::view);
        let in_place = call.in_place && !expected.is_empty();
        match call.kind {
            Kind::Bcast if me == call.root => recv = send,
            Kind::Gather | Kind::Allgather if in_place => {
                send = recv.range(call.block(me, me).start, send.len());
                write(send, input.clone());
            }
            Kind::Scatter if in_place && me == call.root => {
                recv = send.range(call.block(me, me).start, recv.len());
            }
            Kind::Bcast | Kind::Scatter => {}
            _ if in_place => recv = send.range(0, recv.len()),
            _ => {}
        }
        algorithm(send, recv).await;
        let output = read(recv);
        assert!(call.op == Op::FloatSum || output == expected, "rank {me} is wrong in {call:?}");
        assert!(in_place || read(send) == *input, "rank {me} changed its input in {call:?}");
        self.outputs.borrow_mut()[me] = output;
    }
}
