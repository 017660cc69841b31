//! Cells in groups that fill a vector, and the search for the cells round such a group.
//!
//! The cells of a group lie close together, in one sampling and along the same axes. One search serves them all, and
//! the tree has an entry for each group only.

use std::collections::BTreeMap;
use std::f32::consts::TAU;

use fearless_simd::prelude::*;
use fearless_simd::{f32x16, mask32x16};
use ferreco_core::lanes::LANES;
use rayon::prelude::*;

use crate::frame::Frame;
use crate::shape::{Cell, Shape};
use crate::spans::Spans;
use crate::tree::{Extent, Item, Tree};

pub const PHI: usize = 1;
pub const DEPTH: usize = 2;
pub const SAMPLING: usize = 3;

/// Cells share their axes if their normals and turns are equal after rounding to the inverse of this.
const STEPS_PER_RADIAN: f32 = 1024.0;
/// The frame of the cells that are not turned.
const GLOBAL: u32 = 0;

/// What the first three axes of an extent are. The fourth is the sampling.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Space {
    /// x, y and z, or the axes of a turned cell. Projective cells are left out.
    Boxes,
    /// Eta, phi, and the centre's distance from the origin.
    Directions,
}

impl Space {
    /// The number of axes along which cells have a width.
    pub fn sized_axes(self) -> usize {
        if self == Self::Boxes { 3 } else { DEPTH }
    }
}

#[derive(Clone, Default)]
#[repr(C, align(64))]
pub struct Group {
    low: [[f32; LANES]; 3],
    high: [[f32; LANES]; 3],
    pub rows: [u32; LANES],
    /// The number of lanes that hold a cell.
    pub count: usize,
    pub sampling: f32,
    frame: u32,
}

impl Group {
    /// A bit for each lane that holds a cell.
    pub fn lanes(&self) -> u64 {
        (1 << self.count) - 1
    }

    #[inline(always)]
    pub fn spans<S: Simd>(&self, simd: S, axis: usize) -> Spans<S> {
        Spans {
            low: f32x16::load_array_ref(simd, &self.low[axis]),
            high: f32x16::load_array_ref(simd, &self.high[axis]),
        }
    }

    /// Those of the cell in one lane, in every lane.
    #[inline(always)]
    pub fn spans_of<S: Simd>(&self, simd: S, lane: usize, axis: usize) -> Spans<S> {
        let [low, high] = self.ends(lane, axis);
        Spans::between(simd, low, high)
    }

    #[inline(always)]
    pub fn ends(&self, lane: usize, axis: usize) -> [f32; 2] {
        [self.low[axis][lane], self.high[axis][lane]]
    }

    #[inline(always)]
    fn cell(&self, lane: usize) -> Extent {
        let ends = |ends: &[[f32; LANES]; 3]| [ends[0][lane], ends[1][lane], ends[2][lane], self.sampling];
        Extent { low: ends(&self.low), high: ends(&self.high) }
    }

    #[inline(always)]
    fn set(&mut self, lane: usize, extent: &Extent) {
        for axis in 0..SAMPLING {
            self.low[axis][lane] = extent.low[axis];
            self.high[axis][lane] = extent.high[axis];
        }
    }

    fn extent(&self) -> Extent {
        (1..self.count).fold(self.cell(0), |all, lane| all.union(&self.cell(lane)))
    }
}

/// The cells of one group that a search has found.
pub struct Found<'a> {
    pub index: usize,
    /// As it looks from the group that searched.
    pub group: &'a Group,
    pub lanes: u64,
}

/// What one thread needs for its searches.
#[derive(Default)]
pub struct Search {
    /// For each group with cells in the region: its index, that of its copy if it has one, and the lanes of those cells.
    found: Vec<(u32, Option<u32>, u16)>,
    /// The groups that had to be turned or shifted.
    copies: Vec<Group>,
    /// A global region round the group at hand, in which most of its searches stay, and the groups that meet it.
    vicinity: Extent,
    nearby: Vec<Item>,
    met: Vec<u32>,
}

pub struct Groups {
    pub space: Space,
    pub list: Vec<Group>,
    /// The least width of a cell along any axis that it has one for.
    pub narrowest: f32,
    frames: Vec<Frame>,
    /// The groups' global extents.
    tree: Tree,
}

