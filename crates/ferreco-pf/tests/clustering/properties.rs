//! What holds for any event.

use std::f32::consts::TAU;

use ferreco_core::simd;
use ferreco_pf::{Config, Hits, Keep};

use crate::wall::{Runner, STEPS, Wall, assert_close, hcal, random, random_energies, taken, with};

fn configs() -> [Config; 3] {
    [
        hcal(),
        with(hcal(), |c| (c.merge_depths, c.keep) = (true, vec![Keep::Leading])),
        with(hcal(), |c| (c.correct_depth, c.sharing.share_seeds, c.max_passes) = (true, true, 6)),
    ]
}

#[test]
fn a_cells_fractions_add_up_to_one() {
    let wall = Wall::new(40, 30, 2, 120.0);
    for seed in 0..5 {
        let sums = taken(&wall.cluster(&hcal(), &random_energies(seed, wall.count())), wall.count());
        assert!(sums.iter().all(|&sum| sum == 0.0 || (sum - 1.0).abs() < 2e-6));
        assert!(sums.iter().filter(|&&sum| sum > 0.0).count() > 200);
    }
}

#[test]
fn every_vector_width_gives_the_same_bits() {
    let wall = Wall::new(21, 17, 2, 120.0);
    for (config, seed) in configs().iter().flat_map(|config| [1, 4].map(|seed| (config, seed))) {
        let (detector, energy) = (wall.detector(config).unwrap(), random_energies(seed, wall.count()));
        let hits = Hits { energy: &energy, time: Some(&energy), cell: None };
        let bits = |level| format!("{:?}", Runner::default().run(level, &detector, hits));
        let widest = bits(simd::level());
        assert!(simd::levels().into_iter().all(|(_, level)| bits(level) == widest));
    }
}

#[test]
fn the_order_of_the_hits_and_earlier_events_change_nothing() {
    let (wall, mut used) = (Wall::new(21, 17, 2, 120.0), Runner::default());
    for (config, seed) in configs().iter().flat_map(|config| [4, 0, 2].map(|seed| (config, seed))) {
        let (energy, mut random) = (random_energies(seed, wall.count()), random(seed));
        let mut cells: Vec<u32> = (0..wall.count() as u32).filter(|&cell| energy[cell as usize] > 0.5).collect();
        cells.sort_by_cached_key(|_| random().to_bits());
        let listed: Vec<_> = cells.iter().map(|&cell| energy[cell as usize]).collect();
        let hits = Hits { cell: Some(&cells), energy: &listed, time: Some(&listed) };
        let mut shuffled = used.run(simd::level(), &wall.detector(config).unwrap(), hits).unwrap();
        let mut whole = wall.cluster_hits(config, Hits { cell: None, energy: &energy, time: Some(&energy) });
        let [got, want] = [&mut shuffled, &mut whole].map(|clusters| std::mem::take(&mut clusters.leading).values);
        assert!(shuffled == whole && got.iter().zip(&cells).all(|(&got, &cell)| got == want[cell as usize]));
    }
}

#[test]
fn turning_a_barrel_turns_the_result() {
    const COLUMNS: usize = 72;
    let mut barrel = Wall::new(COLUMNS as u32, 6, 2, 150.0);
    for cell in 0..barrel.count() {
        let (radius, (sine, cosine)) = (barrel.position[0][cell], (TAU * (cell % COLUMNS) as f32 / 72.0).sin_cos());
        (barrel.position[0][cell], barrel.position[1][cell]) = (radius * cosine, radius * sine);
    }
    let turn = |cell: usize, by: i32| cell / COLUMNS * COLUMNS + (cell as i32 + by).rem_euclid(72) as usize;
    let step = |cell: usize, (across, up): (i32, i32)| match (cell / COLUMNS % 6) as i32 + up {
        0..6 => turn(cell, across) as i32 + up * 72,
        _ => -1,
    };
    barrel.neighbours = (0..barrel.count()).map(|cell| STEPS.map(|to| step(cell, to))).collect();
    let config = with(hcal(), |c| (c.merge_depths, c.max_passes) = (true, 5));
    let energy = random_energies(2, barrel.count());
    let turned: Vec<_> = (0..energy.len()).map(|cell| energy[turn(cell, -25)]).collect();
    let (before, after) = (barrel.cluster(&config, &energy), barrel.cluster(&config, &turned));
    assert_eq!(before.seed.len(), after.seed.len());
    for (old, &seed) in before.seed.iter().enumerate() {
        let new = after.seed.binary_search(&(turn(seed as usize, 25) as u32)).unwrap();
        let got = [after.energy[new], after.eta[new], (after.phi[new] - before.phi[old]).rem_euclid(TAU)];
        assert_close(&got, &[before.energy[old], before.eta[old], TAU * 25.0 / 72.0].map(f64::from), 1e-4);
    }
}
