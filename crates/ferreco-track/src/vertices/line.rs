//! A track near the beam, where it is straight: within a millimetre, one of 1 GeV bends by 0.6 µm in 4 T.

use ferreco_core::math::{exp, sin_cos};

use crate::Fitted;

/// A track that misses the beam spot by more, in cm, is of no collision.
const FARTHEST: f32 = 1.0;
/// A track of greater |eta| runs along the beam, and says nothing of z.
const STEEPEST: f32 = 8.0;
/// The chi-square for each degree of freedom beyond which a fit measures no momentum.
const WORST_FIT: f32 = 20.0;
/// No tracker measures to under 0.1 µm, and an error of over 10 cm says nothing.
const ERRORS: std::ops::Range<f32> = 1e-5..10.0;

/// One impact parameter, as a measurement of a point on the track. The point is taken from the beam spot.
#[derive(Clone, Copy, Debug)]
pub struct Impact {
    pub value: f64,
    pub variance: f64,
    /// How the value changes with the point's x, y and z.
    pub slopes: [f64; 3],
}

impl Impact {
    /// How far the track misses a point.
    pub fn residual(&self, [x, y, z]: [f64; 3]) -> f64 {
        self.value - (self.slopes[0] * x + self.slopes[1] * y + self.slopes[2] * z)
    }

    pub fn chi2(&self, point: [f64; 3]) -> f64 {
        let residual = self.residual(point);
        residual * residual / self.variance
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Line {
    /// Its index among the event's tracks.
    pub track: usize,
    pub dxy: Impact,
    pub dz: Impact,
    /// Its transverse momentum, or 0 if that is not measured.
    pub pt: f64,
}

impl Line {
    /// That of a track, unless it has no fit or is far from the beam.
    pub fn new(index: usize, track: &Fitted) -> Option<Self> {
        let has_fit = ERRORS.contains(&track.dxy_error) && ERRORS.contains(&track.dz_error);
        (has_fit && track.dxy.abs() < FARTHEST && track.eta.abs() < STEEPEST).then(|| {
            let [sin, cos] = <[f32; 2]>::from(sin_cos(track.phi)).map(f64::from);
            let growth = f64::from(exp(track.eta));
            let sinh_eta = (growth - 1.0 / growth) / 2.0;
            let impact = |value: f32, error: f32, slopes| Impact {
                value: value.into(),
                variance: f64::from(error * error),
                slopes,
            };
            // Neither a curvature within two errors of zero nor hits on no helix may decide the hardest vertex.
            let has_momentum = 2.0 * track.pt_error < track.pt && track.chi2 < WORST_FIT * (track.ndof + 1) as f32;
            Self {
                track: index,
                dxy: impact(track.dxy, track.dxy_error, [-sin, cos, 0.0]),
                dz: impact(track.dz, track.dz_error, [-cos * sinh_eta, -sin * sinh_eta, 1.0]),
                pt: if has_momentum { track.pt.into() } else { 0.0 },
            }
        })
    }
}

/// The normal equations of a weighted least-squares fit of a point.
#[derive(Clone, Copy, Debug, Default)]
pub struct PointFit {
    information: [[f64; 3]; 3],
    moments: [f64; 3],
}

impl PointFit {
    pub fn add(&mut self, impact: &Impact, weight: f64) {
        let scale = weight / impact.variance;
        for (row, slope) in impact.slopes.into_iter().enumerate() {
            self.moments[row] += scale * slope * impact.value;
            for (entry, other) in self.information[row].iter_mut().zip(impact.slopes) {
                *entry += scale * (slope * other);
            }
        }
    }

    /// Adds a direct measurement of one coordinate.
    pub fn constrain(&mut self, axis: usize, value: f64, information: f64) {
        self.information[axis][axis] += information;
        self.moments[axis] += information * value;
    }

    /// The point and its covariance.
    pub fn solve(&self) -> ([f64; 3], [[f64; 3]; 3]) {
        let entry = |row: usize, column: usize| self.information[row % 3][column % 3];
        let cofactor =
            |i: usize, j: usize| entry(i + 1, j + 1) * entry(i + 2, j + 2) - entry(i + 1, j + 2) * entry(i + 2, j + 1);
        let determinant = dot(self.information[0], [0, 1, 2].map(|j| cofactor(0, j)));
        let covariance = [0, 1, 2].map(|i| [0, 1, 2].map(|j| cofactor(i, j) / determinant));
        (covariance.map(|row| dot(row, self.moments)), covariance)
    }
}

pub fn dot(a: [f64; 3], b: [f64; 3]) -> f64 {
    a[0] * b[0] + a[1] * b[1] + a[2] * b[2]
}
