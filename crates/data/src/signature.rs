//! Type signatures: which basic type each packed byte belongs to.
//!
//! A signature describes an endless periodic stream, so repeating a type leaves it unchanged and
//! one signature serves any count. The layout's size says where one element of the datatype ends.

use std::sync::Arc;

use crate::Basic;
use crate::pattern::seek;

#[derive(Clone, Debug)]
pub(crate) enum Signature {
    Uniform(Basic),
    Mixed(Arc<Period>),
}

#[derive(Debug)]
pub(crate) struct Period {
    stretches: Vec<Stretch>,
    total: Tally,
}

/// A whole number of periods of one signature.
#[derive(Debug)]
struct Stretch {
    before: Tally,
    bytes: usize,
    signature: Signature,
}

/// The length of a piece of the stream, in each of its three measures.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Tally {
    pub bytes: usize,
    /// Basic elements as `MPI_Get_elements` counts them: a pair is two.
    pub elements: usize,
    pub external_bytes: usize,
}

impl Tally {
    fn of(basic: Basic) -> Tally {
        let elements = if basic.pair().is_some() { 2 } else { 1 };
        Tally { bytes: basic.size(), elements, external_bytes: basic.external_size() }
    }

    /// `self + times * other`. No measure exceeds `bytes`, so only that one is checked.
    fn plus(self, times: usize, other: Tally) -> Option<Tally> {
        Some(Tally {
            bytes: times.checked_mul(other.bytes)?.checked_add(self.bytes)?,
            elements: self.elements + times * other.elements,
            external_bytes: self.external_bytes + times * other.external_bytes,
        })
    }
}

impl Signature {
    /// The signature of a type without data.
    pub const EMPTY: Signature = Signature::Uniform(Basic::Opaque);

    /// So many bytes of each signature in turn. `None` if their sum overflows.
    pub fn sequence(mut list: Vec<(Signature, usize)>) -> Option<Signature> {
        list.retain(|&(_, bytes)| bytes != 0);
        let mut stretches = Vec::<Stretch>::new();
        let mut total = Tally::default();
        for (signature, bytes) in list {
            let before = total;
            let period = signature.period();
            total = total.plus(bytes / period.bytes, period)?;
            match stretches.last_mut() {
                Some(last) if last.signature.is(&signature) => last.bytes += bytes,
                _ => stretches.push(Stretch { before, bytes, signature }),
            }
        }
        Some(match stretches.as_slice() {
            [] => Signature::EMPTY,
            [only] => only.signature.clone(),
            _ => Signature::Mixed(Arc::new(Period { stretches, total })),
        })
    }

    fn is(&self, other: &Signature) -> bool {
        match (self, other) {
            (Signature::Uniform(a), Signature::Uniform(b)) => a == b,
            (Signature::Mixed(a), Signature::Mixed(b)) => Arc::ptr_eq(a, b),
            _ => false,
        }
    }

    pub fn period(&self) -> Tally {
        match self {
            Signature::Uniform(basic) => Tally::of(*basic),
            Signature::Mixed(period) => period.total,
        }
    }

    /// The start of the stream that is `amount` long in the given measure. `None` if it would end
    /// inside a basic element, or overflows.
    pub fn prefix(&self, amount: usize, measure: fn(&Tally) -> usize) -> Option<Tally> {
        let period = self.period();
        let (whole, rest) = (amount / measure(&period), amount % measure(&period));
        let partial = match self {
            _ if rest == 0 => Tally::default(),
            Signature::Uniform(basic) => {
                Some(Tally::of(basic.pair()?[0])).filter(|value| measure(value) == rest)?
            }
            Signature::Mixed(period) => {
                let Stretch { before, signature, .. } =
                    &seek(&period.stretches, rest, |stretch| measure(&stretch.before))[0];
                before.plus(1, signature.prefix(rest - measure(before), measure)?)?
            }
        };
        partial.plus(whole, period)
    }

    /// Calls `visit(basic, count)` for each run of one basic type in the first `bytes`.
    pub fn for_each_run(&self, bytes: usize, visit: &mut impl FnMut(Basic, usize)) {
        match self {
            Signature::Uniform(basic) => visit(*basic, bytes / basic.size()),
            Signature::Mixed(period) => {
                let (mut left, mut stretches) = (bytes, period.stretches.iter().cycle());
                while let Some(stretch) = stretches.next().filter(|_| left != 0) {
                    let len = stretch.bytes.min(left);
                    stretch.signature.for_each_run(len, visit);
                    left -= len;
                }
            }
        }
    }
}
