//! The flags that a wrapper adds. Those for C and C++ are ones that every compiler knows.

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;

use api::library::{STANDARD, STATIC_NEEDS, link_name};

use crate::fortran::{self, Modules};
use crate::install::Install;

pub(super) struct Additions<'a> {
    pub install: &'a Install,
    pub modules: Option<Modules>,
    pub is_static: bool,
}

impl Additions<'_> {
    pub fn compile(&self) -> Vec<OsString> {
        let search = self.directories(self.install.include());
        let own = self.modules.iter().flat_map(|modules| modules.flags.clone());
        search.iter().map(|directory| joined("-I", directory)).chain(own).collect()
    }

    pub fn link(&self) -> Vec<OsString> {
        let search = self.directories(self.install.lib());
        let search = search.iter().map(|directory| joined("-L", directory));
        let libraries = self.libraries().into_iter().map(|name| joined("-l", name));
        search.chain(self.run_path()).chain(libraries).collect()
    }

    /// One of the installation's, and that of the modules.
    pub fn directories(&self, installed: PathBuf) -> Vec<OsString> {
        let modules = self.modules.iter().map(|modules| modules.directory.clone());
        [installed].into_iter().chain(modules).map(OsString::from).collect()
    }

    /// What follows each `-l`.
    pub fn libraries(&self) -> Vec<OsString> {
        let mut names = Vec::from_iter(self.modules.is_some().then(|| fortran::MODULE_CODE.into()));
        let ours = [fortran::ENTRY_POINTS, link_name(STANDARD.soname)];
        if self.is_static {
            // An archive that is not used costs nothing, so any wrapper can link Fortran's objects.
            names.extend(ours.map(|name| format!(":lib{name}.a").into()));
            names.extend(STATIC_NEEDS.map(OsString::from));
        } else {
            let needed = if self.modules.is_some() { &ours[..] } else { &ours[1..] };
            names.extend(needed.iter().map(OsString::from));
        }
        names
    }

    fn run_path(&self) -> Vec<OsString> {
        let lib = self.install.lib().into_os_string();
        if self.is_static {
            Vec::new()
        } else if lib.as_bytes().contains(&b',') {
            // `-Wl,` would split the path at the comma.
            vec!["-Xlinker".into(), "-rpath".into(), "-Xlinker".into(), lib]
        } else {
            vec!["-Wl,-rpath".into(), joined("-Wl,", &lib)]
        }
    }
}

fn joined(flag: &str, value: impl AsRef<OsStr>) -> OsString {
    [OsStr::new(flag), value.as_ref()].into_iter().collect()
}
