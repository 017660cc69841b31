//! Completes sixteen tracks at a time.

use ferreco_core::lanes::{Indices, LANES, Tile, lanes, load, tile};
use ferreco_core::prelude::Records;
use ferreco_core::scratch::grown_to;
use ferreco_core::simd::{Simd, simd};

use super::rules::*;
use crate::fit_model::{CandidateList, Source};
use crate::follow::cpu::{Approach, Terrain, WindowSearch, windows};
use crate::follow::rules::{INWARDS, turn_round};
use crate::kalman::cpu::{FilterTile, FitTile, Sequences};
use crate::kalman::rules::Medium;

#[derive(Clone, Debug, Default)]
pub struct Overlaps {
    /// The evidence of each of the present tries.
    evidence: Vec<f32>,
}

impl Overlaps {
    /// Replaces the `completed` candidates by the `chosen` ones of a list, with their further measurements.
    #[simd]
    pub fn complete<S: Simd>(
        &mut self,
        simd: S,
        terrain: Terrain,
        search: &mut WindowSearch,
        list: &CandidateList,
        chosen: &[u32],
        completed: &mut CandidateList,
    ) {
        let Terrain { fit, measurements, .. } = terrain;
        completed.reset(ROW_GROWTH as usize * list.stride);
        for start in (0..chosen.len()).step_by(LANES) {
            let indices = load(chosen, start);
            let count = LANES.min(chosen.len() - start);
            indices[..count].iter().for_each(|&index| completed.push(|_| list.all[index as usize]));
            let tracks = Sequences::of_candidates(list, &indices);
            let mut fits = FitTile::start(simd, fit, &measurements.all, &tracks, INWARDS);
            // The rows are filled from the outside in. This is how much of each is.
            let mut filled = [0; LANES];
            for step in 0..tracks.longest() {
                if step > 0 {
                    fits.advance(simd, fit, &measurements.all, &tracks, step, INWARDS);
                }
                let own = tracks.index_after(simd, [step; LANES], INWARDS);
                let active = lanes!(|lane| (lane < count) & (step < tracks.lengths[lane]));
                let layer = Layer { filters: &fits.filters, own, active, first_candidate: start };
                self.add_layer(simd, terrain, search, layer, &mut filled, completed);
            }
            for index in start..start + count {
                turn_round((index * completed.stride) as u32, completed.all[index].length, &mut completed.rows);
            }
        }
    }

    /// Writes each track's own measurement, and those kept beside it.
    #[inline(always)]
    fn add_layer<S: Simd>(
        &mut self,
        simd: S,
        terrain: Terrain,
        search: &mut WindowSearch,
        Layer { filters, own, active, first_candidate }: Layer,
        filled: &mut Indices,
        completed: &mut CandidateList,
    ) {
        let Terrain { fit, measurements, .. } = terrain;
        let (all, sources) = (&measurements.all[..], &measurements.sources[..]);
        // A given seed's measurements have no source.
        let own_sources: [Option<Source>; LANES] = lanes!(|lane| sources.get(own[lane] as usize).copied());
        let indices = lanes!(|lane| own_sources[lane].map_or(0, |source| source.surface));
        let surfaces = Tile::gather(simd, &measurements.surfaces, &indices);
        let media = tile!(|lane| Medium::empty(filters.at(lane).field_scale));
        let windows =
            windows(simd, filters, &tile!(|lane| thickened(surfaces.at(lane))), &[0.0; LANES], &media, fit.model);
        let searching = lanes!(|lane| active[lane] & own_sources[lane].is_some());
        let tries = search
            .find(simd, terrain, &windows, &indices, &searching, false)
            .retain(|lane, index| Some(sources[index as usize].sensor) != own_sources[lane].map(|own| own.sensor));
        let evidence = grown_to(&mut self.evidence, tries.indices.len() + LANES);
        for start in (0..tries.indices.len()).step_by(LANES) {
            let [_, after] = &tries.filter(simd, start, all, Approach { filters, media: &media, model: fit.model });
            evidence[start..start + LANES].copy_from_slice(&lanes!(|lane| after.at(lane).evidence));
        }
        let mut start = 0;
        for lane in (0..LANES).filter(|&lane| active[lane]) {
            let candidate = &mut completed.all[first_candidate + lane];
            let first = ((first_candidate + lane) * completed.stride) as u32 + filled[lane];
            completed.rows[first as usize] = own[lane];
            let mut end = first + 1;
            let count = tries.owners[start..].iter().take_while(|&&owner| owner == lane as u32).count() as u32;
            for step in 0..count {
                if has_room(*candidate, fit.most_layers as u32)
                    && is_kept(step, count, &tries.indices[start..], &evidence[start..], Records(sources))
                {
                    let index = tries.indices[start + step as usize];
                    insert_along(index, filters.at(lane).state.tangent, Records(all), first, end, &mut completed.rows);
                    candidate.length += 1;
                    end += 1;
                }
            }
            filled[lane] += end - first;
            start += count as usize;
        }
        search.limited += tries.crowded.count_ones();
    }
}

/// Sixteen tracks, each just after one of its own measurements.
struct Layer<'a> {
    filters: &'a FilterTile,
    own: Indices,
    active: [bool; LANES],
    /// The index of the first among the completed candidates.
    first_candidate: usize,
}
