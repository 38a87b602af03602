//! The options resolved, as far as can be without the other hosts. Whatever is wrong with them is
//! found here, before anything has started.

use std::collections::BTreeSet;
use std::env;
use std::ffi::OsString;
use std::path::Path;
use std::time::Duration;

use boot::Error;
use boot::settings::{self, RemoteStart, Settings};

use crate::commission::Heirloom;
use crate::failure::Failure;
use crate::hosts::{Host, HostId, Request, Roster, Surroundings, Turn};
use crate::mapping::{self, Demand, Machine, MapBy, Rotation, Unmapped};
use crate::options::{self, Options, PerHost};
use crate::output;
use crate::placement::Layout;
use crate::program::{self, Recipe};
use crate::tree::{Briefing, Method, Way};

pub(crate) struct Plan {
    /// What every agent is told, with the hosts that get one.
    pub briefing: Briefing,
    /// Every host that was named, by id.
    pub hosts: Vec<Host>,
    pub pools: Vec<Vec<Turn>>,
    /// By program, as are the layouts.
    pub demands: Vec<Demand>,
    pub layouts: Vec<Layout>,
    pub warnings: Vec<Error>,
    pub time_limit: Option<Duration>,
    pub tag_output: bool,
    pub verbose: bool,
    /// Whether no host may get more processes than it has slots.
    pub is_strict: bool,
    /// Only a spawned job has one.
    pub heirloom: Option<Heirloom>,
}

impl Plan {
    pub fn new(options: &Options, prefix: &Path, here: &Machine) -> Result<Self, Failure> {
        let settings = own_settings(options).map_err(Failure::usage)?;
        let around = Surroundings {
            this_host: sys::host::name(),
            variable: &|name| env::var(name).ok().filter(|value| !value.is_empty()),
            heeds_slurm: settings.remote_start == RemoteStart::Auto,
            lookup: Some(Duration::from_secs(settings.launch_timeout as u64)),
        };
        let (roster, demands) = demands(options, &around)?;
        let Roster { hosts, pools, in_slurm, mut warnings } = roster;
        let needed = needed_hosts(&hosts, &pools, &demands, here)?;

        let mut implied = options.mca.settings(needed.workers > 1).map_err(Failure::usage)?;
        implied.extend(options.verbose.then_some(("VERBATIM_VERBOSE", "on")));
        let recipe = |program| Recipe::new(program, &options.shared, &implied);
        let recipes: Vec<_> = options.programs.iter().map(recipe).collect();
        let mut names = BTreeSet::new();
        for recipe in &recipes {
            let environment = recipe.environment(&env::vars_os().collect());
            Settings::from_lookup(|name| environment.get(&OsString::from(name)).cloned())
                .map_err(Failure::usage)?;
            names.extend(environment.into_keys());
        }
        warnings.extend(settings::unknown_names(names));
        warnings.extend(options.mca.warning());

        let method = Method {
            way: if in_slurm { Way::Srun } else { Way::shell(&settings)? },
            executable: options.prefix.as_deref().unwrap_or(prefix).join("bin/verbatim").into(),
            launch_timeout: settings.launch_timeout as u32,
            host_timeout: settings.host_timeout as u32,
        };
        let briefing = Briefing {
            job: sys::host::random_u128()?,
            parent: None,
            recipes,
            environment: program::travelling(&method.way),
            directory: sys::host::working_directory(),
            window: output::window(needed.agents.len()),
            method,
            hosts: needed.agents,
        };
        let first = options.programs[0].binding;
        let layout = |(program, demand): (&options::Program, &Demand)| Layout {
            policy: demand.policy,
            binding: program.binding.or(first).unwrap_or_default(),
        };
        let layouts = options.programs.iter().zip(&demands).map(layout).collect();
        let Options { tag_output, verbose, .. } = *options;
        let (is_strict, heirloom) = (options.oversubscribe == Some(false), None);
        Ok(Self {
            briefing,
            hosts,
            pools,
            demands,
            layouts,
            warnings,
            time_limit: options.time_limit.filter(|limit| !limit.is_zero()),
            tag_output,
            verbose,
            is_strict,
            heirloom,
        })
    }

