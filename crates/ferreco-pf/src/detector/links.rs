//! The neighbours of each cell.

use ferreco_core::prelude::*;
use ferreco_core::vector::Vector;
use ferreco_core::{Invalid, Jagged};
use rustc_hash::FxHashMap;

use super::Use;
use super::table::{Cells, MOST_CELLS};
use crate::config::{Config, MOST_NEIGHBOURS, Neighbours, SHOWER_WIDTHS};
use crate::geometry::{distance_across, distance_squared};

/// Lists of neighbours are padded to a multiple of this, so that the usual one is a single step of a loop.
pub const OCTET: usize = 8;

/// The step for a missing neighbour. It leads past the last cell from anywhere.
const GAP: i32 = MOST_CELLS as i32;

/// A Gaussian's width over the mean distance between neighbours. It is about this in both calorimeters of CMS.
const WIDTH_PER_SPACING: f32 = 0.5;

/// A cell's list of neighbours is held as a *stencil*: the *steps* to add to its row in the cell table to get theirs. A
/// regular detector has so few different stencils that they stay in the processor's cache.
#[derive(Clone, Debug)]
pub struct Links {
    pub stencils: Jagged<[i32; OCTET]>,
    /// One past the last cell. As a cell, it stands for a missing neighbour.
    pub cell_count: u32,
    /// Whether every link that joins topo-clusters is known to be listed from both of its ends.
    pub mutual: bool,
}

impl Links {
    /// The links, and the stencil of each cell.
    pub(super) fn new(table: &Cells, config: &Config, usage: Use) -> Result<(Self, Vec<u32>), Invalid> {
        let cells = table.neighbours.len();
        let by_side =
            [config.seed_neighbours, config.topo_neighbours, config.position_neighbours].contains(&Neighbours::Sides);
        let mut links = Self { stencils: Jagged::default(), cell_count: cells as u32, mutual: false };
        let mut stencil_of = Vec::with_capacity(cells);
        let mut known = FxHashMap::default();
        let mut steps = Vec::new();
        let mut last_listed_by = vec![usize::MAX; cells];
        for row in 0..cells {
            let listed = table.neighbours.row(row);
            check(listed, row, cells, by_side)?;
            last_listed_by[row] = row;
            // A link is dropped if it is repeated, or leads to this cell or, with `noise_multiples`, to another depth.
            let mut step_to = |other: i32| {
                let other = usize::try_from(other).ok()?;
                let other_sampling = config.noise_multiples.is_some() && table.depth(other) != table.depth(row);
                let repeated = std::mem::replace(&mut last_listed_by[other], row) == row;
                (!other_sampling && !repeated).then(|| other as i32 - row as i32)
            };
            // The sides are told by their order, so a dropped neighbour must leave a gap where they matter.
            steps.clear();
            steps.extend(listed.iter().filter_map(|&other| step_to(other).or(by_side.then_some(GAP))));
            steps.resize(steps.len().next_multiple_of(OCTET), GAP);
            if usage == Use::OneEvent {
                links.stencils.push(steps.as_chunks().0.iter().copied());
                stencil_of.push(row as u32);
                continue;
            }
            stencil_of.push(known.get(&steps).copied().unwrap_or_else(|| {
                links.stencils.push(steps.as_chunks().0.iter().copied());
                *known.entry(steps.clone()).or_insert(links.stencils.len() as u32 - 1)
            }));
        }
        let joining = |row: u32| links.around(row, stencil_of[row as usize], config.topo_neighbours);
        let mutual = usage == Use::ManyEvents
            && (0..links.cell_count)
                .all(|a| joining(a).all(|b| b == links.cell_count || joining(b).any(|back| back == a)));
        Ok((Self { mutual, ..links }, stencil_of))
    }

    /// Some neighbours of a cell, with `cell_count` for a missing one.
    #[inline(always)]
    pub fn around(&self, cell: u32, stencil: u32, which: Neighbours) -> impl Iterator<Item = u32> {
        let steps = self.stencils[stencil as usize].as_flattened();
        steps[..steps.len().min(which.most())].iter().map(move |&step| neighbour_cell(cell, step, self.cell_count))
    }
}

