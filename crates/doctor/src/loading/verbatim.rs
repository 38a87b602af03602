//! Says how to run a program on Verbatim, if it would run there as it is.

use std::mem;
use std::path::PathBuf;

use api::library::{MPICH, STANDARD};

use super::Case;
use super::remedy::Offer;
use crate::binary::Elf;
use crate::knowledge::{Abi, Mpi};
use crate::loader::{Object, Place};
use crate::words::quoted;
use crate::{Code, Finding, System};

/// An installation of Verbatim on this machine.
pub struct Verbatim {
    pub prefix: PathBuf,
}

impl Verbatim {
    pub(super) fn offer(&self, case: &Case) -> Option<Finding> {
        let (process, staying) = (case.process, staying(case));
        let is_open_mpi = case.mpis.iter().any(|&(_, abi)| abi == Some(Abi::OpenMpi));
        let needed = process.objects.iter().enumerate().filter(|&(index, _)| staying[index]);
        let needed = needed.flat_map(|(_, object)| &object.elf.needed).map(String::as_str);
        let needed: Vec<_> = needed.filter(|name| is_mpi_library(name)).collect();
        let soname = needed.first().filter(|_| case.is_program() && !is_open_mpi)?;
        let abi = [MPICH, STANDARD]
            .into_iter()
            .find(|abi| needed.iter().all(|name| abi.answers_to(name)))?;
        let path = self.prefix.join("lib").join(abi.soname);
        let loaded = process.position(soname).map(|index| case.object(index));
        let real = |path| case.system.resolve(path).ok();
        let is_used = loaded.is_some_and(|it| real(&it.path) == real(&path));
        let mut failures = process.failures.iter().filter(|it| staying[it.needer]);
        if is_used
            || failures.any(|it| !is_mpi_library(&it.name))
            || !suffices(case, &staying, &Elf::read(&System::host(), &path).ok()?)
        {
            return None;
        }
        let mut command = quoted(self.prefix.join("bin/mpiexec"));
        if let Some(Object { place: Place::Rpath(_), .. }) = loaded {
            command += &format!(" -x LD_PRELOAD={}", quoted(&path));
        }
        let program = &process.root().path;
        Some(
            Finding::note(
                Code::RunsOnVerbatim,
                format!("Verbatim can run {} as it is", program.display()),
            )
            .because(format!("it needs {soname}, and Verbatim has every MPI function it calls"))
            .with_fix(format!(
                "to try it, run `{command} -n 4 {}`",
                quoted(case.system.absolute(program))
            )),
        )
    }
}

fn is_mpi_library(name: &str) -> bool {
    Mpi::of_library(name).is_some() || name.starts_with("libmpi.")
}

/// For each object, whether it is still loaded when the MPI goes, with what only that needs.
fn staying(case: &Case) -> Vec<bool> {
    let mut staying = vec![false; case.process.objects.len()];
    let mut reached = vec![0];
    while let Some(index) = reached.pop() {
        if !mem::replace(&mut staying[index], true) {
            let needed = case.object(index).elf.needed.iter().filter(|it| !is_mpi_library(it));
            reached.extend(needed.filter_map(|name| case.process.position(name)));
        }
    }
    staying
}

/// Whether `verbatim` serves every reference that the objects which stay do not.
fn suffices(case: &Case, staying: &[bool], verbatim: &Elf) -> bool {
    let offer = Offer::of(verbatim);
    let mut open = case.references().filter(|&(user, import)| {
        staying[user] && !case.scope.bind(import).is_some_and(|(provider, _)| staying[provider])
    });
    verbatim.architecture == case.process.search.architecture
        && open.all(|(_, import)| offer.serves(import))
}
