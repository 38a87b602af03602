//! Finds out who started this process, and joins that launcher's job.
//!
//! The environment may hold the offers of several launchers, one inside another. The youngest are
//! tried, in the order of [`Offer::ALL`]. A process runs alone only if no launcher has started it,
//! or started only it, or if a rank has started it.

mod heritage;
mod offer;
mod silent;

use std::env;
use std::path::PathBuf;

use heritage::Heritage;
use offer::{Answer, Offer};

use crate::Error;
use crate::launcher::Launcher;
use crate::pmi::Pmi;
use crate::pmix::Pmix;
use crate::protocol::{TICKET_VARIABLE, Ticket};
use crate::settings::{PmiChoice, Settings};

#[derive(Debug)]
pub(crate) enum Origin {
    Singleton,
    Mpiexec(Launcher, Ticket),
    Pmi(Pmi),
    Pmix(Box<Pmix>),
}

/// The settings that joining needs. A fault in any other waits until the job can report it once.
struct Choices {
    pmi: PmiChoice,
    pmix_library: Option<PathBuf>,
}

impl Choices {
    fn from_env() -> Result<Self, Error> {
        let Settings { pmi, pmix_library, .. } =
            Settings::only(|name| name.starts_with("VERBATIM_PMI"))?;
        Ok(Self { pmi, pmix_library })
    }

    fn allow(&self, offer: Offer) -> bool {
        match (offer, self.pmi) {
            (Offer::Ticket, _) | (_, PmiChoice::Auto) => true,
            (Offer::Pmix, choice) => choice == PmiChoice::Pmix,
            (_, choice) => matches!(choice, PmiChoice::Pmi1 | PmiChoice::Pmi2),
        }
    }
}

pub(crate) fn join() -> Result<Origin, Error> {
    let (choices, heritage) = (Choices::from_env()?, Heritage::trace());
    let offers = youngest_offers(&heritage);
    let (mut taken, mut closed) = (false, None);
    for &offer in offers.iter().filter(|&&offer| choices.allow(offer)) {
        // What a rank has left untaken is older than its own offer, unless a descriptor is open.
        if taken && !offer.has_open_descriptor() {
            continue;
        }
        match offer.take(&choices, &heritage)? {
            Answer::Joined(origin) => return Ok(origin),
            Answer::Alone if offer.has_open_descriptor() => return Ok(Origin::Singleton),
            // This may be left over from a shell that `srun` started, so it proves less.
            Answer::Alone if offer == Offer::PmiSocket => {}
            Answer::Alone => return closed.map_or(Ok(Origin::Singleton), Err),
            Answer::Taken => taken = true,
            Answer::Closed(error) => closed = closed.or(Some(error)),
        }
    }
    match (closed, offers.iter().find(|&&offer| !choices.allow(offer))) {
        _ if taken => {}
        (Some(error), _) => return Err(error),
        _ if choices.pmi == PmiChoice::None => {}
        (None, Some(other)) => return Err(not_offered(*other)),
        (None, None) => silent::refuse(&heritage)?,
    }
    Ok(Origin::Singleton)
}

fn youngest_offers(heritage: &Heritage) -> Vec<Offer> {
    let is_current = |offer: &Offer| {
        offer.has_open_descriptor()
            || !heritage.came_through_slurm(offer.variables())
            || offer.is_slurms() && !heritage.is_in_batch_script()
    };
    let mut offers: Vec<_> =
        Offer::ALL.into_iter().filter(|offer| offer.is_made() && is_current(offer)).collect();
    if offers.len() > 1 {
        let age = |offer: &Offer| heritage.age(offer.variables());
        let youngest = offers.iter().map(age).min();
        offers.retain(|offer| Some(age(offer)) == youngest);
    }
    offers
}

fn not_offered(other: Offer) -> Error {
    let offered = if other == Offer::Pmix { "PMIx" } else { "PMI-1 or PMI-2" };
    Error::new(format!("the launcher offers {offered}, and VERBATIM_PMI asks for another protocol"))
        .with_help("unset VERBATIM_PMI, or make the launcher offer that protocol")
}

/// What the tasks of one launch have in common, if the environment tells.
pub(crate) fn launch_name() -> Option<String> {
    let value = |name: &str| env::var(name).unwrap_or_default();
    // Verbatim's mpiexec and Hydra can start many jobs within one step.
    let heritage = Heritage::trace();
    let is_within_step =
        |name: &str| !value(name).is_empty() && !heritage.came_through_slurm(&[name]);
    if [TICKET_VARIABLE, "MPI_LOCALNRANKS"].into_iter().any(is_within_step) {
        return None;
    }
    let names = ["PMIX_NAMESPACE", "SLURM_STEP_ID", "PALS_APID", "FLUX_JOB_ID"].map(value);
    names.iter().any(|name| !name.is_empty()).then(|| value("SLURM_JOB_ID") + &names.join(" "))
}

fn number(variable: &str) -> Option<u32> {
    env::var(variable).ok()?.trim().parse().ok()
}
