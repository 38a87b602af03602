//! The variables that make a program load Verbatim, whichever MPI it was built for.

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::Path;
use std::{env, fs};

use api::library::{self, REDIRECTOR};
use boot::Error;
use boot::settings::Settings;

use super::Environment;
use crate::failure::{Failure, GENERAL};

/// Before this version, an audited process takes a slow way through the loader at every call
/// between libraries, unless they are all bound at the start.
const GLIBC_WITH_FREE_AUDIT: (u32, u32) = (2, 35);
/// glibc passes over a longer entry of `LD_AUDIT` without a word.
const LONGEST_AUDITOR: usize = 254;
/// In an audited process glibc frees at exit what it did not allocate, if valgrind makes it clean up.
const FOR_VALGRIND: &str = "--run-libc-freeres=no";

/// What this process's variables must become, for the libraries in `lib`.
pub fn redirection(lib: &Path) -> Result<Vec<(&'static str, OsString)>, Error> {
    variables(&env::vars_os().collect(), lib, sys::host::glibc_version())
}

/// Says whether redirection is on. If it is not, nothing is added.
pub(super) fn apply(environment: &mut Environment, lib: &Path) -> Result<bool, Failure> {
    let settings = Settings::from_lookup(|name| environment.get(OsStr::new(name)).cloned());
    let is_on = settings.map_err(Failure::usage)?.redirect;
    if is_on {
        let added = variables(environment, lib, sys::host::glibc_version());
        let added = added.map_err(|error| Failure::new(GENERAL, error))?;
        environment.extend(added.into_iter().map(|(name, value)| (name.into(), value)));
    }
    Ok(is_on)
}

fn variables(
    environment: &Environment,
    lib: &Path,
    glibc: (u32, u32),
) -> Result<Vec<(&'static str, OsString)>, Error> {
    let redirector = lib.join(REDIRECTOR);
    check_path(&redirector)?;
    let put_first = |name, ours: &Path, is_replaced: &dyn Fn(&Path) -> bool| {
        let old = environment.get(OsStr::new(name)).filter(|old| !old.is_empty());
        let kept = old.iter().flat_map(env::split_paths).filter(|entry| !is_replaced(entry));
        let entries = [ours.into()].into_iter().chain(kept);
        let entries: Vec<_> = entries.map(|entry| entry.into_os_string().into_vec()).collect();
        (name, OsString::from_vec(entries.join(&b':')))
    };
    // A copy of the commands alone can still start programs that find their library themselves.
    let (mut variables, can_audit) = (Vec::new(), redirector.exists());
    // The path serves where the loader does not audit, as in a static program's `dlopen`. In a shared
    // prefix it would replace the user's other libraries too.
    if !can_audit || holds_only_ours(lib) {
        variables.push(put_first("LD_LIBRARY_PATH", lib, &|entry| entry == lib));
    }
    if can_audit {
        variables.push(put_first("LD_AUDIT", &redirector, &|entry| entry.ends_with(REDIRECTOR)));
        if glibc < GLIBC_WITH_FREE_AUDIT && !environment.contains_key(OsStr::new("LD_BIND_NOW")) {
            variables.push(("LD_BIND_NOW", "1".into()));
        }
        variables.push(("VALGRIND_OPTS", valgrind_options(environment)));
    }
    Ok(variables)
}

fn check_path(redirector: &Path) -> Result<(), Error> {
    let bytes = redirector.as_os_str().as_bytes();
    let (fault, better) = if bytes.contains(&b':') {
        ("has a colon".into(), "a path without one")
    } else if bytes.len() > LONGEST_AUDITOR {
        (format!("is longer than {LONGEST_AUDITOR} bytes"), "a shorter path")
    } else {
        return Ok(());
    };
    Err(Error::new(format!("the dynamic loader cannot be led to {redirector:?}, which {fault}"))
        .with_help(format!("move Verbatim to {better}, or set VERBATIM_REDIRECT=off")))
}

fn holds_only_ours(lib: &Path) -> bool {
    let is_ours = |name: OsString| {
        let mut ours = library::ALL
            .iter()
            .flat_map(|it| it.sonames())
            .chain([REDIRECTOR, sys::cuda::MARK_LIBRARY]);
        let stem = Path::new(&name).file_prefix();
        name == "pkgconfig" || ours.any(|own| Path::new(own).file_prefix() == stem)
    };
    fs::read_dir(lib).is_ok_and(|mut all| all.all(|it| it.is_ok_and(|it| is_ours(it.file_name()))))
}

/// The user's come last, and so win.
fn valgrind_options(environment: &Environment) -> OsString {
    match environment.get(OsStr::new("VALGRIND_OPTS")) {
        None => FOR_VALGRIND.into(),
        Some(old) if old.as_bytes().starts_with(FOR_VALGRIND.as_bytes()) => old.clone(),
        Some(old) => [OsStr::new(FOR_VALGRIND), old].join(OsStr::new(" ")),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_old_glibc_binds_at_the_start_unless_the_user_has_chosen() {
        let lib = tempfile::tempdir().unwrap();
        fs::write(lib.path().join(REDIRECTOR), "").unwrap();
        let binds_now = |environment: &Environment, glibc| {
            variables(environment, lib.path(), glibc)
                .unwrap()
                .iter()
                .any(|it| it.0 == "LD_BIND_NOW")
        };
        assert!(binds_now(&Environment::new(), (2, 28)));
        assert!(!binds_now(&Environment::new(), (2, 35)));
        assert!(!binds_now(&[("LD_BIND_NOW".into(), "".into())].into(), (2, 28)));
    }
}
