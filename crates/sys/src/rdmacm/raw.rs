//! The structs, constants and functions of `<rdma/rdma_cma.h>` that are used here.

use std::ffi::{c_char, c_int, c_void};

use libc::{sockaddr, sockaddr_storage};

use crate::verbs::raw::{Context, Pd, Qp, QpInitAttrEx};

crate::layout::structs! {
    whole Channel = "struct rdma_event_channel" { fd: c_int, }
    prefix Id = "struct rdma_cm_id" {
        verbs: *mut Context, _channel: usize, context: usize, qp: *mut Qp,
        local as "route.addr.src_storage": sockaddr_storage,
        peer as "route.addr.dst_storage": sockaddr_storage,
        _route: [u64; 7], _space: u32, port_num: u8,
    }
    whole ConnParam = "struct rdma_conn_param" {
        private_data: *const u8, private_data_len: u8, responder_resources: u8,
        initiator_depth: u8, _flow_control: u8, retry_count: u8, rnr_retry_count: u8, _srq: u8,
        _qp_num: u32,
    }
    prefix Event = "struct rdma_cm_event" {
        id: *mut Id, listen_id: *mut Id, event: u32, status: c_int, conn as "param.conn": ConnParam,
    }
}

crate::layout::constants! {
    u32 {
        RDMA_CM_EVENT_ADDR_RESOLVED = 0, RDMA_CM_EVENT_ADDR_ERROR = 1,
        RDMA_CM_EVENT_ROUTE_RESOLVED = 2, RDMA_CM_EVENT_ROUTE_ERROR = 3,
        RDMA_CM_EVENT_CONNECT_REQUEST = 4, RDMA_CM_EVENT_CONNECT_ERROR = 6,
        RDMA_CM_EVENT_UNREACHABLE = 7, RDMA_CM_EVENT_REJECTED = 8, RDMA_CM_EVENT_ESTABLISHED = 9,
        RDMA_CM_EVENT_DISCONNECTED = 10, RDMA_CM_EVENT_DEVICE_REMOVAL = 11,
        RDMA_PS_TCP = 0x0106,
    }
    c_int { RDMA_OPTION_ID = 0, RDMA_OPTION_ID_TOS = 0, RDMA_OPTION_ID_ACK_TIMEOUT = 3 }
}

crate::dynamic::functions! {
    pub(super) struct Functions;
    required {
        rdma_get_devices @ c"RDMACM_1.0" (*mut c_int) -> *mut *mut Context;
        rdma_create_event_channel @ c"RDMACM_1.0" () -> *mut Channel;
        rdma_destroy_event_channel @ c"RDMACM_1.0" (*mut Channel);
        rdma_get_cm_event @ c"RDMACM_1.0" (*mut Channel, *mut *mut Event) -> c_int;
        rdma_ack_cm_event @ c"RDMACM_1.0" (*mut Event) -> c_int;
        rdma_event_str @ c"RDMACM_1.0" (u32) -> *const c_char;
        rdma_create_id @ c"RDMACM_1.0" (*mut Channel, *mut *mut Id, usize, u32) -> c_int;
        rdma_destroy_id @ c"RDMACM_1.0" (*mut Id) -> c_int;
        rdma_set_option @ c"RDMACM_1.0" (*mut Id, c_int, c_int, *mut c_void, usize) -> c_int;
        rdma_bind_addr @ c"RDMACM_1.0" (*mut Id, *const sockaddr) -> c_int;
        rdma_listen @ c"RDMACM_1.0" (*mut Id, c_int) -> c_int;
        rdma_resolve_addr @ c"RDMACM_1.0" (*mut Id, *const sockaddr, *const sockaddr, c_int) -> c_int;
        rdma_resolve_route @ c"RDMACM_1.0" (*mut Id, c_int) -> c_int;
        rdma_create_qp @ c"RDMACM_1.0" (*mut Id, *mut Pd, *mut QpInitAttrEx) -> c_int;
        rdma_destroy_qp @ c"RDMACM_1.0" (*mut Id);
        rdma_connect @ c"RDMACM_1.0" (*mut Id, *mut ConnParam) -> c_int;
        rdma_accept @ c"RDMACM_1.0" (*mut Id, *mut ConnParam) -> c_int;
        rdma_reject @ c"RDMACM_1.0" (*mut Id, *const u8, u8) -> c_int;
        rdma_disconnect @ c"RDMACM_1.0" (*mut Id) -> c_int;
    }
    optional {}
}
