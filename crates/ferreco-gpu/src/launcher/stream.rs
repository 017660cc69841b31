//! A queue of work on the device, and the counts that size its buffers.

use std::cell::RefCell;
use std::collections::HashMap;
use std::sync::Arc;
use std::time::Instant;

use ferreco_core::StageClock;
use ferreco_core::prelude::*;

use crate::launcher::backend::{Memory, Queue, Region, Room};
use crate::launcher::pool::{KernelClock, lock};
use crate::launcher::zeros::Zeros;
use crate::{
    Argument, Bindings, Buffer, Declarations, Element, Error, Grid, Kernel, Len, Parameter, Result, Upload, launch,
};

/// The overflow flag, and a word for each count in a batch.
const STATUS_WORDS: usize = 256;
/// Kernels index with 32 bits.
const MOST_WORDS: usize = 1 << 31;

/// A queue of copies and kernels, which the device works through in order.
pub struct Stream {
    queue: RefCell<Box<dyn Queue>>,
    status: Memory,
    /// The names of this batch's counts: that of status word 1, and so on.
    counts: RefCell<Vec<&'static str>>,
    /// The number of events in this batch.
    events: usize,
    /// What to expect of each count for one event, learnt from earlier batches.
    rates: HashMap<&'static str, f64>,
    /// Whether this batch waits for each count, because it has overflowed before.
    is_rerun: bool,
    /// What each count has come to in this batch.
    needs: RefCell<HashMap<&'static str, usize>>,
    pub(super) zeros: RefCell<Zeros>,
    kernel_clock: KernelClock,
}

/// Stands for the status words between batches, when a stream holds no buffer.
fn no_memory() -> Memory {
    Arc::new(())
}

impl Stream {
    pub(super) fn new(queue: Box<dyn Queue>, kernel_clock: KernelClock) -> Self {
        Self {
            queue: queue.into(),
            status: no_memory(),
            counts: RefCell::default(),
            events: 1,
            rates: HashMap::new(),
            is_rerun: false,
            needs: RefCell::default(),
            zeros: RefCell::default(),
            kernel_clock,
        }
    }

    /// Starts a batch of so many events, at least one.
    pub(crate) fn begin(&mut self, events: usize, room: Room) -> Result<()> {
        for (name, needed) in self.needs.get_mut().drain() {
            // A rate falls slowly, so that one unusual batch neither stays in memory nor makes the next overflow.
            let rate = self.rates.entry(name).or_default();
            *rate = (needed as f64 / self.events as f64).max(*rate * 15.0 / 16.0);
        }
        (self.events, self.is_rerun) = (events, false);
        self.counts.get_mut().clear();
        self.drop_buffers();
        self.queue.get_mut().begin(room);
        self.status = self.queue.get_mut().upload(4 * STATUS_WORDS, &mut |bytes| bytes.fill(0))?;
        Ok(())
    }

    fn drop_buffers(&mut self) {
        self.status = no_memory();
        self.zeros.take();
    }

    /// The most device memory that this batch has held at once.
    pub(crate) fn peak_bytes(&self) -> usize {
        self.queue.borrow().peak_bytes()
    }

    /// Waits for the work so far.
    pub(crate) fn wait(&self) -> Result<()> {
        self.queue.borrow_mut().download(&[], &mut |_, _| ())
    }

    /// Gives back the device memory that is kept for the next batch.
    pub(crate) fn release(&mut self) -> Result<()> {
        self.drop_buffers();
        self.queue.get_mut().release();
        self.wait()
    }

    /// Makes the batch that has just begun wait for each count and allocate exactly that much, so that it cannot overflow.
    pub(crate) fn ignore_capacities(&mut self) {
        self.is_rerun = true;
    }

    /// The same for the next batch, and no later one is planned from what came before.
    pub(crate) fn forget_capacities(&mut self) {
        self.rates.clear();
        self.needs.get_mut().clear();
    }

    /// Whether this batch relies on capacities that were planned from earlier ones.
    fn uses_planned_capacities(&self) -> bool {
        !self.counts.borrow().is_empty()
    }

