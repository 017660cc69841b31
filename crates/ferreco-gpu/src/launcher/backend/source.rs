//! From a kernel to CUDA C++, by CubeCL, with corrections to what that promises NVIDIA's compiler.

use cubecl::Compiler;
use cubecl_cpp::shared::{CompilationOptions, CppCompiler, CppSupportedFeatures};
use cubecl_cpp::target::Cuda;

use crate::{Bindings, Error, Kernel, Result};

/// What CubeCL writes for barriers and for atomic operations.
const SIGNS_OF_SHARING: [&str; 5] = ["__syncthreads(", "__syncwarp(", "volatile", "atomicExch(", "atomicCAS("];

/// A kernel in CUDA C++.
pub(super) struct Source {
    pub text: String,
    pub shared_bytes: u32,
}

pub(super) fn generate(kernel: &Kernel) -> Result<Source> {
    let supports_features = CppSupportedFeatures { grid_constants: true, ..Default::default() };
    let options = CompilationOptions { warp_size: 32, supports_features, ..Default::default() };
    let generated = CppCompiler::<Cuda>::default().compile(kernel.define(false), &options);
    let generated = generated.map_err(|error| Error::Failed(format!("{}: {error}", kernel.name)))?;
    Ok(Source { text: corrected(&generated.source), shared_bytes: generated.shared_memory_size as u32 })
}

fn corrected(source: &str) -> String {
    // `__restrict__` says that nobody else changes a buffer, so the compiler may reuse a value from before a barrier.
    let shares = SIGNS_OF_SHARING.iter().any(|sign| source.contains(sign));
    let source = if shares { &source.replace(" __restrict__", "") } else { source };
    // Blocks share only through atomic operations, and a barrier alone orders the accesses within one.
    let source = source.replace("__threadfence();\n", "");
    // CubeCL does not tell the compiler that an atomic instruction touches memory.
    let with_clobber = |line: &str| match line.strip_suffix(");").filter(|_| line.contains("asm volatile(\"atom.")) {
        Some(operands) => format!("{operands}: \"memory\");\n"),
        None => format!("{line}\n"),
    };
    source.lines().map(with_clobber).collect()
}

/// The last parameter of a kernel: its words, then an unused length for each buffer, each part padded to 8 bytes.
pub(super) fn parameter_block(bindings: &Bindings) -> Vec<u32> {
    let mut block = bindings.words.clone();
    block.resize(block.len().next_multiple_of(2) + bindings.buffers.len().next_multiple_of(2), 0);
    block
}
