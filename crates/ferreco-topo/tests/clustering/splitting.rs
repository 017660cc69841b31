//! Splitting, on cases worked out by hand.

use ferreco_core::{EnergyUnit, Jagged};
use ferreco_topo::Config;
use ferreco_topo::config::{Keep, Reach};

use crate::common::*;

/// A chain has too few neighbours for the usual maximum.
fn split(toy: &Toy, sample: &Sample, edit: impl FnOnce(&mut Config)) -> Found {
    let mut config = atlas(|config| config.splitting.min_neighbours = 1);
    edit(&mut config);
    toy.run(&config, sample)
}

fn on_chain(energy: &[f32], edit: impl FnOnce(&mut Config)) -> Found {
    split(&Toy::chain(energy.len(), 2), &Sample::of(energy), edit)
}

#[test]
fn a_maximum_needs_energy_neighbours_and_a_strict_lead() {
    let count = |energy: &[f32], edit: fn(&mut Config)| on_chain(energy, edit).cells().len();
    assert_eq!(count(&[900.0, 300.0, 500.0], |_| ()), 2);
    assert_eq!(count(&[900.0, 300.0, 499.0], |_| ()), 1);
    assert_eq!(count(&[900.0, 300.0, 499.0], |config| config.splitting.min_energy_mev = 499.0), 2);
    assert_eq!(count(&[900.0, 300.0, 499.0], |config| config.energy_unit = Some(EnergyUnit::GeV)), 2);
    assert_eq!(count(&[900.0, 300.0, 500.0], |config| config.splitting.min_neighbours = 2), 1);
    assert_eq!(count(&[900.0, 300.0, 500.0], |config| config.split = false), 1);
    assert_eq!(count(&[900.0, 300.0, 500.0], |config| config.splitting.primary_samplings = Some(vec![3])), 1);
    assert_eq!(count(&[900.0, 300.0, 600.0, 600.0], |_| ()), 1);
    assert_eq!(count(&[900.0, 300.0, -500.0], |_| ()), 1);
    assert_eq!(count(&[900.0, 300.0, -500.0], |config| config.absolute_energy = true), 2);
}

#[test]
fn a_cell_between_two_children_is_shared_by_energy_and_distance() {
    let found = on_chain(&[1500.0, 300.0, 500.0], |config| config.keep = vec![Keep::Grown, Keep::Leading]);
    assert_eq!((found.cells(), &found.clusters.seed.values), (vec![&[0, 1][..], &[1, 2]], &vec![0, 2]));
    assert_eq!(found.clusters.weights, [1.0, 0.75, 0.25, 1.0]);
    assert_eq!((found.clusters.grown_cells.values, found.clusters.leading.values), (vec![0, 1, 2], vec![0, 0, 1]));

    // The first child has 2000, with its centroid 62.5 mm from the shared cell; the second has 500 at 50 mm.
    let energy = [500.0, 1500.0, 300.0, 500.0];
    let share = |scale: f32| [2000.0 / (2000.0 + 500.0 * (12.5 / scale).exp())];
    assert_close(&on_chain(&energy, |_| ()).weights(0)[2..], &share(50.0));
    assert_close(
        &on_chain(&energy, |config| config.splitting.shower_scale_mm = Some(25.0)).weights(0)[2..],
        &share(25.0),
    );
    assert_close(
        &on_chain(&energy, |config| config.splitting.shower_scale_mm = Some(0.1)).weights(0)[2..],
        &share(1.25),
    );
    assert_eq!(on_chain(&energy, |config| config.splitting.share = false).cells(), [&[0, 1, 2][..], &[3]]);
}

#[test]
fn cells_behind_a_shared_one_are_shared_too() {
    let mut toy = Toy::chain(5, 2);
    toy.links.iter_mut().flatten().for_each(Vec::clear);
    [(0, 2), (1, 2), (2, 3), (3, 4)].into_iter().for_each(|(a, b)| toy.join(a, b, CORNERS, CORNERS));
    let found = split(&toy, &Sample::of(&[9000.0, 600.0, 300.0, 250.0, 100.0]), |_| ());
    assert_eq!(found.cells(), [[0, 2, 3, 4], [1, 2, 3, 4]]);
}

