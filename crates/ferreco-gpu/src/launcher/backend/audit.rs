//! Checks, with no card, what NVIDIA's compiler makes of each kernel that runs on Vulkan.

use std::collections::HashSet;
use std::sync::{LazyLock, Mutex};

use super::nvrtc::{check_present, compile, generate, parameter_block};
use crate::launcher::kernel::KernelKey;
use crate::launcher::passes;
use crate::{Bindings, Error, Kernel, Result};

/// The environment variable that asks for the audit. It names a folder, which receives each kernel's CUDA source.
const VARIABLE: &str = "FERRECO_AUDIT_CUDA";
/// Takes the fusing out of each explicit `fma`, so that any that is left in the machine code is a stray one.
const UNFUSED: &str = "#define fma(a, b, c) ((a) * (b) + (c))\n";

static AUDITED: LazyLock<Mutex<HashSet<KernelKey>>> = LazyLock::new(Mutex::default);

pub(super) fn audit_if_asked(kernel: &Kernel, bindings: &Bindings) -> Result<()> {
    let Some(folder) = std::env::var_os(VARIABLE) else { return Ok(()) };
    if !AUDITED.lock().expect("nothing panics while the set is held").insert(kernel.key) {
        return Ok(());
    }
    check_present()?;
    let fault = |fault: &dyn std::fmt::Display| Error::Failed(format!("kernel {}: {fault}", kernel.name));
    let source = generate(kernel)?.text;
    // The folder also remembers what has passed, so that a run of many programs compiles each kernel once.
    let hash =
        std::hash::BuildHasher::hash_one(&std::hash::BuildHasherDefault::<std::hash::DefaultHasher>::new(), &source);
    let passed = std::path::Path::new(&folder).join(format!("{}-{hash:016x}.cu", kernel.name));
    if passed.exists() {
        return Ok(());
    }
    if source.matches("fma(").count() > passes::explicit_fusions(&kernel.define(false)) {
        return Err(fault(&"CubeCL fused an operation"));
    }
    let ptx = compile(&source, "sm_90").map_err(|error| fault(&error))?.ptx;
    let unfused = compile(&(UNFUSED.to_owned() + &source), "sm_80").map_err(|error| fault(&error))?.ptx;
    let found = |code: &str, part: &'static str| code.contains(part).then_some(part);
    let inexact =
        [".approx", ".ftz", "div.full"].into_iter().find_map(|part| found(&ptx, part).or(found(&unfused, part)));
    if let Some(part) = inexact.or(found(&unfused, "fma.r")).or(found(&unfused, "mad.r")) {
        return Err(fault(&format_args!("its code has an instruction with `{part}`")));
    }
    let last_parameter = format!("_kernel_param_{}[{}]", bindings.buffers.len(), 4 * parameter_block(bindings).len());
    if !ptx.contains(&last_parameter) {
        return Err(fault(&format_args!("it does not take the parameters that a launch passes, {last_parameter}")));
    }
    std::fs::create_dir_all(&folder).and_then(|()| std::fs::write(passed, source)).map_err(|error| fault(&error))
}
