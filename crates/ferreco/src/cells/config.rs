//! The two tables of the configuration that say how to read cells and hits.

use std::collections::BTreeMap;
use std::path::PathBuf;

use ferreco_cells::{Contact, FARTHEST_MM};
use serde::{Deserialize, Serialize};

use super::KeptCells;
use super::added_noise::{AddedNoise, HIGHEST_THRESHOLD};
use super::encoding::Field;
use super::scales::SCALES;
use crate::calorimeter::refuse_keys;
use crate::{Error, Kind, Result, Settings, Table};
use ferreco_core::check_range;

/// What `topo` and `pf` take besides their own parameters.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Config {
    /// The cell table.
    pub cells: CellOptions,
    /// The events.
    pub hits: HitOptions,
}

/// How to complete a cell table.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct CellOptions {
    /// Further tables, whose columns are added by identifier.
    pub join: Vec<PathBuf>,
    /// By the name of such a table: the copy to read in its place. See [`Settings::with_copy`].
    #[serde(skip)]
    copies: BTreeMap<PathBuf, PathBuf>,
    /// Where the prepared table is kept. See [`Settings::keeping`].
    #[serde(skip)]
    pub(super) kept: KeptCells,
    /// Where the links come from.
    pub neighbours: Links,
    /// Two cells touch if the gap between them is at most this part of the narrower one's width.
    pub gap: f64,
    /// A cell lies behind another if they share more than this part of the narrower one's width.
    pub overlap: f64,
    /// How far apart linked cells of different samplings may be.
    pub reach_mm: f64,
    /// Whether a cell is also linked to those of the next sampling that only touch its outline.
    pub diagonal: bool,
    /// The fields of the identifiers, for a table without `sampling`. `layer` gives that, and `system` the `detector`.
    pub encoding: Option<String>,
}

/// Where a cell table's links come from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Links {
    /// As the data tells; derived if the table lists none. A result records which of the others it was.
    Auto,
    /// The table lists rows.
    Rows,
    /// The table lists identifiers.
    Ids,
    /// From the cells' sizes, whatever the table lists.
    Derive,
}

/// How to read the hits. All but `collections`, `scale` and `added_noise` is for hits that bring their own positions.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct HitOptions {
    /// The collections to cluster together, in the order in which their hits are counted.
    pub collections: Vec<String>,
    /// The noise of a cell, for each [`Detector`] that states none.
    pub noise: Option<f64>,
    /// The factor on energies and noise, for each detector that states none.
    pub scale: Option<f64>,
    /// How far apart neighbours are at most, for each detector that states none. It goes before the size that a hit has.
    pub distance_mm: Option<f64>,
    /// How far in front of a hit one of the previous layer, or of another detector, may be.
    pub reach_mm: f64,
    /// By a hit's `detector`, or else by its collection. If some are by `detector`, every hit must have one.
    pub detectors: BTreeMap<String, Detector>,
    /// The fields of the hits' identifiers, of which `layer` is read. It goes before a column and a stored encoding.
    pub encoding: Option<String>,
    /// The same by collection, for those that differ.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub encodings: BTreeMap<String, String>,
    /// Noise for simulated hits that have none.
    pub added_noise: Option<AddedNoise>,
}

/// One of the calorimeters that hits come from.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Detector {
    /// The noise of a cell, on the scale of the input's energies.
    pub noise: Option<f64>,
    /// The factor on its energies and its noise.
    pub scale: Option<f64>,
    /// Hits up to this far apart are neighbours.
    pub distance_mm: Option<f64>,
    /// A hit's sampling is this plus its layer. By default each detector has a hundred of its own.
    pub first_sampling: Option<u16>,
}

impl Default for CellOptions {
    fn default() -> Self {
        Self {
            join: Vec::new(),
            copies: BTreeMap::new(),
            kept: KeptCells::default(),
            neighbours: Links::Auto,
            gap: 0.4,
            overlap: 0.2,
            reach_mm: 1500.0,
            diagonal: false,
            encoding: None,
        }
    }
}

impl Default for HitOptions {
    fn default() -> Self {
        Self {
            collections: Vec::new(),
            noise: None,
            scale: None,
            distance_mm: None,
            reach_mm: 500.0,
            detectors: BTreeMap::new(),
            encoding: None,
            encodings: BTreeMap::new(),
            added_noise: None,
        }
    }
}

const WITHIN_SAMPLINGS: &str = "because `pf` uses no links across samplings";

impl Detector {
    /// This, with the values of the `other` where it has none.
    pub(super) fn or(self, other: Self) -> Self {
        Self {
            noise: self.noise.or(other.noise),
            scale: self.scale.or(other.scale),
            distance_mm: self.distance_mm.or(other.distance_mm),
            first_sampling: self.first_sampling.or(other.first_sampling),
        }
    }

