//! The forms that cells and hits may come in.

use super::*;

#[test]
fn a_shower_on_the_beam_line_of_a_forward_detector_is_one_cluster() {
    let folder = with_walls(&[(7, 11, 1.0), (7, 12, 4.0), (7, 13, 1.0), (9, 10, 1.0), (9, 13, 2.0)]);
    let result = folder.clusters("topo hits.csv -g cells.csv");
    assert_eq!((cells_of(&result, 0), cells_of(&result, 1).len()), (vec![vec![11, 12, 13]], 2));
    assert_eq!(result.values::<u64>("event_number").unwrap(), [7, 9]);
    assert_eq!(folder.shown("--input hits.csv -g cells.csv --event 1"), "1.0,2.0");
    assert_eq!(values(&folder.clusters("pf hits.csv -g cells.csv --events 0..1"), "energy"), [6.0]);
}

#[test]
fn a_cluster_goes_on_into_the_next_calorimeter() {
    let folder = with_walls(&[(0, 0, 3.0), (0, 25, 2.0)]);
    assert_eq!(values(&folder.clusters("topo hits.csv -g cells.csv"), "e"), [5.0]);
    assert_eq!(values(&folder.clusters("topo hits.csv -g cells.csv --set cells.reach_mm=100"), "e"), [3.0, 2.0]);
}

#[test]
fn a_cell_without_noise_is_no_seed() {
    let folder = with_walls(&[(0, 4, 9.0), (0, 20, 1.0)]);
    assert_eq!(cells_of(&folder.clusters("topo hits.csv -g cells.csv"), 0), [[20]]);
    assert_eq!(values(&folder.clusters("pf hits.csv -g cells.csv"), "energy"), [1.0]);
}

#[test]
fn a_centre_is_right_across_pi() {
    let (folder, step) = (Folder::new(), TAU / 64.0);
    let cell = |row: u64| {
        let phi = (row as f32 + 0.5) * step - PI;
        format!("{},{},{},0,0.1,{step},0,0.01\n", FIRST_ID + row, 2000.0 * phi.cos(), 2000.0 * phi.sin())
    };
    folder.write("cells.csv", format!("id,x,y,z,deta,dphi,sampling,noise\n{}", String::from_iter((0..64).map(cell))));
    folder.write("hits.csv", hits(&[(0, 0, 1.0), (0, 63, 3.0)]));
    let phi = values(&folder.clusters("topo hits.csv -g cells.csv"), "phi");
    assert!(matches!(phi[..], [phi] if (phi - (PI - 0.25 * step)).abs() < 1e-4), "{phi:?}");
    let phi = values(&folder.clusters("pf hits.csv -g cells.csv"), "phi");
    assert!(matches!(phi[..], [phi] if (PI - 0.5 * step..PI).contains(&phi)), "{phi:?}");
}

/// Comparing every pair of these hits would take 10^10 steps.
#[test]
fn an_event_with_every_cell_above_threshold_is_clustered() {
    let (folder, side) = (Folder::new(), 50);
    let along = |step: u32| list((0..side * side * side).map(|hit| (hit / step % side) as f32 * 10.0 + 1000.0));
    let energy = list(vec![1.0f32; (side * side * side) as usize]);
    folder.save("hits.parquet", [("x", along(1)), ("y", along(side)), ("z", along(side * side)), ("energy", energy)]);
    let result = folder.clusters("topo hits.parquet --set hits.noise=0.1 --set hits.distance_mm=11");
    assert_eq!(values(&result, "e"), [125_000.0]);
}

