//! The `fit` selection: seeded tracks first, then tracks without a seed from what those leave.

use ferreco_core::StageClock;
use ferreco_core::simd::{Simd, simd};

use super::filter::{self, Routes};
use super::follow::Follower;
use super::{Stages, seed_trail};
use crate::doublets::Doublets;
use crate::fit::trail::{
    ESCAPED, LEAST_PAIRS, SEED_POINTS, SEEDLESS, STOPPED, Trail, is_distinct, may_share, may_start,
};
use crate::fit::twins::twin;
use crate::lanes::{LANES, lanes, run_of};
use crate::record::NONE;
use crate::seeds::Seed;
use crate::triplets::Triplet;
use crate::{Candidates, Event, Finder, Kind, Shared};

/// What the stages of one event read.
#[derive(Clone, Copy)]
pub struct Input<'a> {
    pub finder: &'a Finder,
    pub event: &'a Event<'a>,
    pub doublets: &'a Doublets,
    pub seeds: &'a [Seed],
}

impl<'a> Input<'a> {
    pub fn new(finder: &'a Finder, event: &'a Event<'a>, shared: &'a Shared) -> Self {
        Self { finder, event, doublets: &shared.doublets, seeds: &shared.seeds.all }
    }
}

impl Stages {
    /// Whether an accepted track has each outer hit.
    pub fn taken_hits(&self) -> &[bool] {
        &self.claims.taken
    }

    /// Follows the seeds, and lets the best tracks claim their hits.
    #[simd]
    pub fn find_seeded<S: Simd>(&mut self, simd: S, input: Input, clock: &mut StageClock) {
        let Input { finder, event, doublets, seeds } = input;
        self.limited = 0;
        self.points.all.clear();
        self.points.add_doublets(simd, &finder.layout, event, doublets);
        self.grid.fill(simd, &finder.layout, &doublets.all, &self.points.all);
        self.points.add_seeds(simd, &finder.layout, event, seeds);
        self.claims.reset(event, seeds);
        self.trails.reset(SEED_POINTS + finder.layout.depth);
        self.accepted.clear();
        self.waiting.clear();
        clock.lap("points");

        // A particle has several seeds. Most are settled by the foremost of them, so the others wait for that.
        for (seed, place) in seeds.iter().zip(0..) {
            if is_distinct(self.claims.outranked(place, seed)) {
                self.trails.push(|ids| seed_trail(finder, event, &self.points, place, seed, ids));
            } else {
                self.waiting.push(place);
            }
        }
        self.follow(simd, input, 0);
        clock.lap("seeded tracks");
        self.accept(input, |trail, _| trail.class() <= ESCAPED);
        clock.lap("cleaning by hits");

        let first = self.trails.all.len();
        for &place in &self.waiting {
            let seed = &seeds[place as usize];
            if is_distinct(self.claims.taken_from(place, seed)) {
                self.trails.push(|ids| seed_trail(finder, event, &self.points, place, seed, ids));
            }
        }
        self.follow(simd, input, first);
        clock.lap("seeded tracks");
        self.accept(input, |trail, place| trail.class() == STOPPED || (place >= first && trail.class() <= ESCAPED));
        clock.lap("cleaning by hits");
    }

    /// Follows the best triplet that starts at each mini-doublet, and lets the best tracks claim their hits.
    #[simd]
    pub fn find_seedless<S: Simd>(&mut self, simd: S, input: Input, triplets: &[Triplet], clock: &mut StageClock) {
        let first = self.trails.all.len();
        self.start_triplets(simd, input, triplets);
        clock.lap("triplet fits");
        self.follow(simd, input, first);
        clock.lap("seedless tracks");
        self.accept(input, |trail, _| trail.class() == SEEDLESS);
        clock.lap("cleaning by hits");
    }

    /// Fits the tracks, and appends those that have no better twin.
    #[simd]
    pub fn finish<S: Simd>(&mut self, simd: S, input: Input, candidates: &mut Candidates, clock: &mut StageClock) {
        let Input { finder, event, doublets, seeds } = input;
        // Bare seeds were accepted before the tracks without seeds, but rank below them.
        self.accepted.sort_unstable_by_key(|&place| (self.trails.all[place as usize].rank, place));
        self.fit_accepted(simd, finder, event);
        clock.lap("fit");
        self.find_twins(simd, finder);
        clock.lap("cleaning by parameters");
        for twin in self.twins.all.iter().filter(|twin| !self.twins.beaten[twin.place as usize]) {
            let (place, fitted) = (self.accepted[twin.place as usize], self.fitted[twin.place as usize]);
            let (seed, pairs) = (self.trails.all[place as usize].seed, self.trails.pairs(place as usize));
            let kind = match (seed, pairs.len() as u32) {
                (NONE, _) => Kind::T5,
                (_, 0) => Kind::Pls,
                (_, LEAST_PAIRS) => Kind::Pt3,
                _ => Kind::Pt5,
            };
            let hits =
                pairs.iter().map(|&pair| &doublets.all[pair as usize]).flat_map(|pair| [pair.anchor, pair.partner]);
            candidates.push(kind, seeds.get(seed as usize).map(|seed| seed.input), hits);
            candidates.fitted.push(fitted);
        }
    }

