//! Line Segment Tracking on Arrow tables.

use crate::{Algorithm, Description, Error, Events, Geometry, Output, Result, Settings};

/// Line Segment Tracking with its geometry and configuration.
pub struct Tracks {
    description: Description,
}

impl Tracks {
    /// Prepares the detector once, for any number of events and threads.
    pub fn new(_geometry: &Geometry, _settings: &Settings) -> Result<Self> {
        Err(Error::usage("this build has no `tracks`"))
    }
}

impl Algorithm for Tracks {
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
