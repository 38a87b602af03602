//! Counts and lists, in few words.

const MOST_RUNS: usize = 6;

/// Such as `1 rank` or `2 ranks`.
pub fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// Such as `rank 3`, `ranks 0-2, 7` or `ranks 1, 3, ..., 999`. They ascend.
pub fn ranks(ranks: &[u32]) -> String {
    match ranks {
        [only] => return format!("rank {only}"),
        [first, second, _, _, .., last]
            if second - first > 1
                && ranks.array_windows().all(|[a, b]| b - a == second - first) =>
        {
            return format!("ranks {first}, {second}, ..., {last}");
        }
        _ => {}
    }
    let runs = Vec::from_iter(ranks.chunk_by(|a, b| a + 1 == *b));
    let (shown, rest) = runs.split_at(runs.len().min(MOST_RUNS));
    let run = |run: &&[u32]| match run {
        [first, .., last] => format!("{first}-{last}"),
        _ => run[0].to_string(),
    };
    let shown = Vec::from_iter(shown.iter().map(run)).join(", ");
    match rest.iter().map(|run| run.len()).sum::<usize>() {
        0 => format!("ranks {shown}"),
        more => format!("ranks {shown} and {more} more"),
    }
}

/// The ranks, and the form of a verb that agrees with them.
pub(crate) fn ranks_that(list: &[u32], [one, many]: [&str; 2]) -> String {
    format!("{} {}", ranks(list), if list.len() == 1 { one } else { many })
}

/// The items that have each key, in the order of the first of each.
pub(crate) fn grouped<T, K: PartialEq>(
    items: impl IntoIterator<Item = (K, T)>,
) -> Vec<(K, Vec<T>)> {
    let mut groups = Vec::<(K, Vec<T>)>::new();
    for (key, item) in items {
        match groups.iter_mut().find(|group| group.0 == key) {
            Some(group) => group.1.push(item),
            None => groups.push((key, vec![item])),
        }
    }
    groups
}

/// What all of `items` are, if they are all the same.
pub(crate) fn common<T: PartialEq>(mut items: impl Iterator<Item = T>) -> Option<T> {
    items.next().filter(|first| items.all(|item| item == *first))
}
