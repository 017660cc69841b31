use ferreco_core::simd::{Simd, simd};

use super::{FiveTiles, Stages, bounds_rows};
use crate::cms::cleaning::*;
use crate::cms::entries::*;
use crate::cms::link::*;
use crate::cms::tables::pattern_of_three;
use crate::cuts::xy;
use crate::doublets::in_barrel;
use crate::hits::Run;
use crate::join::{Join, Pairs, Quotas, Scratch, cost, picks, quota};
use crate::lanes::{Indices, LANES, Tile, lanes, run_of, tile};
use crate::record::words;
use crate::tracker::SEED_BINS;
use crate::{Event, Finder, Shared};

/// Whether each seed agrees with the segment in its lane.
#[simd]
fn agreement<S: Simd>(
    simd: S,
    finder: &Finder,
    shared: &Shared,
    stubs: &[Stub],
    seeds: &Indices,
    segments: &Indices,
) -> [f32; LANES] {
    let (stubs, cd, cuts) =
        (Tile::gather(simd, stubs, seeds), Tile::gather(simd, &shared.segments.all, segments), finder.cuts);
    let c = Tile::gather(simd, &shared.doublets.all, &lanes!(|lane| cd.at(lane).inner));
    let d = Tile::gather(simd, &shared.doublets.all, &lanes!(|lane| cd.at(lane).outer));
    lanes!(|lane| cost(seed_agrees(stubs.at(lane), c.at(lane), d.at(lane), cd.at(lane), cuts), 0.0))
}

impl Stages {
    #[simd]
    pub(super) fn prepare_seeds<S: Simd>(&mut self, simd: S, finder: &Finder, event: &Event, shared: &Shared) {
        let (all, [x, y, z], cuts) = (&shared.seeds.all[..], event.beam_spot(), finder.cuts);
        self.stubs.clear();
        self.seeds.clear();
        for start in (0..all.len()).step_by(LANES) {
            let seeds = Tile::gather(simd, all, &run_of(start, all.len()));
            let stubs = tile!(|lane| stub(seeds.at(lane), xy(x, y), z, cuts));
            let hits = tile!(|lane| SeedHits::new(event, seeds.at(lane).input));
            tile!(|lane| seed_entry(hits.at(lane), seeds.at(lane).hits, aim(seeds.at(lane), stubs.at(lane), z)))
                .append_to(simd, &mut self.seeds.entries, all.len() - start);
            stubs.append_to(simd, &mut self.stubs, all.len() - start);
        }
        self.seeds.flags.extend(self.seeds.entries.iter().map(|&entry| seed_flags(entry)));
    }

    /// Lets only the best seeds of each row of the seed map go on.
    pub(super) fn thin_seeds(&mut self, most: u32) {
        let (entries, most) = (&self.seeds.entries, most as usize);
        self.order.clear();
        if entries.len() > most {
            let joining = self.seeds.those(|flags| flags & BEATEN == 0).filter(|(_, entry)| entry.link < SEED_BINS);
            self.order.extend(joining.map(|(place, entry)| (entry.link, place as u32)));
        }
        // Sorting is needed only if some class of rows, at least, has too many.
        let mut counts = [0; 256];
        self.order.iter().for_each(|&(bin, _)| counts[bucket(bin, 256) as usize] += 1);
        self.order.retain(|&(bin, _)| counts[bucket(bin, 256) as usize] > most);
        self.order.sort_unstable_by_key(|&(bin, place)| {
            let entry = &entries[place as usize];
            (bin, entry.tier, entry.score.to_bits(), !place)
        });
        for &(_, place) in self.order.chunk_by(|a, b| a.0 == b.0).flat_map(|row| row.iter().skip(most)) {
            self.seeds.flags[place as usize] |= CROWDED_OUT;
        }
    }

