//! Refuses hits whose positions contradict their sizes, layers or detectors.

use std::collections::BTreeMap;

use ferreco_cells::{Hit, neighbours_in_layers};
use ferreco_core::Jagged;
use ferreco_core::vector::Vector;
use rustc_hash::FxHashMap;

use super::hit_geometry::{BLOCK, HitGeometry, stating_first_sampling};
use super::link_checks::FEWEST_CELLS_OF_A_LAYER;
use super::table;
use crate::{Argument, Error, Invalid, Result};

/// The most hits of a layer whose nearest neighbour is sought, which bounds the work.
const SAMPLE: usize = 32;
/// Distances on one grid differ by less than this factor, even if the layer is curved.
const SAME_SPACING: f32 = 1.02;
/// The most that a layer slopes against the line to the origin: a barrel ends before eta 2.3.
const STEEPEST: f32 = 5.0;
/// Hits of one surface differ in radius by less than this, which is rounding.
const SAME_SURFACE_MM: f32 = 0.01;

fn position(hit: &Hit) -> Vector {
    let [x, y, z] = hit.position;
    Vector::new(x, y, z)
}

fn length(vector: Vector) -> f32 {
    vector.dot(vector).sqrt()
}

/// Refuses a detector whose hits all lie at the origin.
pub fn check_placed(geometry: &HitGeometry) -> Result<(), Invalid> {
    let position = geometry.position.each_ref().map(Vec::as_slice);
    let Some(index) = table::group_at_origin(position, |hit| geometry.detector[hit]) else { return Ok(()) };
    let fault = match geometry.detectors[index as usize].name.as_str() {
        "" => table::at_origin("the hits"),
        name => table::at_origin(format_args!("the hits of `{name}`")),
    };
    Err(fault.advise("for a cell table with positions", Argument::Geometry))
}

/// Refuses a layer whose hits lie on a grid but are too small to reach each other. Lone hits lie at unequal distances.
pub fn check_sizes(geometry: &HitGeometry, hits: &[Hit], links: &Jagged<u32>) -> Result<(), Invalid> {
    let layer_of = |hit: &Hit| (hit.detector, hit.layer);
    let mut layers = BTreeMap::<_, (Vec<Vector>, bool)>::new();
    for (index, (hit, others)) in hits.iter().zip(links.rows()).enumerate() {
        if geometry.goes_by_size(index) {
            let (positions, has_links) = layers.entry(layer_of(hit)).or_default();
            *has_links = *has_links || others.iter().any(|&other| layer_of(&hits[other as usize]) == layer_of(hit));
            positions.extend((!*has_links).then(|| position(hit)));
        }
    }
    for (positions, has_links) in layers.values() {
        if *has_links || positions.len() < FEWEST_CELLS_OF_A_LAYER {
            continue;
        }
        let nearest = |here: &Vector| {
            let distances = positions.iter().map(|there| length(there.minus(*here)));
            distances.filter(|&distance| distance > 0.0).fold(f32::INFINITY, f32::min)
        };
        let mut distances = Vec::from_iter(positions.iter().step_by(positions.len().div_ceil(SAMPLE)).map(nearest));
        distances.sort_by(f32::total_cmp);
        let spacing = distances[0];
        if distances[3 * distances.len() / 4] <= SAME_SPACING * spacing {
            let problem = format_args!(
                "{} hits lie on a grid of {spacing:.3} mm, but none reaches the next; sizes are full widths, in mm",
                positions.len()
            );
            let distance = Argument::key("hits.distance_mm", "MM");
            return Err(Invalid::column("dx", problem).advise("if the gaps are real", distance));
        }
    }
    Ok(())
}

