//! Redirection is in every process of a job, and must change nothing but the MPI.

use anyhow::Result;
use libtest_mimic::Trial;
use xtask::packages;

use super::{Shell, pinning_cc};
use crate::compile::program;

pub fn tests() -> Vec<Trial> {
    let quick = crate::tests![
        other_programs_load_what_they_did,
        a_shared_prefix_lends_only_its_mpi,
        calls_do_not_pass_through_it,
        large_thread_local_data_still_fits,
        another_auditor_stays,
    ];
    let long = crate::tests![sanitizers_work, valgrind_works, valgrind_is_not_escaped, gdb_works];
    quick.into_iter().chain(crate::long(long)).collect()
}

fn other_programs_load_what_they_did() -> Result<()> {
    let script = r#"fake libmpint.so.12 'int a = 7;'; fake libmpi_helper.so 'int b = 8;'
        link app 'extern a, b; main() { printf("%d %d\n", a, b); }' libmpint.so.12 libmpi_helper.so
        mpiexec -n 2 ./app
        maps='grep -o "/.*" /proc/$$/maps | sort -u'
        comm -3 <(sh -c "$maps") <(mpiexec -n 1 sh -c "$maps") | xargs -d '\n' -n 1 basename"#;
    Shell::new("others")?.prints(script, "7 8\n7 8\nlibverbatim_redirect.so\n")
}

fn a_shared_prefix_lends_only_its_mpi() -> Result<()> {
    let script = r#"mkdir prefix; cp -al "$DIST/bin" "$DIST/lib" prefix
        fake libblas.so 'int whose = 1;'; mv libblas.so prefix/lib; fake libblas.so 'int whose = 2;'
        link app 'extern whose; main() { printf("%d\n", whose); }' libblas.so -Wl,--enable-new-dtags
        prefix/bin/mpiexec -n 1 ./app; prefix/bin/mpiexec -n 2 "$PINNED"
        rm prefix/lib/libblas.so
        prefix/bin/mpiexec -n 1 printenv LD_LIBRARY_PATH | grep -o prefix/lib"#;
    Shell::new("shared")?.prints(script, "2\n2 on Verbatim\nprefix/lib\n")
}

/// After a lazy call, the program's table must hold the function itself, and not the loader's.
fn calls_do_not_pass_through_it() -> Result<()> {
    let script = r#"link app '#include <dlfcn.h>
        extern void *_GLOBAL_OFFSET_TABLE_[], *_end;
        int main(int n) {
            MPI_Initialized(&n);
            void *function = dlsym(0, "MPI_Initialized");
            for (void **entry = _GLOBAL_OFFSET_TABLE_; entry < &_end; entry++)
                if (*entry == function) puts("direct");
        }' "$MPICH/lib/libmpi.so.12" -ldl -Wl,-z,lazy
        mpiexec -n 1 ./app
        readelf -d "$DIST/lib/libverbatim_redirect.so" | grep NEEDED || echo alone"#;
    Shell::new("calls")?.prints(script, "direct\nalone\n")
}

/// As jemalloc has. Under any auditor, glibc leaves too little room for it.
fn large_thread_local_data_still_fits() -> Result<()> {
    let script = r#"fake libbig.so '__thread char big[40000] __attribute__((tls_model("initial-exec")));
            last() { return ++big[39999]; }'
        link app 'main(int n, char **word) { printf("%s %s %d\n", word[0], word[1], last()); }' libbig.so
        mpiexec -n 1 sh -c './app "a b"'
        mpiexec -n 1 -x LD_PRELOAD=./libbig.so "$PINNED""#;
    Shell::new("tls")?.prints(script, "./app a b 1\n1 on Verbatim\n")
}

fn another_auditor_stays() -> Result<()> {
    let script = r#"fake libtool.so 'la_version(v) { write(1, "tool\n", 5); return v; }'
        mpiexec -n 1 -x LD_AUDIT=./libtool.so "$PINNED""#;
    Shell::new("auditor")?.prints(script, "tool\n1 on Verbatim\n")
}

fn sanitizers_work() -> Result<()> {
    for sanitizer in ["address", "thread", "leak", "undefined"] {
        let (shell, flag) = (Shell::new(sanitizer)?, format!("-fsanitize={sanitizer}"));
        shell.0.build(pinning_cc()?.arg(flag), &program("identity.c"))?;
        // ThreadSanitizer cannot follow the wide address randomisation of new kernels.
        shell.prints("mpiexec -n 2 setarch -R ./identity", "2 on Verbatim\n")?;
    }
    Ok(())
}

fn valgrind_works() -> Result<()> {
    packages::install(&["valgrind"])?;
    let script = r#"mpiexec -n 2 valgrind -q --error-exitcode=9 "$PINNED"
        mpicc "$PROGRAMS/identity.c" -o own
        VALGRIND_OPTS=-q mpiexec -n 1 valgrind --error-exitcode=9 ./own
        link leaks 'main() { malloc(77); }'
        mpiexec -n 1 valgrind --leak-check=full ./leaks 2>&1 | grep -c 'definitely lost: 77 bytes'"#;
    Shell::new("valgrind")?.prints(script, "2 on Verbatim\n1 on Verbatim\n1\n")
}

fn valgrind_is_not_escaped() -> Result<()> {
    packages::install(&["valgrind"])?;
    let script = r#"fake libbig.so '__thread char big[40000] __attribute__((tls_model("initial-exec")));
            last() { return ++big[39999]; }'
        link app 'main() { ((char *)malloc(4))[5] = last(); }' libbig.so
        export "$(mpiexec -n 1 valgrind -q ./app 2>&1 | sed -n 's/.*help: set //p')"
        mpiexec -n 1 valgrind -q --error-exitcode=9 ./app"#;
    Shell::new("escape")?.fails(script, 9, &["Invalid write"]).map(drop)
}

fn gdb_works() -> Result<()> {
    packages::install(&["gdb"])?;
    let script = r#"mpiexec -n 2 gdb -batch -ex 'set breakpoint pending on' \
            -ex 'break PMPI_Allreduce' -ex run -ex continue "$PINNED" >log 2>&1
        grep -c 'Breakpoint 1, ' log; grep ' on Verbatim' log"#;
    Shell::new("gdb")?.prints(script, "2\n2 on Verbatim\n")
}
