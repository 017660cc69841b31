//! Makes the measurements of one event, sixteen at a time.

use std::ops::Range;

use ferreco_core::NONE;
use ferreco_core::lanes::{LANES, Tile, consecutive, gather_field, lanes, load, tile};
use ferreco_core::records::Records;
use ferreco_core::simd::{Simd, prefetch, simd};
use ferreco_core::vector::Vector;

use super::rules::*;
use super::seed_table::SeedTable;
use crate::fit_model::{
    Candidate, CandidateList, FitInput, Measurement, MeasurementTile, SEEDLESS, Source, Surface, vector,
};
use crate::hits::SingleBlock;
use crate::{Candidates, Event, Selection, XyzColumns};

#[derive(Clone, Debug, Default)]
pub struct EventMeasurements {
    /// Those of the hits on single sensors, of the mini-doublets, and then of the given seeds.
    pub all: Vec<Measurement>,
    /// One for each but those of the seeds.
    pub sources: Vec<Source>,
    pub first_md: u32,
    /// The surfaces that they are on.
    pub surfaces: Vec<Surface>,
    pub seed_table: SeedTable,
    offsets: SeedOffsets,
    /// The pixel hits that are being measured.
    pixels: Vec<u32>,
    /// The number of keys of the event's hits.
    pub key_count: usize,
}

impl EventMeasurements {
    #[simd]
    pub fn measure<S: Simd>(&mut self, simd: S, input: FitInput) {
        self.all.clear();
        self.sources.clear();
        self.surfaces.clear();
        input.fit.add_surfaces(&input.detector.tracker, input.event, input.hits, &mut self.surfaces);
        if input.fit.has_single_sensors {
            self.add_single_hits(input);
        }
        self.first_md = self.all.len() as u32;
        self.add_mini_doublets(simd, input);
        self.add_seeds(simd, input);
    }

    #[inline(always)]
    fn add_single_hits(&mut self, FitInput { detector, fit, event, hits, .. }: FitInput) {
        for SingleBlock { sensor, hits, on_sensor } in hits.single_blocks(&detector.tracker) {
            let template = fit.sensors[sensor as usize];
            let surface = fit.surface_of[sensor as usize];
            for hit in hits.start..hits.end {
                self.all.push(measure_own_hit(template, event, hit, on_sensor as f32));
                self.sources.push(Source { anchor: hit, partner: NONE, sensor, surface });
            }
        }
    }

    #[inline(always)]
    fn add_mini_doublets<S: Simd>(&mut self, simd: S, input: FitInput) {
        let FitInput { fit, event, doublets: mds, .. } = input;
        let count = mds.all.len();
        for start in (0..count).step_by(LANES) {
            for ahead in mds.all.iter().skip(start + LANES).take(LANES) {
                prefetch(&fit.modules, ahead.module as usize);
            }
            let gathered = Tile::gather(simd, &mds.all, &consecutive(start, count));
            let mut templates = MeasurementTile::gather(simd, &fit.modules, &lanes!(|lane| gathered.at(lane).module));
            if event.hit_errors.is_some() {
                let hits = |lane: usize| [gathered.at(lane).anchor, gathered.at(lane).partner];
                templates = tile!(|lane| pair_template(templates.at(lane), event, hits(lane)));
            }
            let in_module = lanes!(|lane| mds.of(gathered.at(lane).module).count());
            let partners: Tile<Vector, 3> = tile!(|lane| vector(event.hits.at(gathered.at(lane).partner as usize)));
            let measurements: MeasurementTile = tile!(|lane| {
                let anchor = Vector::new(gathered.at(lane).x, gathered.at(lane).y, gathered.at(lane).z);
                let unrelated = expected_unrelated(in_module[lane], count as u32, fit.modules.len() as u32);
                measure_md(templates.at(lane), anchor, partners.at(lane), unrelated)
            });
            measurements.append_to(simd, &mut self.all, count - start);
            let sensors = lanes!(|lane| 2 * gathered.at(lane).module);
            let surfaces = gather_field(simd, &fit.surface_of, &sensors, |&surface| surface);
            let sources: Tile<Source, 4> = tile!(|lane| {
                let md = gathered.at(lane);
                Source { anchor: md.anchor, partner: md.partner, sensor: sensors[lane], surface: surfaces[lane] }
            });
            sources.append_to(simd, &mut self.sources, count - start);
        }
    }

