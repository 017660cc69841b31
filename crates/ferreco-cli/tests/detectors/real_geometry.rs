//! Cells in staves, sampling fractions, encoded layers, named samplings and added noise.

use super::*;

fn neighbours(folder: &Folder) -> Vec<Vec<u32>> {
    folder.run("geometry cells.csv -o linked.parquet --force").stdout(0);
    let table = read_table(&folder.0.path().join("linked.parquet"), Columns::All, &Default::default()).unwrap();
    let links = table.lists::<u32>("neighbours").unwrap();
    (0..table.rows()).map(|row| links.row(row).unwrap().to_vec()).collect()
}

/// Two layers of 5 by 5 cells, 5 mm apart, in a stave at `phi`. `place` gives a cell's offsets across and along the beam.
fn stave(phi: f32, columns: &str, sizes: &str, place: impl Fn(f32, f32) -> [f32; 2]) -> Folder {
    let line = |row: u64| {
        let [across, z] = place((row % 5) as f32, (row / 5 % 5) as f32);
        let depth = 1500.0 + 5.0 * (row / 25) as f32;
        let [x, y] = [depth * phi.cos() - across * phi.sin(), depth * phi.sin() + across * phi.cos()];
        format!("{},{x},{y},{z},{},0.01{sizes}\n", FIRST_ID + row, row / 25)
    };
    let folder = Folder::new();
    folder.write("cells.csv", format!("id,x,y,z,sampling,noise{columns}\n{}", String::from_iter((0..50).map(line))));
    folder.write("hits.csv", hits(&[(0, 12, 2.0)]));
    folder
}

fn honeycomb(column: f32, row: f32) -> [f32; 2] {
    [10.0 * (column + 0.5 * (row % 2.0)), 8.660 * row]
}

#[test]
fn squares_have_eight_neighbours_and_hexagons_six_in_any_stave() {
    let of_square = [6, 7, 8, 11, 13, 16, 17, 18, 37];
    let of_hexagon = [6, 7, 11, 13, 16, 17, 37];
    for phi in [0.0, 0.3, PI / 4.0, 2.0, -PI] {
        let squares = stave(phi, ",dx,dy,dz,normal_phi", &format!(",10,20,0.5,{phi}"), |u, v| [10.0 * u, 20.0 * v]);
        assert_eq!(neighbours(&squares)[12], of_square, "{phi}");
        let normal = format!(",10,0.5,{},{},0", phi.cos(), phi.sin());
        for angle in [0.0f32, 0.26, PI / 4.0, PI / 2.0] {
            let (sine, cosine) = angle.sin_cos();
            let turned = |[u, v]: [f32; 2]| [u * cosine - v * sine, u * sine + v * cosine];
            let hexagons =
                stave(phi, ",hexagon_width,dz,normal_x,normal_y,normal_z", &normal, |u, v| turned(honeycomb(u, v)));
            assert_eq!(neighbours(&hexagons)[12], of_hexagon, "{phi} {angle}");
        }
    }
    // A quarter turn puts `dx` along the beam.
    let sizes = format!(",20,10,0.5,1,{}", PI / 2.0);
    assert_eq!(
        neighbours(&stave(1.0, ",dx,dy,dz,normal_phi,turn", &sizes, |u, v| [10.0 * u, 20.0 * v]))[12],
        of_square
    );
}

#[test]
fn the_sizes_give_the_volume() {
    let density = |folder: Folder| values(&folder.clusters("topo hits.csv -g cells.csv"), "FIRST_ENG_DENS")[0];
    assert_eq!(density(stave(1.0, ",dx,dy,dz,normal_phi", ",10,10,0.5,1", |u, v| [10.0 * u, 10.0 * v])), 0.04);
    assert!((density(stave(1.0, ",hexagon_width,dz,normal_phi", ",10,0.5,1", honeycomb)) - 2.0 / 43.30).abs() < 1e-5);
    let folder = Folder::new();
    folder.write("hits.csv", "event,x,y,z,dx,dy,dz,energy\n0,0,0,2000,10,10,5,2\n");
    assert_eq!(values(&folder.clusters("pf hits.csv --set hits.noise=0.01 --keep moments"), "FIRST_ENG_DENS"), [0.004]);
}

