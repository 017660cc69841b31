//! `ferreco simulate`.

use std::path::{Path, PathBuf};

use ferreco::{Error, Kind, Result};
use ferreco_io::files::Target;
use ferreco_sim::{Conditions, Sample, Simulation};

use crate::common::{one_of, print, report};
use crate::progress::with_progress;

#[derive(clap::Args)]
pub struct Arguments {
    /// The algorithm to make events for
    #[arg(value_name = "ALGORITHM", value_parser = one_of(Kind::ALL, Kind::name))]
    kind: Kind,
    /// The folder for the events and their geometry
    #[arg(short, long, value_name = "DIR")]
    output: PathBuf,
    /// The number of events
    #[arg(long, value_name = "N", default_value_t = 10)]
    count: u64,
    /// The mean number of pile-up collisions
    #[arg(long, value_name = "MU", default_value_t = Conditions::default().pileup)]
    pileup: f64,
    /// The seed of the random numbers
    #[arg(long, value_name = "S", default_value_t = Conditions::default().seed)]
    seed: u64,
    /// The tracker's true material, as a multiple of what its sensor table says
    #[arg(long, value_name = "FACTOR", default_value_t = Conditions::default().material)]
    material: f64,
    /// Give the tracker pixel sensors, and write all its hits and no seeds
    #[arg(long)]
    pixels: bool,
    /// Shoot N photons and pions into the calorimeter in each event, and write their truth in EDM4hep's layout
    #[arg(long, value_name = "N", conflicts_with_all = ["pileup", "kaons"], value_parser = clap::value_parser!(u8).range(1..))]
    gun: Option<u8>,
    /// Add so many decays of K0s to two pions to each event
    #[arg(long, value_name = "N", default_value_t = 0)]
    kaons: u32,
    /// The format of the files
    #[arg(long, default_value = "parquet", value_parser = ["parquet", "arrow"])]
    format: String,
    /// Replace the files if they exist
    #[arg(long)]
    force: bool,
}

/// The built-in detector, for events that an algorithm reads. A tracker has `pixels`, or else gives seeds.
pub fn simulation(kind: Kind, pixels: bool, conditions: Conditions) -> Result<Simulation> {
    let sample = match kind {
        Kind::Topo => Sample::Topo,
        Kind::Pf => Sample::Pf,
        Kind::Tracks if pixels => Sample::TracksFromHits,
        Kind::Tracks => Sample::Tracks,
    };
    Simulation::new(sample, conditions)
}

/// What the file of an algorithm's geometry is called.
pub fn geometry_name(kind: Kind) -> &'static str {
    if kind == Kind::Tracks { "sensors" } else { "cells" }
}

/// The command that makes a result from a simulation's events and geometry.
pub fn command(kind: Kind, simulation: &Simulation, paths: [&Path; 3]) -> String {
    let preset = simulation.preset().map(|preset| format!(" --preset {preset}")).unwrap_or_default();
    let [events, geometry, result] = paths.map(quoted);
    format!("ferreco {} {events} -g {geometry}{preset} -o {result}", kind.name())
}

/// A path as one word of a shell command.
fn quoted(path: &Path) -> String {
    let text = path.display().to_string();
    let is_plain = text.chars().all(|letter| letter.is_alphanumeric() || "/._-".contains(letter));
    if is_plain { text } else { format!("'{}'", text.replace('\'', r"'\''")) }
}

impl Arguments {
    pub fn run(self) -> Result<()> {
        let Self { kind, count, pileup, seed, material, pixels, .. } = self;
        if kind != Kind::Tracks && material != Conditions::default().material {
            return Err(Error::usage("--material is the tracker's, so it is only for `simulate tracks`"));
        }
        if kind != Kind::Tracks && pixels {
            return Err(Error::usage("--pixels are the tracker's, so they are only for `simulate tracks`"));
        }
        if kind == Kind::Tracks && self.gun.is_some() {
            return Err(Error::usage(
                "--gun shoots into the calorimeter, so it is only for `simulate topo` and `simulate pf`",
            ));
        }
        let pileup = if self.gun.is_some() { 0.0 } else { pileup };
        let conditions = Conditions { pileup, seed, material };
        let simulation = match self.gun {
            Some(particles) => Simulation::new(Sample::Gun(particles.into()), conditions)?,
            None => simulation(kind, pixels, conditions)?.with_kaons(self.kaons)?,
        };
        let path = |name: &str| self.output.join(format!("{name}.{}", self.format));
        let events = path("events");
        let geometry = path(geometry_name(kind));
        with_progress(|progress| {
            std::fs::create_dir_all(&self.output).map_err(|error| Error::io(&self.output, error))?;
            let (events, geometry) = (Target::new(&events, self.force, [])?, Target::new(&geometry, self.force, [])?);
            simulation.write_events(count, events, progress)?;
            geometry.write_table([simulation.geometry()])
        })?;
        report(format_args!("simulated events: {count}, at pile-up {pileup}. To reconstruct them:"));
        let end = if self.gun.is_some() { " --collections CaloHits\n" } else { "\n" };
        print(&(command(kind, &simulation, [&events, &geometry, &path(kind.name())]) + end))
    }
}
