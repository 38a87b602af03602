//! What a process says on standard error. It has not met the other ranks, so each speaks for itself.

use crate::kernel;
use crate::start::Start;
use crate::text::Text;

/// As a shell gives a command that cannot be executed.
const STATUS: u8 = 126;
const RANK_VARIABLES: [&str; 4] = ["VERBATIM_RANK", "PMIX_RANK", "PMI_RANK", "SLURM_PROCID"];

pub struct Reporter {
    /// Such as `rank 3: `, or nothing.
    speaker: Text,
    is_verbose: bool,
    /// mpiexec will end this process if rank 0 fails.
    can_defer: bool,
}

impl Reporter {
    pub fn new(start: Start) -> Self {
        let rank = RANK_VARIABLES.into_iter().find_map(|name| start.variable(name));
        Self {
            speaker: rank.map_or(Text::of(&[]), |rank| Text::of(&[b"rank ", rank, b": "])),
            is_verbose: switch(start, "VERBATIM_VERBOSE") == Some(true),
            can_defer: start.variable(RANK_VARIABLES[0]).is_some_and(|rank| rank != b"0"),
        }
    }

    pub fn note(&self, message: &[&[u8]]) {
        if self.is_verbose {
            self.say(b"verbatim: ", message);
        }
    }

    pub fn warn(&self, message: &[&[u8]]) {
        self.say(b"warning: ", message);
    }

    /// Ends the process. Rank 0 gets the time to say the same first, so that it is said once.
    pub fn refuse(&self, message: &[&[u8]]) -> ! {
        if self.can_defer {
            kernel::sleep(2);
        }
        self.say(b"error: ", message);
        kernel::exit(STATUS)
    }

    fn say(&self, label: &[u8], message: &[&[u8]]) {
        let mut text = Text::of(&[label, self.speaker.as_bytes()]);
        text.add(message);
        text.add(&[b"\n"]);
        kernel::tell(text.as_bytes());
    }
}

/// A setting that is on or off. Reporting a bad value is left to mpiexec and the library.
pub fn switch(start: Start, name: &str) -> Option<bool> {
    let value = start.variable(name)?;
    let words = [(&b"on"[..], true), (b"off", false)];
    words.into_iter().find(|(word, _)| value.eq_ignore_ascii_case(word)).map(|(_, is_on)| is_on)
}
