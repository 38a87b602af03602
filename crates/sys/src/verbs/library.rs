//! Loading the library, and listing its devices.

use std::ffi::{CStr, c_char, c_int, c_uint, c_void};
use std::path::PathBuf;
use std::rc::Rc;
use std::sync::OnceLock;

use super::constants::*;
use super::{Context, Owned, Result, made, raw};
use crate::dynamic::{Library, Missing, Scope, functions};

pub const SONAME: &CStr = c"libibverbs.so.1";

// Every required symbol is in libibverbs 1.1.3, of 2009.
functions! {
    pub(crate) struct Functions;
    required {
        ibv_get_device_list @ c"IBVERBS_1.1" (*mut c_int) -> *mut *mut raw::Device;
        ibv_free_device_list @ c"IBVERBS_1.1" (*mut *mut raw::Device);
        ibv_open_device @ c"IBVERBS_1.1" (*mut raw::Device) -> *mut raw::Context;
        ibv_close_device @ c"IBVERBS_1.1" (*mut raw::Context) -> c_int;
        ibv_query_device @ c"IBVERBS_1.1" (*mut raw::Context, *mut raw::DeviceAttr) -> c_int;
        ibv_query_port @ c"IBVERBS_1.1" (*mut raw::Context, u8, *mut raw::PortAttr) -> c_int;
        ibv_query_gid @ c"IBVERBS_1.1" (*mut raw::Context, u8, c_int, *mut raw::Gid) -> c_int;
        ibv_query_pkey @ c"IBVERBS_1.1" (*mut raw::Context, u8, c_int, *mut u16) -> c_int;
        ibv_get_async_event @ c"IBVERBS_1.1" (*mut raw::Context, *mut raw::AsyncEvent) -> c_int;
        ibv_ack_async_event @ c"IBVERBS_1.1" (*mut raw::AsyncEvent);
        ibv_alloc_pd @ c"IBVERBS_1.1" (*mut raw::Context) -> *mut raw::Pd;
        ibv_dealloc_pd @ c"IBVERBS_1.1" (*mut raw::Pd) -> c_int;
        ibv_reg_mr @ c"IBVERBS_1.1" (*mut raw::Pd, *mut c_void, usize, u32) -> *mut raw::Mr;
        ibv_dereg_mr @ c"IBVERBS_1.1" (*mut raw::Mr) -> c_int;
        ibv_create_comp_channel @ c"IBVERBS_1.0" (*mut raw::Context) -> *mut raw::CompChannel;
        ibv_destroy_comp_channel @ c"IBVERBS_1.0" (*mut raw::CompChannel) -> c_int;
        ibv_create_cq @ c"IBVERBS_1.1"
            (*mut raw::Context, u32, *mut c_void, *mut raw::CompChannel, c_int) -> *mut raw::Cq;
        ibv_destroy_cq @ c"IBVERBS_1.1" (*mut raw::Cq) -> c_int;
        ibv_get_cq_event @ c"IBVERBS_1.1"
            (*mut raw::CompChannel, *mut *mut raw::Cq, *mut *mut c_void) -> c_int;
        ibv_ack_cq_events @ c"IBVERBS_1.1" (*mut raw::Cq, c_uint);
        ibv_create_srq @ c"IBVERBS_1.1" (*mut raw::Pd, *mut raw::SrqInitAttr) -> *mut raw::Srq;
        ibv_destroy_srq @ c"IBVERBS_1.1" (*mut raw::Srq) -> c_int;
        ibv_create_qp @ c"IBVERBS_1.1" (*mut raw::Pd, *mut raw::QpInitAttrEx) -> *mut raw::Qp;
        ibv_modify_qp @ c"IBVERBS_1.1" (*mut raw::Qp, *mut raw::QpAttr, u32) -> c_int;
        ibv_destroy_qp @ c"IBVERBS_1.1" (*mut raw::Qp) -> c_int;
    }
    optional {
        ibv_fork_init @ c"IBVERBS_1.1" () -> c_int;
        ibv_wc_status_str @ c"IBVERBS_1.1" (u32) -> *const c_char;
        _ibv_query_gid_ex @ c"IBVERBS_1.11"
            (*mut raw::Context, u32, u32, *mut raw::GidEntry, u32, usize) -> c_int;
        ibv_reg_dmabuf_mr @ c"IBVERBS_1.12"
            (*mut raw::Pd, u64, usize, u64, c_int, u32) -> *mut raw::Mr;
        ibv_is_fork_initialized @ c"IBVERBS_1.13" () -> c_int;
        ibv_query_qp_data_in_order @ c"IBVERBS_1.14" (*mut raw::Qp, u32, u32) -> c_int;
    }
}

/// What keeps registered memory attached to a process that forks.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ForkSafety {
    /// The kernel gives the child a copy of pinned pages.
    Copied,
    /// The library keeps registered pages out of the child, which must not touch them.
    Withheld,
    /// Nothing: other code in the process registered memory before the library could be told.
    None,
}

pub struct Verbs {
    library: Library,
    pub(crate) functions: Functions,
    fork_safety: OnceLock<ForkSafety>,
}

