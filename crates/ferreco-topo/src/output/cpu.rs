//! Appends one event's sorted clusters to the result.

use super::rules::{leading_key, value_columns};
use crate::clusters::Clusters;
use crate::config::{Keep, Moment};
use crate::moments::cpu::{EventMoments, InSampling};
use crate::moments::rules::values::INNER_WHEEL_COUNT;
use crate::protoclusters::cpu::ProtoClusters;
use crate::significance::cpu::EventCells;

pub fn write_grown(clusters: &ProtoClusters, result: &mut Clusters) {
    result.grown_seed.push(clusters.sorted().map(|index| clusters.list[index].seed));
    for index in clusters.sorted() {
        result.grown_cells.push(clusters.members_of(index).iter().map(|member| member.cell));
    }
}

/// `sorted_samplings` is scratch space.
pub fn write(
    cells: &EventCells,
    clusters: &ProtoClusters,
    moments: &EventMoments,
    sorted_samplings: &mut Vec<InSampling>,
    result: &mut Clusters,
) {
    let detector = cells.event.detector;
    result.seed.push(clusters.sorted().map(|index| clusters.list[index].seed));
    if cells.event.given.is_some() {
        result.parent.extend(clusters.sorted().map(|index| clusters.list[index].parent));
    }
    write_members(clusters, result);
    let values = |quantity| clusters.sorted().map(move |index| moments.value(index, quantity));
    value_columns(&detector.config().moments, &mut result.kinematics, &mut result.moments)
        .for_each(|(quantity, column)| column.extend(values(quantity)));
    if detector.computes(Moment::NCELL_SAMPLING) {
        result.inner_wheel_cells.extend(values(INNER_WHEEL_COUNT).map(|count| count as u32));
    }
    if detector.lists_samplings() {
        let first = result.samplings.values.len();
        sorted_samplings.clear();
        result.samplings.offsets.reserve(clusters.list.len());
        for index in clusters.sorted() {
            sorted_samplings.extend_from_slice(&moments.samplings[index]);
            result.samplings.offsets.push((first + sorted_samplings.len()) as u32);
        }
        write_samplings(sorted_samplings, detector.config().sampling_values, result);
    }
    if detector.keeps(Keep::Leading) {
        write_leading(cells, result);
    }
}

fn write_samplings(samplings: &[InSampling], with_values: bool, result: &mut Clusters) {
    result.samplings.values.extend(samplings.iter().map(|part| part.sampling));
    result.sampling_cells.extend(samplings.iter().map(|part| part.cells));
    for (quantity, column) in result.sampling_values.iter_mut().enumerate().filter(|_| with_values) {
        column.extend(samplings.iter().map(|part| part.values[quantity]));
    }
}

fn write_members(clusters: &ProtoClusters, result: &mut Clusters) {
    let mut start = result.weights.len();
    let count: usize = clusters.list.iter().map(|cluster| cluster.len as usize).sum();
    result.cells.offsets.reserve(clusters.list.len());
    result.cells.values.resize(start + count, 0);
    result.weights.resize(start + count, 0.0);
    for members in clusters.sorted().map(|index| clusters.members_of(index)) {
        let entries = result.cells.values[start..].iter_mut().zip(&mut result.weights[start..]);
        entries.zip(members).for_each(|((cell, weight), member)| (*cell, *weight) = (member.cell, member.weight));
        start += members.len();
        result.cells.offsets.push(start as u32);
    }
}

/// Finds each hit's leading cluster among those of the event that was written last.
fn write_leading(event_cells: &EventCells, result: &mut Clusters) {
    let Clusters { seed, cells, weights, leading, .. } = result;
    let clusters = seed.range(seed.len() - 1);
    let first_hit = leading.values.len();
    leading.push(std::iter::repeat_n(-1, event_cells.event.hits.energy.len()));
    let key_in = |index: i32, cell| {
        let cluster = clusters.start + index as usize;
        let entry = cells.range(cluster).start + cells[cluster].partition_point(|&other| other < cell);
        leading_key(weights[entry], index as u32)
    };
    for (index, cluster) in (0..).zip(clusters.clone()) {
        for (&cell, &weight) in cells[cluster].iter().zip(&weights[cells.range(cluster)]) {
            let leader = &mut leading.values[first_hit + event_cells.hit(cell)];
            if *leader < 0 || leading_key(weight, index) > key_in(*leader, cell) {
                *leader = index as i32;
            }
        }
    }
}
