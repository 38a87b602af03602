//! Merges the ranks' bytes into one stream of whole lines. It does no I/O and reads no clock.
//!
//! An unfinished line is held back for a moment, and then shown, since it may be a prompt. That
//! leaves the line *open*, and other ranks wait a while for its end. Without tags, no byte is ever
//! added or dropped.

use std::collections::{BTreeMap, BTreeSet};
use std::time::{Duration, Instant};

/// How long an unfinished line is held: too short for someone at a prompt to mind.
const PROMPT_DELAY: Duration = Duration::from_millis(100);
/// How long others wait for an open line to end before they break into it.
const PATIENCE: Duration = Duration::from_secs(1);
/// A rank's bytes are released, line or no line, once this many are held.
const MAX_HELD: usize = 1 << 20;

/// Bytes from one rank that are not yet released. Never empty.
struct Held {
    bytes: Vec<u8>,
    /// How many of them are whole lines.
    whole: usize,
    since: Instant,
}

#[derive(Clone, Copy)]
struct OpenLine {
    rank: usize,
    since: Instant,
}

pub(super) struct Merger {
    tagged: bool,
    held: BTreeMap<usize, Held>,
    closed: BTreeSet<usize>,
    open: Option<OpenLine>,
}

impl Merger {
    pub fn new(tagged: bool) -> Self {
        Self { tagged, held: BTreeMap::new(), closed: BTreeSet::new(), open: None }
    }

    /// Takes some bytes, at least one.
    pub fn push(&mut self, rank: usize, bytes: &[u8], now: Instant) {
        // A spawned job may have the number of an earlier one.
        self.closed.remove(&rank);
        self.hold(rank, bytes, now);
    }

    fn hold(&mut self, rank: usize, bytes: &[u8], now: Instant) {
        let held =
            self.held.entry(rank).or_insert(Held { bytes: Vec::new(), whole: 0, since: now });
        if let Some(last) = bytes.iter().rposition(|&byte| byte == b'\n') {
            held.whole = held.bytes.len() + last + 1;
        }
        held.bytes.extend(bytes);
    }

    /// No more will come from `rank`.
    pub fn close(&mut self, rank: usize) {
        self.closed.insert(rank);
    }

    pub fn is_mid_line(&self) -> bool {
        self.open.is_some()
    }

    /// Appends to `out` all that is due, and says when to call again if nothing else happens.
    pub fn release(&mut self, now: Instant, out: &mut Vec<u8>) -> Option<Instant> {
        if let Some(OpenLine { rank, .. }) = self.open
            && let Some(held) = self.held.get(&rank)
        {
            self.emit(rank, if held.whole > 0 { held.whole } else { held.bytes.len() }, now, out);
        }
        // Whole lines go first, because a fragment would make them wait.
        for rank in self.held.keys().copied().collect::<Vec<_>>() {
            let whole = self.held[&rank].whole;
            if whole > 0 && self.due(rank) <= now {
                self.emit(rank, whole, now, out);
            }
        }
        for rank in self.held.keys().copied().collect::<Vec<_>>() {
            if self.due(rank) <= now {
                self.emit(rank, self.held[&rank].bytes.len(), now, out);
            }
        }
        self.held.keys().map(|&rank| self.due(rank)).min()
    }

    /// When the next of the bytes that `rank` holds may go.
    fn due(&self, rank: usize) -> Instant {
        let held = &self.held[&rank];
        let obstacle =
            self.open.filter(|open| open.rank != rank && !self.closed.contains(&open.rank));
        match obstacle {
            _ if held.bytes.len() >= MAX_HELD => held.since,
            Some(open) => held.since.max(open.since) + PATIENCE,
            None if held.whole > 0 || self.closed.contains(&rank) => held.since,
            None => held.since + PROMPT_DELAY,
        }
    }

    /// Releases `length` bytes: all of the rank's whole lines, or all that it holds.
    fn emit(&mut self, rank: usize, length: usize, now: Instant, out: &mut Vec<u8>) {
        let Some(held) = self.held.remove(&rank) else { return };
        let (bytes, rest) = held.bytes.split_at(length);
        let continued = self.open.filter(|open| open.rank == rank);
        if self.tagged {
            if self.open.is_some() && continued.is_none() {
                out.push(b'\n');
            }
            let tag = format!("[{rank}] ");
            for (index, line) in bytes.split_inclusive(|&byte| byte == b'\n').enumerate() {
                if index > 0 || continued.is_none() {
                    out.extend(tag.as_bytes());
                }
                out.extend(line);
            }
        } else {
            out.extend(bytes);
        }
        self.open =
            (!bytes.ends_with(b"\n")).then(|| continued.unwrap_or(OpenLine { rank, since: now }));
        if !rest.is_empty() {
            self.hold(rank, rest, now);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Plays `(millisecond, rank, text)` events, and returns what each one released.
    fn play(tagged: bool, events: &[(u64, usize, &str)]) -> Vec<String> {
        let (mut merger, start) = (Merger::new(tagged), Instant::now());
        let step = |&(time, rank, text): &(u64, usize, &str)| {
            let (now, mut out) = (start + Duration::from_millis(time), Vec::new());
            match text {
                "" => {}
                "EOF" => merger.close(rank),
                _ => merger.push(rank, text.as_bytes(), now),
            }
            merger.release(now, &mut out);
            String::from_utf8(out).unwrap()
        };
        events.iter().map(step).collect()
    }

    #[test]
    fn pieces_are_joined_into_lines() {
        let events = [(0, 0, "a"), (1, 1, "b\nc"), (2, 0, "a\n"), (3, 1, "EOF")];
        assert_eq!(play(false, &events), ["", "b\n", "aa\n", "c"]);
    }

    #[test]
    fn others_wait_for_a_slow_line() {
        let events = [(0, 0, "a"), (100, 0, ""), (200, 1, "b\n"), (900, 0, "c\n")];
        assert_eq!(play(true, &events), ["", "[0] a", "", "c\n[1] b\n"]);
    }

    #[test]
    fn an_unanswered_prompt_does_not_hide_others_for_ever() {
        let events =
            [(0, 0, "n? "), (100, 0, ""), (200, 1, "b\n"), (1200, 0, ""), (1300, 0, "ok\n")];
        assert_eq!(play(true, &events), ["", "[0] n? ", "", "\n[1] b\n", "[0] ok\n"]);
    }

    #[test]
    fn an_endless_line_is_not_hoarded() {
        let (mut merger, now, mut out) = (Merger::new(false), Instant::now(), Vec::new());
        for round in 1..=100 {
            for rank in 0..2 {
                merger.push(rank, &[b'x'; 50_000], now);
                merger.release(now, &mut out);
            }
            assert!(round * 100_000 - out.len() < 2 * MAX_HELD);
        }
    }
}
