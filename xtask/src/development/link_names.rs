//! Makes `-lmpi`, `-lmpich` and their kin mean the standard ABI, which is that of `mpi.h`.
//!
//! They are linker scripts, which no loader opens. So mpi4py, which has no module for the standard
//! ABI and tries `libmpi.so` first, goes on to `libmpi.so.12`.

use std::os::unix::fs::symlink;
use std::path::Path;

use anyhow::Result;
use api::library::{self, STANDARD, link_name};

use super::{companions, static_needs, write};
use crate::dist::replace;

/// ldconfig complains of any other file that is no library.
const HEADING: &str = "/* GNU ld script: Verbatim, in the standard ABI of mpi.h. */";

pub fn add_to(lib: &Path) -> Result<()> {
    let main = STANDARD.soname;
    let optional: String = companions().map(|name| format!("AS_NEEDED({name}) ")).collect();
    write(lib, "libmpi.so", &format!("{HEADING}\nINPUT({optional}{main})\n"))?;

    let archives = companions().chain([main]).map(|name| format!("lib{}.a ", link_name(name)));
    let archives: String = archives.collect();
    write(lib, "libmpi.a", &format!("{HEADING}\nINPUT({archives}{})\n", static_needs()))?;

    library::foreign_link_names().filter(|name| *name != "mpi").try_for_each(|name| {
        replace(&lib.join(format!("lib{name}.so")), |new| Ok(symlink("libmpi.so", new)?))
    })
}
