//! The local maxima of one event's clusters.

use std::hint::select_unpredictable;
use std::ops::Range;

use super::rules;
use crate::prelude::cpu::*;
use crate::protoclusters::rules::naming_key;

// The state of a cell during the veto.
const CANDIDATE: u8 = 1 << 0;
const VISITED: u8 = 1 << 1;

#[derive(Clone, Copy, Debug)]
pub struct Maximum {
    pub cluster: u32,
    /// Its index among that cluster's members.
    pub member: u32,
    pub cell: u32,
    veto_key: u64,
}

/// A member with enough energy to be a maximum.
#[derive(Clone, Copy, Debug, Default)]
struct Energetic {
    cluster: u32,
    /// Its index among all members.
    member: u32,
    /// The range of its cluster's members.
    start: u32,
    len: u32,
    /// The number of its neighbours in the cluster, and whether one of them overshadows it.
    neighbours: u32,
    is_overshadowed: bool,
}

#[derive(Debug, Default)]
pub struct MaximaFinder {
    /// The result, by cluster and then by cell.
    pub maxima: Vec<Maximum>,
    energetic_members: ScratchList<u32>,
    energetic: Vec<Energetic>,
    /// The neighbours of some energetic members, each tagged with its member; and those that may overshadow it.
    neighbours: TaggedNodes,
    is_higher: ScratchList<u32>,
    higher: TaggedNodes,
    candidates: Vec<Maximum>,
    /// By cell; 0 between events.
    states: Vec<u8>,
    tower: ScratchList<u32>,
}

impl MaximaFinder {
    pub fn find(&mut self, level: Level, detector: &Detector, clusters: &ProtoClusters, stamps: &mut Stamps) {
        self.find_energetic(detector, clusters);
        let mut done = 0;
        while let Some(&Energetic { cluster, start, .. }) = self.energetic.get(done) {
            // Growing has stamped the cells. Given clusters may overlap, so they take turns to stamp theirs.
            let (end, first_stamp) = match clusters.first_stamp {
                Some(first_stamp) => (self.energetic.len(), first_stamp),
                None => {
                    let own = self.energetic[done..].iter().take_while(|tested| tested.cluster == cluster);
                    let cells = clusters.members_of(cluster as usize).iter().map(|member| member.cell);
                    (done + own.count(), stamps.number(cells).wrapping_sub(start))
                }
            };
            for first in (done..end).step_by(FRONT_CHUNK) {
                let part = first..end.min(first + FRONT_CHUNK);
                dispatch!(level, simd => compare(simd, self, part, detector, clusters, &stamps.on, first_stamp));
            }
            done = end;
        }
        self.find_candidates(detector, clusters);
        self.veto(detector, stamps);
        if detector.params.separation > 0.0 {
            self.drop_those_in_line(detector, clusters);
        }
    }

    fn drop_those_in_line(&mut self, detector: &Detector, clusters: &ProtoClusters) {
        let Self { maxima, candidates, .. } = self;
        std::mem::swap(maxima, candidates);
        maxima.clear();
        let site = |maximum: &Maximum| detector.sites[maximum.cell as usize];
        for own in candidates.chunk_by(|a, b| a.cluster == b.cluster) {
            let members = clusters.members_of(own[0].cluster as usize);
            let key = |maximum: &Maximum| naming_key(members[maximum.member as usize]);
            let hides = |other: &Maximum, maximum: &Maximum| {
                key(other) > key(maximum)
                    && rules::are_in_line(site(other), site(maximum), &detector.links.spacing, detector.params)
            };
            maxima.extend(own.iter().filter(|maximum| !own.iter().any(|other| hides(other, maximum))));
        }
    }

    fn find_energetic(&mut self, detector: &Detector, clusters: &ProtoClusters) {
        let members = self.energetic_members.refill(clusters.members.len(), 0);
        let mut count = 0;
        for (index, member) in (0..).zip(&clusters.members) {
            members[count] = index;
            count += usize::from(rules::may_be_maximum(member.energy, detector.params));
        }
        let mut cluster = 0;
        self.energetic.clear();
        self.energetic.extend(members[..count].iter().filter_map(|&member| {
            cluster += clusters.list[cluster..].iter().take_while(|other| other.start + other.len <= member).count();
            // The members of a cluster that failed the cut are still there, and belong to none.
            let own = clusters.list.get(cluster).filter(|own| own.start <= member)?;
            Some(Energetic { cluster: cluster as u32, member, start: own.start, len: own.len, ..Energetic::default() })
        }));
    }

