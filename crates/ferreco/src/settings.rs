//! The user's choices, laid over a preset to give an algorithm's whole configuration.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use arrow_schema::Schema;
use ferreco_io::text::suggestion;
use serde::Serialize;
use serde::de::DeserializeOwned;
use toml::{Table, Value};

use crate::calibration::clustering_in;
use crate::cells::KeptCells;
use crate::{Error, Result};
use ferreco_io::files;
use ferreco_io::metadata::CONFIG_KEY;
use ferreco_io::table::Renames;

/// The table that gives columns other names, as `ours = "theirs"`.
const COLUMNS: &str = "columns";

/// Two keys that say the same thing in different ways. Either replaces the other where it comes from a file, since
/// nothing can be taken out of a result.
const ALTERNATIVES: [&str; 2] = ["field_tesla", "field_map"];

/// Configuration keys and their values. Later choices replace earlier ones.
#[derive(Clone, Debug, Default)]
pub struct Settings {
    table: Table,
    /// The files that they were read from.
    sources: Vec<PathBuf>,
    /// By the name that a key gives a file: the copy to read in its place.
    copies: BTreeMap<PathBuf, PathBuf>,
    kept: KeptCells,
    /// The settings as they stood when a later choice replaced their preset.
    under_earlier_preset: Option<Table>,
    /// Whether the latest choice among the [`ALTERNATIVES`], if there is any, was read from a file.
    alternative_is_from_file: bool,
}

impl Settings {
    fn of(table: Table) -> Self {
        Self { table, ..Self::default() }
    }

    /// The settings in TOML text.
    pub fn parse(text: &str) -> Result<Self> {
        text.parse().map(Self::of).map_err(Error::usage)
    }

    /// The settings in a TOML file, or those that a result or a calibration was made with.
    pub fn read(path: &Path) -> Result<Self> {
        let text = if files::is_table_name(path) {
            let recorded = files::open(path)?.schema().metadata().get(CONFIG_KEY).cloned();
            recorded.ok_or_else(|| Error::file(path, "is not a ferreco result: it records no configuration"))?
        } else {
            std::fs::read_to_string(path).map_err(|error| Error::io(path, error))?
        };
        let settings = Self::parse(&text).map_err(|error| Error::usage(format_args!("{}: {error}", path.display())))?;
        let settings = clustering_in(&settings)?.map_or(settings, Self::of);
        Ok(Self { sources: vec![path.to_owned()], alternative_is_from_file: true, ..settings })
    }

    /// Those that the metadata of a result records. Another program's result has none.
    pub fn recorded(result: &Schema) -> Result<Self> {
        Self::parse(result.metadata().get(CONFIG_KEY).map_or("", String::as_str))
    }

    /// The same settings, which read `copy` wherever a key names the file `named`. A result still records `named`.
    #[must_use]
    pub fn with_copy(mut self, named: PathBuf, copy: PathBuf) -> Self {
        self.copies.insert(named, copy);
        self
    }

    /// By the name that a key gives a file: the copy to read in its place.
    pub(crate) fn copies(&self) -> &BTreeMap<PathBuf, PathBuf> {
        &self.copies
    }

    /// The same settings, which take the prepared cell table from `kept` if it is there, and else may leave it there.
    #[must_use]
    pub fn keeping(self, kept: KeptCells) -> Self {
        Self { kept, ..self }
    }

    /// Where they keep the prepared cell table.
    pub fn kept(&self) -> &KeptCells {
        &self.kept
    }

    /// Whether `other` settings would prepare a cell table in the same way.
    pub fn has_same_cells(&self, other: &Self) -> bool {
        ["cells", COLUMNS].into_iter().all(|key| self.table.get(key) == other.table.get(key))
    }

    /// The files that the settings were read from.
    pub fn sources(&self) -> &[PathBuf] {
        &self.sources
    }

    /// These settings and one more. A key with dots reaches into tables.
    #[must_use]
    pub fn with(self, key: &str, value: impl Into<Value>) -> Self {
        let nest = |value, part: &str| Value::Table(Table::from_iter([(part.to_owned(), value)]));
        let Value::Table(table) = key.rsplit('.').fold(value.into(), nest) else { unreachable!("a key has a part") };
        self.overlaid(Self::of(table))
    }

    /// These settings, with `later` on top.
    #[must_use]
    pub fn overlaid(mut self, later: Self) -> Self {
        if self.table.get("preset").zip(later.table.get("preset")).is_some_and(|(old, new)| old != new) {
            self.under_earlier_preset = Some(self.table.clone());
        }
        self.under_earlier_preset = later.under_earlier_preset.or(self.under_earlier_preset);
        if ALTERNATIVES.iter().any(|&key| later.table.contains_key(key)) {
            if self.alternative_is_from_file {
                self.table.retain(|key, _| !ALTERNATIVES.contains(&key));
            }
            self.alternative_is_from_file = later.alternative_is_from_file;
        }
        overlay(&mut self.table, later.table);
        self.sources.extend(later.sources);
        self.copies.extend(later.copies);
        self
    }

    /// These settings, with other names for some columns.
    #[must_use]
    pub fn with_renames(self, renames: &Renames) -> Self {
        let pairs = renames.pairs().map(|(ours, theirs)| (ours.to_owned(), theirs.into()));
        if renames.is_empty() { self } else { self.with(COLUMNS, Table::from_iter(pairs)) }
    }

