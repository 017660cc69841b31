//! The tracker's files and tables, and the columns of `tracks`.

use std::ops::ControlFlow;
use std::path::{Path, PathBuf};

use arrow_array::cast::AsArray;
use arrow_array::{ArrayRef, RecordBatch};
use ferreco::inspection::{add_maps, bare_tracker};
use ferreco::tracks::{Config, Selection};
use ferreco::{Algorithm, Events, Geometry, Job, Reconstructed, Result, Settings, Survey, Table, Tracks, reconstruct};
use ferreco_io::{Nesting, numbers};

/// The radii of CMS's six barrel layers, and the gaps in their modules.
const LAYERS: [(f32, f32); 6] = [(25.0, 0.26), (37.0, 0.16), (52.0, 0.16), (68.0, 0.18), (86.0, 0.18), (108.0, 0.18)];
const CENTROIDS: &str = "sensor_centroids.bin";
const TILTS: &str = "tilted_barrel_orientation.bin";
const LINKS: &str = "module_connection_tracing_merged.bin";
const SEED_MAP: &str = "pixelmap/pLS_map_layer1_subdet5.bin";

/// Sensor 1 or 2 of a flat barrel module.
fn id(layer: usize, sensor: u32) -> u32 {
    0b1101 << 25 | (layer as u32 + 1) << 20 | 3 << 18 | sensor
}

/// The identifier, the x and the type of the sensors of one module in each layer, on the x axis.
fn sensors() -> impl Iterator<Item = (u32, f32, u32)> + Clone {
    LAYERS.into_iter().enumerate().flat_map(|(layer, (x, gap))| {
        [(id(layer, 1), x, if layer < 3 { 23 } else { 25 }), (id(layer, 2), x + gap, if layer < 3 { 24 } else { 25 })]
    })
}

fn write(path: PathBuf, words: impl IntoIterator<Item = u32>) {
    std::fs::write(path, words.into_iter().flat_map(u32::to_le_bytes).collect::<Vec<_>>()).unwrap();
}

/// A folder like CMS's, in which every stiff seed leads to the first layer.
fn folder(parent: &Path) -> PathBuf {
    let folder = parent.join("tiny_pt0.6");
    std::fs::create_dir_all(folder.join("pixelmap")).unwrap();
    write(folder.join(CENTROIDS), sensors().flat_map(|(id, x, kind)| [id, x.to_bits(), 0, 0, kind]));
    write(folder.join(TILTS), [0; 3]);
    write(folder.join(LINKS), (0..5).flat_map(|layer| [id(layer, 1), 1, id(layer + 1, 1)]));
    for charge in ["", "_pos", "_neg"] {
        for part in ["layer1_subdet4", "layer2_subdet4", "layer1_subdet5", "layer2_subdet5"] {
            write(folder.join(format!("pixelmap/pLS_map{charge}_{part}.bin")), (0..90_000).flat_map(|key| [key, 0]));
        }
    }
    write(folder.join(SEED_MAP), (0..90_000).flat_map(|key| [key, 1, id(0, 1)]));
    folder
}

fn table(columns: Vec<(&str, ArrayRef)>) -> Table {
    RecordBatch::try_from_iter(columns).unwrap().into()
}

fn recording(mut table: Table, records: &[(&str, &str)]) -> Table {
    table.batch.schema_metadata_mut().extend(records.iter().map(|&(key, value)| (key.to_owned(), value.to_owned())));
    table
}

/// Sensors in a field of 3.8 T.
fn tracker(columns: Vec<(&str, ArrayRef)>) -> Geometry {
    Geometry::Table(recording(table(columns), &[("field_tesla", "3.8")]))
}

/// The same sensors as a table, with the columns that another detector needs.
fn sensor_columns() -> Vec<(&'static str, ArrayRef)> {
    let same = |value: f64| numbers(vec![value; 12]);
    let mut columns = vec![
        ("detId", numbers(sensors().map(|sensor| sensor.0).collect())),
        ("x", numbers(sensors().map(|sensor| sensor.1).collect())),
        ("layer", numbers((0..12).map(|row| row / 2 + 1).collect::<Vec<i64>>())),
        ("module", numbers((0..12).map(|row| 100 - row / 2).collect::<Vec<i64>>())),
        ("pitch_v", numbers(sensors().map(|sensor| if sensor.2 == 23 { 0.15 } else { 2.5 }).collect::<Vec<f32>>())),
        ("pitch_u", same(0.01)),
        ("half_u", same(5.0)),
        ("half_v", same(5.0)),
    ];
    columns.extend(["y", "z", "ux", "uz", "vx", "vy", "ny", "nz"].map(|name| (name, same(0.0))));
    columns.extend(["uy", "vz", "nx"].map(|name| (name, same(1.0))));
    columns
}

