//! The way of one event through the stages.

use ferreco_core::simd::{Level, dispatch};
use ferreco_core::{Invalid, StageClock};

use crate::cms::tables::Bounds;
use crate::cuts::Cuts;
use crate::doublets::{Doublets, Slit};
use crate::hits::Hits;
use crate::join::Scratch;
use crate::seeds::Seeds;
use crate::segments::Segments;
use crate::triplets::Triplets;
use crate::{Config, Event, Results, Selection, Tracker, cms};

/// A tracker and a configuration, prepared for any number of events and threads.
#[derive(Clone, Debug)]
pub struct Finder {
    pub(crate) tracker: Tracker,
    pub(crate) config: Config,
    pub(crate) cuts: Cuts,
    /// One for each module.
    pub(crate) slits: Vec<Slit>,
    /// For each module, whether the seed map leads to it.
    pub(crate) seeded: Vec<bool>,
    pub(crate) bounds: Vec<Bounds>,
}

/// The objects of one event that both selections start from.
#[derive(Clone, Debug, Default)]
pub struct Shared {
    /// The hits of each sensor.
    pub hits: Hits,
    /// The mini-doublets.
    pub doublets: Doublets,
    /// The line segments.
    pub segments: Segments,
    /// The triplets.
    pub triplets: Triplets,
    /// The seeds.
    pub seeds: Seeds,
}

/// The memory that one thread reuses from event to event.
#[derive(Clone, Debug, Default)]
pub struct Workspace {
    pub(crate) shared: Shared,
    pub(crate) cms: cms::Stages,
    scratch: Scratch,
}

impl Finder {
    /// Prepares a tracker that has its maps, and a checked configuration.
    pub fn new(tracker: Tracker, config: Config) -> Self {
        let cuts = Cuts::new(&tracker, &config);
        let stacks = tracker.modules.iter().zip(tracker.sensors.as_chunks().0);
        let slits = stacks.map(|(module, [anchor, partner])| Slit::new(module, [anchor, partner], cuts)).collect();
        let mut seeded = vec![false; tracker.modules.len()];
        tracker.seed_map.values.iter().for_each(|&module| seeded[module as usize] = true);
        Self { tracker, config, cuts, slits, seeded, bounds: cms::tables::table() }
    }

    /// The detector, with its maps.
    pub fn tracker(&self) -> &Tracker {
        &self.tracker
    }

    /// The configuration.
    pub fn config(&self) -> &Config {
        &self.config
    }

    /// Finds the tracks of an event and appends them to `results`, which a refused event leaves alone.
    pub fn run(
        &self,
        level: Level,
        event: &Event,
        work: &mut Workspace,
        results: &mut Results,
        clock: &mut StageClock,
    ) -> Result<(), Invalid> {
        let Workspace { shared, cms, scratch } = work;
        let Shared { hits, doublets, segments, triplets, seeds } = shared;
        dispatch!(level, simd => hits.group(simd, &self.tracker, event))?;
        clock.lap("input");
        dispatch!(level, simd => doublets.find(simd, self, event, hits, scratch));
        clock.lap("mini-doublets");
        dispatch!(level, simd => segments.find(simd, self, doublets, scratch));
        clock.lap("segments");
        dispatch!(level, simd => triplets.find(simd, self, doublets, segments, scratch));
        clock.lap("triplets");
        seeds.select(event, &self.config);
        clock.lap("seeds");
        if self.config.needs_cms_stages() {
            cms.run(level, self, event, shared, scratch, clock);
        }
        match self.config.selection {
            Selection::Cms | Selection::Fit => cms.add_candidates(shared, &self.config, &mut results.candidates),
        }
        results.end_event(self, work);
        clock.lap("output");
        Ok(())
    }
}
