use std::num::NonZero;

use ferreco_gpu::Gpu;
use ferreco_io::files::BatchSize;

use crate::{Algorithm, Error, Result};

/// The environment variable that sets the number of events in a batch on a GPU, for measurements and tests.
const BATCH_VARIABLE: &str = "FERRECO_GPU_BATCH";
/// A value of the input takes about 10 bytes on a GPU in `topo`, 20 in `tracks` and 80 in `pf`. This need not be exact,
/// because a batch that does not fit is run in parts.
const DEVICE_BYTES_PER_VALUE: u64 = 64;
/// Each thread holds a batch, so this keeps the host's memory to a few gigabytes.
const VALUES_OF_ALL_THREADS: u64 = 1 << 29;
/// The most is about 100 busy events, or one for each multiprocessor of a large card. The least is about ten.
const VALUES_OF_ONE_THREAD: (u64, u64) = (1 << 24, 1 << 27);
/// With more small events than this, the time for the launches is no longer felt.
const MOST_EVENTS: u64 = 4096;

/// Where to compute. The result is the same on each.
#[derive(Clone, Default)]
pub enum Device {
    /// The processor.
    #[default]
    Cpu,
    /// A GPU.
    Gpu(Gpu),
}

impl Device {
    /// What [`Self::open`] takes.
    pub const NAMES: [&str; 4] = ["auto", "cpu", "cuda", "vulkan"];

    /// The device of this name. `auto` is the CPU, as no GPU has yet been measured to be both faster and identical.
    pub fn open(name: &str) -> Result<Self> {
        match name {
            "auto" | "cpu" => Ok(Self::Cpu),
            "cuda" => Ok(Self::Gpu(Gpu::cuda()?)),
            "vulkan" => Ok(Self::Gpu(Gpu::vulkan()?)),
            _ => Err(Error::usage(format_args!("unknown device `{name}`: choose from {}", Self::NAMES.join(", ")))),
        }
    }

    /// Makes an algorithm compute here, and sends its geometry.
    pub fn adopt(&self, algorithm: &mut dyn Algorithm) -> Result<()> {
        match self {
            Self::Cpu => Ok(()),
            Self::Gpu(gpu) => algorithm.use_gpu(gpu),
        }
    }

    /// The size of the batches in which so many threads work through so many events.
    pub(crate) fn batch_size(&self, events: u64, threads: impl FnOnce() -> usize) -> Result<BatchSize> {
        let Self::Gpu(gpu) = self else { return Ok(BatchSize::FOR_CPU) };
        if let Some(stated) = std::env::var_os(BATCH_VARIABLE) {
            let events = stated.to_str().and_then(|text| text.parse::<NonZero<u32>>().ok());
            let refusal = || Error::usage(format_args!("{BATCH_VARIABLE} is {stated:?}, and not a number of events"));
            return Ok(BatchSize::for_gpu(u64::MAX, events.ok_or_else(refusal)?.get().into()));
        }
        let threads = threads() as u64;
        let on_device = gpu.batch_bytes() as u64 / DEVICE_BYTES_PER_VALUE;
        let on_host = (VALUES_OF_ALL_THREADS / threads).clamp(VALUES_OF_ONE_THREAD.0, VALUES_OF_ONE_THREAD.1);
        // A short run still has work for every thread.
        Ok(BatchSize::for_gpu(on_device.min(on_host), events.div_ceil(threads).min(MOST_EVENTS)))
    }
}

impl std::fmt::Debug for Device {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        match self {
            Self::Cpu => formatter.write_str("CPU"),
            Self::Gpu(gpu) => formatter.write_str(&gpu.name()),
        }
    }
}
