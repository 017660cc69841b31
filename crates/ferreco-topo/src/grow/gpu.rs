//! Growing, for all seeds at once. An active cell offers a *tag* to its neighbours, and each slot keeps the largest.
//! The tag is the complement of the steps from the seed, in the high half, and of the seed's rank, in the low half. So
//! fewer steps win, and then the lesser rank. A slot that was not reached has the tag 0.

use ferreco_gpu::union_find::{find, join, singletons};
use ferreco_gpu::{Groups, first_not_below};

use super::rules::*;
use crate::detector::gpu::Donors;
use crate::moments::gpu::own_column;
use crate::moments::rules::at;
use crate::prelude::gpu::*;
use crate::significance::gpu::*;
use crate::significance::rules::{GROWS, JOINS, SEEDS, role};

const ONE_STEP: u64 = 1 << 32;
/// The high half of a seed's own tag.
const NO_STEPS: u64 = (u32::MAX as u64) << 32;
/// The fields of [`EtSums`].
const ET_SUMS: usize = 3;

/// By slot.
#[rule(device)]
struct Growth<'a> {
    roles: &'a mut [u8],
    tags: &'a mut [Atomic<u64>],
    /// At first 1 for the seeds alone.
    is_reached: &'a mut [u32],
    /// From each event's first slot on: its active cells, in the order in which they were reached.
    queue: &'a mut [u32],
}

pub fn grow(run: &Run, cells: &RunCellsOnDevice) -> Result<RunClustersOnDevice> {
    let Run { stream, tables, params, .. } = *run;
    let slots = cells.hits.energy.count();
    let growth = GrowthOnDevice {
        roles: stream.empty(slots)?,
        tags: stream.empty(slots)?,
        is_reached: stream.empty(slots)?,
        queue: stream.empty(slots)?,
    };
    let GrowthOnDevice { roles, tags, is_reached, .. } = &growth;
    launch!(stream, Grid::threads(slots), assign_role(*cells, tables.donors, params, roles, tags, is_reached))?;
    let seeds = stream.select("seeds", is_reached)?;
    let each_seed = Grid::threads(seeds.count());
    let keys = stream.empty(seeds.count())?;
    launch!(stream, each_seed, find_seed_key(*cells, seeds, params, keys))?;
    let order = stream.sort(&keys, u32::BITS)?;
    let headers = stream.empty(seeds.count())?;
    launch!(stream, each_seed, queue_seed(*cells, order, seeds, growth, headers))?;
    launch!(stream, run.each_event(1), search(*cells, tables.growing, seeds, growth))?;

    let reached = stream.select("reached cells", is_reached)?;
    let each_reached = Grid::threads(reached.count());
    let united = singletons(stream, seeds.count())?;
    launch!(stream, each_reached, unite_seeds(reached, *cells, tables.growing, roles, tags, united))?;
    let (members, targets) = (stream.empty(reached.count())?, stream.empty(reached.count())?);
    launch!(stream, each_reached, read_reached(reached, *cells, params, tags, united, members, targets))?;
    let entries = Entries::group(stream, &headers, &members, 1, &targets)?;
    let (_, is_kept) = et_of_groups(run, &headers, &members, &entries.by_target)?;
    Ok(entries.collect(stream, Some(&is_kept))?.clusters)
}

/// The transverse energy of each cluster before splitting.
pub fn et(run: &Run, clusters: &RunClustersOnDevice) -> Result<Buffer<f32>> {
    let in_place = singletons(run.stream, clusters.members.count())?;
    let groups = Groups { offsets: clusters.offsets.clone(), items: in_place };
    Ok(et_of_groups(run, &clusters.headers, &clusters.members, &groups)?.0)
}

/// The same for the members that are grouped under each header, and whether it passes the cut.
fn et_of_groups(
    run: &Run,
    headers: &Buffer<Header>,
    members: &Buffer<Member>,
    groups: &Groups,
) -> Result<(Buffer<f32>, Buffer<u32>)> {
    let Run { stream, tables, params, .. } = *run;
    let count = headers.count();
    let terms = stream.empty(members.count() * ET_SUMS)?;
    launch!(stream, Grid::threads(members.count()), list_et_terms(members, groups.items, tables.sites, terms))?;
    let sums = stream.sum_rows(count, &groups.offsets, &terms, ET_SUMS)?;
    let (et, is_kept) = (stream.empty(count)?, stream.empty(count)?);
    launch!(stream, Grid::threads(count), cut_on_et(sums, params, et, is_kept))?;
    Ok((et, is_kept))
}

