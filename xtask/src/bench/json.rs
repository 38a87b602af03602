//! The results as JSON, with every sample. A round that gave no value is `null`.

use serde_json::{Map, Value, json};

use super::machine::{Distance, Machine};
use super::results::{Cell, Line, Mean, values};

pub fn document(machine: &Machine, lines: &[Line<'_>]) -> Value {
    let families = Mean::families(lines).into_iter();
    json!({
        "cpu": machine.model,
        "distance": machine.distance.map(Distance::name),
        "mean": Mean::headline(lines).map(|mean| mean.value),
        "families": Map::from_iter(families.map(|mean| (mean.name.into(), json!(mean.value)))),
        "rows": Vec::from_iter(lines.iter().map(row)),
    })
}

fn row(line: &Line<'_>) -> Value {
    let cells = line.cells.iter().map(|it| (it.entry.mpi.name().into(), cell(it)));
    json!({
        "label": line.row.label(),
        "family": line.row.family,
        "ranks": line.row.stage.ranks,
        "pattern": line.row.pattern,
        "bytes": line.row.bytes,
        "unit": line.row.stage.unit(),
        "floor": line.floor,
        "best_peer": line.best_peer().map(|best| best.entry.mpi.name()),
        "ratio": line.ratio(),
        "paired": line.paired(),
        "mpis": Map::from_iter(cells),
    })
}

fn cell(cell: &Cell<'_>) -> Value {
    let settings = cell.entry.tuning.iter().map(|&(name, value)| (name.into(), value.into()));
    json!({
        "library": cell.entry.library,
        "settings": Map::from_iter(settings),
        "median": cell.median,
        "samples": values(cell.samples),
    })
}
