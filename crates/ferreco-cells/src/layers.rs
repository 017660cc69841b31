//! The links between cells of one shape: first within each sampling, and then to other samplings.
//!
//! A face of a cell is *closed* if a cell of its own sampling lies against it. From each open face, a beam as wide as
//! the cell finds the nearest other sampling, and the cell is linked to those of that sampling that it faces. Of cells
//! that are equally near, that with the closest number of its sampling counts, and then the lowest row.
//!
//! The cells of a group take a lane each, and a set of lanes is a word with a bit for each.

use std::sync::atomic::{AtomicUsize, Ordering};

use fearless_simd::prelude::*;
use fearless_simd::{f32x16, mask32x16, u32x16};
use ferreco_core::lanes::{LANES, set_bits};
use ferreco_core::{Invalid, NONE, dispatch, simd};
use rayon::prelude::*;

use crate::groups::{DEPTH, Found, Group, Groups, SAMPLING, Search, Space};
use crate::links::{MOST_TOUCHING, check_total};
use crate::mutual::Findings;
use crate::spans::Spans;
use crate::tree::Extent;

const GROUPS_PER_TASK: usize = 512;
/// Keeps rounding from hiding a cell that is exactly as near as another.
const SLACK_MM: f32 = 0.01;
/// A cell that covers this fraction of a face covers all of it, but for rounding.
const WHOLE: f32 = 0.99;
// A beam is first a little over half as long as a box, or else has a fixed length. It grows by a factor until it has
// found enough. These numbers affect only the speed.
const FIRST_BEAM_IN_WIDTHS: f32 = 0.6;
const FIRST_BEAM_MM: f32 = 64.0;
const BEAM_GROWTH: f32 = 4.0;

/// When two cells count as neighbours. Fractions are of the narrower one's width.
#[derive(Clone, Copy, Debug)]
pub struct Contact {
    /// They touch if the gap between them is under this fraction.
    pub gap: f32,
    /// One lies behind the other if they share more than this fraction.
    pub overlap: f32,
    /// How far apart cells of different samplings may be.
    pub reach_mm: f32,
    /// Whether it is enough for a cell of the next sampling to touch the outline.
    pub diagonal: bool,
    /// Whether to link different samplings at all.
    pub across_samplings: bool,
}

/// One of a cell's six sides.
#[derive(Clone, Copy, Debug)]
struct Face {
    axis: usize,
    upward: bool,
}

/// The lanes of a group in which each face is closed: by axis, and then downward and upward.
type Closed = [[u16; 2]; 3];

impl Face {
    fn is_closed(self, closed: &Closed) -> u64 {
        closed[self.axis][usize::from(self.upward)].into()
    }

    fn opposite(self) -> Self {
        Self { upward: !self.upward, ..self }
    }
}

/// A cell that is in line with a face.
struct InLine {
    row: u32,
    sampling: f32,
    /// Its ends along the beam.
    ends: [f32; 2],
    /// The lanes whose face it is in line with.
    lanes: u64,
}

/// What one thread needs to link a group.
#[derive(Default)]
struct Scratch {
    search: Search,
    in_line: Vec<InLine>,
    /// The rows that each lane has found.
    links: [Vec<u32>; LANES],
}

/// The nearest cell that each lane sees through a face.
struct Nearest<S: Simd> {
    /// Infinite if it sees none.
    gap: f32x16<S>,
    /// The difference of the two samplings' numbers.
    steps: f32x16<S>,
    row: u32x16<S>,
    sampling: f32x16<S>,
    /// Its own width along the beam.
    depth: f32x16<S>,
    /// How far it falls short of covering the face, which is not positive if it does.
    shortfall: f32x16<S>,
}

pub struct Layers {
    pub groups: Groups,
    pub contact: Contact,
}

impl Layers {
    /// The neighbours that each cell finds, of those for which the two rows are `wanted`.
    pub fn findings(&self, wanted: impl Fn(u32, u32) -> bool + Sync) -> Result<Vec<Findings>, Invalid> {
        // The side of a projective cell sees only open sides, so all of those must be known first.
        let needs_sides = self.groups.space == Space::Directions && self.contact.across_samplings;
        let all_closed = if needs_sides { self.closed_faces()? } else { Vec::new() };
        let total = AtomicUsize::new(0);
        self.in_tasks(|groups, scratch| {
            let mut findings = Findings::default();
            for group in groups.iter().map(|&index| &self.groups.list[index]) {
                dispatch!(simd::level(), simd => self.link(simd, group, &all_closed, scratch))?;
                for (&row, others) in group.rows[..group.count].iter().zip(&mut scratch.links) {
                    others.sort_unstable();
                    others.dedup();
                    findings.rows.push(row);
                    findings.others.push(others.iter().copied().filter(|&other| wanted(row, other)));
                }
                check_total((total.load(Ordering::Relaxed) + findings.others.values.len()) / 2)?;
            }
            total.fetch_add(findings.others.values.len(), Ordering::Relaxed);
            findings.others.values.shrink_to_fit();
            Ok(findings)
        })
    }

