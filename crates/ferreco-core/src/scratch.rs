//! Buffers that only grow, so that a steady run neither allocates nor clears memory.

/// The first `length` items of a buffer that only grows. They hold whatever was there before.
#[inline(always)]
pub fn grown_to<T: Clone + Default>(buffer: &mut Vec<T>, length: usize) -> &mut [T] {
    #[cold]
    #[inline(never)]
    fn grow<T: Clone + Default>(buffer: &mut Vec<T>, length: usize) {
        // The slack makes this rare, and lets a loop read whole vectors at the end of a list.
        buffer.resize((length + length / 4).next_multiple_of(64), T::default());
    }
    if buffer.len() < length {
        grow(buffer, length);
    }
    &mut buffer[..length]
}

/// A list that a loop can append to without a branch: it writes every item past the end, and keeps only some.
#[derive(Clone, Debug, Default)]
pub struct ScratchList<T> {
    buffer: Vec<T>,
    length: usize,
}

impl<T: Copy + Default> ScratchList<T> {
    /// Where to write up to `count` more items, of which [`Self::keep`] then takes the first.
    #[inline(always)]
    pub fn spare(&mut self, count: usize) -> &mut [T] {
        &mut grown_to(&mut self.buffer, self.length + count)[self.length..][..count]
    }

    /// Takes in the first `count` spare items.
    #[inline(always)]
    pub fn keep(&mut self, count: usize) {
        self.length += count;
    }

    /// Appends an item if `condition` holds.
    #[inline(always)]
    pub fn push_if(&mut self, condition: bool, item: T) {
        self.spare(1)[0] = item;
        self.keep(condition.into());
    }

    /// Appends these items.
    #[inline(always)]
    pub fn extend(&mut self, items: &[T]) {
        self.spare(items.len()).copy_from_slice(items);
        self.keep(items.len());
    }

    /// Makes it a list of `length` arbitrary items, and gives them, with `spare` more, to be overwritten.
    #[inline(always)]
    pub fn refill(&mut self, length: usize, spare: usize) -> &mut [T] {
        self.length = length;
        grown_to(&mut self.buffer, length + spare)
    }

    /// Keeps the first `length` items, of which there must be as many.
    #[inline(always)]
    pub fn truncate(&mut self, length: usize) {
        debug_assert!(length <= self.length);
        self.length = length;
    }

    /// Removes every item.
    #[inline(always)]
    pub fn clear(&mut self) {
        self.length = 0;
    }

    /// The number of items.
    #[inline(always)]
    pub fn count(&self) -> usize {
        self.length
    }

    /// The items.
    #[inline(always)]
    pub fn items(&self) -> &[T] {
        &self.buffer[..self.length]
    }

    /// The items, to be changed.
    #[inline(always)]
    pub fn items_mut(&mut self) -> &mut [T] {
        &mut self.buffer[..self.length]
    }

    /// Repeats the first item so many times past the end, so that [`Self::padded`] gives only valid ones.
    #[inline(always)]
    pub fn pad_with_first(&mut self, lanes: usize) {
        let first = self.items().first().copied().unwrap_or_default();
        self.spare(lanes).fill(first);
    }

    /// The items, and arbitrary ones up to a multiple of `lanes`, which is a power of two up to 64.
    #[inline(always)]
    pub fn padded(&self, lanes: usize) -> &[T] {
        &self.buffer[..self.length.next_multiple_of(lanes)]
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_list_has_only_what_was_kept() {
        let mut list = ScratchList::default();
        (0..200).for_each(|item| list.push_if(item % 70 == 0, item));
        list.spare(2).copy_from_slice(&[7, 8]);
        list.keep(1);
        assert_eq!(list.items(), [0, 70, 140, 7]);
        assert_eq!(list.padded(16).len(), 16);
    }
}
