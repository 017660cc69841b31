//! The collections in a file of EDM4hep's layout, as the names of its columns tell them.

use ferreco_io::text::aligned;

use super::encoding::STORED;
use super::{hit_names, scales};
use crate::{Description, Geometry, Result, Table};

/// The most names that a message lists.
const MOST_LISTED: usize = 60;
/// Only simulated hits have this member.
pub const OF_SIMULATED: &str = "contributions_begin";

/// The names of the columns of some events.
pub struct Collections {
    columns: Vec<String>,
    /// The keys of their metadata.
    keys: Vec<String>,
}

impl Collections {
    /// Among columns of these names.
    pub fn among(columns: impl IntoIterator<Item = String>) -> Self {
        Self { columns: columns.into_iter().collect(), keys: Vec::new() }
    }

    /// The same, for events whose metadata have these keys.
    #[must_use]
    pub fn with_keys(self, keys: impl IntoIterator<Item = String>) -> Self {
        Self { keys: keys.into_iter().collect(), ..self }
    }

    /// Among the columns that were read into a table.
    pub fn in_table(events: &Table) -> Self {
        Self::among(events.unpacked().batch.schema_ref().fields().iter().map(|field| field.name().clone()))
            .with_keys(events.batch.schema_ref().metadata().keys().cloned())
    }

    /// Among all the columns of a file.
    pub fn in_file(path: &std::path::Path) -> Result<Self> {
        Ok(Self::in_table(&Geometry::at(path).header()?))
    }

    /// In the file of these events, of which only the columns that were looked for have been read.
    pub(crate) fn behind(events: &Table) -> Self {
        events.file.as_ref().and_then(|file| Self::in_file(file).ok()).unwrap_or_else(|| Self::in_table(events))
    }

    /// The collections that have a member, in the order of the columns.
    fn with(&self, member: &str) -> Vec<&str> {
        // A TTree counts the entries of the branch `Hits.energy` in one called `nHits.energy`.
        let is_counter = |name: &str| name.strip_prefix('n').is_some_and(|rest| self.columns.iter().any(|c| c == rest));
        let owners = self.columns.iter().filter_map(|name| {
            let owner = name.strip_suffix(member)?.strip_suffix('.').filter(|_| !is_counter(name))?;
            // The fields of a podio branch may repeat its name.
            Some(owner.split_once('.').filter(|(outer, inner)| outer == inner).map_or(owner, |(outer, _)| outer))
        });
        owners.collect()
    }

    fn with_both(&self, one: &str, other: &str) -> Vec<&str> {
        let others = self.with(other);
        self.with(one).into_iter().filter(|name| others.contains(name)).collect()
    }

    /// Whether a collection has a member.
    pub(crate) fn has(&self, collection: &str, member: &str) -> bool {
        self.with(member).iter().any(|name| name.eq_ignore_ascii_case(collection))
    }

    /// The collections of simulated calorimeter hits.
    pub(crate) fn simulated(&self) -> Vec<&str> {
        self.with_both(OF_SIMULATED, "cellID")
    }

    /// The other collections of calorimeter hits. Clusters and particles have energies too, but name no cells.
    fn digitised(&self) -> Vec<&str> {
        let simulated = self.simulated();
        self.with_both("energy", "cellID").into_iter().filter(|name| !simulated.contains(name)).collect()
    }

    /// The collections of true particles.
    pub(crate) fn particles(&self) -> Vec<&str> {
        self.with_both("PDG", "generatorStatus")
    }

    /// Whether any collection holds calorimeter hits.
    pub(crate) fn have_hits(&self) -> bool {
        !self.with_both("energy", "cellID").is_empty()
    }

    /// The end of a message about hits that were not found: the collections that there are, or else the columns.
    pub(crate) fn on_offer(&self) -> String {
        let (digitised, simulated) = (self.digitised(), self.simulated());
        if !simulated.is_empty() {
            return listed("collections of digitised hits", &digitised)
                + &listed("collections of simulated hits", &simulated);
        }
        let columns = Vec::from_iter(self.columns.iter().map(String::as_str));
        let hits = "collections of hits";
        let offers = [(hits, digitised), (hits, self.with("energy")), ("columns", columns)];
        offers.iter().map(|(what, names)| listed(what, names)).find(|text| !text.is_empty()).unwrap_or_default()
    }

    /// What an algorithm assumes about these collections, and cannot check against their hits.
    pub fn assumptions(&self, algorithm: &Description) -> Vec<String> {
        let those = |names: &[String], holds: &dyn Fn(&str) -> bool| {
            let names = Vec::from_iter(names.iter().map(String::as_str).filter(|name| holds(name)));
            (!names.is_empty()).then(|| names.join(", "))
        };
        let is_simulated = |name: &str| self.has(name, OF_SIMULATED);
        let lacks_scale = |name: &str| is_simulated(name) && !scales::COLUMNS.iter().any(|scale| self.has(name, scale));
        let lacks_layers = |name: &str| {
            let is_stored = self.keys.iter().any(|key| key.eq_ignore_ascii_case(&format!("{name}{STORED}")));
            self.has(name, "cellID") && !is_stored && !hit_names::names("layer").any(|layer| self.has(name, layer))
        };
        let unscaled = those(&algorithm.unscaled, &lacks_scale).map(|names| {
            format!("that the simulated hits of {names} hold all of a shower's energy and need no `scale`")
        });
        let unlayered = those(&algorithm.unlayered, &lacks_layers).map(|names| {
            format!("that the hits of {names} have no layers, since no `hits.encoding` is known for them")
        });
        let digitised = those(&algorithm.collections, &|name| self.has(name, "cellID") && !is_simulated(name));
        let mixed = those(&algorithm.collections, &is_simulated).zip(digitised).map(|(simulated, digitised)| {
            format!("that the simulated hits of {simulated} and the digitised hits of {digitised} are in different calorimeters")
        });
        [unscaled, unlayered, mixed].into_iter().flatten().collect()
    }

    /// A table of the calorimeter hits and the true particles, unless there are none.
    pub fn describe(&self) -> Option<String> {
        let line = |name: &str, holds: &str| vec![name.to_owned(), holds.to_owned()];
        let simulated = |name| match crate::truth::has_contributions(self, name) {
            true => line(name, "simulated hits"),
            false => line(name, "simulated hits, truth not found"),
        };
        let mut lines = vec![line("collection", "holds")];
        lines.extend(self.digitised().into_iter().map(|name| line(name, "digitised hits")));
        lines.extend(self.simulated().into_iter().map(simulated));
        lines.extend(self.particles().into_iter().map(|name| line(name, "true particles")));
        (lines.len() > 1).then(|| aligned(&lines))
    }
}

/// Such as "; the columns are a, b", or nothing if there are no names.
pub fn listed(what: &str, names: &[&str]) -> String {
    if names.is_empty() {
        return String::new();
    }
    let more = if names.len() > MOST_LISTED { ", ..." } else { "" };
    format!("; the {what} are {}{more}", names[..names.len().min(MOST_LISTED)].join(", "))
}
