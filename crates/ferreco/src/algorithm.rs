//! What the three algorithms have in common.

use std::collections::{BTreeMap, HashMap};
use std::path::PathBuf;
use std::sync::Arc;

use arrow_schema::Schema;
use ferreco_io::metadata::{
    ALGORITHM_KEY, CONFIG_KEY, ENERGY_UNIT_KEY, FORMAT_VERSION, FORMAT_VERSION_KEY, LENGTH_UNIT_KEY,
};

use crate::tracks::layouts::Planes;
use crate::{Counts, EnergyUnit, Events, Output, Renames, Result, Settings};

/// Where the result of a batch says that its events called for another selection than the configured one.
pub(crate) const SELECTION_KEY: &str = "ferreco.selection";
/// Where it says that they record a uniform field, which then takes the place of CMS's.
pub(crate) const UNIFORM_FIELD_KEY: &str = "ferreco.uniform_field";

/// A reconstruction algorithm with its geometry and configuration. Any number of threads may share one.
pub trait Algorithm: Send + Sync {
    /// What a result file records about it.
    fn description(&self) -> &Description;

    /// The event columns that it reads if they are there. No others are loaded from a file.
    fn inputs(&self) -> Vec<&str>;

    /// The columns for the good events of a batch. Callers use [`crate::reconstruct`], which completes the rows.
    #[doc(hidden)]
    fn run(&self, events: &mut Events) -> Result<Output>;

    /// Sends the geometry to a GPU, and computes there from now on. Callers use [`crate::Device::adopt`].
    #[doc(hidden)]
    fn use_gpu(&mut self, _gpu: &crate::Gpu) -> Result<()> {
        Err(crate::Error::usage(format_args!("`{}` runs on the CPU only", self.description().kind.name())))
    }
}

/// The three algorithms.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// Topological clustering.
    Topo,
    /// Particle-flow clustering.
    Pf,
    /// Line Segment Tracking.
    Tracks,
}

impl Kind {
    /// All three.
    pub const ALL: [Self; 3] = [Self::Topo, Self::Pf, Self::Tracks];

    /// The algorithm that has this [`name`](Self::name).
    pub fn named(name: &str) -> Result<Self> {
        let kind = Self::ALL.into_iter().find(|kind| kind.name() == name);
        kind.ok_or_else(|| crate::Error::usage(format_args!("unknown algorithm `{name}`: choose topo, pf or tracks")))
    }

    /// The name of its command.
    pub fn name(self) -> &'static str {
        match self {
            Self::Topo => "topo",
            Self::Pf => "pf",
            Self::Tracks => "tracks",
        }
    }
}

pub(crate) fn renames_as_toml(renames: &Renames) -> String {
    if renames.is_empty() { String::new() } else { format!("\n{}", Settings::default().with_renames(renames)) }
}

/// All that is needed to read a result, and to make it again from the same events and geometry.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Description {
    /// The algorithm.
    pub kind: Kind,
    /// The unit of energies and momenta, in the input and in the result.
    pub energy_unit: EnergyUnit,
    /// The unit of lengths, unless the events record another.
    pub length_unit: &'static str,
    /// The whole configuration, as TOML.
    pub config: String,
    /// Further entries of a result's metadata, such as what its `cells` mean.
    pub(crate) records: BTreeMap<&'static str, String>,
    /// What the summary of every run counts about the geometry, such as its masked cells.
    pub counts: Counts,
    /// What nobody stated and the data has not contradicted, such as "energies in MeV".
    pub assumptions: Vec<String>,
    /// The same, for what matters only if the events have seeds.
    pub(crate) assumptions_with_seeds: Vec<String>,
    /// The collections of hits to which neither the configuration nor the geometry gives a scale.
    pub(crate) unscaled: Vec<String>,
    /// The collections of hits that are clustered, and those of them to which neither gives layers.
    pub(crate) collections: Vec<String>,
    pub(crate) unlayered: Vec<String>,
    /// Our names for the columns of the geometry that were read if it had them.
    pub geometry_columns: Vec<String>,
    /// The files and folders that the algorithm was built from. No run replaces them.
    pub files: Vec<PathBuf>,
    /// The columns that have other names than ours.
    pub renames: Renames,
    /// Our names for those of them that the geometry has. The events must have the others.
    pub(crate) renamed_in_geometry: Vec<String>,
    /// A tracker's sensors, for [`Job::planes`](crate::Job::planes).
    pub(crate) planes: Option<Arc<Planes>>,
}

impl Description {
    pub(crate) fn new(kind: Kind, energy_unit: EnergyUnit) -> Self {
        Self {
            kind,
            energy_unit,
            length_unit: if kind == Kind::Tracks { "cm" } else { "mm" },
            config: String::new(),
            records: BTreeMap::new(),
            counts: Counts::default(),
            assumptions: Vec::new(),
            assumptions_with_seeds: Vec::new(),
            unscaled: Vec::new(),
            collections: Vec::new(),
            unlayered: Vec::new(),
            geometry_columns: Vec::new(),
            files: Vec::new(),
            renames: Renames::default(),
            renamed_in_geometry: Vec::new(),
            planes: None,
        }
    }

    /// Records further names of columns, at the end of the configuration.
    pub(crate) fn add_renames(&mut self, renames: &Renames) {
        let parameters = self.config.strip_suffix(&renames_as_toml(&self.renames)).unwrap_or(&self.config);
        self.renames = self.renames.overlaid(renames);
        self.config = parameters.to_owned() + &renames_as_toml(&self.renames);
    }

    /// The metadata of a result.
    pub fn metadata(&self) -> HashMap<String, String> {
        let entries = [
            (FORMAT_VERSION_KEY, &*FORMAT_VERSION.to_string()),
            ("ferreco.version", env!("CARGO_PKG_VERSION")),
            (ALGORITHM_KEY, self.kind.name()),
            (ENERGY_UNIT_KEY, self.energy_unit.name()),
            (LENGTH_UNIT_KEY, self.length_unit),
            ("ferreco.time_unit", "ns"),
            (CONFIG_KEY, &self.config),
        ];
        let records = self.records.iter().map(|(&key, value)| (key, value.as_str()));
        entries.into_iter().chain(records).map(|(key, value)| (key.to_owned(), value.to_owned())).collect()
    }

    /// The same for a `result` of [`crate::reconstruct`], whose own metadata has what its events decided.
    pub fn metadata_of(&self, result: &Schema) -> HashMap<String, String> {
        let mut metadata = self.metadata();
        metadata.extend(result.metadata().clone());
        let mut edits = Vec::new();
        if let Some(selection) = metadata.remove(SELECTION_KEY) {
            edits.push(("selection = \"fit\"\n", format!("selection = \"{selection}\"\n")));
        }
        if metadata.remove(UNIFORM_FIELD_KEY).is_some() {
            edits.extend([("field_map = \"cms\"\n", String::new()), ("# field_tesla", "field_tesla".to_owned())]);
        }
        for (old, new) in edits {
            metadata.entry(CONFIG_KEY.to_owned()).and_modify(|config| *config = config.replacen(old, &new, 1));
        }
        metadata
    }
}
