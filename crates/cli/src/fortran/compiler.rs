//! Which Fortran compiler a command runs. It is asked each time, because a script or a cache of
//! the same name may run another tomorrow.

use std::env;
use std::ffi::OsString;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{self, Path};
use std::process::{Command, Output};

use api::modules::Dialect;

use crate::Failure;
use crate::wrapper::Chosen;

/// The first versions whose array descriptors the library reads.
const GNU_WITH_DESCRIPTORS: u32 = 8;
const LLVM_WITH_DESCRIPTORS: u32 = 19;
/// The first that refuses two calls of one external procedure with different types.
const GNU_COMPARING_CALLS: u32 = 10;

pub(super) struct Compiler {
    command: Chosen,
    /// Its answer to `--version`. One that does not know the flag names itself as it complains.
    banner: String,
}

impl Compiler {
    pub fn identify(mut command: Chosen) -> Result<Self, Failure> {
        // The modules are built in another directory.
        for word in &mut command.words {
            if word.as_encoded_bytes().contains(&b'/') && Path::new(word).exists() {
                *word = path::absolute(&word).map_or_else(|_| word.clone(), OsString::from);
            }
        }
        let mut compiler = Self { command, banner: String::new() };
        let answer = compiler.run(|command| command.arg("--version").env("LC_ALL", "C"))?;
        let text = if answer.stdout.is_empty() { answer.stderr } else { answer.stdout };
        compiler.banner = String::from_utf8_lossy(&text).trim_start().into();
        Ok(compiler)
    }

    /// Runs it to its end, after `complete` has added to the command.
    pub fn run(
        &self,
        complete: impl FnOnce(&mut Command) -> &mut Command,
    ) -> Result<Output, Failure> {
        let (words, refuse) = (&self.command.words, |cause| self.command.cannot_run(&cause));
        complete(Command::new(&words[0]).args(&words[1..])).output().map_err(refuse)
    }

    pub fn name(&self) -> &Path {
        self.command.words[0].as_ref()
    }

    pub fn dialect(&self) -> Dialect {
        if self.gnu_version() >= Some(GNU_WITH_DESCRIPTORS) {
            Dialect::Gnu
        } else if self.llvm_version() >= Some(LLVM_WITH_DESCRIPTORS) {
            Dialect::Llvm
        } else if self.title().contains("(IFX)") || self.title().contains("(IFORT)") {
            Dialect::Intel
        } else {
            Dialect::Other
        }
    }

    pub fn compares_calls(&self) -> bool {
        self.gnu_version() >= Some(GNU_COMPARING_CALLS)
    }

    /// The name of its modules in the cache. Machines of different kinds may share one.
    pub fn key(&self) -> String {
        let mut hasher = DefaultHasher::new();
        (env!("MODULES_FINGERPRINT"), env::consts::ARCH, &self.command.words, &self.banner)
            .hash(&mut hasher);
        format!("fortran-{:016x}", hasher.finish())
    }

    fn title(&self) -> &str {
        self.banner.lines().next().unwrap_or_default()
    }

    /// From `GNU Fortran (Debian 12.2.0-14) 12.2.0`. A packager's text may have parentheses.
    fn gnu_version(&self) -> Option<u32> {
        let rest = self.banner.lines().find_map(|line| line.strip_prefix("GNU Fortran "))?;
        let mut depth = 0;
        let (_packager, version) = rest.split_once(|letter| {
            depth += i32::from(letter == '(') - i32::from(letter == ')');
            depth == 0 && letter == ' '
        })?;
        major(version)
    }

    /// From `Debian flang-new version 19.1.7`. The older Flang calls itself clang.
    fn llvm_version(&self) -> Option<u32> {
        let (name, version) = self.title().split_once(" version ")?;
        major(version).filter(|_| name.contains("flang"))
    }
}

fn major(version: &str) -> Option<u32> {
    version.split_once('.')?.0.parse().ok()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::wrapper::Language;

    #[test]
    fn a_banner_gives_the_dialect_and_whether_calls_are_compared() {
        for (banner, dialect, compares_calls) in [
            ("GNU Fortran (Debian 12.2.0-14+deb12u1) 12.2.0", Dialect::Gnu, true),
            ("GNU Fortran (GCC) 8.5.0 20210514 (Red Hat 8.5.0-20)", Dialect::Gnu, false),
            ("GNU Fortran (GCC) 4.8.5 20150623 (Red Hat 4.8.5-44)", Dialect::Other, false),
            ("GNU Fortran (crosstool-NG (x) 1.26) 14.1.0", Dialect::Gnu, true),
            ("Debian flang-new version 19.1.7 (3~deb12u1)", Dialect::Llvm, false),
            ("flang version 21.1.0", Dialect::Llvm, false),
            ("AMD clang version 16.0.3 (CLANG: AOCC_4.2.0)", Dialect::Other, false),
            ("ifx (IFX) 2025.0.4 20241205", Dialect::Intel, false),
            ("nvfortran 24.7-0 64-bit target on x86-64 Linux", Dialect::Other, false),
            ("", Dialect::Other, false),
        ] {
            let command = Chosen { language: Language::Fortran, words: Vec::new(), source: None };
            let compiler = Compiler { command, banner: banner.into() };
            let found = (compiler.dialect(), compiler.compares_calls());
            assert_eq!(found, (dialect, compares_calls), "{banner}");
        }
    }
}