    /// Drops the tracks that do not stand, and compares the rest.
    #[inline(always)]
    fn find_twins<S: Simd>(&mut self, simd: S, finder: &Finder) {
        let (model, trails, twins) = (finder.layout.model, &self.trails, &mut self.twins.all);
        twins.clear();
        for track in 0..self.accepted.len() {
            let (place, fitted, kept) = (self.accepted[track], self.fitted[track], twins.len());
            if trails.all[place as usize].stands(fitted, model) {
                let ids = trails.points(place as usize);
                let radius = |id: u32| self.points.all[id as usize].position.radius();
                twins.push(twin(fitted, radius(ids[0]), radius(ids[ids.len() - 1]), kept as u32));
                (self.accepted[kept], self.fitted[kept]) = (place, fitted);
            }
        }
        let below =
            |class| self.accepted[..twins.len()].partition_point(|&place| trails.all[place as usize].class() < class);
        let seedless = below(SEEDLESS)..below(SEEDLESS + 1);
        self.limited += self.twins.find(simd, seedless, finder.config.limits.rivals as usize, model);
    }

    #[inline(always)]
    fn start_triplets<S: Simd>(&mut self, simd: S, input: Input, triplets: &[Triplet]) {
        let model = input.finder.layout.model;
        self.starters.clear();
        self.starters.extend(triplets.iter().map(|triplet| [triplet.first, triplet.middle, triplet.last]));
        let mut best = (NONE, 0.0);
        for start in (0..self.starters.len()).step_by(LANES) {
            let places = run_of(start, self.starters.len());
            let (ids, starts) = (self.starters.as_flattened(), lanes!(|lane| LEAST_PAIRS * places[lane]));
            let routes = Routes { ids, starts, lengths: [LEAST_PAIRS; LANES], curvatures: [0.0; LANES] };
            let fits = filter::run(simd, &self.points.all, &routes, false, model);
            for (lane, pairs) in self.starters[start..].iter().take(LANES).enumerate() {
                let rival = pairs[0] == best.0;
                if !may_start(fits.chi2[lane], model) || (rival && !(fits.evidence[lane] > best.1)) {
                    continue;
                }
                best = (pairs[0], fits.evidence[lane]);
                self.trails.all.truncate(self.trails.all.len() - usize::from(rival));
                self.trails.push(|ids| {
                    ids[..pairs.len()].copy_from_slice(pairs);
                    Trail::new(NONE, 0, 0.0, LEAST_PAIRS)
                });
            }
        }
    }

    /// Fits, follows and judges the trails from `first` on.
    #[simd]
    fn follow<S: Simd>(&mut self, simd: S, input: Input, first: usize) {
        let (layout, points, trails) = (&input.finder.layout, &self.points.all[..], &mut self.trails);
        let mut follower = Follower { layout, points, grid: &self.grid, near: &mut self.near, limited: 0 };
        for start in (first..trails.all.len()).step_by(LANES) {
            let routes = Routes::of(trails, &run_of(start, trails.all.len()));
            let fits = filter::run(simd, points, &routes, false, layout.model);
            let latest = lanes!(|lane| {
                let last = routes.ids[(routes.starts[lane] + routes.lengths[lane] - 1) as usize];
                input.doublets.all.get(last as usize).map_or(NONE, |pair| layout.surface_of[pair.module as usize])
            });
            let end = trails.all.len().min(start + LANES);
            let (own, ids) = (&mut trails.all[start..end], &mut trails.ids[start * trails.stride..end * trails.stride]);
            for (lane, trail) in own.iter_mut().enumerate() {
                let hits = input.seeds.get(trail.seed as usize).map_or(0, |seed| seed.hits);
                trail.weigh(hits, fits.chi2[lane], fits.evidence[lane]);
            }
            follower.follow(simd, fits.filters, latest, own, ids);
            own.iter_mut().for_each(|trail| trail.judge(layout.model));
        }
        self.limited += follower.limited;
    }

    /// Lets the `chosen` trails claim their hits, from the best down.
    fn accept(&mut self, input: Input, chosen: impl Fn(&Trail, usize) -> bool) {
        let model = input.finder.layout.model;
        self.ranking.clear();
        let trails = self.trails.all.iter().enumerate().filter(|&(place, trail)| chosen(trail, place));
        self.ranking.extend(trails.map(|(place, trail)| u64::from(trail.rank) << 32 | place as u64));
        self.ranking.sort_unstable();
        for &key in &self.ranking {
            let place = key as u32 as usize;
            let (trail, pairs) = (&self.trails.all[place], self.trails.pairs(place));
            let anchors = || pairs.iter().map(|&pair| input.doublets.all[pair as usize].anchor);
            let seed = input.seeds.get(trail.seed as usize);
            let shared = anchors().map(|anchor| u32::from(self.claims.is_taken(anchor))).sum::<u32>()
                + seed.map_or(0, |seed| self.claims.taken_from(trail.seed, seed));
            if may_share(trail.class(), shared, trail.length, model) {
                anchors().for_each(|anchor| self.claims.take(anchor));
                seed.inspect(|_| self.claims.take_seed(trail.seed));
                self.accepted.push(place as u32);
            }
        }
    }
}
