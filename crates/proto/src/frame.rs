//! The frames of the protocol.
//!
//! ```text
//! eager        Eager, More, More ...  ->
//! rendezvous   Offer  ->                       or   Offer  ->  (the receiver pulls the data)
//!              <-  Accept                           <-  Done
//!              Data, Data ...  ->
//!       or     Offer  ->
//!              <-  Accept, with a landing
//!              (the wire moves the data, and tells each side when it has)
//! head start   Offer, Ahead  ->
//!              <-  Accept, which says whether the receive was there to take the Ahead
//!              Data, Data ...  ->
//! cancel       Revoke  ->,  and  <-  Revoked  if the offer was still unmatched
//! ```

use crate::{Context, Envelope, Rank, Tag};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u32)]
pub enum Kind {
    /// Word: the message's length. Payload: its first bytes.
    Eager,
    /// Payload: the next bytes of the peer's unfinished eager message.
    More,
    /// Word: the send. Payload: the length, and the address, a stamp or 0, as two `u64`; perhaps a share.
    Offer,
    /// Word: the send. Payload: the length wanted, and the receive, as two `u64`; perhaps a landing.
    Accept,
    /// Word: the receive. Payload: its next bytes.
    Data,
    /// Word: the send, whose data the receiver needs no longer.
    Done,
    /// Word: the send whose offer is to be withdrawn.
    Revoke,
    /// Word: the send.
    Revoked,
    /// Word: the send. Payload: the first bytes of the offer just before it.
    Ahead,
}

#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct Header {
    pub kind: Kind,
    pub word: u32,
    context: Context,
    source: Rank,
    tag: Tag,
}

impl Header {
    #[inline(always)]
    pub fn new(kind: Kind, word: u32, envelope: Envelope) -> Header {
        Header {
            kind,
            word,
            context: envelope.context(),
            source: envelope.source(),
            tag: envelope.tag(),
        }
    }

    #[inline(always)]
    pub fn unmatched(kind: Kind, word: u32) -> Header {
        Header::new(kind, word, Envelope::NONE)
    }

    #[inline(always)]
    pub fn envelope(&self) -> Envelope {
        Envelope::new(self.context, self.source, self.tag)
    }

    /// In the order that they have in memory.
    #[inline(always)]
    pub fn to_words(&self) -> [u32; 5] {
        [self.kind as u32, self.word, self.context.0, self.source.0, self.tag.0]
    }

    /// `None` if there is no such kind of frame.
    #[inline]
    pub fn from_words([kind, word, context, source, tag]: [u32; 5]) -> Option<Header> {
        use Kind::*;
        let kinds = [Eager, More, Offer, Accept, Data, Done, Revoke, Revoked, Ahead];
        let kind = kinds.into_iter().find(|&known| known as u32 == kind)?;
        Some(Header { kind, word, context: Context(context), source: Rank(source), tag: Tag(tag) })
    }
}
