//! Whether the inner and the middle three points of a quintuplet curve alike. The tolerances were tuned by CMS.

use ferreco_core::math::{max, min};
use ferreco_core::prelude::*;

use crate::cms::point::{Five, Point};
use crate::cuts::{Cuts, pt_of};
use crate::geometry::plane::*;
use crate::geometry::{STIFF_PT, in_barrel};
use crate::mini_doublets::MiniDoublet;
use crate::triplets::Triplet;

/// A range of curvatures, or of their squares.
#[rule]
pub struct Interval {
    pub low: f32,
    pub high: f32,
}

/// The curvatures within a relative `tolerance` of this one.
#[rule]
pub fn around(curvature: f32, tolerance: f32) -> Interval {
    Interval { low: max(0.0f32, 1.0f32 - tolerance) * curvature, high: (1.0f32 + tolerance) * curvature }
}

#[rule]
pub fn overlap(a: Interval, b: Interval) -> bool {
    (a.low <= b.high) & (b.low <= a.high)
}

#[rule]
fn hull(a: Interval, b: Interval, c: Interval) -> Interval {
    Interval { low: min(a.low, min(b.low, c.low)), high: max(a.high, max(b.high, c.high)) }
}

/// The squared curvatures of the circles through `a`, `b`, and the middle or either end of the strip of `c`.
#[rule]
fn strip_range(a: Xy, b: Xy, c: Point) -> Interval {
    let middle = curvature_squared(a, b, c.position());
    let (high, low) = (curvature_squared(a, b, c.strip_end(1.0f32)), curvature_squared(a, b, c.strip_end(-1.0f32)));
    Interval { low: min(middle, min(high, low)), high: max(middle, max(high, low)) }
}

/// The same with either end of the strip of `b` too.
#[rule]
fn strip_range_of_two(a: Xy, b: Point, c: Point) -> Interval {
    hull(
        strip_range(a, b.position(), c),
        strip_range(a, b.strip_end(1.0f32), c),
        strip_range(a, b.strip_end(-1.0f32), c),
    )
}

/// The same for all three points.
#[rule]
fn strip_range_of_three(a: Point, b: Point, c: Point) -> Interval {
    let (high, low) = (strip_range_of_two(a.strip_end(1.0f32), b, c), strip_range_of_two(a.strip_end(-1.0f32), b, c));
    hull(strip_range_of_two(a.position(), b, c), high, low)
}

/// An interval that, if it is to be `wide`, also covers the curvatures with these `squares`.
#[rule]
fn widened(plain: Interval, squares: Interval, wide: bool) -> Interval {
    let low = if wide { min(plain.low, squares.low.sqrt()) } else { plain.low };
    Interval { low, high: if wide { max(plain.high, squares.high.sqrt()) } else { plain.high } }
}

/// The relative tolerances on the curvatures of the inner and the middle three points.
#[rule]
struct Tolerances {
    inner: f32,
    middle: f32,
}

/// One pattern's tolerances: the first two for a soft inner triplet, and the last two for a stiff one.
#[rule]
fn row(stiff: bool, inner: f32, middle: f32, stiff_inner: f32, stiff_middle: f32) -> Tolerances {
    Tolerances { inner: if stiff { stiff_inner } else { inner }, middle: if stiff { stiff_middle } else { middle } }
}

#[rule]
fn choose(first: bool, a: Tolerances, b: Tolerances) -> Tolerances {
    Tolerances { inner: if first { a.inner } else { b.inner }, middle: if first { a.middle } else { b.middle } }
}

/// The tolerances if the first four points are in the barrel.
#[rule]
fn barrel_tolerances(ends_in_barrel: bool, stiff: bool) -> Tolerances {
    let bbbbb = row(stiff, 0.1512f32, 0.1781f32, 0.4449f32, 0.4033f32);
    let bbbbe = row(stiff, 0.1781f32, 0.2167f32, 0.475f32, 0.3903f32);
    choose(ends_in_barrel, bbbbb, bbbbe)
}

