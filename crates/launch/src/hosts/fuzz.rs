//! Whatever a host file, a list of hosts or Slurm's variables hold.

use super::*;

#[test]
fn host_files_and_lists() {
    let samples = [
        "ann@a slots=2 max_slots=4 # two\r\nb:4 user=ann ifhn=10.0.0.1\nc port=22\nc\n",
        "fd00::1 slots=auto\n[fe80::3%ib0]:3\n",
        "node0:4,ann@node1,[fd00::1]:*",
        "n[01-03,7]-r[1-2],login",
        "4(x2),8",
        "2:10:2,7",
    ];
    ::fuzz::run(&samples, |bytes| {
        let text = String::from_utf8_lossy(bytes);
        for dialect in [Dialect::OpenMpi, Dialect::Hydra] {
            let entries = file::parse("hosts", &text, dialect).map_or(Vec::new(), |it| it.entries);
            let listed = Entry::parse_list(&text).unwrap_or_default();
            // ssh would take it for an option.
            assert!(entries.iter().chain(&listed).all(|it| !it.login.name.starts_with('-')));
        }
        let _ =
            (slurm::node_names(&text), slurm::repeated_counts(&text), soft::choose(&text, 8, 4));
    });
}
