//! Builds programs as a release of Open MPI does.

use std::collections::BTreeSet;
use std::env::consts::ARCH;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::{Mutex, PoisonError};

use anyhow::Result;
use api::constant::{Form, sections};
use regex_lite::Regex;
use xtask::bundle::{Bundle, Registry};
use xtask::peers::Peer;
use xtask::{packages, paths};

use crate::abi::{our_header, stdout};

/// Its column in the table of constants.
pub const COLUMN: usize = 2;

const DEBIAN_HEADERS: Bundle =
    Bundle { name: "openmpi-headers", registry: Registry::Debian, packages: &["libopenmpi-dev"] };

#[derive(Clone, Copy, PartialEq, Debug)]
pub enum Release {
    /// Debian's.
    Four,
    /// conda-forge's.
    Five,
}

impl Release {
    /// The directories of its headers and of its libraries.
    pub fn install(self) -> Result<(PathBuf, PathBuf)> {
        if self == Release::Five {
            Peer::OpenMpi.install()?;
            return Ok((
                Peer::OpenMpi.prefix().join("include"),
                Peer::OpenMpi.prefix().join("lib"),
            ));
        }
        packages::install(&["openmpi-bin"])?;
        DEBIAN_HEADERS.install()?;
        let lib = format!("usr/lib/{ARCH}-linux-gnu");
        Ok((DEBIAN_HEADERS.prefix().join(&lib).join("openmpi/include"), Path::new("/").join(lib)))
    }

    /// Its header and its library, with no run path.
    pub fn cc(self) -> Result<Command> {
        self.cc_with_library_in(&self.install()?.1)
    }

    fn cc_with_library_in(self, lib: &Path) -> Result<Command> {
        let mut cc = Command::new("cc");
        cc.arg("-isystem").arg(self.install()?.0);
        cc.arg("-Wl,--no-as-needed,--allow-shlib-undefined").arg(lib.join("libmpi.so.40"));
        Ok(cc)
    }

    /// Adds what its header lacks of MPI 5.0, and so links to Verbatim's library.
    pub fn cc_for_all_of_mpi(self) -> Result<Command> {
        static WRITTEN: Mutex<Vec<Release>> = Mutex::new(Vec::new());
        let dir = paths::target().join(format!("tmp/open_mpi/headers/{self:?}"));
        let mut written = WRITTEN.lock().unwrap_or_else(PoisonError::into_inner);
        if !written.contains(&self) {
            fs::create_dir_all(&dir)?;
            fs::write(dir.join("mpi.h"), self.supplement()?)?;
            written.push(self);
        }
        let mut cc = self.cc_with_library_in(&paths::dist().join("lib"))?;
        cc.args(["-w", "-I"]).arg(dir);
        Ok(cc)
    }

    /// Its headers after preprocessing, with their macros.
    pub fn header(self) -> Result<String> {
        let (include, _) = self.install()?;
        let mut cc = Command::new("cc");
        cc.args(["-E", "-P", "-dD", "-DOMPI_OMIT_MPI1_COMPAT_DECLS=0", "-include", "mpi.h", "-I"]);
        stdout(cc.arg(&include).arg(include.join("mpi-ext.h")))
    }

    fn supplement(self) -> Result<String> {
        let header = self.header()?;
        let known = words(&header);
        let mut text = "#pragma once\n#include_next <mpi.h>\n".to_owned();
        let declared = Regex::new(r"\b(P?MPI_\w+)\s*(\(|$)")?;
        for statement in stdout(Command::new("cc").args(["-E", "-P"]).arg(our_header()))?.split(';')
        {
            let name = declared.captures(statement).map(|found| found.extract::<2>().1[0]);
            if name.is_some_and(|name| !known.contains(name)) {
                text += &format!("{statement};");
            }
        }
        for section in sections().iter().filter(|section| !section.hidden) {
            for constant in section.constants.iter().filter(|it| !known.contains(it.name)) {
                let Some(value) = constant.values[COLUMN] else { continue };
                let value = match (&section.form, constant.object_symbol) {
                    (Form::Handle { object }, Some(symbol)) => {
                        text += &format!("\nextern char {symbol}_[] __asm__(\"{symbol}\");");
                        format!("(MPI_{object}){symbol}_")
                    }
                    (Form::Typed { c_type }, _) => format!("({c_type}){value}"),
                    _ => value.to_string(),
                };
                text += &format!("\n#define {} ({value})\n", constant.name);
            }
        }
        // A program may expect the library to report the version of its header.
        text += "#undef MPI_VERSION\n#define MPI_VERSION 4\n";
        Ok(text + "#undef MPI_SUBVERSION\n#define MPI_SUBVERSION 0\n")
    }
}

/// The identifiers in C source.
pub fn words(text: &str) -> BTreeSet<&str> {
    text.split(|letter: char| !letter.is_alphanumeric() && letter != '_').collect()
}
