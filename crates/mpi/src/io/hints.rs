//! A file's hints. Those of rank 0 hold for all, since ranks that disagreed would not meet.

use std::os::unix::ffi::OsStrExt;
use std::rc::Rc;

use coll::Link;

use super::two_phase::Team;
use super::{Direction, File, agree};
use crate::info::Info;
use crate::{Handle, Mpi, Result};

/// In the order of [`TABLE`].
#[derive(Clone, Copy)]
pub(super) enum Hint {
    CollectiveBuffering,
    CollectiveRead,
    CollectiveWrite,
    WindowSize,
    Aggregators,
    SieveRead,
    SieveWrite,
    ReadSieveSize,
    WriteSieveSize,
    StripeSize,
    Stripes,
    Permissions,
}

#[derive(Clone, Copy)]
enum Form {
    /// One of these words, kept as its index.
    Choice(&'static [&'static str]),
    /// Above 0, which stands for a hint that is not set.
    Decimal,
    Octal,
}

const TRUTH: Form = Form::Choice(&["false", "true"]);
const SWITCH: Form = Form::Choice(&["automatic", "enable", "disable"]);

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Switch {
    Automatic,
    Enable,
    Disable,
}

const TABLE: [(&str, Form); 12] = [
    ("collective_buffering", TRUTH),
    ("romio_cb_read", SWITCH),
    ("romio_cb_write", SWITCH),
    ("cb_buffer_size", Form::Decimal),
    ("cb_nodes", Form::Decimal),
    ("romio_ds_read", SWITCH),
    ("romio_ds_write", SWITCH),
    ("ind_rd_buffer_size", Form::Decimal),
    ("ind_wr_buffer_size", Form::Decimal),
    ("striping_unit", Form::Decimal),
    ("striping_factor", Form::Decimal),
    ("file_perm", Form::Octal),
];

/// No buffer is made larger than this, whatever a hint says.
const LARGEST: usize = 1 << 30;
/// On a local file system, a buffer that is still in the cache when the kernel copies it.
const LOCAL_BUFFER: usize = 512 << 10;
/// Elsewhere, buffers that are worth a trip to a server.
const REMOTE_WINDOW: usize = 16 << 20;
const REMOTE_SIEVE: usize = 4 << 20;
/// A local file takes one writer at a time, so more ranks than this gain little by assembling.
const LOCAL_AGGREGATORS: usize = 4;

#[derive(Clone, Copy, Default)]
pub(super) struct Hints([usize; TABLE.len()]);

impl Hints {
    pub fn defaults(team: &Team) -> Hints {
        let (window, sieve, aggregators) = match team.is_local {
            true => (LOCAL_BUFFER, LOCAL_BUFFER, team.nodes.max(LOCAL_AGGREGATORS)),
            false => (REMOTE_WINDOW, REMOTE_SIEVE, team.nodes),
        };
        Hints::default()
            .with(Hint::CollectiveBuffering, 1)
            .with(Hint::WindowSize, window)
            .with(Hint::Aggregators, aggregators)
            .with(Hint::ReadSieveSize, sieve)
            .with(Hint::WriteSieveSize, sieve)
    }

    fn with(mut self, hint: Hint, value: usize) -> Hints {
        self.0[hint as usize] = value;
        self
    }

    pub fn get(self, hint: Hint) -> usize {
        self.0[hint as usize]
    }

    pub fn optional(self, hint: Hint) -> Option<usize> {
        Some(self.get(hint)).filter(|value| *value != 0)
    }

    pub fn switch(self, hint: Hint) -> Switch {
        [Switch::Automatic, Switch::Enable, Switch::Disable][self.get(hint)]
    }

    pub fn two_phase(self, direction: Direction) -> Switch {
        match direction {
            _ if self.get(Hint::CollectiveBuffering) == 0 => Switch::Disable,
            Direction::Read => self.switch(Hint::CollectiveRead),
            Direction::Write => self.switch(Hint::CollectiveWrite),
        }
    }

    /// These hints, but for those to which `info` gives a valid value.
    pub fn updated(mut self, info: Option<&Info>) -> Hints {
        for ((key, form), value) in TABLE.iter().zip(&mut self.0) {
            let given = info.and_then(|info| info.get(key.as_bytes()));
            *value = given.and_then(|text| form.parse(&text)).unwrap_or(*value);
        }
        self
    }

    /// What holds from now on, given this rank's wish.
    pub async fn agreed(self, link: &impl Link) -> Hints {
        let hints = Hints(agree::from_first(link, self.0).await);
        let most = link.size().min(hints.optional(Hint::Stripes).unwrap_or(usize::MAX));
        hints.with(Hint::Aggregators, hints.get(Hint::Aggregators).min(most))
    }
}

impl Form {
    fn parse(self, text: &[u8]) -> Option<usize> {
        let text = str::from_utf8(text).ok()?.trim();
        let number = |radix| usize::from_str_radix(text, radix).ok().filter(|number| *number != 0);
        match self {
            Form::Choice(words) => words.iter().position(|word| word.eq_ignore_ascii_case(text)),
            Form::Decimal => number(10).map(|number| number.min(LARGEST)),
            Form::Octal => number(8).filter(|mode| *mode <= 0o777),
        }
    }

    fn show(self, value: usize) -> Option<String> {
        match self {
            Form::Choice(words) => Some(words[value].into()),
            _ if value == 0 => None,
            Form::Decimal => Some(value.to_string()),
            Form::Octal => Some(format!("{value:04o}")),
        }
    }
}

impl File {
    /// Collective. The permissions were settled when the file was made.
    pub(super) async fn update_hints(&self, link: &impl Link, info: Option<&Info>) {
        let old = self.hints.get();
        let wish = old.updated(info).with(Hint::Permissions, old.get(Hint::Permissions));
        self.hints.set(wish.agreed(link).await);
    }
}

pub fn file_set_info(mpi: &'static Mpi, file: &File, info: Handle) -> Result<()> {
    let info = mpi.infos.get_unless_null("info", info);
    file.settle(mpi, async |link| {
        let info = agree::all_succeed(link, info).await?;
        file.update_hints(link, info.as_deref()).await;
        Ok(())
    })
}

pub fn file_get_info(mpi: &Mpi, file: &File) -> Result<Handle> {
    let info = Info::default();
    for ((key, form), value) in TABLE.iter().zip(file.hints.get().0) {
        if let Some(text) = form.show(value) {
            info.set(key.as_bytes(), text.as_bytes());
        }
    }
    let name = file.name.as_os_str().as_bytes();
    if name.len() <= crate::info::LONGEST_OWN_VALUE {
        info.set(b"filename", name);
    }
    let kinds = crate::session::memory_kinds(file.comm.session.as_deref());
    info.set(b"mpi_memory_alloc_kinds", kinds.as_bytes());
    mpi.infos.insert(Rc::new(info))
}
