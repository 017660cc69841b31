//! Particle-flow clustering through Arrow tables: columns, settings and units.

use std::collections::HashMap;

use arrow_array::{ArrayRef, RecordBatch};
use ferreco::{Algorithm, Events, Geometry, Pf, Result, Settings, Table, reconstruct};
use ferreco_io::{Nesting, Output, numbers};

fn batch(columns: Vec<(&str, ArrayRef)>) -> RecordBatch {
    let mut output = Output::default();
    columns.into_iter().for_each(|(name, column)| output.add(name, column));
    output.into_batch()
}

/// Three cells in a row, with the columns of `more`.
fn cells(more: Vec<(&str, ArrayRef)>) -> RecordBatch {
    let sides = [[1, -1, -1, -1], [2, 0, -1, -1], [-1, 1, -1, -1]];
    let mut columns = vec![
        ("x", numbers(vec![2000.0f64; 3])),
        ("y", numbers(vec![0.0f32, 100.0, 200.0])),
        ("z", numbers(vec![0i32; 3])),
        ("neighbours", Nesting::new(vec![0, 4, 8, 12]).of::<i64>(sides.concat())),
    ];
    columns.extend(more);
    batch(columns)
}

fn generic_cells() -> RecordBatch {
    cells(vec![("sampling", numbers(vec![7u8; 3])), ("noise", numbers(vec![10.0f32; 3]))])
}

fn pf(cells: RecordBatch, settings: &str) -> Result<Pf> {
    Pf::new(&Geometry::Table(cells.into()), &Settings::parse(settings)?)
}

/// The result for events of three energies each.
fn run(pf: &Pf, energies: &[f32], skip_bad_events: bool) -> Result<Table> {
    let offsets = (0..=energies.len() as u32).step_by(3).collect();
    let mut events = Events::new(batch(vec![("energy", Nesting::new(offsets).of(energies.to_vec()))]));
    events.skip_bad_events = skip_bad_events;
    Ok(reconstruct(pf, &mut events)?.batch.into())
}

fn names(table: &Table) -> String {
    table.batch.schema().fields().iter().map(|field| field.name().as_str()).collect::<Vec<_>>().join(" ")
}

fn rows(table: &Table, name: &str) -> Vec<Vec<f32>> {
    let lists = table.lists::<f32>(name).unwrap();
    (0..table.rows()).map(|row| lists.row(row).unwrap().to_vec()).collect()
}

fn refusal(cells: RecordBatch, settings: &str) -> String {
    pf(cells, settings).err().expect("it is refused").to_string()
}

#[test]
fn the_generic_preset_needs_only_energies_and_their_unit() {
    let pf = pf(generic_cells(), "preset = 'generic'\nenergy_unit = 'MeV'\nkeep = ['leading']").unwrap();
    let result = run(&pf, &[50.0, 20.0, 19.0, 39.0, 0.0, 0.0, 40.0, 0.0, 60.0], false).unwrap();
    assert_eq!(names(&result), "event seed energy x y z eta phi depth time cells fractions leading_cluster");
    assert_eq!(rows(&result, "energy"), [vec![70.0], vec![], vec![40.0, 60.0]]);
    assert_eq!(rows(&result, "depth"), [vec![7.0], vec![], vec![7.0, 7.0]]);
    assert_eq!(rows(&result, "leading_cluster"), [[0.0, 0.0, -1.0], [-1.0; 3], [0.0, -1.0, 1.0]]);
}

#[test]
fn the_energy_unit_is_stated_or_recorded_and_never_guessed() {
    assert!(refusal(generic_cells(), "preset = 'generic'").contains("energy_unit"));
    let mut recorded = generic_cells();
    *recorded.schema_metadata_mut() = HashMap::from([("ferreco.energy_unit".to_owned(), "MeV".to_owned())]).into();
    let description = pf(recorded.clone(), "preset = 'generic'").unwrap().description().clone();
    assert!(
        description.energy_unit == ferreco::EnergyUnit::MeV && description.config.contains("energy_unit = \"MeV\"")
    );
    assert!(refusal(recorded, "preset = 'generic'\nenergy_unit = 'GeV'").contains("records MeV"));
}

#[test]
fn ecal_has_time_errors_and_reads_thresholds_and_axes_from_the_table() {
    let table = cells(vec![
        ("layer", numbers(vec![1u8; 3])),
        ("seed_threshold", numbers(vec![5.0f32, 5.0, 0.5])),
        ("axis_x", numbers(vec![3.0f32; 3])),
        ("axis_y", numbers(vec![0.0f32; 3])),
        ("axis_z", numbers(vec![0.0f32; 3])),
    ]);
    let result = run(&pf(table, "preset = 'ecal'\ncorrect_depth = true").unwrap(), &[1.0, 0.0, 1.0], false).unwrap();
    assert_eq!(names(&result), "event seed energy x y z eta phi depth time time_error layer cells fractions");
    assert_eq!([rows(&result, "seed"), rows(&result, "time_error")], [[[2.0]], [[-999.0]]]);
    assert!((rows(&result, "x")[0][0] - (2000.0 + 8.9 * 7.4)).abs() < 1e-3);
}

#[test]
fn a_recorded_configuration_gives_itself_again() {
    for (preset, layer) in [("hcal-2017", 3u8), ("hcal-2018", 3), ("hcal-run3", 4), ("hcal-2023", 4), ("ecal", 2)] {
        let table = cells(vec![("layer", numbers(vec![layer; 3])), ("depth", numbers(vec![1u8; 3]))]);
        let first = pf(table.clone(), &format!("preset = '{preset}'\nsharing.tolerance = 1e-5")).unwrap();
        let config = &first.description().config;
        assert_eq!(&pf(table, config).unwrap().description().config, config);
    }
}

#[test]
fn wrong_settings_and_tables_say_what_is_wrong() {
    let hcal = || cells(vec![("layer", numbers(vec![3u8; 3]))]);
    assert!(refusal(hcal(), "").contains("needs a preset"));
    assert!(refusal(hcal(), "preset = 'hcal-2017'\nmax_pases = 5").contains("did you mean `max_passes`"));
    assert!(refusal(hcal(), "preset = 'hcal-2017'\nmax_passes = 0").contains("`max_passes` is 0"));
    assert!(refusal(hcal(), "preset = 'hcal-2023'").contains("column `depth`: not found"));
    assert!(refusal(hcal(), "preset = 'ecal'").contains("not a layer of this preset (1 or 2)"));
    assert!(refusal(hcal(), "preset = 'hcal-2017'\ncorrect_depth = true").contains("column `axis_x`: not found"));
}

#[test]
fn a_bad_event_stops_the_run_or_keeps_an_empty_row() {
    let pf = pf(generic_cells(), "preset = 'generic'\nenergy_unit = 'MeV'").unwrap();
    let energies = [50.0, 0.0, 0.0, 50.0, f32::NAN, 0.0, 0.0, 60.0, 0.0];
    let message = run(&pf, &energies, false).unwrap_err().to_string();
    assert!(message.starts_with("event 1: column `energy`: entry 1 is NaN"), "{message}");
    assert_eq!(rows(&run(&pf, &energies, true).unwrap(), "energy"), [vec![50.0], vec![], vec![60.0]]);
}