    /// Finds the triplets that agree with each seed.
    #[simd]
    pub(super) fn match_seeds<S: Simd>(&mut self, simd: S, finder: &Finder, shared: &Shared, scratch: &mut Scratch) {
        let Shared { doublets, segments, triplets, .. } = shared;
        let (all, stubs, points, cuts) = (&triplets.all[..], &self.stubs[..], &self.points[..], finder.cuts);
        self.targets.reset(all.len());
        for start in (0..all.len()).step_by(LANES) {
            let own = Tile::gather(simd, all, &run_of(start, all.len()));
            let first = Tile::gather(simd, &doublets.all, &lanes!(|lane| own.at(lane).first));
            let middle = lanes!(|lane| doublets.all[own.at(lane).middle as usize].code);
            let last = lanes!(|lane| doublets.all[own.at(lane).last as usize].code);
            self.targets
                .push(&tile!(|lane| target(own.at(lane), first.at(lane), middle[lane], last[lane])), all.len() - start);
        }
        let most = finder.config.limits.per_parent;
        let mut join = Join::new(
            simd,
            scratch,
            &mut self.matches,
            Quotas { lowest: most, of: |_| most },
            #[inline(always)]
            |pairs: &mut Pairs| {
                pairs.sift(
                    simd,
                    #[inline(always)]
                    |seeds, outer| {
                        agreement(simd, finder, shared, stubs, seeds, &lanes!(|lane| all[outer[lane] as usize].inner))
                    },
                );
                pairs.sift(
                    simd,
                    #[inline(always)]
                    |seeds, outer| {
                        agreement(simd, finder, shared, stubs, seeds, &lanes!(|lane| all[outer[lane] as usize].outer))
                    },
                );
                pairs.sift(
                    simd,
                    #[inline(always)]
                    |seeds, outer| {
                        let (stubs, five) =
                            (Tile::gather(simd, stubs, seeds), FiveTiles::gather(simd, points, all, outer, outer));
                        lanes!(|lane| cost(
                            true,
                            outward_chi2(stubs.at(lane), five.at(lane).a, five.at(lane).b, five.at(lane).c)
                        ))
                    },
                );
            },
        );
        for (place, entry) in self.seeds.entries.iter().enumerate() {
            if self.seeds.flags[place] & (BEATEN | CROWDED_OUT) != 0 || entry.link >= SEED_BINS {
                continue;
            }
            let stub = stubs[place];
            for &module in &finder.tracker.seed_map[entry.link as usize] {
                let (run, module) =
                    (triplets.starting_at(doublets.of(module), segments), &finder.tracker.modules[module as usize]);
                join.scan(
                    place as u32,
                    run.range(),
                    #[inline(always)]
                    |start| {
                        let targets = self.targets.tile(start);
                        if in_barrel(module.code) {
                            picks!(
                                |lane| (start + lane) as u32,
                                is_on_target(stub, targets.at(lane), module.pitch, true, cuts)
                            )
                        } else {
                            picks!(
                                |lane| (start + lane) as u32,
                                is_on_target(stub, targets.at(lane), module.pitch, false, cuts)
                            )
                        }
                    },
                );
            }
            join.end_parent();
        }
        self.limited += join.finish();
    }

