//! Cleaning: every rule is a *contest*, in which an object goes if any one rival removes it.
//!
//! A rival that goes still removes others, so the order of the comparisons does not matter. Rivals are found through
//! buckets of the objects that share a *key*: a hit, a seed, or a cell of directions.

use std::f32::consts::{PI, TAU};

use ferreco_core::math::{max, min, wrap_angle};
use ferreco_core::prelude::*;

use crate::cuts::square;
use crate::record::{NONE, Record, record};

/// The first cleaning removed it.
pub const BEATEN: u32 = 1;
/// A later one removed it.
pub const LOST: u32 = 2;
/// It is part of a seeded quintuplet, even if that is removed.
pub const USED: u32 = 4;
/// It is good enough to be a candidate by itself: a tight quintuplet, or a seed of four hits.
pub const GOOD: u32 = 8;
/// It is the seed of a candidate that has outer hits.
pub const TAKEN: u32 = 16;
/// It is a seed that heads the same way as a used one.
pub const SHADOWED: u32 = 32;
/// It is the seed of a seeded triplet.
pub const LINKED: u32 = 64;
/// It is a seed that is joined to nothing, because too many better ones head its way.
pub const CROWDED_OUT: u32 = 128;
/// It survived without meeting all of its rivals.
pub const UNTESTED: u32 = 256;

/// The buckets for each object in the list of rivals.
pub const BUCKETS_EACH: u32 = 4;
/// The most hits of an object.
const HITS: usize = 10;
/// The largest pseudorapidity that cells tell apart.
const ETA_EDGE: f32 = 16.0;
const ANYWHERE: f32 = f32::MAX;
const NEAR: f32 = 0.1;

record! {
    /// An object as cleaning sees it. A seed of three hits repeats its third; other spare hits are [`NONE`].
    pub struct Entry {
        pub hit_0: u32,
        pub hit_1: u32,
        pub hit_2: u32,
        pub hit_3: u32,
        pub hit_4: u32,
        pub hit_5: u32,
        pub hit_6: u32,
        pub hit_7: u32,
        pub hit_8: u32,
        pub hit_9: u32,
        /// The place among its event's seeds of that of a seeded object, or else the module in which it starts.
        pub origin: u32,
        /// The lower tier wins, and within a tier the lower score.
        pub tier: u32,
        pub score: f32,
        pub eta: f32,
        pub phi: f32,
        /// For a seed, its row of the seed map; for a seeded object, the place of its triplet or quintuplet.
        pub link: u32,
    }
}

impl Entry {
    pub fn hits(self) -> impl Iterator<Item = u32> {
        self.to_words().into_iter().take(HITS).take_while(|&hit| hit != NONE)
    }
}

record! {
    /// One rule of cleaning.
    pub struct Contest {
        /// An object takes part if, of the flags in `entrants`, it has just those in `entrants_with`.
        pub entrants: u32,
        pub entrants_with: u32,
        /// The same for the rivals, which may be in another list.
        pub rivals: u32,
        pub rivals_with: u32,
        /// The flag that a removed object gets.
        pub verdict: u32,
        /// [`ALWAYS`], [`EARLIER`] or [`LATER`].
        pub winner: u32,
        /// Rivals are at most this far apart in pseudorapidity and in azimuth.
        pub eta_window: f32,
        pub phi_window: f32,
        /// Within those windows, objects are rivals if the square of the distance between them is below this,
        pub distance_squared: f32,
        /// or if, among their first `hits` hits, they share enough.
        pub hits: u32,
        pub enough: u32,
        /// How many hits the same `origin` counts for.
        pub origin_counts: u32,
        /// Any rival by hits shares the origin, if that counts, or one of this many last hits.
        pub probes: u32,
        /// 1 if rivals must have the same origin, and 0 if not.
        pub same_origin: u32,
        /// 1 if rivals are filed under their `link` alone, and 0 if not.
        pub by_link: u32,
        /// The size of the cells of directions.
        pub cell: f32,
        /// In a bucket of more than this many, only the best is compared with.
        pub crowd: u32,
    }
}

/// Any rival removes the object.
const ALWAYS: u32 = 0;
/// A better rival removes it, and so does an earlier one that is as good.
const EARLIER: u32 = 1;
/// A better rival removes it, and so does a later one that is as good.
const LATER: u32 = 2;

