//! The RDMA lab: emulated Linux nodes with a software RDMA device, under the real rdma-core.
//!
//! Each node is a QEMU that boots Debian's kernel on a read-only view of the host's files, so
//! whatever was built here before the boot runs there under the same path. `tests/lab` holds what
//! runs inside. The nodes are wired to each other through Unix sockets, and to nothing else.

pub(crate) mod debs;
mod job;
mod kernel;
mod node;
mod ramdisk;
mod siw;
mod store;

use std::ffi::OsString;
use std::process::{Command, ExitCode};
use std::str::FromStr;
use std::time::Duration;
use std::{env, fs, io};

use anyhow::{Context, Result, bail, ensure};
use tempfile::TempDir;

use self::job::Job;
use self::node::Node;
use self::store::Store;
use crate::paths;
use crate::process::{End, Outcome, Run};

/// The nodes run the host's own programs on an x86-64 kernel.
pub const SUPPORTED: bool = cfg!(target_arch = "x86_64");

const MAX_NODES: usize = 8;
const MAX_DEVICES: usize = 2;

/// A boot takes seconds, but many times longer on a busy machine.
const BOOT_LIMIT: Duration = Duration::from_secs(300);

#[derive(Clone, Copy, PartialEq)]
pub enum Driver {
    /// Soft-RoCE.
    Rxe,
    /// Soft-iWARP, which has to be compiled first.
    Siw,
}

impl Driver {
    /// A node's devices have this name and a number.
    pub fn name(self) -> &'static str {
        match self {
            Driver::Rxe => "rxe",
            Driver::Siw => "siw",
        }
    }
}

impl FromStr for Driver {
    type Err = anyhow::Error;

    fn from_str(name: &str) -> Result<Driver> {
        let driver = [Driver::Rxe, Driver::Siw].into_iter().find(|driver| driver.name() == name);
        driver.context("the drivers are rxe and siw")
    }
}

/// What a lab is made of.
#[derive(Clone, Copy)]
pub struct Plan {
    pub nodes: usize,
    pub driver: Driver,
    /// RDMA devices in each node.
    pub devices: usize,
    /// Processors in each node. One costs the host about half as much as two.
    pub cpus: usize,
}

impl Default for Plan {
    fn default() -> Self {
        Plan { nodes: 2, driver: Driver::Rxe, devices: 1, cpus: 1 }
    }
}

/// Fetches what the first boot would.
pub fn prepare() -> Result<()> {
    Store::prepare(Driver::Rxe).map(drop)
}

/// Running nodes, named `node0`, `node1` and so on. They end when this is dropped, or with the
/// thread that booted them.
pub struct Lab {
    nodes: Vec<Node>,
    jobs: usize,
    /// `/run/lab` in every node.
    dir: TempDir,
}

impl Lab {
    /// Installs what is missing, and returns when every node is ready.
    pub fn boot(plan: Plan) -> Result<Lab> {
        ensure!(SUPPORTED, "the lab needs an x86-64 machine");
        ensure!((1..=MAX_NODES).contains(&plan.nodes), "a lab has 1 to {MAX_NODES} nodes");
        ensure!((1..=MAX_DEVICES).contains(&plan.devices), "a node has 1 to {MAX_DEVICES} devices");
        ensure!(plan.cpus > 0, "a node needs a processor");
        let store = Store::prepare(plan.driver)?;

        let parent = paths::target().join("tmp");
        fs::create_dir_all(&parent)?;
        let dir = tempfile::Builder::new().prefix("lab-").tempdir_in(parent)?;
        ramdisk::write(&store, plan.driver, dir.path())?;
        fs::copy(paths::root().join("tests/lab/node.sh"), dir.path().join("node.sh"))?;
        fs::write(dir.path().join("open"), directories_to_open())?;
        let mut dropbearkey = Command::new("dropbearkey");
        dropbearkey.args(["-t", "ed25519", "-f"]).arg(dir.path().join("host-key"));
        dropbearkey.capture(BOOT_LIMIT)?.success()?;

        let mut nodes = (0..plan.nodes)
            .map(|index| Node::start(&store, plan, index, dir.path()))
            .collect::<Result<Vec<_>>>()?;
        for node in &mut nodes {
            if node.answer(BOOT_LIMIT)?.is_none() {
                bail!(node.trouble("did not boot in time"));
            }
        }
        Ok(Lab { nodes, jobs: 0, dir })
    }

    /// Runs `command` as root on a node for at most `limit`, with the output captured.
    ///
    /// It has only the variables that were set on it, `HOME`, and a `PATH` that starts with
    /// Verbatim's commands. Failure is the caller's to judge.
    pub fn capture(&mut self, node: usize, command: &Command, limit: Duration) -> Result<Outcome> {
        let (mut stdout, mut stderr) = (Vec::new(), Vec::new());
        let end = self.job(command)?.run(&mut self.nodes[node], limit, &mut stdout, &mut stderr)?;
        let [stdout, stderr] = [stdout, stderr].map(|b| String::from_utf8_lossy(&b).into_owned());
        let line = format!("cargo xtask lab -- env {}", job::words(command)?);
        Ok(Outcome { line, end, stdout, stderr })
    }

    /// Runs a server on node 1 and its client on node 0, both given as lines for the shell, to a
    /// successful end. The standard output is the client's.
    pub fn pair(&mut self, server: &str, client: &str, limit: Duration) -> Result<Outcome> {
        let mut pair = Command::new("tests/lab/pair.sh");
        self.capture(0, pair.args([server, client]), limit)?.success()
    }

    fn job(&mut self, command: &Command) -> Result<Job> {
        self.jobs += 1;
        Job::write(self.dir.path(), self.jobs, command)
    }
}

/// What an unprivileged user must pass through to reach the sources, the builds and the peers.
fn directories_to_open() -> String {
    let places = [paths::root().to_owned(), paths::target(), paths::target().join("peers")];
    let mut dirs: Vec<_> = places.iter().filter_map(|place| place.canonicalize().ok()).collect();
    dirs = dirs.iter().flat_map(|dir| dir.ancestors().map(Into::into)).collect();
    dirs.iter().map(|dir| format!("{}\n", dir.display())).collect()
}

/// What `cargo xtask lab` was asked for.
pub struct Options {
    pub plan: Plan,
    pub seconds: u64,
    pub command: Vec<OsString>,
}

impl Default for Options {
    fn default() -> Self {
        Options { plan: Plan::default(), seconds: 600, command: Vec::new() }
    }
}

/// Runs the command on the first node of a new lab, in this directory and with the output on the
/// terminal. Returns its exit code.
pub fn run(options: &Options) -> Result<ExitCode> {
    let (program, args) =
        options.command.split_first().context("give a command: cargo xtask lab -- ibv_devinfo")?;
    let mut command = Command::new(program);
    command.args(args).current_dir(env::current_dir()?);
    command
        .envs(env::vars_os().filter(|(name, _)| name.as_encoded_bytes().starts_with(b"VERBATIM_")));

    let mut lab = Lab::boot(options.plan)?;
    let limit = Duration::from_secs(options.seconds);
    match lab.job(&command)?.run(&mut lab.nodes[0], limit, &mut io::stdout(), &mut io::stderr())? {
        End::Exited(status) => Ok(ExitCode::from(status.code().map_or(1, |code| code as u8))),
        End::TimedOut => {
            bail!("the command took over {} s; allow more with --timeout", limit.as_secs())
        }
    }
}
