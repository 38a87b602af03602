//! Programs that Verbatim cannot serve are told why, before they compute anything.

use anyhow::{Result, ensure};
use libtest_mimic::Trial;
use xtask::process::Outcome;

use super::Shell;
use crate::cxx::DEBIAN_MPICH;

pub fn tests() -> Vec<Trial> {
    let quick = crate::tests![
        an_older_abi_is_named,
        two_abis_cannot_share_a_process,
        a_clash_with_the_standard_abi_names_the_remedy,
        a_missing_function_is_named,
        a_missing_library_is_named,
        a_static_mpi_is_refused,
    ];
    quick.into_iter().chain(crate::long(crate::tests![mpichs_static_library_is_refused])).collect()
}

fn never_ran(outcome: Outcome) -> Result<()> {
    ensure!(outcome.stdout.is_empty(), "it ran: {outcome}");
    Ok(())
}

fn an_older_abi_is_named() -> Result<()> {
    let shell = Shell::new("old")?;
    let build = |soname: &str, handle: &str| {
        format!(
            r#"fake {soname} 'int {handle};'
            link app 'extern {handle}; main() {{ printf("%p", &{handle}); }}' {soname}
            "#
        )
    };
    for (soname, handle, which) in [
        ("libmpich.so.1.0", "MPIR_I_COMM_WORLD", "MVAPICH 1"),
        ("libmpi.so.20", "ompi_mpi_comm_world", "Open MPI 2"),
        ("libmpi.so.12", "ompi_mpi_comm_world", "Open MPI 1"),
    ] {
        let script = build(soname, handle) + "mpiexec -n 2 ./app";
        never_ran(shell.fails(&script, 126, &[soname, which, "older than", "help: rebuild"])?)?;
    }
    // It is named although it is gone, and behind a script.
    let gone = build("libmpich.so.1.0", "world") + "rm *.so.*; mpiexec -n 2 sh -c ./app";
    never_ran(shell.fails(&gone, 126, &["./app needs libmpich.so.1.0 of MVAPICH 1"])?)
}

fn two_abis_cannot_share_a_process() -> Result<()> {
    let script = r#"fake libmpi.so.12 'int a;'; fake libmpi.so.40 'int b;'
        link libsolver.so 'int c;' -shared -Wl,--no-as-needed libmpi.so.40
        link app 'main() { puts("ran"); }' -Wl,--no-as-needed libmpi.so.12 libsolver.so
        mpiexec -n 2 ./app"#;
    let phrases = ["two MPI ABIs", "app needs libmpi.so.12", "libsolver.so needs libmpi.so.40"];
    never_ran(Shell::new("two")?.fails(script, 126, &phrases)?)
}

/// As mpi4py's wheel does, the program opens its MPI before the module that is linked to it.
fn a_clash_with_the_standard_abi_names_the_remedy() -> Result<()> {
    let script = r#"link wheel.so 'int a;' -shared -Wl,--no-as-needed "$DIST/lib/libmpi.so.12"
        link mine.so 'int b;' -shared -Wl,--no-as-needed "$DIST/lib/libmpi_abi.so.1"
        link app 'main(int n, char **name) { while (*++name) dlopen(*name, 2); }' -ldl
        mpiexec -n 1 ./app libmpi.so.12 ./wheel.so ./mine.so"#;
    let phrases = ["wheel.so needs libmpi.so.12", "mine.so needs", "--no-binary mpi4py"];
    Shell::new("standard")?.fails(script, 126, &phrases).map(drop)
}

fn a_missing_function_is_named() -> Result<()> {
    let shell = Shell::new("function")?;
    let build = r#"fake libmpi.so.12 'MPIX_Teleport() {}'
        source='main(int count) { if (count > 1) MPIX_Teleport(); puts("ran"); }'
        link eager "$source" libmpi.so.12 -Wl,-z,now; link lazy "$source" libmpi.so.12 -Wl,-z,lazy"#;
    shell.prints(build, "")?;
    let phrases = ["needs MPIX_Teleport, which Verbatim lacks", "help: rebuild"];
    never_ran(shell.fails("mpiexec -n 2 ./eager", 127, &phrases)?)?;
    never_ran(shell.fails("mpiexec -n 2 env ./eager", 127, &phrases)?)?;
    never_ran(shell.fails("mpiexec -n 2 ./lazy call", 127, &phrases)?)?;
    // A call that is never made is worth a warning, and no more.
    let spared = shell.fails("mpiexec -n 2 ./lazy", 0, &phrases)?;
    let warnings = spared.stderr.matches("warning:").count();
    ensure!(spared.stdout == "ran\nran\n" && warnings == 1, "{spared}");
    Ok(())
}

fn a_missing_library_is_named() -> Result<()> {
    let script = r#"fake libmpi.so.40 'int a;'; fake libmpi_java.so.40 'int b;'
        link app 'main() { puts("ran"); }' -Wl,--no-as-needed libmpi.so.40 libmpi_java.so.40
        rm libmpi_java.so.40; mpiexec -n 2 ./app"#;
    let phrases = ["needs libmpi_java.so.40, which Verbatim lacks"];
    never_ran(Shell::new("library")?.fails(script, 127, &phrases)?)
}

fn a_static_mpi_is_refused() -> Result<()> {
    let shell = Shell::new("static")?;
    let build = r#"link app 'MPI_Init() {} main() { MPI_Init(); puts("ran"); }'
        link stripped 'char *said = "Attempting to use an MPI routine"; main() { puts("ran"); }' -s"#;
    shell.prints(build, "")?;
    for command in ["./app", "./stripped", "env A=1 ./app"] {
        let script = format!("mpiexec -n 2 {command}");
        never_ran(shell.fails(&script, 126, &["linked in statically", "a job of its own"])?)?;
    }
    // Alone it can do no harm, and a script may only mention it.
    for script in ["mpiexec -n 1 ./app", "mpiexec -n 2 sh -c ./app"] {
        shell.fails(script, 0, &["warning: ", "linked in statically"])?;
    }
    shell.prints("VERBATIM_REDIRECT=off mpiexec -n 2 ./app", "ran\nran\n")
}

/// It never starts, so it can do without the libraries that MPICH needs.
fn mpichs_static_library_is_refused() -> Result<()> {
    DEBIAN_MPICH.install()?;
    let script = format!(
        r#"usr={:?}/usr; cc -s -I "$usr"/include/*/mpich "$PROGRAMS/identity.c" "$usr"/lib/*/libmpich.a \
            -Wl,--unresolved-symbols=ignore-all -o identity
        mpiexec -n 2 ./identity"#,
        DEBIAN_MPICH.prefix()
    );
    never_ran(Shell::new("mpich-static")?.fails(
        &script,
        126,
        &["MPICH family linked in statically"],
    )?)
}
