//! A contiguous copy of an array section.

use alloc::boxed::Box;
use alloc::vec::Vec;
use core::ffi::c_void;
use core::slice;

use fortran_hooks::{Axis, Follower, Section};

use crate::Word;
use crate::descriptor::Descriptor;

pub struct Stage {
    section: Section,
    element: usize,
    copy: Vec<u8>,
    /// For an output, what was copied in. Only the elements that the call changes go back, because
    /// the program may use the others meanwhile.
    before: Vec<u8>,
    is_output: bool,
}

impl Stage {
    /// The array must outlive this. The error is how many bytes could not be allocated.
    pub unsafe fn new(array: Descriptor, is_output: bool) -> Result<Stage, usize> {
        let section = array.section();
        let axes = &section.axes[..section.rank];
        let len = axes.iter().fold(section.piece, |len, axis| len * axis.len);
        let (mut copy, mut before) = (Vec::new(), Vec::new());
        copy.try_reserve_exact(len).map_err(|_| len)?;
        before.try_reserve_exact(if is_output { len } else { 0 }).map_err(|_| len)?;
        let mut stage = Stage { section, element: array.element(), copy, before, is_output };
        stage.copy_in();
        Ok(stage)
    }

    pub fn start(&mut self) -> Word {
        self.copy.as_mut_ptr().expose_provenance()
    }

    fn copy_in(&mut self) {
        let Section { start, piece, rank, ref axes } = self.section;
        self.copy.clear();
        for_each_piece(start, &axes[..rank], &mut |start| {
            // SAFETY: the contract of `new`.
            self.copy.extend_from_slice(unsafe { slice::from_raw_parts(start, piece) });
        });
        if self.is_output {
            self.before.clone_from(&self.copy);
        }
    }

    pub fn copy_out(&self) {
        if !self.is_output {
            return;
        }
        let Section { start, piece, rank, ref axes } = self.section;
        let mut elements = self.copy.chunks(self.element).zip(self.before.chunks(self.element));
        for_each_piece(start, &axes[..rank], &mut |start| {
            for (offset, (now, before)) in (0..piece).step_by(self.element).zip(&mut elements) {
                if now != before {
                    // SAFETY: the contract of `new`, and the element is within the piece.
                    unsafe { start.add(offset).copy_from_nonoverlapping(now.as_ptr(), now.len()) };
                }
            }
        });
    }

    pub fn into_follower(self: Box<Self>) -> Follower {
        unsafe extern "C" fn starting(stage: *mut c_void) {
            // SAFETY: each of these is given the follower's state, by one thread at a time.
            unsafe { (*stage.cast::<Stage>()).copy_in() }
        }
        unsafe extern "C" fn ended(stage: *mut c_void) {
            // SAFETY: as above.
            unsafe { (*stage.cast::<Stage>()).copy_out() }
        }
        unsafe extern "C" fn free(stage: *mut c_void) {
            // SAFETY: as above, and this is the last.
            drop(unsafe { Box::from_raw(stage.cast::<Stage>()) });
        }
        Follower { state: Box::into_raw(self).cast(), starting, ended, free }
    }
}

fn for_each_piece(start: *mut u8, axes: &[Axis], visit: &mut impl FnMut(*mut u8)) {
    let Some((slowest, rest)) = axes.split_last() else { return visit(start) };
    for index in 0..slowest.len {
        for_each_piece(start.wrapping_offset(index.cast_signed() * slowest.stride), rest, visit);
    }
}
