//! Sending frames for the first time, and again.

use data::{Buffer, Scratch};
use proto::{Header, Peer, Sent, TransferId, Wire};

use super::frame::{self, Signal, Stamp, TRAILER};
use super::pair::{Departure, Kept, Pair, SHORT_BODY};
use super::{Checked, room};
use crate::crc::Crc;
use crate::net::Event;

impl<W: Wire> Checked<'_, W> {
    #[inline(always)]
    pub(super) fn send_new(&self, to: Peer, header: Header, payload: Buffer<'_>) -> Sent {
        let mut pair = self.checker.pair(to);
        if !pair.has_room() {
            return Sent::Full;
        }
        let Some(payload) = payload.if_short(SHORT_BODY - TRAILER) else {
            return self.send_long(to, &mut pair, header, payload);
        };
        let (mut body, len) = ([0; SHORT_BODY], payload.len() + TRAILER);
        let view = Buffer::from_slice(&mut body[..len]);
        let sum = Crc::NEW.copying(view.range(0, payload.len()), payload);
        let sent = self.send_body(to, header, view, sum, pair.stamp(pair.kept.len()));
        if sent == Sent::Done {
            pair.keep(Kept::Short { header, sum, len: len as u8, body });
        }
        sent
    }

    #[inline(never)]
    fn send_long(&self, to: Peer, pair: &mut Pair, header: Header, payload: Buffer<'_>) -> Sent {
        let body = Scratch::new(payload.len() + TRAILER);
        let sum = Crc::NEW.copying(body.view().range(0, payload.len()), payload);
        let sent = self.send_body(to, header, body.view(), sum, pair.stamp(pair.kept.len()));
        if sent == Sent::Done {
            pair.keep(Kept::Long { header, sum, body });
        }
        sent
    }

    #[inline(always)]
    fn send_body(&self, to: Peer, header: Header, body: Buffer, sum: Crc, stamp: Stamp) -> Sent {
        frame::write_trailer(body, sum, &header, stamp);
        match self.bare.send_short(to, header, body) {
            Sent::Done => Sent::Done,
            Sent::Full => self.bare.send(to, header, body),
        }
    }

    /// Sends as much as there is room for of what peers are owed, and tells of the sends that ended.
    #[inline(never)]
    pub fn flush(&self, mut consume: impl FnMut(Event<'_>)) {
        let checker = self.checker;
        checker.due.borrow_mut().retain(|&to| {
            let mut pair = checker.pair(to);
            checker.departed.borrow_mut().append(&mut pair.departed);
            if self.send_signals(to, &mut pair).is_some() {
                while pair.has_room() && self.send_next_piece(to, &mut pair) == Sent::Done {}
            }
            pair.is_due = pair.owes();
            pair.is_due
        });
        for send in std::iter::from_fn(|| checker.departed.borrow_mut().pop()) {
            consume(Event::Departed(send));
        }
    }

    /// `None` if the wire is full.
    fn send_signals(&self, to: Peer, pair: &mut Pair) -> Option<()> {
        let done = |sent| (sent == Sent::Done).then_some(());
        let signal = |pair: &mut Pair, signal| {
            let stamp = pair.stamp(pair.kept.len());
            let header = frame::own_header(signal, TransferId(0), stamp, Crc::NEW);
            done(self.bare.send(to, header, Buffer::empty())).map(|()| pair.record_told())
        };
        if pair.owes_first {
            done(self.send_first_again(to, pair))?;
            pair.owes_first = false;
        }
        if pair.owes_tell {
            signal(pair, Signal::Tell)?;
            pair.owes_tell = false;
        }
        if pair.owes_ask {
            signal(pair, Signal::Ask)?;
            pair.owes_ask = false;
        }
        while pair.owed_acknowledgements != 0 {
            signal(pair, Signal::Acknowledgement)?;
            pair.owed_acknowledgements -= 1;
        }
        Some(())
    }

    fn send_first_again(&self, to: Peer, pair: &mut Pair) -> Sent {
        let stamp = pair.stamp(0);
        let sent = match pair.kept.front_mut() {
            None => return Sent::Done,
            Some(Kept::Short { header, sum, len, body }) => {
                let body = Buffer::from_slice(&mut body[..usize::from(*len)]);
                self.send_body(to, *header, body, *sum, stamp)
            }
            Some(Kept::Long { header, sum, body }) => {
                self.send_body(to, *header, body.view(), *sum, stamp)
            }
            Some(Kept::Piece { receive, bytes, .. }) => {
                self.send_piece(to, *receive, bytes.view(), &mut None, stamp)
            }
        };
        self.checker.resent.update(|count| count + u64::from(sent == Sent::Done));
        sent
    }

    fn send_next_piece(&self, to: Peer, pair: &mut Pair) -> Sent {
        let stamp = pair.stamp(pair.kept.len());
        let Some(Departure { send, receive, data, sent, sum }) = pair.departures.front_mut() else {
            return Sent::Full;
        };
        let (data, receive) = (data.view(), *receive);
        let piece = data.range(*sent, self.bare.fragment(to, data.len()).min(data.len() - *sent));
        if self.send_piece(to, receive, piece, sum, stamp) == Sent::Full {
            return Sent::Full;
        }
        (*sent, *sum) = (*sent + piece.len(), None);
        let ends = (*sent == data.len()).then_some(*send);
        // SAFETY: the buffer is lent until its send ends, which is when this is dropped.
        let bytes = unsafe { piece.detach() };
        pair.keep(Kept::Piece { receive, bytes, ends });
        pair.departures.pop_front_if(|_| ends.is_some());
        Sent::Done
    }

    fn send_piece(
        &self,
        to: Peer,
        receive: TransferId,
        piece: Buffer<'_>,
        sum: &mut Option<Crc>,
        stamp: Stamp,
    ) -> Sent {
        let mut packed = self.checker.packed.borrow_mut();
        let piece = piece.if_short(usize::MAX).unwrap_or_else(|| {
            let room = room(&mut packed, piece.len());
            room.copy_from(piece);
            room
        });
        let header = |sum| frame::own_header(Signal::Piece, receive, stamp, sum);
        let in_one_pass = |place: Buffer<'_>| header(Crc::NEW.copying(place, piece));
        self.bare.send_written(to, piece.len(), in_one_pass).unwrap_or_else(|| {
            self.bare.send(to, header(*sum.get_or_insert_with(|| Crc::NEW.over(piece))), piece)
        })
    }
}
