//! Two results, cluster by cluster or track by track.

mod batch;
mod pairing;
mod report;
mod tolerance;

use std::ops::Range;
use std::path::Path;

use ferreco_core::EnergyUnit;
use serde::Serialize;
pub use tolerance::{Options, Tolerance};

use ferreco::inspection::recorded_unit;
use ferreco::{Error, Kind, Progress, Result, Table};
use ferreco_io::files::{self, Batches};
use ferreco_io::metadata::ENERGY_UNIT_KEY;

/// How the objects of a collection, or the values of a column, agree.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Tally {
    /// "clusters", "tracks", or a column.
    pub name: String,
    /// The number of objects, or of events for a column that describes the event.
    pub compared: u64,
    /// How many of those differ.
    pub differing: u64,
    /// The largest difference between two values.
    pub largest: f64,
    /// What the values were allowed; none for a collection.
    pub tolerance: Option<Tolerance>,
}

/// The kinds of difference, mildest first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Severity {
    /// In a column that describes the event, such as a count.
    Count,
    /// In the intermediate objects.
    Part,
    /// In a value of a cluster or track that both results have.
    Value,
    /// A cluster or track has only some of its cells or hits in common with its counterpart.
    Changed,
    /// A cluster or track has no counterpart.
    Missing,
}

/// One way in which the results differ.
#[derive(Clone, Debug, Serialize)]
pub struct Difference {
    /// Its kind.
    pub severity: Severity,
    /// Ranks it within that kind: the object's energy, momentum or size, or the difference over the tolerance.
    pub weight: f64,
    /// The event.
    pub event: u64,
    /// A sentence about it.
    pub text: String,
}

impl Difference {
    fn new(severity: Severity, weight: f64, event: u64) -> Self {
        Self { severity, weight, event, text: String::new() }
    }
}

/// How two results agree.
#[derive(Clone, Debug, Serialize)]
pub struct Comparison {
    /// The number of events.
    pub events: u64,
    /// The clusters or tracks, and then each column that was compared.
    pub tallies: Vec<Tally>,
    /// The worst differences, worst first.
    pub worst: Vec<Difference>,
    /// The columns that only the first result has, and those that only the second has.
    pub unshared: [Vec<String>; 2],
    /// The columns that are null for some event in one result only.
    pub partly_stored: Vec<String>,
    /// The columns of both that were ignored, or whose values depend on the order of the objects.
    pub left_out: Vec<String>,
    #[serde(skip)]
    kind: Kind,
    #[serde(skip)]
    unit: EnergyUnit,
    #[serde(skip)]
    options: Options,
}

impl Comparison {
    /// Starts to compare results that have the columns and metadata of these tables.
    pub fn new(tables: [&Table; 2], options: &Options) -> Result<Self> {
        let (kind, other) = (Kind::of_result(tables[0])?, Kind::of_result(tables[1])?);
        if kind != other {
            return Err(Error::usage(format_args!(
                "one result is of {}, and the other of {}",
                kind.name(),
                other.name()
            )));
        }
        let schemas = tables.map(|table| table.batch.schema_ref());
        let units =
            schemas.map(|schema| schema.metadata().get(ENERGY_UNIT_KEY).and_then(|name| EnergyUnit::named(name)));
        if matches!(units, [Some(first), Some(second)] if first != second) {
            return Err(Error::usage("one result is in MeV, and the other in GeV"));
        }
        if kind == Kind::Tracks
            && let [Some(first), Some(second)] = [recorded_unit(tables[0])?, recorded_unit(tables[1])?]
            && first != second
        {
            return Err(Error::usage("one result is in cm, and the other in mm"));
        }
        options.check(|name| schemas.iter().any(|schema| schema.index_of(name).is_ok()))?;
        let unshared = [0, 1].map(|side| {
            let names = schemas[side].fields().iter().map(|field| field.name().clone());
            names.filter(|name| schemas[1 - side].index_of(name).is_err()).collect()
        });
        // ATLAS's own results record no unit.
        let unit = units[0].or(units[1]).unwrap_or(EnergyUnit::MeV);
        let (tallies, worst, left_out) = Default::default();
        Ok(Self {
            events: 0,
            tallies,
            worst,
            unshared,
            partly_stored: Vec::new(),
            left_out,
            kind,
            unit,
            options: options.clone(),
        })
    }

