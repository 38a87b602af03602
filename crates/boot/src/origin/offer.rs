//! The ways into a job that the environment can offer, and what comes of taking one up.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::os::fd::RawFd;
use std::{env, io, mem};

use sys::process::{Beacon, Inherited};
use sys::streams::{claim_socket, is_inherited_socket};

use super::heritage::Heritage;
use super::silent::STEP_TASKS;
use super::{Choices, Origin, number};
use crate::Error;
use crate::launcher::Launcher;
use crate::pmi::{Dialect, Pmi, Version};
use crate::pmix::Pmix;
use crate::protocol::{TICKET_VARIABLE, Ticket};
use crate::settings::PmiChoice;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Offer {
    Ticket,
    PmiSocket,
    PmiPort,
    Pmix,
}

pub(super) enum Answer {
    Joined(Origin),
    /// The job has one rank. The launcher is left alone, so a task can run many programs.
    Alone,
    /// A rank has taken the offer, and has started this program.
    Taken,
    /// The descriptor that the offer names is gone.
    Closed(Error),
}

impl Offer {
    /// Those that come with a descriptor are first: while it is open, they cannot be left over.
    pub(super) const ALL: [Offer; 4] = [Self::Ticket, Self::PmiSocket, Self::PmiPort, Self::Pmix];

    /// The first makes the offer, and the rest tell it from another launcher's.
    pub(super) fn variables(self) -> &'static [&'static str] {
        match self {
            Self::Ticket => &[TICKET_VARIABLE],
            Self::PmiSocket => &["PMI_FD", "PMI_RANK", "PMI_SIZE"],
            Self::PmiPort => &["PMI_PORT", "PMI_ID"],
            Self::Pmix => &["PMIX_NAMESPACE", "PMIX_RANK", "PMIX_SERVER_URI2", "PMIX_SERVER_URI4"],
        }
    }

    pub(super) fn is_made(self) -> bool {
        env::var_os(self.variables()[0]).is_some_and(|value| !value.is_empty())
    }

    pub(super) fn has_open_descriptor(self) -> bool {
        match self {
            // Forgetting the door leaves it open.
            Self::Ticket => {
                ticket().is_ok_and(|t| Inherited::claim(t.door).map(mem::forget).is_some())
            }
            Self::PmiSocket => number("PMI_FD").is_some_and(|fd| is_inherited_socket(fd as RawFd)),
            Self::PmiPort | Self::Pmix => false,
        }
    }

    /// Whether the variables agree with those of the Slurm step that this process is in.
    pub(super) fn is_slurms(self) -> bool {
        let agree = |ours, slurms| number(ours).is_some_and(|value| number(slurms) == Some(value));
        match self {
            Self::PmiSocket => agree("PMI_RANK", "SLURM_PROCID") && agree("PMI_SIZE", STEP_TASKS),
            Self::Pmix => {
                let namespace = env::var("PMIX_NAMESPACE").unwrap_or_default();
                let job_and_step = namespace.strip_prefix("slurm.pmix.");
                let step = job_and_step.and_then(|ids| ids.rsplit('.').next()?.parse().ok());
                step.is_some()
                    && step == number("SLURM_STEP_ID")
                    && agree("PMIX_RANK", "SLURM_PROCID")
            }
            Self::Ticket | Self::PmiPort => false,
        }
    }

    pub(super) fn take(self, choices: &Choices, heritage: &Heritage) -> Result<Answer, Error> {
        match self {
            Self::Ticket => take_ticket(),
            Self::PmiSocket => take_socket(choices, heritage),
            Self::Pmix if self.is_slurms() && number(STEP_TASKS) == Some(1) => Ok(Answer::Alone),
            _ if !self.reserve() => Ok(Answer::Taken),
            Self::PmiPort => {
                let address = env::var("PMI_PORT").unwrap_or_default();
                let pmi = Pmi::dial(
                    &address,
                    dialect(choices, heritage),
                    required("PMI_ID", "PMI_PORT")?,
                )?;
                Ok(Answer::Joined(Origin::Pmi(pmi)))
            }
            Self::Pmix => {
                let pmix = Pmix::connect(choices.pmix_library.as_deref(), &self.task_name())?;
                Ok(Answer::Joined(Origin::Pmix(pmix.into())))
            }
        }
    }

    /// Any process can dial a server, and one that did so in a rank's name would wreck the job. So
    /// the first holds a name made from the offer, for as long as it lives.
    fn reserve(self) -> bool {
        let held = Beacon::raise(&self.task_name());
        !held.map(mem::forget).is_err_and(|error| error.kind() == io::ErrorKind::AddrInUse)
    }

    /// It depends on the server's address, so what a killed job leaves matches no later one.
    fn task_name(self) -> String {
        let mut hasher = DefaultHasher::new();
        self.variables().iter().for_each(|name| env::var_os(name).hash(&mut hasher));
        format!("verbatim-joined-{:016x}", hasher.finish())
    }
}