    pub fn name_of(&self, host: HostId) -> &str {
        &self.hosts[host.0].login.name
    }
}

/// The settings that mpiexec itself goes by: its environment's, unless a flag sets them for all.
fn own_settings(options: &Options) -> Result<Settings, Error> {
    Settings::from_lookup(|name| {
        let flagged = options.shared.variables.iter().rev().find(|variable| variable.0 == name);
        flagged.map(|variable| variable.1.clone()).or_else(|| env::var_os(name))
    })
}

/// The hosts, and what each program asks of them.
pub(crate) fn demands(
    options: &Options,
    around: &Surroundings<'_>,
) -> Result<(Roster, Vec<Demand>), Failure> {
    let first = &options.programs[0];
    let (mut requests, mut pools) = (Vec::<Request>::new(), Vec::new());
    for program in &options.programs {
        let mut request = program.hosts.clone();
        if request.file.is_none() {
            request.file.clone_from(&first.hosts.file);
            request.list = request.list.or_else(|| first.hosts.list.clone());
        }
        pools.push(requests.iter().position(|known| *known == request).unwrap_or_else(|| {
            requests.push(request);
            requests.len() - 1
        }));
    }
    let mut roster = Roster::new(&requests, around)?;
    let mut demands = Vec::new();
    for (program, mut pool) in options.programs.iter().zip(pools) {
        let counts_by_host =
            program.per_host.is_some() || program.map_by.is_some_and(|by| by.ranks_each.is_some());
        if counts_by_host && !demands.is_empty() {
            // Its count is for its own ranks, whatever earlier programs have on the hosts.
            roster.pools.push(roster.pools[pool].clone());
            pool = roster.pools.len() - 1;
        }
        let mut policy: MapBy = program.map_by.or(first.map_by).unwrap_or_default();
        policy.counts_threads |= options.count_threads;
        if options.ranks_by_slot && policy.rotation == Rotation::Node {
            policy.rotation = Rotation::Span;
        }
        policy.oversubscribe = policy.oversubscribe.or(options.oversubscribe);
        let per_host = match if counts_by_host { program.per_host } else { first.per_host } {
            Some(PerHost::AtATime(count)) => Some(count),
            Some(PerHost::AtMost(count)) => {
                policy.oversubscribe.get_or_insert(false);
                Some(count)
            }
            None => None,
        };
        let fills_slots =
            options.programs.len() == 1 || counts_by_host || program.hosts != Request::default();
        let ranks = program.ranks.or((!fills_slots).then_some(1));
        demands.push(Demand { pool, ranks, per_host, policy });
    }
    Ok((roster, demands))
}

struct Needed {
    /// By id, so this host is the first.
    agents: Vec<Host>,
    /// How many of them may run ranks.
    workers: usize,
}

/// Where the slots are known, only hosts that get ranks are logged in to.
fn needed_hosts(
    hosts: &[Host],
    pools: &[Vec<Turn>],
    demands: &[Demand],
    here: &Machine,
) -> Result<Needed, Failure> {
    let mut machines = vec![None; hosts.len()];
    machines[HostId::HERE.0] = Some(here.clone());
    let mut ids: BTreeSet<_> = match mapping::map(pools, demands, &machines) {
        Ok(spots) => spots.iter().map(|spot| spot.host).collect(),
        Err(Unmapped::Unsurveyed) => pools.iter().flatten().map(|turn| turn.host).collect(),
        Err(Unmapped::Impossible(error)) => return Err(Failure::usage(error)),
    };
    let workers = ids.len();
    ids.insert(HostId::HERE);
    Ok(Needed { agents: ids.into_iter().map(|id| hosts[id.0].clone()).collect(), workers })
}
