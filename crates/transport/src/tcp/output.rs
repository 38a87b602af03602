//! Writing to a connection, and keeping what was written until the peer has it.
//!
//! A frame's payload is copied after its system call. The data of a landing stays in the user's
//! buffer, so its send ends only with the acknowledgement. A socket may take any part of a frame, and
//! no other frame is accepted until the rest has gone.

use std::collections::VecDeque;
use std::io::{self, ErrorKind};

use data::{Buffer, Detached};
use proto::{Header, Sent, TransferId};
use sys::socket::{self, Span};

use super::ledger::FRAME_BYTES;
use super::link::Link;
use super::{MAX_PAYLOAD, Tcp, count, lending};
use crate::net::{Head, Purpose};

/// Up to here, copying a payload behind its head is cheaper than a write with two parts.
const MAX_JOINED: usize = 4 << 10;
/// The payload of a bulk frame. Other frames get their turn between two.
pub(super) const MAX_BULK: usize = 1 << 20;
/// Longer copies are used again, since `malloc` would give their pages back to the kernel.
const SPARE_COPIES: usize = 48;
/// What may be copied without a poll. A sender that only ever sends would not otherwise hear that
/// its frames have arrived, or that their receiver is congested.
pub(super) const MOST_UNPOLLED: usize = 2 << 20;

struct Departure {
    send: TransferId,
    receive: TransferId,
    data: Detached,
    /// The bytes that have been given a frame.
    framed: usize,
}

enum Payload {
    /// The first so many bytes.
    Copied(Vec<u8>, usize),
    /// One run of a user's.
    InPlace(Detached),
    /// The same, and the kernel does not copy it either.
    Lent(Detached),
}

impl Payload {
    fn span(&mut self) -> Span {
        match self {
            Payload::Copied(bytes, len) => Span::of(&mut bytes[..*len]),
            Payload::InPlace(data) | Payload::Lent(data) => {
                Span { start: data.view().first_byte(), len: data.view().len() }
            }
        }
    }
}

struct Kept {
    purpose: Purpose,
    header: Header,
    payload: Payload,
    /// The send whose last frame it is.
    ends: Option<TransferId>,
}

#[derive(Default)]
pub(super) struct Output {
    /// The frames that are not acknowledged, and the number of the first.
    kept: VecDeque<Kept>,
    first: u32,
    /// How many of them this connection has begun.
    begun: usize,
    /// The head of the last of those, and the bytes of that frame that are written.
    current: Option<([u8; Head::BYTES], usize)>,
    /// Nothing is written until the peer has said on a new connection what it has.
    is_paused: bool,
    /// Whether the last of the protocol's frames is not all written.
    holds_frame: bool,
    departures: VecDeque<Departure>,
    /// A frame has been refused since the last bulk frame began.
    frames_wait: bool,
    owes_notice: bool,
}

impl Output {
    pub fn is_empty(&self) -> bool {
        self.is_ready() && self.departures.is_empty()
    }

    pub fn needs_room(&self) -> bool {
        !self.is_paused && !self.is_empty()
    }

    #[inline]
    pub fn is_holding(&self) -> bool {
        self.holds_frame
    }

    #[inline]
    pub fn is_paused(&self) -> bool {
        self.is_paused
    }

    pub fn pause(&mut self) {
        (self.is_paused, self.begun, self.current) = (true, 0, None);
    }

    #[inline]
    fn is_ready(&self) -> bool {
        !self.is_paused && self.current.is_none() && self.begun == self.kept.len()
    }
}

impl Tcp {
    #[inline]
    pub(super) fn send_frame(
        &self,
        link: &Link,
        purpose: Purpose,
        header: Header,
        payload: Buffer<'_>,
    ) -> Sent {
        if link.said_goodbye.get() {
            return Sent::Done;
        }
        let mut output = link.output.borrow_mut();
        let is_ahead = purpose == Purpose::Frame && self.unpolled.get() >= MOST_UNPOLLED;
        if !output.is_ready() || is_ahead {
            output.frames_wait = true;
            return Sent::Full;
        }
        self.unpolled.update(|bytes| bytes + FRAME_BYTES + payload.len());
        let written = self.write_new(link, &mut output, purpose, header, payload);
        output.holds_frame = output.current.is_some();
        if output.holds_frame {
            drop(output);
            self.after_writing(link, written);
        }
        Sent::Done
    }

    /// Tells the peer a head's news, now or with whatever frame is next.
    pub(super) fn send_notice(&self, link: &Link) {
        let sent = self.send_frame(link, Purpose::Notice, Head::word(0), Buffer::empty());
        link.output.borrow_mut().owes_notice = sent == Sent::Full;
    }

