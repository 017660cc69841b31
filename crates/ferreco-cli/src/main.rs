//! The `ferreco` executable.

use std::process::ExitCode;

// The system allocator returns each batch's large buffers to the kernel, which must then clear them again.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> ExitCode {
    ExitCode::from(ferreco_cli::main(std::env::args_os(), None))
}
