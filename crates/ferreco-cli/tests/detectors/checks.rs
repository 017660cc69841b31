//! What is decided from the data, and which contradictions are refused.

use super::*;

fn recorded(result: &Table, key: &str) -> String {
    result.batch.schema_ref().metadata()[key].clone()
}

/// Six cells in a line, with these identifiers. Each lists the cells beside it by the numbers in `listed`.
fn chain(id_name: &str, ids: [u64; 6], listed: [u64; 6]) -> String {
    let line = |row: usize| {
        let beside = [row.wrapping_sub(1), row + 1].into_iter().filter_map(|other| listed.get(other));
        format!("{},{},0,3000,0,0.01,[{}]\n", ids[row], 20 * row, Vec::from_iter(beside.map(u64::to_string)).join(" "))
    };
    format!("{id_name},x,y,z,sampling,noise,neighbours\n{}", String::from_iter((0..6).map(line)))
}

const ROWS: [u64; 6] = [0, 1, 2, 3, 4, 5];

#[test]
fn the_data_tells_rows_from_identifiers() {
    let folder = Folder::new();
    folder.save(
        "hits.parquet",
        [("energy", list([1.0f32, 2.0, 0.0, 0.0, 0.0, 4.0])), ("cell", list([0u8, 1, 2, 3, 4, 5]))],
    );
    let (large, from_one, falling) = (ROWS.map(|row| 100 + row), ROWS.map(|row| row + 1), ROWS.map(|row| 5 - row));
    let cases = [
        ("cellID", large, ROWS, "rows"),
        ("id", large, large, "ids"),
        ("cellID", ROWS, ROWS, "rows"),
        ("cellID", from_one, ROWS, "rows"),
        ("id", from_one, from_one, "ids"),
        // Both readings are symmetric, so the distances decide.
        ("cellID", falling, ROWS, "rows"),
        ("id", falling, falling, "ids"),
    ];
    for (name, ids, listed, reading) in cases {
        folder.write("cells.csv", chain(name, ids, listed));
        let result = folder.clusters("topo hits.parquet -g cells.csv");
        let mut found = cells_of(&result, 0);
        found.sort();
        assert_eq!(found.iter().map(|cells| cells[0]).collect::<Vec<_>>(), [0, 5], "{ids:?} {listed:?}");
        assert_says(&recorded(&result, "ferreco.config"), &format!("neighbours = \"{reading}\""));
    }
    folder.write("cells.csv", chain("id", large, ROWS));
    assert_says(
        &folder.attempt("topo hits.parquet -g cells.csv --set cells.neighbours=ids").stderr(1),
        "cells.neighbours",
    );

    folder.write("map.csv", "id,noise,neighbours\n3,1,[1]\n2,1,[0]\n1,1,[3]\n0,1,[2]\n");
    assert_says(&folder.run("geometry map.csv").stderr(1), "could list rows or identifiers");
    folder.run("geometry map.csv --set cells.neighbours=ids").stdout(0);
}

#[test]
fn a_joined_table_may_list_its_own_rows() {
    let folder = Folder::new();
    folder.write("cells.csv", "id,x,y,z,sampling,noise\n10,0,0,900,0,0.1\n20,9,0,900,0,0.1\n30,99,0,900,0,0.1\n");
    folder.write("links.csv", "id,neighbours\n30,[3]\n20,[2]\n10,[1]\n40,[0]\n");
    folder.write("hits.csv", "event,id,energy\n0,10,4\n0,20,4\n0,30,0.5\n");
    let result = folder.clusters("topo hits.csv -g cells.csv --join links.csv --set growing.et_cut_mev=-1");
    let mut found = cells_of(&result, 0);
    found.sort();
    assert_eq!(found, [vec![0, 1], vec![2]]);
    let settings = Settings::parse("preset = 'generic'\nenergy_unit = 'GeV'").unwrap();
    let settings = settings.with("cells.join", vec![folder.0.path().join("links.csv").to_str().unwrap()]);
    let topo = Kind::Topo.build(&Geometry::at(folder.0.path().join("cells.csv")), &settings).unwrap();
    assert!(topo.description().counts.iter().any(|(what, count)| what.starts_with("links dropped") && count == 1));
}

