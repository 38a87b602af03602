//! Copies of one run, at every length near a change of method and however the two sides lie.

use verbatim_data::Buffer;

#[test]
fn a_copy_moves_its_bytes_and_no_others() {
    let lengths = (0..130).chain(2040..2120).chain([5000]);
    let before = Vec::from_iter((0..11_000).map(|index| (index % 251) as u8));
    for len in lengths {
        for (from, to) in [(0, 5120), (3, 5184), (5136, 64), (5185, 63), (40, 9), (9, 40)] {
            let (mut memory, mut expected) = (before.clone(), before.clone());
            expected.copy_within(from..from + len, to);
            let all = Buffer::from_slice(&mut memory);
            all.range(to, len).copy_from(all.range(from, len));
            assert!(memory == expected, "{len} bytes from {from} to {to}");
        }
    }
}
