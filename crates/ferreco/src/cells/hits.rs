//! Reads the hits of a batch of events, in however many collections they come.

use ferreco_core::Jagged;
use ferreco_io::table::{Lists, flatten};

use super::collections::Collections;
use super::detectors::Detectors;
use super::encoding::Field;
use super::hit_names::{ENCODED, USUAL_RECORDS, find};
use super::{HitOptions, ids, scales};
use crate::{Argument, Error, Invalid, Result, Table};

const WHOLE_NUMBERS: [&str; 5] = ["layer", "bad", "gain", "quality", "provenance"];
/// The sizes of a hit, whose product is its volume.
pub const SIDES: [&str; 3] = ["dx", "dy", "dz"];

/// Each hit's detector, as an index into [`Hits::detectors`].
enum DetectorOfHits {
    Collection(u32),
    Column(Jagged<u32>),
}

struct Collection {
    name: String,
    table: Table,
    prefix: String,
    energy: Lists<f32>,
    numbers: Vec<(String, Lists<f32>)>,
    whole_numbers: Vec<(String, Lists<i64>)>,
    /// `cell` and `id`.
    keys: Vec<(String, Lists<u64>)>,
    /// The identifiers, for their layers.
    encoded: Option<Result<Lists<u64>>>,
    detector: DetectorOfHits,
}

/// An event's hits are those of each collection in turn.
pub struct Hits {
    collections: Vec<Collection>,
    /// The column by which the hits name their cells, if that was wanted and they have one: `cell` or `id`.
    pub key: Option<&'static str>,
    /// The values of `detector`, or else the collections. Without either, there is one with an empty name.
    pub detectors: Detectors,
}

impl Hits {
    pub fn new(events: &Table, wanted: &[&str], collections: &[String]) -> Result<Self> {
        let unpacked = events.unpacked();
        let lacking =
            |name: &str| Invalid::column(name, format_args!("not found{}", Collections::behind(&unpacked).on_offer()));
        let named = collections.iter().map(|name| {
            let found = find(&unpacked, name, wanted).ok_or_else(|| events.blame(lacking(&format!("{name}.energy"))));
            Ok((name.as_str(), found?))
        });
        let mut parts = named.collect::<Result<Vec<_>>>()?;
        if parts.is_empty() {
            let usual = USUAL_RECORDS.iter().find_map(|name| find(&unpacked, name, wanted)).ok_or_else(|| {
                let fault = lacking("energy").advise("if it has another name", Argument::column("energy"));
                events
                    .blame(fault.advise("for EDM4hep and lists of records", Argument::key("hits.collections", "NAME")))
            });
            parts.push(("", usual?));
        }
        // A column that the user has called `id` goes first, whatever its own name.
        let keys = if events.renames.theirs("id") == "id" { ["cell", "id"] } else { ["id", "cell"] };
        let tables = || parts.iter().map(|(_, (table, _))| table);
        let in_all = keys.into_iter().find(|key| tables().all(|table| has(table, key)));
        let key = in_all.or_else(|| keys.into_iter().find(|key| tables().any(|table| has(table, key))));
        let mut hits = Self { collections: Vec::new(), key, detectors: Detectors::default() };
        parts.into_iter().try_for_each(|(name, (table, prefix))| hits.add(name, table, prefix, wanted))?;
        // Every value of `provenance` says something about a hit, so none can stand in where a collection lacks it.
        if hits.any_has("provenance") {
            hits.require("provenance", ", although another collection has it")?;
        }
        Ok(hits)
    }

    fn add(&mut self, name: &str, table: Table, prefix: String, wanted: &[&str]) -> Result<()> {
        if let Some(key) = self.key.filter(|key| !has(&table, key)) {
            return Err(table.blame(Invalid::column(&format!("{prefix}{key}"), "not found")));
        }
        let mut collection = Collection {
            name: name.to_owned(),
            encoded: has(&table, ENCODED).then(|| ids::lists(&table, ENCODED)),
            energy: table.lists("energy")?,
            numbers: Vec::new(),
            whole_numbers: Vec::new(),
            keys: Vec::new(),
            detector: if has(&table, "detector") {
                let (offsets, items) = flatten("detector", table.required("detector")?)?;
                let values = self.detectors.indices(&items).map_err(|fault| table.blame(fault))?;
                DetectorOfHits::Column(Jagged { offsets, values })
            } else {
                DetectorOfHits::Collection(self.detectors.index(name))
            },
            table: table.clone(),
            prefix,
        };
        let is_one_column = table.renames.theirs("cell") == table.renames.theirs("id");
        for &name in wanted.iter().filter(|name| has(&table, name)) {
            match name {
                "detector" | ENCODED => {}
                "cell" | "id" if is_one_column && self.key != Some(name) => {}
                "cell" | "id" => collection.keys.push((name.to_owned(), ids::lists(&table, name)?)),
                _ if WHOLE_NUMBERS.contains(&name) => {
                    collection.whole_numbers.push((name.to_owned(), table.lists(name)?))
                }
                _ => collection.numbers.push((name.to_owned(), table.lists(name)?)),
            }
        }
        self.collections.push(collection);
        Ok(())
    }