/// Layers of 3 by 3 boxes that are 20 mm apart. Each is (z, width, the rest of its line).
fn layers(header: &str, layers: &[(u32, u32, &str)]) -> String {
    let cell = |(z, width, rest): (u32, u32, &str), row: u32| {
        format!("{},{},{z},{width},{width},40,0.01,{rest}\n", 300 + row % 3 * 20, row / 3 * 20)
    };
    let lines = layers.iter().flat_map(|&layer| (0..9).map(move |row| cell(layer, row)));
    format!("x,y,z,dx,dy,dz,noise,{header}\n{}", String::from_iter(lines))
}

#[test]
fn cells_that_do_not_touch_are_refused_where_links_are_needed() {
    let folder = Folder::new();
    folder.write("hits.csv", "event,cell,energy\n0,4,2\n0,5,1\n");
    folder.write("cells.csv", layers("sampling", &[(3000, 20, "0"), (3050, 20, "1")]));
    folder.clusters("topo hits.csv -g cells.csv");
    std::fs::rename(folder.0.path().join("out.parquet"), folder.0.path().join("given.parquet")).unwrap();
    for (front, back, fault) in [(10, 10, "in its own sampling"), (2, 2, "do not touch"), (20, 10, "of sampling 1")] {
        folder.write("cells.csv", layers("sampling", &[(3000, front, "0"), (3050, back, "1")]));
        assert_says(&folder.attempt("topo hits.csv -g cells.csv").stderr(1), fault);
        assert_says(&folder.run("geometry cells.csv").stderr(1), fault);
        assert_says(&folder.attempt("pf hits.csv -g cells.csv").stderr(1), "do not touch");
    }
    assert_says(&folder.attempt("topo hits.csv -g cells.csv --set split=false").stderr(1), "do not touch");
    let measured = folder.clusters("topo hits.csv -g cells.csv --set split=false --clusters given.parquet");
    assert_eq!((values(&measured, "e"), measured.has("ISOLATION")), (vec![3.0], false));

    folder.write("cells.csv", "x,y,z,dx,dy,dz,noise,sampling\n50,0,900,9,9,9,0.1,0\n");
    folder.write("hits.csv", "event,cell,energy\n0,0,2\n");
    assert_eq!(values(&folder.clusters("pf hits.csv -g cells.csv"), "energy"), [2.0]);
}

fn samplings_of(result: &Table) -> Vec<u16> {
    let samplings = result.nested_lists::<u16>("samplings").unwrap();
    let samplings = samplings.row(0).unwrap();
    (0..samplings.len()).flat_map(|cluster| samplings.row(cluster).to_vec()).collect()
}

#[test]
fn calorimeters_of_a_table_that_count_alike_are_kept_apart() {
    let folder = Folder::new();
    folder.write("hits.csv", "event,cell,energy\n0,4,1\n0,13,1\n0,22,1\n");
    let named = layers("sampling,detector", &[(3200, 20, "0,Hcal"), (3000, 20, "0,Ecal"), (3250, 20, "1,Hcal")]);
    for table in [named, layers("sampling", &[(3200, 20, "0"), (3000, 20, "0"), (3250, 20, "1")])] {
        folder.write("cells.csv", table);
        let result = folder.clusters("topo hits.csv -g cells.csv");
        assert_eq!((cells_of(&result, 0), samplings_of(&result)), (vec![vec![4, 13, 22]], vec![0, 1, 2]));
    }
    let ring = |radius: f32| {
        let cell = |row: u8| (f32::from(row) * TAU / 16.0).sin_cos();
        String::from_iter(
            (0..16).map(cell).map(|(y, x)| format!("{},{},0,0.1,0.3927,0,0.01\n", radius * x, radius * y)),
        )
    };
    folder.write("cells.csv", format!("x,y,z,deta,dphi,sampling,noise\n{}{}", ring(1500.0), ring(2000.0)));
    folder.write("hits.csv", "event,cell,energy\n0,4,3\n0,20,1\n");
    assert_eq!(values(&folder.clusters("pf hits.csv -g cells.csv --set merge_depths=false"), "energy"), [3.0, 1.0]);
}

/// A collection of hits in layer 0, along x at this z.
fn collection(name: &str, z: f32, hits: &[(f32, f32)]) -> Vec<(String, ArrayRef)> {
    let same = |value: f32| list(vec![value; hits.len()]);
    let columns = [
        ("position.x", list(hits.iter().map(|hit| hit.0))),
        ("position.y", same(0.0)),
        ("position.z", same(z)),
        ("energy", list(hits.iter().map(|hit| hit.1))),
        ("layer", same(0.0)),
    ];
    columns.into_iter().map(|(member, column)| (format!("{name}.{member}"), column)).collect()
}

