//! The stages on the CPU, for one event at a time.

use ferreco_core::simd::{Level, dispatch};
use ferreco_core::{Invalid, Span, StageClock};

use super::output::{Share, View};
use super::{Finder, Stage};
use crate::cms::duplicates::{EventRemover, first_pass, last_pass};
use crate::cms::entry::{EventList, Lists, was_limited};
use crate::cms::outer::Outer;
use crate::cms::outer::cpu::make_points;
use crate::cms::pixel_matching::PixelMatching;
use crate::cms::point::Point;
use crate::cms::quintuplets::Quintuplets;
use crate::details::Refitter;
use crate::fit_model::FitInput;
use crate::fit_pipeline::cpu::FitWorkspace;
use crate::join::cpu::Scratch;
use crate::objects::EventObjects;
use crate::{Candidates, Event, Results, cms};

/// The memory that one thread reuses from event to event, with one [`Finder`].
#[derive(Clone, Debug, Default)]
pub struct Workspace {
    pub(crate) objects: EventObjects,
    fit: FitWorkspace,
    points: Vec<Point>,
    quintuplets: Quintuplets,
    matching: PixelMatching,
    lists: Lists<EventList>,
    remover: EventRemover,
    scratch: Scratch,
    refitter: Refitter,
}

impl Workspace {
    /// Finds the tracks of an event and appends them to `results`, which a refused event leaves alone.
    ///
    /// Panics unless the event was made with the finder's own configuration.
    pub fn run(
        &mut self,
        level: Level,
        finder: &Finder,
        event: &Event,
        results: &mut Results,
        clock: &mut StageClock,
    ) -> Result<(), Invalid> {
        finder.admit(level, event, &mut self.objects)?;
        clock.lap("input");
        let mut limited = 0;
        for &stage in &finder.stages {
            limited += self.run_stage(stage, level, finder, event, &mut results.candidates, clock);
            stage.name().into_iter().for_each(|name| clock.lap(name));
        }
        self.count_by_layer(finder, results);
        results.end_event(event, &self.view(), self.objects.seeds.skipped, limited);
        clock.lap("output");
        self.add_details(level, finder, event, results.counts.len() - 1, results, clock);
        if results.add_vertices(level, event) {
            clock.lap("vertices");
        }
        Ok(())
    }

    /// Appends what is asked for about the tracks of the latest event admitted, which has this index in the `results`.
    pub(super) fn add_details(
        &mut self,
        level: Level,
        finder: &Finder,
        event: &Event,
        index: usize,
        results: &mut Results,
        clock: &mut StageClock,
    ) {
        if finder.config().wants_details() {
            let EventObjects { hits, seeds, mini_doublets, .. } = &self.objects;
            let Finder { detector, fit, .. } = finder;
            let input = FitInput { detector, fit, event, hits, doublets: mini_doublets, seeds: &seeds.all };
            dispatch!(level, simd => self.refitter.describe(simd, input, &results.candidates, index, &mut results.details));
            clock.lap("details");
        }
    }

