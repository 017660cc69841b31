//! `tracks` gives the same bits on a GPU as on the CPU.

#![cfg(any(feature = "cuda", feature = "vulkan"))]

use arrow_array::{ArrayRef, RecordBatch, new_null_array};
use arrow_select::concat::concat_batches;
use ferreco::{Algorithm, Events, Geometry, Gpu, Settings, Table, Tracks, reconstruct};
use ferreco_io::Nesting;
use ferreco_sim::{Conditions, Sample, Simulation};

const KEEP_ALL: &str = "keep = ['md', 'ls', 't3', 't5', 'pls', 'pt3', 'pt5']";
/// Limits that bite in every stage.
const TIGHT: &str = "[limits]
    md_per_module = 3\nls_per_module = 4\nt3_per_module = 4\nt5_per_module = 2\nper_seed = 2\nper_parent = 2\nrivals = 2";

fn simulation(pileup: f64) -> Simulation {
    Simulation::new(Sample::Tracks, Conditions { pileup, ..Conditions::default() }).unwrap()
}

/// An event in which every list is empty.
fn empty_like(events: &RecordBatch) -> RecordBatch {
    let empty = |column: &ArrayRef| {
        let nulls = new_null_array(column.data_type(), 1).to_data();
        arrow_array::make_array(nulls.into_builder().nulls(None).build().unwrap())
    };
    RecordBatch::try_new(events.schema(), events.columns().iter().map(empty).collect()).unwrap()
}

/// The first event with all of its hits three times over, so that no sensor's are adjacent and all costs tie.
fn tripled(events: &RecordBatch) -> RecordBatch {
    let first = events.slice(0, 1);
    let columns = first.schema_ref().fields().iter().zip(first.columns()).map(|(field, column)| {
        if !["ph2_", "hit_"].iter().any(|start| field.name().starts_with(start)) {
            return column.clone();
        }
        let (_, hits) = ferreco_io::table::flatten("", column).unwrap();
        Nesting::new(vec![0, 3 * hits.len() as u32]).wrap(arrow_select::concat::concat(&[&hits, &hits, &hits]).unwrap())
    });
    RecordBatch::try_new(first.schema(), columns.collect()).unwrap()
}

/// A table without the columns whose names start so.
fn without(table: &RecordBatch, start: &str) -> RecordBatch {
    let kept = (0..table.num_columns()).filter(|&column| !table.schema_ref().field(column).name().starts_with(start));
    table.project(&kept.collect::<Vec<_>>()).unwrap()
}

fn with_column(events: &RecordBatch, name: &str, column: ArrayRef) -> RecordBatch {
    let names = events.schema_ref().fields().iter().map(|field| field.name().as_str());
    RecordBatch::try_from_iter(names.zip(events.columns().iter().cloned()).chain([(name, column)])).unwrap()
}

fn with_copy(events: &RecordBatch, name: &str, copy: &str) -> RecordBatch {
    with_column(events, copy, events[name].clone())
}

/// The events with errors for their hits, which differ from hit to hit.
fn with_errors(events: &RecordBatch) -> RecordBatch {
    let (offsets, hits) = ferreco_io::table::flatten("", &events["hit_x"]).unwrap();
    let errors = |least: f32| {
        Nesting::new(offsets.clone()).of((0..hits.len()).map(|hit| least * (1 + hit % 3) as f32).collect())
    };
    with_column(&with_column(events, "hit_sigma_u", errors(0.002)), "hit_sigma_v", errors(0.3))
}

/// The events with each seed's last hit listed twice more, so that it has five or six.
fn with_long_seeds(events: &RecordBatch) -> RecordBatch {
    let columns = events.schema_ref().fields().iter().zip(events.columns()).map(|(field, column)| {
        if !field.name().starts_with("see_hit") {
            return column.clone();
        }
        let lists = Table::from(events.clone()).nested_lists::<i32>(field.name()).unwrap();
        let (mut offsets, mut values) = (vec![0], Vec::new());
        for seeds in (0..events.num_rows()).map(|row| lists.row(row).unwrap()) {
            for hits in (0..seeds.len()).map(|seed| seeds.row(seed)) {
                values.extend(hits.iter().chain([&hits[hits.len() - 1]; 2]));
                offsets.push(values.len() as u32);
            }
        }
        Nesting::new(ferreco_io::table::flatten("", column).unwrap().0).nest(offsets).of::<i32>(values)
    });
    RecordBatch::try_new(events.schema(), columns.collect()).unwrap()
}

