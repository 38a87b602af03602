//! Asking this host's ranks what they are doing.

use std::time::Instant;

use status::{Absence, Address, Doing, Inquiry, JobKey, Standing};

use super::Supervisor;
use crate::head::Phase;
use crate::tree::Report;

impl Supervisor<'_> {
    pub(super) fn inquire(&mut self, size: usize) {
        // A rank may be a script, so its MPI process is found by the name of its hatch.
        let mut hatches = Address::all().unwrap_or_default();
        hatches.retain(|it| it.job == JobKey::new(self.job) && it.size as usize == size);
        let mut asked = Vec::new();
        for (rank, phase, is_running) in self.ranks.phases() {
            let rank = rank as u32;
            let absence = match (hatches.iter().find(|it| it.rank == Some(rank)), phase) {
                _ if !is_running => Absence::Exited,
                (_, Phase::Finalised) => Absence::Finalised,
                (None, _) => Absence::NotJoined,
                (Some(&hatch), _) => {
                    asked.push(hatch);
                    continue;
                }
            };
            let (host, doing) = (String::new(), Doing::Elsewhere(absence));
            self.reports.push(Report::Standing(Box::new(Standing { rank, host, doing })));
        }
        self.inquiry = Some(Inquiry::start(asked));
    }

    /// Says when to look again.
    pub(super) fn advance_inquiry(&mut self, now: Instant) -> Option<Instant> {
        let Some(standings) = self.inquiry.as_mut()?.poll() else {
            return Some(now + Inquiry::PAUSE);
        };
        self.inquiry = None;
        self.reports.extend(standings.into_iter().map(Box::new).map(Report::Standing));
        None
    }
}
