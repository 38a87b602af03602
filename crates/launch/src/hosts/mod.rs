//! The hosts that a job may use, from flags, host files and the batch system.

mod entry;
mod file;
#[cfg(test)]
mod fuzz;
mod here;
mod slurm;
mod soft;
mod universe;

use std::collections::{BTreeSet, HashMap};
use std::path::{Path, PathBuf};
use std::time::Duration;

use boot::Error;
use serde::{Deserialize, Serialize};

use crate::failure::{Failure, GENERAL};
use entry::{Entry, same_name};
pub(crate) use entry::{Login, Slots};
pub(crate) use universe::{Allotment, Place, Universe};

/// A place in [`Roster::hosts`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub(crate) struct HostId(pub usize);

impl HostId {
    /// The host that mpiexec is on, whether or not it runs ranks.
    pub const HERE: Self = Self(0);
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Host {
    pub id: HostId,
    pub login: Login,
}

/// Whose meaning a list or a file has where the two launchers differ. The flag's spelling tells.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Dialect {
    /// A host's entries add up. In a file, a bare name stands for all of its cores.
    OpenMpi,
    /// Entries take their turns as written. A bare name is one slot.
    Hydra,
}

/// The hosts that one program's flags ask for.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct Request {
    pub list: Option<(Dialect, String)>,
    pub file: Option<(Dialect, PathBuf)>,
}

/// A host's turn at taking ranks.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Turn {
    pub host: HostId,
    pub slots: Slots,
    pub max_slots: Option<usize>,
}

/// What the roster needs to know of the world around mpiexec.
pub(crate) struct Surroundings<'a> {
    pub this_host: String,
    /// Reads the environment. An empty variable counts as unset.
    pub variable: &'a dyn Fn(&str) -> Option<String>,
    pub heeds_slurm: bool,
    /// How long looking names up may take; `None` goes by their spelling alone.
    pub lookup: Option<Duration>,
}

pub(crate) struct Roster {
    /// Each host once, by id.
    pub hosts: Vec<Host>,
    /// The turns for each request.
    pub pools: Vec<Vec<Turn>>,
    /// The other hosts are nodes of a Slurm allocation.
    pub in_slurm: bool,
    pub warnings: Vec<Error>,
}

impl Roster {
    pub fn new(requests: &[Request], around: &Surroundings<'_>) -> Result<Self, Failure> {
        let allocation =
            if around.heeds_slurm { slurm::allocation(around.variable) } else { Ok(None) };
        let allocation = allocation.map_err(Failure::usage)?;
        let mut warnings = Vec::new();
        let entries = |request| entries(request, allocation.as_deref(), around, &mut warnings);
        let listings: Result<Vec<_>, _> = requests.iter().map(entries).collect();
        let listings = listings.map_err(Failure::usage)?;

        let logins = || listings.iter().flat_map(|listing| &listing.0).map(|entry| &entry.login);
        let own_names = own_names(logins(), allocation.as_deref(), around)?;
        let is_here = |login: &Login| {
            let same_user = login.user.is_none() || login.user == (around.variable)("USER");
            own_names.contains(&login.name) && same_user && login.port.is_none()
        };
        let own = Login { name: around.this_host.clone(), ..Login::default() };
        let mut hosts = vec![Host { id: HostId::HERE, login: own }];
        let mut ids = HashMap::new();
        let mut turn = |entry: &Entry| {
            let login = &entry.login;
            let key = Login { name: login.name.to_lowercase(), ..login.clone() };
            let host = *ids.entry(key).or_insert_with(|| {
                if is_here(login) {
                    return HostId::HERE;
                }
                let id = HostId(hosts.len());
                hosts.push(Host { id, login: login.clone() });
                id
            });
            Turn { host, slots: entry.slots.unwrap_or(Slots::Count(1)), max_slots: entry.max_slots }
        };
        let pool = |(entries, dialect): &(Vec<Entry>, Dialect)| {
            let turns = entries.iter().map(&mut turn).collect();
            if *dialect == Dialect::OpenMpi { merged(turns) } else { turns }
        };
        let pools = listings.iter().map(pool).collect();
        Ok(Self { hosts, pools, in_slurm: allocation.is_some(), warnings })
    }
}

/// One turn for each host, in the order of their first mentions.
pub(crate) fn merged(turns: Vec<Turn>) -> Vec<Turn> {
    let (mut merged, mut places) = (Vec::<Turn>::new(), HashMap::new());
    for turn in turns {
        let place = *places.entry(turn.host).or_insert(merged.len());
        let Some(first) = merged.get_mut(place) else {
            merged.push(turn);
            continue;
        };
        first.slots = match (first.slots, turn.slots) {
            (Slots::Count(a), Slots::Count(b)) => Slots::Count(a + b),
            _ => Slots::Cpus,
        };
        first.max_slots = first.max_slots.zip(turn.max_slots).map(|(a, b)| a + b);
    }
    merged
}

