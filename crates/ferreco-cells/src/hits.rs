//! The links between hits that are points, with no table of the cells around them.

use fearless_simd::prelude::*;
use ferreco_core::lanes::{Lanes, set_bits};
use ferreco_core::simd::{self, dispatch};
use ferreco_core::{Invalid, Jagged};

use crate::hit_blocks::{self, Block};
use crate::links::{self, MOST_TOUCHING, Pair};
use crate::mutual;
use crate::tree::{Extent, Item};

/// The axis of the distance from the origin, after the three of the direction.
const DEPTH: usize = 3;
/// In a detector without layer numbers, a hit counts as in front of another only if it is this near that one's line to
/// the origin, as a fraction of the neighbours' distance. Hits of the same layer are further off the line than that.
const IN_LINE: f32 = 1.0 / 3.0;
/// On a whole grid, a cell is linked to those in front that are this near its line, as a fraction of the neighbours'
/// distance. That is 0.8 cells, so they share a fifth of their width, as cells with sizes must.
const OVERLAPPING: f32 = 0.53;
/// The hit in front is first sought within this many times the neighbours' distance. It affects only the speed.
const FIRST_REACH: f32 = 0.75;
/// Room is reserved for this many neighbours of each hit. It affects only the speed.
const USUAL_NEIGHBOURS: usize = 8;

/// A hit. Its numbers are finite.
#[derive(Clone, Copy, Debug)]
pub struct Hit {
    /// Its x, y and z.
    pub position: [f32; 3],
    /// The greatest distance of a neighbour, which is positive. For two hits, the mean of their values counts.
    pub distance: f32,
    /// A number that it shares with the other hits of its detector.
    pub detector: u32,
    /// Its layer in that detector.
    pub layer: Option<u16>,
}

#[inline(always)]
fn length([x, y, z]: [f32; 3]) -> f32 {
    (x * x + y * y + z * z).sqrt()
}

impl Hit {
    pub(crate) fn layer_key(&self) -> (u32, Option<u16>) {
        (self.detector, self.layer)
    }

    #[inline(always)]
    pub(crate) fn distance_to(&self, other: &Self) -> f32 {
        let [x, y, z] = self.position;
        length([x - other.position[0], y - other.position[1], z - other.position[2]])
    }

    #[inline(always)]
    fn neighbour_distance(&self, other: &Self) -> f32 {
        0.5 * (self.distance + other.distance)
    }

    /// How many layers apart the two are, if they lie in one detector that has layers.
    fn layers_apart(&self, other: &Self) -> Option<u16> {
        Some(self.layer?.abs_diff(other.layer?)).filter(|_| self.detector == other.detector)
    }

    /// The distance from the origin, kept above zero so that every hit has a direction.
    #[inline(always)]
    pub(crate) fn depth(&self) -> f32 {
        length(self.position).max(self.distance)
    }

    /// How far the other lies from the line between this hit and the origin, at its own depth.
    #[inline(always)]
    fn off_line(&self, other: &Self) -> f32 {
        let scale = other.depth() / self.depth();
        let [x, y, z] = self.position;
        length([scale * x - other.position[0], scale * y - other.position[1], scale * z - other.position[2]])
    }

    /// The directions and the depths that the hit covers, as seen from the origin.
    fn outline(&self) -> Extent {
        let depth = self.depth();
        let [x, y, z] = self.position.map(|value| value / depth);
        let angle = self.distance / depth;
        Extent::around([x, y, z, depth], [angle, angle, angle, self.distance])
    }
}

/// Each hit's neighbours in its own layer of its own detector, as indices in `hits`.
pub fn neighbours_in_layers(hits: &[Hit]) -> Result<Jagged<u32>, Invalid> {
    let mut rows = hit_blocks::by_layer(hits);
    let blocks = hit_blocks::blocks(hits, &mut rows);
    dispatch!(simd::level(), simd => near(simd, hits, &blocks, false))
}

