//! Times an algorithm from input arrays in memory to result arrays in memory.

use std::time::{Duration, Instant};

use arrow_array::RecordBatch;
use cpu_time::ProcessTime;
use rayon::prelude::*;

use crate::job::Source;
use crate::{Algorithm, Device, Error, Events, Job, Result, StageClock, Table, reconstruct};
use ferreco_io::files;

const LEAST_PASSES: usize = 5;
const LEAST_TIME: Duration = Duration::from_millis(700);

/// The median pass over the events.
#[derive(Clone, Debug)]
pub struct Timing {
    /// The number of events in a pass.
    pub events: u64,
    /// The number of threads.
    pub threads: usize,
    /// The wall time for each event.
    pub ms_per_event: f64,
    /// The processor time of all threads for each event.
    pub cpu_ms_per_event: f64,
    /// The wall time of each stage. They come from passes of their own, because reading the clock takes time too.
    pub stages: Vec<(&'static str, f64)>,
    /// The same for each kernel of a GPU that has the device to itself, the slowest first.
    pub kernels: Vec<(&'static str, f64)>,
    /// The number of events in the largest batch.
    pub batch_events: usize,
}

impl Job {
    /// Loads all the events, and times several passes over them. `copies` of them make a short sample a long stream.
    pub fn bench(&self, algorithm: &dyn Algorithm, copies: usize) -> Result<Timing> {
        let job = self.for_algorithm(algorithm);
        let mut source = Source::new(&job, &algorithm.inputs())?;
        let events = source.remaining() * copies as u64;
        if events == 0 {
            return Err(Error::usage("there are no events to time"));
        }
        let pool = self.thread_pool()?;
        pool.install(|| {
            let mut batches = Vec::new();
            while let Some(pending) = source.next()? {
                batches.extend(pending.load()?);
            }
            if copies > 1 {
                batches = job.copied(&batches, copies)?;
            }
            let per_event = |time: Duration| 1e3 * time.as_secs_f64() / events as f64;
            let total = median_pass(algorithm, &mut batches, StageClock::default)?;
            let Pass { wall: clocked, stages, .. } = median_pass(algorithm, &mut batches, StageClock::started)?;
            // On several threads the stages add up to more than the wall time, so each gets its share of it.
            let scale = clocked.div_duration_f64(stages.iter().map(|(_, time)| *time).sum()).min(1.0);
            let stages = stages.into_iter().map(|(name, time)| (name, scale * per_event(time))).collect();
            let kernels = self.time_kernels(algorithm, &mut batches)?;
            Ok(Timing {
                events,
                threads: pool.current_num_threads(),
                ms_per_event: per_event(total.wall),
                cpu_ms_per_event: per_event(total.cpu),
                stages,
                kernels: kernels.into_iter().map(|(name, time)| (name, per_event(time))).collect(),
                batch_events: batches.iter().map(|events| events.table.rows()).max().unwrap_or_default(),
            })
        })
    }

    fn time_kernels(&self, algorithm: &dyn Algorithm, batches: &mut [Events]) -> Result<Stages> {
        let Device::Gpu(gpu) = &self.device else { return Ok(Stages::new()) };
        let pass = || {
            batches.iter_mut().try_for_each(|events| {
                events.clock = StageClock::default();
                reconstruct(algorithm, events).map(drop)
            })
        };
        let mut kernels = gpu.time_kernels(pass)?.stages().to_vec();
        kernels.sort_by_key(|&(_, time)| std::cmp::Reverse(time));
        Ok(kernels)
    }

    fn copied(&self, batches: &[Events], copies: usize) -> Result<Vec<Events>> {
        let join = |table: fn(&Events) -> Option<&Table>| {
            let parts =
                Vec::from_iter((0..copies).flat_map(|_| batches).filter_map(table).map(|table| table.batch.clone()));
            let schema = parts.first().map(RecordBatch::schema);
            schema.map(|schema| files::join(&self.inputs[0], schema, parts)).transpose()
        };
        self.batches(join(|events| Some(&events.table))?.as_slice(), join(|events| events.earlier.as_ref())?.as_ref())
    }
}

type Stages = Vec<(&'static str, Duration)>;

struct Pass {
    wall: Duration,
    cpu: Duration,
    stages: Stages,
}

fn median_pass(algorithm: &dyn Algorithm, batches: &mut [Events], clock: fn() -> StageClock) -> Result<Pass> {
    let mut passes = Vec::new();
    let start = Instant::now();
    while passes.len() < LEAST_PASSES || start.elapsed() < LEAST_TIME {
        let (start, cpu_start) = (Instant::now(), ProcessTime::now());
        batches.par_iter_mut().try_for_each(|events| {
            events.clock = clock();
            reconstruct(algorithm, events).map(drop)
        })?;
        let (wall, cpu) = (start.elapsed(), cpu_start.elapsed());
        let mut total = StageClock::default();
        batches.iter().flat_map(|events| events.clock.stages()).for_each(|&(stage, time)| total.charge(stage, time));
        passes.push(Pass { wall, cpu, stages: total.stages().to_vec() });
    }
    passes.sort_by_key(|pass| pass.wall);
    Ok(passes.swap_remove(passes.len() / 2))
}
