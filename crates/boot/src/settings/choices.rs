//! The settings that take one of a few words.

use super::kinds::Choice;

pub(super) const SWITCH: Choice<bool> = Choice(&[("on", true), ("off", false)]);

/// What is to carry messages between nodes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum NetworkName {
    /// Verbs if every rank can use it, and else TCP.
    Auto,
    Verbs,
    Tcp,
}

impl NetworkName {
    pub const ALL: &[(&str, Self)] =
        &[("auto", Self::Auto), ("verbs", Self::Verbs), ("tcp", Self::Tcp)];
    pub(super) const CHOICE: Choice<Self> = Choice(Self::ALL);
}

/// How RDMA connections are made.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Connect {
    Auto,
    Direct,
    Rdmacm,
}

impl Connect {
    pub(super) const CHOICE: Choice<Self> =
        Choice(&[("auto", Self::Auto), ("direct", Self::Direct), ("rdmacm", Self::Rdmacm)]);
}

/// On which devices peers write short messages to a ring.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RingUse {
    /// Those that place the bytes of a write in order.
    Auto,
    Always,
}

impl RingUse {
    pub(super) const CHOICE: Choice<Self> =
        Choice(&[("auto", Self::Auto), ("always", Self::Always)]);
}

/// How a large message crosses a node.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LargePath {
    Auto,
    /// Through shared memory, with sender and receiver copying at once.
    Pipeline,
    /// By cross-memory attach.
    Cma,
}

impl LargePath {
    pub(super) const CHOICE: Choice<Self> =
        Choice(&[("auto", Self::Auto), ("pipeline", Self::Pipeline), ("cma", Self::Cma)]);
}

/// How a rank reads the GPU memory of another on its node.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CudaIpc {
    Cached,
    /// It maps the memory anew for each message.
    Uncached,
    Off,
}

impl CudaIpc {
    pub(super) const CHOICE: Choice<Self> =
        Choice(&[("cached", Self::Cached), ("uncached", Self::Uncached), ("off", Self::Off)]);
}

/// The standard's `mpi_initial_errhandler`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum InitialErrhandler {
    AreFatal,
    Abort,
    Return,
}

impl InitialErrhandler {
    pub(super) const CHOICE: Choice<Self> = Choice(&[
        ("mpi_errors_are_fatal", Self::AreFatal),
        ("mpi_errors_abort", Self::Abort),
        ("mpi_errors_return", Self::Return),
    ]);

    pub fn name(self) -> &'static str {
        Self::CHOICE.0[self as usize].0
    }
}

/// The protocol to speak to another launcher.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PmiChoice {
    Auto,
    Pmi1,
    Pmi2,
    Pmix,
    None,
}

impl PmiChoice {
    pub(super) const CHOICE: Choice<Self> = Choice(&[
        ("auto", Self::Auto),
        ("pmi1", Self::Pmi1),
        ("pmi2", Self::Pmi2),
        ("pmix", Self::Pmix),
        ("none", Self::None),
    ]);
}

/// How mpiexec starts its agents on other hosts.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RemoteStart {
    Auto,
    /// By the remote shell, even inside a Slurm allocation.
    Ssh,
}

impl RemoteStart {
    pub(super) const CHOICE: Choice<Self> = Choice(&[("auto", Self::Auto), ("ssh", Self::Ssh)]);
}

/// What becomes of a job whose ranks all wait for each other.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum OnDeadlock {
    End,
    Warn,
    Off,
}

impl OnDeadlock {
    pub(super) const CHOICE: Choice<Self> =
        Choice(&[("end", Self::End), ("warn", Self::Warn), ("off", Self::Off)]);
}
