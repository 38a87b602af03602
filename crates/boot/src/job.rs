//! This process's membership of a job, whoever started it.

use std::env;
use std::sync::{Once, OnceLock};

use crate::Error;
use crate::last_words::{linger, print_error, report_once};
use crate::origin::{self, Origin};
use crate::protocol::{self, Request, Ticket};
use crate::settings::{self, Settings};

/// Why this process could not join. A launcher takes a second attempt for a fault in the protocol.
static REFUSAL: OnceLock<Error> = OnceLock::new();
/// Another launcher takes leave of a rank only once.
static FINISHED: Once = Once::new();

/// Join once, and keep the job until [`finish`](Self::finish): to the launcher, dropping it
/// earlier looks like the death of the rank.
#[derive(Debug)]
pub struct Job {
    place: Place,
    pub(crate) origin: Origin,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Place {
    pub rank: u32,
    pub size: u32,
    pub appnum: u32,
}

impl Job {
    /// Joins the job of the launcher that started this process, or else makes a job of one rank.
    pub fn join() -> Result<Self, Error> {
        if let Some(refusal) = REFUSAL.get() {
            return Err(refusal.clone());
        }
        let job =
            Self::from(origin::join().map_err(|error| REFUSAL.get_or_init(|| error).clone())?);
        if !matches!(job.origin, Origin::Singleton) {
            sys::process::line_buffer_c_stdout();
        }
        if job.rank() == 0 {
            job.announce();
        }
        Ok(job)
    }

    /// Says what Verbatim's own mpiexec would have said.
    fn announce(&self) {
        if env::var_os(protocol::TICKET_VARIABLE).is_none() {
            for warning in settings::unknown_names(env::vars_os().map(|(name, _)| name)) {
                print_error(&warning.report("warning"));
            }
        }
        let protocol = match &self.origin {
            Origin::Singleton | Origin::Mpiexec(..) => return,
            Origin::Pmi(pmi) => pmi.version().to_string(),
            Origin::Pmix(pmix) => format!("PMIx, through {}", pmix.library().display()),
        };
        if Settings::from_env().is_ok_and(|settings| settings.verbose) {
            print_error(&format!("verbatim: joined the launcher's job by {protocol}\n"));
        }
    }

    /// A job of one rank, with no launcher.
    pub fn singleton() -> Self {
        Self::from(Origin::Singleton)
    }

    fn from(origin: Origin) -> Self {
        let place = match &origin {
            Origin::Singleton => Place { rank: 0, size: 1, appnum: 0 },
            &Origin::Mpiexec(_, Ticket { rank, size, appnum, .. }) => Place { rank, size, appnum },
            Origin::Pmi(pmi) => pmi.place(),
            Origin::Pmix(pmix) => pmix.place(),
        };
        Self { place, origin }
    }

    pub fn rank(&self) -> u32 {
        self.place.rank
    }

    pub fn size(&self) -> u32 {
        self.place.size
    }

    /// The number by which Verbatim's own mpiexec knows the job, if that has started it.
    pub fn number(&self) -> Option<u128> {
        if let Origin::Mpiexec(_, ticket) = &self.origin { Some(ticket.job) } else { None }
    }

    /// Which of the launcher's `:`-separated programs this rank runs, from 0.
    pub fn appnum(&self) -> u32 {
        self.place.appnum
    }

    /// Gives `mine` to every rank and returns what each gave, by rank. No rank returns before all
    /// have called.
    pub fn exchange(&self, mine: &[u8]) -> Result<Vec<Vec<u8>>, Error> {
        if mine.len() > protocol::MAX_PAYLOAD {
            return Err(Error::new(format!(
                "a rank may exchange {} bytes of start-up data, not {}",
                protocol::MAX_PAYLOAD,
                mine.len()
            )));
        }
        match &self.origin {
            Origin::Singleton => Ok(vec![mine.to_vec()]),
            Origin::Mpiexec(launcher, _) => launcher.exchange(mine, self.size()),
            Origin::Pmi(pmi) => pmi.exchange(mine),
            Origin::Pmix(pmix) => pmix.exchange(mine),
        }
    }

    /// Says that this rank has finalised, so that its exit is no longer a failure.
    pub fn finish(&self) {
        match &self.origin {
            Origin::Singleton => {}
            // If the launcher is gone, nobody is left to tell.
            Origin::Mpiexec(launcher, _) => drop(launcher.send(&Request::Finish)),
            Origin::Pmi(pmi) => FINISHED.call_once(|| pmi.finish()),
            Origin::Pmix(pmix) => FINISHED.call_once(|| pmix.finish()),
        }
    }

    /// Says that this rank may exit with success, or go on. Other launchers have no word for it.
    pub fn pause(&self) {
        if let Origin::Mpiexec(launcher, _) = &self.origin {
            let _ = launcher.send(&Request::Pause);
        }
    }

    /// Says that this rank's exit is a failure again. Other launchers have no word for it.
    pub fn resume(&self) {
        if let Origin::Mpiexec(launcher, _) = &self.origin {
            let _ = launcher.send(&Request::Resume);
        }
    }

    /// Ends the whole job with `status`. Of all the ranks that abort, the first has its `report`
    /// printed on standard error; under another launcher, the first on each host.
    pub fn abort(&self, status: i32, report: &str) -> ! {
        // Only the low byte of a status survives, and a failure must not turn into success.
        let status = if status != 0 && status as u8 == 0 { 1 } else { status as u8 };
        let report = format!("{}\n", report.trim_end_matches('\n'));
        sys::process::flush_c_stdio();
        match &self.origin {
            Origin::Singleton => match REFUSAL.get().and_then(|_| origin::launch_name()) {
                Some(launch) => {
                    report_once(&launch, &report);
                    linger();
                }
                None => print_error(&report),
            },
            Origin::Mpiexec(launcher, _) => {
                if launcher.send(&Request::Abort { status, report: report.clone() }).is_err() {
                    print_error(&report);
                }
            }
            Origin::Pmi(pmi) => {
                report_once(pmi.job_name(), &report);
                if pmi.abort(status) {
                    linger();
                }
            }
            Origin::Pmix(pmix) => {
                report_once(&env::var("PMIX_NAMESPACE").unwrap_or_default(), &report);
                if pmix.abort(status) {
                    linger();
                }
            }
        }
        sys::process::exit_now(status.into())
    }
}
