//! The algorithm stated plainly in 64 bits, with no thought for speed, to check each driver against on random events.

use std::f64::consts::TAU;

use ferreco_pf::{Clusters, Config, Neighbours};

use crate::wall::{Wall, assert_close, changed, entries, hcal, random_energies};

/// The thresholds of [`hcal`].
const THRESHOLD: f64 = 0.8;
const SEED_THRESHOLD: f64 = 1.0;

/// Clusters an event that has every cell, on some device.
type Driver = fn(&Wall, &Config, &[f32]) -> Clusters;

#[derive(Clone)]
struct Cluster {
    seed: usize,
    /// By cell.
    fractions: Vec<f64>,
    energy: f64,
    position: [f64; 3],
}

struct Plain<'a> {
    wall: &'a Wall,
    config: &'a Config,
    energy: Vec<f64>,
}

fn angles([x, y, z]: [f64; 3]) -> [f64; 2] {
    [(z / x.hypot(y)).asinh(), y.atan2(x)]
}

fn apart(a: [f64; 3], b: [f64; 3]) -> [f64; 2] {
    let ([eta_a, phi_a], [eta_b, phi_b]) = (angles(a), angles(b));
    [(eta_a - eta_b).abs(), (phi_a - phi_b).abs().min(TAU - (phi_a - phi_b).abs())]
}

impl<'a> Plain<'a> {
    fn new(wall: &'a Wall, config: &'a Config, energy: &[f32]) -> Self {
        Self { wall, config, energy: energy.iter().map(|&energy| energy.into()).collect() }
    }

    fn point(&self, cell: usize) -> [f64; 3] {
        self.wall.position.each_ref().map(|column| column[cell].into())
    }

    fn around(&self, cell: usize, which: Neighbours) -> Vec<usize> {
        let listed = self.wall.neighbours[cell].iter().take(if which == Neighbours::Sides { 4 } else { 8 });
        listed
            .filter_map(|&other| usize::try_from(other).ok())
            .filter(|&other| self.energy[other] >= THRESHOLD)
            .collect()
    }

    fn clusters(&self) -> Vec<Cluster> {
        let cells = 0..self.energy.len();
        let mut seeds = Vec::new();
        for cell in cells.clone().filter(|&cell| self.energy[cell] >= SEED_THRESHOLD) {
            let around = |cell| self.around(cell, self.config.seed_neighbours);
            let prevents = |other: usize| {
                let is_earlier_seed = seeds.contains(&other) && around(other).contains(&cell);
                self.energy[other] > self.energy[cell] || (self.energy[other] == self.energy[cell] && is_earlier_seed)
            };
            if !around(cell).into_iter().any(prevents) {
                seeds.push(cell);
            }
        }
        // Each hit takes the lowest label of those that it is linked to, either way, until nothing changes.
        let hits = cells.clone().filter(|&cell| self.energy[cell] >= THRESHOLD);
        let links_of = |a| self.around(a, self.config.topo_neighbours).into_iter().map(move |b| (a, b));
        let links: Vec<_> = hits.flat_map(links_of).collect();
        let mut labels: Vec<_> = cells.clone().collect();
        while let Some(&(a, b)) = links.iter().find(|&&(a, b)| labels[a] != labels[b]) {
            (labels[a], labels[b]) = (labels[a].min(labels[b]), labels[a].min(labels[b]));
        }
        let mut clusters = Vec::new();
        for label in cells.clone().filter(|&label| seeds.iter().any(|&seed| labels[seed] == label)) {
            let hits: Vec<_> = cells.clone().filter(|&cell| labels[cell] == label).collect();
            let its_seeds: Vec<_> = seeds.iter().copied().filter(|&seed| labels[seed] == label).collect();
            clusters.extend(self.fit(&hits, &its_seeds));
        }
        clusters.sort_by_key(|cluster| cluster.seed);
        clusters
    }

    fn fit(&self, hits: &[usize], seeds: &[usize]) -> Vec<Cluster> {
        let fractions = vec![0.0; self.energy.len()];
        let start = |&seed: &usize| Cluster {
            seed,
            fractions: fractions.clone(),
            energy: self.energy[seed],
            position: self.point(seed),
        };
        let mut clusters: Vec<_> = seeds.iter().map(start).collect();
        let width = f64::from(self.config.shower_width.unwrap());
        for _ in 0..self.config.max_passes {
            for &hit in hits {
                let squared =
                    |c: &Cluster| (0..3).map(|i| ((c.position[i] - self.point(hit)[i]) / width).powi(2)).sum::<f64>();
                let weight = |c: &Cluster| match seeds.contains(&hit) && !self.config.sharing.share_seeds {
                    true => f64::from(c.seed == hit),
                    false => c.energy / THRESHOLD * (-0.5 * squared(c)).exp(),
                };
                let total: f64 = clusters.iter().map(weight).sum();
                for cluster in &mut clusters {
                    let fraction = if total > 1e-20 { weight(cluster) / total } else { 0.0 };
                    cluster.fractions[hit] = if squared(cluster) < 100.0 || fraction > 0.9999 { fraction } else { 0.0 };
                }
            }
            let mut moved = 0.0f64;
            for cluster in &mut clusters {
                let position_hits =
                    [vec![cluster.seed], self.around(cluster.seed, self.config.position_neighbours)].concat();
                let before = cluster.position;
                self.measure(cluster, if seeds.len() == 1 { hits } else { &position_hits });
                let [eta, phi] = apart(before, cluster.position);
                moved = moved.max(eta.hypot(phi));
            }
            if moved <= f64::from(self.config.sharing.tolerance) * (seeds.len().max(2) as f64 - 1.0).powi(2) {
                break;
            }
        }
        clusters
    }

