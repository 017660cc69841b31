//! Cases whose answers are worked out by hand.

use ferreco_core::{EnergyUnit, Jagged};
use ferreco_pf::{Config, Hits, Keep, NO_TIME, Neighbours, Preset};

use crate::wall::{Wall, assert_close, changed, entries, hcal};

#[test]
fn a_lone_seed_is_its_cell() {
    let mut energy = [0.0; 12];
    energy[11] = 5.0;
    let clusters = Wall::new(3, 2, 2, 100.0).cluster(&hcal(), &energy);
    assert_eq!(entries(&clusters, 0), [(11, 1.0)]);
    assert_eq!((clusters.seed, clusters.layer), (vec![11], vec![3]));
    let values = [clusters.energy, clusters.x, clusters.y, clusters.z, clusters.depth, clusters.time];
    assert_eq!(values.concat(), [5.0, 2100.0, 200.0, 100.0, 2.0, NO_TIME]);
    assert_close(&clusters.eta, &[(100.0 / 2100f64.hypot(200.0)).asinh()], 1e-7);
    assert_close(&clusters.phi, &[200f64.atan2(2100.0)], 1e-7);
}

#[test]
fn thresholds_are_reached_by_equal_energies() {
    let clusters = Wall::line(7).cluster(&hcal(), &[0.8f32.next_down(), 1.0, 0.8, 0.0, 1f32.next_down(), 0.9, -5.0]);
    assert_eq!((entries(&clusters, 0), clusters.seed), (vec![(1, 1.0), (2, 1.0)], vec![1]));
    // The 32-bit number nearest to 0.08 is below it.
    let clusters = Wall::line(3).in_layer(1).cluster(&Preset::Ecal.config(), &[0.08, 1.0, 0.08f32.next_up()]);
    assert_eq!(entries(&clusters, 0), [(1, 1.0), (2, 1.0)]);
}

#[test]
fn presets_have_thresholds_by_layer_and_depth() {
    let cases = [
        (Preset::Hcal2017, 4, [1.1; 5]),
        (Preset::Hcal2018, 3, [1.0; 5]),
        (Preset::Hcal2018, 4, [0.1375, 0.275, 0.275, 0.275, 0.275]),
        (Preset::HcalRun3, 3, [0.125, 0.25, 0.35, 0.35, 0.35]),
        (Preset::Hcal2023, 3, [0.6, 0.5, 0.5, 0.5, 0.5]),
        (Preset::Ecal, 2, [0.6; 5]),
        (Preset::Generic, 0, [0.4; 5]),
    ];
    for (preset, layer, seeds) in cases {
        let wall = Wall::new(1, 1, 5, 100.0).in_layer(layer);
        let found = |factor: f32| wall.cluster(&preset.config(), &seeds.map(|seed| seed * factor)).seed.len();
        assert_eq!([found(0.999), found(1.001)], [0, 5], "{preset:?}");
    }
}

#[test]
fn an_endcap_seed_needs_transverse_energy() {
    // The second cell has sin θ = 0.2, so it needs 0.75 GeV.
    let wall = Wall::new(1, 2, 1, 2000.0 * 24f32.sqrt()).in_layer(2);
    let seeds = |energy| wall.cluster(&Preset::Ecal.config(), &[0.0, energy]).seed.len();
    assert_eq!([seeds(0.74), seeds(0.76)], [0, 1]);
}

#[test]
fn the_cell_table_overrides_thresholds() {
    let mut wall = Wall::line(6);
    wall.thresholds[0] = Some(vec![0.1, 0.1, f64::INFINITY, 0.1, 0.1, 0.1]);
    wall.thresholds[1] = Some(vec![0.2, 9.0, 0.2, 9.0, 9.0, 9.0]);
    let clusters = wall.cluster(&hcal(), &[0.4, 0.2, 50.0, 0.0, 8.0, 0.0]);
    assert_eq!((entries(&clusters, 0), clusters.seed), (vec![(0, 1.0), (1, 1.0)], vec![0]));
    // The weights are ln 4 and ln 2.
    assert_close(&clusters.y, &[100.0 / 3.0], 1e-6);
}