#[test]
fn a_secondary_yields_to_a_primary_or_a_higher_one_in_its_tower() {
    // Cell 0 lies in front of 3, with a missing cell between them. The other links make one cluster of all.
    let seeds = |behind: u16, energy: f32, edit: fn(&mut Config)| {
        let mut toy = Toy::at([1, 1, 3, behind].map(|sampling| ([2000.0, 0.0, 0.0], sampling)));
        toy.join(0, 1, CORNERS, CORNERS);
        toy.join(1, 3, CORNERS, CORNERS);
        toy.join(0, 2, NEXT_SAMPLING, PREV_SAMPLING);
        toy.join(2, 3, NEXT_CALORIMETER, PREV_CALORIMETER);
        split(&toy, &Sample::of(&[800.0, 300.0, 0.0, energy]).only(&[0, 1, 3]), edit).clusters.seed.values
    };
    assert_eq!(seeds(2, 600.0, |_| ()), [3]);
    assert_eq!(seeds(12, 600.0, |_| ()), [0]);
    assert_eq!(seeds(12, 900.0, |_| ()), [3]);
    assert_eq!(seeds(2, 600.0, |config| config.splitting.neighbours = Reach::All3d), [0, 3]);
}

#[test]
fn cells_that_no_child_reaches_make_a_remainder() {
    let toy = Toy::chain(3, 22);
    let sample = Sample::of(&[900.0, 300.0, -350.0]);
    assert_eq!(split(&toy, &sample, |_| ()).cells(), [[0, 1, 2]]);
    let found = split(&toy, &sample, |config| config.splitting.restrict_forward = true);
    assert_eq!((found.cells(), &found.clusters.seed.values), (vec![&[0][..], &[1, 2]], &vec![0, 2]));
}

#[test]
fn given_clusters_keep_their_weights_and_say_whose_children_they_are() {
    let sample = Sample {
        given: Some(Jagged::from_iter([vec![1], vec![2, 0, 1]])),
        weights: Some(Jagged::from_iter([vec![0.5], vec![1.0, 1.0, 0.5]])),
        ..Sample::of(&[1500.0, 300.0, 500.0])
    };
    let found = split(&Toy::chain(3, 2), &sample, |_| ());
    assert_eq!(found.cells(), [&[0, 1][..], &[1, 2], &[1]]);
    assert_eq!((found.clusters.weights, found.clusters.parent), (vec![1.0, 0.375, 0.125, 1.0, 0.5], vec![1, 1, 0]));
}

#[test]
fn maxima_in_line_with_the_origin_are_one_shower() {
    // Two rows of three cells 50 mm apart, with one cell between the rows. The second row lies `aside` of the first.
    let count = |aside: f32, separation: f64| {
        let row = |x: f32, y: f32, sampling| [-50.0, 0.0, 50.0].map(|step| ([x, y + step, 0.0], sampling));
        let between = ([2010.0, 0.0, 0.0], 1);
        let mut toy = Toy::at(row(2000.0, 0.0, 0).into_iter().chain([between]).chain(row(2020.0, aside, 2)));
        [(0, 1), (1, 2), (4, 5), (5, 6)].into_iter().for_each(|(a, b)| toy.join(a, b, CORNERS, CORNERS));
        [(1, 3), (3, 5)].into_iter().for_each(|(a, b)| toy.join(a, b, NEXT_SAMPLING, PREV_SAMPLING));
        let mut config = generic();
        config.splitting.min_neighbours = 1;
        config.splitting.separation = separation;
        toy.run(&config, &Sample::of(&[300.0, 900.0, 300.0, 300.0, 300.0, 800.0, 300.0])).cells().len()
    };
    assert_eq!([count(0.0, 0.0), count(0.0, 1.5), count(70.0, 1.5), count(80.0, 1.5)], [2, 1, 1, 2]);
}

#[test]
fn a_maximum_in_large_cells_does_not_hide_one_in_small_cells_beside_it() {
    // The spacings are 50 and 150 mm, and the maxima are 80 mm apart.
    let row = |x: f32, y: f32, step: f32, sampling| [-step, 0.0, step].map(|step| ([x, y + step, 0.0], sampling));
    let between = ([2010.0, 0.0, 0.0], 1);
    let mut toy = Toy::at(row(2000.0, 0.0, 50.0, 0).into_iter().chain([between]).chain(row(2020.0, 80.0, 150.0, 2)));
    [(0, 1), (1, 2), (4, 5), (5, 6)].into_iter().for_each(|(a, b)| toy.join(a, b, CORNERS, CORNERS));
    [(1, 3), (3, 5)].into_iter().for_each(|(a, b)| toy.join(a, b, NEXT_SAMPLING, PREV_SAMPLING));
    let mut config = generic();
    config.splitting.min_neighbours = 1;
    assert_eq!(toy.run(&config, &Sample::of(&[300.0, 800.0, 300.0, 300.0, 300.0, 900.0, 300.0])).cells().len(), 2);
}
