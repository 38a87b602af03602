//! What stands in a program's way when mpiexec puts Verbatim in the place of its MPI.

use std::path::{Path, PathBuf};

use crate::binary::{Binding, Elf, Import};
use crate::knowledge::Mpi;
use crate::knowledge::table::matches_any;
use crate::loader::{Object, Process, Scope};
use crate::words::listed;
use crate::{Code, Finding, System, Verbatim};

/// Functions of an MPI that are not the standard's.
const EXTENSIONS: &str =
    "MPIX_* PMPIX_* mpix_* MPIR_* MPID* MPII_* MPL_* OMPI_* ompi_* I_MPI_* MV2_* MVP_*";

/// Messages that an MPI's own code holds. Unlike its symbols, they outlast `strip`.
const MESSAGES: [(&str, &str); 3] = [
    ("Attempting to use an MPI routine", "an MPI of the MPICH family"),
    ("function was called before MPI_INIT was invoked", "Open MPI"),
    ("MPI_INIT must be called before other MPI routines", "MVAPICH 1 or MPICH 1"),
];

/// Verbatim's library and commands hold it.
const OWN_MARK: &str = "VERBATIM_TICKET";

const REBUILD: &str =
    "rebuild it with Verbatim's mpicc or mpifort, or start it with its own MPI's mpiexec";

/// What can be told of a program from its own file.
pub enum Outlook {
    /// It uses no MPI directly, so it may be there to start another program.
    NoMpi,
    Clear,
    /// It would fail at a call that it may never make.
    Doubtful(Finding),
    /// It has an MPI of its own inside.
    Barred(Finding),
}

impl Verbatim {
    /// Quick enough for every launch: it reads other files only if this one gives a reason.
    pub fn outlook(&self, system: &System, program: &Path) -> Outlook {
        let Ok(elf) = Elf::read(system, program) else { return Outlook::NoMpi };
        if !elf.needed.iter().any(|name| is_mpi_library(name)) {
            return mpi_inside(system, program, &elf).map_or(Outlook::NoMpi, Outlook::Barred);
        }
        // The loader itself looks for all the others before the program runs.
        let is_late =
            |it: &&Import| it.binding == Binding::Lazy && matches_any(EXTENSIONS, &it.name);
        let mut open: Vec<_> = elf.imports.iter().filter(is_late).collect();
        for (_, path) in self.files().iter().filter(|(soname, _)| elf.needed.contains(soname)) {
            if let Some(ours) = open.first().and_then(|_| Elf::read(system, path).ok()) {
                open.retain(|import| !ours.defines(&import.name));
            }
        }
        open.first()
            .and_then(|_| self.lack(system, program))
            .map_or(Outlook::Clear, Outlook::Doubtful)
    }

    /// The part of an MPI that `program`, or a library of its, needs and would not get.
    pub fn lack(&self, system: &System, program: &Path) -> Option<Finding> {
        let (elf, files) = (Elf::read(system, program).ok()?, self.files());
        let process = Process::load_redirected(system, program, elf, &files);
        let is_ours = |object: &Object| files.iter().any(|(_, path)| *path == object.path);
        process.objects.iter().find(|object| is_ours(object))?;

        let lacks = |user: usize, what: &str| {
            let user = process.objects[user].path.display();
            Finding::error(
                Code::BeyondVerbatim,
                format!("{user} needs {what}, which Verbatim lacks"),
            )
            .with_fix(REBUILD)
        };
        let mut failures = process.failures.iter().filter(|it| it.preloaded_by.is_none());
        if let Some(failure) = failures.find(|failure| is_mpi_library(&failure.name)) {
            return Some(lacks(failure.needer, &failure.name));
        }
        let scope = Scope::of(&process);
        let is_open =
            |import: &&Import| is_mpi_symbol(&import.name) && scope.bind(import).is_none();
        process.objects.iter().enumerate().find_map(|(index, object)| {
            let open: Vec<_> = object.elf.imports.iter().filter(is_open).collect();
            let names = open.first().map(|_| listed(open.iter().map(|import| &import.name)))?;
            Some(match object.parent.filter(|_| is_mpi_library(&object.name())) {
                Some(parent) => lacks(parent, &object.name())
                    .because(format!("{} works only with its own MPI", object.path.display())),
                None if open.iter().all(|import| import.binding == Binding::Lazy) => {
                    lacks(index, &names).because("the program ends if it makes such a call")
                }
                None => lacks(index, &names),
            })
        })
    }

    /// Each soname that it answers to, with its file.
    pub(crate) fn files(&self) -> Vec<(String, PathBuf)> {
        let sonames = api::library::ALL.iter().flat_map(|library| library.sonames());
        sonames.map(|soname| (soname.into(), self.prefix.join("lib").join(soname))).collect()
    }
}

pub(crate) fn is_mpi_library(name: &str) -> bool {
    Mpi::of_library(name).is_some() || matches_any("libmpi.* libmpi_*", name)
}

fn is_mpi_symbol(name: &str) -> bool {
    matches_any("MPI* PMPI* mpi* pmpi* __mpi* _Z*3MPI* _Z*4PMPI*", name)
        || Mpi::of_symbol(name).is_some()
}

fn mpi_inside(system: &System, path: &Path, elf: &Elf) -> Option<Finding> {
    if !elf.is_program() || elf.refers_to("MPI_Init") || elf.refers_to("PMPI_Init") {
        return None;
    }
    let constants = Elf::constants(system, path)?;
    let holds = |text: &str| memchr::memmem::find(&constants, text.as_bytes()).is_some();
    // A program that opens libraries may define MPI_Init only to pass the call on.
    let has_stand_in = || !elf.refers_to("dlsym") && Elf::has_function(system, path, "MPI_Init");
    let named = MESSAGES.iter().find(|(message, _)| holds(message)).map(|(_, which)| *which);
    let which = named.or_else(|| has_stand_in().then_some("another MPI, or a stand-in for one,"));
    let which = which.filter(|_| !holds(OWN_MARK))?;
    let cause = format!("{} has {which} linked in statically", path.display());
    Some(
        Finding::error(Code::BeyondVerbatim, cause)
            .because("Verbatim cannot take its place, so each process would be a job of its own")
            .with_fix(REBUILD),
    )
}
