//! Other people's binaries, built for other MPIs, run unmodified: Intel's IMB and MVAPICH's OSU.

pub mod imb;
mod osu;

use libtest_mimic::Trial;

const ANY_RANKS: &[usize] = &[2, 3, 8];

pub fn tests() -> Vec<Trial> {
    [imb::tests(), osu::tests()].into_iter().flatten().collect()
}

/// The words of each line that starts with a number.
fn rows(table: &str) -> impl Iterator<Item = impl Iterator<Item = &str>> {
    let numeric = |line: &&str| line.trim_start().starts_with(|c: char| c.is_ascii_digit());
    table.lines().filter(numeric).map(str::split_whitespace)
}
