//! Takes the fingerprint of the Fortran modules' sources, so that `mpifort` can tell whether the
//! cache has them without generating them on every call.

use std::hash::{DefaultHasher, Hash, Hasher};

use api::modules::{self, Dialect};

fn main() {
    let mut hasher = DefaultHasher::new();
    for source in Dialect::ALL.into_iter().flat_map(modules::sources) {
        source.text.hash(&mut hasher);
    }
    println!("cargo::rerun-if-changed=build.rs");
    println!("cargo::rustc-env=MODULES_FINGERPRINT={:016x}", hasher.finish());
}