    pub(super) fn send_bulk(
        &self,
        link: &Link,
        send: TransferId,
        receive: TransferId,
        data: Detached,
    ) {
        let mut output = link.output.borrow_mut();
        let was_empty = output.is_empty();
        output.departures.push_back(Departure { send, receive, data, framed: 0 });
        drop(output);
        if was_empty {
            self.resume_writing(link);
        }
    }

    /// Lets go of the frames before `up_to`. The error completes "the peer sent ...".
    #[inline]
    pub(super) fn acknowledge(&self, link: &Link, up_to: u32) -> Result<(), &'static str> {
        let output = &mut *link.output.borrow_mut();
        let count = up_to.wrapping_sub(output.first) as usize;
        let whole = output.begun - usize::from(output.current.is_some());
        if count > if output.is_paused { output.kept.len() } else { whole } {
            return Err("an acknowledgement of frames that it was never sent");
        }
        if count != 0 || output.kept.is_empty() {
            link.breaks.set(None);
        }
        (output.first, output.begun) = (up_to, output.begun.saturating_sub(count));
        for Kept { payload, ends, .. } in output.kept.drain(..count) {
            self.departed.borrow_mut().extend(ends);
            let mut spares = self.spare_copies.borrow_mut();
            if let Payload::Copied(bytes, _) = payload
                && bytes.len() == MAX_PAYLOAD
                && spares.len() < SPARE_COPIES
            {
                spares.push(bytes);
            }
        }
        Ok(())
    }

    /// The first word on a new connection: what we have. A new socket has room for it.
    pub(super) fn offer_to_resume(&self, link: &Link) {
        let mut head = self.encode(link, Purpose::Resume, Head::word(0), 0, 0);
        // SAFETY: the span is the head.
        let written = unsafe { self.write(link, [Span::of(&mut head), Span::EMPTY]) };
        let is_whole = |len| (len == Head::BYTES).then_some(()).ok_or(ErrorKind::WriteZero.into());
        self.after_writing(link, written.and_then(is_whole));
    }

    /// The peer has said the same, so all that is still kept goes again.
    pub(super) fn resume(&self, link: &Link) {
        let mut output = link.output.borrow_mut();
        count(&self.counters.resent_frames, output.kept.len());
        output.is_paused = false;
        drop(output);
        self.resume_writing(link);
    }

    /// Writes until the socket is full, nothing is left, or other frames should have their turn.
    pub(super) fn resume_writing(&self, link: &Link) {
        let written = self.write_pending(link, &mut link.output.borrow_mut());
        self.after_writing(link, written);
    }

    fn after_writing(&self, link: &Link, written: io::Result<()>) {
        match written {
            Ok(()) => self.rewatch(link),
            Err(error) => self.break_link(link, &error),
        }
    }

    fn write_pending(&self, link: &Link, output: &mut Output) -> io::Result<()> {
        while !output.is_paused && self.write_rest(link, output)? {
            if let Some(Kept { purpose, header, payload, .. }) = output.kept.get_mut(output.begun) {
                let (purpose, header, len) = (*purpose, *header, payload.span().len);
                self.begin(link, output, purpose, header, len);
                continue;
            }
            output.holds_frame = false;
            if link.said_goodbye.get() {
                output.departures.clear();
            } else if output.owes_notice {
                self.write_new(link, output, Purpose::Notice, Head::word(0), Buffer::empty())?;
                continue;
            }
            if std::mem::take(&mut output.frames_wait) || output.departures.is_empty() {
                break;
            }
            self.keep_bulk_frame(link, output);
        }
        Ok(())
    }

    fn keep_bulk_frame(&self, link: &Link, output: &mut Output) {
        let Departure { send, receive, data, framed } = &mut output.departures[0];
        let rest = data.view().range(*framed, data.view().len() - *framed);
        let mut payload = match rest.contiguous() {
            Some(_) => {
                // SAFETY: the buffer is lent until its send ends, which is when this is dropped.
                let run = unsafe { rest.range(0, rest.len().min(MAX_BULK)).detach() };
                let pays = lending::pays(link, data.view().len());
                if pays { Payload::Lent(run) } else { Payload::InPlace(run) }
            }
            None => self.copy(rest.range(0, rest.len().min(MAX_PAYLOAD))),
        };
        *framed += payload.span().len;
        let (header, ends) =
            (Head::word(receive.0), (*framed == data.view().len()).then_some(*send));
        output.kept.push_back(Kept { purpose: Purpose::Bulk, header, payload, ends });
        output.departures.pop_front_if(|_| ends.is_some());
    }

    #[inline]
    fn copy(&self, payload: Buffer<'_>) -> Payload {
        let len = payload.len();
        let mut bytes = match len > MAX_PAYLOAD / 4 {
            true => self.spare_copies.borrow_mut().pop().unwrap_or_else(|| vec![0; MAX_PAYLOAD]),
            false => vec![0; len],
        };
        Buffer::from_slice(&mut bytes[..len]).copy_from(payload);
        Payload::Copied(bytes, len)
    }

    /// Says whether the current frame, if there is one, is all written.
    fn write_rest(&self, link: &Link, output: &mut Output) -> io::Result<bool> {
        let Some((head, written)) = &mut output.current else { return Ok(true) };
        let payload = &mut output.kept[output.begun - 1].payload;
        let (lends, payload) = (matches!(payload, Payload::Lent(_)), payload.span());
        while *written < Head::BYTES + payload.len {
            let of_payload = written.saturating_sub(Head::BYTES);
            let (head, mut rest) =
                (Span::of(&mut head[*written - of_payload..]), payload.after(of_payload));
            let mut lent = None;
            match head.len {
                0 if lends => lent = self.lend(link, rest),
                // The head must be copied, and need not be a packet by itself.
                _ if lends => rest.len = rest.len.min(MAX_PAYLOAD / 2),
                _ => {}
            }
            let is_lent = lent.is_some();
            // SAFETY: the payload is a copy, or one run that the protocol has lent.
            let more = lent.unwrap_or_else(|| unsafe { self.write(link, [head, rest]) })?;
            *written += more;
            if more == 0 || !is_lent && more < head.len + rest.len {
                return Ok(false);
            }
        }
        output.current = None;
        Ok(true)
    }

    /// Writes a frame in one system call, as far as the socket takes it, and keeps it in any case.
    #[inline]
    fn write_new(
        &self,
        link: &Link,
        output: &mut Output,
        purpose: Purpose,
        header: Header,
        payload: Buffer<'_>,
    ) -> io::Result<()> {
        let (len, mut stage) = (payload.len(), self.stage.borrow_mut());
        let frame = &mut stage[..Head::BYTES + len];
        let (head, body) = frame.split_at_mut(Head::BYTES);
        let encoded = self.begin(link, output, purpose, header, len);
        head.copy_from_slice(&encoded);
        let apart = payload.contiguous().filter(|_| len > MAX_JOINED);
        let spans = match apart {
            Some(start) => [Span::of(head), Span { start, len }],
            None => {
                Buffer::from_slice(body).copy_from(payload);
                [Span::of(frame), Span::EMPTY]
            }
        };
        // SAFETY: the spans are the stage and a contiguous buffer.
        let written = unsafe { self.write(link, spans) };
        // A buffer that the kernel could not read ends the job with an explanation, not a crash.
        let is_readable = !written.as_ref().is_err_and(socket::is_bad_address);
        let staged = Buffer::from_slice(&mut frame[Head::BYTES..]);
        let payload = self.copy(if apart.is_some() && is_readable { payload } else { staged });
        output.kept.push_back(Kept { purpose, header, payload, ends: None });
        output.current = Some((encoded, written?)).filter(|&(_, written)| written < frame.len());
        Ok(())
    }

    /// Makes the next frame the current one, with the latest news in its head.
    #[inline]
    fn begin(
        &self,
        link: &Link,
        output: &mut Output,
        purpose: Purpose,
        header: Header,
        len: usize,
    ) -> [u8; Head::BYTES] {
        let sequence = output.first.wrapping_add(output.begun as u32);
        let head = self.encode(link, purpose, header, len, sequence);
        (output.current, output.owes_notice) = (Some((head, 0)), false);
        output.begun += 1;
        head
    }

    #[inline]
    fn encode(
        &self,
        link: &Link,
        purpose: Purpose,
        header: Header,
        len: usize,
        sequence: u32,
    ) -> [u8; Head::BYTES] {
        let (congested, len) = (self.congested.get(), len as u32);
        let acknowledged = link.ledger.record_told(congested);
        let head =
            Head { purpose, congested, is_repeat: false, len, sequence, acknowledged, header };
        let mut bytes = head.encode();
        self.roster.protect(&mut bytes);
        bytes
    }

    /// The caller knows that the spans are valid to read. A full socket takes 0 bytes.
    #[inline]
    unsafe fn write(&self, link: &Link, spans: [Span; 2]) -> io::Result<usize> {
        let Some(stream) = &*link.stream.borrow() else { return Ok(0) };
        // SAFETY: the caller's contract.
        self.record_written(unsafe { socket::send(stream, spans) })
    }

    #[inline]
    pub(super) fn record_written(&self, outcome: io::Result<usize>) -> io::Result<usize> {
        match outcome {
            Ok(written) => {
                count(&self.counters.bytes_sent, written);
                self.moved.set(true);
                Ok(written)
            }
            Err(error) if error.kind() == ErrorKind::WouldBlock => Ok(0),
            Err(error) => Err(error),
        }
    }
}