impl Groups {
    pub fn new(space: Space, cells: &[Cell]) -> Self {
        let mut frames = vec![Frame::GLOBAL];
        let mut frame_of = BTreeMap::new();
        let mut alike = BTreeMap::<(u16, u32), Vec<u32>>::new();
        for (row, cell) in (0..).zip(cells) {
            let frame = match cell.shape {
                Shape::Projective { .. } if space == Space::Boxes => continue,
                Shape::Turned { normal: normal @ [x, y, z], turn, .. } if space == Space::Boxes => {
                    let rounded = [x, y, z, turn].map(|value| (value * STEPS_PER_RADIAN).round() as i32);
                    *frame_of.entry(rounded).or_insert_with(|| {
                        frames.push(Frame::new(normal, turn));
                        frames.len() as u32 - 1
                    })
                }
                _ => GLOBAL,
            };
            alike.entry((cell.sampling, frame)).or_default().push(row);
        }

        // Each kind of cell fills its own stretch of the list.
        let count = |rows: &Vec<u32>| rows.len().div_ceil(LANES);
        let mut list = vec![Group::default(); alike.values().map(count).sum()];
        let mut rest = &mut list[..];
        let stretches =
            Vec::from_iter(alike.values().map(|rows| rest.split_off_mut(..count(rows)).expect("it has room")));
        Vec::from_iter(alike).into_par_iter().zip(stretches).for_each(|(((sampling, frame), rows), groups)| {
            let extent = |&row: &u32| match space {
                Space::Boxes => cells[row as usize].in_frame(&frames[frame as usize]),
                Space::Directions => cells[row as usize].in_directions(),
            };
            let extents = Vec::from_iter(rows.iter().map(extent));
            for (group, points) in groups.iter_mut().zip(arranged(&extents).chunks(LANES)) {
                *group = Group { count: points.len(), sampling: sampling.into(), frame, ..Group::default() };
                for (lane, point) in points.iter().enumerate() {
                    group.set(lane, &extents[point.index as usize]);
                    group.rows[lane] = rows[point.index as usize];
                }
            }
        });

        let item = |(row, group): (u32, &Group)| {
            let mut extent = globally(&frames, group, group.extent());
            // A sampling is one cell deep, which tells the tree how to weigh that axis.
            extent.widen(SAMPLING, if space == Space::Directions { 0.5 } else { 0.0 });
            Item { extent, row }
        };
        let tree = Tree::new((0..).zip(&list).map(item).collect());
        let widths = |group: &Group| {
            let along = |axis: usize| (0..group.count).map(move |lane| group.high[axis][lane] - group.low[axis][lane]);
            (0..space.sized_axes()).flat_map(along).fold(f32::INFINITY, f32::min)
        };
        let narrowest = list.iter().map(widths).fold(f32::INFINITY, f32::min);
        Self { space, list, narrowest, frames, tree }
    }

    /// The index of each group, in an order in which consecutive ones search among the same others.
    pub fn order(&self) -> Vec<usize> {
        self.tree.items.iter().map(|item| item.row as usize).collect()
    }

    /// Prepares the searches round one group, most of which reach no further than `margin`.
    pub fn approach(&self, own: &Group, margin: f32, search: &mut Search) {
        let Search { vicinity, nearby, .. } = search;
        let mut region = own.extent();
        (0..SAMPLING).for_each(|axis| region.widen(axis, margin));
        region.widen(SAMPLING, f32::from(u16::MAX));
        *vicinity = globally(&self.frames, own, region);
        nearby.clear();
        self.tree.search(vicinity, &mut { *vicinity }, &mut |item, _| nearby.push(*item));
    }

    /// Finds the cells in a `region` along the axes of a group, that group's own included. The region may reach across
    /// phi = pi, and the phi of the cells is then shifted to its side.
    #[inline(always)]
    pub fn find<S: Simd>(&self, simd: S, own: &Group, region: &Extent, search: &mut Search) {
        search.found.clear();
        search.copies.clear();
        let turns: &[f32] = if self.space == Space::Boxes { &[0.0] } else { &[0.0, TAU, -TAU] };
        for &turn in turns {
            self.meet(&globally(&self.frames, own, shifted(*region, turn)), search);
            let Search { found, copies, met, .. } = search;
            for &index in &*met {
                let mut other = &self.list[index as usize];
                let copy = (other.frame != own.frame || turn != 0.0).then_some(copies.len() as u32);
                if copy.is_some() {
                    copies.push(self.seen_from(own, other, turn));
                    other = &copies[copies.len() - 1];
                }
                let mut inside = mask32x16::from_bitmask(simd, other.lanes());
                for axis in 0..SAMPLING {
                    inside &= other.spans(simd, axis).meets(Spans::between(simd, region.low[axis], region.high[axis]));
                }
                // Without a branch here, the groups are fetched from memory side by side.
                let lanes = inside.to_bitmask() as u16;
                found.push((index, copy, lanes));
                found.truncate(found.len() - usize::from(lanes == 0));
            }
        }
    }

