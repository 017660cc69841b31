//! `ferreco score`, `show` and `compare` on tracks from hits alone, in one event whose figures are worked out by hand.

mod common;

use std::collections::BTreeMap;
use std::path::Path;

use arrow_array::ArrayRef;
use common::{Outcome, ferreco};
use ferreco_io::files::Target;
use ferreco_io::table::Number;
use ferreco_io::{Nesting, Output};
use serde_json::{Value, json};

/// Columns of one event, and metadata.
#[derive(Clone, Default)]
struct File(BTreeMap<&'static str, ArrayRef>, BTreeMap<&'static str, &'static str>);

impl File {
    fn with<T: Number>(mut self, name: &'static str, values: impl IntoIterator<Item = T>) -> Self {
        let values: Vec<_> = values.into_iter().collect();
        self.0.insert(name, Nesting::new(vec![0, values.len() as u32]).of(values));
        self
    }

    fn of_tracks(hits: &[&[i32]]) -> Self {
        let ferreco_core::Jagged { offsets, values } = hits.iter().map(|hits| hits.iter().copied()).collect();
        Self([("hits", Nesting::new(vec![0, hits.len() as u32]).nest(offsets).of(values))].into(), BTreeMap::new())
    }

    fn recording(mut self, key: &'static str, value: &'static str) -> Self {
        self.1.insert(key, value);
        self
    }

    fn save(&self, path: &Path) {
        let mut output = Output::default();
        self.0.iter().for_each(|(name, column)| output.add(name, column.clone()));
        let mut batch = output.into_batch();
        batch.schema_metadata_mut().extend(self.1.iter().map(|(&key, &value)| (key.to_owned(), value.to_owned())));
        Target::new(path, true, []).unwrap().write_table([batch]).unwrap();
    }
}

/// Particles 0 to 3 made eight hits each, in turn. Particle 4 made hits 32 to 37, which are too few, and 38 and 39 are
/// noise. Particle 2 is of the pile-up, and 3 was made 12 cm out. `cm` is one cm in the event's unit.
fn event(cm: f32) -> File {
    File::default()
        .with("hit_x", (1..=40).map(|x| 2.0 * x as f32 * cm))
        .with("hit_y", [0.0f32; 40])
        .with("hit_z", [0.0f32; 40])
        .with("hit_simTrkIdx", (0..40).map(|hit| if hit < 38 { hit / 8 } else { -1 }))
        .with("sim_pt", [4.0f32, 2.0, 2.0, 3.0, 2.0])
        .with("sim_eta", [0.0f32; 5])
        .with("sim_phi", [0.0f32; 5])
        .with("sim_q", [1, -1, 1, 1, 1])
        .with("sim_event", [0, 0, 7, 0, 0])
        .with("sim_vx", [0.0, 2.0, 0.0, 12.0, 0.0].map(|x| x * cm))
        .with("sim_vy", [0.0f32; 5])
        .with("sim_vz", [5.0, 0.0, 0.0, 40.0, 0.0].map(|z| z * cm))
}

fn tracks(cm: f32) -> File {
    let hits: [&[i32]; 6] = [
        // Particle 0, with noise; and its duplicate.
        &[0, 1, 2, 3, 4, 5, 38],
        &[3, 4, 5, 6, 7],
        // A fake, for it has only half of particle 1's hits.
        &[8, 9, 10, 11],
        // Particle 2, measured below the cut.
        &[16, 17, 18, 19, 20, 21, 22, 23],
        &[24, 25, 26, 27, 28],
        // A fake, for particle 4 made only three quarters of it.
        &[32, 33, 34, 35, 36, 37, 39, 15],
    ];
    File::of_tracks(&hits)
        .with("pt", [5.0f32, 9.0, 2.0, 1.0, 3.0, 2.0])
        .with("eta", [0.0f32; 6])
        .with("dz", [5.25, 9.0, 0.0, 0.0, 0.0, 0.0].map(|z| z * cm))
        .with("dz_error", [0.125 * cm; 6])
}

fn run(files: [File; 2], call: &str) -> (tempfile::TempDir, Outcome) {
    let folder = tempfile::tempdir().unwrap();
    files[0].save(&folder.path().join("a.parquet"));
    files[1].save(&folder.path().join("b.parquet"));
    let outcome = ferreco(&folder, call.split_whitespace());
    (folder, outcome)
}

fn score(event: File, tracks: File, options: &str) -> Outcome {
    run([event, tracks], &format!("score a.parquet b.parquet {options}")).1
}

fn figures(event: File, tracks: File, options: &str) -> Value {
    serde_json::from_str(&score(event, tracks, &format!("--json {options}")).stdout(0)).unwrap()
}

fn counts(rate: &Value) -> (u64, u64) {
    (rate["n"].as_u64().unwrap(), rate["of"].as_u64().unwrap())
}

#[test]
fn rates_follow_the_definitions() {
    let all = figures(event(1.0), tracks(1.0), "--field 2");
    assert_eq!(counts(&all["efficiency"]), (2, 3));
    assert_eq!(counts(&all["displaced_efficiency"]), (1, 1));
    assert_eq!(counts(&all["fake_rate"]), (2, 5));
    assert_eq!(counts(&all["duplicate_rate"]), (1, 5));
    assert_eq!(counts(&all["hit_efficiency"]), (14, 16));
    assert_eq!(counts(&all["efficiency_by_production_radius"]["10-20"]), (1, 1));
    // Only a particle's first track is measured.
    let stiff = &all["resolution_by_pt"]["2-5"];
    assert_eq!(
        (&stiff["pt"]["n"], &stiff["pt"]["median"], &stiff["dz"]["median"]),
        (&json!(2), &json!(-0.125), &json!(0.125))
    );
    assert_eq!(all["pull"]["dz"]["median"], 1.0);
    assert_eq!(counts(&figures(event(1.0), tracks(1.0), "--hits-min 6")["efficiency"]), (2, 4));
    assert_eq!(
        counts(&figures(event(1.0), tracks(1.0), "--pt-min 2.5 --radius-max 20 --z-max 50")["efficiency"]),
        (2, 2)
    );
}

#[test]
fn the_unit_of_length_changes_no_figure() {
    let in_cm = figures(event(1.0), tracks(1.0), "--field 2");
    let in_mm = |file: File| file.recording("length_unit", "mm");
    assert_eq!(figures(in_mm(event(10.0)), tracks(10.0), "--field 2"), in_cm);
    assert_eq!(figures(event(10.0), tracks(10.0).recording("ferreco.length_unit", "mm"), "--field 2"), in_cm);
    assert_eq!(figures(in_mm(event(10.0)), tracks(1.0).recording("length_unit", "cm"), "--field 2"), in_cm);
    assert_eq!(figures(event(10.0), tracks(10.0), "--field 2 --length-unit mm"), in_cm);
    let refusal = score(event(10.0), tracks(10.0), "").stderr(1);
    assert!(refusal.contains("a.parquet: event 0: column `hit_x`: entry 15 is 320"), "{refusal}");
    score(in_mm(event(10.0)), in_mm(tracks(10.0)), "--length-unit cm").stderr(1);
}

#[test]
fn impact_parameters_are_derived_from_the_vertex() {
    // In 2 T it turns clockwise on a radius of 400 cm about (300, -400), and so comes to 100 cm on the right of the beam,
    // with an azimuth of atan(3/4), after -400 atan(3/4) = -257.4 cm of arc, and half of that along z.
    let event = event(1.0).with("sim_pt", [2.398_34f32; 5]).with("sim_vx", [300.0f32; 5]).with("sim_vz", [0.0f32; 5]);
    let event = event.with("sim_eta", [0.5f32.asinh(); 5]);
    let track = File::of_tracks(&[&[0, 1, 2, 3, 4]]).with("pt", [2.4f32]);
    let track = track.with("phi", [0.0f32]).with("dxy", [0.0f32]).with("dz", [0.0f32]);
    let misses = |event: File, track: File| {
        let all = figures(event, track, "--radius-max 400");
        ["phi", "dxy", "dz"].map(|name| all["resolution"][name]["median"].as_f64())
    };
    let expected = [-0.644, 100.0, 129.0].map(Some);
    let mut ours = track.clone().recording("ferreco.config", "field_tesla = 2.0");
    ours.0.insert("event", ferreco_io::numbers(vec![0u64]));
    assert_eq!(misses(event.clone(), ours), expected);
    assert_eq!(misses(event.clone().recording("field_tesla", "2"), track.clone()), expected);
    assert_eq!(misses(event.clone(), track.clone()), [None; 3]);
    assert!(score(event, track, "").stdout(0).contains("no field is recorded"));
}

#[test]
fn the_trackml_score_gives_a_shared_hit_to_the_longer_track() {
    // The first track holds 6 hits of particle 0, and leaves its duplicate 2. Particle 1's track has only half of its
    // hits. Particles 2, 3 and 4 give 8, 5 and 6 hits, whatever the cuts. Those of particle 2 weigh twice as much.
    let weights = (0..40).map(|hit| [1.0f32, 1.0, 2.0, 1.0, 1.0][hit / 8] * f32::from(hit < 38));
    let weighted = event(1.0).with("hit_weight", weights);
    assert_eq!(figures(weighted.clone(), tracks(1.0), "")["trackml_score"], 0.71739, "33 of 46");
    let shorter_first = File::of_tracks(&[&[3, 4, 5, 6, 7], &[0, 1, 2, 3, 4, 5, 38]]);
    assert_eq!(figures(weighted, shorter_first, "--field 2")["trackml_score"], 0.13043, "6 of 46");

    assert_eq!(figures(event(1.0), tracks(1.0), "")["trackml_score"], Value::Null);
    assert!(score(event(1.0), tracks(1.0), "").stdout(0).contains("TrackML score: none"));
    let refusal = score(event(1.0).with("hit_weight", [-1.0f32; 40]), tracks(1.0), "").stderr(1);
    assert!(refusal.contains("column `hit_weight`: entry 0 is -1"), "{refusal}");
}

#[test]
fn bare_lists_of_hits_are_cut_by_their_own_curvature() {
    // On a circle of radius 200 cm, which is 1.2 GeV in 2 T.
    let turn = |hit: i32| 0.01 * hit as f32;
    let event = event(1.0).with("hit_x", (0..40).map(|hit| 200.0 * turn(hit).sin()));
    let event = event.with("hit_y", (0..40).map(|hit| 200.0 * (turn(hit).cos() - 1.0)));
    let lists = File::of_tracks(&[&[7, 0, 3, 5, 1], &[8, 16], &[]]);
    assert_eq!(counts(&figures(event.clone(), lists.clone(), "--field 2 --pt-min 1.19")["fake_rate"]), (0, 1));
    assert_eq!(counts(&figures(event.clone(), lists.clone(), "--field 2 --pt-min 1.21")["fake_rate"]), (0, 0));
    assert!(score(event, lists, "").stderr(1).contains("state the field"));
}

#[test]
fn a_page_has_the_unit_of_its_events() {
    let event = event(10.0).recording("length_unit", "mm");
    let (folder, outcome) = run([event, tracks(10.0)], "show b.parquet --input a.parquet -o page.html");
    outcome.stderr(0);
    let page = std::fs::read_to_string(folder.path().join("page.html")).unwrap();
    for part in [r#""unit":"mm","hits":[20.0,0.0,0.0,40.0"#, r#""dz":"mm""#, r#""hits":[3,4,5,6,7]"#] {
        assert!(page.contains(part), "{part}");
    }
}

#[test]
fn tracks_without_seeds_are_compared_by_their_hits() {
    let compare = |files, options: &str| run(files, &format!("compare a.parquet b.parquet {options}")).1;
    let ours = File::of_tracks(&[&[1, 2, 3], &[4, 5, 6, 7, 8]]).with("seed", [-1, -1]);
    compare([ours.clone(), File::of_tracks(&[&[4, 5, 6, 7, 8], &[3, 2, 1]])], "--shared").stdout(0);
    let report = compare([ours.clone(), File::of_tracks(&[&[1, 2, 3], &[4, 5, 6]])], "--shared").stdout(1);
    assert!(report.contains("track 1 of the first (5 hits) shares 3 with track 1 of the second"), "{report}");
    let in_units = ["cm", "mm"].map(|unit| ours.clone().recording("length_unit", unit));
    assert!(compare(in_units, "").stderr(2).contains("in mm"));
}

#[test]
fn poor_tracks_are_scored_and_those_of_other_events_refused() {
    // The hits lie along x, and a track with an azimuth of 3 points the other way.
    let backwards = |count: usize| {
        let tracks = File::of_tracks(&[&[0, 1, 2, 3, 4][..]; 10]).with("pt", [2.0f32; 10]).with("eta", [0.0f32; 10]);
        score(event(1.0), tracks.with("phi", (0..10).map(|track| 3.0 * f32::from(track < count))), "")
    };
    backwards(9).stdout(0);
    assert!(backwards(10).stderr(1).contains("10 of 10 tracks have hits or seeds that point elsewhere"));
}

#[test]
fn vertices_are_scored_against_the_collisions_in_any_unit() {
    // With looser cuts, the signal has the four particles that make it count. The other collisions have fewer.
    let options = "--field 2 --hits-min 6 --radius-max 20 --z-max 50";
    let collisions = event(1.0).with("collision_z", [1.0f32, 2.0, 3.0, 4.0, 5.0, 6.0, 7.0, 8.0]);
    // The first and the third are false: one is beside a nearer vertex, and the other too far from any collision.
    let in_mm =
        tracks(10.0).with("vertex_z", [10.375f32, 10.125, 20.625, 30.125]).with("vertex_cov_zz", [0.0625f32; 4]);
    let in_mm = in_mm.recording("length_unit", "mm");
    let all = figures(collisions.clone().recording("length_unit", "cm"), in_mm.clone(), options);
    assert_eq!(counts(&all["vertex_efficiency"]), (1, 1));
    assert_eq!(counts(&all["false_vertex_rate"]), (2, 4));
    assert_eq!(all["vertex_resolution"]["z"]["median"], 0.0125);
    assert_eq!(all["vertex_pull"]["z"]["median"], 0.5);
    assert!(figures(collisions, tracks(1.0), options).get("vertex_efficiency").is_none());
    let too_few = event(1.0).with("collision_z", [1.0f32]).recording("length_unit", "cm");
    assert!(score(too_few, in_mm, options).stderr(1).contains("sim_event"));
}

#[test]
fn bins_can_be_split_and_pulls_are_histogrammed() {
    let all = figures(event(1.0), tracks(1.0), "--field 2 --finer 2");
    // The bin from 2 to 5 is split at the root of 10.
    assert_eq!(counts(&all["efficiency_by_pt"]["2-3.16"]), (1, 2));
    assert_eq!(counts(&all["efficiency_by_pt"]["3.16-5"]), (1, 1));
    assert_eq!(counts(&all["efficiency_by_eta"]["0-0.4"]), (2, 3));
    // The pulls are 0 and 2.
    let histogram = &all["pull_histogram"]["dz"]["counts"];
    assert_eq!([&histogram[20], &histogram[28]], [1, 1]);
    assert!(score(event(1.0), tracks(1.0), "--field 2 --finer 0").stderr(2).contains("finer"));
}