#[test]
fn csv_and_toml_are_read_as_people_save_them() {
    let folder = with_walls(&[(0, 6, 1.5), (0, 12, 4.25), (0, 25, 0.5)]);
    let (clean, expected) = (walls(), folder.clusters("topo hits.csv -g cells.csv").batch);
    let each_line = |change: &dyn Fn(Vec<&str>) -> String| {
        String::from_iter(clean.lines().map(|line| change(line.split(',').collect()) + "\n"))
    };
    let variants = [
        format!("\u{feff}{}", clean.replace('\n', "\r\n")),
        clean.replace('\n', "\r"),
        clean.replace(',', ";").replace('.', ","),
        format!("Forward walls, version 2\n\n{},,,,,,,,\n", clean.to_uppercase().replace(',', "\t"))
            .replace(",,", "\t"),
        format!("# {}# the end", clean.replace("sampling", "layer").replace('\n', "\n\n")),
        each_line(&|fields| Vec::from_iter(fields.iter().rev().map(|field| format!(" \"{field}\""))).join(",")),
        each_line(&|fields| format!("{},\"a remark, of\ntwo lines\",", fields.join(","))),
    ];
    folder.write("choices.toml", "\u{feff}[cells]\r\nreach_mm = 1500\r\n");
    for variant in variants {
        folder.write("cells.csv", &variant);
        assert_eq!(folder.clusters("topo hits.csv -g cells.csv --config choices.toml").batch, expected, "{variant}");
    }
}

#[test]
fn a_fault_in_a_csv_file_is_named_with_its_line() {
    let folder = with_walls(&[(0, 12, 1.0)]);
    let faults = [
        (
            walls().replace("3400", "n/a").replace('\n', "\r\n\n"),
            "column `z`: line 53 has `n/a`, which is not a number",
        ),
        (walls().replace("3400", ""), "column `z`: line 27 has no value"),
        (walls().replace("3400", "3,400"), "line 27 has 10 fields, but the header has 9"),
        (walls().replace("3400", "\"3,400\""), "line 27 has `3,400`, which could be a decimal or have a thousands"),
        (walls().replace(&FIRST_ID.to_string(), "1.84467E+19"), "column `id`: holds 1.84467e19, a floating-point"),
        (walls().replace(&FIRST_ID.to_string(), "#REF!"), "column `id`: line 2 has `#REF!`"),
        (walls().replace(",0\n", ",\"0\n"), "line 6 has a quote that is never closed"),
        (walls().replace("dy", "dx"), "two columns that are called `dx`"),
        (walls().replace("dy", "height"), "a cell needs positive `dx`, `dy` and `dz`"),
        (walls().split_once('\n').unwrap().1.to_owned(), "has no line that names its columns"),
    ];
    for (text, message) in faults {
        folder.write("cells.csv", text);
        assert_says(&folder.attempt("topo hits.csv -g cells.csv").stderr(1), message);
    }
}

#[test]
fn a_long_flat_table_is_cut_into_its_events() {
    let many = Vec::from_iter((0..20_000).flat_map(|event| [0, 24].map(|row| (event, row, 1.0 + event as f32))));
    let folder = with_walls(&many);
    let result = folder.clusters("pf hits.csv -g cells.csv --events 8000..");
    assert_eq!(values(&result, "energy"), Vec::from_iter(many[16_000..].iter().map(|hit| hit.2)));

    let table = read_table(&folder.0.path().join("hits.csv"), Columns::All, &Default::default()).unwrap().batch;
    let (job, settings) = (Job::default(), Settings::default().with("preset", "generic").with("energy_unit", "GeV"));
    let algorithm = job.prepare(Kind::Pf, &Geometry::at(folder.0.path().join("cells.csv")), &settings).unwrap();
    let batches = job.batches(&[table.slice(0, 3), table.slice(3, 1)], None).unwrap();
    let result = job.run_batches(&*algorithm, batches, &|_, _| std::ops::ControlFlow::Continue(())).unwrap();
    assert_eq!((result.num_rows(), values(&result.into(), "energy")), (2, vec![1.0, 1.0, 2.0, 2.0]));

    folder.write("hits.csv", hits(&[(1, 0, 1.0), (2, 0, 1.0), (1, 1, 1.0)]));
    assert_says(&folder.attempt("pf hits.csv -g cells.csv").stderr(1), "entry 2 is 1, which came before another event");
}

