//! What is compared: patterns of the programs in `bench/`, each at some sizes and numbers of ranks.

use super::machine::{CORES, Floor};

const KIB: usize = 1 << 10;
const MIB: usize = 1 << 20;

/// The rows that run by default. They stand for their families, and take half a minute a round.
const CORE: &str = "2:latency-8B 2:latency-1KiB 2:latency-64KiB 2:latency-4MiB 2:fresh-64KiB \
    2:rate-8B 2:matching-8B 2:vector-32KiB 2:barrier 2:allreduce-8B 2:allreduce-1MiB 2:bcast-64KiB \
    2:alltoall-4KiB 2:put-8B 2:put-64KiB 2:get-8B 2:get-64KiB 2:fetch-and-op 2:write-all-64B \
    2:write-all-4KiB 8:barrier 8:allreduce-8B 8:allreduce-1MiB 8:bcast-64KiB 8:alltoall-4KiB \
    tcp:latency-8B tcp:latency-64KiB tcp:latency-4MiB tcp:bandwidth-4MiB tcp:rate-8B";

/// One byte more takes another path: out of the frame's own line, into a second piece, into a
/// third, past the eager limit, and past half of a second-level cache of 1 MiB.
const THRESHOLDS: [usize; 5] = [32, 8 * KIB, 16 * KIB, 64 * KIB, 512 * KIB];

const COLLECTIVES: &str = "bcast gather gatherv scatter scatterv allgather allgatherv alltoall \
    alltoallv alltoallw reduce allreduce reduce-scatter reduce-scatter-block scan exscan";

#[derive(Clone, Copy, PartialEq)]
pub struct Row {
    /// Rows that get one mean.
    pub family: &'static str,
    pub stage: Stage,
    pub pattern: &'static str,
    /// In one message, or 0 if the pattern has no size.
    pub bytes: usize,
}

/// What a launch is like.
#[derive(Clone, Copy, PartialEq)]
pub struct Stage {
    pub ranks: usize,
    pub mode: Mode,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Mode {
    Shared,
    /// Two threads in each rank.
    Threads,
    Tcp,
    /// The time of the whole launch.
    StartUp,
    Memory,
    Waiting,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Program {
    Timing,
    Costs,
}

/// Every row. Those of a family are neighbours.
pub fn all() -> Vec<Row> {
    let mut rows = Vec::new();
    let mut add = |family, (ranks, mode), patterns: &'static str, sizes: &[usize]| {
        let stage = Stage { ranks, mode };
        for pattern in patterns.split_whitespace() {
            rows.extend(sizes.iter().map(|&bytes| Row { family, stage, pattern, bytes }));
        }
    };
    let (pair, tcp) = ((2, Mode::Shared), (2, Mode::Tcp));
    let mut sizes: Vec<_> = (0..=26).map(|power| 1 << power).collect();
    sizes.extend(THRESHOLDS.map(|bytes| bytes + 1));
    sizes.sort_unstable();
    add("latency", pair, "latency", &sizes);
    add("rewritten buffers", pair, "fresh", &[8, KIB, 16 * KIB, 64 * KIB, MIB, 4 * MIB]);
    add("one way", pair, "rate", &[8, 64, KIB, 16 * KIB]);
    add("one way", pair, "bandwidth", &[256 * KIB, 4 * MIB]);
    add("two ways", pair, "two-way-rate", &[8, 64, KIB, 16 * KIB]);
    add("two ways", pair, "two-way-bandwidth", &[256 * KIB, 4 * MIB]);
    add("matching", pair, "matching", &[8]);
    add("matching", pair, "unexpected wildcard", &[8, 4 * KIB]);
    add("derived types", pair, "vector subarray", &[KIB, 32 * KIB, MIB]);
    add("derived types", pair, "struct", &[5 * KIB, 640 * KIB]);
    add("overlap", pair, "overlap-exchange overlap-allreduce", &[16 * KIB, MIB]);
    add("one-sided", pair, "put get", &[8, 64 * KIB, 4 * MIB]);
    add("one-sided", pair, "put-created get-created accumulate", &[8, 64 * KIB]);
    add("one-sided", pair, "put-created get-created", &[4 * KIB, MIB]);
    add("one-sided", pair, "fetch-and-op compare-and-swap", &[0]);
    add("files", pair, "write-all", &[64, 4 * KIB]);
    for (family, ranks) in [
        ("collectives", 2),
        ("collectives, 3 ranks", 3),
        ("collectives, 8 ranks", 8),
        ("collectives, 32 ranks", 32),
    ] {
        add(family, (ranks, Mode::Shared), "barrier", &[0]);
        add(family, (ranks, Mode::Shared), COLLECTIVES, &[8, 4 * KIB, 64 * KIB]);
        add(family, (ranks, Mode::Shared), "bcast reduce allreduce", &[MIB]);
    }
    add("TCP", tcp, "latency", &[8, KIB, 64 * KIB, 4 * MIB]);
    add("TCP", tcp, "rate", &[8]);
    add("TCP", tcp, "bandwidth", &[4 * MIB]);
    add("two threads a rank", (2, Mode::Threads), "threads", &[8, 64 * KIB]);
    add("start-up", (2, Mode::StartUp), "start-up", &[0]);
    add("start-up", (64, Mode::StartUp), "start-up", &[0]);
    add("memory", (64, Mode::Memory), "memory", &[0]);
    add("waiting", (2, Mode::Waiting), "waiting", &[0]);
    rows
}

impl Stage {
    pub fn program(self) -> Program {
        match self.mode {
            Mode::Shared | Mode::Threads | Mode::Tcp => Program::Timing,
            Mode::StartUp | Mode::Memory | Mode::Waiting => Program::Costs,
        }
    }

