//! Lists of neighbours, stored as steps from a few anchors in each block of cells.

use ferreco_core::Jagged;

use super::patterns::{BLOCK, Patterns, blocks};

/// A cell's links come in this many groups, such as its own layer and the next, each of which lies close together.
pub const GROUPS: usize = 4;
/// A step has its group in these low bits, and above them its signed distance from the group's anchor.
pub const GROUP_BITS: u32 = 2;
/// This many steps can be read from the start of any row, whatever its length.
pub const READ_AHEAD: usize = 32;

#[derive(Clone, Copy, Debug)]
pub struct Block {
    pub first_row: u32,
    pub anchors: [u32; GROUPS],
}

/// Who lists whom in one stage.
#[derive(Clone, Copy, Debug)]
pub struct Graph<'a> {
    pub blocks: &'a [Block],
    pub offsets: &'a [u32],
    pub steps: &'a [u32],
}

impl<'a> Graph<'a> {
    /// A cell's anchors, and where its steps start and end.
    #[inline(always)]
    pub fn row(self, cell: u32) -> (&'a [u32; GROUPS], usize, usize) {
        let block = &self.blocks[cell as usize / BLOCK];
        let row = block.first_row as usize + cell as usize % BLOCK;
        let offsets = &self.offsets[row..row + 2];
        (&block.anchors, offsets[0] as usize, offsets[1] as usize)
    }

    /// The cells that one lists.
    #[inline(always)]
    pub fn of(self, cell: u32) -> impl ExactSizeIterator<Item = u32> + Clone {
        let (anchors, start, end) = self.row(cell);
        self.steps[start..end]
            .iter()
            .map(|&step| anchors[step as usize % GROUPS].wrapping_add_signed(step as i32 >> GROUP_BITS))
    }
}

/// Builds graphs that share their steps.
#[derive(Default)]
pub(super) struct Builder(Patterns<u32>);

impl Builder {
    pub fn add<'a>(&mut self, cells: usize, groups_of: impl Fn(usize) -> [&'a [u32]; GROUPS]) -> Vec<Block> {
        let mut steps = Jagged::default();
        let block = |cells: std::ops::Range<usize>| {
            let mut anchors = [None; GROUPS];
            steps.clear();
            for groups in cells.map(&groups_of) {
                for (group, links) in groups.into_iter().enumerate().filter(|(_, links)| !links.is_empty()) {
                    let anchor = *anchors[group].get_or_insert(links[0]);
                    links
                        .iter()
                        .for_each(|link| steps.values.push(link.wrapping_sub(anchor) << GROUP_BITS | group as u32));
                }
                steps.end_row();
            }
            Block { first_row: self.0.first_row(&steps), anchors: anchors.map(Option::unwrap_or_default) }
        };
        blocks(cells).map(block).collect()
    }

    pub fn finish(self) -> Jagged<u32> {
        let mut steps = self.0.rows;
        steps.values.extend([0; READ_AHEAD]);
        steps
    }
}
