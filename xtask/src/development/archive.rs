//! The static library, from the same compilation as the shared one.
//!
//! What rustc archives cannot be shipped: its standard library would clash with that of any other
//! Rust library in the program. So it is linked into one object, which shows only what the shared
//! library exports.

use std::fs;
use std::path::Path;
use std::process::Command;

use anyhow::Result;
use api::library::{STANDARD, link_name};

use crate::dist::replace;
use crate::process::Run;
use crate::symbols;

const FROM_RUSTC: &str = "libverbatim_standard.a";
const OBJECT: &str = "verbatim.o";

/// GCC's run-time libraries refer to these `pthread_` functions weakly, and call them all once one
/// is there. With `-static` this library brings a few, so it must bring the rest.
const THREAD_FUNCTIONS: &str = "cond_broadcast cond_destroy cond_init cond_wait create getspecific \
    join key_create key_delete mutex_destroy mutex_init mutex_lock mutex_trylock mutex_unlock once \
    rwlock_destroy rwlock_init rwlock_rdlock rwlock_tryrdlock rwlock_trywrlock rwlock_unlock \
    rwlock_wrlock self setspecific";

pub fn add_to(lib: &Path, products: &Path) -> Result<()> {
    let exports = symbols::exported(&lib.join(STANDARD.soname))?;
    let lines = |line: fn(&str) -> String| -> String {
        exports.iter().map(|symbol| line(&symbol.name)).collect()
    };
    let work = tempfile::tempdir_in(products)?;
    fs::write(work.path().join("roots"), lines(|name| format!("--undefined={name}\n")))?;
    fs::write(work.path().join("exports"), lines(|name| format!("{name}\n")))?;
    let tool = |name| {
        let mut tool = Command::new(name);
        tool.current_dir(&work);
        tool
    };

    // A section group would be dropped for another library's of the same name, whose symbols ours
    // could no longer reach.
    tool("ld")
        .args(["--relocatable", "--force-group-allocation", "--gc-sections", "--strip-debug"])
        .args(THREAD_FUNCTIONS.split(' ').map(|name| format!("--undefined=pthread_{name}")))
        .args(["@roots", "-o", OBJECT])
        .arg(products.join(FROM_RUSTC))
        .run()?;
    // A linker's LLVM plugin would try to read the standard library's bitcode.
    tool("objcopy")
        .args(["--remove-section=.llvmbc", "--remove-section=.llvmcmd"])
        .args(["--remove-section=.llvm_addrsig", "--keep-global-symbols=exports", OBJECT])
        .run()?;
    // A profiler's own `MPI_` functions win over weak ones.
    tool("objcopy").args(["--wildcard", "--weaken-symbol=MPI_*", OBJECT]).run()?;
    let archive = lib.join(format!("lib{}.a", link_name(STANDARD.soname)));
    replace(&archive, |new| tool("ar").arg("crsD").arg(new).arg(OBJECT).run())
}
