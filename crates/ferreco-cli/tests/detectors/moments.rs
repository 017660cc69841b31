//! Moments for the clusters of `pf`, and for cells of any shape.

use super::*;

#[test]
fn pf_has_the_moments_that_topo_gives_its_clusters() {
    // The later seed has more energy, so the two algorithms order the clusters differently.
    let folder = with_walls(&[(0, 10, 1.0), (0, 11, 0.5), (0, 12, 0.25), (0, 13, 4.0), (0, 18, 1.0), (1, 0, 2.0)]);
    let own = folder.clusters("pf hits.csv -g cells.csv --keep moments");
    std::fs::rename(folder.0.path().join("out.parquet"), folder.0.path().join("pf.parquet")).unwrap();
    let given = folder.clusters("topo hits.csv -g cells.csv --clusters pf.parquet --set split=false");
    assert_eq!((values(&own, "seed"), values(&given, "seed")), (vec![10.0, 13.0, 0.0], vec![13.0, 10.0, 0.0]));
    for name in ["CENTER_X", "SECOND_R", "FIRST_ENG_DENS", "ISOLATION", "SIGNIFICANCE", "ENG_POS"] {
        let theirs = values(&given, name);
        assert_eq!(values(&own, name), [theirs[1], theirs[0], theirs[2]], "{name}");
    }
    assert!(!folder.clusters("pf hits.csv -g cells.csv").has("CENTER_X"));
    let named = folder.clusters("pf hits.csv -g cells.csv --set moments=[\"PTD\"]");
    assert!(named.has("PTD") && !named.has("MASS") && !named.has("sampling_e"));
    for (setting, status) in
        [("moments=[\"N_BAD_CELLS\"]", 2), ("moments=[\"SECOND_TIME\"]", 1), ("shape.face.z_mm=1", 2)]
    {
        folder.attempt(&format!("pf hits.csv -g cells.csv --set {setting}")).stderr(status);
    }
}

#[test]
fn a_cell_that_a_merged_cluster_lists_twice_has_both_its_fractions() {
    let folder = with_walls(&[(0, 11, 2.0), (0, 12, 4.0)]);
    let one_cluster = Nesting::new(vec![0, 1]).nest(vec![0, 3]);
    let [cells, shares] = [one_cluster.of(vec![12u32, 11, 12]), one_cluster.of(vec![0.5f32, 1.0, 0.25])];
    let call = "topo hits.csv -g cells.csv --clusters given.parquet --set split=false";
    folder.save("given.parquet", [("cells", cells.clone()), ("fractions", shares.clone())]);
    let result = folder.clusters(call);
    assert_eq!((cells_of(&result, 0), values(&result, "e")), (vec![vec![11, 12]], vec![5.0]));
    folder.save("given.parquet", [("cells", cells), ("weights", shares)]);
    assert_says(&folder.attempt(call).stderr(1), "listed twice");
}

#[test]
fn the_depth_is_measured_from_a_stated_face() {
    let folder = Folder::new();
    let depth = |position: &str, face: &str| {
        folder.write("hits.csv", format!("event,x,y,z,energy\n0,{position},1\n"));
        let keys = String::from_iter(face.split(' ').map(|key| format!(" --set shape.face.{key}")));
        let call = format!("topo hits.csv --set hits.noise=0.01 --set hits.distance_mm=15{keys}");
        values(&folder.clusters(&call), "CENTER_LAMBDA")[0]
    };
    // A point 1,500 mm from the origin, of which the part beyond each face follows by similar triangles.
    for (position, face, expected) in [
        ("1200,900,0", "radius_mm=1000", 500.0),
        ("1200,900,0", "radius_mm=1000 staves=4", 250.0),
        ("1200,900,0", "radius_mm=1000 staves=4 phi=0.6435", 500.0),
        ("1200,0,900", "radius_mm=1000 z_mm=800", 250.0),
        ("1200,0,-900", "radius_mm=1000 z_mm=600", 500.0),
        ("0,0,1500", "z_mm=1400", 100.0),
    ] {
        let found = depth(position, face);
        assert!((found - expected).abs() < 1.5, "{position} {face}: {found}");
    }
}

#[test]
fn the_least_distances_of_the_core_follow_the_cells() {
    let folder = Folder::new();
    let lateral = |side: f32, options: &str| {
        let hits = [(0.0, 4), (-side, 1), (side, 1)].map(|(x, energy)| format!("0,{x},0,2000,{energy}\n"));
        folder.write("hits.csv", format!("event,x,y,z,energy\n{}", hits.concat()));
        values(&folder.clusters(&format!("topo hits.csv --set hits.noise=0.01 {options}")), "LATERAL")[0]
    };
    // One outer cell has 1 GeV at one side, and the core's 5 GeV count as if they were that far out too.
    assert!([5.0, 60.0].iter().all(|&side| (6.0 * lateral(side, "") - 1.0).abs() < 1e-4));
    assert!((21.0 * lateral(5.0, "--set shape.min_lateral_mm=10") - 1.0).abs() < 1e-4);
}
