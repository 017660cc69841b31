use ferreco_core::math::{atan2, max, wrap_angle};
use ferreco_core::prelude::*;

use crate::cuts::*;
use crate::doublets::{Doublet, in_barrel, on_disk_strips, place, strip};
use crate::join::cost;
use crate::record::record;
use crate::tracker::BEAM_OFFSET;

/// The error, in cm, allowed for a hit across the strips.
pub const HIT_ERROR: f32 = 0.02;
/// On the way to a disk, CMS takes any hit inside this radius for a pixel, and any outside it for a strip.
const CMS_PIXEL_RADIUS: f32 = 60.0;
const CMS_PIXEL_LENGTH: f32 = 0.15;
const CMS_STRIP_LENGTH: f32 = 5.0;
/// An angle that covers the rounding of azimuths.
const ROUNDING: f32 = 1e-5;

record! {
    /// A line segment.
    pub struct Segment {
        /// Its inner mini-doublet.
        pub inner: u32,
        /// Its outer mini-doublet.
        pub outer: u32,
        /// Its direction at the inner one, from the radial direction there.
        pub alpha: f32,
        /// The same if the outer one is at the outer end of its strip.
        pub alpha_high: f32,
        /// The same for the inner end.
        pub alpha_low: f32,
        /// The azimuth between the two.
        pub delta: f32,
        /// The same if the outer one is at the outer end of its strip.
        pub delta_high: f32,
        /// The same for the inner end.
        pub delta_low: f32,
    }
}

record! {
    /// The azimuths from which a segment can reach a mini-doublet. It is wider than the cuts, and only saves time.
    pub struct Wedge {
        /// The mini-doublet's azimuth.
        pub phi: f32,
        /// Half of the wedge's opening at the origin.
        pub opening: f32,
        /// How fast that narrows with the radius of the segment's start.
        pub per_r: f32,
        /// How fast it narrows with the start's |z|.
        pub per_z: f32,
        /// The mini-doublet.
        pub index: u32,
    }
}

/// The wedge of the mini-doublet at `index`.
#[rule]
pub fn wedge(outer: Doublet, index: u32, cuts: Cuts) -> Wedge {
    let barrel = in_barrel(outer.code);
    let opening = if barrel { outer.bend + cuts.widest_scattering + BEAM_OFFSET / outer.r } else { outer.bend };
    // In the barrel the azimuth is alpha - asin(r1 / r2 * sin alpha), and asin x > x, and sin x > x - x^3 / 6.
    let per_r = if barrel { opening * (1.0f32 - square(opening) * (1.0f32 / 6.0f32)) / outer.r } else { 0.0f32 };
    Wedge { phi: outer.phi, opening, per_r, per_z: if barrel { 0.0f32 } else { opening / outer.z.abs() }, index }
}

/// Whether a mini-doublet is in the wedge of an outer one.
#[rule]
pub fn is_in_wedge(inner: Doublet, outer: Wedge) -> bool {
    let half = (outer.opening - inner.r * outer.per_r - inner.z.abs() * outer.per_z).abs() + ROUNDING;
    let apart = (outer.phi - inner.phi).abs();
    (apart <= half) | (apart >= std::f32::consts::TAU - half)
}

/// Whether a track from the luminous region through (`r`, `z`) can have the z of `outer`, within `slack`.
#[rule]
pub fn is_in_z_window(r: f32, z: f32, outer: Doublet, slack: f32, cuts: Cuts) -> bool {
    let gain = outer.r / r - 1.0f32;
    let low = z + (z - cuts.luminous) * gain * if z > 0.0f32 { 1.0f32 } else { outer.stretch } - slack;
    let high = z + (z + cuts.luminous) * gain * if z < 0.0f32 { 1.0f32 } else { outer.stretch } + slack;
    (low <= outer.z) & (outer.z <= high)
}

#[rule]
fn radial_slack(doublet: Doublet, cuts: Cuts) -> f32 {
    let by_radius = if doublet.r < CMS_PIXEL_RADIUS { CMS_PIXEL_LENGTH } else { CMS_STRIP_LENGTH };
    if cuts.is_cms == 1u32 { by_radius } else { doublet.pitch }
}

