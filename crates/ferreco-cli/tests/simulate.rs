//! `ferreco simulate`, and whether the algorithms find what it simulated.

mod common;

use std::path::Path;

use common::{command, ferreco};
use ferreco::{Events, Geometry, Kind, Settings, Table, reconstruct};
use ferreco_inspect::score::{Cuts, score};
use ferreco_io::files::{Columns, read_table};
use ferreco_sim::{Conditions, Sample, Simulation};

fn read(path: &Path) -> Table {
    read_table(path, Columns::All, &Default::default()).unwrap()
}

/// The events and their result.
fn reconstructed(kind: Kind, pileup: f64, count: u64, settings: &str) -> (Table, Table) {
    let sample = match kind {
        Kind::Topo => Sample::Topo,
        Kind::Pf => Sample::Pf,
        Kind::Tracks => Sample::Tracks,
    };
    let simulation = Simulation::new(sample, Conditions { pileup, ..Conditions::default() }).unwrap();
    let settings = Settings::parse(settings).unwrap();
    let settings = simulation.preset().into_iter().fold(settings, |settings, preset| settings.with("preset", preset));
    let algorithm = kind.build(&Geometry::Table(simulation.geometry().into()), &settings).unwrap();
    let mut events = Events::new(simulation.events(0..count).unwrap());
    let result = reconstruct(&*algorithm, &mut events).unwrap().batch;
    (events.table, result.into())
}

fn row(table: &Table, name: &str, row: usize) -> Vec<f32> {
    table.lists(name).unwrap().row(row).unwrap().to_vec()
}

#[test]
fn the_printed_command_reconstructs_the_events() {
    let pixels = Some("--pixels");
    let samples =
        [("topo", "parquet", None), ("pf", "arrow", None), ("tracks", "parquet", None), ("tracks", "arrow", pixels)];
    for (kind, format, option) in samples {
        let folder = tempfile::tempdir().unwrap();
        let call = ["simulate", kind, "-o", "new/sample", "--count", "2", "--pileup", "0", "--format", format];
        let call = Vec::from_iter(call.into_iter().chain(option));
        let printed = ferreco(&folder, call.clone()).stdout(0);
        ferreco(&folder, printed.split_whitespace().skip(1)).stderr(0);
        assert_eq!(read(&folder.path().join(format!("new/sample/{kind}.{format}"))).rows(), 2);
        ferreco(&folder, call).stderr(1);
    }
}

#[test]
fn an_event_depends_on_its_seed_and_number_alone() {
    let folder = tempfile::tempdir().unwrap();
    let call = ["simulate", "tracks", "--count", "4", "--pileup", "3", "--seed", "7", "-o", "."];
    assert!(command(&folder, call).env("RAYON_NUM_THREADS", "3").output().unwrap().status.success());
    let events = |seed| Simulation::new(Sample::Tracks, Conditions { pileup: 3.0, seed, material: 1.0 })?.events(2..4);
    let written = read(&folder.path().join("events.parquet")).batch.slice(2, 2);
    assert_eq!(written.columns(), events(7).unwrap().columns());
    assert_ne!(written.columns(), events(8).unwrap().columns());
}

#[test]
fn senseless_conditions_are_a_wrong_call() {
    let folder = tempfile::tempdir().unwrap();
    for option in ["--pileup=-1", "--pileup=nan", "--pileup=1e9", "--material=11", "--pixels"] {
        ferreco(&folder, ["simulate", "pf", option, "-o", "."]).stderr(2);
    }
    assert_eq!(folder.path().read_dir().unwrap().count(), 0);
}

#[test]
fn the_noise_column_describes_the_pile_up() {
    let simulation = Simulation::new(Sample::Topo, Conditions { pileup: 200.0, ..Conditions::default() }).unwrap();
    let noise = Table::from(simulation.geometry()).values::<f32>("noise").unwrap();
    let energy = row(&simulation.events(0..1).unwrap().into(), "energy", 0);
    let squares = energy.iter().zip(&noise).map(|(energy, noise)| (energy / noise).clamp(-8.0, 8.0).powi(2));
    let width = (squares.sum::<f32>() / noise.len() as f32).sqrt();
    assert!((0.8..1.25).contains(&width), "{width}");
}

