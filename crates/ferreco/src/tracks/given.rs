//! Tracks whose hits are given, so that they are only fitted.

use ferreco_core::{Jagged, JaggedRef};
use ferreco_io::table::NestedLists;

use crate::{Error, Invalid, Result, Table};

const LISTS: &str = "track_hits";
const LABELS: &str = "hit_track_label";
/// The columns of events that give tracks.
pub const IN_EVENTS: [&str; 2] = [LISTS, LABELS];
/// Those of a table beside the events.
pub const IN_TRACKS: [&str; 3] = ["hits", LISTS, LABELS];

enum Form {
    Lists(NestedLists<i32>),
    /// For each event, the number of labels and the lists that they make.
    Labelled(Vec<Result<(usize, Jagged<i32>), Invalid>>),
}

/// The given tracks of a batch of events.
pub struct Given {
    table: Table,
    name: &'static str,
    form: Form,
}

/// The hits of each label, in the order of the labels. A hit with a negative one is on no track.
fn lists_of(labels: &[i64]) -> Jagged<i32> {
    let mut hits = Vec::from_iter(labels.iter().copied().zip(0..).filter(|&(label, _)| label >= 0));
    hits.sort_unstable();
    hits.chunk_by(|a, b| a.0 == b.0).map(|track| track.iter().map(|&(_, hit)| hit)).collect()
}

impl Given {
    /// Those in a table that has one of these columns.
    pub fn new(table: &Table, names: &[&'static str]) -> Result<Self> {
        let mut present = names.iter().copied().filter(|name| table.has(name));
        let name = present.next().unwrap_or(names[0]);
        if let Some(other) = present.next() {
            let problem = format_args!("gives tracks, and so does `{name}`: leave one of them out");
            return Err(table.blame(Invalid::column(other, problem)));
        }
        let form = if name == LABELS {
            let labels = table.lists::<i64>(name)?;
            let event = |row| labels.row(row).map(|labels| (labels.len(), lists_of(labels)));
            Form::Labelled((0..table.rows()).map(event).collect())
        } else {
            Form::Lists(table.nested_lists(name)?)
        };
        Ok(Self { table: table.clone(), name, form })
    }

    /// The tracks of an event whose column `sensors` has so many `hits`.
    pub fn row(&self, row: usize, sensors: &str, hits: usize) -> Result<JaggedRef<'_, i32>> {
        let tracks = match &self.form {
            Form::Lists(lists) => lists.row(row),
            Form::Labelled(events) => events[row].as_ref().map_err(Invalid::clone).and_then(|(labels, tracks)| {
                Invalid::check_length(LABELS, *labels, sensors, hits)?;
                Ok(JaggedRef { offsets: &tracks.offsets, values: &tracks.values })
            }),
        };
        tracks.map_err(|fault| self.table.blame_event(row, fault))
    }

    /// Holds a fault of an event's tracks against the file and the column that they came from.
    pub fn blame(&self, row: usize, fault: Invalid) -> Error {
        if fault.column != LISTS {
            return fault.into();
        }
        self.table.blame_event(row, Invalid { column: self.name.to_owned(), ..fault })
    }
}
