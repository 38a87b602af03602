//! What `verbatim info` says of CUDA.

use anyhow::{Result, ensure};
use libtest_mimic::Trial;
use serde_json::{Value, json};
use xtask::gpu;
use xtask::process::Run;

use crate::compile::ours;
use crate::job::{TIME_LIMIT, mentions};

pub fn tests() -> Vec<Trial> {
    crate::tests![info_names_each_path_and_its_reason, info_says_why_cuda_cannot_be_used]
}

fn info(variables: &[(&str, &str)], phrases: &[&str]) -> Result<Value> {
    let mut info = ours("verbatim");
    info.arg("info").env("LD_LIBRARY_PATH", gpu::standin()?).envs(variables.iter().copied());
    let text = info.capture(TIME_LIMIT)?.success()?;
    mentions(&text, &text.stdout, phrases)?;
    let json = info.arg("--json").capture(TIME_LIMIT)?.success()?;
    Ok(serde_json::from_str::<Value>(&json.stdout)?["cuda"].take())
}

fn info_names_each_path_and_its_reason() -> Result<()> {
    let available = |cuda: &Value| [0, 1, 2].map(|it| cuda["features"][it]["available"] == true);
    let cuda = info(&[], &["cuda: ready", "Stand-in GPU", "VERBATIM_CUDA_GPUDIRECT is off"])?;
    ensure!(cuda["version"] == "12.4" && available(&cuda) == [true, true, false], "{cuda}");
    ensure!(cuda["devices"][1] == json!({ "name": "Stand-in GPU", "dma_buf": true }), "{cuda}");
    let settings = [("VERBATIM_CUDA_IPC", "off"), ("VERBATIM_CUDA_KERNELS", "off")];
    let cuda =
        info(&settings, &["within a node: through pinned buffers: VERBATIM_CUDA_IPC is off"])?;
    ensure!(available(&cuda) == [false; 3], "{cuda}");
    Ok(())
}

fn info_says_why_cuda_cannot_be_used() -> Result<()> {
    for (variable, reason) in [
        (("CUDA_STANDIN_VERSION", "10020"), "the driver is for CUDA 10.2"),
        (("CUDA_STANDIN_DEVICES", "0"), "cuInit: there is no device"),
        (("VERBATIM_CUDA", "off"), "VERBATIM_CUDA is off"),
    ] {
        let cuda = info(&[variable], &[&format!("cuda: not available: {reason}")])?;
        ensure!(cuda["available"] == false, "{cuda}");
    }
    Ok(())
}
