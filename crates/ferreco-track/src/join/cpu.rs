//! The search on the CPU. Picked pairs wait until there are enough to fill many vectors, and then go through the cuts.

use std::ops::Range;

use fearless_simd::prelude::*;
use fearless_simd::{f32x16, u32x16};
use ferreco_core::lanes::{Indices, LANES, compress, first_lanes, lanes};
use ferreco_core::scratch::grown_to;
use ferreco_core::{NONE, Span};

use super::quota;

/// So many pairs wait for the cuts. They take 24 kB, and so stay in the first cache.
const WAITING: usize = 2048;

/// Pairs with their costs, in the order of their parents and then of their partners.
#[derive(Clone, Debug, Default)]
pub struct Pairs {
    // Each array is at least a vector longer than `count`.
    parents: Vec<u32>,
    partners: Vec<u32>,
    /// The bits of the costs.
    costs: Vec<u32>,
    count: usize,
}

impl Pairs {
    #[inline(always)]
    pub fn count(&self) -> usize {
        self.count
    }

    #[inline(always)]
    pub fn parents(&self) -> &[u32] {
        &self.parents[..self.count]
    }

    #[inline(always)]
    pub fn partners(&self) -> &[u32] {
        &self.partners[..self.count]
    }

    /// The parent, the partner and the cost of each pair.
    #[inline(always)]
    pub fn each(&self) -> impl Iterator<Item = (u32, u32, f32)> {
        (0..self.count).map(|pair| (self.parents[pair], self.partners[pair], f32::from_bits(self.costs[pair])))
    }

    /// The costs from `start` on.
    #[inline(always)]
    pub fn costs_at(&self, start: usize) -> [f32; LANES] {
        lanes!(|lane| f32::from_bits(self.costs[start..start + LANES][lane]))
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
    pub fn cut<S: Simd>(&mut self, simd: S, rule: impl Fn(&Indices, &Indices) -> [f32; LANES]) {
        self.cut_by_place(
            simd,
            #[inline(always)]
            |_, parents, partners| rule(parents, partners),
        );
    }

    /// The same for a rule that is also told where its sixteen pairs start.
    #[inline(always)]
    pub fn cut_by_place<S: Simd>(&mut self, simd: S, rule: impl Fn(usize, &Indices, &Indices) -> [f32; LANES]) {
        let mut kept = 0;
        for start in (0..self.count).step_by(LANES) {
            let (parents, partners, left) = self.at(simd, start);
            let costs = f32x16::from_slice(simd, &rule(start, &parents, &partners));
            let passed = costs.simd_ge(0.0) & first_lanes(simd, left);
            compress(simd, costs.bitcast(), passed, &mut self.costs[kept..]);
            compress(simd, u32x16::from_slice(simd, &parents), passed, &mut self.parents[kept..]);
            compress(simd, u32x16::from_slice(simd, &partners), passed, &mut self.partners[kept..]);
            kept += passed.to_bitmask().count_ones() as usize;
        }
        self.count = kept;
    }

    /// Fills `offsets` so that the pairs of parent `i`, among `parents`, are `offsets[i]..offsets[i + 1]`.
    pub fn offsets(&self, parents: usize, offsets: &mut Vec<u32>) {
        offsets.clear();
        offsets.resize(parents + 1, 0);
        self.parents().iter().zip(1..).for_each(|(&parent, end)| offsets[parent as usize + 1] = end);
        let mut highest = 0;
        for offset in offsets {
            highest = std::hint::select_unpredictable(*offset == 0, highest, *offset);
            *offset = highest;
        }
    }

    #[inline(always)]
    fn reserve(&mut self, more: usize) {
        let length = self.count + more + 2 * LANES;
        if self.parents.len() < length {
            for array in [&mut self.parents, &mut self.partners, &mut self.costs] {
                grown_to(array, length);
            }
        }
    }

    fn append(&mut self, other: &Self) {
        self.reserve(other.count);
        let added = self.count..self.count + other.count;
        self.parents[added.clone()].copy_from_slice(other.parents());
        self.partners[added.clone()].copy_from_slice(other.partners());
        self.costs[added.clone()].copy_from_slice(&other.costs[..other.count]);
        self.count = added.end;
    }

    /// From pair `start` on, leaves each parent its `quota` best pairs. Adds the parents that lose any to `limited`.
    fn keep_best(&mut self, mut start: usize, quota: usize, keys: &mut Vec<u64>, limited: &mut Vec<u32>) {
        let key =
            |costs: &[u32], pair: usize| u64::from(f32::from_bits(costs[pair]).abs().to_bits()) << 32 | pair as u64;
        let mut kept = start;
        while start < self.count {
            let parent = self.parents[start];
            let family = start..start + self.parents()[start..].iter().take_while(|&&other| other == parent).count();
            let mut worst = u64::MAX;
            if family.len() > quota {
                keys.clear();
                keys.extend(family.clone().map(|pair| key(&self.costs, pair)));
                worst = *keys.select_nth_unstable(quota - 1).1;
                limited.push(parent);
            }
            start = family.end;
            for pair in family {
                let stays = key(&self.costs, pair) <= worst;
                self.parents[kept] = parent;
                self.partners[kept] = self.partners[pair];
                self.costs[kept] = self.costs[pair];
                kept += usize::from(stays);
            }
        }
        self.count = kept;
    }
}

/// The memory of a [`Join`].
#[derive(Clone, Debug, Default)]
pub struct Scratch {
    waiting: Pairs,
    keys: Vec<u64>,
    limited: Vec<u32>,
}

/// One stage's search for pairs.
pub struct Join<'a, S, F> {
    simd: S,
    scratch: &'a mut Scratch,
    kept: &'a mut Pairs,
    cuts: F,
    /// The most pairs of one parent.
    per_parent: u32,
    /// The number of pairs that have gone through the cuts.
    judged: usize,
    /// The number that were picked before the present group of parents.
    before_group: usize,
}

