//! The rules for a program or a shared library: what goes wrong when it is loaded.

mod lacks;
mod listing;
mod missing;
mod mpis;
mod remedy;
mod start;
mod unclaimed;
mod underlinking;
mod unresolved;
mod verbatim;

use std::path::{Path, PathBuf};

pub use verbatim::Verbatim;

use crate::binary::{Elf, Import};
use crate::identity::{Command, abi_of, is_mpi};
use crate::knowledge::{Abi, Distribution};
use crate::loader::{Copies, Object, Process, Scope};
use crate::{Finding, Severity, System, machine};

/// All that the rules reason from.
struct Case<'a> {
    system: &'a System,
    process: &'a Process<'a>,
    scope: Scope<'a>,
    copies: Copies<'a>,
    distribution: Option<Distribution>,
    /// The index of each MPI library, and its ABI if that is known.
    mpis: Vec<(usize, Option<Abi>)>,
}

/// An import, with the index of the object that has it.
type Reference<'a> = (usize, &'a Import);

/// What the user named with the file.
#[derive(Default)]
pub(crate) struct Company {
    pub launcher: Option<Command>,
    /// If the files are a link line, its shared libraries, each with its soname.
    pub linked: Vec<(String, PathBuf)>,
}

/// The findings come in the order in which the loader would meet their causes.
pub(crate) fn examine(
    system: &System,
    path: &Path,
    elf: Elf,
    company: &Company,
    verbatim: Option<&Verbatim>,
) -> Vec<Finding> {
    let process = Process::load_among(system, path, elf, &company.linked);
    let vendors = process.objects.iter().filter(|object| !object.place.is_system());
    let mpis = process.objects.iter().enumerate().filter(|(_, it)| is_mpi(&it.path, &it.elf));
    let case = Case {
        system,
        process: &process,
        scope: Scope::of(&process),
        copies: Copies::new(&process.search, vendors.map(|object| &*object.path)),
        distribution: Distribution::of(system),
        mpis: mpis.map(|(index, it)| (index, abi_of(&it.path, &it.elf))).collect(),
    };
    if let Some(finding) = start::check(&case) {
        return vec![finding];
    }
    let unresolved = unresolved::Unresolved::sort(&case);
    let mut findings = missing::libraries(&case);
    findings.extend(mpis::several(&case));
    findings.extend(mpis::foreign_headers(&case, &unresolved.foreign));
    findings.extend(unresolved.lacks.iter().map(|lack| lacks::explain(&case, lack)));
    findings.extend(unclaimed::explain(&case, &unresolved.unclaimed));
    findings.extend(underlinking::check(&case));
    findings.extend(lacks::unversioned_libraries(&case));
    findings.extend(mpis::launcher(&case, company.launcher.as_ref()));
    findings.extend(case.providers());
    if findings.iter().all(|finding| finding.severity != Severity::Error) {
        findings.extend(listing::shadows(&case));
    }
    findings.extend(verbatim.and_then(|verbatim| verbatim.advise(&case)));
    findings.extend(listing::libraries(&case));
    findings
}

impl<'a> Case<'a> {
    fn object(&self, index: usize) -> &'a Object {
        &self.process.objects[index]
    }

    fn is_program(&self) -> bool {
        self.process.root().elf.is_program()
    }

    fn references(&self) -> impl Iterator<Item = Reference<'a>> + use<'a> {
        let objects = self.process.objects.iter().enumerate();
        objects.flat_map(|(index, object)| object.elf.imports.iter().map(move |it| (index, it)))
    }

    /// Whether the object at `user` names the one at `provider` among its needs.
    fn is_linked(&self, user: usize, provider: usize) -> bool {
        self.object(user).elf.needed.iter().any(|name| self.object(provider).answers_to(name))
    }

    /// Such as "libz.so.1 is /lib/libz.so.1 (ld.so.cache)".
    fn whence(&self, index: usize) -> String {
        let object = self.object(index);
        format!("{} is {} ({})", object.name(), object.path.display(), object.place)
    }

    /// A program starts without a provider, and only loses its adapters; so these are warnings.
    fn providers(&self) -> Vec<Finding> {
        let verbs = self.process.position(machine::VERBS).map(|index| self.object(index));
        let Some(verbs) = verbs else { return Vec::new() };
        let findings = machine::providers(&self.process.search, &verbs.path, &verbs.elf);
        findings.into_iter().map(|it| Finding { severity: Severity::Warning, ..it }).collect()
    }
}
