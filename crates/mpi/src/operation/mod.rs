//! Reduction operations: the predefined ones, which are kernels, and the program's own.

mod user;

use std::rc::Rc;

use coll::Reduce;
use data::{Buffer, Kernel, Operation};

use crate::constants::{self, Class, predefined_name};
use crate::datatype::Datatype;
use crate::{Data, Error, Handle, Mpi, Result};
pub use user::UserFunction;
use user::UserOp;

pub enum Op {
    Predefined(Operation, Handle),
    User(Rc<UserOp>),
}

pub(crate) fn predefine(mpi: &Mpi) {
    for (handle, operation) in [
        (constants::SUM, Operation::Sum),
        (constants::PROD, Operation::Product),
        (constants::MIN, Operation::Min),
        (constants::MAX, Operation::Max),
        (constants::BAND, Operation::BitAnd),
        (constants::BOR, Operation::BitOr),
        (constants::BXOR, Operation::BitXor),
        (constants::LAND, Operation::LogicalAnd),
        (constants::LOR, Operation::LogicalOr),
        (constants::LXOR, Operation::LogicalXor),
        (constants::MINLOC, Operation::MinLoc),
        (constants::MAXLOC, Operation::MaxLoc),
        (constants::REPLACE, Operation::Replace),
        (constants::NO_OP, Operation::NoOp),
    ] {
        mpi.ops.predefine(handle, Rc::new(Op::Predefined(operation, handle)));
    }
}

/// An operation on one datatype. It keeps both alive.
pub(crate) enum Reduction {
    Kernel(Kernel),
    User(Rc<UserOp>, Rc<Datatype>),
}

impl Reduction {
    /// A predefined operation also serves a derived datatype whose data is all of one type.
    #[inline(always)]
    pub fn new(op: &Rc<Op>, datatype: &Rc<Datatype>) -> Result<Reduction> {
        match &**op {
            Op::User(user) => Ok(Reduction::User(user.clone(), datatype.clone())),
            Op::Predefined(Operation::Replace | Operation::NoOp, handle) => {
                Err(one_sided_only(*handle))
            }
            Op::Predefined(operation, handle) => {
                let kernel =
                    datatype.layout.uniform().and_then(|basic| Kernel::new(*operation, basic));
                kernel.map(Reduction::Kernel).ok_or_else(|| not_defined(*handle, datatype))
            }
        }
    }
}

impl Op {
    /// `None` unless it is a predefined reduction that is defined on the datatype.
    #[inline(always)]
    pub(crate) fn kernel(&self, mpi: &Mpi, datatype: Handle) -> Option<Kernel> {
        match *self {
            Op::Predefined(operation, _) if operation.commutative() => {
                Kernel::new(operation, mpi.datatypes.peek(datatype, |it| it.layout.uniform())??)
            }
            _ => None,
        }
    }
}

impl Reduce for Reduction {
    #[inline(always)]
    fn unit(&self) -> usize {
        match self {
            Reduction::Kernel(kernel) => kernel.unit(),
            Reduction::User(_, datatype) => datatype.layout.size().max(1),
        }
    }

    #[inline(always)]
    fn commutative(&self) -> bool {
        !matches!(self, Reduction::User(user, _) if !user.commutative)
    }

    #[inline]
    fn combine(&self, out: Buffer<'_>, left: Buffer<'_>, right: Buffer<'_>) {
        match self {
            Reduction::Kernel(kernel) => kernel.combine(out, left, right),
            Reduction::User(user, datatype) => user.combine(datatype, out, left, right),
        }
    }
}

#[cold]
#[inline(never)]
fn not_defined(op: Handle, datatype: &Datatype) -> Error {
    let (op, datatype) = (predefined_name(op).unwrap_or_default(), datatype.label());
    Error::new(Class::Op, format!("{op} is not defined on {datatype}"))
        .help("pass a datatype that the operation takes, or make an operation with MPI_Op_create")
}

#[cold]
#[inline(never)]
fn one_sided_only(op: Handle) -> Error {
    let op = predefined_name(op).unwrap_or_default();
    Error::new(Class::Op, format!("op is {op}, which is only for one-sided accumulates"))
}

pub fn op_create(mpi: &Mpi, function: UserFunction, commutative: bool) -> Result<Handle> {
    mpi.ops.insert(Rc::new(Op::User(Rc::new(UserOp { function, commutative }))))
}

/// The C++ bindings make an operation first, and then say what it calls.
pub fn replace_function(mpi: &Mpi, op: Handle, function: UserFunction) -> Result<()> {
    mpi.ops.with("op", op, |op| {
        if let Op::User(user) = &**op {
            *op = Rc::new(Op::User(Rc::new(UserOp { function, commutative: user.commutative })));
        }
    })
}

pub fn op_commutative(_: &Mpi, op: &Op) -> Result<bool> {
    Ok(match op {
        Op::Predefined(operation, _) => operation.commutative(),
        Op::User(user) => user.commutative,
    })
}

pub fn op_free(mpi: &Mpi, op: &mut Handle) -> Result<()> {
    mpi.ops.remove("op", op).map(drop)
}

pub fn reduce_local(_: &Mpi, input: &Data, inout: &Data, op: &Rc<Op>) -> Result<()> {
    if !input.view().is_empty() && input.view().same_start(inout.view()) {
        return Err(Error::new(Class::Buffer, "inbuf and inoutbuf are the same memory")
            .help("copy the data, and pass the copy as inbuf"));
    }
    Reduction::new(op, input.datatype())?.combine(inout.view(), input.view(), inout.view());
    Ok(())
}
