//! The measurement of a mini-doublet, of a pixel hit and of a stand-in, and the candidate that a seed makes of them.

use ferreco_core::math::{copysign, max};
use ferreco_core::prelude::*;
use ferreco_core::vector::Vector;

use crate::fit_model::{Candidate, LEAST_LENGTH, Measurement, Model, TrackState};
use crate::seeds::Seed;

/// The unrelated mini-doublets that are expected in a module however empty the event is. They allow for the stray
/// hits that a particle makes itself. It is tuned.
const LEAST_UNRELATED: f32 = 0.1;
/// A given seed's hits are not counted by sensor. For a track's quality they are taken to lie among so many per cm², as
/// in a pixel detector at high pile-up.
const SEED_HIT_DENSITY: f32 = 1.0;
/// The same for the tracks that are not found by their evidence: so many measurements on each sensor or module.
pub const ANY_UNRELATED: f32 = 1.0;

/// How many unrelated mini-doublets to expect beside one: the others in its module, plus the mean of all modules.
#[rule]
pub fn expected_unrelated(in_module: u32, in_event: u32, modules: u32) -> f32 {
    (in_module - 1u32) as f32 + in_event as f32 / modules as f32 + LEAST_UNRELATED
}

/// A hit with these errors, on the sensor that has this template.
#[rule]
pub fn measure_hit(template: Measurement, position: Vector, sigma_u: f32, sigma_v: f32, unrelated: f32) -> Measurement {
    Measurement {
        position,
        to_partner: template.to_partner,
        u: template.u,
        v: template.v,
        sigma_u,
        sigma_v,
        material: template.material,
        density: template.density * unrelated,
    }
}

/// A module's template with the errors of two of its hits: both along u, and the anchor's along v.
#[rule]
pub fn with_own_errors(template: Measurement, anchor_u: f32, partner_u: f32, anchor_v: f32) -> Measurement {
    let sigma_u = (0.5f32 * (anchor_u * anchor_u + partner_u * partner_u)).sqrt();
    measure_hit(template, template.position, sigma_u, anchor_v, 1.0f32)
}

/// A mini-doublet in the module that has this template.
#[rule]
pub fn measure_md(template: Measurement, anchor: Vector, partner: Vector, unrelated: f32) -> Measurement {
    Measurement {
        position: anchor,
        to_partner: partner.minus(anchor),
        u: template.u,
        v: template.v,
        sigma_u: template.sigma_u,
        sigma_v: template.sigma_v,
        material: template.material,
        density: template.density * unrelated,
    }
}

/// The input does not name a pixel hit's sensor, so that is taken to face the beam in the barrel, and to lie across the
/// beam beyond it.
#[rule]
pub fn measure_pixel(position: Vector, model: Model) -> Measurement {
    let outward = position.times(1.0f32 / max(position.radius(), LEAST_LENGTH));
    let on_disk = if position.z.abs() > model.pixel_barrel_end { 1.0f32 } else { 0.0f32 };
    Measurement {
        position,
        to_partner: Vector::new(0.0f32, 0.0f32, 0.0f32),
        u: Vector::new(-outward.y, outward.x, 0.0f32),
        v: Vector::new(on_disk * outward.x, on_disk * outward.y, 1.0f32 - on_disk),
        sigma_u: model.pixel_sigma_u,
        sigma_v: model.pixel_sigma_v,
        material: model.pixel_material,
        density: SEED_HIT_DENSITY,
    }
}

#[rule]
fn seed_pt(seed: Seed) -> f32 {
    Vector::new(seed.px, seed.py, seed.pz).radius()
}

/// A positive particle turns clockwise.
#[rule]
fn seed_curvature(seed: Seed, model: Model) -> f32 {
    copysign(model.field.curvature(seed_pt(seed)), -seed.charge)
}

/// The stand-in at the start (`step` 0), the middle (1) or the end (2) of a seed's arc from the beam to its last hit. A
/// fit of the three gives back the seed's helix, and its errors in pT and eta.
#[rule]
pub fn stand_in(step: u32, seed: Seed, beam: Vector, model: Model) -> Measurement {
    let inverse_pt = 1.0f32 / seed_pt(seed);
    let dxy_over_pt = seed.dxy * inverse_pt;
    let first = Vector::new(beam.x - dxy_over_pt * seed.py, beam.y + dxy_over_pt * seed.px, beam.z + seed.dz);
    let last = Vector::new(seed.last_x, seed.last_y, seed.last_z);
    let start = TrackState::between(first, last, seed_curvature(seed, model));
    let arc = start.arc_to_closest(last);
    let state = start.propagated(0.5f32 * step as f32 * arc);
    // Three equal errors σ give the sagitta, which is curvature · arc² / 8, an error of σ √(3/2), and 8² · 3/2 = 96.
    // They give the slope, which is sinh(eta), an error of σ √2 / arc.
    let sigma_u = (seed.pt_error * inverse_pt * start.curvature).abs() * arc * arc / 96.0f32.sqrt();
    let sigma_v = seed.eta_error.abs() * arc * (0.5f32 * start.cosh_eta_squared()).sqrt();
    Measurement {
        position: state.position,
        to_partner: Vector::new(0.0f32, 0.0f32, 0.0f32),
        u: Vector::new(-state.tangent.y, state.tangent.x, 0.0f32),
        v: Vector::new(0.0f32, 0.0f32, 1.0f32),
        sigma_u: max(sigma_u, model.pixel_sigma_u),
        sigma_v: max(sigma_v, model.pixel_sigma_v),
        // A seed's errors include the scattering between its hits, but not that in its first and its last sensor.
        material: if step == 1u32 { 0.0f32 } else { model.pixel_material },
        density: SEED_HIT_DENSITY,
    }
}

