//! Every output, on clusters whose answers are known.

use ferreco_core::Jagged;
use ferreco_topo::Config;
use ferreco_topo::Moment::{self, *};

use crate::common::*;

fn measure(toy: &Toy, sample: &Sample) -> Found {
    toy.run(&atlas(|config| config.split = false), sample)
}

#[track_caller]
fn assert_moments(found: &Found, expected: &[(Moment, f32)]) {
    for &(moment, value) in expected {
        println!("{moment:?}");
        assert_close(&found.moment(moment)[..1], &[value]);
    }
}

/// A cell at (2000, 0, 0) and a pair of cells on each of three axes through it, the first of which is `long`.
fn star(long: [f32; 3], wide: [f32; 3], thin: [f32; 3], sign: f32) -> (Toy, Sample) {
    let arms = [(long, 0.0), (long, 100.0), (long, -100.0), (wide, 60.0), (wide, -60.0), (thin, 30.0), (thin, -30.0)];
    let toy = Toy::at(arms.map(|([x, y, z], length)| ([2000.0 + length * x, length * y, length * z], 2)));
    (toy, Sample::one_cluster(&[4000.0, 1000.0, 1000.0, 500.0, 500.0, 250.0, 250.0].map(|energy| sign * energy)))
}

/// The core is the middle and the later cell of the long arm, which lies 100 mm in front.
const STAR: [(Moment, f32); 12] = [
    (CENTER_X, 2000.0),
    (CENTER_Y, 0.0),
    (CENTER_Z, 0.0),
    (CENTER_MAG, 2000.0),
    (ENG_POS, 7500.0),
    (SECOND_LAMBDA, 2e7 / 7500.0),
    (SECOND_R, 4.05e6 / 7500.0),
    (LATERAL, 4.05e6 / (4.05e6 + 5000.0 * 1600.0)),
    (LONGITUDINAL, 1e7 / (1e7 + 5000.0 * 1e4)),
    (ENG_FRAC_MAX, 4000.0 / 7500.0),
    (FIRST_ENG_DENS, 18_625.0 / 7500.0),
    (SECOND_ENG_DENS, 66_281.25 / 7500.0),
];

#[test]
fn the_axis_follows_a_tilted_shower_up_to_twenty_degrees() {
    let (sin, cos) = 0.2f32.sin_cos();
    let (toy, sample) = star([cos, sin, 0.0], [-sin, cos, 0.0], [0.0, 0.0, 1.0], 1.0);
    assert_moments(&measure(&toy, &sample), &STAR);
    assert_moments(&measure(&toy, &sample), &[(DELTA_PHI, -0.2), (DELTA_THETA, 0.0), (DELTA_ALPHA, 0.2)]);
    let (toy, sample) = star([cos, 0.0, sin], [-sin, 0.0, cos], [0.0, 1.0, 0.0], 1.0);
    assert_moments(&measure(&toy, &sample), &STAR);
    assert_moments(&measure(&toy, &sample), &[(DELTA_PHI, 0.0), (DELTA_THETA, 0.2), (DELTA_ALPHA, 0.2)]);

    let narrow = atlas(|config| config.shape.max_axis_angle_deg = 10.0);
    let along_x = (2e7 * cos * cos + 3.6e6 * sin * sin) / 7500.0;
    assert_moments(&toy.run(&narrow, &sample), &[(DELTA_ALPHA, 0.2), (SECOND_LAMBDA, along_x)]);
    let near = atlas(|config| [config.shape.min_lateral_mm, config.shape.min_longitudinal_mm] = [10.0, 20.0].map(Some));
    assert_moments(&toy.run(&near, &sample), &[(LATERAL, 4.05e6 / 4.55e6), (LONGITUDINAL, 1e7 / 1.2e7)]);
}

