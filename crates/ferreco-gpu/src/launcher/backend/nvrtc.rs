//! From a kernel to CUDA C++ by CubeCL, and on to machine code by NVIDIA's run-time compiler.

use std::ffi::{CString, c_char};

use cubecl::Compiler;
use cubecl_cpp::shared::{CompilationOptions, CppCompiler, CppSupportedFeatures};
use cubecl_cpp::target::Cuda;
use cudarc::nvrtc::{result as nvrtc, sys};

use crate::{Error, Kernel, Result};

pub(super) fn check_present() -> Result<()> {
    // SAFETY: this only tries to load NVIDIA's library, which is safe to initialise.
    let present = unsafe { sys::is_culib_present() };
    let advice = "CUDA's run-time compiler was not found: put the folder of libnvrtc.so on LD_LIBRARY_PATH";
    if present { Ok(()) } else { Err(Error::Unavailable(advice.into())) }
}

/// A kernel in CUDA C++.
pub(super) struct Source {
    pub text: String,
    pub shared_bytes: u32,
}

/// A kernel for one architecture.
pub(super) struct Compiled {
    #[cfg_attr(not(feature = "vulkan"), allow(dead_code))]
    pub ptx: String,
    pub cubin: Vec<u8>,
}

pub(super) fn generate(kernel: &Kernel) -> Result<Source> {
    let supports_features = CppSupportedFeatures { grid_constants: true, ..Default::default() };
    let options = CompilationOptions { warp_size: 32, supports_features, ..Default::default() };
    let generated = CppCompiler::<Cuda>::default().compile(kernel.define(false), &options);
    let generated = generated.map_err(|error| Error::Failed(format!("{}: {error}", kernel.name)))?;
    Ok(Source { text: generated.source, shared_bytes: generated.shared_memory_size as u32 })
}

/// Compiles for an architecture such as `sm_90`, with IEEE arithmetic and no fusing of its own.
pub(super) fn compile(source: &str, architecture: &str) -> Result<Compiled> {
    let options = [
        &format!("--gpu-architecture={architecture}"),
        "--fmad=false",
        "--ftz=false",
        "--prec-div=true",
        "--prec-sqrt=true",
    ];
    let text = |chars: Vec<c_char>| String::from_utf8_lossy(bytemuck::cast_slice(&chars)).into_owned();
    let failed = |error: nvrtc::NvrtcError| Error::Failed(format!("NVRTC: {:?}", error.0));
    let source = CString::new(source).expect("generated source has no zero byte");
    let program = nvrtc::create_program(&source, None).map_err(failed)?;
    // SAFETY: the program lives until the last line, and the cubin's buffer has the size that NVRTC asks for.
    unsafe {
        let outputs = nvrtc::compile_program(program, &options).and_then(|()| {
            let mut size = 0;
            sys::nvrtcGetCUBINSize(program, &mut size).result()?;
            let mut cubin = vec![0u8; size];
            sys::nvrtcGetCUBIN(program, cubin.as_mut_ptr().cast()).result()?;
            Ok(Compiled { ptx: text(nvrtc::get_ptx(program)?), cubin })
        });
        let log = nvrtc::get_program_log(program).map(text).unwrap_or_default();
        nvrtc::destroy_program(program).map_err(failed)?;
        outputs.map_err(|error| Error::Failed(format!("NVRTC: {:?}: {log}", error.0)))
    }
}

/// The last parameter of a kernel: its words, then an unused length for each buffer, each part padded to 8 bytes.
pub(super) fn parameter_block(bindings: &crate::Bindings) -> Vec<u32> {
    let mut block = bindings.words.clone();
    block.resize(block.len().next_multiple_of(2) + bindings.buffers.len().next_multiple_of(2), 0);
    block
}
