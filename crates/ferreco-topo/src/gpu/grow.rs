//! Growing. Each slot has a *tag*, the largest that has reached it: fewer steps count most, and then the seed's rank,
//! which here rises with the seed's significance.

use ferreco_core::prelude::*;
use ferreco_gpu::{Buffer, Grid, Result, launch};

use super::constants::{Donors, Lists};
use super::field::{Field, FieldOnDevice, member_at, signal_at};
use super::found::{Found, FoundOnDevice, Head};
use super::{NONE, Run};
use crate::rules::Parameters;
use crate::rules::cell::{Member, SEEDING, Site, has};
use crate::rules::grow::*;

const ONE_STEP: u64 = 1 << 32;
/// The tag of the seed of rank 0.
const NO_STEPS: u64 = (u32::MAX as u64) << 32;

impl Run<'_> {
    pub(super) fn grow(&self, field: &FieldOnDevice, roles: &Buffer<u32>) -> Result<FoundOnDevice> {
        let (stream, with, links) = (self.stream, self.detector.parameters, &self.constants.growing);
        let (flags, each_slot) = (stream.empty(self.slots())?, Grid::threads(self.slots()));
        launch!(stream, each_slot, find_seed(*field, self.constants.donors, with, *roles, flags))?;
        let (places, seeds) = stream.count("seeds", &flags)?;
        let (slots, strengths) = (stream.empty(seeds)?, stream.empty(seeds)?);
        launch!(stream, each_slot, list_seed(*field, places, with, slots, strengths))?;

        let (order, tags, queue) =
            (stream.sort(&strengths, u32::BITS)?, stream.zeros(self.slots())?, stream.empty(self.slots())?);
        let (heads, sets) = (stream.empty(seeds)?, stream.empty(seeds)?);
        launch!(stream, Grid::threads(seeds), plant(order, slots, places, self.cells(), tags, queue, heads, sets))?;
        launch!(stream, self.each_event(), spread(*links, *roles, places, tags, queue))?;

        launch!(stream, each_slot, find_reached(tags, flags))?;
        let reached = stream.select("reached cells", &flags)?;
        let (pieces, rows, each_reached) =
            (stream.empty(reached.count())?, stream.empty(reached.count())?, Grid::threads(reached.count()));
        launch!(stream, each_reached, unite_seeds(reached, *links, *roles, tags, sets))?;
        launch!(stream, each_reached, read_reached(reached, *field, tags, sets, pieces, rows))?;
        self.cut(&self.collect(&heads, &pieces, &rows)?.found)
    }

    fn cut(&self, found: &FoundOnDevice) -> Result<FoundOnDevice> {
        let ((_, is_kept), rows) = (self.grown_et(found)?, self.stream.empty(found.members.count())?);
        launch!(self.stream, Grid::threads(rows.count()), keep_member(found.cluster_of, is_kept, rows))?;
        Ok(self.collect(&found.heads, &found.members, &rows)?.found)
    }

    /// The transverse energy of each grown cluster, and whether it passes the cut.
    pub(super) fn grown_et(&self, found: &FoundOnDevice) -> Result<(Buffer<f32>, Buffer<u32>)> {
        let (stream, clusters) = (self.stream, found.heads.count());
        let (et, is_kept) = (stream.empty(clusters)?, stream.empty(clusters)?);
        launch!(
            stream,
            Grid::threads(clusters),
            sum_grown(*found, self.constants.sites, self.detector.parameters, et, is_kept)
        )?;
        Ok((et, is_kept))
    }
}

#[cube]
fn is_pardoned(field: &Field<'_>, donors: &Donors<'_>, slot: usize, with: Parameters) -> bool {
    let own = member_at(field, slot, 1.0f32);
    let (cell, first_slot) = (own.cell as usize, slot - own.cell as usize);
    let mut is_pardoned = false;
    if (cell + 1 < donors.offsets.len()) & may_be_pardoned(own.energy, own.time, with) {
        for place in donors.offsets[cell]..donors.offsets[cell + 1] {
            let donor = donors.donors.get(place as usize);
            let slot = first_slot + donor.cell as usize;
            if (field.hit_of[slot] != NONE) & (field.hit_of[first_slot + donor.via as usize] != NONE) {
                let other = member_at(field, slot, 1.0f32);
                is_pardoned |=
                    pardons(signal_at(field, slot), other.energy, other.time, donor.ratio * own.energy, with);
            }
        }
    }
    is_pardoned
}

#[cube]
fn find_seed(field: &Field<'_>, donors: &Donors<'_>, with: Parameters, roles: &mut [u32], is_seed: &mut [u32]) {
    let slot = ABSOLUTE_POS;
    is_seed[slot] = 0u32;
    if has(roles[slot], SEEDS) {
        let signal = signal_at(field, slot);
        let mut is_refused = is_late(signal, member_at(field, slot, 1.0f32).time, with);
        if is_refused {
            is_refused = !is_pardoned(field, donors, slot, with);
        }
        if is_refused {
            roles[slot] = late_role(roles[slot], with);
        } else if has(signal.traits, SEEDING) {
            is_seed[slot] = 1u32;
        }
    }
}

/// Seeds are listed by slot, so a stable sort by strength breaks ties as the seeds' keys do.
#[cube]
fn list_seed(field: &Field<'_>, places: &[u32], with: Parameters, slots: &mut [u32], strengths: &mut [u32]) {
    let (slot, place) = (ABSOLUTE_POS, places[ABSOLUTE_POS]);
    if place < places[slot + 1] {
        slots[place as usize] = slot as u32;
        strengths[place as usize] = (seed_key(signal_at(field, slot), 0u32, with) >> 32u64) as u32;
    }
}

