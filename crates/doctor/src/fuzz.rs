//! Whatever the files hold that the doctor reads.

use std::fs;
use std::path::Path;
use std::process::Command;

use crate::{System, examine, log};

const BUILD: &str = "set -e; mkdir etc
    echo 'int MPI_Init(void) { return 0; }' >mpi.c; echo 'MPI_1 { global: *; };' >map
    echo 'int MPI_Init(void); int main(void) { return MPI_Init(); }' >main.c
    cc -c -fPIC mpi.c main.c; ar rcs libmpi.a mpi.o main.o
    cc -shared -o libmpi.so mpi.o -Wl,--version-script=map,-z,noseparate-code
    cc -o app main.o -L. -lmpi -Wl,-rpath,'$ORIGIN',-z,noseparate-code
    echo \"GFORTRAN module version '15' created from mpi.f90\" | gzip >mpi.mod
    printf 'prefix=/usr\nlib=${prefix}/lib\nLibs: -L${lib} -lmpi\n' >mpi.pc
    echo \"dlname='libmpi.so'\ndependency_libs=' -L/lib -lm /libmpi.la'\" >libmpi.la
    head -c 4096 /etc/ld.so.cache >cache";

#[test]
fn binaries_modules_and_recipes() {
    let outer = tempfile::tempdir().unwrap();
    let root = outer.path();
    assert!(Command::new("sh").args(["-c", BUILD]).current_dir(root).status().unwrap().success());
    let names =
        ["app", "libmpi.so", "libmpi.a", "main.o", "mpi.mod", "mpi.pc", "libmpi.la", "cache"];
    fuzz::run(&names.map(|name| fs::read(root.join(name)).unwrap()), |bytes| {
        let inputs = ["/input", "/input.mod", "/input.pc", "/input.la"];
        for name in inputs.iter().chain(&["/etc/ld.so.cache"]) {
            fs::write(root.join(&name[1..]), bytes).unwrap();
        }
        let paths = Vec::from_iter(inputs.iter().chain(&["/app"]).map(|it| root.join(&it[1..])));
        assert!(!examine(&System::under(root, []).unwrap(), &paths, None).text().is_empty());
    });
}

#[test]
fn logs() {
    let cases = Path::new(env!("CARGO_MANIFEST_DIR")).join("../cli/tests/logs/cases");
    let read =
        |entry: std::io::Result<fs::DirEntry>| fs::read_to_string(entry.unwrap().path()).unwrap();
    let mut texts: Vec<String> = fs::read_dir(cases).unwrap().map(read).collect();
    texts.sort();
    let samples: Vec<&str> = texts.iter().flat_map(|text| text.split("\n\n")).collect();
    let nowhere = tempfile::tempdir().unwrap();
    let system = System::under(nowhere.path(), []).unwrap();
    fuzz::run(&samples, |bytes| assert!(!log::diagnose(bytes, &system).is_empty()));
}
