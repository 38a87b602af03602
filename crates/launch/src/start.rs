//! Starts this host's ranks, each with its ticket, its pipes and its CPUs.

use std::collections::VecDeque;
use std::io::{self, PipeReader};
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::process::{Command, Stdio};

use boot::Error;
use boot::protocol::{TICKET_VARIABLE, Ticket};
use rustix::io::Errno;
use sys::process::{self, Pid, Spawner};

use crate::failure::{Failure, GENERAL, NOT_EXECUTABLE, NOT_FOUND};
use crate::hosts::Host;
use crate::program::Program;
use crate::tree::{Briefing, Seat};

/// Two output pipes and a socket. A rank inside a wrapper script keeps a second socket open.
const DESCRIPTORS_PER_RANK: u64 = 3;
/// The supervisor's own, and those that are open only while one rank starts or joins.
const SPARE_DESCRIPTORS: u64 = 32;

pub(crate) struct Started {
    pub rank: usize,
    pub pid: Pid,
    pub door: OwnedFd,
    /// Its standard output and standard error.
    pub output: [PipeReader; 2],
}

pub(crate) struct Starter<'a> {
    briefing: &'a Briefing,
    host: &'a Host,
    programs: Vec<Result<Program, Failure>>,
    spawner: Spawner,
    /// The ranks of the job, and those of this host.
    size: usize,
    count: usize,
    universe: usize,
    waiting: VecDeque<Seat>,
    /// The started ranks, each with its program's number, until that program has been examined.
    unexamined: Vec<(usize, usize)>,
    /// Rank 0's standard input, unless that is the agent's own.
    input: Option<PipeReader>,
}

impl<'a> Starter<'a> {
    pub fn new(
        briefing: &'a Briefing,
        host: &'a Host,
        programs: Vec<Result<Program, Failure>>,
        spawner: Spawner,
    ) -> Self {
        let (size, count, universe, waiting, unexamined, input) = Default::default();
        Self {
            briefing,
            host,
            programs,
            spawner,
            size,
            count,
            universe,
            waiting,
            unexamined,
            input,
        }
    }

    pub fn assign(
        &mut self,
        (size, universe): (usize, usize),
        seats: Vec<Seat>,
        input: Option<PipeReader>,
    ) -> Result<(), Failure> {
        let needed = seats.len() as u64 * DESCRIPTORS_PER_RANK + SPARE_DESCRIPTORS;
        if self.spawner.descriptor_limit() < needed {
            return Err(out_of_descriptors(seats.len()));
        }
        (self.size, self.count, self.waiting, self.input) =
            (size, seats.len(), seats.into(), input);
        self.universe = universe;
        Ok(())
    }

    pub fn has_waiting(&self) -> bool {
        !self.waiting.is_empty()
    }

    pub fn cancel(&mut self) {
        self.waiting.clear();
    }

    pub fn start_next(&mut self) -> Option<Result<Started, Failure>> {
        // A rank that is bound to this CPU alone would hold up the starting of the others.
        let here = rustix::thread::sched_getcpu();
        let is_elsewhere = |seat: &Seat| seat.cpus.as_ref().is_none_or(|cpus| *cpus != [here]);
        let seat = self.waiting.remove(self.waiting.iter().position(is_elsewhere).unwrap_or(0))?;
        self.unexamined.push((seat.rank, seat.appnum));
        let input = match seat.rank {
            0 => self.input.take().map_or_else(Stdio::inherit, Stdio::from),
            _ => Stdio::null(),
        };
        Some(match self.programs.get(seat.appnum)? {
            Ok(program) => {
                self.spawn(&seat, program, input).map_err(|why| self.explain(&seat, &why))
            }
            Err(failure) => Err(failure.clone()),
        })
    }

    /// What `rank` needs and Verbatim lacks. Finding out is slow, so it is told once for a program.
    pub fn lack(&mut self, rank: usize) -> Option<Failure> {
        let &(_, appnum) = self.unexamined.iter().find(|started| started.0 == rank)?;
        self.unexamined.retain(|started| started.1 != appnum);
        self.programs[appnum].as_ref().ok()?.lack(&self.briefing.recipes[appnum])
    }

    /// Starts the launcher of a spawned job. Its door is its channel already.
    pub fn start_launcher(&self, number: usize) -> io::Result<Started> {
        let (channel, theirs) = UnixStream::pair()?;
        let [(stdout, its_stdout), (stderr, its_stderr)] = [io::pipe()?, io::pipe()?];
        let mut command = Command::new(process::OWN_PROGRAM);
        command.arg0("verbatim").arg("spawn");
        command.stdin(OwnedFd::from(theirs)).stdout(its_stdout).stderr(its_stderr);
        let pid = self.spawner.spawn_detached(command)?;
        Ok(Started { rank: number, pid, door: channel.into(), output: [stdout, stderr] })
    }

    fn spawn(&self, seat: &Seat, program: &Program, input: Stdio) -> io::Result<Started> {
        let Self { briefing, spawner, .. } = self;
        let (door, ranks_door) = process::packet_pair()?;
        let (stdout, ranks_stdout) = io::pipe()?;
        let (stderr, ranks_stderr) = io::pipe()?;
        let ticket = Ticket {
            job: briefing.job,
            rank: seat.rank as u32,
            size: self.size as u32,
            appnum: seat.appnum as u32,
            door: spawner.name_of(ranks_door.as_fd())?,
            universe: self.universe.try_into().unwrap_or(u32::MAX),
            parent: briefing.parent,
        };
        let recipe = &briefing.recipes[seat.appnum];
        let mut command = Command::new(&program.file);
        command
            .arg0(&recipe.name)
            .args(&recipe.arguments)
            .env_clear()
            .envs(&program.environment)
            .env(TICKET_VARIABLE, ticket.to_string())
            .stdin(input)
            .stdout(ranks_stdout)
            .stderr(ranks_stderr);
        program.tell_position(&mut command, seat, self.size);
        if let Some(directory) = &program.directory {
            command.current_dir(directory);
        }
        let pid = spawner.spawn(command, ranks_door.as_fd(), seat.cpus.as_deref())?;
        Ok(Started { rank: seat.rank, pid, door, output: [stdout, stderr] })
    }

    fn explain(&self, Seat { rank, appnum, .. }: &Seat, cause: &io::Error) -> Failure {
        let (name, host) = (self.briefing.recipes[*appnum].name.display(), &self.host.login.name);
        let error = Error::new(format!("cannot start rank {rank} ({name}) on {host}: {cause}"));
        match Errno::from_io_error(cause) {
            Some(Errno::MFILE) => out_of_descriptors(self.count),
            Some(Errno::NOENT) => {
                let help = "the file exists, but not its interpreter: check its `#!` line";
                Failure::new(NOT_FOUND, error.with_help(help))
            }
            Some(Errno::AGAIN | Errno::NOMEM) => {
                let help = "start fewer ranks, or raise the limit on processes (`ulimit -u`)";
                Failure::new(GENERAL, error.with_help(help))
            }
            _ => Failure::new(NOT_EXECUTABLE, error),
        }
    }
}

pub(crate) fn out_of_descriptors(ranks: usize) -> Failure {
    let (ranks, host) = (ranks as u64, sys::host::name());
    let enough = ranks * (DESCRIPTORS_PER_RANK + 1) + SPARE_DESCRIPTORS;
    let error =
        Error::new(format!("mpiexec may not open enough files for {ranks} ranks on {host}"));
    let help = format!("raise the hard limit (`ulimit -Hn`) to {enough}, or start fewer ranks");
    Failure::new(GENERAL, error.with_help(help))
}
