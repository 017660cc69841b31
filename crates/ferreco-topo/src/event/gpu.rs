//! The events that go to the device together.

use ferreco_core::Invalid;
use ferreco_core::stamps::Stamps;
use ferreco_gpu::{Grid, Stream};

use super::{Event, in_cluster, missing, repeated};
use crate::config::parameters::Parameters;
use crate::detector::Detector;
use crate::detector::gpu::Tables;

/// The threads of a block that searches one event. The number changes no result.
const THREADS_PER_EVENT: u32 = 1024;
/// In a search, so many threads share the links of one cell, because a front is often too small to keep a block busy.
pub const THREADS_PER_CELL: u32 = 4;

/// Events that have passed every check, since a kernel cannot refuse one.
#[derive(Debug, Default)]
pub struct Batch<'a> {
    pub(crate) events: Vec<Event<'a>>,
    in_event: Stamps,
    in_cluster: Stamps,
}

impl<'a> Batch<'a> {
    /// Adds an event, unless it lists a cell twice or its given clusters do not fit it.
    pub fn push(&mut self, event: Event<'a>) -> Result<(), Invalid> {
        let stamp = event.hits.cell.map(|cells| stamp_once(&mut self.in_event, &event, cells, "cell")).transpose()?;
        let is_missing = |&cell: &u32| stamp.is_some_and(|stamp| self.in_event.on[cell as usize] != stamp);
        let given = event.given.unwrap_or_default().cells;
        for (cluster, cells) in (0..given.len()).map(|cluster| (cluster, given.row(cluster))) {
            if let Some(index) = cells.iter().position(is_missing) {
                return Err(in_cluster(cluster, missing(cells, index)));
            }
            stamp_once(&mut self.in_cluster, &event, cells, "cells").map_err(|invalid| in_cluster(cluster, invalid))?;
        }
        self.events.push(event);
        Ok(())
    }
}

/// Gives all the `cells` one fresh stamp, unless one of them comes twice.
fn stamp_once(stamps: &mut Stamps, event: &Event, cells: &[u32], column: &str) -> Result<u32, Invalid> {
    stamps.on.resize(event.detector.cells(), 0);
    let stamp = stamps.fresh(1);
    let is_repeated = cells.iter().any(|&cell| std::mem::replace(&mut stamps.on[cell as usize], stamp) == stamp);
    if is_repeated { Err(repeated(column, cells)) } else { Ok(stamp) }
}

/// A *run* of events that the device works on at once. All of them have given clusters, or none has.
///
/// Each hit has a *slot*: its index in the order of the events and then of their cells.
pub struct Run<'a> {
    pub stream: &'a Stream,
    pub detector: &'a Detector,
    pub tables: &'a Tables,
    pub params: Parameters,
    pub events: &'a [Event<'a>],
}

impl Run<'_> {
    pub fn is_given(&self) -> bool {
        self.events[0].given.is_some()
    }

    pub fn cells(&self) -> usize {
        self.detector.cells()
    }

    /// So many blocks for each event.
    pub fn each_event(&self, blocks: usize) -> Grid {
        Grid::blocks(self.events.len() * blocks, THREADS_PER_EVENT)
    }
}

/// The number of bits in the numbers below `bound`, which is all that a sort of them need look at.
pub fn bits_below(bound: usize) -> u32 {
    bound.next_power_of_two().ilog2()
}
