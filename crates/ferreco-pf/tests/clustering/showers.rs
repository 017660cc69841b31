//! Linking and absorbing, on cases worked out on paper.

use ferreco_pf::Preset;

use crate::wall::Wall;

/// The energies of the showers in a row of cells 10 mm apart, in eight layers 5 mm apart. Each hit is a column, a layer
/// and an energy in GeV. A cell has two neighbours, so its spacing is 10 mm.
fn showers(hits: impl IntoIterator<Item = (usize, usize, f32)>) -> Vec<f32> {
    let mut wall = Wall::new(20, 1, 8, 10.0);
    wall.position[0] = wall.depth.iter().map(|&depth| 2000.0 + 5.0 * f32::from(depth)).collect();
    wall.noise.fill(0.001);
    let mut energy = vec![0.0; wall.count()];
    hits.into_iter().for_each(|(column, layer, value)| energy[20 * layer + column] = value);
    wall.cluster(&Preset::Generic.config(), &energy).energy
}

fn core(column: usize, layers: usize, energy: f32) -> impl Iterator<Item = (usize, usize, f32)> {
    (0..layers).map(move |layer| (column, layer, energy / layers as f32))
}

#[test]
fn a_core_is_one_shower_and_two_side_by_side_are_two() {
    assert_eq!(showers(core(0, 8, 16.0)), [16.0]);
    // A core of 8 GeV reaches 4 / sqrt(8) = 1.4 spacings.
    assert_eq!(showers(core(0, 8, 16.0).chain(core(2, 8, 8.0))), [16.0, 8.0]);
}

#[test]
fn a_softer_fragment_is_absorbed_from_further_away() {
    let with = |column, energy| showers(core(0, 8, 16.0).chain([(column, 3, energy)])).len();
    assert_eq!([with(3, 1.0), with(5, 1.0)], [1, 2]);
    assert_eq!([with(7, 0.25), with(9, 0.25)], [1, 2]);
    assert_eq!([with(11, 0.01), with(13, 0.01)], [1, 2]);
}

#[test]
fn a_core_of_few_clusters_gathers_from_a_smaller_area() {
    // Two clusters of eight give half of the 8 spacings.
    let with = |column| showers(core(0, 2, 16.0).chain([(column, 0, 0.25)])).len();
    assert_eq!([with(3), with(5)], [1, 2]);
}

#[test]
fn in_one_layer_only_a_much_softer_maximum_is_a_fragment() {
    // Both are within the reach of 0.25 GeV, which is 8 / sqrt(8) = 2.8 spacings.
    let beside = |energy| showers([(0, 0, energy), (2, 0, 0.25)]);
    assert_eq!(beside(0.75), [0.75, 0.25]);
    assert_eq!(beside(1.25), [1.5]);
}

#[test]
fn a_fragment_goes_by_distance_and_energy() {
    // The squared distances are 25 and 16, over the roots of 16 and of 4, or of 9.
    let between = |energy| showers(core(0, 8, 16.0).chain(core(9, 8, energy)).chain([(5, 3, 0.125)]));
    assert_eq!([between(4.0), between(9.0)], [[16.125, 4.0], [16.0, 9.125]]);
}
