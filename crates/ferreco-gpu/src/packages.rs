//! Where pip may have put NVIDIA's compiler, which the system's loader does not know.

use std::path::PathBuf;
use std::sync::OnceLock;

pub(crate) static FOLDERS: OnceLock<Vec<PathBuf>> = OnceLock::new();

/// Names the folders of Python's packages, to be searched when a card is first opened. Only the first call counts.
pub fn set_package_folders(folders: Vec<PathBuf>) {
    FOLDERS.get_or_init(|| folders);
}
