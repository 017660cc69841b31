//! `ferreco pf`.

use ferreco::Kind;

use crate::common::{AlgorithmOptions, CalorimeterOptions, given, switch};

#[derive(clap::Args)]
pub struct Options {
    /// The parameters to start from: hcal-2017, hcal-2018, hcal-run3, hcal-2023, ecal or generic [default: generic, for
    /// cells with a sampling and a noise]
    #[arg(long, value_name = "NAME")]
    preset: Option<String>,
    /// The most passes of energy sharing [default: 50; CMS's trigger uses 5]
    #[arg(long, value_name = "N")]
    max_passes: Option<u32>,
    /// Merge the clusters of one shower in successive depths [default under generic]
    #[arg(long)]
    merge_depths: bool,
    /// The unit of the energies, MeV or GeV [default: the cell table's record; else GeV for CMS's presets]
    #[arg(long, value_name = "UNIT")]
    energy_unit: Option<String>,
    /// Also write: leading, the cluster with the largest fraction of each input hit; moments, all that the input allows
    #[arg(long, value_name = "WHAT", value_delimiter = ',')]
    keep: Option<Vec<String>>,
    #[command(flatten)]
    calorimeter: CalorimeterOptions,
}

impl AlgorithmOptions for Options {
    const KIND: Kind = Kind::Pf;

    fn settings(&self) -> Vec<(&'static str, Option<toml::Value>)> {
        self.calorimeter.besides(vec![
            ("preset", given(&self.preset)),
            ("max_passes", given(&self.max_passes)),
            ("merge_depths", switch(self.merge_depths)),
            ("energy_unit", given(&self.energy_unit)),
            ("keep", given(&self.keep)),
        ])
    }
}
