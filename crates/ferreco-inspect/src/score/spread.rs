//! The distribution of a quantity, in bounded memory.

use std::collections::BTreeMap;

use serde::Serialize;

/// Dropping this many of a float's last bits leaves steps of 0.1% at most.
const DROPPED_BITS: u32 = 13;
/// The share that lies below the central 68.3%, which for a normal distribution reach one standard deviation.
const ONE_SIGMA_TAIL: f64 = 0.1585;

/// A histogram with bins of equal relative width. It does not depend on the order of its entries.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Spread(BTreeMap<i32, u64>);

/// The centre and width of a [`Spread`], to three significant digits.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Statistics {
    /// The number of entries.
    pub n: u64,
    /// Their median.
    pub median: f64,
    /// Half the interval that holds the central 68.3%: the standard deviation of a normal distribution, blind to tails.
    pub width: f64,
    /// Their mean.
    pub mean: f64,
    /// Their standard deviation, tails included.
    pub std: f64,
}

impl Spread {
    /// Adds a value, unless it is infinite or NaN.
    pub fn add(&mut self, value: f64) {
        let magnitude = value.abs() as f32;
        if magnitude < f32::MAX / 2.0 {
            let bin = ((magnitude.to_bits() + (1 << (DROPPED_BITS - 1))) >> DROPPED_BITS) as i32;
            *self.0.entry(if value < 0.0 { -bin } else { bin }).or_default() += 1;
        }
    }

    pub(super) fn merge(&mut self, other: &Self) {
        other.0.iter().for_each(|(&bin, count)| *self.0.entry(bin).or_default() += count);
    }

    /// Each bin's value and count, ascending.
    fn bins(&self) -> impl Iterator<Item = (f64, f64)> {
        let value = |bin: i32| f64::from(f32::from_bits(bin.unsigned_abs() << DROPPED_BITS)).copysign(bin.into());
        self.0.iter().map(move |(&bin, &count)| (value(bin), count as f64))
    }

    /// The entries in each of `count` bins of this `width`, the first of which starts at `low`.
    pub fn histogram(&self, low: f64, width: f64, count: usize) -> Vec<u64> {
        let mut counts = vec![0; count];
        for (value, entries) in self.bins().filter(|&(value, _)| value >= low) {
            counts.get_mut(((value - low) / width) as usize).into_iter().for_each(|count| *count += entries as u64);
        }
        counts
    }

    /// The statistics, if there are any entries.
    pub fn statistics(&self) -> Option<Statistics> {
        let n: u64 = self.0.values().sum();
        let ranked = |rank: f64| {
            let mut missing = rank;
            self.bins().find_map(|(value, count)| {
                missing -= count;
                (missing < 0.0).then_some(value)
            })
        };
        // Between the two nearest entries, as NumPy's `percentile` has it.
        let quantile = |share: f64| {
            let rank = share * n.checked_sub(1)? as f64;
            let below = ranked(rank.floor())?;
            Some(below + rank.fract() * (ranked(rank.ceil())? - below))
        };
        let average = |term: &dyn Fn(f64) -> f64| self.bins().map(|(x, count)| term(x) * count).sum::<f64>() / n as f64;
        let mean = average(&|x| x);
        let round = |value: f64| format!("{value:.2e}").parse().expect("a printed number can be read");
        Some(Statistics {
            n,
            median: round(quantile(0.5)?),
            width: round((quantile(1.0 - ONE_SIGMA_TAIL)? - quantile(ONE_SIGMA_TAIL)?) / 2.0),
            mean: round(mean),
            std: round(average(&|x| (x - mean).powi(2)).sqrt()),
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_far_tail_moves_the_deviation_but_not_the_width() {
        let mut spread = Spread::default();
        assert_eq!(spread.statistics(), None);
        (-1000..=3000).for_each(|step| spread.add(f64::from(step) / 1000.0));
        spread.add(f64::NAN);
        // Uniform over a length of 4: the width is 0.6827 * 4 / 2, and the deviation 4 / sqrt(12).
        assert_eq!(spread.statistics(), Some(Statistics { n: 4001, median: 1.0, width: 1.37, mean: 1.0, std: 1.15 }));
        spread.add(1000.0);
        assert_eq!(spread.statistics().map(|all| (all.width, all.std)), Some((1.37, 15.8)));
    }
}