/// A list chooses from a file, and either from an allocation.
fn entries(
    request: &Request,
    allocation: Option<&[Entry]>,
    around: &Surroundings<'_>,
    warnings: &mut Vec<Error>,
) -> Result<(Vec<Entry>, Dialect), Error> {
    let pbs = (around.variable)("PBS_NODEFILE").filter(|_| allocation.is_none());
    let pbs = pbs.as_deref().map(Path::new);
    let file = match &request.file {
        Some((dialect, path)) if Some(&**path) != pbs => Some((*dialect, &**path)),
        None if request.list.is_some() => None,
        _ => pbs.map(|path| (Dialect::Hydra, path)),
    };
    let mut outer = allocation.map(|nodes| (nodes.to_vec(), Dialect::OpenMpi));
    let mut source = "this Slurm allocation".to_owned();
    if let Some((dialect, path)) = file {
        let mut file = file::read(path, dialect)?;
        warnings.extend(file.warning);
        let inherits_slots = file.bare == Slots::Cpus;
        if let Some(nodes) = allocation {
            choose(&mut file.entries, nodes, inherits_slots, &source, around)?;
        }
        file.entries.iter_mut().for_each(|entry| entry.slots = entry.slots.or(Some(file.bare)));
        outer = Some((file.entries, dialect));
        source = format!("the host file {path:?}");
    }
    if let Some((dialect, list)) = &request.list {
        let mut listed = Entry::parse_list(list)?;
        if let Some((entries, _)) = &outer {
            choose(&mut listed, entries, *dialect == Dialect::OpenMpi, &source, around)?;
        }
        return Ok((listed, *dialect));
    }
    Ok(outer.unwrap_or_else(|| {
        let login = Login { name: "localhost".into(), ..Login::default() };
        (vec![Entry { login, slots: Some(Slots::Cpus), max_slots: None }], Dialect::OpenMpi)
    }))
}

/// Completes each of `chosen` from its entries in `outer`. Only this host may have none.
fn choose(
    chosen: &mut [Entry],
    outer: &[Entry],
    inherits_slots: bool,
    source: &str,
    around: &Surroundings<'_>,
) -> Result<(), Error> {
    let mut mentions = HashMap::<_, usize>::new();
    chosen.iter().for_each(|entry| *mentions.entry(entry.login.name.clone()).or_default() += 1);
    for entry in chosen {
        let Login { name, user, port } = entry.login.clone();
        let mut matches = outer.iter().filter(|outer| same_name(&outer.login.name, &name));
        let Some(first) = matches.next() else {
            if here::is_spelled_as(&around.this_host, &name) {
                continue;
            }
            let some: Vec<_> = outer.iter().take(4).map(|entry| &*entry.login.name).collect();
            return Err(Error::new(format!("{name} is not in {source}"))
                .with_help(format!("choose from its hosts, such as {}", some.join(", "))));
        };
        if inherits_slots && entry.slots.is_none() && mentions[&name] == 1 {
            let all = matches.fold(first.slots, |sum, next| match (sum, next.slots) {
                (Some(Slots::Count(a)), Some(Slots::Count(b))) => Some(Slots::Count(a + b)),
                _ => sum,
            });
            entry.slots = all;
        }
        entry.max_slots = entry.max_slots.or(first.max_slots);
        let known = first.login.clone();
        entry.login = Login { user: user.or(known.user), port: port.or(known.port), ..known };
    }
    Ok(())
}

/// The names among `logins` whose ranks mpiexec starts itself.
fn own_names<'a>(
    logins: impl Iterator<Item = &'a Login>,
    allocation: Option<&[Entry]>,
    around: &Surroundings<'_>,
) -> Result<BTreeSet<String>, Failure> {
    let names: BTreeSet<_> = logins.map(|login| login.name.clone()).collect();
    let (mut own, others): (BTreeSet<_>, _) =
        names.into_iter().partition(|name| here::is_spelled_as(&around.this_host, name));
    if let Some(nodes) = allocation {
        // Only a process that Slurm started is confined to the allocation; salloc's shell is not.
        own.retain(|name| nodes.iter().all(|node| node.login.name != *name));
        own.extend((around.variable)("SLURMD_NODENAME"));
    } else if let Some(patience) = around.lookup {
        let resolved = here::resolving_here(others, patience);
        own.extend(resolved.map_err(|error| Failure::new(GENERAL, error))?);
    }
    Ok(own)
}

#[cfg(test)]
mod tests;
