//! Particle-flow clustering on Arrow tables.

use crate::{Algorithm, Description, Error, Events, Geometry, Output, Result, Settings};

/// Particle-flow clustering with its geometry and configuration.
pub struct Pf {
    description: Description,
}

impl Pf {
    /// Prepares the detector once, for any number of events and threads.
    pub fn new(_geometry: &Geometry, _settings: &Settings) -> Result<Self> {
        Err(Error::usage("this build has no `pf`"))
    }
}

impl Algorithm for Pf {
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
