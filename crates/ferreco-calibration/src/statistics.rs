//! Figures of a sample that a few wild values do not move.

/// The share that lies below the central 68.3%.
const ONE_SIGMA_TAIL: f64 = 0.1585;

/// Values in ascending order. There must be at least one.
pub(crate) struct Sample(Vec<f64>);

impl FromIterator<f64> for Sample {
    fn from_iter<I: IntoIterator<Item = f64>>(values: I) -> Self {
        let mut values = Vec::from_iter(values);
        values.sort_by(f64::total_cmp);
        Self(values)
    }
}

impl Sample {
    /// The value that this share of the sample lies below.
    pub fn quantile(&self, share: f64) -> f64 {
        let rank = share * (self.0.len() - 1) as f64;
        let below = self.0[rank.floor() as usize];
        below + rank.fract() * (self.0[rank.ceil() as usize] - below)
    }

    pub fn median(&self) -> f64 {
        self.quantile(0.5)
    }

    /// Half the central 68.3%: the standard deviation, if the sample is normal.
    pub fn width(&self) -> f64 {
        (self.quantile(1.0 - ONE_SIGMA_TAIL) - self.quantile(ONE_SIGMA_TAIL)) / 2.0
    }

    pub fn range(&self) -> [f64; 2] {
        [self.quantile(0.0), self.quantile(1.0)]
    }

    /// The widest step from one value to the next.
    pub fn widest_gap(&self) -> f64 {
        self.0.windows(2).map(|pair| pair[1] - pair[0]).fold(0.0, f64::max)
    }
}

/// A value with the digits that are worth storing.
pub(crate) fn rounded(value: f64) -> f64 {
    (value * 1e5).round() / 1e5
}
