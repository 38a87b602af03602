//! Random datatypes, each built twice: as a layout, and as the standard's list of entries.

use proptest::collection::vec;
use proptest::prelude::*;
use verbatim_data::{Basic, Distribution, GridAxis, Layout, Order, SubarrayAxis};

/// Keeps the lists, and so the tests, short.
const MOST_ENTRIES: usize = 3000;

/// A type map written out in full.
#[derive(Clone, Debug, Default)]
pub struct Model {
    /// Scalars and their displacements.
    pub entries: Vec<(Basic, isize)>,
    /// Pairs of a lower-bound and an upper-bound marker.
    markers: Vec<(isize, isize)>,
    /// Where the last element ends, with its padding.
    end: Option<isize>,
}

impl Model {
    fn basic(basic: Basic) -> Model {
        let entries = match basic.pair() {
            Some([value, index]) => vec![(value, 0), (index, value.size().max(4) as isize)],
            None => vec![(basic, 0)],
        };
        Model { entries, markers: Vec::new(), end: None }
    }

    fn join<'a>(copies: impl IntoIterator<Item = (&'a Model, isize)>) -> Model {
        let mut whole = Model::default();
        for (model, by) in copies {
            whole.entries.extend(model.entries.iter().map(|&(basic, at)| (basic, at + by)));
            whole.markers.extend(model.markers.iter().map(|&(low, high)| (low + by, high + by)));
            if !model.entries.is_empty() {
                whole.end = whole.end.max(Some(model.bounds().1 + by));
            }
        }
        whole
    }

    /// Blocks given as (elements, displacement in bytes).
    pub fn blocks(&self, blocks: impl IntoIterator<Item = (usize, isize)>) -> Model {
        let extent = self.extent();
        let copies = |(len, at)| (0..len as isize).map(move |index| (self, at + index * extent));
        Model::join(blocks.into_iter().flat_map(copies))
    }

    /// The elements of an array whose index in each dimension is wanted.
    fn select(
        &self,
        sizes: &[usize],
        order: Order,
        wanted: impl Fn(usize, usize) -> bool,
    ) -> Model {
        let mut fastest_first: Vec<usize> = (0..sizes.len()).collect();
        if order == Order::C {
            fastest_first.reverse();
        }
        let total: usize = sizes.iter().product();
        let chosen = (0..total).filter(|&(mut rest)| {
            fastest_first.iter().all(|&dimension| {
                let index = rest % sizes[dimension];
                rest /= sizes[dimension];
                wanted(dimension, index)
            })
        });
        let extent = self.extent();
        let entries = self.blocks(chosen.map(|index| (1, index as isize * extent))).entries;
        Model { entries, markers: vec![(0, total as isize * extent)], end: None }
    }

    pub fn true_bounds(&self) -> (isize, isize) {
        outermost(self.entries.iter().map(|&(basic, at)| (at, at + basic.size() as isize)))
    }

    pub fn bounds(&self) -> (isize, isize) {
        if !self.markers.is_empty() {
            return outermost(self.markers.iter().copied());
        }
        let (low, high) = self.true_bounds();
        let high = self.end.unwrap_or(high);
        let alignment = self.entries.iter().map(|(basic, _)| basic.alignment()).max().unwrap_or(1);
        (low, low + high.abs_diff(low).next_multiple_of(alignment) as isize)
    }

    pub fn extent(&self) -> isize {
        let (low, high) = self.bounds();
        high - low
    }

    /// The displacement of each packed byte.
    pub fn bytes(&self) -> Vec<isize> {
        self.entries.iter().flat_map(|&(basic, at)| at..at + basic.size() as isize).collect()
    }
}

fn outermost(bounds: impl Iterator<Item = (isize, isize)>) -> (isize, isize) {
    bounds.reduce(|a, b| (a.0.min(b.0), a.1.max(b.1))).unwrap_or((0, 0))
}

pub type Twins = (Layout, Model);

pub fn datatypes() -> impl Strategy<Value = Twins> {
    let basics = prop::sample::select(&Basic::ALL);
    let basics = basics.prop_map(|basic| (Layout::basic(basic), Model::basic(basic)));
    basics.prop_recursive(4, 64, 2, |old| {
        let old = old.boxed();
        prop_oneof![
            strided(old.clone()),
            listed(old.clone()),
            structure(old.clone()),
            resized(old.clone()),
            subarray(old.clone()),
            darray(old),
        ]
        .prop_filter("too long", |(_, model)| model.entries.len() <= MOST_ENTRIES)
    })
}

