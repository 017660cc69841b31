//! `ferreco pf`.

use ferreco::Kind;

use crate::common::{AlgorithmOptions, given, switch};

#[derive(clap::Args)]
pub struct Options {
    /// The parameters to start from: hcal-2017, hcal-2018, hcal-run3, hcal-2023 or ecal
    #[arg(long, value_name = "NAME")]
    preset: Option<String>,
    /// The most passes of energy sharing [default: 50; CMS's trigger uses 5]
    #[arg(long, value_name = "N")]
    max_passes: Option<u32>,
    /// Merge clusters that lie behind each other in successive depths
    #[arg(long)]
    merge_depths: bool,
}

impl AlgorithmOptions for Options {
    const KIND: Kind = Kind::Pf;

    fn settings(&self) -> Vec<(&'static str, Option<toml::Value>)> {
        vec![
            ("preset", given(&self.preset)),
            ("max_passes", given(&self.max_passes)),
            ("merge_depths", switch(self.merge_depths)),
        ]
    }
}
