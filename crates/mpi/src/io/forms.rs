//! The many names of reading and writing: a direction, a place to start, and a way to complete.

use std::rc::Rc;

use super::Direction::{Read, Write};
use super::access::Order;
use super::access::Start::{At, Individual, Shared};
use super::{File, split};
use crate::{Handle, Mpi, Result, Statuses, UserBuffer};

macro_rules! blocking {
    ($($name:ident: $way:ident, $direction:ident, $start:ident$(($offset:ident))?;)*) => {$(
        pub fn $name(
            mpi: &'static Mpi,
            file: &Rc<File>,
            $($offset: i64,)?
            buffer: UserBuffer,
            status: &mut impl Statuses,
        ) -> Result<()> {
            Order { mpi, file, direction: $direction, start: $start$(($offset))?, buffer }
                .$way(status)
        }
    )*};
}

blocking! {
    file_read_at: independent, Read, At(offset);
    file_read: independent, Read, Individual;
    file_read_shared: independent, Read, Shared;
    file_read_at_all: collective, Read, At(offset);
    file_read_all: collective, Read, Individual;
    file_read_ordered: collective, Read, Shared;
    file_write_at: independent, Write, At(offset);
    file_write: independent, Write, Individual;
    file_write_shared: independent, Write, Shared;
    file_write_at_all: collective, Write, At(offset);
    file_write_all: collective, Write, Individual;
    file_write_ordered: collective, Write, Shared;
}

macro_rules! nonblocking {
    ($($name:ident: $way:ident, $direction:ident, $start:ident$(($offset:ident))?;)*) => {$(
        pub fn $name(
            mpi: &'static Mpi,
            file: &Rc<File>,
            $($offset: i64,)?
            buffer: UserBuffer,
        ) -> Result<Handle> {
            Order { mpi, file, direction: $direction, start: $start$(($offset))?, buffer }.$way()
        }
    )*};
}

nonblocking! {
    file_iread_at: start_independent, Read, At(offset);
    file_iread: start_independent, Read, Individual;
    file_iread_shared: start_independent, Read, Shared;
    file_iread_at_all: start_collective, Read, At(offset);
    file_iread_all: start_collective, Read, Individual;
    file_iwrite_at: start_independent, Write, At(offset);
    file_iwrite: start_independent, Write, Individual;
    file_iwrite_shared: start_independent, Write, Shared;
    file_iwrite_at_all: start_collective, Write, At(offset);
    file_iwrite_all: start_collective, Write, Individual;
}

macro_rules! split {
    ($($begin:ident, $end:ident: $direction:ident, $start:ident$(($offset:ident))?;)*) => {$(
        pub fn $begin(
            mpi: &'static Mpi,
            file: &Rc<File>,
            $($offset: i64,)?
            buffer: UserBuffer,
        ) -> Result<()> {
            Order { mpi, file, direction: $direction, start: $start$(($offset))?, buffer }
                .begin(stringify!($end))
        }

        pub fn $end(_: &Mpi, file: &File, status: &mut impl Statuses) -> Result<()> {
            split::end(file, stringify!($end), status)
        }
    )*};
}

split! {
    file_read_at_all_begin, file_read_at_all_end: Read, At(offset);
    file_read_all_begin, file_read_all_end: Read, Individual;
    file_read_ordered_begin, file_read_ordered_end: Read, Shared;
    file_write_at_all_begin, file_write_at_all_end: Write, At(offset);
    file_write_all_begin, file_write_all_end: Write, Individual;
    file_write_ordered_begin, file_write_ordered_end: Write, Shared;
}