impl Contest {
    const fn new(verdict: u32, winner: u32) -> Self {
        Self {
            entrants: 0,
            entrants_with: 0,
            rivals: 0,
            rivals_with: 0,
            verdict,
            winner,
            eta_window: ANYWHERE,
            phi_window: ANYWHERE,
            distance_squared: 0.0,
            hits: 0,
            enough: NONE,
            origin_counts: 0,
            probes: 0,
            same_origin: 0,
            by_link: 0,
            cell: 0.0,
            crowd: 0,
        }
    }

    const fn of(self, with: u32, without: u32) -> Self {
        Self { entrants: with | without, entrants_with: with, ..self }
    }

    const fn against(self, with: u32, without: u32) -> Self {
        Self { rivals: with | without, rivals_with: with, ..self }
    }

    const fn among(self, with: u32, without: u32) -> Self {
        self.of(with, without).against(with, without)
    }

    const fn within(self, eta_window: f32, phi_window: f32) -> Self {
        Self { eta_window, phi_window, ..self }
    }

    /// Cells are a little over twice as wide as the distance, so that four of them cover it.
    const fn closer_than(self, distance: f32) -> Self {
        Self { distance_squared: distance * distance, cell: 2.05 * distance, ..self }
    }

    const fn sharing(self, enough: u32, hits: u32) -> Self {
        Self { hits, enough, probes: hits + 1 - enough, ..self }
    }

    /// The same seed counts as its four hits.
    const fn with_seed(self) -> Self {
        Self { origin_counts: 4, ..self }
    }
}

/// The roots of CMS's limits of 1e-3, 1e-5 and 1e-6 on the squared distance between two directions.
const SAME_TRACK: f32 = 0.031_622_775;
const SAME_SEED: f32 = 0.003_162_277_6;
const SAME_AS_TAKEN: f32 = 0.001;

/// Quintuplets against those that start in the same module.
pub const QUINTUPLET_COPIES: Contest =
    Contest { same_origin: 1, ..Contest::new(BEATEN, LATER).within(NEAR, NEAR).sharing(7, 10) };
/// Seeds against each other. The repeated hit of a short seed counts twice, so two shared hits can be enough.
pub const SEED_COPIES: Contest =
    Contest { probes: 3, ..Contest::new(BEATEN, LATER).within(NEAR, ANYWHERE).sharing(3, 4) };
/// Seeded quintuplets against each other.
pub const SEEDED_QUINTUPLETS: Contest = Contest::new(LOST, EARLIER).sharing(7, 10).with_seed();
/// Seeded triplets against each other.
pub const SEEDED_TRIPLETS: Contest = Contest::new(LOST, LATER).sharing(5, 6).with_seed();
/// The seeds of seeded triplets against those of seeded quintuplets.
pub const SHADOWS: Contest = Contest::new(SHADOWED, ALWAYS).of(LINKED, 0).against(USED, 0).closer_than(SAME_SEED);
/// Quintuplets without a seed against each other.
pub const BARE_QUINTUPLETS: Contest = Contest::new(LOST, LATER)
    .of(GOOD, BEATEN | USED)
    .against(0, BEATEN | USED)
    .within(NEAR, NEAR)
    .sharing(5, 10)
    .closer_than(SAME_TRACK);
/// The same against those with a seed.
pub const BESIDE_SEEDED_QUINTUPLETS: Contest = BESIDE_SEEDED_TRIPLETS.against(USED, 0);
/// The same against seeded triplets.
pub const BESIDE_SEEDED_TRIPLETS: Contest =
    Contest::new(LOST, ALWAYS).of(GOOD, BEATEN | USED | LOST).closer_than(SAME_TRACK);
/// Seeds of four hits against each other.
pub const BARE_SEEDS: Contest =
    Contest::new(LOST, LATER).among(GOOD, BEATEN).within(NEAR, ANYWHERE).sharing(1, 4).closer_than(SAME_SEED);
/// The same against quintuplets that are candidates.
pub const BESIDE_BARE_QUINTUPLETS: Contest =
    Contest::new(LOST, ALWAYS).of(GOOD, BEATEN | LOST).against(GOOD, BEATEN | USED | LOST).closer_than(SAME_TRACK);
/// The same against the seeds of candidates.
pub const BESIDE_TAKEN_SEEDS: Contest =
    Contest::new(LOST, ALWAYS).of(GOOD, BEATEN | LOST).against(TAKEN, 0).sharing(1, 4).closer_than(SAME_AS_TAKEN);

