//! The stages on a GPU, for many events at once. They call the same rules as on the CPU, and give the same bits.

use std::ops::Range;
use std::sync::Arc;

use ferreco_core::prelude::Records;
use ferreco_core::simd::{Level, level};
use ferreco_core::{Invalid, StageClock};
use ferreco_gpu::{Buffer, Gpu, Result, Stream};

use super::download::{CmsObjects, Tracks};
use super::{Finder, Stage, Workspace};
use crate::cms::duplicates::{first_pass, last_pass};
use crate::cms::entry::Lists;
use crate::cms::entry::gpu::BatchList;
use crate::cms::outer::OuterOnDevice;
use crate::cms::pixel_matching::gpu::{Matches, PixelSegmentsOnDevice};
use crate::cms::quintuplets::Quintuplet;
use crate::cms::tables::Chi2Limits;
use crate::fit_model::gpu::{FitContext, FitTablesOnDevice, TemplatesOnDevice};
use crate::fit_pipeline::gpu::FitBuffers;
use crate::gpu::{Context, HostBatch, Tables, TablesOnDevice};
use crate::join::gpu::Found;
use crate::mini_doublets::{MiniDoublet, Slit};
use crate::objects::BatchObjects;
use crate::seeding::gpu::PassTablesOnDevice;
use crate::segments::Segment;
use crate::{Event, Results};

/// Some buffers have an item for each module of each event, so no more events go at once than make this many.
const MOST_GROUPS: usize = 1 << 22;

/// A GPU that holds the constant data of a [`Finder`].
#[derive(Clone)]
pub struct OnGpu {
    gpu: Gpu,
    finder: Arc<Finder>,
    tables: TablesOnDevice,
    slits: Buffer<Slit>,
    chi2_limits: Buffer<Chi2Limits>,
    fit: FitTablesOnDevice,
    templates: TemplatesOnDevice,
    passes: Vec<PassTablesOnDevice>,
}

/// Checked events that go to a GPU together.
///
/// Kernels do not check their indices, so a batch is tied to the one detector that its events were checked against.
#[derive(Clone)]
pub struct Batch<'a> {
    device: &'a OnGpu,
    host: HostBatch<'a>,
}

impl<'a> Batch<'a> {
    /// An empty batch for this device and its finder.
    pub fn new(device: &'a OnGpu) -> Self {
        Self { device, host: HostBatch::default() }
    }

    /// Adds an event, unless it is refused. Panics unless it was made with the configuration of the device's finder.
    pub fn push(&mut self, level: Level, event: Event<'a>, work: &mut Workspace) -> Result<(), Invalid> {
        self.device.finder.admit(level, &event, &mut work.objects)?;
        self.host.push(
            self.device.finder.tracker(),
            &self.device.finder.fit,
            event,
            &work.objects.hits,
            &work.objects.seeds,
        );
        Ok(())
    }

    /// Finds the tracks of the events, and appends them to `results`.
    pub fn run(&self, results: &mut Results, clock: &mut StageClock) -> Result<()> {
        let OnGpu { gpu, finder, tables, .. } = self.device;
        let first = results.counts.len();
        self.host.events.chunks((MOST_GROUPS / finder.tracker().modules.len().max(1)).max(1)).try_for_each(
            |events| {
                let run_part = |stream: &Stream, part: Range<usize>| {
                    let events = &events[part];
                    let (input, details) = self.host.upload(stream, events)?;
                    let limited = stream.zeros(events.len())?;
                    stream.lap(clock, "upload")?;
                    let context = Context {
                        stream,
                        detector: &finder.detector,
                        tables,
                        batch: &self.host,
                        events,
                        input,
                        details,
                        limited,
                    };
                    self.device.run(&context, results, clock)
                };
                // SAFETY: the kernels index by what was checked against this very detector, or by what earlier kernels
                // counted.
                #[allow(unsafe_code)]
                unsafe {
                    gpu.run(events.len(), run_part)
                }
            },
        )?;
        let mut work = Workspace::default();
        for (batched, index) in self.host.events.iter().zip(first..).filter(|_| finder.config().wants_details()) {
            finder.admit(level(), &batched.event, &mut work.objects).expect("it has been admitted before");
            work.add_details(level(), finder, &batched.event, index, results, clock);
        }
        Ok(())
    }
}

/// What the stages so far have made, and later ones still need.
#[derive(Default)]
struct Made {
    mini_doublets: Option<Found<MiniDoublet>>,
    segments: Option<Found<Segment>>,
    objects: Option<BatchObjects>,
    followed: Option<FitBuffers>,
    outer: Option<OuterOnDevice>,
    quintuplets: Option<(Found<Quintuplet>, BatchList)>,
    seeds: Option<(PixelSegmentsOnDevice, BatchList)>,
    matches: Option<Matches>,
    cms: Option<CmsObjects>,
    tracks: Option<Tracks>,
}

fn earlier<T>(made: Option<T>) -> T {
    made.expect("an earlier stage made it")
}

