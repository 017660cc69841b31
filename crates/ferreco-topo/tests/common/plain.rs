//! The rules once more, as plainly and slowly as they can be stated.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::RangeInclusive;

use ferreco_topo::Config;
use ferreco_topo::config::{Reach, Region};

use super::toy::*;

/// A cluster's cells, with their weights.
pub type Cluster = BTreeMap<usize, f64>;

pub struct Plain<'a> {
    pub toy: &'a Toy,
    pub config: &'a Config,
    /// A whole event, of which only the `present` cells count.
    pub sample: &'a Sample,
    pub present: &'a [u32],
}

/// Every cell that repeated steps lead to from the `starts`, with the least number of steps.
fn distances(
    starts: impl IntoIterator<Item = usize>,
    step: impl Fn(usize) -> BTreeSet<usize>,
) -> BTreeMap<usize, usize> {
    let mut known = BTreeMap::new();
    let mut front = BTreeSet::from_iter(starts);
    for distance in 0.. {
        known.extend(front.iter().map(|&cell| (cell, distance)));
        front = front.into_iter().flat_map(&step).filter(|cell| !known.contains_key(cell)).collect();
        if front.is_empty() {
            break;
        }
    }
    known
}

/// The first of the clusters in which a cell has its largest weight, or -1.
pub fn leading(clusters: &[Cluster], cell: usize) -> i32 {
    let largest = clusters.iter().filter_map(|cluster| cluster.get(&cell)).max_by(|a, b| a.total_cmp(b));
    largest
        .and_then(|_| clusters.iter().position(|cluster| cluster.get(&cell) == largest))
        .map_or(-1, |index| index as i32)
}

