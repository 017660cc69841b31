//! The hits of a run by slot. Few of them end in a cluster, so a hit's noise is worked out wherever it is needed.

use ferreco_gpu::Element;
use ferreco_gpu::bitmap::{self, Ranks, RanksOnDevice};

use super::rules::{Signal, excess, two_gaussian_noise};
use crate::detector::gpu::NoiseTables;
use crate::detector::noise::gain_index;
use crate::detector::site::TWO_GAUSSIAN;
use crate::event::Hits;
use crate::event::readout::{provenance_for, readout};
use crate::prelude::gpu::*;

/// Which columns an event has.
#[rule(device)]
pub struct Contents {
    /// Where its part of the column `cell` starts; `NONE` if it is whole.
    first_cell: u32,
    has_provenance: bool,
    has_time: bool,
}

/// The columns of all events, end to end. One that no event has is empty.
#[rule(device)]
pub struct RunHits<'a> {
    /// Where each event's hits start, and so its slots.
    pub offsets: &'a [u32],
    contents: Records<'a, Contents>,
    cell: &'a [u32],
    pub energy: &'a [f32],
    time: &'a [f32],
    gain: &'a [u8],
    quality: &'a [u16],
    provenance: &'a [u16],
    bad: &'a [u8],
}

/// Finds the slot of a cell. The bitmap has a bit for each hit, or no words at all if every event is whole.
#[rule(device)]
pub struct Slots<'a> {
    present: Ranks<'a>,
}

#[rule(device)]
pub struct RunCells<'a> {
    pub hits: RunHits<'a>,
    pub slots: Slots<'a>,
    /// By slot. It is empty if every event is whole, since the hits are then in that order.
    hit_of: &'a [u32],
    // By cell.
    flags: &'a [u8],
    noise: NoiseTables<'a>,
    noise_offset: &'a [f32],
}

/// A hit, with its event and its cell.
#[rule]
pub struct Place {
    pub hit: usize,
    pub event: u32,
    pub cell: u32,
}

pub fn upload(run: &Run) -> Result<RunHitsOnDevice> {
    // This comes first, because it fails if there are too many hits for the offsets.
    let energy = upload_column(run, |hits| Some(hits.energy))?;
    let mut offsets = vec![0];
    let mut contents = Vec::new();
    let mut listed_cells = 0;
    for hits in run.events.iter().map(|event| &event.hits) {
        offsets.push(offsets[contents.len()] + hits.energy.len() as u32);
        let first_cell = hits.cell.map_or(NONE, |_| listed_cells);
        contents.push(Contents {
            first_cell,
            has_provenance: hits.provenance.is_some(),
            has_time: hits.time.is_some(),
        });
        listed_cells += hits.cell.unwrap_or_default().len() as u32;
    }
    Ok(RunHitsOnDevice {
        offsets: run.stream.upload(&offsets)?,
        contents: run.stream.upload(&contents)?,
        cell: run.stream.upload_joined(run.events.iter().filter_map(|event| event.hits.cell))?,
        energy,
        time: upload_column(run, |hits| hits.time)?,
        gain: upload_column(run, |hits| hits.gain)?,
        quality: upload_column(run, |hits| hits.quality)?,
        provenance: upload_column(run, |hits| hits.provenance)?,
        bad: upload_column(run, |hits| hits.bad.filter(|_| hits.provenance.is_none()))?,
    })
}

/// If any event has the column, the others get zeros.
fn upload_column<T: Element + Default>(
    run: &Run,
    column: for<'a> fn(&Hits<'a>) -> Option<&'a [T]>,
) -> Result<Buffer<T>> {
    let all = run.events.iter().map(|event| &event.hits);
    if all.clone().all(|hits| column(hits).is_none()) {
        return run.stream.empty(0);
    }
    let lacking = all.clone().filter(|hits| column(hits).is_none()).map(|hits| hits.energy.len());
    let zeros = vec![T::default(); lacking.max().unwrap_or(0)];
    run.stream.upload_joined(all.map(|hits| column(hits).unwrap_or_else(|| &zeros[..hits.energy.len()])))
}

