//! From a kernel to CUDA C++, by CubeCL, with corrections to what that promises NVIDIA's compiler.

use std::collections::HashMap;

use cubecl::Compiler;
use cubecl_cpp::shared::{CompilationOptions, CppCompiler, CppSupportedFeatures};
use cubecl_cpp::target::Cuda;

use crate::{Bindings, Error, Kernel, Result};

/// What CubeCL writes for barriers and for atomic operations.
const SIGNS_OF_SHARING: [&str; 4] = ["__syncthreads(", "__syncwarp(", "volatile", "atomic"];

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
    Ok(Source { text: corrected(&renumbered(&generated.source)), shared_bytes: generated.shared_memory_size as u32 })
}

/// Numbers the variables in their order. CubeCL's numbers differ between processes, and the source is a key of the cache.
fn renumbered(source: &str) -> String {
    let ends_word = |letter: char| !letter.is_alphanumeric() && letter != '_';
    let mut numbers = HashMap::new();
    let renumber = |piece: &str| {
        let word = piece.trim_end_matches(ends_word);
        let Some(Ok(old)) = word.strip_prefix('v').map(str::parse::<u32>) else { return piece.to_owned() };
        let next = numbers.len();
        format!("v{}{}", numbers.entry(old).or_insert(next), &piece[word.len()..])
    };
    source.split_inclusive(ends_word).map(renumber).collect()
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