const PLACED: &str = "--set hits.noise=0.01 --set hits.distance_mm=17";

#[test]
fn collections_keep_their_own_samplings_and_times() {
    let folder = Folder::new();
    let (ecal, hcal) = (collection("Ecal", 2000.0, &[(500.0, 3.0)]), collection("Hcal", 2010.0, &[(500.0, 1.0)]));
    folder.save("hits.parquet", [ecal, hcal, vec![("Ecal.t".to_owned(), list([7.0f32]))]].concat());
    let both = format!("hits.parquet --collections Ecal,Hcal {PLACED}");
    let result = folder.clusters(&format!("topo {both}"));
    assert_eq!((values(&result, "e"), samplings_of(&result)), (vec![4.0], vec![0, 100]));
    assert_eq!(recorded(&result, "ferreco.cells"), "hits");
    let result = folder.clusters(&format!("pf {both} --set merge_depths=false"));
    assert_eq!((values(&result, "energy"), values(&result, "time")), (vec![3.0, 1.0], vec![7.0, -999.0]));
    let entries = "--set hits.detectors.Ecal.scale=1 --set hits.detectors.Hcal.scale=1";
    let unused = folder.attempt(&format!("topo {both} {entries} --set hits.detectors.Mu.scale=1"));
    assert_says(&unused.stderr(2), "`hits.detectors.Mu` names no collection");
}

#[test]
fn hits_and_cells_at_the_origin_are_refused() {
    let folder = with_walls(&[(0, 0, 1.0)]);
    let unplaced = collection("Hcal", 0.0, &[(0.0, 1.0), (0.0, 2.0)]);
    folder.save("hits.parquet", [collection("Ecal", 2000.0, &[(500.0, 3.0)]), unplaced].concat());
    let refused = folder.attempt(&format!("topo hits.parquet --collections Ecal,Hcal {PLACED}"));
    assert_says(&refused.stderr(1), "the hits of `Hcal` all lie at the origin");
    folder.write("cells.csv", "id,x,y,z,sampling,noise,neighbours\n7,0,0,0,0,1,[1]\n8,0,0,0,0,1,[0]\n");
    assert_says(&folder.attempt("topo hits.csv -g cells.csv").stderr(1), "at the origin");
    assert_says(&folder.run("geometry cells.csv").stderr(1), "at the origin");
}

#[test]
fn a_map_needs_some_positive_noise_but_an_event_does_not() {
    let folder = Folder::new();
    folder.write("hits.csv", "event,id,x,y,z,energy\n0,11,500,0,900,5\n");
    folder.write("map.csv", "id,noise,neighbours\n11,0,[12]\n12,0.1,[11]\n");
    assert_eq!(cells_of(&folder.clusters("topo hits.csv -g map.csv"), 0).len(), 0);
    for key in ["hits.noise", "hits.distance_mm", "hits.reach_mm", "cells.gap"] {
        assert_says(&folder.attempt(&format!("topo hits.csv -g map.csv --set {key}=1")).stderr(2), key);
    }
    folder.write("map.csv", "id,noise,neighbours\n11,0,[12]\n12,-1,[11]\n");
    assert_says(&folder.attempt("topo hits.csv -g map.csv").stderr(1), "no positive noise");
}

#[test]
fn a_hit_is_named_by_one_cell_and_keeps_its_time() {
    let folder = with_walls(&[]);
    folder.write("hits.csv", format!("event,cell,id,energy,t\n0,12,{},1,3\n", FIRST_ID + 12));
    assert_eq!(values(&folder.clusters("topo hits.csv -g cells.csv"), "time"), [3.0]);
    folder.write("hits.csv", "event,cell,energy,t\n0,12,1,3\n");
    assert_eq!(values(&folder.clusters("pf hits.csv -g cells.csv"), "time"), [3.0]);
    folder.write("hits.csv", format!("event,cell,id,energy\n0,11,{},1\n", FIRST_ID + 12));
    assert_says(&folder.attempt("topo hits.csv -g cells.csv").stderr(1), "is not the identifier of row 11");
}

