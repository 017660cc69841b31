//! Bad input gets an error that names the column and the value.

use ferreco_core::Jagged;
use ferreco_topo::config::Preset;
use ferreco_topo::{Clusters, Config, Workspace};

use crate::common::*;

#[test]
fn bad_events_are_refused_and_add_nothing() {
    let toy = Toy { noise_by_gain: Some(Jagged::from_iter([vec![9.0], vec![9.0, 9.0]])), ..Toy::chain(2, 2) };
    let detector = toy.prepare(&Preset::AtlasOffline.config()).unwrap();
    let good = || Sample::of(&[500.0, 100.0]);
    let given = |cells: &[u32]| good().with_cluster(cells);
    let cases = [
        (Sample::of(&[1.0, f32::NAN]), "`energy`: entry 1 is NaN"),
        (Sample::of(&[1.0]), "`energy`: has 1 entries for 2 cells"),
        (Sample { time: Some(vec![f32::INFINITY, 0.0]), ..good() }, "`time`: entry 0 is inf"),
        (Sample { quality: Some(vec![0]), ..good() }, "`quality`: has 1 entries, but `energy` has 2"),
        (Sample { cell: Some(vec![0, 2]), ..good() }, "`cell`: entry 1 is 2, which is not one of the 2 cells"),
        (Sample { cell: Some(vec![1, 1]), ..good() }, "`cell`: entry 1 is 1, which is listed twice"),
        (Sample { gain: Some(vec![1, 1]), ..good() }, "`gain`: entry 0 is 1"),
        (given(&[]), "`cells`: cluster 0: is empty"),
        (given(&[7]), "`cells`: cluster 0: entry 0 is 7"),
        (given(&[1, 0, 1]), "`cells`: cluster 0: entry 2 is 1, which is listed twice"),
        (given(&[0, 1]).only(&[0]), "`cells`: cluster 0: entry 1 is 1, which is not in the event"),
        (Sample { weights: Some(Jagged::from_iter([[-1.0]])), ..given(&[0]) }, "`weights`: cluster 0: entry 0 is -1"),
        (Sample { weights: Some(Jagged::from_iter([[1.0; 2]])), ..given(&[0]) }, "`weights`: cluster 0: has 2 entries"),
        (Sample { seed: Some(vec![1]), ..given(&[0]) }, "`seed`: cluster 0: is 1"),
    ];
    for (sample, expected) in cases {
        let mut clusters = Clusters::default();
        let message = sample.cluster(&detector, &mut Workspace::default(), &mut clusters).unwrap_err().to_string();
        assert!(message.contains(expected), "{message}");
        assert_eq!(clusters, Clusters::default());
    }
}

#[test]
fn bad_cells_and_parameters_are_refused() {
    type Fault = fn(&mut Toy, &mut Config);
    let cases: [(Fault, &str); 10] = [
        (|toy, _| toy.z[1] = f32::NAN, "`z`: entry 1 is NaN"),
        (|toy, _| toy.x[0] = 2e9, "`x`: entry 0 is 2000000000, which is beyond 1e7"),
        (|toy, _| toy.sampling[1] = 4096, "`sampling`: entry 1 is 4096"),
        (|toy, _| toy.links[CORNERS][0].push(2), "`corners_2d`: entry 0 is 2, which is not one of the 2 rows"),
        (|toy, _| toy.noise_by_gain = Some(Jagged::from_iter([vec![1.0], vec![]])), "row 1 has noise for 0 gains"),
        (|toy, _| toy.two_gaussian = Some([1.0, -2.0, 1.0, 1.0]), "`two_gaussian_sigma2`: entry 0 is -2"),
        (|_, config| config.growing.seed = f64::NAN, "`growing.seed` is NaN"),
        (|_, config| config.splitting.shower_scale_mm = Some(0.0), "`splitting.shower_scale_mm` is 0.0"),
        (|_, config| config.crosstalk.em2_second.enabled = true, "needs `crosstalk.em2`"),
        (|_, config| *config = Preset::Generic.config(), "`energy_unit` is not stated"),
    ];
    for (fault, expected) in cases {
        let mut toy = Toy::chain(2, 12);
        let mut config = Preset::AtlasOffline.config();
        fault(&mut toy, &mut config);
        let message = toy.prepare(&config).unwrap_err().to_string();
        assert!(message.contains(expected), "{message}");
    }
}
