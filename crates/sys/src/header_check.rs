//! Holds every size, offset and constant that is declared by hand to the real headers.

use std::process::Command;

use crate::{cuda, rdmacm, unmaps, verbs};

const HEADERS: [&str; 5] =
    ["stddef.h", "sys/ioctl.h", "linux/userfaultfd.h", "infiniband/verbs.h", "rdma/rdma_cma.h"];

/// What the C compiler says to `claims`.
fn objections(headers: &[&str], claims: &[String]) -> String {
    let includes = String::from_iter(headers.iter().map(|it| format!("#include <{it}>\n")));
    let assert = |claim| format!("_Static_assert({claim}, \"{claim}\");\n");
    let source = tempfile::NamedTempFile::with_suffix(".c").unwrap();
    std::fs::write(&source, includes + &claims.iter().map(assert).collect::<String>()).unwrap();
    let output = Command::new("cc").arg("-fsyntax-only").arg(source.path()).output().unwrap();
    assert_eq!(output.status.success(), output.stderr.is_empty());
    String::from_utf8_lossy(&output.stderr).into_owned()
}

#[test]
fn the_declarations_match_the_headers() {
    xtask::packages::install(&["libibverbs-dev", "librdmacm-dev"]).unwrap();
    let claims = [
        verbs::raw::layout_claims(),
        verbs::constants::value_claims(),
        rdmacm::raw::layout_claims(),
        rdmacm::raw::value_claims(),
        unmaps::layout_claims(),
        unmaps::value_claims(),
    ];
    let complaints = objections(&HEADERS, &claims.concat());
    assert!(complaints.is_empty(), "{complaints}");
    assert!(objections(&HEADERS, &["sizeof(struct ibv_wc) == 47".into()]).contains("== 47"));
}

#[test]
fn the_real_libraries_have_every_symbol_at_its_version() {
    xtask::packages::install(&["libibverbs-dev", "librdmacm-dev"]).unwrap();
    assert_eq!(verbs::Verbs::load().unwrap().missing_symbols().first(), None);
    assert!(rdmacm::RdmaCm::load().unwrap().path().ends_with("librdmacm.so.1"));
}

/// The suites hold that header to NVIDIA's.
#[test]
fn the_declarations_of_cuda_match_the_tests_header() {
    let header = xtask::paths::root().join(xtask::gpu::SOURCES).join("include/cuda.h");
    let claims = [cuda::raw::layout_claims(), cuda::raw::value_claims()].concat();
    let complaints = objections(&[header.to_str().unwrap()], &claims);
    assert!(complaints.is_empty(), "{complaints}");
}
