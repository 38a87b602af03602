//! mpicc and mpicxx, in an install that has been moved somewhere awkward.

use std::fs;
use std::path::PathBuf;
use std::process::Command;

use tempfile::TempDir;

use crate::support::*;

/// An install whose library has one function, and a program that calls it.
struct Install {
    temporary: TempDir,
    prefix: PathBuf,
}

impl Install {
    fn at(name: &str) -> Self {
        let temporary = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).unwrap();
        let prefix = temporary.path().canonicalize().unwrap().join(name);
        let program = "#include <mpi.h>\nint main(void) { return answer() != 42; }\n";
        fs::write(temporary.path().join("main.c"), program).unwrap();
        let install = Self { temporary, prefix };
        install.sh(r#"mkdir -p "$P/bin" "$P/lib" "$P/include" && cp "$0" "$P/bin" &&
            ln -s verbatim "$P/bin/mpicc" && ln -s "$P/bin/mpicc" mpicc &&
            echo 'int answer(void);' > "$P/include/mpi.h" &&
            echo 'int answer(void) { return 42; }' | cc -shared -fPIC -xc - -o "$P/lib/libmpi_abi.so""#);
        install
    }

    #[track_caller]
    fn sh(&self, line: &str) -> String {
        shell(line).env("P", &self.prefix).current_dir(&self.temporary).run().success()
    }
}

fn words(wrapper: &mut Command) -> Vec<String> {
    shlex::split(&wrapper.run().success()).unwrap()
}

#[test]
fn a_program_builds_and_runs_directly_and_from_the_shown_command() {
    for name in ["my mpi", "it's, \"odd\" $x"] {
        let install = Install::at(name);
        install.sh("./mpicc -Werror -c main.c && ./mpicc main.o -o direct && ./direct");
        install.sh("eval \"$(./mpicc -show main.c -o 'was shown')\" && './was shown'");
    }
}

#[test]
fn quotes_begin_after_the_flag_as_cmake_needs() {
    let install = Install::at("my mpi");
    let expected = format!(
        "-I\"{0}/include\"\n-L\"{0}/lib\" -Wl,-rpath -Wl,\"{0}/lib\" -lmpi_abi\n\"{0}/include\"\n\"{0}/lib\"\n",
        install.prefix.display()
    );
    assert_eq!(
        install.sh("for q in compile link incdirs libdirs; do ./mpicc --showme:$q; done"),
        expected
    );
}

#[test]
fn link_flags_are_added_only_when_linking() {
    let links = |line| {
        command("mpicc", line).env("VERBATIM_CC", "echo").run().success().contains("-lmpi_abi")
    };
    for line in ["a.c", "-v a.o", "-MD a.c", "-Xlinker -E a.o", "-lapp", "-show", "-link-info"] {
        assert!(links(line), "{line}");
    }
    for line in
        ["-c a.c", "-E a.c", "-S a.c", "-M a.c", "-v", "--version", "", "-show -c", "-compile-info"]
    {
        assert!(!links(line), "{line}");
    }
}

#[test]
fn the_compiler_is_a_setting() {
    assert_eq!(words(command("mpic++", "-showme:command").env_remove("VERBATIM_CXX")), ["c++"]);
    let mut wrapper = command("mpicxx", "-showme:command");
    wrapper.env("VERBATIM_CXX", "ccache 'my g++'").env("VERBATIM_SHM_RINGS", "bad");
    assert_eq!(words(&mut wrapper), ["ccache", "my g++"]);
}

#[test]
fn other_mpis_ways_to_name_the_compiler_work_too() {
    let chosen = |name, flags: &str, variables: &[(&str, &str)]| {
        let mut wrapper = command(name, &format!("-showme:command {flags}"));
        words(wrapper.env_clear().envs(variables.iter().copied())).join(" ")
    };
    let all =
        [("I_MPI_CC", "icx"), ("OMPI_CC", "gcc"), ("MPICH_CC", "xlc"), ("VERBATIM_CC", "pcc")];
    for count in 1..=all.len() {
        assert_eq!(chosen("mpicc", "", &all[..count]), all[count - 1].1);
    }
    assert_eq!(chosen("mpicc", "'-cc=ccache clang'", &all), "ccache clang");
    assert_eq!(chosen("mpiCC", "-cxx=icpx", &[]), "icpx");
    assert_eq!(chosen("mpif90", "-f90=ifx", &[]), "ifx");
    // As CMake sets it, for a project whose compiler is the wrapper.
    assert_eq!(chosen("mpicc", "", &[("MPICH_CC", "/opt/bin/mpicc")]), "cc");
}

#[test]
fn a_static_link_has_no_run_path_and_no_shared_mpi() {
    for flag in ["-static-mpi", "-static_mpi", "-static"] {
        let line = words(&mut command("mpicc", &format!("-show {flag} a.o -lmpi -lmpich -lz")));
        let has = |word: &str| line.iter().any(|it| it == word);
        assert!(has("-l:libmpi_abi.a") && has("-lz"), "{line:?}");
        assert!(!has("-lmpi") && !has("-lmpich") && !has("-Wl,-rpath"), "{line:?}");
        assert_eq!(has(flag), flag == "-static", "{line:?}");
    }
}

#[test]
fn mistakes_are_explained() {
    let with = |compiler| command("mpicc", "a.c").env("VERBATIM_CC", compiler).run();
    with("no-such-cc").failure(127, &["no-such-cc", "VERBATIM_CC"]);
    for (wrapper, variable) in [("mpicc", "OMPI_CC"), ("mpifort", "I_MPI_FC")] {
        let outcome = command(wrapper, "a.o").env_clear().env(variable, "no-such-cc").run();
        outcome.failure(127, &["no-such-cc", variable]);
    }
    with("mpicc").failure(2, &["plain compiler"]);
    with("'cc").failure(2, &["quotes"]);
    command("mpicc", "-showme:lnik").run().failure(2, &["nearest is -showme:link"]);
}