/// Two events: one with a track of 20 GeV near the x axis, and an empty one.
fn event_columns(seeded: bool) -> Vec<(&'static str, ArrayRef)> {
    let radius = 20.0 / (0.002_997_924_58 * 3.8);
    let y = |x: f64| radius - (radius * radius - x * x).sqrt();
    let (hits, seeds) = (Nesting::new(vec![0, 12, 12]), Nesting::new(vec![0, 1, 1]));
    let along = |value: &dyn Fn(f64) -> f64| hits.of(sensors().map(|sensor| value(sensor.1.into())).collect());
    let ids = hits.of(sensors().map(|sensor| sensor.0).collect());
    let mut columns =
        vec![("ph2_detId", ids), ("ph2_x", along(&|x| x)), ("ph2_y", along(&y)), ("ph2_z", along(&|x| 0.01 * x))];
    let seed = [
        ("see_px", 20.0),
        ("see_py", 0.0),
        ("see_pz", 0.2),
        ("see_dxy", 0.0),
        ("see_dz", 0.0),
        ("see_ptErr", 1.0),
        ("see_etaErr", 0.002),
        ("see_stateTrajGlbX", 15.0),
        ("see_stateTrajGlbY", y(15.0)),
        ("see_stateTrajGlbZ", 0.15),
        ("see_stateTrajGlbPx", 20.0),
        ("see_stateTrajGlbPy", 20.0 * 15.0 / radius),
        ("see_stateTrajGlbPz", 0.2),
        ("see_q", -1.0),
    ];
    if seeded {
        columns.extend(seed.map(|(name, value)| (name, seeds.of(vec![value]))));
        columns.push(("see_hitIdx", seeds.nest(vec![0, 4]).of(vec![0, 1, 2, 3])));
    }
    columns
}

fn run(geometry: &Geometry, settings: &str, events: Vec<(&str, ArrayRef)>) -> Result<Reconstructed> {
    reconstruct(&Tracks::new(geometry, &Settings::parse(settings)?)?, &mut Events::new(table(events)))
}

fn types(result: &Reconstructed) -> Vec<&str> {
    result.batch["type"].as_list::<i32>().values().as_string::<i32>().iter().flatten().collect()
}

#[test]
fn a_folder_gives_tracks_counts_and_kept_objects() {
    let parent = tempfile::tempdir().unwrap();
    let settings = "selection = 'cms'\nkeep = ['md', 'ls', 't3', 't5', 'pls', 'pt3', 'pt5']";
    let result = run(&Geometry::at(folder(parent.path())), settings, event_columns(true)).unwrap();
    assert_eq!(types(&result), ["pT5"]);
    let result = Table::from(result.batch);
    let counts =
        [("n_md", 6), ("n_ls", 5), ("n_t3", 4), ("n_t5", 2), ("n_pls", 1), ("n_pt5", 1), ("n_tc", 1), ("n_tc_pt5", 1)];
    for (name, count) in counts.into_iter().chain(["n_pt3", "n_tc_t5", "n_limited", "truncated"].map(|name| (name, 0)))
    {
        assert_eq!(result.values::<i32>(name).unwrap(), [count, 0], "{name}");
    }
    let lists: [(&str, &[i32]); 6] = [
        ("seed", &[0]),
        ("t3_barrel", &[1, 1, 1, 1, 0, 0]),
        ("t3_endcap", &[]),
        ("pls_seed", &[0]),
        ("pt5_t5", &[0]),
        ("pt3_t3", &[]),
    ];
    lists
        .into_iter()
        .for_each(|(name, list)| assert_eq!(result.lists::<i32>(name).unwrap().row(0).unwrap(), list, "{name}"));
    let nested: [(&str, usize, &[i32]); 5] = [
        ("hits", 0, &[0, 1, 2, 3, 4, 5, 6, 7, 8, 9]),
        ("md_hits", 5, &[10, 11]),
        ("ls_md", 4, &[4, 5]),
        ("t3_hits", 1, &[2, 3, 4, 5, 6, 7]),
        ("t5_t3", 1, &[1, 3]),
    ];
    for (name, place, list) in nested {
        let column = result.nested_lists::<i32>(name).unwrap();
        assert_eq!((column.row(0).unwrap().row(place), column.row(1).unwrap().len()), (list, 0), "{name}");
    }
}