    fn closed_faces(&self) -> Result<Vec<Closed>, Invalid> {
        let tasks = self.in_tasks(|groups, scratch| {
            let closed = |&index: &usize| {
                Ok((index, dispatch!(simd::level(), simd => self.touch(simd, &self.groups.list[index], scratch))?))
            };
            groups.iter().map(closed).collect::<Result<Vec<_>, _>>()
        });
        let mut all = vec![Closed::default(); self.groups.list.len()];
        tasks?.into_iter().flatten().for_each(|(index, closed)| all[index] = closed);
        Ok(all)
    }

    /// Does a task for the indices of some groups, until all have had their turn.
    fn in_tasks<T: Send>(
        &self,
        task: impl Fn(&[usize], &mut Scratch) -> Result<T, Invalid> + Sync,
    ) -> Result<Vec<T>, Invalid> {
        let order = self.groups.order();
        let tasks = order.par_chunks(GROUPS_PER_TASK);
        // Collecting all the results before the first fault gives the same one on any number of threads.
        let done: Vec<_> = tasks.map(|groups| task(groups, &mut Scratch::default())).collect();
        done.into_iter().collect()
    }

    /// The axis along which the beam of a face goes. That of a projective cell's side goes both in and out.
    fn along(&self, face: Face) -> usize {
        if self.groups.space == Space::Boxes { face.axis } else { DEPTH }
    }

    /// The axes across a face. The side of a projective cell has only one, which is given twice.
    fn across(&self, face: Face) -> [usize; 2] {
        let axes = self.groups.space.sized_axes();
        if face.axis == DEPTH { [0, 1] } else { [(face.axis + 1) % axes, (face.axis + axes - 1) % axes] }
    }

    #[inline(always)]
    fn link<S: Simd>(
        &self,
        simd: S,
        group: &Group,
        all_closed: &[Closed],
        scratch: &mut Scratch,
    ) -> Result<(), Invalid> {
        let closed = self.touch(simd, group, scratch)?;
        if self.contact.across_samplings {
            for side in 0..6 {
                let face = Face { axis: side / 2, upward: side % 2 == 1 };
                self.look(simd, group, face, group.lanes() & !face.is_closed(&closed), all_closed, scratch);
            }
        }
        Ok(())
    }

    /// Starts the links of a group's cells with those of its sampling that they touch. Gives the faces that these close.
    #[inline(always)]
    fn touch<S: Simd>(&self, simd: S, group: &Group, scratch: &mut Scratch) -> Result<Closed, Invalid> {
        let Scratch { search, links, .. } = scratch;
        let Contact { gap, overlap, .. } = self.contact;
        let here = [group.spans(simd, 0), group.spans(simd, 1), group.spans(simd, 2)];
        let present = mask32x16::from_bitmask(simd, group.lanes());
        let is_sized_in_depth = self.groups.space == Space::Boxes;
        let mut region = Extent::around([0.0, 0.0, 0.0, group.sampling], [0.0, 0.0, f32::INFINITY, 0.0]);
        let mut widest = 0.0f32;
        for axis in 0..self.groups.space.sized_axes() {
            here[axis].widened(here[axis].width() * gap).enclose(simd, present, &mut region, axis);
            widest = widest.max(here[axis].width().reduce_max());
        }
        self.groups.approach(group, FIRST_BEAM_IN_WIDTHS * widest + 2.0 * SLACK_MM, search);
        self.groups.find(simd, group, &region, search);

        links.iter_mut().for_each(Vec::clear);
        let rows = u32x16::load_array_ref(simd, &group.rows);
        let mut closed = Closed::default();
        for Found { group: others, lanes, .. } in self.groups.found(search) {
            for other in set_bits(lanes) {
                let mut touches = present & rows.simd_ne(others.rows[other]);
                let mut apart = [0; 3];
                let mut above = [0; 3];
                for axis in 0..3 {
                    if axis < DEPTH || is_sized_in_depth {
                        let there = others.spans_of(simd, other, axis);
                        touches &= here[axis].touches(there, gap);
                        apart[axis] = !here[axis].overlaps(there, overlap).to_bitmask();
                        above[axis] = there.centre().simd_gt(here[axis].centre()).to_bitmask();
                    }
                }
                let touches = touches.to_bitmask();
                set_bits(touches).for_each(|lane| links[lane].push(others.rows[other]));
                for axis in 0..3 {
                    let against = touches & apart[axis] & !apart[(axis + 1) % 3] & !apart[(axis + 2) % 3];
                    closed[axis][0] |= (against & !above[axis]) as u16;
                    closed[axis][1] |= (against & above[axis]) as u16;
                }
            }
        }
        match links.iter().zip(group.rows).find(|(others, _)| others.len() > MOST_TOUCHING) {
            Some((others, row)) => Err(self.too_many(row, others.len())),
            None => Ok(closed),
        }
    }