/// Each hit's neighbours, as indices in `hits`: those near it, and those up to `reach_mm` in front of it that belong to
/// the previous layer or to another detector.
pub fn neighbours_of_hits(hits: &[Hit], reach_mm: f32) -> Result<Jagged<u32>, Invalid> {
    near_and_in_front(hits, reach_mm, true)
}

/// The same for all the cells of a calorimeter. Each has one in front of it, so across layers only those in line count.
pub fn neighbours_on_grid(cells: &[Hit], reach_mm: f32) -> Result<Jagged<u32>, Invalid> {
    near_and_in_front(cells, reach_mm, false)
}

fn near_and_in_front(hits: &[Hit], reach_mm: f32, are_sparse: bool) -> Result<Jagged<u32>, Invalid> {
    let mut rows = hit_blocks::by_layer(hits);
    let blocks = hit_blocks::blocks(hits, &mut rows);
    let mut links = dispatch!(simd::level(), simd => near(simd, hits, &blocks, are_sparse))?;
    if reach_mm <= 0.0 || blocks.last().is_none_or(|last| last.layer_index == 0) {
        return Ok(links);
    }
    let fronts = dispatch!(simd::level(), simd => in_front(simd, hits, &blocks, reach_mm));
    drop(blocks);
    let width = if are_sparse { 1.0 } else { OVERLAPPING };
    let mut pairs = Vec::new();
    for (row, front_row) in fronts {
        let (hit, front) = (&hits[row as usize], &hits[front_row as usize]);
        let is_beside = |other: &Hit| {
            other.layer_key() == front.layer_key() && hit.off_line(other) <= width * hit.neighbour_distance(other)
        };
        let is_new = |other: &u32| !links[row as usize].contains(other);
        let beside = links[front_row as usize].iter().copied().filter(|&other| is_beside(&hits[other as usize]));
        pairs.extend(beside.chain([front_row]).filter(is_new).map(|other| (row, other)));
        links::check_total(links.values.len() / 2 + pairs.len())?;
    }
    mutual::add(&mut links, pairs)?;
    Ok(links)
}

/// The hits within each one's distance: in its own layer, and if `across` also in the next layers and other detectors.
#[inline(always)]
fn near<S: Simd>(simd: S, hits: &[Hit], blocks: &[Block], across: bool) -> Result<Jagged<u32>, Invalid> {
    let tree = hit_blocks::tree_of(hits, blocks, |&Hit { position: [x, y, z], distance, .. }, block| {
        // A little wider, so that rounding loses no pair.
        let width = 1.01 * distance;
        let layer = if across { 0.0 } else { block.layer_index as f32 };
        Extent::around([x, y, z, layer], [width, width, width, 0.5])
    });
    let mut found = Vec::with_capacity(USUAL_NEIGHBOURS * hits.len());
    let mut ranges = vec![0u32..0; hits.len()];
    let mut partners = Vec::new();
    for &Item { extent, row: index } in &tree.items {
        let block = &blocks[index as usize];
        partners.clear();
        tree.search(&extent, &mut { extent }, &mut |other, _| {
            let other = &blocks[other.row as usize];
            partners.extend(block.first.layers_apart(other.first).is_none_or(|layers| layers <= 1).then_some(other));
        });
        for &row in block.rows {
            let hit = &hits[row as usize];
            let start = found.len();
            for partner in &partners {
                let beyond = Lanes::from_fn(|lane| {
                    let other = partner.hit(lane);
                    hit.distance_to(&other) - hit.neighbour_distance(&other)
                });
                for lane in set_bits(beyond.vector(simd).simd_le(0.0).to_bitmask()) {
                    found.push(partner.rows[lane]);
                }
            }
            // The hit has found itself too.
            check_count(row, hit, found.len() - start - 1)?;
            ranges[row as usize] = start as u32..found.len() as u32;
        }
        links::check_total(found.len().saturating_sub(hits.len()) / 2)?;
    }
    let mut lists = Jagged::default();
    lists.values.reserve(found.len());
    for (row, range) in (0..).zip(ranges) {
        let others = &mut found[range.start as usize..range.end as usize];
        others.sort_unstable();
        lists.push(others.iter().copied().filter(|&other| other != row));
    }
    Ok(lists)
}

