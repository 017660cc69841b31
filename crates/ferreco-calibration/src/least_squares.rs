//! Weighted least squares, with each unknown pulled towards 0 with a width of 1.
//!
//! It is our own because a library's solver picks its order of summation by the processor.

/// The normal equations. The matrix is its lower triangle.
pub(crate) struct LeastSquares {
    matrix: Vec<Vec<f64>>,
    right: Vec<f64>,
}

/// The unknowns that a measurement depends on, in ascending order, each with its coefficient.
pub(crate) type Row = Vec<(usize, f64)>;

pub(crate) fn predict(row: &Row, unknowns: &[f64]) -> f64 {
    row.iter().map(|&(index, coefficient)| coefficient * unknowns[index]).sum()
}

fn dot(a: &[f64], b: &[f64]) -> f64 {
    a.iter().zip(b).map(|(a, b)| a * b).sum()
}

impl LeastSquares {
    pub fn new(unknowns: usize) -> Self {
        let pull = |row: usize| (0..=row).map(|column| f64::from(column == row)).collect();
        Self { matrix: (0..unknowns).map(pull).collect(), right: vec![0.0; unknowns] }
    }

    /// Adds a measured `value`, whose `weight` is one over its variance.
    pub fn add(&mut self, row: &Row, value: f64, weight: f64) {
        for (place, &(index, coefficient)) in row.iter().enumerate() {
            let weighted = weight * coefficient;
            self.right[index] += weighted * value;
            let line = &mut self.matrix[index];
            for &(other, its) in &row[..=place] {
                line[other] += weighted * its;
            }
        }
    }

    /// The best values, by Cholesky's factorisation.
    pub fn solve(self) -> Vec<f64> {
        let Self { matrix: mut factor, right: mut solution } = self;
        for row in 0..factor.len() {
            let (above, rest) = factor.split_at_mut(row);
            let line = &mut rest[0];
            for (column, other) in above.iter().enumerate() {
                line[column] = (line[column] - dot(&line[..column], other)) / other[column];
            }
            // The pull makes every pivot at least 1, but for rounding.
            line[row] = (line[row] - dot(&line[..row], &line[..row])).max(1.0).sqrt();
            solution[row] = (solution[row] - dot(&line[..row], &solution)) / line[row];
        }
        for (row, line) in factor.iter().enumerate().rev() {
            solution[row] /= line[row];
            for column in 0..row {
                solution[column] -= line[column] * solution[row];
            }
        }
        solution
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn two_measurements_and_the_pull_settle_two_unknowns() {
        let mut fit = LeastSquares::new(3);
        fit.add(&vec![(0, 1.0), (2, 1.0)], 4.0, 1.0);
        fit.add(&vec![(2, 1.0)], 3.0, 2.0);
        // 2a + c = 4 and a + 4c = 10.
        let solution = fit.solve();
        assert!(solution.iter().zip([6.0 / 7.0, 0.0, 16.0 / 7.0]).all(|(got, want)| (got - want).abs() < 1e-12));
    }
}