/// The most hits of a seed that count when tracks share hits: the first three and the last. The fit takes them all.
pub const SEED_KEYS: u32 = 4;
/// The number of stand-ins for a seed. Three points are the fewest that fix a helix.
pub const STAND_INS: u32 = 3;

/// The keys of a seed's hits. The key of an outer hit is its index, and the keys of the pixel hits follow those.
#[rule(pod)]
pub struct SeedKeys {
    pub first: u32,
    pub second: u32,
    pub third: u32,
    /// The third again, if the seed has no more.
    pub last: u32,
    /// How many of those four count.
    pub count: u32,
    /// For a seed of over four pixel hits, the start and the number of its entries in [`SeedInput::later_keys`].
    pub later_start: u32,
    pub later_count: u32,
    /// Of the seeds that share a hit, that with the lowest goes first. No two seeds of an event have the same.
    pub precedence: u32,
    /// 1 if its measurements are stand-ins, and 0 if they are its pixel hits.
    pub has_stand_ins: u32,
}

#[rule]
impl SeedKeys {
    /// One of the four keys, counted from 0.
    #[inline(always)]
    pub fn key(self, step: u32) -> u32 {
        let inner = if step == 0u32 { self.first } else { self.second };
        let outer = if step == 2u32 { self.third } else { self.last };
        if step < 2u32 { inner } else { outer }
    }
}

/// Where the measurements of seeds are in the list of all measurements.
#[rule(pod)]
pub struct SeedOffsets {
    /// The key of the first pixel hit, and the index of its measurement.
    pub first_pixel_key: u32,
    pub first_pixel: u32,
    /// The first stand-ins of all the seeds start here. All the second ones follow, and then all the third.
    pub first_stand_in: u32,
    pub seed_count: u32,
}

/// What [`seed_candidate`] reads.
#[rule(device)]
pub struct SeedInput<'a> {
    pub seeds: Records<'a, Seed>,
    pub keys: Records<'a, SeedKeys>,
    /// The keys of the hits of long seeds, from the fourth hit on.
    pub later_keys: &'a [u32],
    pub offsets: SeedOffsets,
}

#[rule]
fn pixel_index(offsets: SeedOffsets, key: u32) -> u32 {
    offsets.first_pixel + (key - offsets.first_pixel_key)
}

/// The candidate of a seed. The indices of its measurements are written to `rows`, from `start` on.
#[rule]
pub fn seed_candidate(input: &SeedInput<'_>, seed: u32, model: Model, start: u32, rows: &mut [u32]) -> Candidate {
    let keys = input.keys.get(seed as usize);
    let offsets = input.offsets;
    for step in 0..SEED_KEYS {
        rows[(start + step) as usize] = if keys.has_stand_ins == 1u32 {
            offsets.first_stand_in + step * offsets.seed_count + seed
        } else {
            pixel_index(offsets, keys.key(step))
        };
    }
    for later in 0..keys.later_count {
        let key = input.later_keys[(keys.later_start + later) as usize];
        rows[(start + 3u32 + later) as usize] = pixel_index(offsets, key);
    }
    let length =
        if keys.has_stand_ins == 1u32 { keys.count.min(STAND_INS) } else { keys.count.max(3u32 + keys.later_count) };
    // A pixel hit measures two coordinates, but three stand-ins hold only the five parameters of their seed.
    let coordinates = 2u32 * length - keys.has_stand_ins;
    Candidate::seeded(seed, length, coordinates, seed_curvature(input.seeds.get(seed as usize), model))
}

/// The low bits of a precedence, which hold the seed's index, so that ties go to the earlier seed.
pub const INDEX_BITS: u32 = 16;

/// Seeds of four hits or more go before those of three, and then the one that ends nearer to the beam goes first. That
/// distance is compared by the leading bits of its square, so to within 0.4%.
#[inline(always)]
pub fn precedence(seed: &Seed, index: u32) -> u32 {
    let radius_squared = seed.last_x * seed.last_x + seed.last_y * seed.last_y;
    let order = u32::from(seed.hits <= 3) << 31 | radius_squared.abs().to_bits();
    let index_mask = (1 << INDEX_BITS) - 1;
    (order & !index_mask) | (index & index_mask)
}
