//! The collectives as their entry points call them when checks are on. Each works out its claim,
//! and has the ranks compare theirs.

use std::rc::Rc;

use super::claim::{self, Amount, Claim, Form};
use crate::collective::{self, Blocks, Root, UserBlocks, check_if};
use crate::comm::Comm;
use crate::info::Info;
use crate::operation::Op;
use crate::{Data, Handle, Integer, Mpi, OpenArray, Result, UserBuffer};

macro_rules! forms {
    ($chapter:ident: $(
        $claim:ident => $blocking:ident, $nonblocking:ident, $persistent:ident
            ($($argument:ident: $type:ty),*);
    )*) => {$(
        #[cold]
        #[inline(never)]
        pub fn $blocking(mpi: &'static Mpi, $($argument: $type,)* comm: &Rc<Comm>) -> Result<()> {
            claim::before_blocking(mpi, comm, View { mpi, comm }.$claim($($argument),*));
            $chapter::$blocking(mpi, $($argument,)* comm)
        }

        #[cold]
        #[inline(never)]
        pub fn $nonblocking(
            mpi: &'static Mpi,
            $($argument: $type,)*
            comm: &Rc<Comm>,
        ) -> Result<Handle> {
            let claim = (View { mpi, comm }.$claim($($argument),*), Form::Nonblocking);
            claim::beside(mpi, comm, claim, || $chapter::$nonblocking(mpi, $($argument,)* comm))
        }

        #[cold]
        #[inline(never)]
        pub fn $persistent(
            mpi: &'static Mpi,
            $($argument: $type,)*
            comm: &Rc<Comm>,
            hints: Option<Rc<Info>>,
        ) -> Result<Handle> {
            let claim = (View { mpi, comm }.$claim($($argument),*), Form::Persistent);
            let start = || $chapter::$persistent(mpi, $($argument,)* comm, hints);
            claim::beside(mpi, comm, claim, start)
        }
    )*};
}
pub(super) use forms;

forms! {
    collective:
    barrier => barrier, ibarrier, barrier_init();
    bcast => bcast, ibcast, bcast_init(buffer: UserBuffer, root: Integer);
    gather => gather, igather, gather_init(send: UserBuffer, recv: UserBlocks, root: Integer);
    scatter => scatter, iscatter, scatter_init(send: UserBlocks, recv: UserBuffer, root: Integer);
    allgather => allgather, iallgather, allgather_init(send: UserBuffer, recv: UserBlocks);
    alltoall => alltoall, ialltoall, alltoall_init(send: UserBlocks, recv: UserBlocks);
    reduce => reduce, ireduce, reduce_init
        (send: UserBuffer, recv: UserBuffer, op: Handle, root: Integer);
    allreduce => allreduce, iallreduce, allreduce_init
        (send: UserBuffer, recv: UserBuffer, op: &Rc<Op>);
    allreduce => scan, iscan, scan_init(send: UserBuffer, recv: UserBuffer, op: &Rc<Op>);
    allreduce => exscan, iexscan, exscan_init(send: UserBuffer, recv: UserBuffer, op: &Rc<Op>);
    reduce_scatter_block => reduce_scatter_block, ireduce_scatter_block, reduce_scatter_block_init
        (send: UserBuffer, recv: UserBuffer, op: &Rc<Op>);
    reduce_scatter => reduce_scatter, ireduce_scatter, reduce_scatter_init
        (send: UserBuffer, recv: UserBuffer, counts: OpenArray<i64>, op: &Rc<Op>);
}

pub(super) type Amounts = Vec<Option<Amount>>;

#[derive(Clone, Copy)]
pub(super) struct View<'a> {
    pub mpi: &'a Mpi,
    pub comm: &'a Comm,
}

