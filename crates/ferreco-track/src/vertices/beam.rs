//! The line on which an event's collisions lie, as its own tracks show it.

use super::line::{Line, PointFit, dot};
use super::mixture::Crossing;
use ferreco_core::quantile::median;

/// All that is assumed: the collisions are within about 1 mm of the beam spot in x and y. This is its square.
pub const WIDEST_VARIANCE: f64 = 0.01;
/// A track that misses the line by a greater chi-square is of a decay or an interaction.
const MOST_CHI2: f64 = 16.0;
/// The median of a chi-square of one degree of freedom.
const MEDIAN_CHI2: f64 = 0.455;
/// The relative error of a variance that is taken from the median of n squares, times the root of n.
const MEDIAN_ERROR: f64 = 2.33;
/// Each round brings a line that is far off several times closer.
const ROUNDS: usize = 4;

#[derive(Clone, Copy, Debug)]
pub struct Beam {
    /// Its x and y from the beam spot, and 0.
    pub centre: [f64; 3],
    covariance: [[f64; 3]; 3],
    /// That of the collisions about the centre, in x and in y: what the tracks show, and one error more.
    pub variance: f64,
    /// The number of tracks that measured it.
    pub tracks: usize,
}

impl Beam {
    pub fn measure(lines: &[Line]) -> Self {
        let error = MEDIAN_ERROR * median(lines.iter().map(|line| line.dxy.variance)).unwrap_or(0.0)
            / (lines.len() as f64).sqrt();
        // With this much added to their variances, half of the tracks have a chi-square above the median.
        let variance_about = |centre| {
            let excess = |line: &Line| (line.dxy.chi2(centre) / MEDIAN_CHI2 - 1.0) * line.dxy.variance;
            (median(lines.iter().map(excess)).unwrap_or(0.0).max(0.0) + error).min(WIDEST_VARIANCE)
        };
        let centre = [0.0; 3];
        let mut beam = Self { centre, covariance: [centre; 3], variance: variance_about(centre), tracks: lines.len() };
        for _ in 0..ROUNDS {
            let mut fit = PointFit::default();
            (0..3).for_each(|axis| fit.constrain(axis, 0.0, 1.0 / WIDEST_VARIANCE));
            for line in lines {
                // Tukey's biweight, times what the beam's width leaves of the track's precision.
                let closeness = (1.0 - beam.chi2(line) / MOST_CHI2).max(0.0);
                fit.add(&line.dxy, closeness * closeness * line.dxy.variance / (line.dxy.variance + beam.variance));
            }
            (beam.centre, beam.covariance) = fit.solve();
            beam.variance = variance_about(beam.centre);
        }
        beam
    }

    fn chi2(&self, line: &Line) -> f64 {
        let residual = line.dxy.residual(self.centre);
        residual * residual / (line.dxy.variance + self.variance)
    }

    /// Where a track passes the line, unless it misses.
    pub fn crossing(&self, index: usize, line: &Line) -> Option<Crossing> {
        let chi2 = self.chi2(line);
        // A steep track's z depends on where in the beam it began.
        let slopes = [line.dz.slopes[0], line.dz.slopes[1], 0.0];
        let of_beam = self.variance * dot(slopes, slopes) + dot(slopes, self.covariance.map(|row| dot(row, slopes)));
        (chi2 < MOST_CHI2).then(|| Crossing {
            line: index,
            z: line.dz.residual(self.centre) as f32,
            error: (line.dz.variance + of_beam).sqrt() as f32,
            transverse_chi2: chi2 as f32,
            strays: 0.0,
        })
    }
}