    /// Whether some collection has this column.
    pub fn any_has(&self, name: &str) -> bool {
        self.collections.iter().any(|collection| has(&collection.table, name))
    }

    /// Whether every collection has it.
    pub fn all_have(&self, name: &str) -> bool {
        self.collections.iter().all(|collection| has(&collection.table, name))
    }

    /// Refuses hits without this column. The `reason` follows the words "not found".
    pub fn require(&self, name: &str, reason: &str) -> Result<()> {
        let Some(Collection { table, prefix, .. }) = self.collections.iter().find(|part| !has(&part.table, name))
        else {
            return Ok(());
        };
        let name = format!("{prefix}{name}");
        let fault = Invalid::column(&name, format_args!("not found{reason}"));
        Err(table.blame(fault.advise("if it has another name", Argument::column(&name))))
    }

    /// Refuses hits without positions.
    pub fn check_positions(&self) -> Result<()> {
        super::table::POSITION.into_iter().try_for_each(|name| {
            let reason = format!(", nor is `position.{name}`, and no cell table has the positions");
            self.require(name, &reason).map_err(|error| error.advise("for a cell table", Argument::Geometry))
        })
    }

    /// Whether some hit could be of this detector: if a collection has its name, or a column may hold it.
    pub fn may_come_from(&self, detector: &str) -> bool {
        self.any_has("detector") || self.detectors.names.iter().any(|name| name == detector)
    }

    /// An event's values, with `absent` for the hits of a collection that lacks the column.
    pub fn numbers(&self, name: &str, row: usize, absent: f32) -> Result<Vec<f32>> {
        self.gather(name, row, |part, count, all| {
            append(&part.numbers, name, row, std::iter::repeat_n(absent, count), all)
        })
    }

    /// An event's values in a column of whole numbers, with `absent` as in [`Self::numbers`].
    pub fn whole_numbers(&self, name: &str, row: usize, absent: i64) -> Result<Vec<i64>> {
        self.gather(name, row, |part, count, all| {
            append(&part.whole_numbers, name, row, std::iter::repeat_n(absent, count), all)
        })
    }

    /// Each hit's layer: by the stated encoding, or from a column, or by the encoding that the file stores, or else -1.
    pub fn layers(&self, row: usize, options: &HitOptions) -> Result<Vec<i64>> {
        let field = |part: &Collection| match options.stated_layer(&part.name)? {
            None if part.encoded.is_some() && !has(&part.table, "layer") => {
                Field::stored_layer(&part.table, &part.name)
            }
            stated => Ok(stated),
        };
        let mut layers = self.whole_numbers("layer", row, -1)?;
        let mut rest = &mut layers[..];
        for part in &self.collections {
            let own = rest.split_off_mut(..part.energy.row(row)?.len()).expect("each hit has a layer");
            let Some(field) = field(part)? else { continue };
            let name = format!("{}{ENCODED}", part.prefix);
            let missing = || part.table.blame(Invalid::column(&name, "not found, but an encoding is stated for it"));
            let ids = part.encoded.as_ref().ok_or_else(missing)?.as_ref().map_err(Error::clone)?;
            let ids = ids.row(row).map_err(|fault| part.table.blame(fault))?;
            Invalid::check_length(&name, ids.len(), "energy", own.len())?;
            own.iter_mut().zip(ids).for_each(|(layer, &id)| *layer = field.of(id));
        }
        Ok(layers)
    }

    /// Each hit's own scale, or none if no collection has them. It is 1 in a collection that lacks the column.
    pub fn scales(&self, row: usize) -> Result<Vec<f32>> {
        let Some(name) = scales::column(|name| self.any_has(name))? else { return Ok(Vec::new()) };
        Ok(scales::of_values(name, &self.numbers(name, row, 1.0)?)?)
    }

    /// Whether every hit has a `volume`, or the sizes that give one.
    pub fn have_volumes(&self) -> bool {
        self.all_have("volume") || SIDES.iter().all(|side| self.all_have(side))
    }

