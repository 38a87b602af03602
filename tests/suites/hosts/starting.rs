//! Ranks start on the right hosts, with exactly what they were given.

use std::fs;

use anyhow::{Result, ensure};
use libtest_mimic::Trial;
use xtask::cluster::{Family, Plan, Trouble};
use xtask::packages;

use super::{Site, prints};
use crate::job::mentions;

pub fn tests() -> Vec<Trial> {
    crate::tests![
        agents_start_agents_in_a_tree,
        files_and_programs_choose_their_hosts,
        this_host_and_unused_hosts_need_no_login,
        odd_bytes_arrive_unchanged_under_any_login_shell,
        the_environment_travels_but_for_what_belongs_to_a_host,
        ranks_are_bound_on_their_own_hosts,
        local_ranks_count_within_each_host,
    ]
}

fn agents_start_agents_in_a_tree() -> Result<()> {
    let site = Site::new("tree", &Plan::of(4))?;
    // The far end of each rank's login shows who really started it.
    let outcome = site.run(
        r#"VERBATIM_LAUNCH_FANOUT=2 mpiexec -v -host node0,node1,node2,node3 sh -c '
               echo $(hostname) $(getent hosts ${SSH_CLIENT%% *} 2>&1 | grep -o "node[0-9]" | head -1)
           ' | sort | tail -3"#,
    )?;
    let lines = [
        "node0: this host",
        "node2: started by ssh from node1",
        "node3: started by ssh from node0",
    ];
    mentions(&outcome, &outcome.stderr, &lines)?;
    prints(outcome, "node1 node0\nnode2 node1\nnode3 node0\n")
}

fn files_and_programs_choose_their_hosts() -> Result<()> {
    let site = Site::new("files", &Plan { family: Family::Both, ..Plan::of(3) })?;
    let ipv6 = site.cluster.host(2).addresses()[1];
    let script = format!(
        r#"printf '%s\r\n' "$(id -un)@node1 slots=2 port=22" '[{ipv6}]:1 # IPv6' >hosts
           mpiexec -hostfile hosts --map-by node sh -c "$WHERE" | sort | xargs
           printf 'node2\nnode0\nnode0\n' >pbs
           PBS_NODEFILE=pbs mpiexec sh -c "$WHERE" | sort | xargs
           mkdir only; echo "$WHERE" >only/where; chmod +x only/where
           mpiexec -host node1 -wdir only sh where : -host node0:2 sh -c "$WHERE" | sort | xargs"#
    );
    let expected = "0:node1 1:node2 2:node1\n0:node2 1:node0 2:node0\n0:node1 1:node0 2:node0\n";
    prints(site.run(&script)?, expected)
}

fn this_host_and_unused_hosts_need_no_login() -> Result<()> {
    let troubles = vec![(0, Trouble::NoSshd), (1, Trouble::NoSshd)];
    let site = Site::new("here", &Plan { family: Family::Both, troubles, ..Plan::of(2) })?;
    let [ipv4, ipv6] = site.cluster.host(0).addresses() else { unreachable!() };
    let alias =
        format!(r#"echo {ipv4} head-ib >"$HERE/hosts"; mount --bind "$HERE/hosts" /etc/hosts"#);
    site.administer(0, &alias)?;
    let script =
        format!("mpiexec -n 5 -hosts NODE0,localhost,{ipv4},{ipv6},head-ib,node1 hostname");
    prints(site.run(&script)?, &"node0\n".repeat(5))
}

fn odd_bytes_arrive_unchanged_under_any_login_shell() -> Result<()> {
    packages::install(&["tcsh"])?;
    let site = Site::new("bytes", &Plan::of(3))?;
    let noise = "echo Welcome; echo to this host >/dev/stderr; printf 'no newline'\n";
    site.set_login(1, "/usr/bin/tcsh", (".cshrc", &noise.replace(">/dev/stderr", "")))?;
    site.set_login(2, "/bin/bash", (".bashrc", noise))?;
    let outcome = site.run(
        r#"odd=$'a "b\' $c `d` \\ ! * \n\xff\xc3\xa9'; prefix=$'my "MPI\'s" $dir! (1)'
           mkdir -p "$odd" "$prefix/bin"; cp "$DIST/bin/verbatim" "$prefix/bin"; cd "$odd"
           printf '%s|' "$odd" '' "$odd" "$odd" "$odd" "$PWD" >../expected
           echo 'printf "%s|" "$@" "$A" "$B" "$C" "$(pwd)" >../got.$VERBATIM_RANK' >rank
           A=$odd VERBATIM_LAUNCH_FANOUT=1 "../$prefix/bin/verbatim" mpiexec -x "B=$odd" -genv C "$odd" \
               -host node1,node2 sh rank "$odd" ''"#,
    )?;
    ensure!(outcome.stderr.is_empty(), "{outcome}");
    prints(outcome, "")?;
    let read = |name| fs::read(site.workshop.path(name));
    ensure!([read("got.0")?, read("got.1")?] == [read("expected")?, read("expected")?]);
    Ok(())
}

fn the_environment_travels_but_for_what_belongs_to_a_host() -> Result<()> {
    let site = Site::new("environment", &Plan::of(2))?;
    site.set_login(1, "/bin/bash", (".bashrc", "export LOGIN=login BOTH=login\n"))?;
    // The remote shell is a wrapper, which shows that nothing of the job is on its command line.
    let script = r#"
        echo 'echo "$@" >line; exec ssh "$@"' >rsh
        export VERBATIM_REMOTE_SHELL='sh "rsh"' BOTH=mine DISPLAY=:7 XAUTHORITY=/x TMPDIR=/absent
        mpiexec -host node1 -x XAUTHORITY sh -c 'echo $LOGIN $BOTH ${DISPLAY-no} $XAUTHORITY ${TMPDIR-no}'
        mpiexec -host node1 -genvlist DISPLAY sh -c 'echo ${LOGIN-no} ${BOTH-no} $DISPLAY'
        sed 's/ .*bin.verbatim / /' line"#;
    prints(site.run(script)?, "login mine no /x no\nno no :7\nnode1 agent\n")
}

fn ranks_are_bound_on_their_own_hosts() -> Result<()> {
    let site = Site::new("binding", &Plan::of(2))?;
    let outcome = site.run(
        r#"mpiexec -v -host node0,node1 -ppn 2 --bind-to hwthread sh -c '
               echo rank $VERBATIM_RANK: bound to CPUs $(grep Cpus_allowed_list /proc/$$/status | cut -f2):'"#,
    )?;
    let lines: Vec<_> = outcome.stdout.lines().collect();
    ensure!(lines.len() == 4 && !outcome.stdout.contains(['-', ',']), "{outcome}");
    mentions(&outcome, &outcome.stderr, &lines)
}

fn local_ranks_count_within_each_host() -> Result<()> {
    let script = r#"for order in '' '--rank-by slot'; do
            mpiexec -n 3 -host node0:2,node1:2 --map-by node $order sh -c \
                "$WHERE"':$MPI_LOCALRANKID/$VERBATIM_LOCAL_SIZE' | sort | xargs
        done"#;
    let expected = "0:node0:0/2 1:node1:0/1 2:node0:1/2\n0:node0:0/2 1:node0:1/2 2:node1:0/1\n";
    prints(Site::new("local", &Plan::of(2))?.run(script)?, expected)
}