/// A row of three cells on the beam line in each of two layers, which have these entries in these further `columns`.
fn two_rows(columns: &str, front: &str, back: &str) -> Folder {
    let line = |row: u64| {
        let (z, rest) = if row < 3 { (2100, back) } else { (2000, front) };
        format!("{},{},0,{z},10,10,1,{rest}\n", FIRST_ID + row, 10 * (row % 3))
    };
    let folder = Folder::new();
    folder.write("cells.csv", format!("id,x,y,z,dx,dy,dz,{columns}\n{}", String::from_iter((0..6).map(line))));
    folder.write("hits.csv", hits(&[(0, 1, 0.25), (0, 4, 0.5)]));
    folder
}

#[test]
fn a_table_scales_energies_and_noise_alike() {
    let call = "topo hits.csv -g cells.csv";
    let by_scale = two_rows("sampling,noise,scale", "0,0.03,4", "1,0.01,16");
    let result = by_scale.clusters(call);
    assert_eq!((values(&result, "e"), values(&result, "SIGNIFICANCE")), (vec![6.0], vec![30.0]));
    assert_eq!(by_scale.shown("--input hits.csv -g cells.csv"), "4.0,2.0");
    assert_says(&by_scale.attempt(&format!("{call} --set hits.scale=2")).stderr(2), "the cell table has `scale`");
    let by_fraction = two_rows("sampling,noise,sampling_fraction", "0,0.03,0.25", "1,0.01,0.0625");
    assert_eq!(values(&by_fraction.clusters("pf hits.csv -g cells.csv"), "energy").iter().sum::<f32>(), 6.0);
    let plain = two_rows("sampling,noise", "0,0.03", "1,0.01");
    assert_eq!(values(&plain.clusters(&format!("{call} --set hits.scale=2")), "e"), [1.5]);
    let inverted = two_rows("sampling,noise,sampling_fraction", "0,0.03,49", "1,0.01,49");
    assert_says(&inverted.attempt(call).stderr(1), "`sampling_fraction`: entry 0 is 49");

    plain.write("map.csv", "id,noise,neighbours,scale\n11,0.01,[12],4\n12,0.01,[11],16\n");
    plain.write("placed.csv", "event,id,x,y,z,energy\n0,11,0,0,2000,0.5\n0,12,10,0,2000,0.25\n");
    assert_eq!(values(&plain.clusters("topo placed.csv -g map.csv"), "e"), [6.0]);
    assert_eq!(plain.shown("--input placed.csv -g map.csv"), "2.0,4.0");
}

