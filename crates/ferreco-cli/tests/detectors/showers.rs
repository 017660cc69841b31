//! Geant4's showers in a fine calorimeter, under the default parameters.

use super::*;

/// The hits have no sizes, so their spacing is found from them.
const CONFIG: &str = "[hits.detectors]\n0 = { noise = 1.5e-5, scale = 49.0 }\n1 = { noise = 5e-5, scale = 42.0 }\n";

fn with_photons() -> Folder {
    let folder = Folder::new();
    folder.write("one.csv", include_str!("../pinned/data/showers/one_photon.csv"));
    folder.write("two.csv", include_str!("../pinned/data/showers/two_photons_90mm.csv"));
    folder.write("hits.toml", CONFIG);
    folder
}

/// The energies above 1 GeV, by falling size.
fn hard(result: &Table, name: &str) -> Vec<f32> {
    let mut energies = Vec::from_iter(values(result, name).into_iter().filter(|&energy| energy > 1.0));
    energies.sort_by(|a, b| b.total_cmp(a));
    energies
}

#[test]
fn a_photon_is_not_cut_along_its_depth() {
    let folder = with_photons();
    let unsplit = hard(&folder.clusters("topo one.csv --config hits.toml --set split=false"), "e");
    assert_eq!(hard(&folder.clusters("topo one.csv --config hits.toml"), "e"), unsplit);
    for energies in [unsplit, hard(&folder.clusters("pf one.csv --config hits.toml"), "energy")] {
        assert!(matches!(energies[..], [47.0..51.0]), "{energies:?}");
    }
}

#[test]
fn the_halo_joins_its_shower_unless_a_distance_is_stated() {
    let folder = with_photons();
    let energies = |options: &str| values(&folder.clusters(&format!("topo one.csv --config hits.toml {options}")), "e");
    let [joined, stated] = ["", "--set hits.distance_mm=17"].map(energies);
    assert!(joined[0] > 0.99 * joined.iter().sum::<f32>());
    // 17 mm is the distance that is found, so only the halo makes the difference.
    assert!(stated[0] < joined[0] - 1.0 && stated.len() > 5 * joined.len());
}

#[test]
fn two_photons_stay_apart() {
    let folder = with_photons();
    for (call, name) in [("pf", "energy"), ("pf --merge-depths", "energy"), ("topo", "e")] {
        let energies = hard(&folder.clusters(&format!("{call} two.csv --config hits.toml")), name);
        assert!(matches!(energies[..], [8.0..11.0, 8.0..11.0]), "{call}: {energies:?}");
    }
}

#[test]
fn merged_clusters_keep_their_energy_when_topo_measures_them() {
    let folder = with_photons();
    for options in ["", "--merge-depths --set merging.least_spread=0.004"] {
        let merged = hard(&folder.clusters(&format!("pf two.csv --config hits.toml {options}")), "energy");
        std::fs::rename(folder.0.path().join("out.parquet"), folder.0.path().join("pf.parquet")).unwrap();
        let measured = folder.clusters("topo two.csv --config hits.toml --clusters pf.parquet --set split=false");
        assert_eq!(merged.len(), 2);
        assert!(hard(&measured, "e").iter().zip(&merged).all(|(e, energy)| (e / energy - 1.0).abs() < 1e-5));
        assert!(values(&measured, "SECOND_LAMBDA")[0] > 100.0);
    }
}

#[test]
fn a_cell_table_gives_the_sampling_fraction() {
    let folder = Folder::new();
    let cells = (0..9).map(|id| format!("{id},{},{},2000,10,10,1,0,1.5e-05,49\n", id / 3 * 10, id % 3 * 10));
    folder.write("cells.csv", format!("id,x,y,z,dx,dy,dz,sampling,noise,scale\n{}", String::from_iter(cells)));
    folder.write("hits.csv", "event,id,energy\n0,4,0.02\n");
    assert_eq!(values(&folder.clusters("topo hits.csv -g cells.csv"), "e"), [0.02 * 49.0]);
}
