//! The one error type: the standard's class, and sentences for a person.

use std::rc::Rc;

use crate::constants::Class;
use crate::errors::Responsible;

pub type Result<T> = std::result::Result<T, Error>;

/// An error code as the program sees it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum ErrorCode {
    Success,
    Class(Class),
    /// A code that the program added, or no code at all.
    Other(i32),
}

/// Boxed, so that a `Result` costs the fast path one word.
#[derive(Clone)]
pub struct Error(pub(crate) Box<Report>);

#[derive(Clone)]
pub(crate) struct Report {
    pub code: ErrorCode,
    /// What is wrong.
    pub summary: String,
    /// The evidence.
    pub detail: Option<String>,
    /// What to do.
    pub help: Option<String>,
    /// Where to raise it, if not on the object that the call was given.
    pub owner: Option<Rc<dyn Responsible>>,
}

impl Error {
    #[cold]
    pub fn new(class: Class, summary: impl Into<String>) -> Error {
        Error::with_code(ErrorCode::Class(class), summary)
    }

    #[cold]
    pub fn with_code(code: ErrorCode, summary: impl Into<String>) -> Error {
        Error(Box::new(Report {
            code,
            summary: summary.into(),
            detail: None,
            help: None,
            owner: None,
        }))
    }

    #[cold]
    #[inline(never)]
    pub fn null_pointer(name: &str) -> Error {
        Error::new(Class::Arg, format!("{name} is a null pointer"))
    }

    #[cold]
    #[inline(never)]
    pub fn negative(class: Class, name: &str, value: i64) -> Error {
        Error::new(class, format!("{name} is {value}, and must not be negative"))
    }

    #[cold]
    pub(crate) fn from_boot(class: Class, cause: &boot::Error) -> Error {
        cause.help().into_iter().fold(Error::new(class, cause.to_string()), Error::help)
    }

    pub(crate) fn of_class(mut self, class: Class) -> Error {
        self.0.code = ErrorCode::Class(class);
        self
    }

    pub fn map_code(mut self, change: impl FnOnce(ErrorCode) -> ErrorCode) -> Error {
        self.0.code = change(self.0.code);
        self
    }

    pub fn detail(mut self, detail: impl Into<String>) -> Error {
        self.0.detail = Some(detail.into());
        self
    }

    pub fn help(mut self, help: impl Into<String>) -> Error {
        self.0.help = Some(help.into());
        self
    }

    pub(crate) fn on(mut self, owner: &Rc<impl Responsible>) -> Error {
        self.0.owner = Some(owner.clone());
        self
    }

    pub fn code(&self) -> ErrorCode {
        self.0.code
    }
}