    #[cold]
    fn too_many(&self, row: u32, count: usize) -> Invalid {
        let column = if self.groups.space == Space::Boxes { "dx" } else { "deta" };
        let problem = format_args!(
            "row {row} touches {count} cells of its sampling, over the limit of {MOST_TOUCHING}; \
             are the sizes and the positions in the same unit?"
        );
        Invalid::column(column, problem)
    }

    /// Links the cells in some `lanes` to those that they see through an open face, in the nearest sampling there.
    #[inline(always)]
    fn look<S: Simd>(
        &self,
        simd: S,
        group: &Group,
        face: Face,
        mut lanes: u64,
        all_closed: &[Closed],
        scratch: &mut Scratch,
    ) {
        let reach = f32x16::splat(simd, self.contact.reach_mm);
        let none = f32x16::splat(simd, 0.0);
        let along = self.along(face);
        let here = group.spans(simd, along);
        let is_box = self.groups.space == Space::Boxes;
        let mut length = if is_box { FIRST_BEAM_IN_WIDTHS * here.width().reduce_max() } else { FIRST_BEAM_MM };
        while lanes != 0 {
            let beams = self.beams(simd, group, face, lanes, length + SLACK_MM);
            self.groups.find(simd, group, &beams, &mut scratch.search);
            let nearest = self.nearest(simd, group, face, lanes, all_closed, scratch);
            let sees_any = nearest.gap.simd_lt(f32::INFINITY);
            let is_linked = sees_any & nearest.steps.simd_gt(none);
            let is_alone = nearest.shortfall.simd_le(none) & mask32x16::splat(simd, !self.contact.diagonal);
            // How far the linked cells may be, and how long a beam must be to settle that.
            let farthest = if is_box { nearest.gap + nearest.depth * 0.5 } else { reach };
            let needed = (is_linked & !is_alone).select(farthest, nearest.gap.min(reach));
            let settled = lanes & needed.simd_le(length).to_bitmask();

            let within = here.widened(farthest);
            let is_settled = is_linked & mask32x16::from_bitmask(simd, settled);
            for &InLine { row, sampling, ends: [low, high], lanes } in &scratch.in_line {
                let is_beside = nearest.sampling.simd_eq(sampling) & within.meets(Spans::between(simd, low, high));
                let links = is_settled & (nearest.row.simd_eq(row) | (is_beside & !is_alone));
                set_bits(links.to_bitmask() & lanes).for_each(|lane| scratch.links[lane].push(row));
            }
            lanes &= !settled;
            let longer = f32x16::splat(simd, BEAM_GROWTH * (length + SLACK_MM)).min(reach);
            length = mask32x16::from_bitmask(simd, lanes).select(sees_any.select(needed, longer), none).reduce_max();
        }
    }

    /// The region that holds the beams of this `length` from some `lanes`.
    #[inline(always)]
    fn beams<S: Simd>(&self, simd: S, group: &Group, face: Face, lanes: u64, length: f32) -> Extent {
        let along = self.along(face);
        let Contact { gap, overlap, diagonal, .. } = self.contact;
        // A cell that overlaps the face reaches at least this far into it. That leaves out the many that border on it.
        let inset = f32x16::splat(simd, WHOLE * overlap * self.groups.narrowest);
        let mut region = Extent::default();
        for axis in 0..SAMPLING {
            let here = group.spans(simd, axis);
            let mut beam = if axis == along {
                here.widened(f32x16::splat(simd, length))
            } else if diagonal || axis == face.axis {
                here.widened(here.width() * gap)
            } else {
                here.widened(-inset)
            };
            if axis == face.axis {
                *(if face.upward { &mut beam.low } else { &mut beam.high }) = here.centre();
            }
            beam.enclose(simd, mask32x16::from_bitmask(simd, lanes), &mut region, axis);
        }
        region.high[SAMPLING] = u16::MAX.into();
        region
    }

