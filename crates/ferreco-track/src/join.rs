//! The pattern of every stage: each *parent* is tried with some *partners*, and keeps the best pairs that pass.
//!
//! A cheap test picks pairs from runs of partners. The full rule then gives each a cost, or rejects it. A parent that
//! has more pairs than its quota keeps those of least cost, the earlier on a tie. Pairs stay in order throughout.

use std::ops::Range;

use fearless_simd::prelude::*;
use fearless_simd::{f32x16, mask32x16, u32x16};
use ferreco_core::math::min;
use ferreco_core::prelude::*;

use crate::lanes::{Indices, LANES, lanes};

/// The cost of a pair that fails. All others are zero or more.
pub const REJECTED: f32 = -1.0;
/// The highest cost, which is also that of a pair whose measure of fit is not a number.
const WORST: f32 = 1e30;
/// Pairs wait for the full rule until there are this many.
const BATCH: usize = 2048;

/// The cost of a pair that `passes` or not, and is the worse the higher its `measure`.
#[rule]
pub fn cost(passes: bool, measure: f32) -> f32 {
    if passes { min(measure, WORST) } else { REJECTED }
}

/// How many pairs each of `parents` may keep, if they share a `budget`: at least one, and at most `most`.
#[rule]
pub fn quota(budget: u32, parents: u32, most: u32) -> u32 {
    (budget / parents.max(1u32)).max(1u32).min(most)
}

/// Pairs with their costs, in the order of their parents and then of their partners.
#[derive(Clone, Debug, Default)]
pub struct Pairs {
    // Each array has room for a vector past `count`.
    parents: Vec<u32>,
    partners: Vec<u32>,
    costs: Vec<f32>,
    count: usize,
}

impl Pairs {
    /// The number of pairs.
    #[inline(always)]
    pub fn count(&self) -> usize {
        self.count
    }

    /// The parent of each pair.
    #[inline(always)]
    pub fn parents(&self) -> &[u32] {
        &self.parents[..self.count]
    }

    /// The partner of each pair.
    #[inline(always)]
    pub fn partners(&self) -> &[u32] {
        &self.partners[..self.count]
    }

    /// The cost of each pair.
    #[inline(always)]
    pub fn costs(&self) -> &[f32] {
        &self.costs[..self.count]
    }

    /// The parents and the partners from `start` on, and how many pairs that leaves. Spare lanes repeat the first.
    #[inline(always)]
    pub fn at<S: Simd>(&self, simd: S, start: usize) -> (Indices, Indices, usize) {
        let valid = first_lanes(simd, self.count - start);
        let [parents, partners] = [&self.parents[start..start + LANES], &self.partners[start..start + LANES]];
        (
            *valid.select(u32x16::from_slice(simd, parents), u32x16::splat(simd, parents[0])),
            *valid.select(u32x16::from_slice(simd, partners), u32x16::splat(simd, partners[0])),
            self.count - start,
        )
    }

    /// Keeps the pairs that `rule` does not reject, with the costs that it gives them.
    #[inline(always)]
    pub fn sift<S: Simd>(&mut self, simd: S, rule: impl Fn(&Indices, &Indices) -> [f32; LANES]) {
        let mut kept = 0;
        for start in (0..self.count).step_by(LANES) {
            let (parents, partners, left) = self.at(simd, start);
            let costs = f32x16::from_slice(simd, &rule(&parents, &partners));
            let passed = costs.simd_ge(0.0) & first_lanes(simd, left);
            costs.compress(passed).store_slice(&mut self.costs[kept..kept + LANES]);
            u32x16::from_slice(simd, &parents).compress(passed).store_slice(&mut self.parents[kept..kept + LANES]);
            u32x16::from_slice(simd, &partners).compress(passed).store_slice(&mut self.partners[kept..kept + LANES]);
            kept += passed.to_bitmask().count_ones() as usize;
        }
        self.count = kept;
    }

    /// Fills `offsets` so that the pairs of parent `i`, among `parents`, are `offsets[i]..offsets[i + 1]`.
    pub fn offsets(&self, parents: usize, offsets: &mut Vec<u32>) {
        offsets.clear();
        offsets.resize(parents + 1, 0);
        self.parents().iter().zip(1..).for_each(|(&parent, end)| offsets[parent as usize + 1] = end);
        offsets.iter_mut().fold(0, |before, offset| {
            *offset = before.max(*offset);
            *offset
        });
    }

    #[inline(always)]
    fn make_room(&mut self, more: usize) {
        if self.count + more + 2 * LANES > self.parents.len() {
            self.grow(self.count + more + 2 * LANES);
        }
    }

    #[cold]
    fn grow(&mut self, least: usize) {
        let room = least + least / 4;
        self.parents.resize(room, 0);
        self.partners.resize(room, 0);
        self.costs.resize(room, 0.0);
    }

    fn append(&mut self, other: &Self, run: Range<usize>) {
        self.make_room(run.len());
        let place = self.count..self.count + run.len();
        self.parents[place.clone()].copy_from_slice(&other.parents[run.clone()]);
        self.partners[place.clone()].copy_from_slice(&other.partners[run.clone()]);
        self.costs[place.clone()].copy_from_slice(&other.costs[run]);
        self.count = place.end;
    }
}

