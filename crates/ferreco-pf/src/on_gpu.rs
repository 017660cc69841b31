//! Runs the stages on a GPU, for a whole batch of events at once.

use std::sync::Arc;

use ferreco_core::StageClock;
use ferreco_gpu::{Error, Gpu, Result, Stream};

use crate::clusters::Clusters;
use crate::config::Config;
use crate::detector::Detector;
use crate::detector::gpu::{Tables, TablesOnDevice};
use crate::event::Event;
use crate::pipeline::{self, Driver};
use crate::{measure, merge, position, seed, select, share};

/// A [`Detector`] on a GPU. Any number of threads may share one.
pub struct OnGpu {
    gpu: Gpu,
    config: Config,
    tables: TablesOnDevice,
    identity: Arc<()>,
}

impl OnGpu {
    /// Sends the detector to the device.
    pub fn new(gpu: &Gpu, detector: &Detector) -> Result<Self> {
        let tables = gpu.upload(Tables::new(detector))?;
        Ok(Self { gpu: gpu.clone(), config: detector.config.clone(), tables, identity: detector.identity.clone() })
    }

    /// Appends the clusters of events, with the same bits as [`crate::Workspace`]. Those of another detector are
    /// refused.
    pub fn run(&self, events: &[Event], result: &mut Clusters, clock: &mut StageClock) -> Result<()> {
        if !events.iter().all(|event| Arc::ptr_eq(&event.detector.identity, &self.identity)) {
            return Err(Error::Failed("an event was checked against another detector".to_owned()));
        }
        // In one batch, either all events have an optional column or none has.
        let columns = |Event { hits, .. }: &Event| (hits.cell.is_some(), hits.time.is_some());
        for alike in events.chunk_by(|a, b| columns(a) == columns(b)) {
            // SAFETY: the kernels index by what was checked against this very detector, or by what earlier kernels
            // counted.
            unsafe { self.gpu.run(alike.len(), |stream, part| self.run_batch(stream, &alike[part], result, clock)) }?;
        }
        Ok(())
    }

    fn run_batch(
        &self,
        stream: &Stream,
        events: &[Event],
        result: &mut Clusters,
        clock: &mut StageClock,
    ) -> Result<()> {
        let input = select::gpu::upload(stream, events)?;
        stream.lap(clock, "upload")?;
        let mut driver = GpuDriver { on_gpu: self, stream, input, earlier: result, clock };
        pipeline::run(&mut driver, &self.config)?.download(stream, &self.config, events, result)?;
        clock.lap("download");
        Ok(())
    }
}

struct GpuDriver<'a> {
    on_gpu: &'a OnGpu,
    stream: &'a Stream,
    input: select::gpu::InputOnDevice,
    earlier: &'a Clusters,
    clock: &'a mut StageClock,
}

impl Driver for GpuDriver<'_> {
    type Hits = select::gpu::BatchHitsOnDevice;
    type TopoClusters = seed::gpu::BatchTopoClusters;
    type Clusters = position::gpu::BatchClustersOnDevice;
    type Measured = measure::gpu::Measured;
    type Error = Error;

    fn select(&mut self) -> Result<Self::Hits> {
        select::gpu::run(self.stream, &self.on_gpu.tables, &self.input)
    }

    fn seed(&mut self, hits: &Self::Hits) -> Result<Self::TopoClusters> {
        seed::gpu::run(self.stream, hits, self.input.events())
    }

    fn share(&mut self, hits: &Self::Hits, topos: &Self::TopoClusters) -> Result<Self::Clusters> {
        share::gpu::run(self.stream, hits, topos)
    }

    fn merge(&mut self, hits: &Self::Hits, clusters: &mut Self::Clusters) -> Result<()> {
        *clusters = merge::gpu::run(self.stream, hits, clusters, &self.on_gpu.config)?;
        Ok(())
    }

    fn measure(&mut self, hits: &Self::Hits, clusters: &Self::Clusters) -> Result<Self::Measured> {
        measure::gpu::run(self.stream, &self.on_gpu.config, &self.input, hits, clusters, self.earlier)
    }

    fn lap(&mut self, stage: &'static str) -> Result<()> {
        self.stream.lap(self.clock, stage)
    }
}
