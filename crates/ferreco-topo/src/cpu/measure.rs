//! Kinematics and moments. The sums run on vectors of one cluster's cells, and the rest on vectors of clusters.

use ferreco_core::simd::{Level, Simd, dispatch, simd};
use ferreco_core::{Jagged, StageClock};

use super::Found;
use crate::moments::place::CENTER_LAMBDA;
use crate::rules::cell::{self, Member, Site};
use crate::rules::sampling::{self, Flow, Layer};
use crate::rules::sums::{self, LANES, Peaks, SUMS};
use crate::rules::values::{self, CENTER_ETA, CENTER_PHI, TOTALS, VALUES};
use crate::rules::{Lane, Parameters, at, face, key_tie};
use crate::{Clusters, Detector, Moment, SAMPLING_VALUES};

/// A cluster's values in one sampling.
#[derive(Clone, Copy, Debug)]
pub struct LayerValues {
    pub sampling: u16,
    pub cells: u32,
    pub energy: f64,
    pub values: [f32; SAMPLING_VALUES.len()],
}

/// What the perimeter needs of a member's site.
#[derive(Clone, Copy, Debug, Default)]
pub struct Footprint {
    pub stencil: u32,
    pub traits: u32,
}

/// The results, by each cluster's place.
#[derive(Debug, Default)]
pub struct Measures {
    /// Tables for [`LANES`] clusters each.
    totals: Vec<[f64; TOTALS * LANES]>,
    values: Vec<[f32; VALUES * LANES]>,
    pub layers: Jagged<LayerValues>,
    /// By member.
    pub footprints: Vec<Footprint>,
    // For the cluster at hand: its cells, its samplings, and its sums by sampling.
    blocks: Vec<Block>,
    samplings: Vec<u16>,
    by_sampling: Vec<Layer>,
}

fn lane(lane: usize) -> Lane {
    Lane { lane, lanes: LANES }
}

/// The members and sites of [`LANES`] cells, field by field.
#[derive(Clone, Copy, Debug, Default)]
#[repr(align(32))]
struct Block {
    floats: [[f32; LANES]; 10],
    traits: [u32; LANES],
    readout: [u32; LANES],
}

impl Block {
    #[inline(always)]
    fn set(&mut self, lane: usize, member: &Member, site: &Site) {
        let Site { x, y, z, eta, phi, volume, traits, .. } = *site;
        let Member { weight, energy, time, sigma, readout, .. } = *member;
        let floats = [x, y, z, eta, phi, volume, weight, energy, time, sigma];
        self.floats.iter_mut().zip(floats).for_each(|(field, value)| field[lane] = value);
        (self.traits[lane], self.readout[lane]) = (traits, readout);
    }

    #[inline(always)]
    fn get(&self, lane: usize) -> (Member, Site) {
        let [x, y, z, eta, phi, volume, weight, energy, time, sigma] = &self.floats;
        let (traits, readout) = (self.traits[lane], self.readout[lane]);
        (
            Member {
                cell: 0,
                weight: weight[lane],
                energy: energy[lane],
                time: time[lane],
                sigma: sigma[lane],
                readout,
            },
            Site {
                x: x[lane],
                y: y[lane],
                z: z[lane],
                eta: eta[lane],
                phi: phi[lane],
                volume: volume[lane],
                traits,
                stencil: 0,
            },
        )
    }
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
        self.totals.resize(groups, [0.0; TOTALS * LANES]);
        self.values.resize(groups, [0.0; VALUES * LANES]);
        self.footprints.resize(found.members.len(), Footprint::default());
        self.by_sampling.resize(detector.samplings(), Layer::default());
        self.layers.clear();
        dispatch!(level, simd => sum_clusters(simd, self, detector, found));
        clock.lap("sums");
        let has_shape = !detector.config().moments.is_empty();
        for (values, totals) in self.values.iter_mut().zip(&self.totals) {
            dispatch!(level, simd => finish(simd, values, totals, detector.parameters, has_shape));
        }
        if detector.computes(Moment::CENTER_LAMBDA) {
            (0..found.clusters.len())
                .for_each(|place| self.set_value(place, CENTER_LAMBDA, self.depth(place, detector)));
        }
        clock.lap("moments");
    }

    #[inline(always)]
    fn load(&mut self, members: &[Member], start: usize, sites: &[Site]) {
        let blocks = members.len().div_ceil(LANES);
        if self.blocks.len() < blocks {
            self.blocks.resize(blocks, Block::default());
        }
        self.blocks[blocks - 1] = Block::default();
        for (place, (member, footprint)) in members.iter().zip(&mut self.footprints[start..]).enumerate() {
            let site = &sites[member.cell as usize];
            self.blocks[place / LANES].set(place % LANES, member, site);
            *footprint = Footprint { stencil: site.stencil, traits: site.traits };
        }
    }

    /// Appends a cluster's layers, and gives their flow and the sum of their largest energies.
    #[inline(always)]
    fn sum_layers(&mut self, members: &[Member], seed: Site, detector: &Detector) -> (Flow, f64) {
        let site_at = |place: usize| detector.sites[members[place].cell as usize];
        let mut place = 0;
        while place < members.len() {
            let sampling = cell::sampling(site_at(place).traits);
            let mut layer = self.by_sampling[sampling as usize];
            self.samplings.extend((layer.cells == 0).then_some(sampling as u16));
            while place < members.len() && cell::sampling(site_at(place).traits) == sampling {
                let flow = sampling::cell_flow(members[place], site_at(place), seed);
                let counted = sums::counted_energy(members[place], detector.parameters);
                layer = sampling::add_layer(layer, sampling::cell_layer(flow, counted, place as u32));
                place += 1;
            }
            self.by_sampling[sampling as usize] = layer;
        }
        self.samplings.sort_unstable();
        let (mut flow, mut peaks) = (Flow::default(), 0.0);
        for sampling in self.samplings.drain(..) {
            let (layer, mut values) = (std::mem::take(&mut self.by_sampling[usize::from(sampling)]), [0.0; _]);
            sampling::put_layer(
                &mut values,
                Lane { lane: 0, lanes: 1 },
                layer,
                site_at(key_tie(layer.peak) as usize),
                seed,
            );
            self.layers.values.push(LayerValues { sampling, cells: layer.cells, energy: layer.flow.energy, values });
            (flow, peaks) = (sampling::add_flow(flow, layer.flow), peaks + layer.largest);
        }
        self.layers.end_row();
        (flow, peaks)
    }

    fn depth(&self, place: usize, detector: &Detector) -> f32 {
        let (eta, phi) = (self.value(place, CENTER_ETA), self.value(place, CENTER_PHI));
        for &grid in detector.faces.grids.iter().filter(|&&grid| face::covers(grid, eta)) {
            let (mut least, mut front_mm) = (face::MISSED, 0.0);
            for &patch in &detector.faces.bins[face::bin_of(grid, eta, phi)] {
                let remoteness = face::remoteness(patch, eta, phi);
                (least, front_mm) = if remoteness < least { (remoteness, patch.front_mm) } else { (least, front_mm) };
            }
            if least < face::MISSED {
                return face::depth(&self.values[place / LANES], lane(place % LANES), front_mm, grid.barrel);
            }
        }
        0.0
    }

    pub(super) fn write_layers(&self, places: impl Iterator<Item = usize>, with_values: bool, result: &mut Clusters) {
        for layers in places.map(|place| &self.layers[place]) {
            result.samplings.push(layers.iter().map(|layer| layer.sampling));
            result.sampling_cells.extend(layers.iter().map(|layer| layer.cells));
            for (which, column) in result.sampling_values.iter_mut().enumerate().filter(|_| with_values) {
                column.extend(layers.iter().map(|layer| layer.values[which]));
            }
        }
    }
}

