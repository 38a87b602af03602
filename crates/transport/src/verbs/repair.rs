//! Replacing a connection that has failed.
//!
//! ```text
//! each side   stops its queue pairs, and says  Restart, with the port that it would use  ->
//!             once it has said and heard that: connects as at first, over one port
//! ```
//!
//! The frames that are not acknowledged then go again, and their receiver drops those that it has had.
//! A large message that was not all written goes again in frames, which need no keys. Puts and gets
//! are posted again.

use std::rc::Rc;
use std::time::Instant;

use boot::Error;
use proto::Peer;

use super::Verbs;
use super::connect::Record;
use super::counters::Count;
use super::link::{Lane, Link};
use super::receive::Consume;

/// Connections in a row over which nothing was gained.
const MOST_ATTEMPTS: u32 = 8;

/// What is said if the link cannot be repaired.
#[derive(Clone)]
pub struct Cause {
    pub rail: usize,
    pub why: String,
    pub help: String,
}

/// Until both ends have named a port.
pub struct Repair {
    cause: Cause,
    began: Instant,
    ours: Option<usize>,
    theirs: Option<usize>,
}

/// What the end of a poll has to see to, because it cannot be done where it was found.
pub enum Chore {
    Failed(Rc<Lane>, Cause),
    /// A lane that is stopped, and still holds buffers.
    Salvage(Rc<Lane>),
}

impl Verbs {
    #[cold]
    pub(super) fn lane_failed(&self, lane: &Lane, why: String, help: String) {
        if !lane.broken.replace(true) {
            let (cause, lanes) = (Cause { rail: lane.rail, why, help }, self.lanes.borrow());
            self.chores
                .borrow_mut()
                .push(Chore::Failed(lanes[lane.number as usize].clone(), cause));
        }
    }

    #[cold]
    pub(super) fn do_chores(&self, consume: &mut impl Consume) {
        for chore in std::iter::from_fn(|| self.chores.borrow_mut().pop()) {
            match chore {
                Chore::Failed(lane, cause) => {
                    let links = self.side.peers().into_iter().filter_map(|peer| self.link(peer));
                    let uses =
                        |link: &&Link| link.lanes.borrow().iter().any(|it| Rc::ptr_eq(it, &lane));
                    links.filter(uses).for_each(|link| self.begin_repair(link, cause.clone()));
                }
                Chore::Salvage(lane) => {
                    // Its flushed work must not share the completion queue with what replaces it.
                    while self.poll_completions(lane.rail, consume) {}
                    self.stock.borrow_mut().abandon(&mut lane.posted.borrow_mut());
                }
            }
        }
    }

    pub(super) fn begin_repair(&self, link: &Link, cause: Cause) {
        self.interrupt(link, cause);
        self.pursue_repair(link);
    }

    pub(super) fn on_restart(&self, link: &Link, rail: usize) {
        let (why, help) = ("it failed at the other end".into(), "see `dmesg` on both hosts".into());
        self.interrupt(link, Cause { rail: link.home.get(), why, help });
        link.repair.borrow_mut().iter_mut().for_each(|repair| repair.theirs = Some(rail));
        self.pursue_repair(link);
    }

    fn interrupt(&self, link: &Link, cause: Cause) {
        self.moved.set(true);
        // An XRC sender is one way only, and other peers may be using it.
        if !self.connector.is_xrc() || link.lane(0).is_none() {
            self.stop_lanes(link);
        }
        self.connector.forget(link.peer);
        self.side.unconnected.borrow_mut().insert(link.peer);
        link.repair.borrow_mut().get_or_insert_with(|| {
            self.read_mailbox(link);
            let progress =
                (link.outflow.acknowledged(), link.inflow.expected(), self.accesses(link.peer).0);
            let is_fruitless = link.progress.replace(progress) == progress;
            link.attempts.update(|count| if is_fruitless { count + 1 } else { 1 });
            Repair { cause, began: Instant::now(), ours: None, theirs: None }
        });
    }

    fn stop_lanes(&self, link: &Link) {
        for lane in link.lanes.take() {
            link.is_interrupted.set(true);
            lane.broken.set(true);
            // It fails only with its device, which is reported another way.
            let _ = lane.pair.flush();
            self.connector.forget_lane(&lane);
            self.chores.borrow_mut().push(Chore::Salvage(lane));
        }
    }

    /// Names a port once one is up, and connects once the peer has named one too.
    pub(super) fn pursue_repair(&self, link: &Link) {
        let mut held = link.repair.borrow_mut();
        let Some(repair) = held.as_mut().filter(|_| !link.is_lost.get()) else { return };
        let (home, attempts) = (link.home.get(), link.attempts.get());
        if self.side.is_lost(link.peer) {
            return self.give_up(link, &repair.cause, "that rank has gone");
        }
        if repair.ours.is_none() {
            let first = repair.theirs.unwrap_or(home + usize::from(attempts > 1));
            let mut rails = (first..first + link.ports).map(|rail| rail % link.ports);
            repair.ours = rails.find(|&rail| !self.rails[rail].is_down.get());
            let timeout = self.side.timeout();
            match repair.ours {
                // The end that has seen the failure can say more about it.
                Some(_) if attempts > MOST_ATTEMPTS + u32::from(repair.theirs.is_some()) => {
                    let how = format!("{MOST_ATTEMPTS} new connections have failed too");
                    return self.give_up(link, &repair.cause, &how);
                }
                Some(rail) => self.side.say(link.peer, &Record::Restart(rail as u8)),
                None if repair.began.elapsed() < timeout => {}
                None => {
                    let how = format!("no port has come up in {} s", timeout.as_secs());
                    let help = self.rails[home].suspects();
                    return self.give_up(link, &Cause { help, ..repair.cause.clone() }, &how);
                }
            }
        }
        let (Some(ours), Some(theirs)) = (repair.ours, repair.theirs) else { return };
        // Whoever wants to move knows of something wrong with the port in use.
        let rail = [ours, theirs].into_iter().filter(|&rail| rail != home).min().unwrap_or(home);
        *held = None;
        drop(held);
        link.next_home.set(Some(rail));
        self.introduce(link.peer);
    }

    /// The link has its lanes, and may have had others before.
    pub(super) fn finish_repair(&self, link: &Link) {
        if !link.is_interrupted.take() {
            return;
        }
        self.counters.add(Count::Reconnections, 1);
        self.redo_departures(link);
        link.repeats.set(link.kept.borrow().len());
        link.accesses.repeat_all();
        link.inflow.forget_told();
        self.mark_due(link);
    }

    fn give_up(&self, link: &Link, Cause { rail, why, help }: &Cause, how: &str) {
        link.is_lost.set(true);
        self.lose(link.peer, &self.rails[*rail], format!("{why}; {how}"), help);
    }

    /// A window is registered on the first port alone.
    #[cold]
    pub(super) fn refuse_access(&self, peer: Peer) {
        let (name, port) = (self.roster.name(peer), &self.rails[0].port);
        let error = Error::new(format!("cannot reach a window of {name}: {port} has failed"));
        let help = "with VERBATIM_RELIABLE=on, puts and gets go as messages, over any port";
        self.roster.fail(error.with_help(help));
    }
}
