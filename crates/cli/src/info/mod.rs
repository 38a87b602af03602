//! `verbatim info`: what this build is, and what it will use on this host.
//!
//! Scripts read the JSON form: add fields to it, but never rename or remove one.

mod cuda;
mod device;
mod tcp;
mod verbs;

use std::ffi::OsString;
use std::fmt::Display;
use std::path::PathBuf;
use std::{env, io};

use api::library::{self, Library};
use boot::settings::{self, Description, NetworkName, Settings, Value};
use serde_json::json;

use self::cuda::Cuda;
use self::tcp::Tcp;
use self::verbs::Verbs;
use crate::install::Install;
use crate::{Failure, VERSION, print, tell};

const ABIS: [Library; 3] = library::ALL;

struct Facts {
    prefix: PathBuf,
    cpu_features: Vec<&'static str>,
    cross_memory: io::Result<()>,
    tcp: Tcp,
    verbs: Verbs,
    cuda: Cuda,
    settings: Vec<Description>,
    missing_functions: Vec<String>,
}

pub(crate) fn run(arguments: impl Iterator<Item = OsString>) -> Result<(), Failure> {
    let mut as_json = false;
    for argument in arguments {
        match argument.to_str() {
            Some("--json") => as_json = true,
            Some("-h" | "--help") => return print(crate::HELP),
            _ => return Err(Failure::unknown("flag", &argument, &["--json", "--help"])),
        }
    }
    for warning in settings::unknown_names(env::vars_os().map(|(name, _)| name)) {
        tell(&warning.report("warning"));
    }
    let settings = Settings::from_env().map_err(Failure::usage)?;
    let verbs = Verbs::survey(&settings);
    let has_verbs = verbs.json()["available"] == true && settings.network != NetworkName::Tcp;
    let facts = Facts {
        prefix: Install::locate()?.prefix,
        cpu_features: data::cpu_features(),
        cross_memory: sys::cross_memory::probe(),
        tcp: Tcp::survey(&settings),
        verbs,
        cuda: Cuda::survey(&settings, has_verbs),
        settings: settings.describe(),
        missing_functions: api::missing_functions(),
    };
    print(if as_json { format!("{:#}\n", facts.json()) } else { facts.text() })
}

impl Facts {
    fn json(&self) -> serde_json::Value {
        let value = |value: &Value| match value {
            Value::Bytes(number) | Value::Count(number) => json!(number),
            Value::Text(text) => json!(text),
        };
        let setting = |setting: &Description| {
            json!({
                "name": setting.name,
                "value": value(&setting.value),
                "default": value(&setting.default),
                "accepts": setting.accepts,
                "help": setting.help,
            })
        };
        let abi =
            |it: Library| json!({ "name": it.abi, "soname": it.soname, "aliases": it.aliases });
        let shm = json!({
            "name": "shm",
            "available": true,
            "reason": null,
            "features": [feature("cma", self.cross_memory.as_ref().err())],
        });
        json!({
            "version": VERSION,
            "mpi_version": library::mpi_version(),
            "prefix": self.prefix.to_string_lossy(),
            "abis": ABIS.map(abi),
            "cpu": { "architecture": env::consts::ARCH, "features": self.cpu_features },
            "transports": [shm, self.tcp.json(), self.verbs.json()],
            "cuda": self.cuda.json(),
            "settings": self.settings.iter().map(setting).collect::<Vec<_>>(),
            "missing_functions": self.missing_functions,
        })
    }

    fn text(&self) -> String {
        let abi = |it: Library| {
            format!("{:<10}{}", it.abi, [&[it.soname], it.aliases].concat().join(", "))
        };
        let features = match &self.cpu_features[..] {
            [] => "baseline".into(),
            features => features.join(" "),
        };
        let cross_memory = match &self.cross_memory {
            Ok(()) => "works".into(),
            Err(reason) => format!("does not work: {reason}"),
        };
        let setting = |Description { name, value, default, help, .. }: &Description| {
            [format!("{name}={value} (default {default})"), format!("    {help}")]
        };
        let missing = self.missing_functions.chunks(3).map(|names| names.join(" "));
        let shm = format!("shm: shared memory; cross-memory attach {cross_memory}");
        let mpi_version = library::mpi_version();
        [
            format!("Verbatim {VERSION}, MPI {mpi_version}, in {}\n", self.prefix.display()),
            section("ABIs", ABIS.map(abi)),
            section("CPU features in use", [format!("{}: {features}", env::consts::ARCH)]),
            section("Transports", [vec![shm], self.tcp.lines(), self.verbs.lines()].concat()),
            section("GPUs", self.cuda.lines()),
            section("Settings", self.settings.iter().flat_map(setting)),
            section(&format!("Missing functions: {}", self.missing_functions.len()), missing),
        ]
        .join("\n")
    }
}

/// Something optional, with the reason if it cannot be used.
fn feature(name: &str, reason: Option<impl Display>) -> serde_json::Value {
    json!({ "name": name, "available": reason.is_none(), "reason": reason.map(|it| it.to_string()) })
}

/// `heading` with the reason after it, and the help below.
fn explained(heading: String, reason: &boot::Error) -> Vec<String> {
    nested(format!("{heading}: {reason}"), reason.help().map(|help| format!("help: {help}")))
}

fn nested(heading: String, lines: impl IntoIterator<Item = String>) -> Vec<String> {
    [heading].into_iter().chain(lines.into_iter().map(|line| format!("    {line}"))).collect()
}

fn section(title: &str, lines: impl IntoIterator<Item = String>) -> String {
    lines.into_iter().fold(format!("{title}\n"), |text, line| text + "  " + &line + "\n")
}
