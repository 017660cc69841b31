//! Buffers of zeros. Those of a batch are cut from one piece of memory, so that one launch fills them all.
//!
//! Until its size is known from an earlier batch, each has memory of its own, whose bounds a sanitizer can check.

use crate::launcher::backend::Memory;
use crate::launcher::stream::size;
use crate::{Buffer, Element, Len, Result, Stream};

/// The name under which a stream plans the words for them.
const ZEROS: &str = "zeros";
/// They share no line of the cache.
const ALIGNMENT: usize = 128;

/// The memory that was last filled, in bytes.
#[derive(Default)]
pub(super) struct Zeros {
    memory: Option<Memory>,
    size: usize,
    used: usize,
    /// All that this batch has asked for.
    wanted: usize,
}

impl Stream {
    /// A buffer whose bits are all 0.
    pub fn zeros<T: Element>(&self, len: impl Into<Len>) -> Result<Buffer<T>> {
        let len = len.into();
        let bytes = size::<T>(len.bound())?;
        let zeros = &mut *self.zeros.borrow_mut();
        let mut start = zeros.used.next_multiple_of(ALIGNMENT).div_ceil(T::BYTES);
        if start * T::BYTES + bytes > zeros.size {
            let still_planned = (4 * self.planned(ZEROS).unwrap_or(0)).saturating_sub(zeros.wanted);
            let size = bytes.max(still_planned).next_multiple_of(8);
            *zeros = Zeros { memory: Some(self.filled(size / 4, 0)?.memory), size, used: 0, wanted: zeros.wanted };
            start = 0;
        }
        zeros.used = start * T::BYTES + bytes;
        zeros.wanted += bytes + ALIGNMENT;
        self.note_need(ZEROS, zeros.wanted / 4);
        let memory = zeros.memory.clone().expect("there is some, since the buffer fits");
        Ok(Buffer::new(memory, (start + len.bound()).into()).slice(start, len))
    }
}