#[test]
fn the_threshold_comes_from_the_folders_name_and_a_lower_one_derives_maps() {
    let parent = tempfile::tempdir().unwrap();
    let folder = folder(parent.path());
    let tracks = Tracks::new(&Geometry::at(&folder), &Settings::default()).unwrap();
    assert!(ferreco::Algorithm::description(&tracks).config.contains("pt_min = 0.6\n"));
    write(folder.join(LINKS), [id(0, 1), 0]);
    let segments = |settings| {
        let result = run(&Geometry::at(&folder), settings, event_columns(true)).unwrap();
        Table::from(result.batch).values::<i32>("n_ls").unwrap()[0]
    };
    assert!(segments("selection = 'cms'") == 0 && segments("selection = 'cms'\npt_min = 0.5") >= 5);
}

#[test]
fn damaged_files_are_named() {
    let parent = tempfile::tempdir().unwrap();
    let cases: [(&str, &[u32], &str); 9] = [
        (CENTROIDS, &[], "is empty"),
        (CENTROIDS, &[id(0, 1), 0, 0], "ends in the middle of a record"),
        (CENTROIDS, &[0, 0, 0, 0, 23], "entry 0 is 0, which is not in CMS's outer tracker"),
        (CENTROIDS, &[id(0, 1), f32::NAN.to_bits(), 0, 0, 23], "entry 0 is NaN"),
        (CENTROIDS, &[id(0, 1), 25f32.to_bits(), 0, 0, 23], "has 1 sensors, not 2"),
        (LINKS, &[id(0, 1), u32::MAX, 0], "ends in the middle of a record"),
        (LINKS, &[id(0, 1), 1, 77], "names sensor 77, which has no centroid"),
        (LINKS, &[id(1, 1), 1, id(0, 1)], "to one in no later layer"),
        (SEED_MAP, &[90_000, 0], "has bin 90000, but there are only 90000"),
    ];
    let folder = folder(parent.path());
    for (file, words, expected) in cases {
        let whole = std::fs::read(folder.join(file)).unwrap();
        write(folder.join(file), words.iter().copied());
        let error = run(&Geometry::at(&folder), "selection = 'cms'", event_columns(false)).unwrap_err().to_string();
        assert!(error.contains(file) && error.contains(expected), "{error}");
        std::fs::write(folder.join(file), whole).unwrap();
    }
}

#[test]
fn a_sensor_table_serves_for_cms_and_for_other_detectors() {
    let mut cms = sensor_columns();
    cms.retain(|(name, _)| !["layer", "module", "pitch_u", "pitch_v"].contains(name));
    cms.push(("type", numbers(sensors().map(|sensor| sensor.2).collect())));
    for (columns, selection) in [sensor_columns(), cms].into_iter().flat_map(|own| [(own.clone(), "cms"), (own, "fit")])
    {
        let result = run(&tracker(columns), &format!("selection = '{selection}'"), event_columns(true));
        assert_eq!(types(&result.unwrap()), ["pT5"], "{selection}");
    }
}

#[test]
fn a_wrong_sensor_table_is_refused_by_column() {
    let cases = [
        ("detId", 1, f64::from(id(0, 1)), "`detId`: names sensor 438042625 twice"),
        ("module", 2, 100.0, "`module`: 100 has 3 sensors, not 2"),
        ("layer", 0, 2.0, "`module`: 100 has its sensors in different layers"),
        ("x", 1, 25.0, "`module`: 100 is not two parallel sensors with a gap"),
        ("uy", 3, 0.5, "`ux`: entry 3 is [0.0, 0.5, 0.0], which is not a unit vector"),
        ("pitch_u", 4, -1.0, "`pitch_u`: entry 4 is -1.0"),
    ];
    for (name, row, value, expected) in cases {
        let mut values = table(sensor_columns()).values::<f64>(name).unwrap().to_vec();
        values[row] = value;
        let mut columns = sensor_columns();
        columns.iter_mut().find(|column| column.0 == name).unwrap().1 = numbers(values);
        let error = run(&tracker(columns), "", event_columns(false)).unwrap_err().to_string();
        assert!(error.contains(expected), "{error}");
    }
}

