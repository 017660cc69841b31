//! The three algorithms as users make them. The command, Python and C all come through these constructors.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde::Serialize;

use crate::algorithm::renames_as_toml;
use crate::calibration::Calibrator;
use crate::cells::view::Viewer;
use crate::cells::{self, Parameters};
use crate::reconstruct::check_read_by;
use crate::{
    Algorithm, CalorimeterConfig, Description, Error, Events, Geometry, Gpu, IntoConfig, Kind, Output, PfConfig,
    Renames, Result, Settings, TopoConfig, TracksConfig, tracks,
};

/// Topological clustering with its geometry and configuration.
pub struct Topo(Prepared);

/// Particle-flow clustering with its geometry and configuration.
pub struct Pf(Prepared);

/// Line Segment Tracking with its geometry and configuration.
pub struct Tracks(Prepared);

impl Topo {
    /// Prepares the detector once, for any number of events and threads.
    pub fn new(cells: &Geometry, config: impl IntoConfig<TopoConfig>) -> Result<Self> {
        Prepared::calorimeter(cells, config.into_config(cells)?, Parameters::Topo).map(Self)
    }
}

impl Pf {
    /// Prepares the detector once, for any number of events and threads.
    pub fn new(cells: &Geometry, config: impl IntoConfig<PfConfig>) -> Result<Self> {
        Prepared::calorimeter(cells, config.into_config(cells)?, Parameters::Pf).map(Self)
    }
}

impl Tracks {
    /// Prepares the detector once, for any number of events and threads.
    pub fn new(tracker: &Geometry, config: impl IntoConfig<TracksConfig>) -> Result<Self> {
        let config = config.into_config(tracker)?;
        let tracker = tracker.under_renames(&config.columns);
        let renames = tracker.renames();
        let mut prepared = Prepared::around(Box::new(tracks::Adapter::new(&tracker, &config)?));
        let beside = Vec::from_iter(config.tables.in_files().map(|(location, _)| location));
        prepared.record_inputs(&tracker, &renames, &beside, config.sources)?;
        Ok(Self(prepared))
    }
}

impl Kind {
    /// The algorithm for this detector and these settings.
    pub fn build(self, geometry: &Geometry, settings: &Settings) -> Result<Box<dyn Algorithm>> {
        Ok(match self {
            Self::Topo => Box::new(Topo::new(geometry, settings)?),
            Self::Pf => Box::new(Pf::new(geometry, settings)?),
            Self::Tracks => Box::new(Tracks::new(geometry, settings)?),
        })
    }

    /// The whole configuration that these settings give, as TOML, before a detector has a say in it.
    pub fn configuration(self, settings: &Settings) -> Result<String> {
        fn text<P: Serialize>(config: CalorimeterConfig<P>) -> Result<String> {
            let reading = cells::Config { cells: config.cells, hits: config.hits };
            as_toml(config.calibration.as_deref(), &config.parameters, &reading)
        }
        let parameters = match self {
            Self::Topo => text(IntoConfig::<TopoConfig>::into_config(settings, &Geometry::None)?),
            Self::Pf => text(IntoConfig::<PfConfig>::into_config(settings, &Geometry::None)?),
            Self::Tracks => IntoConfig::<TracksConfig>::into_config(settings, &Geometry::None)?.to_toml(),
        };
        Ok(parameters? + &renames_as_toml(&settings.split_renames()?.0))
    }
}

fn as_toml(calibration: Option<&Path>, parameters: &impl Serialize, reading: &cells::Config) -> Result<String> {
    let calibration = toml::to_string(&BTreeMap::from_iter(calibration.map(|path| ("calibration", path))));
    let tables = [toml::to_string(parameters), toml::to_string(reading)];
    let tables = tables.into_iter().collect::<Result<Vec<_>, _>>().map_err(Error::usage)?;
    Ok(calibration.map_err(Error::usage)? + &tables.join("\n"))
}

/// An algorithm, and its whole description.
struct Prepared {
    inner: Box<dyn Algorithm>,
    description: Description,
    calibrator: Option<Calibrator>,
}

impl Prepared {
    fn around(inner: Box<dyn Algorithm>) -> Self {
        Self { description: inner.description().clone(), inner, calibrator: None }
    }

    fn calorimeter<P>(
        geometry: &Geometry,
        config: CalorimeterConfig<P>,
        wrap: fn(Box<P>) -> Parameters,
    ) -> Result<Self> {
        let geometry = geometry.under_renames(&config.columns);
        let renames = geometry.renames();
        let mut parameters = wrap(Box::new(config.parameters));
        let mut reading = cells::Config { cells: config.cells, hits: config.hits };
        let mut prepared = Self::around(cells::prepare(&geometry, &parameters, &mut reading)?);
        *parameters.energy_unit_mut() = Some(prepared.description.energy_unit);
        prepared.description.config = as_toml(config.calibration.as_deref(), &parameters, &reading)?;
        prepared.description.files.extend_from_slice(&reading.cells.join);
        let beside = Vec::from_iter(reading.cells.join_locations().cloned());
        prepared.record_inputs(&geometry, &renames, &beside, config.sources)?;
        if let Some(name) = config.calibration {
            let copy = reading.cells.location(&name).clone();
            let viewer = Viewer::new(reading, Some(&geometry))?;
            prepared.calibrator = Some(Calibrator::new(&name, &copy, &prepared.description, viewer)?);
            prepared.description.files.push(name);
        }
        Ok(prepared)
    }

    /// Records the other names of columns, each of which must take effect, and the files that were read. The tables
    /// `beside` the geometry may have those columns too.
    fn record_inputs(
        &mut self,
        geometry: &Geometry,
        renames: &Renames,
        beside: &[PathBuf],
        sources: Vec<PathBuf>,
    ) -> Result<()> {
        let Self { inner, description, .. } = self;
        check_read_by(&**inner, renames)?;
        description.add_renames(renames);
        let is_read = |ours: &str| description.geometry_columns.iter().any(|name| name == ours);
        let is_only_for_geometry = |ours: &str| is_read(ours) && !inner.inputs().contains(&ours);
        let found = geometry.find_renamed(beside, is_only_for_geometry)?;
        description.renamed_in_geometry = found.into_iter().filter(|ours| is_read(ours)).collect();
        if let Geometry::Path(path, _) = geometry {
            description.files.push(path.clone());
        }
        description.files.extend(sources);
        Ok(())
    }
}

macro_rules! algorithms {
    ($($name:ident),*) => {$(
        impl Algorithm for $name {
            fn description(&self) -> &Description {
                &self.0.description
            }

            fn inputs(&self) -> Vec<&str> {
                self.0.inner.inputs()
            }

            fn run(&self, events: &mut Events) -> Result<Output> {
                let mut output = self.0.inner.run(events)?;
                self.0.calibrator.iter().try_for_each(|calibrator| calibrator.apply(events, &mut output))?;
                Ok(output)
            }

            fn use_gpu(&mut self, gpu: &Gpu) -> Result<()> {
                self.0.inner.use_gpu(gpu)
            }
        }
    )*};
}

algorithms!(Topo, Pf, Tracks);
