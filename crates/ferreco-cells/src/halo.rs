//! Links the halo of a shower to its core.
//!
//! In small cells, the soft photons round a shower leave hits that touch nothing. An *island* is a set of linked hits.
//! Its *length* is the number of steps in depth that it has hits in, where a step is the distance of neighbours. A long
//! island is the *core* of a shower that the cells resolve, and any other is a *fragment*. Each fragment gets one link,
//! to the nearest core that reaches it, so no two cores are ever joined.

use ferreco_core::{Invalid, Jagged, UnionFind};

use crate::hits::Hit;
use crate::links::Pair;
use crate::mutual;
use crate::tree::{Extent, Item, Tree};

/// A calorimeter of a few layers shows no halo, and no island there is longer than this. A core reaches as many steps
/// as it is longer.
const COARSE_LENGTH: u32 = 5;
/// In steps. For cells of 5 mm it is 50 mm, the three Molière radii of tungsten and silicon that hold 98% of a shower.
const MOST_REACH: u32 = 6;
/// A core has at least this many times the hits of a fragment, so that a muon's track takes no shower.
const CORE_PER_FRAGMENT: u32 = 4;
/// The hits of cores are widened by this share of their detector's largest reach, so that rounding loses no pair.
const SLIVER: f32 = 0.01;

#[derive(Clone, Copy, Default)]
struct Island {
    hits: u32,
    length: u32,
}

impl Island {
    /// In steps. Within one step, hits are linked already.
    fn reach(self) -> Option<f32> {
        (self.length > COARSE_LENGTH + 1).then(|| (self.length - COARSE_LENGTH).min(MOST_REACH) as f32)
    }
}

/// The `links` of these `hits`, and one more from each fragment to a core.
pub fn with_halos(hits: &[Hit], mut links: Jagged<u32>) -> Result<Jagged<u32>, Invalid> {
    let (island_of, islands) = islands(hits, &links);
    let island = |row: u32| islands[island_of[row as usize] as usize];
    let reach_mm = |row: u32| Some(island(row).reach()? * hits[row as usize].distance);
    let around = |row: u32, radius: f32| {
        let width = 2.0 * radius;
        let [x, y, z] = hits[row as usize].position;
        Extent::around([x, y, z, 0.0], [width, width, width, 0.0])
    };
    let (mut in_cores, in_fragments): (Vec<_>, Vec<_>) =
        (0..hits.len() as u32).partition(|&row| reach_mm(row).is_some());
    if in_cores.is_empty() || in_fragments.is_empty() {
        return Ok(links);
    }
    let mut nearest = vec![None::<(f32, Pair)>; hits.len()];
    // Detectors differ much in their reach, so each is searched with its own.
    in_cores.sort_by_key(|&row| hits[row as usize].detector);
    for cores in in_cores.chunk_by(|&a, &b| hits[a as usize].detector == hits[b as usize].detector) {
        let most_mm = cores.iter().filter_map(|&row| reach_mm(row)).fold(0.0, f32::max);
        let item = |&row: &u32| Item { extent: around(row, SLIVER * most_mm), row };
        let tree = Tree::new(cores.iter().map(item).collect());
        for &row in &in_fragments {
            let best = &mut nearest[island_of[row as usize] as usize];
            let mut region = around(row, best.map_or(most_mm, |(apart, _)| apart.min(most_mm)));
            tree.search(&around(row, 0.0), &mut region, &mut |core, region| {
                let apart = hits[row as usize].distance_to(&hits[core.row as usize]);
                let offer = (apart, (row, core.row));
                if best.is_none_or(|best| offer < best)
                    && reach_mm(core.row).is_some_and(|reach| apart <= reach)
                    && island(core.row).hits >= CORE_PER_FRAGMENT * island(row).hits
                {
                    *best = Some(offer);
                    *region = around(row, apart);
                }
            });
        }
    }
    mutual::add(&mut links, nearest.into_iter().flatten().map(|(_, pair)| pair).collect())?;
    Ok(links)
}

/// The island of each hit, which is named by its first, and by that name what it is like.
fn islands(hits: &[Hit], links: &Jagged<u32>) -> (Vec<u32>, Vec<Island>) {
    let mut sets = UnionFind::default();
    sets.reset(hits.len());
    for (row, others) in (0..).zip(links.rows()) {
        others.iter().take_while(|&&other| other < row).for_each(|&other| _ = sets.join(row, other));
    }
    let island_of = Vec::from_iter((0..hits.len() as u32).map(|row| sets.find(row)));
    let mut islands = vec![Island::default(); hits.len()];
    island_of.iter().for_each(|&island| islands[island as usize].hits += 1);
    let step = |(hit, &island): (&Hit, &u32)| (island, hit.detector, (hit.depth() / hit.distance) as u32);
    let mut steps = Vec::from_iter(hits.iter().zip(&island_of).map(step));
    steps.sort_unstable();
    steps.dedup();
    steps.into_iter().for_each(|(island, ..)| islands[island as usize].length += 1);
    (island_of, islands)
}
