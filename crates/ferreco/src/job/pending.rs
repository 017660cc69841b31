//! A batch that has yet to be decoded, which for a GPU may run on across files.

use arrow_select::concat::concat_batches;
use ferreco_io::files::Ticket;

use crate::{Error, Events, Result, Table};

/// A batch, as its consecutive pieces. It has at least one.
pub(crate) struct Pending {
    pub pieces: Vec<Piece>,
    /// What went wrong with the file that was to come next. It counts once the pieces have shown no earlier fault.
    pub sequel: Result<()>,
}

/// The events of a batch that are in one file.
pub(crate) struct Piece {
    pub events: Ticket,
    pub earlier: Option<Ticket>,
    pub first_event: u64,
    pub labels: [bool; 3],
    pub skip_bad_events: bool,
}

impl Piece {
    fn load(&self) -> Result<Events> {
        Ok(self.holding(self.events.load()?, self.earlier.as_ref().map(Ticket::load).transpose()?))
    }

    fn holding(&self, table: Table, earlier: Option<Table>) -> Events {
        let mut events = Events::new(table);
        events.earlier = earlier;
        (events.first_event, events.labels) = (self.first_event, self.labels);
        events.skip_bad_events = self.skip_bad_events;
        events
    }
}

impl Pending {
    pub fn rows(&self) -> usize {
        self.pieces.iter().map(|piece| piece.events.rows()).sum()
    }

    /// The events of each file.
    pub fn load(self) -> Result<Vec<Events>> {
        let events = self.pieces.iter().map(Piece::load).collect::<Result<_>>()?;
        self.sequel.map(|()| events)
    }

    /// Does `work` on all the events at once, if their files are alike and none has a fault. Otherwise it takes one file
    /// after the other, so that the outcome is that of batches which end with their files. A fault comes last.
    pub fn apply<T>(self, work: impl Fn(&mut Events) -> Result<T>) -> Vec<Result<T>> {
        let joined = self.joined().map(|mut events| work(&mut events));
        // A failure of the device is no file's fault, and smaller batches must not hide it.
        let mut outcomes = Vec::from_iter(joined.filter(|outcome| matches!(outcome, Ok(_) | Err(Error::Device(_)))));
        if outcomes.is_empty() {
            for piece in &self.pieces {
                if outcomes.push_mut(piece.load().and_then(|mut events| work(&mut events))).is_err() {
                    break;
                }
            }
        }
        outcomes.extend(self.sequel.err().map(Err));
        outcomes
    }

    fn joined(&self) -> Option<Events> {
        let [first, _, ..] = &self.pieces[..] else { return None };
        let earlier = match first.earlier {
            Some(_) => Some(join(self.pieces.iter().flat_map(|piece| &piece.earlier))?),
            None => None,
        };
        Some(first.holding(join(self.pieces.iter().map(|piece| &piece.events))?, earlier))
    }
}

/// One table for several that have the same columns and record the same, under the name of the first.
fn join<'a>(tickets: impl Iterator<Item = &'a Ticket>) -> Option<Table> {
    let tables: Vec<_> = tickets.map(|ticket| ticket.load().ok()).collect::<Option<_>>()?;
    let schema = tables[0].batch.schema_ref();
    if tables.iter().any(|table| table.batch.schema_ref() != schema) {
        return None;
    }
    let batch = concat_batches(schema, tables.iter().map(|table| &table.batch)).ok()?;
    Some(Table { batch, ..tables[0].clone() })
}
