//! Small detectors whose neighbours can be counted on paper, and random ones against every pair.

use std::f32::consts::{PI, TAU};

use ferreco_cells::{Cell, Contact, Hit, Shape, neighbours_of_cells, neighbours_of_hits};
use ferreco_core::Jagged;
use proptest::prelude::*;

const CONTACT: Contact = Contact { gap: 0.4, overlap: 0.2, reach_mm: 1500.0, diagonal: false, across_samplings: true };

/// A square of boxes round the beam, row by row.
fn wall(sampling: u16, side: usize, pitch: f32, z: f32) -> impl Iterator<Item = Cell> {
    let at = move |step: usize| (step as f32 - 0.5 * (side - 1) as f32) * pitch;
    let shape = Shape::Box([pitch, pitch, 10.0]);
    (0..side * side).map(move |row| Cell { centre: [at(row % side), at(row / side), z], sampling, shape })
}

/// A ring of 8 cells in rising phi, from -pi.
fn ring(sampling: u16, eta: f32, deta: f32, distance: f32) -> impl Iterator<Item = Cell> {
    let shape = Shape::Projective { eta: None, phi: None, deta, dphi: TAU / 8.0 };
    let (radius, z) = (distance / eta.cosh(), distance * eta.tanh());
    let phis = (0..8).map(|step| (step as f32 + 0.5) * TAU / 8.0 - PI);
    phis.map(move |phi| Cell { centre: [radius * phi.cos(), radius * phi.sin(), z], sampling, shape })
}

fn neighbours(cells: impl Iterator<Item = Cell>, contact: Contact) -> Jagged<u32> {
    neighbours_of_cells(cells.collect(), contact).unwrap()
}

#[test]
fn a_box_touches_eight_and_sees_the_next_layer_only() {
    let cells = || (0..3).flat_map(|layer| wall(layer, 3, 20.0, 3000.0 + 100.0 * f32::from(layer)));
    let links = neighbours(cells(), CONTACT);
    assert_eq!(links[4], [0, 1, 2, 3, 5, 6, 7, 8, 13]);
    assert_eq!(links[9], [0, 10, 12, 13, 18]);
    assert_eq!(neighbours(cells(), Contact { diagonal: true, ..CONTACT })[13].len(), 26);
    assert_eq!(neighbours(cells(), Contact { reach_mm: 80.0, ..CONTACT })[9], [10, 12, 13]);
    assert_eq!(neighbours(cells(), Contact { across_samplings: false, ..CONTACT })[9], [10, 12, 13]);
}

#[test]
fn a_coarse_calorimeter_is_linked_to_a_fine_one_whatever_their_numbers() {
    let links = neighbours(wall(7, 4, 20.0, 3000.0).chain(wall(2, 2, 40.0, 3900.0)), CONTACT);
    assert_eq!(links[16], [0, 1, 4, 5, 17, 18, 19]);
}

#[test]
fn nothing_is_linked_across_the_beam_hole() {
    let links = neighbours(wall(0, 3, 20.0, 3000.0).filter(|cell| cell.centre[..2] != [0.0, 0.0]), CONTACT);
    assert_eq!(links[3], [0, 1, 5, 6]);
}

#[test]
fn rings_close_across_pi_and_a_barrel_goes_on_into_its_endcap() {
    let rings = [(0, 1.35, 0.1, 3000.0), (0, 1.45, 0.1, 3300.0), (1, 1.4, 0.2, 3600.0), (5, 1.55, 0.1, 3350.0)];
    let cells = rings.into_iter().flat_map(|(sampling, eta, deta, distance)| ring(sampling, eta, deta, distance));
    let links = neighbours(cells, CONTACT);
    assert_eq!(links[0], [1, 7, 8, 9, 15, 16]);
    assert_eq!(links[15], [0, 6, 7, 8, 14, 23, 31]);
    assert_eq!(links[16], [0, 8, 17, 23, 24]);
}

#[test]
fn a_box_is_linked_to_the_projective_cell_behind_it() {
    let front = Cell { centre: [-300.0, -100.0, 3000.0], sampling: 0, shape: Shape::Box([20.0; 3]) };
    assert_eq!(neighbours(ring(1, 3.0, 0.4, 3500.0).chain([front]), CONTACT)[8], [0]);
}