/// The cell that a step leads to, or `cell_count` for a missing neighbour.
#[rule]
pub fn neighbour_cell(cell: u32, step: i32, cell_count: u32) -> u32 {
    let other = (cell as i32 + step) as u32;
    if other < cell_count { other } else { cell_count }
}

fn check(listed: &[i32], row: usize, cells: usize, by_side: bool) -> Result<(), Invalid> {
    let problem = match listed.iter().find(|&&other| !(-1..cells as i32).contains(&other)) {
        Some(other) => format!("lists {other}, which is neither -1 nor one of the {cells} rows"),
        None if listed.len() > MOST_NEIGHBOURS => {
            format!("lists {} neighbours, over the limit of {MOST_NEIGHBOURS}", listed.len())
        }
        None if by_side && ![4, 8].contains(&listed.len()) => {
            format!("has {} entries, but `sides` needs four sides and then, if any, four corners", listed.len())
        }
        None => return Ok(()),
    };
    Err(Invalid::column("neighbours", format_args!("row {row} {problem}")))
}

/// The lengths that follow from the cells, or from the configured shower width if there is one.
pub(super) struct Lengths {
    /// By depth: the width that suits the median spacing there.
    pub shower_widths: Vec<f32>,
    /// By cell: the mean distance to its neighbours across the line from the origin. A cell without any goes by the
    /// width at its depth.
    pub spacing: Vec<f32>,
}

pub(super) fn lengths(table: &Cells, config: &Config, links: &Links, stencil_of: &[u32]) -> Lengths {
    let depths = usize::from(table.depth.into_iter().flatten().copied().max().unwrap_or(0)) + 1;
    if let Some(width) = config.shower_width {
        return Lengths {
            shower_widths: vec![width; depths],
            spacing: vec![width / WIDTH_PER_SPACING; stencil_of.len()],
        };
    }
    let by_cell = |distance: fn(Vector, Vector) -> f32| {
        let measured = move |cell: u32| {
            let here = table.position_of(cell as usize);
            let others = links.around(cell, stencil_of[cell as usize], Neighbours::All);
            let others = others.filter(|&other| other < links.cell_count);
            let distances = others.map(|other| distance(table.position_of(other as usize), here));
            let (count, sum) = distances.fold((0, 0.0), |(count, sum), distance| (count + 1, sum + distance));
            (count > 0).then(|| sum / count as f32)
        };
        let given = |cell: u32| table.shower_width.map(|widths| widths[cell as usize] / WIDTH_PER_SPACING);
        (0..links.cell_count).map(move |cell| given(cell).or_else(|| measured(cell)))
    };
    let known = Vec::from_iter(by_cell(|there, here| distance_squared(there, here).sqrt()));
    let mut by_depth = Jagged::default();
    let with_depth = |(cell, spacing): (usize, &Option<f32>)| Some((table.depth(cell).into(), (*spacing)?));
    by_depth.group(depths, known.iter().enumerate().filter_map(with_depth));
    let width = |depth: usize| {
        let range = by_depth.range(depth);
        let spacings = &mut by_depth.values[range];
        let middle = spacings.len() / 2;
        // Where no cell has a neighbour, the width changes nothing.
        let median = if spacings.is_empty() { 0.0 } else { *spacings.select_nth_unstable_by(middle, f32::total_cmp).1 };
        (WIDTH_PER_SPACING * median).clamp(*SHOWER_WIDTHS.start(), *SHOWER_WIDTHS.end())
    };
    let shower_widths = Vec::from_iter((0..depths).map(width));
    let spacing = |(cell, known): (usize, Option<f32>)| {
        let spacing = known.unwrap_or_else(|| shower_widths[usize::from(table.depth(cell))] / WIDTH_PER_SPACING);
        spacing.min(SHOWER_WIDTHS.end() / WIDTH_PER_SPACING)
    };
    Lengths { spacing: by_cell(distance_across).enumerate().map(spacing).collect(), shower_widths }
}
