//! `ferreco bench`.

use clap::{Args, Subcommand};
use ferreco::{Device, Result, simd};
use serde_json::json;

use crate::common::{AlgorithmOptions, Inputs, print};
use crate::{pf, topo, tracks};

#[derive(Subcommand)]
pub enum Command {
    /// Time topological clustering
    Topo(Arguments<topo::Options>),
    /// Time particle-flow clustering
    Pf(Arguments<pf::Options>),
    /// Time track finding
    Tracks(Arguments<tracks::Options>),
}

#[derive(Args)]
pub struct Arguments<O: AlgorithmOptions> {
    #[command(flatten)]
    inputs: Inputs<O>,
    /// Time this many copies of the events, as a GPU needs for a steady stream
    #[arg(long, value_name = "N", default_value_t = 1, value_parser = clap::value_parser!(u16).range(1..))]
    copies: u16,
    /// Print one JSON object
    #[arg(long)]
    json: bool,
}

impl Command {
    pub fn run(self) -> Result<()> {
        match self {
            Self::Topo(arguments) => arguments.run(),
            Self::Pf(arguments) => arguments.run(),
            Self::Tracks(arguments) => arguments.run(),
        }
    }
}

impl<O: AlgorithmOptions> Arguments<O> {
    fn run(self) -> Result<()> {
        if self.inputs.print_config {
            return self.inputs.print_configuration();
        }
        let mut job = self.inputs.job();
        let algorithm = self.inputs.algorithm(&mut job)?;
        let timing = job.bench(&*algorithm, self.copies.into())?;
        let device = format!("{:?}", job.device);
        let device_bytes = if let Device::Gpu(gpu) = &job.device { gpu.peak_memory() } else { None };
        let events = timing.events;
        let threads = timing.threads;
        let simd = simd::level_name();
        let (ms, cpu_ms) = (timing.ms_per_event, timing.cpu_ms_per_event);
        if self.json {
            let by_name = |times: &[(&str, f64)]| {
                serde_json::Map::from_iter(times.iter().map(|&(name, ms)| (name.into(), ms.into())))
            };
            let report = json!({
                "ms_per_event": ms, "cpu_ms_per_event": cpu_ms, "stages": by_name(&timing.stages),
                "events": events, "threads": threads,
                "simd": simd, "device": device, "device_bytes": device_bytes, "batch_events": timing.batch_events,
                "kernels": by_name(&timing.kernels),
            });
            return print(&format!("{report}\n"));
        }
        let stages: String = timing.stages.iter().map(|(name, ms)| format!("{ms:>10.4}  {name}\n")).collect();
        print(&format!(
            "{ms:.4} ms per event on {device} \
             (CPU time: {cpu_ms:.4} ms, events: {events}, threads: {threads}, vectors: {simd})\n{stages}"
        ))
    }
}
