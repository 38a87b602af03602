//! An open device, and what it can do.

use std::mem::offset_of;
use std::ptr::{self, NonNull};
use std::rc::Rc;

use super::constants::*;
use super::library::{Functions, text};
use super::{Device, Owned, Result, Verbs, check, raw, set_nonblocking};

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Limits {
    pub firmware: String,
    pub guid: u64,
    /// Ports are numbered from 1.
    pub ports: u8,
    pub max_queue_pairs: u32,
    /// Work requests in one queue of a queue pair.
    pub max_queue_depth: u32,
    /// Spans in one work request.
    pub max_spans: u32,
    /// Entries in one completion queue.
    pub max_completions: u32,
    pub max_regions: u32,
    pub max_region_bytes: u64,
    /// Zero if the device has no shared receive queues.
    pub max_shared_queue_depth: u32,
    /// RDMA reads in flight on one queue pair, in either direction.
    pub max_reads: u8,
}

#[derive(Clone)]
pub struct Context(Rc<Open>);

struct Open {
    raw: Owned<raw::Context>,
    device: Device,
    attributes: raw::DeviceAttr,
}

impl Context {
    pub(super) fn new(device: Device, raw: Owned<raw::Context>) -> Result<Context> {
        let mut attributes = raw::DeviceAttr::default();
        let query = device.verbs.functions.ibv_query_device;
        // SAFETY: the context is open, and so is its descriptor.
        unsafe {
            check("ibv_query_device", query(raw.as_ptr(), &mut attributes))?;
            set_nonblocking((*raw.as_ptr()).async_fd)?;
        }
        Ok(Context(Rc::new(Open { raw, device, attributes })))
    }

    /// # Safety
    /// `context` comes from `verbs`, and stays open as long as the process lives.
    pub(crate) unsafe fn borrowed(
        verbs: &'static Verbs,
        context: NonNull<raw::Context>,
    ) -> Result<Context> {
        // SAFETY: the caller vouches for it.
        let device = Device { verbs, raw: unsafe { (*context.as_ptr()).device }, _list: None };
        Context::new(device, Owned::with(context, |_| ()))
    }

    pub(crate) fn as_ptr(&self) -> *mut raw::Context {
        self.0.raw.as_ptr()
    }

    pub(super) fn functions(&self) -> &'static Functions {
        &self.0.device.verbs.functions
    }

    pub(super) fn capabilities(&self) -> u32 {
        self.0.attributes.device_cap_flags
    }

    pub fn device(&self) -> &Device {
        &self.0.device
    }

    pub fn limits(&self) -> Limits {
        let device = &self.0.attributes;
        let reads = device.max_qp_rd_atom.min(device.max_qp_init_rd_atom);
        Limits {
            firmware: text(&device.fw_ver),
            guid: u64::from_be(device.node_guid),
            ports: device.phys_port_cnt,
            max_queue_pairs: device.max_qp,
            max_queue_depth: device.max_qp_wr,
            max_spans: device.max_sge,
            max_completions: device.max_cqe,
            max_regions: device.max_mr,
            max_region_bytes: device.max_mr_size,
            max_shared_queue_depth: if device.max_srq == 0 { 0 } else { device.max_srq_wr },
            max_reads: reads.try_into().unwrap_or(u8::MAX),
        }
    }

    /// Whether reliable connections can send, write and read with memory that is not pinned.
    pub fn has_on_demand_paging(&self) -> bool {
        const NEEDED: u32 = IBV_ODP_SUPPORT_SEND | IBV_ODP_SUPPORT_WRITE | IBV_ODP_SUPPORT_READ;
        let Some(query) = self.extensions().query_device_ex else { return false };
        let mut device = raw::DeviceAttrEx::default();
        // SAFETY: the context is open, and the call writes no more than the size that it is given.
        let status =
            unsafe { query(self.as_ptr(), ptr::null(), &mut device, size_of_val(&device)) };
        status == 0
            && device.odp_general & IBV_ODP_SUPPORT != 0
            && device.odp_reliable & NEEDED == NEEDED
    }

    /// The calls that the header reaches through `verbs_context`. Those that this library and
    /// provider are too old for are `None`.
    pub(super) fn extensions(&self) -> raw::ExtendedContext {
        const TABLE: usize = offset_of!(raw::ExtendedContext, context);
        const SIZE_FIELD: usize = TABLE - offset_of!(raw::ExtendedContext, sz);
        let mut copy = raw::ExtendedContext::default();
        let context = self.as_ptr();
        // SAFETY: this marker says that the context ends a struct of `sz` bytes. No more of that
        // struct is read than it has, and whole fields are copied to their own offsets.
        unsafe {
            if (*context).abi_compat == usize::MAX {
                let size = context.byte_sub(SIZE_FIELD).cast::<usize>().read();
                let present = size.saturating_sub(size_of::<raw::Context>()).min(TABLE);
                let present = present - present % size_of::<usize>();
                let into = (&raw mut copy).cast::<u8>().add(TABLE - present);
                into.copy_from_nonoverlapping(context.byte_sub(present).cast(), present);
            }
        }
        copy
    }
}
