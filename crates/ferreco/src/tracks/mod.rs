//! Line Segment Tracking on Arrow tables.

mod folder;
mod input;
mod sensors;

use ferreco_track::{Config, Event, Selection, Tracker};
use input::Input;

use crate::{Algorithm, Description, Error, Events, Geometry, Kind, Output, Result, Settings};

/// Line Segment Tracking with its geometry and configuration.
pub struct Tracks {
    description: Description,
    config: Config,
    tracker: Tracker,
}

impl Tracks {
    /// Prepares the detector once, for any number of events and threads.
    pub fn new(geometry: &Geometry, settings: &Settings) -> Result<Self> {
        let (mut base, maps_pt) = (Config::default(), geometry.folder().and_then(folder::pt_min));
        base.pt_min = maps_pt.unwrap_or(base.pt_min);
        let (config, text) = settings.resolve(&base)?;
        config.check().map_err(Error::usage)?;
        let mut tracker = match geometry.folder() {
            Some(path) => folder::sensors(path, &config)?,
            None => sensors::read(geometry, &config)?,
        };
        match geometry.folder().filter(|_| config.pt_min >= base.pt_min) {
            Some(path) => {
                tracker.connections = folder::connections(path, &tracker)?;
                tracker.seed_map = folder::seed_map(path, &tracker)?;
            }
            None => {
                tracker.derive_connections(&config);
                if config.selection == Selection::Cms {
                    tracker.derive_seed_map(&config);
                }
            }
        }
        let description = Description { kind: Kind::Tracks, energy_unit: "GeV", length_unit: "cm", config: text };
        Ok(Self { description, config, tracker })
    }

    /// The detector, with its maps.
    pub fn tracker(&self) -> &Tracker {
        &self.tracker
    }
}

impl Algorithm for Tracks {
    fn description(&self) -> &Description {
        &self.description
    }

    fn inputs(&self) -> Vec<&str> {
        input::names()
    }

    fn run(&self, events: &mut Events) -> Result<Output> {
        let input = Input::new(&events.table)?;
        events.for_each(|row, _| Ok(Event::new(input.row(row)?, &self.config).map(drop)?))?;
        Err(Error::usage("this build has no `tracks`"))
    }
}