#[test]
fn corners_count_as_the_configuration_says() {
    let wall = Wall::new(2, 2, 1, 100.0);
    let energy = [3.0, 0.0, 0.0, 2.0];
    assert_eq!(wall.cluster(&hcal(), &energy).seed, [0, 3]);
    assert_eq!(wall.cluster(&Config { seed_neighbours: Neighbours::All, ..hcal() }, &energy).seed, [0]);
    let energy = [3.0, 0.0, 0.0, 0.9];
    assert_eq!(wall.cluster(&hcal(), &energy).energy, [3.9]);
    assert_eq!(wall.cluster(&Config { topo_neighbours: Neighbours::Sides, ..hcal() }, &energy).energy, [3.0]);
}

#[test]
fn of_equal_neighbours_the_lower_cell_is_the_seed() {
    assert_eq!(Wall::line(5).cluster(&hcal(), &[2.0; 5]).seed, [0, 2, 4]);
    // The second cell is no seed itself, so it does not stop the third.
    assert_eq!(Wall::line(4).cluster(&hcal(), &[3.0, 2.0, 2.0, 1.0]).seed, [0, 2]);
}

#[test]
fn a_one_way_link_joins_but_breaks_no_tie() {
    for lists in [[[1, -1, -1, -1], [-1; 4]], [[-1; 4], [0, -1, -1, -1]]] {
        let wall = Wall { neighbours: Jagged::from_iter(lists), ..Wall::line(2) };
        assert_eq!(wall.cluster(&hcal(), &[2.0, 2.0]).seed, [0, 1]);
        assert_eq!(wall.cluster(&hcal(), &[2.0, 0.9]).energy, [2.9]);
    }
}

#[test]
fn a_hit_below_the_gathering_threshold_joins_nothing() {
    let config = changed(hcal(), |c| c.barrel.as_mut().unwrap().thresholds.gathering_threshold = Some(vec![2.0]));
    let clusters = Wall::line(6).cluster(&config, &[5.0, 2.0, 1.0, 0.0, 1.5, 0.9]);
    assert_eq!((clusters.seed, clusters.energy), (vec![0], vec![7.0]));
    let config = changed(hcal(), |c| c.barrel.as_mut().unwrap().gathering_et = 0.95);
    assert_eq!(Wall::line(3).cluster(&config, &[5.0, 0.96, 0.9]).energy, [5.96]);
}

#[test]
fn a_single_seed_is_located_by_all_of_its_cells() {
    // The weights are ln 8, ln 4 and ln 2.
    let clusters = Wall::line(3).cluster(&hcal(), &[6.4, 3.2, 1.6]);
    assert_close(&[clusters.energy[0], clusters.y[0]], &[11.2, (2.0 * 100.0 + 200.0) / 6.0], 1e-6);
}

#[test]
fn the_first_pass_shares_by_energy_and_distance() {
    // The second cell is one width from the first seed and two from the other; the third the reverse.
    let clusters = Wall::line(4).cluster(&Config { max_passes: 1, ..hcal() }, &[6.0, 3.0, 1.0, 2.0]);
    let (near, far) = ((-0.5f64).exp(), (-2f64).exp());
    let (second, third) = (6.0 * near / (6.0 * near + 2.0 * far), 6.0 * far / (6.0 * far + 2.0 * near));
    let fractions = |cluster| entries(&clusters, cluster).iter().map(|entry| entry.1).collect::<Vec<_>>();
    assert_close(&fractions(0), &[1.0, second, third], 1e-6);
    assert_close(&fractions(1), &[1.0 - second, 1.0 - third, 1.0], 1e-6);
    assert_close(&clusters.energy, &[6.0 + 3.0 * second + third, 6.0 - 3.0 * second - third], 1e-6);
    // Only a seed's neighbour enters its position, and the third cell gives too little.
    let (own, beside) = ((6.0f64 / 0.8).ln(), (3.0 * second / 0.8).ln());
    assert_close(&clusters.y, &[100.0 * beside / (own + beside), 300.0], 1e-6);
}