    /// Each key, and whether it is set.
    fn keys(&self) -> [(&'static str, bool); 3] {
        [("noise", self.noise.is_some()), ("scale", self.scale.is_some()), ("distance_mm", self.distance_mm.is_some())]
    }
}

impl CellOptions {
    /// Where the joined tables are read.
    pub(crate) fn join_locations(&self) -> impl Iterator<Item = &PathBuf> {
        self.join.iter().map(|named| self.location(named))
    }

    /// Where the file that a key has `named` is read.
    pub(crate) fn location<'a>(&'a self, named: &'a PathBuf) -> &'a PathBuf {
        self.copies.get(named).unwrap_or(named)
    }

    pub(super) fn contact(&self, across_samplings: bool) -> Contact {
        let [gap, overlap, reach_mm] = [self.gap, self.overlap, self.reach_mm].map(|value| value as f32);
        Contact { gap, overlap, reach_mm, diagonal: self.diagonal, across_samplings }
    }

    /// Refuses what is set to no effect on cells without sizes.
    pub(super) fn check_applies_to_grid(&self) -> Result<()> {
        let usual = Self::default();
        let keys = [
            ("cells.gap", self.gap != usual.gap),
            ("cells.overlap", self.overlap != usual.overlap),
            ("cells.diagonal", self.diagonal != usual.diagonal),
        ];
        refuse_keys(keys, "because the cell table has no sizes")
    }

    /// Refuses what is set to no effect. A default is never refused, since a result records them all.
    pub(super) fn check_applies(&self, derives: bool, kind: Kind) -> Result<()> {
        let usual = Self::default();
        let across_samplings = [
            ("cells.overlap", self.overlap != usual.overlap),
            ("cells.reach_mm", self.reach_mm != usual.reach_mm),
            ("cells.diagonal", self.diagonal != usual.diagonal),
        ];
        if !derives {
            let reason = "because no links are derived from the sizes in a cell table";
            return refuse_keys([("cells.gap", self.gap != usual.gap)].into_iter().chain(across_samplings), reason);
        }
        refuse_keys(across_samplings.into_iter().filter(|_| kind == Kind::Pf), WITHIN_SAMPLINGS)
    }
}

impl HitOptions {
    /// What holds for every detector that does not say otherwise.
    pub(super) fn common(&self) -> Detector {
        Detector { noise: self.noise, scale: self.scale, distance_mm: self.distance_mm, first_sampling: None }
    }

    /// What is said of each detector and of all, with the name of its table in the configuration.
    pub(super) fn tables(&self) -> impl Iterator<Item = (String, Detector)> {
        let named = self.detectors.iter().map(|(name, detector)| (format!("hits.detectors.{name}"), *detector));
        named.chain([("hits".to_owned(), self.common())])
    }

    /// Whether some noise is stated.
    pub(super) fn describes_noise(&self) -> bool {
        self.tables().any(|(_, detector)| detector.noise.is_some())
    }

    /// Whether the noise of every detector is stated.
    pub(super) fn describes_all_noise(&self) -> bool {
        self.noise.is_some() || (self.has_all_entries() && self.detectors.values().all(|own| own.noise.is_some()))
    }

    /// Whether a detector without an entry takes the general values. Only a collection does beside the entries of
    /// others, since the samplings of any other detector depend on which entries there are.
    pub(super) fn may_lack_entry(&self, name: &str) -> bool {
        let is_collection = |name: &str| self.collections.iter().any(|collection| collection == name);
        self.detectors.is_empty() || (is_collection(name) && self.detectors.keys().any(|entry| is_collection(entry)))
    }

    /// Whether no hit can be without an entry of `detectors`.
    fn has_all_entries(&self) -> bool {
        let lacks_one = |name: &String| !self.detectors.contains_key(name) && self.may_lack_entry(name);
        !self.detectors.is_empty() && !self.collections.iter().any(lacks_one)
    }

    /// The collections for which no scale is stated.
    pub(super) fn unscaled_collections(&self) -> Vec<String> {
        let is_unscaled = |name: &&String| match self.detectors.get(*name) {
            Some(own) => own.scale.is_none(),
            None => self.may_lack_entry(name) || self.detectors.values().all(|own| own.scale.is_none()),
        };
        self.collections.iter().filter(|_| self.scale.is_none()).filter(is_unscaled).cloned().collect()
    }

    fn reach(&self) -> (&'static str, bool) {
        ("hits.reach_mm", self.reach_mm != Self::default().reach_mm)
    }