#[test]
fn a_negative_cluster_has_a_shape_only_by_absolute_energy() {
    let (toy, sample) = star([1.0, 0.0, 0.0], [0.0, 1.0, 0.0], [0.0, 0.0, 1.0], -1.0);
    let signed = measure(&toy, &sample);
    assert_moments(&signed, &STAR.map(|(moment, _)| (moment, 0.0)));
    assert_moments(&signed, &[(MASS, 0.0), (PTD, 0.0), (FIRST_PHI, 0.0), (CELL_SIGNIFICANCE, -40.0)]);
    let absolute = toy.run(&atlas(|config| config.absolute_energy = true), &sample);
    assert_moments(&absolute, &[&STAR[..], &[(CELL_SIGNIFICANCE, 40.0), (ENG_FRAC_CORE, 4000.0 / 7500.0)]].concat());
    assert_eq!(absolute.clusters.kinematics[0], [-7500.0]);
}

#[test]
fn cells_in_a_plane_have_no_direction() {
    let (sin, cos) = 0.2f32.sin_cos();
    let (toy, sample) = star([cos, sin, 0.0], [-sin, cos, 0.0], [0.0; 3], 1.0);
    assert_moments(&measure(&toy, &sample), &[(DELTA_PHI, 0.0), (DELTA_THETA, 0.0), (DELTA_ALPHA, 0.0)]);
}

#[test]
fn directions_are_averaged_across_the_cut_in_phi() {
    let cell = |eta: f32, phi: f32, sampling| ([1000.0 * phi.cos(), 1000.0 * phi.sin(), 1000.0 * eta.sinh()], sampling);
    let toy = Toy::at([cell(1.0, 3.0, 6), cell(2.6, -3.0, 6), cell(2.0, 3.1, 9), cell(0.2, 3.1, 0)]);
    let sample = Sample {
        weights: Some(Jagged::from_iter([[1.0, 0.5, 1.0, 1.0]])),
        ..Sample::one_cluster(&[300.0, 200.0, 400.0, -200.0])
    };
    let found = measure(&toy, &sample);
    let beyond = std::f32::consts::TAU - 3.0;
    let (eta, phi) = (1400.0f32 / 1000.0, (900.0 + 100.0 * beyond + 1860.0) / 1000.0);
    assert_close(&found.clusters.kinematics.concat(), &[600.0, 600.0 / eta.cosh(), eta, phi, 0.0]);
    let first_phi = (900.0 + 100.0 * beyond + 1240.0) / 800.0;
    assert_moments(
        &found,
        &[(FIRST_ETA, 1360.0 / 800.0), (FIRST_PHI, first_phi), (ENG_FRAC_EM, 0.5), (ENG_FRAC_CORE, 0.875)],
    );
    assert_moments(
        &found,
        &[(PTD, 26f32.sqrt() / 8.0), (SIGNIFICANCE, 3.0), (CELL_SIGNIFICANCE, 4.0), (CELL_SIG_SAMPLING, 9.0)],
    );

    let clusters = &found.clusters;
    assert_eq!(
        (&clusters.samplings[0], &clusters.sampling_cells[..], clusters.inner_wheel_cells[0]),
        (&[0, 6, 9][..], &[1, 2, 1][..], 1)
    );
    let middle = [400.0, 1.4, (900.0 + 100.0 * beyond) / 400.0, 300.0, 1.0, 3.0];
    for (layer, values) in
        [[-200.0, 0.2, 3.1, -200.0, 0.2, 3.1], middle, [400.0, 2.0, 3.1, 400.0, 2.0, 3.1]].iter().enumerate()
    {
        assert_close(&clusters.sampling_values.each_ref().map(|column| column[layer]), values);
    }
}

#[test]
fn two_cells_at_right_angles_have_a_mass() {
    let toy = Toy::at([([1000.0, 0.0, 0.0], 2), ([0.0, 3000.0, 0.0], 2)]);
    assert_moments(
        &measure(&toy, &Sample::one_cluster(&[200.0, 900.0])),
        &[(MASS, 600.0), (LATERAL, 0.0), (CENTER_Y, 2.7e6 / 1100.0)],
    );
}