/// Not a contest, but the way to find the seeds in the same row of the seed map.
#[cfg(feature = "gpu")]
pub const SAME_ROW: Contest = Contest { by_link: 1, ..Contest::new(CROWDED_OUT, LATER).among(0, BEATEN) };

#[rule]
pub fn is_entrant(contest: Contest, flags: u32) -> bool {
    (flags & contest.entrants) == contest.entrants_with
}

#[rule]
pub fn is_rival(contest: Contest, flags: u32) -> bool {
    (flags & contest.rivals) == contest.rivals_with
}

#[rule]
pub fn hit(entry: Entry, which: u32) -> u32 {
    match which {
        0 => entry.hit_0,
        1 => entry.hit_1,
        2 => entry.hit_2,
        3 => entry.hit_3,
        4 => entry.hit_4,
        5 => entry.hit_5,
        6 => entry.hit_6,
        7 => entry.hit_7,
        8 => entry.hit_8,
        _ => entry.hit_9,
    }
}

#[rule]
fn one_if(condition: bool) -> u32 {
    if condition { 1u32 } else { 0u32 }
}

/// The number of keys that a rival is filed under.
#[rule]
pub fn keys(contest: Contest) -> u32 {
    contest.hits + one_if(contest.origin_counts > 0u32) + one_if(contest.cell > 0.0f32) + contest.by_link
}

/// The number of keys that an entrant looks under.
#[rule]
pub fn probes(contest: Contest) -> u32 {
    contest.probes + one_if(contest.origin_counts > 0u32) + 4u32 * one_if(contest.cell > 0.0f32)
}

/// The key of the cell of directions that is `eta_steps` and `phi_steps` cells from an entry.
#[rule]
fn cell_key(contest: Contest, entry: Entry, eta_steps: f32, phi_steps: f32) -> u32 {
    let cells_around = (TAU / contest.cell).floor();
    let row = (min(max(entry.eta, -ETA_EDGE), ETA_EDGE) + 2.0f32 * ETA_EDGE) / contest.cell + eta_steps;
    let column = ((entry.phi + PI) * (cells_around / TAU) + phi_steps + cells_around) as u32 % cells_around as u32;
    ((row as u32) << 16u32) | column
}

/// The key that a rival is filed under as its `which`th, or [`NONE`] for the repeated hit of a short seed.
#[rule]
pub fn key(contest: Contest, entry: Entry, which: u32) -> u32 {
    if which < contest.hits {
        let repeated = (which == 3u32) & (entry.hit_3 == entry.hit_2);
        if repeated { NONE } else { hit(entry, which) ^ ((entry.origin * contest.same_origin) << 12u32) }
    } else if contest.origin_counts > 0u32 {
        entry.origin | (1u32 << 30u32)
    } else if contest.by_link == 1u32 {
        entry.link
    } else {
        cell_key(contest, entry, 0.0f32, 0.0f32)
    }
}

/// The `which`th key that an entrant looks under, or [`NONE`].
#[rule]
fn probe(contest: Contest, entry: Entry, which: u32) -> u32 {
    if which < contest.probes + one_if(contest.origin_counts > 0u32) {
        key(contest, entry, contest.hits - contest.probes + which)
    } else {
        let corner = which - contest.probes;
        cell_key(contest, entry, (corner & 1u32) as f32 - 0.5f32, (corner >> 1u32) as f32 - 0.5f32)
    }
}

/// The bucket of a key, among `buckets`.
#[rule]
pub fn bucket(key: u32, buckets: u32) -> u32 {
    let mixed = ((key as u64 * 0x9e37_79b1u64) & 0xffff_ffffu64) * buckets as u64;
    (mixed >> 32u64) as u32
}

/// Whether the entry `a`, at place `a_place`, is better than `b`.
#[rule]
pub fn is_better(winner: u32, a: Entry, a_place: u32, b: Entry, b_place: u32) -> bool {
    let wins_tie = if winner == EARLIER { a_place < b_place } else { a_place > b_place };
    (a.tier < b.tier) | ((a.tier == b.tier) & ((a.score < b.score) | ((a.score == b.score) & wins_tie)))
}

#[rule]
fn in_seed(hit: u32, seed: Entry) -> u32 {
    one_if((hit == seed.hit_0) | (hit == seed.hit_1) | (hit == seed.hit_2) | (hit == seed.hit_3))
}

