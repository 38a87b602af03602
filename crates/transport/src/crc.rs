//! CRC32C, by the processor's own instructions where it has them.
//!
//! A copy is checked as it is made: the values that are summed are the ones that are stored, so
//! nothing can change between the check and the use.

use data::Buffer;

/// Reflected, as the register is: bit 31 stands for x^0.
const POLYNOMIAL: u32 = 0x82f6_3b78;
/// From here on, folding by carry-less multiplication beats one word at a time.
const SHORTEST_FOLDED: usize = 256;

/// The register, which begins as all ones and is not inverted at the end.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Crc(pub u32);

impl Crc {
    pub const NEW: Crc = Crc(u32::MAX);

    #[inline(always)]
    #[must_use]
    pub fn word(self, word: u64) -> Crc {
        Crc(machine::word(self.0, word).unwrap_or_else(|| by_table(self.0, &word.to_le_bytes())))
    }

    /// `bytes` is one run.
    #[inline(always)]
    #[must_use]
    pub fn over(self, bytes: Buffer<'_>) -> Crc {
        let from = bytes.contiguous().expect("the caller has packed them");
        // SAFETY: a buffer is valid to read, and nothing is written.
        unsafe { self.run::<false>(from, from, bytes.len()) }
    }

    /// Copies `from` to `into`, which is one run, and sums what was copied.
    #[inline(always)]
    #[must_use]
    pub fn copying(self, into: Buffer<'_>, from: Buffer<'_>) -> Crc {
        assert!(into.len() == from.len(), "the buffers differ in length");
        let (Some(to), Some(start)) = (into.contiguous(), from.contiguous()) else {
            into.copy_from(from);
            return self.over(into);
        };
        // SAFETY: both buffers were vouched for, and have this length.
        unsafe { self.run::<true>(start, to, from.len()) }
    }

    /// The caller knows that `len` bytes can be read at `from` and, if it `COPIES`, written at `to`.
    #[inline(always)]
    unsafe fn run<const COPIES: bool>(mut self, from: *const u8, to: *mut u8, len: usize) -> Crc {
        let mut done = 0;
        // SAFETY: the caller's contract. Every access ends within `len`.
        unsafe {
            if len >= SHORTEST_FOLDED {
                (self, done) = machine::fold::<COPIES>(self, from, to, len);
            }
            while len - done >= size_of::<u64>() {
                self = self.word(u64::from_le(pass::<u64, COPIES>(from, to, done)));
                done += size_of::<u64>();
            }
            for offset in done..len {
                self.0 = by_table(self.0, &[pass::<u8, COPIES>(from, to, offset)]);
            }
        }
        self
    }
}

/// Reads a value, and perhaps stores it at the same offset. The caller vouches for both places.
#[inline(always)]
unsafe fn pass<T: Copy, const COPIES: bool>(from: *const u8, to: *mut u8, offset: usize) -> T {
    // SAFETY: the caller's contract.
    unsafe {
        let value = from.add(offset).cast::<T>().read_unaligned();
        if COPIES {
            to.add(offset).cast::<T>().write_unaligned(value);
        }
        value
    }
}

/// `register` times x to this power.
const fn shifted(mut register: u32, mut power: usize) -> u32 {
    while power > 0 {
        register = register >> 1 ^ (POLYNOMIAL * (register & 1));
        power -= 1;
    }
    register
}

static TABLE: [u32; 256] = {
    let (mut table, mut byte) = ([0; 256], 0);
    while byte < table.len() {
        table[byte] = shifted(byte as u32, 8);
        byte += 1;
    }
    table
};

#[inline(never)]
fn by_table(register: u32, bytes: &[u8]) -> u32 {
    bytes.iter().fold(register, |it, byte| it >> 8 ^ TABLE[usize::from(it as u8 ^ byte)])
}

#[cfg(target_arch = "x86_64")]
mod machine {
    use std::arch::asm;
    use std::arch::x86_64::*;
    use std::mem::transmute;

    use super::{Crc, pass, shifted};

    const LINE: usize = 64;
    /// The multiplications that wait for one load keep the next loads from being issued, so lines
    /// are fetched this far ahead.
    const AHEAD: usize = 4 << 10;

    /// In assembly, because a function with a target feature is not inlined into one without.
    #[inline(always)]
    pub fn word(register: u32, word: u64) -> Option<u32> {
        is_x86_feature_detected!("sse4.2").then(|| {
            let mut register = u64::from(register);
            // SAFETY: the processor has the instruction, which touches only its operands.
            unsafe {
                asm!("crc32 {}, {}", inout(reg) register, in(reg) word, options(pure, nomem, nostack));
            }
            register as u32
        })
    }

    /// Takes as much of the start as suits it, and says how much. The terms are `Crc::run`'s.
    #[inline(never)]
    pub unsafe fn fold<const COPIES: bool>(
        crc: Crc,
        from: *const u8,
        to: *mut u8,
        len: usize,
    ) -> (Crc, usize) {
        // SAFETY: the caller's contract, and the processor has the features.
        unsafe {
            if is_x86_feature_detected!("vpclmulqdq") && is_x86_feature_detected!("avx512f") {
                fold_wide::<COPIES>(crc, from, to, len)
            } else if is_x86_feature_detected!("pclmulqdq") {
                fold_narrow::<COPIES>(crc, from, to, len)
            } else {
                (crc, 0)
            }
        }
    }

