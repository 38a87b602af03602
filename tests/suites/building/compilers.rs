//! The wrappers work with compilers other than GCC.

use anyhow::Result;
use libtest_mimic::Trial;
use xtask::{packages, paths};

use crate::user::User;

pub fn tests() -> Vec<Trial> {
    let quick = crate::tests![a_compiler_that_knows_few_flags_is_enough];
    quick.into_iter().chain(crate::long(crate::tests![clang_has_nothing_to_warn_of])).collect()
}

fn a_compiler_that_knows_few_flags_is_enough() -> Result<()> {
    packages::install(&["g++"])?;
    let user = User::of_dist()?;
    let user = user.with("VERBATIM_CC", "./strict-cc cc").with("VERBATIM_CXX", "./strict-cc c++");
    user.sees("mpicc -c sum.c && mpiCC sum.o -o sum_c", &["strict-cc\nstrict-cc\n"])?;
    user.runs("sum_c", &paths::dist())?;
    user.sees("mpicc -static-mpi sum.o && ./a.out", &["strict-cc\n0 from Verbatim"])
}

fn clang_has_nothing_to_warn_of() -> Result<()> {
    packages::install(&["clang-19", "g++"])?;
    let user = User::of_dist()?.with("VERBATIM_CC", "clang-19").with("VERBATIM_CXX", "clang++-19");
    for (wrapper, source) in [("mpicc", "sum.c"), ("mpicxx", "sum.cpp")] {
        let strict = format!("{wrapper} -Wall -Wextra -pedantic -Werror");
        let steps =
            format!("{strict} -E {source} >/dev/null; {strict} -c {source}; {strict} sum.o");
        user.sees(&format!("{steps}; readelf -p .comment sum.o"), &["clang"])?;
        user.runs("a.out", &paths::dist())?;
        user.sees(&format!("{strict} -static-mpi {source} && ./a.out"), &["0 from Verbatim"])?;
    }
    Ok(())
}
