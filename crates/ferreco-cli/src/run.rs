//! Runs an algorithm from files to a file.

use std::path::PathBuf;
use std::time::Instant;

use clap::Args;
use ferreco::files::Target;
use ferreco::{Result, Summary};

use crate::common::{AlgorithmOptions, Inputs};
use crate::progress::with_progress;

#[derive(Args)]
pub struct Arguments<O: AlgorithmOptions> {
    /// The result: a .parquet or .arrow file
    #[arg(short, long, value_name = "FILE")]
    output: PathBuf,
    #[command(flatten)]
    inputs: Inputs<O>,
    /// Replace the output if it exists
    #[arg(long)]
    force: bool,
}

impl<O: AlgorithmOptions> Arguments<O> {
    pub fn run(self) -> Result<()> {
        let (start, job) = (Instant::now(), self.inputs.job());
        let summary = with_progress(|progress| {
            let read = job.inputs.iter().chain(&job.earlier).map(PathBuf::as_path).chain(self.inputs.other_paths());
            let target = Target::new(&self.output, self.force, read)?;
            job.run(&*self.inputs.algorithm(&job)?, target, progress)
        })?;
        eprintln!("{} in {:.2?} -> {}", describe(&summary), start.elapsed(), self.output.display());
        Ok(())
    }
}

/// Such as "6 events: 5,310 clusters".
pub fn describe(summary: &Summary) -> String {
    let shown = summary.counts.iter().enumerate().filter(|&(place, (_, count))| place == 0 || count > 0);
    let counts: Vec<_> = shown.map(|(_, (what, count))| format!("{} {what}", indicatif::HumanCount(count))).collect();
    let plural = if summary.events == 1 { "" } else { "s" };
    format!("{} event{plural}: {}", indicatif::HumanCount(summary.events), counts.join(", "))
}
