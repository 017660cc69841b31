//! Groups the tracks by their z on the beam line.
//!
//! The density of tracks is a sum over vertices, each with a z and a number of tracks, on a background of strays. There
//! are too many vertices at first. Each round fits them by expectation and maximisation, and then drops or merges
//! those that add too little to the likelihood. The share of strays and the least evidence were tuned on top pairs at
//! pile-up 200, for under 1% of false vertices.

use std::ops::Range;

use ferreco_core::lanes::{LANES, Lanes};
use ferreco_core::math::{ln, max};
use ferreco_core::simd::Simd;
use ferreco_core::sort_key::key;

/// A track sees the vertices within this many of its errors.
const REACH: f32 = 5.0;
/// The most vertices that a tile sees, which bounds the work. At pile-up 200, all of them together are about as many.
const MOST_IN_REACH: usize = 256;
/// A track starts a vertex unless a more precise one has done so within this many of its errors.
const SEED_SPACING: f32 = 2.0;
/// The most rounds. An event at pile-up 200 needs about five.
const ROUNDS: usize = 16;
const STEPS_PER_ROUND: usize = 2;
/// The share of tracks that are strays: of decays, or of collisions with no other track.
const STRAY_SHARE: f32 = 0.04;
/// They are spread this far, in cm, round the other tracks. That is about how far a b hadron flies.
const HALO: f32 = 0.25;
/// A vertex must add this much to the logarithm of the likelihood.
const LEAST_EVIDENCE: f32 = 3.0;
/// Two neighbours must add this much more than one vertex in their place. The logarithm of the number of vertices counts
/// towards it, since the odds of a second collision so near grow with that number.
const LEAST_EVIDENCE_OF_TWO: f32 = 7.5;

/// Where a track passes the beam line.
#[derive(Clone, Copy, Debug)]
pub struct Crossing {
    /// The index of its line.
    pub line: usize,
    pub z: f32,
    pub error: f32,
    /// That of its distance from the beam line.
    pub transverse_chi2: f32,
    /// The density of strays at its z, per cm, which [`group`] fills in.
    pub strays: f32,
}

/// A vertex, with the lines that it explains best and the probability of each to be its own.
#[derive(Clone, Debug)]
pub struct Group {
    pub z: f32,
    pub shares: Vec<(usize, f32)>,
}

#[derive(Clone, Copy, Debug, Default)]
struct Component {
    z: f32,
    tracks: f32,
    /// The inverse of the variance of `z`.
    information: f32,
}

impl Component {
    fn merged(self, other: Self) -> Self {
        let information = self.information + other.information;
        let z = self.z + (other.z - self.z) * other.information / information;
        Self { z, tracks: self.tracks + other.tracks, information }
    }
}

/// The inverse of 1 + chi2 / 7. Its fourth power is the shape of Student's t of seven degrees of freedom, whose tails
/// keep a few scattered tracks from starting a vertex beside their own.
#[inline(always)]
fn closeness(chi2: f32) -> f32 {
    7.0 / (7.0 + chi2)
}

#[inline(always)]
fn shape(closeness: f32) -> f32 {
    (closeness * closeness) * (closeness * closeness)
}

/// The peak of that distribution.
const PEAK: f32 = 0.385;

/// Tracks of similar z and error. An idle lane has no precision, and so belongs to the strays.
struct Tile {
    z: Lanes,
    /// The inverse of the error.
    precision: Lanes,
    strays: Lanes,
    /// The z that its tracks reach.
    reach: Range<f32>,
}

impl Tile {
    #[inline(always)]
    fn new(tracks: &[Crossing]) -> Self {
        let each = |idle, value: fn(&Crossing) -> f32| Lanes::from_fn(|lane| tracks.get(lane).map_or(idle, value));
        let low = tracks.iter().map(|track| track.z - REACH * track.error).fold(f32::MAX, f32::min);
        let high = tracks.iter().map(|track| track.z + REACH * track.error).fold(f32::MIN, f32::max);
        Self {
            z: each(0.0, |track| track.z),
            precision: each(0.0, |track| 1.0 / track.error),
            // A track that misses the beam is the more likely a stray.
            strays: each(1.0, |track| track.strays / shape(closeness(track.transverse_chi2))),
            reach: low..high,
        }
    }

    /// The indices of the components in reach, or of the middle ones if those are too many.
    #[inline(always)]
    fn sees(&self, components: &[Component]) -> Range<usize> {
        let [start, end] = [self.reach.start, self.reach.end].map(|z| components.partition_point(|each| each.z < z));
        let surplus = (end - start).saturating_sub(MOST_IN_REACH).div_ceil(2);
        start + surplus..end - surplus
    }