    /// Measures the seeds, and the hits of `some` of the tracks, and makes a candidate of each of those.
    #[simd]
    pub fn measure_tracks<S: Simd>(
        &mut self,
        simd: S,
        input: FitInput,
        tracks: &Candidates,
        some: Range<usize>,
        list: &mut CandidateList,
    ) {
        let FitInput { detector, fit, event, seeds, .. } = input;
        self.all.clear();
        self.add_seeds(simd, input);
        let most_hits = some.clone().map(|track| tracks.hits[track].len()).max().unwrap_or(0);
        list.reset(self.seed_table.most_measurements() as usize + most_hits);
        // Each hit of a given track is a measurement of its own.
        let paired_sensors = if detector.config.selection == Selection::Given { 0 } else { 2 * fit.modules.len() };
        for track in some {
            list.push(|row| {
                row[0] = self.all.len() as u32;
                let mut candidate = match seeds.binary_search_by_key(&tracks.seeds[track], |seed| seed.input as i32) {
                    Ok(seed) => self.seed_candidate(input, seed as u32, row),
                    Err(_) => Candidate::seedless(0, SEEDLESS),
                };
                let mut hits = tracks.hits[track].iter().map(|&hit| hit as u32);
                while let Some(hit) = hits.next() {
                    let sensor = detector.tracker.find_sensor(event.sensor_ids[hit as usize]);
                    let sensor = sensor.expect("the first stage found it") as usize;
                    row[candidate.length as usize] = self.all.len() as u32;
                    candidate.length += 1;
                    self.all.push(match (sensor < paired_sensors).then(|| hits.next()).flatten() {
                        Some(partner) => {
                            let template = pair_template(fit.modules[sensor / 2], event, [hit, partner]);
                            let [anchor, partner] = [hit, partner].map(|hit| vector(event.hits.at(hit as usize)));
                            measure_md(template, anchor, partner, ANY_UNRELATED)
                        }
                        None => measure_own_hit(fit.sensors[sensor], event, hit, ANY_UNRELATED),
                    });
                }
                candidate
            });
        }
        self.measure_pixels(simd, input, list, 0);
    }

    /// Reads the keys of the seeds, and appends stand-ins for all of them if any needs those.
    #[simd]
    fn add_seeds<S: Simd>(&mut self, simd: S, input: FitInput) {
        let FitInput { fit, event, seeds, .. } = input;
        let model = fit.model;
        let first_pixel_key = event.sensor_ids.len() as u32;
        self.seed_table.clear();
        self.key_count = first_pixel_key as usize + self.seed_table.add(event, seeds, 0, first_pixel_key);

        // The rule for a seed's candidate then gives the index of each pixel hit in its event.
        let first_stand_in = self.all.len() as u32;
        self.offsets = SeedOffsets { first_pixel_key, first_pixel: 0, first_stand_in, seed_count: seeds.len() as u32 };
        let beam = vector(event.beam_spot());
        for step in 0..if self.seed_table.has_stand_ins() { STAND_INS } else { 0 } {
            for start in (0..seeds.len()).step_by(LANES) {
                let gathered = Tile::gather(simd, seeds, &consecutive(start, seeds.len()));
                let stand_ins: MeasurementTile = tile!(|lane| stand_in(step, gathered.at(lane), beam, model));
                stand_ins.append_to(simd, &mut self.all, seeds.len() - start);
            }
        }
    }

    /// The candidate of a seed. The indices of its measurements are written to its `row`, and hold once
    /// [`Self::measure_pixels`] has seen it.
    #[inline(always)]
    pub fn seed_candidate(&self, input: FitInput, seed: u32, row: &mut [u32]) -> Candidate {
        let SeedTable { keys, later_keys, .. } = &self.seed_table;
        let seeds = SeedInput { seeds: Records(input.seeds), keys: Records(keys), later_keys, offsets: self.offsets };
        seed_candidate(&seeds, seed, input.fit.model, 0, row)
    }

    /// Measures the pixel hits of the candidates from `first` on. Most of an event's are in no seed that is followed.
    #[inline(always)]
    pub fn measure_pixels<S: Simd>(&mut self, simd: S, input: FitInput, list: &mut CandidateList, first: usize) {
        self.pixels.clear();
        for (candidate, row) in list.all.iter().zip(list.rows.chunks_mut(list.stride)).skip(first) {
            if self.seed_table.keys.get(candidate.seed as usize).is_some_and(|keys| keys.has_stand_ins == 0) {
                for entry in &mut row[..candidate.seed_length as usize] {
                    let hit = std::mem::replace(entry, (self.all.len() + self.pixels.len()) as u32);
                    self.pixels.push(hit);
                }
            }
        }
        let XyzColumns { x, y, z } = input.event.pixel_hits.unwrap_or_default();
        for start in (0..self.pixels.len()).step_by(LANES) {
            let hits = load(&self.pixels, start);
            let x = gather_field(simd, x, &hits, |&x| x);
            let y = gather_field(simd, y, &hits, |&y| y);
            let z = gather_field(simd, z, &hits, |&z| z);
            let measured: MeasurementTile =
                tile!(|lane| measure_pixel(Vector::new(x[lane], y[lane], z[lane]), input.fit.model));
            measured.append_to(simd, &mut self.all, self.pixels.len() - start);
        }
    }
}

/// One hit of an event, with its own errors if it has them, and otherwise with its sensor's.
#[inline(always)]
pub fn measure_own_hit(template: Measurement, event: &Event, hit: u32, unrelated: f32) -> Measurement {
    let own = event.hit_errors.map(|errors| errors.map(|errors| errors[hit as usize]));
    let [sigma_u, sigma_v] = own.unwrap_or([template.sigma_u, template.sigma_v]);
    measure_hit(template, vector(event.hits.at(hit as usize)), sigma_u, sigma_v, unrelated)
}

/// The template of a module for two of its hits, with their own errors if they have them.
#[inline(always)]
fn pair_template(template: Measurement, event: &Event, [anchor, partner]: [u32; 2]) -> Measurement {
    let Some([u, v]) = event.hit_errors else { return template };
    with_own_errors(template, u[anchor as usize], u[partner as usize], v[anchor as usize])
}