#[test]
fn seeds_are_shared_on_request() {
    let config = changed(hcal(), |c| (c.max_passes, c.sharing.share_seeds) = (1, true));
    let clusters = Wall::line(3).cluster(&config, &[4.0, 1.0, 4.0]);
    let own = 1.0 / (1.0 + (-2f64).exp());
    assert_close(&entries(&clusters, 0).iter().map(|entry| entry.1).collect::<Vec<_>>(), &[own, 0.5, 1.0 - own], 1e-6);
}

#[test]
fn a_far_hit_is_lost_unless_its_only_weight_is_strong() {
    // At 10.2 widths the Gaussian is 2.6e-23, so the seed needs 312 GeV to pass 1e-20 of 0.8 GeV.
    let wall = Wall::new(2, 1, 1, 1020.0);
    let config = hcal();
    assert_eq!(wall.cluster(&config, &[300.0, 0.8]).energy, [300.0]);
    assert_eq!(wall.cluster(&config, &[320.0, 0.8]).energy, [320.8]);
    assert_eq!(Wall::new(3, 1, 1, 1020.0).cluster(&config, &[320.0, 0.8, 320.0]).energy, [320.0; 2]);
}

#[test]
fn times_are_weighted_and_missing_ones_left_out() {
    let hits = Hits { energy: &[2.0, 1.0, 0.9], time: Some(&[1.0, 6.0, NO_TIME]), cell: None };
    assert_close(&Wall::line(3).cluster_hits(&hcal(), hits).time, &[(4.0 + 6.0) / 5.0], 1e-6);

    let barrel = [(1.10889f64 / 5.0).powi(2) + 0.428192f64.powi(2), (1.31883 / 0.4 + 0.0510871 / 0.16f64).powi(2)];
    let endcap = [(5.7249f64 / 8.0).powi(2), (6.92683f64 / 0.4).powi(2)];
    for (layer, variances) in [(1, barrel), (2, endcap)] {
        let hits = Hits { energy: &[8.0, 0.4], time: Some(&[1.0, 30.0]), cell: None };
        let clusters = Wall::new(2, 1, 1, 22.0).in_layer(layer).cluster_hits(&Preset::Ecal.config(), hits);
        let [first, second] = variances.map(f64::recip);
        assert_close(&clusters.time, &[(first + 30.0 * second) / (first + second)], 1e-6);
        assert_close(&clusters.time_error, &[(first + second).powf(-0.5)], 1e-6);
    }
}

#[test]
fn the_layer_is_that_of_the_cell_that_gives_most() {
    let mut wall = Wall::line(3);
    wall.layer = vec![3, 3, 4];
    wall.thresholds[1] = Some(vec![1.0, 1.0, 99.0]);
    let clusters = wall.cluster(&hcal(), &[2.0, 1.0, 9.0]);
    assert_eq!((clusters.seed, clusters.layer), (vec![0], vec![4]));
}

#[test]
fn the_depth_correction_moves_cells_along_their_axes() {
    let config = Config { correct_depth: true, ..Preset::Ecal.config() };
    let clusters = Wall::new(2, 1, 1, 22.0).in_layer(1).cluster(&config, &[9.0, 1.0]);
    let depth = 8.9 * (7.4 + 10f64.ln());
    let weights = [4.2 + 0.9f64.ln(), 4.2 + 0.1f64.ln()];
    let second = weights[1] / (weights[0] + weights[1]);
    assert_close(&clusters.x, &[2000.0 + depth + second * (2000.0 - 2000f64.hypot(22.0))], 1e-6);
    assert_close(&clusters.y, &[22.0 * second], 1e-6);

    // The second cell is at η = 2, behind the preshower.
    let endcap = Wall::new(1, 2, 1, 2000.0 * 2f32.sinh()).in_layer(2);
    assert_close(&endcap.cluster(&config, &[1.0, 0.0]).x, &[2000.0 + 8.9 * 3.1], 1e-6);
    assert_close(&endcap.cluster(&config, &[0.0, 1.0]).x, &[2000.0 + 8.9 * 1.2], 1e-6);
}

