//! From CUDA C++ to machine code, by NVIDIA's run-time compiler.

use std::ffi::{CString, c_char};

use cudarc::nvrtc::{result as nvrtc, sys};

use super::versions::{Hardware, Version};
use crate::{Error, Result, packages};

/// IEEE arithmetic, with no fusing of the compiler's own.
const OPTIONS: [&str; 4] = ["--fmad=false", "--ftz=false", "--prec-div=true", "--prec-sqrt=true"];
/// Where pip puts NVRTC 13 and 12, and what it calls them.
const PACKAGES: [(&str, &str); 2] =
    [("nvidia/cu13/lib", "libnvrtc.so.13"), ("nvidia/cuda_nvrtc/lib", "libnvrtc.so.12")];

impl From<nvrtc::NvrtcError> for Error {
    fn from(error: nvrtc::NvrtcError) -> Self {
        Self::Failed(format!("NVRTC: {:?}", error.0))
    }
}

/// The compiler, set up for one kind of card.
pub(super) struct Compiler {
    version: Version,
    options: Vec<String>,
}

/// A kernel for one kind of card.
pub(super) struct Compiled {
    #[cfg_attr(not(feature = "vulkan"), allow(dead_code))]
    pub ptx: String,
    pub cubin: Vec<u8>,
}

/// Loads the compiler that pip has installed, if there is one. The system's loader then finds it by its name.
fn load_from_packages(hardware: Hardware) -> Option<()> {
    let mut wanted = PACKAGES;
    if !hardware.suits_13() {
        wanted.reverse();
    }
    let folders = packages::FOLDERS.get()?;
    let mut paths =
        wanted.iter().flat_map(|(inner, name)| folders.iter().map(move |folder| folder.join(inner).join(name)));
    let compiler = paths.find(|path| path.is_file())?;
    // The compiler asks the loader for its built-in functions too, which lie beside it.
    let beside = compiler.parent()?.read_dir().ok()?.flatten();
    let builtins = beside.filter(|file| file.file_name().to_string_lossy().starts_with("libnvrtc-builtins.so"));
    for path in builtins.map(|file| file.path()).chain([compiler.clone()]) {
        // SAFETY: NVIDIA's libraries are safe to initialise, and these are never unloaded.
        std::mem::forget(unsafe { libloading::Library::new(path) }.ok()?);
    }
    Some(())
}

impl Compiler {
    /// Finds NVRTC, and checks that it suits.
    pub fn new(hardware: Hardware) -> Result<Self> {
        load_from_packages(hardware);
        // SAFETY: this only tries to load NVIDIA's library, which is safe to initialise.
        if !unsafe { sys::is_culib_present() } {
            return Err(Error::Unavailable(format!("CUDA's run-time compiler was not found: {}", hardware.advice())));
        }
        let mut version = Version(0, 0);
        let mut cards = Vec::new();
        // SAFETY: each call gets room for what it writes.
        unsafe {
            sys::nvrtcVersion(&mut version.0, &mut version.1).result()?;
            // Older ones cannot be asked.
            if version >= Version(11, 2) {
                let mut count = 0;
                sys::nvrtcGetNumSupportedArchs(&mut count).result()?;
                cards.resize(count as usize, 0);
                sys::nvrtcGetSupportedArchs(cards.as_mut_ptr()).result()?;
            }
        }
        hardware.check_compiler(version, &Vec::from_iter(cards.iter().map(|card| Version(card / 10, card % 10))))?;
        let architecture = format!("--gpu-architecture=sm_{}{}", hardware.card.0, hardware.card.1);
        Ok(Self { version, options: OPTIONS.map(str::to_owned).into_iter().chain([architecture]).collect() })
    }

    /// All that decides the code, beside the source.
    pub fn identity(&self) -> String {
        format!("NVRTC {} {}", self.version, self.options.join(" "))
    }

    pub fn compile(&self, source: &str) -> Result<Compiled> {
        let text = |chars: Vec<c_char>| String::from_utf8_lossy(bytemuck::cast_slice(&chars)).into_owned();
        let source = CString::new(source).expect("generated source has no zero byte");
        let program = nvrtc::create_program(&source, None)?;
        // SAFETY: the program lives until the last line, and the cubin's buffer has the size that NVRTC asks for.
        unsafe {
            let outputs = nvrtc::compile_program(program, &self.options).and_then(|()| {
                let mut size = 0;
                sys::nvrtcGetCUBINSize(program, &mut size).result()?;
                let mut cubin = vec![0u8; size];
                sys::nvrtcGetCUBIN(program, cubin.as_mut_ptr().cast()).result()?;
                Ok(Compiled { ptx: text(nvrtc::get_ptx(program)?), cubin })
            });
            let log = nvrtc::get_program_log(program).map(text).unwrap_or_default();
            nvrtc::destroy_program(program)?;
            outputs.map_err(|error| Error::Failed(format!("NVRTC: {:?}: {log}", error.0)))
        }
    }
}
