//! The arguments of spawning and connecting. Most matter only at the root, and may be anything
//! elsewhere, so they are read only on demand.

use std::ffi::c_char;
use std::marker::PhantomData;

use mpi::constants::Object;
use mpi::dynamic::Program;
use mpi::{ErrorCode, Result};

use crate::handles::{self, RawHandle};
use crate::scalars::{encode_error_code, length, non_null};
use crate::{Abi, arrays, info, strings};

type Argv = *mut *mut c_char;
/// An argument, after its name.
type Named<T> = (&'static str, T);

pub unsafe fn string(name: &'static str, start: *mut c_char) -> impl FnOnce() -> Result<Vec<u8>> {
    // SAFETY: the crate's contract.
    move || unsafe { strings::read(name, start) }.map(<[u8]>::to_vec)
}

pub unsafe fn port_name_out(
    name: &'static str,
    start: *mut c_char,
    capacity: i32,
) -> Result<impl FnOnce(Vec<u8>) -> Result<()>> {
    let start = non_null(name, start)?;
    Ok(move |port: Vec<u8>| {
        // SAFETY: the crate's contract.
        unsafe { strings::write(start.as_ptr(), capacity as usize, &port) };
        Ok(())
    })
}

unsafe fn program<A: Abi, R: RawHandle>(
    (name, command): Named<*mut c_char>,
    argv: Argv,
    maxprocs: i32,
    info: Named<R>,
) -> Result<Program> {
    // SAFETY: the crate's contract. `argv` is null, or ends with a null pointer.
    let words = unsafe {
        let argument = |index| argv.as_ref().and_then(|_| info::optional(argv.add(index).read()));
        let words = [strings::read(name, command)?].into_iter().chain((0..).map_while(argument));
        words.map(<[u8]>::to_vec).collect()
    };
    Ok(Program { words, maxprocs, info: (info.0, handles::decode::<A, R>(Object::Info, info.1)) })
}

pub unsafe fn command<A: Abi, R: RawHandle>(
    name: &'static str,
    command: *mut c_char,
    argv: Argv,
    maxprocs: i32,
    info: R,
) -> impl FnOnce() -> Result<Vec<Program>> {
    // SAFETY: the crate's contract.
    move || Ok(vec![unsafe { program::<A, R>((name, command), argv, maxprocs, ("info", info)) }?])
}

pub unsafe fn commands<A: Abi, R: RawHandle>(
    count: Named<i32>,
    commands: Named<*mut *mut c_char>,
    argvs: *mut Argv,
    maxprocs: Named<*mut i32>,
    infos: Named<*mut R>,
) -> impl FnOnce() -> Result<Vec<Program>> {
    // SAFETY: the crate's contract. Only `argvs` may be null.
    move || unsafe {
        let count = length(count.0, count.1)?;
        let names = arrays::read(commands.0, commands.1, count, std::convert::identity)?;
        let maxprocs = arrays::read(maxprocs.0, maxprocs.1, count, std::convert::identity)?;
        let given = arrays::read(infos.0, infos.1, count, std::convert::identity)?;
        let read = |index: usize| {
            let argv = if argvs.is_null() { std::ptr::null_mut() } else { argvs.add(index).read() };
            let info = (infos.0, given[index]);
            program::<A, R>(("a command", names[index]), argv, maxprocs[index], info)
        };
        (0..count).map(read).collect()
    }
}

/// Each code, and how many processes in a row have it.
pub struct Errcodes<A: Abi> {
    start: *mut i32,
    runs: Vec<(ErrorCode, usize)>,
    abi: PhantomData<A>,
}

impl<A: Abi> Errcodes<A> {
    pub unsafe fn new(start: *mut i32) -> Self {
        Errcodes { start, runs: Vec::new(), abi: PhantomData }
    }
}

lends!(<A: Abi> Errcodes<A>, runs: Vec<(ErrorCode, usize)>);

impl<A: Abi> Drop for Errcodes<A> {
    fn drop(&mut self) {
        if self.start.is_null() {
            return;
        }
        let codes = self.runs.iter().flat_map(|&(code, count)| std::iter::repeat_n(code, count));
        for (index, code) in codes.enumerate() {
            // SAFETY: the contract of `new`: there is room for a code for each process asked for.
            unsafe { self.start.add(index).write(encode_error_code::<A>(code)) };
        }
    }
}