    fn find_candidates(&mut self, detector: &Detector, clusters: &ProtoClusters) {
        self.candidates.clear();
        for tested in self.energetic.iter().filter(|tested| !tested.is_overshadowed) {
            let own = clusters.members[tested.member as usize];
            let flags = detector.low_flags[own.cell as usize].into();
            if rules::is_candidate(own, flags, tested.neighbours, detector.params) {
                let member = tested.member - tested.start;
                let veto_key = rules::veto_key(own, flags);
                self.candidates.push(Maximum { cluster: tested.cluster, member, cell: own.cell, veto_key });
            }
        }
    }

    fn veto(&mut self, detector: &Detector, stamps: &mut Stamps) {
        let Self { maxima, candidates, states, tower, .. } = self;
        let directions = [&detector.links.outward, &detector.links.inward].map(|blocks| detector.links.graph(blocks));
        let first_stamp = stamps.number(candidates.iter().map(|candidate| candidate.cell));
        states.resize(detector.cells(), 0);
        for candidate in &*candidates {
            states[candidate.cell as usize] = CANDIDATE;
            if rules::may_be_vetoed(candidate.veto_key) {
                directions.iter().for_each(|steps| steps.prefetch(candidate.cell));
            }
        }
        let key_at = |cell: u32| candidates[(stamps.on[cell as usize] - first_stamp) as usize].veto_key;
        let mut is_vetoed = |candidate: &Maximum| {
            let vetoes = |cell| rules::vetoes(key_at(cell), candidate.veto_key);
            rules::may_be_vetoed(candidate.veto_key)
                && directions.iter().any(|&steps| search_tower(candidate.cell, steps, states, tower, vetoes))
        };
        maxima.clear();
        maxima.extend(candidates.iter().filter(|candidate| !is_vetoed(candidate)));
        candidates.iter().for_each(|candidate| states[candidate.cell as usize] = 0);
    }
}

/// Compares a `part` of the energetic members with their neighbours, whose stamps give their indices among the members.
#[simd]
fn compare<S: Simd>(
    simd: S,
    finder: &mut MaximaFinder,
    part: Range<usize>,
    detector: &Detector,
    clusters: &ProtoClusters,
    stamps: &[u32],
    first_stamp: u32,
) {
    let MaximaFinder { energetic, neighbours, is_higher, higher, .. } = finder;
    let energetic = &mut energetic[part];
    let members = &clusters.members[..];
    let params = detector.params;
    let front =
        energetic.iter().enumerate().map(|(index, tested)| (members[tested.member as usize].cell, index as u32));
    neighbours.follow(simd, detector.links.graph(&detector.links.splitting), front);
    // This loop replaces each neighbour's cell by its index among the members.
    let verdicts = is_higher.refill(neighbours.count(), 0);
    for ((other, &index), is_higher) in
        neighbours.nodes.items_mut().iter_mut().zip(neighbours.tags.items()).zip(verdicts)
    {
        let tested = &mut energetic[index as usize];
        let member = stamps[*other as usize].wrapping_sub(first_stamp);
        let is_inside = member.wrapping_sub(tested.start) < tested.len;
        *other = select_unpredictable(is_inside, member, tested.member);
        tested.neighbours += u32::from(is_inside);
        let may_overshadow =
            rules::may_overshadow(members[*other as usize].energy, members[tested.member as usize].energy);
        *is_higher = (is_inside & may_overshadow).into();
    }
    higher.clear();
    higher.select(simd, neighbours, is_higher, 1..2);
    let flags = |cell: u32| detector.low_flags[cell as usize].into();
    for (other, index) in higher.iter() {
        let tested = &mut energetic[index as usize];
        let (other, own) = (members[other as usize], members[tested.member as usize]);
        tested.is_overshadowed |= rules::overshadows(other, flags(other.cell), own, flags(own.cell), params);
    }
}

/// Whether repeated `steps` from `start` lead to a candidate that `vetoes` it. Near cells are tried first.
#[inline]
fn search_tower(
    start: u32,
    steps: Graph,
    states: &mut [u8],
    tower: &mut ScratchList<u32>,
    vetoes: impl Fn(u32) -> bool,
) -> bool {
    tower.clear();
    tower.push_if(true, start);
    let mut done = 0;
    let mut is_vetoed = false;
    while !is_vetoed && done < tower.count() {
        for cell in steps.neighbours(tower.items()[done]) {
            let state = states[cell as usize];
            states[cell as usize] = state | VISITED;
            tower.push_if(state & VISITED == 0, cell);
            is_vetoed |= state & CANDIDATE != 0 && vetoes(cell);
        }
        done += 1;
    }
    tower.items().iter().for_each(|&cell| states[cell as usize] &= !VISITED);
    is_vetoed
}
