//! Hits by layer, in blocks of those that lie together, so that one hit is compared with sixteen others at once.

use ferreco_core::lanes::{LANES, Lanes};

use crate::hits::Hit;
use crate::tree::{Extent, Item, Tree};

/// Hits of one layer of one detector. The lanes past the last are NaN, which fails every comparison.
pub struct Block<'a> {
    pub rows: &'a [u32],
    /// The layer's index among those of all detectors.
    pub layer_index: u32,
    /// Any of its hits, for the detector and the layer.
    pub first: &'a Hit,
    position: [Lanes; 3],
    distance: Lanes,
}

impl Block<'_> {
    #[inline(always)]
    pub fn hit(&self, lane: usize) -> Hit {
        let [x, y, z] = &self.position;
        Hit { position: [x[lane], y[lane], z[lane]], distance: self.distance[lane], ..*self.first }
    }
}

/// The rows of the hits, sorted by detector and layer.
pub fn by_layer(hits: &[Hit]) -> Vec<u32> {
    let mut rows = Vec::from_iter(0..hits.len() as u32);
    rows.sort_by_key(|&row| hits[row as usize].layer_key());
    rows
}

/// The parts of the result of [`by_layer`] that each have one layer.
pub fn layers<'a>(hits: &[Hit], rows: &'a mut [u32]) -> impl Iterator<Item = &'a mut [u32]> {
    rows.chunk_by_mut(|&a, &b| hits[a as usize].layer_key() == hits[b as usize].layer_key())
}

/// `rows` are from [`by_layer`].
pub fn blocks<'a>(hits: &'a [Hit], rows: &'a mut [u32]) -> Vec<Block<'a>> {
    let mut blocks = Vec::with_capacity(rows.len() / (LANES / 2));
    for (layer_index, layer) in (0..).zip(layers(hits, rows)) {
        bring_together(hits, layer);
        for rows in layer.chunks(LANES) {
            let [mut x, mut y, mut z, mut distance] = [Lanes([f32::NAN; LANES]); 4];
            for (lane, &row) in rows.iter().enumerate() {
                [x[lane], y[lane], z[lane]] = hits[row as usize].position;
                distance[lane] = hits[row as usize].distance;
            }
            blocks.push(Block { rows, layer_index, first: &hits[rows[0] as usize], position: [x, y, z], distance });
        }
    }
    blocks
}

/// Halves the hits along their widest axis, again and again, until each part is one block.
fn bring_together(hits: &[Hit], rows: &mut [u32]) {
    if rows.len() <= LANES {
        return;
    }
    let point = |&row: &u32| {
        let [x, y, z] = hits[row as usize].position;
        Extent { low: [x, y, z, 0.0], high: [x, y, z, 0.0] }
    };
    let extent = Extent::of_all(rows.iter().map(point));
    let axis = (0..3).max_by(|&a, &b| extent.width(a).total_cmp(&extent.width(b))).expect("there are axes");
    let half = (rows.len() / 2).next_multiple_of(LANES);
    let along = |row: u32| hits[row as usize].position[axis];
    rows.select_nth_unstable_by(half, |&a, &b| along(a).total_cmp(&along(b)));
    let (lower, upper) = rows.split_at_mut(half);
    bring_together(hits, lower);
    bring_together(hits, upper);
}

/// A tree whose items are blocks, each as large as the extents of its hits together.
pub fn tree_of(hits: &[Hit], blocks: &[Block], extent: impl Fn(&Hit, &Block) -> Extent) -> Tree {
    let item = |(row, block): (u32, &Block)| {
        let extents = block.rows.iter().map(|&row| extent(&hits[row as usize], block));
        Item { extent: Extent::of_all(extents), row }
    };
    Tree::new((0..).zip(blocks).map(item).collect())
}