#[simd]
fn sum_clusters<S: Simd>(simd: S, measures: &mut Measures, detector: &Detector, found: &Found) {
    let with = detector.parameters;
    for (place, cluster) in found.clusters.iter().enumerate() {
        let (members, seed) = (&found.members[cluster.range()], detector.sites[cluster.seed as usize]);
        measures.load(members, cluster.start as usize, &detector.sites);
        let (flow, layer_peaks) = measures.sum_layers(members, seed, detector);
        let (totals, lane) = (&mut measures.totals[place / LANES], lane(place % LANES));
        let peaks = sum_cells(simd, &measures.blocks[..members.len().div_ceil(LANES)], seed, with, totals, lane.lane);
        values::set_outline(totals, lane, seed, flow, layer_peaks);
        for (which, key) in [peaks.largest, peaks.second].into_iter().enumerate() {
            let member = members[key_tie(key) as usize];
            values::set_core(
                totals,
                lane,
                which,
                key,
                sums::counted_energy(member, with),
                detector.sites[member.cell as usize],
            );
        }
        values::put_most_significant(&mut measures.values[place / LANES], lane, peaks.significant);
    }
}

#[simd]
fn sum_cells<S: Simd>(
    _: S,
    blocks: &[Block],
    seed: Site,
    with: Parameters,
    totals: &mut [f64; TOTALS * LANES],
    column: usize,
) -> Peaks {
    let mut partial = [0.0; SUMS * LANES];
    let [mut largest, mut second, mut significant] = [[0; LANES]; 3];
    for (block, first) in blocks.iter().zip((0..).step_by(LANES)) {
        for i in 0..LANES {
            let (member, site) = block.get(i);
            sums::add_cell(&mut partial, lane(i), member, site, seed, with);
            let so_far = Peaks { largest: largest[i], second: second[i], significant: significant[i] };
            let peaks = sums::combine(so_far, sums::cell_peaks(member, site, first + i as u32, with));
            (largest[i], second[i], significant[i]) = (peaks.largest, peaks.second, peaks.significant);
        }
    }
    for quantity in 0..SUMS {
        totals[at(lane(column % LANES), quantity)] = sums::total(&partial, quantity * LANES);
    }
    let peaks = (0..LANES).map(|i| Peaks { largest: largest[i], second: second[i], significant: significant[i] });
    peaks.fold(Peaks::default(), sums::combine)
}

#[simd]
fn finish<S: Simd>(
    _: S,
    values: &mut [f32; VALUES * LANES],
    totals: &[f64; TOTALS * LANES],
    with: Parameters,
    has_shape: bool,
) {
    for i in 0..LANES {
        values::put_scalars(values, totals, lane(i), with);
    }
    if has_shape {
        for i in 0..LANES {
            values::put_shape(values, totals, lane(i), with);
        }
    }
}
