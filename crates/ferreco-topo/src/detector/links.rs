//! Who lists whom as a neighbour, for each stage.

use std::collections::HashMap;
use std::ops::Range;

use ferreco_core::{Invalid, Jagged, JaggedRef};

use super::{Cells, LINK_COLUMNS, Neighbours};
use crate::Moment;
use crate::config::{Config, Pardon, Reach, Region};
use crate::rules::cell::{self, Site};

// Places in `LINK_COLUMNS`, whose order makes each `Reach` a prefix of a cell's links.
const PREV_IN_PHI: usize = 0;
const NEXT_IN_PHI: usize = 1;
const PREV_IN_ETA: usize = 2;
const NEXT_IN_ETA: usize = 3;
const CORNERS: usize = 4;
const NEXT_IN_SAMPLING: usize = 5;
const PREV_IN_SAMPLING: usize = 6;
const NEXT_SUBDETECTOR: usize = 8;
const PREV_CALORIMETER: usize = 9;
const NEXT_CALORIMETER: usize = 10;

/// The number of steps in one piece of a stencil.
pub const STEPS: usize = 8;

/// Where a cell's neighbours start and end in [`Links::targets`].
pub type Span = [u32; 2];

/// A cell whose signal can make another one late.
#[derive(Clone, Copy, Debug)]
pub struct Donor {
    pub cell: u32,
    /// The cell between the two, which must be present too; the donor itself if there is none.
    pub via: u32,
    pub ratio: f32,
}

/// The lists of a stage that is switched off are empty.
#[derive(Debug)]
pub struct Links {
    /// Every cell's links, by kind.
    pub targets: Vec<u32>,
    pub growing: Vec<Span>,
    /// What a maximum is compared with.
    pub splitting: Vec<Span>,
    pub regrowing: Vec<Span>,
    /// Whether regrowing from any one cell of a grown cluster is sure to reach all the others.
    pub regrowing_reaches_all: bool,
    /// The steps of a column.
    pub inward: Jagged<u32>,
    pub outward: Jagged<u32>,
    /// What to add to a cell's index, modulo 2^32, for its neighbours in the layer, padded with zeros. In a regular
    /// detector most cells share a few of these, which then stay in the cache.
    pub stencils: Jagged<[u32; STEPS]>,
    pub donors: Jagged<Donor>,
}

/// A cell's neighbours in one of the graphs.
#[inline(always)]
pub fn listed(targets: &[u32], [start, end]: Span) -> &[u32] {
    &targets[start as usize..end as usize]
}

impl Links {
    /// Also gives each site its stencil.
    pub(super) fn new(cells: &Cells, sites: &mut [Site], config: &Config) -> Result<Self, Invalid> {
        let sorted;
        let kinds = Kinds(match &cells.neighbours {
            Neighbours::ByKind(kinds) => **kinds,
            Neighbours::Plain(lists) => {
                sorted = by_direction(lists, cells.sampling);
                std::array::from_fn(|kind| Some(sorted.get(kind.checked_sub(CORNERS)?)?.into()))
            }
        });
        let (targets, layouts) = kinds.merged(sites.len())?;
        let (growing, splitting) = (&config.growing, &config.splitting);
        let is_forward = |site: &Site| lies_in(&config.samplings.forward, site);
        let spans = |reach, is_restricted: &dyn Fn(&Site) -> bool| -> Vec<Span> {
            layouts.iter().zip(&*sites).map(|(layout, site)| layout.span(reach, is_restricted(site))).collect()
        };
        let mut links = Self {
            growing: spans(growing.neighbours, &|site| {
                (growing.restrict_presamplers && site.traits & cell::PRESAMPLER != 0)
                    || (growing.restrict_forward && is_forward(site))
            }),
            splitting: spans(splitting.neighbours, &|_| false),
            regrowing: spans(splitting.neighbours, &|site| splitting.restrict_forward && is_forward(site)),
            regrowing_reaches_all: false,
            inward: kinds.column_steps(sites.len(), config, [PREV_IN_SAMPLING, PREV_CALORIMETER]),
            outward: kinds.column_steps(sites.len(), config, [NEXT_IN_SAMPLING, NEXT_CALORIMETER]),
            stencils: Jagged::default(),
            donors: kinds.donors(sites, config),
            targets,
        };
        links.regrowing_reaches_all = config.split
            && splitting.neighbours >= growing.neighbours
            && !splitting.restrict_forward
            && links.are_mutual();
        if config.moments.contains(&Moment::ISOLATION) {
            links.stencils = stencils(sites, |row| listed(&links.targets, layouts[row].span(Reach::All2d, false)));
        }
        Ok(links)
    }

    /// Whether every link of splitting is returned. No link is listed twice, so it is enough to look up half of them.
    fn are_mutual(&self) -> bool {
        let of = |cell: u32| listed(&self.targets, self.splitting[cell as usize]);
        let (mut links, mut returned_upward) = (0, 0);
        for cell in 0..self.splitting.len() as u32 {
            links += of(cell).len();
            returned_upward += of(cell).iter().filter(|&&other| other > cell && of(other).contains(&cell)).count();
        }
        links == 2 * returned_upward
    }
}

fn lies_in(regions: &[Region], site: &Site) -> bool {
    Region::any_holds(regions, cell::sampling(site.traits) as u16, site.eta)
}

