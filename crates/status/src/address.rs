//! The names of the hatches at which ranks and launchers are asked.

use std::{fmt, io};

use sys::hatch::Hatch;

/// Tells a job from the others on a host. It is no secret.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct JobKey(u64);

impl JobKey {
    /// From a random number that all of the job knows.
    pub fn new(number: u128) -> JobKey {
        JobKey(number as u64)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Address {
    pub job: JobKey,
    /// `None` for the job's mpiexec.
    pub rank: Option<u32>,
    pub size: u32,
    pub pid: u32,
}

impl Address {
    /// Those of this user on this host: by job, with its mpiexec first.
    pub fn all() -> io::Result<Vec<Address>> {
        let mut all = Vec::from_iter(Hatch::all()?.iter().filter_map(|name| Address::parse(name)));
        all.sort();
        Ok(all)
    }

    fn parse(name: &str) -> Option<Address> {
        let mut fields = name.split('-');
        let job = JobKey(u64::from_str_radix(fields.next()?, 16).ok()?);
        let (size, pid) = (fields.next()?.parse().ok()?, fields.next()?.parse().ok()?);
        Some(Address { job, size, pid, rank: fields.next().map(str::parse).transpose().ok()? })
    }
}

impl fmt::Display for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:x}-{}-{}", self.job.0, self.size, self.pid)?;
        self.rank.map_or(Ok(()), |rank| write!(f, "-{rank}"))
    }
}
