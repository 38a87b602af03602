//! The calls that this thread is in, by libgcc's unwinder, and the files that their code is from.

use std::ffi::{CStr, OsStr, c_int, c_void};
use std::ops::ControlFlow;
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;

type Trace = extern "C" fn(*mut c_void, *mut c_void) -> c_int;

unsafe extern "C" {
    fn _Unwind_Backtrace(trace: Trace, argument: *mut c_void) -> c_int;
    fn _Unwind_GetIP(context: *mut c_void) -> usize;
    fn _Unwind_GetRegionStart(context: *mut c_void) -> usize;
}

const GO_ON: c_int = 0;
const NORMAL_STOP: c_int = 4;

#[derive(Clone, Copy)]
pub struct Frame {
    /// Where its function begins.
    pub function: usize,
    /// An address within the instruction that makes its call.
    pub call: usize,
}

/// Shows the frames to `visit`, from the innermost outward.
pub fn walk(mut visit: impl FnMut(Frame) -> ControlFlow<()>) {
    type Visit<'a> = &'a mut dyn FnMut(Frame) -> ControlFlow<()>;
    extern "C" fn trace(context: *mut c_void, visit: *mut c_void) -> c_int {
        // SAFETY: the unwinder gave the context, and `visit` is the argument given below.
        let flow = unsafe {
            let call = _Unwind_GetIP(context).saturating_sub(1);
            (*visit.cast::<Visit<'_>>())(Frame { function: _Unwind_GetRegionStart(context), call })
        };
        if flow.is_break() { NORMAL_STOP } else { GO_ON }
    }
    let mut visit: Visit<'_> = &mut visit;
    // SAFETY: it only reads this thread's stack, and `visit` outlives the call.
    unsafe { _Unwind_Backtrace(trace, (&raw mut visit).cast()) };
}

/// Where some code was loaded from.
pub struct Origin {
    /// `None` for the program itself.
    pub library: Option<PathBuf>,
    /// As that file counts.
    pub address: usize,
}

/// Unlike `dladdr`, this does not wait for another thread's `dlopen`, which may be waiting for MPI.
pub fn origin(address: usize) -> Option<Origin> {
    type Search = (usize, Option<Origin>);
    extern "C" fn look(info: *mut libc::dl_phdr_info, _: usize, search: *mut c_void) -> c_int {
        // SAFETY: the loader describes one loaded file, and `search` is the argument given below.
        let (info, (wanted, found)) = unsafe { (&*info, &mut *search.cast::<Search>()) };
        // SAFETY: the description has so many headers, and a name that may be empty.
        let (headers, name) = unsafe {
            let headers = std::slice::from_raw_parts(info.dlpi_phdr, info.dlpi_phnum.into());
            (headers, CStr::from_ptr(info.dlpi_name).to_bytes())
        };
        let address = wanted.wrapping_sub(info.dlpi_addr as usize);
        let mut loaded = headers.iter().filter(|header| header.p_type == libc::PT_LOAD);
        if loaded.any(|header| (address as u64).wrapping_sub(header.p_vaddr) < header.p_memsz) {
            let library = (!name.is_empty()).then(|| OsStr::from_bytes(name).into());
            *found = Some(Origin { library, address });
        }
        found.is_some().into()
    }
    let mut search: Search = (address, None);
    // SAFETY: `search` outlives the call.
    unsafe { libc::dl_iterate_phdr(Some(look), (&raw mut search).cast()) };
    search.1
}

#[cfg(test)]
mod tests {
    use super::*;

    #[inline(never)]
    fn own_frame() -> Option<Frame> {
        let mut found = None;
        walk(|frame| {
            found = Some(frame).filter(|it| it.function == own_frame as fn() -> _ as usize);
            if found.is_some() { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
        });
        found
    }

    #[test]
    fn a_frame_is_known_by_its_function_and_its_file() {
        assert!(origin(own_frame().unwrap().call).unwrap().library.is_none());
        let in_libc = origin(libc::getpid as unsafe extern "C" fn() -> _ as usize).unwrap();
        assert!(in_libc.library.unwrap().ends_with("libc.so.6"));
        assert!(origin(8).is_none());
    }
}
