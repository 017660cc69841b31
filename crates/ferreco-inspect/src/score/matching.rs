//! Which particles made each track.

use ferreco_core::{Jagged, JaggedRef};

use super::Definitions;
use super::candidates::Candidate;
use super::frame::Frame;
use super::truth::Particle;
use crate::units::Units;
use ferreco::{Invalid, Result, Table};
use ferreco_io::table::{Lists, NestedLists, OptionalLists};

#[rustfmt::skip]
pub(super) const INPUTS: &[&str] = &[
    "hit_x", "hit_y", "hit_z", "hit_simTrkIdx", "hit_simHitIdx", WEIGHT,
    "ph2_x", "ph2_y", "ph2_z", "ph2_simTrkIdx", "ph2_simHitIdx", "pix_simTrkIdx", "pix_simHitIdx", "simhit_simTrkIdx",
    "see_hitIdx", "see_hitType", "see_stateTrajGlbPx", "see_stateTrajGlbPy", "see_stateTrajGlbPz",
];

const WEIGHT: &str = "hit_weight";
const MOMENTUM: [&str; 3] = ["see_stateTrajGlbPx", "see_stateTrajGlbPy", "see_stateTrajGlbPz"];
/// The `see_hitType` of a seed's hit that lies in the outer tracker.
const OUTER_TRACKER_HIT: i32 = 4;

/// How the hits of one detector name the particles that made them.
struct Links {
    /// The column with an entry for each hit.
    name: String,
    /// Any number of simulated hits for each hit, unless each is its own.
    sim_hits: Option<NestedLists<u32>>,
    /// A particle, or -1, for each simulated hit.
    particles: Lists<i32>,
}

impl Links {
    fn new(events: &Table, detector: &str) -> Result<Self> {
        let (direct, indirect) = (format!("{detector}_simTrkIdx"), format!("{detector}_simHitIdx"));
        if events.has(&indirect) {
            let sim_hits = Some(events.nested_lists(&indirect)?);
            return Ok(Self { name: indirect, sim_hits, particles: events.lists("simhit_simTrkIdx")? });
        }
        Ok(Self { particles: events.lists(&direct)?, name: direct, sim_hits: None })
    }

    fn row(&self, row: usize, particle_count: usize) -> Result<Owners<'_>, Invalid> {
        let sim_hits = self.sim_hits.as_ref().map(|sim_hits| sim_hits.row(row)).transpose()?;
        let particles = self.particles.row(row)?;
        let known = |sim_hit| (sim_hit as usize) < particles.len();
        Invalid::check_each(&self.name, sim_hits.map_or(&[], all_values), known, "is not a simulated hit")?;
        let name = if sim_hits.is_some() { "simhit_simTrkIdx" } else { &self.name };
        let known = |particle| i64::from(particle) < particle_count as i64;
        Invalid::check_each(name, particles, known, format_args!("is not one of the {particle_count} particles"))?;
        Ok(Owners { sim_hits, particles })
    }
}

fn all_values<T>(lists: JaggedRef<'_, T>) -> &[T] {
    &lists.values[lists.offsets[0] as usize..lists.offsets[lists.len()] as usize]
}

#[derive(Default)]
struct Owners<'a> {
    sim_hits: Option<JaggedRef<'a, u32>>,
    particles: &'a [i32],
}

impl Owners<'_> {
    fn hit_count(&self) -> usize {
        self.sim_hits.map_or(self.particles.len(), |sim_hits| sim_hits.len())
    }

    /// The distinct particles that made a hit.
    fn of(&self, hit: u32) -> impl Iterator<Item = usize> {
        let entries = self.sim_hits.map(|sim_hits| sim_hits.row(hit as usize));
        let particle = move |index: usize| self.particles[entries.map_or(hit, |entries| entries[index]) as usize];
        let is_new = move |&index: &usize| (0..index).all(|earlier| particle(earlier) != particle(index));
        (0..entries.map_or(1, <[_]>::len)).filter(is_new).filter_map(move |index| particle(index).try_into().ok())
    }
}

