//! Runs the filters of sixteen tracks on the measurements in their windows.
//!
//! One window may be empty while the next holds dozens, so the lanes are given to the tries and not to the tracks.

use ferreco_core::NONE;
use ferreco_core::lanes::{Indices, LANES, consecutive, gather_field, lanes, tile};
use ferreco_core::simd::Simd;
use std::hint::select_unpredictable;

use crate::fit_model::{Measurement, MeasurementTile, Model};
use crate::follow::rules::{evidence_if_ahead, is_better_try};
use crate::kalman::cpu::{FilterTile, MediumTile, filtered};

/// The measurements that sixteen tracks try, one track after another.
pub struct Tries<'a> {
    pub indices: &'a mut [u32],
    /// The lane of the track that tries each.
    pub owners: &'a mut [u32],
    /// A bit for each track whose window held more.
    pub crowded: u16,
}

/// Sixteen tracks on their way to a surface.
#[derive(Clone, Copy)]
pub struct Approach<'a> {
    pub filters: &'a FilterTile,
    pub media: &'a MediumTile,
    pub model: Model,
}

impl Tries<'_> {
    /// Keeps those that pass a test, which is given the lane and the index of each.
    #[inline(always)]
    pub fn retain(self, keeps: impl Fn(usize, u32) -> bool) -> Self {
        let Self { indices, owners, crowded } = self;
        let mut kept = 0;
        for entry in 0..indices.len() {
            indices[kept] = indices[entry];
            owners[kept] = owners[entry];
            kept += usize::from(keeps(owners[entry] as usize, indices[entry]));
        }
        Self { indices: &mut indices[..kept], owners: &mut owners[..kept], crowded }
    }

    /// The filters before and after each of the sixteen tries from `start` on.
    #[inline(always)]
    pub fn filter<S: Simd>(&self, simd: S, start: usize, all: &[Measurement], tracks: Approach) -> [FilterTile; 2] {
        let entries = consecutive(start, self.indices.len());
        let owners = gather_field(simd, self.owners, &entries, |&owner| owner);
        let before = tracks.filters.permuted(simd, &owners);
        let tried = MeasurementTile::gather(simd, all, &gather_field(simd, self.indices, &entries, |&index| index));
        let after = filtered(simd, &before, &tried, &tracks.media.permuted(simd, &owners), tracks.model);
        [before, after]
    }

    /// Each filter after the best of its tries, and that measurement; or the same filter and [`NONE`].
    #[inline(always)]
    pub fn best<S: Simd>(&self, simd: S, all: &[Measurement], tracks: Approach, heading: f32) -> (FilterTile, Indices) {
        let mut filters = *tracks.filters;
        let mut best = [NONE; LANES];
        let mut best_evidence = [0.0; LANES];
        for start in (0..self.indices.len()).step_by(LANES) {
            let [before, after] = &self.filter(simd, start, all, tracks);
            let evidence = lanes!(|lane| evidence_if_ahead(before.at(lane), after.at(lane)));
            let mut winners = [NONE; LANES];
            for (lane, (&tried, &owner)) in (0..LANES).zip(self.indices[start..].iter().zip(&self.owners[start..])) {
                let owner = owner as usize % LANES;
                let better = is_better_try(evidence[lane], tried, best_evidence[owner], best[owner]);
                best[owner] = select_unpredictable(better, tried, best[owner]);
                best_evidence[owner] = select_unpredictable(better, evidence[lane], best_evidence[owner]);
                winners[owner] = select_unpredictable(better, lane as u32, winners[owner]);
            }
            let returned = after.permuted(simd, &lanes!(|lane| winners[lane] % LANES as u32));
            filters.replace_where(simd, &returned, lanes!(|lane| winners[lane] != NONE));
        }
        let renewed = tile!(|lane| filters.at(lane).with_own_momentum(heading, tracks.model));
        filters.replace_where(simd, &renewed, lanes!(|lane| best[lane] != NONE));
        (filters, best)
    }
}