fn check_count(row: u32, hit: &Hit, count: usize) -> Result<(), Invalid> {
    if count <= MOST_TOUCHING {
        return Ok(());
    }
    let problem = format_args!(
        "hit {row} has {count} others within {} mm, over the limit of {MOST_TOUCHING}; are the positions in mm?",
        hit.distance
    );
    Err(Invalid::column("x", problem))
}

/// Each hit with the first one on its way to the origin, if that is in the previous layer or in another detector.
#[inline(always)]
fn in_front<S: Simd>(simd: S, hits: &[Hit], blocks: &[Block], reach_mm: f32) -> Vec<Pair> {
    let tree = hit_blocks::tree_of(hits, blocks, |hit, _| hit.outline());
    let mut pairs = Vec::with_capacity(hits.len());
    let mut partners = Vec::new();
    let mut seeking = Vec::new();
    for &Item { extent, row: index } in &tree.items {
        let block = &blocks[index as usize];
        seeking.clear();
        seeking.extend(block.rows);
        for reach_mm in [reach_mm.min(FIRST_REACH * block.first.distance), reach_mm] {
            if seeking.is_empty() {
                break;
            }
            let mut region = extent;
            region.low[DEPTH] -= reach_mm;
            partners.clear();
            tree.search(&extent, &mut region, &mut |other, _| {
                let its_block = &blocks[other.row as usize];
                let is_own_layer = block.first.layers_apart(its_block.first) == Some(0);
                partners.extend((!is_own_layer).then_some((other.extent, its_block)));
            });
            partners.sort_unstable_by(|a, b| b.0.high[DEPTH].total_cmp(&a.0.high[DEPTH]));
            for row in std::mem::take(&mut seeking) {
                let hit = &hits[row as usize];
                let is_next = |front: &Hit| front.detector != hit.detector || hit.layers_apart(front) == Some(1);
                match first_seen(simd, hit, &partners, reach_mm) {
                    Some(front) => pairs.extend(is_next(&hits[front as usize]).then_some((row, front))),
                    None => seeking.push(row),
                }
            }
        }
    }
    pairs
}

/// The nearest hit on the way from a `hit` to the origin. The `partners` are by falling depth.
#[inline(always)]
fn first_seen<S: Simd>(simd: S, hit: &Hit, partners: &[(Extent, &Block)], reach_mm: f32) -> Option<u32> {
    let depth = hit.depth();
    let mut region = hit.outline();
    (region.low[DEPTH], region.high[DEPTH]) = (depth - reach_mm, depth);
    let mut nearest = None;
    for (extent, partner) in partners {
        if extent.high[DEPTH] < region.low[DEPTH] {
            break;
        }
        if !extent.meets(&region) {
            continue;
        }
        let lacks_layers = hit.detector == partner.first.detector && hit.layers_apart(partner.first).is_none();
        let part = if lacks_layers { IN_LINE } else { 1.0 };
        let farthest = nearest.map_or(reach_mm, |(apart, _)| apart);
        let apart = Lanes::from_fn(|lane| hit.distance_to(&partner.hit(lane)));
        let is_near = apart.vector(simd).simd_le(farthest).to_bitmask();
        if is_near == 0 {
            continue;
        }
        let beside = Lanes::from_fn(|lane| {
            let other = partner.hit(lane);
            let beside = hit.off_line(&other) - part * hit.neighbour_distance(&other);
            if other.depth() < depth { beside } else { f32::NAN }
        });
        for lane in set_bits(beside.vector(simd).simd_le(0.0).to_bitmask() & is_near) {
            let offer = (apart[lane], partner.rows[lane]);
            if nearest.is_none_or(|nearest| offer < nearest) && partner.hit(lane).outline().meets(&region) {
                nearest = Some(offer);
                region.low[DEPTH] = depth - apart[lane];
            }
        }
    }
    nearest.map(|(_, row)| row)
}