#[test]
fn keys_without_effect_are_refused_but_a_recorded_configuration_is_not() {
    let folder = with_walls(&[(0, 12, 1.0)]);
    folder.run("geometry cells.csv -o linked.parquet").stderr(1);
    for (call, key) in [
        ("topo hits.csv -g linked.parquet", "cells.gap"),
        ("topo hits.csv -g cells.csv", "hits.reach_mm"),
        ("topo hits.csv -g cells.csv", "hits.noise"),
        ("pf hits.csv -g cells.csv", "cells.reach_mm"),
    ] {
        assert_says(&folder.attempt(&format!("{call} --set {key}=2")).stderr(2), key);
        let first = folder.clusters(call).batch;
        std::fs::rename(folder.0.path().join("out.parquet"), folder.0.path().join("first.parquet")).unwrap();
        assert_eq!(folder.clusters(&format!("{call} --config first.parquet")).batch, first);
    }
}

#[test]
fn hits_bring_their_noise_and_volume_and_a_stated_distance_goes_before_their_size() {
    let folder = Folder::new();
    folder.write(
        "hits.csv",
        "event,x,y,z,dx,dy,volume,noise,energy\n0,500,0,900,0.5,0.5,2,0.1,4\n0,510,0,900,0.5,0.5,4,0.1,4\n\
         0,900,0,900,0.5,0.5,4,2,4\n",
    );
    let result = folder.clusters("topo hits.csv --set hits.distance_mm=17");
    assert_eq!((cells_of(&result, 0), values(&result, "FIRST_ENG_DENS")), (vec![vec![0, 1]], vec![1.5]));
    assert_eq!(cells_of(&folder.clusters("topo hits.csv --set hits.noise=0.1"), 0).len(), 3);
}

#[test]
fn other_hits_do_not_change_how_two_showers_share() {
    let folder = Folder::new();
    let showers = |event| format!("{event},500,0,900,5\n{event},510,0,900,1\n{event},520,0,900,2\n");
    let dense = String::from_iter((0..9).map(|hit| format!("1,{},0,900,0.03\n", 800 + hit)));
    folder.write("hits.csv", format!("event,x,y,z,energy\n{}{}{dense}", showers(0), showers(1)));
    let energy = values(&folder.clusters(&format!("pf hits.csv {PLACED}")), "energy");
    assert!(energy.len() == 4 && (0..2).all(|place| (energy[place] - energy[place + 2]).abs() < 1e-5), "{energy:?}");
}

#[test]
fn clusters_of_a_table_are_not_taken_for_clusters_of_hits() {
    let folder = with_walls(&[]);
    folder.write("hits.csv", "event,cell,x,y,z,energy\n0,0,-40,-40,3000,2\n");
    folder.clusters("pf hits.csv -g cells.csv");
    std::fs::rename(folder.0.path().join("out.parquet"), folder.0.path().join("given.parquet")).unwrap();
    let refused = folder.attempt(&format!("topo hits.csv {PLACED} --clusters given.parquet"));
    assert_says(&refused.stderr(1), "holds rows of a cell table");
}

#[test]
fn nested_records_are_read() {
    let folder = Folder::new();
    let records = |columns: Vec<(&str, ArrayRef)>| Arc::new(StructArray::from(batch(columns))) as ArrayRef;
    let (one, value) = (Nesting::new(vec![0, 1]), |value: f32| numbers(vec![value]));
    let position = records(vec![("x", value(500.0)), ("y", value(0.0)), ("z", value(900.0))]);
    folder.save("top.parquet", [("energy", list([2.0f32])), ("position", one.wrap(position.clone()))]);
    let branch = records(vec![("Calo.energy", value(2.0)), ("Calo.position", position)]);
    folder.save("branch.parquet", [("Calo", one.wrap(branch))]);
    for input in ["top.parquet", "branch.parquet --collections Calo"] {
        assert_eq!(values(&folder.clusters(&format!("topo {input} {PLACED}")), "e"), [2.0]);
    }
    let refused = folder.attempt(&format!("topo top.parquet --collections Ecal {PLACED}"));
    assert_says(&refused.stderr(1), "`Ecal.energy`: not found");
}

#[test]
fn a_preset_of_atlas_takes_derived_links_only_if_told_to() {
    let folder = Folder::new();
    let cell = |sampling: u32| format!("{},0,0,0.1,0.1,50,50,{sampling},10\n", 1500 + 50 * sampling);
    folder
        .write("cells.csv", format!("x,y,z,deta,dphi,dr,dz,sampling,noise\n{}", String::from_iter((0..24).map(cell))));
    folder.write("hits.csv", "event,cell,energy\n0,2,900\n");
    let call = "topo hits.csv -g cells.csv --preset atlas-trigger --energy-unit MeV -o out.parquet";
    assert_says(&folder.run(call).stderr(1), "cells.neighbours");
    folder.run(&format!("{call} --set cells.neighbours=derive")).stderr(0);
}

