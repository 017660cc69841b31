//! Linking and absorbing stated plainly in 64 bits, to check each driver against on random events.

use std::collections::BTreeMap;

use ferreco_pf::{Clusters, Config, Preset};

use crate::wall::{Wall, assert_close, entries, random_energies};

/// Twice the stated shower width.
const SPACING: f64 = 30.0;

struct Piece {
    clusters: Vec<usize>,
    energy: f64,
    /// The sum of energy times position.
    moment: [f64; 3],
}

impl Piece {
    fn depth(&self) -> f64 {
        self.moment.iter().map(|moment| (moment / self.energy).powi(2)).sum::<f64>().sqrt()
    }

    fn distance_to(&self, host: &Self, elongation: f64) -> f64 {
        let direction = |piece: &Self, axis: usize| piece.moment[axis] / piece.energy / piece.depth();
        let angle = (0..3).map(|axis| (direction(self, axis) - direction(host, axis)).powi(2)).sum::<f64>().sqrt();
        (angle * self.depth()).hypot((host.depth() - self.depth()) / elongation)
    }
}

fn pass(pieces: &[Piece], elongation: f64, reach: impl Fn(&Piece, &Piece) -> f64) -> Vec<Piece> {
    let host_of = |index: usize| {
        let piece = &pieces[index];
        let distance = |host: usize| piece.distance_to(&pieces[host], elongation);
        let score = |host: usize| distance(host).powi(2) / pieces[host].energy.sqrt();
        let may_host =
            |&host: &usize| pieces[host].energy > piece.energy && distance(host) < reach(piece, &pieces[host]);
        (0..pieces.len()).filter(may_host).min_by(|&a, &b| score(a).total_cmp(&score(b)))
    };
    let mut joined = BTreeMap::new();
    for (index, piece) in pieces.iter().enumerate() {
        let top = std::iter::successors(Some(index), |&index| host_of(index)).last();
        let sum = joined.entry(top).or_insert(Piece { clusters: Vec::new(), energy: 0.0, moment: [0.0; 3] });
        sum.clusters.extend(&piece.clusters);
        sum.energy += piece.energy;
        (0..3).for_each(|axis| sum.moment[axis] += piece.moment[axis]);
    }
    joined.into_values().collect()
}

pub fn check(driver: fn(&Wall, &Config, &[f32]) -> Clusters) {
    let config = Config { shower_width: Some(SPACING as f32 / 2.0), ..Preset::Generic.config() };
    let mut wall = Wall::new(30, 14, 6, 25.0);
    wall.noise.fill(0.002);
    for seed in 0..3 {
        // From 8 MeV to 800 MeV, so that fragments reach from a few cells to the limit.
        let energy = Vec::from_iter(random_energies(5 * seed, wall.count()).iter().map(|energy| energy / 100.0));
        let layers = driver(&wall, &Config { merge_depths: false, ..config.clone() }, &energy);
        let pieces = Vec::from_iter((0..layers.seed.len()).map(|cluster| {
            let energy = f64::from(layers.energy[cluster]);
            let moment = [&layers.x, &layers.y, &layers.z].map(|column| energy * f64::from(column[cluster]));
            Piece { clusters: vec![cluster], energy, moment }
        }));
        let cores = pass(&pieces, 9.0, |_, _| 0.75 * SPACING);
        let showers = pass(&cores, 5.5, |piece, host| {
            let clusters = host.clusters.len() as f64;
            let reach = SPACING * (4.0 / piece.energy.sqrt()).min(12.0) * (clusters.min(8.0) / 8.0).sqrt();
            if piece.energy < host.energy * clusters / 4.0 { reach } else { 0.0 }
        });
        let got = driver(&wall, &config, &energy);
        assert!(showers.len() < cores.len() && cores.len() < pieces.len());
        assert_eq!(got.seed.len(), showers.len());
        for shower in showers {
            let mut fractions = BTreeMap::<u32, f64>::new();
            for (cell, fraction) in shower.clusters.iter().flat_map(|&cluster| entries(&layers, cluster)) {
                *fractions.entry(cell).or_default() += f64::from(fraction);
            }
            let is_its_seed = |seed: &u32| shower.clusters.iter().any(|&cluster| layers.seed[cluster] == *seed);
            let (cells, shares): (Vec<_>, Vec<_>) =
                entries(&got, got.seed.iter().position(is_its_seed).unwrap()).into_iter().unzip();
            assert_eq!(cells, Vec::from_iter(fractions.keys().copied()));
            assert_close(&shares, &Vec::from_iter(fractions.into_values()), 1e-6);
        }
    }
}
