//! Ports, and the calls that meet at them.

use std::cell::RefCell;
use std::collections::HashMap;
use std::io;
use std::rc::Rc;
use std::time::{Duration, Instant};

use engine::{Call, Line, Port};

use super::line::{Socket, copy_of, wait_on};
use super::quoted;
use crate::comm::{Comm, introduce};
use crate::constants::Class;
use crate::info::Info;
use crate::{Error, Handle, Mpi, Result};

/// By name.
pub(super) type Ports = HashMap<Vec<u8>, Rc<RefCell<Port>>>;

pub fn open_port(mpi: &Mpi, _: Option<Rc<Info>>) -> Result<Vec<u8>> {
    open(mpi, false)
}

pub(super) fn open(mpi: &Mpi, is_local: bool) -> Result<Vec<u8>> {
    let port = Port::open(mpi.engine().settings(), is_local);
    let port = port.map_err(|why| Error::from_boot(Class::Port, &why))?;
    let name = port.name().as_bytes().to_vec();
    mpi.dynamic.ports.borrow_mut().insert(name.clone(), Rc::new(RefCell::new(port)));
    Ok(name)
}

pub fn close_port(mpi: &Mpi, name: &[u8]) -> Result<()> {
    mpi.dynamic.ports.borrow_mut().remove(name).map(drop).ok_or_else(not_open)
}

/// The name is not shown, since its token is a secret.
fn not_open() -> Error {
    Error::new(Class::Port, "port_name is not a port that this process has open")
        .help("pass what MPI_Open_port gave this process, and close it only once")
}

/// `name` and `info` matter only at the root.
pub fn comm_accept(
    mpi: &'static Mpi,
    name: impl FnOnce() -> Result<Vec<u8>>,
    info: Handle,
    root: i32,
    comm: &Rc<Comm>,
) -> Result<Handle> {
    meet(mpi, comm, root, Class::Port, || accept(mpi, &name()?, timeout(mpi, info)?))
}

pub fn comm_connect(
    mpi: &'static Mpi,
    name: impl FnOnce() -> Result<Vec<u8>>,
    info: Handle,
    root: i32,
    comm: &Rc<Comm>,
) -> Result<Handle> {
    meet(mpi, comm, root, Class::Port, || {
        connect(mpi, &name()?, Some(timeout(mpi, info)?.unwrap_or(usual_timeout(mpi))))
    })
}

/// The intercommunicator to the group at the other end of the line that the root finds.
pub(super) fn meet(
    mpi: &'static Mpi,
    comm: &Rc<Comm>,
    root: i32,
    class: Class,
    find: impl FnOnce() -> Result<Line>,
) -> Result<Handle> {
    let root = check_root(comm, root)?;
    let line = (comm.channel.rank() == root).then(|| Ok(Socket { mpi, line: find()?, class }));
    introduce(mpi, comm, (root, line), class)
}

pub(super) fn check_root(comm: &Comm, root: i32) -> Result<usize> {
    comm.require_intra("comm")?;
    comm.check_rank("root", root).map_err(|error| error.of_class(Class::Root))
}

pub(super) fn usual_timeout(mpi: &Mpi) -> Duration {
    Duration::from_secs(mpi.engine().settings().connect_timeout as u64)
}

fn timeout(mpi: &Mpi, info: Handle) -> Result<Option<Duration>> {
    let hint = mpi.infos.get_unless_null("info", info)?.and_then(|info| info.get(b"timeout"));
    let parse = |hint: Vec<u8>| {
        let seconds = str::from_utf8(&hint).ok().and_then(|it| it.trim().parse::<f64>().ok());
        let seconds = seconds.filter(|&seconds| seconds >= 0.0).ok_or_else(|| {
            Error::new(Class::InfoValue, format!("the hint `timeout` is {}", quoted(&hint)))
                .help("give a number of seconds, or inf")
        })?;
        Ok(Duration::try_from_secs_f64(seconds).unwrap_or(Duration::MAX))
    };
    hint.map(parse).transpose()
}

pub(super) fn accept(mpi: &Mpi, name: &[u8], timeout: Option<Duration>) -> Result<Line> {
    let (find, began) = (|| mpi.dynamic.ports.borrow().get(name).cloned(), Instant::now());
    let source = copy_of(&*find().ok_or_else(not_open)?.borrow()).map_err(broken)?;
    let caller = || {
        // Another thread may close it.
        let Some(port) = find() else { return Some(Err(not_open())) };
        let mut port = port.borrow_mut();
        let line = port.poll().map_err(broken).transpose();
        line.or_else(|| {
            expiry(began, timeout, "no process has connected").filter(|_| !port.is_committed())
        })
    };
    wait_on(mpi, source, caller).map_err(broken)?
}

pub(super) fn connect(mpi: &Mpi, name: &[u8], timeout: Option<Duration>) -> Result<Line> {
    let unusable = |why: boot::Error| {
        let mut error = Error::from_boot(Class::Port, &why);
        error.0.summary.insert_str(0, "cannot connect to the port: ");
        error
    };
    let (mut call, began) =
        (Call::start(name, mpi.engine().settings()).map_err(unusable)?, Instant::now());
    let source = copy_of(&call).map_err(broken)?;
    let answer = || {
        let line = call.poll().map_err(unusable).transpose();
        line.or_else(|| expiry(began, timeout, "the port's owner has not called MPI_Comm_accept"))
    };
    wait_on(mpi, source, answer).map_err(broken)?
}

fn expiry(began: Instant, timeout: Option<Duration>, what: &str) -> Option<Result<Line>> {
    let seconds = timeout.filter(|&timeout| began.elapsed() > timeout)?.as_secs_f64();
    let error = Error::new(Class::Port, format!("{what} in {seconds} s"));
    Some(Err(error.help("the hint `timeout` sets how many seconds to wait")))
}

fn broken(error: io::Error) -> Error {
    Error::new(Class::Port, format!("cannot wait at the port: {error}"))
}