#[inline(always)]
fn first_lanes<S: Simd>(simd: S, count: usize) -> mask32x16<S> {
    u32x16::from_slice(simd, &lanes!(|lane| lane as u32)).simd_lt(count as u32)
}

/// The memory of a [`Join`].
#[derive(Clone, Debug, Default)]
pub struct Scratch {
    waiting: Pairs,
    order: Vec<u32>,
}

/// How many pairs each parent may keep.
pub struct Quotas<Of> {
    /// No parent's quota is lower than this.
    pub lowest: u32,
    /// The quota of a parent.
    pub of: Of,
}

/// One stage's search for pairs.
pub struct Join<'a, S, Rules, Of> {
    simd: S,
    scratch: &'a mut Scratch,
    kept: &'a mut Pairs,
    rules: Rules,
    quotas: Quotas<Of>,
    limited: u32,
}

impl<'a, S: Simd, Rules: Fn(&mut Pairs), Of: Fn(u32) -> u32> Join<'a, S, Rules, Of> {
    /// A search that replaces the pairs in `kept`. `rules` must [`Pairs::sift`] at least once; the last costs count.
    #[inline(always)]
    pub fn new(simd: S, scratch: &'a mut Scratch, kept: &'a mut Pairs, quotas: Quotas<Of>, rules: Rules) -> Self {
        (scratch.waiting.count, kept.count) = (0, 0);
        Self { simd, scratch, kept, rules, quotas, limited: 0 }
    }

    /// Tries a parent with a run of partners. `near` takes the place of a tile in that run, and gives the index of
    /// each partner in it that deserves the full rule, and [`NONE`](crate::record::NONE) for the others.
    #[inline(always)]
    pub fn scan(&mut self, parent: u32, run: Range<usize>, near: impl Fn(usize) -> Indices) {
        let (simd, waiting) = (self.simd, &mut self.scratch.waiting);
        waiting.make_room(run.len());
        let (mut start, mut count) = (run.start, waiting.count);
        while start < run.end {
            let partners = u32x16::from_slice(simd, &near(start));
            let picked = partners.simd_lt(u32::MAX) & first_lanes(simd, run.end - start);
            partners.compress(picked).store_slice(&mut waiting.partners[count..count + LANES]);
            waiting.parents[count..count + LANES].fill(parent);
            count += picked.to_bitmask().count_ones() as usize;
            start += LANES;
        }
        waiting.count = count;
    }

    /// Tries a parent with every partner in a run.
    #[inline(always)]
    pub fn take_all(&mut self, parent: u32, run: Range<usize>) {
        self.scan(
            parent,
            run,
            #[inline(always)]
            |start| lanes!(|lane| (start + lane) as u32),
        );
    }

    /// Says that the latest parent has been tried with all of its partners.
    #[inline(always)]
    pub fn end_parent(&mut self) {
        if self.scratch.waiting.count >= BATCH {
            self.settle();
        }
    }

    /// Ends the search, and gives the number of parents that had more pairs than their quota.
    #[inline(always)]
    pub fn finish(mut self) -> u32 {
        if self.scratch.waiting.count > 0 {
            self.settle();
        }
        self.limited
    }

    #[inline(never)]
    fn settle(&mut self) {
        let Scratch { waiting, order } = self.scratch;
        let crowded = self.simd.vectorize(
            #[inline(always)]
            || {
                (self.rules)(waiting);
                let later = waiting.parents().get(self.quotas.lowest as usize..).unwrap_or_default();
                later.iter().zip(waiting.parents()).fold(false, |any, (later, parent)| any | (later == parent))
            },
        );
        if crowded {
            self.limited += keep_best(waiting, self.kept, order, &self.quotas.of);
        } else {
            self.kept.append(waiting, 0..waiting.count);
        }
        waiting.count = 0;
    }
}

/// Appends each parent's best pairs to `kept`, and gives the number of parents that lost some.
fn keep_best(pairs: &Pairs, kept: &mut Pairs, order: &mut Vec<u32>, quota_of: &dyn Fn(u32) -> u32) -> u32 {
    let (mut start, mut copied, mut limited) = (0, 0, 0);
    for family in pairs.parents().chunk_by(u32::eq) {
        let (quota, end) = (quota_of(family[0]) as usize, start + family.len());
        if family.len() > quota {
            kept.append(pairs, copied..start);
            order.clear();
            order.extend(start as u32..end as u32);
            order.select_nth_unstable_by_key(quota, |&pair| (pairs.costs[pair as usize].abs().to_bits(), pair));
            order[..quota].sort_unstable();
            order[..quota].iter().for_each(|&pair| kept.append(pairs, pair as usize..pair as usize + 1));
            (copied, limited) = (end, limited + 1);
        }
        start = end;
    }
    kept.append(pairs, copied..start);
    limited
}

/// Evaluates a test for each lane, and gives what [`Join::scan`] expects: the index where it holds.
macro_rules! picks {
    (|$lane:ident| $index:expr, $test:expr) => {
        $crate::lanes::lanes!(|$lane| if $test { $index } else { $crate::record::NONE })
    };
}

pub(crate) use picks;
