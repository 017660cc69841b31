//! Shares the energy of each topo-cluster among its seeds.

use ferreco_core::Invalid;
use ferreco_core::math::max;
use ferreco_core::simd::{Simd, simd};

use super::connect::{TopoCluster, TopoClusters};
use super::lanes::{Lanes, room};
use super::layout::{Layout, MOST_PAIRS};
use super::measure;
use super::select::Selection;
use super::shares::{Cluster, Shares};
use crate::rules::{self, Centroid, LANES, Point};
use crate::{Detector, Sharing};

/// A cluster as the fit has it.
#[derive(Clone, Copy, Debug)]
struct Estimate {
    /// From the topo-cluster's first seed.
    centre: Point,
    energy: f32,
    /// From its own seed.
    offset: Point,
    /// The offset whose changes decide when the fit stops: the same, unless it is corrected for depth.
    watched: Point,
}

/// The fit of one topo-cluster.
#[derive(Debug, Default)]
pub struct Fit {
    layout: Layout,
    estimates: Vec<Estimate>,
    /// By pair: the profiles, which a pass then turns into fractions.
    fractions: Vec<Lanes>,
    /// By pull: first its fraction, then its weight.
    weights: Vec<f32>,
}

#[simd]
pub fn share<S: Simd>(
    simd: S,
    fit: &mut Fit,
    detector: &Detector,
    hits: &Selection,
    topos: &TopoClusters,
    shares: &mut Shares,
) -> Result<(), Invalid> {
    shares.truncate(0);
    shares.clusters.resize(topos.seeds.len(), Cluster::default());
    let mut pairs_left = MOST_PAIRS;
    for topo in topos.iter() {
        if is_settled(detector, hits, topo) {
            let start = shares.len();
            topo.hits.iter().for_each(|&hit| shares.push(hit, 1.0));
            let (seed, entries) = (topo.seeds[0], start..shares.len());
            shares.clusters[topos.cluster_of[seed as usize] as usize] =
                Cluster { seed, core: entries.clone(), entries };
            continue;
        }
        fit.layout.arrange(simd, detector, hits, topo, pairs_left)?;
        pairs_left -= fit.layout.pairs.len();
        iterate(simd, fit, detector, hits, topo, shares);
        for (index, &seed) in topo.seeds.iter().enumerate() {
            let cluster = fit.report(simd, &detector.config.sharing, index, seed, shares);
            shares.clusters[topos.cluster_of[seed as usize] as usize] = cluster;
        }
    }
    Ok(())
}

/// Whether the fit is sure to give all of every hit to a single seed.
#[inline(always)]
fn is_settled(detector: &Detector, hits: &Selection, topo: TopoCluster) -> bool {
    let &[seed] = topo.seeds else { return false };
    let (seed, mut radius_squared, mut least_total) = (hits.get(seed), 0.0, 0.0);
    for &hit in topo.hits {
        let cell = hits.get(hit).cell;
        radius_squared = max(cell.position.distance_squared(seed.cell.position), radius_squared);
        least_total = max(cell.least_total, least_total);
    }
    detector.shower(seed.cell).surely_owns(seed.energy, radius_squared, least_total)
}

/// Runs the passes, and leaves the fractions of the last one.
#[simd]
fn iterate<S: Simd>(
    simd: S,
    fit: &mut Fit,
    detector: &Detector,
    hits: &Selection,
    topo: TopoCluster,
    shares: &mut Shares,
) {
    let config = &detector.config;
    fit.estimates.clear();
    for (&seed, fixed) in topo.seeds.iter().zip(&fit.layout.seeds) {
        let alone = [(seed, 1.0)].into_iter();
        let watched =
            if config.correct_depth { measure::shower_offset(detector, hits, seed, alone) } else { Point::default() };
        fit.estimates.push(Estimate {
            centre: fixed.anchor,
            energy: hits.get(seed).energy,
            offset: Point::default(),
            watched,
        });
    }
    room(&mut fit.fractions, fit.layout.pairs.len());
    // Whole vectors of weights are computed at once.
    let padded = fit.layout.pulls.len().next_multiple_of(LANES);
    fit.layout.significances.resize(padded, 0.0);
    fit.weights.resize(padded, 0.0);
    for pass in 1..=config.max_passes {
        fit.lay_claims();
        fit.divide_hits(simd);
        if pass == config.max_passes {
            break;
        }
        fit.move_clusters(&config.sharing);
        let mut moving = false;
        for index in 0..topo.seeds.len() {
            let mut now = fit.estimates[index].offset;
            if config.correct_depth {
                let start = shares.len();
                let cluster = fit.report(simd, &config.sharing, index, topo.seeds[index], shares);
                now = measure::shower_offset(detector, hits, cluster.seed, shares.entries(&cluster.entries));
                shares.truncate(start);
            }
            let before = std::mem::replace(&mut fit.estimates[index].watched, now);
            let (seed, seeds) = (fit.layout.seeds[index].position, topo.seeds.len() as u32);
            moving = moving || rules::is_moving(seed, before, now, config.sharing.tolerance, seeds);
        }
        if !moving {
            break;
        }
    }
}

