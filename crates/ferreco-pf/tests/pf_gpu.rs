//! The kernels give the clusters of the plain statement, and the same bits as the CPU.

#![cfg(any(feature = "cuda", feature = "vulkan"))]

#[path = "common/brute_force.rs"]
mod brute_force;
#[path = "common/plain_linking.rs"]
mod plain_linking;
#[path = "common/wall.rs"]
#[allow(dead_code)]
mod wall;

use std::sync::LazyLock;

use ferreco_core::{EnergyUnit, StageClock, simd};
use ferreco_gpu::Gpu;
use ferreco_pf::{Clusters, Config, Event, Hits, Keep, NO_TIME, Neighbours, OnGpu, Preset, Workspace};
use wall::{Wall, changed, hcal, random};

static GPU: LazyLock<Gpu> = LazyLock::new(Gpu::for_tests);

/// A barrel whose upper half counts as the endcap, with some links that only one end lists.
fn barrel(columns: u32, rows: u32, depths: u32, pitch: f32, barrel_layer: u8) -> Wall {
    let mut wall = Wall::barrel(columns, rows, depths, pitch).with_one_way_links();
    wall.layer =
        (0..wall.count() as u32).map(|cell| barrel_layer + u8::from(2 * (cell / columns % rows) > rows)).collect();
    wall.noise = (0..wall.count() as u32).map(|cell| 0.1 + 0.002 * f64::from(cell % 36)).collect();
    wall
}

/// An event's cells and times, if it has them, and its energies.
struct Columns(Option<(Vec<u32>, Vec<f32>)>, Vec<f32>);

/// A fraction of the cells, listed backwards, with times of which some are missing.
fn sparse(wall: &Wall, occupancy: f32, energy: fn(f32) -> f32) -> Columns {
    let mut random = random(1);
    let cells: Vec<_> = (0..wall.count() as u32).rev().filter(|_| random() < occupancy).collect();
    let times = cells.iter().map(|cell| if cell % 5 == 0 { NO_TIME } else { random() }).collect();
    let energies = cells.iter().map(|_| energy(random())).collect();
    Columns(Some((cells, times)), energies)
}

fn whole(wall: &Wall, energy: fn(f32) -> f32) -> Columns {
    Columns(None, std::iter::repeat_with(random(2)).take(wall.count()).map(energy).collect())
}

/// Runs the batches in turn on both devices, and returns the number of clusters.
fn assert_same(wall: &Wall, config: &Config, batches: &[Vec<Columns>]) -> usize {
    let detector = wall.detector(config).unwrap();
    let on_gpu = OnGpu::new(&GPU, &detector).unwrap();
    let [mut want, mut got] = [(); 2].map(|()| Clusters::default());
    for batch in batches {
        let mut events = Vec::new();
        for Columns(listed, energy) in batch {
            let (cell, time) = listed.as_ref().map(|(cell, time)| (&cell[..], &time[..])).unzip();
            let event = *events.push_mut(Event::new(&detector, Hits { cell, energy, time }).unwrap());
            Workspace::default().run(simd::level(), event, &mut want, &mut StageClock::default()).unwrap();
        }
        on_gpu.run(&events, &mut got, &mut StageClock::default()).unwrap();
    }
    // The text tells the two zeros apart, which `==` does not.
    assert!(format!("{want:?}") == format!("{got:?}"), "{config:?}");
    want.seed.len()
}

fn cluster_on_gpu(wall: &Wall, config: &Config, energy: &[f32]) -> Clusters {
    let detector = wall.detector(config).unwrap();
    let event = Event::new(&detector, Hits { energy, ..Hits::default() }).unwrap();
    let mut clusters = Clusters::default();
    OnGpu::new(&GPU, &detector).unwrap().run(&[event], &mut clusters, &mut StageClock::default()).unwrap();
    clusters
}

#[test]
fn clusters_are_those_of_the_plain_statement() {
    brute_force::check_sharing(cluster_on_gpu);
    brute_force::check_merging(cluster_on_gpu);
    plain_linking::check(cluster_on_gpu);
}

