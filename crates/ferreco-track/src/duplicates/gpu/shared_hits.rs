//! Decides many candidates at once, with the result that taking them in turn from the best down would give.
//!
//! A candidate is a duplicate once accepted better ones use too many of its hits. It is accepted once not even the
//! undecided better ones could bring that about. The best undecided candidate always meets one of the two conditions,
//! so the passes end.

use ferreco_core::NONE;
use ferreco_core::prelude::*;
use ferreco_gpu::{Buffer, Grid, Groups, Result, Stream, launch};

use crate::duplicates::rules::{is_due, is_followed, may_share};
use crate::fit_model::gpu::{FitContext, Grouped, GroupedOnDevice, Round, Slots, SlotsOnDevice, measurement_of};
use crate::fit_model::{BARE_STOPPED, EVIDENCE_BITS, Model, Source};
use crate::gpu::EventHeader;
use crate::kalman::rules::SMOOTH;
use crate::measurements::gpu::BatchMeasurements;
use crate::measurements::rules::SeedKeys;

// The status of a slot.
const NOT_DUE: u32 = 0;
const UNDECIDED: u32 = 1;
const ACCEPTED: u32 = 2;
const DUPLICATE: u32 = 3;

/// The threads that work on one event. The result does not depend on their number.
const BLOCK_SIZE: u32 = 512;
/// The bits in the rank of any candidate that is ever due.
const RANK_BITS: u32 = EVIDENCE_BITS + BARE_STOPPED.ilog2() + 1;
/// A candidate yields hits to any of higher *priority*. The three high bits order the rounds, and these low bits order the
/// candidates of one round.
const ORDER_BITS: u32 = 29;
const MOST_ROUNDS: u32 = u32::MAX >> ORDER_BITS;

pub struct HitSharing {
    /// For each key, the priority of the best accepted candidate that has the hit, or 0.
    pub used: Buffer<u32>,
    /// For each key, the priority of the best undecided candidate that has the hit.
    wanted: Buffer<u32>,
    /// For each key, the least precedence among the seeds that have the hit.
    least_precedence: Buffer<u32>,
    seeds: Buffer<SeedKeys>,
    sources: Buffer<Source>,
}

/// What leads from a slot to the keys of its hits.
#[rule(device)]
struct CandidateHits<'a> {
    slots: Slots<'a>,
    seeds: Records<'a, SeedKeys>,
    sources: Records<'a, Source>,
    headers: Records<'a, EventHeader>,
}

impl HitSharing {
    /// Starts with no hit used.
    pub fn new(context: &FitContext, measurements: &BatchMeasurements, sources: &Buffer<Source>) -> Result<Self> {
        let stream = context.stream;
        let seeds = measurements.seeds.keys.clone();
        let least_precedence = stream.filled(measurements.key_count, u32::MAX)?;
        launch!(stream, Grid::threads(seeds.count()), find_least_precedence(seeds, least_precedence))?;
        Ok(Self {
            used: stream.zeros(measurements.key_count)?,
            wanted: stream.empty(measurements.key_count)?,
            least_precedence,
            seeds,
            sources: sources.clone(),
        })
    }

    /// The slots of the seeds that are followed in a round.
    pub fn followed_seeds(&self, context: &FitContext, round: u32) -> Result<Buffer<u32>> {
        let flags = context.stream.empty(self.seeds.count())?;
        let grid = Grid::threads(flags.count());
        launch!(context.stream, grid, flag_followed(self.seeds, self.least_precedence, self.used, round, flags))?;
        context.stream.select("seeds to follow", &flags)
    }

    fn hits_of(&self, context: &FitContext, slots: &SlotsOnDevice) -> CandidateHitsOnDevice {
        CandidateHitsOnDevice {
            slots: slots.clone(),
            seeds: self.seeds.clone(),
            sources: self.sources.clone(),
            headers: context.input.headers.clone(),
        }
    }

    /// Marks the hits that the started candidates of a round have gained on their kinked legs.
    pub fn use_hits_of_kinked(&self, context: &FitContext, round: &Round) -> Result<()> {
        let hits = self.hits_of(context, &round.slots);
        launch!(context.stream, Grid::threads(round.started.count()), use_hits(hits, round.started, self.used))
    }

