//! The part of `ferreco score` that is for clusters.

use std::path::{Path, PathBuf};

use ferreco::{EnergyUnit, Error, Geometry, Job, Result, Settings, Table};
use ferreco_inspect::score::clusters::{Axis, Clusters, Options, Scorer};
use ferreco_io::files::Target;

use crate::common::{joined_files, one_of};
use crate::progress::with_progress;

#[derive(clap::Args, Default, PartialEq)]
#[group(id = "clusters")]
#[command(next_help_heading = "Options for clusters")]
pub struct Arguments {
    /// The cell table that the clusters were found in, if there was one
    #[arg(short, long, value_name = "PATH")]
    geometry: Option<PathBuf>,
    /// Count particles and clusters from this energy [default: 0.5]
    #[arg(long, value_name = "GEV")]
    energy_min: Option<f64>,
    /// The edges of the bins in true energy
    #[arg(long, value_name = "GEV", value_delimiter = ',')]
    energy_bins: Option<Vec<f64>>,
    /// The edges of the bins in |eta|
    #[arg(long, value_name = "ETA", value_delimiter = ',')]
    eta_bins: Option<Vec<f64>>,
    /// The edges of the bins in the distance to the nearest other particle
    #[arg(long, value_name = "MM", value_delimiter = ',')]
    distance_bins: Option<Vec<f64>>,
    /// The three angles of ENG_CALIB_OUT_L, _M and _T [default: 1,0.5,0.3]
    #[arg(long, value_name = "RAD", value_delimiter = ',', requires = "matches")]
    out_angles: Option<Vec<f64>>,
    /// The unit of events and clusters that record none
    #[arg(long, value_name = "UNIT", value_parser = one_of([EnergyUnit::MeV, EnergyUnit::GeV], EnergyUnit::name))]
    energy_unit: Option<EnergyUnit>,
    /// EDM4hep's collection of true particles [default: MCParticles]
    #[arg(long, value_name = "NAME")]
    particles: Option<String>,
    /// EDM4hep's collections of simulated hits, if those that were clustered are digitised ones
    #[arg(long, value_name = "NAMES", value_delimiter = ',')]
    sim_hits: Option<Vec<String>>,
}

/// The axes with these names. Every table goes by particle anyway.
pub fn axes(names: &[String]) -> Result<Vec<Axis>> {
    let named = |name: &String| {
        let unknown =
            || Error::usage(format_args!("clusters are scored by energy, eta or distance, and not by {name}"));
        Axis::ALL.into_iter().find(|axis| axis.name() == name).ok_or_else(unknown)
    };
    names.iter().filter(|name| *name != "particle").map(named).collect()
}

impl Arguments {
    fn options(self) -> Result<Options> {
        let usual = Options::default();
        let out_angles = self.out_angles.map_or(Ok(usual.out_angles), <[f64; 3]>::try_from);
        Ok(Options {
            energy_min: self.energy_min.unwrap_or(usual.energy_min),
            energy_bins: self.energy_bins.unwrap_or(usual.energy_bins),
            eta_bins: self.eta_bins.unwrap_or(usual.eta_bins),
            distance_bins: self.distance_bins.unwrap_or(usual.distance_bins),
            out_angles: out_angles.map_err(|_| Error::usage("--out-angles takes three angles"))?,
            energy_unit: self.energy_unit,
            particles: self.particles.unwrap_or(usual.particles),
            sim_hits: self.sim_hits.unwrap_or(usual.sim_hits),
        })
    }

    /// Scores the file `result`, which has the columns and the metadata of `header`.
    pub fn score(
        self,
        job: &Job,
        (result, header): (&Path, &Table),
        matches: Option<Target>,
    ) -> Result<ferreco_inspect::score::clusters::Score> {
        let settings = Settings::recorded(header.batch.schema_ref())?;
        let joined = joined_files(&settings)?;
        matches
            .iter()
            .try_for_each(|target| target.spare(joined.iter().chain(&self.geometry).map(PathBuf::as_path)))?;
        let geometry = self.geometry.clone().map_or(Geometry::None, Geometry::at);
        let scorer = Scorer::new(header, &geometry, &settings, &job.renames, self.options()?)?;
        with_progress(|progress| scorer.score_files(job, Clusters::File(result), matches, drop, progress))
    }
}
