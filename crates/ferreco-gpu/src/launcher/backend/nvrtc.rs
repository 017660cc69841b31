//! From CUDA C++ to machine code, by NVIDIA's run-time compiler.
//!
//! The library is loaded here, and not by cudarc, which would take any old `libnvrtc.so` before the one that suits.

use std::ffi::{CString, c_char, c_int, c_void};
use std::path::{Path, PathBuf};
use std::ptr::{null, null_mut};

use libloading::Library;

use super::versions::{COMPILER_VARIABLE, Hardware, Version};
use crate::{Error, Result, packages};

/// IEEE arithmetic, with no fusing of the compiler's own.
const OPTIONS: [&str; 4] = ["--fmad=false", "--ftz=false", "--prec-div=true", "--prec-sqrt=true"];
/// Where pip puts NVRTC 13 and 12, and what it calls them.
const PACKAGES: [(&str, &str); 2] =
    [("nvidia/cu13/lib", "libnvrtc.so.13"), ("nvidia/cuda_nvrtc/lib", "libnvrtc.so.12")];

/// Calls a function of NVRTC. The arguments must have the types of `nvrtc.h`.
macro_rules! call {
    ($library:expr, $name:expr, $($argument:expr => $type:ty),+) => {
        match $library.get::<unsafe extern "C" fn($($type),+) -> c_int>($name).map(|function| function($($argument),+)) {
            Ok(0) => Ok(()),
            Ok(status) => Err(Error::Failed(format!("{} gave the error {status}", $name))),
            Err(_) => Err(Error::Failed(format!("NVRTC lacks the function {}", $name))),
        }
    };
}

type Program = *mut c_void;

/// The compiler, set up for one kind of card.
pub(super) struct Compiler {
    library: &'static Library,
    version: Version,
    options: Vec<String>,
}

/// A kernel for one kind of card.
pub(super) struct Compiled {
    #[cfg_attr(not(feature = "vulkan"), allow(dead_code))]
    pub ptx: String,
    pub cubin: Vec<u8>,
}

/// Where the compiler may be, the best first: in pip's folders, and then wherever the system's loader looks.
fn candidates(hardware: Hardware) -> Vec<PathBuf> {
    let mut versions = PACKAGES;
    if !hardware.suits_13() {
        versions.reverse();
    }
    let mut paths = Vec::new();
    for (inner, name) in versions {
        paths.extend(packages::FOLDERS.get().into_iter().flatten().map(|folder| folder.join(inner).join(name)));
        paths.push(name.into());
    }
    paths.push("libnvrtc.so".into());
    paths
}

fn load(path: &Path) -> Option<&'static Library> {
    // SAFETY: NVIDIA's libraries are safe to initialise, and these are never unloaded.
    let open = |path: &Path| unsafe { Library::new(path) }.ok().map(|library| &*Box::leak(Box::new(library)));
    // The compiler asks the loader for its built-in functions, which lie beside it.
    for file in path.parent()?.read_dir().into_iter().flatten().flatten() {
        if file.file_name().to_string_lossy().starts_with("libnvrtc-builtins.so") {
            open(&file.path());
        }
    }
    open(path)
}

impl Compiler {
    /// Finds NVRTC, and checks that it suits.
    pub fn new(hardware: Hardware) -> Result<Self> {
        let library = match std::env::var_os(COMPILER_VARIABLE) {
            Some(path) => {
                load(path.as_ref()).ok_or_else(|| format!("{COMPILER_VARIABLE} is {path:?}, which cannot be loaded"))
            }
            None => (candidates(hardware).iter().find_map(|path| load(path)))
                .ok_or_else(|| format!("CUDA's run-time compiler was not found: {}", hardware.advice())),
        };
        let library = library.map_err(Error::Unavailable)?;
        let mut version = Version(0, 0);
        let mut cards = Vec::new();
        // SAFETY: each call gets room for what it writes.
        unsafe {
            call!(library, "nvrtcVersion", &mut version.0 => &mut c_int, &mut version.1 => &mut c_int)?;
            // Older ones cannot be asked.
            if version >= Version(11, 2) {
                let mut count = 0;
                call!(library, "nvrtcGetNumSupportedArchs", &mut count => &mut c_int)?;
                cards.resize(count as usize, 0);
                call!(library, "nvrtcGetSupportedArchs", cards.as_mut_ptr() => *mut c_int)?;
            }
        }
        hardware.check_compiler(version, &Vec::from_iter(cards.iter().map(|card| Version(card / 10, card % 10))))?;
        let architecture = format!("--gpu-architecture=sm_{}{}", hardware.card.0, hardware.card.1);
        Ok(Self { library, version, options: OPTIONS.map(str::to_owned).into_iter().chain([architecture]).collect() })
    }

    /// All that decides the code, beside the source.
    pub fn identity(&self) -> String {
        format!("NVRTC {} {}", self.version, self.options.join(" "))
    }

    pub fn compile(&self, source: &str) -> Result<Compiled> {
        let c_text = |text: &str| CString::new(text).expect("generated text has no zero byte");
        let text = |bytes: Vec<u8>| String::from_utf8_lossy(&bytes).trim_end_matches('\0').to_owned();
        let (source, options) = (c_text(source), Vec::from_iter(self.options.iter().map(|option| c_text(option))));
        let options = Vec::from_iter(options.iter().map(|option| option.as_ptr()));
        let mut program = null_mut();
        // SAFETY: the program lives until the last line, and each output's buffer has the size that NVRTC asks for.
        unsafe {
            call!(self.library, "nvrtcCreateProgram", &mut program => &mut Program, source.as_ptr() => *const c_char,
                null() => *const c_char, 0 => c_int, null() => *const c_void, null() => *const c_void)?;
            let output = |kind: &str| -> Result<Vec<u8>> {
                let mut size = 0;
                call!(self.library, &*format!("nvrtcGet{kind}Size"), program => Program, &mut size => &mut usize)?;
                let mut bytes = vec![0; size];
                call!(self.library, &*format!("nvrtcGet{kind}"), program => Program, bytes.as_mut_ptr() => *mut u8)?;
                Ok(bytes)
            };
            let compiled = match call!(self.library, "nvrtcCompileProgram", program => Program,
                options.len() as c_int => c_int, options.as_ptr() => *const *const c_char)
            {
                Ok(()) => output("PTX").and_then(|ptx| Ok(Compiled { ptx: text(ptx), cubin: output("CUBIN")? })),
                Err(_) => output("ProgramLog").and_then(|log| Err(Error::Failed(format!("NVRTC: {}", text(log))))),
            };
            call!(self.library, "nvrtcDestroyProgram", &mut program => &mut Program).and(compiled)
        }
    }
}
