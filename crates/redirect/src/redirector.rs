//! Which file the loader gets for a name, and which objects may not be loaded at all.
//!
//! What an object is linked to, it cannot do without, so a need that cannot be met ends the process.
//! A `dlopen` may be one try of several, so it only fails.

use core::ffi::CStr;

use crate::kernel::File;
use crate::names::{Abi, Name, OWN_FILE};
use crate::object::Object;
use crate::report::{Reporter, switch};
use crate::start::Start;
use crate::text::{Text, split_path};

/// How the names of Open MPI's predefined handles begin.
const OPEN_MPI_HANDLES: &[u8] = b"ompi_mpi_";
const REBUILD: &[u8] =
    b"\n  help: rebuild it with Verbatim's mpicc or mpifort, or start it with its own MPI's mpiexec";
const MATCH_THEM: &[u8] = b"\n  help: build or install both for the same MPI";
/// Verbatim's wrappers can build for no other ABI.
const MATCH_THE_STANDARD: &[u8] = b"\n  help: rebuild the one that is not for libmpi_abi with \
    Verbatim's wrappers, as in `pip install --force-reinstall --no-binary mpi4py mpi4py`";

pub enum Answer<'a> {
    AsAsked,
    Instead(&'a CStr),
    NotFound,
}

pub struct Redirector {
    /// Verbatim's `lib/`.
    directory: Text,
    program: Text,
    reporter: Reporter,
    /// The process's one ABI.
    chosen: Option<Abi>,
    /// The first object that is linked to it. One that only opens it may be a mere tool, as ctypes is.
    user: Option<Text>,
    /// `ldd` is at work, and no code will run.
    is_listing: bool,
    answer: Text,
}

impl Redirector {
    pub fn new(start: Start) -> Option<Self> {
        let entries = start.variable("LD_AUDIT")?.split(|&byte| byte == b':');
        let (directory, _) = entries.map(split_path).find(|it| it.1 == OWN_FILE.as_bytes())?;
        (switch(start, "VERBATIM_REDIRECT") != Some(false)).then(|| Self {
            directory: Text::of(&[directory]),
            program: Text::of(&[start.program()]),
            reporter: Reporter::new(start),
            chosen: None,
            user: None,
            is_listing: start.variable("LD_TRACE_LOADED_OBJECTS").is_some(),
            answer: Text::of(&[]),
        })
    }