#[cube]
fn is_pardoned(cells: &RunCells<'_>, donors: &Donors<'_>, event: u32, late: Member, params: Parameters) -> bool {
    let cell = late.cell as usize;
    let mut is_pardoned = false;
    if (cell + 1 < donors.offsets.len()) & may_be_crosstalk(late.energy, late.time, params) {
        for index in donors.offsets[cell]..donors.offsets[cell + 1] {
            let donor = donors.donors.get(index as usize);
            let slot = slot_at(&cells.slots, event, donor.cell);
            if (slot != NONE) & (slot_at(&cells.slots, event, donor.via) != NONE) {
                let hit = member_at(cells, Place { hit: hit_in(cells, slot), event, cell: donor.cell }, params);
                is_pardoned |= pardons(donor, signal_of(cells, hit), hit.energy, hit.time, late.energy, params);
            }
        }
    }
    is_pardoned
}

#[cube]
fn assign_role(
    cells: &RunCells<'_>,
    donors: &Donors<'_>,
    params: Parameters,
    roles: &mut [u8],
    tags: &mut [u64],
    is_seed: &mut [u32],
) {
    let place = place_in(cells, ABSOLUTE_POS as u32);
    let hit = member_at(cells, place, params);
    let signal = signal_of(cells, hit);
    let mut own_role = role(signal, params);
    let mut seeds = false;
    if has(own_role, SEEDS) {
        let mut is_refused = is_late(signal, hit.time, params);
        if is_refused {
            is_refused = !is_pardoned(cells, donors, place.event, hit, params);
        }
        if is_refused {
            own_role = late_role(own_role, params);
        } else {
            seeds = sampling_may_seed(signal);
        }
    }
    roles[ABSOLUTE_POS] = own_role as u8;
    tags[ABSOLUTE_POS] = 0u64;
    is_seed[ABSOLUTE_POS] = u32::cast_from(seeds);
}

/// Seeds are listed by slot, so a stable sort by the high half of their keys orders them as the whole keys would.
#[cube]
fn find_seed_key(cells: &RunCells<'_>, seeds: &[u32], params: Parameters, keys: &mut [u64]) {
    let hit = member_at(cells, place_in(cells, seeds[ABSOLUTE_POS]), params);
    keys[ABSOLUTE_POS] = seed_key(signal_of(cells, hit), hit.cell, params) >> 32u64;
}

#[cube]
fn queue_seed(
    cells: &RunCells<'_>,
    by_rising_key: &[u32],
    seeds: &[u32],
    growth: &mut Growth<'_>,
    headers: &mut RecordsMut<'_, Header>,
) {
    let rank = ABSOLUTE_POS;
    let seed = by_rising_key[by_rising_key.len() - 1 - rank] as usize;
    let place = place_in(cells, seeds[seed]);
    let first_slot = cells.hits.offsets[place.event as usize] as usize;
    growth.tags[seeds[seed] as usize].store(NO_STEPS + (!(rank as u32)) as u64);
    growth.queue[first_slot + seed - first_not_below(seeds, first_slot)] = place.cell;
    headers.set(rank, Header { event: place.event, seed: place.cell, parent: 0u32 });
}

#[cube]
fn rank_in(tag: u64) -> u32 {
    !(tag as u32)
}

/// A cell that the event lacks has none.
#[cube]
fn role_in(roles: &[u8], slot: u32) -> u32 {
    let mut own_role = 0u32;
    if slot != NONE {
        own_role = roles[slot as usize] as u32;
    }
    own_role
}

