//! The `ferreco` command.

mod bench;
mod calibrate;
mod collections;
mod common;
mod compare;
mod demo;
mod geometry;
mod pf;
mod progress;
mod run;
mod score;
mod score_clusters;
mod show;
mod signals;
mod simulate;
mod spelling;
mod topo;
mod tracks;

use std::ffi::OsString;

use clap::{Parser, Subcommand};
use common::report;
use ferreco::{Error, Result};
pub use run::{Cluster, ClusterRun};
pub use signals::deferrable_signals;
pub use spelling::spell;

/// Collider event reconstruction: topological clusters, particle-flow clusters and tracks.
#[derive(Parser)]
#[command(name = "ferreco", version)]
struct Call {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Simulate events in the built-in detector, run all three algorithms on them, and draw the results
    Demo(demo::Arguments),
    /// Grow and split topological clusters of calorimeter cells, and compute their moments
    Topo(run::Arguments<topo::Options>),
    /// Find particle-flow clusters, which share the energy of calorimeter hits
    Pf(run::Arguments<pf::Options>),
    /// Find tracks, from hits alone or with seeds by Line Segment Tracking, and their primary vertices
    Tracks(run::Arguments<tracks::Options>),
    /// Time an algorithm and each of its stages, on events held in memory
    #[command(subcommand)]
    Bench(bench::Command),
    /// Simulate events in the built-in detector, and write them with their geometry
    Simulate(simulate::Arguments),
    /// Check and describe a cell table or a tracker, and write it with what was derived
    Geometry(geometry::Arguments),
    /// List the calorimeter hits and the true particles of an EDM4hep file
    Collections(collections::Arguments),
    /// Compare two results cluster by cluster or track by track; the exit status is 0 if they agree
    Compare(compare::Arguments),
    /// Draw one event and its clusters or tracks as a self-contained web page
    Show(show::Arguments),
    /// Score tracks or clusters against simulated truth: efficiency, fakes, response and resolutions
    Score(score::Arguments),
    /// Derive a local hadronic calibration of clusters from single particles
    #[command(subcommand)]
    Calibrate(calibrate::Command),
}

impl Command {
    fn run(self, cluster: Option<Cluster>) -> Result<()> {
        match self {
            Self::Demo(arguments) => arguments.run(),
            Self::Topo(arguments) => arguments.run(cluster),
            Self::Pf(arguments) => arguments.run(cluster),
            Self::Tracks(arguments) => arguments.run(cluster),
            Self::Bench(command) => command.run(),
            Self::Simulate(arguments) => arguments.run(),
            Self::Geometry(arguments) => arguments.run(),
            Self::Collections(arguments) => arguments.run(),
            Self::Compare(arguments) => arguments.run(),
            Self::Show(arguments) => arguments.run(),
            Self::Score(arguments) => arguments.run(),
            Self::Calibrate(command) => command.run(),
        }
    }
}

/// Keeps a decoder's panic, which is reported as a damaged file, from being printed as well. It sets the panic hook,
/// so it is for a program, or for a module that has its own copy of Rust's runtime.
pub fn hide_decoder_panics() {
    let earlier = std::panic::take_hook();
    std::panic::set_hook(Box::new(move |panic| {
        if !ferreco_io::files::is_decoding() {
            earlier(panic);
        }
    }));
}

/// Runs the command with these arguments, the first being its own name, and gives the exit status.
pub fn main(arguments: impl IntoIterator<Item = OsString>, cluster: Option<Cluster>) -> u8 {
    let call = match Call::try_parse_from(arguments) {
        Ok(call) => call,
        Err(wrong_call) if wrong_call.use_stderr() => {
            report(wrong_call.to_string().trim_end());
            return 2;
        }
        Err(help) => {
            let _ = help.print();
            return 0;
        }
    };
    signals::catch_all();
    hide_decoder_panics();
    let Err(error) = call.command.run(cluster) else { return 0 };
    report(format_args!("error: {}", error.spelt(spelling::spell)));
    match error {
        Error::Usage(_) => 2,
        Error::Interrupted => signals::INTERRUPTED,
        Error::Input { .. } | Error::File { .. } | Error::Refused(_) | Error::Device(_) => 1,
    }
}