#[test]
fn only_detectors_behind_one_another_are_renumbered() {
    let folder = Folder::new();
    let cell = |row: i32| {
        let (z, side) = (row % 4 * 20 - 30, if row % 4 < 2 { "C" } else { "A" });
        format!("1500,{},{z},20,20,20,0.01,0,{side}\n", row / 4 * 20)
    };
    folder.write(
        "cells.csv",
        format!("x,y,z,dx,dy,dz,noise,sampling,detector\n{}", String::from_iter((0..12).map(cell))),
    );
    folder.write("hits.csv", "event,cell,energy\n0,5,2\n0,6,1\n");
    assert_eq!(values(&folder.clusters("pf hits.csv -g cells.csv"), "energy"), [3.0]);
    assert_eq!(samplings_of(&folder.clusters("topo hits.csv -g cells.csv --set growing.seed_samplings=[0]")), [0]);

    folder.write("cells.csv", layers("sampling,detector", &[(3000, 20, "0,Ecal"), (3100, 20, "0,Hcal")]));
    folder.write("hits.csv", "event,cell,energy\n0,4,2\n0,13,1\n");
    let change = "samplings 0 to 0 of `Hcal` become 1 to 1";
    assert_says(&folder.attempt("topo hits.csv -g cells.csv").stderr(0), change);
    assert_says(&folder.run("geometry cells.csv -o apart.parquet").stdout(0), change);
    assert_says(&folder.attempt("topo hits.csv -g cells.csv --set samplings.off=[0]").stderr(2), "is ambiguous");
    assert_eq!(values(&folder.clusters("topo hits.csv -g apart.parquet --set growing.seed_samplings=[0]"), "e"), [3.0]);
}

#[test]
fn two_sides_of_hits_are_not_parted_without_a_word() {
    let folder = Folder::new();
    folder.write("hits.csv", "event,x,y,z,energy,detector,layer\n0,1500,0,-5,2,C,0\n0,1500,0,5,1,A,0\n");
    let joined = "--set hits.detectors.A.first_sampling=0 --set hits.detectors.C.first_sampling=0";
    for (call, fault, energy) in
        [("pf", "side by side", "energy"), ("topo --set growing.seed_samplings=[0]", "ambiguous", "e")]
    {
        assert_says(&folder.attempt(&format!("{call} hits.csv {PLACED}")).stderr(2), fault);
        assert_eq!(values(&folder.clusters(&format!("{call} hits.csv {PLACED} {joined}")), energy), [3.0]);
    }
}

#[test]
fn one_width_that_is_too_small_is_refused_unless_the_gaps_are_known() {
    let folder = with_walls(&[(0, 12, 2.0), (0, 17, 1.0)]);
    folder.write("cells.csv", walls().replace(",20,20,50,", ",20,10,50,"));
    assert_says(&folder.attempt("topo hits.csv -g cells.csv").stderr(1), "5 separate rows");
    assert_says(&folder.run("geometry cells.csv").stderr(1), "5 separate rows");
    assert_eq!(values(&folder.clusters("topo hits.csv -g cells.csv --set cells.gap=1.1"), "e"), [3.0]);
    assert_eq!(values(&folder.clusters("topo hits.csv -g cells.csv --set cells.gap=0.1"), "e"), [1.0, 2.0]);
}

/// Layers of 4 by 4 hits of 1 GeV that are 20 mm apart. Each is (z, width, layer).
fn grids(layers: &[(u32, u32, u32)]) -> String {
    let hit = |(z, width, layer): (u32, u32, u32), row: u32| {
        format!("0,{},{},{z},{width},{width},{layer},0.01,1\n", 100 + row % 4 * 20, row / 4 * 20)
    };
    let lines = layers.iter().flat_map(|&layer| (0..16).map(move |row| hit(layer, row)));
    format!("event,x,y,z,dx,dy,layer,noise,energy\n{}", String::from_iter(lines))
}

