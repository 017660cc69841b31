//! The batches of a job, across its files.

use std::collections::VecDeque;
use std::ops::Range;
use std::path::Path;

use super::Job;
use super::pending::{Pending, Piece};
use crate::tracks::layouts;
use crate::{Error, Result};
use ferreco_io::files::{self, BatchSize, Batches, Columns, Stamp, TableFile};
use ferreco_io::labels::{labels_in, with_labels};

/// A piece may keep its file open until it is decoded. This is half of what Linux allows a process by default.
const PIECES_OF_ALL_THREADS: usize = 512;

/// Hands out the batches of a job in order: at least one, so that even a run without events has columns to write.
pub(crate) struct Source<'a> {
    job: &'a Job,
    columns: Vec<&'a str>,
    unopened: VecDeque<(&'a Path, Stamp, Range<u64>)>,
    /// The first of those is kept open, because opening some formats takes a pass over the file.
    opened: Option<Box<dyn TableFile>>,
    current: Option<Batches>,
    earlier: Option<Batches>,
    pub labels: [bool; 3],
    events: Range<u64>,
    size: BatchSize,
}

impl Job {
    fn open(&self, path: &Path, columns: &[&str]) -> Result<Box<dyn TableFile>> {
        layouts::open_events(path, columns, &self.renames, self.planes.as_ref())
    }
}

impl<'a> Source<'a> {
    /// Looks at every file first, so that a missing one stops the run before any work is done.
    pub fn new(job: &'a Job, columns: &[&'a str]) -> Result<Self> {
        let first = job.inputs.first().ok_or_else(|| Error::usage("no files of events were given"))?;
        let wanted = job.events.clone().unwrap_or(0..u64::MAX);
        let mut unopened = VecDeque::new();
        let mut labels = job.labels;
        let mut total = 0u64;
        let read = with_labels(columns);
        let mut opened = None;
        for path in &job.inputs {
            let stamp = Stamp::of(path);
            let file = job.open(path, &read)?;
            let schema = file.schema();
            let has = labels_in(&schema, &job.renames);
            labels = std::array::from_fn(|label| labels[label] | has[label]);
            let within = |event: u64| event.saturating_sub(total).min(file.rows());
            let rows = within(wanted.start)..within(wanted.end);
            total = total.saturating_add(file.rows());
            if !rows.is_empty() {
                unopened.push_back((path.as_path(), stamp, rows));
                opened.get_or_insert(file);
            }
        }
        if wanted.start > 0 && wanted.start >= total {
            return Err(Error::usage(format_args!("there is no event {}: the input has {total}", wanted.start)));
        }
        if unopened.is_empty() {
            unopened.push_back((first, Stamp::of(first), 0..0));
        }
        let events = wanted.start..wanted.end.clamp(wanted.start, total);
        let size = job.batch_size(events.end - events.start)?;
        let earlier = job.earlier.as_deref().map(|path| {
            let rows = match files::open(path)?.rows() {
                rows if rows == total => events.clone(),
                rows if files::recorded_events(path)?.as_ref() == Some(&events) => 0..rows,
                rows => return Err(Error::file(path, format_args!("has {rows} rows, but there are {total} events"))),
            };
            Batches::new(files::open(path)?, path, Columns::All, &job.renames, rows, size)
        });
        Ok(Self {
            job,
            columns: read,
            unopened,
            opened,
            current: None,
            earlier: earlier.transpose()?,
            labels,
            events,
            size,
        })
    }

    /// The number of events that have not been handed out.
    pub fn remaining(&self) -> u64 {
        self.events.end - self.events.start
    }

    pub fn next(&mut self) -> Result<Option<Pending>> {
        let Some(first) = self.batches()?.map(Batches::next_batch).transpose()? else { return Ok(None) };
        let mut pieces = vec![self.piece(first)?];
        let sequel = if self.size.joins() { self.fill(&mut pieces) } else { Ok(()) };
        Ok(Some(Pending { pieces, sequel }))
    }

    /// Adds the events of further files to a batch that is not full.
    fn fill(&mut self, pieces: &mut Vec<Piece>) -> Result<()> {
        // A part of a whole batch, since the files may differ in the size of their events.
        let part = |rows: usize, batches: &Batches| rows as f64 / batches.batch_rows() as f64;
        let mut room = self.current.as_ref().map_or(0.0, |batches| 1.0 - part(pieces[0].events.rows(), batches));
        let most_pieces = PIECES_OF_ALL_THREADS / self.job.thread_count();
        while room > 0.0 && pieces.len() < most_pieces {
            let Some(batches) = self.batches()? else { break };
            let rows = (room * batches.batch_rows() as f64).round() as usize;
            if rows == 0 {
                break;
            }
            let events = batches.at_most(rows)?;
            room -= part(events.rows(), batches);
            pieces.push(self.piece(events)?);
        }
        Ok(())
    }

    /// The file that has the next events, if any are left.
    fn batches(&mut self) -> Result<Option<&mut Batches>> {
        self.current.take_if(|batches| batches.is_finished());
        if self.current.is_none()
            && let Some((path, stamp, rows)) = self.unopened.pop_front()
        {
            let file = self.opened.take().map_or_else(|| self.job.open(path, &self.columns), Ok);
            let file = stamp.check().and(file)?;
            let columns = Columns::Named(&self.columns);
            self.current = Some(Batches::new(file, path, columns, &self.job.renames, rows, self.size)?);
        }
        Ok(self.current.as_mut())
    }

    fn piece(&mut self, events: files::Ticket) -> Result<Piece> {
        let earlier = self.earlier.as_mut().map(|batches| batches.exactly(events.rows())).transpose()?;
        let first_event = self.job.first_event + self.events.start;
        self.events.start += events.rows() as u64;
        Ok(Piece { events, earlier, first_event, labels: self.labels, skip_bad_events: self.job.skip_bad_events })
    }
}
