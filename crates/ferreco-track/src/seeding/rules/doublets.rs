//! Which measurements may lie on one track with a middle one.

use ferreco_core::math::{asin, atan2, fmadd, max, min};
use ferreco_core::prelude::*;
use ferreco_core::vector::Vector;

use crate::bins::rules::{BinRange, Entries, bins_between, turns};
use crate::fit_model::{LEAST_LENGTH, Measurement, Model, Surface};
use crate::kalman::rules::phi_variance_at;

/// The z that stands for a measurement which a track uses. It is in line with nothing.
pub const TAKEN: f32 = 1e30;
/// How many standard deviations a track may miss the beam by, and may bend by in the middle of a triplet. Both are tuned.
const IMPACT_SIGMAS: f32 = 2.5;
const KINK_SIGMAS: f32 = 3.0;
/// Partners that are still too many after so many narrowings lie on one line, and are all left out.
const MOST_NARROWINGS: u32 = 8;

/// A measurement as a point in space. Its z is counted from the beam spot, like all in this stage.
#[rule(pod)]
#[cfg_attr(feature = "gpu", derive(CubeTypeMut))]
pub struct SpacePoint {
    pub position: Vector,
    pub radius: f32,
    /// Its variances across the radius in xy, along the radius, and along z.
    pub side_variance: f32,
    pub radius_variance: f32,
    pub z_variance: f32,
    /// The index of the measurement.
    pub index: u32,
}

#[rule]
pub fn space_point(measurement: Measurement, index: u32, beam_z: f32, model: Model) -> SpacePoint {
    let radius = measurement.position.radius();
    let outward = measurement.position.times(1.0f32 / max(radius, LEAST_LENGTH));
    let u = measurement.u.times(fmadd(measurement.sigma_u, measurement.sigma_u, model.alignment_variance).sqrt());
    let v = measurement.v.times(fmadd(measurement.sigma_v, measurement.sigma_v, model.alignment_variance).sqrt());
    SpacePoint {
        position: Vector::new(measurement.position.x, measurement.position.y, measurement.position.z - beam_z),
        radius,
        side_variance: sum_of_squares(outward.cross_xy(u), outward.cross_xy(v)),
        radius_variance: sum_of_squares(outward.dot_xy(u), outward.dot_xy(v)),
        z_variance: sum_of_squares(u.z, v.z),
        index,
    }
}

#[rule]
fn sum_of_squares(a: f32, b: f32) -> f32 {
    fmadd(a, a, b * b)
}

#[rule]
impl SpacePoint {
    /// The variance of its distance in z from a track with this slope.
    #[inline(always)]
    pub fn variance_from(self, slope: f32) -> f32 {
        fmadd(slope * slope, self.radius_variance, self.z_variance)
    }
}

/// What a pass looks for.
#[rule(pod)]
pub struct Sought {
    /// The standard deviation of a track's distance from the beam is `impact`, plus `angle` for each cm of radius.
    pub impact: f32,
    pub angle: f32,
    /// How far along z from the beam spot a track from the beam may start.
    pub luminous: f32,
    /// The class of its candidates.
    pub class: u32,
    /// An event with more measurements than this is not searched.
    pub most_measurements: u32,
    /// Nor is a range of bins with more than this.
    pub most_in_range: u32,
}

#[rule]
impl Sought {
    /// Some entries, or none if they are too many for this pass.
    #[inline(always)]
    pub fn unless_crowded(self, entries: Entries) -> Entries {
        let mut kept = entries;
        if entries.count() > self.most_in_range {
            kept.end = entries.start;
            kept.wrap_end = entries.wrap_start;
        }
        kept
    }
}

/// A surface on which the middle measurements of another look for partners.
#[rule(pod)]
pub struct Neighbour {
    pub surface: u32,
    /// 1 if it is outside the middle surface, and -1 if it is inside.
    pub side: f32,
    /// The range of [`Surface::along`] on the middle surface for which it is a neighbour.
    pub low: f32,
    pub high: f32,
}

/// A measurement as the middle of triplets, with the tolerances of the softest track through it.
#[rule(pod)]
pub struct Middle {
    pub position: Vector,
    pub radius: f32,
    /// The standard deviation of such a track's distance from the beam.
    pub impact: f32,
    /// How far along z from the beam spot a straight line in the radius and z may point.
    pub reach_z: f32,
    /// The radiation lengths that bend a track between its inner and its outer partner.
    pub material: f32,
    /// The variance of its own distance in z from a track.
    pub variance: f32,
}