struct SeedColumns {
    hits: NestedLists<i64>,
    hit_types: Option<NestedLists<i32>>,
    momentum: [Lists<f32>; 3],
    pixels: Links,
}

/// The columns that tie tracks to particles.
pub(super) struct Matching {
    definitions: Definitions,
    position: [Lists<f32>; 3],
    weights: OptionalLists<f64>,
    outer: Links,
    seeds: Option<SeedColumns>,
}

impl Matching {
    pub fn new(events: &Table) -> Result<Self> {
        let vector = |names: [&str; 3]| -> Result<_> {
            let [x, y, z] = names.map(|name| events.lists(name));
            Ok([x?, y?, z?])
        };
        let seeds = || -> Result<_> {
            Ok(SeedColumns {
                hits: events.nested_lists("see_hitIdx")?,
                hit_types: events.has("see_hitType").then(|| events.nested_lists("see_hitType")).transpose()?,
                momentum: vector(MOMENTUM)?,
                pixels: Links::new(events, "pix")?,
            })
        };
        let seeds = events.has("see_hitIdx").then(seeds).transpose()?;
        let definitions = Definitions::of(events)?;
        let is_cms = definitions == Definitions::Cms;
        Ok(Self {
            definitions,
            position: vector(definitions.position())?,
            weights: if is_cms { OptionalLists(None) } else { events.optional_lists(WEIGHT)? },
            outer: Links::new(events, if is_cms { "ph2" } else { "hit" })?,
            seeds,
        })
    }

    pub fn event(&self, row: usize, particle_count: usize, units: Units) -> Result<Event<'_>, Invalid> {
        fn vector<'a>(
            columns: &'a [Lists<f32>; 3],
            names: [&str; 3],
            row: usize,
            (like, count): (&str, usize),
        ) -> Result<[&'a [f32]; 3], Invalid> {
            let [x, y, z] = [0, 1, 2].map(|axis| {
                let values = columns[axis].row(row)?;
                Invalid::check_length(names[axis], values.len(), like, count).map(|()| values)
            });
            Ok([x?, y?, z?])
        }
        let outer = self.outer.row(row, particle_count)?;
        let names = self.definitions.position();
        let position = vector(&self.position, names, row, (&self.outer.name, outer.hit_count()))?;
        units.check_hits(names[0], position[0])?;
        let weights = self.weights.row(row)?;
        if let Some(weights) = weights {
            Invalid::check_length(WEIGHT, weights.len(), &self.outer.name, outer.hit_count())?;
            Invalid::check_each(WEIGHT, weights, |weight| (0.0..f64::INFINITY).contains(&weight), "is not a weight")?;
        }
        let mut event = Event { definitions: self.definitions, position, weights, outer, ..Event::default() };
        if let Some(seeds) = &self.seeds {
            event.seed_hits = seeds.hits.row(row)?;
            event.seed_hit_types = seeds.hit_types.as_ref().map(|types| types.row(row)).transpose()?;
            let types = event.seed_hit_types.map_or(event.seed_count(), |types| types.len());
            Invalid::check_length("see_hitType", types, "see_hitIdx", event.seed_count())?;
            event.momentum = vector(&seeds.momentum, MOMENTUM, row, ("see_hitIdx", event.seed_count()))?;
            event.pixels = seeds.pixels.row(row, particle_count)?;
        }
        Ok(event)
    }
}