    #[inline(always)]
    fn closeness(&self, component: Component) -> Lanes {
        Lanes::from_fn(|lane| {
            let pull = (self.z[lane] - component.z) * self.precision[lane];
            closeness(pull * pull)
        })
    }

    /// That of a component's tracks, at each of these.
    #[inline(always)]
    fn density(&self, component: Component, closeness: &Lanes) -> Lanes {
        Lanes::from_fn(|lane| PEAK * component.tracks * self.precision[lane] * shape(closeness[lane]))
    }

    /// Lists each component's closeness and density, and gives the inverse of the whole density.
    #[inline(always)]
    fn weigh(&self, components: &[Component], terms: &mut Vec<[Lanes; 2]>) -> Lanes {
        terms.clear();
        let mut total = self.strays;
        for &component in components {
            let closeness = self.closeness(component);
            let density = self.density(component, &closeness);
            add(&mut total, |lane| density[lane]);
            terms.push([closeness, density]);
        }
        Lanes::from_fn(|lane| 1.0 / total[lane])
    }
}

#[inline(always)]
fn add(sum: &mut Lanes, term: impl Fn(usize) -> f32) {
    *sum = Lanes::from_fn(
        #[inline(always)]
        |lane| sum[lane] + term(lane),
    );
}

/// A component at each track that is not near that of a more precise one, in the order of z.
fn seeds(tracks: &[Crossing]) -> Vec<Component> {
    let mut by_error = tracks.to_vec();
    by_error.sort_unstable_by_key(|track| key(track.error, track.line as u32));
    let mut seeds = std::collections::BTreeMap::new();
    for track in by_error {
        let spacing = SEED_SPACING * track.error;
        if seeds.range(key(track.z - spacing, 0)..=key(track.z + spacing, 0)).next().is_none() {
            seeds.insert(key(track.z, 0), Component { z: track.z, tracks: 1.0, information: 0.0 });
        }
    }
    seeds.into_values().collect()
}

/// Gives each of these tracks, which are in the order of z, its density of strays.
fn count_strays(tracks: &mut [Crossing]) {
    let mut near = 0..0;
    for index in 0..tracks.len() {
        let z = tracks[index].z;
        near.start += tracks[near.start..].iter().take_while(|other| other.z < z - HALO).count();
        near.end += tracks[near.end..].iter().take_while(|other| other.z <= z + HALO).count();
        tracks[index].strays = STRAY_SHARE * near.len() as f32 / (2.0 * HALO);
    }
}

struct Mixture {
    tiles: Vec<Tile>,
    /// In the order of z.
    components: Vec<Component>,
    terms: Vec<[Lanes; 2]>,
}

impl Mixture {
    /// One step of expectation and maximisation.
    #[inline(always)]
    fn step<S: Simd>(&mut self, simd: S) {
        let Self { tiles, components, terms } = self;
        let mut sums = vec![[Lanes::default(); 3]; components.len()];
        for tile in tiles.iter() {
            let seen = tile.sees(components);
            let scale = tile.weigh(&components[seen.clone()], terms);
            for (index, [closeness, density]) in seen.zip(terms.iter()) {
                let [tracks, information, moment] = &mut sums[index];
                let z = components[index].z;
                let share = Lanes::from_fn(|lane| density[lane] * scale[lane]);
                let weight =
                    Lanes::from_fn(|lane| share[lane] * closeness[lane] * tile.precision[lane] * tile.precision[lane]);
                add(tracks, |lane| share[lane]);
                add(information, |lane| weight[lane]);
                add(moment, |lane| weight[lane] * (tile.z[lane] - z));
            }
        }
        for (component, [tracks, information, moment]) in components.iter_mut().zip(sums) {
            component.tracks = tracks.sum(simd);
            component.information = max(information.sum(simd), f32::MIN_POSITIVE);
            component.z += moment.sum(simd) / component.information;
        }
        components.sort_by(|a, b| a.z.total_cmp(&b.z));
    }