fn strided(old: BoxedStrategy<Twins>) -> impl Strategy<Value = Twins> {
    (old, 0..3, 0..20_usize, 0..5_usize, -9..10_isize).prop_map(
        |(old, form, count, len, stride)| {
            let (layout, model) = old;
            let every = |bytes| model.blocks((0..count as isize).map(|index| (len, index * bytes)));
            match form {
                0 => (layout.contiguous(count).unwrap(), model.blocks([(count, 0)])),
                1 => (layout.vector(count, len, stride).unwrap(), every(stride * model.extent())),
                _ => (layout.hvector(count, len, stride * 7).unwrap(), every(stride * 7)),
            }
        },
    )
}

fn listed(old: BoxedStrategy<Twins>) -> impl Strategy<Value = Twins> {
    let blocks = vec((0..4_usize, -12..12_isize), 0..8);
    (old, blocks, any::<[bool; 2]>()).prop_map(
        |((layout, model), mut blocks, [equal, in_bytes])| {
            if equal {
                blocks.iter_mut().for_each(|block| block.0 = 1);
            }
            let scaled = |unit| blocks.iter().map(move |&(len, at)| (len, at * unit));
            match in_bytes {
                true => (layout.hindexed(scaled(6)).unwrap(), model.blocks(scaled(6))),
                false => (layout.indexed(scaled(1)).unwrap(), model.blocks(scaled(model.extent()))),
            }
        },
    )
}

fn structure(old: BoxedStrategy<Twins>) -> impl Strategy<Value = Twins> {
    vec((0..3_usize, -16..16_isize, old), 0..5).prop_map(|fields| {
        let layout = Layout::structure(fields.iter().map(|(len, at, old)| (*len, at * 4, &old.0)));
        let models: Vec<Model> =
            fields.iter().map(|(len, at, old)| old.1.blocks([(*len, at * 4)])).collect();
        (layout.unwrap(), Model::join(models.iter().map(|model| (model, 0))))
    })
}

fn resized(old: BoxedStrategy<Twins>) -> impl Strategy<Value = Twins> {
    (old, -16..16_isize, -24..48_isize).prop_map(|((layout, model), low, extent)| {
        (
            layout.resized(low, extent).unwrap(),
            Model { markers: vec![(low, low + extent)], ..model },
        )
    })
}

fn orders() -> impl Strategy<Value = Order> {
    prop_oneof![Just(Order::C), Just(Order::Fortran)]
}

fn subarray(old: BoxedStrategy<Twins>) -> impl Strategy<Value = Twins> {
    let axis = (0..2_usize, 0..5_usize, 0..2_usize).prop_map(|(start, len, after)| SubarrayAxis {
        size: start + len + after,
        len,
        start,
    });
    (old, vec(axis, 1..4), orders()).prop_map(|((layout, model), axes, order)| {
        let sizes: Vec<usize> = axes.iter().map(|axis| axis.size).collect();
        let inside = |dimension: usize, index: usize| {
            let SubarrayAxis { start, len, .. } = axes[dimension];
            (start..start + len).contains(&index)
        };
        (layout.subarray(&axes, order).unwrap(), model.select(&sizes, order, inside))
    })
}

fn darray(old: BoxedStrategy<Twins>) -> impl Strategy<Value = Twins> {
    // An axis, the length of its blocks, and this process's coordinate.
    let axis = (1..12_usize, 1..4_usize, 0..5, 1..4_usize, 0..6_usize).prop_map(
        |(size, processes, form, argument, coordinate)| {
            let least = size.div_ceil(processes);
            let (distribution, block) = match form {
                0 => (Distribution::None, size),
                1 => (Distribution::Block(None), least),
                2 => (Distribution::Block(Some(least + argument)), least + argument),
                3 => (Distribution::Cyclic(None), 1),
                _ => (Distribution::Cyclic(Some(argument)), argument),
            };
            (GridAxis { size, distribution, processes }, block, coordinate % processes)
        },
    );
    (old, vec(axis, 1..3), orders()).prop_map(|((layout, model), grid, order)| {
        let axes: Vec<GridAxis> = grid.iter().map(|&(axis, ..)| axis).collect();
        let sizes: Vec<usize> = axes.iter().map(|axis| axis.size).collect();
        let rank = grid.iter().fold(0, |rank, (axis, _, at)| rank * axis.processes + at);
        let mine = |dimension: usize, index: usize| {
            let (axis, block, coordinate) = grid[dimension];
            index / block % axis.processes == coordinate
        };
        (layout.darray(rank, &axes, order).unwrap(), model.select(&sizes, order, mine))
    })
}
