//! What is compared: rows of `bench/main.c`, each on some number of ranks.

#[derive(Clone, Copy, PartialEq)]
pub struct Row {
    pub ranks: usize,
    pub name: &'static str,
    /// For a row that is run over TCP, the bytes that one operation must put on the network.
    pub tcp_bytes: Option<usize>,
}

const fn shared(ranks: usize, name: &'static str) -> Row {
    Row { ranks, name, tcp_bytes: None }
}

const fn tcp(name: &'static str, bytes: usize) -> Row {
    Row { ranks: 2, name, tcp_bytes: Some(bytes) }
}

/// Neighbours with the same stage run in one launch.
pub const ROWS: [Row; 30] = [
    shared(2, "latency-8B"),
    shared(2, "latency-1KiB"),
    shared(2, "latency-64KiB"),
    shared(2, "latency-4MiB"),
    shared(2, "fresh-64KiB"),
    shared(2, "rate-8B"),
    shared(2, "matching-4096"),
    shared(2, "vector-32KiB"),
    shared(2, "barrier"),
    shared(2, "allreduce-8B"),
    shared(2, "allreduce-1MiB"),
    shared(2, "bcast-64KiB"),
    shared(2, "alltoall-4KiB"),
    shared(2, "put-8B"),
    shared(2, "put-64KiB"),
    shared(2, "get-8B"),
    shared(2, "get-64KiB"),
    shared(2, "fetch-and-op"),
    shared(2, "write-all-64B"),
    shared(2, "write-all-4KiB"),
    shared(8, "barrier"),
    shared(8, "allreduce-8B"),
    shared(8, "allreduce-1MiB"),
    shared(8, "bcast-64KiB"),
    shared(8, "alltoall-4KiB"),
    tcp("latency-8B", 8),
    tcp("latency-64KiB", 64 << 10),
    tcp("latency-4MiB", 4 << 20),
    tcp("bandwidth-4MiB", 4 << 20),
    tcp("rate-8B", 8),
];

/// What a launch is like.
#[derive(Clone, Copy, PartialEq)]
pub struct Stage {
    pub ranks: usize,
    pub over_tcp: bool,
}

impl Row {
    pub fn stage(self) -> Stage {
        Stage { ranks: self.ranks, over_tcp: self.tcp_bytes.is_some() }
    }

    pub fn label(self) -> String {
        match self.tcp_bytes {
            Some(_) => format!("tcp:{}", self.name),
            None => format!("{}:{}", self.ranks, self.name),
        }
    }
}
