//! The best-balanced shape for a grid.
//!
//! Best means the least difference between the longest and the shortest side. Among equals it is
//! the one with the longest shortest side, then the longest next one, and so on. MPICH chooses
//! the same, so a program keeps its grid.

use crate::constants::Class;
use crate::{Error, Mpi, Result};

pub fn dims_create(_: &Mpi, nnodes: i32, dims: &mut [i32]) -> Result<()> {
    if nnodes <= 0 {
        return Err(Error::new(Class::Dims, format!("nnodes is {nnodes}, and must be positive")));
    }
    if let Some((index, &len)) = dims.iter().enumerate().find(|&(_, &len)| len < 0) {
        return Err(Error::negative(Class::Dims, &format!("dims[{index}]"), len.into()));
    }
    let free = dims.iter().filter(|&&len| len == 0).count();
    let rest = (dims.iter().filter(|&&len| len != 0))
        .try_fold(nnodes, |rest, len| (rest % len == 0).then(|| rest / len))
        .filter(|&rest| free > 0 || rest == 1);
    let rest = rest.ok_or_else(|| {
        Error::new(Class::Dims, format!("no grid of {nnodes} nodes has the dimensions {dims:?}"))
            .help(
                "set to 0 the entries of dims that are to be chosen; the others must divide nnodes",
            )
    })?;
    let mut sides = balanced(rest.cast_unsigned(), free).into_iter();
    for len in dims.iter_mut().filter(|len| **len == 0) {
        *len = sides.next().unwrap_or(1).cast_signed();
    }
    Ok(())
}

/// At most `count` factors of `product`, largest first. The remaining ones are 1.
fn balanced(product: u32, count: usize) -> Vec<u32> {
    let mut primes = prime_factors(product);
    if primes.len() <= count {
        primes.reverse();
        return primes;
    }
    let divisors = divisors(&primes);
    let mut search =
        Search { primes, divisors, sides: Vec::new(), best: Vec::new(), spread: u32::MAX };
    search.extend(product, count as u32);
    search.best
}

/// In ascending order, with repeats.
fn prime_factors(mut number: u32) -> Vec<u32> {
    let mut primes = Vec::new();
    let mut candidate = 2;
    while candidate <= number / candidate {
        if number.is_multiple_of(candidate) {
            primes.push(candidate);
            number /= candidate;
        } else {
            candidate += 1;
        }
    }
    primes.extend((number > 1).then_some(number));
    primes
}

/// In ascending order. An `int` has at most 1,600.
fn divisors(primes: &[u32]) -> Vec<u32> {
    let mut divisors = vec![1];
    for repeats in primes.chunk_by(PartialEq::eq) {
        let coprime = divisors.len();
        for index in 0..coprime * repeats.len() {
            divisors.push(divisors[index] * repeats[0]);
        }
    }
    divisors.sort_unstable();
    divisors
}

/// Branch and bound over descending lists of sides, in lexicographic order.
struct Search {
    primes: Vec<u32>,
    divisors: Vec<u32>,
    sides: Vec<u32>,
    best: Vec<u32>,
    /// The longest side of `best` less its shortest.
    spread: u32,
}

impl Search {
    /// Tries the ways to end `sides` with `count` more, whose product is `rest`.
    fn extend(&mut self, rest: u32, count: u32) {
        if count == 0 {
            let spread = self.sides[0] - self.sides[self.sides.len() - 1];
            if spread < self.spread || self.sides.iter().rev().gt(self.best.iter().rev()) {
                self.spread = spread;
                self.best.clone_from(&self.sides);
            }
            return;
        }
        // The next side is the longest of those to come: no less than their mean or any prime.
        let prime =
            self.primes.iter().copied().rfind(|&prime| rest.is_multiple_of(prime)).unwrap_or(1);
        let start = self
            .divisors
            .partition_point(|&side| side < prime || side.saturating_pow(count) < rest);
        let limit = self.sides.last().map_or(rest, |&previous| previous.min(rest));
        for index in start..self.divisors.partition_point(|&side| side <= limit) {
            let side = self.divisors[index];
            // To equal the best, every side must be at least this long.
            let shortest = self.sides.first().unwrap_or(&side).saturating_sub(self.spread);
            if shortest.saturating_pow(count - 1) > rest / side {
                break;
            }
            if side >= shortest && rest.is_multiple_of(side) {
                self.sides.push(side);
                self.extend(rest / side, count - 1);
                self.sides.pop();
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::balanced;

    fn padded(product: u32, count: usize) -> Vec<u32> {
        let mut sides = balanced(product, count);
        assert!(sides.len() <= count);
        sides.resize(count, 1);
        sides
    }

    /// Every descending list of `count` factors, none above `limit`.
    fn all_shapes(product: u32, count: usize, limit: u32) -> Vec<Vec<u32>> {
        if count == 0 {
            return if product == 1 { vec![Vec::new()] } else { Vec::new() };
        }
        let sides = (1..=limit.min(product)).filter(|&side| product.is_multiple_of(side));
        let shapes = sides.flat_map(|side| {
            let tails = all_shapes(product / side, count - 1, side);
            tails.into_iter().map(move |tail| [vec![side], tail].concat())
        });
        shapes.collect()
    }

    #[test]
    fn agrees_with_exhaustive_search() {
        for product in (1..=1000).chain([5040, 20_160, 55_440]) {
            for count in 1..=6 {
                let shapes = all_shapes(product, count, product).into_iter();
                let best = shapes.min_by_key(|shape| {
                    let from_shortest: Vec<_> = shape.iter().rev().copied().collect();
                    (shape[0] - shape[count - 1], std::cmp::Reverse(from_shortest))
                });
                assert_eq!(Some(padded(product, count)), best, "{product} in {count}");
            }
        }
    }

    #[test]
    fn factors_the_hardest_ints() {
        // The most divisors, the most primes, a prime, and a large prime among small ones.
        for product in [2_095_133_040, 1 << 30, i32::MAX as u32, 2003 * 1_058_400, 1_916_006_400] {
            for count in 1..=32 {
                let sides = padded(product, count);
                assert_eq!(sides.iter().product::<u32>(), product);
                assert!(sides.iter().rev().is_sorted(), "{sides:?}");
            }
        }
    }
}
