//! What one rank tells another of the types in a buffer, and how it sees that the bytes are unchanged.

use std::hash::Hasher;
use std::rc::Rc;

use data::Buffer;
use rustc_hash::FxHasher;

use crate::constants::predefined_name;
use crate::datatype::{Datatype, Signature};
use crate::{Data, Handle};

const HANDLE_BITS: u32 = 12;
const HASH_BITS: u32 = 50;
const PIECE: usize = 64 << 10;

/// `| hash of the signature, or 0 if anything matches | the datatype if it is predefined, or 0 |`
#[derive(Clone, Copy)]
pub(super) struct Stamp(pub u64);

impl Stamp {
    pub const ANY: Stamp = Stamp(0);

    /// For the first `bytes` of an array of `datatype`.
    pub fn new(datatype: &Rc<Datatype>, bytes: usize) -> Stamp {
        let signature = Signature::of(datatype);
        let hash = match signature.hash(bytes) {
            _ if signature.is_raw => 0,
            Some(hash) => 2 + hash % ((1 << HASH_BITS) - 2),
            // No whole message ends within a basic type, so this matches none.
            None => 1,
        };
        let handle = Some(datatype.handle().0).filter(|handle| handle >> HANDLE_BITS == 0);
        Stamp(hash << HANDLE_BITS | u64::from(handle.unwrap_or(0)))
    }

    /// Both are for the same number of bytes.
    pub fn matches(self, other: Stamp) -> bool {
        let [one, other] = [self, other].map(|stamp| stamp.0 >> HANDLE_BITS);
        one == other || one == 0 || other == 0
    }

    /// Such as `16 bytes of MPI_INT`.
    pub fn describe(self, bytes: usize) -> String {
        let name = predefined_name(Handle(self.0 as u32 & ((1 << HANDLE_BITS) - 1)));
        let bytes = status::counted(bytes, "byte");
        match name {
            None if self.0 == Stamp::ANY.0 => bytes,
            name => format!("{bytes} of {}", name.unwrap_or("a derived datatype")),
        }
    }
}

/// A buffer that the program must leave alone, as it was when it was given.
pub(super) struct Sealed {
    data: Data,
    checksum: u64,
}

impl Sealed {
    pub fn new(data: Data) -> Sealed {
        Sealed { checksum: checksum(data.view()), data }
    }

    /// For the next start of a persistent operation.
    pub fn renew(&mut self) {
        self.checksum = checksum(self.data.view());
    }

    pub fn breach(&self) -> Option<super::Finding> {
        (checksum(self.data.view()) != self.checksum).then(|| super::Finding {
            summary: "the send buffer was changed before the operation was complete",
            evidence: format!("it holds {} at {:p}", self.data.describe(), self.data.address()),
            help: "leave it alone until MPI_Wait or MPI_Test has completed the request",
        })
    }
}

fn checksum(data: Buffer<'_>) -> u64 {
    let (mut hasher, mut room) = (FxHasher::default(), vec![0_u8; PIECE.min(data.len())]);
    for start in (0..data.len()).step_by(PIECE) {
        let piece = &mut room[..PIECE.min(data.len() - start)];
        let source = data.range(start, piece.len());
        Buffer::from_slice(piece).copy_from(source);
        hasher.write(piece);
    }
    hasher.finish()
}
