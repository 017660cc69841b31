//! Kinematics and moments.

use ferreco_core::simd::{Level, dispatch, prefetch};
use ferreco_core::{Jagged, StageClock};

use super::Found;
use super::lanes::{BySampling, finish, lane, sum_cells};

use crate::moments::place::CENTER_LAMBDA;
use crate::rules::cell::{Member, Site};
use crate::rules::sampling::{self, Flow};
use crate::rules::sums::{self, LANES};
use crate::rules::values::{self, CENTER_ETA, CENTER_PHI, TOTALS, VALUES};
use crate::rules::{Lane, at, face, key_tie};
use crate::{Clusters, Detector, Moment, SAMPLING_VALUES};

/// A cluster's values in one sampling.
#[derive(Clone, Copy, Debug)]
pub struct LayerValues {
    pub sampling: u16,
    pub cells: u32,
    pub energy: f64,
    pub values: [f32; SAMPLING_VALUES.len()],
}

/// The results, by each cluster's place.
#[derive(Debug, Default)]
pub struct Measures {
    /// Tables of [`LANES`] clusters each.
    values: Vec<[f32; VALUES * LANES]>,
    pub layers: Jagged<LayerValues>,
    sorted_layers: Vec<LayerValues>,
    by_sampling: BySampling,
}

impl Measures {
    #[inline(always)]
    pub fn value(&self, place: usize, quantity: usize) -> f32 {
        self.values[place / LANES][at(lane(place % LANES), quantity)]
    }

    pub fn set_value(&mut self, place: usize, quantity: usize, value: f32) {
        self.values[place / LANES][at(lane(place % LANES), quantity)] = value;
    }

    pub(super) fn measure(&mut self, level: Level, detector: &Detector, found: &Found, clock: &mut StageClock) {
        let groups = found.clusters.len().div_ceil(LANES);

        self.values.resize(groups, [0.0; VALUES * LANES]);
        self.by_sampling.cover(detector.samplings());
        self.layers.clear();
        self.sum_clusters(level, detector, found);
        clock.lap("moments");
        if detector.computes(Moment::CENTER_LAMBDA) {
            self.find_depths(detector, found.clusters.len());
        }
        clock.lap("depth");
    }

    fn sum_clusters(&mut self, level: Level, detector: &Detector, found: &Found) {
        let (with, sites, totals) = (detector.parameters, &detector.sites[..], &mut [0.0; TOTALS * LANES]);
        let members_of =
            |place: usize| found.clusters.get(place).map_or(&[][..], |cluster| &found.members[cluster.range()]);
        for (place, cluster) in found.clusters.iter().enumerate() {
            members_of(place + 1).iter().for_each(|member| prefetch(sites, member.cell as usize));
            let (members, seed, lane) = (members_of(place), sites[cluster.seed as usize], lane(place % LANES));
            let peaks = dispatch!(level, simd => sum_cells(simd, members, detector, &seed, &mut self.by_sampling, totals, lane.lane));
            let (flow, layer_peaks) = self.add_layers(members, seed, sites);
            values::set_outline(totals, lane, seed, flow, layer_peaks);
            for (which, key) in [peaks.largest, peaks.second].into_iter().enumerate() {
                let member = members[key_tie(key) as usize];
                values::set_core(
                    totals,
                    lane,
                    which,
                    key,
                    sums::counted_energy(member, with),
                    sites[member.cell as usize],
                );
            }
            let values = &mut self.values[place / LANES];
            values::put_most_significant(values, lane, peaks.significant);
            if lane.lane == LANES - 1 || place == found.clusters.len() - 1 {
                dispatch!(level, simd => finish(simd, values, totals, with, !detector.config().moments.is_empty()));
            }
        }
    }

    /// Appends the layers of the cluster that was just summed, and gives their flow and the sum of their peaks.
    fn add_layers(&mut self, members: &[Member], seed: Site, sites: &[Site]) -> (Flow, f64) {
        let (mut flow, mut peaks) = (Flow::default(), 0.0);
        for (sampling, layer) in self.by_sampling.drain() {
            let (peak, mut values) = (sites[members[key_tie(layer.peak) as usize].cell as usize], [0.0; _]);
            sampling::put_layer(&mut values, Lane { lane: 0, lanes: 1 }, layer, peak, seed);
            self.layers.values.push(LayerValues { sampling, cells: layer.cells, energy: layer.flow.energy, values });
            (flow, peaks) = (sampling::add_flow(flow, layer.flow), peaks + layer.largest);
        }
        self.layers.end_row();
        (flow, peaks)
    }

    fn find_depths(&mut self, detector: &Detector, clusters: usize) {
        let faces = detector.faces.view();
        let bins = (0..clusters).filter_map(|place| {
            let (eta, phi) = (self.value(place, CENTER_ETA), self.value(place, CENTER_PHI));
            faces.grids.0.iter().find(|&&grid| face::covers(grid, eta)).map(|&grid| face::bin_of(grid, eta, phi))
        });
        bins.clone().for_each(|bin| prefetch(faces.bins, bin));
        for first in bins.map(|bin| faces.bins[bin] as usize) {
            [first, first + 3, first + 6].into_iter().for_each(|patch| prefetch(faces.patches.0, patch));
        }
        for place in 0..clusters {
            self.set_value(place, CENTER_LAMBDA, face::depth(&faces, &self.values[place / LANES], lane(place % LANES)));
        }
    }

    pub(super) fn write_layers(
        &mut self,
        places: impl Iterator<Item = usize>,
        with_values: bool,
        result: &mut Clusters,
    ) {
        let first = result.samplings.values.len();
        self.sorted_layers.clear();
        for place in places {
            self.sorted_layers.extend_from_slice(&self.layers[place]);
            result.samplings.offsets.push((first + self.sorted_layers.len()) as u32);
        }
        let layers = self.sorted_layers.iter();
        result.samplings.values.extend(layers.clone().map(|layer| layer.sampling));
        result.sampling_cells.extend(layers.clone().map(|layer| layer.cells));
        for (which, column) in result.sampling_values.iter_mut().enumerate().filter(|_| with_values) {
            column.extend(layers.clone().map(|layer| layer.values[which]));
        }
    }
}