    /// Decides the candidates that are due in the round with this number.
    pub fn accept(&self, context: &FitContext, round: &Round, number: u32) -> Result<()> {
        let Round { slots, statuses, .. } = round;
        let ranked = ranked(context, slots, number, statuses)?;
        let hits = self.hits_of(context, slots);
        let grid = Grid::blocks(context.events.len(), BLOCK_SIZE);
        let model = context.fit.model;
        launch!(context.stream, grid, decide_all(hits, ranked, number, model, self.used, self.wanted, statuses))
    }
}

/// The slots of a round that were accepted, in ascending order.
pub fn accepted_slots(stream: &Stream, round: &Round) -> Result<Buffer<u32>> {
    let flags = stream.empty(round.statuses.count())?;
    launch!(stream, Grid::threads(flags.count()), flag_accepted(round.statuses, flags))?;
    stream.select("accepted in a round", &flags)
}

/// All the slots, by event and then from the best down.
pub fn ranked_slots(context: &FitContext, slots: &SlotsOnDevice) -> Result<Buffer<u32>> {
    Ok(ranked(context, slots, 0, &context.stream.empty(0)?)?.items)
}

/// Makes the slots that are due in a round undecided, and lists those of each event from the best down. Ties keep their
/// order. Without `statuses`, it lists all the slots.
fn ranked(context: &FitContext, slots: &SlotsOnDevice, round: u32, statuses: &Buffer<u32>) -> Result<GroupedOnDevice> {
    let stream = context.stream;
    let count = slots.candidates.count();
    let (events, ranks) = (stream.empty(count)?, stream.empty(count)?);
    launch!(stream, Grid::threads(count), open_round(slots, round, statuses, events, ranks))?;
    let Groups { offsets, items } = stream.group_sorted(&events, context.events.len(), &ranks, RANK_BITS)?;
    Ok(GroupedOnDevice { offsets, items })
}

#[cube]
fn flag_accepted(statuses: &[u32], flags: &mut [u32]) {
    flags[ABSOLUTE_POS] = u32::cast_from(statuses[ABSOLUTE_POS] == ACCEPTED);
}

#[cube]
fn find_least_precedence(seeds: Records<'_, SeedKeys>, least: &mut [Atomic<u32>]) {
    let seed = seeds.get(ABSOLUTE_POS);
    for step in 0..seed.count {
        least[seed.key(step) as usize].fetch_min(seed.precedence);
    }
}

#[cube]
fn flag_followed(seeds: Records<'_, SeedKeys>, least_precedence: &[u32], used: &[u32], round: u32, flags: &mut [u32]) {
    let seed = seeds.get(ABSOLUTE_POS);
    let mut preceded_hits = 0u32;
    let mut used_hits = 0u32;
    for step in 0..seed.count {
        preceded_hits += u32::cast_from(least_precedence[seed.key(step) as usize] != seed.precedence);
        used_hits += u32::cast_from(used[seed.key(step) as usize] != 0u32);
    }
    flags[ABSOLUTE_POS] = u32::cast_from(is_followed(round, preceded_hits, used_hits));
}

/// A slot that is not due gets no event.
#[allow(clippy::len_zero, reason = "kernels have no `is_empty`")]
#[cube]
fn open_round(slots: &Slots<'_>, round: u32, statuses: &mut [u32], events: &mut [u32], ranks: &mut [u64]) {
    let candidate = slots.candidates.get(ABSOLUTE_POS);
    ranks[ABSOLUTE_POS] = candidate.rank as u64;
    events[ABSOLUTE_POS] = slots.events[ABSOLUTE_POS];
    if statuses.len() > 0 {
        if (statuses[ABSOLUTE_POS] == NOT_DUE) & is_due(round, candidate.class()) {
            statuses[ABSOLUTE_POS] = UNDECIDED;
        } else {
            events[ABSOLUTE_POS] = NONE;
        }
    }
}

#[cube]
fn seed_key_count(hits: &CandidateHits<'_>, slot: usize) -> u32 {
    let mut count = 0u32;
    if hits.slots.candidates.get(slot).seed != NONE {
        count = hits.seeds.get(slot).count;
    }
    count
}