    /// What the halves of each 16 bytes are multiplied by, to move them so many bytes on.
    const fn factors<const WORDS: usize>(bytes: usize) -> [u64; WORDS] {
        let (mut factors, mut index) = ([0; WORDS], 0);
        while index < WORDS {
            factors[index] = shifted(1 << 31, 8 * bytes + 31 - 64 * (index % 2)) as u64;
            index += 1;
        }
        factors
    }

    /// Several sums run side by side, each over every so manyth vector, and are then joined.
    macro_rules! folding {
        ($name:ident, $features:literal, $sums:literal x $vector:ty, $multiply:ident, $xor:ident) => {
            #[target_feature(enable = $features)]
            pub unsafe fn $name<const COPIES: bool>(
                crc: Crc,
                from: *const u8,
                to: *mut u8,
                len: usize,
            ) -> (Crc, usize) {
                const BYTES: usize = size_of::<$vector>();
                const STEP: usize = $sums * BYTES;
                type Words = [u64; BYTES / 8];
                // SAFETY: any bits are a vector.
                let vector = |words| unsafe { transmute::<Words, $vector>(words) };
                // SAFETY: the caller's contract. It gives at least one step.
                let load = |offset: usize| unsafe {
                    if offset.is_multiple_of(LINE) {
                        _mm_prefetch::<_MM_HINT_T0>(from.wrapping_add(offset + AHEAD).cast());
                    }
                    if COPIES && offset.is_multiple_of(LINE) && offset + AHEAD < len {
                        data::prefetch_for_writing(&*to.add(offset + AHEAD).cast::<()>());
                    }
                    pass::<$vector, COPIES>(from, to, offset)
                };
                let onto = |sum, by, next| {
                    $xor($xor($multiply::<0x00>(sum, by), next), $multiply::<0x11>(sum, by))
                };
                let (far, near) =
                    (vector(const { factors(STEP) }), vector(const { factors(BYTES) }));
                let mut first = Words::default();
                first[0] = crc.0.into();
                let mut sums = [vector(first); $sums];
                sums[0] = $xor(sums[0], load(0));
                for index in 1..$sums {
                    sums[index] = load(index * BYTES);
                }
                let mut done = STEP;
                while len - done >= STEP {
                    for index in 0..$sums {
                        sums[index] = onto(sums[index], far, load(done + index * BYTES));
                    }
                    done += STEP;
                }
                let mut sum = sums[0];
                for index in 1..$sums {
                    sum = onto(sum, near, sums[index]);
                }
                // SAFETY: any bits are words.
                let words = unsafe { transmute::<$vector, Words>(sum) };
                (words.into_iter().fold(Crc(0), Crc::word), done)
            }
        };
    }
    folding!(fold_wide, "avx512f,vpclmulqdq", 4 x __m512i, _mm512_clmulepi64_epi128, _mm512_xor_si512);
    folding!(fold_narrow, "pclmulqdq", 8 x __m128i, _mm_clmulepi64_si128, _mm_xor_si128);
}

#[cfg(target_arch = "aarch64")]
mod machine {
    use std::arch::{aarch64, is_aarch64_feature_detected};

    use super::Crc;

    #[inline(always)]
    pub fn word(register: u32, word: u64) -> Option<u32> {
        // SAFETY: the processor has the instruction.
        is_aarch64_feature_detected!("crc").then(|| unsafe { aarch64::__crc32cd(register, word) })
    }

    pub unsafe fn fold<const COPIES: bool>(
        crc: Crc,
        _: *const u8,
        _: *mut u8,
        _: usize,
    ) -> (Crc, usize) {
        (crc, 0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn noise(len: usize) -> Vec<u8> {
        (0..len as u64).map(|at| (at.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 56) as u8).collect()
    }

    #[test]
    fn it_is_castagnolis() {
        assert_eq!(!Crc::NEW.over(Buffer::from_slice(&mut b"123456789".to_vec())).0, 0xe306_9283);
    }

    #[test]
    fn every_length_agrees_with_the_table_and_is_copied() {
        for len in (0..800).chain([65_537]) {
            let (mut bytes, mut copy) = (noise(len), vec![0u8; len]);
            let expected = Crc(by_table(7, &bytes));
            let (from, into) = (Buffer::from_slice(&mut bytes), Buffer::from_slice(&mut copy));
            assert_eq!([Crc(7).over(from), Crc(7).copying(into, from)], [expected; 2], "{len}");
            assert_eq!(copy, bytes);
        }
    }

    #[test]
    #[cfg(target_arch = "x86_64")]
    fn older_processors_get_the_same() {
        let mut bytes = noise(1024);
        let start = bytes.as_mut_ptr();
        assert!(is_x86_feature_detected!("pclmulqdq"));
        // SAFETY: the bytes are there, and so is the feature.
        let folded = unsafe { machine::fold_narrow::<false>(Crc(7), start, start, bytes.len()) };
        assert_eq!(folded, (Crc(by_table(7, &bytes)), bytes.len()));
    }
}
