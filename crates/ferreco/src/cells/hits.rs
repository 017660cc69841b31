//! The hits of a batch of events, under whatever names and in however many collections they come.

use rustc_hash::FxHashMap;

use super::ids;
use crate::table::{Alias, Lists, flatten, words};
use crate::{Error, Invalid, Result, Table};

/// Every column of hits that some algorithm reads, with its names in EDM4hep, the EIC's model and ColliderML.
const ALIASES: [Alias; 15] = [
    ("energy", &["total_energy"]),
    ("id", ids::OTHER_NAMES),
    ("x", &["position.x"]),
    ("y", &["position.y"]),
    ("z", &["position.z"]),
    ("dx", &["dimension.x"]),
    ("dy", &["dimension.y"]),
    ("layer", &["sampling"]),
    ("detector", &[]),
    ("cell", &[]),
    ("time", &[]),
    ("gain", &[]),
    ("quality", &[]),
    ("provenance", &[]),
    ("bad", &[]),
];

/// The lists of records that are looked into if no collection is named. Awkward saves a bare one without a name.
const USUAL_RECORDS: [&str; 2] = ["", "hits"];

/// Every column that may hold one of the `wanted` ones.
pub fn inputs(wanted: &[&str], collections: &[String]) -> Vec<String> {
    let aliases = ALIASES.iter().filter(|(ours, _)| wanted.contains(ours));
    let names = aliases.flat_map(|(ours, others)| [ours].into_iter().chain(*others));
    if collections.is_empty() {
        return names.chain(&USUAL_RECORDS).map(|&name| name.to_owned()).collect();
    }
    let within = |collection: &String| Vec::from_iter(names.clone().map(|name| format!("{collection}.{name}")));
    collections.iter().flat_map(within).chain(collections.iter().cloned()).collect()
}

/// The name of each hit's detector, as a place in [`Hits::detectors`].
enum Origin {
    Collection(u32),
    Column { offsets: Vec<u32>, places: Vec<u32> },
}

struct Collection {
    table: Table,
    prefix: String,
    energy: Lists<f32>,
    numbers: Vec<(&'static str, Lists<f32>)>,
    keys: Option<Lists<u64>>,
    origin: Origin,
}

/// An event's hits are those of each collection in turn.
pub struct Hits {
    collections: Vec<Collection>,
    /// The column by which the hits name their cells, if that was wanted and they have one: `cell` or `id`.
    pub key: Option<&'static str>,
    /// The values of `detector`, or else the collections. Without either, there is one with an empty name.
    pub detectors: Vec<String>,
}

impl Hits {
    pub fn new(events: &Table, wanted: &[&str], collections: &[String]) -> Result<Self> {
        let events = events.unpacked();
        let part = |name: &str| {
            let prefix = if name.is_empty() { String::new() } else { format!("{name}.") };
            (events.with_aliases(&prefix, &ALIASES), prefix)
        };
        let mut parts = Vec::from_iter(collections.iter().map(|name| (name.as_str(), part(name))));
        if parts.is_empty() {
            let usual = USUAL_RECORDS.map(part).into_iter().find(|(table, _)| table.has("energy"));
            let problem =
                "not found; give --column energy=THAT_NAME, or for EDM4hep and lists of records --collections NAME";
            parts.push(("", usual.ok_or_else(|| events.blame(Invalid::column("energy", problem)))?));
        }
        // A column that the user has called `id` goes first, whatever its own name.
        let keys = if events.renames.theirs("id") == "id" { ["cell", "id"] } else { ["id", "cell"] };
        let has_lists =
            |table: &Table, name: &str| table.column(name).is_some_and(|column| column.data_type().is_nested());
        let is_there = |&key: &&str| wanted.contains(&key) && parts.iter().any(|(_, (table, _))| has_lists(table, key));
        let mut hits = Self { collections: Vec::new(), key: keys.into_iter().find(is_there), detectors: Vec::new() };
        parts.into_iter().try_for_each(|(name, (table, prefix))| hits.add(name, table, prefix, wanted))?;
        Ok(hits)
    }