#[test]
fn every_option_gives_the_same_bits() {
    type Change = fn(&mut Config);
    let cases: [(Preset, Change); 9] = [
        (Preset::Hcal2023, |_| {}),
        (Preset::Hcal2018, |c| (c.max_passes, c.merge_depths, c.keep) = (5, true, vec![Keep::Leading])),
        (Preset::HcalRun3, |c| {
            (c.max_passes, c.topo_neighbours, c.position_neighbours) = (1, Neighbours::Sides, Neighbours::All)
        }),
        (Preset::Hcal2023, |c| {
            c.barrel.as_mut().unwrap().thresholds.gathering_threshold = Some(vec![0.7]);
            c.shower_width = Some(20.0);
        }),
        (Preset::Hcal2023, |c| {
            (c.sharing.share_seeds, c.merge_depths, c.correct_depth, c.max_passes) = (true, true, true, 6)
        }),
        (Preset::Generic, |c| (c.energy_unit, c.merging.least_spread) = (Some(EnergyUnit::MeV), Some(0.1))),
        (Preset::Generic, |c| c.keep = vec![Keep::Leading]),
        (Preset::Ecal, |c| c.keep = vec![Keep::Leading]),
        (Preset::Ecal, |c| (c.correct_depth, c.max_passes) = (true, 12)),
    ];
    let falling = |random: f32| 0.2 * 300f32.powf(random.powi(3));
    for (preset, change) in cases {
        let wall = if preset == Preset::Ecal { barrel(60, 14, 1, 22.0, 1) } else { barrel(36, 12, 3, 130.0, 3) };
        // Capacities are planned from the first batch, overflow in the second, and are plenty in the others.
        let occupancies: [&[f32]; 5] = [&[0.02], &[0.0, 0.3, 1.0, 0.0, 0.1, 0.55], &[0.0], &[], &[0.2]];
        let mut batches =
            occupancies.map(|batch| Vec::from_iter(batch.iter().map(|&part| sparse(&wall, part, falling))));
        batches[4].push(whole(&wall, falling));
        assert!(assert_same(&wall, &changed(preset.config(), change), &batches) > 100);
    }
}

#[test]
fn extreme_events_give_the_same_bits() {
    let config = Config { keep: vec![Keep::Leading], ..Preset::Hcal2023.config() };
    let wall = barrel(36, 12, 3, 130.0, 3);
    let events = [
        whole(&wall, |_| 2.0),
        whole(&wall, |_| 1e30),
        sparse(&wall, 0.7, |random| (3.0 * random).ceil()),
        sparse(&wall, 0.9, |random| 10f64.powf(30.0 - 74.0 * f64::from(random).powi(2)) as f32),
    ];
    let merging = Config { merge_depths: true, ..config.clone() };
    let batches = events.map(|event| vec![event]);
    assert!(assert_same(&wall, &merging, &batches) > 300);
    assert!(assert_same(&wall, &Preset::Generic.config(), &batches) > 30);
    let wide = barrel(150, 100, 1, 130.0, 3);
    assert!(assert_same(&wide, &config, &[vec![whole(&wide, |random| 1.0 + random)]]) > 2000);
    let chain = barrel(100_000, 1, 1, 130.0, 3);
    let spikes = whole(&chain, |random| if random < 0.02 { 3.0 } else { 0.5 });
    assert!(assert_same(&chain, &config, &[vec![spikes]]) > 1000);
}

#[test]
fn an_event_of_another_detector_is_refused() {
    let [sent, other] = [(); 2].map(|()| Wall::line(1).detector(&hcal()).unwrap());
    let event = Event::new(&other, Hits { energy: &[9.0], ..Hits::default() }).unwrap();
    let refusal = OnGpu::new(&GPU, &sent).unwrap().run(&[event], &mut Clusters::default(), &mut StageClock::default());
    assert!(refusal.unwrap_err().to_string().contains("another detector"));
}