    /// Refuses what is set to no effect, beside a cell table with positions.
    pub(super) fn check_applies_to_table(&self) -> Result<()> {
        let reason = "because it is for hits that bring their own positions, but the cell table has positions";
        let common = Detector { scale: None, ..self.common() };
        refuse_keys(common.keys().map(|(key, is_set)| (format!("hits.{key}"), is_set)), reason)?;
        refuse_keys([("hits.detectors", !self.detectors.is_empty()), self.reach()], reason)?;
        refuse_keys(self.encoding_keys(), reason)
    }

    /// The keys of encodings, and whether each is set.
    pub(super) fn encoding_keys(&self) -> [(&'static str, bool); 2] {
        [("hits.encoding", self.encoding.is_some()), ("hits.encodings", !self.encodings.is_empty())]
    }

    /// The bits of the layer in the identifiers of a collection, if they are stated.
    pub(super) fn stated_layer(&self, collection: &str) -> Result<Option<Field>> {
        let own =
            self.encodings.get(collection).map(|own| Field::stated_layer(&format!("hits.encodings.{collection}"), own));
        own.or_else(|| self.encoding.as_ref().map(|common| Field::stated_layer("hits.encoding", common))).transpose()
    }

    /// Refuses what is set to no effect for hits that bring their own positions, whose noise and links may come from a map.
    pub(super) fn check_applies_to_hits(&self, kind: Kind, has_noise: bool, has_links: bool) -> Result<()> {
        for (table, detector) in self.tables() {
            refuse_keys(
                [(format!("{table}.noise"), has_noise && detector.noise.is_some())],
                "because the map has the noise",
            )?;
            let distance = (format!("{table}.distance_mm"), has_links && detector.distance_mm.is_some());
            refuse_keys([distance], "because the map lists the neighbours")?;
        }
        refuse_keys(has_links.then(|| self.reach()), "because the map lists the neighbours")?;
        refuse_keys((kind == Kind::Pf).then(|| self.reach()), WITHIN_SAMPLINGS)?;
        let is_replaced =
            |key| self.has_all_entries() && self.detectors.values().all(|own| own.keys().contains(&(key, true)));
        let common = self.common().keys().map(|(key, is_set)| (format!("hits.{key}"), is_set && is_replaced(key)));
        refuse_keys(common, "because every entry of `hits.detectors` has its own")
    }
}

impl Config {
    /// Our part of the settings, and the rest of them.
    pub fn split(settings: &Settings) -> Result<(Self, Settings)> {
        let (ours, others) = settings.split(&["cells", "hits"]);
        let mut config = ours.resolve(&Self::default())?;
        config.cells.copies = settings.copies().clone();
        config.cells.kept = settings.kept().clone();
        config.check().map(|()| (config, others))
    }

    /// The one that a result was made with, or the default if it records none.
    pub(crate) fn of_result(result: &Table) -> Result<Self> {
        Ok(Self::split(&Settings::recorded(result.batch.schema_ref())?)?.0)
    }

    pub(super) fn check(&self) -> Result<()> {
        let Self { cells, hits } = self;
        let farthest = f64::from(FARTHEST_MM);
        check_range("cells.gap", cells.gap, 0.01..=10.0)?;
        check_range("cells.overlap", cells.overlap, 0.01..=0.9)?;
        check_range("cells.reach_mm", cells.reach_mm, 0.0..=farthest)?;
        check_range("hits.reach_mm", hits.reach_mm, 0.0..=farthest)?;
        for (table, Detector { noise, scale, distance_mm, .. }) in hits.tables() {
            let ranges = [
                ("noise", noise, 1e-20..=1e20),
                ("scale", scale, SCALES),
                ("distance_mm", distance_mm, 1e-3..=farthest),
            ];
            for (key, value, range) in ranges {
                value.map_or(Ok(()), |value| check_range(&format!("{table}.{key}"), value, range))?;
            }
        }
        let threshold = hits.added_noise.as_ref().and_then(|added| added.threshold);
        check_range("hits.added_noise.threshold", threshold.unwrap_or(0.0), 0.0..=HIGHEST_THRESHOLD)?;
        let unknown =
            hits.encodings.keys().map(|name| (format!("hits.encodings.{name}"), !hits.collections.contains(name)));
        refuse_keys(unknown, "because `hits.collections` has no such name")?;
        hits.encodings.keys().map(String::as_str).chain([""]).try_for_each(|name| hits.stated_layer(name).map(drop))?;
        match hits.collections.iter().enumerate().find(|&(index, name)| hits.collections[..index].contains(name)) {
            Some((_, name)) => Err(Error::usage(format_args!("configuration: `hits.collections` has `{name}` twice"))),
            None => Ok(()),
        }
    }
}