#[test]
fn an_event_with_a_wrong_identifier_is_named_or_skipped() {
    let folder = with_walls(&[(0, 0, f32::NAN), (1, 99, 1.0), (2, 0, 2.0), (3, 1, 1.0), (3, 1, 1.0), (4, 1, 3.0)]);
    let message =
        format!("hits.csv: event 1: column `id`: entry 0 is {}, which is not in the cell table", FIRST_ID + 99);
    assert_says(&folder.attempt("topo hits.csv -g cells.csv --events 1..").stderr(1), &message);
    let result = folder.clusters("topo hits.csv -g cells.csv --skip-bad-events");
    assert_eq!(
        [0, 1, 2, 3, 4].map(|event| cells_of(&result, event).concat()),
        [vec![], vec![], vec![0], vec![], vec![1]]
    );
    let reasons = ferreco_io::table::words("", result.required("skip_reason").unwrap()).unwrap();
    assert_says(reasons[0].unwrap(), "NaN");
    assert_says(reasons[3].unwrap(), "is listed twice");
}

#[test]
fn collections_and_records_give_the_same_as_columns() {
    let folder = with_walls(&[(0, 12, 4.0), (0, 13, 1.0), (0, 25, 2.0)]);
    let expected = folder.clusters("topo hits.csv -g cells.csv").batch.project(&[2, 3, 4, 5]).unwrap();
    let ids = [12, 13, 25].map(|row| FIRST_ID + row);
    let edm4hep = [
        ("Ecal.cellID", list(ids[..2].to_vec())),
        ("Ecal.energy", list([4.0f32, 1.0])),
        ("Hcal.cellID", list([ids[2].cast_signed()])),
        ("Hcal.energy", list([2.0f64])),
    ];
    folder.save("edm4hep.parquet", edm4hep);
    let records =
        StructArray::from(batch([("id", numbers(ids.to_vec())), ("energy", numbers(vec![4.0f32, 1.0, 2.0]))]));
    let records = Nesting::new(vec![0, 3]).wrap(Arc::new(records));
    folder.save("bare.parquet", [("", records.clone())]);
    folder.save("named.parquet", [("Calo", records)]);
    for input in ["bare.parquet", "named.parquet --collections Calo", "edm4hep.parquet --collections Ecal,Hcal"] {
        let found = folder.clusters(&format!("topo {input} -g cells.csv")).batch;
        assert_eq!(found.columns()[1..5], *expected.columns(), "{input}");
    }
    assert_eq!(folder.shown("--input edm4hep.parquet -g cells.csv"), "4.0,1.0,2.0");
    assert_says(&folder.attempt("topo edm4hep.parquet -g cells.csv").stderr(1), "for EDM4hep");
    assert_says(
        &folder.attempt("topo edm4hep.parquet -g cells.csv --collections Ecal,Mu").stderr(1),
        "`Mu.energy`: not found",
    );
}

#[test]
fn fccs_maps_are_joined_by_identifier() {
    let folder = Folder::new();
    // A chain 10 - 20 - 30 - 40, in which 40 also lists a cell of another calorimeter.
    let links = Nesting::new(vec![0, 1, 3, 5, 7]).of(vec![20u64, 10, 30, 20, 40, 30, 99]);
    folder.save("links.parquet", [("cellId", numbers(vec![10u64, 20, 30, 40])), ("neighbours", links)]);
    let (level, offset) = (numbers(vec![0.1, 0.1, 0.0, 0.1]), numbers(vec![1.0, 0.0, 0.0, 0.0]));
    folder.save(
        "noise.parquet",
        [("cellId", numbers(vec![40u64, 30, 20, 10])), ("noiseLevel", level), ("noiseOffset", offset)],
    );
    let columns = [
        ("energy", [1.1, 0.05, 2.0]),
        ("position.x", [2000.0f32; 3]),
        ("position.y", [0.0; 3]),
        ("position.z", [900.0, 300.0, 0.0]),
    ];
    let columns = columns.map(|(name, values)| (format!("Cells.{name}"), list(values)));
    folder.save("hits.parquet", columns.into_iter().chain([("Cells.cellID".to_owned(), list([40u64, 20, 10]))]));
    let result = folder.clusters("topo hits.parquet --collections Cells -g links.parquet --join noise.parquet");
    assert_eq!((cells_of(&result, 0), values(&result, "seed")), (vec![vec![1, 2]], vec![2.0]));
    assert_eq!(folder.shown("--input hits.parquet -g links.parquet"), "1.1,0.05,2.0");
    let flow = "pf hits.parquet --collections Cells -g links.parquet --join noise.parquet";
    assert_says(&folder.attempt(flow).stderr(2), "shower_width");
    let result = folder.clusters(&format!("{flow} --set shower_width=20"));
    assert_eq!(values(&result, "seed"), [0.0, 2.0]);
}

