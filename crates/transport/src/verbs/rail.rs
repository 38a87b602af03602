//! One port, with the domain, completion queue and registration cache that serve it.

use std::cell::{Cell, OnceCell, RefCell};

use sys::verbs::{self, Completion, CompletionChannel, CompletionQueue, Domain};
use sys::verbs::{Gid, GlobalRoute, Mtu, Path, Retries, SharedQueue};

use super::cache::Cache;
use super::plan::Plan;
use super::pools::Pools;
use super::send::STRIPE_END;
use super::survey::{Fabric, Port};

/// Completions taken in one poll.
const BATCH: usize = 32;
/// Ends of stripes that can arrive between two polls. The adapters retry any more.
const STRIPE_ENDS: u32 = 64;
/// RDMA reads in flight on a connection. A port that cannot serve so many is never read from.
pub const READS: u8 = 8;

/// How a peer's device reaches a port.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Address {
    pub lid: u16,
    pub gid: Gid,
    pub mtu: Mtu,
    /// Whether its packets need a global route.
    pub global: bool,
}

/// What a port other than the first needs to carry frames. The queue is dropped before the memory.
pub struct Standby {
    pub receives: SharedQueue,
    pub pools: Pools,
}

pub struct Rail {
    pub port: Port,
    standby: OnceCell<Standby>,
    pub cache: RefCell<Cache>,
    /// Receives for the ends of stripes. The port that carries the frames has none.
    pub stripe_ends: Option<SharedQueue>,
    pub completions: CompletionQueue,
    pub room: RefCell<[Completion; BATCH]>,
    pub channel: CompletionChannel,
    pub domain: Domain,
    /// Whether the next completion will wake the channel.
    pub armed: Cell<bool>,
    pub is_down: Cell<bool>,
    pub has_written: Cell<bool>,
}

impl Rail {
    pub fn new(port: &Port, domain: Domain, cache: Cache, depth: usize) -> verbs::Result<Rail> {
        let channel = CompletionChannel::new(domain.context())?;
        Ok(Rail {
            port: port.clone(),
            standby: OnceCell::new(),
            cache: RefCell::new(cache),
            stripe_ends: None,
            completions: CompletionQueue::new(domain.context(), depth as u32, Some(&channel))?,
            room: RefCell::default(),
            channel,
            domain,
            armed: Cell::new(false),
            is_down: Cell::new(false),
            has_written: Cell::new(false),
        })
    }

    /// Makes this a port that carries only stripes. Its completion queue has `room` for receives.
    pub fn for_stripes(mut self, room: usize) -> verbs::Result<Rail> {
        let depth = STRIPE_ENDS.min(room as u32);
        self.stripe_ends = Some(SharedQueue::new(&self.domain, depth)?);
        (0..depth).try_for_each(|_| self.await_stripe_end())?;
        Ok(self)
    }

    pub fn make_standby(&self, plan: Plan, ranks: usize) -> verbs::Result<()> {
        if self.standby.get().is_some() {
            return Ok(());
        }
        // The ends of stripes have their share of the completion queue.
        let receives = plan.receives.saturating_sub(STRIPE_ENDS as usize).max(plan.window);
        let pools = Pools::new(&self.domain, Plan { receives, rings: 0, ..plan }, ranks)?;
        let standby = Standby { receives: SharedQueue::new(&self.domain, receives as u32)?, pools };
        let Standby { receives: queue, pools } = self.standby.get_or_init(|| standby);
        // SAFETY: each buffer is posted once, and the fields' order drops the queue before the pools.
        (0..receives as u64).try_for_each(|buffer| unsafe { pools.post_receive(queue, buffer) })
    }

    pub fn standby(&self) -> &Standby {
        self.standby.get().expect("it is made before a link moves here")
    }

    pub fn await_stripe_end(&self) -> verbs::Result<()> {
        self.stripe_ends.iter().try_for_each(|queue| queue.post_empty(STRIPE_END))
    }

    pub fn shares_device(&self, other: &Rail) -> bool {
        self.port.device == other.port.device
    }

    pub fn reads(&self) -> u8 {
        READS.min(self.port.limits.max_reads)
    }

    pub fn describe(&self) -> String {
        let (port, cache) = (&self.port, self.cache.borrow());
        format!("{port} ({}; registration cache: {})", port.fabric, cache.mechanism())
    }

    pub fn address(&self) -> Address {
        let Port { fabric, attributes, gid, .. } = &self.port;
        let global = *fabric != Fabric::InfiniBand || attributes.needs_global_route;
        Address { lid: attributes.lid, gid: gid.gid, mtu: attributes.mtu, global }
    }

    /// `packets` has the first packet numbers: ours, then the peer's.
    pub fn path_to(&self, to: Address, pair: u32, packets: [u32; 2], service_level: u8) -> Path {
        let from = self.address();
        let route = GlobalRoute {
            local_gid_index: self.port.gid.index,
            remote_gid: to.gid,
            traffic_class: self.traffic_class(service_level),
        };
        Path {
            port: self.port.number,
            pkey_index: self.port.pkey_index,
            service_level,
            mtu: from.mtu.min(to.mtu),
            remote_lid: to.lid,
            global: (from.global || to.global).then_some(route),
            remote_queue_pair: pair,
            first_sent: packets[0],
            first_received: packets[1],
            reads: self.reads(),
            retries: Retries::default(),
        }
    }

    /// On Ethernet the level is a priority, which an IP header has in its top three bits.
    pub fn traffic_class(&self, service_level: u8) -> u8 {
        if self.port.fabric == Fabric::InfiniBand { 0 } else { (service_level & 7) << 5 }
    }

    /// What to check when packets get no answer.
    pub fn suspects(&self) -> String {
        let port = &self.port;
        match port.fabric {
            _ if self.is_down.get() => format!("check the cable and switch: {port} has gone down"),
            Fabric::InfiniBand => format!(
                "check that {port} and the peer's port are cabled to one fabric \
                 (VERBATIM_VERBS_PORTS), and that it has this partition and service level"
            ),
            Fabric::Roce => format!(
                "check that {} reaches the peer's RDMA address (VERBATIM_VERBS_PORTS, \
                 VERBATIM_VERBS_GID_INDEX), and the switches' MTU and flow control",
                port.gid.gid.ip()
            ),
            Fabric::Iwarp => format!("check the route and firewall between {port} and the peer"),
        }
    }
}
