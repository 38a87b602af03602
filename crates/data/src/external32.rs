//! The standard's portable representation, "external32": big-endian, IEEE, without padding.
//!
//! Sizes are the native ones but for `long` (4 bytes) and `wchar_t` (2), which lose their high
//! bytes. A `long double` travels in quadruple precision.

use crate::buffer::STAGE;
use crate::kernel::long_double::LongDouble;
use crate::{Basic, Buffer, Layout, Scratch};

impl Basic {
    /// Bytes in external32; never more than [`Basic::size`].
    pub const fn external_size(self) -> usize {
        match self {
            Basic::WideChar => 2,
            Basic::Long | Basic::UnsignedLong => 4,
            Basic::LongInt => 8,
            _ => self.size(),
        }
    }
}

/// The bytes of one element of `layout` in external32.
pub fn size(layout: &Layout) -> usize {
    let period = layout.signature().period();
    layout.size() / period.bytes * period.external_bytes
}

/// Converts `native`, whole elements of `layout`, into the start of `external`.
pub fn pack(layout: &Layout, native: Buffer<'_>, external: Buffer<'_>) {
    let convert = Conversion { from: Basic::size, to: Basic::external_size, scalar: encode };
    convert.apply(layout, native.len(), native, external);
}

/// Fills `native`, whole basic elements of an array of `layout`, from the start of `external`.
pub fn unpack(layout: &Layout, external: Buffer<'_>, native: Buffer<'_>) {
    let convert = Conversion { from: Basic::external_size, to: Basic::size, scalar: decode };
    convert.apply(layout, native.len(), external, native);
}

struct Conversion {
    /// The size of a basic type on each side.
    from: fn(Basic) -> usize,
    to: fn(Basic) -> usize,
    scalar: fn(Basic, &[u8], &mut [u8]),
}

impl Conversion {
    fn apply(&self, layout: &Layout, native_len: usize, source: Buffer<'_>, target: Buffer<'_>) {
        if !source.is_on_device() && !target.is_on_device() {
            return self.apply_on_host(layout, native_len, source, target);
        }
        // Each copy waits for the GPU, so each side makes one.
        let mut lens = [0, 0];
        layout.signature().for_each_run(native_len, &mut |basic, count| {
            lens = [lens[0] + count * (self.from)(basic), lens[1] + count * (self.to)(basic)];
        });
        let [input, output] = lens.map(Scratch::new);
        input.view().copy_from(source.range(0, lens[0]));
        self.apply_on_host(layout, native_len, input.view(), output.view());
        target.range(0, lens[1]).copy_from(output.view());
    }

    fn apply_on_host(
        &self,
        layout: &Layout,
        native_len: usize,
        source: Buffer<'_>,
        target: Buffer<'_>,
    ) {
        let (mut input, mut output) = ([0; STAGE], [0; STAGE]);
        let (mut read, mut written) = (0, 0);
        layout.signature().for_each_run(native_len, &mut |basic, count| {
            let (from, to, batch) = ((self.from)(basic), (self.to)(basic), STAGE / basic.size());
            for done in (0..count).step_by(batch) {
                let count = batch.min(count - done);
                let (input, output) = (&mut input[..count * from], &mut output[..count * to]);
                Buffer::from_slice(input).copy_from(source.range(read, count * from));
                self.elements(basic, input, output);
                target.range(written, count * to).copy_from(Buffer::from_slice(output));
                read += count * from;
                written += count * to;
            }
        });
    }

    fn elements(&self, basic: Basic, input: &[u8], output: &mut [u8]) {
        let part = basic.complex_part().unwrap_or(basic);
        match part.size() {
            _ if part.pair().is_some() || input.len() != output.len() => {}
            1 => return output.copy_from_slice(input),
            2 => return reverse_each::<2>(input, output),
            4 => return reverse_each::<4>(input, output),
            8 => return reverse_each::<8>(input, output),
            _ => {}
        }
        let (from, to) = ((self.from)(basic), (self.to)(basic));
        for (value, slot) in input.chunks(from).zip(output.chunks_mut(to)) {
            self.element(basic, value, slot);
        }
    }

    fn element(&self, basic: Basic, value: &[u8], slot: &mut [u8]) {
        let Some([first, second]) = basic.pair().or(basic.complex_part().map(|part| [part; 2]))
        else {
            return (self.scalar)(basic, value, slot);
        };
        let (value, slot) =
            (value.split_at((self.from)(first)), slot.split_at_mut((self.to)(first)));
        (self.scalar)(first, value.0, slot.0);
        (self.scalar)(second, value.1, slot.1);
    }
}

// Both supported targets are little-endian, so a native value's low bytes come first.
const _: () = assert!(cfg!(target_endian = "little"));

fn reverse_each<const N: usize>(input: &[u8], output: &mut [u8]) {
    for (value, slot) in input.as_chunks::<N>().0.iter().zip(output.as_chunks_mut::<N>().0) {
        *slot = std::array::from_fn(|index| value[N - 1 - index]);
    }
}

fn encode(basic: Basic, native: &[u8], external: &mut [u8]) {
    let mut bytes = [0; 16];
    bytes[..native.len()].copy_from_slice(native);
    let mut bits = u128::from_le_bytes(bytes);
    if basic == Basic::LongDouble {
        bits = LongDouble(bits).to_quad_bits();
    }
    external.copy_from_slice(&bits.to_be_bytes()[16 - external.len()..]);
}

fn decode(basic: Basic, external: &[u8], native: &mut [u8]) {
    let negative = basic == Basic::Long && external[0].cast_signed() < 0;
    let mut bytes = [if negative { 0xff } else { 0 }; 16];
    bytes[16 - external.len()..].copy_from_slice(external);
    let mut bits = u128::from_be_bytes(bytes);
    if basic == Basic::LongDouble {
        bits = LongDouble::from_quad_bits(bits).0;
    }
    native.copy_from_slice(&bits.to_le_bytes()[..native.len()]);
}
