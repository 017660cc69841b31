//! An event's columns, and the check that lets them in.

use std::ops::Deref;

use ferreco_core::simd::prefetch;
use ferreco_core::{Invalid, JaggedRef};

use crate::Config;
use crate::geometry::LONGEST;

/// The most outer hits, and the most seeds, in one event. That is about a hundred times what pile-up 200 gives.
pub const MOST_ENTRIES: usize = 1 << 24;
/// The most hits in a seed that is kept. A pixel detector has a dozen layers at most.
pub const MOST_SEED_HITS: usize = 32;
/// The most hits in a given track. A silicon tracker gives a particle a few dozen at most.
pub const MOST_TRACK_HITS: usize = 256;
/// No component of a seed's momentum, in GeV, and none of its errors, is larger. The square of this still fits an f32.
const HARDEST: f32 = 1e12;
/// A seed of lower transverse momentum, in GeV, comes from a failed fit.
const SOFTEST: f32 = 1e-6;

/// Three columns of coordinates or components.
#[derive(Clone, Copy, Debug, Default)]
pub struct XyzColumns<'a> {
    /// Along x.
    pub x: &'a [f32],
    /// Along y.
    pub y: &'a [f32],
    /// Along the beam.
    pub z: &'a [f32],
}

impl XyzColumns<'_> {
    /// One point.
    #[inline]
    pub fn at(&self, index: usize) -> [f32; 3] {
        [self.x[index], self.y[index], self.z[index]]
    }

    fn check_lengths(&self, names: [&str; 3], like: &str, length: usize) -> Result<(), Invalid> {
        let mut columns = names.into_iter().zip([self.x, self.y, self.z]);
        columns.try_for_each(|(name, values)| Invalid::check_length(name, values.len(), like, length))
    }

    pub(crate) fn check_values(&self, names: [&str; 3]) -> Result<(), Invalid> {
        names.into_iter().zip([self.x, self.y, self.z]).try_for_each(|(name, values)| {
            Invalid::check_each(name, values, |value| value.abs() <= LONGEST, "is not a coordinate within 100 m")
        })
    }
}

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

    fn check_lengths(&self) -> Result<(), Invalid> {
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
    fn check_values(&self, config: &Config, outer_hits: usize, pixel_hits: usize) -> Result<(), Invalid> {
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

/// The names of the columns of hits.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct HitNames {
    /// Those of x, y and z.
    pub position: [&'static str; 3],
    /// That of the sensor.
    pub sensor: &'static str,
    /// Those of the errors along u and v.
    pub errors: [&'static str; 2],
}

impl HitNames {
    /// For hits of any kind.
    pub const ANY: Self =
        Self { position: ["hit_x", "hit_y", "hit_z"], sensor: "hit_detId", errors: ["hit_sigma_u", "hit_sigma_v"] };
    /// For the outer hits of CMS's tracking ntuple.
    pub const CMS: Self =
        Self { position: ["ph2_x", "ph2_y", "ph2_z"], sensor: "ph2_detId", errors: ["ph2_sigma_u", "ph2_sigma_v"] };
}

impl Default for HitNames {
    fn default() -> Self {
        Self::CMS
    }
}

/// One event as it comes.
#[derive(Clone, Copy, Debug, Default)]
pub struct Columns<'a> {
    /// The hits on the tracker's sensors, in any order.
    pub hits: XyzColumns<'a>,
    /// The sensor of each of those hits.
    pub sensor_ids: &'a [u32],
    /// The standard deviations of each along its sensor's u and v. Without them, those follow from the pitches.
    pub hit_errors: Option<[&'a [f32]; 2]>,
    /// What messages call those columns.
    pub hit_names: HitNames,
    /// For [`Selection::Given`](crate::Selection::Given), the hits of each track, in any order.
    pub tracks: JaggedRef<'a, i32>,
    /// The seeds from the inner tracker.
    pub seeds: SeedColumns<'a>,
    /// The pixel hits that the seeds name.
    pub pixel_hits: Option<XyzColumns<'a>>,
    /// The event's own beam spot.
    pub beam_spot: Option<[f32; 3]>,
}

impl Columns<'_> {
    fn check_tracks(&self) -> Result<(), Invalid> {
        for track in 0..self.tracks.len() {
            let hits = self.tracks.row(track);
            let refuse = |problem: String| Err(Invalid::column("track_hits", format_args!("track {track} {problem}")));
            if hits.len() > MOST_TRACK_HITS {
                return refuse(format!("has {} hits, over the limit of {MOST_TRACK_HITS}", hits.len()));
            }
            for (order, &hit) in hits.iter().enumerate() {
                if !usize::try_from(hit).is_ok_and(|hit| hit < self.sensor_ids.len()) {
                    return refuse(format!("has hit {hit}, but the event has {} hits", self.sensor_ids.len()));
                }
                if hits[..order].contains(&hit) {
                    return refuse(format!("has hit {hit} twice"));
                }
            }
        }
        Ok(())
    }
}

/// Columns of matching lengths and finite values, whose wanted seeds name hits that exist. The outer hits are
/// checked against their sensors in the first stage.
#[derive(Clone, Copy, Debug)]
pub struct Event<'a> {
    columns: Columns<'a>,
    /// What it was checked with.
    pub(crate) config: &'a Config,
    beam_spot: [f32; 3],
}

impl<'a> Event<'a> {
    /// Checks the columns.
    pub fn new(columns: Columns<'a>, config: &'a Config) -> Result<Self, Invalid> {
        let names = columns.hit_names;
        for (name, count) in [(names.sensor, columns.sensor_ids.len()), ("see_px", columns.seeds.count())] {
            if count > MOST_ENTRIES {
                let problem = format_args!("has {count} entries, over the limit of {MOST_ENTRIES}");
                return Err(Invalid::column(name, problem));
            }
        }
        columns.hits.check_lengths(names.position, names.sensor, columns.sensor_ids.len())?;
        for (name, errors) in names.errors.into_iter().zip(columns.hit_errors.into_iter().flatten()) {
            Invalid::check_length(name, errors.len(), names.sensor, columns.sensor_ids.len())?;
            Invalid::check_each(name, errors, |error| (1e-5..=1e3).contains(&error), "is not from 0.1 um to 10 m")?;
        }
        columns.check_tracks()?;
        if let Some(pixels) = columns.pixel_hits {
            pixels.check_lengths(["pix_x", "pix_y", "pix_z"], "pix_x", pixels.x.len())?;
            pixels.check_values(["pix_x", "pix_y", "pix_z"])?;
        }
        let beam_spot = columns.beam_spot.unwrap_or(config.beam_spot.map(|value| value as f32));
        XyzColumns { x: &[beam_spot[0]], y: &[beam_spot[1]], z: &[beam_spot[2]] }
            .check_values(["bsp_x", "bsp_y", "bsp_z"])?;
        columns.seeds.check_lengths()?;
        let pixel_hits = columns.pixel_hits.map_or(i32::MAX as usize, |pixels| pixels.x.len());
        columns.seeds.check_values(config, columns.sensor_ids.len(), pixel_hits)?;
        Ok(Self { columns, config, beam_spot })
    }

    /// The point from which the seeds' impact parameters are measured.
    pub fn beam_spot(&self) -> [f32; 3] {
        self.beam_spot
    }
}

impl<'a> Deref for Event<'a> {
    type Target = Columns<'a>;

    fn deref(&self) -> &Self::Target {
        &self.columns
    }
}
