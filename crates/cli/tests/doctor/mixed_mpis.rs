//! Parts of two MPIs that meet, and programs that Verbatim could run.

use crate::support::{Report, Workshop};

const OPEN_MPI: &str = "
    struct communicator { int rank; } ompi_mpi_comm_world;
    int MPI_Init(void) { return 0; }
    int PMPI_Init(void) { return 0; }
    int MPI_Comm_rank(struct communicator *it) { return it != &ompi_mpi_comm_world; }";

const MPICH: &str = "
    int MPI_Init(void) { return 0; }
    int PMPI_Init(void) { return 0; }
    // This makes it need the loader, as a real MPI does, before libc asks for that.
    __thread int windows;
    int MPI_Win_free(void) { return windows; }
    int MPI_Comm_rank(int it) { return it != 0x44000000; }";

const USER: &str = "
    #include <mpi.h>
    int MPI_Init(void), MPI_Comm_rank(MPI_Comm);
    int ENTRY(void) { return MPI_Init() + MPI_Comm_rank(MPI_COMM_WORLD); }";

/// Two small MPIs, in `a/` and `b/`, whose calls fail on each other's handles.
fn with_two_mpis() -> Workshop {
    let mut shop = Workshop::new();
    shop.write("a.c", MPICH).write("b.c", OPEN_MPI).write("user.c", USER);
    shop.write("a/mpi.h", "typedef int MPI_Comm;\n#define MPI_COMM_WORLD 0x44000000\n");
    shop.write(
        "b/mpi.h",
        "typedef struct communicator *MPI_Comm;
         extern struct communicator ompi_mpi_comm_world;
         #define MPI_COMM_WORLD (&ompi_mpi_comm_world)\n",
    );
    shop.write("a/bin/mpiexec", "#!/bin/sh\n# HYDRA_HOST_FILE\n")
        .write("a/bin/mpicc", "#!/bin/sh\n# MPICH_CC\n");
    shop.write("b/bin/orterun", "#!/bin/sh\n").write("b/bin/opal_wrapper", "#!/bin/sh\n");
    shop.run(
        "library a/lib/libmpi.so.12 a.c; library b/lib/libmpi.so.40 b.c; chmod +x ?/bin/*
         ln -s orterun b/bin/mpiexec; ln -s opal_wrapper b/bin/mpicc",
    );
    shop.set("with() { echo -L$1/lib -lmpi -Wl,--enable-new-dtags,-rpath,$PWD/$1/lib; }");
    shop
}

#[test]
fn mpich_headers_with_open_mpis_library_link_but_are_seen() {
    let shop = with_two_mpis();
    shop.run("cc -DENTRY=main -Ia -c user.c; cc -o app user.o $(with b)");
    shop.fails("./app", "");
    shop.doctor("app").error("header-mismatch", &["0x44000000", "headers of the MPICH family"]);
    shop.doctor("user.o b/lib/libmpi.so").error("header-mismatch", &["0x44000000"]);
    shop.run("cc -DENTRY=main -Ib -c user.c; cc -o app user.o $(with b)");
    shop.works("./app");
    shop.doctor("user.o b/lib/libmpi.so").healthy();
}

#[test]
fn open_mpis_headers_with_mpichs_library_leave_its_symbols() {
    let mut shop = with_two_mpis();
    shop.run("cc -DENTRY=main -Ib -c user.c; cc -o app user.o $(with b)");
    shop.fails("cc user.o $(with a)", "ompi_mpi_comm_world");
    shop.doctor("user.o a/lib/libmpi.so").error("header-mismatch", &["headers of Open MPI"]);

    shop.run("mkdir forged; ln -s ../a/lib/libmpi.so.12 forged/libmpi.so.40");
    shop.set("export LD_LIBRARY_PATH=$PWD/forged");
    shop.fails("./app", "ompi_mpi_comm_world");
    shop.set(shop.doctor("app").error("header-mismatch", &["ompi_mpi_comm_world"]).command());
    shop.works("./app");
}