/// The hits and seeds of one event.
#[derive(Default)]
pub(super) struct Event<'a> {
    definitions: Definitions,
    position: [&'a [f32]; 3],
    /// Each hit's share in TrackML's score.
    pub weights: Option<&'a [f64]>,
    /// Of the hits that tracks list, as against the pixel hits of their seeds.
    outer: Owners<'a>,
    pixels: Owners<'a>,
    seed_hits: JaggedRef<'a, i64>,
    seed_hit_types: Option<JaggedRef<'a, i32>>,
    momentum: [&'a [f32]; 3],
}

pub(super) struct TrackMatch {
    /// The particles that it matches, the one that made most of its hits first.
    pub particles: Vec<usize>,
    /// The most of its hits that one particle made.
    pub own_hits: usize,
    /// The largest share of its hits that one particle made.
    pub purity: f32,
    pub is_duplicate: bool,
    /// By which it is cut and binned.
    pub pt: f64,
    pub eta: f64,
}

#[derive(Default)]
pub(super) struct Matches {
    pub tracks: Vec<TrackMatch>,
    /// The tracks that match each particle.
    pub particles: Jagged<u32>,
}

impl Event<'_> {
    pub fn hit_count(&self) -> usize {
        self.outer.hit_count()
    }

    pub fn seed_count(&self) -> usize {
        self.seed_hits.len()
    }

    /// Tells each particle how many hits it made.
    pub fn count_hits(&self, particles: &mut [Particle]) {
        for owners in [&self.outer, &self.pixels] {
            (0..owners.hit_count() as u32).flat_map(|hit| owners.of(hit)).for_each(|owner| particles[owner].hits += 1);
        }
    }

    pub fn match_all(
        &self,
        candidates: &[Candidate],
        particles: &[Particle],
        frame: &Frame,
    ) -> Result<Matches, Invalid> {
        let tracks = candidates.iter().map(|candidate| self.match_one(candidate, particles, frame));
        let mut matches = Matches { tracks: tracks.collect::<Result<_, _>>()?, ..Matches::default() };
        let pairs = matches.tracks.iter().enumerate().flat_map(|(track, matched)| {
            matched.particles.iter().map(move |&particle| (particle as u32, track as u32))
        });
        matches.particles.group(particles.len(), pairs);
        for (index, track) in (0..).zip(&mut matches.tracks) {
            track.is_duplicate = track.particles.iter().any(|&particle| match self.definitions {
                Definitions::Cms => matches.particles[particle].len() > 1,
                Definitions::Hits => matches.particles[particle][0] != index,
            });
        }
        Ok(matches)
    }

    fn match_one(&self, candidate: &Candidate, particles: &[Particle], frame: &Frame) -> Result<TrackMatch, Invalid> {
        let mut hits = candidate.seed.map_or(Ok(Vec::new()), |seed| self.hits_of_seed(seed))?;
        hits.extend(candidate.hits.iter().map(|&hit| (true, hit)));
        hits.sort_unstable();
        hits.dedup();
        let tally = self.tally(hits.iter().copied());
        let own_hits = tally.first().map_or(0, |&(count, _)| count);
        let matched = tally.into_iter().filter(|&(count, particle)| {
            4 * count > 3 * hits.len() && (self.definitions == Definitions::Cms || 2 * count > particles[particle].hits)
        });
        let (pt, eta) = self.pt_and_eta(candidate, frame);
        Ok(TrackMatch {
            particles: matched.map(|(_, particle)| particle).collect(),
            own_hits,
            purity: own_hits as f32 / hits.len().max(1) as f32,
            is_duplicate: false,
            pt,
            eta,
        })
    }

    /// How many of some hits each particle made, and that particle, with the largest count first.
    pub fn tally(&self, hits: impl Iterator<Item = (bool, u32)>) -> Vec<(usize, usize)> {
        let mut owners: Vec<_> = hits.flat_map(|(is_outer, hit)| self.owners(is_outer, hit)).collect();
        owners.sort_unstable();
        let mut tally: Vec<_> = owners.chunk_by(|a, b| a == b).map(|same| (same.len(), same[0])).collect();
        tally.sort_by_key(|&(count, _)| std::cmp::Reverse(count));
        tally
    }

    /// The distinct particles that made a hit.
    pub fn owners(&self, is_outer: bool, hit: u32) -> impl Iterator<Item = usize> {
        self.detector(is_outer).of(hit)
    }

    fn detector(&self, is_outer: bool) -> &Owners<'_> {
        if is_outer { &self.outer } else { &self.pixels }
    }

    /// Each hit, with whether it lies in the outer tracker. Only seeds that tracks use are checked.
    fn hits_of_seed(&self, seed: usize) -> Result<Vec<(bool, u32)>, Invalid> {
        let (hits, types) = (self.seed_hits.row(seed), self.seed_hit_types.map(|types| types.row(seed)));
        let fault = |problem| Invalid::entry("see_hitIdx", seed, format_args!("{hits:?}"), problem);
        if types.is_some_and(|types| types.len() != hits.len()) {
            return Err(fault("is not as long as its entry in `see_hitType`"));
        }
        let checked = |(index, &hit): (usize, &i64)| {
            let is_outer = types.is_some_and(|types| types[index] == OUTER_TRACKER_HIT);
            let is_known = (0..self.detector(is_outer).hit_count() as i64).contains(&hit);
            is_known.then_some((is_outer, hit as u32)).ok_or_else(|| fault("goes beyond the event's hits"))
        };
        hits.iter().enumerate().map(checked).collect()
    }

    /// CMS counts tracks with and without a fit alike. Otherwise the fit's values hold, if the tracks have any.
    fn pt_and_eta(&self, candidate: &Candidate, frame: &Frame) -> (f64, f64) {
        let (pt, eta) = self.estimate(candidate, frame).unwrap_or((f64::NAN, f64::NAN));
        let [fitted_pt, fitted_eta, ..] = candidate.parameters.map(|value| value.map(f64::from));
        match self.definitions {
            Definitions::Cms => (pt, eta),
            Definitions::Hits => (fitted_pt.unwrap_or(pt), fitted_eta.unwrap_or(eta)),
        }
    }

    /// The mean pT of the seed and of a circle through three hits; and the eta of the seed, or else of the hits.
    fn estimate(&self, candidate: &Candidate, frame: &Frame) -> Option<(f64, f64)> {
        let vector = |columns: [&[f32]; 3], index: usize| columns.map(|column| f64::from(column[index]));
        let eta = |[x, y, z]: [f64; 3]| (z / x.hypot(y)).asinh();
        let of_seed = candidate.seed.map(|seed| vector(self.momentum, seed)).map(|p| (p[0].hypot(p[1]), eta(p)));
        let count = candidate.hits.len();
        let circle_and_direction = if self.definitions == Definitions::Cms && count >= 6 && count.is_multiple_of(2) {
            // CMS takes the first three anchors, and the last one.
            let anchor = |index: usize| vector(self.position, candidate.hits[index] as usize);
            Some(([0, 2, 4].map(anchor), anchor(count - 2)))
        } else {
            let span = candidate.spanning_hits(self.position);
            span.map(|hits| (hits, [0, 1, 2].map(|axis| hits[2][axis] - hits[0][axis])))
        };
        let gev_per_length = frame.gev_per_cm.map_or(f64::NAN, f64::abs) / frame.units.events.per_cm();
        let of_hits =
            circle_and_direction.map(|([a, b, c], direction)| (gev_per_length * circumradius(a, b, c), eta(direction)));
        match (of_seed, of_hits) {
            (Some((seed_pt, eta)), Some((hits_pt, _))) => Some(((seed_pt + hits_pt) / 2.0, eta)),
            _ => of_seed.or(of_hits),
        }
    }
}

/// In the xy plane; infinite for points on a line.
fn circumradius(a: [f64; 3], b: [f64; 3], c: [f64; 3]) -> f64 {
    let side = |p: [f64; 3], q: [f64; 3]| (q[0] - p[0]).hypot(q[1] - p[1]);
    let twice_area = ((b[0] - a[0]) * (c[1] - b[1]) - (b[1] - a[1]) * (c[0] - b[0])).abs();
    if twice_area > 0.0 { side(a, b) * side(b, c) * side(a, c) / (2.0 * twice_area) } else { f64::INFINITY }
}