impl Plain<'_> {
    fn is_in(&self, cell: usize, samplings: &[u16]) -> bool {
        samplings.contains(&self.toy.sampling[cell])
    }

    fn position(&self, cell: usize) -> [f64; 3] {
        [self.toy.x[cell], self.toy.y[cell], self.toy.z[cell]].map(f64::from)
    }

    fn eta(&self, cell: usize) -> f64 {
        let [x, y, z] = self.position(cell);
        (z / x.hypot(y)).asinh()
    }

    fn lies_in(&self, cell: usize, regions: &[Region]) -> bool {
        // The detector has a ring at 2.5, so it matters that eta is rounded in the same way.
        let [x, y, z] = [self.toy.x[cell], self.toy.y[cell], self.toy.z[cell]];
        let eta = f64::from(ferreco_core::math::asinh(z / (x * x + y * y).sqrt()));
        let within = |region: &Region| region.eta_above.unwrap_or(-1.0) < eta && eta < region.eta_below.unwrap_or(9.0);
        regions.iter().any(|region| self.is_in(cell, &region.samplings) && within(region))
    }

    fn links(&self, cell: usize, kinds: impl IntoIterator<Item = usize>) -> BTreeSet<usize> {
        kinds.into_iter().flat_map(|kind| &self.toy.links[kind][cell]).map(|&other| other as usize).collect()
    }

    fn kinds(reach: Reach) -> RangeInclusive<usize> {
        0..=[CORNERS, PREV_CALORIMETER - 1, NEXT_CALORIMETER][reach as usize]
    }

    fn listed(&self, cell: usize, reach: Reach, is_restricted: bool) -> BTreeSet<usize> {
        let in_layer = self.links(cell, Self::kinds(Reach::All2d));
        let next = &self.links(cell, [NEXT_SAMPLING]) - &in_layer;
        &if is_restricted && reach != Reach::All2d { next } else { self.links(cell, Self::kinds(reach)) }
            - &[cell].into()
    }

    fn energy(&self, cell: usize) -> f64 {
        self.sample.energy[cell].into()
    }

    fn time(&self, cell: usize) -> f64 {
        self.sample.time.as_ref().unwrap()[cell].into()
    }

    fn has(&self, cell: usize) -> bool {
        self.present.contains(&(cell as u32)) && !self.is_in(cell, &self.config.samplings.off)
    }

    fn is_ignored(&self, cell: usize) -> bool {
        match self.sample.provenance.as_ref().unwrap()[cell] {
            0x0a00 => !self.is_in(cell, &self.config.samplings.tile) && !self.config.predicted_cells_are_good,
            provenance => provenance == 0x0808,
        }
    }

    fn is_out_of_time(&self, cell: usize) -> bool {
        self.sample.provenance.as_ref().unwrap()[cell] == TIMED
            && self.time(cell).abs() >= self.config.time_cut.limit_ns
    }

    fn significance(&self, cell: usize, absolute: bool) -> f64 {
        let is_measured = self.toy.noise[cell] > 0.0 && !self.is_ignored(cell);
        let q = if is_measured { f64::from(self.sample.energy[cell] / self.toy.noise[cell]) } else { 1e-5 };
        if absolute { q.abs() } else { q }
    }

    fn is_pardoned(&self, cell: usize) -> bool {
        let Config { crosstalk, samplings, .. } = self.config;
        let beyond = |kind| {
            self.links(cell, [kind])
                .into_iter()
                .filter(|&via| self.present.contains(&(via as u32)))
                .flat_map(move |via| self.links(via, [kind]))
        };
        let options = [
            (crosstalk.em2, &samplings.em_middle, self.links(cell, 0..2)),
            (crosstalk.em2_second, &samplings.em_middle, beyond(0).chain(beyond(1)).collect()),
            (crosstalk.em_eta, &samplings.em_middle, self.links(cell, 2..4)),
            (crosstalk.em_2d, &samplings.em_middle, self.links(cell, 0..5)),
            (crosstalk.em3, &samplings.em_back, self.links(cell, [PREV_SAMPLING])),
        ];
        let gives = |donor, ratio| {
            self.has(donor) && !self.is_out_of_time(donor) && self.energy(donor) > ratio * self.energy(cell)
        };
        self.energy(cell) > 0.0
            && (-12.5 < self.time(cell) && self.time(cell) < 27.5)
            && options.iter().any(|(pardon, regions, donors)| {
                pardon.enabled && self.lies_in(cell, regions) && donors.iter().any(|&donor| gives(donor, pardon.ratio))
            })
    }

    pub fn grow(&self) -> Vec<Cluster> {
        let Config { growing, time_cut: cut, samplings, .. } = self.config;
        let strength = |cell| self.significance(cell, growing.seed_absolute);
        let is_late = |cell| {
            let is_exempt = self.is_in(cell, &samplings.presampler)
                || (cut.exempt_large && self.significance(cell, false) > cut.exempt_above);
            cut.enabled
                && strength(cell) > growing.seed
                && self.is_out_of_time(cell)
                && !is_exempt
                && !self.is_pardoned(cell)
        };
        let cells: Vec<_> =
            (0..self.toy.len()).filter(|&cell| self.has(cell) && !(cut.drop_late && is_late(cell))).collect();
        let above = |level, absolute| {
            BTreeSet::from_iter(cells.iter().copied().filter(|&cell| self.significance(cell, absolute) > level))
        };
        let (grows, borders) =
            (above(growing.grow, growing.grow_absolute), above(growing.border, growing.border_absolute));
        let may_seed =
            |&cell: &usize| !is_late(cell) && growing.seed_samplings.as_ref().is_none_or(|list| self.is_in(cell, list));
        let mut seeds: Vec<_> = above(growing.seed, growing.seed_absolute).into_iter().filter(may_seed).collect();
        seeds.sort_by(|&a, &b| strength(b).total_cmp(&strength(a)).then(b.cmp(&a)));

        let lists: Vec<_> = (0..self.toy.len())
            .map(|cell| {
                let is_presampler = growing.restrict_presamplers && self.is_in(cell, &samplings.presampler);
                self.listed(
                    cell,
                    growing.neighbours,
                    is_presampler || (growing.restrict_forward && self.lies_in(cell, &samplings.forward)),
                )
            })
            .collect();
        let step = |cell: usize| &lists[cell] & &grows;
        let mut keys = BTreeMap::new();
        for (rank, &seed) in seeds.iter().enumerate() {
            for (cell, distance) in distances([seed], step) {
                let key = keys.entry(cell).or_insert((distance, rank));
                *key = (distance, rank).min(*key);
            }
        }
        let mut joined = vec![BTreeSet::new(); self.toy.len()];
        for (a, b) in keys.keys().flat_map(|&a| step(a).into_iter().map(move |b| (a, b))) {
            joined[a].insert(b);
            joined[b].insert(a);
        }
        let groups: BTreeSet<Vec<_>> =
            seeds.iter().map(|&seed| distances([seed], |cell| joined[cell].clone()).into_keys().collect()).collect();
        let best_source = |cell: &usize| {
            keys.keys().filter(|&&active| lists[active].contains(cell)).min_by_key(|active| keys[active])
        };
        let sources: Vec<_> = borders
            .iter()
            .filter(|cell| !keys.contains_key(cell))
            .filter_map(|cell| Some((*cell, best_source(cell)?)))
            .collect();
        let with_borders = |group: Vec<usize>| {
            let borders = sources.iter().filter(|(_, source)| group.contains(source)).map(|&(cell, _)| cell);
            borders.chain(group.iter().copied()).map(|cell| (cell, 1.0)).collect()
        };
        let passes = |cluster: &Cluster| {
            let sum = |term: &dyn Fn(usize) -> f64| cluster.keys().map(|&cell| term(cell)).sum::<f64>();
            let eta = sum(&|cell| self.energy(cell).abs() * self.eta(cell)) / sum(&|cell| self.energy(cell).abs());
            let et = sum(&|cell| self.energy(cell)) / eta.cosh();
            (if growing.et_cut_absolute { et.abs() } else { et }) > growing.et_cut_mev
        };
        groups.into_iter().map(with_borders).filter(passes).collect()
    }

    fn height(&self, cell: usize) -> (i64, usize) {
        (self.energy(cell) as i64, cell)
    }

    fn is_primary(&self, cell: usize) -> bool {
        self.is_in(cell, self.config.splitting.primary_samplings.as_ref().unwrap())
    }

    fn candidates(&self, parent: &Cluster) -> Vec<usize> {
        let splitting = &self.config.splitting;
        let is_secondary = |cell| self.is_in(cell, &splitting.secondary_samplings);
        let value = |cell| match self.energy(cell) {
            _ if self.is_ignored(cell) || !(self.is_primary(cell) || is_secondary(cell)) => 0.0,
            energy if self.config.absolute_energy => energy.abs(),
            energy => energy.max(0.0),
        };
        let is_candidate = |&cell: &usize| {
            let mut neighbours = self.listed(cell, splitting.neighbours, false);
            neighbours.retain(|other| parent.contains_key(other));
            value(cell) >= splitting.min_energy_mev
                && neighbours.len() >= splitting.min_neighbours as usize
                && neighbours
                    .iter()
                    .all(|&other| value(other) < value(cell) || (self.is_primary(cell) && is_secondary(other)))
        };
        parent.keys().copied().filter(is_candidate).collect()
    }

    fn spacing(&self, cell: usize) -> f64 {
        let mut others = self.listed(cell, Reach::All2d, false);
        others.remove(&cell);
        let sum: f64 = others.iter().map(|&other| self.across(cell, other)).sum();
        sum / others.len() as f64
    }

    fn across(&self, a: usize, b: usize) -> f64 {
        let depth = |cell| apart(self.position(cell), [0.0; 3]);
        let moved = |cell| self.position(cell).map(|value| value * 0.5 * (depth(a) + depth(b)) / depth(cell));
        apart(moved(a), moved(b))
    }

    fn are_in_line(&self, a: usize, b: usize) -> bool {
        self.across(a, b) < self.config.splitting.separation * self.spacing(a).min(self.spacing(b))
    }

    pub fn split(&self, parents: &[Cluster]) -> Vec<Cluster> {
        let all: BTreeSet<_> = parents.iter().flat_map(|parent| self.candidates(parent)).collect();
        let known = Self::kinds(self.config.splitting.neighbours);
        let is_maximum = |&cell: &usize| {
            let directions = [[PREV_SAMPLING, PREV_CALORIMETER], [NEXT_SAMPLING, NEXT_CALORIMETER]];
            let walk = |kinds: [usize; 2]| {
                distances([cell], |cell| self.links(cell, kinds.into_iter().filter(|kind| known.contains(kind))))
            };
            let vetoes =
                |other| all.contains(&other) && (self.is_primary(other) || self.height(other) > self.height(cell));
            self.is_primary(cell) || !directions.into_iter().flat_map(walk).any(|(other, _)| vetoes(other))
        };
        let children = |parent| {
            let maxima = Vec::from_iter(self.candidates(parent).into_iter().filter(is_maximum));
            let size = |cell| (self.height(cell).0.abs(), cell);
            let hides = |other, cell| size(other) > size(cell) && self.are_in_line(other, cell);
            let stands_out = |&cell: &usize| !maxima.iter().any(|&other| hides(other, cell));
            self.children(parent, &Vec::from_iter(maxima.iter().copied().filter(stands_out)))
        };
        parents.iter().flat_map(children).collect()
    }

    /// The one or two maxima that get each cell.
    fn regrow(&self, parent: &Cluster, maxima: &[usize]) -> BTreeMap<usize, (usize, Option<usize>)> {
        let splitting = &self.config.splitting;
        let mut owners: BTreeMap<_, _> = maxima.iter().map(|&cell| (cell, (cell, None))).collect();
        let sources = |front: &[usize], owners: &BTreeMap<usize, _>| {
            let mut sources = BTreeMap::<_, Vec<_>>::new();
            for &source in front {
                let is_restricted = splitting.restrict_forward && self.lies_in(source, &self.config.samplings.forward);
                let listed = self.listed(source, splitting.neighbours, is_restricted).into_iter();
                listed
                    .filter(|cell| parent.contains_key(cell) && !owners.contains_key(cell))
                    .for_each(|cell| sources.entry(cell).or_default().push(source));
            }
            sources
        };
        let by_height = |cells: &mut [usize]| cells.sort_by_key(|&cell| std::cmp::Reverse(self.height(cell)));
        let (mut front, mut shared) = (maxima.to_vec(), Vec::new());
        while !front.is_empty() {
            by_height(&mut front);
            let earlier = shared.len();
            for (cell, sources) in sources(&std::mem::take(&mut front), &owners) {
                let first = owners[&sources[0]].0;
                let second =
                    sources.iter().map(|source| owners[source].0).find(|&child| splitting.share && child != first);
                owners.insert(cell, (first, second));
                if second.is_some() { shared.push(cell) } else { front.push(cell) }
            }
            by_height(&mut shared[earlier..]);
        }
        while !shared.is_empty() {
            for (cell, sources) in sources(&std::mem::take(&mut shared), &owners) {
                owners.insert(cell, owners[&sources[0]]);
                shared.push(cell);
            }
            by_height(&mut shared);
        }
        owners
    }

    fn children(&self, parent: &Cluster, maxima: &[usize]) -> Vec<Cluster> {
        let owners = self.regrow(parent, maxima);
        let energy_and_distance = |maximum, cell| {
            let sum = |term: &dyn Fn(usize) -> f64| {
                owners.iter().filter(|(_, owner)| **owner == (maximum, None)).map(|(&cell, _)| term(cell)).sum::<f64>()
            };
            let centroid = [0, 1, 2].map(|axis| {
                sum(&|cell| self.energy(cell).abs() * self.position(cell)[axis]) / sum(&|cell| self.energy(cell).abs())
            });
            let distance = (0..3).map(|axis| (self.position(cell)[axis] - centroid[axis]).powi(2)).sum::<f64>().sqrt();
            let energy = sum(&|cell| self.energy(cell));
            (if self.config.absolute_energy { energy.abs() } else { energy }.max(1.0), distance)
        };
        let mut children = BTreeMap::<_, Cluster>::new();
        for (&cell, &weight) in parent {
            let mut give = |child, share: f64| children.entry(child).or_default().insert(cell, weight * share);
            match owners.get(&cell) {
                Some(&(first, Some(second))) => {
                    let ((e1, d1), (e2, d2)) = (energy_and_distance(first, cell), energy_and_distance(second, cell));
                    let scale = self.config.splitting.shower_scale_mm.unwrap_or_else(|| self.spacing(cell));
                    let share = e1 / (e1 + ((d1 - d2) / scale).clamp(-10.0, 10.0).exp() * e2);
                    give(Some(first), share).or(give(Some(second), 1.0 - share))
                }
                owner => give(owner.map(|owner| owner.0), 1.0),
            };
        }
        children.into_values().collect()
    }

    /// The isolation of clusters that are in the order of the output.
    pub fn isolation(&self, clusters: &[Cluster]) -> Vec<f32> {
        let owner = |cell| {
            let has_most = clusters.iter().rposition(|cluster| cluster.get(&cell).is_some_and(|&weight| weight > 0.5));
            has_most.or_else(|| clusters.iter().position(|cluster| cluster.contains_key(&cell)))
        };
        let owners: Vec<_> = (0..self.toy.len()).map(owner).collect();
        let isolation = |(rank, cluster): (usize, &Cluster)| {
            let own = cluster.keys().filter(|&&cell| owners[cell] == Some(rank));
            let perimeter: BTreeSet<_> =
                own.flat_map(|&cell| self.links(cell, 0..5)).filter(|&cell| owners[cell] != Some(rank)).collect();
            let (mut free, mut all) = (0.0, 0.0);
            for sampling in 0..24 {
                let energy: f64 = cluster
                    .iter()
                    .filter(|(cell, _)| self.is_in(**cell, &[sampling]))
                    .map(|(&cell, weight)| weight * self.energy(cell))
                    .sum();
                let around: Vec<_> = perimeter.iter().filter(|&&cell| self.is_in(cell, &[sampling])).collect();
                if energy > 0.0 && !around.is_empty() {
                    free += energy * around.iter().filter(|&&&cell| owners[cell].is_none()).count() as f64
                        / around.len() as f64;
                    all += energy;
                }
            }
            if all > 0.0 { (free / all) as f32 } else { 0.0 }
        };
        clusters.iter().enumerate().map(isolation).collect()
    }
}

fn apart(a: [f64; 3], b: [f64; 3]) -> f64 {
    (0..3).map(|axis| (a[axis] - b[axis]).powi(2)).sum::<f64>().sqrt()
}
