//! Info objects: keys and values that are strings of any bytes, in the order they were first set.

use std::cell::RefCell;
use std::env;
use std::os::unix::ffi::OsStringExt;
use std::rc::Rc;
use std::sync::OnceLock;

use crate::constants::{Class, INFO_ENV};
use crate::{Error, Handle, Mpi, Result, environment, session};

/// The standard allows no longer key, whether or not an ABI's limit counts the terminator.
const LONGEST_KEY: i32 = 255;

/// The longest value that the library itself sets: it fits `MPI_MAX_INFO_VAL` bytes in every ABI.
pub(crate) const LONGEST_OWN_VALUE: usize = 1023;

#[derive(Clone)]
struct Entry {
    key: Vec<u8>,
    value: Vec<u8>,
}

/// A list, because an info object holds a handful of hints.
#[derive(Default, Clone)]
pub struct Info(RefCell<Vec<Entry>>);

impl Info {
    pub fn get(&self, key: &[u8]) -> Option<Vec<u8>> {
        self.position(key).map(|index| self.0.borrow()[index].value.clone())
    }

    pub fn set(&self, key: &[u8], value: &[u8]) {
        match self.position(key) {
            Some(index) => self.0.borrow_mut()[index].value = value.into(),
            None => self.0.borrow_mut().push(Entry { key: key.into(), value: value.into() }),
        }
    }

    fn position(&self, key: &[u8]) -> Option<usize> {
        self.0.borrow().iter().position(|entry| entry.key == key)
    }
}

pub(crate) fn predefine(mpi: &Mpi) {
    mpi.infos.predefine(INFO_ENV, Rc::default());
}

/// Fills `MPI_INFO_ENV`, once the job is joined.
pub(crate) fn describe_job(mpi: &Mpi) {
    mpi.infos.predefine(INFO_ENV, Rc::new(describe_process(mpi, &[], job_size(mpi))));
}

fn job_size(mpi: &Mpi) -> Option<u32> {
    mpi.job.get().map(|job| job.size())
}

/// How this process was started. An empty `command_line` stands for the process's own.
fn describe_process(mpi: &Mpi, command_line: &[&[u8]], size: Option<u32>) -> Info {
    let words: Vec<Vec<u8>> = match command_line {
        [] => env::args_os().map(OsStringExt::into_vec).collect(),
        given => given.iter().map(|word| word.to_vec()).collect(),
    };
    let facts = [
        ("command", words.first().cloned()),
        ("argv", (words.len() > 1).then(|| words[1..].join(&b' '))),
        ("maxprocs", size.map(|size| size.to_string().into_bytes())),
        ("host", Some(sys::host::name().into_bytes())),
        ("arch", Some(env::consts::ARCH.into())),
        ("mpi_initial_errhandler", Some(environment::initial_choice(mpi).name().into())),
        ("mpi_memory_alloc_kinds", Some(session::memory_kinds(None).into())),
        ("wdir", env::current_dir().ok().map(|path| path.into_os_string().into_vec())),
    ];
    let info = Info::default();
    for (key, value) in facts {
        // Each key is optional, and half a path or a command line would mislead.
        if let Some(value) = value.filter(|value| value.len() <= LONGEST_OWN_VALUE) {
            info.set(key.as_bytes(), &value);
        }
    }
    info
}

/// Checks a key, which is `None` for a null pointer, against the ABI's `MPI_MAX_INFO_KEY`.
pub fn key<'a>(name: &str, key: Option<&'a [u8]>, limit: i32) -> Result<&'a [u8]> {
    match within(Class::InfoKey, name, key, limit.min(LONGEST_KEY))? {
        [] => Err(Error::new(Class::InfoKey, format!("{name} is an empty string"))),
        key => Ok(key),
    }
}

/// Checks a value, which is `None` for a null pointer, against the ABI's `MPI_MAX_INFO_VAL`.
pub fn value<'a>(name: &str, value: Option<&'a [u8]>, limit: i32) -> Result<&'a [u8]> {
    within(Class::InfoValue, name, value, limit)
}

fn within<'a>(class: Class, name: &str, text: Option<&'a [u8]>, limit: i32) -> Result<&'a [u8]> {
    let text = text.ok_or_else(|| Error::new(class, format!("{name} is a null pointer")))?;
    if text.len() > limit as usize {
        return Err(Error::new(class, format!("{name} is too long"))
            .detail(format!("it has {} bytes, and the limit is {limit}", text.len())));
    }
    Ok(text)
}

pub fn info_create(mpi: &Mpi) -> Result<Handle> {
    mpi.infos.insert(Rc::default())
}

pub fn info_create_env(mpi: &Mpi, command_line: &[&[u8]]) -> Result<Handle> {
    // Calls must agree with each other, so none knows more of the job than the first did.
    static SIZE: OnceLock<Option<u32>> = OnceLock::new();
    let size = *SIZE.get_or_init(|| job_size(mpi));
    mpi.infos.insert(Rc::new(describe_process(mpi, command_line, size)))
}

pub fn info_dup(mpi: &Mpi, info: &Info) -> Result<Handle> {
    mpi.infos.insert(Rc::new(info.clone()))
}

pub fn info_free(mpi: &Mpi, info: &mut Handle) -> Result<()> {
    mpi.infos.remove("info", info).map(drop)
}

pub fn info_set(_: &Mpi, info: &Info, key: &[u8], value: &[u8]) -> Result<()> {
    info.set(key, value);
    Ok(())
}

pub fn info_delete(_: &Mpi, info: &Info, key: &[u8]) -> Result<()> {
    let index = info.position(key).ok_or_else(|| {
        Error::new(Class::InfoNokey, format!("info has no key {:?}", String::from_utf8_lossy(key)))
            .help("keys are case-sensitive; MPI_Info_get_string says whether one is set")
    })?;
    info.0.borrow_mut().remove(index);
    Ok(())
}

pub fn info_get_string(_: &Mpi, info: &Info, key: &[u8]) -> Result<(Option<Vec<u8>>, bool)> {
    let value = info.get(key);
    let found = value.is_some();
    Ok((value, found))
}

pub fn info_get_valuelen(_: &Mpi, info: &Info, key: &[u8]) -> Result<(Option<usize>, bool)> {
    let len = info.get(key).map(|value| value.len());
    Ok((len, len.is_some()))
}

pub fn info_get_nkeys(_: &Mpi, info: &Info) -> Result<usize> {
    Ok(info.0.borrow().len())
}

pub fn info_get_nthkey(_: &Mpi, info: &Info, n: i32) -> Result<Vec<u8>> {
    let entries = info.0.borrow();
    let entry = usize::try_from(n).ok().and_then(|index| entries.get(index));
    entry.map(|entry| entry.key.clone()).ok_or_else(|| {
        Error::new(Class::Arg, format!("n is {n}, and info has no key with that number"))
            .detail(format!("keys are numbered from 0, and it has {}", entries.len()))
    })
}
