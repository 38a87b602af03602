//! The kernels and the tests' declarations, held to NVIDIA's own assembler and header.

use std::fs;
use std::process::Command;

use anyhow::Result;
use libtest_mimic::Trial;
use regex_lite::Regex;
use xtask::gpu::{SOURCES, toolkit};
use xtask::paths;
use xtask::process::Run;

use crate::compile::{STRICT, Workshop};
use crate::job::TIME_LIMIT;

pub fn tests() -> Vec<Trial> {
    crate::long(crate::tests![every_kernel_assembles, the_declarations_match_the_header]).collect()
}

fn every_kernel_assembles() -> Result<()> {
    let (workshop, ptxas) = (Workshop::new("cuda/ptxas")?, toolkit()?.join("cuda_nvcc/bin/ptxas"));
    for (index, program) in data::device::ptx::Program::all().into_iter().enumerate() {
        let source = workshop.write(&format!("{index}.ptx"), program.source().to_str()?)?;
        for target in ["sm_50", "sm_90", "sm_120"] {
            let mut ptxas = Command::new(&ptxas);
            ptxas.args(["--warning-as-error", "-arch", target]).arg(&source);
            ptxas.arg("-o").arg(source.with_extension("cubin")).capture(TIME_LIMIT)?.success()?;
        }
    }
    Ok(())
}

fn the_declarations_match_the_header() -> Result<()> {
    let (workshop, sources) = (Workshop::new("cuda/header")?, paths::root().join(SOURCES));
    let (ours, theirs) = (sources.join("include"), toolkit()?.join("cuda_runtime/include"));
    let text = fs::read_to_string(ours.join("cuda.h"))?;
    let mut claims = String::from("#include <cuda.h>\n#include <stddef.h>\n");
    for found in Regex::new(r"(CU\w+) = (\d+)")?.captures_iter(&text) {
        claims += &format!("_Static_assert({} == {}, \"\");\n", &found[1], &found[2]);
    }
    for layout in [
        "sizeof(CUipcMemHandle) == 64",
        "sizeof(CUmemAllocationProp) == 32 && offsetof(CUmemAllocationProp, location.id) == 12",
        "sizeof(CUmemAccessDesc) == 12 && offsetof(CUmemAccessDesc, flags) == 8",
    ] {
        claims += &format!("_Static_assert({layout}, \"\");\n");
    }
    // A second declaration, or a second definition of a macro, is an error unless it is the same.
    let repeated = text.lines().skip_while(|line| !line.starts_with("#define cu"));
    claims.extend(repeated.filter(|line| *line != "#endif").map(|line| format!("{line}\n")));
    let claims = workshop.write("claims.c", &claims)?;
    for header in [&ours, &theirs] {
        let mut cc = Command::new("cc");
        cc.args(STRICT).args(["-fsyntax-only", "-D_GNU_SOURCE", "-I"]).arg(header).arg(&claims);
        // The stand-in must define each function under the name that the header gives it.
        cc.args(paths::sources(&format!("{SOURCES}/standin"), "c")?);
        cc.capture(TIME_LIMIT)?.success()?;
    }
    Ok(())
}
