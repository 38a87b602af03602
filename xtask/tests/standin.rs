//! The stand-in libibverbs serves rdma-core's own programs, and each of its checks can fail.

use std::ffi::OsStr;
use std::fs;
use std::os::unix::process::ExitStatusExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::{Duration, Instant};

use anyhow::Result;
use rustix::process::Signal;
use tempfile::{TempDir, tempdir};
use xtask::cluster::{Cluster, Plan};
use xtask::process::{End, Run};
use xtask::standin::Build;
use xtask::{packages, paths};

const LIMIT: Duration = Duration::from_secs(60);

/// A case of `misuse.c`, and a part of the sentence that stops it.
const MISUSES: &[(&str, &str)] = &[
    ("send_before_rts", "is in RESET, not RTS"),
    ("receive_in_reset", "ibv_post_recv: QP"),
    ("skipped_state", "cannot go from RESET to RTR"),
    ("missing_attribute", "RESET to INIT needs IBV_QP_PORT"),
    ("extra_attribute", "does not take IBV_QP_TIMEOUT"),
    ("no_such_port", "has no port 2"),
    ("empty_pkey", "no partition key at index 5"),
    ("other_pkey", "0x8001 and 0xffff cannot talk"),
    ("limited_pkeys", "0x0002 and 0x0002 cannot talk"),
    ("wrong_lid", "their LIDs are"),
    ("wrong_psn", "starts at PSN"),
    ("wrong_mtu", "path MTUs are 512 and 1024"),
    ("wrong_service_level", "sl is 16"),
    ("closed_qp", "which lacks IBV_ACCESS_REMOTE_WRITE"),
    ("other_xrc_domain", "is not in the XRC domain"),
    ("unsignalled_overflow", "a send queue of 4 entries has overflowed"),
    ("receive_overflow", "a receive queue of 4 entries has overflowed"),
    ("cq_overrun", "has overrun"),
    ("long_inline", "33 bytes inline"),
    ("no_receive", "receiver not ready"),
    ("short_receive", "a send of 2 bytes met a receive of 1"),
    ("early_reuse", "was changed before its completion"),
    ("wrong_lkey", ": lkey"),
    ("wrong_rkey", ": rkey"),
    ("past_the_source", "outside the region of lkey"),
    ("past_the_target", "outside the region of rkey"),
    ("other_pd", "another protection domain"),
    ("closed_region", " lacks IBV_ACCESS_REMOTE_WRITE"),
    ("read_only_receive", "lacks IBV_ACCESS_LOCAL_WRITE"),
    ("deregistered_receive", "names no region"),
    ("unmapped_target", "is stale"),
    ("remapped_target", "is stale"),
    ("discarded_target", "is stale"),
    ("remapped_source", "is stale"),
    ("busy_pd", "ibv_dealloc_pd"),
    ("busy_cq", "ibv_destroy_cq"),
    ("busy_channel", "ibv_destroy_comp_channel"),
    ("busy_device", "ibv_close_device"),
    ("busy_xrc_domain", "ibv_close_xrcd"),
    ("unacknowledged_event", "1 events are unacknowledged"),
];

/// A case of `behaviour.c`, and the variable that it needs.
const BEHAVIOURS: &[(&str, Option<(&str, &str)>)] = &[
    ("write", None),
    ("read", None),
    ("order", None),
    ("channel", None),
    ("fork", None),
    ("read_only", None),
    ("lost_peer", None),
    ("memlock", Some(("STANDIN_MEMLOCK", "0x400000"))),
    ("failed_registration", Some(("STANDIN_FAULTS", "reg_mr@3"))),
    ("failed_completion", Some(("STANDIN_FAULTS", "completion@2"))),
    ("port_down", Some(("STANDIN_FAULTS", "port@2"))),
];

struct Fabric {
    dir: TempDir,
    library: PathBuf,
}

impl Fabric {
    fn new() -> Result<Fabric> {
        packages::install(&["ibverbs-utils"])?;
        Ok(Fabric { dir: tempdir()?, library: Build::Full.directory()? })
    }

    /// A core dump, if there is one, goes with the fabric.
    fn join(&self, mut command: Command) -> Command {
        command.env("LD_LIBRARY_PATH", &self.library).env("STANDIN_FABRIC", self.dir.path());
        command.env("STANDIN_PKEYS", "ffff,8001,2").current_dir(self.dir.path());
        command
    }

    fn command(&self, program: impl AsRef<OsStr>) -> Command {
        self.join(Command::new(program))
    }

