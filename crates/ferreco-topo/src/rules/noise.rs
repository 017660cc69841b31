//! The noise of a Tile cell, whose distribution is the sum of two Gaussians.

use std::f64::consts::{FRAC_1_SQRT_2, SQRT_2};

use ferreco_core::math::double::{erfc, inverse_erfc};
use ferreco_core::math::{max, min};
use ferreco_core::prelude::*;

use super::Parameters;
use super::cell::usable_noise;

/// Beyond this significance only the wider Gaussian counts, and below the next only the narrower one.
const FAR_TAIL: f32 = 7.5;
const NEAR_PEAK: f32 = 0.9;

#[rule(device)]
#[derive(Debug, Default)]
pub struct Gaussians {
    pub sigma1: f32,
    pub sigma2: f32,
    /// The second amplitude over the first.
    pub ratio: f32,
    pub pileup: f32,
}

/// Where a gain stands in tables of so many `gains`. Only a cell with one noise for all gains can have a higher one.
#[rule]
pub fn gain_place(gain: u32, gains: u32) -> usize {
    (if gain < gains { gain } else { gains - 1u32 }) as usize
}

#[rule]
pub fn in_quadrature(electronic: f32, pileup: f32, luminosity: f32) -> f32 {
    (electronic * electronic + pileup * pileup * luminosity).sqrt()
}

/// The significance at which one Gaussian has the tail that the two have at `x1` and `x2` of their widths.
#[rule]
fn equivalent_significance(x1: f32, x2: f32, of: Gaussians) -> f32 {
    let (area1, area2) = (of.sigma1 as f64, of.ratio as f64 * of.sigma2 as f64);
    let tails = area1 * erfc(x1 as f64 * FRAC_1_SQRT_2) + area2 * erfc(x2 as f64 * FRAC_1_SQRT_2);
    let mixed = (SQRT_2 * inverse_erfc(tails / (area1 + area2))) as f32;
    let near = if max(x1, x2) < NEAR_PEAK { max(x1, x2) } else { mixed };
    if min(x1, x2) > FAR_TAIL { min(x1, x2) } else { near }
}

/// The total noise, which depends on the energy.
#[rule]
pub fn two_gaussian_noise(energy: f32, of: Gaussians, with: Parameters) -> f32 {
    let size = energy.abs();
    let (x1, x2) = (size / of.sigma1, size / of.sigma2);
    let of_both = equivalent_significance(x1, x2, of);
    let with_first = if (of.ratio == 0.0f32) | (of.sigma2 == 0.0f32) { x1 } else { of_both };
    let significance = if of.sigma1 == 0.0f32 { x2 } else { with_first };
    let width = size / significance;
    let has_width = (size > 0.0f32) & (max(of.sigma1, of.sigma2) > 0.0f32) & (significance > 0.0f32);
    let electronic = if has_width { width } else { 0.0f32 };
    let quadratic = in_quadrature(electronic, of.pileup, with.luminosity);
    usable_noise(if with.linear_pileup { electronic + of.pileup * with.luminosity } else { quadratic })
}