/// How many of a pair of hits are in a track. An anchor can only be an anchor there too.
#[rule]
fn in_track(anchor: u32, partner: u32, track: Entry) -> u32 {
    let anchors = (anchor == track.hit_0) | (anchor == track.hit_2) | (anchor == track.hit_4);
    let partners = (partner == track.hit_1) | (partner == track.hit_3) | (partner == track.hit_5);
    one_if(anchors | (anchor == track.hit_6) | (anchor == track.hit_8))
        + one_if(partners | (partner == track.hit_7) | (partner == track.hit_9))
}

/// How many of the first `hits` hits of `a`, which are 0, 4, 6 or 10, are among those of `b`.
#[rule]
fn shared_hits(hits: u32, a: Entry, b: Entry) -> u32 {
    let mut shared = 0u32;
    if hits == 4u32 {
        shared = in_seed(a.hit_0, b) + in_seed(a.hit_1, b) + in_seed(a.hit_2, b) + in_seed(a.hit_3, b);
    }
    if hits >= 6u32 {
        shared = in_track(a.hit_0, a.hit_1, b) + in_track(a.hit_2, a.hit_3, b) + in_track(a.hit_4, a.hit_5, b);
    }
    if hits == 10u32 {
        shared += in_track(a.hit_6, a.hit_7, b) + in_track(a.hit_8, a.hit_9, b);
    }
    shared
}

/// Whether the rival at place `other` removes the entrant at `own`.
#[rule]
fn removes(contest: Contest, entrant: Entry, own: u32, rival: Entry, other: u32) -> bool {
    let mut removed = false;
    if (contest.winner == ALWAYS) | is_better(contest.winner, rival, other, entrant, own) {
        let (eta, phi) = ((rival.eta - entrant.eta).abs(), wrap_angle(rival.phi - entrant.phi).abs());
        let same_origin = rival.origin == entrant.origin;
        // Of two seeds it is the hits of the earlier that are counted, and a repeated one counts twice.
        let mut shared = shared_hits(contest.hits, entrant, rival) + contest.origin_counts * one_if(same_origin);
        if contest.hits == 4u32 {
            shared = if own < other { shared } else { shared_hits(4u32, rival, entrant) };
        }
        let near =
            (eta <= contest.eta_window) & (phi <= contest.phi_window) & (same_origin | (contest.same_origin == 0u32));
        removed = near & ((shared >= contest.enough) | (square(eta) + square(phi) < contest.distance_squared));
    }
    removed
}

/// Moves the best of the bucket at `start..end` of `members` to its front, if it is crowded.
#[rule]
pub fn promote_best(contest: Contest, rivals: Records<'_, Entry>, members: &mut [u32], start: u32, end: u32) {
    if end - start > contest.crowd {
        for at in start + 1u32..end {
            let (best, other) = (members[start as usize], members[at as usize]);
            if is_better(contest.winner, rivals.get(other as usize), other, rivals.get(best as usize), best) {
                members[start as usize] = other;
                members[at as usize] = best;
            }
        }
    }
}

/// The flags that a contest gives the entrant at `own`. Bucket `i` of the `buckets` from `first_bucket` on has the
/// rivals `members[offsets[i]..offsets[i + 1]]`.
#[rule]
#[allow(clippy::too_many_arguments)]
pub fn verdict(
    contest: Contest,
    entrant: Entry,
    own: u32,
    rivals: Records<'_, Entry>,
    offsets: &[u32],
    members: &[u32],
    first_bucket: u32,
    buckets: u32,
) -> u32 {
    let mut removed = false;
    let mut crowded = false;
    let mut which = 0u32;
    while (which < probes(contest)) & !removed {
        let key = probe(contest, entrant, which);
        let row = (first_bucket + bucket(key, buckets)) as usize;
        let mut at = offsets[row];
        let size = if key == NONE { 0u32 } else { offsets[row + 1usize] - at };
        let end = at + if size > contest.crowd { 1u32 } else { size };
        crowded |= size > contest.crowd;
        while (at < end) & !removed {
            let other = members[at as usize];
            removed = removes(contest, entrant, own, rivals.get(other as usize), other);
            at += 1u32;
        }
        which += 1u32;
    }
    let survival = if crowded { UNTESTED } else { 0u32 };
    if removed { contest.verdict } else { survival }
}