/// `material` is that of a crossing at right angles.
#[rule]
pub fn middle(point: SpacePoint, surface: Surface, material: f32, sought: Sought, model: Model) -> Middle {
    let radius = max(point.radius, LEAST_LENGTH);
    let slope = point.position.z.abs() / radius;
    let cosh_eta = fmadd(slope, slope, 1.0f32).sqrt();
    let impact = fmadd(sought.angle, radius, sought.impact);
    // A curved track gains more z than radius, and so seems to come from further back.
    let bend = min(0.5f32 * model.most_curvature * radius, 1.0f32);
    let reach_z = fmadd(IMPACT_SIGMAS * impact, cosh_eta, fmadd(point.position.z.abs(), bend * bend, sought.luminous));
    let slant = if surface.is_disk() { cosh_eta / max(slope, LEAST_LENGTH) } else { cosh_eta };
    Middle {
        position: point.position,
        radius,
        impact,
        reach_z,
        material: material * slant,
        variance: point.variance_from(slope),
    }
}

#[rule]
impl Neighbour {
    #[inline(always)]
    pub fn serves(self, along: f32) -> bool {
        (along >= self.low) & (along <= self.high)
    }
}

/// The bins of a neighbouring surface in which a middle measurement can have partners.
#[rule]
pub fn partner_bins(middle: Middle, other: Surface, side: f32, beam: Vector, bins: u32, model: Model) -> BinRange {
    // The radius on the other surface that is furthest from the middle's.
    let own_z = if other.middle > beam.z { middle.position.z } else { -middle.position.z };
    let other_z = fmadd(side, other.half_depth, (other.middle - if other.is_disk() { beam.z } else { 0.0f32 }).abs());
    let on_disk = middle.radius * (other_z - middle.reach_z) / max(own_z - middle.reach_z, LEAST_LENGTH);
    let radius = if other.is_disk() { min(max(on_disk, other.low), other.high) } else { other_z };
    let radius = max(radius, LEAST_LENGTH);

    let half_curvature = 0.5f32 * model.most_curvature;
    let bend = asin(min(half_curvature * radius, 1.0f32)) - asin(min(half_curvature * middle.radius, 1.0f32));
    let scattering = (middle.material * phi_variance_at(model.most_curvature, 1.0f32, model)).sqrt();
    let offset = fmadd(IMPACT_SIGMAS, fmadd(scattering, middle.radius, middle.impact), beam.radius());
    let half_width = bend.abs() + offset * (1.0f32 / middle.radius - 1.0f32 / radius).abs() + other.phi_reach;
    let phi = atan2(middle.position.y, middle.position.x);
    bins_between(turns(phi - min(half_width, 1.0f32)), turns(phi + min(half_width, 1.0f32)), bins)
}

/// Whether a measurement is on this `side` of the middle one, and in line with it and the luminous region.
#[rule]
pub fn is_in_line(middle: Middle, side: f32, radius: f32, z: f32) -> bool {
    fmadd(middle.position.z, radius, -z * middle.radius).abs() < (side * middle.reach_z) * (radius - middle.radius)
}

/// The sine of the difference in azimuth between a middle measurement and a partner.
#[rule]
pub fn azimuth_gap(middle: Middle, partner: SpacePoint) -> f32 {
    middle.position.cross_xy(partner.position).abs() / max(middle.radius * partner.radius, LEAST_LENGTH)
}

/// A middle measurement keeps the partners on one surface whose [`azimuth_gap`] is below a bound. This is the next bound to
/// try if that of one `attempt`, counted from 0, has left `count` of them, which is over the `most`.
#[rule]
pub fn narrowed(bound: f32, attempt: u32, count: u32, most: u32) -> f32 {
    if attempt < MOST_NARROWINGS { 0.9f32 * bound * most as f32 / count as f32 } else { 0.0f32 }
}

/// The step between a middle measurement and a partner.
#[rule(pod)]
pub struct Doublet {
    /// Its gain in z for each cm outwards in xy.
    pub slope: f32,
    /// Its share of the largest difference in slope between the two doublets of a track.
    pub tolerance: f32,
}

#[rule]
pub fn doublet(middle: Middle, partner: SpacePoint, model: Model) -> Doublet {
    let step = partner.position.minus(middle.position);
    let chord = max(step.radius(), LEAST_LENGTH);
    let per_chord = 1.0f32 / chord;
    let slope = per_chord * if partner.radius > middle.radius { step.z } else { -step.z };
    let cosh_eta_squared = fmadd(slope, slope, 1.0f32);
    let scattering = middle.material * cosh_eta_squared * phi_variance_at(model.most_curvature, 1.0f32, model);
    let resolution = fmadd(0.5f32, partner.variance_from(slope), middle.variance) * per_chord * per_chord;
    // A chord is shorter than its arc by a 24th of the square of the angle turned.
    let angle = model.most_curvature * chord;
    let shortening = slope.abs() * angle * angle * (1.0f32 / 48.0f32);
    Doublet { slope, tolerance: fmadd(KINK_SIGMAS, fmadd(0.25f32, scattering, resolution).sqrt(), shortening) }
}

#[rule]
pub fn slopes_agree(inner: Doublet, outer: Doublet) -> bool {
    (inner.slope - outer.slope).abs() < inner.tolerance + outer.tolerance
}
