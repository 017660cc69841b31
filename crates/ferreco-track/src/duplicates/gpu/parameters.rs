//! Compares the fitted tracks, with a thread for each.

use ferreco_core::NONE;
use ferreco_core::prelude::*;
use ferreco_gpu::{Buffer, Grid, Groups, Result, launch};

use crate::duplicates::rules::{BANDS, TrackSummary, eta_band, is_part_of, parameters_agree, summary};
use crate::fit_model::gpu::{FitContext, Grouped, GroupedOnDevice, Slots, SlotsOnDevice, measurement_of};
use crate::fit_model::{Measurement, Model};
use crate::follow::rules::survives_fit;
use crate::kalman::rules::Fitted;

/// Each event has a group of tracks for each band, and an empty one on either side of those.
const BAND_GROUPS: u32 = BANDS + 2;

/// For each track, its group by band and its group among the seedless tracks, or [`NONE`] if it is in no such group.
#[rule(device)]
struct Membership<'a> {
    by_band: &'a mut [u32],
    seedless: &'a mut [u32],
}

/// The indices of those `accepted` candidates that survive the fit and are not the duplicate of a better one.
pub fn kept_tracks(
    context: &FitContext,
    all: &Buffer<Measurement>,
    slots: &SlotsOnDevice,
    accepted: &Buffer<u32>,
    fitted: &Buffer<Fitted>,
) -> Result<Buffer<u32>> {
    let stream = context.stream;
    let model = context.fit.model;
    let count = accepted.count();
    let grid = Grid::threads(count);
    let tracks = stream.empty(count)?;
    let membership = MembershipOnDevice { by_band: stream.empty(count)?, seedless: stream.empty(count)? };
    launch!(stream, grid, summarise(all, slots, accepted, fitted, model, tracks, membership))?;

    let most_compared = context.detector.config.limits.rivals;
    let group = |keys: &Buffer<u32>, per_event: u32| -> Result<GroupedOnDevice> {
        let total = context.events.len() * per_event as usize;
        let Groups { offsets, items } = stream.group(keys, total)?;
        launch!(stream, Grid::threads(total), count_limited(offsets, per_event, most_compared, context.limited))?;
        Ok(GroupedOnDevice { offsets, items })
    };
    let bands = group(&membership.by_band, BAND_GROUPS)?;
    let seedless = group(&membership.seedless, 1)?;
    let kept = stream.filled(count, 1)?;
    launch!(stream, grid, compare(tracks, membership.by_band, bands, seedless, most_compared, model, kept))?;
    stream.select("tracks", &kept)
}

#[cube]
fn summarise(
    all: Records<'_, Measurement>,
    slots: &Slots<'_>,
    accepted: &[u32],
    fitted: Records<'_, Fitted>,
    model: Model,
    tracks: &mut RecordsMut<'_, TrackSummary>,
    membership: &mut Membership<'_>,
) {
    let slot = accepted[ABSOLUTE_POS] as usize;
    let candidate = slots.candidates.get(slot);
    let fit = fitted.get(ABSOLUTE_POS);
    let first = all.get(measurement_of(slots, slot, 0u32)).position;
    let before_last = all.get(measurement_of(slots, slot, candidate.length - 2)).position;
    let last = all.get(measurement_of(slots, slot, candidate.length - 1)).position;
    tracks.set(ABSOLUTE_POS, summary(fit, first, before_last, last, candidate.length, ABSOLUTE_POS as u32));
    membership.by_band[ABSOLUTE_POS] = NONE;
    membership.seedless[ABSOLUTE_POS] = NONE;
    if survives_fit(candidate, fit, model) {
        membership.by_band[ABSOLUTE_POS] = slots.events[slot] * BAND_GROUPS + 1 + eta_band(fit.eta);
        if candidate.may_start_late() {
            membership.seedless[ABSOLUTE_POS] = slots.events[slot];
        }
    }
}

/// Within each group, the tracks are listed from the best down.
#[cube]
fn compare(
    tracks: Records<'_, TrackSummary>,
    band_of_track: &[u32],
    bands: &Grouped<'_>,
    seedless: &Grouped<'_>,
    most_compared: u32,
    model: Model,
    kept: &mut [Atomic<u32>],
) {
    let track = tracks.get(ABSOLUTE_POS);
    let track_band = band_of_track[ABSOLUTE_POS];
    if track_band == NONE {
        kept[ABSOLUTE_POS].store(0u32);
    } else {
        for band in track_band as usize - 1..track_band as usize + 2 {
            for item in bands.offsets[band]..bands.offsets[band + 1].min(bands.offsets[band] + most_compared) {
                let other = tracks.get(bands.items[item as usize] as usize);
                if other.index >= track.index {
                    break;
                }
                if parameters_agree(track, other, model) {
                    kept[ABSOLUTE_POS].store(0u32);
                    break;
                }
            }
        }
        let event = (track_band / BAND_GROUPS) as usize;
        for item in seedless.offsets[event]..seedless.offsets[event + 1].min(seedless.offsets[event] + most_compared) {
            let outer = tracks.get(seedless.items[item as usize] as usize);
            if (outer.index != track.index) & is_part_of(track, outer, model) {
                kept[outer.index.max(track.index) as usize].store(0u32);
            }
        }
    }
}

#[cube]
fn count_limited(offsets: &[u32], groups_per_event: u32, most_compared: u32, limited: &mut [Atomic<u32>]) {
    if offsets[ABSOLUTE_POS + 1] - offsets[ABSOLUTE_POS] > most_compared {
        limited[ABSOLUTE_POS / groups_per_event as usize].fetch_add(1u32);
    }
}
