//! A tracker of stacked modules round a pixel detector. Its tables are in cm and GeV.

mod flight;
mod layout;
mod readout;
mod seeds;

use arrow_array::RecordBatch;
use ferreco_io::Output;
use flight::{Flight, PIXEL_HALF_LENGTH, PIXEL_MATERIAL, PIXEL_RESOLUTION_CM};
use layout::{HALF_LENGTH, Layout};
use readout::Hit;
use seeds::Seeds;

use crate::collision::{Particle, truth_columns};
use crate::columns::Columns;
use crate::helix::FIELD_TESLA;
use crate::random::Random;

/// Hits at random positions, for each charged particle. They stand for the loopers and secondaries that are not followed.
const STRAY_HITS: f64 = 4.0;

pub struct Tracker {
    layout: Layout,
    material: f64,
}

impl Tracker {
    pub fn new(material: f64) -> Self {
        Self { layout: Layout::new(), material }
    }

    pub fn table(&self) -> RecordBatch {
        let mut output = Output::default();
        Columns::of_table(&mut output, &self.layout.sensors)
            .whole("detId", |sensor| sensor.id)
            .vector(["x", "y", "z"], |sensor| sensor.centre)
            .vector(["ux", "uy", "uz"], |sensor| sensor.axes[0])
            .vector(["vx", "vy", "vz"], |sensor| sensor.axes[1])
            .vector(["nx", "ny", "nz"], |sensor| sensor.axes[2])
            .real("half_u", |sensor| sensor.design.half_width)
            .real("half_v", |_| HALF_LENGTH)
            .whole("layer", |sensor| sensor.layer)
            .whole("endcap", |sensor| u8::from(sensor.is_endcap))
            .whole("module", |sensor| sensor.id / 10)
            .real("pitch_u", |sensor| sensor.design.pitch)
            .real("pitch_v", |sensor| sensor.strip_length)
            .real("material", |sensor| sensor.design.material);
        let records = [
            ("field_tesla", FIELD_TESLA.to_string()),
            ("fit.pixel_resolution", format!("{PIXEL_RESOLUTION_CM:?}")),
            ("fit.pixel_material", PIXEL_MATERIAL.to_string()),
            ("fit.pixel_barrel_end", PIXEL_HALF_LENGTH.to_string()),
            // The fit's allowances for the material between the sensors, and how far along z a track may start.
            ("fit.services_per_cm", "0.0005".to_owned()),
            ("fit.inner_material_per_cm", "0.003".to_owned()),
            ("luminous_half_length", "15.0".to_owned()),
            ("unit_of_keys", "cm".to_owned()),
        ];
        let mut table = output.into_batch();
        table.schema_metadata_mut().extend(records.map(|(key, value)| (format!("ferreco.{key}"), value)));
        table
    }

    pub fn event(&self, particles: &[Particle], random: &mut Random) -> Output {
        let is_recorded = |particle: &&Particle| particle.charge != 0 || particle.collision == 0;
        let particles: Vec<_> = particles.iter().filter(is_recorded).copied().collect();
        let Self { layout, material } = self;
        let mut hits = Vec::new();
        let mut seeds = Seeds::default();
        for (index, particle) in (0..).zip(&particles).filter(|(_, particle)| particle.charge != 0) {
            let helix = particle.helix();
            let hits = &mut hits;
            let pixel_hits = Vec::new();
            let flight = Flight { layout, material: *material, random, particle, index, helix, hits, pixel_hits };
            seeds.add(flight.follow(), index, random);
            hits.extend((0..random.poisson(STRAY_HITS)).map(|_| self.stray_hit(random)));
        }
        readout::merge(&mut hits);

        let mut output = Output::default();
        Columns::of_event(&mut output, &hits)
            .vector(["ph2_x", "ph2_y", "ph2_z"], |hit| hit.position(&layout.sensors))
            .whole("ph2_detId", |hit| layout.sensors[hit.sensor].id)
            .whole("ph2_clustSize", Hit::width)
            .whole("ph2_simTrkIdx", |hit| hit.particle);
        seeds.add_columns(&mut output);
        truth_columns(Columns::of_event(&mut output, &particles))
            .vector(["sim_vx", "sim_vy", "sim_vz"], |particle| particle.vertex)
            .real("sim_pca_dxy", |particle| particle.helix().closest_approach().0.dxy())
            .real("sim_pca_dz", |particle| particle.helix().closest_approach().0.position[2])
            .whole("sim_event", |particle| particle.collision)
            .whole("sim_bunchCrossing", |_| 0i32);
        output
    }

    fn stray_hit(&self, random: &mut Random) -> Hit {
        let sensors = &self.layout.sensors;
        let sensor = random.index(sensors.len());
        let local = [random.within(sensors[sensor].design.half_width), random.within(HALF_LENGTH)];
        Hit::new(sensors, sensor, local, random.normal(1.0), -1)
    }
}