/// A block works through one event's queue of active cells, a step at a time.
#[cube]
fn search(cells: &RunCells<'_>, links: &Adjacency<'_>, seeds: &[u32], growth: &mut Growth<'_>) {
    let event = CUBE_POS as u32;
    let mut start = cells.hits.offsets[CUBE_POS];
    let queued = Shared::<[Atomic<u32>]>::new_slice(1usize);
    if UNIT_POS == 0 {
        let end_slot = cells.hits.offsets[CUBE_POS + 1] as usize;
        queued[0].store(start + (first_not_below(seeds, end_slot) - first_not_below(seeds, start as usize)) as u32);
    }
    loop {
        sync_storage();
        let end = queued[0].load();
        sync_cube();
        if start == end {
            break;
        }
        for item in range_stepped(start + UNIT_POS / THREADS_PER_CELL, end, CUBE_DIM / THREADS_PER_CELL) {
            let cell = growth.queue[item as usize];
            let tag = growth.tags[slot_at(&cells.slots, event, cell) as usize].load() - ONE_STEP;
            let first_link = links.offsets[cell as usize] + UNIT_POS % THREADS_PER_CELL;
            for link in range_stepped(first_link, links.offsets[cell as usize + 1], THREADS_PER_CELL) {
                let other = links.cells[link as usize];
                let slot = slot_at(&cells.slots, event, other);
                let its_role = role_in(&*growth.roles, slot);
                if has(its_role, JOINS) && growth.tags[slot as usize].fetch_max(tag) == 0u64 {
                    growth.is_reached[slot as usize] = 1u32;
                    if has(its_role, GROWS) {
                        growth.queue[queued[0].fetch_add(1u32) as usize] = other;
                    }
                }
            }
        }
        start = end;
    }
}

/// Unites the seed of an active cell with those of the growing cells that it links to.
#[cube]
fn unite_seeds(
    reached: &[u32],
    cells: &RunCells<'_>,
    links: &Adjacency<'_>,
    roles: &[u8],
    tags: &[u64],
    united: &mut [Atomic<u32>],
) {
    let slot = reached[ABSOLUTE_POS];
    let tag = tags[slot as usize];
    if has(role_in(roles, slot), GROWS) | (tag >= NO_STEPS) {
        let place = place_in(cells, slot);
        for link in links.offsets[place.cell as usize]..links.offsets[place.cell as usize + 1] {
            let other = slot_at(&cells.slots, place.event, links.cells[link as usize]);
            if has(role_in(roles, other), GROWS) {
                join(united, rank_in(tag), rank_in(tags[other as usize]));
            }
        }
    }
}

#[cube]
fn read_reached(
    reached: &[u32],
    cells: &RunCells<'_>,
    params: Parameters,
    tags: &[u64],
    united: &mut [Atomic<u32>],
    members: &mut RecordsMut<'_, Member>,
    targets: &mut [u32],
) {
    let slot = reached[ABSOLUTE_POS];
    members.set(ABSOLUTE_POS, member_at(cells, place_in(cells, slot), params));
    targets[ABSOLUTE_POS] = find(united, rank_in(tags[slot as usize]));
}

#[cube]
fn list_et_terms(members: Records<'_, Member>, order: &[u32], sites: Records<'_, Site>, terms: &mut [f64]) {
    let member = members.get(order[ABSOLUTE_POS] as usize);
    let nothing = EtSums { energy: 0.0f64, abs_energy: 0.0f64, weighted_eta: 0.0f64 };
    let own = add_to_et(nothing, member.energy, sites.get(member.cell as usize).eta);
    let column = own_column(order.len());
    terms[at(column, 0usize)] = own.energy;
    terms[at(column, 1usize)] = own.abs_energy;
    terms[at(column, 2usize)] = own.weighted_eta;
}

#[cube]
fn cut_on_et(sums: &[f64], params: Parameters, et: &mut [f32], is_kept: &mut [u32]) {
    let column = own_column(et.len());
    let exact = grown_et(EtSums {
        energy: sums[at(column, 0usize)],
        abs_energy: sums[at(column, 1usize)],
        weighted_eta: sums[at(column, 2usize)],
    });
    et[ABSOLUTE_POS] = exact as f32;
    is_kept[ABSOLUTE_POS] = u32::cast_from(passes_et_cut(exact, params));
}
