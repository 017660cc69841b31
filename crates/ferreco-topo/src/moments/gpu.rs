//! The moments of a run. A thread takes each partial sum, then each sampling of a cluster, and then each cluster.

use ferreco_gpu::{Groups, Len, first_not_below};

use super::rules::sampling::{AllSamplings, KinematicSums, SamplingSums, add_in_sampling, add_sampling, cell_sums};
use super::rules::shape::{put_depth, put_direction_near_beam, put_shape};
use super::rules::sums::{Extremes, PARTIAL_SUMS, SUMS, add_cell, add_partial_sums, cell_extremes, combine};
use super::rules::values::*;
use super::rules::{Column, at, only_column};
use crate::detector::face::rules::Faces;
use crate::detector::site::sampling;
use crate::prelude::gpu::*;

/// What the clusters have in each of their samplings, in ascending order.
#[rule(device)]
pub struct RunSamplings<'a> {
    /// Where each cluster's samplings start.
    pub offsets: &'a [u32],
    pub samplings: &'a [u32],
    pub sums: Records<'a, SamplingSums>,
}

/// The partial sums of each cluster, side by side.
#[rule(device)]
pub struct PartialSums<'a> {
    sums: &'a [f64],
    extremes: Records<'a, Extremes>,
}

pub struct RunMoments {
    pub samplings: RunSamplingsOnDevice,
    /// A table with a column for as many clusters as there may be.
    pub values: Buffer<f32>,
    pub clusters: Len,
}

impl RunMoments {
    pub fn row(&self, quantity: usize) -> Buffer<f32> {
        self.values.slice(quantity * self.clusters.bound(), self.clusters)
    }
}

pub fn compute(run: &Run, clusters: &RunClustersOnDevice) -> Result<RunMoments> {
    let Run { stream, tables, params, .. } = *run;
    let count = clusters.headers.count();
    let parts = count * PARTIAL_SUMS;
    let partial = PartialSumsOnDevice { sums: stream.empty(parts * SUMS)?, extremes: stream.empty(parts)? };
    launch!(stream, Grid::threads(parts), sum_part(*clusters, tables.sites, params, partial.sums, partial.extremes))?;
    let samplings = sum_samplings(run, clusters)?;
    let values = stream.empty(VALUES * count.bound())?;
    let each_cluster = Grid::threads(count);
    launch!(
        stream,
        each_cluster,
        put_values(*clusters, samplings, partial, tables.sites, tables.faces, params, values)
    )?;
    Ok(RunMoments { samplings, values, clusters: count })
}

/// Sorts each cluster's members by sampling, so that those of one sampling are a *group* that one thread can sum.
fn sum_samplings(run: &Run, clusters: &RunClustersOnDevice) -> Result<RunSamplingsOnDevice> {
    let Run { stream, tables, params, .. } = *run;
    let count = clusters.headers.count();
    let each_member = Grid::threads(clusters.members.count());
    let samplings = stream.empty(clusters.members.count())?;
    launch!(stream, each_member, find_sampling(clusters.members, tables.sites, samplings))?;
    let bits = bits_below(run.detector.samplings());
    let Groups { items: order, .. } = stream.group_sorted(&clusters.cluster_of, count, &samplings, bits)?;
    let is_first = stream.empty(clusters.members.count())?;
    launch!(stream, each_member, find_group_start(*clusters, order, samplings, is_first))?;
    let starts = stream.select("samplings", &is_first)?;
    let out = RunSamplingsOnDevice {
        offsets: stream.empty(count + 1)?,
        samplings: stream.empty(starts.count())?,
        sums: stream.empty(starts.count())?,
    };
    launch!(stream, Grid::threads(count + 1), find_first_group(clusters.offsets, starts, out.offsets))?;
    let each_group = Grid::threads(starts.count());
    launch!(stream, each_group, sum_group(*clusters, order, starts, tables.sites, params, out.samplings, out.sums))?;
    Ok(out)
}

/// This thread's column of a table that is `width` wide.
#[cube]
pub fn own_column(width: usize) -> Column {
    Column { index: ABSOLUTE_POS, width }
}

#[cube]
fn no_kinematics() -> KinematicSums {
    KinematicSums { energy: 0.0f64, abs_energy: 0.0f64, eta: 0.0f64, delta_phi: 0.0f64 }
}

#[cube]
pub fn seed_site(clusters: &RunClusters<'_>, sites: Records<'_, Site>, cluster: usize) -> Site {
    sites.get(clusters.headers.get(cluster).seed as usize)
}

/// The member whose index in the cluster is in `key`.
#[cube]
pub fn keyed_member(clusters: &RunClusters<'_>, cluster: usize, key: u64) -> Member {
    clusters.members.get((clusters.offsets[cluster] + key_tie(key)) as usize)
}

#[cube]
fn sum_part(
    clusters: &RunClusters<'_>,
    sites: Records<'_, Site>,
    params: Parameters,
    all_sums: &mut [f64],
    all_extremes: &mut RecordsMut<'_, Extremes>,
) {
    let cluster = ABSOLUTE_POS / PARTIAL_SUMS;
    let (first, end) = (clusters.offsets[cluster] as usize, clusters.offsets[cluster + 1] as usize);
    let seed = seed_site(clusters, sites, cluster);
    let mut sums = Array::<f64>::new(SUMS);
    #[unroll]
    for quantity in 0..SUMS {
        sums[quantity] = 0.0f64;
    }
    let mut extremes = Extremes { largest: 0u64, second: 0u64, significant: 0u64 };
    for index in range_stepped(first + ABSOLUTE_POS % PARTIAL_SUMS, end, PARTIAL_SUMS) {
        let member = clusters.members.get(index);
        let site = sites.get(member.cell as usize);
        add_cell(sums.as_mut_slice(), only_column(), member, site, seed, params);
        extremes = combine(extremes, cell_extremes(member, site, (index - first) as u32, params));
    }
    #[unroll]
    for quantity in 0..SUMS {
        all_sums[at(own_column(all_extremes.count()), quantity)] = sums[quantity];
    }
    all_extremes.set(ABSOLUTE_POS, extremes);
}