    /// Whether a peer that spins would be at its worst.
    pub fn needs_yielding(self) -> bool {
        self.ranks > CORES || matches!(self.mode, Mode::Threads | Mode::Waiting)
    }

    /// Whether its ranks keep a core each, and so can time a cache line between them.
    pub fn has_one_distance(self) -> bool {
        self.program() == Program::Timing && self.ranks == CORES
    }

    pub fn unit(self) -> &'static str {
        match self.mode {
            Mode::Shared | Mode::Threads | Mode::Tcp => "µs",
            Mode::StartUp => "ms",
            Mode::Memory => "MiB a rank",
            Mode::Waiting => "% of a core",
        }
    }

    pub fn label(self) -> String {
        if self.mode == Mode::Tcp { "tcp".to_owned() } else { self.ranks.to_string() }
    }
}

impl Row {
    /// As the programs know it.
    pub fn name(self) -> String {
        match self.bytes {
            0 => self.pattern.to_owned(),
            bytes => format!("{}-{}", self.pattern, size(bytes)),
        }
    }

    pub fn label(self) -> String {
        format!("{}:{}", self.stage.label(), self.name())
    }

    /// By any part of its label, except that `2:` is no part of `32:`.
    pub fn is_named_by(self, text: &str) -> bool {
        if text.contains(':') { self.label().starts_with(text) } else { self.name().contains(text) }
    }

    pub fn is_core(self) -> bool {
        CORE.split_whitespace().any(|label| label == self.label())
    }

    /// The headline mean is of the rows that time messages between ranks with a core each.
    pub fn is_in_headline(self) -> bool {
        self.stage.program() == Program::Timing && !self.stage.needs_yielding()
    }

    /// What the row cannot do without. Its floor is the longest of these.
    pub fn floors(self) -> Vec<Floor> {
        let copy = Floor::Copy(self.bytes);
        match (self.stage.mode, self.pattern) {
            (Mode::Shared, _) if self.stage.needs_yielding() => self.crowded_floors(),
            _ if !self.is_in_headline() => vec![],
            (Mode::Tcp, "latency") => vec![Floor::SocketTrip(self.bytes)],
            (Mode::Tcp, _) => vec![Floor::SocketStream(self.bytes)],
            (_, "latency" | "fresh" | "bcast" | "allreduce") => vec![Floor::Line, copy],
            (_, "bandwidth" | "two-way-bandwidth" | "put" | "get") => vec![copy],
            (_, "barrier") => vec![Floor::Line],
            _ => vec![],
        }
    }

    /// Each core's share of the blocks is copied once. Where all hear from all, every rank also runs.
    fn crowded_floors(self) -> Vec<Floor> {
        let (ranks, is) = (self.stage.ranks, |start| self.pattern.starts_with(start));
        let is_square = is("allgather") || is("alltoall") || is("reduce-scatter");
        let copy = Floor::Copy(self.bytes * ranks * if is_square { ranks } else { 1 } / CORES);
        match is_square || is("allreduce") || is("barrier") {
            true => vec![copy, Floor::Turns(ranks.div_ceil(CORES))],
            false if self.bytes >= KIB => vec![copy],
            false => vec![],
        }
    }
}

pub fn size(bytes: usize) -> String {
    let unit =
        [(MIB, "MiB"), (KIB, "KiB")].into_iter().find(|(unit, _)| bytes.is_multiple_of(*unit));
    let (unit, name) = unit.unwrap_or((1, "B"));
    format!("{}{name}", bytes / unit)
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;

    #[test]
    fn labels_are_distinct_and_include_the_core() {
        let labels: BTreeSet<_> = all().into_iter().map(Row::label).collect();
        assert_eq!(labels.len(), all().len());
        assert_eq!(CORE.split_whitespace().find(|core| !labels.contains(*core)), None);
    }
}
