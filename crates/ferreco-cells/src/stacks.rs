//! Tells calorimeters apart that lie behind one another and use the same numbers for their samplings.

use std::collections::BTreeMap;
use std::f64::consts::GOLDEN_RATIO;

use ferreco_core::{Invalid, dispatch, simd};
use rayon::prelude::*;

use crate::links::MOST_TOUCHING;
use crate::shape::Cell;
use crate::tree::{Extent, Item, Tree};

const DEPTH: usize = 2;
/// A cell lies behind another if it is this many times as far from the origin. Cells of one layer that overlap in
/// direction, as in ATLAS's FCal, differ by under 1%.
const BEHIND: f32 = 1.02;
/// Two calorimeters use a sampling's number if more than one in this many of its cells lie in the same direction as
/// another of them. Where a barrel and its endcap share a number, only the few cells at the seam do.
const IN_LINE_ONE_IN: usize = 3;
/// A calorimeter starts at this part of the radius or |z| of its first cells, with a margin for rounding.
const FACE: f32 = 0.995;
/// So many cells of a sampling are tried first. If one in [`IN_LINE_ONE_IN`] of all lies in line with another, then
/// fewer than one in [`SUSPECT_ONE_IN`] of these do by a chance of under one in a million.
const SAMPLE: usize = 64;
const SUSPECT_ONE_IN: usize = 16;

/// A cell and one behind it.
type Stack = (u32, u32);

/// The calorimeter of each cell, counted from the inside. All are 0 unless some sampling lies behind itself.
///
/// Boxes touch if the `gap` between them is at most that part of the narrower one's width.
pub fn calorimeters_of_cells(cells: &[Cell], gap: f32) -> Result<Vec<u32>, Invalid> {
    let mut calorimeters = vec![0; cells.len()];
    let mut stacks = stacks(cells, gap);
    let radius = |row: u32| {
        let [x, y, _] = cells[row as usize].centre;
        (x * x + y * y).sqrt()
    };
    let along_beam = |row: u32| cells[row as usize].centre[2].abs();
    while let Some(&(front, back)) = stacks.first() {
        let mut is_behind = vec![false; cells.len()];
        stacks.iter().for_each(|&(_, back)| is_behind[back as usize] = true);
        // The innermost calorimeter is split off first. Stacks that start behind it wait for the next round.
        let (outer, inner): (Vec<Stack>, Vec<Stack>) = stacks.iter().partition(|stack| is_behind[stack.0 as usize]);
        let parted_by = |coordinate: &dyn Fn(u32) -> f32| {
            let face = FACE * stacks.iter().map(|stack| coordinate(stack.1)).fold(f32::INFINITY, f32::min);
            let is_parted = inner.iter().all(|stack| coordinate(stack.0) < face);
            is_parted.then(|| Vec::from_iter((0..cells.len() as u32).map(|row| coordinate(row) >= face)))
        };
        let Some(is_outside) = parted_by(&along_beam).or_else(|| parted_by(&radius)) else {
            let problem = format_args!(
                "row {back} lies behind row {front} of the same sampling, as many do, and no radius or z parts them; \
                 give each layer its own number, or add a column `detector` that tells the calorimeters apart"
            );
            return Err(Invalid::column("sampling", problem));
        };
        calorimeters.iter_mut().zip(is_outside).for_each(|(count, is_outside)| *count += u32::from(is_outside));
        stacks = outer;
    }
    Ok(calorimeters)
}

