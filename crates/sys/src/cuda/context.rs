//! Contexts, and the streams and kernels in them.

use std::ffi::{CStr, c_void};
use std::marker::PhantomData;
use std::ptr;

use super::driver::call;
use super::raw::*;
use super::{Driver, Result};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Context(pub(super) Handle);

#[derive(Clone, Copy, Debug)]
pub struct Stream(Handle);

#[derive(Clone, Copy, Debug)]
pub struct Function(Handle);

/// `rows` times `blocks` blocks of `threads` threads.
#[derive(Clone, Copy, Debug)]
pub struct Grid {
    pub rows: u32,
    pub blocks: u32,
    pub threads: u32,
}

/// A context is this thread's current one. Dropping this restores whichever was before.
pub struct Current<'a> {
    pub(super) driver: &'a Driver,
    was_pushed: bool,
    on_this_thread: PhantomData<*const ()>,
}

impl Driver {
    fn current_context(&self) -> Result<Context> {
        let mut context = 0;
        // SAFETY: it stores one handle.
        unsafe { call!(self, cuCtxGetCurrent(&mut context)) }.map(|()| Context(context))
    }

    /// This thread's current context, if it has one on that device.
    pub fn current_context_on(&self, ordinal: i32) -> Option<Context> {
        let mut device = 0;
        // SAFETY: it stores one number.
        unsafe { call!(self, cuCtxGetDevice(&mut device)) }.ok()?;
        self.current_context().ok().filter(|_| self.device(ordinal) == Ok(device))
    }

    /// The context that the CUDA runtime uses on a device. It is never released.
    pub fn primary_context(&self, ordinal: i32) -> Result<Context> {
        let (device, mut context) = (self.device(ordinal)?, 0);
        // SAFETY: it stores one handle.
        unsafe { call!(self, cuDevicePrimaryCtxRetain(&mut context, device)) }?;
        Ok(Context(context))
    }

    /// # Safety
    /// The context lives, and so does every handle that is used with the result, which was made
    /// in that context.
    pub unsafe fn enter(&self, context: Context) -> Result<Current<'_>> {
        if self.is_too_old() {
            return Err(self.error("the driver is too old", CUDA_ERROR_NOT_SUPPORTED));
        }
        let was_pushed = self.current_context()? != context;
        if was_pushed {
            // SAFETY: the caller's contract.
            unsafe { call!(self, cuCtxPushCurrent_v2(context.0)) }?;
        }
        Ok(Current { driver: self, was_pushed, on_this_thread: PhantomData })
    }
}

impl Drop for Current<'_> {
    fn drop(&mut self) {
        if self.was_pushed {
            // SAFETY: it stores one handle.
            let _ = unsafe { call!(self.driver, cuCtxPopCurrent_v2(&mut 0)) };
        }
    }
}

impl Current<'_> {
    /// A stream that neither waits for the program's default stream nor holds that up.
    pub fn new_stream(&self) -> Result<Stream> {
        let mut stream = 0;
        // SAFETY: it stores one handle.
        unsafe { call!(self.driver, cuStreamCreate(&mut stream, CU_STREAM_NON_BLOCKING)) }?;
        Ok(Stream(stream))
    }

    pub fn finish(&self, stream: Stream) -> Result<()> {
        // SAFETY: the contract of `enter`.
        unsafe { call!(self.driver, cuStreamSynchronize(stream.0)) }
    }

    /// Queues a copy between memory of any kinds.
    ///
    /// # Safety
    /// Whichever side is the host's stays valid, and is left alone, until the stream is finished.
    pub unsafe fn copy(&self, stream: Stream, to: usize, from: usize, len: usize) -> Result<()> {
        // SAFETY: the caller's contract.
        unsafe { call!(self.driver, cuMemcpyAsync(to, from, len, stream.0)) }
    }

    /// Has the driver compile `ptx`, and gives its kernel `name`.
    pub fn compile(&self, ptx: &CStr, name: &CStr) -> Result<Function> {
        let (mut module, mut function) = (0, 0);
        // SAFETY: each reads a C string and stores one handle.
        unsafe {
            call!(self.driver, cuModuleLoadData(&mut module, ptx.as_ptr().cast()))?;
            call!(self.driver, cuModuleGetFunction(&mut function, module, name.as_ptr()))?;
        }
        Ok(Function(function))
    }

    /// # Safety
    /// The kernel takes `N` words, and with these it touches only memory that it may.
    pub unsafe fn launch<const N: usize>(
        &self,
        stream: Stream,
        function: Function,
        Grid { rows, blocks, threads }: Grid,
        arguments: [usize; N],
    ) -> Result<()> {
        let pointers = arguments.each_ref().map(|word| ptr::from_ref(word).cast::<c_void>());
        let (kernel, all, none) = (function.0, pointers.as_ptr(), ptr::null());
        // SAFETY: the caller's contract. The arguments are copied before it returns.
        unsafe {
            call!(
                self.driver,
                cuLaunchKernel(kernel, blocks, rows, 1, threads, 1, 1, 0, stream.0, all, none)
            )
        }
    }
}
