//! Checks, with no card, what NVIDIA's compiler makes of each kernel that runs on Vulkan.

use std::collections::HashSet;
use std::sync::{LazyLock, Mutex};

use super::nvrtc::Compiler;
use super::source::{generate, parameter_block};
use super::versions::{Hardware, Version};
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
    let compile = |source: &str, card| Compiler::new(Hardware { card, driver: Version(13, 0) })?.compile(source);
    let fault = |fault: &dyn std::fmt::Display| Error::Failed(format!("kernel {}: {fault}", kernel.name));
    let source = generate(kernel)?.text;
    // The folder also remembers what has passed, so that a run of many programs compiles each kernel once.
    let hash = xxhash_rust::xxh3::xxh3_64([&source, include_str!("audit.rs")].concat().as_bytes());
    let passed = std::path::Path::new(&folder).join(format!("{}-{hash:016x}.cu", kernel.name));
    if passed.exists() {
        return Ok(());
    }
    if source.matches("fma(").count() > passes::explicit_fusions(&kernel.define(false)) {
        return Err(fault(&"CubeCL fused an operation"));
    }
    let ptx = compile(&source, Version(9, 0)).map_err(|error| fault(&error))?.ptx;
    let unfused = compile(&(UNFUSED.to_owned() + &source), Version(8, 0)).map_err(|error| fault(&error))?.ptx;
    let found = |code: &str, part: &'static str| code.contains(part).then_some(part);
    let inexact =
        [".approx", ".ftz", "div.full"].into_iter().find_map(|part| found(&ptx, part).or(found(&unfused, part)));
    if let Some(part) = inexact.or(found(&unfused, "fma.r")).or(found(&unfused, "mad.r")) {
        return Err(fault(&format_args!("its code has an instruction with `{part}`")));
    }
    if let Some(hazard) = hazard(&source, &ptx) {
        return Err(fault(&hazard));
    }
    let last_parameter = format!("_kernel_param_{}[{}]", bindings.buffers.len(), 4 * parameter_block(bindings).len());
    if !ptx.contains(&last_parameter) {
        return Err(fault(&format_args!("it does not take the parameters that a launch passes, {last_parameter}")));
    }
    std::fs::create_dir_all(&folder).and_then(|()| std::fs::write(passed, source)).map_err(|error| fault(&error))
}

/// What could make threads that share memory go wrong on a card. It goes by the instructions, where the corrections to
/// the source go by CubeCL's wording, so it notices if that changes.
fn hazard(source: &str, ptx: &str) -> Option<&'static str> {
    let instructions = || ptx.split_whitespace().map(|word| word.trim_start_matches('{'));
    let has = |starts: &[&str]| instructions().any(|word| starts.iter().any(|start| word.starts_with(start)));
    let shares = has(&["bar.", "barrier.", "atom.", "red.", "ld.volatile", "ld.relaxed"]);
    let lacks_clobber = |line: &str| line.contains("\"atom.") && !line.contains("\"memory\"");
    let hazards = [
        (shares && source.contains("__restrict__"), "its threads share memory, but a buffer is `__restrict__`"),
        (shares && has(&["ld.global.nc"]), "its threads share memory, but it reads through the incoherent cache"),
        (source.lines().any(lacks_clobber), "an atomic instruction does not say that it touches memory"),
        (has(&["activemask."]), "it acts on whichever threads of a warp happen to be together"),
        (has(&["membar.", "fence."]), "it has a fence, which no sharing within a block needs"),
    ];
    hazards.into_iter().find_map(|(is_found, hazard)| is_found.then_some(hazard))
}

#[cfg(test)]
mod tests {
    use super::hazard;

    #[test]
    fn each_hazard_is_noticed() {
        let restricted = "void kernel(float* const __restrict__ v1)";
        assert_eq!(hazard(restricted, "ld.global.nc.f32 %f1, [%rd1];"), None);
        let cases = [
            (restricted, "bar.sync 0;"),
            (restricted, "atom.relaxed.add.u32 %r1, [%rd1], %r2;"),
            ("", "ld.global.nc.f32 %f1, [%rd1]; bar.sync 0;"),
            (r#"asm volatile("atom.relaxed.add.u32 %0, [%1], %2;" : "=r"(result) : "l"(v1), "r"(v2) );"#, ""),
            ("", "activemask.b32 %r1;"),
            ("", "membar.gl;"),
        ];
        for (source, ptx) in cases {
            assert!(hazard(source, ptx).is_some(), "{source}{ptx}");
        }
    }
}
