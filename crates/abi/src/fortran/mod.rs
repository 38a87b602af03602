//! What this library does for the Fortran one, which `crates/fortran/hooks` describes.

pub mod attribute;
pub mod callbacks;
mod sections;

use std::cell::Cell;
use std::ffi::c_void;

pub use fortran_hooks::Library;
use fortran_hooks::{Form, Sentinels, Shape};
use mpi::Mpi;
use mpi::constants::{Object, PredefinedKey};

use crate::{Abi, constants, handles, scalars, topology};

pub const fn library<A: Abi>() -> Library {
    Library {
        converts_handles: A::CONVERTS_HANDLES,
        handle_bytes: size_of::<A::Handle>(),
        sentinels: sentinels::<A>,
        in_place: constants::IN_PLACE[A::COLUMN].cast_unsigned(),
        status_ignore: constants::STATUS_IGNORE[A::COLUMN].cast_unsigned(),
        keyval: keyval::<A>,
        shape: shape::<A>,
        mark,
        unmark,
        select: sections::select::<A>,
        follow: sections::follow::<A>,
        is_out_of_reach,
        refuse: sections::refuse::<A>,
    }
}

/// Exports Fortran's variables that hold `MPI_STATUS_IGNORE` and `MPI_STATUSES_IGNORE`, each of so
/// many integers, and C's pointers into them. A Fortran program's own variables take their place.
///
/// Where they do not, its code counts on a common block's alignment, which is up to 64 bytes. An
/// aligned type would also change the size, which is part of the ABI, so the section is aligned.
#[macro_export]
macro_rules! export_status_sentinels {
    ($($block:ident[$len:literal] at $index:literal: $($pointer:ident)*,)*) => {$(
        std::arch::global_asm!(
            concat!(".pushsection .bss.", stringify!($block), ", \"aw\", %nobits"),
            ".balign 64",
            ".popsection",
        );
        #[allow(non_upper_case_globals)]
        #[unsafe(link_section = concat!(".bss.", stringify!($block)))]
        #[unsafe(no_mangle)]
        static mut $block: [i32; $len] = [0; $len];
        $(
            #[unsafe(no_mangle)]
            static mut $pointer: *mut i32 = (&raw mut $block).cast::<i32>().wrapping_add($index);
        )*
    )*};
}

extern "C" fn sentinels<A: Abi>() -> Sentinels {
    let [unweighted, weights_empty] = topology::sentinels::<A>();
    let buffer_automatic = constants::BUFFER_AUTOMATIC[A::COLUMN].cast_unsigned();
    Sentinels { buffer_automatic, unweighted, weights_empty }
}

extern "C" fn keyval<A: Abi>(raw: i32) -> i32 {
    let shifted = raw.wrapping_sub(A::FORTRAN_KEY_SHIFT);
    if scalars::try_decode::<A, PredefinedKey>(shifted).is_some() { shifted } else { raw }
}

unsafe extern "C" fn shape<A: Abi>(comm: i32) -> Shape {
    // SAFETY: the program keeps to the thread level that it asked for.
    let (_held, mpi) = unsafe { Mpi::enter_if_open() };
    let shape = |mpi: &Mpi| {
        let comm = mpi.comms.get("comm", handles::decode::<A, _>(Object::Comm, comm)).ok()?;
        let rank = mpi::comm::comm_rank(mpi, &comm).ok()?;
        let peers = match mpi::comm::comm_test_inter(mpi, &comm).ok()? {
            true => mpi::comm::comm_remote_size(mpi, &comm),
            false => mpi::comm::comm_size(mpi, &comm),
        };
        let (sources, destinations) = mpi::topology::degrees(&comm).unwrap_or_default();
        Some(Shape { rank, peers: peers.ok()?, sources, destinations })
    };
    mpi.and_then(shape).unwrap_or(Shape { rank: usize::MAX, ..Shape::default() })
}

unsafe extern "C" fn is_out_of_reach(address: *mut u8) -> bool {
    // SAFETY: the program keeps to the thread level that it asked for.
    let (_held, mpi) = unsafe { Mpi::enter_if_open() };
    mpi.is_some_and(|mpi| mpi::device::is_out_of_reach(mpi, address.addr()))
}

thread_local! {
    /// No call has more than three.
    static MARKS: [Cell<Option<(usize, Form)>>; 3] = const { [const { Cell::new(None) }; 3] };
}

extern "C" fn mark(pointer: usize, form: Form) {
    MARKS.with(|marks| {
        let free = marks.iter().find(|mark| mark.get().is_none());
        free.inspect(|mark| mark.set(Some((pointer, form))));
    });
}

extern "C" fn unmark(pointer: usize) {
    take_mark(std::ptr::without_provenance_mut(pointer));
}

/// Whether an argument of this call is Fortran's. The mark goes, so that it means nothing to the
/// calls that callbacks make.
pub fn take_mark(pointer: *mut c_void) -> Option<Form> {
    let matches =
        |mark: &&Cell<Option<(usize, Form)>>| mark.get().is_some_and(|it| it.0 == pointer.addr());
    MARKS.with(|marks| marks.iter().find(matches)?.take()).map(|(_, form)| form)
}
