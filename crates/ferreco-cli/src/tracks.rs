//! `ferreco tracks`.

use ferreco::Kind;

use crate::common::{AlgorithmOptions, given};

#[derive(clap::Args)]
pub struct Options {
    /// How tracks are chosen: fit, by a helix fit, or cms, by CMS's tables of cuts [default: fit]
    #[arg(long, value_name = "NAME")]
    selection: Option<String>,
    /// The least transverse momentum to look for [default: that of the maps, or 0.8]
    #[arg(long, value_name = "GEV")]
    pt_min: Option<f64>,
    /// Also write intermediate objects: any of md,ls,t3,t5,pls,pt3,pt5
    #[arg(long, value_name = "WHAT", value_delimiter = ',')]
    keep: Option<Vec<String>>,
}

impl AlgorithmOptions for Options {
    const KIND: Kind = Kind::Tracks;

    fn settings(&self) -> Vec<(&'static str, Option<toml::Value>)> {
        vec![("selection", given(&self.selection)), ("pt_min", given(&self.pt_min)), ("keep", given(&self.keep))]
    }
}
