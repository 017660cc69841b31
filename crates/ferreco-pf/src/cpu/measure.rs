//! Measures the clusters, and appends them to the result.

use ferreco_core::simd::{Simd, simd};

use super::lanes::{Lanes, lone_first, room};
use super::select::Selection;
use super::shares::Shares;
use crate::rules::{self, LANES, Place, Point, ShowerPlace, Totals};
use crate::{Clusters, Detector, Keep, Sharing};

#[inline(always)]
pub fn totals(hits: &Selection, seed: u32, entries: impl Iterator<Item = (u32, f32)>) -> Totals {
    let mut totals = Totals::new(seed);
    for (hit, fraction) in entries {
        totals.add(hit, hits.get(hit), fraction);
    }
    totals
}

/// The offset from the seed of the position that is corrected for the depth of the shower.
#[inline(always)]
pub fn shower_offset(
    detector: &Detector,
    hits: &Selection,
    seed: u32,
    entries: impl Iterator<Item = (u32, f32)> + Clone,
) -> Point {
    let (totals, axes) = (totals(hits, seed, entries.clone()), detector.axes.as_flattened());
    let (seed, leader) = (hits.get(seed).cell, hits.get(totals.leader).cell);
    let mut place = ShowerPlace::new(seed, leader, totals.energy(), axes, detector.crystal);
    for (hit, fraction) in entries {
        place.add(hits.get(hit), fraction, axes);
    }
    place.offset()
}

/// Finds the clusters' positions and depths.
#[derive(Debug, Default)]
pub struct Locator {
    /// By entry of the cores: first its fraction, then its weight.
    weights: Vec<f32>,
    significances: Vec<f32>,
    /// The clusters, the lone ones first. There may be more numbers.
    order: Vec<u32>,
    /// By cluster.
    pub places: Vec<(Point, f32)>,
}

impl Locator {
    #[inline(always)]
    pub fn locate(&mut self, detector: &Detector, hits: &Selection, shares: &Shares) {
        let (sharing, clusters, count) = (&detector.config.sharing, &shares.clusters[..], shares.cores.len());
        let [weights, significances] =
            [&mut self.weights, &mut self.significances].map(|values| room(values, count.next_multiple_of(LANES)));
        let (members, fractions) = shares.cores.slices(&(0..count));
        weights[..count].copy_from_slice(fractions);
        for (significance, &hit) in significances.iter_mut().zip(members) {
            *significance = hits.get(hit).significance();
        }
        weigh(weights, significances, sharing);
        self.places.resize(clusters.len(), Default::default());
        for &index in lone_first(&mut self.order, clusters.len(), |index| clusters[index].entries.len() == 1) {
            let cluster = &clusters[index as usize];
            let (seed, mut place) = (hits.get(cluster.seed).cell, Place::new());
            for (&hit, &weight) in members[cluster.core.clone()].iter().zip(&weights[cluster.core.clone()]) {
                place.add(weight, hits.get(hit).cell, seed);
            }
            let offset = if detector.config.correct_depth {
                shower_offset(detector, hits, cluster.seed, shares.entries.iter(&cluster.entries))
            } else {
                place.centroid.mean(sharing.least_position_weight)
            };
            self.places[index as usize] =
                (seed.position.plus(offset), place.depth(seed, sharing.least_position_weight));
        }
    }
}

/// Turns whole vectors of fractions into position weights.
#[inline(always)]
pub fn weigh(fractions: &mut [f32], significances: &[f32], sharing: &Sharing) {
    let least = sharing.least_position_fraction;
    for (stored, significances) in fractions.as_chunks_mut().0.iter_mut().zip(significances.as_chunks().0) {
        let (fractions, significances) = (Lanes(*stored), Lanes(*significances));
        *stored = Lanes::from_fn(|lane| rules::position_weight(fractions[lane], significances[lane], least)).0;
    }
}

/// Scratch space for writing.
#[derive(Debug, Default)]
pub struct Writer {
    locator: Locator,
    /// By cluster.
    sums: Vec<Totals>,
    /// By hit: its largest fraction so far.
    largest: Vec<f32>,
}

#[simd]
pub fn write<S: Simd>(
    _: S,
    writer: &mut Writer,
    detector: &Detector,
    hits: &Selection,
    shares: &Shares,
    result: &mut Clusters,
) {
    let (first, clusters) = (result.seed.len(), &shares.clusters);
    writer.locator.locate(detector, hits, shares);
    let (places, sums) = (&writer.locator.places, room(&mut writer.sums, clusters.len()));
    let mut end = result.fractions.len();
    result.cells.offsets.extend(clusters.iter().map(|cluster| {
        end += cluster.entries.len();
        end as u32
    }));
    result.cells.values.resize(end, 0);
    result.fractions.resize(end, 0.0);
    let (cells, fractions) = (&mut result.cells.values[..end], &mut result.fractions[..end]);
    for &index in &writer.locator.order[..clusters.len()] {
        let (cluster, mut next) = (&clusters[index as usize], result.cells.offsets[first + index as usize] as usize);
        let entries = shares.entries.iter(&cluster.entries).inspect(|&(hit, fraction)| {
            (cells[next], fractions[next]) = (hits.get(hit).cell.row, fraction);
            next += 1;
        });
        sums[index as usize] = totals(hits, cluster.seed, entries);
    }
    result.seed.extend(clusters.iter().map(|cluster| hits.get(cluster.seed).cell.row));
    result.energy.extend(sums.iter().map(|sums| sums.energy()));
    result.time.extend(sums.iter().map(|sums| sums.time()));
    if detector.config.has_time_error() {
        result.time_error.extend(sums.iter().map(|sums| sums.time_error()));
    }
    result.layer.extend(sums.iter().map(|sums| hits.get(sums.leader).cell.layer as u8));
    result.x.extend(places.iter().map(|(position, _)| position.x));
    result.y.extend(places.iter().map(|(position, _)| position.y));
    result.z.extend(places.iter().map(|(position, _)| position.z));
    result.depth.extend(places.iter().map(|(_, depth)| depth));
    let end = result.seed.len();
    result.eta.resize(end, 0.0);
    result.phi.resize(end, 0.0);
    let (x, y, z) = (&result.x[first..end], &result.y[first..end], &result.z[first..end]);
    let (eta, phi) = (&mut result.eta[first..end], &mut result.phi[first..end]);
    for index in 0..end - first {
        let position = Point { x: x[index], y: y[index], z: z[index] };
        (eta[index], phi[index]) = (rules::eta(position), rules::phi(position));
    }
    result.events.push(end as u32);
    if detector.config.keep.contains(&Keep::Leading) {
        writer.write_leading(hits, shares, result);
    }
}

impl Writer {
    fn write_leading(&mut self, hits: &Selection, shares: &Shares, result: &mut Clusters) {
        self.largest.clear();
        self.largest.resize(hits.count() as usize, 0.0);
        let first = result.leading.values.len();
        result.leading.push(std::iter::repeat_n(-1, hits.inputs));
        let leading = &mut result.leading.values[first..];
        for (number, cluster) in (0..).zip(&shares.clusters) {
            for (hit, fraction) in shares.entries.iter(&cluster.entries) {
                if fraction > self.largest[hit as usize] {
                    (self.largest[hit as usize], leading[hits.input(hit)]) = (fraction, number);
                }
            }
        }
    }
}
