//! The functions in 32 bits, each good to about two units in the last place.

use std::f32::consts::{FRAC_1_SQRT_2, FRAC_2_PI, FRAC_PI_2, FRAC_PI_4, LOG2_E, PI, SQRT_2, TAU};

use crate::prelude::*;

/// `a * b + c`, rounded once. Nothing else fuses, on any device.
#[inline(always)]
pub fn fmadd(a: f32, b: f32, c: f32) -> f32 {
    a.mul_add(b, c)
}

#[cfg(feature = "gpu")]
pub mod fmadd {
    use crate::prelude::*;

    type Value = NativeExpand<f32>;

    pub fn expand(scope: &Scope, a: Value, b: Value, c: Value) -> Value {
        fma::expand(scope, a, b, c)
    }
}

const SIGN_BIT: u32 = 1 << 31;
/// Adding 1.5 * 2^23 rounds to a whole number and leaves it in the low bits.
const ROUNDER: f32 = 12_582_912.0;
const LN_2_HIGH: f32 = 0.693_359_4;
const LN_2_LOW: f32 = -2.121_944_4e-4;

/// The lesser of two numbers in one instruction; `b` if they do not compare.
#[rule]
pub fn min(a: f32, b: f32) -> f32 {
    if a < b { a } else { b }
}

/// The greater of two numbers in one instruction; `b` if they do not compare.
#[rule]
pub fn max(a: f32, b: f32) -> f32 {
    if a > b { a } else { b }
}

/// The size of `magnitude` with the sign of `sign`.
#[rule]
pub fn copysign(magnitude: f32, sign: f32) -> f32 {
    f32::from_bits(magnitude.abs().to_bits() | (sign.to_bits() & SIGN_BIT))
}

/// The nearest whole number, ties to even, for `|x|` below 2^22.
#[rule]
pub fn nearest(x: f32) -> f32 {
    (x + ROUNDER) - ROUNDER
}

/// The same angle between -pi and pi.
#[rule]
pub fn wrap_angle(angle: f32) -> f32 {
    if angle.abs() <= PI { angle } else { angle - TAU * nearest(angle * (1.0f32 / TAU)) }
}

/// e^x. The argument is held between -87 and 88, so the result is a normal number.
#[rule]
pub fn exp(x: f32) -> f32 {
    let x = min(max(x, -87.0f32), 88.0f32);
    let rounded = fmadd(x, LOG2_E, ROUNDER);
    let twos = rounded - ROUNDER;
    let r = fmadd(twos, -LN_2_LOW, fmadd(twos, -LN_2_HIGH, x));
    let p = fmadd(1.987_569_1e-4f32, r, 1.398_199_9e-3f32);
    let p = fmadd(p, r, 8.333_452e-3f32);
    let p = fmadd(p, r, 4.166_579_6e-2f32);
    let p = fmadd(p, r, 0.166_666_65f32);
    let p = fmadd(p, r, 0.5f32);
    let p = fmadd(fmadd(p, r, 1.0f32), r, 1.0f32);
    p * f32::from_bits((rounded.to_bits() + 127u32) << 23u32)
}

/// The natural logarithm of a positive normal number. Zero and subnormal numbers give about -88.
#[rule]
pub fn ln(x: f32) -> f32 {
    // Split x into 2^twos * (1 + f), with 1 + f between sqrt(1/2) and sqrt(2).
    // An idle vector lane may hold any bits, and without their sign they cannot overflow.
    let shifted = x.abs().to_bits() + (1.0f32.to_bits() - FRAC_1_SQRT_2.to_bits());
    let twos = f32::from_bits((shifted >> 23u32) | ROUNDER.to_bits()) - (ROUNDER + 127.0f32);
    let f = f32::from_bits((shifted & 0x007f_ffffu32) + FRAC_1_SQRT_2.to_bits()) - 1.0f32;
    let p = fmadd(7.037_683_6e-2f32, f, -0.115_146_1f32);
    let p = fmadd(p, f, 0.116_769_984f32);
    let p = fmadd(p, f, -0.124_201_41f32);
    let p = fmadd(p, f, 0.142_493_23f32);
    let p = fmadd(p, f, -0.166_680_57f32);
    let p = fmadd(p, f, 0.200_007_14f32);
    let p = fmadd(p, f, -0.249_999_94f32);
    let p = fmadd(p, f, 0.333_333_3f32);
    let p = fmadd(p, f, -0.5f32);
    fmadd(twos, LN_2_HIGH, f + fmadd(p, f * f, twos * LN_2_LOW))
}

/// The inverse hyperbolic sine, for `|x|` below 1e19: pseudorapidity from z / r.
#[rule]
pub fn asinh(x: f32) -> f32 {
    let square = x * x;
    let p = fmadd(2.012_200_3e-2f32, square, -4.269_934e-2f32);
    let p = fmadd(p, square, 7.484_759e-2f32);
    let p = fmadd(p, square, -0.166_662_88f32);
    let small = fmadd(p * square, x, x);
    let large = copysign(ln(x.abs() + (square + 1.0f32).sqrt()), x);
    if square < 0.25f32 { small } else { large }
}

