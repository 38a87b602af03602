//! Checks the machine from its files alone: it opens no device and asks no server.

mod adapters;
mod commands;
mod devices;
mod gpu;
mod host;
mod memory;
mod verbs;

pub(crate) use verbs::{VERBS, providers};

use crate::binary::Architecture;
use crate::linking::Toolchain;
use crate::loader::machine_architecture;
use crate::words::listed;
use crate::{Code, Finding, Severity, System};
use adapters::Adapter;

/// The findings come in the order in which one thing rests on another, the kernel first.
pub(crate) fn examine(system: &System) -> Vec<Finding> {
    let adapters = Adapter::all(system);
    let architecture = machine_architecture(system).unwrap_or(Architecture::HOST);
    let mut findings = adapters::undriven(system, &adapters);
    findings.extend(devices::check(system, &adapters));
    findings.extend(verbs::check(&Toolchain::new(system, architecture), &adapters));
    findings.extend(adapters::ports(system, &adapters));
    findings.extend(memory::lockable(system).filter(|_| !adapters.is_empty()));
    findings.extend(gpu::check(system, &adapters));
    findings.extend(commands::loading_errors(system));
    findings.extend(commands::check(system));
    findings.extend(memory::shared(system));
    findings.extend(host::check(system));
    if findings.iter().all(|finding| finding.severity != Severity::Error) {
        if !is_machine(system) {
            let cause =
                "the sysroot is not a machine's root: it has no /etc, /usr, /proc, /sys or /dev";
            let fix = "check the directory, or name the files in it that are to be examined";
            return vec![Finding::error(Code::UnreadableInput, cause).with_fix(fix)];
        }
        let rdma = match listed(adapters.iter().map(|adapter| &adapter.name)) {
            names if names.is_empty() => {
                "there is no RDMA device, so MPI uses shared memory and TCP".into()
            }
            names => format!("RDMA devices: {names}"),
        };
        let summary =
            Finding::note(Code::Healthy, "nothing on this machine should stop an MPI job");
        findings.push(summary.because(rdma).because_all(commands::found(system)));
    }
    findings
}

/// Whether there is anything to examine. A mistaken sysroot would pass every check.
fn is_machine(system: &System) -> bool {
    ["/etc", "/usr", "/proc", "/sys", "/dev"].iter().any(|it| system.exists(it))
        || commands::found(system).next().is_some()
}
