//! Building against Verbatim, with build files that were written for any MPI.

mod compilers;
mod static_library;
mod systems;

use libtest_mimic::Trial;

pub fn tests() -> Vec<Trial> {
    [systems::tests(), compilers::tests(), static_library::tests()].into_iter().flatten().collect()
}
