//! The columns of an event's seeds, and their checks.

use ferreco_core::simd::prefetch;
use ferreco_core::{Invalid, JaggedRef};

use super::XyzColumns;
use crate::Config;
use crate::geometry::LONGEST;

/// No component of a seed's momentum, in GeV, and none of its errors, is larger. The square of this still fits an f32.
const HARDEST: f32 = 1e12;
/// A seed of lower transverse momentum, in GeV, comes from a failed fit.
const SOFTEST: f32 = 1e-6;

/// The seeds of an event, as the `see_*` columns give them. The default is no seeds.
#[derive(Clone, Copy, Debug, Default)]
pub struct SeedColumns<'a> {
    /// The momentum at the closest approach to the beam.
    pub momentum: XyzColumns<'a>,
    /// The transverse impact parameter, from the beam spot.
    pub dxy: &'a [f32],
    /// The longitudinal impact parameter, from the beam spot.
    pub dz: &'a [f32],
    /// The error of the transverse momentum.
    pub pt_error: &'a [f32],
    /// The error of the pseudorapidity.
    pub eta_error: &'a [f32],
    /// The position at the last hit.
    pub last_position: XyzColumns<'a>,
    /// The momentum at the last hit.
    pub last_momentum: XyzColumns<'a>,
    /// The charge.
    pub charge: &'a [i32],
    /// The tracking step that made each seed.
    pub algo: Option<&'a [u32]>,
    /// The hits from the inside out, as indices into the pixel hits or the outer hits.
    pub hits: JaggedRef<'a, i32>,
    /// The detector of each of those hits; all are pixel hits without it.
    pub hit_types: Option<JaggedRef<'a, i32>>,
}

impl SeedColumns<'_> {
    /// The value in `hit_types` of a hit in the outer tracker.
    pub const OUTER_HIT: i32 = 4;

    /// The number of seeds, wanted or not.
    pub fn count(&self) -> usize {
        self.momentum.x.len()
    }

    /// Whether a seed comes from one of the wanted tracking steps. The other seeds are not checked.
    #[inline]
    pub fn is_wanted(&self, seed: usize, config: &Config) -> bool {
        self.algo.is_none_or(|algo| config.seed_algos.is_empty() || config.seed_algos.contains(&algo[seed]))
    }

    /// Whether a seed's fit failed, so that it has no momentum or no charge, or whether it has under three hits.
    #[inline(always)]
    pub fn has_failed(&self, seed: usize) -> bool {
        let at_rest = |momentum: XyzColumns| (momentum.x[seed].abs() < SOFTEST) & (momentum.y[seed].abs() < SOFTEST);
        let is_neutral = self.charge[seed] == 0;
        at_rest(self.momentum) | at_rest(self.last_momentum) | is_neutral | (self.hits.row(seed).len() < 3)
    }

    /// Whether a seed is wanted and has not failed.
    #[inline]
    pub fn is_usable(&self, seed: usize, config: &Config) -> bool {
        self.is_wanted(seed, config) && !self.has_failed(seed)
    }

    /// The hits of a seed: each one's index, and whether it is in the outer tracker.
    #[inline]
    pub fn hits_of(&self, seed: usize) -> impl Iterator<Item = (i32, bool)> {
        let types = self.hit_types.map_or(&[][..], |types| types.row(seed));
        let hits = self.hits.row(seed).iter().enumerate();
        hits.map(move |(order, &index)| (index, types.get(order) == Some(&Self::OUTER_HIT)))
    }

    #[inline]
    pub(crate) fn prefetch_hits(&self, seed: usize) {
        [Some(self.hits), self.hit_types].into_iter().flatten().for_each(|lists| prefetch(lists.row(seed), 0));
    }

    /// Each column of real numbers, with its name and the largest size of its values.
    fn reals(&self) -> [(&'static str, &[f32], f32); 13] {
        [
            ("see_px", self.momentum.x, HARDEST),
            ("see_py", self.momentum.y, HARDEST),
            ("see_pz", self.momentum.z, HARDEST),
            ("see_dxy", self.dxy, LONGEST),
            ("see_dz", self.dz, LONGEST),
            ("see_ptErr", self.pt_error, HARDEST),
            ("see_etaErr", self.eta_error, HARDEST),
            ("see_stateTrajGlbX", self.last_position.x, LONGEST),
            ("see_stateTrajGlbY", self.last_position.y, LONGEST),
            ("see_stateTrajGlbZ", self.last_position.z, LONGEST),
            ("see_stateTrajGlbPx", self.last_momentum.x, HARDEST),
            ("see_stateTrajGlbPy", self.last_momentum.y, HARDEST),
            ("see_stateTrajGlbPz", self.last_momentum.z, HARDEST),
        ]
    }

    pub(super) fn check_lengths(&self) -> Result<(), Invalid> {
        let others = [
            ("see_q", Some(self.charge.len())),
            ("see_algo", self.algo.map(<[u32]>::len)),
            ("see_hitIdx", Some(self.hits.len())),
            ("see_hitType", self.hit_types.map(|types| types.len())),
        ];
        let reals = self.reals().map(|(name, values, _)| (name, Some(values.len())));
        for (name, length) in reals.into_iter().chain(others) {
            length.map_or(Ok(()), |length| Invalid::check_length(name, length, "see_px", self.count()))?;
        }
        let Some(types) = self.hit_types.filter(|types| types.offsets != self.hits.offsets) else { return Ok(()) };
        (0..self.count()).try_for_each(|seed| {
            Invalid::check_length("see_hitType", types.row(seed).len(), "see_hitIdx", self.hits.row(seed).len())
        })
    }

    /// Only usable seeds must be valid. Whole columns are checked first, which is fast, and single seeds only if that
    /// fails.
    pub(super) fn check_values(&self, config: &Config, outer_hits: usize, pixel_hits: usize) -> Result<(), Invalid> {
        let used = || (0..self.count()).filter(|&seed| self.is_usable(seed, config));
        for (name, values, largest) in self.reals() {
            let valid = |value: f32| value.abs() <= largest;
            if Invalid::check_each(name, values, valid, "").is_err()
                && let Some(seed) = used().find(|&seed| !valid(values[seed]))
            {
                let problem = format_args!("is not a number within {largest:e}");
                return Err(Invalid::entry(name, seed, values[seed], problem));
            }
        }
        let all_are_pixels = |types| all_are(types, |kind| kind != Self::OUTER_HIT);
        if all_are(self.hits, |index| (index as u32) < pixel_hits as u32) && self.hit_types.is_none_or(all_are_pixels) {
            return Ok(());
        }
        for seed in used() {
            for (index, outer) in self.hits_of(seed) {
                let (hits, what) = if outer { (outer_hits, "an outer") } else { (pixel_hits, "a pixel") };
                if !usize::try_from(index).is_ok_and(|index| index < hits) {
                    let problem = format_args!("seed {seed} has hit {index}, which is not the index of {what} hit");
                    return Err(Invalid::column("see_hitIdx", problem));
                }
            }
        }
        Ok(())
    }
}

/// Whether every value in some lists is valid. It does not stop early, so it is vectorised.
fn all_are(lists: JaggedRef<i32>, valid: impl Fn(i32) -> bool) -> bool {
    let values = &lists.values[lists.offsets[0] as usize..lists.offsets[lists.len()] as usize];
    Invalid::check_each("", values, valid, "").is_ok()
}
