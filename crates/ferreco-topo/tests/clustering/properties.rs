//! What holds for any event.

use std::collections::BTreeMap;
use std::f32::consts::TAU;

use ferreco_core::math::wrap_angle;
use ferreco_core::simd;
use ferreco_topo::config::Preset;
use ferreco_topo::{Clusters, Moment, Workspace};

use crate::plain::{Cluster, Plain};
use crate::toy::*;

fn as_plain(cells: &[&[u32]], weights: impl Fn(usize, usize) -> f32) -> Vec<Cluster> {
    let cluster = |(index, cells): (usize, &&[u32])| {
        cells.iter().enumerate().map(|(place, &cell)| (cell as usize, weights(index, place).into())).collect()
    };
    cells.iter().enumerate().map(cluster).collect()
}

#[track_caller]
fn assert_same(found: &[Cluster], mut expected: Vec<Cluster>, seed: u64) {
    for cluster in found {
        let is_same = |other: &Cluster| {
            other.keys().eq(cluster.keys()) && other.values().zip(cluster.values()).all(|(a, b)| (a - b).abs() < 1e-6)
        };
        expected.swap_remove(expected.iter().position(is_same).unwrap_or_else(|| panic!("seed {seed}: {cluster:?}")));
    }
    assert_eq!(expected, [], "seed {seed}");
}

#[test]
fn clusters_follow_the_plain_rules() {
    let mut shared_cells = 0;
    for seed in 0..100 {
        let mut dice = Dice(seed);
        let (toy, config) = (dice.detector(), dice.config());
        let (mut sample, mut present) = (dice.event(toy.len()), dice.some_cells(toy.len(), 8));
        match seed % 4 {
            0 => sample = dice.with_given_clusters(sample),
            1 => present = dice.some_cells(toy.len(), 7),
            _ => {}
        }
        let plain = Plain { toy: &toy, config: &config, sample: &sample, present: &present };
        let found = toy.run(&config, &if seed % 4 == 2 { sample.clone() } else { sample.only(&present) });
        let parents = match (&sample.given, &sample.weights) {
            (Some(cells), Some(weights)) => {
                as_plain(&Vec::from_iter(cells.rows()), |index, place| weights[index][place])
            }
            _ => {
                let grown = as_plain(&Vec::from_iter(found.clusters.grown_cells.rows()), |_, _| 1.0);
                assert_same(&grown, plain.grow(), seed);
                grown
            }
        };
        let children = as_plain(&found.cells(), |index, place| found.weights(index)[place]);
        assert_same(&children, plain.split(&parents), seed);
        assert_close(found.moment(Moment::ISOLATION), &plain.isolation(&children));
        assert!(found.clusters.kinematics[1].is_sorted_by(|a, b| a >= b));
        shared_cells += found.clusters.weights.iter().filter(|&&weight| weight < 1.0 && sample.given.is_none()).count();
    }
    assert!(shared_cells > 1000, "{shared_cells}");
}

#[test]
fn the_weights_of_a_cell_add_up_to_one_and_the_largest_leads() {
    for seed in 0..40 {
        let mut dice = Dice(seed);
        let toy = dice.elaborate_detector();
        let cells = dice.some_cells(toy.len(), 7);
        let found = toy.run(&dice.config(), &dice.event(toy.len()).only(&cells));
        let mut by_cell = BTreeMap::<u32, Vec<(f32, i32)>>::new();
        for (cluster, cells) in found.cells().into_iter().enumerate() {
            assert!(cells.is_sorted());
            (cells.iter().zip(found.weights(cluster)))
                .for_each(|(&cell, &weight)| by_cell.entry(cell).or_default().push((weight, cluster as i32)));
        }
        assert_eq!(by_cell.len(), found.clusters.grown_cells.values.len());
        by_cell.values().for_each(|shares| assert_eq!(shares.iter().map(|share| share.0).sum::<f32>(), 1.0));
        let leader = |cell| {
            by_cell
                .get(cell)
                .map_or(-1, |shares| shares.iter().find(|share| share.0 >= shares[shares.len() - 1].0).unwrap().1)
        };
        assert_eq!(found.clusters.leading.values, Vec::from_iter(cells.iter().map(leader)));
    }
}

#[test]
fn vector_width_order_of_hits_and_earlier_events_change_no_bit() {
    let mut workspaces: Vec<_> = simd::levels().into_iter().map(|(_, level)| Workspace::with_level(level)).collect();
    for seed in 0..30 {
        let mut dice = Dice(seed);
        let (toy, mut config) = (dice.elaborate_detector(), dice.config());
        config.keep.pop();
        let (detector, mut sample) = (toy.prepare(&config).unwrap(), dice.event(toy.len()));
        if seed % 3 == 0 {
            sample = dice.with_given_clusters(sample);
        }
        let expected = format!("{:?}", toy.run(&config, &sample).clusters);
        for workspace in &mut workspaces {
            let (shuffled, refused) = (sample.only(&dice.some_cells(toy.len(), 8)), sample.only(&[5, 9, 5]));
            for sample in [&shuffled, &sample, &shuffled] {
                let mut clusters = Clusters::default();
                assert!(refused.cluster(&detector, workspace, &mut clusters).is_err());
                sample.cluster(&detector, workspace, &mut clusters).unwrap();
                assert!(format!("{clusters:?}") == expected, "seed {seed}");
            }
        }
    }
}

#[test]
fn turning_the_event_turns_the_result() {
    const COLUMNS: usize = 64;
    let (toy, config) = (Toy::barrel(&[0, 1, 2], 6, COLUMNS), config(Preset::Generic, |_| ()));
    let mut dice = Dice(3);
    // Ties go by the cell's row, so there are none here.
    let energy = |_| dice.below(1 << 20) as f32 * if dice.one_in(40) { 3e-3 } else { 2.1e-4 };
    let mut sample = Sample::of(&Vec::from_iter((0..toy.len()).map(energy)));
    let first = toy.run(&config, &sample);
    assert!(first.cells().len() > 15 && first.clusters.weights.iter().any(|&weight| weight < 1.0));
    for turns in 1..COLUMNS {
        sample.energy.chunks_mut(COLUMNS).for_each(|ring| ring.rotate_right(1));
        let turned = toy.run(&config, &sample);
        assert_close(&turned.clusters.kinematics[0], &first.clusters.kinematics[0]);
        assert_close(turned.moment(Moment::CENTER_MAG), first.moment(Moment::CENTER_MAG));
        assert_close(turned.moment(Moment::ISOLATION), first.moment(Moment::ISOLATION));
        let phis = |found: &Found| {
            [&found.clusters.kinematics[3], found.moment(Moment::FIRST_PHI), &found.clusters.sampling_values[2]]
                .concat()
        };
        for (after, before) in phis(&turned).into_iter().zip(phis(&first)) {
            assert!(wrap_angle(after - before - TAU * turns as f32 / COLUMNS as f32).abs() < 1e-5);
        }
    }
}