    fn add(&mut self, name: &str, table: Table, prefix: String, wanted: &[&str]) -> Result<()> {
        if let Some(name) = ["energy"].into_iter().chain(self.key).find(|name| !table.has(name)) {
            return Err(table.blame(Invalid::column(&format!("{prefix}{name}"), "not found")));
        }
        let is_read = |name: &&str| wanted.contains(name) && table.has(name);
        let names = ALIASES.iter().map(|alias| alias.0).filter(|name| !["cell", "id", "detector"].contains(name));
        let numbers = names.filter(is_read).map(|name| Ok((name, table.lists(name)?))).collect::<Result<_>>()?;
        let keys = self.key.map(|key| ids::lists(&table, key)).transpose()?;
        let origin = if is_read(&"detector") {
            self.origins(&table).map_err(|fault| table.blame(fault))?
        } else {
            Origin::Collection(self.place_of(name))
        };
        self.collections.push(Collection { energy: table.lists("energy")?, table, prefix, numbers, keys, origin });
        Ok(())
    }

    fn place_of(&mut self, detector: &str) -> u32 {
        self.detectors.push(detector.to_owned());
        self.detectors.len() as u32 - 1
    }

    fn origins(&mut self, table: &Table) -> Result<Origin> {
        let (offsets, items) = flatten("detector", table.required("detector")?)?;
        let mut known = FxHashMap::from_iter(self.detectors.iter().cloned().zip(0..));
        let mut place_of = |name: &str| {
            known.get(name).copied().unwrap_or_else(|| *known.entry(name.to_owned()).or_insert(self.place_of(name)))
        };
        let places = if let Ok(names) = words("detector", &items) {
            let null = || Invalid::column("detector", "holds null, where a name or a number is expected");
            names.into_iter().map(|name| name.map(&mut place_of).ok_or_else(null)).collect::<Result<_, _>>()?
        } else {
            let (lists, mut numbered) = (table.lists::<i64>("detector")?, FxHashMap::default());
            let numbers = lists.all()?.values.iter();
            numbers.map(|number| *numbered.entry(number).or_insert_with(|| place_of(&number.to_string()))).collect()
        };
        Ok(Origin::Column { offsets, places })
    }

    /// Whether every collection has this column.
    pub fn all_have(&self, name: &str) -> bool {
        self.collections.iter().all(|collection| collection.table.has(name))
    }

    /// Refuses hits without positions.
    pub fn check_positions(&self) -> Result<()> {
        for (Collection { table, prefix, .. }, name) in
            self.collections.iter().flat_map(|part| super::table::POSITION.map(|name| (part, name)))
        {
            if !table.has(name) {
                let problem = format_args!(
                    "not found, nor is `{prefix}position.{name}`. Positions come from the hits unless -g gives a table \
                     with `x`, `y` and `z`; if they have other names, give --column {name}=THAT_NAME"
                );
                return Err(table.blame(Invalid::column(&format!("{prefix}{name}"), problem)));
            }
        }
        Ok(())
    }

    /// An event's values, with `absent` for the hits of a collection that lacks the column.
    pub fn numbers(&self, name: &str, row: usize, absent: f32) -> Result<Vec<f32>> {
        self.gather(name, row, |collection, count, all| {
            match collection.numbers.iter().find(|(other, _)| *other == name) {
                Some((_, lists)) => all.extend(lists.row(row)?),
                None => all.resize(all.len() + count, absent),
            }
            Ok(())
        })
    }

    /// An event's values in the column [`Self::key`], which must be there.
    pub fn keys(&self, row: usize) -> Result<Vec<u64>> {
        let key =
            self.key.ok_or_else(|| Invalid::column("id", "not found, but the cell table has no positions to go by"))?;
        self.gather(key, row, |collection, _, all| {
            all.extend(collection.keys.as_ref().expect("each collection has the key").row(row)?);
            Ok(())
        })
    }

    /// The place in [`Self::detectors`] of each hit of an event.
    pub fn origins_of(&self, row: usize) -> Result<Vec<u32>> {
        self.gather("detector", row, |collection, count, all| {
            match &collection.origin {
                &Origin::Collection(place) => all.resize(all.len() + count, place),
                Origin::Column { offsets, places } => {
                    all.extend(&places[offsets[row] as usize..offsets[row + 1] as usize])
                }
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
            let (start, energy) = (all.len(), collection.table.renames.theirs("energy"));
            let appended = collection.energy.row(row).and_then(|energies| {
                append(collection, energies.len(), &mut all)?;
                Invalid::check_length(name, all.len() - start, energy, energies.len())
            });
            appended.map_err(|fault| collection.table.blame(fault))?;
        }
        Ok(all)
    }

    /// Gives a fault's column the name that it has in the input, if there is only one.
    pub fn blame(&self, error: Error) -> Error {
        if let [only] = &self.collections[..] { only.table.blame(error) } else { error }
    }
}
