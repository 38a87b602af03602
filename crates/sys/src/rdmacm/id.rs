//! A listener, or one end of a connection. No call here waits: the answer comes as an event.

use std::ffi::{CStr, c_int};
use std::net::SocketAddr;
use std::ptr::{self, NonNull};
use std::rc::Rc;
use std::time::Duration;

use rustix::net::SocketAddrAny;

use super::Channel;
use super::raw::{self, *};
use crate::verbs::{Capacity, CompletionQueue, Domain, Error, Owned, QueuePair, Receives};
use crate::verbs::{Result, Retries, check, made};

/// The most that a request carries on InfiniBand and RoCE. Replies and iWARP carry more.
pub const MAX_PRIVATE_DATA: usize = 56;

/// What one end asks for when it connects or accepts.
#[derive(Clone, Copy, Debug, Default)]
pub struct Terms<'a> {
    pub private_data: &'a [u8],
    /// RDMA reads in flight, in each direction.
    pub reads: u8,
    /// The delay after finding no receive is the kernel's own, which is 655 ms.
    pub retries: Retries,
}

pub struct Id {
    raw: Rc<Owned<raw::Id>>,
    functions: &'static Functions,
}

impl Id {
    /// `token` comes back in each of its events.
    pub fn new(channel: &Channel, token: usize) -> Result<Id> {
        const CALL: &str = "rdma_create_id";
        let mut id = ptr::null_mut();
        let create = channel.functions.rdma_create_id;
        // SAFETY: the channel is alive, and the new id is ours.
        unsafe {
            check(CALL, create(channel.raw.as_ptr(), &mut id, token, RDMA_PS_TCP))?;
            Ok(Id::adopt(channel, made(CALL, id)?))
        }
    }

    /// # Safety
    /// `id` reports to `channel`, and nothing else destroys it.
    pub(super) unsafe fn adopt(channel: &Channel, id: NonNull<raw::Id>) -> Id {
        let functions = channel.functions;
        // SAFETY: the channel outlives the id, and acknowledges each event as it takes it.
        let raw = unsafe { Owned::new(id, functions.rdma_destroy_id, channel.clone()) };
        Id { raw: Rc::new(raw), functions }
    }

    fn fields(&self) -> raw::Id {
        // SAFETY: the id is alive.
        unsafe { self.raw.as_ptr().read() }
    }

    pub fn set_token(&self, token: usize) {
        // SAFETY: the id is alive, and this field is its user's.
        unsafe { (*self.raw.as_ptr()).context = token };
    }

    /// The device's name and the port, once a bound or resolved address has settled them.
    pub fn port(&self) -> Option<(String, u8)> {
        let raw::Id { verbs, port_num, .. } = self.fields();
        // SAFETY: the context and its device live at least as long as the id.
        let name = unsafe { &(*(*NonNull::new(verbs)?.as_ptr()).device).name };
        Some((CStr::from_bytes_until_nul(name).ok()?.to_string_lossy().into_owned(), port_num))
    }

    pub fn local_address(&self) -> Option<SocketAddr> {
        socket_address(&self.fields().local)
    }

    pub fn peer_address(&self) -> Option<SocketAddr> {
        socket_address(&self.fields().peer)
    }

    /// Port 0 asks for any free one, which [`Id::local_address`] then tells.
    pub fn bind(&self, address: SocketAddr) -> Result<()> {
        let address = SocketAddrAny::from(address);
        // SAFETY: the id is alive, and the address is as long as its family says.
        let status =
            unsafe { (self.functions.rdma_bind_addr)(self.raw.as_ptr(), address.as_ptr().cast()) };
        check("rdma_bind_addr", status)
    }

    pub fn listen(&self, backlog: u16) -> Result<()> {
        // SAFETY: the id is alive.
        let status = unsafe { (self.functions.rdma_listen)(self.raw.as_ptr(), backlog.into()) };
        check("rdma_listen", status)
    }

    /// Finds the peer, and with it the device: that of `from`, or else the routing table's.
    pub fn resolve_address(
        &self,
        from: Option<SocketAddr>,
        to: SocketAddr,
        limit: Duration,
    ) -> Result<()> {
        let (from, to) = (from.map(SocketAddrAny::from), SocketAddrAny::from(to));
        let from = from.as_ref().map_or(ptr::null(), |from| from.as_ptr().cast());
        let resolve = self.functions.rdma_resolve_addr;
        // SAFETY: the id is alive, and each address is as long as its family says.
        let status = unsafe { resolve(self.raw.as_ptr(), from, to.as_ptr().cast(), millis(limit)) };
        check("rdma_resolve_addr", status)
    }

