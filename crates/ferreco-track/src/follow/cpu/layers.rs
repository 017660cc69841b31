//! Takes sixteen tracks across one more layer.

use ferreco_core::NONE;
use ferreco_core::lanes::{LANES, Tile, lanes, set_bits, tile};
use ferreco_core::prelude::*;
use ferreco_core::simd::{Simd, simd};

use super::search::{WindowSearch, WindowTile};
use crate::fit_model::{Candidate, CandidateList, Model, Surface};
use crate::follow::cpu::{Approach, Terrain};
use crate::follow::rules::*;
use crate::kalman::cpu::{FilterTile, MediumTile, media_between};

/// Sixteen tracks between two layers. Their filters are kept apart, since each step makes those anew.
pub struct Tracks {
    pub candidates: Tile<Candidate, { size_of::<Candidate>() / 4 }>,
    pub progress: Tile<Progress, { size_of::<Progress>() / 4 }>,
    /// How many of the lanes hold a track.
    pub count: usize,
}

/// The surface that a track crosses next, and the arc to it.
#[rule(pod)]
pub struct Target {
    pub surface: u32,
    pub arc: f32,
}

/// Searches each track's target, and books what is found in its candidate. Gives the filters after that.
#[simd]
#[inline(never)]
pub fn cross_next_layer<S: Simd>(
    simd: S,
    terrain: Terrain,
    search: &mut WindowSearch,
    list: &mut CandidateList,
    leg: u32,
    (filters, targets): (&FilterTile, &Tile<Target, 2>),
    Tracks { candidates, progress, count }: &mut Tracks,
) -> FilterTile {
    let Terrain { fit, measurements, used, .. } = terrain;
    let model = fit.model;
    let heading = heading_of(leg);
    let active = lanes!(|lane| lane < *count);
    let arcs = lanes!(|lane| if active[lane] { targets.at(lane).arc } else { 0.0 });
    let next = lanes!(|lane| if active[lane] { targets.at(lane).surface } else { 0 });
    let surfaces = Tile::gather(simd, &measurements.surfaces, &next);
    let exits = tile!(|lane| exit_from(filters.at(lane).state, surfaces.at(lane), arcs[lane]));
    let media = media_between(simd, fit, filters, &exits);
    let windows = windows(simd, filters, &surfaces, &arcs, &media, model);
    let mut tries = search.find(simd, terrain, &windows, &next, &active, leg == KINKED_LEG);
    if leg == KINKED_LEG {
        tries = tries.retain(|_, index| !used[measurements.sources[index as usize].anchor as usize]);
    }
    let (after, best) = tries.best(simd, &measurements.all, Approach { filters, media: &media, model }, heading);
    // If none of the nearest has any evidence, then nothing was lost with those further off.
    let crowded = tries.crowded;
    search.limited += set_bits(crowded.into()).filter(|&lane| best[lane] != NONE).count() as u32;
    for lane in 0..LANES.min(*count) {
        let row = progress.at(lane).candidate as usize * list.stride;
        list.rows[row + candidates.at(lane).found_length as usize] = best[lane];
    }
    let most_layers = fit.most_layers as u32;
    for lane in 0..LANES {
        let crossing = Crossing {
            leg,
            latest: after.at(lane).latest,
            surface: next[lane],
            arc: if leg == KINKED_LEG && u32::from(crowded) >> lane as u32 & 1 == 1 { UNREACHED } else { arcs[lane] },
            must_hit: windows.at(lane).is_sure_to_hit(),
            found: best[lane] != NONE,
            evidence: after.at(lane).evidence,
            too_soft: is_too_soft(after.at(lane), model),
        };
        let mut candidate = candidates.at(lane);
        progress.set(lane, cross_layer(&mut candidate, progress.at(lane), crossing, most_layers, model));
        candidates.set(lane, candidate);
    }
    after
}

/// The window of each track on a surface that is an arc ahead.
#[simd]
#[inline(never)]
pub fn windows<S: Simd>(
    _simd: S,
    filters: &FilterTile,
    surfaces: &Tile<Surface, 8>,
    arcs: &[f32; LANES],
    media: &MediumTile,
    model: Model,
) -> WindowTile {
    tile!(|lane| Window::new(filters.at(lane), surfaces.at(lane), arcs[lane], media.at(lane), model))
}

/// The target of each track. Its arc is [`UNREACHED`] if there is none, or if the track has ended.
#[simd]
#[inline(never)]
pub fn targets<S: Simd>(
    _simd: S,
    surfaces: &[Surface],
    filters: &FilterTile,
    Tracks { progress, count, .. }: &Tracks,
    heading: f32,
) -> Tile<Target, 2> {
    let searched = lanes!(|lane| if lane < *count { progress.at(lane).searched } else { UNREACHED });
    let latest = lanes!(|lane| progress.at(lane).latest_surface);
    let any =
        |flags: [bool; LANES]| lanes!(|lane| u32::from(flags[lane])).into_iter().fold(0, |any, one| any | one) > 0;
    let state = |lane: usize| filters.at(lane).state;
    let radii = lanes!(|lane| state(lane).position.radius());
    let mut least_arcs = [UNREACHED; LANES];
    let mut next = [0; LANES];
    // Most surfaces are ruled out for all the tracks by a quick test, and more so once a near one has been found.
    for step in 0..surfaces.len() {
        let index = if heading == OUTWARDS { step } else { surfaces.len() - 1 - step };
        let surface = surfaces[index];
        let arcs = if surface.is_disk() {
            let arcs = lanes!(|lane| arc_to_plane(surface, state(lane)));
            let is_sooner = lanes!(|lane| (arcs[lane] > searched[lane]) & (arcs[lane] <= least_arcs[lane]));
            if !any(lanes!(|lane| is_sooner[lane] & may_hit(surface, state(lane), radii[lane], arcs[lane]))) {
                continue;
            }
            lanes!(|lane| arc_to_disk(surface, state(lane), searched[lane], heading))
        } else {
            let is_near = lanes!(|lane| may_be_within(surface, radii[lane], heading, least_arcs[lane]));
            if !any(lanes!(|lane| is_near[lane] & (searched[lane] < UNREACHED))) {
                continue;
            }
            lanes!(|lane| arc_to_cylinder(surface, state(lane), searched[lane], heading))
        };
        for lane in 0..LANES {
            let sooner = is_next(index as u32, arcs[lane], next[lane], least_arcs[lane], latest[lane]);
            least_arcs[lane] = if sooner { arcs[lane] } else { least_arcs[lane] };
            next[lane] = if sooner { index as u32 } else { next[lane] };
        }
    }
    tile!(|lane| Target { surface: next[lane], arc: least_arcs[lane] })
}
