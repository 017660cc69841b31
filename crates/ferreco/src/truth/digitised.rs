//! Digitised hits take the truth of the simulated hits in their cells. One without any is noise, so a collection of
//! simulated hits that was left out would turn real showers into noise. That is refused.

use std::collections::BTreeMap;

use ferreco_core::Jagged;
use ferreco_io::table::Lists;
use rustc_hash::{FxHashMap, FxHashSet};

use super::contributions::{Contribution, has_contributions};
use super::{name, names};
use crate::cells::collections::{Collections, OF_SIMULATED};
use crate::cells::id_lists;
use crate::{Argument, Error, Invalid, Result, Table};

pub(super) const ID: &str = "cellID";

/// The identifiers of one collection's hits.
struct Ids {
    collection: String,
    column: String,
    lists: Lists<u64>,
}

/// The cells of the hits in a batch of events.
pub(super) struct Cells {
    digitised: Vec<Ids>,
    simulated: Vec<Ids>,
    /// The simulated hits that the events have, but that were not named.
    left_out: Vec<Ids>,
    events: Table,
}

/// The columns by which simulated hits that were left out are recognised.
pub(super) fn inputs(all: &Collections) -> Vec<String> {
    all.simulated().into_iter().flat_map(|hits| [names(hits, ID), names(hits, OF_SIMULATED)]).flatten().collect()
}

impl Cells {
    pub fn new(events: &Table, digitised: &[&str], simulated: &[&str]) -> Result<Self> {
        let one = |collection: &&str| {
            let column = name(events, collection, ID);
            Ok(Ids { collection: (*collection).to_owned(), lists: id_lists(events, &column)?, column })
        };
        let ids = |collections: &[&str]| collections.iter().map(one).collect::<Result<Vec<_>>>();
        let all = Collections::in_table(events);
        let mut left_out = all.simulated();
        left_out.retain(|other| !simulated.iter().any(|named| named.eq_ignore_ascii_case(other)));
        Ok(Self {
            digitised: ids(digitised)?,
            simulated: ids(simulated)?,
            left_out: ids(&left_out)?,
            events: events.clone(),
        })
    }

    /// The truth of the digitised hits, from that of the simulated ones, which is in the `column`.
    pub fn transfer(
        &self,
        row: usize,
        truth: &Jagged<Contribution>,
        column: &str,
    ) -> Result<(Jagged<Contribution>, SharedCells), Invalid> {
        fn joined(collections: &[Ids], row: usize) -> Result<Vec<u64>, Invalid> {
            Ok(collections.iter().map(|ids| ids.lists.row(row)).collect::<Result<Vec<_>, _>>()?.concat())
        }
        let (digitised, simulated) = (joined(&self.digitised, row)?, joined(&self.simulated, row)?);
        Invalid::check_length(column, truth.len(), ID, simulated.len())?;
        let mut by_id = FxHashMap::<u64, Vec<Contribution>>::default();
        simulated.iter().zip(truth.rows()).for_each(|(&id, own)| by_id.entry(id).or_default().extend(own));

        let mut shared = SharedCells::default();
        for ids in &self.digitised {
            let own = ids.lists.row(row)?;
            let as_noise = FxHashSet::from_iter(own.iter().copied().filter(|id| !by_id.contains_key(id)));
            self.check_noise(row, ids, &as_noise)?;
            if !own.is_empty() {
                shared.digitised.insert(ids.collection.clone(), own.iter().any(|id| by_id.contains_key(id)));
            }
        }
        let read_out = FxHashSet::from_iter(&digitised);
        for ids in &self.simulated {
            let own = ids.lists.row(row)?;
            if !own.is_empty() {
                shared.simulated.insert(ids.collection.clone(), own.iter().any(|id| read_out.contains(id)));
            }
        }
        Ok((digitised.iter().map(|id| by_id.get(id).into_iter().flatten().copied()).collect(), shared))
    }

    /// Refuses hits that would count as noise, if their cells have simulated hits that were left out.
    fn check_noise(&self, row: usize, hits: &Ids, as_noise: &FxHashSet<u64>) -> Result<(), Invalid> {
        for Ids { collection, lists, .. } in self.left_out.iter().filter(|_| !as_noise.is_empty()) {
            let count = lists.row(row)?.iter().filter(|id| as_noise.contains(id)).count();
            if count == 0 {
                continue;
            }
            let problem = format!(
                "{count} of these hits would count as noise, although `{collection}` has simulated hits in their cells"
            );
            // Of events in memory, not all the columns are known.
            if self.events.file.is_some() && !has_contributions(&Collections::behind(&self.events), collection) {
                let problem = format_args!("{problem}; that collection has no truth, so {WITHOUT_TRUTH}");
                return Err(Invalid::column(&hits.column, problem));
            }
            let all = self.simulated.iter().map(|ids| &ids.collection).chain([collection]);
            let all = Argument::key("sim_hits", format_args!("{:?}", Vec::from_iter(all)));
            return Err(Invalid::column(&hits.column, problem).advise("", all));
        }
        Ok(())
    }
}

/// What can be done about simulated hits that have no truth.
pub(super) const WITHOUT_TRUTH: &str =
    "leave out `--sim-hits` (`sim_hits` in Python) to score whole events only, or cluster without that calorimeter";

/// For each collection that has any hits: whether some lie in the cell of a hit of the other kind.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct SharedCells {
    digitised: BTreeMap<String, bool>,
    simulated: BTreeMap<String, bool>,
}

impl SharedCells {
    /// Adds those of other events.
    pub fn merge(&mut self, other: &Self) {
        for (ours, theirs) in [(&mut self.digitised, &other.digitised), (&mut self.simulated, &other.simulated)] {
            theirs.iter().for_each(|(name, shares)| *ours.entry(name.clone()).or_default() |= shares);
        }
    }

    /// Refuses digitised hits that had no truth in any event, unless one of the `sim_hits` may be theirs. It is for
    /// events that no longer hold the collection which was left out.
    pub fn check(&self, sim_hits: &[String]) -> Result<()> {
        let Some((lone, _)) = self.digitised.iter().find(|(_, shares)| !**shares) else { return Ok(()) };
        // A calorimeter that nothing reached has only noise. Its simulated hits are none, or too soft to be read out;
        // but if no hit at all has a partner, it is likelier that the identifiers differ.
        let ids_agree = self.simulated.values().any(|&shares| shares);
        if sim_hits.iter().any(|name| self.simulated.get(name).is_none_or(|shares| ids_agree && !shares)) {
            return Ok(());
        }
        let problem = format_args!(
            "no hit of `{lone}` has the `{ID}` of a hit of `{}` in any event, so all its clusters would count as noise; \
             name its simulated hits too, or {WITHOUT_TRUTH}",
            sim_hits.join("` or `")
        );
        Err(Error::Refused(problem.to_string()))
    }
}