impl Verbs {
    /// Loads the library on the first call.
    pub fn load() -> std::result::Result<&'static Verbs, Missing> {
        static LOADED: OnceLock<std::result::Result<Verbs, Missing>> = OnceLock::new();
        let load = || {
            let library = Library::open(SONAME, Scope::Local)?;
            let functions = Functions::bind(&library)?;
            Ok(Verbs { library, functions, fork_safety: OnceLock::new() })
        };
        LOADED.get_or_init(load).as_ref().map_err(Missing::clone)
    }

    pub fn path(&self) -> PathBuf {
        self.library.path()
    }

    pub fn has_dma_buf(&self) -> bool {
        self.functions.ibv_reg_dmabuf_mr.is_ok()
    }

    /// The optional symbols that this library is too old for.
    pub fn missing_symbols(&self) -> Vec<&Missing> {
        let functions = &self.functions;
        let reasons = [
            functions.ibv_fork_init.as_ref().err(),
            functions.ibv_wc_status_str.as_ref().err(),
            functions._ibv_query_gid_ex.as_ref().err(),
            functions.ibv_reg_dmabuf_mr.as_ref().err(),
            functions.ibv_is_fork_initialized.as_ref().err(),
            functions.ibv_query_qp_data_in_order.as_ref().err(),
        ];
        reasons.into_iter().flatten().collect()
    }

    /// Makes forking as safe as it can be made. Opening a device does this first.
    pub fn fork_safety(&self) -> ForkSafety {
        let Functions { ibv_is_fork_initialized, ibv_fork_init, .. } = &self.functions;
        // SAFETY: neither call takes an argument or needs any state.
        *self.fork_safety.get_or_init(|| unsafe {
            if ibv_is_fork_initialized.as_ref().is_ok_and(|ask| ask() == IBV_FORK_UNNEEDED) {
                ForkSafety::Copied
            } else if ibv_fork_init.as_ref().is_ok_and(|init| init() == 0) {
                ForkSafety::Withheld
            } else {
                ForkSafety::None
            }
        })
    }

    /// The devices that have a provider. Under a kernel without RDMA there are none.
    pub fn devices(&'static self) -> Result<Vec<Device>> {
        let mut count = 0;
        // SAFETY: `count` is ours.
        let list = unsafe { (self.functions.ibv_get_device_list)(&mut count) };
        let list = match made("ibv_get_device_list", list) {
            Err(error) if error.errno == libc::ENOSYS => return Ok(Vec::new()),
            list => list?,
        };
        // SAFETY: this is what frees such a list.
        let list = Rc::new(unsafe { Owned::new(list, self.functions.ibv_free_device_list, ()) });
        let device = |index| {
            // SAFETY: the list holds `count` devices, which live as long as it does.
            let raw = unsafe { *list.as_ptr().add(index) };
            Device { verbs: self, raw, _list: Some(list.clone()) }
        };
        Ok((0..usize::try_from(count).unwrap_or(0)).map(device).collect())
    }
}

/// The protocol family that a device speaks.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Transport {
    /// InfiniBand's, which RoCE shares.
    InfiniBand,
    Iwarp,
    /// One without reliable connections, such as usNIC's or EFA's.
    Other,
}

#[derive(Clone)]
pub struct Device {
    pub(super) verbs: &'static Verbs,
    pub(super) raw: *mut raw::Device,
    /// None for a device that librdmacm keeps alive.
    pub(super) _list: Option<Rc<Owned<*mut raw::Device>>>,
}

impl Device {
    fn fields(&self) -> &raw::Device {
        // SAFETY: the device outlives this handle, and never changes.
        unsafe { &*self.raw }
    }

    /// Such as `mlx5_0`.
    pub fn name(&self) -> String {
        text(&self.fields().name)
    }

    /// Such as `/sys/class/infiniband/mlx5_0`.
    pub fn sysfs_path(&self) -> PathBuf {
        text(&self.fields().ibdev_path).into()
    }

    /// The file that [`Device::open`] opens, such as `/dev/infiniband/uverbs0`.
    pub fn node_path(&self) -> PathBuf {
        format!("/dev/infiniband/{}", text(&self.fields().dev_name)).into()
    }

    pub fn transport(&self) -> Transport {
        match self.fields().transport_type {
            IBV_TRANSPORT_IB => Transport::InfiniBand,
            IBV_TRANSPORT_IWARP => Transport::Iwarp,
            _ => Transport::Other,
        }
    }

    pub fn open(&self) -> Result<Context> {
        self.verbs.fork_safety();
        let functions = &self.verbs.functions;
        // SAFETY: the device is alive, and the context that is closed is the one that was opened.
        unsafe {
            let context = made("ibv_open_device", (functions.ibv_open_device)(self.raw))?;
            Context::new(
                self.clone(),
                Owned::new(context, functions.ibv_close_device, self.clone()),
            )
        }
    }
}

/// A C string in an array.
pub(super) fn text(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes.split(|&byte| byte == 0).next().unwrap_or(bytes)).into_owned()
}
