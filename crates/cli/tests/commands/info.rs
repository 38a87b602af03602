//! `verbatim info`, and the manual's agreement with it.

use boot::settings::Settings;
use serde_json::{Value, json};

use crate::support::*;

const MANUAL: &str = include_str!("../../../../docs/running.md");

#[test]
fn json_has_the_promised_fields() {
    let text = command("verbatim", "info --json").env("VERBATIM_EAGER_LIMIT", "4k").run().success();
    let info: Value = serde_json::from_str(&text).unwrap();
    assert_eq!(info["version"], env!("CARGO_PKG_VERSION"));
    assert_eq!(info["mpi_version"], "5.0");
    assert_eq!(info["abis"][0]["soname"], "libmpi_abi.so.1");
    assert_eq!(info["abis"][2]["soname"], "libmpi.so.40");
    assert_eq!(info["cpu"]["features"], json!(data::cpu_features()));
    let cma = &info["transports"][0]["features"][0];
    assert_eq!(cma["available"], cma["reason"].is_null());
    assert_eq!(info["missing_functions"], json!([]));
    let eager = &info["settings"][0];
    assert_eq!(eager["name"], "VERBATIM_EAGER_LIMIT");
    assert_eq!((&eager["value"], &eager["default"]), (&json!(4096), &json!(65536)));
}

#[test]
fn text_shows_values_beside_defaults() {
    let text = command("verbatim", "info").env("VERBATIM_EAGER_LIMIT", "1024k").run().success();
    assert!(text.contains("VERBATIM_EAGER_LIMIT=1MiB (default 64KiB)"), "{text}");
}

#[test]
fn mistakes_are_explained() {
    command("verbatim", "inof").run().failure(2, &["nearest is info"]);
    command("verbatim", "info --jsno").run().failure(2, &["nearest is --json"]);
    command("verbatim", "info").env("VERBATIM_SPIN_US", "x").run().failure(2, &["whole number"]);
}

#[test]
fn the_manual_lists_exactly_the_declared_settings() {
    let declared = Settings::default().describe().into_iter().map(|setting| {
        let (name, default) = (setting.name, setting.default);
        format!("| `{name}` | `{default}` | {} | {} |", setting.accepts, setting.help)
    });
    let (_, section) = MANUAL.split_once("## Settings").unwrap();
    let listed: Vec<_> = section.lines().filter(|line| line.starts_with("| `VERBATIM_")).collect();
    assert_eq!(listed, declared.collect::<Vec<_>>());
}

#[test]
fn the_manual_names_every_flag_of_mpiexec() {
    let help = mpiexec("--help").run().success();
    let words =
        help.lines().filter(|line| line.starts_with("  -")).flat_map(|line| line.split([' ', ',']));
    let flags: Vec<_> = words.filter(|word| word.starts_with('-')).collect();
    assert!(flags.contains(&"--bind-to"));
    for flag in flags {
        assert!(
            MANUAL.contains(&format!("`{flag}`")) || MANUAL.contains(&format!("`{flag} ")),
            "{flag}"
        );
    }
}
