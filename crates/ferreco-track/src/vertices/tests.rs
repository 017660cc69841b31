use ferreco_core::simd::{level, levels};

use super::*;

const ERROR: f32 = 0.004;

/// A track that comes exactly from a point, which is measured from the beam spot.
fn track([x, y, z]: [f32; 3], phi: f32, eta: f32, pt: f32) -> Fitted {
    let dxy = y * phi.cos() - x * phi.sin();
    let dz = z - (x * phi.cos() + y * phi.sin()) * eta.sinh();
    Fitted { pt, eta, phi, dxy, dz, dxy_error: ERROR, dz_error: ERROR, ..Fitted::default() }
}

/// Tracks that are spread evenly in azimuth, all at one eta.
fn star(point: [f32; 3], count: usize, eta: f32, pt: f32) -> Vec<Fitted> {
    (0..count).map(|index| track(point, std::f32::consts::TAU * index as f32 / count as f32 - 3.0, eta, pt)).collect()
}

fn find(tracks: &[Fitted], beam_spot: [f32; 3]) -> Vertices {
    let mut vertices = Vertices::default();
    vertices.push(level(), tracks, beam_spot);
    vertices
}

fn assert_near(value: f32, expected: f32, tolerance: f32) {
    assert!((value - expected).abs() <= tolerance, "{value} is not {expected}");
}

#[test]
fn a_lone_vertex_has_the_errors_of_a_plain_fit() {
    let mut tracks = star([0.0, 0.0, 1.0], 8, 0.0, 2.0);
    tracks[0].dz += ERROR;
    tracks[4].dz -= ERROR;
    let [vertex] = find(&tracks, [0.0; 3]).found.values[..] else { panic!("there is one vertex") };
    // All eight tracks measure z, and on average half of each measures x.
    assert_near(vertex.covariance[2][2] / (ERROR * ERROR), 1.0 / 8.0, 0.003);
    assert_near(vertex.covariance[0][0] / (ERROR * ERROR), 1.0 / 4.0, 0.006);
    assert_near(vertex.position[2], 1.0, 1e-6);
    assert_near(vertex.chi2, 2.0, 0.04);
    assert_near(vertex.ndof, 13.0, 0.2);
    assert_near(vertex.sum_pt2, 32.0, 0.4);
}

#[test]
fn vertices_come_hardest_first_with_their_tracks() {
    let unfitted = Fitted::default();
    let of_a_decay = track([0.0, 0.3, -2.0], 0.0, 0.0, 50.0);
    let alone = track([0.0, 0.0, 7.0], 1.0, 0.0, 50.0);
    let soft = star([0.0, 0.0, -2.0], 6, 1.0, 1.0);
    let hard = star([0.0, 0.0, -1.95], 3, -0.5, 5.0);
    let vertices = find(&[&soft[..], &[unfitted, of_a_decay, alone], &hard].concat(), [0.0; 3]);
    assert_eq!(vertices.of_track, [1, 1, 1, 1, 1, 1, -1, -1, -1, 0, 0, 0]);
    assert!(vertices.weights.iter().zip(&vertices.of_track).all(|(&weight, &vertex)| (weight > 0.95) == (vertex >= 0)));
    assert_near(vertices.found.values[0].position[2], -1.95, 1e-5);
    assert_eq!(Vec::from_iter(vertices.found.values.iter().map(|vertex| vertex.tracks)), [3, 6]);
}

#[test]
fn a_track_of_unknown_momentum_does_not_make_its_vertex_the_hardest() {
    let mut tracks = [star([0.0, 0.0, 3.0], 4, 0.0, 2.0), star([0.0; 3], 4, 0.0, 1.0)].concat();
    tracks[7].pt = 900.0;
    tracks[7].pt_error = 800.0;
    assert_eq!(find(&tracks, [0.0; 3]).of_track, [0, 0, 0, 0, 1, 1, 1, 1]);
}

#[test]
fn the_tracks_show_where_the_beam_is() {
    // The steep tracks' dz are spread over 4 mm by the offset.
    let tracks = [star([0.05, -0.03, 1.0], 12, 2.0, 2.0), star([0.05, -0.03, 1.1], 12, -2.0, 1.0)].concat();
    let found = find(&tracks, [1.0, 2.0, 3.0]).found.values;
    assert_eq!(Vec::from_iter(found.iter().map(|vertex| vertex.tracks)), [12, 12]);
    found[0].position.into_iter().zip([1.05, 1.97, 4.0]).for_each(|(value, truth)| assert_near(value, truth, 1e-4));
}

#[test]
fn a_wide_beam_does_not_pull_the_vertices_together() {
    let points = [[0.04, 0.0, 0.0], [-0.04, 0.0, 2.0], [0.0, 0.04, 4.0], [0.0, -0.04, 6.0]];
    let found = find(&points.map(|point| star(point, 10, 0.5, 1.0)).concat(), [0.0; 3]).found.values;
    assert_eq!(found.len(), 4);
    for Vertex { position, .. } in found {
        let truth = points[(position[2] / 2.0).round() as usize];
        position.into_iter().zip(truth).for_each(|(value, truth)| assert_near(value, truth, 5e-4));
    }
}

#[test]
fn two_tracks_make_a_vertex_even_back_to_back_and_fewer_make_none() {
    let tracks = star([0.0, 0.0, 1.0], 2, 1.0, 45.0);
    assert_eq!(find(&tracks, [0.0; 3]).of_track, [0, 0]);
    assert_eq!(find(&tracks[..1], [0.0; 3]).of_track, [-1]);
    assert_eq!(find(&[], [0.0; 3]).found.offsets, [0, 0]);
}

#[test]
fn a_vague_vertex_is_kept_only_among_its_like() {
    let mut vague = star([0.0, 0.0, 5.0], 4, 0.0, 1.0);
    vague.iter_mut().for_each(|track| track.dz_error = 0.08);
    assert_eq!(find(&vague, [0.0; 3]).of_track, [0; 4]);
    let tracks = [vague, star([0.0; 3], 4, 0.0, 3.0), star([0.0, 0.0, 1.0], 4, 0.0, 2.0)].concat();
    assert_eq!(find(&tracks, [0.0; 3]).of_track, [[-1; 4], [0; 4], [1; 4]].concat());
}

#[test]
fn every_vector_width_gives_the_same_bits() {
    let scattered = |index: usize| {
        let wave = |step: f32| (index as f32 * step).sin();
        let z = (index % 50) as f32 * 0.07 + ERROR * wave(1.7);
        track([ERROR * wave(2.3), 0.0, z], 3.0 * wave(5.1), wave(0.9), 2.0 + wave(3.3))
    };
    let tracks = Vec::from_iter((0..600).map(scattered));
    let expected = find(&tracks, [0.0; 3]);
    assert_eq!(expected.found.values.len(), 50);
    for (name, level) in levels() {
        let mut vertices = Vertices::default();
        vertices.push(level, &tracks, [0.0; 3]);
        assert!(vertices == expected, "{name}");
    }
}
