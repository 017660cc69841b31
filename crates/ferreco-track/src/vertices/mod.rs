//! Primary vertices, found on the host from an event's fitted tracks.
//!
//! 1. `beam` measures where the event's tracks cross the transverse plane, and how widely. So no beam size is assumed,
//!    and the beam spot need only be roughly right.
//! 2. `mixture` explains the tracks' z on that line by the fewest vertices that they call for.
//! 3. `fit` fits each vertex in space to the tracks that it explains best.
//!
//! Vertices compete for tracks by soft weights, and outliers fade out, as in the adaptive fits of R. Frühwirth and
//! W. Waltenberger ("Adaptive Multi-Vertex Fitting", CHEP 2004; with P. Vanlaer, "Adaptive Vertex Fitting", J. Phys. G 34
//! (2007) N343). A track is linear in the vertex's position, as in P. Billoir and S. Qian, Nucl. Instrum. Meth. A 311
//! (1992) 139. The mixture starts with too many components and loses them, as in M. Figueiredo and A. Jain, IEEE Trans.
//! Pattern Anal. Mach. Intell. 24 (2002) 381.
//!
//! Ties go to the earlier track, and to the vertex at the lower z. The work is that of sorting the tracks, and then
//! linear in their number.

mod beam;
mod fit;
mod line;
mod mixture;
#[cfg(test)]
mod tests;

use beam::Beam;
use ferreco_core::Jagged;
use ferreco_core::quantile::median;
use ferreco_core::simd::{Level, dispatch};
use fit::Member;
use line::Line;

use crate::Fitted;

/// A vertex is dropped if its error in z is over this, in cm, and over so many times the event's median. Such a one is
/// made of very forward tracks alone, which are often of several collisions.
const VAGUE_ERROR: f64 = 0.025;
const VAGUE_RATIO: f64 = 5.0;

/// A point where particles collided.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Vertex {
    /// Its x, y and z, in the frame of the hits.
    pub position: [f32; 3],
    /// Their covariance.
    pub covariance: [[f32; 3]; 3],
    /// The sum of its tracks' chi-squares, each times its weight, and of that of the beam.
    pub chi2: f32,
    /// The degrees of freedom, in which each track counts by its weight.
    pub ndof: f32,
    /// The sum of its tracks' squared transverse momenta, each times its weight.
    pub sum_pt2: f32,
    /// The number of its tracks.
    pub tracks: u32,
}

/// The primary vertices of some events.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Vertices {
    /// A row for each event, with the hardest vertex first.
    pub found: Jagged<Vertex>,
    /// For each track, the index of its vertex in that row, or -1.
    pub of_track: Vec<i32>,
    /// For each track, its weight in that vertex's fit, or 0.
    pub weights: Vec<f32>,
}

impl Vertices {
    /// Appends those of an event, whose `tracks` have their impact parameters from the `beam_spot`.
    pub fn push(&mut self, level: Level, tracks: &[Fitted], beam_spot: [f32; 3]) {
        let lines = Vec::from_iter(tracks.iter().enumerate().filter_map(|(index, track)| Line::new(index, track)));
        let beam = Beam::measure(&lines);
        let crossings = Vec::from_iter(lines.iter().enumerate().filter_map(|(index, line)| beam.crossing(index, line)));
        let groups = dispatch!(level, simd => mixture::group(simd, crossings));

        let mut fitted = Vec::new();
        for group in groups {
            let member = |&(line, share): &(usize, f32)| Member::new(&lines[line], share);
            let mut members = Vec::from_iter(group.shares.iter().map(member));
            if let Some(vertex) = dispatch!(level, _simd => fit::vertex(&mut members, group.z, &beam, beam_spot)) {
                fitted.push((vertex, members));
            }
        }
        let variance = |vertex: &Vertex| f64::from(vertex.covariance[2][2]);
        let usual = median(fitted.iter().map(|(vertex, _)| variance(vertex))).unwrap_or(0.0);
        let vaguest = (VAGUE_ERROR * VAGUE_ERROR).max(VAGUE_RATIO * VAGUE_RATIO * usual);
        fitted.retain(|(vertex, _)| variance(vertex) <= vaguest);
        fitted.sort_by(|(a, _), (b, _)| b.sum_pt2.total_cmp(&a.sum_pt2));

        let first = self.of_track.len();
        self.of_track.resize(first + tracks.len(), -1);
        self.weights.resize(first + tracks.len(), 0.0);
        for (index, (_, members)) in (0..).zip(&fitted) {
            for member in members {
                self.of_track[first + member.line.track] = index;
                self.weights[first + member.line.track] = member.weight as f32;
            }
        }
        self.found.push(fitted.into_iter().map(|(vertex, _)| vertex));
    }
}