#[cube]
fn find_sampling(members: Records<'_, Member>, sites: Records<'_, Site>, samplings: &mut [u64]) {
    samplings[ABSOLUTE_POS] = sampling(sites.get(members.get(ABSOLUTE_POS).cell as usize).flags) as u64;
}

#[cube]
fn find_group_start(clusters: &RunClusters<'_>, order: &[u32], samplings: &[u64], is_first: &mut [u32]) {
    is_first[ABSOLUTE_POS] = 1u32;
    if ABSOLUTE_POS > clusters.offsets[clusters.cluster_of[ABSOLUTE_POS] as usize] as usize {
        let step = samplings[order[ABSOLUTE_POS] as usize] - samplings[order[ABSOLUTE_POS - 1] as usize];
        is_first[ABSOLUTE_POS] = u32::cast_from(step > 0u64);
    }
}

#[cube]
fn find_first_group(member_offsets: &[u32], starts: &[u32], offsets: &mut [u32]) {
    offsets[ABSOLUTE_POS] = first_not_below(starts, member_offsets[ABSOLUTE_POS] as usize) as u32;
}

#[cube]
fn sum_group(
    clusters: &RunClusters<'_>,
    order: &[u32],
    starts: &[u32],
    sites: Records<'_, Site>,
    params: Parameters,
    samplings: &mut [u32],
    all_sums: &mut RecordsMut<'_, SamplingSums>,
) {
    let start = starts[ABSOLUTE_POS] as usize;
    let mut end = order.len();
    if ABSOLUTE_POS + 1 < starts.len() {
        end = starts[ABSOLUTE_POS + 1] as usize;
    }
    let cluster = clusters.cluster_of[start] as usize;
    let first_member = clusters.offsets[cluster];
    let seed = seed_site(clusters, sites, cluster);
    let mut sums = SamplingSums { kinematics: no_kinematics(), max_key: 0u64, max_counted: 0.0f64, cells: 0u32 };
    for item in start..end {
        let member = clusters.members.get(order[item] as usize);
        let site = sites.get(member.cell as usize);
        sums = add_in_sampling(sums, cell_sums(member, site, order[item] - first_member, seed, params));
    }
    samplings[ABSOLUTE_POS] = sampling(sites.get(clusters.members.get(order[start] as usize).cell as usize).flags);
    all_sums.set(ABSOLUTE_POS, sums);
}

#[cube]
fn record_core(
    totals: &mut [f64],
    clusters: &RunClusters<'_>,
    sites: Records<'_, Site>,
    row: usize,
    key: u64,
    params: Parameters,
) {
    let member = keyed_member(clusters, ABSOLUTE_POS, key);
    set_core(totals, only_column(), row, key, member, sites.get(member.cell as usize), params);
}

#[cube]
fn put_values(
    clusters: &RunClusters<'_>,
    samplings: &RunSamplings<'_>,
    partial: &PartialSums<'_>,
    sites: Records<'_, Site>,
    faces: &Faces<'_>,
    params: Parameters,
    all_values: &mut [f32],
) {
    let first_part = ABSOLUTE_POS * PARTIAL_SUMS;
    let mut totals = Array::<f64>::new(TOTALS);
    #[unroll]
    for quantity in 0..SUMS {
        totals[quantity] = add_partial_sums(partial.sums, quantity * partial.extremes.count() + first_part);
    }
    let mut extremes = partial.extremes.get(first_part);
    for part in 1..PARTIAL_SUMS {
        extremes = combine(extremes, partial.extremes.get(first_part + part));
    }
    let mut all = AllSamplings { kinematics: no_kinematics(), maxima: 0.0f64 };
    for group in samplings.offsets[ABSOLUTE_POS]..samplings.offsets[ABSOLUTE_POS + 1] {
        all = add_sampling(all, samplings.sums.get(group as usize));
    }
    set_seed_and_samplings(totals.as_mut_slice(), only_column(), seed_site(clusters, sites, ABSOLUTE_POS), all);
    record_core(totals.as_mut_slice(), clusters, sites, LARGEST, extremes.largest, params);
    record_core(totals.as_mut_slice(), clusters, sites, SECOND_LARGEST, extremes.second, params);

    let mut values = Array::<f32>::new(VALUES);
    put_most_significant(values.as_mut_slice(), only_column(), extremes.significant);
    put_scalars(values.as_mut_slice(), totals.as_slice(), only_column(), params);
    put_direction_near_beam(values.as_mut_slice(), totals.as_slice(), only_column());
    put_shape(values.as_mut_slice(), totals.as_slice(), only_column(), params);
    put_depth(values.as_mut_slice(), only_column(), faces);
    #[unroll]
    for quantity in 0..VALUES {
        all_values[at(own_column(all_values.len() / VALUES), quantity)] = values[quantity];
    }
}
