//! Other people's packages, installed on demand under `target/peers`.
//!
//! An installation records its own path, so it cannot be made elsewhere and renamed into place.
//! Instead a marker is written last, and a directory without the right marker is started again.

use std::fs::{self, File};
use std::path::PathBuf;
use std::process::Command;

use anyhow::{Context, Result};

use crate::lab::debs;
use crate::paths;
use crate::process::Run;

/// Packages that share one directory.
pub struct Bundle {
    pub name: &'static str,
    pub registry: Registry,
    pub packages: &'static [&'static str],
}

pub enum Registry {
    PyPi,
    /// The first package's source is unpacked too, in `source`.
    PyPiWithSource,
    CondaForge,
    /// They are only unpacked, so a second MPI does not become the machine's.
    Debian,
    /// The same, with what they need and the machine lacks.
    DebianWithDependencies,
}

impl Bundle {
    pub fn prefix(&self) -> PathBuf {
        // Checkouts can share one `peers` directory through a link.
        let peers = paths::target().join("peers");
        peers.canonicalize().unwrap_or(peers).join(self.name)
    }

    /// Installs it unless that is done. Threads and processes may call this at once.
    pub fn install(&self) -> Result<()> {
        fs::create_dir_all(paths::target().join("peers"))?;
        let prefix = self.prefix();
        let lock = File::create(prefix.with_extension("lock"))?;
        lock.lock()?;

        let marker = prefix.join("installed");
        let record = format!("{} in {}\n", self.packages.join(" "), prefix.display());
        if fs::read_to_string(&marker).is_ok_and(|found| found == record) {
            return Ok(());
        }
        eprint!("installing {record}");
        if prefix.exists() {
            fs::remove_dir_all(&prefix)?;
        }
        match self.registry {
            Registry::PyPi => self.install_from_pypi(),
            Registry::PyPiWithSource => self.install_from_pypi().and_then(|()| self.add_source()),
            Registry::CondaForge => self.install_from_conda_forge(),
            Registry::Debian => {
                fs::create_dir(&prefix)?;
                debs::unpack(self.packages, &prefix)
            }
            Registry::DebianWithDependencies => {
                fs::create_dir(&prefix)?;
                debs::unpack_with_dependencies(self.packages, &prefix)
            }
        }?;
        Ok(fs::write(marker, record)?)
    }

    fn install_from_pypi(&self) -> Result<()> {
        Command::new("python3").args(["-m", "venv"]).arg(self.prefix()).run().with_context(
            || format!("installing {} needs python3 with venv (Debian: python3-venv)", self.name),
        )?;
        self.pip("install").args(["--only-binary", ":all:"]).args(self.packages).run()
    }

    fn add_source(&self) -> Result<()> {
        let (download, source) = (tempfile::tempdir()?, self.prefix().join("source"));
        let package = self.packages[0];
        let name = package.split('=').next().unwrap_or(package);
        let mut pip = self.pip("download");
        pip.args(["--no-deps", "--no-binary", name, package, "--dest"])
            .arg(download.path())
            .run()?;
        let archive = fs::read_dir(&download)?.next().context("pip downloaded nothing")??.path();
        fs::create_dir(&source)?;
        let mut tar = Command::new("tar");
        tar.args(["--strip-components=1", "-xf"]).arg(archive).arg("-C").arg(source).run()
    }

    fn pip(&self, task: &str) -> Command {
        let mut pip = Command::new(self.prefix().join("bin/python"));
        pip.args(["-m", "pip", task, "--quiet", "--disable-pip-version-check"]);
        pip
    }

    fn install_from_conda_forge(&self) -> Result<()> {
        Command::new("micromamba")
            .args(["create", "--yes", "--quiet", "--override-channels", "--channel", "conda-forge"])
            .arg("--prefix")
            .arg(self.prefix())
            .args(self.packages)
            .run()
            .with_context(|| {
                format!(
                    "installing {} needs micromamba on PATH (to get it, see \
                     https://mamba.readthedocs.io) and conda-forge",
                    self.name
                )
            })
    }
}
