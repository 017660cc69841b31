//! Puts the requested results of a run in the order of the output, and brings them back in one download.

use ferreco_gpu::Stream;

use super::rules::{leading_key, value_columns};
use crate::clusters::{Clusters, SAMPLING_VALUES};
use crate::config::{Keep, Moment};
use crate::moments::gpu::{RunMoments, RunSamplings, keyed_member, own_column, seed_site};
use crate::moments::rules::sampling::put_sampling;
use crate::moments::rules::values::{INNER_WHEEL_COUNT, VALUES};
use crate::moments::rules::{Column, at};
use crate::prelude::gpu::*;
use crate::significance::gpu::{RunCells, RunCellsOnDevice, hit_in};

/// The clusters' own columns.
struct Listed {
    event_offsets: Buffer<u32>,
    seeds: Buffer<u32>,
    parents: Buffer<u32>,
    offsets: Buffer<u32>,
    cells: Buffer<u32>,
    weights: Buffer<f32>,
}

/// The columns with an entry for each sampling of each cluster.
#[rule(device)]
pub struct ListedSamplings<'a> {
    offsets: &'a [u32],
    samplings: &'a mut [u16],
    cells: &'a mut [u32],
    /// A table with a row for each of the `SAMPLING_VALUES`.
    values: &'a mut [f32],
}

pub fn download(
    run: &Run,
    cells: &RunCellsOnDevice,
    grown: Option<&Sorted>,
    sorted: &Sorted,
    moments: &RunMoments,
    result: &mut Clusters,
) -> Result<()> {
    let Run { stream, detector, .. } = *run;
    let listed = list(stream, sorted)?;
    let values =
        RunMoments { values: stream.empty(moments.values.count())?, samplings: moments.samplings.clone(), ..*moments };
    launch!(stream, Grid::threads(moments.clusters), list_values(moments.values, sorted.order, values.values))?;
    let grown = grown.map(|grown| list(stream, grown)).transpose()?;
    let samplings = detector.lists_samplings().then(|| list_samplings(run, sorted, moments)).transpose()?;
    let leading = detector.keeps(Keep::Leading).then(|| list_leading(run, cells, sorted)).transpose()?;

    // Offsets start from 0 on the device, so they are downloaded apart and then shifted.
    let [seed_offsets, cell_offsets, sampling_offsets, grown_seed_offsets, grown_cell_offsets] =
        &mut <[Vec<u32>; 5]>::default();
    let mut inner_wheel: Vec<f32> = Vec::new();
    let mut all = stream.downloads()?.add(&listed.weights, &mut result.weights);
    all = all.add(&listed.event_offsets, seed_offsets).add(&listed.seeds, &mut result.seed.values);
    all = all.add(&listed.offsets, cell_offsets).add(&listed.cells, &mut result.cells.values);
    if run.is_given() {
        all = all.add(&listed.parents, &mut result.parent);
    }
    for (quantity, column) in value_columns(&detector.config().moments, &mut result.kinematics, &mut result.moments) {
        all = all.add(&values.row(quantity), column);
    }
    if detector.computes(Moment::NCELL_SAMPLING) {
        all = all.add(&values.row(INNER_WHEEL_COUNT), &mut inner_wheel);
    }
    if let Some(listed) = &samplings {
        let count = listed.cells.count();
        all = all.add(&listed.offsets, sampling_offsets).add(&listed.samplings, &mut result.samplings.values);
        all = all.add(&listed.cells, &mut result.sampling_cells);
        for (row, column) in result.sampling_values.iter_mut().enumerate().filter(|_| detector.config().sampling_values)
        {
            all = all.add(&listed.values.slice(row * count.bound(), count), column);
        }
    }
    if let Some(grown) = &grown {
        all = all.add(&grown.event_offsets, grown_seed_offsets).add(&grown.seeds, &mut result.grown_seed.values);
        all = all.add(&grown.offsets, grown_cell_offsets).add(&grown.cells, &mut result.grown_cells.values);
    }
    if let Some(leading) = &leading {
        all = all.add(leading, &mut result.leading.values);
    }
    all.finish()?;

    append_offsets(&mut result.seed.offsets, seed_offsets);
    append_offsets(&mut result.cells.offsets, cell_offsets);
    append_offsets(&mut result.samplings.offsets, sampling_offsets);
    append_offsets(&mut result.grown_seed.offsets, grown_seed_offsets);
    append_offsets(&mut result.grown_cells.offsets, grown_cell_offsets);
    for event in run.events.iter().filter(|_| leading.is_some()) {
        append_offsets(&mut result.leading.offsets, &[0, event.hits.energy.len() as u32]);
    }
    result.inner_wheel_cells.extend(inner_wheel.iter().map(|&count| count as u32));
    Ok(())
}

fn append_offsets(known: &mut Vec<u32>, from_zero: &[u32]) {
    let start = known[known.len() - 1];
    known.extend(from_zero.iter().skip(1).map(|offset| start + offset));
}

/// Where each cluster's items start once the clusters are in order, given where they start now.
fn sorted_offsets(stream: &Stream, offsets: &Buffer<u32>, sorted: &Sorted) -> Result<Buffer<u32>> {
    let sizes = stream.empty(sorted.order.count())?;
    launch!(stream, Grid::threads(sizes.count()), find_size(sorted.order, *offsets, sizes))?;
    stream.scan(&sizes)
}

