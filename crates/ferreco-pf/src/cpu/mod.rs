//! The CPU's way through an event. It holds loops and layouts only; the physics is in [`crate::rules`].

mod connect;
mod fit;
mod lanes;
mod layout;
mod measure;
mod merge;
mod search;
mod select;
mod shares;
mod sorter;

use ferreco_core::simd::{Level, dispatch};
use ferreco_core::{Invalid, StageClock};

use crate::{Clusters, Detector, Event};

/// The number of no hit or no cluster.
const NONE: u32 = u32::MAX;

/// Scratch space for one thread. Once it has seen a large event, it allocates no more.
#[derive(Debug, Default)]
pub struct Workspace {
    hits: select::Selection,
    topo: connect::TopoClusters,
    fit: fit::Fit,
    shares: shares::Shares,
    merger: merge::Merger,
    writer: measure::Writer,
}

impl Workspace {
    /// Appends the clusters of an event that was checked against `detector`. An event whose fit would not fit in
    /// memory is refused, and adds nothing.
    pub fn cluster(
        &mut self,
        level: Level,
        detector: &Detector,
        event: Event,
        result: &mut Clusters,
        clock: &mut StageClock,
    ) -> Result<(), Invalid> {
        let Self { hits, topo, fit, shares, merger, writer } = self;
        dispatch!(level, simd => select::select(simd, hits, detector, event));
        clock.lap("select");
        dispatch!(level, simd => connect::connect(simd, topo, detector, hits));
        clock.lap("seeds and topo-clusters");
        dispatch!(level, simd => fit::share(simd, fit, detector, hits, topo, shares))?;
        result.check_room(shares.entries.len())?;
        clock.lap("share");
        if detector.config.merge_depths {
            dispatch!(level, simd => merge::merge(simd, merger, detector, hits, shares));
            clock.lap("merge depths");
        }
        dispatch!(level, simd => measure::write(simd, writer, detector, hits, shares, result));
        clock.lap("measure");
        Ok(())
    }
}
