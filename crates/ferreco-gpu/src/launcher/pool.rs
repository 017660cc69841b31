//! The few streams that any number of threads take turns at, each with an equal share of the device's memory.

use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError, RwLock};

use ferreco_core::StageClock;

use crate::launcher::backend::Backend;
use crate::{Error, Result, Stream};

/// With two, one batch's copies overlap with another's kernels. CUDA has eight queues to the card by default.
const FEWEST_STREAMS: usize = 2;
const MOST_STREAMS: usize = 8;
/// A further stream is not worth batches that are smaller than this.
const LEAST_SHARE: usize = 2 << 30;

pub(super) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// The time in each kernel, while somebody asks for it.
pub(super) type KernelClock = Arc<Mutex<Option<StageClock>>>;

pub(super) struct Pool {
    pub backend: Box<dyn Backend>,
    /// The bytes that each stream may hold.
    pub share: usize,
    pub kernel_clock: KernelClock,
    /// A place for each stream that is not lent. A stream is made when its place is first taken.
    idle: Mutex<Vec<Option<Stream>>>,
    returned: Condvar,
    /// Is held for writing by work that needs the whole device, and for reading by all other.
    device: RwLock<()>,
}

/// A place among the streams, which goes back even after a panic.
struct Loan<'a> {
    pool: &'a Pool,
    stream: Option<Stream>,
}

impl Drop for Loan<'_> {
    fn drop(&mut self) {
        lock(&self.pool.idle).push(self.stream.take());
        self.pool.returned.notify_one();
    }
}

impl Pool {
    pub fn new(backend: Box<dyn Backend>) -> Result<Self> {
        // The last quarter is for geometries, and for the kernels' code and stacks.
        let budget = backend.free_memory()? / 4 * 3;
        let streams = (budget / LEAST_SHARE).clamp(FEWEST_STREAMS, MOST_STREAMS);
        Ok(Self {
            backend,
            share: budget / streams,
            kernel_clock: KernelClock::default(),
            idle: Mutex::new((0..streams).map(|_| None).collect()),
            returned: Condvar::new(),
            device: RwLock::default(),
        })
    }

    /// Waits for a stream, and lends it to `work`, which must not ask for another.
    pub fn with_stream<R>(&self, work: impl FnOnce(&mut Stream) -> Result<R>) -> Result<R> {
        let _shared = self.device.read().unwrap_or_else(PoisonError::into_inner);
        self.lend(work)
    }

    /// The same, once all other work has ended and every stream has given its memory back.
    pub fn with_whole_device<R>(&self, work: impl FnOnce(&mut Stream) -> Result<R>) -> Result<R> {
        let _alone = self.device.write().unwrap_or_else(PoisonError::into_inner);
        lock(&self.idle).iter_mut().flatten().try_for_each(Stream::release)?;
        self.lend(work)
    }

    fn lend<R>(&self, work: impl FnOnce(&mut Stream) -> Result<R>) -> Result<R> {
        let idle = self.returned.wait_while(lock(&self.idle), |idle| idle.is_empty());
        let stream = { idle.unwrap_or_else(PoisonError::into_inner) }.pop().flatten();
        let mut loan = Loan { pool: self, stream };
        let mut stream = match loan.stream.take() {
            Some(stream) => stream,
            None => Stream::new(self.backend.queue()?, self.kernel_clock.clone()),
        };
        let outcome = work(&mut stream);
        match outcome {
            Ok(_) => {}
            // Its kernels may still be reading a geometry that the caller is about to drop.
            Err(Error::OutOfMemory) => stream.wait()?,
            Err(_) => return outcome,
        }
        loan.stream = Some(stream);
        outcome
    }
}