/// Adds to the waiting pairs, whose arrays are long enough.
pub struct Picker<'a, S> {
    simd: S,
    parents: &'a mut [u32],
    partners: &'a mut [u32],
    count: usize,
}

impl<S: Simd> Picker<'_, S> {
    /// Adds a parent's pairs with those of the `first` partners that are not [`NONE`].
    #[inline(always)]
    pub fn pick(&mut self, parent: u32, partners: &Indices, first: usize) {
        let partners = u32x16::from_slice(self.simd, partners);
        let picked = partners.simd_lt(NONE) & first_lanes(self.simd, first);
        compress(self.simd, partners, picked, &mut self.partners[self.count..self.count + LANES]);
        self.parents[self.count..self.count + LANES].fill(parent);
        self.count += picked.to_bitmask().count_ones() as usize;
    }

    /// Tries a parent with a range of partners. `near` takes the first of sixteen, and gives what [`Self::pick`]
    /// takes. It is called even for an empty range, which is faster than a branch.
    #[inline(always)]
    pub fn scan(&mut self, parent: u32, partners: Range<usize>, near: impl Fn(usize) -> Indices) {
        let mut start = partners.start;
        loop {
            self.pick(parent, &near(start), partners.end - start);
            start += LANES;
            if start >= partners.end {
                break;
            }
        }
    }
}

impl<'a, S: Simd, F: FnMut(&mut Pairs)> Join<'a, S, F> {
    /// A search that replaces the pairs in `kept`. Most stages call it through [`join!`].
    #[inline(always)]
    pub fn new(simd: S, scratch: &'a mut Scratch, kept: &'a mut Pairs, per_parent: u32, cuts: F) -> Self {
        scratch.waiting.count = 0;
        kept.count = 0;
        scratch.limited.clear();
        Self { simd, scratch, kept, cuts, per_parent, judged: 0, before_group: 0 }
    }