    /// The other names of columns, and the rest of the settings.
    pub fn split_renames(&self) -> Result<(Renames, Self)> {
        let mut others = self.clone();
        let wrong = || Error::usage("configuration: `columns` must give a name for each of our names");
        let columns = others.table.remove(COLUMNS).unwrap_or_else(|| Table::new().into());
        let pairs = leaves(columns.as_table().ok_or_else(wrong)?).into_iter();
        let renames = pairs.map(|(ours, theirs)| Ok((ours, theirs.as_str().ok_or_else(wrong)?.to_owned())));
        Ok((renames.collect::<Result<_>>()?, others))
    }

    /// Refuses a preset that was chosen over a whole configuration of another, whose values would hide its own.
    /// `values_of` gives the parameters of the preset that some settings name.
    pub(crate) fn check_preset<P: Serialize>(&self, values_of: impl Fn(&Self) -> Result<P>) -> Result<()> {
        let Some(earlier) = &self.under_earlier_preset else { return Ok(()) };
        let (old, new) = (&earlier["preset"], &self.table["preset"]);
        let [of_old, of_new] =
            [values_of(&Self::of(earlier.clone()))?, values_of(self)?].map(|values| leaves(&table_of(&values)));
        let (stated_earlier, stated) = (leaves(earlier), leaves(&self.table));
        let hides = |(key, value): &(&String, &Value)| {
            let is_in = |values: &BTreeMap<String, Value>| values.get(*key) == Some(value);
            is_in(&stated_earlier) && is_in(&stated) && !is_in(&of_new)
        };
        match of_old.iter().find(hides) {
            Some((key, _)) => Err(Error::usage(format_args!(
                "configuration: the preset {new} cannot take effect beside a configuration that holds the values of \
                 {old}, such as `{key}`; leave out one of the two"
            ))),
            None => Ok(()),
        }
    }

    /// The value that the user chose for a top-level key, if any.
    pub fn get<T: DeserializeOwned>(&self, key: &str) -> Result<Option<T>> {
        let value = self.table.get(key).cloned().map(Value::try_into).transpose();
        value
            .map_err(|error: toml::de::Error| Error::usage(format_args!("configuration: `{key}`: {}", error.message())))
    }

    /// Whether the user chose a value for a key, which may have dots.
    pub(crate) fn has(&self, key: &str) -> bool {
        leaves(&self.table).contains_key(key)
    }

    /// The settings under these top-level `keys`, and the others.
    pub(crate) fn split(&self, keys: &[&str]) -> (Self, Self) {
        let (ours, others) = self.table.clone().into_iter().partition(|(key, _)| keys.contains(&key.as_str()));
        (Self::of(ours), Self::of(others))
    }

    /// `base` with these settings on top. `C` must refuse unknown fields.
    pub fn resolve<C: Serialize + DeserializeOwned>(&self, base: &C) -> Result<C> {
        self.resolve_beside(base, &[])
    }

    /// The same for settings from which some `sections` were split off, of which a key may be a misspelling.
    pub(crate) fn resolve_beside<C: Serialize + DeserializeOwned>(&self, base: &C, sections: &[&str]) -> Result<C> {
        let mut table = table_of(base);
        overlay(&mut table, self.table.clone());
        table.try_into().map_err(|error: toml::de::Error| {
            // Only serde's message has the valid names at that point. It quotes them after the unknown one.
            let mut quoted = error.message().split('`').skip(1).step_by(2);
            let unknown = quoted.next().filter(|_| error.message().starts_with("unknown"));
            let known = quoted.chain(sections.iter().copied());
            let elsewhere = unknown.filter(|_| error.message().starts_with("unknown field"));
            let elsewhere = elsewhere.and_then(|unknown| in_other_sections(unknown, &table_of(base)));
            let suggestion = elsewhere.or_else(|| Some(suggestion(unknown?, known))).unwrap_or_default();
            Error::usage(format_args!("configuration: {}{suggestion}", error.to_string().trim().replace('\n', " ")))
        })
    }
}

impl std::fmt::Display for Settings {
    /// The settings as TOML.
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        self.table.fmt(formatter)
    }
}

/// The end of a message that offers the keys which have an `unknown` name as their last part, if there are any.
fn in_other_sections(unknown: &str, known: &Table) -> Option<String> {
    let keys = Vec::from_iter(leaves(known).into_keys().filter(|key| key.rsplit('.').next() == Some(unknown)));
    (!keys.is_empty()).then(|| format!("; did you mean `{}`?", keys.join("` or `")))
}

fn overlay(base: &mut Table, later: Table) {
    for (key, value) in later {
        match (base.get_mut(&key), value) {
            (Some(Value::Table(inner)), Value::Table(later)) => overlay(inner, later),
            (Some(Value::Array(list)), single) if !single.is_array() => *list = vec![single],
            (_, value) => drop(base.insert(key, value)),
        }
    }
}

/// Every value that is not a table, by its dotted key.
pub(crate) fn leaves(table: &Table) -> BTreeMap<String, Value> {
    let within = |(key, value): (&String, &Value)| match value {
        Value::Table(inner) => leaves(inner).into_iter().map(|(rest, leaf)| (format!("{key}.{rest}"), leaf)).collect(),
        leaf => vec![(key.clone(), leaf.clone())],
    };
    table.iter().flat_map(within).collect()
}

fn table_of(config: &impl Serialize) -> Table {
    Table::try_from(config).expect("a configuration is a table")
}
