//! A tracker of stacked modules round a pixel detector. Its tables are in cm and GeV.

mod flight;
mod layout;
mod readout;
mod seeds;

use arrow_array::RecordBatch;
use ferreco_io::Output;
use flight::{Flight, PIXEL_RESOLUTION_CM, SERVICES_PER_CM};
use layout::{Layout, PIXEL_HALF_LENGTH, PIXEL_MATERIAL};
use readout::Hit;
use seeds::Seeds;

use crate::collision::{BEAM_SIZE_CM, Particle, truth_columns};
use crate::columns::Columns;
use crate::helix::FIELD_TESLA;
use crate::random::Random;

/// Hits at random positions, for each charged particle. They stand for the loopers and secondaries that are not followed.
const STRAY_HITS: f64 = 4.0;
/// Five standard deviations of the collision point.
const LUMINOUS_HALF_LENGTH: f64 = 5.0 * BEAM_SIZE_CM[2];

pub struct Tracker {
    layout: Layout,
    material: f64,
    /// Whether the pixel layers are ideal and give seeds. If not, they have sensors, and give hits like the rest.
    gives_seeds: bool,
}

fn recording(output: Output, records: impl IntoIterator<Item = (&'static str, String)>) -> RecordBatch {
    let mut table = output.into_batch();
    table.schema_metadata_mut().extend(records.into_iter().map(|(key, value)| (format!("ferreco.{key}"), value)));
    table
}

impl Tracker {
    pub fn with_seeds(material: f64) -> Self {
        Self { layout: Layout::new(), material, gives_seeds: true }
    }

    pub fn with_pixel_sensors(material: f64) -> Self {
        Self { layout: Layout::new().with_pixel_sensors(), material, gives_seeds: false }
    }

    pub fn table(&self) -> RecordBatch {
        let mut output = Output::default();
        let columns = Columns::of_table(&mut output, &self.layout.sensors)
            .whole("detId", |sensor| sensor.id)
            .vector(["x", "y", "z"], |sensor| sensor.centre)
            .vector(["ux", "uy", "uz"], |sensor| sensor.axes[0])
            .vector(["vx", "vy", "vz"], |sensor| sensor.axes[1])
            .vector(["nx", "ny", "nz"], |sensor| sensor.axes[2])
            .real("half_u", |sensor| sensor.design.half_width)
            .real("half_v", |sensor| sensor.design.half_length)
            .whole("layer", |sensor| sensor.layer)
            .whole("endcap", |sensor| u8::from(sensor.is_endcap))
            .whole("module", |sensor| sensor.id / 10)
            .real("pitch_u", |sensor| sensor.design.pitch)
            .real("pitch_v", |sensor| sensor.strip_length)
            .real("material", |sensor| sensor.design.material);
        if self.gives_seeds {
            let records = [
                ("field_tesla", FIELD_TESLA.to_string()),
                ("fit.pixel_resolution", format!("{PIXEL_RESOLUTION_CM:?}")),
                ("fit.pixel_material", PIXEL_MATERIAL.to_string()),
                ("fit.pixel_barrel_end", PIXEL_HALF_LENGTH.to_string()),
                // The fit's allowances for the material between the sensors, and how far along z a track may start.
                ("fit.services_per_cm", SERVICES_PER_CM.to_string()),
                ("fit.inner_material_per_cm", "0.003".to_owned()),
                ("luminous_half_length", "15.0".to_owned()),
                ("unit_of_keys", "cm".to_owned()),
            ];
            return recording(output, records);
        }
        columns
            .whole("volume_id", |sensor| sensor.design.volume)
            .real("half_u_at_low_v", |sensor| sensor.low_half_width)
            .real("half_u_at_high_v", |sensor| sensor.design.half_width);
        let records = [
            ("field_tesla", FIELD_TESLA.to_string()),
            ("fit.services_per_cm", SERVICES_PER_CM.to_string()),
            ("fit.inner_material_per_cm", SERVICES_PER_CM.to_string()),
            ("luminous_half_length", LUMINOUS_HALF_LENGTH.to_string()),
            ("unit_of_keys", "cm".to_owned()),
        ];
        recording(output, records)
    }

    pub fn event(&self, particles: &[Particle], random: &mut Random) -> RecordBatch {
        // A collision's first particle is never the daughter of a decay.
        let mut collisions =
            vec![[f64::NAN; 3]; particles.iter().map(|each| each.collision as usize + 1).max().unwrap_or(0)];
        particles.iter().rev().for_each(|particle| collisions[particle.collision as usize] = particle.vertex);
        let is_recorded = |particle: &&Particle| particle.charge != 0 || particle.collision == 0;
        let particles: Vec<_> = particles.iter().filter(is_recorded).copied().collect();
        let Self { layout, material, gives_seeds } = self;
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
        let name = |name: &str| format!("{}_{name}", if *gives_seeds { "ph2" } else { "hit" });
        Columns::of_event(&mut output, &hits)
            .vector([&name("x"), &name("y"), &name("z")], |hit| hit.position(&layout.sensors))
            .whole(&name("detId"), |hit| layout.sensors[hit.sensor].id)
            .whole(&name("clustSize"), Hit::width)
            .whole(&name("simTrkIdx"), |hit| hit.particle);
        if *gives_seeds {
            seeds.add_columns(&mut output);
        }
        truth_columns(Columns::of_event(&mut output, &particles))
            .vector(["sim_vx", "sim_vy", "sim_vz"], |particle| particle.vertex)
            .real("sim_pca_dxy", |particle| particle.helix().closest_approach().0.dxy())
            .real("sim_pca_dz", |particle| particle.helix().closest_approach().0.position[2])
            .whole("sim_event", |particle| particle.collision)
            .whole("sim_bunchCrossing", |_| 0i32);
        Columns::of_event(&mut output, &collisions)
            .vector(["collision_x", "collision_y", "collision_z"], |&point| point);
        // Without seeds, nothing else in an event tells the field.
        recording(output, (!gives_seeds).then(|| ("field_tesla", FIELD_TESLA.to_string())))
    }

    fn stray_hit(&self, random: &mut Random) -> Hit {
        let sensors = &self.layout.sensors;
        let index = random.index(sensors.len());
        let sensor = &sensors[index];
        let [u, v] = [sensor.design.half_width, sensor.design.half_length].map(|half| random.within(half));
        let narrowing = sensor.half_width_at(v) / sensor.design.half_width;
        Hit::new(sensors, index, [u * narrowing, v], random.normal(1.0), -1)
    }
}