#[test]
fn samplings_go_by_name() {
    let folder = two_rows("sampling,noise", "front,0.01", "back,0.01");
    let call = "topo hits.csv -g cells.csv --set samplings.electromagnetic";
    let result = folder.clusters(&format!("{call}=[\"back\"]"));
    assert_eq!(values(&result, "ENG_FRAC_EM"), [1.0 / 3.0]);
    assert_eq!(result.batch.schema_ref().metadata()["ferreco.sampling_names"], r#"{"back":[1],"front":[0]}"#);
    assert_says(&folder.attempt(&format!("{call}=[\"frond\"]")).stderr(2), "`front`");
    assert_says(&folder.run("geometry cells.csv").stdout(0), "1 back");
    assert_says(&two_rows("sampling,noise", "0,0.01", "1O,0.01").attempt("topo hits.csv -g cells.csv").stderr(1), "1O");
    let printed = folder.run("topo --preset atlas-offline --set samplings.off=[\"EMB3\",\"FCAL0\"] --print-config");
    assert_says(&printed.stdout(0).replace(['\n', ' '], ""), "off=[3,21");

    folder.write("placed.csv", "event,detector,x,y,z,energy\n0,ecal,0,0,2000,3\n0,hcal,0,0,2010,1\n");
    let detectors =
        "--set hits.detectors.ecal.noise=0.01 --set hits.detectors.hcal.noise=0.02 --set hits.distance_mm=15";
    let result = folder.clusters(&format!("topo placed.csv {detectors} --set samplings.electromagnetic=ecal"));
    assert_eq!(values(&result, "ENG_FRAC_EM"), [0.75]);
}

#[test]
fn layers_are_decoded_from_identifiers() {
    let samplings = |result: Table| result.nested_lists::<u16>("samplings").unwrap().row(0).unwrap().row(0).to_vec();
    let folder = Folder::new();
    // Layers 3 and 4, in bits 4 to 7.
    folder.write("hits.csv", "event,cellID,x,y,z,energy\n0,49,0,0,2000,3\n0,65,0,0,2005,1\n");
    let call = "topo hits.csv --set hits.noise=0.01 --set hits.distance_mm=15";
    assert_eq!(samplings(folder.clusters(call)), [0]);
    assert_eq!(samplings(folder.clusters(&format!("{call} --set hits.encoding=system:4,layer:4"))), [3, 4]);
    assert_says(&folder.attempt(&format!("{call} --set hits.encoding=system:4")).stderr(2), "`layer`");
    folder.write("cells.csv", "id,x,y,z,dx,dy,dz,noise\n49,0,0,2000,10,10,1,0.01\n65,0,0,2005,10,10,1,0.01\n");
    assert_eq!(samplings(folder.clusters("topo hits.csv -g cells.csv --set cells.encoding=layer:4:4")), [3, 4]);
}

#[test]
fn added_noise_follows_from_the_seed_alone() {
    let events = [(0, 12, 5.0), (0, 13, 1.0), (1, 12, 5.0), (1, 13, 1.0)];
    let folder = with_walls(&events);
    folder.write("reversed.csv", hits(&[events[1], events[0], events[3], events[2]]));
    let run = |input: &str, more: &str| {
        folder.clusters(&format!("topo {input} -g cells.csv --set hits.added_noise.seed=7 {more}"))
    };
    let result = run("hits.csv", "--keep leading");
    let energies = values(&result, "e");
    // At most 25 cells add 0.01 each in quadrature.
    assert!(matches!(energies[..], [a, b] if a != b && (a - 6.0).abs() < 0.2 && (b - 6.0).abs() < 0.2), "{energies:?}");
    assert!(cells_of(&result, 0)[0].len() >= 12);
    assert_eq!(values(&result, "leading_cluster"), [0.0; 4]);
    // The page is refused unless it finds the same energies in the cells.
    assert_eq!(folder.shown("--input hits.csv -g cells.csv --event 1").split(',').count(), 25);
    assert_eq!(values(&run("reversed.csv", "--threads 1"), "e"), energies);
    assert_eq!(values(&run("hits.csv", "--events 1..2"), "e"), energies[1..]);
    assert_ne!(values(&run("hits.csv", "--set hits.added_noise.seed=8"), "e"), energies);
    assert_eq!(cells_of(&run("hits.csv", "--set hits.added_noise.threshold=5"), 0), [[12, 13]]);

    let placed = |lines: [&str; 2]| {
        folder.write("placed.csv", format!("event,x,y,z,energy\n{}\n", lines.join("\n")));
        let options =
            "--set hits.noise=0.01 --set hits.scale=10 --set hits.distance_mm=15 --set hits.added_noise.seed=7";
        values(&folder.clusters(&format!("topo placed.csv {options}")), "e")[0]
    };
    let [first, second] = ["0,0,0,2000,3", "0,10,0,2000,1"];
    let energy = placed([first, second]);
    assert!(energy != 40.0 && (energy - 40.0).abs() < 0.6, "{energy}");
    assert_eq!(placed([second, first]), energy);
    assert_eq!(folder.shown("--input placed.csv").split(',').count(), 2);
}

#[test]
fn a_table_without_sizes_goes_by_its_grid() {
    let in_own_layer = |folder| Vec::from_iter(neighbours(&folder)[12].iter().copied().filter(|&row| row < 25));
    assert_eq!(in_own_layer(stave(0.3, "", "", honeycomb)), [6, 7, 11, 13, 16, 17]);
    assert_eq!(in_own_layer(stave(0.3, "", "", |u, v| [10.0 * u, 10.0 * v])), [6, 7, 8, 11, 13, 16, 17, 18]);
    let strips = stave(0.3, "", "", |u, v| [10.0 * u, 40.0 * v]);
    assert_says(&strips.attempt("topo hits.csv -g cells.csv").stderr(1), "no one grid");
}