    /// Each hit's volume, if they [have one](Self::have_volumes).
    pub fn volumes(&self, row: usize) -> Result<Vec<f32>> {
        if self.all_have("volume") {
            return self.numbers("volume", row, 0.0);
        }
        let [dx, dy, dz] = SIDES.map(|side| self.numbers(side, row, 0.0));
        let volume = |((dx, dy), dz): ((f32, f32), f32)| dx.max(0.0) * dy.max(0.0) * dz.max(0.0);
        Ok(dx?.into_iter().zip(dy?).zip(dz?).map(volume).collect())
    }

    /// An event's values in the column [`Self::key`], which must be there.
    pub fn keys(&self, row: usize) -> Result<Vec<u64>> {
        let key =
            self.key.ok_or_else(|| Invalid::column("id", "not found, but the cell table has no positions to go by"))?;
        self.gather(key, row, |part, _, all| append(&part.keys, key, row, [], all))
    }

    /// Refuses an event whose `cell` and `id` name different cells, in a table with these `ids`.
    pub fn check_keys(&self, row: usize, ids: &[u64]) -> Result<()> {
        for Collection { table, keys, .. } in self.collections.iter().filter(|part| part.keys.len() == 2) {
            let check = || {
                let mut cells = Vec::new();
                let mut named = Vec::new();
                append(keys, "cell", row, [], &mut cells)?;
                append(keys, "id", row, [], &mut named)?;
                Invalid::check_length("id", named.len(), "cell", cells.len())?;
                let Some(hit) = (0..cells.len()).find(|&hit| ids.get(cells[hit] as usize) != Some(&named[hit])) else {
                    return Ok(());
                };
                let problem = format_args!("is not the identifier of row {}, where `cell` puts that hit", cells[hit]);
                Err(Invalid::entry("id", hit, named[hit], problem))
            };
            check().map_err(|fault| table.blame(fault))?;
        }
        Ok(())
    }

    /// The index in [`Self::detectors`] of each hit of an event.
    pub fn detectors_of(&self, row: usize) -> Result<Vec<u32>> {
        self.gather("detector", row, |collection, count, all| {
            match &collection.detector {
                &DetectorOfHits::Collection(index) => all.resize(all.len() + count, index),
                DetectorOfHits::Column(indices) => all.extend(&indices[row]),
            }
            Ok(())
        })
    }

    fn gather<T>(
        &self,
        name: &str,
        row: usize,
        append: impl Fn(&Collection, usize, &mut Vec<T>) -> Result<(), Invalid>,
    ) -> Result<Vec<T>> {
        let mut all = Vec::new();
        for collection in &self.collections {
            let start = all.len();
            let energy = collection.table.renames.theirs("energy");
            let appended = collection.energy.row(row).and_then(|energies| {
                append(collection, energies.len(), &mut all)?;
                Invalid::check_length(name, all.len() - start, energy, energies.len())
            });
            appended.map_err(|fault| collection.table.blame(fault))?;
        }
        Ok(all)
    }

    /// The table of the first collection, which has the metadata of the input.
    pub fn first_table(&self) -> &Table {
        &self.collections[0].table
    }

    /// Gives a fault's column the name that it has in the input, if there is only one. Where there are several, the
    /// fault may call it `COLLECTION.OURS`.
    pub fn blame(&self, mut error: Error) -> Error {
        if let Error::Input { file: None, invalid, .. } = &mut error
            && let Some((name, ours)) = invalid.column.rsplit_once('.')
            && let Some(part) = self.collections.iter().find(|part| part.name == name && has(&part.table, ours))
        {
            invalid.column = ours.to_owned();
            return part.table.blame(error);
        }
        if let [only] = &self.collections[..] { only.table.blame(error) } else { error }
    }
}

/// Whether [`find`] found this column. One of that name may be there as another of ours.
fn has(collection: &Table, name: &str) -> bool {
    collection.renames.pairs().any(|(ours, _)| ours == name)
}

/// Appends one row of the column of this name, or else what stands for it.
fn append<T: ferreco_io::table::Number>(
    columns: &[(String, Lists<T>)],
    name: &str,
    row: usize,
    absent: impl IntoIterator<Item = T>,
    all: &mut Vec<T>,
) -> Result<(), Invalid> {
    match columns.iter().find(|(other, _)| other == name) {
        Some((_, lists)) => all.extend(lists.row(row)?),
        None => all.extend(absent),
    }
    Ok(())
}
