//! The adaptive fit of one vertex in space.

use ferreco_core::math::exp;

use super::Vertex;
use super::beam::{Beam, WIDEST_VARIANCE};
use super::line::{Line, PointFit};

/// A track's weight is halved at this chi-square of two degrees of freedom, which 0.7% of true tracks exceed.
const CUTOFF_CHI2: f64 = 10.0;
/// The cutoff sharpens from step to step, so that a poor start loses no track.
const TEMPERATURES: [f64; 3] = [4.0, 2.0, 1.0];
/// A track of less weight has no vertex.
const LEAST_WEIGHT: f64 = 0.1;

/// A track of a vertex.
#[derive(Clone, Copy, Debug)]
pub struct Member<'a> {
    pub line: &'a Line,
    /// The probability, by its z, that it is of this vertex and no other.
    share: f64,
    /// The same, lowered if it misses the vertex.
    pub weight: f64,
}

impl<'a> Member<'a> {
    pub fn new(line: &'a Line, share: f32) -> Self {
        Self { line, share: share.into(), weight: share.into() }
    }

    fn chi2(&self, point: [f64; 3]) -> f64 {
        self.line.dxy.chi2(point) + self.line.dz.chi2(point)
    }
}

/// Fits the vertex near `z`, and drops the members that it has no use for. A vertex needs two tracks.
#[inline(always)]
pub fn vertex(members: &mut Vec<Member>, z: f32, beam: &Beam, beam_spot: [f32; 3]) -> Option<Vertex> {
    // The beam tells a vertex something new only as far as other tracks measured it.
    let of_others = 1.0 - members.len() as f64 / beam.tracks as f64;
    let of_beam = of_others / beam.variance + 1.0 / WIDEST_VARIANCE;
    let solve = |members: &[Member]| {
        let mut fit = PointFit::default();
        (0..2).for_each(|axis| fit.constrain(axis, beam.centre[axis], of_beam));
        // This only keeps the equations solvable when every weight has vanished.
        fit.constrain(2, z.into(), 1e-6);
        for member in members {
            fit.add(&member.line.dxy, member.weight);
            fit.add(&member.line.dz, member.weight);
        }
        fit.solve()
    };
    for temperature in TEMPERATURES {
        let (point, _) = solve(members);
        for member in members.iter_mut() {
            let excess = (member.chi2(point) - CUTOFF_CHI2) / (2.0 * temperature);
            member.weight = member.share / f64::from(1.0 + exp(excess as f32));
        }
    }
    members.retain(|member| member.weight >= LEAST_WEIGHT);
    let (point, covariance) = solve(members);
    let sum = |term: &dyn Fn(&Member) -> f64| members.iter().map(|member| member.weight * term(member)).sum::<f64>();
    let [x, y] = [0, 1].map(|axis| point[axis] - beam.centre[axis]);
    // Each track measures two numbers and so does the beam, and three are fitted.
    let ndof = 2.0 * (sum(&|_| 1.0) + of_others) - 3.0;
    (members.len() >= 2 && ndof > 0.0).then(|| Vertex {
        position: [0, 1, 2].map(|axis| (point[axis] + f64::from(beam_spot[axis])) as f32),
        covariance: covariance.map(|row| row.map(|entry| entry as f32)),
        chi2: (sum(&|member| member.chi2(point)) + of_beam * (x * x + y * y)) as f32,
        ndof: ndof as f32,
        sum_pt2: sum(&|member| member.line.pt * member.line.pt) as f32,
        tracks: members.len() as u32,
    })
}