    fn compile(&self, name: &str) -> Result<PathBuf> {
        let program = self.dir.path().join(name);
        let source = paths::root().join(format!("tests/standin/checks/{name}.c"));
        let mut cc = Command::new("cc");
        cc.args(["-Wall", "-Wextra", "-Werror", "-o"]).args([&program, &source]);
        cc.arg("-libverbs").run()?;
        Ok(program)
    }
}

#[test]
fn ibv_devinfo_shows_the_devices() -> Result<()> {
    let fabric = Fabric::new()?;
    let mut devinfo = fabric.command("ibv_devinfo");
    devinfo.arg("-v").env("STANDIN_HOST", "2");
    let outcome = devinfo.env("STANDIN_DEVICES", "one:ib,down two:roce,no-xrc").capture(LIMIT)?;
    let shown = outcome.success()?.stdout.split_whitespace().collect::<Vec<_>>().join(" ");
    let (one, two) = shown.split_once("hca_id: two").expect("both devices are shown");
    for part in ["hca_id: one", " XRC ", "PORT_ACTIVE", "port_lid: 257", "PORT_DOWN"] {
        assert!(one.contains(part), "no {part:?} in {one}");
    }
    assert!(two.contains("GID[ 5]: ::ffff:10.0.2.17, RoCE v2") && !two.contains(" XRC "), "{two}");

    let none = devinfo.env("STANDIN_DEVICES", "").capture(LIMIT)?;
    assert!(none.stderr.contains("No IB devices found"), "{none}");
    Ok(())
}

/// Runs `line` as a server on one host and as its client on the other.
fn ping_pong(cluster: &Cluster, devices: &str, line: &str, log: &Path) -> Result<()> {
    let fabric = Fabric::new()?;
    let (program, args) = line.split_once(' ').expect("there are arguments");
    let on = |host| {
        let mut command = fabric.join(cluster.host(host).command(program));
        command.args(args.split(' ')).env("STANDIN_DEVICES", devices).env("STANDIN_LOG", log);
        command
    };
    let (server, start) = (on(0).start()?, Instant::now());
    let client = loop {
        let client = on(1).arg("node0").capture(LIMIT)?;
        if !client.stderr.contains("Couldn't connect") || start.elapsed() > LIMIT {
            break client;
        }
    };
    let server = server.finish(LIMIT)?;
    assert!(client.code() == Some(0) && server.code() == Some(0), "{client}\n{server}");
    assert!(!server.stdout.contains("invalid data"), "{server}");
    Ok(())
}

#[test]
fn the_ping_pongs_of_rdma_core_pass() -> Result<()> {
    let (cluster, logs) = (Cluster::start(&Plan::of(2))?, tempdir()?);
    let cases = [
        ("a:ib", "ibv_rc_pingpong -n 50 -c -s 200000", "requests=50 sent_bytes=10000000"),
        ("a:ib", "ibv_rc_pingpong -n 50 -e -s 8 -l 5", "lid=129 dlid=1 sl=5"),
        ("a:down,roce", "ibv_rc_pingpong -n 50 -i 2 -g 5", "gid_index=5 dgid=::ffff:10.0.1.2"),
        ("a:ib", "ibv_srq_pingpong -n 200 -c", "traffic type=RC"),
        ("a:ib", "ibv_xsrq_pingpong -n 50", "traffic type=XRC_SEND port=a:1 requests=50"),
    ];
    for (index, (devices, line, logged)) in cases.into_iter().enumerate() {
        let log = logs.path().join(index.to_string());
        ping_pong(&cluster, devices, line, &log)?;
        let log = fs::read_to_string(log)?;
        assert!(log.contains(logged), "{line} did not log {logged:?}:\n{log}");
    }
    Ok(())
}

#[test]
fn it_behaves_as_an_adapter() -> Result<()> {
    let fabric = Fabric::new()?;
    let program = fabric.compile("behaviour")?;
    for &(case, variable) in BEHAVIOURS {
        for transport in ["rc", "xrc"] {
            let mut command = fabric.command(&program);
            command.args([case, transport]).envs(variable).capture(LIMIT)?.success()?;
        }
    }
    Ok(())
}

#[test]
fn each_broken_rule_stops_the_program() -> Result<()> {
    let fabric = Fabric::new()?;
    let program = fabric.compile("misuse")?;
    fabric.command(&program).arg("nothing").capture(LIMIT)?.success()?;
    for (case, sentence) in MISUSES {
        let outcome = fabric.command(&program).arg(case).capture(LIMIT)?;
        let aborted =
            matches!(outcome.end, End::Exited(end) if end.signal() == Some(Signal::ABORT.as_raw()));
        assert!(aborted && outcome.stderr.contains(sentence), "expected {sentence:?}: {outcome}");
    }
    Ok(())
}
