//! A hash of the basic types in any first part of a buffer, which is equal wherever the standard
//! says that two buffers match, however their datatypes were built.

use std::rc::Rc;

use data::Basic;
use rustc_hash::FxHashMap;

use super::Datatype;
use super::stored::{blocks, derive};

const PRIME: u128 = (1 << 61) - 1;
const BASE: u64 = 0x0123_4567_89ab_cdef;

/// A sequence of types as the digits of a number, so that sequences can be joined and repeated.
#[derive(Clone, Copy)]
struct Word {
    hash: u64,
    /// The base to the power of the length.
    shift: u64,
}

impl Word {
    const EMPTY: Word = Word { hash: 0, shift: 1 };

    fn then(self, next: Word) -> Word {
        let times_shift = |value: u64| u128::from(value) * u128::from(next.shift);
        let hash = (times_shift(self.hash) + u128::from(next.hash)) % PRIME;
        Word { hash: hash as u64, shift: (times_shift(self.shift) % PRIME) as u64 }
    }

    fn repeated(self, times: usize) -> Word {
        (0..usize::BITS - times.leading_zeros()).rev().fold(Word::EMPTY, |half, bit| {
            half.then(half).then(if times >> bit & 1 == 1 { self } else { Word::EMPTY })
        })
    }
}

pub(crate) struct Signature {
    bytes: usize,
    word: Word,
    /// It has `MPI_BYTE` or `MPI_PACKED`, which may stand for anything.
    pub is_raw: bool,
    /// So many of each in turn; none, for a basic type.
    parts: Vec<(usize, Rc<Signature>)>,
}

impl Signature {
    pub fn of(datatype: &Rc<Datatype>) -> Rc<Signature> {
        if let Some(basic) = datatype.layout.uniform() {
            return Signature::basic(basic);
        }
        let derived = derive(datatype, &mut FxHashMap::default(), &|it, sources: Vec<Rc<Self>>| {
            let size = it.layout.size();
            Ok(Signature::sequence(match (it.layout.uniform(), &sources[..]) {
                _ if size == 0 => Vec::new(),
                (Some(basic), _) => vec![(size / basic.size(), Signature::basic(basic))],
                (None, [only]) => vec![(size / only.bytes, only.clone())],
                _ => blocks(it.recipe.arguments()).map(|(len, _)| len).zip(sources).collect(),
            }))
        });
        derived.unwrap_or_else(|_| unreachable!("the rule never fails"))
    }

    fn basic(basic: Basic) -> Rc<Signature> {
        if let Some(pair) = basic.pair() {
            return Signature::sequence(pair.map(|part| (1, Signature::basic(part))).into());
        }
        // Which of these `int64_t` is depends on the platform.
        let digit = match basic {
            Basic::Long => Basic::I64,
            Basic::UnsignedLong => Basic::U64,
            other => other,
        };
        let word = Word { hash: digit as u64 + 1, shift: BASE };
        let is_raw = matches!(basic, Basic::Byte | Basic::Opaque);
        Rc::new(Signature { bytes: basic.size(), word, is_raw, parts: Vec::new() })
    }

    fn sequence(mut parts: Vec<(usize, Rc<Signature>)>) -> Rc<Signature> {
        parts.retain(|(count, part)| count * part.bytes > 0);
        Rc::new(Signature {
            bytes: parts.iter().map(|(count, part)| count * part.bytes).sum(),
            word: parts
                .iter()
                .fold(Word::EMPTY, |all, (count, it)| all.then(it.word.repeated(*count))),
            is_raw: parts.iter().any(|(_, part)| part.is_raw),
            parts,
        })
    }

    /// Of the first `bytes` of an array of this type. `None` if they end within a basic type.
    pub fn hash(&self, bytes: usize) -> Option<u64> {
        self.prefix(bytes).map(|word| word.hash)
    }

    fn prefix(&self, bytes: usize) -> Option<Word> {
        if bytes == 0 {
            return Some(Word::EMPTY);
        }
        let mut word = self.word.repeated(bytes.checked_div(self.bytes)?);
        let mut rest = bytes % self.bytes;
        for (count, part) in &self.parts {
            let taken = rest.min(count * part.bytes);
            (word, rest) = (word.then(part.prefix(taken)?), rest - taken);
        }
        (rest == 0).then_some(word)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn of(parts: &[(usize, Basic)]) -> Rc<Signature> {
        Signature::sequence(
            parts.iter().map(|&(count, it)| (count, Signature::basic(it))).collect(),
        )
    }

    #[test]
    fn only_the_order_of_the_basic_types_counts() {
        use Basic::*;
        let pairs = Signature::basic(DoubleInt);
        assert_eq!(pairs.hash(20), of(&[(1, F64), (1, I32), (3, F64)]).hash(20));
        assert_ne!(pairs.hash(24), of(&[(2, F64), (2, I32)]).hash(24));
        assert_eq!(of(&[(7, I32)]).hash(4000), of(&[(3, I32), (2, I32)]).hash(4000));
        assert_ne!(of(&[(1, I32)]).hash(8), of(&[(1, F32)]).hash(8));
        assert_eq!((pairs.hash(10), of(&[]).hash(4), of(&[]).hash(0)), (None, None, Some(0)));
    }
}
