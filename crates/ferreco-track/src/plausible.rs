//! What an event's seeds or tracks, taken together, say about the things that a run assumes.

use ferreco_core::quantile::median;
use std::cmp::Ordering;
use std::collections::BTreeSet;
use std::ops::Range;

use ferreco_core::{Argument, GEV_PER_TESLA_CM, Invalid};

use crate::geometry::HIGHLAND_GEV;
use crate::{Config, Event, Fitted, SeedColumns};

/// One particle often makes up to four seeds, and they may all be wrong together. Fewer than this show nothing.
pub const ENOUGH_SEEDS: usize = 5;
/// By how much a field may differ from the seeds'. In CMS's pixel detector it varies by 1%, and a beam spot that is a
/// millimetre off moves a seed's estimate by as much.
const FIELD_TOLERANCE: f64 = 0.04;
/// A seed that turns by a smaller angle measures no field: momenta are often stored with only four or five digits.
const LEAST_TURN: f64 = 5e-3;
/// The median of so many residuals is good to a quarter of itself at the lower number, and more than the upper one add
/// nothing.
const RESIDUALS: Range<usize> = 24..128;
/// The median size of a normal residual is 0.67 standard deviations. This is three times that.
const LARGEST_MEDIAN_PULL: f64 = 2.0;
/// A seed's last state lies on the sensor of its last hit, so the two differ by the hit's error: far less than this, in cm.
const LAST_HIT_DISTANCE: f64 = 1.0;
/// With the right material, the median of so many tracks' chi-squares for each degree of freedom is 0.95 ± 0.1, or less.
const ENOUGH_TRACKS: usize = 30;
const LARGEST_MEDIAN_CHI2: f32 = 1.7;
/// Hits that miss their track by ten standard deviations on average are not one particle's. A finder may propose a few such.
const ABSURD_CHI2: f32 = 100.0;
const ENOUGH_ABSURD_TRACKS: usize = 10;

impl SeedColumns<'_> {
    /// About so many usable seeds at `most`, from all over the list, that are `suitable` and share no hit. A particle with
    /// a delta ray can make dozens of seeds, which are wrong together and must count as one.
    pub(crate) fn unrelated(&self, config: &Config, most: usize, suitable: impl Fn(usize) -> bool) -> Vec<usize> {
        let mut taken = BTreeSet::new();
        let mut seeds = Vec::new();
        for seed in (0..self.count()).step_by((self.count() / most).max(1)) {
            if self.is_usable(seed, config) && suitable(seed) && !self.hits_of(seed).any(|hit| taken.contains(&hit)) {
                taken.extend(self.hits_of(seed));
                seeds.push(seed);
            }
        }
        seeds
    }
}

