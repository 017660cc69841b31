//! The search on a GPU: a thread for each parent picks pairs, a thread for each pair gives it a cost, and a thread for
//! each parent keeps the best.

use ferreco_core::prelude::*;
use ferreco_gpu::{Bisection, Buffer, Element, Grid, Len, Result, Stream, launch};

use super::quota;
use crate::gpu::Context;

/// The group whose budget an object counts against, and its event. Objects inherit it from their parents.
#[rule(pod)]
pub struct Home {
    /// For an object with a seed, that seed. For any other, `event * modules` plus the module that it starts in.
    pub group: u32,
    pub event: u32,
}

/// Objects of one kind, in the order of their events.
#[derive(Clone)]
pub struct Found<R> {
    pub all: Buffer<R>,
    pub homes: Buffer<Home>,
    /// Those of parent `i` are `offsets[i]..offsets[i + 1]`. For mini-doublets, `i` is the [`Home::group`].
    pub offsets: Buffer<u32>,
}

impl<R: Element> Found<R> {
    /// No objects, in a tracker without modules or a run that builds none.
    pub fn none(stream: &Stream) -> Result<Self> {
        Ok(Self { all: stream.empty(0)?, homes: stream.empty(0)?, offsets: stream.zeros(1)? })
    }
}

#[rule(device)]
pub struct Pairs<'a> {
    /// Those of parent `i` are `offsets[i]..offsets[i + 1]`.
    pub offsets: &'a [u32],
    pub parents: &'a mut [u32],
    pub partners: &'a mut [u32],
    pub costs: &'a mut [f32],
}

impl PairsOnDevice {
    fn empty(stream: &Stream, offsets: Buffer<u32>, count: Len) -> Result<Self> {
        Ok(Self { offsets, parents: stream.empty(count)?, partners: stream.empty(count)?, costs: stream.empty(count)? })
    }

    /// A thread for each pair.
    pub fn grid(&self) -> Grid {
        Grid::threads(self.parents.count())
    }
}

/// Where a parent's thread puts the partners that it picks. Its kernel runs twice: to count them, and to fill.
#[rule(device)]
pub struct Picker<'a> {
    counts: &'a mut [u32],
    offsets: &'a [u32],
    parents: &'a mut [u32],
    partners: &'a mut [u32],
    filling: bool,
}

/// Pairs this thread's parent with a partner. A parent's partners must be picked in ascending order.
#[cube]
pub fn pick(picker: &mut Picker<'_>, partner: u32) {
    let before = picker.counts[ABSOLUTE_POS];
    picker.counts[ABSOLUTE_POS] = before + 1;
    if picker.filling {
        let pair = (picker.offsets[ABSOLUTE_POS] + before) as usize;
        picker.parents[pair] = ABSOLUTE_POS as u32;
        picker.partners[pair] = partner;
    }
}

/// One stage's search for pairs.
#[derive(Clone, Copy)]
pub struct Search<'a> {
    /// The names of the kept pairs and of the picked ones, by which the launcher remembers how large their buffers get.
    pub name: &'static str,
    pub picked_name: &'static str,
    pub parents: &'a Buffer<Home>,
    pub budget: Budget,
}

#[derive(Clone, Copy)]
pub struct Budget {
    /// The number of groups that [`Home::group`] can name.
    pub groups: Len,
    pub per_group: u32,
    pub per_parent: u32,
}

impl Context<'_> {
    /// The budget of a stage whose groups are modules.
    pub fn per_module(&self, per_group: u32) -> Budget {
        Budget { groups: self.groups().into(), per_group, per_parent: self.detector.config.limits.per_parent }
    }

    /// Runs a search, and gives the pairs that are kept, with their homes. `pick` launches a kernel with a thread for
    /// each parent, and `give_costs` one with a thread for each picked pair.
    pub fn join(
        &self,
        search: Search,
        pick: impl Fn(Grid, &PickerOnDevice) -> Result<()>,
        give_costs: impl Fn(Grid, &PairsOnDevice) -> Result<()>,
    ) -> Result<(PairsOnDevice, Buffer<Home>)> {
        let stream = self.stream;
        let pick_into = |pairs: &PairsOnDevice, filling| -> Result<_> {
            let PairsOnDevice { offsets, parents, partners, .. } = pairs.clone();
            let counts = stream.zeros(search.parents.count())?;
            let picker = PickerOnDevice { counts, offsets, parents, partners, filling };
            pick(Grid::threads(search.parents.count()), &picker).map(|()| picker.counts)
        };
        let counts = pick_into(&PairsOnDevice::empty(stream, stream.empty(0)?, 0.into())?, false)?;
        let (offsets, total) = stream.count(search.picked_name, &counts)?;
        let pairs = PairsOnDevice::empty(stream, offsets, total)?;
        pick_into(&pairs, true)?;
        give_costs(pairs.grid(), &pairs)?;
        self.keep_best(search.name, &pairs, search.parents, search.budget)
    }

    /// The pairs that were not rejected and are within their parents' quotas, with their homes.
    pub fn keep_best(
        &self,
        name: &'static str,
        pairs: &PairsOnDevice,
        parents: &Buffer<Home>,
        Budget { groups, per_group, per_parent }: Budget,
    ) -> Result<(PairsOnDevice, Buffer<Home>)> {
        let stream = self.stream;
        let grid = Grid::threads(parents.count());
        let passed = stream.empty::<u32>(parents.count())?;
        let totals = stream.zeros::<u32>(groups * 2)?;
        launch!(stream, grid, count_passed(pairs.offsets, pairs.costs, parents, per_parent, passed, totals))?;
        let counts = stream.empty(parents.count())?;
        launch!(stream, grid, count_kept(passed, parents, totals, per_group, per_parent, counts, self.limited))?;
        let (offsets, total) = stream.count(name, &counts)?;
        let kept = PairsOnDevice::empty(stream, offsets, total)?;
        let homes = stream.empty(total)?;
        launch!(stream, grid, keep(pairs, passed, parents, kept, homes))?;
        Ok((kept, homes))
    }
}

