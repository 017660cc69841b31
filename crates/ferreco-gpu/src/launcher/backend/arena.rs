//! A stream's buffers, cut from one allocation, so that a steady batch asks the driver for no memory.
//!
//! A range may be used again as soon as its buffer is dropped, because all that use it run in the stream's order.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex};

use cudarc::driver::{CudaSlice, CudaStream, DevicePtr};

use super::Room;
use crate::launcher::pool::lock;
use crate::{Error, Result};

/// With this variable set, each buffer is an allocation of its own, whose bounds a sanitizer can check.
const VARIABLE: &str = "FERRECO_CUDA_NO_ARENA";
/// That of CUDA's own allocations.
const ALIGNMENT: usize = 256;

/// The ranges of a slab that are not in use, as the end for each start. No two of them touch.
struct Gaps(BTreeMap<usize, usize>);

impl Gaps {
    /// Takes the start of the smallest gap that is large enough, which keeps the large ones whole.
    fn take(&mut self, bytes: usize) -> Option<Range<usize>> {
        let fitting = self.0.iter().map(|(&start, &end)| start..end).filter(|gap| gap.len() >= bytes);
        let gap = fitting.min_by_key(Range::len)?;
        self.0.remove(&gap.start);
        if gap.len() > bytes {
            self.0.insert(gap.start + bytes, gap.end);
        }
        Some(gap.start..gap.start + bytes)
    }

    fn give_back(&mut self, range: Range<usize>) {
        let end = self.0.remove(&range.end).unwrap_or(range.end);
        let before = self.0.range(..range.start).next_back().filter(|&(_, &end)| end == range.start);
        self.0.insert(before.map_or(range.start, |(&start, _)| start), end);
    }
}

/// An allocation from the driver.
struct Slab {
    memory: CudaSlice<u8>,
    gaps: Mutex<Gaps>,
}

/// The memory of one buffer.
pub(super) struct Block {
    pub address: u64,
    slab: Arc<Slab>,
    range: Range<usize>,
    /// The count of bytes that it belongs to.
    held: Arc<AtomicUsize>,
}

impl Block {
    pub fn bytes(&self) -> usize {
        self.range.len()
    }
}

impl Drop for Block {
    fn drop(&mut self) {
        lock(&self.slab.gaps).give_back(self.range.clone());
        self.held.fetch_sub(self.bytes(), Relaxed);
    }
}

/// What one batch holds.
#[derive(Default)]
struct Usage {
    in_slab: Arc<AtomicUsize>,
    beside_slab: Arc<AtomicUsize>,
    peak: usize,
    has_spilled: bool,
}

/// A buffer that finds no gap gets an allocation of its own, and the next batch a larger slab.
pub(super) struct Arena {
    stream: Arc<CudaStream>,
    is_wanted: bool,
    slab: Option<Arc<Slab>>,
    room: Room,
    usage: Usage,
}

impl Arena {
    pub fn new(stream: Arc<CudaStream>) -> Self {
        let is_wanted = std::env::var_os(VARIABLE).is_none();
        Self { stream, is_wanted, slab: None, room: Room::Any, usage: Usage::default() }
    }

    pub fn begin(&mut self, room: Room) {
        let last = std::mem::take(&mut self.usage);
        if let Room::Share(share) = std::mem::replace(&mut self.room, room)
            && self.is_wanted
            && last.has_spilled
            && self.slab_bytes() < share
        {
            let bytes = (last.peak / 2 * 3).max(self.slab_bytes() / 4 * 5).min(share);
            self.slab = None;
            // Without a slab the batch may still fit, and if the driver has failed, the next call says so.
            self.slab = self.new_slab(bytes.max(ALIGNMENT)).ok();
        }
    }

    pub fn peak_bytes(&self) -> usize {
        self.usage.peak
    }

    pub fn release(&mut self) {
        self.slab = None;
        self.usage = Usage::default();
    }

    pub fn allocate(&mut self, bytes: usize) -> Result<Block> {
        let block = match self.room {
            Room::Any => self.allocate_beside(bytes)?,
            Room::Share(share) => match self.cut(bytes) {
                Some(block) => block,
                None if self.slab_bytes() + self.usage.beside_slab.load(Relaxed) + bytes > share => {
                    self.usage.has_spilled = true;
                    return Err(Error::OutOfMemory);
                }
                None => self.allocate_beside(bytes)?,
            },
        };
        let Usage { in_slab, beside_slab, peak, .. } = &mut self.usage;
        *peak = (*peak).max(in_slab.load(Relaxed) + beside_slab.load(Relaxed));
        Ok(block)
    }

    fn slab_bytes(&self) -> usize {
        self.slab.as_ref().map_or(0, |slab| slab.memory.len())
    }

    fn new_slab(&self, bytes: usize) -> Result<Arc<Slab>> {
        // SAFETY: any bits are valid bytes, and the host reads only what a kernel or a copy wrote.
        let memory = unsafe { self.stream.alloc(bytes)? };
        Ok(Arc::new(Slab { memory, gaps: Mutex::new(Gaps([(0, bytes)].into())) }))
    }

    fn cut(&self, bytes: usize) -> Option<Block> {
        self.block(self.slab.clone()?, bytes.next_multiple_of(ALIGNMENT), &self.usage.in_slab)
    }

    fn allocate_beside(&mut self, bytes: usize) -> Result<Block> {
        self.usage.has_spilled = true;
        Ok(self.block(self.new_slab(bytes)?, bytes, &self.usage.beside_slab).expect("a new slab is one gap"))
    }

    fn block(&self, slab: Arc<Slab>, bytes: usize, held: &Arc<AtomicUsize>) -> Option<Block> {
        let range = lock(&slab.gaps).take(bytes)?;
        let address = slab.memory.device_ptr(&self.stream).0 + range.start as u64;
        held.fetch_add(bytes, Relaxed);
        Some(Block { address, slab, range, held: held.clone() })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn gaps_are_filled_smallest_first_and_join_again() {
        let mut gaps = Gaps([(0, 100)].into());
        let taken = [30, 10, 20, 40].map(|bytes| gaps.take(bytes).unwrap());
        assert_eq!(taken, [0..30, 30..40, 40..60, 60..100]);
        assert_eq!(gaps.take(1), None);
        gaps.give_back(0..30);
        gaps.give_back(40..60);
        assert_eq!(gaps.take(31), None);
        assert_eq!(gaps.take(15), Some(40..55));
        [30..40, 60..100, 40..55].into_iter().for_each(|range| gaps.give_back(range));
        assert_eq!(gaps.0, [(0, 100)].into());
    }
}