#[cube]
#[allow(clippy::too_many_arguments)]
fn plant(
    order: &[u32],
    slots: &[u32],
    places: &[u32],
    cells: usize,
    tags: &mut [u64],
    queue: &mut [u32],
    heads: &mut RecordsMut<'_, Head>,
    sets: &mut [u32],
) {
    let (rank, place) = (ABSOLUTE_POS, order[ABSOLUTE_POS]);
    let slot = slots[place as usize] as usize;
    let (event, cell) = (slot / cells, slot % cells);
    tags[slot] = NO_STEPS + rank as u64;
    queue[event * cells + (place - places[event * cells]) as usize] = cell as u32;
    heads.set(rank, Head { event: event as u32, seed: cell as u32, parent: 0u32 });
    sets[rank] = rank as u32;
}

/// A block works through one event's queue of active cells, a step at a time.
#[cube]
fn spread(links: &Lists<'_>, roles: &[u32], seed_places: &[u32], tags: &mut [Atomic<u64>], queue: &mut [u32]) {
    let cells = links.offsets.len() - 1;
    let first_slot = CUBE_POS * cells;
    let queued = Shared::<[Atomic<u32>]>::new_slice(1usize);
    queued[0].store(seed_places[first_slot + cells] - seed_places[first_slot]);
    let mut start = 0u32;
    loop {
        sync_storage();
        let end = queued[0].load();
        sync_cube();
        if start == end {
            break;
        }
        for item in range_stepped(start + UNIT_POS, end, CUBE_DIM) {
            let cell = queue[first_slot + item as usize] as usize;
            let tag = tags[first_slot + cell].load() - ONE_STEP;
            for link in links.offsets[cell]..links.offsets[cell + 1] {
                let other = links.cells[link as usize];
                let role = roles[first_slot + other as usize];
                if has(role, JOINS) {
                    let is_first = tags[first_slot + other as usize].fetch_max(tag) == 0u64;
                    if is_first & has(role, GROWS) {
                        queue[first_slot + queued[0].fetch_add(1u32) as usize] = other;
                    }
                }
            }
        }
        start = end;
    }
}

#[cube]
fn find_reached(tags: &[u64], is_reached: &mut [u32]) {
    is_reached[ABSOLUTE_POS] = if tags[ABSOLUTE_POS] == 0u64 { 0u32 } else { 1u32 };
}

/// The best seed that is known to share a cluster with this one. Each seed points to a better one, or to itself.
#[cube]
fn best_of(sets: &[Atomic<u32>], rank: u32) -> u32 {
    let mut best = rank;
    loop {
        let next = sets[best as usize].load();
        if next == best {
            break;
        }
        sets[best as usize].fetch_max(sets[next as usize].load());
        best = next;
    }
    best
}

#[cube]
fn unite(sets: &[Atomic<u32>], first: u32, second: u32) {
    let mut a = first;
    let mut b = second;
    while a != b {
        let (best_a, best_b) = (best_of(sets, a), best_of(sets, b));
        let worse = best_a.min(best_b);
        b = best_a.max(best_b);
        // If another thread has moved the worse one meanwhile, what it pointed to must be united as well.
        let before = sets[worse as usize].fetch_max(b);
        a = if before == worse { b } else { before };
    }
}

#[cube]
fn unite_seeds(reached: &[u32], links: &Lists<'_>, roles: &[u32], tags: &[u64], sets: &mut [Atomic<u32>]) {
    let slot = reached[ABSOLUTE_POS] as usize;
    let cell = slot % (links.offsets.len() - 1);
    if has(roles[slot], GROWS) | (tags[slot] >= NO_STEPS) {
        for link in links.offsets[cell]..links.offsets[cell + 1] {
            let other = slot - cell + links.cells[link as usize] as usize;
            if has(roles[other], GROWS) {
                unite(&*sets, tags[slot] as u32, tags[other] as u32);
            }
        }
    }
}

#[cube]
fn read_reached(
    reached: &[u32],
    field: &Field<'_>,
    tags: &[u64],
    sets: &mut [Atomic<u32>],
    pieces: &mut RecordsMut<'_, Member>,
    rows: &mut [u32],
) {
    let slot = reached[ABSOLUTE_POS] as usize;
    pieces.set(ABSOLUTE_POS, member_at(field, slot, 1.0f32));
    rows[ABSOLUTE_POS] = best_of(&*sets, tags[slot] as u32);
}

#[cube]
fn sum_grown(found: &Found<'_>, sites: Records<'_, Site>, with: Parameters, et: &mut [f32], kept: &mut [u32]) {
    let mut sums = Grown { energy: 0.0f64, size: 0.0f64, size_eta: 0.0f64 };
    for place in found.offsets[ABSOLUTE_POS]..found.offsets[ABSOLUTE_POS + 1] {
        let member = found.members.get(place as usize);
        sums = add_grown(sums, member, sites.get(member.cell as usize).eta);
    }
    let exact = grown_et(sums);
    et[ABSOLUTE_POS] = exact as f32;
    kept[ABSOLUTE_POS] = if is_kept(exact, with) { 1u32 } else { 0u32 };
}

#[cube]
fn keep_member(cluster_of: &[u32], is_kept: &[u32], rows: &mut [u32]) {
    let cluster = cluster_of[ABSOLUTE_POS];
    rows[ABSOLUTE_POS] = if is_kept[cluster as usize] == 1u32 { cluster } else { NONE.runtime() };
}
