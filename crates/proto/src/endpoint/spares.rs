//! Memory for unexpected messages, kept for the next ones. `malloc` gives a burst's pages back to the
//! kernel, and faulting them in again takes several times as long as the messages do.

use data::Scratch;

/// Lengths are rounded up to powers of two, up to this one. Longer ones are not kept.
const LONGEST_ORDER: usize = 16;
const MOST_BYTES: usize = 4 << 20;

#[derive(Default)]
pub(super) struct Spares {
    by_order: [Vec<Scratch>; LONGEST_ORDER + 1],
    bytes: usize,
}

fn order(len: usize) -> usize {
    len.next_power_of_two().trailing_zeros() as usize
}

impl Spares {
    /// At least `len` bytes.
    pub fn take(&mut self, len: usize) -> Scratch {
        let Some(spares) = self.by_order.get_mut(order(len)) else { return Scratch::new(len) };
        let spare = spares.pop().inspect(|spare| self.bytes -= spare.view().len());
        spare.unwrap_or_else(|| Scratch::new(len.next_power_of_two()))
    }

    pub fn keep(&mut self, used: Scratch) {
        let len = used.view().len();
        if order(len) > LONGEST_ORDER {
            return;
        }
        // Other lengths make way, or one burst would fill the pool for good.
        while self.bytes + len > MOST_BYTES {
            let mut others = self.by_order.iter_mut().enumerate().filter(|it| it.0 != order(len));
            let Some(evicted) = others.find_map(|(_, spares)| spares.pop()) else { return };
            self.bytes -= evicted.view().len();
        }
        self.bytes += len;
        self.by_order[order(len)].push(used);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn memory_is_used_again_up_to_a_limit() {
        let mut spares = Spares::default();
        let burst = Vec::from_iter((0..2000).map(|_| spares.take(3000)));
        let last_kept = burst[1023].view().first_byte();
        burst.into_iter().for_each(|used| spares.keep(used));
        spares.keep(Scratch::new(100_000));
        assert_eq!(spares.bytes, MOST_BYTES);
        assert_eq!(spares.take(4096).view().first_byte(), last_kept);
        assert_eq!(spares.take(100_000).view().len(), 100_000);

        let other = spares.take(1 << LONGEST_ORDER);
        spares.keep(other);
        assert_eq!((spares.by_order[LONGEST_ORDER].len(), spares.bytes), (1, MOST_BYTES));
    }
}
