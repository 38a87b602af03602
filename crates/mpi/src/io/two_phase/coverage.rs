//! Which bytes of a window anyone wants. Adding up the lengths would not tell, since ranks may
//! overlap, so the runs are marked in a bitmap: a bit for the largest block that all are made of.

use std::ops::Range;

use data::Runs;

const WORD: usize = u64::BITS as usize;

/// The union of `all`, ascending. Each entry of `all` ascends, and there is at least one.
pub(super) fn coverage(all: impl Iterator<Item = Runs> + Clone) -> Vec<Runs> {
    let start = all.clone().map(|runs| runs.offset).min().unwrap_or(0);
    let end = all.clone().map(Runs::end).max().unwrap_or(0);
    let measures = all.clone().map(|runs| {
        let stride = if runs.count > 1 { runs.stride as usize } else { 0 };
        [(runs.offset - start) as usize, runs.len, stride]
    });
    let block = measures.clone().flatten().fold(0, common_divisor).max(1);

    let bits = (start..end).len() / block;
    let mut map = vec![0; bits.div_ceil(WORD)];
    for (runs, measures) in all.zip(measures) {
        let [first, len, stride] = measures.map(|bytes| bytes / block);
        (0..runs.count).for_each(|index| mark(&mut map, first + index * stride, len));
    }

    let (mut list, mut bit) = (Vec::new(), 0);
    while bit < bits {
        let gap = find(&map, bit..bits, u64::MAX);
        Runs::one(start + (bit * block) as isize, (gap - bit) * block).append_to(&mut list);
        bit = find(&map, gap..bits, 0);
    }
    list
}

fn common_divisor(mut divisor: usize, mut number: usize) -> usize {
    while divisor > 1 && !number.is_multiple_of(divisor) {
        (divisor, number) = (number % divisor, divisor);
    }
    if divisor == 0 { number } else { divisor }
}

#[inline]
fn mark(map: &mut [u64], first: usize, len: usize) {
    let last = first + len - 1;
    let (from, to) = (u64::MAX << (first % WORD), u64::MAX >> (WORD - 1 - last % WORD));
    match &mut map[first / WORD..=last / WORD] {
        [only] => *only |= from & to,
        [head, middle @ .., tail] => {
            (*head, *tail) = (*head | from, *tail | to);
            middle.fill(u64::MAX);
        }
        [] => {}
    }
}

/// The first of `bits` that differs from those of `pass`, or else their end.
fn find(map: &[u64], bits: Range<usize>, pass: u64) -> usize {
    let mut bit = bits.start;
    while bit < bits.end {
        match (map[bit / WORD] ^ pass) >> (bit % WORD) {
            0 => bit = (bit + 1).next_multiple_of(WORD),
            differing => return bits.end.min(bit + differing.trailing_zeros() as usize),
        }
    }
    bits.end
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;

    fn bytes(list: &[Runs]) -> impl Iterator<Item = isize> {
        let starts =
            |runs: Runs| (0..runs.count).map(move |index| (runs.offset_of(index), runs.len));
        list.iter().copied().flat_map(starts).flat_map(|(start, len)| start..start + len as isize)
    }

    #[test]
    fn interleaved_blocks_are_one_run() {
        let all = [1000, 1024].map(|offset| Runs { offset, len: 24, count: 100, stride: 48 });
        assert_eq!(coverage(all.into_iter()), [Runs::one(1000, 4800)]);
    }

    #[test]
    fn overlaps_hide_no_gap() {
        for (scale, shift, len) in
            (1..4).flat_map(|a| (0..140).map(move |b| (a, b, 1 + b % 67 * 2)))
        {
            let all = [(7, 3, 40, 5), (7 + shift, len, 3, len + 9), (200, 130, 1, 0)].map(
                |(offset, len, count, stride)| Runs {
                    offset: offset * scale,
                    len: (len * scale) as usize,
                    count,
                    stride: stride * scale,
                },
            );
            let expected: BTreeSet<isize> = bytes(&all).collect();
            assert!(bytes(&coverage(all.into_iter())).eq(expected), "{all:?}");
        }
    }
}
