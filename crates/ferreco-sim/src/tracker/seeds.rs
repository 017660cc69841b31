//! Seeds: helices through three or four pixel hits.

use std::ops::Range;

use ferreco_io::Output;

use super::flight::{PIXEL_RESOLUTION_CM, scattering_angle};
use super::layout::PIXEL_MATERIAL;
use crate::columns::Columns;
use crate::helix::{Helix, Vector, difference, radius};
use crate::random::Random;

const LEAST_PT_GEV: f64 = 0.5;
const MOST_DXY_CM: f64 = 0.2;
/// The chance that a particle's last hit is replaced by a stranger's, which lies about this far away.
const WRONG_HIT_CHANCE: f64 = 0.02;
const WRONG_HIT_DISTANCE_CM: f64 = 0.03;
/// The chance that a particle with five hits has a second seed.
const DUPLICATE_CHANCE: f64 = 0.5;
/// The `see_algo` of seeds with four hits and with three.
const QUADRUPLET_STEP: u32 = 4;
const TRIPLET_STEP: u32 = 22;

struct Seed {
    hits: Range<usize>,
    at_beam: Helix,
    at_last_hit: Helix,
    pt_error: f64,
    eta_error: f64,
}

impl Seed {
    fn fit(points: &[Vector], first_hit: usize) -> Self {
        let [first, middle, last] = [0, points.len() / 2, points.len() - 1].map(|index| points[index]);
        let helix = Helix::through(first, middle, last);
        let (inner, outer) = (radius(difference(middle, first)), radius(difference(last, middle)));
        let length = inner + outer;
        let stretch = helix.stretch();
        let [across, along] = PIXEL_RESOLUTION_CM;
        // Both the scattering and the hits' errors look like a kink at the middle hit.
        let scattering = stretch * scattering_angle(PIXEL_MATERIAL * stretch.min(2.0), helix.pt() * stretch, 1.0);
        let blur = across * inner.recip().hypot(outer.recip()).hypot(inner.recip() + outer.recip());
        let last_arc = 2.0 * (helix.curvature * radius(difference(last, first)) / 2.0).asin() / helix.curvature;
        Self {
            hits: first_hit..first_hit + points.len(),
            at_beam: helix.closest_approach().0,
            at_last_hit: helix.advanced(last_arc),
            pt_error: helix.pt() * 2.0 * scattering.hypot(blur) / (length * helix.curvature.abs()),
            // Two layers scatter the chord, and two hits fix it.
            eta_error: (2.0 * (scattering.powi(2) + (along / length).powi(2))).sqrt(),
        }
    }
}

#[derive(Default)]
pub struct Seeds {
    seeds: Vec<Seed>,
    /// The pixel hits that the seeds use, with their particles.
    hits: Vec<(Vector, i32)>,
}

impl Seeds {
    /// Adds the seeds of a particle with these pixel hits.
    pub fn add(&mut self, mut points: Vec<Vector>, particle: i32, random: &mut Random) {
        points.truncate(if random.chance(DUPLICATE_CHANCE) { 5 } else { 4 });
        if points.len() < 3 {
            return;
        }
        let last = points.len() - 1;
        let is_wrong = random.chance(WRONG_HIT_CHANCE);
        if is_wrong {
            points[last] = points[last].map(|coordinate| coordinate + random.normal(WRONG_HIT_DISTANCE_CM));
        }
        let before = self.seeds.len();
        let seeds = points.windows(points.len().min(4)).zip(self.hits.len()..).map(|(hits, at)| Seed::fit(hits, at));
        self.seeds
            .extend(seeds.filter(|seed| seed.at_beam.pt() > LEAST_PT_GEV && seed.at_beam.dxy().abs() < MOST_DXY_CM));
        if self.seeds.len() > before {
            let owner = |index| if is_wrong && index == last { -1 } else { particle };
            self.hits.extend(points.into_iter().enumerate().map(|(index, point)| (point, owner(index))));
        }
    }

    pub fn add_columns(&self, output: &mut Output) {
        Columns::of_event(output, &self.seeds)
            .vector(["see_px", "see_py", "see_pz"], |seed| seed.at_beam.momentum())
            .real("see_dxy", |seed| seed.at_beam.dxy())
            .real("see_dz", |seed| seed.at_beam.position[2])
            .real("see_ptErr", |seed| seed.pt_error)
            .real("see_etaErr", |seed| seed.eta_error)
            .vector(["see_stateTrajGlbX", "see_stateTrajGlbY", "see_stateTrajGlbZ"], |seed| seed.at_last_hit.position)
            .vector(["see_stateTrajGlbPx", "see_stateTrajGlbPy", "see_stateTrajGlbPz"], |seed| {
                seed.at_last_hit.momentum()
            })
            .whole("see_q", |seed| seed.at_beam.curvature.signum() as i32)
            .whole("see_algo", |seed| if seed.hits.len() == 4 { QUADRUPLET_STEP } else { TRIPLET_STEP })
            .lists("see_hitIdx", |seed| seed.hits.clone().map(|hit| hit as i32))
            .lists("see_hitType", |seed| seed.hits.clone().map(|_| 0i32));
        Columns::of_event(output, &self.hits)
            .vector(["pix_x", "pix_y", "pix_z"], |&(point, _)| point)
            .whole("pix_simTrkIdx", |&(_, particle)| particle);
    }
}
