//! A rank's connection to a launcher that speaks PMIx: Slurm, or Open MPI's `mpirun`.

use std::env;
use std::ffi::CString;
use std::fs::File;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};

use sys::lineage::lineage;
use sys::pmix::{Client, Failure, Libpmix, SONAME};

use crate::Error;
use crate::job::Place;

/// Leads every value, because libpmix does not store an empty one.
const MARK: u8 = b'V';

#[derive(Debug)]
pub(crate) struct Pmix {
    client: Client,
    place: Place,
    library: PathBuf,
    exchanges: Mutex<u32>,
}

impl Pmix {
    /// Joins through the library that is `named`, or else the best that can be found.
    /// `task` tells this task from all others.
    pub(crate) fn connect(named: Option<&Path>, task: &str) -> Result<Self, Error> {
        let record = record_of_joining(task);
        if record.as_deref().is_some_and(Path::exists) {
            return Err(second_program());
        }
        let libpmix = named.map_or_else(find_library, open_named)?;
        let library = libpmix.path().to_owned();
        let cannot_join = |failure| {
            let through = library.display();
            Error::new(format!("cannot join the launcher's job through {through}: {failure}"))
                .with_help(format!(
                    "set VERBATIM_PMIX_LIBRARY to the launcher's own {SONAME}; \
                     if that job is over, unset PMIX_NAMESPACE"
                ))
        };
        let client = libpmix.connect().map_err(cannot_join)?;
        let size = client.job_size().map_err(cannot_join)?;
        // A launcher that runs only one program need not number it.
        let place = Place { rank: client.rank(), size, appnum: client.appnum().unwrap_or(0) };
        if place.rank >= size {
            return Err(Error::new(format!("PMIx makes this rank {} of {size}", place.rank)));
        }
        if let Some(record) = record.filter(|_| size > 1) {
            // A container may hide the directory, which is no reason to stop this program.
            let _ = File::create_new(record);
        }
        Ok(Self { client, place, library, exchanges: Mutex::new(0) })
    }

    pub(crate) fn place(&self) -> Place {
        self.place
    }

    pub(crate) fn client(&self) -> &Client {
        &self.client
    }

    pub(crate) fn library(&self) -> &Path {
        &self.library
    }

    pub(crate) fn exchange(&self, mine: &[u8]) -> Result<Vec<Vec<u8>>, Error> {
        let mut round = self.exchanges.lock().unwrap_or_else(PoisonError::into_inner);
        *round += 1;
        let key = key(*round);
        self.client.share(&key, &[&[MARK], mine].concat()).map_err(failed)?;
        let part = |rank| match self.client.shared_by(rank, &key).map_err(failed)?.split_first() {
            Some((&MARK, bytes)) => Ok(bytes.to_vec()),
            _ => Err(Error::new(format!("PMIx has garbled the start-up data of rank {rank}"))),
        };
        (0..self.place.size).map(part).collect()
    }

    pub(crate) fn finish(&self) {
        // If the launcher is gone, nobody is left to tell.
        let _ = self.client.finalize();
    }

    /// Asks the launcher to end the job, and says whether it could be asked.
    pub(crate) fn abort(&self, status: u8) -> bool {
        self.client.abort(status).is_ok()
    }
}

/// The file that shows a task's later programs that it has joined. The server cannot be relied on
/// to tell, and may answer them with the first program's data, or not at all.
fn record_of_joining(task: &str) -> Option<PathBuf> {
    Some(Path::new(&env::var_os("PMIX_SERVER_TMPDIR")?).join(task))
}

fn second_program() -> Error {
    Error::new(
        "this task has run an MPI program already, and its launcher serves only one reliably",
    )
    .with_help("launch each program by itself, or start the script with Verbatim's mpiexec")
}

fn key(round: u32) -> CString {
    CString::new(format!("verbatim.{round}")).expect("a number has no NUL")
}

fn open_named(name: &Path) -> Result<Libpmix, Error> {
    Libpmix::open(name).map_err(|missing| {
        Error::new(format!("cannot load VERBATIM_PMIX_LIBRARY: {missing}"))
            .with_help(format!("set it to the path of the launcher's {SONAME}, or unset it"))
    })
}

/// The launcher's own copy comes first: it is sure to match the server, and is often not where the
/// dynamic linker looks. It is out of sight if the launcher runs as root, or outside a container.
fn find_library() -> Result<Libpmix, Error> {
    let loaded = lineage().into_iter().filter_map(|process| process.mapped_file(SONAME));
    let open_mpis = env::var_os("OMPI_LIBDIR_LOC").map(|dir| Path::new(&dir).join(SONAME));
    let launchers = loaded.chain(open_mpis).find_map(|path| Libpmix::open(&path).ok());
    launchers.map_or_else(|| Libpmix::open(SONAME.as_ref()), Ok).map_err(|missing| {
        let other_way = match env::var_os("OMPI_COMM_WORLD_SIZE") {
            None if env::var_os("SLURM_STEP_ID").is_some() => "give srun --mpi=pmi2",
            _ => "start the program with Verbatim's mpiexec",
        };
        Error::new(format!("the launcher offers PMIx, but its library is missing: {missing}"))
            .with_help(format!(
                "{other_way}, or set VERBATIM_PMIX_LIBRARY to the path of the launcher's {SONAME}"
            ))
    })
}

fn failed(failure: Failure) -> Error {
    Error::new(format!("cannot exchange start-up data with the other ranks: {failure}"))
}