fn ticket() -> Result<Ticket, Error> {
    env::var_os(TICKET_VARIABLE).unwrap_or_default().to_string_lossy().parse()
}

fn take_ticket() -> Result<Answer, Error> {
    let was_open = Offer::Ticket.has_open_descriptor();
    let ticket = ticket()?;
    match Launcher::connect(&ticket) {
        Ok(Some(launcher)) => Ok(Answer::Joined(Origin::Mpiexec(launcher, ticket))),
        Ok(None) => Ok(Answer::Taken),
        Err(error) if was_open => Err(error),
        Err(error) => Ok(Answer::Closed(error)),
    }
}

fn take_socket(choices: &Choices, heritage: &Heritage) -> Result<Answer, Error> {
    let descriptor = required("PMI_FD", "PMI_FD")?;
    let (rank, size) = (required("PMI_RANK", "PMI_FD")?, required("PMI_SIZE", "PMI_FD")?);
    if size == 1 {
        return Ok(Answer::Alone);
    }
    // Hydra's variables are the same in every job, so a rank's programs know it by its group.
    let beacon = |group| format!("verbatim-joined-group-{group}-{rank}");
    if let Some(socket) = claim_socket(descriptor as RawFd) {
        heritage.groups().take(1).flat_map(|own| Beacon::raise(&beacon(own))).for_each(mem::forget);
        let pmi = Pmi::inherit(socket, dialect(choices, heritage), rank, size)?;
        return Ok(Answer::Joined(Origin::Pmi(pmi)));
    }
    if heritage.groups().any(|group| Beacon::is_raised(&beacon(group))) {
        return Ok(Answer::Taken);
    }
    let closed = Error::new(format!(
        "rank {rank} cannot reach its launcher: PMI_FD={descriptor} was closed before the \
         program started"
    ));
    Ok(Answer::Closed(closed.with_help(
        "make the wrapper that starts the program keep its descriptors open (in Python, \
         close_fds=False), or set VERBATIM_PMI=none to run it as a job of one rank",
    )))
}

/// Every server speaks PMI-1. All the tasks of a Slurm step must choose the same version.
fn dialect(choices: &Choices, heritage: &Heritage) -> Dialect {
    let is_set = |name| env::var_os(name).is_some();
    let is_current = |name| is_set(name) && !heritage.came_through_slurm(&[name]);
    let is_hydra = is_current("MPI_LOCALNRANKS") || is_set("PMI_PORT");
    match choices.pmi {
        PmiChoice::Pmi1 => Dialect::plain(Version::One),
        _ if is_set("PMI_JOBID") && is_set(STEP_TASKS) && !is_hydra => Dialect::SLURM,
        PmiChoice::Pmi2 => Dialect::plain(Version::Two),
        _ => Dialect::plain(Version::One),
    }
}

fn required(name: &str, offer: &str) -> Result<u32, Error> {
    number(name).ok_or_else(|| {
        let value = env::var_os(name).unwrap_or_default();
        Error::new(format!("{name}={value:?} is not the number that a launcher would have set"))
            .with_help(format!(
                "leave the launcher's variables alone, or unset {offer} if there is no launcher"
            ))
    })
}
