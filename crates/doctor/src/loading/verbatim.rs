//! Says how to run a program on Verbatim, if it would run there as it is.

use std::mem;
use std::path::{Path, PathBuf};

use api::library::{ALL, Library};

use super::Case;
use super::remedy::Offer;
use crate::binary::Elf;
use crate::redirected::is_mpi_library;
use crate::words::quoted;
use crate::{Code, Finding, Outlook, Severity, System};

/// An installation of Verbatim on this machine.
pub struct Verbatim {
    pub prefix: PathBuf,
}

impl Verbatim {
    /// That the program runs on it, or what stands in the way.
    pub(super) fn advise(&self, case: &Case) -> Option<Finding> {
        let (system, program) = (case.system, &case.process.root().path);
        let obstacle = || match self.outlook(system, program) {
            Outlook::Barred(finding) => Some(finding),
            _ => self.lack(system, program).filter(|_| !case.mpis.is_empty()),
        };
        let is_here = system.is_host() && case.is_program();
        let note = |finding| Finding { severity: Severity::Note, ..finding };
        self.offer(case).or_else(|| is_here.then(obstacle)?.map(note))
    }

    fn offer(&self, case: &Case) -> Option<Finding> {
        let (process, staying) = (case.process, staying(case));
        let needed = process.objects.iter().enumerate().filter(|&(index, _)| staying[index]);
        let needed = needed.flat_map(|(_, object)| &object.elf.needed).map(String::as_str);
        let needed: Vec<_> = needed.filter(|name| is_mpi_library(name)).collect();
        let soname = needed.first().filter(|_| case.is_program())?;
        let has = |abi: &Library, name: &str| abi.sonames().any(|soname| soname == name);
        let abi = ALL.into_iter().find(|abi| needed.iter().all(|name| has(abi, name)))?;
        let path = |soname: &str| self.prefix.join("lib").join(soname);
        let read = |soname: &str| Elf::read(&System::host(), path(soname)).ok();
        let mut ours = read(abi.soname)?;
        for companion in abi.companions.iter().filter(|it| needed.contains(it)) {
            ours.exports.extend(read(companion)?.exports);
        }
        let loaded = process.position(abi.soname).map(|index| case.object(index));
        let real = |path: &Path| case.system.resolve(path).ok();
        let is_used = loaded.is_some_and(|it| real(&it.path) == real(&path(abi.soname)));
        let mut failures = process.failures.iter().filter(|it| staying[it.needer]);
        if is_used
            || failures.any(|it| !is_mpi_library(&it.name))
            || !suffices(case, &staying, &ours)
        {
            return None;
        }
        let command = quoted(self.prefix.join("bin/mpiexec"));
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