#[test]
fn wrong_settings_and_half_of_the_seed_columns_are_refused() {
    let geometry = tracker(sensor_columns());
    let refusal = |settings, events| run(&geometry, settings, events).unwrap_err().to_string();
    assert!(refusal("pt_min = 0.0", event_columns(false)).contains("`pt_min` is 0.0, but must be from 0.1 to 1000.0"));
    assert!(refusal("limits.per_parent = 0", event_columns(false)).contains("`limits.per_parent` is 0"));
    assert!(refusal("keep = ['t4']", event_columns(false)).contains("unknown variant `t4`"));
    assert!(refusal("", event_columns(true)[..8].to_vec()).contains("`see_dz`: not found"));
}

#[test]
fn a_skipped_event_keeps_its_row() {
    let mut columns = event_columns(true);
    columns[0].1 = Nesting::new(vec![0, 12, 12]).of(vec![0u32; 12]);
    let tracks = Tracks::new(&tracker(sensor_columns()), &Settings::parse("keep = ['ls']").unwrap()).unwrap();
    let mut events = Events::new(table(columns));
    events.skip_bad_events = true;
    let result = reconstruct(&tracks, &mut events).unwrap();
    assert!(result.batch.num_rows() == 2 && types(&result).is_empty());
    assert!(result.batch["skip_reason"].as_string::<i32>().value(0).contains("entry 0 is 0, which is not a sensor"));
}

fn refusal(geometry: &Geometry, settings: &str) -> String {
    run(geometry, settings, event_columns(true)).unwrap_err().to_string()
}

fn first(result: Reconstructed, name: &str) -> f32 {
    Table::from(result.batch).lists::<f32>(name).unwrap().row(0).unwrap()[0]
}

#[test]
fn another_trackers_field_is_stated_or_recorded() {
    let with = |records| Geometry::Table(recording(table(sensor_columns()), records));
    let pt = |records, settings| first(run(&with(records), settings, event_columns(false)).unwrap(), "pt").round();
    assert!(refusal(&with(&[]), "").contains("field_tesla = TESLA"));
    assert_eq!(pt(&[], "field_tesla = 1.9"), 10.0);
    assert_eq!(pt(&[("ferreco.field_tesla", "-1.9")], ""), 10.0);
    assert_eq!(pt(&[("field_tesla", "1.9")], "field_tesla = 3.8"), 20.0);
    assert!(refusal(&with(&[("field_tesla", "strong")]), "").contains("`field_tesla` as `strong`"));
    assert!(refusal(&with(&[("length_unit", "m")]), "field_tesla = 2").contains("`length_unit` as `m`"));

    let printed = ferreco::Kind::Tracks.configuration(&Settings::default()).unwrap();
    assert!(refusal(&with(&[]), &printed).contains("field_tesla = TESLA"));

    let survey = |settings| Survey::new(&with(&[]), &Settings::parse(settings).unwrap()).unwrap().into_table();
    assert!(survey("").schema_ref().metadata().is_empty());
    assert_eq!(survey("field_tesla = -2").schema_ref().metadata()["ferreco.field_tesla"], "-2");
}

#[test]
fn events_may_not_record_other_units_or_another_field() {
    let tracks = Tracks::new(&tracker(sensor_columns()), &Settings::default()).unwrap();
    let accepts =
        |record| reconstruct(&tracks, &mut Events::new(recording(table(event_columns(true)), &[record]))).is_ok();
    let records = [("ferreco.length_unit", "um"), ("field_tesla", "2"), ("length_unit", "cm"), ("field_tesla", "3.8")];
    assert_eq!(records.map(accepts), [false, false, true, true]);
}

#[test]
fn a_tracker_in_millimetres_is_refused_unless_its_unit_is_stated() {
    let in_mm = |(name, column): (&'static str, ArrayRef)| {
        let is_length = name == "x" || name.starts_with("half") || name.starts_with("pitch");
        let values = table(sensor_columns()).values::<f64>(name).unwrap();
        (name, if is_length { numbers(values.iter().map(|value| 10.0 * value).collect()) } else { column })
    };
    let geometry = tracker(sensor_columns().into_iter().map(in_mm).collect());
    assert!(refusal(&geometry, "").contains("looks like mm"));
    assert!(refusal(&geometry, "length_unit = 'cm'").contains("far from its hit"));
}

