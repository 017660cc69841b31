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

    #[inline(always)]
    fn room_at(&mut self, start: usize, count: usize) -> &mut [T] {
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

    #[inline(always)]
    pub fn extend(&mut self, items: &[T]) {
        self.room(items.len()).copy_from_slice(items);
        self.keep(items.len());
    }

    /// Makes it a list of `len` arbitrary items, to be overwritten.
    #[inline(always)]
    pub fn refill(&mut self, len: usize) -> &mut [T] {
        self.refill_with_room(len, 0)
    }

    /// The same, with `room` to write beyond its end.
    #[inline(always)]
    pub fn refill_with_room(&mut self, len: usize, room: usize) -> &mut [T] {
        self.len = len;
        self.room_at(0, len + room)
    }

    #[inline(always)]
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
