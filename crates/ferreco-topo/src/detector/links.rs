//! The neighbours of each cell, for each stage. A link may work one way only.

use std::ops::Range;

use ferreco_core::graph::{Block, GROUPS, Graph, GraphBuilder};
use ferreco_core::prelude::*;
use ferreco_core::{Invalid, Jagged, JaggedRef, NONE};

use super::site::{self, Site};
use super::surroundings::Surroundings;
use super::{Cells, LINK_COLUMNS, Neighbours, spacing};
use crate::config::{Config, Moment, Pardon, Reach, Region};

// Indices in `LINK_COLUMNS`.
const PREV_IN_PHI: usize = 0;
const NEXT_IN_PHI: usize = 1;
const PREV_IN_ETA: usize = 2;
const NEXT_IN_ETA: usize = 3;
const CORNERS: usize = 4;
const NEXT_IN_SAMPLING: usize = 5;
const PREV_IN_SAMPLING: usize = 6;
const PREV_CALORIMETER: usize = 9;
const NEXT_CALORIMETER: usize = 10;

/// A cell whose signal can make another one late, by cross-talk.
#[rule(device)]
#[derive(Debug)]
pub struct Donor {
    pub cell: u32,
    /// The cell between the two, which must be present too; the donor itself if there is none.
    pub via: u32,
    /// By what factor its energy must exceed the late cell's.
    pub ratio: f32,
}

/// The tables of a stage that is switched off are empty.
#[derive(Debug, Default)]
pub struct Links {
    /// The links of all the graphs below, packed as `ferreco_core::graph` describes. [`Self::graph`] reads one.
    pub steps: Jagged<u32>,
    pub growing: Vec<Block>,
    /// What a maximum is compared with.
    pub splitting: Vec<Block>,
    pub regrowing: Vec<Block>,
    /// Whether regrowing from any one cell of a grown cluster is sure to reach all the others.
    pub regrowing_reaches_all: bool,
    /// By cell, if splitting takes a length from it: the mean distance to the neighbours in its layer.
    pub spacing: Vec<f32>,
    /// The two directions in which the veto of secondary maxima looks.
    pub outward: Vec<Block>,
    pub inward: Vec<Block>,
    pub surroundings: Surroundings,
    pub donors: Jagged<Donor>,
}

impl Links {
    pub(super) fn new(cells: &Cells, sites: &[Site], config: &Config) -> Result<Self, Invalid> {
        let sorted;
        let kinds = LinksByKind(match &cells.neighbours {
            Neighbours::ByKind(kinds) => **kinds,
            Neighbours::Plain(lists) => {
                sorted = by_direction(lists, cells.sampling);
                std::array::from_fn(|kind| Some(sorted.get(kind.checked_sub(CORNERS)?)?.into()))
            }
        });
        let Config { growing, splitting, .. } = config;
        let all = kinds.merged(sites.len())?;
        let mut builder = GraphBuilder::default();
        let mut add = |reach, presamplers: bool, forward: bool| {
            let is_restricted = |site: &Site| {
                (presamplers && site.flags & site::PRESAMPLER != 0)
                    || (forward && lies_in(&config.samplings.forward, site))
            };
            builder.add(sites.len(), |row| all.within(row, reach, is_restricted(&sites[row])))
        };
        let mut links = Self { donors: kinds.donors(sites, config), ..Self::default() };
        links.growing = add(growing.neighbours, growing.restrict_presamplers, growing.restrict_forward);
        if config.split {
            links.splitting = add(splitting.neighbours, false, false);
            links.regrowing = if splitting.restrict_forward {
                add(splitting.neighbours, false, true)
            } else {
                links.splitting.clone()
            };
            links.regrowing_reaches_all = splitting.neighbours >= growing.neighbours
                && !splitting.restrict_forward
                && all.are_symmetric(splitting.neighbours);
        }
        if config.split && (splitting.separation > 0.0 || splitting.shower_scale_mm.is_none()) {
            links.spacing = spacing::of_cells(sites, |row| all.up_to(row, Reach::All2d));
        }
        if config.split && !splitting.secondary_samplings.is_empty() {
            let within = |reach, kind, row| if splitting.neighbours >= reach { kinds.get(kind, row) } else { &[] };
            [links.outward, links.inward] =
                [[NEXT_IN_SAMPLING, NEXT_CALORIMETER], [PREV_IN_SAMPLING, PREV_CALORIMETER]].map(|[near, far]| {
                    builder.add(sites.len(), |row| {
                        [within(Reach::All3d, near, row), within(Reach::Super3d, far, row), &[], &[]]
                    })
                });
        }
        if config.moments.contains(&Moment::ISOLATION) {
            links.surroundings = Surroundings::new(cells.sampling, |row| all.up_to(row, Reach::All2d));
        }
        Ok(Self { steps: builder.finish(), ..links })
    }

    /// The graph of one of the lists of blocks.
    #[inline(always)]
    pub fn graph<'a>(&'a self, blocks: &'a [Block]) -> Graph<'a> {
        Graph::new(blocks, &self.steps)
    }
}

fn lies_in(regions: &[Region], site: &Site) -> bool {
    Region::any_contains(regions, site::sampling(site.flags) as u16, site.eta)
}

/// Sorts plain links into those in the layer, outward and inward. They stand for the three kinds from [`CORNERS`] on.
fn by_direction(lists: &JaggedRef<u32>, sampling: &[u16]) -> [Jagged<u32>; 3] {
    use std::cmp::Ordering::{Equal, Greater, Less};
    [Equal, Greater, Less].map(|direction| {
        let goes_there = move |row: usize, other: u32| sampling[other as usize].cmp(&sampling[row]) == direction;
        (0..lists.len())
            .map(|row| lists.row(row).iter().copied().filter(move |&other| goes_there(row, other)))
            .collect()
    })
}

