//! What becomes of an error: the handler that gets it, and the words that describe it.
//!
//! A call that fails returns the bare class, so that a program may compare it with `MPI_ERR_RANK`.
//! The sentences are kept aside, the latest for each class, and `MPI_Error_string` gives them.

mod classes;
mod codes;
mod handler;
mod responsible;

use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;
use std::rc::Rc;

pub use codes::{
    add_error_class, add_error_code, add_error_string, error_class, remove_error_class,
    remove_error_code, remove_error_string, text,
};
pub(crate) use handler::predefine;
pub use handler::{
    Callback, Errhandler, Installed, create_errhandler, errhandler_free, get_errhandler,
    set_errhandler, throw_through,
};
pub use responsible::{Absent, Anchor, Responsible, file_or_null};

use crate::constants::Class;
use crate::error::Report;
use crate::{Error, ErrorCode, Integer, Mpi, Result, environment};
use handler::Action;

/// The exit status of a job that an error ends.
const FATAL_STATUS: i32 = 1;

#[derive(Default)]
pub(crate) struct Registry {
    pub(crate) added: codes::Added,
    pub(crate) no_file: responsible::NoFile,
    /// The function and sentences of the latest error of each class.
    latest: RefCell<BTreeMap<Class, String>>,
    /// The error on its way to `raise` is one that the program asked for.
    requested: Cell<bool>,
}

/// Gives `error` to the handler that it belongs to, and says what `function` returns.
pub fn raise(mpi: &Mpi, function: &'static str, anchor: Anchor, error: Error) -> ErrorCode {
    let requested = mpi.errors.requested.take();
    let owner = responsible::find(mpi, anchor, &error);
    let code = error.code();
    if let (ErrorCode::Class(class), false) = (code, requested) {
        mpi.errors.latest.borrow_mut().insert(class, one_line(function, &error.0));
    }
    let returned = match owner.errhandler().current(mpi).action() {
        Action::Abort => fatal(mpi, function, error),
        Action::Return => code,
        Action::Call(callback) => {
            let handle = owner.handle();
            engine::lock::unlocked(|| (callback.function)(handle, code))
        }
    };
    if requested { ErrorCode::Success } else { returned }
}

/// Reports `error` and ends the job, whatever handlers are set.
pub fn fatal(mpi: &Mpi, function: &'static str, error: Error) -> ! {
    let Report { code, summary, detail, help, .. } = &*error.0;
    let who = match mpi.job.get() {
        Some(job) => format!("rank {}", job.rank()),
        None => format!("process {}", std::process::id()),
    };
    let (host, code) = (sys::host::name(), label(mpi, *code));
    let mut report = format!("error: {who} on {host}: {function}: {summary} ({code})\n");
    for line in detail.iter().flat_map(|detail| detail.lines()) {
        report += &format!("  {line}\n");
    }
    if let Some(help) = help {
        report += &format!("  help: {help}\n");
    }
    environment::abort_job(FATAL_STATUS, &report)
}

/// The name of a predefined code; the number of any other, with its text if it has one.
fn label(mpi: &Mpi, code: ErrorCode) -> String {
    let ErrorCode::Other(number) = code else { return Integer::Error(code).to_string() };
    match mpi.errors.added.text(number) {
        Some(text) if !text.is_empty() => {
            format!("error code {number}: {}", String::from_utf8_lossy(&text))
        }
        _ => format!("error code {number}"),
    }
}

fn one_line(function: &str, Report { summary, detail, help, .. }: &Report) -> String {
    let mut line = format!("{function}: {summary}");
    for part in detail.iter().flat_map(|detail| detail.lines()) {
        line += &format!("; {part}");
    }
    if let Some(help) = help {
        line += &format!("; help: {help}");
    }
    line
}

/// The handler is reached as for any error, by failing: only there may it throw a C++ exception.
/// `raise` then turns the result into success.
pub fn call_errhandler(
    mpi: &Mpi,
    owner: &Rc<impl Responsible + ?Sized>,
    code: ErrorCode,
) -> Result<()> {
    let summary = format!("the program raised an error on {}", owner.label());
    mpi.errors.requested.set(true);
    Err(Error::with_code(code, summary))
}

pub fn error_string(mpi: &Mpi, code: ErrorCode) -> Result<Vec<u8>> {
    match code {
        ErrorCode::Success => Ok(b"no error (MPI_SUCCESS)".into()),
        ErrorCode::Class(class) => {
            let mut text = format!("{} ({})", classes::meaning(class), class.name());
            if let Some(latest) = mpi.errors.latest.borrow().get(&class) {
                text += &format!("; the most recent such error was in {latest}");
            }
            Ok(text.into_bytes())
        }
        ErrorCode::Other(number) => {
            mpi.errors.added.text(number).ok_or_else(|| codes::unknown("errorcode", number))
        }
    }
}