fn options() -> [String; 6] {
    [
        format!("selection = 'cms'\n{KEEP_ALL}"),
        format!("selection = 'cms'\n{KEEP_ALL}\n{TIGHT}"),
        "selection = 'cms'\nclean_seeds = false\nthree_hit_candidates = true\nbeam_spot = [0.01, 0.0, 0.5]".into(),
        "selection = 'fit'\nkeep = ['vertices']\nbeam_spot = [0.01, 0.0, 0.5]".into(),
        "field_tesla = -3.8".into(),
        format!("selection = 'fit'\n{KEEP_ALL}\n{TIGHT}"),
    ]
}

#[test]
fn every_option_gives_the_same_bits() {
    let (gpu, geometry) = (Gpu::for_tests(), Geometry::Table(Table::from(simulation(0.0).geometry())));
    let (small, busy) = (simulation(0.0).events(0..2).unwrap(), simulation(20.0).events(0..2).unwrap());
    let empty = empty_like(&small);
    for text in options() {
        // Only tight limits make the ties quick enough for the stand-in.
        let ties = if text.contains(TIGHT) { &tripled(&small) } else { &empty };
        let mixed = concat_batches(small.schema_ref(), [&empty, &busy, ties, &empty, &small]).unwrap();
        // The larger batch overflows the room that the first one planned.
        let batches = [&small, &mixed, &empty, &without(&small, "pix_"), &with_long_seeds(&small)];
        assert_same_bits(&gpu, &geometry, &text, &batches);
    }
}

#[test]
fn extreme_ties_give_the_same_bits() {
    let (gpu, geometry) = (Gpu::for_tests(), Geometry::Table(Table::from(simulation(0.0).geometry())));
    let ties = tripled(&simulation(0.0).events(0..1).unwrap());
    for text in options().iter().filter(|text| !text.contains(TIGHT)) {
        assert_same_bits(&gpu, &geometry, text, &[&ties]);
    }
}

#[test]
fn tracks_from_hits_have_the_same_bits() {
    let gpu = Gpu::for_tests();
    let simulation =
        |pileup| Simulation::new(Sample::TracksFromHits, Conditions { pileup, ..Conditions::default() }).unwrap();
    let sensors = simulation(0.0).geometry();
    let (small, busy) = (simulation(0.0).events(0..2).unwrap(), simulation(10.0).events(0..1).unwrap());
    let empty = empty_like(&small);
    let mixed = concat_batches(small.schema_ref(), [&empty, &busy, &tripled(&small), &empty, &small]).unwrap();
    let passive = "[passive_material]\nr_min = [2, 20, 5]\nr_max = [2, 20, 90]\nz_min = [-200, -90, 60]
        z_max = [200, 90, 60]\nmaterial = [0.003, 0.02, 0.02]";
    let options = [
        "beam_spot = [0.01, 0.0, 0.5]".to_owned(),
        format!("pt_min = 0.4\n{passive}"),
        "[limits]\nseed_neighbours = 3\nrivals = 2".to_owned(),
    ];
    // Without `module`, every sensor is a single one.
    for sensors in [without(&sensors, "module"), sensors] {
        let geometry = Geometry::Table(sensors.into());
        for text in &options {
            assert_same_bits(&gpu, &geometry, text, &[&small, &mixed, &empty, &with_errors(&small)]);
        }
        let labelled = |events: &RecordBatch| with_copy(events, "hit_simTrkIdx", "hit_track_label");
        assert_same_bits(
            &gpu,
            &geometry,
            passive,
            &[&labelled(&small), &labelled(&empty), &labelled(&with_errors(&busy))],
        );
    }
}

fn assert_same_bits(gpu: &Gpu, geometry: &Geometry, text: &str, batches: &[&RecordBatch]) {
    let settings = Settings::parse(text).unwrap();
    let (on_cpu, mut on_gpu) = (Tracks::new(geometry, &settings).unwrap(), Tracks::new(geometry, &settings).unwrap());
    on_gpu.use_gpu(gpu).unwrap();
    for &events in batches {
        let [want, got] =
            [&on_cpu, &on_gpu].map(|tracks| reconstruct(tracks, &mut Events::new(events.clone())).unwrap());
        for field in want.batch.schema_ref().fields() {
            assert!(want.batch[field.name()].eq(&got.batch[field.name()]), "{} differs with {text}", field.name());
        }
        assert_eq!(want.counts, got.counts);
    }
}
