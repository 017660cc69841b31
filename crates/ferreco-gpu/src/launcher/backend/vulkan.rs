//! Vulkan, through CubeCL's own runtime. With Mesa's software device it tests the kernels where there is no card.

use std::sync::Arc;

use cubecl::prelude::*;
use cubecl::server::Handle;
use cubecl::wgpu::WgpuDeviceKind;

use super::{Backend, Memory, Queue, Region};
use crate::{Bindings, Error, Kernel, Result};

/// New buffers are filled with this, so that a kernel that reads before it writes gives itself away.
const POISON: u8 = 0xa5;
/// Vulkan does not tell what is free. This only sizes the batches.
const NOMINAL_MEMORY: usize = 3 << 30;

#[derive(Clone)]
struct Vulkan(Client);

pub(crate) fn open() -> Result<Box<dyn Backend>> {
    let device = cubecl::Device::vulkan(WgpuDeviceKind::default());
    let device = device.map_err(|error| Error::Unavailable(format!("no Vulkan device was found: {error}")))?;
    Ok(Box::new(Vulkan(device.client())))
}

fn handle(memory: &Memory) -> Handle {
    memory.downcast_ref::<Handle>().expect("a buffer stays on its device").clone()
}

impl Backend for Vulkan {
    fn name(&self) -> String {
        self.0.name().to_owned()
    }

    fn free_memory(&self) -> Result<usize> {
        Ok(NOMINAL_MEMORY)
    }

    fn peak_memory(&self) -> Option<u64> {
        None
    }

    fn queue(&self) -> Result<Box<dyn Queue>> {
        Ok(Box::new(self.clone()))
    }
}

impl Queue for Vulkan {
    fn allocate(&mut self, bytes: usize) -> Result<Memory> {
        self.upload(bytes, &mut |_| ())
    }

    fn upload(&mut self, bytes: usize, fill: &mut dyn FnMut(&mut [u8])) -> Result<Memory> {
        if bytes as u64 > self.0.properties().memory.max_page_size {
            return Err(Error::OutOfMemory);
        }
        let mut staged = vec![POISON; bytes];
        fill(&mut staged);
        Ok(Arc::new(self.0.create_from_slice(&staged)))
    }

    fn launch(&mut self, kernel: &Kernel, (x, y): (u32, u32), bindings: Bindings) -> Result<()> {
        #[cfg(feature = "cuda")]
        super::audit::audit_if_asked(kernel, &bindings)?;
        let mut launcher = KernelLauncher::new(kernel.settings());
        bindings.words.into_iter().for_each(|word| launcher.register_scalar(word));
        for memory in &bindings.buffers {
            // SAFETY: the length is never read, because each slice's own comes in the words.
            launcher.register_buffer(unsafe { BufferArg::from_raw_parts(handle(memory), 0) }, size_of::<u32>());
        }
        launcher.launch(CubeCount::Static(x, y, 1), *kernel, &self.0);
        Ok(())
    }

    fn download(&mut self, regions: &[Region], take: &mut dyn FnMut(usize, &[u8])) -> Result<()> {
        if regions.is_empty() {
            return Ok(());
        }
        let wholes = self.0.read(regions.iter().map(|(memory, _)| handle(memory)).collect());
        let wholes = wholes.map_err(|error| Error::Failed(error.to_string()))?;
        wholes
            .iter()
            .zip(regions)
            .enumerate()
            .for_each(|(region, (whole, (_, bytes)))| take(region, &whole[bytes.clone()]));
        Ok(())
    }
}

impl KernelMetadata for Kernel {
    fn name(&self) -> &'static str {
        self.name
    }

    fn id(&self) -> KernelId {
        let block = CubeDim::new_1d(self.block_size()).into();
        KernelId::new::<Self>().cube_dim(block).mode(self.settings().execution_mode).info(self.key)
    }

    fn address_type(&self) -> ElemType {
        AddressType::U32.unsigned_type()
    }
}

impl CubeKernel for Kernel {
    fn define(&self) -> KernelDefinition {
        Kernel::define(self, true)
    }
}