#[test]
fn clusters_hold_the_energy_of_the_hard_photon() {
    // Each event's third particle.
    const PHOTON: usize = 2;
    for (kind, energy) in [(Kind::Topo, "e"), (Kind::Pf, "energy")] {
        let (events, clusters) = reconstructed(kind, 0.0, 10, "");
        let is_measured = |&event: &usize| {
            let [pt, true_eta, true_phi] =
                ["sim_pt", "sim_eta", "sim_phi"].map(|name| row(&events, name, event)[PHOTON]);
            let [energy, eta, phi] = [energy, "eta", "phi"].map(|name| row(&clusters, name, event));
            let near =
                (0..energy.len()).filter(|&i| (eta[i] - true_eta).abs() < 0.15 && (phi[i] - true_phi).cos() > 0.995);
            (0.9..1.1).contains(&(near.map(|i| energy[i]).sum::<f32>() / (pt * true_eta.cosh())))
        };
        // Now and then a jet lies on top of it.
        assert!((0..10).filter(is_measured).count() >= 8, "{kind:?}");
    }
}

#[test]
fn the_errors_of_the_track_fit_describe_its_residuals() {
    let (events, tracks) = reconstructed(Kind::Tracks, 20.0, 6, "");
    let (score, _) = score(&events, &tracks, 0, &Cuts::default()).unwrap();
    for pull in score.all.pull.iter().map(|pull| pull.statistics().unwrap()) {
        assert!(pull.n > 100 && pull.median.abs() < 0.3 && (0.7..1.3).contains(&pull.width), "{pull:?}");
    }
}

#[test]
fn tracks_follow_the_simulated_particles() {
    for (selection, found, linked, wrong) in [("fit", 0.93, 0.9, 0.01), ("cms", 0.85, 0.8, 0.05)] {
        let (events, tracks) = reconstructed(Kind::Tracks, 20.0, 8, &format!("selection = '{selection}'"));
        let (score, _) = score(&events, &tracks, 0, &Cuts::default()).unwrap();
        let (all, report) = (&score.all, score.to_text(&[]));
        assert!(all.efficiency.value() > Some(found), "{report}");
        assert!(score.linked_efficiency_with_pileup.value() > Some(linked), "{report}");
        assert!(all.fake_rate.value() < Some(wrong) && all.duplicate_rate.value() < Some(wrong), "{report}");
        for pull in all.pull.iter().map(|pull| pull.statistics().unwrap()) {
            assert!(pull.median.abs() < 0.3 && (0.6..1.3).contains(&pull.width), "{report}");
        }
    }
}

#[test]
fn tracks_are_found_from_the_hits_alone() {
    let simulation =
        Simulation::new(Sample::TracksFromHits, Conditions { pileup: 20.0, ..Conditions::default() }).unwrap();
    let algorithm = Kind::Tracks.build(&Geometry::Table(simulation.geometry().into()), &Settings::default()).unwrap();
    let mut events = Events::new(simulation.events(0..6).unwrap());
    let tracks = reconstruct(&*algorithm, &mut events).unwrap().batch.into();
    let (score, _) = score(&events.table, &tracks, 0, &Cuts::default()).unwrap();
    let (all, report) = (&score.all, score.to_text(&[]));
    assert!(all.efficiency.value() > Some(0.93) && all.hit_efficiency.value() > Some(0.9), "{report}");
    assert!(all.fake_rate.value() < Some(0.01) && all.duplicate_rate.value() < Some(0.01), "{report}");
    // The pulls are as wide as this only if the table describes the material and the sensors that were simulated.
    for pull in all.pull.iter().map(|pull| pull.statistics().unwrap()) {
        assert!(pull.median.abs() < 0.3 && (0.7..1.3).contains(&pull.width), "{report}");
    }
}

#[test]
fn the_simulated_collisions_score_the_vertices() {
    let (events, tracks) = reconstructed(Kind::Tracks, 5.0, 10, r#"keep = ["vertices"]"#);
    let vertices = score(&events, &tracks, 0, &Cuts::default()).unwrap().0.vertices.unwrap();
    assert!(vertices.efficiency.of >= 10 && vertices.efficiency.value().unwrap() > 0.9, "{:?}", vertices.efficiency);
    let unknown = score(&events.without(&["collision_z"]), &tracks, 0, &Cuts::default()).unwrap().0;
    assert!(unknown.to_text(&[]).contains("the vertices are not scored"));
}

#[test]
fn the_score_counts_no_particles_that_the_finder_was_not_to_seek() {
    let folder = tempfile::tempdir().unwrap();
    ferreco(&folder, ["simulate", "tracks", "--pixels", "--count", "2", "--pileup", "0", "-o", "."]).stdout(0);
    ferreco(&folder, ["tracks", "events.parquet", "-g", "sensors.parquet", "--pt-min", "2", "-o", "t.arrow"]).stderr(0);
    let report = ferreco(&folder, ["score", "events.parquet", "t.arrow"]).stdout(0);
    assert!(report.contains("counted: pT > 2.2 GeV") && report.contains("median of measured - true: pt/%"), "{report}");
    assert!(ferreco(&folder, ["score", "events.parquet", "t.arrow", "--pt-min", "1"]).stdout(0).contains("pT > 1 GeV"));
}
