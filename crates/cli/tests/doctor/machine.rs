//! The check of a machine, on made-up trees.

use crate::support::Workshop;

const PORT: &str = "sys/class/infiniband/mlx5_0/ports/1";
const CARD: &str = "sys/bus/pci/devices/0000:3b:00.0";

fn laptop() -> Workshop {
    let shop = Workshop::new();
    shop.write("root/etc/os-release", "ID=ubuntu\n")
        .write("root/etc/hosts", "127.0.0.1 localhost\n10.0.0.7 node07.example node07 # this one\n")
        .write("root/etc/nsswitch.conf", "hosts: files\n")
        .write("root/proc/sys/kernel/hostname", "node07\n")
        .write("root/proc/mounts", "tmpfs /dev/shm tmpfs rw,nosuid,size=8388608k 0 0\n")
        .write("root/proc/self/limits", "Max locked memory  65536  65536  bytes\n")
        .run("mkdir -p root/dev/shm; chmod 1777 root/dev/shm");
    shop
}

/// A healthy node with a ConnectX adapter.
fn node() -> Workshop {
    let shop = laptop();
    let files = [
        ("proc/self/limits", "Max locked memory  unlimited  unlimited  bytes"),
        ("proc/modules", "mlx5_ib 1 0\nib_uverbs 1 0\nrdma_ucm 1 0"),
        (&format!("{PORT}/state"), "4: ACTIVE"),
        (&format!("{PORT}/phys_state"), "5: LinkUp"),
        (&format!("{CARD}/class"), "0x020700"),
        (&format!("{CARD}/vendor"), "0x15b3"),
        ("sys/class/infiniband_verbs/uverbs0/ibdev", "mlx5_0"),
        ("dev/infiniband/uverbs0", ""),
        ("dev/infiniband/rdma_cm", ""),
        ("etc/libibverbs.d/mlx5.driver", "driver mlx5"),
    ];
    for (path, text) in files {
        shop.write(&format!("root/{path}"), format!("{text}\n"));
    }
    shop.source("verbs.c", "verbs_register_driver", "").source(
        "mlx5.c",
        "start",
        "verbs_register_driver",
    );
    shop.run(&format!(
        "chmod 666 root/dev/infiniband/*; ln -s ../../drivers/mlx5_core root/{CARD}/driver
         ln -s /{CARD} root/sys/class/infiniband/mlx5_0/device
         for it in 25 34; do
             echo \"IBVERBS_PRIVATE_$it {{ global: *; }};\" > map
             library $it/libibverbs.so.1 verbs.c -Wl,--version-script=map
             library $it/libibverbs/libmlx5-rdmav$it.so mlx5.c -L$it -libverbs
         done
         mkdir root/usr; cp -a 34 root/usr/lib64; cp -a root healthy"
    ));
    shop
}

/// Breaks a healthy node in each way, and checks the first finding.
#[track_caller]
fn check(severity: &str, damages: &[(&str, &str, &str)]) {
    let shop = node();
    for (damage, code, phrase) in damages {
        shop.run(&format!("rm -r root; cp -a healthy root; cd root; {damage}"));
        let report = shop.doctor("--sysroot root");
        match severity {
            "error" => report.error(code, &[phrase]),
            _ => report.healthy().has(severity, code, &[phrase]),
        };
    }
}

#[test]
fn a_laptop_and_a_sound_node_are_healthy() {
    for (shop, phrase) in [(laptop(), "no RDMA device"), (node(), "mlx5_0")] {
        let report = shop.doctor("--sysroot root").healthy();
        report.has("note", "healthy", &[phrase]);
        assert_eq!(report.findings.len(), 1, "{report:#?}");
    }
}

#[test]
fn the_verbs_library_and_its_provider_are_checked() {
    let provider = "usr/lib64/libibverbs/libmlx5-rdmav34.so";
    let rename = "mv sys/class/infiniband/mlx5_0 sys/class/infiniband/ibp59s0";
    check(
        "error",
        &[
            ("rm usr/lib64/libibverbs.so*", "verbs-library-missing", "`apt install libibverbs1`"),
            ("truncate -s 500 usr/lib64/libibverbs.so.1", "verbs-library-missing", "truncated"),
            (&format!("rm {provider}"), "provider-missing", "`apt install ibverbs-providers`"),
            (&format!("rm {provider}; {rename}"), "provider-missing", "ibp59s0"),
            ("rm etc/libibverbs.d/*", "provider-missing", "driver mlx5"),
            (
                &format!("cp ../25/libibverbs/* {provider}"),
                "provider-mismatch",
                "IBVERBS_PRIVATE_25",
            ),
            ("cp ../25/libibverbs.so.1 usr/lib64", "provider-mismatch", "libmlx5-rdmav34.so"),
        ],
    );
}

