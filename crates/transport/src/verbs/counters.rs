//! What `VERBATIM_COUNTERS` reports. Frames and bytes are counted where they are sent.

use std::cell::Cell;

use super::Verbs;
use crate::net::Counter;

#[derive(Clone, Copy)]
pub enum Count {
    InlineSends,
    RingFrames,
    SrqFrames,
    ZeroCopyBytes,
    BouncedBytes,
    WindowWrittenBytes,
    WindowReadBytes,
    Reconnections,
    ResentFrames,
    RdmacmConnections,
}

#[derive(Default)]
pub struct Counters([Cell<u64>; Count::RdmacmConnections as usize + 1]);

impl Counters {
    #[inline(always)]
    pub fn add(&self, count: Count, amount: usize) {
        self.0[count as usize].update(|total| total + amount as u64);
    }
}

impl Verbs {
    pub(super) fn list_counters(&self) -> Vec<Counter> {
        let get = |count: Count| self.counters.0[count as usize].get();
        let frames = get(Count::RingFrames) + get(Count::SrqFrames);
        let caches = || self.rails.iter().map(|rail| rail.cache.borrow().counters());
        let striped = self.rails[1..].iter().filter(|rail| rail.has_written.get()).count();
        let own = vec![
            ("verbs_inline_sends", get(Count::InlineSends)),
            ("verbs_ring_frames", get(Count::RingFrames)),
            ("verbs_srq_frames", get(Count::SrqFrames)),
            ("verbs_xrc_frames", if self.connector.is_xrc() { frames } else { 0 }),
            ("verbs_zero_copy_bytes", get(Count::ZeroCopyBytes)),
            ("verbs_bounced_bytes", get(Count::BouncedBytes)),
            ("verbs_window_written_bytes", get(Count::WindowWrittenBytes)),
            ("verbs_window_read_bytes", get(Count::WindowReadBytes)),
            ("verbs_cache_hits", caches().map(|cache| cache.hits).sum()),
            ("verbs_cache_invalidations", caches().map(|cache| cache.invalidations).sum()),
            ("verbs_queue_pairs", self.lanes.borrow().len() as u64),
            ("verbs_rdmacm_connections", get(Count::RdmacmConnections)),
            ("verbs_reconnections", get(Count::Reconnections)),
            ("verbs_resent_frames", get(Count::ResentFrames)),
            ("verbs_ports_used", u64::from(frames > 0) + striped as u64),
        ];
        [own, self.side.counters()].concat()
    }
}
