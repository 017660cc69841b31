//! Where an event's seeds or tracks show the beam to be, if that is clearly not the origin.

use ferreco_core::quantile::{median, quartile};

use crate::plausible::length;
use crate::{Config, Fitted, SeedColumns};

/// Lines whose median distance from the origin is less, in cm, contradict nothing. A beam that is 0.1 mm off gives
/// this, and that is within the resolution of soft tracks.
const NEAR: f64 = 0.007;
/// The same along the beam, where only the seeds can tell.
const NEAR_IN_Z: f64 = 0.1;
/// More lines than this add nothing.
const MOST_LINES: usize = 128;
/// A seed's two states fix the point that its `see_dxy` is measured from, wherever the particle was made. So few seeds
/// are enough, if three quarters of them pass this many times closer to one point than the median does to the origin. A
/// point can be put on two of eight lines, and each of the five more that must fit has a chance of about 1 in 20.
const ENOUGH_SEEDS: usize = 8;
const SEEDS_CLOSER: f64 = 10.0;
/// Tracks may come from a decay, but not half of so many, from one point and in all directions.
const ENOUGH_TRACKS: usize = 30;
const TRACKS_CLOSER: f64 = 2.5;
/// No collision is more of the beam's widths from its centre.
const BEAM_SIGMAS: f64 = 4.0;
/// A track with a larger error of `dxy`, in cm, has no hits near the beam.
const LARGEST_ERROR: f32 = 0.03;
/// Lines fix a point if the mean squared sine of their angles to every axis is at least about this. It is 0.5 if they
/// are spread evenly.
const LEAST_SPREAD: f64 = 0.1;

/// A line in the transverse plane: the points whose product with its unit `normal` is its `distance`.
#[derive(Clone, Copy)]
struct Line {
    normal: [f64; 2],
    distance: f64,
}

impl Line {
    fn miss(self, [x, y]: [f64; 2]) -> f64 {
        (self.distance - x * self.normal[0] - y * self.normal[1]).abs()
    }
}

/// The point with the least sum of distances to some lines, which a minority of strays does not move.
fn crossing(lines: &[Line]) -> Option<[f64; 2]> {
    let mut point = [0.0; 2];
    for pass in 0..20 {
        let mut sums = [0.0; 5];
        for line in lines {
            let weight = if pass == 0 { 1.0 / lines.len() as f64 } else { 1.0 / line.miss(point).max(1e-4) };
            let [x, y] = line.normal;
            let terms = [x * x, x * y, y * y, x * line.distance, y * line.distance];
            sums = std::array::from_fn(|term| sums[term] + weight * terms[term]);
        }
        let [xx, xy, yy, along_x, along_y] = sums;
        let determinant = xx * yy - xy * xy;
        if pass == 0 && determinant < LEAST_SPREAD * (1.0 - LEAST_SPREAD) {
            return None;
        }
        point = [(yy * along_x - xy * along_y) / determinant, (xx * along_y - xy * along_x) / determinant];
    }
    Some(point)
}

/// The point that so many `quarters` of the lines pass so many times `closer` than their median passes the origin, unless
/// that is `near` enough.
fn other_point(lines: &[Line], quarters: usize, closer: f64, near: f64) -> Option<[f64; 2]> {
    let from_origin = median(lines.iter().map(|line| line.distance.abs()))?;
    let point = (from_origin > near).then(|| crossing(lines))??;
    (closer * quartile(lines.iter().map(|line| line.miss(point)), quarters)? < from_origin).then_some(point)
}

/// The x and y of the point that the tracks of an event come from, if it is not that of their `dxy`.
pub fn beam_of_tracks(tracks: &[Fitted], config: &Config) -> Option<[f64; 2]> {
    let precise = || tracks.iter().filter(|track| track.pt > 0.0 && track.dxy_error < LARGEST_ERROR);
    let count = precise().count();
    let line = |track: &Fitted| {
        let (sin, cos) = ferreco_core::math::sin_cos(track.phi);
        Line { normal: [-sin, cos].map(f64::from), distance: track.dxy.into() }
    };
    let lines =
        (count >= ENOUGH_TRACKS).then(|| Vec::from_iter(precise().step_by(count.div_ceil(MOST_LINES)).map(line)))?;
    // Without pile-up, the tracks show their one collision, which may be anywhere in the beam.
    other_point(&lines, 2, TRACKS_CLOSER, NEAR.max(BEAM_SIGMAS * config.beam_size[0].max(config.beam_size[1])))
}

impl SeedColumns<'_> {
    /// The point that the seeds' impact parameters are measured from, if it is not the origin.
    pub fn contrary_beam_spot(&self, config: &Config) -> Option<[f64; 3]> {
        // Nearly every event is settled by a few seeds from all over its list.
        let few = (0..self.count()).step_by((self.count() / 4).max(1)).filter(|&seed| self.is_usable(seed, config));
        let agrees = |seed| self.line_of(seed).distance.abs() < NEAR && self.z_of(seed, [0.0; 2]).abs() < NEAR_IN_Z;
        if few.map(agrees).try_fold(0, |sum, agrees| agrees.then_some(sum + 1)) >= Some(3) {
            return None;
        }
        let mut seeds = self.unrelated(config, MOST_LINES, |_| true);
        seeds.retain(|&seed| self.line_of(seed).distance.is_finite());
        if seeds.len() < ENOUGH_SEEDS {
            return None;
        }
        let across = other_point(&Vec::from_iter(seeds.iter().map(|&seed| self.line_of(seed))), 3, SEEDS_CLOSER, NEAR);
        let [x, y] = across.unwrap_or_default();
        let zs = || seeds.iter().map(|&seed| self.z_of(seed, [x, y]));
        let z = median(zs())?;
        let is_along = z.abs() > NEAR_IN_Z.max(SEEDS_CLOSER * quartile(zs().map(|own| (own - z).abs()), 3)?);
        (across.is_some() || is_along).then_some([x, y, z])
    }

    /// The way from a seed's closest approach to its last hit if the beam is at the origin, and the mean of its unit
    /// directions at the two.
    fn chord_of(&self, seed: usize) -> [[f64; 2]; 2] {
        let [first, last] = [self.momentum, self.last_momentum].map(|momentum| {
            let [px, py, _] = momentum.at(seed).map(f64::from);
            [px, py].map(|part| part / length(px, py))
        });
        let [x, y, _] = self.last_position.at(seed).map(f64::from);
        let dxy = f64::from(self.dxy[seed]);
        [[x + dxy * first[1], y - dxy * first[0]], [0, 1].map(|axis| 0.5 * (first[axis] + last[axis]))]
    }

    /// The line that a seed puts the beam spot on. In any field, a circle's chord has the mean of its ends' directions.
    fn line_of(&self, seed: usize) -> Line {
        let [[x, y], [along_x, along_y]] = self.chord_of(seed);
        let normal = [-along_y, along_x].map(|part| part / length(along_x, along_y));
        Line { normal, distance: x * normal[0] + y * normal[1] }
    }

    /// The z that a seed gives a `beam` with this x and y.
    fn z_of(&self, seed: usize, beam: [f64; 2]) -> f64 {
        let [[x, y], [along_x, along_y]] = self.chord_of(seed);
        // An angle over its sine is close to 3 / (2 + its cosine).
        let arc = length(x - beam[0], y - beam[1]) * 3.0 / (2.0 + length(along_x, along_y));
        let [px, py, pz] = self.momentum.at(seed).map(f64::from);
        f64::from(self.last_position.z[seed]) - f64::from(self.dz[seed]) - arc * pz / length(px, py)
    }
}
