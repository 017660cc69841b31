//! CUDA, through its driver interface. NVIDIA's libraries are loaded only when a device is asked for.

use std::ops::Range;
use std::path::PathBuf;
use std::sync::Arc;

use cudarc::driver::sys::{self, CUmemPool_attribute, CUresult};
use cudarc::driver::{CudaContext, CudaStream, DriverError, LaunchConfig, PinnedHostSlice, PushKernelArg, result};

use super::arena::{Arena, Block};
use super::cache::Cache;
use super::functions::Functions;
use super::nvrtc::Compiler;
use super::versions::{Hardware, Version};
use super::{Backend, Memory, Queue, Region, Room, source};
use crate::{Bindings, Error, Kernel, Result};

const LEAST_STAGING_BYTES: usize = 16 << 20;
/// Page-locked memory is slow to get and scarce, so beyond this a batch's copies take turns at it.
const AMPLE_STAGING_BYTES: usize = 128 << 20;
const STAGING_ALIGNMENT: usize = 64;
/// So much freed memory stays in the driver's pool, for the many buffers of a first batch. The rest goes back to the card.
const POOLED_BYTES: u64 = 1 << 30;

impl From<DriverError> for Error {
    fn from(error: DriverError) -> Self {
        if error.0 == CUresult::CUDA_ERROR_OUT_OF_MEMORY {
            Self::OutOfMemory
        } else {
            Self::Failed(format!("{error:?}"))
        }
    }
}

#[derive(Clone)]
struct Cuda {
    context: Arc<CudaContext>,
    functions: Arc<Functions>,
}

/// Opens the first card. Compiled kernels are kept in `cache`, or else in the user's folder of caches.
pub(crate) fn open(cache: Option<PathBuf>) -> Result<Box<dyn Backend>> {
    // SAFETY: this only tries to load NVIDIA's library, which is safe to initialise.
    if !unsafe { sys::is_culib_present() } {
        return Err(Error::Unavailable("no NVIDIA driver was found (libcuda.so), so only the CPU can be used".into()));
    }
    let context =
        CudaContext::new(0).map_err(|error| Error::Unavailable(format!("no usable NVIDIA GPU: {error:?}")))?;
    let hardware = hardware(&context)?;
    hardware.check()?;
    let functions = Functions::new(context.clone(), Compiler::new(hardware)?, Cache::new(cache));
    // SAFETY: a buffer is used on one stream only, or else is constant and complete before it is shared, so no events
    // are needed.
    unsafe { context.disable_event_tracking() };
    if context.has_async_alloc() {
        let mut pooled = POOLED_BYTES;
        // SAFETY: the attribute is a u64.
        unsafe {
            let pool = result::device::get_default_mem_pool(context.cu_device())?;
            let attribute = CUmemPool_attribute::CU_MEMPOOL_ATTR_RELEASE_THRESHOLD;
            result::mem_pool::set_attribute(pool, attribute, (&raw mut pooled).cast())?;
        }
    }
    Ok(Box::new(Cuda { context, functions: Arc::new(functions) }))
}

fn hardware(context: &CudaContext) -> Result<Hardware> {
    let (major, minor) = context.compute_capability()?;
    let mut driver = 0;
    // SAFETY: it writes one number.
    unsafe { sys::cuDriverGetVersion(&mut driver) }.result()?;
    Ok(Hardware { card: Version(major, minor), driver: Version(driver / 1000, driver % 1000 / 10) })
}

impl Backend for Cuda {
    fn name(&self) -> String {
        self.context.name().unwrap_or_default()
    }

    fn free_memory(&self) -> Result<usize> {
        Ok(self.context.mem_get_info()?.0)
    }

    fn peak_memory(&self) -> Option<u64> {
        let (mut peak, attribute) = (0u64, CUmemPool_attribute::CU_MEMPOOL_ATTR_USED_MEM_HIGH);
        // SAFETY: the device is open, and the attribute is a u64.
        unsafe {
            let pool = result::device::get_default_mem_pool(self.context.cu_device()).ok()?;
            result::mem_pool::get_attribute(pool, attribute, (&raw mut peak).cast()).ok()?;
        }
        Some(peak)
    }

    fn queue(&self) -> Result<Box<dyn Queue>> {
        let stream = self.context.new_stream()?;
        let arena = Arena::new(stream.clone());
        let staging = pinned(&self.context, LEAST_STAGING_BYTES)?;
        Ok(Box::new(CudaQueue { device: self.clone(), stream, arena, staging, staged: 0 }))
    }
}

fn pinned(context: &Arc<CudaContext>, bytes: usize) -> Result<PinnedHostSlice<u8>> {
    // It is the host's memory that has run out, so this is no `OutOfMemory`.
    let failed = |error| Error::Failed(format!("cannot lock {bytes} bytes of the host's memory: {error:?}"));
    // SAFETY: the bytes are set before anything reads them. Flags of 0 give cached memory, which is quick to read back.
    unsafe {
        let mut memory = context.alloc_pinned_with_flags::<u8>(bytes, 0).map_err(failed)?;
        memory.as_mut_ptr()?.write_bytes(0, bytes);
        Ok(memory)
    }
}