/// The kinds in each group of a cell's links: its layer, the next sampling, the rest of its calorimeter, and beyond.
const GROUPED_KINDS: [Range<usize>; GROUPS] = [
    PREV_IN_PHI..NEXT_IN_SAMPLING,
    NEXT_IN_SAMPLING..PREV_IN_SAMPLING,
    PREV_IN_SAMPLING..PREV_CALORIMETER,
    PREV_CALORIMETER..LINK_COLUMNS.len(),
];

/// Every link once, with a row for each group of each cell.
struct MergedLinks(Jagged<u32>);

fn groups_in(reach: Reach) -> usize {
    match reach {
        Reach::All2d => 1,
        Reach::All3d => 3,
        Reach::Super3d => 4,
    }
}

impl MergedLinks {
    #[inline]
    fn up_to(&self, cell: usize, reach: Reach) -> &[u32] {
        &self.0.values
            [self.0.offsets[cell * GROUPS] as usize..self.0.offsets[cell * GROUPS + groups_in(reach)] as usize]
    }

    /// A restricted cell has neighbours only in the next sampling.
    #[inline]
    fn within(&self, cell: usize, reach: Reach, is_restricted: bool) -> [&[u32]; GROUPS] {
        let groups = if is_restricted && reach != Reach::All2d { 1..2 } else { 0..groups_in(reach) };
        std::array::from_fn(|group| if groups.contains(&group) { &self.0[cell * GROUPS + group] } else { &[] })
    }

    /// Whether the links are symmetric. None is listed twice, so it is enough to look up half of them.
    fn are_symmetric(&self, reach: Reach) -> bool {
        let neighbours = |cell: u32| self.up_to(cell as usize, reach);
        let mut links = 0;
        let mut symmetric_pairs = 0;
        for cell in 0..(self.0.len() / GROUPS) as u32 {
            let links_back = |&&other: &&u32| other > cell && neighbours(other).contains(&cell);
            links += neighbours(cell).len();
            symmetric_pairs += neighbours(cell).iter().filter(links_back).count();
        }
        links == 2 * symmetric_pairs
    }
}

struct LinksByKind<'a>([Option<JaggedRef<'a, u32>>; LINK_COLUMNS.len()]);

impl<'a> LinksByKind<'a> {
    #[inline]
    fn get(&self, kind: usize, row: usize) -> &'a [u32] {
        self.0[kind].map_or(&[], |lists| lists.row(row))
    }

    /// All links, less those that are repeated or lead back to the cell itself.
    fn merged(&self, cells: usize) -> Result<MergedLinks, Invalid> {
        let total: usize =
            self.0.iter().flatten().map(|lists| (lists.offsets[cells] - lists.offsets[0]) as usize).sum();
        if total > i32::MAX as usize {
            return Err(Invalid::column("neighbours", format!("has {total} links, over the limit of 2^31")));
        }
        let mut merged = Jagged::default();
        let mut last_source = vec![NONE; cells];
        merged.values.reserve_exact(total);
        merged.offsets.reserve_exact(cells * GROUPS);
        for row in 0..cells {
            last_source[row] = row as u32;
            for kinds in GROUPED_KINDS {
                for kind in kinds {
                    for &other in self.get(kind, row) {
                        if std::mem::replace(&mut last_source[other as usize], row as u32) != row as u32 {
                            merged.values.push(other);
                        }
                    }
                }
                merged.end_row();
            }
        }
        Ok(MergedLinks(merged))
    }

    fn donors(&self, sites: &[Site], config: &Config) -> Jagged<Donor> {
        let Config { crosstalk, samplings, .. } = config;
        let direct: [(Pardon, &[Region], Range<usize>); 4] = [
            (crosstalk.em2, &samplings.em_middle, PREV_IN_PHI..NEXT_IN_PHI + 1),
            (crosstalk.em_eta, &samplings.em_middle, PREV_IN_ETA..NEXT_IN_ETA + 1),
            (crosstalk.em_2d, &samplings.em_middle, PREV_IN_PHI..CORNERS + 1),
            (crosstalk.em3, &samplings.em_back, PREV_IN_SAMPLING..PREV_IN_SAMPLING + 1),
        ];
        let mut donors = Jagged::default();
        if !config.time_cut.enabled || direct.iter().all(|(pardon, ..)| !pardon.enabled) {
            return donors;
        }
        for (row, site) in sites.iter().enumerate() {
            for (pardon, _, kinds) in direct.iter().filter(|(pardon, cells, _)| pardon.enabled && lies_in(cells, site))
            {
                let cells = kinds.clone().flat_map(|kind| self.get(kind, row));
                donors.values.extend(cells.map(|&cell| Donor { cell, via: cell, ratio: pardon.ratio as f32 }));
            }
            if crosstalk.em2_second.enabled && lies_in(&samplings.em_middle, site) {
                let ratio = crosstalk.em2_second.ratio as f32;
                for kind in [PREV_IN_PHI, NEXT_IN_PHI] {
                    for &via in self.get(kind, row) {
                        let beyond = self.get(kind, via as usize).iter();
                        donors.values.extend(beyond.map(|&cell| Donor { cell, via, ratio }));
                    }
                }
            }
            donors.end_row();
        }
        donors
    }
}