    pub fn resolve_route(&self, limit: Duration) -> Result<()> {
        // SAFETY: the id is alive.
        let status =
            unsafe { (self.functions.rdma_resolve_route)(self.raw.as_ptr(), millis(limit)) };
        check("rdma_resolve_route", status)
    }

    /// The IP type of service, from which the fabric takes the service level. Call it before
    /// resolving the route.
    pub fn set_type_of_service(&self, value: u8) -> Result<()> {
        self.set_option(RDMA_OPTION_ID_TOS, value)
    }

    fn set_option(&self, name: c_int, mut value: u8) -> Result<()> {
        let (set, value) = (self.functions.rdma_set_option, (&raw mut value).cast());
        // SAFETY: the id is alive, and these options are one byte long.
        check("rdma_set_option", unsafe { set(self.raw.as_ptr(), RDMA_OPTION_ID, name, value, 1) })
    }

    /// Makes the id's one queue pair, whose states the library then manages. It keeps the id alive.
    pub fn queue_pair(
        &self,
        domain: &Domain,
        sends: &CompletionQueue,
        receives: Receives<'_>,
        capacity: Capacity,
    ) -> Result<QueuePair> {
        const CALL: &str = "rdma_create_qp";
        if self.fields().verbs != domain.context().as_ptr() || !self.fields().qp.is_null() {
            return Err(Error { call: CALL, errno: libc::EINVAL });
        }
        let Functions { rdma_create_qp, rdma_destroy_qp, .. } = *self.functions;
        let (attributes, parents) = QueuePair::reliable(domain, sends, receives);
        QueuePair::create(domain.context(), attributes, capacity, |attributes| {
            // SAFETY: `parents` keeps all that `attributes` names until the pair is destroyed.
            check(CALL, unsafe { rdma_create_qp(self.raw.as_ptr(), domain.as_ptr(), attributes) })?;
            let (id, parents) = (self.raw.clone(), parents.clone());
            Ok(Owned::with(made(CALL, self.fields().qp)?, move |_| {
                // SAFETY: the id is alive, and this is its pair.
                unsafe { rdma_destroy_qp(id.as_ptr()) };
                drop((id, parents));
            }))
        })
    }

    pub fn connect(&self, terms: Terms<'_>) -> Result<()> {
        self.propose("rdma_connect", self.functions.rdma_connect, terms)
    }

    pub fn accept(&self, terms: Terms<'_>) -> Result<()> {
        self.propose("rdma_accept", self.functions.rdma_accept, terms)
    }

    fn propose(
        &self,
        call: &'static str,
        function: unsafe extern "C" fn(*mut raw::Id, *mut ConnParam) -> c_int,
        terms: Terms<'_>,
    ) -> Result<()> {
        // iWARP and kernels before 5.1 refuse this, and keep a timeout of their own.
        let _ = self.set_option(RDMA_OPTION_ID_ACK_TIMEOUT, terms.retries.timeout);
        let mut parameters = ConnParam {
            private_data: terms.private_data.as_ptr(),
            private_data_len: length(call, terms.private_data)?,
            responder_resources: terms.reads,
            initiator_depth: terms.reads,
            retry_count: terms.retries.count,
            rnr_retry_count: terms.retries.not_ready_count,
            ..Default::default()
        };
        // SAFETY: the id is alive, and the private data is as long as it is said to be.
        check(call, unsafe { function(self.raw.as_ptr(), &mut parameters) })
    }

    pub fn reject(self, private_data: &[u8]) -> Result<()> {
        const CALL: &str = "rdma_reject";
        let (reject, len) = (self.functions.rdma_reject, length(CALL, private_data)?);
        // SAFETY: the id is alive, and the private data is this long.
        check(CALL, unsafe { reject(self.raw.as_ptr(), private_data.as_ptr(), len) })
    }

    /// Flushes the queue pair, and tells the other end.
    pub fn disconnect(&self) -> Result<()> {
        // SAFETY: the id is alive.
        check("rdma_disconnect", unsafe { (self.functions.rdma_disconnect)(self.raw.as_ptr()) })
    }
}

fn length(call: &'static str, private_data: &[u8]) -> Result<u8> {
    private_data.len().try_into().map_err(|_| Error { call, errno: libc::EMSGSIZE })
}

fn millis(limit: Duration) -> c_int {
    limit.as_millis().try_into().unwrap_or(c_int::MAX)
}

fn socket_address(storage: &libc::sockaddr_storage) -> Option<SocketAddr> {
    let len = size_of_val(storage) as _;
    // SAFETY: the storage is this long, and all of it is initialised.
    unsafe { SocketAddrAny::read(ptr::from_ref(storage).cast(), len) }.try_into().ok()
}
