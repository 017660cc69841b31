//! Closes an event in the results, and writes the intermediate objects that are to be kept.

use ferreco_core::Span;
use ferreco_core::lanes::LANES;
use ferreco_core::simd::Level;

use crate::cms::entry::Entry;
use crate::cms::quintuplets::Quintuplet;
use crate::mini_doublets::MiniDoublet;
use crate::seeds::{Seed, Skipped};
use crate::segments::Segment;
use crate::triplets::Triplet;
use crate::{Candidates, Counts, Event, Keep, Objects, Results};

/// One event's share of an array of objects. The array may be empty if they are only counted.
pub struct Share<'a, R> {
    pub all: &'a [R],
    pub span: Span,
}

impl<'a, R> Share<'a, R> {
    pub fn whole(all: &'a [R]) -> Self {
        Self { all, span: Span { start: 0, end: all.len() as u32 } }
    }

    fn own(&self) -> &'a [R] {
        &self.all[self.span.range()]
    }

    /// From an index into the array to one among the event's own.
    fn local(&self, index: u32) -> u32 {
        index - self.span.start
    }
}

/// All the objects of one event.
pub struct View<'a> {
    pub md: Share<'a, MiniDoublet>,
    pub ls: Share<'a, Segment>,
    pub t3: Share<'a, Triplet>,
    pub t5: Share<'a, Quintuplet>,
    pub pls: Share<'a, Seed>,
    /// Beside the entries, the index of each one's triplet or quintuplet.
    pub pt3: (Share<'a, Entry>, &'a [u32]),
    pub pt5: (Share<'a, Entry>, &'a [u32]),
}

impl Results {
    /// Closes an event whose candidates and counts by layer have been pushed.
    pub(super) fn end_event(&mut self, event: &Event, view: &View, skipped_seeds: Skipped, limited: u32) {
        let config = event.config;
        self.candidates.kinds.end_row();
        let own = self.candidates.kinds.range(self.counts.len());
        let Candidates { seeds, pixel_hits, .. } = &mut self.candidates;
        for tile in seeds[own.clone()].chunks(LANES) {
            tile.iter().filter_map(|&seed| usize::try_from(seed).ok()).for_each(|seed| event.seeds.prefetch_hits(seed));
            for &seed in tile {
                if let Ok(seed) = usize::try_from(seed) {
                    let hits = event.seeds.hits_of(seed).filter(|&(_, is_outer)| !is_outer);
                    hits.for_each(|(hit, _)| pixel_hits.values.push(hit));
                }
                pixel_hits.end_row();
            }
        }
        self.candidates.fitted[own].iter_mut().for_each(|track| track.charge *= config.field_sign());
        let [pls, pt3, pt5] = [view.pls.span, view.pt3.0.span, view.pt5.0.span].map(Span::count);
        self.counts.push(Counts { pls, pt3, pt5, skipped_seeds, limited });
        for kind in Keep::ALL.into_iter().filter(|kind| config.keep.contains(kind)) {
            self.kept[kind as usize].append(kind, view);
        }
    }

    /// Finds the vertices of the event that was closed last, if they are to be kept. Says whether they are.
    pub(super) fn add_vertices(&mut self, level: Level, event: &Event) -> bool {
        let is_kept = event.config.keep.contains(&Keep::Vertices);
        if is_kept {
            let tracks = &self.candidates.fitted[self.candidates.kinds.range(self.counts.len() - 1)];
            self.vertices.push(level, tracks, event.beam_spot());
        }
        is_kept
    }
}

impl Objects {
    /// Appends an event's objects of one kind.
    fn append(&mut self, kind: Keep, View { md, ls, t3, t5, pls, pt3, pt5 }: &View) {
        let hits_of = |index: u32| [md.all[index as usize].anchor, md.all[index as usize].partner];
        self.counts.push(0);
        match kind {
            Keep::Md => md.own().iter().for_each(|own| self.push([own.anchor, own.partner], [], None)),
            Keep::Ls => ls.own().iter().for_each(|own| {
                let parts = [own.inner, own.outer];
                self.push(parts.into_iter().flat_map(hits_of), parts.map(|part| md.local(part)), None);
            }),
            Keep::T3 => t3.own().iter().for_each(|own| {
                let hits = [own.first, own.middle, own.last].into_iter().flat_map(hits_of);
                self.push(hits, [own.inner, own.outer].map(|part| ls.local(part)), None);
            }),
            Keep::T5 => t5.own().iter().for_each(|own| {
                let [a, b] = [own.inner, own.outer].map(|part| t3.all[part as usize]);
                let hits = [a.first, a.middle, a.last, b.middle, b.last].into_iter().flat_map(hits_of);
                self.push(hits, [own.inner, own.outer].map(|part| t3.local(part)), None);
            }),
            Keep::Pls => pls.own().iter().for_each(|own| self.push([], [], Some(own.input))),
            Keep::Pt3 | Keep::Pt5 => {
                let ((entries, parts), outer) = if kind == Keep::Pt3 { (pt3, t3.span) } else { (pt5, t5.span) };
                for (own, part) in entries.own().iter().zip(&parts[entries.span.range()]) {
                    self.push(own.hits.iter(), [part - outer.start], Some(pls.own()[own.seed as usize].input));
                }
            }
            _ => unreachable!("it is no intermediate object"),
        }
    }

    /// Appends an object to the last event.
    #[inline(always)]
    fn push<const PARTS: usize>(
        &mut self,
        hits: impl IntoIterator<Item = u32>,
        parts: [u32; PARTS],
        seed: Option<u32>,
    ) {
        hits.into_iter().for_each(|hit| self.hits.push(hit as i32));
        self.parts.extend(parts.map(|part| part as i32));
        self.seeds.extend(seed.map(|seed| seed as i32));
        *self.counts.last_mut().expect("an event is open") += 1;
    }
}
