//! What the calorimeter algorithms decide from their input, and what they refuse.

use arrow_array::{ArrayRef, RecordBatch};
use ferreco::{Algorithm, Events, Geometry, Kind, Pf, Result, Settings, Table, Topo, reconstruct};
use ferreco_inspect::show;
use ferreco_io::{Nesting, numbers};

const SIDE: usize = 9;
const CELLS: usize = 2 * SIDE * SIDE;
/// The cell on the beam axis in the first layer.
const MIDDLE: usize = SIDE * SIDE / 2;
const GEV: &str = "energy_unit = 'GeV'";

/// Columns by name, and metadata.
#[derive(Clone, Default)]
struct Columns(Vec<(&'static str, ArrayRef)>, Vec<(&'static str, &'static str)>);

impl Columns {
    fn with(self, name: &'static str, column: ArrayRef) -> Self {
        let mut columns = self.without(name);
        columns.0.push((name, column));
        columns
    }

    fn without(mut self, name: &str) -> Self {
        self.0.retain(|(other, _)| *other != name);
        self
    }

    fn recording(mut self, key: &'static str, value: &'static str) -> Self {
        self.1.push((key, value));
        self
    }

    fn table(&self) -> Table {
        let mut batch = RecordBatch::try_from_iter(self.0.clone()).unwrap();
        for (key, value) in &self.1 {
            batch.schema_metadata_mut().insert((*key).to_owned(), (*value).to_owned());
        }
        batch.into()
    }
}

fn each(value: impl Fn(usize) -> f32) -> ArrayRef {
    numbers(Vec::from_iter((0..CELLS).map(value)))
}

/// Two layers of squares of 25 mm across the beam, from z = 3.5 m, with a noise of 0.02.
fn wall() -> Columns {
    let place = |cell: usize| [cell % SIDE, cell / SIDE % SIDE, cell / SIDE / SIDE];
    let touch = |a: usize, b: usize| (0..3).map(|axis| place(a)[axis].abs_diff(place(b)[axis])).sum::<usize>() == 1;
    let links =
        ferreco_core::Jagged::from_iter((0..CELLS).map(|a| (0..CELLS).filter(move |&b| touch(a, b)).map(|b| b as u32)));
    Columns::default()
        .with("x", each(|cell| 25.0 * (place(cell)[0] as f32 - 4.0)))
        .with("y", each(|cell| 25.0 * (place(cell)[1] as f32 - 4.0)))
        .with("z", each(|cell| 3500.0 + 60.0 * place(cell)[2] as f32))
        .with("sampling", each(|cell| place(cell)[2] as f32))
        .with("noise", each(|_| 0.02))
        .with("neighbours", Nesting::new(links.offsets).of(links.values))
}

fn cms_wall() -> Columns {
    wall().without("sampling").without("noise").with("layer", each(|_| 1.0)).with("depth", each(|_| 0.0))
}

fn list(value: impl Fn(usize) -> f32) -> ArrayRef {
    Nesting::new(vec![0, CELLS as u32]).wrap(each(value))
}

fn event(energy: impl Fn(usize) -> f32) -> Columns {
    Columns::default().with("energy", list(energy))
}

/// One event with these energies in the first cells.
fn hits(energies: &[f32]) -> Columns {
    event(|cell| energies.get(cell).copied().unwrap_or(0.0))
}

/// Numbers that are spread evenly from -2 to 2.
fn noise(cell: usize) -> f32 {
    (cell * 37 % 101) as f32 / 25.0 - 2.0
}

fn build(kind: Kind, cells: &Columns, settings: &str) -> Result<Box<dyn Algorithm>> {
    let geometry = Geometry::Table(cells.table());
    let settings = Settings::parse(&settings.replace("; ", "\n"))?;
    Ok(match kind {
        Kind::Topo => Box::new(Topo::new(&geometry, &settings)?),
        _ => Box::new(Pf::new(&geometry, &settings)?),
    })
}

/// The result, with its metadata.
fn run_from(algorithm: &dyn Algorithm, event: &Columns, earlier: Option<Table>) -> Result<Table> {
    let mut events = Events::new(event.table());
    events.earlier = earlier;
    let mut batch = reconstruct(algorithm, &mut events)?.batch;
    *batch.schema_metadata_mut() = algorithm.description().metadata().into();
    Ok(batch.into())
}

fn run(kind: Kind, cells: &Columns, settings: &str, event: &Columns) -> Result<Table> {
    run_from(&*build(kind, cells, settings)?, event, None)
}

fn values(result: &Table, name: &str) -> Vec<f32> {
    result.lists::<f32>(name).unwrap().row(0).unwrap().to_vec()
}

#[track_caller]
fn assert_refused<T>(outcome: Result<T>, words: &str) {
    let message = outcome.err().expect("it is refused").to_string();
    assert!(message.contains(words), "{message}");
}

#[test]
fn the_preset_follows_from_the_cells_and_not_from_the_name_of_the_noise() {
    let sigma = wall().without("noise").with("sigma", each(|_| 0.02));
    assert_refused(build(Kind::Topo, &sigma, "noise = 'sigma'"), "energy_unit");
    for (kind, cells, more) in [(Kind::Topo, sigma, "noise = 'sigma'"), (Kind::Pf, wall(), "")] {
        let algorithm = build(kind, &cells, &format!("{GEV}; {more}")).unwrap();
        assert!(algorithm.description().config.contains("preset = \"generic\""));
        assert!(algorithm.description().assumptions.is_empty());
    }
    assert_refused(build(Kind::Pf, &cms_wall(), GEV), "needs a preset");
    let no_links = Nesting::new(vec![0; CELLS + 1]).of(Vec::<u32>::new());
    assert_refused(build(Kind::Topo, &wall().with("next_super_calo", no_links), GEV), "needs a preset");

    const ATLAS: usize = 187_652;
    let atlas = ["x", "y", "z", "noise"]
        .into_iter()
        .fold(Columns::default(), |columns, name| columns.with(name, numbers(vec![50.0f32; ATLAS])))
        .with("sampling", numbers(Vec::from_iter((0..ATLAS).map(|cell| (24 * cell / ATLAS) as u8))))
        .with("next_in_phi", Nesting::new(Vec::from_iter(0..=ATLAS as u32)).of(vec![0u32; ATLAS]));
    let description = build(Kind::Topo, &atlas, "").unwrap().description().clone();
    assert!(description.config.contains("preset = \"atlas-offline\""));
    assert_eq!(description.assumptions, ["energies in MeV"]);
}

#[test]
fn mev_is_assumed_only_where_the_data_agree() {
    let atlas = "preset = 'atlas-offline'";
    assert_refused(build(Kind::Topo, &wall(), atlas), "energy_unit");
    assert!(build(Kind::Topo, &wall().recording("energy_unit", "MeV"), atlas).is_ok());

    let cells = wall().with("noise", each(|_| 20.0));
    let in_gev = event(|cell| if cell == 7 { 90.0 } else { 0.02 * noise(cell) });
    assert_refused(run(Kind::Topo, &cells, atlas, &in_gev), "does not look like MeV");
    assert!(run(Kind::Topo, &cells, &format!("{atlas}; energy_unit = 'MeV'"), &in_gev).is_ok());
    assert!(run(Kind::Topo, &cells, atlas, &in_gev.recording("energy_unit", "MeV")).is_ok());
    let cut_at_half_a_gev = event(|cell| 0.5 * CELLS as f32 / (cell + 1) as f32);
    assert_refused(run(Kind::Topo, &cells, atlas, &cut_at_half_a_gev), "does not look like MeV");
    let tails = event(|cell| 1e4 * (-0.3 * cell as f32).exp());
    for valid in [event(|cell| 20.0 * noise(cell)), hits(&[]), hits(&[0.1; 9]), hits(&[3e6]), tails] {
        run(Kind::Topo, &cells, atlas, &valid).unwrap();
    }
}

#[test]
fn gev_is_assumed_only_where_the_data_agree() {
    let ecal = |event: &Columns| run(Kind::Pf, &cms_wall(), "preset = 'ecal'", event);
    let photon = hits(&[[5000.0; 1].as_slice(), &[300.0; 8], &[30.0; 40]].concat());
    for in_mev in [photon, event(|cell| 100.0 * noise(cell)), hits(&[400.0; 40]), hits(&[9000.0, 6000.0, 10.0])] {
        assert_refused(ecal(&in_mev), "does not look like GeV");
        assert!(run(Kind::Pf, &cms_wall(), "preset = 'ecal'; energy_unit = 'GeV'", &in_mev).is_ok());
    }
    for valid in [event(|cell| 0.1 * noise(cell)), hits(&[]), hits(&[200.0; 25]), hits(&[6000.0, 6000.0, -50.0])] {
        ecal(&valid).unwrap();
    }
    let piled_up = event(|cell| match cell {
        0..12 => 1200.0,
        12..80 => 500.0,
        _ => 10.0,
    });
    ecal(&piled_up).unwrap();
    assert_refused(build(Kind::Pf, &cms_wall().with("threshold", each(|_| 80.0)), "preset = 'ecal'"), "energy_unit");
}

#[test]
fn events_that_record_another_unit_are_refused() {
    for (kind, key) in [(Kind::Topo, "energy_unit"), (Kind::Pf, "ferreco.energy_unit")] {
        assert_refused(run(kind, &wall(), GEV, &hits(&[1.0]).recording(key, "MeV")), "is in MeV");
        assert_refused(run(kind, &wall(), GEV, &hits(&[1.0]).recording(key, "keV")), "`keV`");
    }
}

#[test]
fn masked_cells_are_counted_and_a_useless_table_is_refused() {
    for kind in [Kind::Topo, Kind::Pf] {
        let some = wall().with("noise", each(|cell| if cell < 3 { -(cell as f32) } else { 0.02 }));
        let counts = build(kind, &some, GEV).unwrap().description().counts.clone();
        assert_eq!(Vec::from_iter(counts.iter()), [("masked cells", 3)]);
        assert_refused(build(kind, &wall().with("noise", each(|_| 0.0)), GEV), "every cell would be masked");
        let at_origin = ["x", "y", "z"].into_iter().fold(wall(), |cells, axis| cells.with(axis, each(|_| 0.0)));
        assert_refused(build(kind, &at_origin, GEV), "at the origin");
    }
}

#[test]
fn a_cell_on_the_beam_axis_does_not_pull_eta() {
    // The centre is 25 mm from the axis.
    let shower = event(|cell| [1.0, 2.0, 1.0].get(cell.wrapping_sub(MIDDLE)).copied().unwrap_or(0.0));
    for (kind, name) in [(Kind::Topo, "eta"), (Kind::Topo, "FIRST_ETA"), (Kind::Pf, "eta")] {
        let eta = values(&run(kind, &wall(), GEV, &shower).unwrap(), name);
        assert!((eta[0] - 140f32.asinh()).abs() < 1e-4, "{name}: {eta:?}");
    }
}

#[test]
fn a_cell_on_the_beam_axis_does_not_widen_a_cluster_in_merging() {
    // The clusters are 0.8 apart in eta, which is over twice the first one's spread of 0.3.
    let energy = |cell| match cell {
        MIDDLE => 1.0,
        _ if cell == MIDDLE + 1 => 4.0,
        _ if cell == SIDE * SIDE + MIDDLE + 2 => 4.0,
        _ => 0.0,
    };
    let settings = format!("{GEV}; merging.least_spread = 0.1; merging.eta_sigmas = 1.5");
    assert_eq!(values(&run(Kind::Pf, &wall(), &settings, &event(energy)).unwrap(), "energy"), [5.0, 4.0]);
}

#[test]
fn unmeasured_times_stay_out_of_means_and_cuts() {
    let timed = |second| hits(&[0.3, 0.05]).with("time", list(|cell| if cell == 1 { second } else { -999.0 }));
    let result = run(Kind::Topo, &wall(), &format!("{GEV}; time_cut.enabled = true"), &timed(2.0)).unwrap();
    assert_eq!([values(&result, "time"), values(&result, "SECOND_TIME")], [[2.0], [0.0]]);
    assert_eq!(values(&run(Kind::Topo, &wall(), GEV, &timed(-999.0)).unwrap(), "time"), [-999.0]);
}

#[test]
fn a_moment_that_cannot_be_computed_is_left_out_or_refused() {
    let bare = run(Kind::Topo, &wall(), GEV, &hits(&[1.0])).unwrap();
    let config = &bare.batch.schema_ref().metadata()["ferreco.config"];
    assert_eq!(run(Kind::Topo, &wall(), config, &hits(&[1.0])).unwrap().batch, bare.batch);
    let unknown =
        "FIRST_ENG_DENS SECOND_ENG_DENS SECOND_TIME N_BAD_CELLS ENG_FRAC_EM CENTER_LAMBDA AVG_LAR_Q N_BAD_HV_CELLS";
    for name in unknown.split(' ') {
        assert!(!bare.has(name), "{name}");
        assert_refused(run(Kind::Topo, &wall(), &format!("{GEV}; moments = ['{name}']"), &hits(&[1.0])), name);
    }
    let event = hits(&[1.0]).with("time", list(|_| 1.0)).with("bad", list(|_| 0.0));
    let full = run(Kind::Topo, &wall().with("volume", each(|_| 4.0)), GEV, &event).unwrap();
    assert_eq!(values(&full, "FIRST_ENG_DENS"), [0.25]);
    assert!(["SECOND_TIME", "N_BAD_CELLS", "DELTA_PHI", "ISOLATION"].iter().all(|name| full.has(name)));
    assert!(!run(Kind::Topo, &wall().with("z", each(|_| 3500.0)), GEV, &event).unwrap().has("DELTA_PHI"));

    let atlas = run(Kind::Topo, &wall(), &format!("{GEV}; preset = 'atlas-offline'"), &event).unwrap();
    assert!(["N_BAD_HV_CELLS", "ENG_FRAC_EM", "AVG_LAR_Q"].iter().all(|name| atlas.has(name)));
    assert!(values(&atlas, "FIRST_ENG_DENS")[0].is_nan());

    let placed = |more: &str| {
        let settings = Settings::parse(&format!("{GEV}\nhits = {{ noise = 0.02, distance_mm = 30 }}\n{more}"))?;
        let hits = ["x", "y", "z"]
            .into_iter()
            .fold(hits(&[1.0]), |hits, axis| hits.with(axis, list(|cell| 100.0 * (1 + cell) as f32)));
        run_from(&*Kind::Topo.build(&Geometry::None, &settings)?, &hits, None)
    };
    assert!(!placed("").unwrap().has("ISOLATION"));
    assert_refused(placed("moments = ['ISOLATION']"), "ISOLATION");
}

#[test]
fn given_clusters_keep_their_fractions_and_must_belong() {
    let event = hits(&[4.0, 1.0, 4.0]).with("run", numbers(vec![7])).with("event", numbers(vec![1234]));
    let clusters = run(Kind::Pf, &wall(), GEV, &event).unwrap();
    let start = |cells: &Columns, unit: &str, event: &Columns, clusters: &Table| {
        run_from(&*build(Kind::Topo, cells, &format!("{unit}; split = false"))?, event, Some(clusters.clone()))
    };
    let result = start(&wall(), GEV, &event, &clusters).unwrap();
    assert!(values(&result, "e").iter().all(|e| (e - 4.5).abs() < 1e-5) && !result.has("fractions"));

    let wide =
        wall().with("z", numbers(Vec::from_iter((0..CELLS).map(|cell| 3500 + 60 * (cell / SIDE / SIDE) as i64))));
    assert!(start(&wide, GEV, &event, &clusters).is_ok());
    assert_refused(start(&wall().with("z", each(|_| 3500.0)), GEV, &event, &clusters), "another cell table");
    assert_refused(start(&wall(), "energy_unit = 'MeV'", &event, &clusters), "is in GeV");
    for name in ["run", "event"] {
        assert_refused(start(&wall(), GEV, &event.clone().with(name, numbers(vec![8])), &clusters), "other events");
    }

    let foreign = Columns::default().with("cells", Nesting::new(vec![0, 1]).nest(vec![0, 1]).of(vec![0]));
    assert!(start(&wall(), GEV, &event, &foreign.clone().with("event", numbers(vec![1234])).table()).is_ok());
    let of_hits = foreign.clone().recording("ferreco.cells", "hits");
    assert_refused(start(&wall(), GEV, &event, &of_hits.table()), "among the hits");
    let later = foreign.with("event", numbers(vec![3])).recording("ferreco.config", "");
    assert_refused(start(&wall(), GEV, &hits(&[1.0]), &later.table()), "other events");
}

#[test]
fn a_page_is_refused_for_other_events_or_cells() {
    let event = hits(&[4.0, 1.0]).with("run", numbers(vec![7]));
    for kind in [Kind::Topo, Kind::Pf] {
        let result = run(kind, &wall(), GEV, &event).unwrap();
        let page = |cells: Columns, event: Columns| {
            show::page("", &result, &event.table(), 0, Some(&Geometry::Table(cells.table())))
        };
        assert!(page(wall(), event.clone()).is_ok());
        assert_refused(page(wall(), event.clone().with("run", numbers(vec![8]))), "other events");
        assert_refused(page(wall(), hits(&[4.0, 1.5])), "is not the 5.5 that its cells add up to");
        assert_refused(page(wall().with("z", each(|_| 3500.0)), event.clone()), "another cell table");
    }
}

#[test]
fn a_key_that_cannot_apply_is_refused() {
    let cases = [
        (Kind::Topo, "preset = 'atlas-offline'; crosstalk.em2.enabled = true", "`crosstalk.em2.enabled`"),
        (Kind::Topo, "crosstalk.em3.enabled = true", "`time_cut.enabled`"),
        (Kind::Topo, "time_cut.limit_ns = 5", "`time_cut.enabled`"),
        (Kind::Topo, "time_cut.enabled = true", "column `time`: not found"),
        (Kind::Topo, "preset = 'atlas-offline'; time_cut.limit_ns = 5", "column `time`: not found"),
        (Kind::Topo, "luminosity = 3", "`pileup_noise`"),
        (Kind::Topo, "two_gaussian = 'linear'", "two-Gaussian constants"),
        (Kind::Topo, "split = false; splitting.min_neighbours = 2", "without `split`"),
        (Kind::Topo, "samplings.off = [5]", "`samplings.off`"),
        (Kind::Pf, "merge_depths = false; merging.least_spread = 0.01", "`merge_depths`"),
        (Kind::Pf, "merging.eta_sigmas = 3", "`merging.least_spread`"),
        (Kind::Pf, "merging.least_spread = 0.01; linking.distance = 1", "`linking`"),
        (Kind::Pf, "depth_correction.barrel_t0 = 1", "`correct_depth`"),
    ];
    for (kind, settings, words) in cases {
        assert_refused(run(kind, &wall(), &format!("{GEV}; {settings}"), &hits(&[1.0])), words);
    }
    let gaussians =
        ferreco_topo::TWO_GAUSSIAN_COLUMNS.into_iter().fold(wall(), |cells, name| cells.with(name, each(|_| 0.1)));
    assert_refused(build(Kind::Topo, &gaussians, GEV), "samplings.tile");
    assert!(build(Kind::Topo, &gaussians, &format!("{GEV}; samplings.tile = [1]")).is_ok());
    assert_refused(build(Kind::Pf, &cms_wall(), "preset = 'ecal'; merge_depths = true"), "more than one depth");
    let by_cell = wall().with("threshold", each(|_| 0.1));
    assert_refused(build(Kind::Pf, &by_cell, &format!("{GEV}; noise_multiples.threshold = [3]")), "replaces it");

    // The whole configuration asks for nothing in particular, so its time cut needs no times.
    let atlas = build(Kind::Topo, &wall(), &format!("{GEV}; preset = 'atlas-offline'")).unwrap();
    assert!(run(Kind::Topo, &wall(), &atlas.description().config, &hits(&[1.0])).is_ok());
}

#[test]
fn a_printed_configuration_is_taken_back_even_if_it_has_another_presets_values() {
    let settings = "preset = 'atlas-offline'\ntime_cut.enabled = false\ngrowing.restrict_presamplers = false";
    let printed = Kind::Topo.configuration(&Settings::parse(settings).unwrap()).unwrap();
    assert_eq!(Kind::Topo.configuration(&Settings::parse(&printed).unwrap()).unwrap(), printed);
}

#[test]
fn a_misspelt_key_or_value_gets_a_suggestion() {
    let cases = [("hits.nois = 1", "noise"), ("cell.gap = 1", "cells"), ("energy_unti = 'GeV'", "energy_unit")];
    for (settings, meant) in cases.into_iter().chain([("keep = 'leadin'", "leading")]) {
        let refusal = Kind::Pf.configuration(&Settings::parse(settings).unwrap());
        assert_refused(refusal, &format!("did you mean `{meant}`"));
    }
}
