//! Functions that are linear between knots, and constant beyond the outermost.

use serde::{Deserialize, Serialize};

/// At least one position, in ascending order.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "Vec<f64>")]
pub(crate) struct Knots(Vec<f64>);

/// The two knots round a value, and the share of each.
pub(crate) type Between = [(usize, f64); 2];

impl TryFrom<Vec<f64>> for Knots {
    type Error = &'static str;

    fn try_from(positions: Vec<f64>) -> Result<Self, Self::Error> {
        let are_finite = !positions.is_empty() && positions.iter().all(|position| position.is_finite());
        (are_finite && positions.is_sorted_by(|a, b| a < b)).then_some(Self(positions)).ok_or("knots must ascend")
    }
}

impl Knots {
    /// Knots at these positions, which must not descend. Repeats are dropped.
    pub fn at(positions: impl IntoIterator<Item = f64>) -> Self {
        let mut positions = Vec::from_iter(positions.into_iter().map(crate::statistics::rounded));
        positions.dedup();
        Self(positions)
    }

    /// Knots that cut a range into so many equal steps. With no steps there is only its start.
    pub fn evenly([low, high]: [f64; 2], steps: usize) -> Self {
        Self::at((0..=steps).map(|step| low + (high - low) * step as f64 / steps.max(1) as f64))
    }

    pub fn count(&self) -> usize {
        self.0.len()
    }

    pub fn between(&self, value: f64) -> Between {
        let above = self.0.partition_point(|&knot| knot <= value);
        if above == 0 || above == self.count() {
            let nearest = above.saturating_sub(1);
            return [(nearest, 1.0), (nearest, 0.0)];
        }
        let share = (value - self.0[above - 1]) / (self.0[above] - self.0[above - 1]);
        [(above - 1, 1.0 - share), (above, share)]
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_value_is_shared_by_its_two_knots() {
        let knots = Knots::evenly([0.0, 4.0], 2);
        assert_eq!(knots.between(2.5), [(1, 0.75), (2, 0.25)]);
        assert_eq!(knots.between(-1.0), [(0, 1.0), (0, 0.0)]);
        assert_eq!(knots.between(4.0), [(2, 1.0), (2, 0.0)]);
    }
}
