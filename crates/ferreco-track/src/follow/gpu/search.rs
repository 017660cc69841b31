//! Lists the measurements inside a window.

use ferreco_core::prelude::*;

use super::Terrain;
use crate::bins::gpu::entries_of;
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

/// Lists in `tries` the nearest measurements inside a window, and returns the number of all that are inside.
#[cube]
pub fn search_window(terrain: &Terrain<'_>, event: u32, surface: u32, window: Window, tries: &mut [u32]) -> usize {
    let own = terrain.bins.events.get(event as usize);
    let entries = entries_of(&terrain.bins, own, surface, window.bins(own.per_surface));
    let mut distances = Array::<f32>::new(TRIES_CAPACITY);
    let mut count = 0usize;
    for step in 0..entries.count() {
        let index = terrain.bins.items[entries.nth(step) as usize];
        let distance = window.distance(footprint(terrain.measured.all.get(index as usize), index));
        if distance < WINDOW_EDGE {
            insert(index, distance, count, tries, distances.as_mut_slice());
            count += 1;
        }
    }
    count
}