    pub fn search(&mut self, name: &CStr, asker: &Object) -> Answer<'_> {
        let meaning = match Name::of(name.to_bytes()) {
            Name::AnyMpi => self.any_mpi(name, asker),
            meaning => meaning,
        };
        let (name, may_run) = (name.to_bytes(), !self.is_listing);
        let (abi, soname) = match meaning {
            Name::Served(abi, soname) => (abi, soname),
            Name::OtherMpi(_) if self.chosen.is_some() && may_run => return Answer::NotFound,
            Name::OtherMpi(which) if name.ends_with(b"/libmpi.so") => {
                self.refuse_other(self.name_of(asker), name, which)
            }
            _ => return Answer::AsAsked,
        };
        if let Some(chosen) = self.choose(abi).filter(|_| may_run) {
            let (asker, help) = (self.name_of(asker), remedy([chosen, abi]));
            let why = b", because a process can have one MPI ABI only, and this has ";
            self.reporter.warn(&[
                asker,
                b" cannot open ",
                name,
                why,
                chosen.soname().as_bytes(),
                help,
            ]);
            return Answer::NotFound;
        }
        self.answer.set(&[self.directory.as_bytes(), soname.as_bytes()]);
        if !self.is_own(asker) {
            let (asker, answer) = (self.name_of(asker), self.answer.as_bytes());
            self.reporter.note(&[b"redirected ", name, b", for ", asker, b", to ", answer]);
        }
        Answer::Instead(self.answer.as_c_str())
    }

    /// Ends the process if `object` is another MPI, or needs one.
    pub fn admit(&mut self, object: &Object) {
        if self.is_listing || self.is_own(object) {
            return;
        }
        if let Name::OtherMpi(which) = Name::of(object.path().to_bytes()) {
            self.refuse_other(self.program.as_bytes(), object.path().to_bytes(), which);
        }
        for name in object.needed() {
            match Name::of(name) {
                Name::Served(abi, _) => self.admit_need(object, name, abi),
                Name::OtherMpi(which) => self.refuse_other(self.name_of(object), name, which),
                Name::AnyMpi | Name::Unrelated => {}
            }
        }
    }

    fn admit_need(&mut self, object: &Object, name: &[u8], abi: Abi) {
        // Open MPI 1.4 and 1.10 had the names that the MPICH family has now.
        let was_open_mpis = matches!(name, b"libmpi.so.0" | b"libmpi.so.12");
        if was_open_mpis && object.needs_variable(OPEN_MPI_HANDLES) {
            let which = "Open MPI 1, which is older than the ABIs that Verbatim has";
            self.refuse_other(self.name_of(object), name, which);
        }
        if let Some(chosen) = self.choose(abi) {
            self.reporter.refuse(&[
                b"one process cannot use two MPI ABIs\n  ",
                self.user.as_ref().unwrap_or(&self.program).as_bytes(),
                b" needs ",
                chosen.soname().as_bytes(),
                b", and ",
                self.name_of(object),
                b" needs ",
                name,
                remedy([chosen, abi]),
            ]);
        }
        if self.user.is_none() {
            self.user = Some(Text::of(&[self.name_of(object)]));
        }
    }

    fn refuse_other(&self, user: &[u8], name: &[u8], which: &str) -> ! {
        self.reporter.refuse(&[user, b" needs ", name, b" of ", which.as_bytes(), REBUILD])
    }

    /// Makes `abi` the process's, or returns the other one that it has.
    fn choose(&mut self, abi: Abi) -> Option<Abi> {
        Some(*self.chosen.get_or_insert(abi)).filter(|chosen| chosen.0 != abi.0)
    }

    /// What `libmpi.so` stands for: the ABI in use; or else that of the file, or of the asker.
    fn any_mpi(&self, name: &CStr, asker: &Object) -> Name {
        let served =
            |abi: Option<Abi>| abi.map_or(Name::AnyMpi, |it| Name::Served(it, it.soname()));
        let (mpich, open_mpi) = (Abi::named("mpich"), Abi::named("openmpi"));
        let (directory, _) = split_path(name.to_bytes());
        if self.chosen.is_some() {
            return served(self.chosen);
        }
        if directory.is_empty() {
            return served(if asker.needs_variable(OPEN_MPI_HANDLES) { open_mpi } else { mpich });
        }
        let Some(file) = File::open(name) else { return Name::Unrelated };
        let is_beside = |abi: &Abi| {
            File::open(Text::of(&[directory, abi.soname().as_bytes()]).as_c_str()).is_some()
        };
        match file.real_path().map_or(Name::AnyMpi, |real| Name::of(real.as_bytes())) {
            // A wheel can hold no link, so there it is a copy or a linker script.
            Name::AnyMpi | Name::Unrelated => {
                served(mpich.filter(is_beside).or(open_mpi.filter(is_beside)).or(mpich))
            }
            meaning => meaning,
        }
    }

    fn is_own(&self, object: &Object) -> bool {
        let path = object.path().to_bytes();
        split_path(path).0 == self.directory.as_bytes()
            && matches!(Name::of(path), Name::Served(..))
    }

    fn name_of<'a>(&'a self, object: &'a Object) -> &'a [u8] {
        let path = object.path().to_bytes();
        if path.is_empty() { self.program.as_bytes() } else { path }
    }
}

/// For a process that wants both of these.
fn remedy(abis: [Abi; 2]) -> &'static [u8] {
    if abis.iter().any(|abi| abi.0 == "standard") { MATCH_THE_STANDARD } else { MATCH_THEM }
}