    fn measure(&self, cluster: &mut Cluster, position_hits: &[usize]) {
        cluster.energy = cluster.fractions.iter().zip(&self.energy).map(|(fraction, energy)| fraction * energy).sum();
        let weight = |cell: usize| (cluster.fractions[cell] * self.energy[cell] / THRESHOLD).ln().max(0.0);
        let total: f64 = position_hits.iter().map(|&cell| weight(cell)).sum();
        let mean = |i: usize| position_hits.iter().map(|&cell| weight(cell) * self.point(cell)[i]).sum::<f64>() / total;
        cluster.position = if total < 1e-9 { self.point(cluster.seed) } else { [0, 1, 2].map(mean) };
    }

    /// The seed and the energy of each merged cluster.
    fn merged(&self, clusters: &[Cluster]) -> (Vec<u32>, Vec<f64>) {
        let spread = |c: &Cluster, i: usize| {
            let moment = |cell: usize| c.fractions[cell] * self.energy[cell] * apart(self.point(cell), c.position)[i];
            ((0..self.energy.len()).map(moment).sum::<f64>() / c.energy)
                .max(self.config.merging.least_spread.unwrap().into())
        };
        let spreads: Vec<_> = clusters.iter().map(|c| [spread(c, 0), spread(c, 1)]).collect();
        let front_of = |b: usize| {
            let link = |a: usize| {
                let gap = i32::from(self.wall.depth[clusters[b].seed]) - i32::from(self.wall.depth[clusters[a].seed]);
                let distance = apart(clusters[a].position, clusters[b].position);
                let [u, v] = [0, 1].map(|i| distance[i].powi(2) / (spreads[a][i].powi(2) + spreads[b][i].powi(2)));
                (gap > 0 && u < 4.0 && v < 4.0).then_some((gap, u + v, -clusters[a].energy, a))
            };
            (0..clusters.len()).filter_map(link).min_by(|a, b| a.partial_cmp(b).unwrap()).map(|link| link.3)
        };
        let roots: Vec<_> =
            (0..clusters.len()).map(|b| std::iter::successors(Some(b), |&b| front_of(b)).last()).collect();
        let set = |root| {
            let members =
                || clusters.iter().zip(&roots).filter(move |(_, other)| **other == Some(root)).map(|(c, _)| c);
            let head = members().max_by(|a, b| self.energy[a.seed].total_cmp(&self.energy[b.seed]))?;
            Some((head.seed as u32, members().map(|c| c.energy).sum::<f64>()))
        };
        let mut sets: Vec<_> = (0..clusters.len()).filter_map(set).collect();
        sets.sort_by_key(|set| set.0);
        sets.into_iter().unzip()
    }
}

fn assert_agree(got: &Clusters, want: &[Cluster]) {
    assert_eq!(got.seed, want.iter().map(|cluster| cluster.seed as u32).collect::<Vec<_>>());
    for (index, cluster) in want.iter().enumerate() {
        assert_close(&[got.energy[index]], &[cluster.energy], 1e-4);
        let misses = [got.x[index], got.y[index], got.z[index]].into_iter().zip(cluster.position);
        assert_close(&misses.map(|(got, want)| got - want as f32).collect::<Vec<_>>(), &[0.0; 3], 0.02);
        let mut fractions = vec![0.0; cluster.fractions.len()];
        entries(got, index).into_iter().for_each(|(cell, fraction)| fractions[cell as usize] = fraction);
        assert_close(&fractions, &cluster.fractions, 1e-4);
    }
}

pub fn check_sharing(driver: Driver) {
    let configs = [
        hcal(),
        Config { max_passes: 5, seed_neighbours: Neighbours::All, position_neighbours: Neighbours::All, ..hcal() },
        changed(hcal(), |c| (c.sharing.tolerance, c.shower_width) = (1e-5, Some(35.0))),
        Config { max_passes: 4, topo_neighbours: Neighbours::Sides, ..hcal() },
        changed(hcal(), |c| (c.max_passes, c.sharing.share_seeds) = (4, true)),
    ];
    let wall = Wall::new(24, 9, 1, 150.0);
    for (config, seed) in configs.iter().flat_map(|config| (0..5).map(move |seed| (config, seed))) {
        let energy = random_energies(seed, wall.count());
        assert_agree(&driver(&wall, config, &energy), &Plain::new(&wall, config, &energy).clusters());
    }
    // Whole numbers give many equal neighbours. The number of passes is small, so that rounding cannot decide it.
    let wall = wall.with_one_way_links();
    for config in [&configs[1], &Config { max_passes: 3, ..hcal() }] {
        let energy: Vec<_> = random_energies(4, wall.count()).iter().map(|energy| energy.min(3.0).round()).collect();
        assert_agree(&driver(&wall, config, &energy), &Plain::new(&wall, config, &energy).clusters());
    }
}

pub fn check_merging(driver: Driver) {
    let config = changed(hcal(), |c| (c.merge_depths, c.max_passes, c.merging.least_spread) = (true, 3, Some(0.023)));
    let wall = Wall::new(8, 18, 4, 110.0);
    for seed in 0..5 {
        let energy = random_energies(seed, wall.count());
        let plain = Plain::new(&wall, &config, &energy);
        let got = driver(&wall, &config, &energy);
        let unmerged = plain.clusters();
        let (seeds, energies) = plain.merged(&unmerged);
        assert!(seeds.len() < unmerged.len());
        assert_eq!(got.seed, seeds);
        assert_close(&got.energy, &energies, 1e-4);
    }
}
