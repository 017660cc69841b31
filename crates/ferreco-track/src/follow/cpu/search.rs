//! Lists the measurements inside sixteen windows at a time.

use fearless_simd::prelude::*;
use fearless_simd::{f32x16, u32x16};
use ferreco_core::lanes::{Indices, LANES, RecordColumns, Tile, compress, first_lanes, lanes, load, tile};
use ferreco_core::scratch::ScratchList;
use ferreco_core::simd::{prefetch, simd};

use super::{Terrain, Tries};
use crate::bins::cpu::Bins;
use crate::bins::rules::{BinRange, Entries};
use crate::fit_model::{Measurement, MeasurementTile};
use crate::follow::rules::*;

pub type WindowTile = Tile<Window, { size_of::<Window>() / 4 }>;

#[derive(Clone, Debug, Default)]
pub struct WindowSearch {
    /// The number of times that a track had to choose in a window that held more measurements than are tried.
    pub limited: u32,
    /// One for each entry of the bins.
    footprints: RecordColumns<Footprint, 8>,
    inside: InsideWindows,
}

/// The measurements inside some windows, one window after another.
#[derive(Clone, Debug, Default)]
struct InsideWindows {
    indices: ScratchList<u32>,
    /// The lane of the window that each is in.
    owners: ScratchList<u32>,
    /// The bits of their distances, which are ordered as the distances are.
    distances: ScratchList<u32>,
    by_distance: Vec<(u32, u32)>,
}

impl WindowSearch {
    /// Starts an event, whose measurements are `all`.
    #[simd]
    pub fn fill<S: Simd>(&mut self, simd: S, bins: &Bins, all: &[Measurement]) {
        let count = bins.all.values.len();
        self.limited = 0;
        self.footprints.reset(count);
        for start in (0..count).step_by(LANES) {
            let indices = load(&bins.all.values, start);
            let gathered = MeasurementTile::gather(simd, all, &indices);
            self.footprints.push(&tile!(|lane| footprint(gathered.at(lane), indices[lane])), count - start);
        }
    }

    /// Lists the measurements to try in the window of each track that is `active`: the nearest, if there are too many,
    /// but none if the tracks are `kinked`.
    #[simd]
    #[inline(never)]
    pub fn find<S: Simd>(
        &mut self,
        simd: S,
        Terrain { bins, measurements, .. }: Terrain,
        windows: &WindowTile,
        surfaces: &Indices,
        active: &[bool; LANES],
        kinked: bool,
    ) -> Tries<'_> {
        // All the entries are found before any is read, so that their loads overlap.
        let ranges: Tile<BinRange, 2> = tile!(|lane| windows.at(lane).bins(bins.per_surface));
        let mut entries = [Entries::default(); LANES];
        for lane in (0..LANES).filter(|&lane| active[lane]) {
            entries[lane] = bins.entries(surfaces[lane], ranges.at(lane));
            self.footprints.prefetch(entries[lane].start as usize);
        }
        let inside = &mut self.inside;
        inside.indices.clear();
        inside.owners.clear();
        inside.distances.clear();
        let mut crowded = 0;
        for lane in 0..LANES {
            let start = inside.indices.count();
            let window = windows.at(lane);
            let most = start + if kinked { MOST_AFTER_KINK } else { MOST_TRIES };
            entries[lane].in_tiles(
                #[inline(always)]
                |first, count| {
                    if !kinked || inside.indices.count() <= most {
                        inside.add(simd, lane, window, &self.footprints.tile(first), count)
                    }
                },
            );
            if inside.indices.count() > most {
                if kinked {
                    inside.truncate(start)
                } else {
                    inside.keep_nearest(start)
                }
                crowded |= 1 << lane;
            }
        }
        let indices = inside.indices.items_mut();
        indices.iter().for_each(|&index| prefetch(&measurements.all, index as usize));
        Tries { indices, owners: inside.owners.items_mut(), crowded }
    }
}

impl InsideWindows {
    /// Appends those of the first `count` footprints that are inside a window.
    #[inline(always)]
    fn add<S: Simd>(&mut self, simd: S, owner: usize, window: Window, footprints: &Tile<Footprint, 8>, count: usize) {
        let distances = f32x16::from_slice(simd, &lanes!(|lane| window.distance(footprints.at(lane))));
        let indices = u32x16::from_slice(simd, &lanes!(|lane| footprints.at(lane).index));
        let inside = distances.simd_lt(WINDOW_EDGE) & first_lanes(simd, count);
        compress(simd, distances.bitcast(), inside, self.distances.spare(LANES));
        compress(simd, indices, inside, self.indices.spare(LANES));
        self.owners.spare(LANES)[..LANES].fill(owner as u32);
        let kept = inside.to_bitmask().count_ones() as usize;
        self.distances.keep(kept);
        self.indices.keep(kept);
        self.owners.keep(kept);
    }

    /// Keeps only the nearest [`MOST_TRIES`] of the last window's measurements, which begin at `start`.
    #[cold]
    fn keep_nearest(&mut self, start: usize) {
        let indices = &mut self.indices.items_mut()[start..];
        self.by_distance.clear();
        self.by_distance.extend(self.distances.items()[start..].iter().copied().zip(indices.iter().copied()));
        self.by_distance.select_nth_unstable(MOST_TRIES);
        indices.iter_mut().zip(&self.by_distance).for_each(|(index, &(_, nearer))| *index = nearer);
        self.truncate(start + MOST_TRIES);
    }

    #[inline(always)]
    fn truncate(&mut self, count: usize) {
        self.indices.truncate(count);
        self.owners.truncate(count);
        self.distances.truncate(count);
    }
}