#[test]
fn two_mpis_in_one_process_are_named_with_their_users() {
    let shop = with_two_mpis();
    shop.source("main.c", "main", "MPI_Init solve").run(
        "library libsolver.so -DENTRY=solve -Ib user.c $(with b)
         cc -o app main.c -L. -lsolver -Wl,-rpath,$PWD $(with a)",
    );
    shop.fails("./app", "");
    shop.doctor("app").error("two-mpis", &["libmpi.so.12", "libmpi.so.40", "rebuild libsolver.so"]);
    shop.run("library libsolver.so -DENTRY=solve -Ia user.c $(with a)");
    shop.works("./app").lacks("two-mpis");
}

#[test]
fn a_profiler_is_no_second_mpi() {
    let mut shop = with_two_mpis();
    shop.source("tool.c", "MPI_Init", "PMPI_Init");
    shop.run("library libmpiP.so tool.c $(with a); cc -o app -DENTRY=main -Ia user.c $(with a)");
    shop.set("export LD_PRELOAD=$PWD/libmpiP.so");
    shop.works("./app").lacks("two-mpis");
}

#[test]
fn the_launcher_of_another_mpi_is_named() {
    let mut shop = with_two_mpis();
    shop.run("cc -o app -DENTRY=main -Ia user.c $(with a)");
    let fix = shop.doctor("b/bin/mpiexec app").error("launcher-mismatch", &["Open MPI's"]);
    assert!(fix.command().ends_with("/a/bin/mpiexec"), "{}", fix.0);
    shop.doctor(&format!("{} app", fix.command())).healthy().lacks("launcher-mismatch");

    shop.set("PATH=$PWD/b/bin");
    shop.works("./app").has("warning", "launcher-mismatch", &["orterun"]);
    shop.set("PATH=$PWD/a/bin");
    shop.works("./app").lacks("launcher-mismatch");
}

#[test]
fn mpicc_and_mpiexec_of_different_mpis_are_named() {
    let mut shop = with_two_mpis();
    shop.run("mkdir bin; ln -s /b/bin/mpiexec bin");
    shop.set("PATH=/bin:/a/bin");
    let phrases = ["mpicc is MPICH's, but mpiexec is Open MPI's"];
    shop.set(shop.doctor("--sysroot .").error("launcher-mismatch", &phrases).command());
    shop.doctor("--sysroot .").healthy().lacks("launcher-mismatch");
}

#[test]
fn a_launcher_that_does_not_load_is_a_fault_of_the_machine() {
    let mut shop = with_two_mpis();
    shop.run("cc -o a/bin/mpiexec -DENTRY=main -Ia user.c -La/lib -lmpi");
    shop.set("PATH=$PWD/a/bin");
    shop.fails("mpiexec", "libmpi.so.12");
    shop.set(shop.doctor("").has("error", "library-not-found", &["a/bin/mpiexec"]).command());
    shop.run("mpiexec");
    shop.doctor("").lacks("library-not-found");
}

#[test]
fn verbatim_is_offered_only_for_what_it_can_run() {
    let shop = with_two_mpis();
    shop.source("windows.c", "main", "MPI_Init MPI_Win_free").run(
        "mkdir -p prefix/bin; cp \"$VERBATIM\" prefix/bin; cp -r a/lib prefix
         cc -o plain -DENTRY=main -Ia user.c $(with a)
         cc -o pinned -DENTRY=main -Ia user.c $(with a) -Wl,--disable-new-dtags
         cc -o other -DENTRY=main -Ib user.c $(with b)
         cc -o windows windows.c $(with a)",
    );
    let doctor =
        |program| Report::of(shop.output(&format!("prefix/bin/verbatim doctor --json {program}")));
    doctor("plain").has("note", "runs-on-verbatim", &["prefix/bin/mpiexec -n 4"]);
    doctor("pinned").has("note", "runs-on-verbatim", &["prefix/bin/mpiexec -n 4"]);
    doctor("other").lacks("runs-on-verbatim");
    doctor("windows").has("note", "runs-on-verbatim", &["libmpi.so.12"]);
    shop.run("cc -shared -fPIC -DMPI_Win_free=other -o prefix/lib/libmpi.so.12 a.c");
    doctor("windows").lacks("runs-on-verbatim");
    doctor("windows").has("note", "beyond-verbatim", &["MPI_Win_free, which Verbatim lacks"]);
    shop.run("rm -r a");
    doctor("plain").has("note", "runs-on-verbatim", &["libmpi.so.12"]);
}
