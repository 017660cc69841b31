//! Sorts the measurements of a run of events.

use ferreco_core::NONE;
use ferreco_core::prelude::*;
use ferreco_gpu::{Grid, Groups, Result, launch};

use super::rules::*;
use crate::fit_model::gpu::FitContext;
use crate::gpu::EventHeader;
use crate::measurements::gpu::{BatchMds, BatchMdsOnDevice, Measured, MeasuredOnDevice, mds_before};

/// Where an event's bins start among those of the run, and how many each of its surfaces has.
#[rule(pod)]
pub struct EventBins {
    pub first: u32,
    pub per_surface: u32,
    /// The number of the measurements in them.
    pub measurements: u32,
}

/// The measurements by event, surface and bin. Those of the given seeds are in no bin, and are the last `items`.
#[rule(device)]
pub struct Bins<'a> {
    pub events: Records<'a, EventBins>,
    pub offsets: &'a [u32],
    pub items: &'a [u32],
}

pub fn fill_bins(context: &FitContext, measured: &MeasuredOnDevice, mds: &BatchMdsOnDevice) -> Result<BinsOnDevice> {
    let stream = context.stream;
    let surfaces = context.fit.surfaces.len();
    let events = stream.empty(context.events.len())?;
    launch!(stream, Grid::threads(events.count()), lay_out(context.input.headers, mds, surfaces as u32, events))?;
    let keys = stream.empty(measured.all.count())?;
    launch!(stream, Grid::threads(keys.count()), find_bins(measured, events, keys))?;
    let Groups { offsets, items } = stream.group(&keys, keys.count().bound() + surfaces * context.events.len())?;
    Ok(BinsOnDevice { events, offsets, items })
}

/// Each event is allowed the most bins that its measurements can need.
#[cube]
fn lay_out(
    headers: Records<'_, EventHeader>,
    mds: &BatchMds<'_>,
    surfaces: u32,
    events: &mut RecordsMut<'_, EventBins>,
) {
    let event = ABSOLUTE_POS as u32;
    let before = headers.get(ABSOLUTE_POS).first_single + mds_before(mds, event);
    let after = headers.get(ABSOLUTE_POS + 1).first_single + mds_before(mds, event + 1);
    let own = EventBins {
        first: before + surfaces * event,
        per_surface: bins_per_surface(after - before, surfaces),
        measurements: after - before,
    };
    events.set(ABSOLUTE_POS, own);
}

#[cube]
fn find_bins(measured: &Measured<'_>, events: Records<'_, EventBins>, keys: &mut [u32]) {
    let event = measured.events[ABSOLUTE_POS];
    keys[ABSOLUTE_POS] = NONE;
    if event != NONE {
        let own = events.get(event as usize);
        let first = own.first + measured.sources.get(ABSOLUTE_POS).surface * own.per_surface;
        keys[ABSOLUTE_POS] = first + bin_of(measured.all.get(ABSOLUTE_POS).position, own.per_surface);
    }
}

/// The entries of some of the bins that an event has on a surface.
#[cube]
pub fn entries_of(bins: &Bins<'_>, own: EventBins, surface: u32, range: BinRange) -> Entries {
    entries_in(range, bins.offsets, own.first + surface * own.per_surface, own.per_surface)
}
