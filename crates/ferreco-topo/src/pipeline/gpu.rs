//! The driver for a GPU.

use std::sync::Arc;

use ferreco_core::StageClock;
use ferreco_gpu::{Buffer, Error, Gpu, Result, Stream};

use super::{Driver, reconstruct};
use crate::clusters::Clusters;
use crate::detector::Detector;
use crate::detector::gpu::Tables;
use crate::event::Event;
use crate::event::gpu::{Batch, Run};
use crate::moments::gpu::RunMoments;
use crate::moments::rules::values::ET;
use crate::protoclusters::gpu::{MemberIndexOnDevice, RunClustersOnDevice, Sorted, index_members, sort};
use crate::significance::gpu::RunCellsOnDevice;
use crate::{given, grow, isolation, maxima, moments, output, significance, split};

/// No more events go at once than have this many cells, so that an event and a cell fit 32 bits together.
const MOST_CELLS: usize = 1 << 29;

/// A GPU that holds a [`Detector`]'s tables.
pub struct OnGpu {
    gpu: Gpu,
    tables: Tables,
    identity: Arc<()>,
}

impl OnGpu {
    /// Sends the tables.
    pub fn new(gpu: &Gpu, detector: &Detector) -> Result<Self> {
        Ok(Self { gpu: gpu.clone(), tables: Tables::new(gpu, detector)?, identity: detector.identity.clone() })
    }

    /// Appends the clusters of a batch, unless one of its events belongs to another detector than was sent.
    #[allow(unsafe_code)]
    pub fn run(&self, batch: &Batch, result: &mut Clusters, clock: &mut StageClock) -> Result<()> {
        // Kernels do not check their indices.
        if !batch.events.iter().all(|event| Arc::ptr_eq(&event.detector.identity, &self.identity)) {
            return Err(Error::Failed("an event was checked against another detector".to_owned()));
        }
        let Some(Event { detector, .. }) = batch.events.first() else { return Ok(()) };
        let alike = batch.events.chunk_by(|a, b| a.given.is_some() == b.given.is_some());
        alike.flat_map(|events| events.chunks((MOST_CELLS / detector.cells().max(1)).max(1))).try_for_each(|events| {
            let entries = events.iter().map(Event::most_entries).sum();
            result.check_capacity(entries).map_err(|fault| Error::Failed(fault.to_string()))?;
            let run_part = |stream: &Stream, part: std::ops::Range<usize>| {
                let run =
                    Run { stream, detector, tables: &self.tables, params: detector.params, events: &events[part] };
                reconstruct::<GpuDriver>(detector, (run, result, clock))
            };
            // SAFETY: the kernels index by what was checked against this very detector, or by what earlier kernels counted.
            unsafe { self.gpu.run(events.len(), run_part) }
        })
    }
}

struct GpuDriver<'a> {
    run: Run<'a>,
    cells: RunCellsOnDevice,
    grown: Option<Sorted>,
    result: &'a mut Clusters,
    clock: &'a mut StageClock,
}

impl GpuDriver<'_> {
    /// Charges the time so far to a stage, and hands its outcome on.
    fn lap<T>(&mut self, stage: &'static str, outcome: T) -> Result<T> {
        self.run.stream.lap(self.clock, stage).map(|()| outcome)
    }
}

impl<'a> Driver for GpuDriver<'a> {
    type Input = (Run<'a>, &'a mut Clusters, &'a mut StageClock);
    type Clusters = RunClustersOnDevice;
    type Maxima = (Buffer<u32>, MemberIndexOnDevice);
    type Moments = (RunMoments, Sorted);
    type Error = Error;

    fn significance((run, result, clock): Self::Input) -> Result<Self> {
        let hits = significance::gpu::upload(&run)?;
        run.stream.lap(clock, "upload")?;
        let cells = significance::gpu::lay_out(&run, hits)?;
        run.stream.lap(clock, "significance")?;
        Ok(Self { run, cells, grown: None, result, clock })
    }

    fn take_given(&mut self) -> Result<Option<Self::Clusters>> {
        self.run.is_given().then(|| self.lap("grow", given::gpu::take(&self.run, &self.cells)?)).transpose()
    }

    fn grow(&mut self) -> Result<Self::Clusters> {
        self.lap("grow", grow::gpu::grow(&self.run, &self.cells)?)
    }

    fn keep_grown(&mut self, clusters: &Self::Clusters) -> Result<()> {
        let et = grow::gpu::et(&self.run, clusters)?;
        self.grown = Some(sort(&self.run, clusters, &et)?);
        self.lap("grow", ())
    }

    fn maxima(&mut self, clusters: &Self::Clusters) -> Result<Self::Maxima> {
        let index = index_members(&self.run, &self.cells, clusters)?;
        self.lap("maxima", (maxima::gpu::find(&self.run, clusters, &index)?, index))
    }

    fn split(&mut self, parents: Self::Clusters, (maxima, index): Self::Maxima) -> Result<Self::Clusters> {
        self.lap("split", split::gpu::split(&self.run, &parents, &index, &maxima)?)
    }

    fn moments(&mut self, clusters: Self::Clusters) -> Result<Self::Moments> {
        let moments = moments::gpu::compute(&self.run, &clusters)?;
        let sorted = sort(&self.run, &clusters, &moments.row(ET))?;
        self.lap("moments", (moments, sorted))
    }

    fn isolation(&mut self, (moments, sorted): &Self::Moments) -> Result<()> {
        isolation::gpu::compute(&self.run, &self.cells, sorted, moments)?;
        self.lap("isolation", ())
    }

    fn output(self, (moments, sorted): Self::Moments) -> Result<()> {
        output::gpu::download(&self.run, &self.cells, self.grown.as_ref(), &sorted, &moments, self.result)?;
        self.clock.lap("download");
        Ok(())
    }
}