fn block(memory: &Memory) -> &Block {
    memory.downcast_ref().expect("a buffer stays on its device")
}

struct CudaQueue {
    device: Cuda,
    stream: Arc<CudaStream>,
    arena: Arena,
    /// Page-locked memory, which the device copies to and from while the host goes on.
    staging: PinnedHostSlice<u8>,
    /// How much of it copies in flight may still be using.
    staged: usize,
}

impl CudaQueue {
    fn can_stage(&self, bytes: usize) -> bool {
        self.staged + bytes <= self.staging.len()
    }

    /// Some staging memory that stays untouched until the stream is next waited for. Unless there is room, it waits
    /// first, and what was staged before is lost.
    fn stage(&mut self, bytes: usize) -> Result<Range<usize>> {
        if !self.can_stage(bytes) {
            self.stream.synchronize()?;
            let wanted = (self.staged + bytes).min(AMPLE_STAGING_BYTES).max(bytes).next_power_of_two();
            if wanted > self.staging.len() {
                self.staging = pinned(&self.device.context, wanted)?;
            }
            self.staged = 0;
        }
        let start = self.staged;
        self.staged = (start + bytes).next_multiple_of(STAGING_ALIGNMENT);
        Ok(start..start + bytes)
    }

    /// Waits for the stream, and hands over the regions that have then arrived in the staging memory.
    fn hand_over(
        &mut self,
        arriving: &mut Vec<(usize, Range<usize>)>,
        take: &mut dyn FnMut(usize, &[u8]),
    ) -> Result<()> {
        self.stream.synchronize()?;
        let staging = self.staging.as_slice()?;
        arriving.drain(..).for_each(|(region, range)| take(region, &staging[range]));
        Ok(())
    }
}

impl Drop for CudaQueue {
    fn drop(&mut self) {
        // Copies may still be reading the staging memory.
        let _ = self.stream.synchronize();
    }
}

impl Queue for CudaQueue {
    fn begin(&mut self, room: Room) {
        self.arena.begin(room);
    }

    fn peak_bytes(&self) -> usize {
        self.arena.peak_bytes()
    }

    fn release(&mut self) {
        self.arena.release();
    }

    fn allocate(&mut self, bytes: usize) -> Result<Memory> {
        Ok(Arc::new(self.arena.allocate(bytes)?))
    }

    fn upload(&mut self, bytes: usize, fill: &mut dyn FnMut(&mut [u8])) -> Result<Memory> {
        let block = self.arena.allocate(bytes)?;
        let range = self.stage(bytes)?;
        let staged = &mut self.staging.as_mut_slice()?[range];
        fill(staged);
        self.device.context.bind_to_thread()?;
        // SAFETY: the block has that many bytes, and the staged ones stay as they are until the stream is waited for.
        unsafe { result::memcpy_htod_async(block.address, staged, self.stream.cu_stream())? };
        Ok(Arc::new(block))
    }

    fn launch(&mut self, kernel: &Kernel, (x, y): (u32, u32), bindings: Bindings) -> Result<()> {
        let function = self.device.functions.get(kernel)?;
        let words = source::parameter_block(&bindings);
        let mut launch = self.stream.launch_builder(&function.code);
        bindings.buffers.iter().for_each(|memory| _ = launch.arg(&block(memory).address));
        // The driver copies as many bytes from this address as the kernel's last parameter has.
        launch.arg(&words[0]);
        let (grid_dim, block_dim) = ((x, y, 1), (kernel.block_size(), 1, 1));
        // SAFETY: `launch!` has matched each argument's type with its parameter's, both sides list them in the same
        // order, and kernels stay within the lengths that they are given.
        unsafe { launch.launch(LaunchConfig { grid_dim, block_dim, shared_mem_bytes: function.shared_bytes })? };
        Ok(())
    }

    fn download(&mut self, regions: &[Region], take: &mut dyn FnMut(usize, &[u8])) -> Result<()> {
        self.device.context.bind_to_thread()?;
        let mut arriving = Vec::new();
        for (region, (memory, bytes)) in regions.iter().enumerate() {
            assert!(bytes.end <= block(memory).bytes(), "a region lies within its buffer");
            if !self.can_stage(bytes.len()) {
                self.hand_over(&mut arriving, take)?;
            }
            let range = self.stage(bytes.len())?;
            let staged = &mut self.staging.as_mut_slice()?[range.clone()];
            let address = block(memory).address + bytes.start as u64;
            // SAFETY: the bytes lie in the block, and the staged ones are not touched until the stream is waited for.
            unsafe { result::memcpy_dtoh_async(staged, address, self.stream.cu_stream())? };
            arriving.push((region, range));
        }
        self.hand_over(&mut arriving, take)?;
        self.staged = 0;
        Ok(())
    }
}
