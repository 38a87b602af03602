//! mpiexec inside a Slurm allocation. No host runs sshd, so only srun can have started the agents.

use anyhow::{Result, ensure};
use libtest_mimic::Trial;
use xtask::cluster::{Plan, Trouble};
use xtask::slurm::Slurm;

use super::{fails, no_job_is_left, prints, run_script};
use crate::compile::{Workshop, mpicc, program};
use crate::job::mentions;

pub fn tests() -> Vec<Trial> {
    crate::tests![an_allocation_gives_the_hosts_and_srun_starts_them]
}

/// One test, because starting Slurm takes longer than any of its jobs.
fn an_allocation_gives_the_hosts_and_srun_starts_them() -> Result<()> {
    let troubles = (0..3).map(|host| (host, Trouble::NoSshd)).collect();
    let (slurm, workshop) =
        (Slurm::start(&Plan { troubles, ..Plan::of(3) })?, Workshop::new("hosts-slurm")?);
    let run = |script: &str| {
        let outcome = run_script(slurm.command("bash"), &workshop, script)?;
        slurm.cluster().hosts().iter().try_for_each(|host| no_job_is_left(host, &outcome))?;
        anyhow::Ok(outcome)
    };

    let outcome = run(r#"salloc -Q -N 3 --ntasks-per-node 2 -c 3 mpiexec -v sh -c '
        echo $VERBATIM_RANK:$SLURMD_NODENAME:$SLURM_CPUS_ON_NODE:$SLURM_CPUS_PER_TASK$PMI_FD' | sort | xargs"#)?;
    mentions(&outcome, &outcome.stderr, &["node2: started by srun"])?;
    prints(outcome, "0:node0:6:3 1:node0:6:3 2:node1:6:3 3:node1:6:3 4:node2:6:3 5:node2:6:3\n")?;

    let batch = r#"head -c 1000000 /dev/urandom >bytes; export WHERE
        sbatch -Q -N 3 -o log --wrap 'mpiexec sh -c "$WHERE" | sort | xargs
            mpiexec -host node2,node1 cat <bytes | cmp - bytes; touch done' >/dev/null
        await 1 done; cat log"#;
    prints(run(batch)?, "0:node0 1:node1 2:node2\n")?;

    let outcome = run(r#"salloc -Q -N 3 mpiexec -n 2 sh -c "$STUBBORN" : sh -c '
        until [ -e ready.0 -a -e ready.1 ]; do sleep 0.02; done; exit 7'"#)?;
    fails(&outcome, 7, &["rank 2 (sh) on node2"])?;

    // The ranks are one job by mpiexec's ticket, whatever Slurm would offer them.
    workshop.build(&mut mpicc(), &program("fail.c"))?;
    prints(run("SLURM_MPI_TYPE=pmi2 salloc -Q -N 2 mpiexec -ppn 2 ./fail never | wc -l")?, "4\n")?;

    workshop.build(&mut mpicc(), &program("jobs.c"))?;
    let spawn = "VERBATIM_NETWORK=tcp salloc -Q -N 3 mpiexec -n 1 ./jobs spawn 2 where | sort";
    prints(run(spawn)?, "child 0 of 2 on node1 in 3\nchild 1 of 2 on node2 in 3\n")?;

    let outcome = run("salloc -Q -N 2 mpiexec -host node1 --prefix /absent true")?;
    fails(&outcome, 1, &["on node1", "install this version"])?;

    // The allocation outlives mpiexec, so that it is not Slurm that cleans up.
    let outcome = run(r#"rm ready.*; export -f await; export STUBBORN; salloc -Q -N 2 bash -c '
        mpiexec sh -c "$STUBBORN" & await 2 "ready.*"; kill -KILL $!
        while [ -e /proc/$(cat ready.0) -o -e /proc/$(cat ready.1) ]; do sleep 0.02; done'"#)?;
    ensure!(outcome.code() == Some(0), "{outcome}");
    Ok(())
}