#[test]
fn the_read_out_gives_times_qualities_and_bad_cells() {
    let mut toy = Toy::at([2, 2, 0, 2, 2, 12, 12, 12].map(|sampling| ([2000.0, 0.0, 0.0], sampling)));
    toy.hv_correction = Some(vec![1.1, 1.3, 0.7, 0.0, 1.0, 2.0, 1.0, 1.0]);
    let sample = Sample {
        time: Some(vec![1.0, 6.0, 99.0, 99.0, 99.0, 99.0, 99.0, 99.0]),
        quality: Some(vec![100, 5100, 100, 9000, 9000, 0x0a14, 0x2805, 0x01ff]),
        provenance: Some(vec![0x2000, 0x2000, 0x2000, 0x0800, 0x0a00, 0, 0x0800, 0]),
        ..Sample::one_cluster(&[200.0, 100.0, -100.0, 0.0, 70.0, 300.0, 100.0, 330.0])
    };
    let found = measure(&toy, &sample);
    assert_close(&found.clusters.kinematics[4], &[2.0]);
    assert_moments(&found, &[(SECOND_TIME, 4.0), (BADLARQ_FRAC, 0.1), (AVG_LAR_Q, 5600.0 / 6.0), (AVG_TILE_Q, 22.0)]);
    assert_moments(
        &found,
        &[(ENG_BAD_CELLS, 70.0), (N_BAD_CELLS, 2.0), (N_BAD_CELLS_CORR, 1.0), (BAD_CELLS_CORR_E, 70.0)],
    );
    assert_moments(&found, &[(ENG_BAD_HV_CELLS, 200.0), (N_BAD_HV_CELLS, 2.0)]);
    let lax = atlas(|config| (config.shape.bad_quality, config.shape.hv_tolerance) = (5100, 0.4));
    assert_moments(&toy.run(&lax, &sample), &[(BADLARQ_FRAC, 0.0), (N_BAD_HV_CELLS, 0.0)]);
}

#[test]
fn the_depth_is_taken_from_the_first_face_in_that_direction() {
    // Cells are 20 mm deep and 0.2 wide. Only the second has energy, and is the cluster.
    let depth = |face: [f32; 3], sampling, centre| {
        let toy = Toy::at([(face, sampling), (centre, 3), ([-9.0, 1.0, 9.0], 8)]);
        let sample = Sample::of(&[0.0, 500.0, 0.0]).with_cluster(&[1]);
        [measure(&toy, &sample).moment(CENTER_LAMBDA)[0]]
    };
    assert_close(&depth([1510.0, 0.0, 2000.0], 1, [1800.0, 0.0, 2400.0]), &[500.0]);
    assert_close(&depth([-1500.0, 1.0, -2010.0], 5, [-1800.0, -1.0, -2400.0]), &[500.0]);
    assert_close(&depth([0.0, 1500.0, 2010.0], 5, [1800.0, 0.0, 2400.0]), &[0.0]);
    assert_close(&depth([0.0, 1500.0, 2010.0], 21, [1800.0, 0.0, 2400.0]), &[500.0]);
    assert_close(&depth([0.0, 1500.0, 2010.0], 21, [1800.0, 0.0, -2400.0]), &[0.0]);
}

#[test]
fn isolation_is_the_free_share_of_the_perimeter() {
    let config = Config { moments: vec![ISOLATION], ..generic() };
    let found = Toy::chain(5, 2).run(&config, &Sample::of(&[0.0, 900.0, 100.0, 500.0, 0.0]).only(&[0, 1, 2, 3]));
    assert_eq!((found.cells(), found.clusters.moments.len()), (vec![&[1, 2][..], &[3]], 1));
    assert_eq!(found.moment(ISOLATION), [0.5, 0.5]);
}