#[test]
fn sizes_in_the_wrong_unit_are_refused() {
    let cells = wall(0, 40, 0.02, 3.0).map(|cell| Cell { shape: Shape::Box([20.0; 3]), ..cell });
    let fault = neighbours_of_cells(cells.collect(), CONTACT).unwrap_err();
    assert!(fault.problem.contains("touches 1599 cells"), "{fault}");
    assert!(neighbours_of_cells(Vec::new(), CONTACT).unwrap().is_empty());
}

#[test]
fn a_hit_sees_the_previous_layer_or_another_detector() {
    let hit = |x, z, detector, layer| Hit { position: [x, 0.0, z], distance: 17.0, detector, layer };
    let hits = [
        hit(0.0, 3000.0, 0, Some(0)),
        hit(10.0, 3000.0, 0, Some(0)),
        hit(20.0, 3000.0, 0, Some(0)),
        hit(0.0, 3100.0, 0, Some(1)),
        hit(0.0, 3300.0, 0, Some(3)),
        hit(0.0, 3600.0, 1, None),
        hit(0.0, 3700.0, 1, None),
    ];
    let expected = [vec![1, 3], vec![0, 2, 3], vec![1], vec![0, 1], vec![5], vec![4], vec![]];
    assert_eq!(neighbours_of_hits(&hits, 500.0).unwrap(), Jagged::from_iter(expected));
    assert!(neighbours_of_hits(&hits, 200.0).unwrap()[5].is_empty());
}

fn every_pair(count: usize, are_linked: impl Fn(usize, usize) -> bool) -> Jagged<u32> {
    let others = |a| Vec::from_iter((0..count).filter(|&b| a != b && are_linked(a, b)).map(|b| b as u32));
    (0..count).map(others).collect()
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 32, rng_seed: prop::test_runner::RngSeed::Fixed(1), ..Default::default() })]

    #[test]
    fn hits_are_linked_by_their_mean_distance(hits in prop::collection::vec(([0..40i16, 0..40, 0..40], 1..9i16), 0..200)) {
        let hit = |&(at, distance): &([i16; 3], i16)| {
            Hit { position: at.map(f32::from), distance: (2 * distance).into(), detector: 0, layer: None }
        };
        let are_near = |a: usize, b: usize| {
            (0..3).map(|axis| (hits[a].0[axis] - hits[b].0[axis]).pow(2)).sum::<i16>() <= (hits[a].1 + hits[b].1).pow(2)
        };
        let links = neighbours_of_hits(&Vec::from_iter(hits.iter().map(hit)), 500.0).unwrap();
        prop_assert_eq!(links, every_pair(hits.len(), are_near));
    }

    #[test]
    fn a_stack_with_holes_links_touching_cells_and_columns(
        positions in prop::collection::btree_set([0..6i16, 0..12, 0..5], 0..250),
        turn in 0.0f32..7.0,
    ) {
        let positions = Vec::from_iter(positions);
        let cell = |&[eta, phi, layer]: &[i16; 3]| {
            let (eta, phi) = (Some(0.1 * f32::from(eta)), Some(turn + f32::from(phi) * TAU / 12.0));
            let shape = Shape::Projective { eta, phi, deta: 0.1, dphi: TAU / 12.0 };
            Cell { centre: [1000.0 + 100.0 * f32::from(layer), 0.0, 0.0], sampling: layer as u16, shape }
        };
        let links = neighbours(positions.iter().map(cell), CONTACT);
        let steps = |a: usize, b: usize| [0, 1, 2].map(|axis| (positions[a][axis] - positions[b][axis]).abs());
        let required = every_pair(positions.len(), |a, b| match steps(a, b) {
            [0 | 1, 0 | 1 | 11, 0] => true,
            // The positions ascend, so the next cell of a column is the next row.
            [0, 0, _] => a.abs_diff(b) == 1,
            _ => false,
        });
        for (a, (found, required)) in links.rows().zip(required.rows()).enumerate() {
            // Besides those, the rim of a hole may go on into another sampling.
            let is_seam = |&b: &u32| matches!(steps(a, b as usize), [1, 0, 1..5] | [0, 1 | 11, 1..5]);
            prop_assert_eq!(&Vec::from_iter(found.iter().copied().filter(|b| !is_seam(b))), required);
        }
    }
}
