//! Which of the measurements tried beside a track's own are kept, and where they go in its row.

use ferreco_core::prelude::*;
use ferreco_core::vector::Vector;

use crate::fit_model::{Candidate, Measurement, Source, Surface};

/// A completed track has space for this many times the measurements of a followed one.
pub const ROW_GROWTH: u32 = 2;

/// The surface in which a track that is anywhere inside `surface` is at the middle.
#[rule]
pub fn thickened(surface: Surface) -> Surface {
    Surface {
        disk: surface.disk,
        middle: surface.middle,
        half_depth: 2.0f32 * surface.half_depth,
        low: surface.low,
        high: surface.high,
        phi_reach: surface.phi_reach,
        material: surface.material,
        cell_length: surface.cell_length,
    }
}

/// Whether the row of a completed track can take one more measurement. It always can, short of absurd input.
#[rule]
pub fn has_room(candidate: Candidate, most_layers: u32) -> bool {
    candidate.found_count() < ROW_GROWTH * most_layers
}

/// Whether one of some `tries`, each with its `evidence`, joins the track.
#[rule]
pub fn is_kept(step: u32, count: u32, tries: &[u32], evidence: &[f32], sources: Records<'_, Source>) -> bool {
    let own = tries[step as usize];
    let own_evidence = evidence[step as usize];
    let sensor = sources.get(own as usize).sensor;
    let mut kept = own_evidence > 0.0f32;
    for other in 0..count as usize {
        let is_better = (evidence[other] > own_evidence) | ((evidence[other] == own_evidence) & (tries[other] < own));
        kept &= !(is_better & (sources.get(tries[other] as usize).sensor == sensor));
    }
    kept
}

/// Inserts a measurement among `rows[first..end]`, which are in their order along a `tangent`, and so fills `rows[end]`.
#[rule]
pub fn insert_along(
    index: u32,
    tangent: Vector,
    all: Records<'_, Measurement>,
    first: u32,
    end: u32,
    rows: &mut [u32],
) {
    let position = all.get(index as usize).position;
    let mut place = end as usize;
    while place > first as usize {
        let other = rows[place - 1];
        let ahead = tangent.dot(all.get(other as usize).position.minus(position));
        if (ahead < 0.0f32) | ((ahead == 0.0f32) & (other < index)) {
            break;
        }
        rows[place] = other;
        place -= 1;
    }
    rows[place] = index;
}
