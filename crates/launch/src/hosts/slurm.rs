//! The nodes of a Slurm allocation, from the variables that `sbatch` and `salloc` set.

use std::iter;

use boot::Error;

use super::entry::{Entry, Login, Slots, host_name, slot_count};

const NODES: &str = "SLURM_JOB_NODELIST";
/// The first that is set gives the slots.
const COUNTS: [&str; 2] = ["SLURM_TASKS_PER_NODE", "SLURM_JOB_CPUS_PER_NODE"];
/// Far above any cluster. It bounds what a mistyped range can expand to.
const MAX_NODES: usize = 1 << 20;
/// The brackets in one name, each of which is a level of recursion.
const MAX_RANGES: usize = 8;

/// The nodes and their slots, or `None` outside an allocation.
pub(super) fn allocation(
    variable: &dyn Fn(&str) -> Option<String>,
) -> Result<Option<Vec<Entry>>, Error> {
    let (Some(_), Some(list)) = (variable("SLURM_JOB_ID"), variable(NODES)) else {
        return Ok(None);
    };
    let unreadable = |name: &str, text: &str| {
        Error::new(format!("cannot read Slurm's allocation from {name}={text:?}"))
            .with_help("leave it as Slurm set it, or set VERBATIM_REMOTE_START=ssh to do without")
    };
    let names = node_names(&list).ok_or_else(|| unreadable(NODES, &list))?;
    let mut slots = vec![Slots::Cpus; names.len()];
    for name in COUNTS {
        let Some(text) = variable(name) else { continue };
        let counts = repeated_counts(&text).ok_or_else(|| unreadable(name, &text))?;
        // Inside a step on some of the nodes, the tasks are those of the step alone.
        if counts.len() == names.len() {
            slots = counts.into_iter().map(Slots::Count).collect();
            break;
        }
    }
    let entry = |(name, slots)| Entry {
        login: Login { name, ..Login::default() },
        slots: Some(slots),
        max_slots: None,
    };
    Ok(Some(names.into_iter().zip(slots).map(entry).collect()))
}

/// Expands a list such as `a[01-03,7],rack[1-2]n[1-2],b`.
pub(super) fn node_names(list: &str) -> Option<Vec<String>> {
    let mut in_brackets = false;
    let patterns = list.split(|c| {
        in_brackets = c == '[' || in_brackets && c != ']';
        c == ',' && !in_brackets
    });
    let mut names = Vec::new();
    for pattern in patterns {
        (pattern.matches('[').count() <= MAX_RANGES).then(|| expand(pattern, &mut names))??;
    }
    Some(names)
}

fn expand(pattern: &str, names: &mut Vec<String>) -> Option<()> {
    let Some((prefix, rest)) = pattern.split_once('[') else {
        names.push(host_name(pattern).ok()?);
        return (names.len() <= MAX_NODES).then_some(());
    };
    let (ranges, suffix) = rest.split_once(']')?;
    for range in ranges.split(',') {
        let (first, last) = range.split_once('-').unwrap_or((range, range));
        let width = first.len();
        let (first, last): (u64, u64) = (first.parse().ok()?, last.parse().ok()?);
        if last.checked_sub(first)? >= MAX_NODES as u64 {
            return None;
        }
        for number in first..=last {
            expand(&format!("{prefix}{number:0width$}{suffix}"), names)?;
        }
    }
    Some(())
}

/// Expands counts such as `4(x3),2`.
pub(super) fn repeated_counts(text: &str) -> Option<Vec<usize>> {
    let mut counts = Vec::new();
    for run in text.split(',') {
        let (count, times) = match run.split_once("(x") {
            Some((count, times)) => (count, times.strip_suffix(')')?.parse().ok()?),
            None => (run, 1),
        };
        if times > MAX_NODES - counts.len() {
            return None;
        }
        counts.extend(iter::repeat_n(slot_count(count).ok()?, times));
    }
    Some(counts)
}
