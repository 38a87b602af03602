//! The ways in which a program asks for its MPI, and the ways in which it is started.

use anyhow::{Result, ensure};
use libtest_mimic::Trial;
use xtask::cluster::{Cluster, Plan};
use xtask::peers::Peer;
use xtask::slurm::Slurm;
use xtask::{packages, paths};

use super::{PIN, Shell, pinning_cc};
use crate::compile::program;
use crate::job::mentions;

const TWO: &str = "2 on Verbatim\n";

pub fn tests() -> Vec<Trial> {
    let quick = crate::tests![
        an_rpath_is_overruled,
        wrapper_scripts_keep_it,
        each_abi_gets_its_own_library,
        late_loading_is_redirected,
        verbose_says_what_was_redirected,
        other_hosts_are_redirected,
        env_serves_other_launchers,
        env_quotes_for_each_shell,
        a_path_too_long_for_the_loader_is_refused,
    ];
    let long = crate::tests![env_serves_srun, every_mpis_programs_need_no_flag];
    quick.into_iter().chain(crate::long(long)).collect()
}

fn an_rpath_is_overruled() -> Result<()> {
    let shell = Shell::new("rpath")?;
    shell.prints(r#"LD_LIBRARY_PATH=$DIST/lib "$PINNED""#, "1 on MPICH\n")?;
    shell.prints(r#"mpiexec -n 2 "$PINNED""#, TWO)?;
    shell.prints(r#"mpiexec -n 2 -genvnone "$PINNED""#, TWO)?;
    shell.prints(r#"mpiexec -n 2 -x LD_PRELOAD="$MPICH/lib/libmpi.so.12" "$PINNED""#, TWO)?;
    shell.prints(r#"VERBATIM_REDIRECT=off mpiexec -n 1 "$PINNED""#, "1 on MPICH\n")?;
    shell.prints(r#"mpiexec -n 1 env VERBATIM_REDIRECT=off "$PINNED""#, "1 on MPICH\n")?;
    let bad = r#"VERBATIM_REDIRECT=maybe mpiexec "$PINNED""#;
    shell.fails(bad, 2, &["VERBATIM_REDIRECT", "maybe"]).map(drop)
}

fn wrapper_scripts_keep_it() -> Result<()> {
    let shell = Shell::new("wrappers")?;
    let resets = r#"mpiexec -n 2 sh -c 'LD_LIBRARY_PATH=$MPICH/lib exec "$PINNED"'"#;
    shell.prints(resets, TWO)?;
    let python = "import os, subprocess; subprocess.run(os.environ['PINNED'], close_fds=False)";
    shell.prints(&format!(r#"mpiexec -n 2 python3 -c "{python}""#), TWO)?;
    shell.prints(r#"mpiexec -n 1 mpiexec -n 2 "$PINNED""#, TWO)
}

fn each_abi_gets_its_own_library() -> Result<()> {
    let shell = Shell::new("abis")?;
    for library in api::library::ALL {
        for soname in library.sonames() {
            let script = format!(
                r#"fake {soname} 'int decoy;'; link app 'main() {{}}' -Wl,--no-as-needed {soname}
                mpiexec -n 1 ldd ./app | grep -o '/.*/libmpi[^ ]*' | sort -u"#
            );
            let outcome = shell.run(&script)?.success()?;
            let lib = paths::dist().canonicalize()?.join("lib");
            let expected = [soname, library.soname].map(|name| lib.join(name));
            let loaded: Vec<_> = outcome.stdout.lines().map(std::path::Path::new).collect();
            ensure!(loaded.iter().all(|path| path.parent() == Some(&lib)), "{outcome}");
            ensure!(expected.iter().all(|path| loaded.contains(&&**path)), "{outcome}");
        }
    }
    Ok(())
}

fn late_loading_is_redirected() -> Result<()> {
    let shell = Shell::new("late")?;
    shell.0.build(pinning_cc()?.args(["-shared", "-fPIC"]), &program("plugin.c"))?;
    let host = r#"cc "$PROGRAMS/plugin_host.c" -o host -ldl; mpiexec -n 2 ./host ./plugin"#;
    shell.prints(host, "2 ranks\n2 ranks\n")?;

    // As mpi4py, Julia and profilers do: by any name, with or without a directory.
    let opener = r#"link opener '#include <dlfcn.h>
        char text[9000];
        int main(int n, char **name) {
            int (*version)(char *, int *) = dlsym(dlopen(name[1], RTLD_NOW), "MPI_Get_library_version");
            version(text, &n); printf("%.8s\n", text);
        }' -ldl
        for name in libmpi.so libmpi.so.40 "$MPICH/lib/libmpi.so" "$MPICH/lib/libmpi.so.12"; do
            mpiexec -n 1 ./opener "$name"
        done"#;
    shell.prints(opener, &"Verbatim\n".repeat(4))
}

fn verbose_says_what_was_redirected() -> Result<()> {
    let outcome = Shell::new("verbose")?.run(r#"mpiexec -v -n 2 "$PINNED""#)?.success()?;
    let ours = paths::dist().canonicalize()?.join("lib/libmpi.so.12");
    let (program, ours) = (super::pinned()?.display(), ours.display());
    let line = |rank| format!("rank {rank}: redirected libmpi.so.12, for {program}, to {ours}\n");
    mentions(&outcome, &outcome.stderr, &[&line(0), &line(1)])
}

fn other_hosts_are_redirected() -> Result<()> {
    let cluster = Cluster::start(&Plan::of(2))?;
    let script = r#"mpiexec -host node1,node0 "$PINNED""#;
    let outcome = Shell::new("hosts")?.run_by(cluster.host(0).command("bash"), script)?;
    ensure!(outcome.stdout == TWO, "{outcome}");
    outcome.success().map(drop)
}

fn env_serves_other_launchers() -> Result<()> {
    packages::install(&["openmpi-bin"])?;
    let shell = Shell::new("env")?;
    shell.prints(r#"eval "$(verbatim env)"; "$MPICH/bin/mpiexec" -n 2 "$PINNED""#, TWO)?;
    let open_mpi = r#"eval "$(verbatim env)"
        mpirun.openmpi --allow-run-as-root --oversubscribe -n 2 "$PINNED""#;
    shell.prints(open_mpi, TWO)?;
    let twice = r#"eval "$(verbatim env)"; once=$(env); eval "$(verbatim env)"
        [ "$once" = "$(env)" ] && echo same"#;
    shell.prints(twice, "same\n")?;
    shell.fails("verbatim env --fish", 2, &["--fish"]).map(drop)
}

fn env_quotes_for_each_shell() -> Result<()> {
    packages::install(&["tcsh"])?;
    let shell = Shell::new("quotes")?;
    let install = r#"odd='it'\''s a "$place", !here\'; mkdir "$odd"; ln -s "$odd" link
        cp -al "$DIST/bin" "$DIST/lib" link/; "#;
    shell.prints(&format!(r#"{install} link/bin/mpiexec -n 2 "$PINNED""#), TWO)?;
    shell.prints(r#"sh -c 'eval "$(link/bin/verbatim env)"; "$PINNED"'"#, "1 on Verbatim\n")?;
    let csh = r#"tcsh -fc 'eval "`link/bin/verbatim env --csh`"; "$PINNED"'"#;
    shell.prints(csh, "1 on Verbatim\n")?;
    let colon = r#"mv "$(readlink link)" a:b; a:b/bin/mpiexec -n 2 "$PINNED""#;
    shell.fails(colon, 1, &["has a colon", "VERBATIM_REDIRECT=off"]).map(drop)
}

fn a_path_too_long_for_the_loader_is_refused() -> Result<()> {
    let script = r#"rest=$(pwd -P)//lib/libverbatim_redirect.so
        longest=$(printf "%0$((254 - $(printf %s "$rest" | wc -c)))d" 0)
        mkdir $longest; cp -al "$DIST/bin" "$DIST/lib" $longest; $longest/bin/mpiexec -n 2 "$PINNED"
        mv $longest 1$longest; 1$longest/bin/mpiexec -n 2 "$PINNED""#;
    let outcome = Shell::new("long")?.fails(script, 1, &["longer than 254 bytes"])?;
    ensure!(outcome.stdout == TWO, "{outcome}");
    Ok(())
}

fn env_serves_srun() -> Result<()> {
    let (slurm, shell) = (Slurm::start(&Plan::of(2))?, Shell::new("srun")?);
    for protocol in ["pmi2", "pmix"] {
        let script = format!(r#"eval "$(verbatim env)"; srun --mpi={protocol} -N 2 "$PINNED""#);
        let outcome = shell.run_by(slurm.command("bash"), &script)?.success()?;
        ensure!(outcome.stdout == TWO, "{outcome}");
    }
    Ok(())
}

fn every_mpis_programs_need_no_flag() -> Result<()> {
    for peer in Peer::ALL {
        peer.install()?;
        let shell = Shell::new(peer.name())?;
        shell.0.build(peer.command("mpicc").arg(PIN), &program("identity.c"))?;
        shell.prints("mpiexec -n 2 ./identity", TWO)?;
    }
    Ok(())
}
