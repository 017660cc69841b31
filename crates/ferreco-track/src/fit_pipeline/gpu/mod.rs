//! The steps for a run of events on a GPU.

mod accepted;
mod tracks;

use ferreco_core::StageClock;
use ferreco_gpu::{Buffer, Error, Result};
pub use tracks::{KeptTracks, TracksOnHost};

use super::Steps;
use crate::bins::gpu::fill_bins;
use crate::duplicates::gpu::{HitSharing, accepted_slots, kept_tracks, ranked_slots};
use crate::duplicates::rules::OTHER_SEEDS;
use crate::fit_model::FitDetector;
use crate::fit_model::gpu::{FitContext, Round, SlotsOnDevice};
use crate::follow::gpu::{TerrainOnDevice, footprints, seed_slots, start_triplets};
use crate::follow::rules::KINKED_LEG;
use crate::given::GivenTracks;
use crate::join::gpu::Found;
use crate::kalman::gpu::final_fit;
use crate::kalman::rules::Fitted;
use crate::measurements::gpu::BatchMeasurements;
use crate::mini_doublets::MiniDoublet;
use crate::objects::BatchObjects;
use crate::overlaps::gpu::complete;
use crate::results::CmsCandidate;
use crate::seeding::PassKind;
use crate::seeding::gpu::start_pass;

/// The buffers that last from the seeded tracks to the end of the selection.
pub struct FitBuffers {
    terrain: TerrainOnDevice,
    first_md: u32,
    sharing: HitSharing,
    /// Those so far. The first serves both rounds of given seeds.
    rounds: Vec<Round>,
    round_number: u32,
    /// The accepted candidates of all rounds, their order from the best down, their fits, and which are kept.
    tracks: Option<SlotsOnDevice>,
    ranked: Buffer<u32>,
    fitted: Buffer<Fitted>,
    kept: Buffer<u32>,
}

impl FitBuffers {
    /// An entry for each hit of the run, which is 0 unless an accepted track uses it.
    pub fn used_hits(&self) -> &Buffer<u32> {
        &self.sharing.used
    }

    fn round(&self) -> &Round {
        &self.rounds[self.rounds.len() - 1]
    }

    fn start(&mut self, round: Round) {
        self.rounds.push(round);
        self.round_number = OTHER_SEEDS + self.rounds.len() as u32 - 1;
    }

    fn tracks(&self) -> &SlotsOnDevice {
        self.tracks.as_ref().expect("an earlier step gathered them")
    }
}

impl FitContext<'_> {
    pub fn find_seeded(&self, mds: &Found<MiniDoublet>, clock: &mut StageClock) -> Result<FitBuffers> {
        let stream = self.stream;
        let (measurements, measured, mds) = BatchMeasurements::measure(self, mds)?;
        let slots = seed_slots(self, &measurements, measurements.most_seed_length + self.fit.most_layers as u32)?;
        let statuses = stream.zeros(slots.candidates.count())?;
        let bins = fill_bins(self, &measured, &mds)?;
        let mut buffers = FitBuffers {
            sharing: HitSharing::new(self, &measurements, &measured.sources)?,
            terrain: TerrainOnDevice {
                footprints: footprints(stream, &bins, &measured.all)?,
                bins,
                measured,
                surfaces: stream.upload(self.surfaces())?,
            },
            first_md: measurements.first_md,
            rounds: vec![Round { slots, started: stream.empty(0)?, statuses }],
            round_number: 0,
            tracks: None,
            ranked: stream.empty(0)?,
            fitted: stream.empty(0)?,
            kept: stream.empty(0)?,
        };
        super::find_seeded(&mut GpuSteps { context: self, buffers: &mut buffers, clock })?;
        Ok(buffers)
    }

    pub fn find_from_hits(&self, buffers: &mut FitBuffers, pass: PassKind, clock: &mut StageClock) -> Result<()> {
        super::find_from_hits(&mut GpuSteps { context: self, buffers, clock }, pass)
    }

    pub fn find_from_triplets(
        &self,
        buffers: &mut FitBuffers,
        objects: &BatchObjects,
        clock: &mut StageClock,
    ) -> Result<()> {
        super::find_from_triplets(&mut GpuSteps { context: self, buffers, clock }, objects)
    }

    /// Fits the accepted candidates, and returns those that are kept.
    pub fn finish_tracks(&self, mut buffers: FitBuffers, clock: &mut StageClock) -> Result<KeptTracks> {
        super::finish(&mut GpuSteps { context: self, buffers: &mut buffers, clock })?;
        KeptTracks::new(self, &buffers)
    }

    /// Fits the tracks of the `cms` selection, whose hits are those of some of the mini-doublets.
    pub fn fit_candidates(&self, tracks: &Buffer<CmsCandidate>, mds: &Found<MiniDoublet>) -> Result<Buffer<Fitted>> {
        let (measurements, slots, every_slot) = BatchMeasurements::measure_tracks(self, tracks, mds)?;
        final_fit(self, &measurements.all, &slots, &every_slot)
    }

    /// The tracks that the events give, and the fits of those that have enough hits.
    pub fn fit_given(&self) -> Result<(GivenTracks, Buffer<Fitted>)> {
        let stream = self.stream;
        let mut given = GivenTracks::default();
        let mut events = Vec::new();
        given.reset(self.events.iter().map(|batched| &batched.event));
        for (batched, event) in self.events.iter().zip(0u32..) {
            given.add(&self.detector.tracker, self.fit, &batched.event);
            events.resize(given.list.all.len(), event);
        }
        let slots = SlotsOnDevice {
            candidates: stream.upload(&given.list.all)?,
            events: stream.upload(&events)?,
            rows: stream.upload(&given.list.rows)?,
            stride: given.list.stride as u32,
        };
        let fitted = final_fit(self, &stream.upload(&given.measurements)?, &slots, &stream.upload(&given.fittable)?)?;
        Ok((given, fitted))
    }
}

