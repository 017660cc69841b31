//! `ferreco score`.

use std::path::PathBuf;

use ferreco::{Error, Job, Kind, Result};
use ferreco_inspect::score::{Axis, Cuts, LengthUnit, score_files};
use ferreco_io::files::{self, Target};

use crate::common::{one_of, pair, print};
use crate::progress::with_progress;
use crate::score_clusters;

#[derive(clap::Args)]
pub struct Arguments {
    /// The simulated events that the tracks or clusters were found in
    #[arg(required = true)]
    events: Vec<PathBuf>,
    /// The result of any of the algorithms, or another program's in the same layout
    result: PathBuf,
    /// Print every figure as one JSON object
    #[arg(long)]
    json: bool,
    /// Also print a table for each of these: pt, eta, production_radius or particle for tracks; energy, eta or distance
    /// for clusters
    #[arg(long, value_name = "WHAT", value_delimiter = ',')]
    by: Vec<String>,
    /// Split each bin of pT, eta and production radius into this many
    #[arg(long, value_name = "N", default_value_t = Cuts::default().finer)]
    finer: usize,
    /// Write the match of each track or cluster and of each particle to this .parquet or .arrow file
    #[arg(long, value_name = "FILE")]
    matches: Option<PathBuf>,
    /// Replace that file if it exists
    #[arg(long)]
    force: bool,
    /// Count particles and tracks above this transverse momentum [default: 1.1, or 0.9 for ph2_* events, but at
    /// least 1.1 times the result's pt_min]
    #[arg(long, value_name = "GEV")]
    pt_min: Option<f64>,
    /// Count particles and tracks below this |eta| [default: 3, or 4.5 for ph2_* events]
    #[arg(long, value_name = "ETA")]
    eta_max: Option<f64>,
    /// Count particles that made this many hits [default: 7, or 0 for ph2_* events]
    #[arg(long, value_name = "N")]
    hits_min: Option<usize>,
    /// Count particles made within this distance of the beam line as prompt, and the rest as displaced
    #[arg(long, value_name = "CM", default_value_t = Cuts::default().radius_max)]
    radius_max: f64,
    /// Count particles made within this |z|
    #[arg(long, value_name = "CM", default_value_t = Cuts::default().z_max)]
    z_max: f64,
    /// The tracker's magnetic field [default: the one that the result records]
    #[arg(long, value_name = "TESLA", allow_negative_numbers = true)]
    field: Option<f64>,
    /// The unit of length of events and tracks that record none [default: cm]
    #[arg(long, value_name = "UNIT", value_parser = one_of([LengthUnit::Cm, LengthUnit::Mm], LengthUnit::name))]
    length_unit: Option<LengthUnit>,
    /// Read one of our columns from a column with another name [default: as the result records]
    #[arg(long, value_name = "OURS=THEIRS", value_parser = pair)]
    column: Vec<(String, String)>,
    #[command(flatten)]
    clusters: score_clusters::Arguments,
}

impl Arguments {
    pub fn run(self) -> Result<()> {
        let Self { pt_min, eta_max, hits_min, radius_max, z_max, field: field_tesla, length_unit, finer, .. } = self;
        let cuts = Cuts { pt_min, eta_max, hits_min, radius_max, z_max, field_tesla, length_unit, finer };
        let job = Job { renames: self.column.into_iter().collect(), ..Job::new(&self.events) };
        let header = files::header(&self.result)?;
        let read = self.events.iter().chain([&self.result]).map(PathBuf::as_path);
        let matches = self.matches.map(|path| Target::new(&path, self.force, read)).transpose()?;
        if matches!(Kind::of_result(&header), Ok(Kind::Topo | Kind::Pf)) {
            if cuts != Cuts::default() {
                return Err(Error::usage("the result holds clusters, to which the cuts on tracks do not apply"));
            }
            let axes = score_clusters::axes(&self.by)?;
            let score = self.clusters.score(&job, (&self.result, &header), matches)?;
            return print(&if self.json { format!("{:#}\n", score.to_json()) } else { score.to_text(&axes) });
        }
        if self.clusters != score_clusters::Arguments::default() {
            return Err(Error::usage("the result holds no clusters, so the options for clusters do not apply"));
        }
        let axes = self.by.iter().map(|name| axis(name)).collect::<Result<Vec<_>>>()?;
        let score = with_progress(|progress| score_files(&job, &self.result, &cuts, matches, progress))?;
        print(&if self.json { format!("{:#}\n", score.to_json()) } else { score.to_text(&axes) })
    }
}

fn axis(name: &str) -> Result<Axis> {
    let known = Axis::ALL.map(Axis::name).join(", ");
    let unknown = || Error::usage(format_args!("tracks are scored by {known}, and not by {name}"));
    Axis::ALL.into_iter().find(|axis| axis.name() == name).ok_or_else(unknown)
}