impl OnGpu {
    /// Sends the constant data.
    pub fn new(gpu: &Gpu, finder: Arc<Finder>) -> Result<Self> {
        let tracker = finder.tracker();
        let tables = gpu.upload(Tables {
            modules: Records(&tracker.modules),
            connection_offsets: &tracker.connections.offsets,
            connections: &tracker.connections.values,
            seed_map_offsets: &tracker.seed_map.offsets,
            seed_map: &tracker.seed_map.values,
            cuts: finder.detector.cuts,
        })?;
        let slits = gpu.upload(Records(&finder.slits))?;
        let chi2_limits = gpu.upload(Records(&finder.chi2_limits))?;
        let fit = finder.fit.upload(gpu)?;
        let templates = finder.fit.upload_templates(gpu)?;
        let passes = finder.fit.passes.iter().map(|pass| pass.upload(gpu, finder.config().limits.seed_neighbours));
        let passes = passes.collect::<Result<_>>()?;
        Ok(Self { gpu: gpu.clone(), tables, slits, chi2_limits, fit, templates, passes, finder })
    }

    fn run(&self, context: &Context, results: &mut Results, clock: &mut StageClock) -> Result<()> {
        let stream = context.stream;
        let none = BatchObjects {
            mini_doublets: Found::none(stream)?,
            segments: Found::none(stream)?,
            triplets: Found::none(stream)?,
        };
        let mut made = Made { mini_doublets: Some(none.mini_doublets.clone()), objects: Some(none), ..Made::default() };
        for &stage in &self.finder.stages {
            self.run_stage(stage, context, &mut made, clock)?;
            stage.name().map_or(Ok(()), |name| context.stream.lap(clock, name))?;
        }
        context.download(&earlier(made.objects), made.cms.as_ref(), &earlier(made.tracks), results)?;
        clock.lap("download");
        Ok(())
    }

    fn run_stage(&self, stage: Stage, mut context: &Context, made: &mut Made, clock: &mut StageClock) -> Result<()> {
        let fit = FitContext {
            context,
            fit: &self.finder.fit,
            fit_tables: &self.fit,
            templates: &self.templates,
            passes: &self.passes,
        };
        let clean_seeds = context.detector.config.clean_seeds;
        let mds = || earlier(made.mini_doublets.as_ref());
        let objects = || earlier(made.objects.as_ref());
        match stage {
            Stage::MiniDoublets => made.mini_doublets = Some(context.mini_doublets(&self.slits)?),
            Stage::FollowSeeds => made.followed = Some(fit.find_seeded(mds(), clock)?),
            Stage::Segments { free_only } => {
                let used =
                    if free_only { earlier(made.followed.as_ref()).used_hits() } else { &context.stream.empty(0)? };
                made.segments = Some(context.segments(mds(), used)?);
            }
            Stage::Triplets => {
                let segments = earlier(made.segments.take());
                let triplets = context.triplets(mds(), &segments)?;
                made.objects = Some(BatchObjects { mini_doublets: mds().clone(), segments, triplets });
            }
            Stage::FollowHits(pass) => fit.find_from_hits(earlier(made.followed.as_mut()), pass, clock)?,
            Stage::FollowTriplets => fit.find_from_triplets(earlier(made.followed.as_mut()), objects(), clock)?,
            Stage::FitFollowed => {
                made.tracks = Some(Tracks::Followed(fit.finish_tracks(earlier(made.followed.take()), clock)?))
            }
            Stage::FitGiven => {
                let (given, fitted) = fit.fit_given()?;
                made.tracks = Some(Tracks::Given { given, fitted });
            }
            Stage::Quintuplets => {
                let outer = made.outer.insert(context.outer(&self.chi2_limits, objects())?);
                made.quintuplets = Some(context.quintuplets(outer, &objects().triplets.homes)?);
            }
            Stage::PixelSegments => made.seeds = Some(context.pixel_segments()?),
            Stage::FirstDuplicates => {
                let (_, t5) = earlier(made.quintuplets.as_mut());
                let (_, pls) = earlier(made.seeds.as_mut());
                first_pass(&mut context, t5, pls, clean_seeds)?;
            }
            Stage::MatchSeeds => {
                let (seeds, pls) = earlier(made.seeds.as_ref());
                context.choose_seeds(seeds, pls)?;
                made.matches = Some(context.matches(earlier(made.outer.as_ref()), &mds().offsets, seeds, pls)?);
            }
            Stage::SeededObjects => {
                let outer = earlier(made.outer.take());
                let matches = earlier(made.matches.take());
                let (quintuplets, t5) = earlier(made.quintuplets.take());
                let (seeds, pls) = earlier(made.seeds.take());
                let [(pt5, pt5_parts), (pt3, pt3_parts)] =
                    context.seeded(&outer, &seeds, &matches, &quintuplets, &t5, &pls)?;
                let lists = Lists { pt5, pt3, t5, pls };
                made.cms = Some(CmsObjects { quintuplets: quintuplets.all, lists, pt3_parts, pt5_parts });
            }
            Stage::LastDuplicates => {
                let lists = &mut earlier(made.cms.as_mut()).lists;
                last_pass(&mut context, lists, clean_seeds)?;
                context.count_limited(lists)?;
            }
            Stage::FitCandidates => {
                let candidates = context.cms_candidates(&earlier(made.cms.as_ref()).lists)?;
                made.tracks = Some(Tracks::Cms { fitted: fit.fit_candidates(&candidates, mds())?, candidates });
            }
        }
        Ok(())
    }
}