#[test]
fn events_that_list_every_cell_of_a_map_keep_their_own_energies_and_positions() {
    let folder = Folder::new();
    folder.write("map.csv", "cellId,neighbours,noiseLevel\n1,[2],0.1\n2,[1],0.1\n");
    let event = |(event, x, energy)| format!("{event},1,{x},0,0,{energy}\n{event},2,{x},0,0,1\n");
    let lines = String::from_iter([(0, 2000, 1), (1, 2000, 2), (2, 3000, 3)].map(event));
    folder.write("hits.csv", format!("event,id,x,y,z,energy\n{lines}"));
    let result = folder.clusters("topo hits.csv -g map.csv");
    assert_eq!(values(&result, "e"), [2.0, 3.0, 4.0]);
    assert_eq!(values(&result, "CENTER_X"), [2000.0, 2000.0, 3000.0]);
}

#[test]
fn the_identifiers_may_have_another_name_in_the_cell_table_alone() {
    let folder = with_walls(&[(0, 12, 1.0)]);
    folder.write("cells.csv", walls().replacen("id", "channel", 1));
    assert_eq!(cells_of(&folder.clusters("topo hits.csv -g cells.csv --column id=channel"), 0), [[12]]);
}

#[test]
fn hits_without_a_table_take_noise_and_scale_from_their_detector() {
    let folder = Folder::new();
    let events = Nesting::new(vec![0, 4, 4]);
    let columns = [
        ("x", [2000.0f32, 2000.0, 2200.0, -2200.0]),
        ("y", [0.0, 5.0, 0.0, 0.0]),
        ("z", [0.0; 4]),
        ("total_energy", [0.5, 0.25, 0.125, 0.03]),
    ];
    let columns = columns.map(|(name, values)| (name, events.of(values.to_vec())));
    let named = events.wrap(Arc::new(StringArray::from(vec!["10", "10", "13", "13"])));
    let config = "[hits]\nnoise = 0.01\ndetectors.10 = { scale = 40, distance_mm = 9 }\n";
    folder.write("part.toml", config);
    folder.write("all.toml", format!("{config}detectors.13 = {{ scale = 48, distance_mm = 50, first_sampling = 40 }}"));
    for detector in [named, events.of(vec![10u8, 10, 13, 13])] {
        folder.save("hits.parquet", columns.iter().cloned().chain([("detector", detector)]));
        let result = folder.clusters("topo hits.parquet --config all.toml");
        assert_eq!((cells_of(&result, 0), cells_of(&result, 1)), (vec![vec![0, 1, 2]], vec![]));
        assert_eq!(values(&result, "e"), [36.0]);
        assert_eq!(result.nested_lists::<u16>("samplings").unwrap().row(0).unwrap().row(0), [0, 40]);
    }
    assert_eq!(folder.shown("--input hits.parquet"), "20.0,10.0,6.0,1.4399999");
    assert_eq!(values(&folder.clusters("pf hits.parquet --config all.toml"), "energy"), [30.0, 6.0]);
    assert_says(&folder.attempt("topo hits.parquet --config part.toml").stderr(2), "no `hits.detectors.13`");
    assert_says(&folder.attempt("topo hits.parquet --config part.toml").stderr(2), "--set hits.detectors.13={}");
    folder.clusters("topo hits.parquet --config part.toml --set hits.detectors.13={}");
    assert_says(&folder.attempt("topo hits.parquet --set hits.noise=0.01").stderr(0), "to show their spacing");
    assert_says(&folder.run("topo hits.parquet --config all.toml -o x.parquet").stderr(2), "--energy-unit");
}

