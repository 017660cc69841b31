//! `ferreco calibrate`.

use std::path::PathBuf;

use clap::{Args, Subcommand};
use ferreco::calibration::{Trainer, TrainingOptions};
use ferreco::{Device, Geometry, Job, Result};
use ferreco_io::files::Target;

use crate::common::{AlgorithmOptions, Inputs, print, report};
use crate::progress::with_progress;
use crate::{pf, topo};

#[derive(Subcommand)]
pub enum Command {
    /// Calibrate topological clusters
    Topo(Arguments<topo::Options>),
    /// Calibrate particle-flow clusters
    Pf(Arguments<pf::Options>),
}

#[derive(Args)]
pub struct Arguments<O: AlgorithmOptions> {
    /// The calibration to write
    #[arg(short, long, value_name = "FILE", required_unless_present = "print_config")]
    output: Option<PathBuf>,
    #[command(flatten)]
    inputs: Inputs<O>,
    /// EDM4hep's collection of true particles
    #[arg(long, value_name = "NAME", default_value_t = TrainingOptions::default().particles)]
    particles: String,
    /// Take the clusters within this distance of the line through the leading one as the particle's
    #[arg(long, value_name = "MM", default_value_t = TrainingOptions::default().radius_mm)]
    radius_mm: f64,
    /// Print the report as one JSON object
    #[arg(long)]
    json: bool,
    /// Replace the output if it exists
    #[arg(long)]
    force: bool,
}

impl Command {
    pub fn run(self) -> Result<()> {
        match self {
            Self::Topo(arguments) => arguments.run(),
            Self::Pf(arguments) => arguments.run(),
        }
    }
}

impl<O: AlgorithmOptions> Arguments<O> {
    fn run(self) -> Result<()> {
        let Some(output) = self.output.as_deref().filter(|_| !self.inputs.print_config) else {
            return self.inputs.print_configuration();
        };
        let options = TrainingOptions { particles: self.particles, radius_mm: self.radius_mm };
        let (renames, settings) = self.inputs.settings()?.split_renames()?;
        let job = Job { device: Device::open(&self.inputs.device)?, renames, ..self.inputs.job() };
        let read = job.inputs.iter().chain(&job.earlier).chain(&self.inputs.geometry).map(PathBuf::as_path);
        let target = Target::new(output, self.force, read)?;

        let geometry = self.inputs.geometry.clone().map_or(Geometry::None, Geometry::at);
        let of_clustering = Job { renames: options.without_truth(&job.renames), ..job.clone() };
        let algorithm = of_clustering.prepare(O::KIND, &geometry, &settings)?;
        target.spare(algorithm.description().files.iter().map(PathBuf::as_path))?;
        let trainer = Trainer::new(&*algorithm, &geometry, &settings, options)?;
        let (calibration, unused) = with_progress(|progress| trainer.run(&job, progress))?;
        target.write_text(&calibration.to_toml())?;

        let as_json = || format!("{:#}\n", serde_json::json!(calibration.report));
        print(&if self.json { as_json() } else { calibration.describe() })?;
        unused.iter().for_each(|(what, count)| report(format_args!("skipped {count} {what}")));
        report(format_args!("calibration -> {}", output.display()));
        Ok(())
    }
}