/// Pairs each cell with the nearest of its sampling in the same direction, in the samplings that two calorimeters use.
fn stacks(cells: &[Cell], gap: f32) -> Vec<Stack> {
    let mut by_sampling = BTreeMap::<u16, Vec<u32>>::new();
    (0..).zip(cells).for_each(|(row, cell)| by_sampling.entry(cell.sampling).or_default().push(row));
    let of_sampling = |(_, rows): (&u16, &Vec<u32>)| {
        let mut items = Vec::with_capacity(rows.len());
        // With vector instructions come those for `fmadd`, which else is a call.
        dispatch!(simd::level(), _ => for &row in rows {
            items.push(Item { extent: cells[row as usize].in_directions(), row });
        });
        if items.len() > SAMPLE && !is_suspect(cells, &items, gap) {
            return Some(Vec::new());
        }
        let tree = Tree::new(items);
        let mut stacks = Vec::new();
        for item in &tree.items {
            let mut in_line = Vec::new();
            tree.search(&item.extent, &mut line_through(item), &mut |other, _| in_line.push(*other));
            if in_line.len() > MOST_TOUCHING + 1 {
                // The sizes are wrong, which the search for neighbours will say.
                return None;
            }
            let nearest = in_line.iter().fold(None, |nearest, other| nearer(item, nearest, other));
            stacks.extend(nearest.and_then(|nearest| stack(cells, item, nearest, gap)));
        }
        Some(if IN_LINE_ONE_IN * stacks.len() > rows.len() { stacks } else { Vec::new() })
    };
    by_sampling.par_iter().map(of_sampling).collect::<Option<Vec<_>>>().unwrap_or_default().concat()
}

/// Whether a sample of a sampling's cells leaves room for it to lie behind itself.
fn is_suspect(cells: &[Cell], items: &[Item], gap: f32) -> bool {
    // Steps of the golden ratio fall in with no pattern of the rows.
    let pick = |step: usize| &items[((step as f64 * GOLDEN_RATIO).fract() * items.len() as f64) as usize];
    let sample = Tree::new((0..SAMPLE).map(|step| Item { row: step as u32, ..*pick(step) }).collect());
    let mut nearest = [None; SAMPLE];
    for other in items {
        let mut region = other.extent;
        region.widen(DEPTH, f32::INFINITY);
        sample.search(&other.extent, &mut region, &mut |picked, _| {
            let step = picked.row as usize;
            if other.extent.meets(&line_through(pick(step))) {
                nearest[step] = nearer(pick(step), nearest[step], other);
            }
        });
    }
    let stacks = (0..SAMPLE).filter_map(|step| stack(cells, pick(step), nearest[step]?, gap));
    SUSPECT_ONE_IN * stacks.count() >= SAMPLE
}

/// The line from the origin through the middle of a cell.
fn line_through(item: &Item) -> Extent {
    let mut line = Extent::around(std::array::from_fn(|axis| item.extent.centre(axis)), [0.0; 4]);
    line.widen(DEPTH, f32::INFINITY);
    line
}

/// Of the `nearest` so far and an `other`, the one whose depth is closer to that of an `item`, which is never itself.
fn nearer<'a>(item: &Item, nearest: Option<&'a Item>, other: &'a Item) -> Option<&'a Item> {
    let apart = |other: &Item| (other.extent.centre(DEPTH) - item.extent.centre(DEPTH)).abs();
    let is_nearer = other.row != item.row && nearest.is_none_or(|nearest| apart(other) < apart(nearest));
    if is_nearer { Some(other) } else { nearest }
}

/// The two cells from front to back, if one lies behind the other.
fn stack(cells: &[Cell], a: &Item, b: &Item, gap: f32) -> Option<Stack> {
    let (front, back) = if a.extent.centre(DEPTH) < b.extent.centre(DEPTH) { (a, b) } else { (b, a) };
    let is_behind = back.extent.centre(DEPTH) > BEHIND * front.extent.centre(DEPTH);
    (is_behind && !are_touching_boxes(&cells[a.row as usize], &cells[b.row as usize], gap))
        .then_some((front.row, back.row))
}

/// A sampling of boxes may be a block that is many cells deep.
fn are_touching_boxes(a: &Cell, b: &Cell, gap: f32) -> bool {
    let (Some(here), Some(there)) = (a.shape.global_widths(), b.shape.global_widths()) else { return false };
    (0..3).all(|axis| {
        let between = (a.centre[axis] - b.centre[axis]).abs() - 0.5 * (here[axis] + there[axis]);
        between <= gap * here[axis].min(there[axis])
    })
}