fn list(stream: &Stream, sorted: &Sorted) -> Result<Listed> {
    let Sorted { clusters, order, ranks, event_offsets } = sorted;
    let (seeds, parents) = (stream.empty(order.count())?, stream.empty(order.count())?);
    launch!(stream, Grid::threads(order.count()), list_header(clusters.headers, *order, seeds, parents))?;
    let offsets = sorted_offsets(stream, &clusters.offsets, sorted)?;
    let members = clusters.members.count();
    let (cells, weights) = (stream.empty(members)?, stream.empty(members)?);
    launch!(stream, Grid::threads(members), list_member(*clusters, *ranks, offsets, cells, weights))?;
    Ok(Listed { event_offsets: event_offsets.clone(), seeds, parents, offsets, cells, weights })
}

fn list_samplings(run: &Run, sorted: &Sorted, moments: &RunMoments) -> Result<ListedSamplingsOnDevice> {
    let Run { stream, tables, .. } = *run;
    let count = moments.samplings.sums.count();
    let listed = ListedSamplingsOnDevice {
        offsets: sorted_offsets(stream, &moments.samplings.offsets, sorted)?,
        samplings: stream.empty(count)?,
        cells: stream.empty(count)?,
        values: stream.empty(SAMPLING_VALUES.len() * count.bound())?,
    };
    launch!(
        stream,
        Grid::threads(count),
        list_sampling(sorted.clusters, moments.samplings, tables.sites, sorted.ranks, count.bound(), listed)
    )?;
    Ok(listed)
}

fn list_leading(run: &Run, cells: &RunCellsOnDevice, sorted: &Sorted) -> Result<Buffer<i32>> {
    let Sorted { clusters, ranks, event_offsets, .. } = sorted;
    let keys = run.stream.zeros(cells.hits.energy.count())?;
    let leading = run.stream.empty(keys.count())?;
    let each_member = Grid::threads(clusters.members.count());
    launch!(run.stream, each_member, find_leading(*clusters, *ranks, *event_offsets, cells, keys))?;
    launch!(run.stream, Grid::threads(keys.count()), name_leading(keys, leading)).map(|()| leading)
}

#[cube]
fn find_size(order: &[u32], offsets: &[u32], sizes: &mut [u32]) {
    let cluster = order[ABSOLUTE_POS] as usize;
    sizes[ABSOLUTE_POS] = offsets[cluster + 1] - offsets[cluster];
}

#[cube]
fn list_header(headers: Records<'_, Header>, order: &[u32], seeds: &mut [u32], parents: &mut [u32]) {
    let header = headers.get(order[ABSOLUTE_POS] as usize);
    seeds[ABSOLUTE_POS] = header.seed;
    parents[ABSOLUTE_POS] = header.parent;
}

#[cube]
fn list_member(clusters: &RunClusters<'_>, ranks: &[u32], offsets: &[u32], cells: &mut [u32], weights: &mut [f32]) {
    let cluster = clusters.cluster_of[ABSOLUTE_POS] as usize;
    let index = offsets[ranks[cluster] as usize] as usize + ABSOLUTE_POS - clusters.offsets[cluster] as usize;
    let member = clusters.members.get(ABSOLUTE_POS);
    cells[index] = member.cell;
    weights[index] = member.weight;
}

#[cube]
fn list_values(values: &[f32], order: &[u32], listed: &mut [f32]) {
    let own = own_column(values.len() / VALUES);
    let source = Column { index: order[ABSOLUTE_POS] as usize, width: own.width };
    for quantity in 0..VALUES {
        listed[at(own, quantity)] = values[at(source, quantity)];
    }
}

#[cube]
fn list_sampling(
    clusters: &RunClusters<'_>,
    samplings: &RunSamplings<'_>,
    sites: Records<'_, Site>,
    ranks: &[u32],
    width: usize,
    listed: &mut ListedSamplings<'_>,
) {
    let cluster = row_of(samplings.offsets, ABSOLUTE_POS);
    let index = listed.offsets[ranks[cluster] as usize] as usize + ABSOLUTE_POS - samplings.offsets[cluster] as usize;
    let sums = samplings.sums.get(ABSOLUTE_POS);
    listed.samplings[index] = samplings.samplings[ABSOLUTE_POS] as u16;
    listed.cells[index] = sums.cells;
    let max = sites.get(keyed_member(clusters, cluster, sums.max_key).cell as usize);
    put_sampling(listed.values, Column { index, width }, sums, max, seed_site(clusters, sites, cluster));
}

#[cube]
fn find_leading(
    clusters: &RunClusters<'_>,
    ranks: &[u32],
    event_offsets: &[u32],
    cells: &RunCells<'_>,
    keys: &mut [Atomic<u64>],
) {
    let index =
        ranks[clusters.cluster_of[ABSOLUTE_POS] as usize] - event_offsets[event_of(clusters, ABSOLUTE_POS) as usize];
    let hit = hit_in(cells, slot_of(clusters, &cells.slots, ABSOLUTE_POS));
    keys[hit].fetch_max(leading_key(clusters.members.get(ABSOLUTE_POS).weight, index));
}

/// A hit in no cluster has the key 0, which gives -1.
#[cube]
fn name_leading(keys: &[u64], leading: &mut [i32]) {
    leading[ABSOLUTE_POS] = !key_tie(keys[ABSOLUTE_POS]) as i32;
}