    /// What the last search has found.
    #[inline(always)]
    pub fn found<'a>(&'a self, search: &'a Search) -> impl Iterator<Item = Found<'a>> {
        search.found.iter().map(|&(index, copy, lanes)| {
            let group = copy.map_or(&self.list[index as usize], |copy| &search.copies[copy as usize]);
            Found { index: index as usize, group, lanes: lanes.into() }
        })
    }

    /// Lists the groups that meet a global region.
    #[inline(always)]
    fn meet(&self, region: &Extent, Search { vicinity, nearby, met, .. }: &mut Search) {
        met.clear();
        let around = vicinity.union(region);
        if around.low == vicinity.low && around.high == vicinity.high {
            met.extend(nearby.iter().filter(|item| item.extent.meets(region)).map(|item| item.row));
        } else {
            self.tree.search(vicinity, &mut { *region }, &mut |item, _| met.push(item.row));
        }
    }

    /// The boxes round the cells of an `other` group along the axes of our `own`, or its patches less a `turn` in phi.
    #[inline(always)]
    fn seen_from(&self, own: &Group, other: &Group, turn: f32) -> Group {
        let frame = self.frames[other.frame as usize].seen_from(&self.frames[own.frame as usize]);
        let mut seen = other.clone();
        if other.frame == own.frame {
            (0..LANES).for_each(|lane| seen.set(lane, &shifted(other.cell(lane), -turn)));
        } else {
            (0..LANES).for_each(|lane| seen.set(lane, &frame.bounds(&other.cell(lane))));
        }
        seen
    }
}

#[inline(always)]
fn shifted(mut extent: Extent, phi: f32) -> Extent {
    extent.low[PHI] += phi;
    extent.high[PHI] += phi;
    extent
}

/// The global box round a region along the axes of a group.
#[inline(always)]
fn globally(frames: &[Frame], group: &Group, region: Extent) -> Extent {
    if group.frame == GLOBAL { region } else { frames[group.frame as usize].bounds(&region) }
}

/// The centre of an extent, in mean widths, and its index.
struct Point {
    at: [f32; 3],
    index: u32,
}

/// The extents in an order in which each run that fills a vector lies close together.
fn arranged(extents: &[Extent]) -> Vec<Point> {
    // An axis without widths, as the depth of projective cells is, plays no part.
    let per_width = [0, 1, 2].map(|axis| {
        let widths = extents.iter().map(|extent| f64::from(extent.width(axis))).sum::<f64>();
        if widths > 0.0 { (extents.len() as f64 / widths) as f32 } else { 0.0 }
    });
    let point = |(index, extent): (u32, &Extent)| Point {
        at: [0, 1, 2].map(|axis| extent.centre(axis) * per_width[axis]),
        index,
    };
    let mut points = Vec::from_iter((0..).zip(extents).map(point));
    halve(&mut points);
    points
}

/// Parts the points across their longest extent, again and again.
fn halve(points: &mut [Point]) {
    if points.len() <= LANES {
        return;
    }
    // Some of the points tell their extent well enough.
    let some = points.iter().step_by(points.len().div_ceil(4 * LANES));
    let ends = some.map(|&Point { at: [x, y, z], .. }| Extent { low: [x, y, z, 0.0], high: [x, y, z, 0.0] });
    let extent = ends.reduce(|all, one| all.union(&one)).expect("there are points");
    let axis = (0..SAMPLING).max_by(|&a, &b| extent.width(a).total_cmp(&extent.width(b))).expect("there are axes");
    let half = (points.len() / 2).next_multiple_of(LANES);
    points.select_nth_unstable_by(half, |a, b| a.at[axis].total_cmp(&b.at[axis]));
    let (first, second) = points.split_at_mut(half);
    halve(first);
    halve(second);
}