    /// How far each component's evidence exceeds the least: against being dropped, and against merging with the next.
    #[inline(always)]
    fn margins<S: Simd>(&mut self, simd: S) -> Vec<[f32; 2]> {
        let Self { tiles, components, terms } = self;
        let merged = Vec::from_iter(components.windows(2).map(|pair| pair[0].merged(pair[1])));
        let mut sums = vec![[Lanes::default(); 2]; components.len()];
        for tile in tiles.iter() {
            let seen = tile.sees(components);
            let scale = tile.weigh(&components[seen.clone()], terms);
            let floor = Lanes::from_fn(|lane| tile.strays[lane] * scale[lane]);
            // A pair counts if the tile sees either of the two.
            let mut lower = Lanes::default();
            for index in seen.start..=seen.end {
                let upper = terms.get(index - seen.start).map_or(Lanes::default(), |[_, density]| *density);
                if index < seen.end {
                    add(
                        &mut sums[index][0],
                        #[inline(always)]
                        |lane| -ln(max(1.0 - upper[lane] * scale[lane], floor[lane])),
                    );
                }
                if let Some(&one) = merged.get(index.wrapping_sub(1)).filter(|_| !seen.is_empty()) {
                    let density = tile.density(one, &tile.closeness(one));
                    let change = Lanes::from_fn(|lane| (density[lane] - lower[lane] - upper[lane]) * scale[lane]);
                    add(
                        &mut sums[index - 1][1],
                        #[inline(always)]
                        |lane| -ln(max(1.0 + change[lane], floor[lane])),
                    );
                }
                lower = upper;
            }
        }
        let least_of_two = LEAST_EVIDENCE_OF_TWO - ln(components.len() as f32);
        let mut margins = Vec::with_capacity(sums.len());
        for (index, [alone, of_two]) in sums.iter().enumerate() {
            let of_two = if index < merged.len() { of_two.sum(simd) - least_of_two } else { f32::MAX };
            margins.push([alone.sum(simd) - components[index].tracks - LEAST_EVIDENCE, of_two]);
        }
        margins
    }

    /// Drops or merges the components that lack evidence, the weakest first. Their neighbours wait for the next round,
    /// since they gain by it. Says whether there were any.
    fn prune(&mut self, margins: &[[f32; 2]]) -> bool {
        let mut weak = Vec::new();
        for (index, &[alone, of_two]) in margins.iter().enumerate() {
            weak.extend(
                [(alone, index..index + 1), (of_two, index..index + 2)].into_iter().filter(|each| each.0 < 0.0),
            );
        }
        weak.sort_by(|a, b| a.0.total_cmp(&b.0));
        let components = &mut self.components;
        let mut is_changed = vec![false; components.len() + 1];
        for (_, span) in &weak {
            if is_changed[span.start.saturating_sub(1)..=span.end].contains(&true) {
                continue;
            }
            is_changed[span.clone()].fill(true);
            if span.len() == 2 {
                components[span.start + 1] = components[span.start].merged(components[span.start + 1]);
            }
            components[span.start].tracks = 0.0;
        }
        components.retain(|component| component.tracks > 0.0);
        !weak.is_empty()
    }
}

/// The vertices that these tracks call for, in the order of z.
#[inline(always)]
pub fn group<S: Simd>(simd: S, mut tracks: Vec<Crossing>) -> Vec<Group> {
    tracks.sort_unstable_by_key(|track| key(track.z, track.line as u32));
    count_strays(&mut tracks);
    // Errors within a factor of four share a class, so that one vague track does not widen a tile of precise ones.
    let class = |track: &Crossing| track.error.to_bits() >> 24;
    tracks.sort_by_key(class);
    let tiled = || tracks.chunk_by(|a, b| class(a) == class(b)).flat_map(|alike| alike.chunks(LANES));
    let mut mixture =
        Mixture { tiles: tiled().map(Tile::new).collect(), components: seeds(&tracks), terms: Vec::new() };
    for _ in 0..ROUNDS {
        for _ in 0..STEPS_PER_ROUND {
            mixture.step(simd);
        }
        let margins = mixture.margins(simd);
        if !mixture.prune(&margins) {
            break;
        }
    }

    let Mixture { tiles, components, terms } = &mut mixture;
    let mut groups = Vec::from_iter(components.iter().map(|each| Group { z: each.z, shares: Vec::new() }));
    for (tile, tracks) in tiles.iter().zip(tiled()) {
        let seen = tile.sees(components);
        let scale = tile.weigh(&components[seen.clone()], terms);
        for (lane, track) in tracks.iter().enumerate() {
            let shares = seen.clone().zip(terms.iter().map(|[_, density]| density[lane] * scale[lane]));
            if let Some((index, share)) = shares.reduce(|best, next| if next.1 > best.1 { next } else { best }) {
                groups[index].shares.push((track.line, share));
            }
        }
    }
    groups
}