    /// Gives the stage's share of [`Counts::limited`](crate::Counts::limited).
    fn run_stage(
        &mut self,
        stage: Stage,
        level: Level,
        finder: &Finder,
        event: &Event,
        candidates: &mut Candidates,
        clock: &mut StageClock,
    ) -> u32 {
        let Self { objects, fit, points, quintuplets, matching, lists, remover, scratch, .. } = self;
        let Finder { detector, slits, chi2_limits, .. } = finder;
        let config = &detector.config;
        let seeds = &objects.seeds.all[..];
        let hits = &objects.hits;
        let fit_input = |doublets| FitInput { detector, fit: &finder.fit, event, hits, doublets, seeds };
        remover.bucket_limit = config.limits.rivals;
        let mut limited = 0;
        match stage {
            Stage::MiniDoublets => {
                let EventObjects { mini_doublets, .. } = objects;
                limited = dispatch!(level, simd => mini_doublets.find(simd, detector, slits, event, hits, scratch));
            }
            Stage::FollowSeeds => {
                let input = fit_input(&objects.mini_doublets);
                dispatch!(level, simd => fit.find_seeded(simd, input, clock));
            }
            Stage::FollowHits(pass) => {
                let input = fit_input(&objects.mini_doublets);
                dispatch!(level, simd => fit.find_from_hits(simd, input, pass, clock));
            }
            Stage::Segments { free_only } => {
                let EventObjects { mini_doublets, segments, .. } = objects;
                let used = if free_only { fit.used_hits() } else { &[] };
                limited = dispatch!(level, simd => segments.find(simd, detector, mini_doublets, used, scratch));
            }
            Stage::Triplets => {
                let EventObjects { mini_doublets, segments, triplets, .. } = objects;
                limited = dispatch!(level, simd => triplets.find(simd, detector, mini_doublets, segments, scratch));
            }
            Stage::FollowTriplets => {
                let input = fit_input(&objects.mini_doublets);
                dispatch!(level, simd => fit.find_from_triplets(simd, input, &objects.triplets.all, clock));
            }
            Stage::FitFollowed => {
                let input = fit_input(&objects.mini_doublets);
                limited = dispatch!(level, simd => fit.finish(simd, input, candidates, clock));
            }
            Stage::Quintuplets => {
                let mds = &objects.mini_doublets;
                dispatch!(level, simd => make_points(simd, detector, event, &mds.all, points));
                let outer = &Outer::new(detector, chi2_limits, objects, points);
                limited = dispatch!(level, simd => quintuplets.pair_up(simd, outer, mds, config.limits, scratch));
                dispatch!(level, simd => quintuplets.build(simd, outer, &mut lists.t5));
            }
            Stage::PixelSegments => {
                dispatch!(level, simd => matching.make_segments(simd, event, seeds, detector.cuts, &mut lists.pls));
            }
            Stage::FirstDuplicates => {
                let Ok(()) = first_pass(remover, &mut lists.t5, &mut lists.pls, config.clean_seeds);
            }
            Stage::MatchSeeds => {
                let outer = &Outer::new(detector, chi2_limits, objects, points);
                matching.choose_seeds(&mut lists.pls, config.limits.per_parent as usize);
                dispatch!(level, simd => matching.tile_triplets(simd, detector, outer, &objects.mini_doublets));
                limited = dispatch!(level, simd => matching.find_matches(simd, detector, outer, scratch));
            }
            Stage::SeededObjects => {
                let outer = &Outer::new(detector, chi2_limits, objects, points);
                limited = dispatch!(level, simd => matching.find_pt5(simd, outer, quintuplets, config.limits, lists, scratch));
                dispatch!(level, simd => matching.find_pt3(simd, outer, lists));
            }
            Stage::LastDuplicates => {
                let Ok(()) = last_pass(remover, lists, config.clean_seeds);
                let count = |list: &EventList| list.flags.iter().filter(|&&flags| was_limited(flags)).count() as u32;
                limited = lists.each().map(|(list, _)| count(list)).sum();
            }
            Stage::FitCandidates => {
                cms::candidates::collect(lists, seeds, config.three_hit_candidates, candidates);
                let input = fit_input(&objects.mini_doublets);
                dispatch!(level, simd => fit.fit_candidates(simd, input, candidates));
            }
            Stage::FitGiven => {
                let input = fit_input(&objects.mini_doublets);
                dispatch!(level, simd => fit.fit_given(simd, input, candidates));
            }
        }
        limited
    }

    fn count_by_layer(&self, finder: &Finder, results: &mut Results) {
        let Self { objects, quintuplets, .. } = self;
        let tracker = finder.tracker();
        let first = results.by_layer.len();
        results.by_layer.resize(first + tracker.layers.len(), [0; 4]);
        for &module in &objects.mini_doublets.modules {
            let md = objects.mini_doublets.of(module);
            let ls = md.children(&objects.segments.offsets);
            let t3 = ls.children(&objects.triplets.offsets);
            let t5 = if quintuplets.all.is_empty() { Span::default() } else { t3.children(&quintuplets.offsets) };
            let counts = &mut results.by_layer[first + tracker.modules[module as usize].layer as usize];
            counts.iter_mut().zip([md, ls, t3, t5]).for_each(|(count, span)| *count += span.count());
        }
    }

    fn view(&self) -> View<'_> {
        View {
            md: Share::whole(&self.objects.mini_doublets.all),
            ls: Share::whole(&self.objects.segments.all),
            t3: Share::whole(&self.objects.triplets.all),
            t5: Share::whole(&self.quintuplets.all),
            pls: Share::whole(&self.objects.seeds.all),
            pt3: (Share::whole(&self.lists.pt3.entries), self.matching.matches.partners()),
            pt5: (Share::whole(&self.lists.pt5.entries), self.matching.pt5.partners()),
        }
    }
}
