//! What a call does to its target's bytes, wherever that is carried out.

use std::ops::Range;

use data::{Basic, Buffer, Kernel, Operation, Scratch};
use engine::Guards;
use sys::cross_memory::Direction;

/// The longest type that can be compared and swapped.
pub(super) const LONGEST_SWAP: usize = 16;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Action {
    Put,
    Get,
    /// The operation is defined on the type.
    Accumulate(Operation, Basic),
    /// The outgoing bytes are the new value, and then the one to compare.
    CompareAndSwap,
}

#[derive(Clone, Copy)]
pub(super) struct Access<'a> {
    pub action: Action,
    /// The packed bytes of the target that it concerns.
    pub len: usize,
    /// For the target. An accumulate's may be shorter than that.
    pub outgoing: Buffer<'a>,
    /// Gets what the target held. It is empty, or has `len` bytes.
    pub incoming: Buffer<'a>,
}

impl<'a> Access<'a> {
    #[inline(always)]
    pub fn is_atomic(&self) -> bool {
        !matches!(self.action, Action::Put | Action::Get)
    }

    /// It may be cut only at multiples of this.
    pub fn unit(&self) -> usize {
        match self.action {
            Action::Put | Action::Get => 1,
            Action::Accumulate(_, basic) => basic.size(),
            Action::CompareAndSwap => self.len,
        }
    }

    pub fn part(self, bytes: &Range<usize>) -> Self {
        if bytes.len() == self.len {
            return self;
        }
        let cut = |view: Buffer<'a>| {
            let start = bytes.start.min(view.len());
            view.range(start, bytes.end.min(view.len()) - start)
        };
        Access {
            len: bytes.len(),
            outgoing: cut(self.outgoing),
            incoming: cut(self.incoming),
            ..self
        }
    }

    /// Runs `body`, which carries the access out, under the member's lock if it needs that.
    #[inline(always)]
    pub fn guarded<'g, T>(
        &self,
        guards: impl FnOnce() -> Option<&'g Guards>,
        body: impl FnOnce() -> T,
    ) -> T {
        match self.is_atomic() {
            true => guards().expect("only the member's node touches its memory").atomically(body),
            false => body(),
        }
    }

    /// Says whether it wrote to `target`, which has `len` bytes.
    #[inline(always)]
    pub fn apply(&self, target: Buffer<'_>) -> bool {
        if !self.incoming.is_empty() {
            self.incoming.copy_from(target);
        }
        match self.action {
            Action::Get | Action::Accumulate(Operation::NoOp, _) => return false,
            Action::Put => target.copy_from(self.outgoing),
            Action::Accumulate(operation, basic) => {
                let kernel = Kernel::new(operation, basic).expect("the operation was checked");
                let target = target.range(0, self.outgoing.len());
                kernel.combine(target, self.outgoing, target);
            }
            Action::CompareAndSwap => return self.swap_if_equal(target),
        }
        true
    }

    fn swap_if_equal(&self, target: Buffer<'_>) -> bool {
        let read = |view: Buffer<'_>| {
            let mut bytes = [0_u8; LONGEST_SWAP];
            Buffer::from_slice(&mut bytes[..self.len]).copy_from(view);
            bytes
        };
        let is_equal = read(target) == read(self.outgoing.range(self.len, self.len));
        if is_equal {
            target.copy_from(self.outgoing.range(0, self.len));
        }
        is_equal
    }

    /// For a target that only `copy` reaches, which moves its bytes from or to one run of them.
    pub fn apply_through<E>(
        &self,
        copy: impl Fn(Direction, Buffer<'_>) -> Result<(), E>,
    ) -> Result<(), E> {
        match self.action {
            Action::Put if self.outgoing.contiguous().is_some() => {
                copy(Direction::Write, self.outgoing)
            }
            Action::Get if self.incoming.contiguous().is_some() => {
                copy(Direction::Read, self.incoming)
            }
            action => {
                let stage = Scratch::new(self.len);
                if action != Action::Put {
                    copy(Direction::Read, stage.view())?;
                }
                if self.apply(stage.view()) { copy(Direction::Write, stage.view()) } else { Ok(()) }
            }
        }
    }
}