#[test]
fn cms_sensors_stay_so_with_more_columns_that_agree() {
    let mut columns = sensor_columns();
    columns.push(("type", numbers(sensors().map(|sensor| sensor.2).collect())));
    assert!(bare_tracker(&Geometry::Table(table(columns.clone()))).unwrap().is_cms);
    columns[2].1 = numbers((1..=12).collect::<Vec<i32>>());
    assert!(refusal(&Geometry::Table(table(columns)), "").contains("`layer`: entry 1 is 2"));
}

#[test]
fn a_folders_maps_are_used_only_where_they_are_known_to_hold() {
    let parent = tempfile::tempdir().unwrap();
    let (folder, renamed) = (folder(parent.path()), parent.path().join("renamed"));
    write(folder.join(LINKS), [id(0, 1), 0]);
    let is_derived = |folder: &Path, settings| {
        let tracks = Tracks::new(&Geometry::at(folder), &Settings::parse(settings).unwrap()).unwrap();
        tracks.description().counts.iter().any(|(what, _)| what.contains("mapped anew"))
    };
    let settings = ["field_tesla = -3.8", "field_tesla = 5", "luminous_half_length = 30"];
    assert_eq!(settings.map(|settings| is_derived(&folder, settings)), [false, true, true]);
    std::fs::rename(folder, &renamed).unwrap();
    assert!(is_derived(&renamed, ""));
}

#[test]
fn a_bin_that_a_pixel_map_leaves_out_is_empty() {
    let parent = tempfile::tempdir().unwrap();
    let folder = folder(parent.path());
    write(folder.join(SEED_MAP), [45_007, 1, id(1, 1)]);
    write(folder.join("pixelmap/pLS_map_pos_layer1_subdet4.bin"), []);
    let geometry = Geometry::at(folder);
    let mut tracker = bare_tracker(&geometry).unwrap();
    add_maps(&mut tracker, &geometry, &Config { selection: Selection::Cms, ..Config::default() }).unwrap();
    let map = &tracker.seed_map;
    assert_eq!((&map[7], map.values.len()), (&[1][..], 1));
}

#[test]
fn a_key_without_effect_is_refused_but_a_recorded_configuration_is_not() {
    let geometry = tracker(sensor_columns());
    assert!(refusal(&geometry, "clean_seeds = false").contains("`clean_seeds` has no effect"));
    assert!(refusal(&geometry, "selection = 'cms'\nfit.most_holes = 1").contains("`fit.most_holes` has no effect"));
    assert!(refusal(&geometry, "seed_algos = [5]").contains("`see_algo`: not found"));
    for settings in ["", "selection = 'cms'", "keep = ['pt5']\nclean_seeds = false"] {
        let tracks = Tracks::new(&geometry, &Settings::parse(settings).unwrap()).unwrap();
        run(&geometry, &tracks.description().config, event_columns(true)).unwrap();
    }
}

#[test]
fn the_beam_spot_may_come_as_lists_of_one() {
    let dz = |offsets: Vec<u32>| {
        let mut columns = event_columns(false);
        let spot = [("bsp_x", 0.0), ("bsp_y", 0.0), ("bsp_z", 2.0)];
        columns.extend(spot.map(|(name, value)| (name, Nesting::new(offsets.clone()).of(vec![value; 2]))));
        run(&tracker(sensor_columns()), "", columns).map(|result| first(result, "dz"))
    };
    assert!((dz(vec![0, 1, 2]).unwrap() + 2.0).abs() < 0.01);
    assert!(dz(vec![0, 2, 2]).unwrap_err().to_string().contains("`bsp_x`: has 2 entries"));
}

/// Replaces a word by another of the same file, by one with a bit flipped, or by an extreme.
fn mutate(words: &mut [u32], random: &mut impl FnMut() -> usize) {
    let extremes =
        [0, 1, u32::MAX, 1 << 31, f32::NAN.to_bits(), 1e4f32.to_bits(), 1e-3f32.to_bits(), f32::MAX.to_bits()];
    let place = random() % words.len();
    words[place] = match random() % 3 {
        0 => words[random() % words.len()],
        1 => words[place] ^ 1 << (random() % 32),
        _ => extremes[random() % extremes.len()],
    };
}

