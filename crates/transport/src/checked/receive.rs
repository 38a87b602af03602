//! Checking the frames that arrive, and passing them on in their order.

use std::ops::ControlFlow;

use data::{Buffer, Scratch};
use proto::{Header, Peer, TransferId};

use super::frame::{Meaning, Signal, Suspect};
use super::pair::{SHORT_BODY, WINDOW};
use super::{Checker, room};
use crate::net::Event;

impl Checker {
    /// Offers `take` a frame that is short, right, and the only one to pass on. If that gives
    /// nothing, nothing has changed.
    #[inline(always)]
    pub fn offer_short<R>(
        &self,
        from: Peer,
        header: &Header,
        body: Buffer<'_>,
        take: impl FnOnce(&Header, Buffer<'_>) -> Option<R>,
    ) -> Option<R> {
        let (frame, mut copy) =
            (Suspect::new(header, body.if_short(SHORT_BODY)?)?, [0u8; SHORT_BODY]);
        let (payload, stamp) =
            (Buffer::from_slice(&mut copy[..frame.payload.len()]), frame.stamp());
        let Meaning::Protocol(header) = frame.meaning()? else { return None };
        if !frame.check_into(payload) {
            return None;
        }
        self.update(
            from,
            #[inline(always)]
            |pair| {
                if stamp.number != pair.expected || !pair.early.is_empty() {
                    return None;
                }
                let taken = take(&header, payload)?;
                pair.record_taken(payload.len());
                pair.acknowledge(stamp.expected);
                Some(taken)
            },
        )
    }

    /// Acts on a frame of the wire below. `consume` may send.
    pub fn on_frame(
        &self,
        from: Peer,
        header: &Header,
        body: Buffer<'_>,
        mut consume: impl FnMut(Event<'_>) -> ControlFlow<()>,
    ) -> ControlFlow<()> {
        let mut inspected = self.inspected.borrow_mut();
        let Some((frame, meaning, copy)) = self.check(from, header, body, &mut inspected) else {
            self.record_damage(from);
            return ControlFlow::Continue(());
        };
        let stamp = frame.stamp();
        let is_next = self.update(from, |pair| {
            pair.acknowledge(stamp.expected);
            match (meaning, usize::from(stamp.number.wrapping_sub(pair.expected)), copy) {
                (Meaning::Own(Signal::Acknowledgement, _), ..) => {}
                (Meaning::Own(Signal::Ask, _), ..) => pair.on_ask(),
                (Meaning::Own(Signal::Tell, _), ..) => pair.on_tell(stamp.number),
                (_, 0, _) => return true,
                (_, ..WINDOW, Some(copy)) => {
                    let kept = Scratch::new(copy.len());
                    kept.view().copy_from(copy);
                    pair.early.insert(stamp.number, (meaning, kept));
                }
                // It was asked for twice.
                _ => {}
            }
            false
        });
        if !is_next {
            return ControlFlow::Continue(());
        }
        let mut flow = self.pass_on(from, meaning, frame.payload.len(), copy, &mut consume);
        while let Some((meaning, kept)) = self.next_early(from) {
            flow = self.pass_on(from, meaning, kept.view().len(), Some(kept.view()), &mut consume);
        }
        flow
    }

    /// If the frame is right, also gives the copy of its payload, unless that went straight to its
    /// landing. A wrong one may have gone there too, to bytes that the right one will overwrite.
    #[inline(always)]
    fn check<'a, 'b>(
        &self,
        from: Peer,
        header: &Header,
        body: Buffer<'a>,
        inspected: &'b mut Vec<u8>,
    ) -> Option<(Suspect<'a>, Meaning, Option<Buffer<'b>>)> {
        let frame = Suspect::new(header, body)?;
        let (meaning, len, pair) = (frame.meaning()?, frame.payload.len(), self.pair(from));
        if let Meaning::Own(Signal::Piece, receive) = meaning
            && frame.stamp().number == pair.expected
            && let Some(place) = pair.place(receive, len)?.if_short(usize::MAX)
        {
            return frame.check_into(place).then_some((frame, meaning, None));
        }
        let copy = room(inspected, len);
        frame.check_into(copy).then_some((frame, meaning, Some(copy)))
    }

    #[cold]
    fn record_damage(&self, from: Peer) {
        self.damaged.update(|count| count + 1);
        if !self.update(from, |pair| pair.record_damage()) {
            self.hopeless.set(Some(from));
        }
    }

    #[inline(always)]
    fn next_early(&self, from: Peer) -> Option<(Meaning, Scratch)> {
        let pair = &mut *self.pair(from);
        if pair.early.is_empty() { None } else { pair.early.remove(&pair.expected) }
    }

    fn pass_on(
        &self,
        from: Peer,
        meaning: Meaning,
        len: usize,
        copy: Option<Buffer<'_>>,
        consume: &mut impl FnMut(Event<'_>) -> ControlFlow<()>,
    ) -> ControlFlow<()> {
        self.update(from, |pair| pair.record_taken(len));
        match (meaning, copy) {
            (Meaning::Protocol(header), Some(payload)) => {
                consume(Event::Frame { from, header, payload })
            }
            (Meaning::Own(_, receive), _) if self.land(from, receive, len, copy) => {
                consume(Event::Landed(receive))
            }
            _ => ControlFlow::Continue(()),
        }
    }

    /// Says whether the landing is full.
    fn land(&self, from: Peer, receive: TransferId, len: usize, copy: Option<Buffer<'_>>) -> bool {
        self.update(from, |pair| {
            let Some(place) = pair.place(receive, len) else {
                // Damage has got past the checksum.
                self.hopeless.set(Some(from));
                return false;
            };
            copy.inspect(|&copy| place.copy_from(copy));
            pair.record_landed(receive, len)
        })
    }
}
