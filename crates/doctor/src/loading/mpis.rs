//! Parts of different MPIs that meet in one job.

use std::path::PathBuf;

use super::{Case, Reference};
use crate::binary::Elf;
use crate::identity::{Command, abi_of};
use crate::knowledge::{Abi, Mpi};
use crate::linking::{header_mismatch, uses_mpich_handles};
use crate::loader::Place;
use crate::words::{directory_of, file_name, grouped, listed, quoted};
use crate::{Code, Finding, Severity};

pub(super) fn several(case: &Case) -> Option<Finding> {
    let is_layer = |&(user, own): &(usize, Option<Abi>)| {
        let adapts = |abi| own == abi || matches!(own, None | Some(Abi::Standard));
        case.mpis.iter().any(|&(other, abi)| case.is_linked(user, other) && adapts(abi))
    };
    let mpis: Vec<_> = case.mpis.iter().filter(|mpi| !is_layer(mpi)).collect();
    let (&&(first, abi), others) = mpis.split_first().filter(|(_, others)| !others.is_empty())?;
    // The members of the MPICH family can stand in for each other; Open MPI's sonames cannot.
    let clashes = |&&(_, other): &&(usize, Option<Abi>)| {
        abi.zip(other).is_some_and(|(abi, other)| abi != other || abi == Abi::OpenMpi)
    };
    let severity = if others.iter().any(clashes) { Severity::Error } else { Severity::Warning };
    let describe = |&&(index, abi): &&(usize, Option<Abi>)| {
        let object = case.object(index);
        let by = match (&object.place, object.parent) {
            (Place::Preload(_), _) | (_, None) => String::new(),
            (_, Some(parent)) => format!(", needed by {}", case.object(parent).path.display()),
        };
        format!("{}: {}{by}", case.whence(index), abi.map_or("an unknown MPI", Abi::name))
    };
    let winner = case.object(first);
    let fix = match winner.place {
        Place::Preload(source) => format!("take {} out of {source}", winner.path.display()),
        _ => {
            let parents = others.iter().filter_map(|&&(index, _)| case.object(index).parent);
            let users = listed(parents.map(|parent| file_name(&case.object(parent).path)));
            format!("rebuild {users} with the MPI of {} alone", winner.path.display())
        }
    };
    let names = listed(mpis.iter().map(|&&(index, _)| case.object(index).name()));
    Some(
        Finding::new(severity, Code::TwoMpis, format!("more than one MPI is loaded: {names}"))
            .because_all(mpis.iter().map(describe))
            .because(format!("every MPI call goes to the first, {}", winner.name()))
            .with_fix(fix),
    )
}

/// `foreign` are the undefined symbols of other MPIs than the one that is loaded.
pub(super) fn foreign_headers(case: &Case, foreign: &[Reference]) -> Vec<Finding> {
    let Some(&(library, Some(abi))) = case.mpis.first() else { return Vec::new() };
    let explain = |user: usize, headers: Abi, proof: String| {
        let (path, object) = (&case.object(user).path, case.object(library));
        let finding = header_mismatch((path, headers), (&object.path, abi));
        let finding = finding.because(proof).because(case.whence(library));
        let is_right = |(path, elf): &(PathBuf, Elf)| abi_of(path, elf) == Some(headers);
        match case.other_copies(library).into_iter().find(is_right) {
            Some((copy, _)) => finding
                .because(format!("{} is of {}", copy.display(), headers.name()))
                .with_fix(case.replace(object, &copy)),
            None => finding,
        }
    };
    let by_symbols = grouped(foreign.iter().copied()).into_iter().filter_map(|(user, imports)| {
        let headers = Mpi::of_symbol(&imports[0].name)?.abi;
        let names = listed(imports.iter().map(|import| &import.name));
        Some(explain(user, headers, format!("it needs {names}, which only {} has", headers.name())))
    });
    let mut findings: Vec<_> = by_symbols.collect();
    if findings.is_empty() && abi != Abi::Mpich && case.mpis.len() == 1 {
        let users = case.process.objects.iter().enumerate().filter(|&(index, _)| index != library);
        findings.extend(users.filter_map(|(user, object)| {
            let proof = uses_mpich_handles(case.system, &object.path, &object.elf)?;
            Some(explain(user, Abi::Mpich, proof))
        }));
    }
    findings
}

/// With no launcher `named`, it is the one on `PATH`, which the user may not mean to use.
pub(super) fn launcher(case: &Case, named: Option<&Command>) -> Option<Finding> {
    let &(index, abi) = case.mpis.first().filter(|_| case.is_program())?;
    let (library, abi) = (case.object(index), abi.filter(|&abi| abi != Abi::Standard)?);
    // Verbatim's launcher has a program of any ABI load Verbatim.
    let is_foreign = |it: &Command| it.mpi.abi != abi && it.mpi.name != "Verbatim";
    let on_path =
        || ["mpiexec", "mpirun"].into_iter().filter_map(|it| Command::on_path(case.system, it));
    let found = named.is_none().then(|| on_path().find(is_foreign)).flatten();
    let launcher = named.or(found.as_ref()).filter(|it| is_foreign(it))?;
    // Open MPI's launcher serves PMIx, which some builds of the others speak.
    let speaks_pmix = || library.elf.refers_to("PMIx_Init");
    let is_verbatim = || {
        let bytes = case.system.read(&library.path, 16 << 20).unwrap_or_default();
        Mpi::of_contents(&bytes) == Mpi::named("Verbatim")
    };
    if (abi == Abi::Mpich && speaks_pmix()) || is_verbatim() {
        return None;
    }
    let real = case.system.resolve(&library.path).ok()?;
    let prefixes = directory_of(&real).ancestors().skip(1).take(3);
    let bins = prefixes.map(|prefix| prefix.join("bin")).chain(case.system.directories("PATH"));
    let own = bins
        .flat_map(|bin| case.system.list(bin))
        .filter(|it| file_name(it).starts_with("mpiexec"));
    let own = own.filter_map(|it| Command::at(case.system, &it)).find(|it| it.mpi.abi == abi);
    let fix = match own {
        Some(own) => format!("start it with `{}`", quoted(&own.path)),
        None => format!("start it with the mpiexec that came with {}", library.path.display()),
    };
    let severity = if named.is_some() { Severity::Error } else { Severity::Warning };
    let (program, path) = (case.process.root().path.display(), launcher.path.display());
    let cause = format!("{program} uses {}, but {path} is {}'s", abi.name(), launcher.mpi.name);
    Some(
        Finding::new(severity, Code::LauncherMismatch, cause)
            .because(case.whence(index))
            .because(launcher.describe())
            .because("under it, each process would be rank 0 of a job of its own, or fail to start")
            .with_fix(fix),
    )
}