#[test]
fn hits_that_contradict_their_sizes_or_layers_are_refused() {
    let folder = Folder::new();
    folder.write("hits.csv", grids(&[(3000, 10, 0), (3050, 10, 1)]));
    assert_says(&folder.attempt("topo hits.csv").stderr(1), "none reaches the next");
    assert_eq!(values(&folder.clusters("topo hits.csv --set hits.distance_mm=30 --set split=false"), "e"), [32.0]);
    let lone = String::from_iter((0..12).map(|hit| format!("0,{},0,3000,9,9,0.01,1\n", 300 + 30 * hit * hit)));
    folder.write("hits.csv", format!("event,x,y,z,dx,dy,noise,energy\n{lone}"));
    assert_eq!(values(&folder.clusters("topo hits.csv"), "e"), [1.0; 12]);

    folder.write("hits.csv", grids(&[(3000, 20, 0), (3050, 20, 1), (3100, 20, 2), (3300, 20, 0)]));
    assert_says(&folder.attempt("topo hits.csv").stderr(1), "add a column `detector`");
    folder.write("hits.csv", grids(&[(3000, 20, 0), (3050, 20, 1), (3100, 20, 2), (3300, 20, 3)]));
    assert_eq!(values(&folder.clusters("topo hits.csv --set split=false"), "e"), [64.0]);
}

#[test]
fn hits_in_one_plane_have_no_principal_direction() {
    let folder = Folder::new();
    folder.write("hits.csv", grids(&[(3000, 20, 0)]));
    assert!(values(&folder.clusters("topo hits.csv"), "DELTA_PHI")[0].is_nan());
    assert_says(&folder.attempt("topo hits.csv --set moments=[\"DELTA_PHI\"]").stderr(1), "in one plane");
}

#[test]
fn unrelated_columns_and_any_detectors_do_not_stop_a_run() {
    let folder = Folder::new();
    let call = format!("topo hits.csv {PLACED}");
    let cases = [
        ("t", "e", "mu"),
        ("noise", "no", "no"),
        ("detector", "EB", "BE"),
        ("detector", "10", "50"),
        ("volume", "ECAL", "GAP"),
        ("volume", "0", "0"),
    ];
    for (name, one, other) in cases {
        folder.write("hits.csv", format!("event,x,y,z,energy,{name}\n0,900,0,900,2,{one}\n0,-900,0,900,1,{other}\n"));
        assert_eq!(values(&folder.clusters(&call), "e"), [2.0, 1.0], "{name}");
    }
    assert!(values(&folder.clusters(&call), "FIRST_ENG_DENS")[0].is_nan());
    assert_says(&folder.attempt(&format!("{call} --set moments=[\"FIRST_ENG_DENS\"]")).stderr(1), "`volume`");
    folder.write("hits.csv", "event,x,y,z,energy\n0,0,0,0,3\n");
    assert_eq!(values(&folder.clusters(&format!("pf hits.csv {PLACED}")), "energy"), [3.0]);
    assert_eq!(values(&folder.clusters(&format!("{call} --set growing.et_cut_mev=-1")), "e"), [3.0]);
}

#[test]
fn inputs_that_give_other_columns_are_told_which() {
    let folder = with_walls(&[(0, 0, 1.0)]);
    folder.write("timed.csv", "event,cell,energy,time\n1,0,1,2\n");
    let call = "topo hits.csv timed.csv -g cells.csv";
    assert_says(&folder.attempt(call).stderr(1), "(`SECOND_TIME`)");
    assert_eq!(values(&folder.clusters(&format!("{call} --set moments=[\"SECOND_R\"]")), "e"), [1.0, 1.0]);
}

#[test]
fn geometry_refuses_what_it_would_ignore() {
    let folder = with_walls(&[(0, 0, 1.0)]);
    folder.write("cells.csv", walls().replace(",0\n", ",0.01\n"));
    folder.write("wrong.toml", "growing.sed = 3");
    for (option, word) in [
        ("--column nois=x", "nois"),
        ("--set growing.sed=3", "growing"),
        ("--set hits.noise=3", "hits"),
        ("--config wrong.toml", "sed"),
    ] {
        assert_says(&folder.run(&format!("geometry cells.csv {option}")).stderr(2), word);
    }
    for algorithm in ["topo", "pf"] {
        folder.clusters(&format!("{algorithm} hits.csv -g cells.csv --column time=energy"));
        folder.run("geometry cells.csv --config out.parquet --set cells.gap=0.3").stdout(0);
    }
}
