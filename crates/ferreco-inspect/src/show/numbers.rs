//! The columns of a result as text, with their units and meanings.

use std::collections::BTreeMap;

use serde::Serialize;

use ferreco::{Column, EnergyUnit, Kind, Table};
use ferreco_io::table::{AnyColumn, Entry, Item};
use ferreco_track::LengthUnit;

/// A column. Its meaning is empty if it is not one of ours.
#[derive(Serialize)]
pub(super) struct Numbers<'a> {
    name: &'a str,
    meaning: String,
    /// One for each cluster, track or vertex. The entries of a list have spaces between them.
    values: Vec<String>,
}

/// One event of a result.
pub(super) struct Source<'a> {
    pub kind: Kind,
    pub result: &'a Table,
    pub row: usize,
    pub energy_unit: Option<EnergyUnit>,
    /// That of the columns which are declared in cm.
    pub length_unit: LengthUnit,
}

impl<'a> Source<'a> {
    /// Every wanted column that has a value, or a list of them, for each of `count` things.
    pub fn numbers(&self, count: usize, is_wanted: impl Fn(&str) -> bool) -> Vec<Numbers<'a>> {
        let word = |entry: Entry| if let Entry::Word(word) = entry { word.to_owned() } else { entry.to_string() };
        let text = |item: Item| Vec::from_iter(item.entries().map(word)).join(" ");
        let names = self.result.batch.schema_ref().fields().iter().map(|field| field.name().as_str());
        let wanted = names.zip(self.result.batch.columns()).filter(|&(name, _)| is_wanted(name));
        let numbers = wanted.filter_map(|(name, column)| {
            let column = AnyColumn::new(column)?;
            let list = column.row(self.row).filter(|list| list.is_list() && list.items().len() == count)?;
            let known = self.kind.columns().iter().find(|column| column.name == name);
            Some(Numbers {
                name,
                meaning: known.map(|column| column.meaning.replace('`', "")).unwrap_or_default(),
                values: list.items().map(text).collect(),
            })
        });
        numbers.collect()
    }

    /// The unit of each of our columns that has one.
    pub fn units(&self) -> BTreeMap<&'static str, String> {
        let units = self.kind.columns().iter().map(|column| (column.name, self.unit_of(column)));
        units.filter(|(_, unit)| !unit.is_empty()).collect()
    }

    fn unit_of(&self, column: &Column) -> String {
        let unit = match self.energy_unit {
            Some(energy) => column.unit_in(energy),
            None if column.unit.contains('E') => String::new(),
            None => column.unit.to_owned(),
        };
        unit.replace("cm", self.length_unit.name()).replace("^2", "²").replace("^3", "³").replace("^6", "⁶")
    }
}
