use std::collections::HashMap;
use std::ops::Range;
use std::panic::Location;
use std::sync::{Arc, Mutex, Weak};

use ferreco_core::StageClock;

use crate::launcher::backend::{self, Backend, Room};
use crate::launcher::pool::{Pool, lock};
use crate::{Error, Result, Stream, Upload};

/// A device. Any number of threads may share it: they take turns at a few streams, so that copies overlap with kernels.
#[derive(Clone)]
pub struct Gpu(Arc<Shared>);

struct Shared {
    pool: Pool,
    /// For each caller of [`Gpu::run`], how many of its events are expected to fit a stream's share of the memory.
    at_once: Mutex<HashMap<&'static Location<'static>, usize>>,
}

impl Gpu {
    /// The first NVIDIA GPU that CUDA shows. A process opens it once, so that all its work is under one budget.
    pub fn cuda() -> Result<Self> {
        static OPEN: Mutex<Weak<Shared>> = Mutex::new(Weak::new());
        let mut open = lock(&OPEN);
        let gpu = open.upgrade().map_or_else(|| backend::cuda(None).and_then(Self::new), |shared| Ok(Self(shared)))?;
        *open = Arc::downgrade(&gpu.0);
        Ok(gpu)
    }

    /// The default Vulkan device, which may be a software one. It is meant for testing the kernels.
    pub fn vulkan() -> Result<Self> {
        backend::vulkan().and_then(Self::new)
    }

    /// The device to test on: Vulkan's, or CUDA's if `FERRECO_TEST_DEVICE` is `cuda`. Panics if it is not there.
    /// Its kernels are kept beside the test's program, and not in the user's cache.
    #[doc(hidden)]
    pub fn for_tests() -> Self {
        let on_cuda = std::env::var("FERRECO_TEST_DEVICE").is_ok_and(|name| name == "cuda");
        let cache = std::env::current_exe().expect("a test has a program").with_file_name("cuda-kernels");
        let backend = if on_cuda { backend::cuda(Some(cache)) } else { backend::vulkan() };
        backend.and_then(Self::new).unwrap_or_else(|error| panic!("{error}"))
    }

    fn new(backend: Box<dyn Backend>) -> Result<Self> {
        Ok(Self(Arc::new(Shared { pool: Pool::new(backend)?, at_once: Mutex::default() })))
    }

    /// The device's own name.
    pub fn name(&self) -> String {
        self.0.pool.backend.name()
    }

    /// The device memory that one batch may take, in bytes. A larger one is run in parts.
    pub fn batch_bytes(&self) -> usize {
        self.0.pool.share
    }

    /// The most device memory that has been in use at once, in bytes, where the driver tells.
    pub fn peak_memory(&self) -> Option<u64> {
        self.0.pool.backend.peak_memory()
    }

    /// The time that each kernel takes during `work`. It includes a wait for each launch, of some microseconds.
    pub fn time_kernels<E>(&self, work: impl FnOnce() -> Result<(), E>) -> Result<StageClock, E> {
        *lock(&self.0.pool.kernel_clock) = Some(StageClock::default());
        let outcome = work();
        let clock = lock(&self.0.pool.kernel_clock).take();
        outcome.map(|()| clock.unwrap_or_default())
    }

    /// Sends constant data, such as a geometry, for every stream to use.
    pub fn upload<U: Upload>(&self, constants: U) -> Result<U::OnDevice> {
        let send = |stream: &mut Stream| {
            stream.begin(1, Room::Any)?;
            let on_device = stream.upload(&constants)?;
            stream.wait().map(|()| on_device)
        };
        match self.0.pool.with_stream(send) {
            Err(Error::OutOfMemory) => self.0.pool.with_whole_device(send),
            outcome => outcome,
        }
    }

    /// Calls `batch` on the range `0..events`: again if a count overflowed, and in parts, from first to last, if the
    /// range does not fit a stream's share of the memory. So `batch` must keep no result until its downloads have begun.
    /// It holds one of the few streams, so it must not use the `Gpu` itself, nor wait for a thread that does.
    ///
    /// An event is refused only if it does not fit the whole device with no margins, whatever other threads were running.
    ///
    /// # Safety
    ///
    /// Kernels run without bounds checks. Every kernel that `batch` launches must stay within its buffers.
    #[track_caller]
    pub unsafe fn run(&self, events: usize, mut batch: impl FnMut(&Stream, Range<usize>) -> Result<()>) -> Result<()> {
        let caller = Location::caller();
        let pool = &self.0.pool;
        let mut at_once = lock(&self.0.at_once).get(caller).copied().unwrap_or(usize::MAX);
        let mut done = 0;
        while done < events {
            // Parts of one size fit the capacities that each plans for the next.
            let left = events - done;
            let part = done..done + left.div_ceil(left.div_ceil(at_once));
            let size = part.len();
            match pool.with_stream(|stream| run_part(stream, Room::Share(pool.share), part.clone(), &mut batch)) {
                Ok(bytes) => {
                    // A third of the share is left for larger events, and for gaps in the arena.
                    let fitting = (pool.share / 3 * 2).saturating_mul(size) / bytes.max(1);
                    at_once = at_once.max(size + size.div_ceil(4)).min(fitting.max(1));
                    done = part.end;
                }
                Err(Error::OutOfMemory) if size > 1 => at_once = size.div_ceil(2),
                Err(Error::OutOfMemory) => {
                    pool.with_whole_device(|stream| {
                        stream.forget_capacities();
                        run_part(stream, Room::Any, part.clone(), &mut batch)
                    })?;
                    done = part.end;
                }
                Err(error) => return Err(error),
            }
            lock(&self.0.at_once).insert(caller, at_once);
        }
        Ok(())
    }
}

/// Runs some events, again if a count overflows, and gives the most bytes that they held at once.
fn run_part(
    stream: &mut Stream,
    room: Room,
    part: Range<usize>,
    batch: &mut impl FnMut(&Stream, Range<usize>) -> Result<()>,
) -> Result<usize> {
    let mut outcome = stream.begin(part.len(), room).and_then(|()| batch(stream, part.clone()));
    if matches!(outcome, Err(Error::Overflow)) {
        outcome = stream.begin(part.len(), room).and_then(|()| {
            stream.ignore_capacities();
            batch(stream, part)
        });
    }
    outcome.inspect_err(|_| stream.forget_capacities()).map(|()| stream.peak_bytes())
}