    /// Lets `pick` try each of the `parents` with all of its partners, of which there are at most `partners`.
    #[inline(always)]
    pub fn try_each(&mut self, parents: Span, partners: usize, mut pick: impl FnMut(&mut Picker<S>, u32)) {
        let mut parent = parents.start;
        while parent < parents.end {
            let waiting = &mut self.scratch.waiting;
            waiting.reserve(WAITING + partners);
            let partners = &mut waiting.partners[..waiting.parents.len()];
            let mut picker = Picker { simd: self.simd, parents: &mut waiting.parents, partners, count: waiting.count };
            while parent < parents.end && picker.count < WAITING {
                pick(&mut picker, parent);
                parent += 1;
            }
            waiting.count = picker.count;
            if waiting.count >= WAITING {
                self.apply_cuts();
            }
        }
    }

    /// Ends a group of parents, and holds it to its budget of pairs.
    #[inline(always)]
    pub fn end_group(&mut self, budget: u32, parents: Span) {
        let picked = self.judged + self.scratch.waiting.count;
        if picked - std::mem::replace(&mut self.before_group, picked) > budget as usize {
            self.apply_cuts();
            let own =
                self.kept.parents().iter().rev().take_while(|parent| (parents.start..parents.end).contains(parent));
            let total = own.count();
            let Scratch { keys, limited, .. } = &mut *self.scratch;
            let quota = quota(total.try_into().unwrap_or(u32::MAX), budget, parents.count(), self.per_parent);
            if quota < self.per_parent {
                self.kept.keep_best(self.kept.count - total, quota as usize, keys, limited);
            }
        }
    }

    /// Ends the search, and gives the number of parents that had more pairs than their quota.
    #[inline(always)]
    pub fn finish(mut self) -> u32 {
        self.apply_cuts();
        self.scratch.limited.sort_unstable();
        self.scratch.limited.dedup();
        self.scratch.limited.len() as u32
    }

    #[inline(never)]
    fn apply_cuts(&mut self) {
        let Scratch { waiting, keys, limited } = self.scratch;
        self.judged += waiting.count;
        let crowded = self.simd.vectorize(
            #[inline(always)]
            || {
                (self.cuts)(waiting);
                let later = waiting.parents().get(self.per_parent as usize..).unwrap_or_default();
                later.iter().zip(waiting.parents()).fold(false, |any, (later, parent)| any | (later == parent))
            },
        );
        if crowded {
            waiting.keep_best(0, self.per_parent as usize, keys, limited);
        }
        self.kept.append(waiting);
        waiting.count = 0;
    }
}

/// Evaluates a test for each lane, and gives what [`Picker::pick`] takes: the index if it holds, and else [`NONE`].
macro_rules! picks {
    (|$lane:ident| $index:expr, $test:expr) => {
        ferreco_core::lanes::lanes!(|$lane| if $test { $index } else { ferreco_core::NONE })
    };
}

/// Applies cuts to [`Pairs`], one after another. Each is like a closure that takes sixteen parents and sixteen
/// partners, and gives their costs. It must be inlined into the caller to use the caller's vector instructions.
macro_rules! cut {
    ($simd:expr, $pairs:expr, $(|$parents:ident, $partners:ident| $costs:expr),+ $(,)?) => {{
        $($pairs.cut($simd, #[inline(always)] |$parents, $partners| $costs);)+
    }};
}

/// Starts a [`Join`] with the cuts that [`cut!`] takes. The costs of the last cut are the ones that rank the pairs.
macro_rules! join {
    ($simd:expr, $scratch:expr, $kept:expr, $per_parent:expr, $($cuts:tt)+) => {
        $crate::join::cpu::Join::new(
            $simd,
            $scratch,
            $kept,
            $per_parent,
            #[inline(always)]
            |pairs: &mut $crate::join::cpu::Pairs| $crate::join::cpu::cut!($simd, pairs, $($cuts)+),
        )
    };
}

pub(crate) use {cut, join, picks};
