//! What differs between CUDA and Vulkan.

#[cfg(all(feature = "cuda", feature = "vulkan"))]
mod audit;
#[cfg(feature = "cuda")]
mod cuda;
#[cfg(feature = "cuda")]
mod nvrtc;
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

pub(crate) trait Backend: Send + Sync {
    fn name(&self) -> String;
    fn peak_memory(&self) -> Option<u64>;
    fn queue(&self) -> Result<Box<dyn Queue>>;
}

/// Work in order. Only `download` waits.
pub(crate) trait Queue: Send {
    fn allocate(&mut self, bytes: usize) -> Result<Memory>;
    fn upload(&mut self, bytes: usize, fill: &mut dyn FnMut(&mut [u8])) -> Result<Memory>;
    fn launch(&mut self, kernel: &Kernel, blocks: (u32, u32), bindings: Bindings) -> Result<()>;
    fn download(&mut self, regions: &[Region], take: &mut dyn FnMut(usize, &[u8])) -> Result<()>;
}

#[cfg(not(feature = "cuda"))]
pub(crate) fn cuda() -> Result<Arc<dyn Backend>> {
    Err(crate::Error::not_built("cuda"))
}

#[cfg(not(feature = "vulkan"))]
pub(crate) fn vulkan() -> Result<Arc<dyn Backend>> {
    Err(crate::Error::not_built("vulkan"))
}