#[test]
fn a_conda_libibverbs_without_the_provider_is_named() {
    let mut shop = node();
    shop.run("mkdir -p root/conda/lib; cp 25/libibverbs.so.1 root/conda/lib");
    shop.set("export LD_LIBRARY_PATH=/conda/lib");
    shop.doctor("--sysroot root")
        .error("provider-mismatch", &["keep /conda/lib off the search path"]);
    shop.set("unset LD_LIBRARY_PATH");
    shop.doctor("--sysroot root").healthy();
}

#[test]
fn a_provider_of_another_release_does_not_load() {
    let mut shop = node();
    shop.source("main.c", "main", "start");
    shop.run("cc -o app main.c 25/libibverbs/*.so -Wl,-rpath,$PWD/25/libibverbs,-rpath-link,25");
    shop.set("export LD_LIBRARY_PATH=$PWD/34");
    shop.fails("./app", "IBVERBS_PRIVATE_25");
    let phrases = ["IBVERBS_PRIVATE_25", "IBVERBS_PRIVATE_34"];
    shop.set(shop.doctor("app").error("provider-mismatch", &phrases).command());
    shop.works("./app");
}

#[test]
fn kernel_modules_devices_and_ports_are_checked() {
    let without = |module| format!("sed -i /{module}/d proc/modules; rm -r dev/infiniband");
    let port = |state, physical| {
        format!("echo {state} > {PORT}/state; echo {physical} > {PORT}/phys_state")
    };
    check(
        "error",
        &[
            (&(without("mlx5_ib") + " sys/class/*"), "kernel-module-missing", "`modprobe mlx5_ib`"),
            (
                &(without("ib_uverbs") + " sys/class/*_verbs"),
                "kernel-module-missing",
                "`modprobe ib_uverbs`",
            ),
            ("rm -r dev/infiniband", "device-access", "--device /dev/infiniband"),
            ("chmod 600 dev/infiniband/uverbs0", "device-access", "uverbs0 has mode 0600"),
            (&port("2: INIT", "5: LinkUp"), "port-down", "subnet manager"),
            (&port("1: DOWN", "2: Polling"), "port-down", "cable"),
        ],
    );
    let second = "cd sys/class/infiniband/mlx5_0/ports; mkdir 2; echo 1: DOWN > 2/state";
    check("note", &[(second, "port-down", "port 2 of mlx5_0")]);
}

#[test]
fn memory_and_the_host_name_are_checked() {
    let limits =
        |soft, hard| format!("echo Max locked memory {soft} {hard} bytes > proc/self/limits");
    let login =
        "rm proc/self/limits; mkdir etc/security; echo '* - memlock 64' > etc/security/limits.conf";
    check(
        "error",
        &[
            (&limits("65536", "65536"), "memlock-limit", "limits.conf"),
            (&limits("65536", "unlimited"), "memlock-limit", "`ulimit -l unlimited`"),
            (login, "memlock-limit", "64 KiB"),
            ("rmdir dev/shm", "shared-memory", "does not exist"),
            ("chmod 755 dev/shm", "shared-memory", "`chmod 1777 /dev/shm`"),
            ("sed -i s/rw/ro/ proc/mounts", "shared-memory", "read-only"),
            ("echo node08 > proc/sys/kernel/hostname", "host-name", "node08"),
        ],
    );
    check(
        "warning",
        &[
            (&limits("8388608", "8388608"), "memlock-limit", "8 MiB"),
            ("sed -i s/8388608k/65536k/ proc/mounts", "shared-memory", "64 MiB"),
            ("rm etc/hosts; echo hosts: files dns > etc/nsswitch.conf", "host-name", "getent"),
            (
                "sed -i /rdma_ucm/d proc/modules; rm dev/infiniband/rdma_cm",
                "kernel-module-missing",
                "rdma_ucm",
            ),
        ],
    );
}

#[test]
fn nvidias_driver_and_its_peer_memory_module_are_checked() {
    let driver = |words| {
        let line = format!("NVRM version: NVIDIA UNIX {words}  Tue Mar 5 22:23:56 UTC 2024");
        format!("mkdir -p proc/driver/nvidia; echo '{line}' > proc/driver/nvidia/version")
    };
    let (old, closed) =
        (driver("x86_64 Kernel Module  440.33.01"), driver("x86_64 Kernel Module  550.54.15"));
    let missing = "kernel-module-missing";
    check(
        "warning",
        &[(&old, "gpu-driver-old", "440.33.01"), (&closed, missing, "`modprobe nvidia_peermem`")],
    );
    check("note", &[(&driver("Open Kernel Module for x86_64  550.54.15"), missing, "dma-buf")]);
    let shop = node();
    shop.run(&format!("cd root; {closed}; echo nvidia_peermem 1 0 >> proc/modules"));
    assert_eq!(shop.doctor("--sysroot root").healthy().findings.len(), 1);
}

#[test]
fn a_sysroot_that_states_no_limit_has_this_processs() {
    let mut shop = node();
    shop.run("rm root/proc/self/limits");
    shop.set("ulimit -l 64");
    shop.doctor("--sysroot root").error("memlock-limit", &["64 KiB"]);
}
