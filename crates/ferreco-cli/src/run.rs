//! Runs an algorithm from files to a file.

use std::path::{Path, PathBuf};
use std::time::Instant;

use clap::Args;
use ferreco::{Error, Job, Kind, Result, Settings, Summary};
use ferreco_io::files::Target;

use crate::common::{AlgorithmOptions, Inputs, report};
use crate::progress::with_progress;

#[derive(Args)]
pub struct Arguments<O: AlgorithmOptions> {
    /// The result: a .parquet, .arrow or .root file
    #[arg(short, long, value_name = "FILE", required_unless_present = "print_config")]
    output: Option<PathBuf>,
    #[command(flatten)]
    inputs: Inputs<O>,
    /// Replace the output if it exists
    #[arg(long)]
    force: bool,
    /// Write a ROOT output as a TTree instead of an RNTuple
    #[arg(long)]
    ttree: bool,
    /// Spread the files over the Dask cluster at this address; the output is then a folder of Parquet files
    #[arg(long, value_name = "ADDRESS", conflicts_with_all = ["events", "ttree"])]
    scheduler: Option<String>,
}

/// Does a run on many machines, and gives its summary. The Python package supplies this.
pub type Cluster = fn(ClusterRun) -> Result<String>;

/// What `--scheduler` asks for.
pub struct ClusterRun<'a> {
    /// The scheduler's address.
    pub scheduler: &'a str,
    /// The algorithm.
    pub kind: Kind,
    /// The detector, unless the hits carry their positions.
    pub geometry: Option<&'a Path>,
    /// The user's choices of parameters.
    pub settings: Settings,
    /// The name of the device that each worker computes on.
    pub device: &'a str,
    /// The files and the options.
    pub job: Job,
    /// The folder of results.
    pub output: &'a Path,
    /// Whether to replace results that were made in another way.
    pub force: bool,
}

impl<O: AlgorithmOptions> Arguments<O> {
    pub fn run(self, cluster: Option<Cluster>) -> Result<()> {
        let Some(output) = self.output.as_deref().filter(|_| !self.inputs.print_config) else {
            return self.inputs.print_configuration();
        };
        let start = Instant::now();
        let summary = match &self.scheduler {
            Some(scheduler) => self.run_on(cluster, scheduler, output)?,
            None => self.run_here(output)?,
        };
        report(format_args!("{summary} in {:.2?} -> {}", start.elapsed(), output.display()));
        Ok(())
    }

    fn run_on(&self, cluster: Option<Cluster>, scheduler: &str, output: &Path) -> Result<String> {
        let advice = "--scheduler needs the `ferreco` command of the Python package, which brings Dask: \
                      run `pip install '.[dask]'` in ferreco's source folder";
        cluster.ok_or_else(|| Error::usage(advice))?(ClusterRun {
            scheduler,
            kind: O::KIND,
            geometry: self.inputs.geometry.as_deref(),
            settings: self.inputs.settings()?,
            device: &self.inputs.device,
            job: self.inputs.job(),
            output,
            force: self.force,
        })
    }

    fn run_here(&self, output: &Path) -> Result<String> {
        let mut job = self.inputs.job();
        // The job spares every other input, once the algorithm knows them.
        let read = job.inputs.iter().chain(&self.inputs.geometry).map(PathBuf::as_path);
        let target = Target::new(output, self.force, read)?.as_ttree(self.ttree);
        target.check_table_name()?;
        let algorithm = self.inputs.algorithm(&mut job)?;
        let summary = with_progress(|progress| job.run(&*algorithm, target, progress))?;
        Ok(match &summary.assumptions[..] {
            [] => describe(&summary),
            [only] => format!("{} (assuming {only})", describe(&summary)),
            [others @ .., last] => format!("{} (assuming {} and {last})", describe(&summary), others.join(", ")),
        })
    }
}

/// Such as "6 events: 5,310 clusters".
pub fn describe(summary: &Summary) -> String {
    let shown = summary.counts.iter().enumerate().filter(|&(index, (_, count))| index == 0 || count > 0);
    let counts: Vec<_> = shown.map(|(_, (what, count))| format!("{} {what}", indicatif::HumanCount(count))).collect();
    let plural = if summary.events == 1 { "" } else { "s" };
    format!("{} event{plural}: {}", indicatif::HumanCount(summary.events), counts.join(", "))
}
