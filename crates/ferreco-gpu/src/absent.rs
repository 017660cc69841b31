//! What is left of the crate without the `gpu` feature: a device that cannot be opened.

use ferreco_core::StageClock;

use crate::{Error, Result};

/// A device. This build has none.
#[derive(Clone)]
pub enum Gpu {}

impl Gpu {
    /// Says that CUDA is not built in.
    pub fn cuda() -> Result<Self> {
        Err(Error::not_built("cuda"))
    }

    /// Says that Vulkan is not built in.
    pub fn vulkan() -> Result<Self> {
        Err(Error::not_built("vulkan"))
    }

    /// The device's own name.
    pub fn name(&self) -> String {
        match *self {}
    }

    /// The device memory that one batch may take.
    pub fn batch_bytes(&self) -> usize {
        match *self {}
    }

    /// The time that each kernel takes during `work`.
    pub fn time_kernels<E>(&self, _work: impl FnOnce() -> Result<(), E>) -> Result<StageClock, E> {
        match *self {}
    }

    /// The most device memory that has been in use at once.
    pub fn peak_memory(&self) -> Option<u64> {
        match *self {}
    }
}
