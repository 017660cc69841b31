//! Topological clustering on Arrow tables.

use crate::{Algorithm, Description, Error, Events, Geometry, Output, Result, Settings};

/// Topological clustering with its geometry and configuration.
pub struct Topo {
    description: Description,
}

impl Topo {
    /// Prepares the detector once, for any number of events and threads.
    pub fn new(_geometry: &Geometry, _settings: &Settings) -> Result<Self> {
        Err(Error::usage("this build has no `topo`"))
    }
}

impl Algorithm for Topo {
    fn description(&self) -> &Description {
        &self.description
    }

    fn inputs(&self) -> Vec<&str> {
        Vec::new()
    }

    fn run(&self, _events: &mut Events) -> Result<Output> {
        Ok(Output::default())
    }
}
