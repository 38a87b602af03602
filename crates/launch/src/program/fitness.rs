//! Whether a program can run on Verbatim: a glance before it starts, and a full look if the loader
//! has turned it down. The library in `LD_AUDIT` refuses old MPIs, and two ABIs in one process.

use std::ffi::OsStr;
use std::fs::File;
use std::io::Read;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use boot::Error;
use doctor::{Finding, Outlook, System, Verbatim};
use rustix::fs::{Access, access};
use serde::{Deserialize, Serialize};

use super::{Program, Recipe};
use crate::failure::{Failure, NOT_EXECUTABLE, NOT_FOUND};

/// These run the program that their arguments name.
const WRAPPERS: [&str; 10] =
    ["env", "numactl", "taskset", "nice", "time", "timeout", "stdbuf", "valgrind", "gdb", "strace"];
/// Limits on the search for what a wrapper runs, so that it takes no time to speak of.
const MOST_SCRIPT_BYTES: u64 = 16 << 10;
const MOST_WORDS: usize = 64;
const MOST_PROGRAMS: usize = 4;

#[derive(Serialize, Deserialize)]
pub(crate) struct Objection {
    pub warning: String,
    /// In place of the warning, unless the process has no other to meet.
    pub refusal: Option<Failure>,
}

impl Program {
    pub fn objection(&self, recipe: &Recipe) -> Option<Objection> {
        let (system, verbatim) = self.surroundings()?;
        let (outlook, is_certain) = match verbatim.outlook(&system, &self.file) {
            Outlook::NoMpi => {
                let outlooks = self.wrapped(recipe).into_iter();
                let mut outlooks = outlooks.map(|file| verbatim.outlook(&system, &file));
                let is_wrapper = WRAPPERS.iter().any(|name| self.file.ends_with(name));
                (outlooks.find(|it| !matches!(it, Outlook::NoMpi))?, is_wrapper)
            }
            outlook => (outlook, true),
        };
        let (error, is_barred) = match outlook {
            Outlook::NoMpi | Outlook::Clear => return None,
            Outlook::Doubtful(finding) => (error(finding), false),
            Outlook::Barred(finding) => (error(finding), is_certain),
        };
        let warning = error.report("warning");
        Some(Objection { warning, refusal: is_barred.then(|| Failure::new(NOT_EXECUTABLE, error)) })
    }

    /// Why it exited with the loader's status, if Verbatim is the reason.
    pub fn lack(&self, recipe: &Recipe) -> Option<Failure> {
        let (system, verbatim) = self.surroundings()?;
        let mut files = [self.file.clone()].into_iter().chain(self.wrapped(recipe));
        let finding = files.find_map(|file| verbatim.lack(&system, &file))?;
        Some(Failure::new(NOT_FOUND, error(finding)))
    }

    fn surroundings(&self) -> Option<(System, Verbatim)> {
        let verbatim = Verbatim { prefix: self.libraries.as_ref()?.parent()?.into() };
        Some((System::under(Path::new("/"), self.environment.clone()).ok()?, verbatim))
    }

    /// A guess at the programs that it runs: those whose paths are in its arguments or its scripts.
    fn wrapped(&self, recipe: &Recipe) -> Vec<PathBuf> {
        let directory = self.directory.as_deref().unwrap_or(Path::new(""));
        let arguments = recipe.arguments.iter().take(MOST_WORDS);
        let mut files: Vec<_> = arguments.clone().map(|word| directory.join(word)).collect();
        let texts = [&self.file].into_iter().chain(files.first()).filter_map(|file| script(file));
        let texts: Vec<_> = arguments.map(|word| word.as_bytes().into()).chain(texts).collect();
        let words = texts.iter().flat_map(|it| it.split(|byte| b" \t\n\"';&|()".contains(byte)));
        for word in words.filter(|word| word.contains(&b'/')).take(MOST_WORDS) {
            let word = Path::new(OsStr::from_bytes(word));
            // The second is for `$(dirname "$0")/solver` and the like.
            files.push(directory.join(word));
            files.extend(word.file_name().map(|name| self.file.with_file_name(name)));
        }
        let mut programs = Vec::new();
        for file in files.into_iter().filter(|it| access(it, Access::EXEC_OK).is_ok()) {
            if programs.len() < MOST_PROGRAMS && file.is_file() && !programs.contains(&file) {
                programs.push(file);
            }
        }
        programs
    }
}

/// The lines after `#!`.
fn script(file: &Path) -> Option<Vec<u8>> {
    let mut text = Vec::new();
    file.is_file()
        .then(|| File::open(file))?
        .ok()?
        .take(MOST_SCRIPT_BYTES)
        .read_to_end(&mut text)
        .ok()?;
    let start = text.iter().position(|&byte| byte == b'\n').filter(|_| text.starts_with(b"#!"))?;
    Some(text.split_off(start))
}

fn error(Finding { cause, evidence, fix, .. }: Finding) -> Error {
    Error::new([vec![cause], evidence].concat().join("\n  ")).with_help(fix)
}
