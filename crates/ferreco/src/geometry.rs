use std::path::{Path, PathBuf};

use crate::files::{self, Columns};
use crate::table::Renames;
use crate::{Result, Table};

/// Where the description of a detector is found.
#[derive(Clone, Debug)]
pub enum Geometry {
    /// A file of cells or sensors, or a folder of CMS's binary tracker files; and the other names of its columns.
    Path(PathBuf, Renames),
    /// A table of cells or sensors in memory.
    Table(Table),
}

impl Geometry {
    /// The geometry in a file or folder that uses our names for its columns.
    pub fn at(path: impl Into<PathBuf>) -> Self {
        Self::Path(path.into(), Renames::default())
    }

    /// The folder, if the geometry is one.
    pub fn folder(&self) -> Option<&Path> {
        match self {
            Self::Path(path, _) if path.is_dir() => Some(path),
            _ => None,
        }
    }

    /// The table, with at least those of the `wanted` columns that it has.
    pub fn table(&self, wanted: &[&str]) -> Result<Table> {
        match self {
            Self::Path(path, renames) => files::read_table(path, Columns::Named(wanted), renames),
            Self::Table(table) => Ok(table.clone()),
        }
    }
}