/// `totals` has two entries for each group: its pairs, and its parents.
#[cube]
fn count_passed(
    offsets: &[u32],
    costs: &[f32],
    homes: Records<'_, Home>,
    per_parent: u32,
    passed: &mut [u32],
    totals: &mut [Atomic<u32>],
) {
    let mut count = 0u32;
    for pair in offsets[ABSOLUTE_POS]..offsets[ABSOLUTE_POS + 1] {
        count += if costs[pair as usize] >= 0.0f32 { 1u32 } else { 0u32 };
    }
    passed[ABSOLUTE_POS] = count;
    let group = homes.get(ABSOLUTE_POS).group as usize;
    totals[2 * group].fetch_add(count.min(per_parent));
    totals[2 * group + 1].fetch_add(1u32);
}

#[cube]
fn count_kept(
    passed: &[u32],
    homes: Records<'_, Home>,
    totals: &[u32],
    budget: u32,
    per_parent: u32,
    counts: &mut [u32],
    limited: &mut [Atomic<u32>],
) {
    let home = homes.get(ABSOLUTE_POS);
    let allowed = quota(totals[2 * home.group as usize], budget, totals[2 * home.group as usize + 1], per_parent);
    counts[ABSOLUTE_POS] = passed[ABSOLUTE_POS].min(allowed);
    if passed[ABSOLUTE_POS] > allowed {
        limited[home.event as usize].fetch_add(1u32);
    }
}

/// The rank of a rejected pair, after all others.
const LAST_RANK: u32 = 1 << 31;

/// Costs rank as their bits do.
#[cube]
fn rank(cost: f32) -> u32 {
    if cost >= 0.0f32 { cost.abs().to_bits() } else { LAST_RANK }
}

/// The rank of the last of the `wanted` best pairs in `start..end`, found bit by bit, and how many rank before it.
#[cube]
fn last_rank(pairs: &Pairs<'_>, start: u32, end: u32, wanted: u32) -> (u32, u32) {
    let mut last = 0u32;
    let mut before = 0u32;
    for step in 0..31u32 {
        let tried = last | (1u32 << (30u32 - step));
        let mut below = 0u32;
        for pair in start..end {
            below += if rank(pairs.costs[pair as usize]) < tried { 1u32 } else { 0u32 };
        }
        if below < wanted {
            last = tried;
            before = below;
        }
    }
    (last, before)
}

#[cube]
fn keep(
    pairs: &Pairs<'_>,
    passed: &[u32],
    parents: Records<'_, Home>,
    kept: &mut Pairs<'_>,
    homes: &mut RecordsMut<'_, Home>,
) {
    let (start, end) = (pairs.offsets[ABSOLUTE_POS], pairs.offsets[ABSOLUTE_POS + 1]);
    let mut next = kept.offsets[ABSOLUTE_POS] as usize;
    let wanted = kept.offsets[ABSOLUTE_POS + 1] - kept.offsets[ABSOLUTE_POS];
    let mut last = LAST_RANK.runtime();
    let mut ties = 0u32;
    if wanted < passed[ABSOLUTE_POS] {
        let (found, before) = last_rank(pairs, start, end, wanted);
        last = found;
        ties = wanted - before;
    }
    for pair in start..end {
        let cost = pairs.costs[pair as usize];
        let wins_tie = (rank(cost) == last) & (ties > 0u32);
        if (rank(cost) < last) | wins_tie {
            kept.parents[next] = ABSOLUTE_POS as u32;
            kept.partners[next] = pairs.partners[pair as usize];
            kept.costs[next] = cost;
            homes.set(next, parents.get(ABSOLUTE_POS));
            next += 1;
        }
        if wins_tie {
            ties -= 1u32;
        }
    }
}

/// Where the objects of each of `events` start, and where those of the last end.
pub fn event_offsets(stream: &Stream, homes: &Buffer<Home>, events: usize) -> Result<Buffer<u32>> {
    let offsets = stream.empty(events + 1)?;
    launch!(stream, Grid::threads(events + 1), find_starts(homes, true, offsets)).map(|()| offsets)
}

/// The same for each of `groups`.
pub fn group_offsets(stream: &Stream, homes: &Buffer<Home>, groups: usize) -> Result<Buffer<u32>> {
    let offsets = stream.empty(groups + 1)?;
    launch!(stream, Grid::threads(groups + 1), find_starts(homes, false, offsets)).map(|()| offsets)
}

#[cube]
fn find_starts(homes: Records<'_, Home>, by_event: bool, offsets: &mut [u32]) {
    let mut search = Bisection::new(0usize, homes.count());
    while search.is_open() {
        let home = homes.get(search.middle());
        search.narrow((if by_event { home.event } else { home.group }) < ABSOLUTE_POS as u32);
    }
    offsets[ABSOLUTE_POS] = search.found() as u32;
}