#[test]
fn a_hits_own_layer_and_dimension_are_used() {
    let folder = Folder::new();
    let hit = |(x, layer): (u32, u32)| format!("0,{x},0,{},{layer},20,20,1\n", 4000 + 100 * layer);
    let lines = String::from_iter([(0, 1), (20, 1), (0, 2), (60, 1), (0, 4)].map(hit));
    folder.write(
        "hits.csv",
        format!("event,position.x,position.y,position.z,layer,dimension.x,dimension.y,energy\n{lines}"),
    );
    let mut found = cells_of(&folder.clusters("topo hits.csv --set hits.noise=0.1 --set growing.et_cut_mev=-1"), 0);
    found.sort();
    assert_eq!(found, [vec![0, 1, 2], vec![3], vec![4]]);
}

#[test]
fn geometry_names_faults_and_writes_what_was_derived() {
    let folder = with_walls(&[(0, 0, 3.0), (0, 25, 2.0)]);
    folder.write("cells.csv", walls().replace(",0\n", ",0.01\n"));
    let description = folder.run("geometry cells.csv -o cells.parquet --energy-unit GeV").stdout(0);
    // 72 pairs in the wall and 25 behind it, each listed twice.
    assert!(
        description.lines().any(|line| line.starts_with("links, derived") && line.ends_with(" 194")),
        "{description}"
    );
    let expected = folder.clusters("topo hits.csv -g cells.csv").batch;
    assert_eq!(folder.clusters("topo hits.csv -g cells.parquet").batch.columns(), expected.columns());

    folder.write(
        "bad.csv",
        "id,x,y,z,sampling,noise,neighbours\n5,1,0,0,0,1,[1]\n6,2,0,0,0,-1,\"[0, 2]\"\n5,3,0,0,0,1,[7]\n",
    );
    let faults = folder.run("geometry bad.csv").stderr(1);
    for fault in
        ["rows 0 and 2 are both 5", "row 1 has -1", "row 1 lists row 2, which does not list it", "row 2 lists 7"]
    {
        assert_says(&faults, fault);
    }
}

#[test]
fn a_tracker_that_geometry_wrote_gives_the_same_tracks() {
    let folder = Folder::new();
    folder.run("simulate tracks -o . --count 1 --pileup 0").stderr(0);
    assert_says(&folder.run("geometry sensors.parquet -o again.parquet").stdout(0), "disk 5");
    folder.run("tracks events.parquet -g sensors.parquet -o first.arrow").stderr(0);
    folder.run("tracks events.parquet -g again.parquet -o second.arrow").stderr(0);
    let [first, second] =
        ["first.arrow", "second.arrow"].map(|name| std::fs::read(folder.0.path().join(name)).unwrap());
    assert!(first == second);
    assert_says(&folder.run("tracks events.parquet -o third.arrow").stderr(2), "give -g");
}

#[test]
fn a_printed_configuration_reads_back() {
    let folder = Folder::new();
    for (command, key) in
        [("topo --preset generic", "[growing]"), ("pf", "[hits]"), ("tracks --pt-min 1.5", "pt_min = 1.5")]
    {
        let text = folder.run(&format!("{command} --print-config")).stdout(0);
        assert_says(&text, key);
        folder.write("all.toml", &text);
        let name = command.split(' ').next().unwrap();
        assert_eq!(folder.run(&format!("{name} --config all.toml --print-config")).stdout(0), text);
    }
    assert_says(&folder.run("topo --print-config --set hit.noise=1").stderr(2), "did you mean `hits`?");
    assert_says(&folder.run("pf --print-config --set cells.reach=1").stderr(2), "did you mean `reach_mm`?");
}
