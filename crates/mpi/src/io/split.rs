//! Split collectives. The first call does all the work, as the standard allows.

use super::File;
use super::access::{Order, report};
use crate::call::Outcome;
use crate::constants::Class;
use crate::{Error, Result, Statuses};

/// A split collective that has been carried out, and has yet to be reported.
pub(super) struct Split {
    /// The Rust function that reports it.
    name: &'static str,
    outcome: Outcome,
}

impl Split {
    /// For a file that is closed before the call's end.
    pub fn abandon(self) -> Result<()> {
        self.outcome.1
    }

    fn advice(&self) -> String {
        format!("call MPI_File{} first", self.name.trim_start_matches("file"))
    }
}

impl Order<'_> {
    /// `name` is that of the call which reports it.
    pub fn begin(self, name: &'static str) -> Result<()> {
        if let Some(split) = self.file.split.take() {
            let error = Error::new(Class::Io, "a split collective is already active on the file")
                .help(split.advice());
            self.file.split.set(Some(split));
            return Err(error);
        }
        self.file.split.set(Some(Split { name, outcome: self.together()? }));
        Ok(())
    }
}

pub(super) fn end(file: &File, name: &'static str, statuses: &mut impl Statuses) -> Result<()> {
    match file.split.take() {
        Some(split) if split.name == name => report(split.outcome, statuses),
        other => {
            let help = other.as_ref().map_or("call its _begin first".into(), Split::advice);
            file.split.set(other);
            Err(Error::new(Class::Io, "no split collective of this kind is active on the file")
                .help(help))
        }
    }
}
