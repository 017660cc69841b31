//! Every thread takes a batch, decodes it and works on it; the results leave in the order of the batches.
//!
//! It is our own so that a run reports its earliest error on any number of threads, and works on the job's pool alone.

use std::collections::BTreeMap;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};

use super::{Progress, Source};
use crate::{Error, Events, Result};

/// How many batches for each thread may be ahead of the earliest unfinished one. This bounds the memory.
const LEAD: usize = 8;

struct Queue<'a, T> {
    source: Source<'a>,
    taken: usize,
    collected: usize,
    /// The results of the batches that wait for an earlier one, with their numbers of events.
    finished: BTreeMap<usize, (Vec<Result<T>>, usize)>,
    events_done: u64,
    stopped: bool,
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// `collect` sees one result at a time, and may leave a chore that its thread then does alongside the others.
/// Faults also leave in order, so the error is that of the earliest bad event on any number of threads.
pub(super) fn run<T: Send, C>(
    pool: &rayon::ThreadPool,
    source: Source,
    work: impl Fn(&mut Events) -> Result<T> + Sync,
    collect: impl FnMut(T) -> Result<Option<C>> + Send,
    do_chore: impl Fn(C) -> Result<()> + Sync,
    progress: Progress,
) -> Result<()> {
    let total = source.remaining();
    let lead = LEAD * pool.current_num_threads();
    let finished = BTreeMap::new();
    let queue = Mutex::new(Queue { source, taken: 0, collected: 0, finished, events_done: 0, stopped: false });
    let moved_on = Condvar::new();
    let collect = Mutex::new(collect);

    let take = || {
        let too_far_ahead = |queue: &mut Queue<T>| !queue.stopped && queue.taken >= queue.collected + lead;
        let mut queue = moved_on.wait_while(lock(&queue), too_far_ahead).unwrap_or_else(PoisonError::into_inner);
        let pending = if queue.stopped { None } else { queue.source.next().transpose() }?;
        queue.taken += 1;
        Some((queue.taken - 1, pending))
    };
    // Only one thread can find the next result, and no other does until that thread has counted it.
    let next_in_order = || {
        let queue = &mut *lock(&queue);
        queue.finished.remove(&queue.collected)
    };
    let worker = || {
        while let Some((number, pending)) = take() {
            let outcome = match pending {
                Ok(pending) => {
                    let events = pending.rows();
                    (pending.apply(&work), events)
                }
                Err(error) => (vec![Err(error)], 0),
            };
            lock(&queue).finished.insert(number, outcome);
            while let Some((results, events)) = next_in_order() {
                let chores = results.into_iter().map(|result| lock(&collect)(result?)).collect::<Result<Vec<_>>>()?;
                let events_done = {
                    let mut queue = lock(&queue);
                    queue.collected += 1;
                    queue.events_done += events as u64;
                    queue.events_done
                };
                moved_on.notify_all();
                if progress(events_done, total).is_break() {
                    return Err(Error::Interrupted);
                }
                chores.into_iter().flatten().try_for_each(&do_chore)?;
            }
        }
        Ok(())
    };
    let outcomes = pool.broadcast(|_| {
        let outcome = catch_unwind(AssertUnwindSafe(worker));
        if !matches!(outcome, Ok(Ok(()))) {
            lock(&queue).stopped = true;
            moved_on.notify_all();
        }
        outcome.unwrap_or_else(|panic| resume_unwind(panic))
    });
    outcomes.into_iter().collect()
}
