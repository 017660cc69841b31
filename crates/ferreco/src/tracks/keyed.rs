//! Tables that a key of the configuration names, or spells out.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use arrow_array::{ArrayRef, RecordBatch, StringArray};
use ferreco_io::files::{Columns, read_table};
use serde::{Deserialize, Serialize};
use toml::Value;

use super::{field, passive};
use crate::{Error, Renames, Result, Settings, Table, numbers};

/// The value of a key that is a table.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(untagged, expecting = "expected the name of a file, or a table of columns")]
pub enum TableSource {
    /// A file in any format that is read.
    File(PathBuf),
    /// A list for each column. Any other entry is metadata, such as `length_unit`.
    Columns(toml::Table),
}

impl TableSource {
    /// As the `field_map`, this name means CMS's field. It is that of no table, since it has no ending.
    pub const CMS_FIELD: &str = "cms";

    pub(super) fn is_cms_field(&self) -> bool {
        matches!(self, Self::File(named) if named.as_os_str() == Self::CMS_FIELD)
    }
}

/// The tables that describe a tracker beside its sensors.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Tables {
    /// The magnetic field on a grid in the radius and z, or [`TableSource::CMS_FIELD`].
    pub field_map: Option<TableSource>,
    /// Thin cylinders and disks of material.
    pub passive_material: Option<TableSource>,
    /// The JSON file of ACTS's digitization, for the pitches that its `detectors.csv` lacks.
    pub digitization: Option<PathBuf>,
    /// By the name of a file: the copy to read in its place. See [`Settings::with_copy`].
    #[serde(skip)]
    copies: BTreeMap<PathBuf, PathBuf>,
    /// The other names of their columns.
    #[serde(skip)]
    pub(super) renames: Renames,
}

impl Tables {
    pub(super) const KEYS: [&str; 3] = ["field_map", "passive_material", "digitization"];

    /// Those that some settings give, and the rest of the settings.
    pub fn split(settings: &Settings) -> Result<(Self, Settings)> {
        let (ours, others) = settings.split(&Self::KEYS);
        Ok((Self { copies: settings.copies().clone(), ..ours.resolve(&Self::default())? }, others))
    }

    /// The files, as they were named.
    pub fn files(&self) -> impl Iterator<Item = &PathBuf> {
        let field_map = self.field_map.iter().filter(|source| !source.is_cms_field());
        let tables = field_map.chain(&self.passive_material).filter_map(|source| match source {
            TableSource::File(named) => Some(named),
            TableSource::Columns(_) => None,
        });
        tables.chain(&self.digitization)
    }

    /// The tables that are files: where each is to be read, and our names for its columns.
    pub(crate) fn in_files(&self) -> impl Iterator<Item = (PathBuf, &'static [&'static str])> {
        let tables = [(&self.field_map, &field::COLUMNS[..]), (&self.passive_material, &passive::COLUMNS[..])];
        tables.into_iter().filter_map(|(source, columns)| match source {
            Some(source @ TableSource::File(named)) if !source.is_cms_field() => {
                Some((self.location(named).to_owned(), columns))
            }
            _ => None,
        })
    }

    /// Where a file that a key names is to be read.
    pub(super) fn location<'a>(&'a self, named: &'a PathBuf) -> &'a Path {
        self.copies.get(named).unwrap_or(named)
    }

    /// A configuration with these keys too. In TOML a plain key must come before the sections, and a table after them.
    pub(super) fn around(&self, others: &str) -> Result<String> {
        let keys = toml::Table::try_from(self).map_err(Error::usage)?;
        let (sections, names): (toml::Table, toml::Table) = keys.into_iter().partition(|(_, value)| value.is_table());
        Ok(format!("{names}{others}{}{sections}", if sections.is_empty() { "" } else { "\n" }))
    }

    /// The table of a `key`, with at least those of the `wanted` columns that it has.
    pub(super) fn read(&self, key: &str, source: &TableSource, wanted: &[&str]) -> Result<Table> {
        match source {
            TableSource::File(named) => read_table(self.location(named), Columns::Named(wanted), &self.renames),
            // Messages name the key where they would name a file.
            TableSource::Columns(entries) => {
                Ok(Table { file: Some(Arc::new(key.into())), ..spelt_out(key, entries, wanted)?.into() })
            }
        }
    }
}

fn spelt_out(key: &str, entries: &toml::Table, wanted: &[&str]) -> Result<RecordBatch> {
    let wrong = |problem: String| Error::usage(format_args!("configuration: `{key}` {problem}"));
    let column = |name: &str, values: &Value| -> Result<ArrayRef> {
        let words = |words: Vec<String>| Arc::new(StringArray::from(words)) as ArrayRef;
        let column = values.clone().try_into().map(numbers::<f64>).or_else(|_| values.clone().try_into().map(words));
        column.map_err(|_| wrong(format!("has a `{name}` that is not a list of numbers or of words")))
    };
    let columns = wanted.iter().filter_map(|&name| Some(column(name, entries.get(name)?).map(|values| (name, values))));
    let batch = RecordBatch::try_from_iter(columns.collect::<Result<Vec<_>>>()?);
    let mut batch = batch.map_err(|_| wrong(format!("needs lists of one length, among {}", wanted.join(", "))))?;
    let metadata = entries.iter().filter(|(_, value)| !value.is_array());
    let text = |value: &Value| value.as_str().map_or_else(|| value.to_string(), str::to_owned);
    batch.schema_metadata_mut().extend(metadata.map(|(name, value)| (name.clone(), text(value))));
    Ok(batch)
}
