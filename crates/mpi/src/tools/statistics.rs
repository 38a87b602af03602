//! What the performance variables measure.

use std::cell::{Ref, RefCell};

use boot::settings::Topic;
use engine::Traffic;

use crate::Mpi;
use crate::constants::PvarClass::{self, Aggregate, Counter, Highwatermark, Level};

#[derive(Clone, Copy)]
enum Gauge {
    Total(fn(&Traffic) -> u64),
    Level(fn(&Traffic) -> u64),
    /// A level, and its peak since the last sample.
    Peak(fn(&Traffic) -> (u64, u64)),
    /// The network's counter of the same name.
    Network,
}

#[derive(Clone, Copy)]
pub(super) struct Statistic {
    pub name: &'static str,
    pub class: PvarClass,
    pub help: &'static str,
    gauge: Gauge,
}

#[rustfmt::skip]
const OF_MESSAGES: [Statistic; 9] = {
    const fn row(name: &'static str, class: PvarClass, gauge: Gauge, help: &'static str) -> Statistic {
        Statistic { name, class, gauge, help }
    }
    [
        row("messages_sent", Counter, Gauge::Total(|it| it.sent.messages),
            "The sends that have been started, the library's own among them."),
        row("bytes_sent", Aggregate, Gauge::Total(|it| it.sent.bytes),
            "The length of the messages whose sends have been started."),
        row("messages_received", Counter, Gauge::Total(|it| it.received.messages),
            "The messages that have been matched with receives, the library's own among them."),
        row("bytes_received", Aggregate, Gauge::Total(|it| it.received.bytes),
            "The length of the messages that have been matched with receives."),
        row("posted_queue_length", Level, Gauge::Level(|it| it.posted.length),
            "The receives that wait for their messages."),
        row("posted_queue_peak", Highwatermark, Gauge::Peak(|it| (it.posted.length, it.posted.peak)),
            "The most receives that have waited for their messages at once."),
        row("unexpected_queue_length", Level, Gauge::Level(|it| it.unexpected.length),
            "The messages that wait for their receives."),
        row("unexpected_queue_peak", Highwatermark, Gauge::Peak(|it| (it.unexpected.length, it.unexpected.peak)),
            "The most messages that have waited for their receives at once."),
        row("unexpected_queue_bytes", Level, Gauge::Level(|it| it.unexpected_bytes),
            "The memory that waiting messages take, of VERBATIM_UNEXPECTED_BUDGET."),
    ]
};

impl Statistic {
    fn of_network(name: &'static str) -> Statistic {
        let class = if name.contains("_bytes") { Aggregate } else { Counter };
        let help = "The network's counter that VERBATIM_COUNTERS prints under this name.";
        Statistic { name, class, help, gauge: Gauge::Network }
    }

    pub fn topic(&self) -> Topic {
        match self.gauge {
            Gauge::Network if self.name.starts_with("verbs") => Topic::Verbs,
            Gauge::Network => Topic::Tcp,
            _ => Topic::Messages,
        }
    }
}

/// A network's counters are added once it has started, so an index keeps its meaning.
pub(super) struct Catalogue(RefCell<Vec<Statistic>>);

impl Default for Catalogue {
    fn default() -> Self {
        Catalogue(RefCell::new(OF_MESSAGES.into()))
    }
}

impl Catalogue {
    pub fn all(&self, mpi: &Mpi) -> Ref<'_, Vec<Statistic>> {
        for (name, _) in mpi.engine.get().map_or(Vec::new(), |engine| engine.network_counters()) {
            if self.0.borrow().iter().all(|known| known.name != name) {
                self.0.borrow_mut().push(Statistic::of_network(name));
            }
        }
        self.0.borrow()
    }
}

/// Everything at one moment. All is 0 until MPI starts.
#[derive(Default)]
pub(super) struct Sample {
    traffic: Traffic,
    network: Vec<(&'static str, u64)>,
}

impl Sample {
    /// Starts the peaks afresh, so every running watermark must see each sample.
    pub fn take(mpi: &Mpi) -> Sample {
        mpi.engine.get().map_or_else(Sample::default, |engine| Sample {
            traffic: engine.take_traffic(),
            network: engine.network_counters(),
        })
    }

    pub fn now(&self, statistic: &Statistic) -> u64 {
        match statistic.gauge {
            Gauge::Total(read) | Gauge::Level(read) => read(&self.traffic),
            Gauge::Peak(read) => read(&self.traffic).0,
            Gauge::Network => {
                self.network.iter().find(|it| it.0 == statistic.name).map_or(0, |it| it.1)
            }
        }
    }

    pub fn peak(&self, statistic: &Statistic) -> Option<u64> {
        let Gauge::Peak(read) = statistic.gauge else { return None };
        Some(read(&self.traffic).1)
    }
}
