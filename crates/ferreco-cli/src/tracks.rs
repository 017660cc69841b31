//! `ferreco tracks`.

use std::path::PathBuf;

use ferreco::Kind;

use crate::common::{AlgorithmOptions, given};

#[derive(clap::Args)]
pub struct Options {
    /// How tracks are chosen: fit, by a helix fit; cms, by CMS's tables of cuts; or given, as the events list them
    /// [default: given if they do, else fit]
    #[arg(long, value_name = "NAME")]
    selection: Option<String>,
    /// The least transverse momentum to look for [default: that of the maps, or 0.8]
    #[arg(long, value_name = "GEV")]
    pt_min: Option<f64>,
    /// Also write more: any of vertices,covariance,last_state,residuals, or of the intermediate objects md,ls,t3,t5,pls,pt3,pt5
    #[arg(long, value_name = "WHAT", value_delimiter = ',')]
    keep: Option<Vec<String>>,
    /// Fit the lists of hits in this file, which has a row for each event, instead of seeking tracks
    #[arg(long, value_name = "FILE", conflicts_with = "selection")]
    tracks: Option<PathBuf>,
}

impl AlgorithmOptions for Options {
    const KIND: Kind = Kind::Tracks;

    fn settings(&self) -> Vec<(&'static str, Option<toml::Value>)> {
        let selection = if self.tracks.is_some() { Some("given".into()) } else { given(&self.selection) };
        vec![("selection", selection), ("pt_min", given(&self.pt_min)), ("keep", given(&self.keep))]
    }

    fn earlier(&self) -> Option<PathBuf> {
        self.tracks.clone()
    }
}
