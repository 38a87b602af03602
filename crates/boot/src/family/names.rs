//! Published names that no mpiexec of ours keeps.

use std::collections::BTreeMap;
use std::ffi::CString;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io;
use std::sync::{Mutex, PoisonError};

use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD;
use sys::notice::Notice;

use crate::Job;
use crate::errand::{self, Bytes, Errand, Reply};
use crate::origin::Origin;

/// The longest port that is given to another launcher, whose own limit may be little more.
const LONGEST_ABROAD: usize = 255;

/// Those of this process, and of the jobs that it has spawned.
static POSTED: Mutex<BTreeMap<Bytes, Posting>> = Mutex::new(BTreeMap::new());

/// Which of this user's processes on the host look for a name.
#[derive(Clone, Copy, Hash)]
pub enum Scope {
    Job(u128),
    Host,
}

/// A name is withdrawn when this is dropped, or its process ends.
pub struct Posting {
    _notice: Notice,
}

impl Scope {
    /// `None` if the name is taken.
    pub fn post(self, service: &[u8], port: &[u8]) -> io::Result<Option<Posting>> {
        match Notice::post(&self.place(service), errand::pack([service, port])) {
            Err(error) if error.kind() == io::ErrorKind::AddrInUse => Ok(None),
            posted => posted.map(|notice| Some(Posting { _notice: notice })),
        }
    }

    pub fn find(self, service: &[u8]) -> Option<Bytes> {
        let [named, port] =
            errand::unpack(&Notice::read(&self.place(service))?)?.try_into().ok()?;
        (named == service).then_some(port)
    }

    fn place(self, service: &[u8]) -> String {
        let mut hasher = DefaultHasher::new();
        (self, service).hash(&mut hasher);
        format!("verbatim-name-{:016x}", hasher.finish())
    }
}

/// Answers as mpiexec would. Only the job's launcher can take a name to other hosts.
pub(super) fn serve(job: &Job, id: u128, errand: &Errand) -> Reply {
    let posted = || POSTED.lock().unwrap_or_else(PoisonError::into_inner);
    let scope = Scope::Job(id);
    let find = |service| scope.find(service).or_else(|| job.origin.lookup(&scope.place(service)));
    match errand {
        Errand::Publish { service, port } => {
            if let Some(earlier) = find(service) {
                return Ok(vec![earlier]);
            }
            let posting = scope.post(service, port).map_err(|error| error.to_string())?;
            let Some(posting) = posting else { return Ok(vec![Vec::new()]) };
            posted().insert(service.clone(), posting);
            job.origin.publish(&scope.place(service), port);
        }
        Errand::Unpublish { service } => {
            posted().remove(service);
            job.origin.unpublish(&scope.place(service));
        }
        Errand::Lookup { service } => return Ok(find(service).into_iter().collect()),
        _ => return Err("that is no errand about names".into()),
    }
    Ok(Vec::new())
}

impl Origin {
    fn publish(&self, key: &str, port: &[u8]) {
        let value = BASE64_URL_SAFE_NO_PAD.encode(port);
        match self {
            _ if port.len() > LONGEST_ABROAD => {}
            Origin::Pmi(pmi) => pmi.publish_name(key, &value),
            Origin::Pmix(pmix) => pmix.client().publish(&c_string(key), &c_string(&value)),
            Origin::Singleton | Origin::Mpiexec(..) => {}
        }
    }

    fn unpublish(&self, key: &str) {
        match self {
            Origin::Pmi(pmi) => pmi.unpublish_name(key),
            Origin::Pmix(pmix) => pmix.client().unpublish(&c_string(key)),
            Origin::Singleton | Origin::Mpiexec(..) => {}
        }
    }

    fn lookup(&self, key: &str) -> Option<Bytes> {
        let value = match self {
            Origin::Pmi(pmi) => pmi.lookup_name(key)?.into_bytes(),
            Origin::Pmix(pmix) => pmix.client().lookup(&c_string(key))?.into_bytes(),
            Origin::Singleton | Origin::Mpiexec(..) => return None,
        };
        BASE64_URL_SAFE_NO_PAD.decode(value).ok().filter(|port| !port.is_empty())
    }
}

fn c_string(text: &str) -> CString {
    CString::new(text).expect("it is letters, digits and dashes")
}
