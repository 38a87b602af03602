//! Jobs over the stand-in libibverbs, which aborts a rank that breaks a rule of the verbs.

mod addresses;
mod deadlocks;
mod fallbacks;
mod faults;
mod programs;
pub mod rig;
mod windows;

use libtest_mimic::Trial;

pub fn tests() -> Vec<Trial> {
    let suites = [
        programs::tests(),
        addresses::tests(),
        deadlocks::tests(),
        fallbacks::tests(),
        faults::tests(),
        windows::tests(),
    ];
    suites.into_iter().flatten().collect()
}
