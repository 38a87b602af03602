//! Reading from a connection, and cutting what was read into frames.

use std::io::{self, ErrorKind};

use data::{Buffer, Detached};
use proto::TransferId;
use sys::socket::{self, Span};

use super::link::Link;
use super::output::MAX_BULK;
use super::{MAX_FRAME, MAX_PAYLOAD, Tcp, count};
use crate::net::{Event, Head, Purpose};

const BUFFER_BYTES: usize = 2 * MAX_FRAME;
/// Reads from one link in one poll, so that a flood cannot starve the others.
const READS: usize = 8;
/// What is read between frames while a landing is due, whose data would have to be copied again.
const CAUTIOUS_READ: usize = 4 << 10;

/// A landing that is not yet full.
pub(super) struct Arrival {
    into: Detached,
    /// By whole frames.
    filled: usize,
}

/// A bulk frame, of which some is yet to be read.
#[derive(Clone, Copy)]
struct Rest {
    receive: TransferId,
    read: usize,
    len: usize,
}

#[derive(Default)]
pub(super) struct Input {
    /// Holds the start of a frame in `start..end`, or is given back.
    buffer: Box<[u8]>,
    start: usize,
    end: usize,
    bulk: Option<Rest>,
}

impl Link {
    pub fn expect(&self, receive: TransferId, into: Detached) {
        self.arrivals.borrow_mut().insert(receive, Arrival { into, filled: 0 });
    }

    /// Where the rest of a bulk frame belongs, if a landing has room for it.
    fn place(&self, Rest { receive, read, len }: Rest) -> Option<Span> {
        let arrivals = self.arrivals.borrow();
        let Arrival { into, filled } = arrivals.get(&receive)?;
        let start = into.view().contiguous()?.wrapping_add(filled + read);
        (len <= into.view().len() - filled).then_some(Span { start, len: len - read })
    }
}

impl Tcp {
    /// Says whether there was anything to read.
    #[inline]
    pub(super) fn read(&self, link: &Link, consume: &mut impl FnMut(Event<'_>)) -> bool {
        let mut input = link.input.borrow_mut();
        if input.buffer.is_empty() {
            let spare = self.spare_buffers.borrow_mut().pop();
            input.buffer = spare.unwrap_or_else(|| vec![0; BUFFER_BYTES].into());
        }
        let before = self.counters.bytes_received.get();
        for _ in 0..READS {
            if !link.is_up() || !self.read_once(link, &mut input, consume) {
                break;
            }
        }
        if input.end == 0 {
            self.spare_buffers.borrow_mut().push(std::mem::take(&mut input.buffer));
        }
        let has_read = self.counters.bytes_received.get() != before;
        if has_read && link.ledger.owes_notice(self.congested.get()) {
            self.send_notice(link);
        }
        has_read
    }

    /// Says whether the socket may have more.
    #[inline]
    fn read_once(
        &self,
        link: &Link,
        input: &mut Input,
        consume: &mut impl FnMut(Event<'_>),
    ) -> bool {
        let direct = input.bulk.and_then(|rest| link.place(rest)).unwrap_or(Span::EMPTY);
        let room = match (direct.len, input.end) {
            (1.., _) => Head::BYTES,
            (0, 0) if !link.arrivals.borrow().is_empty() => CAUTIOUS_READ,
            (0, end) => BUFFER_BYTES - end,
        };
        let buffered = Span::of(&mut input.buffer[input.end..][..room]);
        // SAFETY: `place` stays within a buffer that the protocol has lent.
        let receive = |stream| unsafe { socket::receive(stream, [direct, buffered]) };
        let received = link.stream.borrow().as_ref().map_or(Ok(0), receive);
        let len = match received {
            Ok(len @ 1..) => len,
            Err(error) if error.kind() == ErrorKind::WouldBlock => return false,
            ended => {
                let closed = || io::Error::other("it was closed before MPI_Finalize");
                self.break_link(link, &ended.err().unwrap_or_else(closed));
                return false;
            }
        };
        count(&self.counters.bytes_received, len);
        self.moved.set(true);
        let landed = len.min(direct.len);
        if landed != 0 {
            count(&self.counters.direct_bytes, landed);
            record_landed(link, input, landed, consume);
        }
        input.end += len - landed;
        if let Err(what) = self.take_frames(link, input, consume) {
            self.reject(link, what);
        }
        len == direct.len + room
    }

    /// Consumes all whole frames, and leaves room for the rest of the next. After a break, the
    /// peer sends again whatever was left here.
    #[inline]
    fn take_frames(
        &self,
        link: &Link,
        input: &mut Input,
        consume: &mut impl FnMut(Event<'_>),
    ) -> Result<(), &'static str> {
        while link.is_up()
            && let Some((head, rest)) = input.buffer[input.start..input.end].split_first_chunk_mut()
        {
            if !self.roster.inspect(head) {
                self.break_link(link, &io::Error::other("a frame's head was damaged"));
                break;
            }
            let head = Head::decode(head).ok_or("a malformed frame")?;
            let (len, is_bulk) = (head.len as usize, head.purpose == Purpose::Bulk);
            if len > if is_bulk { MAX_BULK } else { MAX_PAYLOAD } {
                return Err("an oversized frame");
            }
            if rest.len() < len && !is_bulk {
                break;
            }
            let here = len.min(rest.len());
            let payload = Buffer::from_slice(&mut rest[..here]);
            input.start += Head::BYTES + here;
            if (head.purpose == Purpose::Resume) != link.output.borrow().is_paused() {
                return Err("a frame of another connection");
            }
            self.acknowledge(link, head.acknowledged)?;
            if head.purpose == Purpose::Resume {
                link.ledger.record_congestion(&head);
                self.resume(link);
                continue;
            }
            link.ledger.record_head(&head)?;
            if is_bulk {
                let rest = Rest { receive: TransferId(head.header.word), read: 0, len };
                let place = link.place(rest).ok_or("data that no receive awaits")?;
                // SAFETY: `place` stays within a buffer that the protocol has lent.
                unsafe { Buffer::from_raw_bytes(place.start, here) }.copy_from(payload);
                input.bulk = Some(rest);
                record_landed(link, input, here, consume);
                continue;
            }
            link.ledger.record_whole(len);
            match head.purpose {
                Purpose::Frame => {
                    consume(Event::Frame { from: link.peer, header: head.header, payload })
                }
                Purpose::Goodbye => link.heard_goodbye.set(true),
                _ => {}
            }
        }
        if input.start == input.end || input.start + MAX_FRAME > BUFFER_BYTES {
            input.buffer.copy_within(input.start..input.end, 0);
            (input.start, input.end) = (0, input.end - input.start);
        }
        Ok(())
    }
}

/// The next `more` bytes of the current bulk frame are in place.
fn record_landed(link: &Link, input: &mut Input, more: usize, consume: &mut impl FnMut(Event<'_>)) {
    input.bulk.iter_mut().for_each(|rest| rest.read += more);
    let Some(Rest { receive, len, .. }) = input.bulk.take_if(|rest| rest.read == rest.len) else {
        return;
    };
    // Only scattered data comes in frames that are this short, and its sender has packed a copy.
    link.ledger.record_whole(if len <= MAX_PAYLOAD { len } else { 0 });
    let mut arrivals = link.arrivals.borrow_mut();
    let Some(arrival) = arrivals.get_mut(&receive) else { return };
    arrival.filled += len;
    if arrival.filled == arrival.into.view().len() {
        arrivals.remove(&receive);
        drop(arrivals);
        link.ledger.record_urgent();
        consume(Event::Landed(receive));
    }
}
