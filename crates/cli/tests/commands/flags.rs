//! What mpiexec's flags do, and what it says of bad ones.

use std::ffi::OsStr;
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use crate::support::*;

fn executable(path: &Path, text: &str) {
    // Written by a child, so that no other test's fork can hold it open for writing.
    shell("printf %s \"$TEXT\" > \"$FILE\"").env("TEXT", text).env("FILE", path).run().success();
    fs::set_permissions(path, fs::Permissions::from_mode(0o755)).unwrap();
}

#[test]
fn every_spelling_of_the_rank_count_works() {
    let accepted = "--oversubscribe --allow-run-as-root -host 127.0.0.1 -n 2";
    let this_host = format!("-H {}:1,localhost:1", sys::host::name());
    for flags in ["-n 2", "-np 2", "--np=2", "-n2", "-c 2 --", &this_host, accepted] {
        let lines = script(flags, "echo $VERBATIM_RANK/$VERBATIM_SIZE").run().sorted();
        assert_eq!(lines, ["0/2", "1/2"], "{flags}");
    }
}

#[test]
fn other_launchers_spellings_have_their_effect() {
    let interfaces = mpiexec("-n 1 -q -iface ib0 printenv VERBATIM_TCP_INTERFACES").run();
    assert_eq!(interfaces.success(), "ib0\n");
    let cpus = |flags| script(flags, "grep Cpus_allowed_list /proc/self/status").run().success();
    assert_eq!(cpus("-n 1 --bind-to-core"), cpus("-n 1 --bind-to core"));
    let flags = "-launcher fork -bootstrap ssh --noprefix --rank-by core --output tag";
    let tagged = |flags| mpiexec(&format!("-n 1 {flags} echo hi")).run().success();
    assert_eq!(tagged(flags), tagged("--tag-output"));
}

#[test]
fn scripts_find_their_place_by_any_launchers_names() {
    let show = "echo $VERBATIM_LOCAL_RANK/$VERBATIM_LOCAL_SIZE $PMI_RANK/$PMI_SIZE \
        $MPI_LOCALRANKID/$MPI_LOCALNRANKS $OMPI_COMM_WORLD_RANK/$OMPI_COMM_WORLD_SIZE \
        $OMPI_COMM_WORLD_LOCAL_RANK/$OMPI_COMM_WORLD_LOCAL_SIZE $OMPI_COMM_WORLD_NODE_RANK/2 \
        $MV2_COMM_WORLD_RANK/$MV2_COMM_WORLD_SIZE \
        $MV2_COMM_WORLD_LOCAL_RANK/$MV2_COMM_WORLD_LOCAL_SIZE $PMI_FD";
    let inside_another = |flags| format!("-n 1 '{VERBATIM}' mpiexec {flags}");
    let lines = script(&inside_another("-n 2"), show).env("PMI_FD", "99").run().sorted();
    assert_eq!(lines, ["0/2", "1/2"].map(|place| [place; 8].join(" ")));
    let plain = script(&inside_another("-n 1 -x VERBATIM_REDIRECT=off"), show).run();
    assert_eq!(plain.success(), "0/1 / / / / /2 / /\n");
}

#[test]
fn the_default_size_fits_the_allowed_cpus() {
    let cpu = sys::topology::allowed_cpus()[0];
    assert_eq!(shell(&format!("taskset -c {cpu} \"$0\" mpirun echo hi")).run().success(), "hi\n");
}

#[test]
fn programs_get_their_own_arguments_and_variables() {
    let show = "sh -c 'echo $VERBATIM_RANK $0 $A $B $C $D'";
    let line = format!("-n 2 -x A=a -genv B b -env C=c {show} -n : -x D=d=d -env B own {show} two");
    assert_eq!(mpiexec(&line).run().sorted(), ["0 -n a b c", "1 -n a b c", "2 two a own d=d"]);
}

#[test]
fn the_environment_can_be_narrowed() {
    let run = |flags| script(flags, "echo $A.$B").env("A", "a").env("B", "b").run().success();
    assert_eq!(run("-n 1"), "a.b\n");
    assert_eq!(run("-n 1 -genvlist B"), ".b\n");
    assert_eq!(run("-n 1 -genvnone -x A"), "a.\n");
}

#[test]
fn arguments_arrive_byte_for_byte() {
    let odd = OsStr::from_bytes(b"a 'b\" \xff\n");
    let output = mpiexec("-n 1 printf %s").arg(odd).output().unwrap();
    assert_eq!(output.stdout, odd.as_bytes());
}

#[test]
fn the_installed_libraries_come_first() {
    let lib = Path::new(VERBATIM).canonicalize().unwrap().ancestors().nth(2).unwrap().join("lib");
    let run =
        |value| mpiexec(&format!("-n 1 -x LD_LIBRARY_PATH={value} printenv LD_LIBRARY_PATH")).run();
    assert_eq!(run("/mine").success(), format!("{}:/mine\n", lib.display()));
    assert_eq!(run("").success(), format!("{}\n", lib.display()));
}

#[test]
fn a_preload_reaches_only_the_ranks() {
    let count =
        "for p in $$ $PPID; do grep -q libresolv /proc/$p/maps && echo yes || echo no; done";
    assert_eq!(script("-n 1 -x LD_PRELOAD=libresolv.so.2", count).run().success(), "yes\nno\n");
}