impl View<'_> {
    fn barrier(self) -> Result<Claim> {
        Ok(Claim::default())
    }

    fn bcast(self, buffer: UserBuffer, root: Integer) -> Result<Claim> {
        let root = Root::check(root, self.comm)?;
        let data = check_if(!matches!(root, Root::Elsewhere), self.mpi, buffer)?;
        let input = data.clone().filter(|_| root.is_me(self.comm));
        let (sends, expects) = (self.with_each(&input), self.with_root(root, &data));
        Ok(Claim { root: within(root), op: None, sends, expects, input: Vec::from_iter(input) })
    }

    fn gather(self, send: UserBuffer, recv: UserBlocks, root: Integer) -> Result<Claim> {
        let root = Root::check(root, self.comm)?;
        let expects = if root.is_me(self.comm) { self.amounts(recv)? } else { Vec::new() };
        let is_in_place = root.is_me(self.comm) && send.is_in_place();
        let input = check_if(root.serves_me() && !is_in_place, self.mpi, send)?;
        let mut sends = self.with_root(root, &input);
        if let (Root::Within(me), true) = (root, is_in_place) {
            sends[me] = expects[me];
        }
        Ok(Claim { root: within(root), op: None, sends, expects, input: Vec::from_iter(input) })
    }

    fn scatter(self, send: UserBlocks, recv: UserBuffer, root: Integer) -> Result<Claim> {
        let is_root = Root::check(root, self.comm)?.is_me(self.comm);
        let input = self.blocks(send, if is_root { self.comm.channel.size() } else { 0 })?;
        let Claim { root, sends: expects, expects: sends, .. } = self.gather(recv, send, root)?;
        Ok(Claim { root, op: None, sends, expects, input })
    }

    fn allgather(self, send: UserBuffer, recv: UserBlocks) -> Result<Claim> {
        let expects = self.amounts(recv)?;
        let input = check_if(!self.is_in_place(send), self.mpi, send)?;
        let sends = match input {
            Some(_) => self.with_each(&input),
            None => vec![expects[self.comm.channel.rank()]; expects.len()],
        };
        Ok(Claim { sends, expects, input: Vec::from_iter(input), ..Claim::default() })
    }

    fn alltoall(self, send: UserBlocks, recv: UserBlocks) -> Result<Claim> {
        let expects = self.amounts(recv)?;
        if self.is_in_place(send.buffer) {
            return Ok(Claim { sends: expects.clone(), expects, ..Claim::default() });
        }
        let input = self.blocks(send, expects.len())?;
        Ok(Claim { sends: self.amounts(send)?, expects, input, ..Claim::default() })
    }

    fn reduce(
        self,
        send: UserBuffer,
        recv: UserBuffer,
        op: Handle,
        root: Integer,
    ) -> Result<Claim> {
        let root = Root::check(root, self.comm)?;
        let result = check_if(root.is_me(self.comm), self.mpi, recv)?;
        let is_in_place = result.is_some() && self.is_in_place(send);
        let input = check_if(root.serves_me() && !is_in_place, self.mpi, send)?;
        let own = input.clone().or(result.clone());
        let op = own.as_ref().map(|_| self.mpi.ops.get("op", op)).transpose()?;
        let (sends, expects) = (self.with_root(root, &own), self.with_each(&result));
        Ok(Claim { root: within(root), op, sends, expects, input: Vec::from_iter(input) })
    }

    fn allreduce(self, send: UserBuffer, recv: UserBuffer, op: &Rc<Op>) -> Result<Claim> {
        let is_in_place = self.is_in_place(send);
        let own = Some(if is_in_place { recv } else { send }.check(self.mpi)?);
        let (sends, expects) = (self.with_each(&own), self.with_each(&own));
        let input = own.filter(|_| !is_in_place);
        Ok(Claim { root: None, op: Some(op.clone()), sends, expects, input: Vec::from_iter(input) })
    }

    /// Two groups agree on the whole, and not on the blocks.
    fn reduce_scatter_block(
        self,
        send: UserBuffer,
        recv: UserBuffer,
        op: &Rc<Op>,
    ) -> Result<Claim> {
        let count = send.count.saturating_mul(self.comm.within_group().size() as i64);
        self.allreduce(UserBuffer { count, ..send }, UserBuffer { count, ..recv }, op)
    }

    fn reduce_scatter(
        self,
        send: UserBuffer,
        recv: UserBuffer,
        counts: OpenArray<i64>,
        op: &Rc<Op>,
    ) -> Result<Claim> {
        let counts = collective::check_counts(counts, self.comm.within_group().size())?;
        let count = counts.iter().fold(0_i64, |sum, count| sum.saturating_add(*count));
        let (send, recv) = (UserBuffer { count, ..send }, UserBuffer { count, ..recv });
        let mut claim = self.allreduce(send, recv, op)?;
        if self.comm.local.is_none() {
            let whole = if send.is_in_place() { recv } else { send };
            let block =
                |&count| Ok(Some(Amount::of(&UserBuffer { count, ..whole }.check(self.mpi)?)));
            claim.sends = counts.iter().map(block).collect::<Result<_>>()?;
            claim.expects = vec![claim.sends[self.comm.channel.rank()]; counts.len()];
        }
        Ok(claim)
    }

    fn is_in_place(self, buffer: UserBuffer) -> bool {
        buffer.is_in_place() && self.comm.local.is_none()
    }

    fn with_each(self, data: &Option<Data>) -> Amounts {
        vec![data.as_ref().map(Amount::of); self.comm.channel.size()]
    }

    fn with_root(self, root: Root, data: &Option<Data>) -> Amounts {
        let mut amounts = self.with_each(&None);
        if let Root::Within(rank) | Root::Between(coll::message::inter::Root::Remote(rank)) = root {
            amounts[rank] = data.as_ref().map(Amount::of);
        }
        amounts
    }

    fn amounts(self, blocks: UserBlocks) -> Result<Amounts> {
        let blocks = self.blocks(blocks, self.comm.channel.size())?;
        Ok(blocks.iter().map(Amount::of).map(Some).collect())
    }

    pub fn blocks(self, blocks: UserBlocks, count: usize) -> Result<Vec<Data>> {
        if let Blocks::Varied(each) = blocks.check_if(count > 0, self.mpi, count)? {
            return Ok(each);
        }
        let block = |index: usize| {
            let extent = blocks.buffer.check(self.mpi)?.datatype().layout.extent();
            let stride = extent.wrapping_mul(blocks.buffer.count as isize);
            blocks.buffer.check_at(self.mpi, stride.wrapping_mul(index as isize))
        };
        (0..count).map(block).collect()
    }
}

fn within(root: Root) -> Option<usize> {
    if let Root::Within(rank) = root { Some(rank) } else { None }
}