impl Fit {
    #[inline(always)]
    fn lay_claims(&mut self) {
        let Layout { shower, ref mut blocks, ref pairs, .. } = self.layout;
        let (blocks, estimates) = (&mut blocks[..], &self.estimates[..]);
        for (pair, stored) in pairs.iter().zip(&mut self.fractions) {
            let (Estimate { centre, energy, .. }, block) =
                (estimates[pair.cluster as usize], &mut blocks[pair.block as usize]);
            let profile = Lanes::from_fn(|lane| shower.profile(block.point(lane).distance_squared(centre)));
            block.total = Lanes::from_fn(|lane| rules::add_claim(block.total[lane], energy, profile[lane]));
            *stored = profile;
        }
        for block in blocks {
            block.per_total = Lanes::from_fn(|lane| rules::per_total(block.total[lane], block.least_total[lane]));
            block.total = Lanes::default();
        }
    }

    #[inline(always)]
    fn divide_hits<S: Simd>(&mut self, simd: S) {
        let Layout { shower, ref blocks, ref seeds, ref pairs, .. } = self.layout;
        for (seed, estimate) in seeds.iter().zip(&mut self.estimates) {
            let (energy, mut sums) = (estimate.energy, Lanes::default());
            for (pair, stored) in pairs[seed.pairs.clone()].iter().zip(&mut self.fractions[seed.pairs.clone()]) {
                let block = &blocks[pair.block as usize];
                let fractions = Lanes::from_fn(|lane| shower.fraction(energy, stored[lane], block.per_total[lane]));
                sums = Lanes::from_fn(|lane| rules::add_share(sums[lane], fractions[lane], block.energy[lane]));
                *stored = fractions;
            }
            estimate.energy = seed.own_energy + sums.sum(simd);
        }
    }

    #[inline(always)]
    fn move_clusters(&mut self, sharing: &Sharing) {
        let Layout { seeds, pulls, pull_lanes, significances, .. } = &self.layout;
        for (weight, &lane) in self.weights.iter_mut().zip(pull_lanes) {
            *weight = self.fractions[lane as usize / LANES][lane as usize % LANES];
        }
        measure::weigh(&mut self.weights, significances, sharing);
        for (seed, estimate) in seeds.iter().zip(&mut self.estimates) {
            let mut centroid = Centroid::new(seed.own_weight);
            for (pull, &weight) in pulls[seed.pulls.clone()].iter().zip(&self.weights[seed.pulls.clone()]) {
                centroid.add(weight, pull.offset);
            }
            estimate.offset = centroid.mean(sharing.least_position_weight);
            estimate.centre = seed.anchor.plus(estimate.offset);
        }
    }

    /// Appends the entries of the cluster at `index` in the topo-cluster, whose seed is the hit `seed`.
    #[inline(always)]
    fn report<S: Simd>(&self, simd: S, sharing: &Sharing, index: usize, seed: u32, shares: &mut Shares) -> Cluster {
        let Layout { blocks, seeds, pairs, pulls, pull_lanes, .. } = &self.layout;
        let (own_pairs, own_pulls, least) = (&seeds[index].pairs, &seeds[index].pulls, sharing.least_fraction);
        let start = shares.len();
        if !sharing.share_seeds {
            shares.push(seed, 1.0);
        }
        for (pair, fractions) in pairs[own_pairs.clone()].iter().zip(&self.fractions[own_pairs.clone()]) {
            let reported = Lanes::from_fn(|lane| rules::reported_fraction(fractions[lane], least));
            shares.push_lanes(simd, &blocks[pair.block as usize].hit, reported);
        }
        let middle = shares.len();
        if !sharing.share_seeds {
            shares.push(seed, 1.0);
        }
        for (pull, &lane) in pulls[own_pulls.clone()].iter().zip(&pull_lanes[own_pulls.clone()]) {
            let (place, lane) = (pull.place as usize, lane as usize);
            let fraction = rules::reported_fraction(self.fractions[lane / LANES][lane % LANES], least);
            shares.push(blocks[place / LANES].hit[place % LANES], fraction);
        }
        Cluster { seed, entries: start..middle, core: middle..shares.len() }
    }
}
