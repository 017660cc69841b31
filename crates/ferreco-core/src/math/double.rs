//! The functions in 64 bits. They fuse nothing, since few graphics drivers promise to do so in this width.

use std::f64::consts::{FRAC_1_SQRT_2, FRAC_2_SQRT_PI, LOG2_E};

use crate::prelude::*;

/// Adding 1.5 * 2^52 rounds to a whole number and leaves it in the low bits.
const ROUNDER: f64 = 6_755_399_441_055_744.0;
const LN_2_HIGH: f64 = 0.693_145_751_953_125;
const LN_2_LOW: f64 = 1.428_606_820_309_417_3e-6;

/// The lesser of two numbers in one instruction; `b` if they do not compare.
#[rule]
pub fn min(a: f64, b: f64) -> f64 {
    if a < b { a } else { b }
}

/// The greater of two numbers in one instruction; `b` if they do not compare.
#[rule]
pub fn max(a: f64, b: f64) -> f64 {
    if a > b { a } else { b }
}

/// `above / below`, or 0 if `below` is 0.
#[rule]
pub fn ratio(above: f64, below: f64) -> f64 {
    let quotient = above / below;
    if below == 0.0f64 { 0.0f64 } else { quotient }
}

/// e^x, good to 1e-14. The argument is held between -700 and 700, so the result is a normal number.
#[rule]
pub fn exp(x: f64) -> f64 {
    let x = min(max(x, -700.0f64), 700.0f64);
    let rounded = x * LOG2_E + ROUNDER;
    let twos = rounded - ROUNDER;
    let r = (x - twos * LN_2_HIGH) - twos * LN_2_LOW;
    // The Pade approximant of order 5.
    let square = r * r;
    let even = (30.0f64 * square + 3360.0f64) * square + 30240.0f64;
    let odd = ((square + 420.0f64) * square + 15120.0f64) * r;
    (even + odd) / (even - odd) * f64::from_bits((rounded.to_bits() + 1023u64) << 52u64)
}

/// The natural logarithm of a positive normal number, good to 1e-13.
#[rule]
pub fn ln(x: f64) -> f64 {
    // Split x into 2^twos * m, with m between sqrt(1/2) and sqrt(2); then ln m = 2 artanh s.
    let shifted = x.abs().to_bits() + (1.0f64.to_bits() - FRAC_1_SQRT_2.to_bits());
    let twos = f64::from_bits((shifted >> 52u64) | ROUNDER.to_bits()) - (ROUNDER + 1023.0f64);
    let m = f64::from_bits((shifted & 0x000f_ffff_ffff_ffffu64) + FRAC_1_SQRT_2.to_bits());
    let s = (m - 1.0f64) / (m + 1.0f64);
    let square = s * s;
    let p = (2.0f64 / 15.0f64) * square + (2.0f64 / 13.0f64);
    let p = p * square + (2.0f64 / 11.0f64);
    let p = p * square + (2.0f64 / 9.0f64);
    let p = p * square + (2.0f64 / 7.0f64);
    let p = p * square + (2.0f64 / 5.0f64);
    let p = p * square + (2.0f64 / 3.0f64);
    twos * LN_2_HIGH + (twos * LN_2_LOW + (p * square + 2.0f64) * s)
}

/// e^(z^2) erfc z, from a Chebyshev interpolation in (z - 3) / (z + 3), evaluated four terms at a time.
#[rule]
fn scaled_erfc(z: f64) -> f64 {
    let inverse = 1.0f64 / (z + 3.0f64);
    let t = (z - 3.0f64) * inverse;
    let square = t * t;
    let fourth = square * square;
    let a = (1.074_006_907_088f64 - 0.883_394_453_146f64 * t)
        + (0.590_228_357_095_4f64 - 0.310_467_263_052_2f64 * t) * square;
    let b = (0.119_527_761_714_8f64 - 2.682_721_829_648e-2f64 * t)
        + (3.033_957_098_617e-3f64 * t - 1.212_422_678_874e-3f64) * square;
    let c = (1.074_311_928_454e-4f64 + 2.967_284_934_064e-5f64 * t) * square
        - (5.482_712_014_264e-4f64 + 2.764_156_367_763e-4f64 * t);
    let d = (2.484_502_940_06e-6f64 + 3.982_483_131_452e-7f64 * t) * square
        - (1.721_866_272_164e-5f64 + 3.886_289_802_195e-6f64 * t);
    (a + fourth * (b + fourth * (c + fourth * (d - fourth * 2.372_778_545_639e-7f64)))) * inverse
}

/// The complementary error function of `z >= 0`, good to 1e-11 of its value up to `z = 26`.
#[rule]
pub fn erfc(z: f64) -> f64 {
    scaled_erfc(z) * exp(-z * z)
}

/// One step of Halley's method towards the `z` at which ln erfc is `target`.
#[rule]
fn refine_root(z: f64, target: f64) -> f64 {
    let scaled = scaled_erfc(z);
    let excess = ln(scaled) - z * z - target;
    let slope = FRAC_2_SQRT_PI / scaled;
    z + excess / (slope + excess * (0.5f64 * slope - z))
}

/// The `z` whose [`erfc`] is `tail`, to 1e-9, for `tail` from 1e-300 to 1.
#[rule]
pub fn inverse_erfc(tail: f64) -> f64 {
    let target = ln(tail);
    let start = (0.25f64 - target).sqrt() - 0.5f64;
    refine_root(refine_root(start, target), target)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn steps(low: f64, high: f64) -> impl Iterator<Item = f64> {
        (0..=5000).map(move |step| low + (high - low) * f64::from(step) / 5000.0)
    }

    #[test]
    fn exp_and_ln_follow_the_standard_ones() {
        for x in steps(-700.0, 700.0).chain(steps(-1.0, 1.0)) {
            assert!((exp(x) / x.exp() - 1.0).abs() < 1e-14, "{x}");
            assert!((ln(x.exp()) - x).abs() < 1e-13 * x.abs().max(1.0), "{x}");
        }
    }

    #[test]
    fn erfc_has_its_tabulated_values_and_an_inverse() {
        let table =
            [(0.0, 1.0), (0.5, 0.479_500_122_186_953), (2.0, 4.677_734_981_047e-3), (10.0, 2.088_487_583_762e-45)];
        for (z, tail) in table {
            assert!((erfc(z) / tail - 1.0).abs() < 1e-11, "{z}");
        }
        for z in steps(0.0, 26.0) {
            assert!((inverse_erfc(erfc(z)) - z).abs() < 1e-9, "{z}");
        }
    }
}
