//! A client of the PMIx server that started this process, through `libpmix.so.2`.

mod abi;
mod names;

use std::ffi::{CStr, CString, c_int};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::ptr::{self, NonNull};
use std::{fmt, slice};

use abi::{ByteObject, Data, Functions, Info, Proc, Value};

use crate::dynamic::{Library, Missing, Scope};

pub const SONAME: &str = "libpmix.so.2";

/// A call that failed. It displays as a clause, such as `PMIx_Init answered UNREACHABLE`.
#[derive(Debug)]
pub struct Failure {
    function: &'static str,
    answer: String,
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} answered {}", self.function, self.answer)
    }
}

#[derive(Debug)]
pub struct Libpmix {
    functions: Functions,
    path: PathBuf,
}

impl Libpmix {
    /// Opens a path, or a soname where the dynamic linker finds it.
    pub fn open(name: &Path) -> Result<Libpmix, Missing> {
        let name = CString::new(name.as_os_str().as_bytes())
            .map_err(|_| Missing::new(format!("{name:?} is no file name")))?;
        // The plug-ins of some builds do not link to the library whose functions they call.
        let library = Library::open(&name, Scope::Global)?;
        Ok(Libpmix { functions: Functions::bind(&library)?, path: library.path() })
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Connects to the server that the environment names.
    pub fn connect(self) -> Result<Client, Failure> {
        let mut me = Proc { namespace: [0; 256], rank: 0 };
        // SAFETY: the call fills `me`, and there are no directives.
        let init = || unsafe { (self.functions.init)(&mut me, ptr::null_mut(), 0) };
        self.check("PMIx_Init", crate::threads::with_signals_blocked(init))?;
        Ok(Client { library: self, me })
    }

    fn check(&self, function: &'static str, status: c_int) -> Result<(), Failure> {
        if status == abi::SUCCESS {
            return Ok(());
        }
        // SAFETY: every number has a static C string.
        let name = unsafe { CStr::from_ptr((self.functions.error_string)(status)) };
        Err(Failure { function, answer: name.to_string_lossy().into_owned() })
    }
}

/// Any thread may call it. After [`finalize`](Self::finalize), every call fails.
#[derive(Debug)]
pub struct Client {
    library: Libpmix,
    me: Proc,
}

impl Client {
    pub fn rank(&self) -> u32 {
        self.me.rank
    }

    pub fn job_size(&self) -> Result<u32, Failure> {
        self.get(abi::RANK_WILDCARD, c"pmix.job.size")?.number()
    }

    pub fn appnum(&self) -> Result<u32, Failure> {
        self.get(self.me.rank, c"pmix.appnum")?.number()
    }

    /// Publishes `bytes`, and returns when every rank has published and this node has all of it.
    pub fn share(&self, key: &CStr, bytes: &[u8]) -> Result<(), Failure> {
        let Self { library: library @ Libpmix { functions, .. }, me } = self;
        let bytes = ByteObject { start: bytes.as_ptr(), length: bytes.len() };
        let mut value = Value { kind: abi::BYTE_OBJECT, data: Data { bytes } };
        let everyone = Proc { rank: abi::RANK_WILDCARD, ..*me };
        let collect = Info::flag(c"pmix.collect");
        // SAFETY: the library copies what it is given, and each array has the one item stated.
        unsafe {
            let put = (functions.put)(abi::SCOPE_GLOBAL, key.as_ptr(), &mut value);
            library.check("PMIx_Put", put)?;
            library.check("PMIx_Commit", (functions.commit)())?;
            library.check("PMIx_Fence", (functions.fence)(&everyone, 1, &collect, 1))
        }
    }

    /// What `rank` has shared under `key`.
    pub fn shared_by(&self, rank: u32, key: &CStr) -> Result<Vec<u8>, Failure> {
        self.get(rank, key)?.bytes()
    }

    /// Asks the launcher to end the whole job with `status`.
    pub fn abort(&self, status: u8) -> Result<(), Failure> {
        let (abort, reason) = (self.library.functions.abort, c"see the error above");
        // SAFETY: the reason is a C string, and an empty list of processes means all of them.
        let answer = unsafe { abort(status.into(), reason.as_ptr(), ptr::null_mut(), 0) };
        self.library.check("PMIx_Abort", answer)
    }

    pub fn finalize(&self) -> Result<(), Failure> {
        // SAFETY: there are no directives.
        let answer = unsafe { (self.library.functions.finalize)(ptr::null(), 0) };
        self.library.check("PMIx_Finalize", answer)
    }

    fn get(&self, rank: u32, key: &CStr) -> Result<Answer, Failure> {
        let (owner, mut value) = (Proc { rank, ..self.me }, ptr::null_mut());
        let get = self.library.functions.get;
        // SAFETY: the key is a C string, there are no directives, and one pointer is stored.
        let answer = unsafe { get(&owner, key.as_ptr(), ptr::null(), 0, &mut value) };
        self.library.check("PMIx_Get", answer)?;
        NonNull::new(value).map(Answer).ok_or_else(|| unexpected("nothing".into()))
    }
}

/// A value that `PMIx_Get` has allocated with `malloc`.
struct Answer(NonNull<Value>);

impl Answer {
    fn value(&self) -> &Value {
        // SAFETY: it is a whole value, and nobody else has it.
        unsafe { self.0.as_ref() }
    }

    /// Slurm gives an `int` where the standard has a `uint32_t`.
    fn number(&self) -> Result<u32, Failure> {
        match self.value().kind {
            // SAFETY: both kinds have 32 bits at the start of the union.
            abi::UINT32 | abi::INT => Ok(unsafe { self.value().data.number }),
            kind => Err(unexpected(format!("a value of type {kind} for a number"))),
        }
    }

    fn bytes(&self) -> Result<Vec<u8>, Failure> {
        let Value { kind: abi::BYTE_OBJECT, data } = self.value() else {
            return Err(unexpected(format!("a value of type {} for bytes", self.value().kind)));
        };
        // SAFETY: the kind names this member, which points to that many bytes unless it is null.
        Ok(unsafe {
            let ByteObject { start, length } = data.bytes;
            if start.is_null() { Vec::new() } else { slice::from_raw_parts(start, length).into() }
        })
    }
}

impl Drop for Answer {
    fn drop(&mut self) {
        // SAFETY: both came from `malloc`. Before version 4.2, freeing is a macro that does this.
        unsafe {
            if self.value().kind == abi::BYTE_OBJECT {
                libc::free(self.value().data.bytes.start.cast_mut().cast());
            }
            libc::free(self.0.as_ptr().cast());
        }
    }
}

fn unexpected(answer: String) -> Failure {
    Failure { function: "PMIx_Get", answer }
}