/// The links in the layer, outward and inward: the kinds from [`CORNERS`] on.
fn by_direction(lists: &JaggedRef<u32>, sampling: &[u16]) -> [Jagged<u32>; 3] {
    use std::cmp::Ordering::{Equal, Greater, Less};
    [Equal, Greater, Less].map(|direction| {
        let goes_there = move |row: usize, other: u32| sampling[other as usize].cmp(&sampling[row]) == direction;
        (0..lists.len())
            .map(|row| lists.row(row).iter().copied().filter(move |&other| goes_there(row, other)))
            .collect()
    })
}

/// Where the groups of one cell's links end.
#[derive(Clone, Copy, Default)]
struct Layout {
    start: u32,
    layer: u32,
    next_sampling: u32,
    calorimeter: u32,
    end: u32,
}

impl Layout {
    fn span(&self, reach: Reach, restricted: bool) -> Span {
        match reach {
            Reach::All2d => [self.start, self.layer],
            _ if restricted => [self.layer, self.next_sampling],
            Reach::All3d => [self.start, self.calorimeter],
            Reach::Super3d => [self.start, self.end],
        }
    }
}

struct Kinds<'a>([Option<JaggedRef<'a, u32>>; LINK_COLUMNS.len()]);

impl<'a> Kinds<'a> {
    #[inline]
    fn of(&self, kind: usize, row: usize) -> &'a [u32] {
        self.0[kind].map_or(&[], |lists| lists.row(row))
    }

    /// All links, less those that are repeated or lead back to the cell itself.
    fn merged(&self, cells: usize) -> Result<(Vec<u32>, Vec<Layout>), Invalid> {
        let total: usize =
            self.0.iter().flatten().map(|lists| (lists.offsets[cells] - lists.offsets[0]) as usize).sum();
        if total > i32::MAX as usize {
            return Err(Invalid::column("neighbours", format!("has {total} links, over the limit of 2^31")));
        }
        let (mut targets, mut last_lister) = (Vec::with_capacity(total), vec![u32::MAX; cells]);
        let mut start = 0;
        let layouts = (0..cells).map(|row| {
            last_lister[row] = row as u32;
            let mut append = |kinds: Range<usize>| {
                for kind in kinds {
                    for &other in self.of(kind, row) {
                        if std::mem::replace(&mut last_lister[other as usize], row as u32) != row as u32 {
                            targets.push(other);
                        }
                    }
                }
                targets.len() as u32
            };
            let layout = Layout {
                start,
                layer: append(PREV_IN_PHI..NEXT_IN_SAMPLING),
                next_sampling: append(NEXT_IN_SAMPLING..PREV_IN_SAMPLING),
                calorimeter: append(PREV_IN_SAMPLING..NEXT_SUBDETECTOR + 1),
                end: append(PREV_CALORIMETER..NEXT_CALORIMETER + 1),
            };
            start = layout.end;
            layout
        });
        let layouts = layouts.collect();
        Ok((targets, layouts))
    }

    fn column_steps(&self, cells: usize, config: &Config, [sampling, calorimeter]: [usize; 2]) -> Jagged<u32> {
        let rows = if config.split && !config.splitting.secondary_samplings.is_empty() { cells } else { 0 };
        let within = |reach, kind, row| if config.splitting.neighbours >= reach { self.of(kind, row) } else { &[] };
        let steps = |row| within(Reach::All3d, sampling, row).iter().chain(within(Reach::Super3d, calorimeter, row));
        (0..rows).map(|row| steps(row).copied()).collect()
    }

    fn donors(&self, sites: &[Site], config: &Config) -> Jagged<Donor> {
        let (crosstalk, samplings) = (&config.crosstalk, &config.samplings);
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
                let cells = kinds.clone().flat_map(|kind| self.of(kind, row));
                donors.values.extend(cells.map(|&cell| Donor { cell, via: cell, ratio: pardon.ratio as f32 }));
            }
            if crosstalk.em2_second.enabled && lies_in(&samplings.em_middle, site) {
                let ratio = crosstalk.em2_second.ratio as f32;
                for kind in [PREV_IN_PHI, NEXT_IN_PHI] {
                    for &via in self.of(kind, row) {
                        donors.values.extend(self.of(kind, via as usize).iter().map(|&cell| Donor {
                            cell,
                            via,
                            ratio,
                        }));
                    }
                }
            }
            donors.end_row();
        }
        donors
    }
}

fn stencils<'a>(sites: &mut [Site], in_layer: impl Fn(usize) -> &'a [u32]) -> Jagged<[u32; STEPS]> {
    let (mut stencils, mut known) = (Jagged::default(), HashMap::new());
    let (mut steps, mut latest) = (Vec::new(), None);
    for row in 0..sites.len() {
        steps.clear();
        steps.extend(in_layer(row).iter().map(|&other| other.wrapping_sub(row as u32)));
        steps.resize(steps.len().next_multiple_of(STEPS), 0);
        let pieces: &[[u32; STEPS]] = steps.as_chunks().0;
        let stencil = latest.filter(|&latest| stencils[latest] == *pieces).or_else(|| known.get(pieces).copied());
        let stencil = stencil.unwrap_or_else(|| {
            known.insert(pieces.to_vec(), stencils.len());
            stencils.push(pieces.iter().copied());
            stencils.len() - 1
        });
        (sites[row].stencil, latest) = (stencil as u32, Some(stencil));
        let own = cell::sampling(sites[row].traits);
        if in_layer(row).iter().any(|&other| cell::sampling(sites[other as usize].traits) != own) {
            sites[row].traits |= cell::BORDERS_OTHER_SAMPLING;
        }
    }
    stencils
}