/// Whether a track from the luminous region through `inner` can have the radius of `outer`, which is on a disk.
#[rule]
fn reaches_disk(inner: Doublet, outer: Doublet, cuts: Cuts) -> bool {
    let (slack, edge) = (radial_slack(inner, cuts) + radial_slack(outer, cuts), cuts.luminous * sign(inner.z));
    let low = inner.r * (1.0f32 + (outer.z - inner.z) / ((inner.z + edge) * outer.stretch)) - slack;
    let high = inner.r * (outer.z - edge) / (inner.z - edge) + slack;
    (inner.z * outer.z >= 0.0f32) & (max(low, inner.r - 0.5f32 * slack) <= outer.r) & (outer.r <= high)
}

/// On the way to a disk the radius is poorly measured, so a segment's direction is its azimuth times this.
#[rule]
fn lever(inner: Doublet, outer: Doublet) -> f32 {
    outer.z / (outer.z - inner.z)
}

#[rule]
fn direction(inner: Doublet, outer: Doublet, delta: f32) -> f32 {
    if in_barrel(outer.code) { turn(place(inner), place(outer)) } else { delta * lever(inner, outer) }
}

/// How steeply a track crosses a module.
#[rule]
fn slant(doublet: Doublet) -> f32 {
    if in_barrel(doublet.code) { 1.0f32 } else { doublet.z.abs() / doublet.r }
}

/// Whether a mini-doublet's direction is within `curved` and its errors of the segment's, `alpha`.
#[rule]
fn points_along(doublet: Doublet, alpha: f32, curved: f32, variance: f32) -> bool {
    let blur = if in_barrel(doublet.code) { doublet.blur * curved } else { doublet.blur };
    (doublet.alpha - alpha).abs() < curved + (variance + square(blur)).sqrt()
}

/// The cost of two mini-doublets as a segment: the straighter and the better aligned, the lower. `gap` and
/// `scattering` are those of the inner one's module.
#[rule]
pub fn segment_cost(inner: Doublet, outer: Doublet, gap: f32, scattering: f32, cuts: Cuts) -> f32 {
    let barrel = in_barrel(outer.code);
    let along_z = is_in_z_window(inner.r, inner.z, outer, 2.0f32 * max(inner.pitch, outer.pitch), cuts);
    let from_beam = if barrel { along_z } else { reaches_disk(inner, outer, cuts) };

    let delta = wrap_angle(outer.phi - inner.phi);
    let alpha = direction(inner, outer, delta);
    let limit = if barrel { outer.bend + hypot(scattering, BEAM_OFFSET / outer.r) } else { outer.bend };
    let stiff = (delta.abs() <= limit) & (alpha.abs() <= limit);

    let curved = bend(distance(place(inner), place(outer)), cuts);
    let variance = square(HIT_ERROR * (slant(inner) + slant(outer)) / gap) + square(scattering);
    let aligned = points_along(inner, alpha, curved, variance)
        & points_along(outer, alpha, curved, variance)
        & ((inner.alpha - outer.alpha).abs() < curved + variance.sqrt());
    cost(
        from_beam & stiff & aligned,
        alpha.abs() + 0.25f32 * ((inner.alpha - alpha).abs() + (outer.alpha - alpha).abs()),
    )
}

/// The azimuth from `inner` to the end of the strip of `outer` on this `side`, or `plain` if it has none.
#[rule]
fn azimuth_to_strip_end(inner: Doublet, outer: Doublet, side: f32, plain: f32) -> f32 {
    let end = moved(place(outer), side, strip(outer));
    if on_disk_strips(outer.code) { wrap_angle(atan2(end.y, end.x) - inner.phi) } else { plain }
}

/// The segment of the mini-doublets at these two places.
#[rule]
pub fn segment(inner: Doublet, outer: Doublet, inner_index: u32, outer_index: u32) -> Segment {
    let (delta, barrel) = (wrap_angle(outer.phi - inner.phi), in_barrel(outer.code));
    let alpha = direction(inner, outer, delta);
    let delta_high = azimuth_to_strip_end(inner, outer, 1.0f32, delta);
    let delta_low = azimuth_to_strip_end(inner, outer, -1.0f32, delta);
    Segment {
        inner: inner_index,
        outer: outer_index,
        alpha,
        alpha_high: if barrel { alpha } else { delta_high * lever(inner, outer) },
        alpha_low: if barrel { alpha } else { delta_low * lever(inner, outer) },
        delta,
        delta_high,
        delta_low,
    }
}