struct GpuSteps<'a> {
    context: &'a FitContext<'a>,
    buffers: &'a mut FitBuffers,
    clock: &'a mut StageClock,
}

impl Steps for GpuSteps<'_> {
    type Error = Error;
    type Triplets = BatchObjects;

    fn start_seeds(&mut self, round: u32) -> Result<()> {
        self.buffers.round_number = round;
        self.buffers.rounds[0].started = self.buffers.sharing.followed_seeds(self.context, round)?;
        Ok(())
    }

    fn start_pass(&mut self, pass: PassKind) -> Result<()> {
        let FitBuffers { terrain, sharing, rounds, .. } = &self.buffers;
        let round = start_pass(
            self.context,
            terrain,
            &self.context.passes[pass as usize],
            &sharing.used,
            rounds[0].slots.stride,
        )?;
        self.buffers.start(round);
        Ok(())
    }

    fn start_triplets(&mut self, objects: &BatchObjects) -> Result<()> {
        let FitBuffers { terrain, first_md, rounds, .. } = &self.buffers;
        let round = start_triplets(self.context, &terrain.measured, *first_md, objects, rounds[0].slots.stride)?;
        self.buffers.start(round);
        Ok(())
    }

    fn follow(&mut self, leg: u32) -> Result<()> {
        self.buffers.round().follow(self.context, &self.buffers.terrain, &self.buffers.sharing.used, leg)
    }

    fn follow_kinked(&mut self) -> Result<()> {
        let accepted = accepted_slots(self.context.stream, self.buffers.round())?;
        let last = self.buffers.rounds.len() - 1;
        self.buffers.rounds[last].started = accepted;
        self.follow(KINKED_LEG)?;
        self.buffers.sharing.use_hits_of_kinked(self.context, self.buffers.round())
    }

    fn accept(&mut self) -> Result<()> {
        self.buffers.round().classify(self.context)?;
        self.buffers.sharing.accept(self.context, self.buffers.round(), self.buffers.round_number)
    }

    fn gather_accepted(&mut self) -> Result<()> {
        let stream = self.context.stream;
        self.buffers.tracks = Some(accepted::joined(stream, &self.buffers.rounds)?);
        Ok(())
    }

    fn add_overlaps(&mut self) -> Result<()> {
        self.buffers.tracks = Some(complete(self.context, &self.buffers.terrain, self.buffers.tracks())?);
        Ok(())
    }

    fn rank_accepted(&mut self) -> Result<()> {
        self.buffers.ranked = ranked_slots(self.context, self.buffers.tracks())?;
        Ok(())
    }

    fn final_fit(&mut self) -> Result<()> {
        let FitBuffers { terrain, ranked, .. } = &self.buffers;
        self.buffers.fitted = final_fit(self.context, &terrain.measured.all, self.buffers.tracks(), ranked)?;
        Ok(())
    }

    fn compare(&mut self) -> Result<()> {
        let FitBuffers { terrain, ranked, fitted, .. } = &self.buffers;
        self.buffers.kept = kept_tracks(self.context, &terrain.measured.all, self.buffers.tracks(), ranked, fitted)?;
        Ok(())
    }

    fn lap(&mut self, stage: &'static str) -> Result<()> {
        self.context.stream.lap(self.clock, stage)
    }

    fn detector(&self) -> &FitDetector {
        self.context.fit
    }
}