    /// A buffer whose contents are arbitrary until a kernel writes them.
    pub fn empty<T: Element>(&self, len: impl Into<Len>) -> Result<Buffer<T>> {
        let len = len.into();
        Ok(Buffer::new(self.queue.borrow_mut().allocate(size::<T>(len.bound())?)?, len))
    }

    /// A buffer with the same number at each index.
    pub fn filled(&self, len: impl Into<Len>, value: u32) -> Result<Buffer<u32>> {
        let buffer = self.empty(len)?;
        launch!(self, Grid::threads(buffer.count()), fill(buffer, value)).map(|()| buffer)
    }

    /// Copies a slice or a view to the device.
    pub fn upload<U: Upload>(&self, data: U) -> Result<U::OnDevice> {
        data.upload(self)
    }

    /// Copies slices, such as one column of many events, into one buffer.
    pub fn upload_joined<'a, T: Element>(&self, parts: impl IntoIterator<Item = &'a [T]> + Clone) -> Result<Buffer<T>> {
        let len = parts.clone().into_iter().map(<[T]>::len).sum();
        let memory = self.queue.borrow_mut().upload(size::<T>(len)?, &mut |mut bytes| {
            for part in parts.clone() {
                T::write(part, bytes.split_off_mut(..part.len() * T::BYTES).expect("the buffer holds every part"));
            }
        })?;
        Ok(Buffer::new(memory, len.into()))
    }

    #[doc(hidden)]
    pub fn launch(&self, kernel: &Kernel, grid: &Grid, arguments: &[&dyn Argument]) -> Result<()> {
        let mut bindings = Bindings { buffers: vec![self.status.clone()], words: Vec::new() };
        grid.items.bind(&mut bindings);
        arguments.iter().for_each(|argument| argument.bind(&mut bindings));
        if grid.items.bound() == 0 {
            return Ok(());
        }
        let launch = || self.queue.borrow_mut().launch(kernel, grid.extent(), bindings);
        if lock(&self.kernel_clock).is_none() {
            return launch();
        }
        self.read_status()?;
        let start = Instant::now();
        launch()?;
        self.read_status()?;
        lock(&self.kernel_clock).iter_mut().for_each(|clock| clock.charge(kernel.name, start.elapsed()));
        Ok(())
    }

    /// The last element of `numbers` as a length, planned for like the total of [`Self::count`].
    pub fn total(&self, name: &'static str, numbers: &Buffer<u32>) -> Result<Len> {
        // A block of one, because idle threads would read the overflow flag while it is set.
        self.tally(name, |tally| launch!(self, Grid::blocks(1, 1), publish((), numbers, tally)))
    }

    /// The capacity that earlier batches suggest for `name`, with a margin.
    pub(super) fn planned(&self, name: &'static str) -> Option<usize> {
        let expected =
            (self.rates.get(name).filter(|_| !self.is_rerun)? * self.events as f64).min(MOST_WORDS as f64) as usize;
        Some((expected + expected / 4 + 64).min(MOST_WORDS))
    }

    /// The total that a kernel gives to [`record`], as a length.
    pub(super) fn tally(&self, name: &'static str, launch: impl FnOnce(Tally) -> Result<()>) -> Result<Len> {
        let capacity = self.planned(name);
        let slot = self.counts.borrow().len() as u32 + 1;
        assert!((slot as usize) < STATUS_WORDS, "a batch has a few counts");
        launch(Tally { slot, capacity: capacity.unwrap_or(MOST_WORDS) as u32 })?;
        if let Some(bound) = capacity {
            self.counts.borrow_mut().push(name);
            return Ok(Len { slot, times: 1, plus: 0, bound });
        }
        let total = self.read_status()?[slot as usize] as usize;
        self.note_need(name, total);
        Ok(total.into())
    }

    pub(super) fn note_need(&self, name: &'static str, total: usize) {
        self.needs.borrow_mut().entry(name).and_modify(|need| *need = total.max(*need)).or_insert(total);
    }

    fn read_status(&self) -> Result<Vec<u32>> {
        let (mut status, region) = (Vec::new(), (self.status.clone(), 0..4 * STATUS_WORDS));
        self.queue.borrow_mut().download(&[region], &mut |_, bytes| u32::read(bytes, &mut status))?;
        match status[0] {
            0 => Ok(status),
            _ if self.uses_planned_capacities() => Err(Error::Overflow),
            _ => Err(Error::OutOfMemory),
        }
    }

    /// Waits for the work so far, and for the lengths of its results.
    pub fn downloads<'a>(&'a self) -> Result<Downloads<'a>> {
        let status = self.read_status()?;
        self.counts.borrow().iter().zip(&status[1..]).for_each(|(name, &total)| self.note_need(name, total as usize));
        Ok(Downloads { stream: self, status, regions: Vec::new(), takers: Vec::new() })
    }

    /// Charges the work so far to `stage`. That takes a wait, so it is done only if the clock runs.
    pub fn lap(&self, clock: &mut StageClock, stage: &'static str) -> Result<()> {
        if clock.is_running() {
            self.read_status()?;
            clock.lap(stage);
        }
        Ok(())
    }

    /// Waits for one buffer. Several are quicker through [`Self::downloads`].
    pub fn read<T: Element>(&self, buffer: &Buffer<T>) -> Result<Vec<T>> {
        let mut values = Vec::new();
        self.downloads()?.add(buffer, &mut values).finish().map(|()| values)
    }
}