#[cube]
fn key_count(hits: &CandidateHits<'_>, slot: usize) -> u32 {
    seed_key_count(hits, slot) + hits.slots.candidates.get(slot).found_count()
}

/// One key of a candidate: those of its seed's hits come first, and then those of its anchor hits.
#[cube]
fn key_of(hits: &CandidateHits<'_>, slot: usize, step: u32) -> usize {
    let seed_keys = seed_key_count(hits, slot);
    let key = if step < seed_keys {
        hits.seeds.get(slot).key(step)
    } else {
        let index = measurement_of(&hits.slots, slot, hits.slots.candidates.get(slot).seed_length + step - seed_keys);
        let first_hit = hits.headers.get(hits.slots.events[slot] as usize).first_hit;
        first_hit + hits.sources.get(index).anchor
    };
    key as usize
}

/// Every later candidate yields to these hits.
#[cube]
fn use_hits(hits: &CandidateHits<'_>, chosen: &[u32], used: &mut [Atomic<u32>]) {
    let slot = chosen[ABSOLUTE_POS] as usize;
    if hits.slots.candidates.get(slot).kink != SMOOTH {
        for step in 0..key_count(hits, slot) {
            used[key_of(hits, slot, step)].store(u32::MAX);
        }
    }
}

/// The new status of an undecided candidate. If it is accepted, its hits become used.
#[cube]
fn decide(
    hits: &CandidateHits<'_>,
    slot: usize,
    priority: u32,
    model: Model,
    used: &mut [Atomic<u32>],
    wanted: &mut [Atomic<u32>],
) -> u32 {
    let candidate = hits.slots.candidates.get(slot);
    let mut surely_used = 0u32;
    let mut possibly_used = 0u32;
    for step in 0..key_count(hits, slot) {
        let key = key_of(hits, slot, step);
        let is_used = used[key].load() > priority;
        surely_used += u32::cast_from(is_used);
        possibly_used += u32::cast_from(is_used | (wanted[key].load() > priority));
    }
    let mut status = UNDECIDED.runtime();
    if may_share(candidate, possibly_used, model) {
        status = ACCEPTED;
        for step in 0..key_count(hits, slot) {
            used[key_of(hits, slot, step)].fetch_max(priority);
        }
    } else if !may_share(candidate, surely_used, model) {
        status = DUPLICATE;
    }
    status
}

// The phases of one pass over the undecided candidates.
const CLEAR_WANTED: u32 = 0;
const SET_WANTED: u32 = 1;
const DECIDE: u32 = 2;

/// A block decides the candidates of one event.
#[cube]
fn decide_all(
    hits: &CandidateHits<'_>,
    ranked: &Grouped<'_>,
    round: u32,
    model: Model,
    used: &mut [Atomic<u32>],
    wanted: &mut [Atomic<u32>],
    statuses: &mut [u32],
) {
    // The last pass that left a candidate undecided, counted from 1.
    let unfinished = Shared::<[Atomic<u32>]>::new_slice(1usize);
    unfinished[0].store(0u32);
    let mut pass = 0u32;
    loop {
        pass += 1;
        for phase in 0..DECIDE + 1 {
            let mut entry = ranked.offsets[CUBE_POS] + UNIT_POS;
            while entry < ranked.offsets[CUBE_POS + 1] {
                let slot = ranked.items[entry as usize] as usize;
                let priority = ((MOST_ROUNDS - round) << ORDER_BITS) - entry;
                if (statuses[slot] == UNDECIDED) & (phase <= SET_WANTED) {
                    for step in 0..key_count(hits, slot) {
                        if phase == CLEAR_WANTED {
                            wanted[key_of(hits, slot, step)].store(0u32);
                        } else {
                            wanted[key_of(hits, slot, step)].fetch_max(priority);
                        }
                    }
                } else if statuses[slot] == UNDECIDED {
                    statuses[slot] = decide(hits, slot, priority, model, used, wanted);
                    if statuses[slot] == UNDECIDED {
                        unfinished[0].store(pass);
                    }
                }
                entry += BLOCK_SIZE;
            }
            sync_storage();
            sync_cube();
        }
        if unfinished[0].load() != pass {
            break;
        }
    }
}