#[test]
fn energies_in_mev_give_the_same_clusters() {
    let config = Config { correct_depth: true, ..Preset::Ecal.config() };
    let wall = Wall::new(4, 1, 1, 22.0).in_layer(1);
    let time = Some(&[1.0, 2.0, 3.0, 4.0][..]);
    let gev = wall.cluster_hits(&config, Hits { energy: &[3.0, 0.25, 2.0, 0.07], time, cell: None });
    let config = Config { energy_unit: Some(EnergyUnit::MeV), ..config };
    let mev = wall.cluster_hits(&config, Hits { energy: &[3000.0, 250.0, 2000.0, 70.0], time, cell: None });
    let times = |values: &[f32], factor| values.iter().map(|&value| f64::from(value) * factor).collect::<Vec<_>>();
    assert_close(&mev.energy, &times(&gev.energy, 1e3), 1e-5);
    for (mev, gev) in [(mev.x, gev.x), (mev.y, gev.y), (mev.time, gev.time), (mev.time_error, gev.time_error)] {
        assert_close(&mev, &times(&gev, 1.0), 1e-5);
    }
}

#[test]
fn a_cluster_merges_with_the_nearest_one_in_front() {
    // Spreads are 0.1, so links reach 0.28 in φ. Cell 16 is nearer to 4 than to 0, and 38 is 0.30 from cell 4.
    let wall = Wall::new(13, 1, 3, 100.0);
    let hits = Hits { cell: Some(&[0, 4, 16, 26, 38]), energy: &[2.0, 1.6, 6.4, 3.2, 5.0], time: None };
    let clusters = wall.cluster_hits(&Config { merge_depths: true, ..hcal() }, hits);
    assert_eq!(clusters.seed, [0, 16, 38]);
    assert_eq!(clusters.cells[1], [4, 16, 26]);
    // The weights are ln 2, ln 8 and ln 4.
    assert_close(&[clusters.energy[1], clusters.depth[1], clusters.y[1]], &[11.2, 13.0 / 6.0, 1300.0 / 6.0], 1e-6);
}

#[test]
fn each_hit_learns_its_leading_cluster() {
    let hits = Hits { cell: Some(&[6, 3, 2, 1, 0, 4]), energy: &[0.9, 5.0, 1.0, 1.0, 5.0, 0.1], time: None };
    let clusters = Wall::line(7).cluster_hits(&Config { keep: vec![Keep::Leading], ..hcal() }, hits);
    assert_eq!(clusters.leading[0], [-1, 1, 1, 0, 0, -1]);
}

#[test]
fn the_generic_preset_stays_within_a_sampling_and_finds_its_own_width() {
    // Every cell lists every cell of the other sampling too, and itself.
    let mut wall = Wall::new(4, 1, 2, 40.0);
    let listed = |cell: i32| (0..8).filter(move |other| other / 4 != cell / 4 || (other - cell).abs() <= 1);
    wall.neighbours = (0..8).map(listed).collect();
    let config = Config { max_passes: 1, merge_depths: false, ..Preset::Generic.config() };
    let clusters = wall.cluster(&config, &[1.0, 0.3, 0.3, 1.0, 9.0, 0.19, 0.0, 0.39]);
    assert_eq!(clusters.seed, [0, 3, 4]);
    assert_eq!(clusters.depth, [1.0, 1.0, 2.0]);
    assert_eq!(clusters.energy[2], 9.0);
    // The width is 20 mm, so the second cell is two widths from one seed and four from the other.
    assert_close(&[entries(&clusters, 0)[1].1], &[1.0 / (1.0 + (-6f64).exp())], 1e-6);
}