/// The bytes to allocate: whole words, and never none.
pub(super) fn size<T: Element>(len: usize) -> Result<usize> {
    let fits = len.saturating_mul(T::WORDS) < MOST_WORDS;
    fits.then(|| (len * T::BYTES).next_multiple_of(8).max(8)).ok_or(Error::OutOfMemory)
}

#[cube]
fn fill(buffer: &mut [u32], value: u32) {
    buffer[ABSOLUTE_POS] = value;
}

/// The stream's status words, which every kernel already receives.
#[derive(CubeType)]
pub(super) struct Status<'a> {
    words: &'a mut [u32],
}

impl Parameter for StatusExpand<'_> {
    type Host = ();

    fn declare(declarations: &mut Declarations) -> Self {
        Self { words: declarations.builder.scope.create_kernel_ref(declarations.status.clone_unchecked()) }
    }
}

/// The status word that receives a total, or 0 for none, and the most that the total may be.
#[rule(device)]
pub(super) struct Tally {
    slot: u32,
    capacity: u32,
}

impl Tally {
    pub(super) const NONE: Self = Self { slot: 0, capacity: u32::MAX };
}

#[cube]
pub(super) fn record(status: &mut Status<'_>, tally: Tally, total: u32) {
    if tally.slot != 0u32 {
        status.words[tally.slot as usize] = total;
    }
    if total > tally.capacity {
        status.words[0] = 1;
    }
}

#[cube]
fn publish(status: &mut Status<'_>, numbers: &[u32], tally: Tally) {
    record(status, tally, numbers[numbers.len() - 1]);
}

type Taker<'a> = Box<dyn FnMut(&[u8]) + 'a>;

/// Buffers to bring back together, with one wait.
#[must_use = "nothing is copied before `finish`"]
pub struct Downloads<'a> {
    stream: &'a Stream,
    status: Vec<u32>,
    regions: Vec<Region>,
    takers: Vec<Taker<'a>>,
}

impl<'a> Downloads<'a> {
    /// What a length turned out to be.
    pub fn value(&self, len: Len) -> usize {
        len.given(&self.status)
    }

    /// Has the contents of `buffer` appended to `values`.
    pub fn add<T: Element>(mut self, buffer: &Buffer<T>, values: &'a mut Vec<T>) -> Self {
        let bytes = buffer.start * T::BYTES..(buffer.start + self.value(buffer.len)) * T::BYTES;
        if !bytes.is_empty() {
            self.regions.push((buffer.memory.clone(), bytes));
            self.takers.push(Box::new(|bytes| T::read(bytes, values)));
        }
        self
    }

    /// Copies them all.
    pub fn finish(mut self) -> Result<()> {
        self.stream.queue.borrow_mut().download(&self.regions, &mut |region, bytes| self.takers[region](bytes))
    }
}
