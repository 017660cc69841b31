//! The way of an event through the stages. [`stages`] says which run and in what order, for both devices.

mod cpu;
#[cfg(feature = "gpu")]
mod download;
#[cfg(feature = "gpu")]
mod gpu;
mod output;

pub use cpu::Workspace;
use ferreco_core::simd::{Level, dispatch};
use ferreco_core::{Invalid, SetupError};
#[cfg(feature = "gpu")]
pub use gpu::{Batch, OnGpu};

use crate::cms::tables::{self, Chi2Limits};
use crate::detector::Detector;
use crate::fit_model::FitDetector;
use crate::mini_doublets::Slit;
use crate::objects::EventObjects;
use crate::seeding::PassKind;
use crate::{Config, Event, Selection, Tracker};

#[derive(Clone, Copy, Debug)]
enum Stage {
    MiniDoublets,
    /// Makes the measurements, and follows the given seeds through them.
    FollowSeeds,
    /// Finds seeds among the measurements that are still free, and follows them.
    FollowHits(PassKind),
    /// With `free_only`, it leaves out the mini-doublets that tracks have used.
    Segments {
        free_only: bool,
    },
    Triplets,
    /// Follows the triplets, as the seeds of further tracks.
    FollowTriplets,
    /// Fits the tracks that were followed, and removes the duplicates among them.
    FitFollowed,
    Quintuplets,
    PixelSegments,
    /// Removes duplicates among the quintuplets, and among the seeds.
    FirstDuplicates,
    /// Pairs the seeds with triplets.
    MatchSeeds,
    /// Makes the pT5, and then the pT3.
    SeededObjects,
    /// Removes duplicates within each kind, and between kinds.
    LastDuplicates,
    /// Collects the candidates of the `cms` selection, and fits them.
    FitCandidates,
    /// Fits the tracks that the event gives.
    FitGiven,
}

fn stages(tracker: &Tracker, config: &Config) -> Vec<Stage> {
    use Stage::*;
    if config.selection == Selection::Given {
        return vec![FitGiven];
    }
    let has_stacks = !tracker.modules.is_empty();
    let mut stages = Vec::from_iter(has_stacks.then_some(MiniDoublets));
    if config.selection == Selection::Fit {
        let passes = |kinds: [PassKind; 2]| kinds.into_iter().filter(|kind| kind.suits(tracker)).map(FollowHits);
        stages.push(FollowSeeds);
        stages.extend(passes([PassKind::Prompt, PassKind::SecondPrompt]));
        if has_stacks {
            stages.extend([Segments { free_only: true }, Triplets, FollowTriplets]);
        }
        stages.extend(passes([PassKind::Displaced, PassKind::Far]));
        stages.push(FitFollowed);
    }
    if !has_stacks {
        return stages;
    }
    if config.needs_all_segments() {
        stages.extend([Segments { free_only: false }, Triplets]);
    }
    if config.needs_cms_stages() {
        stages.extend([Quintuplets, PixelSegments, FirstDuplicates, MatchSeeds, SeededObjects, LastDuplicates]);
    }
    if config.selection == Selection::Cms {
        stages.push(FitCandidates);
    }
    stages
}

impl Stage {
    /// The name under which it is timed, unless it times its own parts.
    fn name(self) -> Option<&'static str> {
        Some(match self {
            Self::MiniDoublets => "mini-doublets",
            Self::Segments { .. } => "segments",
            Self::Triplets => "triplets",
            Self::Quintuplets => "quintuplets",
            Self::PixelSegments => "seeds",
            Self::FirstDuplicates => "first cleaning",
            Self::MatchSeeds => "matching seeds",
            Self::SeededObjects => "seeded tracks",
            Self::LastDuplicates => "last cleaning",
            Self::FitCandidates | Self::FitGiven => "fit",
            Self::FollowSeeds | Self::FollowHits(_) | Self::FollowTriplets | Self::FitFollowed => return None,
        })
    }
}

/// A tracker and a configuration, prepared for any number of events and threads.
#[derive(Clone, Debug)]
pub struct Finder {
    pub(crate) detector: Detector,
    /// One for each module.
    pub(crate) slits: Vec<Slit>,
    chi2_limits: Vec<Chi2Limits>,
    fit: FitDetector,
    stages: Vec<Stage>,
}

impl Finder {
    /// Prepares a tracker that has its maps.
    pub fn new(tracker: Tracker, config: &Config) -> Result<Self, SetupError> {
        config.check()?;
        let detector = Detector::new(tracker, config.clone());
        let Detector { tracker, cuts, .. } = &detector;
        let stacks = tracker.modules.iter().zip(tracker.sensors.as_chunks().0);
        let slits = stacks.map(|(module, [anchor, partner])| Slit::new(module, [anchor, partner], *cuts)).collect();
        let fit = FitDetector::new(tracker, config);
        if fit.depth == 0 && tracker.modules.is_empty() && config.selection == Selection::Fit {
            let problem =
                "no straight line from `beam_spot` crosses three layers of the tracker, so no track can be found";
            return Err(SetupError::Config(problem.to_owned()));
        }
        let stages = stages(tracker, config);
        Ok(Self { detector, slits, chi2_limits: tables::table(), fit, stages })
    }

    /// The tracker, with its maps.
    pub fn tracker(&self) -> &Tracker {
        &self.detector.tracker
    }

    /// The configuration. Events must be made with this very one.
    pub fn config(&self) -> &Config {
        &self.detector.config
    }

    /// Refuses what [`Workspace::run`] would refuse, without finding any track.
    pub fn check(&self, level: Level, event: &Event) -> Result<(), Invalid> {
        self.admit(level, event, &mut EventObjects::default())
    }

    /// Groups an event's hits and selects its seeds. This makes every refusal, on the host for any device.
    fn admit(&self, level: Level, event: &Event, objects: &mut EventObjects) -> Result<(), Invalid> {
        assert!(std::ptr::eq(event.config, self.config()), "the event was checked for another finder");
        dispatch!(level, simd => objects.hits.group(simd, self.tracker(), event))?;
        objects.seeds.select(event)
    }
}