    /// Extends the matches to quintuplets, and marks what those use.
    #[simd]
    pub(super) fn seed_quintuplets<S: Simd>(
        &mut self,
        simd: S,
        finder: &Finder,
        shared: &Shared,
        scratch: &mut Scratch,
    ) {
        let (seeds, inner, limits, cuts) =
            (self.matches.parents(), self.matches.partners(), finder.config.limits, finder.cuts);
        let matches_of =
            |seed| seeds.partition_point(|&other| other <= seed) - seeds.partition_point(|&other| other < seed);
        let share = |matches| quota(limits.pt5_per_seed, matches, limits.per_parent);
        let quotas =
            Quotas { lowest: share(limits.per_parent), of: |at: u32| share(matches_of(seeds[at as usize]) as u32) };
        let mut join = Join::new(
            simd,
            scratch,
            &mut self.pairs,
            quotas,
            #[inline(always)]
            |pairs: &mut Pairs| {
                pairs.sift(
                    simd,
                    #[inline(always)]
                    |matches, outer| {
                        let stubs = Tile::gather(simd, &self.stubs, &lanes!(|lane| seeds[matches[lane] as usize]));
                        let own = Tile::gather(simd, &self.quintuplets, outer);
                        let (first, second) = (lanes!(|lane| own.at(lane).inner), lanes!(|lane| own.at(lane).outer));
                        let five = FiveTiles::gather(simd, &self.points, &shared.triplets.all, &first, &second);
                        let bounds = Tile::gather(simd, &finder.bounds, &lanes!(|lane| own.at(lane).bounds));
                        lanes!(|lane| seeded_quintuplet_cost(
                            stubs.at(lane),
                            five.at(lane),
                            own.at(lane),
                            bounds.at(lane),
                            cuts
                        ))
                    },
                );
            },
        );
        for (&triplet, at) in inner.iter().zip(0..) {
            let run = Run { start: triplet, end: triplet + 1 }.children(&self.quintuplet_offsets);
            join.scan(
                at,
                run.range(),
                #[inline(always)]
                |start| {
                    let flags = crate::lanes::window(&self.bare.flags, start);
                    picks!(|lane| (start + lane) as u32, flags[lane] & BEATEN == 0)
                },
            );
            join.end_parent();
        }
        self.limited += join.finish();

        self.seeded_quintuplets.clear();
        self.used_triplets.clear();
        self.used_triplets.resize(shared.triplets.all.len(), false);
        for ((&at, &outer), &score) in self.pairs.parents().iter().zip(self.pairs.partners()).zip(self.pairs.costs()) {
            let (seed, quintuplet) = (seeds[at as usize], self.quintuplets[outer as usize]);
            self.seeded_quintuplets.push(seeded_entry(self.bare.entries[outer as usize], seed, score, outer), 0);
            self.seeds.flags[seed as usize] |= USED;
            self.bare.flags[outer as usize] |= USED;
            self.used_triplets[quintuplet.inner as usize] = true;
            self.used_triplets[quintuplet.outer as usize] = true;
        }
    }

    /// Keeps the matches that use nothing of a seeded quintuplet, and fit.
    #[simd]
    pub(super) fn seed_triplets<S: Simd>(&mut self, simd: S, finder: &Finder, shared: &Shared) {
        let (all, cuts) = (&shared.triplets.all[..], finder.cuts);
        self.matches.sift(
            simd,
            #[inline(always)]
            |seeds, outer| {
                lanes!(|lane| cost(
                    (self.seeds.flags[seeds[lane] as usize] & USED == 0) & !self.used_triplets[outer[lane] as usize],
                    0.0
                ))
            },
        );
        self.matches.sift(
            simd,
            #[inline(always)]
            |seeds, outer| {
                let (stubs, five) =
                    (Tile::gather(simd, &self.stubs, seeds), FiveTiles::gather(simd, &self.points, all, outer, outer));
                let patterns = lanes!(|lane| pattern_of_three(five.at(lane).a, five.at(lane).b, five.at(lane).c));
                let bounds = Tile::gather(simd, &finder.bounds, &bounds_rows(finder, &patterns));
                lanes!(|lane| {
                    let points = five.at(lane);
                    seeded_triplet_cost(
                        stubs.at(lane),
                        points.a,
                        points.b,
                        points.c,
                        five.inner.at(lane),
                        bounds.at(lane),
                        cuts,
                    )
                })
            },
        );
        self.seeded_triplets.clear();
        for ((&seed, &outer), &score) in
            self.matches.parents().iter().zip(self.matches.partners()).zip(self.matches.costs())
        {
            let entry = triplet_entry(all[outer as usize], words(&shared.doublets.all), words(&self.points));
            self.seeded_triplets.push(seeded_entry(entry, seed, score, outer), 0);
            self.seeds.flags[seed as usize] |= LINKED;
        }
    }
}