pub fn lay_out(run: &Run, hits: RunHitsOnDevice) -> Result<RunCellsOnDevice> {
    let Run { stream, tables, .. } = *run;
    let keys = run.cells() as u32;
    let mut hit_of = stream.empty(0)?;
    let mut present = RanksOnDevice { bits: stream.empty(0)?, before: stream.empty(0)?, keys };
    if run.events.iter().any(|event| event.hits.cell.is_some()) {
        let each_hit = Grid::threads(hits.energy.count());
        let bits = bitmap::blank(stream, run.events.len(), keys)?;
        launch!(stream, each_hit, mark_hit(hits, keys, bits))?;
        (present, _) = bitmap::count(stream, "hits", bits, keys)?;
        hit_of = stream.empty(hits.energy.count())?;
        launch!(stream, each_hit, list_hit(hits, present, hit_of))?;
    }
    Ok(RunCellsOnDevice {
        hits,
        slots: SlotsOnDevice { present },
        hit_of,
        flags: tables.low_flags.clone(),
        noise: tables.noise.clone(),
        noise_offset: tables.noise_offset.clone(),
    })
}

/// An entry of a column, or 0 if the column is absent.
#[cube]
fn or_zero<T: Numeric>(column: &[T], index: usize) -> T {
    let mut value = T::from_int(0);
    if index < column.len() {
        value = column[index];
    }
    value
}

#[cube]
fn place_of(hits: &RunHits<'_>, hit: usize) -> Place {
    let event = row_of(hits.offsets, hit);
    let first_cell = hits.contents.get(event).first_cell;
    let mut cell = hit as u32 - hits.offsets[event];
    if first_cell != NONE {
        cell = hits.cell[(first_cell + cell) as usize];
    }
    Place { hit, event: event as u32, cell }
}

#[cube]
fn mark_hit(hits: &RunHits<'_>, cells: u32, bits: &mut [Atomic<u32>]) {
    let place = place_of(hits, ABSOLUTE_POS);
    bitmap::set(bits, cells, place.event, place.cell);
}

#[cube]
fn list_hit(hits: &RunHits<'_>, present: &Ranks<'_>, hit_of: &mut [u32]) {
    let place = place_of(hits, ABSOLUTE_POS);
    hit_of[bitmap::rank_of(present, place.event, place.cell) as usize] = ABSOLUTE_POS as u32;
}

/// `NONE` for a cell that the event lacks.
#[allow(clippy::len_zero, reason = "kernels have no `is_empty`")]
#[cube]
pub fn slot_at(slots: &Slots<'_>, event: u32, cell: u32) -> u32 {
    let mut slot = event * slots.present.keys + cell;
    if slots.present.bits.len() > 0 {
        slot = bitmap::rank_of(&slots.present, event, cell);
    }
    slot
}

#[allow(clippy::len_zero, reason = "kernels have no `is_empty`")]
#[cube]
pub fn hit_in(cells: &RunCells<'_>, slot: u32) -> usize {
    let mut hit = slot;
    if cells.hit_of.len() > 0 {
        hit = cells.hit_of[slot as usize];
    }
    hit as usize
}

#[cube]
pub fn place_in(cells: &RunCells<'_>, slot: u32) -> Place {
    place_of(&cells.hits, hit_in(cells, slot))
}

/// The hit as a member of weight 1.
#[cube]
pub fn member_at(cells: &RunCells<'_>, place: Place, params: Parameters) -> Member {
    let hit = place.hit;
    let cell = place.cell as usize;
    let energy = cells.hits.energy[hit];

    let contents = cells.hits.contents.get(place.event as usize);
    let made_up = provenance_for(contents.has_time, or_zero::<u8>(cells.hits.bad, hit) as u32 != 0u32);
    let provenance = if contents.has_provenance { cells.hits.provenance[hit] as u32 } else { made_up };
    let readout = readout(provenance, or_zero::<u16>(cells.hits.quality, hit) as u32);

    let gain = gain_index(or_zero::<u8>(cells.hits.gain, hit) as u32, cells.noise.gains);
    let sigma = if has(cells.flags[cell] as u32, TWO_GAUSSIAN) {
        two_gaussian_noise(energy, cells.noise.gaussians.get(cells.noise.gaussians_of[cell] as usize + gain), params)
    } else {
        cells.noise.sigma[gain * cells.flags.len() + cell]
    };
    Member { cell: place.cell, weight: 1.0f32, energy, time: or_zero::<f32>(cells.hits.time, hit), sigma, readout }
}

#[cube]
pub fn signal_of(cells: &RunCells<'_>, member: Member) -> Signal {
    let cell = member.cell as usize;
    let above = excess(member.energy, or_zero::<f32>(cells.noise_offset, cell));
    Signal { excess: above, sigma: member.sigma, flags: cells.flags[cell] as u32, provenance: member.readout }
}
