//! Brings back each event's tracks and counts, and the objects that are to be kept.

use ferreco_core::Span;
use ferreco_core::prelude::*;
use ferreco_gpu::{Buffer, Grid, Result, launch};

use super::output::{Share, View};
use crate::cms::entry::Lists;
use crate::cms::entry::gpu::BatchList;
use crate::cms::quintuplets::Quintuplet;
use crate::fit_pipeline::gpu::{KeptTracks, TracksOnHost};
use crate::geometry::Module;
use crate::given::GivenTracks;
use crate::gpu::Context;
use crate::join::gpu::{Home, event_offsets};
use crate::objects::BatchObjects;
use crate::results::CmsCandidate;
use crate::{Fitted, Keep, Results, cms};

/// What the stages of the `cms` selection made.
pub struct CmsObjects {
    pub quintuplets: Buffer<Quintuplet>,
    pub lists: Lists<BatchList>,
    /// The index of the triplet of each pT3, and of the quintuplet of each pT5.
    pub pt3_parts: Buffer<u32>,
    pub pt5_parts: Buffer<u32>,
}

/// The tracks of any selection.
pub enum Tracks {
    Followed(KeptTracks),
    Cms { candidates: Buffer<CmsCandidate>, fitted: Buffer<Fitted> },
    Given { given: GivenTracks, fitted: Buffer<Fitted> },
}

impl Context<'_> {
    pub(super) fn download(
        &self,
        objects: &BatchObjects,
        cms: Option<&CmsObjects>,
        tracks: &Tracks,
        results: &mut Results,
    ) -> Result<()> {
        let config = &self.detector.config;
        let layers = self.detector.tracker.layers.len();
        // In the order md, ls, t3, t5, pt3, pt5. The first four are counted by layer.
        let mut homes = vec![&objects.mini_doublets.homes, &objects.segments.homes, &objects.triplets.homes];
        homes.extend(
            cms.iter().flat_map(|cms| [&cms.lists.t5, &cms.lists.pt3, &cms.lists.pt5]).map(|list| &list.entries.homes),
        );
        let layer_counts = self.stream.zeros(4 * self.events.len() * layers)?;
        for (homes, kind) in homes.iter().zip(0..4u32) {
            let grid = Grid::threads(homes.count().bound().div_ceil(PER_THREAD));
            launch!(self.stream, grid, count_by_layer(*homes, self.tables.modules, layers as u32, kind, layer_counts))?;
        }
        let offsets = homes.into_iter().map(|homes| event_offsets(self.stream, homes, self.events.len()));
        let offsets = offsets.collect::<Result<Vec<_>>>()?;

        let mut limited = Vec::new();
        let mut by_layer = Vec::new();
        let mut firsts = <[Vec<u32>; 6]>::default();
        let (mut md, mut ls, mut t3, mut t5, mut pt3, mut pt5, mut pt3_parts, mut pt5_parts) = Default::default();
        let mut followed = TracksOnHost::default();
        let mut chosen = Vec::new();
        let mut given_fits = Vec::new();
        let mut downloads = self.stream.downloads()?.add(&self.limited, &mut limited).add(&layer_counts, &mut by_layer);
        for (on_device, on_host) in offsets.iter().zip(&mut firsts) {
            downloads = downloads.add(on_device, on_host);
        }
        // An object's hits are found through its parts, so those come too.
        let keeps_any = |kinds: &[Keep]| config.keep.iter().any(|kind| kinds.contains(kind));
        if keeps_any(&[Keep::Md, Keep::Ls, Keep::T3, Keep::T5]) {
            downloads = downloads.add(&objects.mini_doublets.all, &mut md);
        }
        if keeps_any(&[Keep::Ls]) {
            downloads = downloads.add(&objects.segments.all, &mut ls);
        }
        if keeps_any(&[Keep::T3, Keep::T5]) {
            downloads = downloads.add(&objects.triplets.all, &mut t3);
        }
        if let Some(cms) = cms.filter(|_| keeps_any(&[Keep::T5, Keep::Pt3, Keep::Pt5])) {
            downloads = downloads.add(&cms.quintuplets, &mut t5);
            downloads = downloads.add(&cms.lists.pt3.entries.all, &mut pt3).add(&cms.pt3_parts, &mut pt3_parts);
            downloads = downloads.add(&cms.lists.pt5.entries.all, &mut pt5).add(&cms.pt5_parts, &mut pt5_parts);
        }
        match tracks {
            Tracks::Followed(tracks) => followed.expect(downloads, tracks),
            Tracks::Given { fitted, .. } => downloads.add(fitted, &mut given_fits),
            Tracks::Cms { candidates, fitted } => {
                downloads.add(candidates, &mut chosen).add(fitted, &mut results.candidates.fitted)
            }
        }
        .finish()?;

        let mut chosen = chosen.iter().peekable();
        let mut first_given = 0;
        for (event, own) in self.events.iter().enumerate() {
            if let Tracks::Followed(_) = tracks {
                followed.push(event, self.seeds(), &mut results.candidates);
            }
            if let Tracks::Given { given, .. } = tracks {
                let end = first_given + own.event.tracks.len();
                given.push(std::mem::replace(&mut first_given, end)..end, &given_fits, &mut results.candidates);
            }
            while let Some(track) = chosen.next_if(|track| track.event as usize == event) {
                cms::candidates::push(&mut results.candidates, track.kind, track.hits, track.seed, self.seeds());
            }
            let [md_span, ls_span, t3_span, t5_span, pt3_span, pt5_span] = firsts.each_ref().map(|firsts| {
                if firsts.is_empty() { Span::default() } else { Span::only(event as u32).children(firsts) }
            });
            let [start, end] = [own.seeds.start, own.seeds.end].map(|seed| (seed - self.events[0].seeds.start) as u32);
            let view = View {
                md: Share { all: &md, span: md_span },
                ls: Share { all: &ls, span: ls_span },
                t3: Share { all: &t3, span: t3_span },
                t5: Share { all: &t5, span: t5_span },
                pls: Share { all: self.seeds(), span: Span { start, end } },
                pt3: (Share { all: &pt3, span: pt3_span }, &pt3_parts),
                pt5: (Share { all: &pt5, span: pt5_span }, &pt5_parts),
            };
            results.by_layer.extend(&by_layer.as_chunks::<4>().0[event * layers..][..layers]);
            results.end_event(&own.event, &view, own.skipped_seeds, limited[event]);
            results.add_vertices(ferreco_core::simd::level(), &own.event);
        }
        Ok(())
    }
}

/// A thread counts this many objects, as neighbours mostly share a layer and so one atomic addition.
const PER_THREAD: usize = 32;

#[cube]
fn count_by_layer(
    homes: Records<'_, Home>,
    modules: Records<'_, Module>,
    layers: u32,
    kind: u32,
    by_layer: &mut [Atomic<u32>],
) {
    let mut row = 0u32;
    let mut count = 0u32;
    for index in ABSOLUTE_POS * PER_THREAD..(ABSOLUTE_POS * PER_THREAD + PER_THREAD).min(homes.count()) {
        let home = homes.get(index);
        let own = home.event * layers + modules.get(home.group as usize % modules.count()).layer;
        if (own != row) & (count > 0u32) {
            by_layer[(4u32 * row + kind) as usize].fetch_add(count);
            count = 0u32;
        }
        row = own;
        count += 1u32;
    }
    by_layer[(4u32 * row + kind) as usize].fetch_add(count);
}