/// Refuses a layer that the line from the origin through the hardest hit meets twice, with another layer in between.
pub fn check_layers(geometry: &HitGeometry, energies: &[f32]) -> Result<()> {
    let layered = (0..energies.len()).filter(|&hit| geometry.layer[hit].is_some());
    let Some(hardest) = layered.max_by(|&a, &b| energies[a].total_cmp(&energies[b])) else { return Ok(()) };
    let hits = geometry.hits();
    let hardest = &hits[hardest];
    let axis = position(hardest).times(1.0 / length(position(hardest)));
    let depth = |hit: &Hit| position(hit).dot(axis);
    let is_in_line = |hit: &&Hit| depth(hit) > 0.0 && length(position(hit).cross(axis)) <= hardest.distance;
    let of_detector = hits.iter().filter(|hit| hit.detector == hardest.detector && hit.layer.is_some());
    let mut line = Vec::from_iter(of_detector.filter(is_in_line));
    line.sort_by(|a, b| depth(a).total_cmp(&depth(b)));
    let mut firsts = BTreeMap::new();
    for (index, back) in line.iter().enumerate() {
        let first = *firsts.entry(back.layer).or_insert(index);
        let (front, behind) = (position(line[first]), position(back));
        let is_apart = |step: f32| step.abs() > 2.0 * hardest.distance;
        let is_no_barrel = axis.z.abs() > STEEPEST * axis.radius() || is_apart(behind.radius() - front.radius());
        let is_no_endcap =
            if axis.radius() > STEEPEST * axis.z.abs() { behind.z != front.z } else { is_apart(behind.z - front.z) };
        if is_no_barrel && is_no_endcap && line[first..index].iter().any(|between| between.layer != back.layer) {
            let problem = format_args!(
                "has layer {} both {:.0} and {:.0} mm from the origin, with others between; give each layer its own \
                 number, or add a column `detector` that tells the calorimeters apart",
                back.layer.unwrap_or(0),
                length(front),
                length(behind)
            );
            return Err(Invalid::column("layer", problem).into());
        }
    }
    Ok(())
}

/// Refuses neighbours that are two halves of one layer but in different samplings, so that `pf` would cut a shower there.
pub fn check_seams(geometry: &HitGeometry, hits: &[Hit]) -> Result<()> {
    let mut owners = FxHashMap::default();
    if hits.iter().all(|hit| *owners.entry(hit.layer).or_insert(hit.detector) == hit.detector) {
        return Ok(());
    }
    let links = neighbours_in_layers(&Vec::from_iter(hits.iter().map(|&hit| Hit { detector: 0, ..hit })))?;
    let is_unstated = |hit: &Hit| geometry.detectors[hit.detector as usize].stated.first_sampling.is_none();
    for (hit, others) in hits.iter().zip(links.rows()).filter(|(hit, _)| is_unstated(hit)) {
        let is_beside = |other: &&Hit| {
            let (here, there) = (position(hit), position(other));
            let halves_barrel = here.z * there.z < 0.0 && (here.radius() - there.radius()).abs() < SAME_SURFACE_MM;
            let halves_endcap = here.z == there.z && here.z.abs() > here.radius().max(there.radius());
            other.detector != hit.detector && other.layer == hit.layer && (halves_barrel || halves_endcap)
        };
        let mut beside = others.iter().map(|&other| &hits[other as usize]).filter(is_beside);
        let Some(first) = beside.clone().next() else { continue };
        let [one, other] = [hit, first].map(|hit| &geometry.detectors[hit.detector as usize].name);
        if beside.any(|other| other.position == hit.position) {
            return Err(Error::usage(format_args!(
                "configuration: `{one}` and `{other}` have hits in the same cell, so its energy would count twice; if \
                 they are the simulated and the digitised hits of one calorimeter, cluster only one of them"
            )));
        }
        let problem = format_args!("configuration: the detectors `{one}` and `{other}` lie side by side in one layer");
        return Err(
            Error::usage(problem).advise("to join them, with the same number for both", stating_first_sampling())
        );
    }
    Ok(())
}

/// Refuses a key that seems to name layers, if it would miss those of a detector that was given other `samplings`.
pub fn check_sampling_keys(geometry: &HitGeometry, samplings: &[u16], keys: &[(&str, Vec<u16>)]) -> Result<()> {
    // The whole first block is what the name of its detector stands for.
    let may_be_layers = |named: &[u16]| named.len() < BLOCK.into() && named.iter().all(|&sampling| sampling < BLOCK);
    let Some((key, _)) = keys.iter().find(|(_, named)| may_be_layers(named)) else {
        return Ok(());
    };
    let mut hits = geometry.detector_of_each().zip(samplings).zip(&geometry.layer);
    let moved = hits.find(|&((detector, &sampling), layer)| {
        !detector.name.is_empty()
            && detector.stated.first_sampling.is_none()
            && sampling >= BLOCK
            && Some(sampling) != *layer
    });
    let Some(((detector, sampling), _)) = moved else { return Ok(()) };
    let problem = format_args!(
        "configuration: `{key}` is ambiguous, since each detector has its own samplings, such as {sampling} for `{}`",
        detector.name
    );
    Err(Error::usage(problem).advise("for each", stating_first_sampling()))
}
