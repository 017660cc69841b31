//! Finds the columns of hits under the names that other programs give them.

use arrow_array::ArrayRef;
use ferreco_io::table::{Alias, items_of, words};

use super::ids;
use crate::Table;

/// The names that columns of hits have in EDM4hep, the EIC's model, ColliderML and common ntuples.
const ALIASES: [Alias; 15] = [
    ("energy", &["total_energy"]),
    ("id", ids::OTHER_NAMES),
    (ENCODED, &["id", "cell_id"]),
    ("x", &["position.x"]),
    ("y", &["position.y"]),
    ("z", &["position.z"]),
    ("dx", &["dimension.x"]),
    ("dy", &["dimension.y"]),
    ("dz", &["dimension.z"]),
    ("layer", &["sampling"]),
    ("time", &["t", "times", "time_ns", "hit_time", "cell_time"]),
    ("gain", &["gains", "hit_gain", "cell_gain"]),
    ("quality", &["hit_quality", "cell_quality"]),
    ("provenance", &["hit_provenance", "cell_provenance"]),
    ("bad", &["is_bad", "isBad", "bad_cell", "badcell", "masked"]),
];

/// The identifiers, where they are wanted only for the layer that they may encode. A fault in them counts only then.
pub const ENCODED: &str = "cellID";

/// What an algorithm may read of a hit besides its energy and cell. All but the first are whole numbers.
pub const READOUT: [&str; 5] = ["time", "bad", "gain", "quality", "provenance"];

/// The lists of records that are looked into if no collection is named. Awkward saves a bare one without a name.
pub const USUAL_RECORDS: [&str; 2] = ["", "hits"];

/// Our name for a column, and then those that others give it.
pub fn names(ours: &str) -> impl Iterator<Item = &str> + Clone {
    let others = ALIASES.iter().filter(move |alias| alias.0 == ours).flat_map(|alias| alias.1);
    [ours].into_iter().chain(others.copied())
}

/// What the names of a collection's columns may start with. The fields of a podio branch repeat its name.
pub fn prefixes(collection: &str) -> Vec<String> {
    match collection {
        "" => vec![String::new()],
        name => vec![format!("{name}."), format!("{name}.{name}.")],
    }
}

/// Every column that may hold one of the `wanted` ones, itself or within its records.
pub fn inputs(wanted: &[&str], collections: &[String]) -> Vec<String> {
    let named = Vec::from_iter(collections.iter().map(String::as_str));
    let collections = if named.is_empty() { &USUAL_RECORDS[..] } else { &named };
    let mut inputs = Vec::new();
    for &collection in collections {
        for prefix in prefixes(collection) {
            for name in wanted.iter().flat_map(|ours| names(ours)) {
                let record = name.split_once('.').map(|(record, _)| format!("{prefix}{record}"));
                inputs.push(format!("{prefix}{name}"));
                inputs.extend(record.filter(|record| !inputs.contains(record)));
            }
        }
        inputs.push(collection.to_owned());
    }
    inputs
}

/// The columns of one collection under our names, and what their own names start with.
pub fn find(events: &Table, collection: &str, wanted: &[&str]) -> Option<(Table, String)> {
    let schema = events.batch.schema_ref();
    prefixes(collection).into_iter().find_map(|prefix| {
        let index_of = |ours: &str| {
            let mut indices = names(ours).filter_map(|name| events.renames.find(schema, &format!("{prefix}{name}")));
            // A single number that is called `id`, `t` or `noise` describes the event, and not its hits.
            let is_ours = |&index: &usize| {
                let field = schema.field(index);
                let is_named = field.name() == events.renames.theirs(ours) && field.name() != ours;
                let is_always_of_hits =
                    READOUT.contains(&field.name().as_str()) || ["energy", "x", "y", "z"].contains(&ours);
                if !is_named && is_label(field.name(), events.batch.column(index)) {
                    return false;
                }
                field.data_type().is_nested() || field.data_type().is_null() || is_named || is_always_of_hits
            };
            indices.find(is_ours)
        };
        index_of("energy")?;
        let found = Vec::from_iter(wanted.iter().filter_map(|&ours| Some((ours, index_of(ours)?))));
        let batch = events.batch.project(&Vec::from_iter(found.iter().map(|&(_, index)| index))).ok()?;
        let renames = found.iter().map(|&(ours, index)| (ours.to_owned(), schema.field(index).name().clone()));
        let table = Table { batch, renames: renames.collect(), ..events.clone() };
        Some((table, prefix.clone()))
    })
}

/// Whether a column holds words under a name that simulations also use for a particle's type or for Geant4's volume.
fn is_label(name: &str, column: &ArrayRef) -> bool {
    let member = name.rsplit('.').next().unwrap_or(name);
    if !["t", "volume"].iter().any(|ambiguous| member.eq_ignore_ascii_case(ambiguous)) {
        return false;
    }
    let items = items_of(column).unwrap_or_else(|| column.clone());
    let has_no_number = |words: Vec<Option<&str>>| words.into_iter().flatten().all(|word| word.parse::<f64>().is_err());
    !items.data_type().is_null() && words(name, &items).is_ok_and(has_no_number)
}