    /// Compares the rows of two tables, which hold the events from `first_event` on.
    pub fn add(&mut self, tables: [&Table; 2], first_event: u64) -> Result<()> {
        let [first, second] = tables.map(Table::rows);
        if first != second {
            return Err(Error::usage(format_args!("one result has {first} events, and the other {second}")));
        }
        batch::compare(self, tables, first_event)
    }

    /// The columns that one result stores where the other does not, unless the options pass over them.
    pub fn lacking(&self) -> impl Iterator<Item = &String> {
        let columns = self.unshared.iter().flatten().chain(&self.partly_stored);
        columns.filter(|name| !self.options.shared_only && !self.options.ignore.contains(name))
    }

    /// Whether neither result lacks anything, and no more of the objects, and of any column's values, differ than the
    /// options allow.
    pub fn agrees(&self) -> bool {
        self.lacking().next().is_none()
            && self.tallies.iter().all(|tally| tally.differing as f64 <= self.options.allow * tally.compared as f64)
    }

    /// The tally of a collection, or of a column whose values are real or not.
    fn tally(&mut self, name: &str, is_real: Option<bool>) -> &mut Tally {
        match self.tallies.iter().position(|tally| tally.name == name) {
            Some(index) => &mut self.tallies[index],
            None => {
                let mev = self.unit.per(EnergyUnit::MeV);
                let tolerance = is_real.map(|is_real| self.options.tolerance(self.kind, name, is_real, mev));
                self.tallies.push_mut(Tally { name: name.to_owned(), tolerance, ..Tally::default() })
            }
        }
    }

    fn leave_out(&mut self, column: &str) {
        if !self.left_out.iter().any(|name| name == column) {
            self.left_out.push(column.to_owned());
        }
    }

    /// Keeps a difference, with its `text`, if it is among the worst.
    fn note(&mut self, new: Difference, text: impl FnOnce() -> String) {
        let is_worse =
            |kept: &Difference| kept.severity.cmp(&new.severity).then(kept.weight.total_cmp(&new.weight)).is_ge();
        let index = self.worst.partition_point(is_worse);
        if index < self.options.worst {
            self.worst.insert(index, Difference { text: text(), ..new });
            self.worst.truncate(self.options.worst);
        }
    }
}

/// Compares two result files in bounded memory. They must hold the same events, or both hold the `events` asked for.
pub fn compare_files(
    paths: [&Path; 2],
    events: Option<Range<u64>>,
    options: &Options,
    progress: Progress,
) -> Result<Comparison> {
    let held = [files::held_events(paths[0])?, files::held_events(paths[1])?];
    let last = held[0].end.max(held[1].end);
    let events = events.map_or(held[0].start.min(held[1].start)..last, |events| events.start..events.end.min(last));
    let open = |side: usize| {
        let (path, held) = (paths[side], &held[side]);
        if events.start < held.start || held.end < events.end || (events.is_empty() && last > 0) {
            let problem = format_args!("holds events {held:?}, not all of {events:?}; --events A..B compares fewer");
            return Err(Error::file(path, problem));
        }
        Batches::open(path, events.start.min(last) - held.start..events.end - held.start)
    };
    let mut first = open(0)?;
    let mut second = open(1)?;
    let mut started = None;
    while started.is_none() || !first.is_finished() {
        let ticket = first.next_batch()?;
        let tickets = [second.exactly(ticket.rows())?, ticket];
        let tables = [&tickets[1].load()?, &tickets[0].load()?];
        let comparison = match &mut started {
            Some(comparison) => comparison,
            unstarted => unstarted.insert(Comparison::new(tables, options)?),
        };
        comparison.add(tables, events.start + comparison.events)?;
        if progress(comparison.events, events.end.saturating_sub(events.start)).is_break() {
            return Err(Error::Interrupted);
        }
    }
    Ok(started.expect("the loop runs at least once"))
}
