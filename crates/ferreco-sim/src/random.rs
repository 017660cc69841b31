use std::f64::consts::PI;

use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};
use rand_distr::{Exp1, Gamma, Poisson, StandardNormal};

/// The random numbers of one event.
pub struct Random(Xoshiro256PlusPlus);

impl Random {
    pub fn new(seed: u64, event: u64) -> Self {
        let start: u64 = Xoshiro256PlusPlus::seed_from_u64(seed).random();
        Self(Xoshiro256PlusPlus::seed_from_u64(start.wrapping_add(event)))
    }

    pub fn uniform(&mut self, low: f64, high: f64) -> f64 {
        low + (high - low) * self.0.random::<f64>()
    }

    pub fn within(&mut self, limit: f64) -> f64 {
        self.uniform(-limit, limit)
    }

    pub fn azimuth(&mut self) -> f64 {
        self.within(PI)
    }

    pub fn index(&mut self, count: usize) -> usize {
        self.0.random_range(0..count)
    }

    pub fn chance(&mut self, probability: f64) -> bool {
        self.0.random::<f64>() < probability
    }

    pub fn sign(&mut self) -> i32 {
        if self.chance(0.5) { 1 } else { -1 }
    }

    pub fn normal(&mut self, sigma: f64) -> f64 {
        sigma * self.0.sample::<f64, _>(StandardNormal)
    }

    pub fn exponential(&mut self, mean: f64) -> f64 {
        mean * self.0.sample::<f64, _>(Exp1)
    }

    pub fn gamma(&mut self, shape: f64, scale: f64) -> f64 {
        self.0.sample(Gamma::new(shape, scale).expect("shape and scale are positive"))
    }

    /// A positive factor with a mean of 1 and this standard deviation.
    pub fn factor(&mut self, sigma: f64) -> f64 {
        self.gamma(sigma.powi(-2), sigma * sigma)
    }

    pub fn poisson(&mut self, mean: f64) -> usize {
        Poisson::new(mean).map_or(0, |poisson| self.0.sample(poisson) as usize)
    }
}
