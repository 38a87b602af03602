//! Spawning: the parent's side, and the children's.

use std::cell::Cell;
use std::env;
use std::os::unix::ffi::OsStringExt;
use std::rc::{Rc, Weak};

use boot::errand::{Command, Errand, Spawn, pack, unpack};
use engine::Peer;

use super::{ask, job, port, quoted};
use crate::comm::{self, Comm, announce};
use crate::constants::{COMM_NULL, COMM_WORLD, Class};
use crate::{Error, ErrorCode, Handle, Mpi, Result};

/// The keys that the launcher acts on.
const HINTS: [&str; 7] =
    ["env", "host", "hostfile", "mpi_initial_errhandler", "path", "soft", "wdir"];

/// One command of a spawn, as the root was given it.
pub struct Program {
    /// The command, and then its arguments.
    pub words: Vec<Vec<u8>>,
    pub maxprocs: i32,
    /// With the name of its argument.
    pub info: (&'static str, Handle),
}

pub(super) struct Parent {
    comm: Weak<Comm>,
    group: Rc<[Peer]>,
    is_detached: Cell<bool>,
}

impl Parent {
    /// Lets the launcher know that this job's failure need no longer end the parent.
    pub fn report_if_detached(&self, mpi: &Mpi) {
        let is_connected = self.group.iter().any(|&peer| mpi.engine().reaches(peer));
        if !is_connected && !self.is_detached.replace(true) {
            job(mpi).tell(&Errand::Detached);
        }
    }
}

/// `programs` matters only at the root.
pub fn comm_spawn(
    mpi: &'static Mpi,
    programs: impl FnOnce() -> Result<Vec<Program>>,
    root: i32,
    comm: &Rc<Comm>,
    errcodes: &mut Vec<(ErrorCode, usize)>,
) -> Result<Handle> {
    let leader = port::check_root(comm, root)?;
    let (mut asked, mut started) = (None, None);
    if comm.channel.rank() == leader {
        let spawn = programs().and_then(|programs| describe(mpi, programs));
        started = spawn.as_ref().ok().map(|spawn| start(mpi, spawn));
        asked = Some(
            spawn.map(|spawn| tally(&spawn, started.as_ref().and_then(|it| it.as_ref().ok()))),
        );
    }
    let counts = unpack(&announce(mpi, comm, leader, asked)?).unwrap_or_default();
    let intercomm = port::meet(mpi, comm, root, Class::Spawn, || {
        let reply = started.expect("the root has tried")?;
        port::connect(mpi, &reply[0], None).map_err(|error| error.of_class(Class::Spawn))
    });
    let failed = ErrorCode::Class(Class::Spawn);
    let codes = [if intercomm.is_ok() { ErrorCode::Success } else { failed }, failed];
    *errcodes = codes.into_iter().cycle().zip(counts.iter().map(|it| number(it))).collect();
    intercomm
}

fn describe(mpi: &Mpi, programs: Vec<Program>) -> Result<Spawn> {
    let command = |Program { words, maxprocs, info }| {
        let negative = |_| Error::negative(Class::Arg, "maxprocs", i64::from(maxprocs));
        let info = mpi.infos.get_unless_null(info.0, info.1)?.unwrap_or_default();
        let hint = |key: &&str| Some((key.as_bytes().to_vec(), info.get(key.as_bytes())?));
        let hints = HINTS.iter().filter_map(hint).collect();
        Ok(Command { words, maxprocs: usize::try_from(maxprocs).map_err(negative)?, hints })
    };
    let commands: Vec<_> = programs.into_iter().map(command).collect::<Result<_>>()?;
    if commands.iter().all(|command| command.maxprocs == 0) {
        return Err(Error::new(Class::Arg, "count and maxprocs ask for no process")
            .help("spawn at least one"));
    }
    let variables = env::vars_os().map(|(name, value)| (name.into_vec(), value.into_vec()));
    Ok(Spawn {
        commands,
        environment: variables.collect(),
        directory: sys::host::working_directory().unwrap_or_else(|| "/".into()).into_vec(),
        host: sys::host::identity().map_or(0, |identity| identity.digest()),
    })
}

/// Returns once the children wait at their port, with the reply of [`Errand::Started`].
fn start(mpi: &Mpi, spawn: &Spawn) -> Result<Vec<Vec<u8>>> {
    let reply = ask(mpi, &Errand::Spawn(spawn.clone()));
    reply.map_err(|report| {
        let report = report.strip_prefix("error: ").unwrap_or(&report);
        let (cause, help) = report.rsplit_once("  help: ").unwrap_or((report, ""));
        let name = quoted(&spawn.commands[0].words[0]);
        let others = if spawn.commands.len() > 1 { " and the other commands" } else { "" };
        let error = Error::new(Class::Spawn, format!("cannot start {name}{others}")).detail(cause);
        help.lines().next().into_iter().fold(error, Error::help)
    })
}

/// For each command, how many of its processes have started, and how many have not.
fn tally(spawn: &Spawn, reply: Option<&Vec<Vec<u8>>>) -> Vec<u8> {
    let counts = spawn.commands.iter().enumerate().flat_map(|(index, command)| {
        let started = reply.and_then(|reply| reply.get(1 + index)).map_or(0, |it| number(it));
        [started, command.maxprocs - started]
    });
    pack(counts.map(|count| count.to_string()))
}

fn number(decimal: &[u8]) -> usize {
    String::from_utf8_lossy(decimal).parse().unwrap_or(0)
}

/// For `MPI_Init`, once there is a world. It does nothing unless the job was spawned.
pub(crate) fn meet_parent(mpi: &'static Mpi) -> Result<()> {
    let Some(is_near) = job(mpi).parent_is_near() else { return Ok(()) };
    let world = mpi.comms.get("comm", COMM_WORLD)?;
    let handle = port::meet(mpi, &world, 0, Class::Spawn, || {
        let name = port::open(mpi, is_near)?;
        job(mpi).tell(&Errand::Ready { port: name.clone() });
        let line = port::accept(mpi, &name, Some(port::usual_timeout(mpi)));
        port::close_port(mpi, &name).and(line)
    })?;
    job(mpi).tell(&Errand::Attached);
    let parent = mpi.comms.get("parent", handle)?;
    comm::comm_set_name(mpi, &parent, b"MPI_COMM_PARENT")?;
    let (comm, group) = (Rc::downgrade(&parent), parent.channel.peers().clone());
    mpi.dynamic.parent.get_or_init(|| Parent { comm, group, is_detached: Cell::new(false) });
    Ok(())
}

pub fn comm_get_parent(mpi: &Mpi) -> Result<Handle> {
    // A request may keep it after the program has freed it.
    let is_unfreed = |parent: &Rc<Comm>| {
        mpi.comms.get("parent", parent.handle()).is_ok_and(|it| Rc::ptr_eq(&it, parent))
    };
    let parent = mpi.dynamic.parent.get().and_then(|parent| parent.comm.upgrade());
    Ok(parent.filter(is_unfreed).map_or(COMM_NULL, |parent| parent.handle()))
}
