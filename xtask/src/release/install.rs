//! Copies `dist` into a prefix, which may hold other software, an older Verbatim and running jobs.

use std::collections::BTreeSet;
use std::os::unix::fs::MetadataExt;
use std::path::{Component, Path, PathBuf};
use std::{fs, io};

use anyhow::{Context, Result, bail};

use super::{place, tree};

/// Lists what was installed, one path a line, so that the next version knows what is its to remove.
const MANIFEST: &str = "share/verbatim/installed-files";

type Files = BTreeSet<PathBuf>;

pub fn install(dist: &Path, prefix: &Path) -> Result<()> {
    let new = Files::from_iter(tree::files(dist)?);
    let old = installed(prefix, &new)?;
    let is_taken = |file: &&PathBuf| prefix.join(file).symlink_metadata().is_ok();
    if let Some(file) = new.difference(&old).find(is_taken) {
        let file = prefix.join(file);
        bail!("{} is not Verbatim's: remove its package, or choose another prefix", file.display());
    }

    // Should this be interrupted, the next run must know both versions' files.
    record(prefix, &(&new | &old))?;
    // The commands go last, so that none is there before what it needs.
    let (commands, others): (Vec<_>, Vec<_>) = new.iter().partition(|file| file.starts_with("bin"));
    for file in others.into_iter().chain(commands) {
        place(&prefix.join(file), |copy| tree::copy(&dist.join(file), copy))?;
    }
    for file in old.difference(&new).filter(is_taken).map(|file| prefix.join(file)) {
        fs::remove_file(&file).with_context(|| format!("cannot remove {}", file.display()))?;
    }
    record(prefix, &new)
}

/// The files in `prefix` that are Verbatim's.
fn installed(prefix: &Path, new: &Files) -> Result<Files> {
    let manifest = prefix.join(MANIFEST);
    let is_within = |file: &PathBuf| {
        file.file_name().is_some() && file.components().all(|it| matches!(it, Component::Normal(_)))
    };
    match fs::read_to_string(&manifest) {
        Ok(text) => {
            let listed = text.lines().filter(|line| *line != MANIFEST);
            Ok(listed.map(PathBuf::from).filter(is_within).collect())
        }
        Err(error) if error.kind() != io::ErrorKind::NotFound => {
            Err(error).with_context(|| format!("cannot read {}", manifest.display()))
        }
        // A plain copy of `dist` has no manifest.
        Err(_) if prefix.join("bin/verbatim").exists() => Ok(new.clone()),
        Err(_) => Ok(Files::new()),
    }
}

fn record(prefix: &Path, files: &Files) -> Result<()> {
    let files = files.iter().map(PathBuf::as_path).chain([Path::new(MANIFEST)]);
    let text: String = files.map(|file| format!("{}\n", file.display())).collect();
    place(&prefix.join(MANIFEST), |new| {
        fs::write(new, text)?;
        tree::set_mode(new, 0o644)
    })
}

/// Those that it makes are everyone's to read, whatever the umask.
pub fn make_directory(dir: &Path) -> Result<()> {
    let missing: Vec<_> = dir.ancestors().take_while(|dir| !dir.exists()).collect();
    fs::create_dir_all(dir).with_context(|| format!("cannot create {}", dir.display()))?;
    missing.into_iter().try_for_each(|dir| tree::set_mode(dir, fs::metadata(dir)?.mode() | 0o055))
}
