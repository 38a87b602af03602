//! The hint `soft`: the numbers of processes that will do, as triplets such as `2:10:2,7`.

use boot::Error;

/// The most that `set` allows and that fit `free` slots; or else, the fewest that it allows.
pub(super) fn choose(set: &str, maxprocs: usize, free: usize) -> Result<usize, Error> {
    let triplets: Vec<_> = set.split(',').map(triplet).collect::<Option<_>>().ok_or_else(|| {
        Error::new(format!("the hint `soft` cannot be {set:?}"))
            .with_help("list numbers, ranges or ranges with steps, such as 1,4:8,10:20:5")
    })?;
    let is_allowed = |&count: &usize| {
        let has = |&[first, last, step]: &[i64; 3]| {
            (first.min(last)..=first.max(last)).contains(&(count as i64))
                && (count as i64 - first) % step == 0
        };
        triplets.iter().any(has)
    };
    let fitting = maxprocs.min(free);
    (0..=fitting).rev().chain(fitting + 1..=maxprocs).find(is_allowed).ok_or_else(|| {
        Error::new(format!("the hint `soft` is {set:?}, which has no number up to {maxprocs}"))
    })
}

fn triplet(text: &str) -> Option<[i64; 3]> {
    let number = |text: &str| text.trim().parse::<i32>().ok().map(i64::from);
    let [first, last, step] = match *text.split(':').map(number).collect::<Option<Vec<_>>>()? {
        [only] => [only, only, 1],
        [first, last] => [first, last, 1],
        [first, last, step] => [first, last, step],
        _ => return None,
    };
    (step != 0 && (last - first).signum() * step.signum() >= 0).then_some([first, last, step])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_most_that_fit_or_else_the_fewest() {
        let chosen = |free| choose("2:10:4,7,9:8:-1", 8, free).unwrap();
        assert_eq!([0, 2, 5, 6, 7, 99].map(chosen), [2, 2, 2, 6, 7, 8]);
        for set in ["", "x", "1:", "1:5:0", "5:1", "1:2:3:4", "9"] {
            assert!(choose(set, 8, 8).is_err(), "{set}");
        }
    }
}
