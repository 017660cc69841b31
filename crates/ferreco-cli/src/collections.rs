//! `ferreco collections`.

use std::path::PathBuf;

use ferreco::inspection::Collections;
use ferreco::{Error, Result};

use crate::common::print;

#[derive(clap::Args)]
pub struct Arguments {
    /// A file of events in EDM4hep's layout
    #[arg(value_name = "EVENTS")]
    events: PathBuf,
}

impl Arguments {
    pub fn run(self) -> Result<()> {
        let problem = "has no collection of calorimeter hits, with columns such as `NAME.cellID` and `NAME.energy`";
        print(&Collections::in_file(&self.events)?.describe().ok_or_else(|| Error::file(&self.events, problem))?)
    }
}
