//! The links of a table that has no sizes, if the centres of each sampling lie on a grid of squares or hexagons. Its
//! cells are linked by their distances, as hits are.

use std::collections::BTreeSet;

use ferreco_cells::{
    Cell, Hit, Shape, calorimeters_of_cells, neighbours_in_layers, neighbours_on_grid, spacings_of_hits,
};
use ferreco_core::Jagged;

use super::config::CellOptions;
use super::{shapes, table};
use crate::{Invalid, Kind, Result, Table};

/// In spacings: past a square's corner cells at 1.41, and short of a hexagon's second ring at 1.73.
const DISTANCE: f32 = 1.5;
/// On such a grid a cell has this many neighbours, unless it lies at a sharp corner or by a seam.
const NEIGHBOURS: std::ops::RangeInclusive<usize> = 3..=8;
/// Fewer than one cell in this many lies there. In a grid of 5 by 5 hexagons two do.
const ODD_ONE_IN: usize = 10;

pub fn links(table: &Table, options: &CellOptions, kind: Kind) -> Result<Jagged<u32>> {
    let refusal = |problem: &str| {
        let problem = format_args!("not found, and to derive it {}, since {problem}", shapes::NEEDS);
        table.blame(Invalid::column("neighbours", problem))
    };
    if let Some(name) = shapes::SIZES.iter().find(|name| !["eta", "phi"].contains(name) && table.has(name)) {
        return Err(refusal(&format!("`{name}` does not say enough")));
    }
    let no_grid = || refusal("the centres of each sampling lie on no one grid of squares or hexagons");
    let samplings = table.values::<u16>("sampling")?;
    let in_order = Vec::from_iter(BTreeSet::from_iter(samplings.chunk_by(u16::eq).map(|same| same[0])));
    let hit = |(position, sampling): ([f32; 3], &u16)| {
        let layer = Some(in_order.partition_point(|other| other < sampling) as u16);
        Hit { position, distance: 1.0, detector: 0, layer }
    };
    let mut hits = Vec::from_iter(table::positions(table)?.into_iter().zip(samplings.iter()).map(hit));
    let spacings = spacings_of_hits(&hits);
    for (hit, spacing) in hits.iter_mut().zip(spacings) {
        hit.distance = DISTANCE * spacing.ok_or_else(no_grid)?;
    }
    options.check_applies_to_grid()?;

    let cube = |(hit, &sampling): (&Hit, &u16)| Cell {
        centre: hit.position,
        sampling,
        shape: Shape::Box([hit.distance / DISTANCE; 3]),
    };
    let calorimeters =
        calorimeters_of_cells(&Vec::from_iter(hits.iter().zip(samplings.iter()).map(cube)), options.gap as f32);
    if calorimeters.map_err(|fault| table.blame(fault))?.iter().any(|&calorimeter| calorimeter > 0) {
        return Err(refusal("a sampling lies behind itself, and no column `detector` tells the calorimeters apart"));
    }

    let links = if kind == Kind::Topo {
        neighbours_on_grid(&hits, options.reach_mm as f32)
    } else {
        neighbours_in_layers(&hits)
    };
    let links = links.map_err(|fault| table.blame(fault))?;
    let mut odd = 0;
    let mut is_linked_across = vec![false; in_order.len()];
    for (hit, others) in hits.iter().zip(links.rows()) {
        let within = others.iter().filter(|&&other| hits[other as usize].layer == hit.layer).count();
        odd += usize::from(!NEIGHBOURS.contains(&within));
        is_linked_across[usize::from(hit.layer.unwrap_or(0))] |= within < others.len();
    }
    if ODD_ONE_IN * odd > hits.len() {
        return Err(no_grid());
    }
    if kind == Kind::Topo && in_order.len() > 1 && is_linked_across.contains(&false) {
        return Err(refusal("the samplings do not follow each other in depth by their numbers"));
    }
    Ok(links)
}
