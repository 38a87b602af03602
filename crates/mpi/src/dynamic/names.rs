//! Published names. Each is known to the job and all that it spawns, and, unless another job was
//! first, to this user's other jobs on the publisher's host.

use std::collections::HashMap;
use std::rc::Rc;

use boot::errand::Errand;
use boot::family::{Posting, Scope};
use engine::lock::unlocked;

use super::{ask, quoted};
use crate::constants::Class;
use crate::info::Info;
use crate::{Error, Mpi, Result};

/// Of a service's name, and of a port's. It is the most that any ABI has room for.
const LONGEST: usize = 1023;

/// By service, the port.
pub(super) type Published = HashMap<Vec<u8>, (Vec<u8>, Option<Posting>)>;

pub fn publish_name(mpi: &Mpi, service: &[u8], _: Option<Rc<Info>>, port: &[u8]) -> Result<()> {
    for (name, text, class) in
        [("service_name", service, Class::Service), ("port_name", port, Class::Port)]
    {
        if !(1..=LONGEST).contains(&text.len()) {
            let summary = format!("{name} has {} bytes, and must have 1 to {LONGEST}", text.len());
            return Err(Error::new(class, summary));
        }
    }
    let errand = Errand::Publish { service: service.into(), port: port.into() };
    if !ask(mpi, &errand).map_err(|why| failed(Class::Service, why))?.is_empty() {
        let summary = format!("the service {} is published already", quoted(service));
        return Err(
            Error::new(Class::Service, summary).help("unpublish it first, or choose another name")
        );
    }
    let posting = Scope::Host.post(service, port).map_err(|error| {
        let _ = ask(mpi, &Errand::Unpublish { service: service.into() });
        Error::new(Class::Service, format!("cannot publish {}: {error}", quoted(service)))
            .help("each name takes a thread and a descriptor; unpublish some, or raise `ulimit -n`")
    })?;
    mpi.dynamic.published.borrow_mut().insert(service.into(), (port.into(), posting));
    Ok(())
}

pub fn unpublish_name(mpi: &Mpi, service: &[u8], _: Option<Rc<Info>>, port: &[u8]) -> Result<()> {
    if mpi.dynamic.published.borrow().get(service).is_none_or(|published| published.0 != port) {
        let summary = format!("this process has not published {} with that port", quoted(service));
        return Err(Error::new(Class::Service, summary)
            .help("pass what it passed to MPI_Publish_name, and unpublish only once"));
    }
    mpi.dynamic.published.borrow_mut().remove(service);
    let withdrawn = ask(mpi, &Errand::Unpublish { service: service.into() });
    withdrawn.map(drop).map_err(|why| failed(Class::Service, why))
}

pub fn lookup_name(mpi: &Mpi, service: &[u8], _: Option<Rc<Info>>) -> Result<Vec<u8>> {
    let mut ports = match service.len() {
        1..=LONGEST => ask(mpi, &Errand::Lookup { service: service.into() }),
        _ => Ok(Vec::new()),
    }
    .map_err(|why| failed(Class::Name, why))?;
    ports.pop().or_else(|| unlocked(|| Scope::Host.find(service))).ok_or_else(|| {
        Error::new(Class::Name, format!("no service is published as {}", quoted(service)))
            .help("look it up once it is published; a separate job must be on the publisher's host")
    })
}

pub(super) fn withdraw_all(mpi: &Mpi) {
    for service in mpi.dynamic.published.take().into_keys() {
        // If the launcher is gone, so are its names.
        let _ = ask(mpi, &Errand::Unpublish { service });
    }
}

fn failed(class: Class, report: String) -> Error {
    Error::new(class, "the published names cannot be reached").detail(report)
}
