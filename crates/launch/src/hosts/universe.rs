//! The slots of a job's hosts, and which of them the processes of a spawn get.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use boot::Error;
use boot::errand::{Command, Spawn};
use serde::{Deserialize, Serialize};

use super::entry::{Entry, Login, Slots, same_name};
use super::{Dialect, file, here, soft};
use crate::options::MAX_RANKS;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Place {
    pub login: Login,
    /// With none, it gets only processes that ask for it by name.
    pub slots: usize,
    pub max_slots: Option<usize>,
    /// The processes that are there now.
    pub load: usize,
}

/// The first place is mpiexec's host.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Universe(pub Vec<Place>);

/// By command, the place of each of its processes.
pub(crate) type Allotment = Vec<Vec<usize>>;

impl Place {
    fn has_room(&self) -> bool {
        self.max_slots.is_none_or(|most| self.load < most)
    }
}

impl Universe {
    pub fn size(&self) -> usize {
        self.0.iter().map(|place| place.slots).sum()
    }

    /// Takes slots for all of `spawn`, or for none of it. `root` is the place that asks.
    pub fn allot(&mut self, spawn: &Spawn, root: usize) -> Result<Allotment, Error> {
        let total = spawn.commands.iter().fold(0, |sum, it| it.maxprocs.saturating_add(sum));
        if total > MAX_RANKS {
            return Err(Error::new(format!("a job can have at most {MAX_RANKS} ranks")));
        }
        let (mut after, directory) = (self.clone(), Path::new(OsStr::from_bytes(&spawn.directory)));
        let deal = |command| after.deal(command, directory, root);
        let allotment: Allotment = spawn.commands.iter().map(deal).collect::<Result<_, _>>()?;
        if allotment.iter().all(Vec::is_empty) {
            return Err(Error::new("the hint `soft` allows no process, or none that has a slot"));
        }
        *self = after;
        Ok(allotment)
    }

    pub fn free(&mut self, allotment: &Allotment) {
        allotment.iter().flatten().for_each(|&place| self.0[place].load -= 1);
    }

    /// For `-hosts`. The logins' ports are lost.
    pub fn list(&self, places: &[usize]) -> String {
        let entry = |run: &[usize]| {
            let Login { name, user, .. } = &self.0[run[0]].login;
            let user = user.as_ref().map_or(String::new(), |user| format!("{user}@"));
            format!("{user}[{}]:{}", if run[0] == 0 { "localhost" } else { name }, run.len())
        };
        let places = if places.is_empty() { &[0] } else { places };
        Vec::from_iter(places.chunk_by(|a, b| a == b).map(entry)).join(",")
    }

    fn deal(
        &mut self,
        command: &Command,
        directory: &Path,
        root: usize,
    ) -> Result<Vec<usize>, Error> {
        let named = match (command.hint("host"), command.hint("hostfile")) {
            (Some(list), _) => Entry::parse_list(&String::from_utf8_lossy(list))?,
            (_, Some(name)) => {
                file::read(&directory.join(OsStr::from_bytes(name)), Dialect::Hydra)?.entries
            }
            (None, None) => Vec::new(),
        };
        let mut turns = Vec::new();
        for entry in &named {
            let place = self.find(&entry.login, root);
            let count = if let Some(Slots::Count(count)) = entry.slots { count } else { 1 };
            turns.extend(std::iter::repeat_n(place, count.min(command.maxprocs)));
        }
        let is_open = |place: &usize| named.is_empty() || turns.contains(place);
        let free = |place: usize| self.0[place].slots.saturating_sub(self.0[place].load);
        let free = (0..self.0.len()).filter(is_open).map(free).sum::<usize>().max(turns.len());
        let count = match command.hint("soft") {
            Some(set) => soft::choose(&String::from_utf8_lossy(set), command.maxprocs, free)?,
            None => command.maxprocs,
        };
        let (mut turns, laps) = (turns.iter().copied().cycle(), turns.len());
        let take = |_| {
            let place = match named.is_empty() {
                true => self.emptiest(),
                false => turns.by_ref().take(laps).find(|&place| self.0[place].has_room()),
            };
            place.inspect(|&place| self.0[place].load += 1).ok_or_else(|| {
                Error::new(format!("the hosts have no room for {count} more processes"))
                    .with_help("spawn fewer, or give mpiexec more slots and no limit on them")
            })
        };
        (0..count).map(take).collect()
    }

    /// The first with a free slot; or else, the one that is least over.
    fn emptiest(&self) -> Option<usize> {
        let open = self.0.iter().enumerate().filter(|(_, it)| it.slots > 0 && it.has_room());
        open.min_by_key(|(_, it)| it.load / it.slots).map(|(place, _)| place)
    }

    fn find(&mut self, login: &Login, root: usize) -> usize {
        let is_named = |place: &Place| {
            same_name(&place.login.name, &login.name)
                && (login.user.is_none() || login.user == place.login.user)
        };
        if here::is_spelled_as("localhost", &login.name) && login.user.is_none() {
            return root;
        }
        self.0.iter().position(is_named).unwrap_or_else(|| {
            self.0.push(Place { login: login.clone(), slots: 0, max_slots: None, load: 0 });
            self.0.len() - 1
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn deal(universe: &mut Universe, maxprocs: usize, hints: &[(&str, &str)]) -> Option<String> {
        let hints = hints.iter().map(|&(key, value)| (key.into(), value.into())).collect();
        let commands = vec![Command { words: vec![b"x".into()], maxprocs, hints }];
        let spawn = Spawn { commands, environment: Vec::new(), directory: Vec::new(), host: 0 };
        universe.allot(&spawn, 1).ok().map(|allotment| universe.list(&allotment[0]))
    }

    #[test]
    fn free_slots_go_first_and_named_hosts_take_turns() {
        let place = |(name, load): (&str, _)| {
            let login = Login { name: name.into(), ..Login::default() };
            Place { login, slots: 2, max_slots: Some(4), load }
        };
        let universe = &mut Universe([("a", 2), ("b", 1), ("c", 0)].map(place).into());
        assert_eq!(deal(universe, 9, &[("soft", "1:9")]).unwrap(), "[b]:1,[c]:2");
        assert_eq!(deal(universe, 3, &[("host", "localhost,d")]).unwrap(), "[b]:1,[d]:1,[b]:1");
        assert_eq!(deal(universe, 5, &[]), None);
        assert_eq!(deal(universe, 3, &[]).unwrap(), "[localhost]:2,[c]:1");
    }
}
