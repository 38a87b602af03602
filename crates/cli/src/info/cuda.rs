//! NVIDIA's driver, its devices, and the ways that buffers on them will take.

use std::path::Path;

use boot::settings::{CudaIpc, Settings};
use serde_json::{Value, json};
use sys::cuda::{Device, Driver, OLDEST_VERSION, SONAME};

use super::{feature, nested};

const PEER_MEMORY_MODULES: [&str; 2] = ["/sys/module/nvidia_peermem", "/sys/module/nv_peer_mem"];

pub(super) struct Cuda {
    driver: Option<Driver>,
    /// Or why CUDA cannot be used.
    devices: Result<Vec<Device>, String>,
    ways: Vec<Way>,
}

/// One thing that can be done on the device, or else through the host.
struct Way {
    name: &'static str,
    purpose: &'static str,
    /// How it is done, or why it is not.
    means: Result<&'static str, String>,
}

impl Cuda {
    pub(super) fn survey(settings: &Settings, has_verbs: bool) -> Cuda {
        let driver = switch(settings.cuda, "VERBATIM_CUDA")
            .and_then(|()| Driver::open(SONAME).map_err(|missing| missing.to_string()));
        let devices = driver.as_ref().map_err(String::clone).and_then(|driver| {
            if driver.is_too_old() {
                let version = driver.version();
                return Err(format!(
                    "the driver is for CUDA {version}, and {OLDEST_VERSION} is needed"
                ));
            }
            driver.start().map_err(|error| error.to_string())
        });
        let ways = devices.as_ref().map_or(Vec::new(), |it| ways(settings, it, has_verbs));
        Cuda { driver: driver.ok(), devices, ways }
    }

    pub(super) fn json(&self) -> Value {
        let device = |it: &Device| json!({ "name": it.name, "dma_buf": it.has_dma_buf });
        let features = self.ways.iter().map(|way| feature(way.name, way.means.as_ref().err()));
        json!({
            "available": self.devices.is_ok(),
            "reason": self.devices.as_ref().err(),
            "library": self.driver.as_ref().map(|it| it.path().to_string_lossy().into_owned()),
            "version": self.driver.as_ref().map(|it| it.version().to_string()),
            "devices": Vec::from_iter(self.devices.iter().flatten().map(device)),
            "features": Vec::from_iter(features),
        })
    }

    pub(super) fn lines(&self) -> Vec<String> {
        let state = self
            .devices
            .as_ref()
            .map_or_else(|it| format!("not available: {it}"), |_| "ready".into());
        let driver = self
            .driver
            .iter()
            .map(|it| format!("{}, for CUDA {}", it.path().display(), it.version()));
        let devices = self.devices.iter().flatten().enumerate();
        let devices = devices.map(|(ordinal, device)| format!("GPU {ordinal}: {}", device.name));
        let ways = self.ways.iter().map(|Way { purpose, means, .. }| match means {
            Ok(means) => format!("{purpose}: {means}"),
            Err(reason) => format!("{purpose}: through pinned buffers: {reason}"),
        });
        nested(format!("cuda: {state}"), driver.chain(devices).chain(ways))
    }
}

fn ways(settings: &Settings, devices: &[Device], has_verbs: bool) -> Vec<Way> {
    let ipc = switch(settings.cuda_ipc != CudaIpc::Off, "VERBATIM_CUDA_IPC")
        .and(switch(settings.shm, "VERBATIM_SHM"))
        .map(|()| "CUDA IPC, where the driver lets one rank map another's memory");
    let kernels = switch(settings.cuda_kernels, "VERBATIM_CUDA_KERNELS").map(|()| "on the GPU");
    let gpudirect = switch(settings.cuda_gpudirect, "VERBATIM_CUDA_GPUDIRECT")
        .and_then(|()| gpudirect(devices, has_verbs).map_err(String::from));
    vec![
        Way { name: "ipc", purpose: "within a node", means: ipc },
        Way { name: "kernels", purpose: "reductions and packing", means: kernels },
        Way { name: "gpudirect", purpose: "across nodes", means: gpudirect },
    ]
}

fn gpudirect(devices: &[Device], has_verbs: bool) -> Result<&'static str, &'static str> {
    let takes_dma_buf = || sys::verbs::Verbs::load().is_ok_and(|verbs| verbs.has_dma_buf());
    if !has_verbs {
        Err("RDMA is not in use")
    } else if devices.iter().all(|device| device.has_dma_buf) && takes_dma_buf() {
        Ok("GPUDirect RDMA by dma-buf, where the adapter registers it")
    } else if PEER_MEMORY_MODULES.iter().any(|module| Path::new(module).exists()) {
        Ok("GPUDirect RDMA by peer memory, where the adapter registers it")
    } else {
        Err("there is no dma-buf, and the kernel module nvidia_peermem is not loaded")
    }
}

fn switch(is_on: bool, name: &str) -> Result<(), String> {
    if is_on { Ok(()) } else { Err(format!("{name} is off")) }
}
