//! The events that go to the device together.

use ferreco_core::Invalid;

use crate::Event;
use crate::event::{in_cluster, missing, repeated};

/// Events that have passed every check, since a kernel cannot refuse one.
#[derive(Debug, Default)]
pub struct Batch<'a> {
    pub(super) events: Vec<Event<'a>>,
    /// By cell: the last event that had it, and the last given cluster, each counted from 1.
    last_event: Vec<u64>,
    last_cluster: Vec<u64>,
    counted: u64,
}

impl<'a> Batch<'a> {
    /// Adds an event, unless it lists a cell twice or its given clusters do not fit it.
    pub fn push(&mut self, event: Event<'a>) -> Result<(), Invalid> {
        let this_event = event
            .hits
            .cell
            .map(|cells| mark(&mut self.last_event, &mut self.counted, &event, cells, "cell"))
            .transpose()?;
        let given = event.given.unwrap_or_default().cells;
        for (cluster, cells) in (0..given.len()).map(|cluster| (cluster, given.row(cluster))) {
            let is_missing =
                |&cell: &u32| this_event.is_some_and(|this_event| self.last_event[cell as usize] != this_event);
            if let Some(index) = cells.iter().position(is_missing) {
                return Err(in_cluster(cluster, missing(cells, index)));
            }
            mark(&mut self.last_cluster, &mut self.counted, &event, cells, "cells")
                .map_err(|invalid| in_cluster(cluster, invalid))?;
        }
        self.events.push(event);
        Ok(())
    }
}

/// Gives the `cells` a new number, unless one of them comes twice.
fn mark(marks: &mut Vec<u64>, counted: &mut u64, event: &Event, cells: &[u32], column: &str) -> Result<u64, Invalid> {
    marks.resize(event.detector.cells(), 0);
    *counted += 1;
    let is_repeated = cells.iter().any(|&cell| std::mem::replace(&mut marks[cell as usize], *counted) == *counted);
    if is_repeated { Err(repeated(column, cells)) } else { Ok(*counted) }
}