/// The azimuth of the point (x, y), between -pi and pi; 0 at the origin.
#[rule]
pub fn atan2(y: f32, x: f32) -> f32 {
    let (short, long) = (min(x.abs(), y.abs()), max(x.abs(), y.abs()));
    // Beyond pi/8, measure from the diagonal.
    let diagonal = short > (SQRT_2 - 1.0f32) * long;
    let above = if diagonal { short - long } else { short };
    let below = if diagonal { short + long } else { max(long, f32::MIN_POSITIVE) };
    let t = above / below;
    let square = t * t;
    let p = fmadd(8.053_744_6e-2f32, square, -0.138_776_85f32);
    let p = fmadd(p, square, 0.199_777_11f32);
    let p = fmadd(p, square, -0.333_329_5f32);
    let reduced = fmadd(p * square, t, t);
    let octant = if diagonal { reduced + FRAC_PI_4 } else { reduced };
    let quadrant = if y.abs() > x.abs() { FRAC_PI_2 - octant } else { octant };
    copysign(if x < 0.0f32 { PI - quadrant } else { quadrant }, y)
}

/// The arcsine; NaN outside -1 to 1.
#[rule]
pub fn asin(x: f32) -> f32 {
    let steep = x.abs() > 0.5f32;
    let square = if steep { 0.5f32 * (1.0f32 - x.abs()) } else { x * x };
    let t = if steep { square.sqrt() } else { x.abs() };
    let p = fmadd(4.216_32e-2f32, square, 2.418_131e-2f32);
    let p = fmadd(p, square, 4.547_002_6e-2f32);
    let p = fmadd(p, square, 7.495_300_5e-2f32);
    let p = fmadd(p, square, 0.166_667_52f32);
    let reduced = fmadd(p * square, t, t);
    copysign(if steep { fmadd(-2.0f32, reduced, FRAC_PI_2) } else { reduced }, x)
}

/// The sine and the cosine, for `|x|` below about 1000.
#[rule]
pub fn sin_cos(x: f32) -> (f32, f32) {
    let rounded = fmadd(x, FRAC_2_PI, ROUNDER);
    let quarters = rounded - ROUNDER;
    let r = fmadd(quarters, 4.371_139e-8f32, fmadd(quarters, -FRAC_PI_2, x));
    let square = r * r;
    let s = fmadd(-1.951_529_6e-4f32, square, 8.332_161e-3f32);
    let s = fmadd(fmadd(s, square, -0.166_666_55f32) * square, r, r);
    let c = fmadd(2.443_315_7e-5f32, square, -1.388_731_6e-3f32);
    let c = fmadd(c, square, 4.166_664_6e-2f32);
    let c = fmadd(fmadd(c, square, -0.5f32), square, 1.0f32);
    let quadrant = rounded.to_bits();
    let odd = (quadrant & 1u32) == 1u32;
    let sine = if odd { c } else { s };
    let cosine = if odd { s } else { c };
    (
        f32::from_bits(sine.to_bits() ^ ((quadrant & 2u32) << 30u32)),
        f32::from_bits(cosine.to_bits() ^ (((quadrant + 1u32) & 2u32) << 30u32)),
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The worst error over `low..high`, in units of the last place of the exact value or of `floor`.
    fn worst(ours: impl Fn(f32) -> f32, exact: impl Fn(f64) -> f64, low: f32, high: f32, floor: f64) -> f64 {
        let error = |step: u32| {
            let x = low + (high - low) * (step as f32 / 50_000.0);
            let want = exact(x.into());
            (f64::from(ours(x)) - want).abs() / (want.abs().max(floor) * f64::from(f32::EPSILON))
        };
        (0..=50_000).map(error).max_by(f64::total_cmp).unwrap()
    }

    #[test]
    fn functions_are_good_to_the_last_places() {
        let errors = [
            worst(exp, f64::exp, -87.0, 88.0, 0.0),
            worst(ln, f64::ln, 0.01, 4.0, 1e-30),
            worst(|x| ln(exp(x)), |x| x, -80.0, 80.0, 1.0),
            worst(asinh, f64::asinh, -3.0, 3.0, 1e-30),
            worst(asinh, f64::asinh, -1e4, 1e4, 1e-30),
            worst(asin, f64::asin, -1.0, 1.0, 1e-30),
            worst(|y| atan2(y, 0.7), |y| y.atan2(0.7f32.into()), -9.0, 9.0, 1e-30),
            worst(|y| atan2(y, -2.0), |y| y.atan2(-2.0), -9.0, 9.0, 1e-30),
            worst(|x| sin_cos(x).0, f64::sin, -50.0, 50.0, 1e-3),
            worst(|x| sin_cos(x).1, f64::cos, -50.0, 50.0, 1e-3),
        ];
        assert!(errors.iter().all(|&error| error < 2.5), "{errors:?}");
    }

    #[test]
    fn special_points_are_exact() {
        assert_eq!([exp(0.0), ln(1.0), atan2(0.0, 0.0), atan2(0.0, -1.0), asin(1.0)], [1.0, 0.0, 0.0, PI, FRAC_PI_2]);
        assert_eq!([wrap_angle(PI), wrap_angle(4.0), wrap_angle(-7.0)], [PI, 4.0 - TAU, TAU - 7.0]);
        assert!(asin(1.5).is_nan());
    }
}
