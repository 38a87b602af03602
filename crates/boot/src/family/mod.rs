//! A job and all that it spawns: starting more of them, and the names that they publish.
//!
//! Verbatim's mpiexec does both for its ranks. Any other process stands in for it.

mod names;
mod sponsor;

use crate::errand::{Errand, Reply};
use crate::origin::Origin;
use crate::protocol::{MAX_PAYLOAD, Request};
use crate::{Error, Job};
pub use names::{Posting, Scope};
pub use sponsor::{await_spawned_jobs, has_spawned_jobs};

impl Job {
    /// If this job was spawned, whether the parent's root is on this host.
    pub fn parent_is_near(&self) -> Option<bool> {
        let Origin::Mpiexec(_, ticket) = &self.origin else { return None };
        ticket.parent.map(|host| sys::host::identity().is_ok_and(|own| own.digest() == host))
    }

    /// How many processes there are slots for, if that is more than the job has.
    pub fn universe(&self) -> Option<u32> {
        let slots = match &self.origin {
            Origin::Mpiexec(_, ticket) => ticket.universe,
            Origin::Singleton => sponsor::slots(),
            Origin::Pmi(_) | Origin::Pmix(_) => 0,
        };
        (slots > self.size()).then_some(slots)
    }

    /// Runs an errand that has a reply. `id` is the same on the job's ranks, and on no others.
    pub fn ask(&'static self, id: u128, errand: &Errand) -> Result<Reply, Error> {
        if errand.encode().len() > MAX_PAYLOAD / 2 {
            let limit = MAX_PAYLOAD >> 11;
            return Err(Error::new(format!("the arguments and environment exceed {limit} KiB")));
        }
        match (&self.origin, errand) {
            (Origin::Mpiexec(launcher, _), _) => launcher.ask(errand),
            (_, Errand::Spawn(_)) => sponsor::spawn(self, id, errand),
            _ => Ok(names::serve(self, id, errand)),
        }
    }

    /// Runs one that has none. Only a spawned job has any.
    pub fn tell(&self, errand: &Errand) {
        if let Origin::Mpiexec(launcher, _) = &self.origin {
            // If the launcher is gone, so is this process in a moment.
            let _ = launcher.send(&Request::Errand(errand.encode()));
        }
    }
}