#[test]
fn programs_are_found_by_path_and_directory() {
    let temporary = tempfile::tempdir().unwrap();
    let dir = temporary.path().canonicalize().unwrap();
    executable(&dir.join("where"), "#!/bin/sh\npwd\n");
    let dir = dir.display();
    assert_eq!(mpiexec(&format!("-n 1 -wdir {dir} ./where")).run().success(), format!("{dir}\n"));
    assert_eq!(mpiexec(&format!("-n 1 -path {dir} -wd / where")).run().success(), "/\n");
    mpiexec(&format!("-wdir {dir}/where true")).run().failure(2, &["Not a directory"]);
}

#[test]
fn a_program_that_cannot_run_is_reported_once() {
    let dir = tempfile::tempdir().unwrap();
    fs::write(dir.path().join("plain"), "").unwrap();
    executable(&dir.path().join("orphan"), "#!/no/such/shell\n");
    let run = |line| mpiexec(line).current_dir(&dir).run();
    assert_eq!(run("-n 4 echo started : ./absent").failure(127, &["./absent"]).out, "");
    run("-n 4 ./plain").failure(126, &["not executable"]);
    run("-n 4 ./orphan").failure(127, &["interpreter"]);
    run("4 true").failure(127, &["-n 4"]);
}

#[test]
fn bad_command_lines_are_explained() {
    for (line, phrase) in [
        ("--tag-ouput true", "nearest is --tag-output"),
        ("-bindto core true", "nearest is --bind-to"),
        ("--bind-to sokcet true", "nearest is socket"),
        ("-n 0 true", "from 1 to"),
        ("-n 99999999999999999999 true", "from 1 to"),
        ("-n 4000000 true : -n 4000000 true", "at most"),
        ("-n", "-n N"),
        ("-env A", "NAME VALUE"),
        ("-x -n 2 true", "variable's name"),
        ("-v=1 true", "no value"),
        ("", "no program"),
        ("true :", "after `:`"),
        ("-host localhost,-oProxyCommand=true true", "not a host name"),
        ("-host localhost:many true", "slot count"),
        ("-hostfile absent true", "cannot read the host file"),
        ("-hostfile /dev/zero true", "plain text"),
        ("-N 1 -n 2 true", "--oversubscribe"),
        ("--map-by sokcet true", "\"sokcet\" has no meaning"),
        ("-n 1 --map-by slot:PE=99999 true", "cannot bind"),
        ("-mca btl usnic true", "choose from openib"),
        ("--rank-by node true", "does not support --rank-by node"),
        ("-launcher slurm true", "VERBATIM_REMOTE_START"),
        ("--output xml true", "does not support --output xml"),
        ("--cpu-set 0 true", "taskset"),
        ("--cpus-per-proc 2 true", "PE=N"),
        ("--npersocket 2 true", "ppr:N:socket"),
        ("--leave-session-attached true", "help: `mpiexec --help`"),
        ("-n 4 -x VERBATIM_SHM_RINGS=65 true", "0 to 64"),
    ] {
        mpiexec(line).run().failure(2, &[phrase]);
    }
}

#[test]
fn a_mistyped_setting_gets_one_warning() {
    let outcome = mpiexec("-n 2 -x VERBATIM_EAGER_LIMT=1 true : true").run();
    assert_eq!((outcome.status, outcome.err.matches("warning:").count()), (Some(0), 1));
    assert!(outcome.err.contains("nearest is VERBATIM_EAGER_LIMIT"), "{outcome:?}");
}

#[test]
fn mca_flags_become_settings_or_one_warning() {
    let flags = "-n 1 -mca btl tcp,self --mca pml ob1 -mca btl_tcp_if_include lo -mca coll ^hcoll";
    let outcome =
        script(flags, "echo $VERBATIM_NETWORK $VERBATIM_SHM $VERBATIM_TCP_INTERFACES").run();
    assert_eq!((&*outcome.out, outcome.err.matches("warning: -mca").count()), ("tcp off lo\n", 1));
    assert!(outcome.err.contains("pml, coll"), "{outcome:?}");
}

#[test]
fn ranks_run_where_verbose_says() {
    let show = "echo rank $VERBATIM_RANK: bound to CPUs $(grep Cpus_allowed_list /proc/$$/status | cut -f2):";
    let outcome = script("-v -n 3 --bind-to hwthread", show).run();
    assert_eq!(
        outcome.out.lines().filter(|line| outcome.err.contains(line)).count(),
        3,
        "{outcome:?}"
    );
    let crowd = sys::topology::allowed_cpus().len() + 1;
    assert_eq!(
        mpiexec(&format!("-v -n {crowd} true")).run().err.matches("not bound").count(),
        crowd
    );
}

#[test]
fn many_ranks_fit_a_low_soft_limit_and_inherit_it() {
    let lines = shell("ulimit -Sn 1024; mpiexec -n 512 sh -c 'ulimit -Sn'").run().sorted();
    assert_eq!(lines, ["1024"; 512]);
    shell("ulimit -n 64; mpiexec -n 512 true").run().failure(1, &["ulimit -Hn"]);
}

#[test]
fn help_and_version_go_to_standard_output() {
    assert!(command("mpirun", "-help").run().success().contains("--bind-to"));
    assert!(mpiexec("--version").run().success().contains(env!("CARGO_PKG_VERSION")));
}
