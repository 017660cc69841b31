//! What the seeds of a whole run say about its assumptions, where each event has too few to say anything.

use std::cmp::Ordering;

use ferreco_track::{ENOUGH_SEEDS, Event};

use crate::{Argument, Error, Result};

/// The seeds of one particle may all be wrong together, so this many must measure the field: those of five particles.
const SEEDS_FOR_A_FIELD: usize = 4 * ENOUGH_SEEDS;

/// Sums over the events, which therefore do not depend on the batches or the threads.
#[derive(Clone, Copy, Debug, Default)]
pub struct SeedTally {
    /// Whether an event had enough seeds to be checked by itself.
    is_settled: bool,
    least_seeds: usize,
    seeds: usize,
    usable: usize,
    /// The seeds that show a lower field than was assumed, the same, and a higher one.
    lower: usize,
    same: usize,
    higher: usize,
}

impl SeedTally {
    /// Counts an event that has passed its own checks, by which `least_seeds` must leave a usable one.
    pub fn add(&mut self, event: &Event, assumes_field: bool, least_seeds: usize) {
        self.is_settled |= event.seeds.count() >= SEEDS_FOR_A_FIELD.max(least_seeds);
        if self.is_settled {
            return;
        }
        self.least_seeds = least_seeds;
        self.seeds += event.seeds.count();
        for verdict in event.field_verdicts() {
            self.usable += 1;
            match verdict.filter(|_| assumes_field) {
                Some(Ordering::Less) => self.lower += 1,
                Some(Ordering::Equal) => self.same += 1,
                Some(Ordering::Greater) => self.higher += 1,
                None => {}
            }
        }
    }

    pub fn has_seeds(self) -> bool {
        self.is_settled || self.seeds > 0
    }

    pub fn merge(&mut self, other: Self) {
        self.is_settled |= other.is_settled;
        self.least_seeds = self.least_seeds.max(other.least_seeds);
        self.seeds += other.seeds;
        self.usable += other.usable;
        self.lower += other.lower;
        self.same += other.same;
        self.higher += other.higher;
    }

    /// Refuses a run of small events by the rules for one large event.
    pub fn check(self) -> Result<()> {
        let Self { is_settled, least_seeds, seeds, usable, lower, same, higher } = self;
        let measuring = lower + same + higher;
        if is_settled {
            Ok(())
        } else if seeds > 0 && seeds >= least_seeds && usable == 0 {
            let problem =
                format_args!("all {seeds} seeds of the events are of other steps (`see_algo`) or have failed");
            Err(Error::usage(problem).advise("to use every step", Argument::key("seed_algos", "[]")))
        } else if measuring >= SEEDS_FOR_A_FIELD && 4 * lower.max(higher) > 3 * measuring {
            let problem = format_args!(
                "{} of the events' {measuring} seeds bend as in another field than `field_tesla` was taken to be",
                lower.max(higher)
            );
            Err(Error::usage(problem).advise("", Argument::key("field_tesla", "TESLA")))
        } else {
            Ok(())
        }
    }
}