/// A pattern has a `b` for each point in the barrel, and an `e` for each in the endcap.
#[rule]
fn tolerances(five: Five, stiff: bool) -> Tolerances {
    let bbbee_from_first_layer = row(stiff, 0.178f32, 0.507f32, 0.178f32, 0.507f32);
    let bbbee_from_second = row(stiff, 0.2097f32, 0.8557f32, 0.2097f32, 0.8557f32);
    let bbeee = row(stiff, 0.6376f32, 2.1381f32, 12.9173f32, 5.17f32);
    let beeee = row(stiff, 1.9382f32, 3.728f32, 23.2713f32, 21.798f32);
    let eeeee = row(stiff, 1.9382f32, 2.2091f32, 22.5226f32, 21.0966f32);
    let bbbee = choose(five.a.code == 1u32, bbbee_from_first_layer, bbbee_from_second);
    let mostly_disks = choose(in_barrel(five.b.code), bbeee, choose(in_barrel(five.a.code), beeee, eeeee));
    let with_disks = choose(in_barrel(five.c.code), bbbee, mostly_disks);
    choose(in_barrel(five.d.code), barrel_tolerances(in_barrel(five.e.code), stiff), with_disks)
}

/// Whether the inner and the middle three points curve alike.
#[rule]
pub fn radii_agree(five: Five, inner: Triplet, cuts: Cuts) -> bool {
    let allowed = tolerances(five, pt_of(inner.radius, cuts) > STIFF_PT);
    let middle = curvature_squared(five.b.position(), five.c.position(), five.d.position()).sqrt();
    let inner_squares = strip_range_of_two(five.a.position(), five.b, five.c);
    let middle_squares = strip_range_of_three(five.b, five.c, five.d);
    overlap(
        widened(around(1.0f32 / inner.radius, allowed.inner), inner_squares, !in_barrel(five.b.code)),
        widened(around(middle, allowed.middle), middle_squares, !in_barrel(five.d.code)),
    )
}

const ENDS_IN_BARREL: u32 = 1;
const ENDS_ON_DISK: u32 = 2;

/// What [`might_curve_alike`] needs of the outer triplets that start with one segment: their middle mini-doublet, and
/// the [`end_bit`] of each.
#[rule(pod)]
pub struct Continuation {
    pub x: f32,
    pub y: f32,
    pub code: u32,
    pub ends: u32,
}

#[rule]
pub fn end_bit(last_code: u32) -> u32 {
    if in_barrel(last_code) { ENDS_IN_BARREL } else { ENDS_ON_DISK }
}

#[rule]
pub fn continuation(middle: MiniDoublet, ends: u32) -> Continuation {
    Continuation { x: middle.x, y: middle.y, code: middle.code, ends }
}

/// Whether the [radii might agree](radii_agree) of a triplet that ends with `b` and `c`, and one that goes on from
/// there. It is wider than that rule, and only saves time.
#[rule]
pub fn might_curve_alike(inner: Triplet, b: Xy, c: Xy, next: Continuation, cuts: Cuts) -> bool {
    let stiff = pt_of(inner.radius, cuts) > STIFF_PT;
    let one = barrel_tolerances((next.ends & ENDS_IN_BARREL) != 0u32, stiff);
    let other = barrel_tolerances((next.ends & ENDS_ON_DISK) == 0u32, stiff);
    let allowed = Tolerances { inner: max(one.inner, other.inner), middle: max(one.middle, other.middle) };
    let (bc, bd, cd) = (step(b, c), step(b, xy(next.x, next.y)), step(c, xy(next.x, next.y)));
    // The squared ratio of the middle curvature to the inner one is the first of these over the second.
    let (above, below) = (square(2.0f32 * inner.radius * cross(bc, bd)), dot(bc, bc) * dot(bd, bd) * dot(cd, cd));
    // The thousandth covers the rounding.
    let tight_enough = above * square(1.001f32 + allowed.middle) >= below * square(1.0f32 - allowed.inner);
    let wide_enough = above * square(0.999f32 - allowed.middle) <= below * square(1.0f32 + allowed.inner);
    (next.ends != 0u32) & ((tight_enough & wide_enough) | !in_barrel(next.code))
}
