//! Categories: one for each topic of the settings, with the counters and events of that topic.

use boot::settings::Topic;

use super::control::Controls;
use super::event::KINDS;
use super::{Tools, at, index_of};
use crate::{Mpi, Result};

const CATEGORIES: [(Topic, &str, &str); 8] = [
    (Topic::Messages, "messages", "Messages and communicators, whatever carries them."),
    (Topic::SharedMemory, "shared_memory", "Messages and collectives within a node."),
    (Topic::Network, "network", "What carries messages. All ranks must agree on these settings."),
    (Topic::Tcp, "tcp", "TCP between nodes."),
    (Topic::Verbs, "verbs", "RDMA between nodes."),
    (Topic::Cuda, "cuda", "Buffers on a GPU."),
    (Topic::Process, "process", "How a process starts, waits and reports."),
    (
        Topic::Commands,
        "commands",
        "What mpiexec and the compiler wrappers read, and a rank does not.",
    ),
];

/// The indices of the items, given their topics, that are in the category.
fn members(index: i32, topics: impl Iterator<Item = Option<Topic>>) -> Result<Vec<usize>> {
    let wanted = Some(at(&CATEGORIES, index)?.0);
    Ok(topics.enumerate().filter(|(_, topic)| *topic == wanted).map(|(index, _)| index).collect())
}

pub fn t_category_get_num(mpi: &Mpi) -> Result<usize> {
    Tools::of(mpi).map(|_| CATEGORIES.len())
}

pub fn t_category_get_index(mpi: &Mpi, name: &[u8]) -> Result<usize> {
    Tools::of(mpi).and(index_of(&CATEGORIES, |category| category.1.as_bytes() == name))
}

pub fn t_category_get_info(mpi: &Mpi, index: i32) -> Result<(&str, &str, usize, usize, usize)> {
    let cvars = t_category_get_cvars(mpi, index)?.len();
    let pvars = t_category_get_pvars(mpi, index)?.len();
    let (_, name, help) = at(&CATEGORIES, index)?;
    Ok((name, help, cvars, pvars, t_category_get_categories(mpi, index)?.len()))
}

pub fn t_category_get_num_events(mpi: &Mpi, index: i32) -> Result<usize> {
    Ok(t_category_get_events(mpi, index)?.len())
}

pub fn t_category_get_cvars(mpi: &Mpi, index: i32) -> Result<Vec<usize>> {
    members(index, Controls::of(mpi)?.all.iter().map(|setting| Some(setting.topic)))
}

pub fn t_category_get_pvars(mpi: &Mpi, index: i32) -> Result<Vec<usize>> {
    members(index, Tools::of(mpi)?.statistics.all(mpi).iter().map(|it| Some(it.topic())))
}

pub fn t_category_get_events(mpi: &Mpi, index: i32) -> Result<Vec<usize>> {
    Tools::of(mpi).and(members(index, KINDS.iter().map(|_| Some(Topic::Messages))))
}

pub fn t_category_get_categories(mpi: &Mpi, index: i32) -> Result<Vec<usize>> {
    let parent = |topic| matches!(topic, Topic::Tcp | Topic::Verbs).then_some(Topic::Network);
    Tools::of(mpi).and(members(index, CATEGORIES.iter().map(|category| parent(category.0))))
}

/// Nothing changes but that performance variables are added.
pub fn t_category_changed(mpi: &Mpi) -> Result<usize> {
    super::t_pvar_get_num(mpi)
}
