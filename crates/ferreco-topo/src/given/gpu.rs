//! Sends a run's given clusters to the device. The batch has checked their cells.

use crate::prelude::gpu::*;
use crate::significance::gpu::{RunCells, RunCellsOnDevice, member_at, place_in, slot_at};

#[rule(device)]
pub struct RunGiven<'a> {
    headers: Records<'a, Header>,
    offsets: &'a [u32],
    cells: &'a [u64],
    weights: &'a [f32],
}

pub fn take(run: &Run, run_cells: &RunCellsOnDevice) -> Result<RunClustersOnDevice> {
    let mut headers = Vec::new();
    let mut offsets = vec![0];
    let (mut cells, mut weights) = (Vec::new(), Vec::new());
    for (event, given) in (0..).zip(run.events.iter().filter_map(|event| event.given)) {
        for parent in 0..given.cells.len() {
            headers.push(Header { event, seed: given.seed.map_or(NONE, |seeds| seeds[parent]), parent: parent as u32 });
            cells.extend(given.cells.row(parent).iter().map(|&cell| u64::from(cell)));
            weights.extend_from_slice(given.weights.map_or(&[], |weights| weights.row(parent)));
            weights.resize(cells.len(), 1.0f32);
            offsets.push(cells.len() as u32);
        }
    }
    let stream = run.stream;
    let given = RunGiven { headers: Records(&headers), offsets: &offsets, cells: &cells, weights: &weights };
    let given = stream.upload(given)?;
    let by_cell = stream.sort(&given.cells, bits_below(run.cells()))?;
    let (entries, targets) = (stream.empty(cells.len())?, stream.empty(cells.len())?);
    launch!(stream, Grid::threads(cells.len()), read_given(*run_cells, given, by_cell, run.params, entries, targets))?;
    Ok(Entries::group(stream, &given.headers, &entries, 1, &targets)?.collect(stream, None)?.clusters)
}

#[cube]
fn read_given(
    cells: &RunCells<'_>,
    given: &RunGiven<'_>,
    by_cell: &[u32],
    params: Parameters,
    entries: &mut RecordsMut<'_, Member>,
    targets: &mut [u32],
) {
    let index = by_cell[ABSOLUTE_POS] as usize;
    let cluster = row_of(given.offsets, index);
    let slot = slot_at(&cells.slots, given.headers.get(cluster).event, given.cells[index] as u32);
    let mut member = member_at(cells, place_in(cells, slot), params);
    member.weight = given.weights[index];
    entries.set(ABSOLUTE_POS, member);
    targets[ABSOLUTE_POS] = cluster as u32;
}