impl Event<'_> {
    /// Refuses an event that has `least` seeds or more, of which none can be used.
    pub fn check_seeds_are_left(&self, least: usize) -> Result<(), Invalid> {
        let seeds = self.seeds;
        let count = seeds.count();
        if count < least || self.usable_seeds(1).next().is_some() {
            return Ok(());
        }
        let wanted = (0..count).filter(|&seed| seeds.is_wanted(seed, self.config)).count();
        match seeds.algo {
            _ if wanted >= ENOUGH_SEEDS => Err(Invalid::column(
                "see_q",
                format_args!("no seed is left: each of {wanted} has no charge, no momentum or under three hits"),
            )),
            Some(steps) if wanted == 0 => {
                let steps = Vec::from_iter(BTreeSet::from_iter(steps).into_iter().take(8));
                let wanted = &self.config.seed_algos;
                let problem =
                    format_args!("all {count} seeds are of other steps, {steps:?}, than `seed_algos`, {wanted:?}");
                Err(Invalid::column("see_algo", problem)
                    .advise("to use every step", Argument::key("seed_algos", "[]"))
                    .advise("to choose some", Argument::key("seed_algos", "STEPS")))
            }
            _ => Ok(()),
        }
    }

    /// The field that the seeds show, if three quarters of them lie on one side of the configured one.
    pub fn contrary_field(&self) -> Option<f64> {
        let field = self.config.field_tesla;
        let tolerance = FIELD_TOLERANCE * field.abs();
        // Nearly every event is settled by a few seeds from all over its list, if three agree and none differs.
        let few = self.usable_seeds((self.seeds.count() / 4).max(1)).filter_map(|seed| self.field_of(seed));
        let agreeing = few.map(|own| (own - field).abs() <= tolerance).try_fold(0, |sum, fits| fits.then_some(sum + 1));
        if agreeing >= Some(3) {
            return None;
        }
        let mut fields = Vec::from_iter(self.usable_seeds(1).filter_map(|seed| self.field_of(seed)));
        if fields.len() < ENOUGH_SEEDS {
            return None;
        }
        fields.sort_by(f64::total_cmp);
        let [low, middle, high] = [1, 2, 3].map(|quarter| fields[quarter * fields.len() / 4]);
        (low > field + tolerance || high < field - tolerance).then_some(middle)
    }

    /// For each usable seed: whether it shows a lower field than the configured one, the same, a higher one, or none.
    pub fn field_verdicts(&self) -> impl Iterator<Item = Option<Ordering>> {
        let field = self.config.field_tesla;
        let verdict = move |own: f64| {
            if (own - field).abs() <= FIELD_TOLERANCE * field.abs() { Ordering::Equal } else { own.total_cmp(&field) }
        };
        self.usable_seeds(1).map(move |seed| self.field_of(seed).map(verdict))
    }

    /// Refuses pixel hits if no seed ends at its last one, as when they are in mm or belong to another event.
    pub fn check_pixel_hits(&self) -> Result<(), Invalid> {
        let Some(pixels) = self.pixel_hits else { return Ok(()) };
        let mut nearest = None;
        for seed in self.usable_seeds(1) {
            let Some((hit, false)) = self.seeds.hits_of(seed).last() else { continue };
            let [hit, state] = [pixels.at(hit as usize), self.seeds.last_position.at(seed)];
            let [dx, dy, dz] = [0, 1, 2].map(|axis| f64::from(hit[axis] - state[axis]));
            let distance = length(length(dx, dy), dz);
            if distance <= LAST_HIT_DISTANCE {
                return Ok(());
            }
            nearest = Some(distance.min(nearest.unwrap_or(distance)));
        }
        let Some(nearest) = nearest else { return Ok(()) };
        let problem = format_args!(
            "each seed's last hit is at least {nearest:.1} cm from its `see_stateTrajGlbX`, `Y` and `Z`: both must be in cm"
        );
        Err(Invalid::column("pix_x", problem))
    }

    /// How many times further the seeds' pixel hits lie from their helices than the configured resolution and
    /// material explain, if that is beyond doubt.
    pub fn excess_pixel_scatter(&self) -> Option<f64> {
        let has_four_pixels =
            |seed| self.seeds.hits.row(seed).len() >= 4 && self.seeds.hits_of(seed).all(|(_, is_outer)| !is_outer);
        let seeds = self.seeds.unrelated(self.config, RESIDUALS.end, has_four_pixels);
        let pulls = Vec::from_iter(seeds.into_iter().filter_map(|seed| self.pulls_of(seed)));
        if pulls.len() < RESIDUALS.start {
            return None;
        }
        let size = |axis: usize| median(pulls.iter().map(|pull| pull[axis].abs()));
        let worse = size(0)?.max(size(1)?);
        (worse > LARGEST_MEDIAN_PULL).then_some(3.0 * worse / LARGEST_MEDIAN_PULL)
    }

    /// The usable seeds among those that are `spacing` apart in the input.
    fn usable_seeds(&self, spacing: usize) -> impl Iterator<Item = usize> {
        (0..self.seeds.count()).step_by(spacing).filter(|&seed| self.seeds.is_usable(seed, self.config))
    }

    /// The field that a seed shows, unless it turns too little. In a uniform field, a momentum changes by charge times
    /// field times the chord travelled, at right angles to it.
    fn field_of(&self, seed: usize) -> Option<f64> {
        let SeedColumns { momentum, last_momentum, last_position, dxy, charge, .. } = &self.seeds;
        let [px, py, _] = momentum.at(seed).map(f64::from);
        let [last_px, last_py, _] = last_momentum.at(seed).map(f64::from);
        let [last_x, last_y, _] = last_position.at(seed).map(f64::from);
        let [beam_x, beam_y, _] = self.beam_spot().map(f64::from);
        let pt = length(px, py);
        let left = f64::from(dxy[seed]) / pt;
        let chord_x = last_x - beam_x + left * py;
        let chord_y = last_y - beam_y - left * px;
        let chord = length(chord_x, chord_y);
        let kick = ((last_px - px) * chord_y - (last_py - py) * chord_x) / chord;
        let kick_per_tesla = GEV_PER_TESLA_CM * chord * f64::from(charge[seed].signum());
        let turn = kick.abs().max((kick_per_tesla * self.config.field_tesla).abs()) / pt;
        (turn > LEAST_TURN && chord > 0.0).then(|| kick / kick_per_tesla)
    }

    /// How far a seed's second hit lies from the helix through its first, third and last, in standard deviations: in
    /// the bending plane, and out of it.
    fn pulls_of(&self, seed: usize) -> Option<[f64; 2]> {
        let pixels = self.pixel_hits?;
        let hits = self.seeds.hits.row(seed);
        let [a, b, c, d] = [0, 1, 2, hits.len() - 1].map(|hit| pixels.at(hits[hit] as usize).map(f64::from));
        let chord = |p: [f64; 3], q: [f64; 3]| length(q[0] - p[0], q[1] - p[1]);
        let curvature = |p: [f64; 3], q: [f64; 3], r: [f64; 3]| {
            let twice_area = (q[0] - p[0]) * (r[1] - q[1]) - (q[1] - p[1]) * (r[0] - q[0]);
            2.0 * twice_area / (chord(p, q) * chord(q, r) * chord(p, r))
        };
        let (inner, outer) = (chord(a, b), chord(b, c));
        let across = 0.5 * inner * outer * (curvature(a, b, c) - curvature(a, c, d));
        let [px, py, pz] = self.seeds.momentum.at(seed).map(f64::from);
        let pt = length(px, py);
        let cosh_eta = length(pt, pz) / pt;
        let along = (b[2] - (a[2] * outer + c[2] * inner) / (inner + outer)) / cosh_eta;

        let fit = &self.config.fit;
        let material = fit.pixel_material + fit.services_per_cm * outer * cosh_eta;
        let scattering = HIGHLAND_GEV / pt * material.sqrt() * inner * outer / (inner + outer);
        // The hits on either side add half of a hit's variance, or a little more.
        let sigma = |resolution: f64| length(1.3 * resolution, scattering);
        let pulls = [across / sigma(fit.pixel_resolution[0]), along / sigma(fit.pixel_resolution[1])];
        pulls.iter().all(|pull| pull.is_finite()).then_some(pulls)
    }
}

/// The median chi-square for each degree of freedom of an event's tracks, if they scatter beyond doubt more than the
/// material and the errors of their hits explain.
pub fn excess_track_scatter(tracks: &[Fitted]) -> Option<f32> {
    let fitted = tracks.iter().filter(|track| track.ndof > 0);
    let ratios = Vec::from_iter(fitted.map(|track| track.chi2 / track.ndof as f32));
    (ratios.len() >= ENOUGH_TRACKS).then(|| median(ratios))?.filter(|&usual| usual > LARGEST_MEDIAN_CHI2)
}

/// Whether an event has many given tracks, and nine in ten lie on no helix at all, as when they belong to other events.
pub fn lie_on_no_helices(tracks: &[Fitted]) -> bool {
    let fitted = tracks.iter().filter(|track| track.ndof > 0);
    let absurd = fitted.clone().filter(|track| track.chi2 > ABSURD_CHI2 * track.ndof as f32).count();
    absurd >= ENOUGH_ABSURD_TRACKS && 10 * absurd >= 9 * fitted.count()
}

/// `hypot` is not the same on every machine, and a refusal must be.
pub(crate) fn length(x: f64, y: f64) -> f64 {
    (x * x + y * y).sqrt()
}
