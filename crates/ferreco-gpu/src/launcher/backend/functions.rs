//! Kernels as the driver launches them: each is loaded when it is first needed, from the cache if it is there.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use cudarc::driver::{CudaContext, CudaFunction};
use cudarc::nvrtc::Ptx;
use findshlibs::{Avma, Segment, SharedLibrary, SharedLibraryId, TargetSharedLibrary};

use super::cache::{Cache, Key};
use super::nvrtc::Compiler;
use super::source;
use crate::launcher::kernel::KernelKey;
use crate::launcher::pool::lock;
use crate::{Kernel, Result};

/// A kernel that has been loaded.
#[derive(Clone)]
pub(super) struct Function {
    pub code: CudaFunction,
    pub shared_bytes: u32,
}

type Slot = Mutex<Option<Function>>;

/// The cache has each kernel's code under its source. Generating the source also takes time, so the cache has a second,
/// small entry, which leads from a kernel of this very build of the program to its code.
pub(super) struct Functions {
    context: Arc<CudaContext>,
    compiler: Compiler,
    cache: Cache,
    build: Option<Vec<u8>>,
    /// Each has a lock of its own, so that compiling holds up only the threads that need that very kernel.
    loaded: Mutex<HashMap<KernelKey, Arc<Slot>>>,
}

/// The linker's hash of the program or library that this code is in, if it has one.
fn build_id() -> Option<Vec<u8>> {
    let here = Avma(build_id as *const () as usize);
    let mut id = None;
    TargetSharedLibrary::each(|library| {
        if library.segments().any(|segment| segment.is_code() && segment.contains_avma(library, here)) {
            id = library.id();
        }
    });
    id.as_ref().map(SharedLibraryId::as_bytes).map(<[u8]>::to_vec)
}

impl Functions {
    pub fn new(context: Arc<CudaContext>, compiler: Compiler, cache: Cache) -> Self {
        Self { context, compiler, cache, build: build_id(), loaded: Mutex::default() }
    }

    pub fn get(&self, kernel: &Kernel) -> Result<Function> {
        let slot = lock(&self.loaded).entry(kernel.key).or_default().clone();
        match &mut *lock(&slot) {
            Some(function) => Ok(function.clone()),
            empty => Ok(empty.insert(self.by_shortcut(kernel).map_or_else(|| self.by_source(kernel), Ok)?).clone()),
        }
    }

    fn shortcut(&self, kernel: &Kernel) -> Option<Key> {
        Some(Key::of((self.compiler.identity(), self.build.as_ref()?, kernel.name, kernel.key)))
    }

    fn by_shortcut(&self, kernel: &Kernel) -> Option<Function> {
        let entry = self.cache.get(self.shortcut(kernel)?)?;
        let (shared_bytes, key) = entry.split_first_chunk()?;
        let code = self.cached(kernel, Key(key.try_into().ok()?))?;
        Some(Function { code, shared_bytes: u32::from_le_bytes(*shared_bytes) })
    }

    fn by_source(&self, kernel: &Kernel) -> Result<Function> {
        let source = source::generate(kernel)?;
        let key = Key::of((self.compiler.identity(), &source.text));
        let compile = || {
            let cubin = self.compiler.compile(&source.text)?.cubin;
            self.cache.put(key, &cubin);
            self.load(kernel, cubin)
        };
        let code = self.cached(kernel, key).map_or_else(compile, Ok)?;
        if let Some(shortcut) = self.shortcut(kernel) {
            self.cache.put(shortcut, &[&source.shared_bytes.to_le_bytes()[..], &key.0].concat());
        }
        Ok(Function { code, shared_bytes: source.shared_bytes })
    }

    /// An entry that the driver refuses counts as damaged.
    fn cached(&self, kernel: &Kernel, key: Key) -> Option<CudaFunction> {
        self.load(kernel, self.cache.get(key)?).ok()
    }

    fn load(&self, kernel: &Kernel, cubin: Vec<u8>) -> Result<CudaFunction> {
        let module = self.context.load_module(Ptx::from_binary(cubin))?;
        Ok(module.load_function(&kernel.settings().kernel_name)?)
    }
}
