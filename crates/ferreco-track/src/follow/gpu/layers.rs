//! Takes one track across the layers, one at a time.

use ferreco_core::NONE;
use ferreco_core::prelude::*;

use super::search::{TRIES_CAPACITY, search_window};
use super::{Terrain, surface_in};
use crate::fit_model::gpu::{FitTables, SlotsMut};
use crate::fit_model::{Measurement, Model, Surface, TrackState};
use crate::follow::rules::*;
use crate::gpu::EventHeader;
use crate::kalman::gpu::{index_after, medium_to, run_filter};
use crate::kalman::rules::{Filter, Medium};
use crate::seeds::Seed;

/// What the following needs of the events beside their measurements.
#[rule(device)]
pub struct Events<'a> {
    pub headers: Records<'a, EventHeader>,
    pub seeds: Records<'a, Seed>,
    /// An entry for each hit, which is 0 unless an accepted track uses it.
    pub used: &'a [u32],
}

#[cube]
pub fn follow(
    tables: &FitTables<'_>,
    terrain: &Terrain<'_>,
    events: &Events<'_>,
    chosen: &[u32],
    leg: u32,
    slots: &mut SlotsMut<'_>,
    limited: &mut [Atomic<u32>],
) {
    let model = tables.model;
    let all = terrain.measured.all;
    let slot = chosen[ABSOLUTE_POS];
    let event = slots.events[slot as usize];
    let start = slot * slots.stride;
    let mut candidate = slots.candidates.get(slot as usize);
    let heading = heading_of(leg);
    if takes_leg(candidate, leg) {
        let latest = index_after(&*slots.rows, start, candidate.length, candidate.length - 1, heading);
        let kink = kink_on(leg, candidate, all.get(latest).position);
        let mut basis = candidate.with_kink(kink);
        basis.length = length_on(leg, candidate);
        let fit = run_filter(tables, all, &*slots.rows, start, basis, heading);
        let mut progress =
            Progress { candidate: slot, searched: 0.0f32, latest_surface: NONE.runtime(), holes: 0u32, kink };
        if terrain.measured.events[latest] != NONE {
            progress.latest_surface = terrain.measured.sources.get(latest).surface;
        }
        let header = events.headers.get(event as usize);
        let event_seeds = events.headers.get(event as usize + 1).first_seed - header.first_seed;
        let mut seed_hits = 0u32;
        if candidate.seed != NONE {
            seed_hits = events.seeds.get(candidate.seed as usize).hits;
        }
        if leg == OUTWARD_LEG {
            score_start(&mut candidate, seed_hits, event_seeds, fit.chi2, fit.evidence);
        } else {
            resume(&mut candidate, leg);
        }
        if leg == INWARD_LEG {
            turn_round(start, candidate.length, slots.rows);
        }
        let mut filter = fit.filter;
        let mut tries = Array::<u32>::new(TRIES_CAPACITY);
        for _ in 0..tables.most_layers {
            let (arc, surface) = next_surface(tables.surfaces, filter.state, progress, heading);
            if arc == UNREACHED {
                break;
            }
            let own = surface_in(terrain, event, surface);
            let medium = medium_to(tables, filter, exit_from(filter.state, own, arc));
            let window = Window::new(filter, own, arc, medium, model);
            let inside = search_window(terrain, event, surface, window, leg == KINKED_LEG, tries.as_mut_slice());
            if (leg == KINKED_LEG) & (inside > MOST_AFTER_KINK) {
                break;
            }
            let mut count = 0usize;
            for step in 0..inside.min(MOST_TRIES) {
                let tried = tries[step];
                let hit = header.first_hit + terrain.measured.sources.get(tried as usize).anchor;
                tries[count] = tried;
                count += usize::cast_from((leg != KINKED_LEG) | (events.used[hit as usize] == 0u32));
            }
            let (after, best) = take_best(filter, all, tries.as_slice(), count, medium, heading, model);
            filter = after;
            if (inside > MOST_TRIES) & (best != NONE) {
                limited[event as usize].fetch_add(1u32);
            }
            slots.rows[(start + candidate.found_length) as usize] = best;
            let crossing = Crossing {
                leg,
                latest: filter.latest,
                surface,
                arc,
                must_hit: window.is_sure_to_hit(),
                found: best != NONE,
                evidence: filter.evidence,
                too_soft: is_too_soft(filter, model),
            };
            progress = cross_layer(&mut candidate, progress, crossing, tables.most_layers, model);
        }
        if leg == INWARD_LEG {
            turn_round(start, candidate.length, slots.rows);
        }
        if leg == KINKED_LEG {
            candidate = after_kinked_leg(slots.candidates.get(slot as usize), candidate, model);
        }
        slots.candidates.set(slot as usize, candidate);
    }
}

/// The arc to a track's next surface, and the index of that surface.
#[cube]
fn next_surface(surfaces: Records<'_, Surface>, state: TrackState, progress: Progress, heading: f32) -> (f32, u32) {
    let mut least_arc = UNREACHED.runtime();
    let mut next = 0u32;
    for index in 0..surfaces.count() as u32 {
        let surface = surfaces.get(index as usize);
        let arc = if surface.is_disk() {
            arc_to_disk(surface, state, progress.searched, heading)
        } else {
            arc_to_cylinder(surface, state, progress.searched, heading)
        };
        if is_next(index, arc, next, least_arc, progress.latest_surface) {
            least_arc = arc;
            next = index;
        }
    }
    (least_arc, next)
}

/// The filter after the best of its tries, and the index of that measurement; or the same filter and [`NONE`].
#[cube]
fn take_best(
    before: Filter,
    all: Records<'_, Measurement>,
    tries: &[u32],
    count: usize,
    medium: Medium,
    heading: f32,
    model: Model,
) -> (Filter, u32) {
    let mut filter = before;
    let mut best = NONE.runtime();
    let mut evidence = 0.0f32;
    for step in 0..count {
        let after = before.filtered(all.get(tries[step] as usize), medium, model);
        if is_better_try(evidence_if_ahead(before, after), tries[step], evidence, best) {
            filter = after;
            best = tries[step];
            evidence = after.evidence;
        }
    }
    if best != NONE {
        filter = filter.with_own_momentum(heading, model);
    }
    (filter, best)
}
