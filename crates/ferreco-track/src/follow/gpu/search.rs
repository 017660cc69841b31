//! Lists the measurements inside a window.

use ferreco_core::prelude::*;
use ferreco_gpu::{Buffer, Grid, Result, Stream, launch};

use super::Terrain;
use crate::bins::gpu::{BinsOnDevice, entries_of};
use crate::fit_model::Measurement;
use crate::follow::rules::*;

/// The length of a list of tries, which has one more entry for the measurement that falls off its end.
pub const TRIES_CAPACITY: usize = MOST_TRIES + 1;

/// Inserts a measurement into a list that is sorted by distance and then by index, and has been offered `count` before.
#[cube]
fn insert(index: u32, distance: f32, count: usize, tries: &mut [u32], distances: &mut [f32]) {
    let mut entry = count.min(MOST_TRIES);
    while entry > 0 {
        let other = distances[entry - 1];
        if (other < distance) | ((other == distance) & (tries[entry - 1] < index)) {
            break;
        }
        tries[entry] = tries[entry - 1];
        distances[entry] = other;
        entry -= 1;
    }
    tries[entry] = index;
    distances[entry] = distance;
}

/// A [`Footprint`] for each entry of the bins, so that a search reads consecutive ones.
pub fn footprints(stream: &Stream, bins: &BinsOnDevice, all: &Buffer<Measurement>) -> Result<Buffer<Footprint>> {
    let footprints = stream.empty(bins.items.count())?;
    launch!(stream, Grid::threads(footprints.count()), find_footprint(bins.items, all, footprints)).map(|()| footprints)
}

#[cube]
fn find_footprint(items: &[u32], all: Records<'_, Measurement>, footprints: &mut RecordsMut<'_, Footprint>) {
    let index = items[ABSOLUTE_POS];
    footprints.set(ABSOLUTE_POS, footprint(all.get(index as usize), index));
}

/// Lists in `tries` the measurements inside a window, and returns their number. If that is over [`MOST_TRIES`], it lists
/// the nearest. The search for a `kinked` track ends as soon as it is over [`MOST_AFTER_KINK`].
#[cube]
pub fn search_window(
    terrain: &Terrain<'_>,
    event: u32,
    surface: u32,
    window: Window,
    kinked: bool,
    tries: &mut [u32],
) -> usize {
    let own = terrain.bins.events.get(event as usize);
    let entries = entries_of(&terrain.bins, own, surface, window.bins(own.per_surface));
    let most = select(kinked, MOST_AFTER_KINK, MOST_TRIES);
    let mut count = 0usize;
    let mut step = 0u32;
    while (step < entries.count()) & (count <= most) {
        let found = terrain.footprints.get(entries.nth(step) as usize);
        if window.distance(found) < WINDOW_EDGE {
            tries[count] = found.index;
            count += 1;
        }
        step += 1;
    }
    if count > MOST_TRIES {
        let mut distances = Array::<f32>::new(TRIES_CAPACITY);
        count = 0usize;
        for step in 0..entries.count() {
            let found = terrain.footprints.get(entries.nth(step) as usize);
            let distance = window.distance(found);
            if distance < WINDOW_EDGE {
                insert(found.index, distance, count, tries, distances.as_mut_slice());
                count += 1;
            }
        }
    }
    count
}
