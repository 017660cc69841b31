//! Containers that the stages share, made so that a small event costs its own size.

/// A number on each cell of the detector. Instead of being wiped, old numbers are left behind by fresh, larger ones.
#[derive(Debug, Default)]
pub struct Marks {
    pub on: Vec<u32>,
    used: u32,
}

impl Marks {
    pub fn cover(&mut self, cells: usize) {
        self.on.resize(cells, 0);
    }

    /// The first of `count` numbers that are above every mark.
    #[inline]
    pub fn fresh(&mut self, count: usize) -> u32 {
        let count = u32::try_from(count + 1).expect("the limits on an event keep its counts in 32 bits");
        if self.used.checked_add(count).is_none() {
            self.on.fill(0);
            self.used = 0;
        }
        self.used += count;
        self.used - count + 1
    }

    /// Marks these cells with their places, and returns what must be subtracted from a mark to give the place.
    #[inline]
    pub fn number(&mut self, cells: impl ExactSizeIterator<Item = u32>) -> u32 {
        let first = self.fresh(cells.len());
        cells.zip(first..).for_each(|(cell, mark)| self.on[cell as usize] = mark);
        first
    }
}

/// A list to which a loop can append on a condition without a branch: it writes every item, and counts some.
#[derive(Debug, Default)]
pub struct Sieve<T> {
    items: Vec<T>,
    len: usize,
}

impl<T: Copy + Default> Sieve<T> {
    /// Where to write up to `count` more items.
    #[inline(always)]
    pub fn room(&mut self, count: usize) -> &mut [T] {
        self.room_at(self.len, count)
    }

    /// The same, after `start` items that have been written but perhaps not yet kept.
    #[inline(always)]
    pub fn room_at(&mut self, start: usize, count: usize) -> &mut [T] {
        if self.items.len() < start + count {
            self.enlarge(start + count);
        }
        &mut self.items[start..][..count]
    }

    #[cold]
    fn enlarge(&mut self, len: usize) {
        self.items.resize(len.next_power_of_two().max(64), T::default());
    }

    /// The items, and arbitrary ones up to a multiple of `lanes`, which is a power of two up to 64.
    #[inline(always)]
    pub fn padded(&self, lanes: usize) -> &[T] {
        &self.items[..self.len.next_multiple_of(lanes)]
    }

    /// Takes in the first `count` items of the room.
    #[inline(always)]
    pub fn keep(&mut self, count: usize) {
        self.len += count;
    }

    #[inline(always)]
    pub fn push_if(&mut self, condition: bool, item: T) {
        self.room(1)[0] = item;
        self.keep(condition.into());
    }

    pub fn clear(&mut self) {
        self.len = 0;
    }

    #[inline(always)]
    pub fn items(&self) -> &[T] {
        &self.items[..self.len]
    }

    #[inline(always)]
    pub fn items_mut(&mut self) -> &mut [T] {
        &mut self.items[..self.len]
    }
}

/// Two numbers in one, which sorts by `high` first.
#[inline(always)]
pub fn pair(high: u32, low: u32) -> u64 {
    u64::from(high) << 32 | u64::from(low)
}

#[inline(always)]
pub fn unpair(pair: u64) -> (u32, u32) {
    ((pair >> 32) as u32, pair as u32)
}

impl Sieve<u64> {
    /// Sorts pairs by their low numbers, which are below `bound`, a few bits at a time.
    pub fn sort_by_low(&mut self, bound: usize, spare: &mut Self) {
        const DIGIT: u32 = 9;
        const MASK: usize = (1 << DIGIT) - 1;
        if self.len < 1 << (DIGIT - 2) {
            return self.items[..self.len].sort_unstable_by_key(|&pair| pair as u32);
        }
        for shift in (0..bound.next_power_of_two().ilog2()).step_by(DIGIT as usize) {
            let digit = |pair: u64| (pair as u32 >> shift) as usize & MASK;
            let mut next = [0u32; MASK + 1];
            self.items().iter().for_each(|&pair| next[digit(pair)] += 1);
            next.iter_mut().fold(0, |start, count| start + std::mem::replace(count, start));
            spare.clear();
            let sorted = spare.room(self.len);
            for &pair in self.items() {
                let place = &mut next[digit(pair)];
                sorted[*place as usize] = pair;
                *place += 1;
            }
            std::mem::swap(&mut self.items, &mut spare.items);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn marks_start_again_when_the_numbers_run_out() {
        let mut marks = Marks { on: vec![0; 3], used: u32::MAX - 4 };
        let first = marks.number([2, 0].into_iter());
        assert_eq!(marks.on, [first + 1, 0, first]);
        assert_eq!((marks.number([1, 2].into_iter()), marks.on), (1, vec![0, 1, 2]));
    }
}
