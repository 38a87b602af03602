//! Layouts of random datatypes agree with their type maps.

use std::collections::HashSet;
use std::convert::Infallible;

use proptest::prelude::*;
use proptest::sample::Index;
use proptest::test_runner::RngSeed;
use verbatim_data::{Buffer, Layout, Sequence, external32};

use crate::Memory;
use crate::model::{Model, Twins, datatypes};

/// A datatype and a count, which is large enough for small types to fill several tiles.
fn arrays() -> impl Strategy<Value = (Twins, usize)> {
    (datatypes(), prop_oneof![0..4_usize, 4..150_usize]).prop_map(|(twins, count)| {
        let most = 2 + 8000 / twins.0.size().max(1);
        (twins, count.min(most))
    })
}

fn overlaps(array: &Model) -> bool {
    let mut seen = HashSet::new();
    !array.bytes().into_iter().all(|at| seen.insert(at))
}

/// Cuts `len` bytes into ranges at the given places.
fn pieces(len: usize, cuts: [Index; 3]) -> Vec<(usize, usize)> {
    let mut cuts = [cuts.map(|cut| cut.index(len + 1)).as_slice(), &[0, len]].concat();
    cuts.sort_unstable();
    cuts.array_windows().map(|&[start, end]| (start, end - start)).rev().collect()
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 500,
        rng_seed: RngSeed::Fixed(5),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn sizes_and_bounds_match(((layout, model), count) in arrays()) {
        let (low, true_low) = (layout.lower_bound(), layout.true_lower_bound());
        prop_assert_eq!(layout.size(), model.bytes().len());
        prop_assert_eq!((low, low + layout.extent()), model.bounds());
        prop_assert_eq!((true_low, true_low + layout.true_extent()), model.true_bounds());

        let (start, end) = model.blocks([(count, 0)]).true_bounds();
        prop_assert_eq!(layout.span(count), Some(start..end));
        let three = model.blocks([(3, 0)]).bytes();
        prop_assert_eq!(layout.is_dense(), three.array_windows().all(|&[a, b]| a + 1 == b));
    }

    #[test]
    fn any_range_packs(((layout, model), count) in arrays(), cuts: [Index; 3]) {
        let mut memory = Memory::noise(&layout, count);
        let places = model.blocks([(count, 0)]).bytes();
        let expected: Vec<u8> = places.iter().map(|&at| memory[at]).collect();

        let mut packed = vec![0_u8; expected.len()];
        let view = memory.view();
        for (offset, len) in pieces(packed.len(), cuts) {
            Buffer::from_slice(&mut packed[offset..][..len]).copy_from(view.range(offset, len));
            if len != 0 {
                let distance = view.range(offset, len).first_byte().addr() as isize
                    - view.first_byte().addr() as isize;
                prop_assert_eq!(distance, places[offset] - places[0]);
            }
        }
        prop_assert_eq!(packed, expected);
    }

    #[test]
    fn series_list_any_range(((layout, model), count) in arrays(), cuts: [Index; 3]) {
        let places = model.blocks([(count, 0)]).bytes();
        for (offset, len) in pieces(places.len(), cuts) {
            let mut listed = Vec::new();
            while listed.len() < len {
                let series = layout.series_at(offset + listed.len()).within(len - listed.len());
                listed.extend(series.starts().flat_map(|start| start..start + series.len as isize));
            }
            prop_assert_eq!(&listed, &places[offset..][..len]);
        }
    }

    #[test]
    fn any_range_unpacks_and_spares_the_gaps(
        ((layout, model), count) in arrays(),
        cuts: [Index; 3],
    ) {
        let array = model.blocks([(count, 0)]);
        // Entries that overlap may receive only equal bytes.
        let mask = if overlaps(&array) { 0 } else { 0xff };
        let mut packed: Vec<u8> = (0..count * layout.size()).map(|i| (i % 251) as u8 & mask).collect();
        let mut expected = Memory::noise(&layout, count);
        for (at, &byte) in array.bytes().into_iter().zip(&packed) {
            expected[at] = byte;
        }

        let mut memory = Memory::noise(&layout, count);
        for (offset, len) in pieces(packed.len(), cuts) {
            let piece = Buffer::from_slice(&mut packed[offset..][..len]);
            memory.view().range(offset, len).copy_from(piece);
        }
        prop_assert_eq!(memory.bytes, expected.bytes);
    }

    #[test]
    fn the_runs_of_any_range_are_its_bytes(((layout, model), count) in arrays(), cuts: [Index; 3]) {
        let places = model.blocks([(count, 0)]).bytes();
        for (offset, len) in pieces(places.len(), cuts) {
            let mut list = Vec::new();
            let Ok(()) = layout.try_for_runs::<Infallible>(offset..offset + len, &mut |runs| {
                runs.append_to(&mut list);
                Ok(())
            });
            let rebuilt = Layout::of_runs(&list, 0);
            let found: Vec<isize> = (0..rebuilt.size()).map(|at| rebuilt.locate(at)).collect();
            prop_assert_eq!(&found[..], &places[offset..][..len]);
        }
        let ascending = model.bytes().is_sorted_by(|a, b| a < b);
        prop_assert_eq!(layout.outline().sequence == Sequence::Ascending, ascending);
    }

    #[test]
    fn elements_are_counted(((layout, model), count) in arrays()) {
        let entries = model.blocks([(count.min(3), 0)]).entries;
        let mut bytes = 0;
        for (elements, (basic, _)) in entries.iter().enumerate() {
            prop_assert_eq!(layout.elements_in(bytes), Some(elements));
            prop_assert_eq!(layout.bytes_in(elements), Some(bytes));
            bytes += basic.size();
            prop_assert!(basic.size() == 1 || layout.elements_in(bytes - 1).is_none());
        }
        prop_assert_eq!(layout.elements_in(bytes), Some(entries.len()));
    }

    #[test]
    fn external32_is_the_entries_converted_in_turn(((layout, model), count) in arrays()) {
        let count = count.min(3);
        let mut memory = Memory::noise(&layout, count);
        let mut expected = Vec::new();
        for (basic, at) in model.blocks([(count, 0)]).entries {
            let mut native: Vec<u8> = (at..).take(basic.size()).map(|at| memory[at]).collect();
            expected.extend(crate::external::encode(basic, &mut native));
        }
        let mut external = vec![0_u8; count * external32::size(&layout)];
        external32::pack(&layout, memory.view(), Buffer::from_slice(&mut external));
        prop_assert_eq!(external, expected);
    }
}
