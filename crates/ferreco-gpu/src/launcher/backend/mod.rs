//! What differs between CUDA and Vulkan.

#[cfg(feature = "cuda")]
mod arena;
#[cfg(all(feature = "cuda", feature = "vulkan"))]
mod audit;
#[cfg(feature = "cuda")]
mod cache;
#[cfg(feature = "cuda")]
mod cuda;
#[cfg(feature = "cuda")]
mod functions;
#[cfg(feature = "cuda")]
mod nvrtc;
#[cfg(feature = "cuda")]
mod source;
#[cfg(feature = "cuda")]
mod versions;
#[cfg(feature = "vulkan")]
mod vulkan;

use std::any::Any;
use std::ops::Range;
use std::sync::Arc;

#[cfg(feature = "cuda")]
pub(crate) use cuda::open as cuda;
#[cfg(feature = "vulkan")]
pub(crate) use vulkan::open as vulkan;

use crate::{Bindings, Kernel, Result};

/// An allocation, in the form of the back end that made it.
pub(crate) type Memory = Arc<dyn Any + Send + Sync>;

/// Some bytes of an allocation.
pub(crate) type Region = (Memory, Range<usize>);

/// The device memory that a batch may take.
#[derive(Clone, Copy)]
#[cfg_attr(not(feature = "cuda"), allow(dead_code))]
pub(crate) enum Room {
    /// So many bytes, which the queue keeps for its next batch.
    Share(usize),
    /// All there is. Each buffer is an allocation of its own, so none is wasted, and any may outlive the batch.
    Any,
}

pub(crate) trait Backend: Send + Sync {
    fn name(&self) -> String;
    fn free_memory(&self) -> Result<usize>;
    fn peak_memory(&self) -> Option<u64>;
    fn queue(&self) -> Result<Box<dyn Queue>>;
}

/// Work in order. Only `download` is sure to wait.
pub(crate) trait Queue: Send {
    /// Starts a batch.
    fn begin(&mut self, _: Room) {}
    /// The most bytes that the batch has held at once, or 0 if that is not known.
    fn peak_bytes(&self) -> usize {
        0
    }
    /// Frees the memory that is kept between batches.
    fn release(&mut self) {}
    fn allocate(&mut self, bytes: usize) -> Result<Memory>;
    fn upload(&mut self, bytes: usize, fill: &mut dyn FnMut(&mut [u8])) -> Result<Memory>;
    fn launch(&mut self, kernel: &Kernel, blocks: (u32, u32), bindings: Bindings) -> Result<()>;
    fn download(&mut self, regions: &[Region], take: &mut dyn FnMut(usize, &[u8])) -> Result<()>;
}

#[cfg(not(feature = "cuda"))]
pub(crate) fn cuda(_cache: Option<std::path::PathBuf>) -> Result<Box<dyn Backend>> {
    Err(crate::Error::not_built("cuda"))
}

#[cfg(not(feature = "vulkan"))]
pub(crate) fn vulkan() -> Result<Box<dyn Backend>> {
    Err(crate::Error::not_built("vulkan"))
}
