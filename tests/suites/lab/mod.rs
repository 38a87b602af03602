//! Jobs over the real rdma-core and the kernel's software RDMA drivers, on emulated nodes.
//!
//! Emulation is slow, so each test boots once and makes many checks. Only `short` runs by default.

mod outage;
mod paths;
mod programs;
mod testbed;
mod tools;

use anyhow::Result;
use libtest_mimic::Trial;
use xtask::lab::{Driver, Plan};

use self::testbed::Testbed;
use crate::test;

/// A kind of device, and a way to connect through it.
#[derive(Clone, Copy)]
struct Fabric {
    name: &'static str,
    driver: Driver,
    /// The value of `VERBATIM_VERBS_CONNECT`.
    connect: &'static str,
}

const DIRECT: Fabric = Fabric { name: "direct", driver: Driver::Rxe, connect: "direct" };
const RDMA_CM: Fabric = Fabric { name: "rdmacm", driver: Driver::Rxe, connect: "rdmacm" };
const IWARP: Fabric = Fabric { name: "siw", driver: Driver::Siw, connect: "auto" };

impl Fabric {
    fn plan(self) -> Plan {
        Plan { driver: self.driver, ..Plan::default() }
    }

    fn uses_rdma_cm(self) -> bool {
        self.driver == Driver::Siw || self.connect == "rdmacm"
    }
}

pub fn tests() -> Vec<Trial> {
    if !xtask::lab::SUPPORTED {
        return Vec::new();
    }
    let mut tests = crate::tests![short];
    let mut long = |name: &str, fabric: Fabric, body: fn(Fabric) -> Result<()>| {
        let trial = test(format!("lab::{name}::{}", fabric.name), move || body(fabric));
        tests.push(trial.with_ignored_flag(true));
    };
    for fabric in [DIRECT, RDMA_CM, IWARP] {
        long("paths", fabric, every_path);
        long("c_programs", fabric, programs::c_programs);
        long("outage", fabric, outage::connections_are_replaced);
        long("imb", fabric, programs::imb);
    }
    tests
}

fn short() -> Result<()> {
    let mut bed = Testbed::boot("short", DIRECT.plan(), &paths::sources())?;
    tools::check(&mut bed)?;
    paths::the_device_carries_a_ring(&mut bed)?;
    paths::each_protocol_runs(&mut bed, DIRECT)?;
    paths::each_protocol_runs(&mut bed, RDMA_CM)?;
    paths::the_cache_forgets_unmapped_memory(&mut bed, DIRECT)?;
    paths::little_lockable_memory_will_do(&mut bed, DIRECT)
}

fn every_path(fabric: Fabric) -> Result<()> {
    let plan = Plan { devices: 2, ..fabric.plan() };
    let mut bed = Testbed::boot(&format!("paths/{}", fabric.name), plan, &paths::sources())?;
    tools::check(&mut bed)?;
    paths::the_device_carries_a_ring(&mut bed)?;
    paths::each_protocol_runs(&mut bed, fabric)?;
    paths::the_cache_forgets_unmapped_memory(&mut bed, fabric)?;
    paths::little_lockable_memory_will_do(&mut bed, fabric)?;
    if fabric.uses_rdma_cm() {
        return Ok(());
    }
    paths::large_messages_use_both_devices(&mut bed, fabric)
}
