//! The neighbours of each slot.

use ferreco_core::{Invalid, Jagged};

use super::{Cells, MOST_NEIGHBOURS, SHOWER_WIDTHS};
use crate::{Config, Neighbours};

/// Lists of neighbours are padded to a multiple of this, so that the usual one is a single step of a loop.
pub const OCTET: usize = 8;

/// A Gaussian's width over the mean distance between neighbours. It is about this in both calorimeters of CMS.
const WIDTH_PER_SPACING: f32 = 0.5;

#[derive(Clone, Debug)]
pub struct Links {
    /// The neighbours' slots, in the table's order. A gap holds the slot after the last, which never has a hit.
    pub lists: Jagged<[u32; OCTET]>,
    /// Whether every link that joins topo-clusters is listed from both of its ends.
    pub mutual: bool,
}

impl Links {
    /// `order` gives the row of each slot, and `slot` the reverse.
    pub(super) fn new(table: &Cells, config: &Config, order: &[u32], slot: &[u32]) -> Result<Self, Invalid> {
        let none = order.len() as u32;
        let by_side =
            [config.seed_neighbours, config.topo_neighbours, config.position_neighbours].contains(&Neighbours::Sides);
        let (mut lists, mut last_listed_by) = (Jagged::default(), vec![none; order.len()]);
        for &cell in order {
            let row = cell as usize;
            let listed = table.neighbours.row(row);
            check(listed, row, order.len(), by_side)?;
            last_listed_by[row] = cell;
            let slots = listed.iter().map(|&other| {
                let other = usize::try_from(other).ok()?;
                let other_sampling = config.noise_multiples.is_some() && table.depth(other) != table.depth(row);
                let repeated = std::mem::replace(&mut last_listed_by[other], cell) == cell;
                (!other_sampling && !repeated).then(|| slot[other])
            });
            let mut slots = slots.filter_map(|slot| slot.or(by_side.then_some(none))).peekable();
            while slots.peek().is_some() {
                lists.values.push(std::array::from_fn(|_| slots.next().unwrap_or(none)));
            }
            lists.end_row();
        }
        let mut links = Self { lists, mutual: false };
        let joining = |slot| links.of(slot, config.topo_neighbours);
        let mutual = (0..none).all(|a| joining(a).iter().all(|&b| b == none || joining(b).contains(&a)));
        links.mutual = mutual;
        Ok(links)
    }

    /// Some neighbours of a slot, with gaps.
    #[inline(always)]
    pub fn of(&self, slot: u32, which: Neighbours) -> &[u32] {
        let all = self.lists[slot as usize].as_flattened();
        &all[..all.len().min(which.most())]
    }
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

/// The shower width at each depth: the configured one, or one that suits the median spacing of the cells there.
pub(super) fn shower_widths(table: &Cells, config: &Config, order: &[u32], links: &Links) -> Vec<f32> {
    let depths = usize::from(table.depth.into_iter().flatten().copied().max().unwrap_or(0)) + 1;
    if let Some(width) = config.shower_width {
        return vec![width; depths];
    }
    let mut spacings = vec![Vec::new(); depths];
    for (slot, &cell) in (0..).zip(order) {
        let here = table.point(cell as usize);
        let others = links.of(slot, Neighbours::All).iter().filter_map(|&other| order.get(other as usize));
        let distances = others.map(|&other| table.point(other as usize).distance_squared(here).sqrt());
        let (count, sum) = distances.fold((0, 0.0), |(count, sum), distance| (count + 1, sum + distance));
        spacings[usize::from(table.depth(cell as usize))].extend((count > 0).then(|| sum / count as f32));
    }
    let width = |mut spacings: Vec<f32>| {
        let middle = spacings.len() / 2;
        // Where no cell has a neighbour, the width changes nothing.
        let median = if spacings.is_empty() { 0.0 } else { *spacings.select_nth_unstable_by(middle, f32::total_cmp).1 };
        (WIDTH_PER_SPACING * median).clamp(*SHOWER_WIDTHS.start(), *SHOWER_WIDTHS.end())
    };
    spacings.into_iter().map(width).collect()
}
