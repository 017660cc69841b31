/// The result of anything that a GPU can fail at.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why work on a GPU failed.
#[derive(Clone, Debug, thiserror::Error)]
pub enum Error {
    /// There is no such device, or this build cannot use it.
    #[error("{0}")]
    Unavailable(String),
    /// A count came out larger than was planned for. `Gpu::run` answers this itself.
    #[error("a batch needed more capacity than was planned")]
    Overflow,
    /// The work does not fit the device. `Gpu::run` passes this on only for a single event that has had the whole card.
    #[error("an event or the geometry does not fit the GPU's memory")]
    OutOfMemory,
    /// The compiler or the driver failed.
    #[error("the GPU failed: {0}")]
    Failed(String),
}

impl Error {
    #[cfg(not(all(feature = "cuda", feature = "vulkan")))]
    pub(crate) fn not_built(feature: &str) -> Self {
        Self::Unavailable(format!("this build cannot use that device; build ferreco with --features {feature}"))
    }
}
