use ferreco_gpu::Gpu;

use crate::{Algorithm, Error, Result};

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

    /// The events to take at once, if each has this many values: what suits a core's cache, or what fills a GPU.
    pub(crate) fn batch_rows(&self, values_per_event: u64) -> usize {
        let (values, most_rows) = match self {
            Self::Cpu => (1 << 17, 1024),
            Self::Gpu(_) => (1 << 24, 4096),
        };
        (values / values_per_event.max(1)).clamp(1, most_rows) as usize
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
