//! The variables that make a program load Verbatim, whichever MPI it was built for.

use std::env;
use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::Path;

use api::library::REDIRECTOR;
use boot::Error;
use boot::settings::Settings;

use super::Environment;
use crate::failure::{Failure, GENERAL};

/// Before this version, an audited process takes a slow way through the loader at every call
/// between libraries, unless they are all bound at the start.
const GLIBC_WITH_FREE_AUDIT: (u32, u32) = (2, 35);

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
    if lib.as_os_str().as_bytes().contains(&b':') {
        let message = format!("the dynamic loader cannot be led to {lib:?}, which has a colon");
        let help = "move Verbatim to a path without one, or set VERBATIM_REDIRECT=off";
        return Err(Error::new(message).with_help(help));
    }
    let put_first = |name, ours: &Path, is_replaced: &dyn Fn(&Path) -> bool| {
        let old = environment.get(OsStr::new(name)).filter(|old| !old.is_empty());
        let kept = old.iter().flat_map(env::split_paths).filter(|entry| !is_replaced(entry));
        let entries = [ours.into()].into_iter().chain(kept);
        let entries: Vec<_> = entries.map(|entry| entry.into_os_string().into_vec()).collect();
        (name, OsString::from_vec(entries.join(&b':')))
    };
    // The path serves where the loader does not audit, as in a static program's `dlopen`.
    let mut variables = vec![put_first("LD_LIBRARY_PATH", lib, &|entry| entry == lib)];
    // A copy of the commands alone can still start programs that find their library themselves.
    if redirector.exists() {
        variables.push(put_first("LD_AUDIT", &redirector, &|entry| entry.ends_with(REDIRECTOR)));
        if glibc < GLIBC_WITH_FREE_AUDIT && !environment.contains_key(OsStr::new("LD_BIND_NOW")) {
            variables.push(("LD_BIND_NOW", "1".into()));
        }
    }
    Ok(variables)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_old_glibc_binds_at_the_start_unless_the_user_has_chosen() {
        let lib = tempfile::tempdir().unwrap();
        std::fs::write(lib.path().join(REDIRECTOR), "").unwrap();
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