    /// Goes through the cells that were found in the beams of some `lanes`, and notes those that are in line.
    ///
    /// The side of a projective cell sees only the open sides that continue it, as where a barrel meets an endcap.
    #[inline(always)]
    fn nearest<S: Simd>(
        &self,
        simd: S,
        group: &Group,
        face: Face,
        lanes: u64,
        all_closed: &[Closed],
        scratch: &mut Scratch,
    ) -> Nearest<S> {
        let Contact { gap, overlap, reach_mm, diagonal, .. } = self.contact;
        let along = self.along(face);
        let [first, second] = self.across(face);
        let facing = group.spans(simd, face.axis);
        let lengthwise = group.spans(simd, along);
        let outline = [group.spans(simd, first), group.spans(simd, second)];
        // Cells that only graze the rim of a beam do not end it.
        let rim = if face.axis == along { WHOLE - 1.0 } else { gap };
        let core = [outline[0].widened(outline[0].width() * rim), outline[1].widened(outline[1].width() * rim)];
        let within_reach = lengthwise.widened(f32x16::splat(simd, reach_mm));
        let whole = [outline[0].width() * WHOLE, outline[1].width() * WHOLE];
        let none = f32x16::splat(simd, 0.0);
        let mut nearest = Nearest {
            gap: f32x16::splat(simd, f32::INFINITY),
            steps: none,
            row: u32x16::splat(simd, NONE),
            sampling: none,
            depth: none,
            shortfall: none,
        };
        let is_side = face.axis != along;
        let Scratch { search, in_line, .. } = scratch;
        in_line.clear();
        for Found { index, group: others, lanes: mut found } in self.groups.found(search) {
            let steps = (others.sampling - group.sampling).abs();
            if steps == 0.0 && self.groups.space == Space::Directions {
                continue;
            }
            if is_side {
                found &= !face.opposite().is_closed(&all_closed[index]);
            }
            for other in set_bits(found) {
                let there = others.spans_of(simd, other, face.axis);
                let behind = others.spans_of(simd, other, along);
                let ahead = there.centre() - facing.centre();
                let mut is_faced = if face.upward { ahead.simd_ge(none) } else { ahead.simd_le(none) };
                if is_side {
                    is_faced &= facing.touches(there, gap) & !facing.overlaps(there, overlap);
                }
                if steps == 0.0 {
                    // A box of the same sampling ends the beam only if it lies beyond a hole in that sampling.
                    is_faced &= !lengthwise.touches(behind, gap);
                }
                let shadow = [others.spans_of(simd, other, first), others.spans_of(simd, other, second)];
                let is_seen =
                    is_faced & outline[0].overlaps(shadow[0], overlap) & outline[1].overlaps(shadow[1], overlap);
                let is_in_line = if diagonal {
                    is_faced & outline[0].touches(shadow[0], gap) & outline[1].touches(shadow[1], gap)
                } else {
                    is_seen
                };
                let lanes = is_in_line.to_bitmask() & lanes;
                if lanes == 0 {
                    continue;
                }
                let row = others.rows[other];
                in_line.push(InLine { row, sampling: others.sampling, ends: others.ends(other, along), lanes });

                let distance = lengthwise.gap(behind).max(none);
                let is_earlier =
                    nearest.steps.simd_gt(steps) | (nearest.steps.simd_eq(steps) & nearest.row.simd_gt(row));
                let is_nearer = distance.simd_lt(nearest.gap) | (distance.simd_eq(nearest.gap) & is_earlier);
                let is_in_beam = within_reach.meets(behind) & core[0].meets(shadow[0]) & core[1].meets(shadow[1]);
                let wins = is_seen & is_in_beam & is_nearer;
                let shortfall = (whole[0] + outline[0].gap(shadow[0])).max(whole[1] + outline[1].gap(shadow[1]));
                nearest = Nearest {
                    gap: wins.select(distance, nearest.gap),
                    steps: wins.select(f32x16::splat(simd, steps), nearest.steps),
                    row: wins.select(u32x16::splat(simd, row), nearest.row),
                    sampling: wins.select(f32x16::splat(simd, others.sampling), nearest.sampling),
                    depth: wins.select(behind.width(), nearest.depth),
                    shortfall: wins.select(shortfall, nearest.shortfall),
                };
            }
        }
        nearest
    }
}