#[test]
fn mutated_files_and_events_give_a_result_or_an_error() {
    let (parent, mut state) = (tempfile::tempdir().unwrap(), 1u64);
    let mut random = || {
        state = state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
        (state >> 33) as usize
    };
    let (folder, mut accepted) = (folder(parent.path()), 0);
    for _ in 0..30 {
        let path = folder.join([CENTROIDS, CENTROIDS, TILTS, LINKS, SEED_MAP][random() % 5]);
        let whole = std::fs::read(&path).unwrap();
        let mut words: Vec<_> = whole.as_chunks().0.iter().map(|&word| u32::from_le_bytes(word)).collect();
        mutate(&mut words, &mut random);
        write(path.clone(), words);
        let settings = ["selection = 'cms'", "selection = 'fit'", "pt_min = 0.5"][random() % 3];
        let tracks = Tracks::new(&Geometry::at(&folder), &Settings::parse(settings).unwrap());
        std::fs::write(path, whole).unwrap();
        for _ in tracks.iter().flat_map(|_| 0..30) {
            let mut columns = event_columns(true);
            let place = 1 + random() % (columns.len() - 2);
            let lists = table(columns.clone()).lists::<f32>(columns[place].0).unwrap();
            let mut words: Vec<_> = lists.row(0).unwrap().iter().map(|value| value.to_bits()).collect();
            mutate(&mut words, &mut random);
            let nesting = Nesting::new(vec![0, words.len() as u32, words.len() as u32]);
            columns[place].1 = nesting.of(words.into_iter().map(f32::from_bits).collect());
            if let Ok(result) = reconstruct(tracks.as_ref().unwrap(), &mut Events::new(table(columns))) {
                assert!(!format!("{:?}", result.batch).contains("NaN"), "{:?}", result.batch);
                accepted += 1;
            }
        }
    }
    assert!(accepted > 100);
}

#[test]
fn pixel_hits_must_lie_where_their_seeds_end() {
    let with_pixels = |scale: f64| {
        let pixels = |value: fn(f64) -> f64| {
            Nesting::new(vec![0, 4, 4]).of(Vec::from([3.0, 7.0, 11.0, 15.0].map(|x| scale * value(x))))
        };
        let mut columns = event_columns(true);
        columns.extend([
            ("pix_x", pixels(|x| x)),
            ("pix_y", pixels(|x| x * x / 3511.0)),
            ("pix_z", pixels(|x| x / 100.0)),
        ]);
        run(&tracker(sensor_columns()), "", columns).map(drop).map_err(|error| error.to_string())
    };
    assert_eq!(with_pixels(1.0), Ok(()));
    assert!(with_pixels(10.0).unwrap_err().contains("at least 135.0 cm"));
    assert!(with_pixels(0.0).unwrap_err().contains("at least 15.0 cm"));
}

#[test]
fn events_of_one_seed_each_are_checked_together() {
    let outcome = |copies: usize, settings: &str, name: &'static str, value: f64| {
        let mut columns = event_columns(true);
        columns.retain(|column| column.0 != name);
        columns.push((name, Nesting::new(vec![0, 1, 1]).of(vec![value])));
        let tracks = Tracks::new(&tracker(sensor_columns()), &Settings::parse(settings).unwrap()).unwrap();
        let batches = Vec::from_iter((0..copies).map(|_| Events::new(table(columns.clone()))));
        let result = Job::default().run_batches(&tracks, batches, &|_, _| ControlFlow::Continue(()));
        result.map(drop).map_err(|error| error.to_string())
    };
    assert_eq!(outcome(4, "", "see_algo", 7.0), Ok(()));
    assert!(outcome(5, "", "see_algo", 7.0).unwrap_err().contains("all 5 seeds"));
    assert_eq!(outcome(20, "", "see_q", -1.0), Ok(()));
    assert!(outcome(20, "", "see_q", 1.0).unwrap_err().contains("20 of the events' 20 seeds bend"));
    assert_eq!(outcome(20, "field_tesla = 3.8", "see_q", 1.0), Ok(()));
}
