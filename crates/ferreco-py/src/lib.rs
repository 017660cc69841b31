//! The compiled part of ferreco's Python package. `python/ferreco/_native.pyi` describes it.

mod algorithm;
mod clusters;
mod columns;
mod command;
mod errors;
mod events;
mod root;
mod score;
mod waiting;

use pyo3::prelude::*;

// The system allocator returns each batch's large buffers to the kernel, which must then clear them again.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

#[pymodule]
mod _native {
    #[pymodule_export]
    use super::algorithm::Algorithm;
    #[pymodule_export]
    use super::clusters::{are_clusters, calibrate, score_clusters};
    #[pymodule_export]
    use super::columns::{Table, read, result_columns};
    #[pymodule_export]
    use super::command::main;
    #[pymodule_export]
    use super::errors::needs_force;
    #[pymodule_export]
    use super::events::read_events;
    #[pymodule_export]
    use super::root::{split_tree, without_secrets};
    #[pymodule_export]
    use super::score::{score, score_inputs};
    use super::*;

    #[pymodule_init]
    fn init(module: &Bound<PyModule>) -> PyResult<()> {
        ferreco_cli::hide_decoder_panics();
        ferreco_io::files::plug_in_root(&root::Uproot);
        // Python ignores the entries that are no paths.
        let folders: Vec<Bound<PyAny>> = module.py().import("sys")?.getattr("path")?.extract()?;
        ferreco::set_package_folders(folders.iter().filter_map(|folder| folder.extract().ok()).collect());
        module.add("DEFERRABLE_SIGNALS", ferreco_cli::deferrable_signals())?;
        module.add("__version__", env!("CARGO_PKG_VERSION"))
    }
}
