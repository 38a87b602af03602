//! NVIDIA's driver, and whether an RDMA adapter can reach its GPUs' memory.

use super::adapters::{Adapter, is_loaded};
use crate::{Code, Finding, System};

/// The first release of the driver for CUDA 11.0.
const OLDEST_RELEASE: u32 = 450;
const VERSION_FILE: &str = "/proc/driver/nvidia/version";

pub(super) fn check(system: &System, adapters: &[Adapter]) -> Option<Finding> {
    let text = system.text(VERSION_FILE)?;
    let line = text.lines().next()?;
    let release = |word: &str| word.split_once('.')?.0.parse::<u32>().ok();
    let (version, release) = line.split_whitespace().find_map(|it| Some((it, release(it)?)))?;
    if release < OLDEST_RELEASE {
        let cause = format!("NVIDIA's driver {version} is too old for buffers on a GPU");
        return Some(
            Finding::warning(Code::GpuDriverOld, cause)
                .because(format!("{VERSION_FILE} says: {line}"))
                .with_fix(format!(
                    "install release {OLDEST_RELEASE} or later, which has CUDA 11.0"
                )),
        );
    }
    let lacks = |module| is_loaded(system, module) == Some(false);
    if adapters.is_empty() || !lacks("nvidia_peermem") || !lacks("nv_peer_mem") {
        return None;
    }
    let finding = if line.contains("Open Kernel Module") {
        Finding::note(Code::KernelModuleMissing, "GPUDirect RDMA can work only by dma-buf").because(
            "that needs Linux 5.12, rdma-core 34 and a GPU that offers it; `verbatim info` tells",
        )
    } else {
        Finding::warning(Code::KernelModuleMissing, "GPUDirect RDMA cannot work").because(
            "only NVIDIA's open kernel modules offer dma-buf, and these are the closed ones",
        )
    };
    Some(
        finding
            .because("the kernel module nvidia_peermem is not loaded")
            .with_fix("run `modprobe nvidia_peermem` as root; without it, GPU buffers can still cross through the host"),
    )
}
