//! The order of the `fit` selection's steps, for both devices, and the fit of the other selections' tracks.
//!
//! A driver first makes the [measurements](crate::measurements) and sorts them into [bins](crate::bins). Then each
//! *round* starts some candidates, follows them and accepts the best, so that later rounds can leave out their hits.
//! The functions below are the kinds of round, and the end. The [pipeline](crate::pipeline) calls them in order.

pub mod cpu;
#[cfg(feature = "gpu")]
pub mod gpu;
#[cfg(test)]
mod tests;

use crate::duplicates::rules::{LEADING_SEEDS, OTHER_SEEDS};
use crate::fit_model::FitDetector;
use crate::follow::rules::{INWARD_LEG, OUTWARD_LEG};
use crate::seeding::PassKind;

/// What a device does in each step. The first three start a round, and the next three work on its candidates.
trait Steps {
    type Error;
    type Triplets: ?Sized;

    fn start_seeds(&mut self, round: u32) -> Result<(), Self::Error>;
    fn start_pass(&mut self, pass: PassKind) -> Result<(), Self::Error>;
    fn start_triplets(&mut self, triplets: &Self::Triplets) -> Result<(), Self::Error>;
    fn follow(&mut self, leg: u32) -> Result<(), Self::Error>;
    /// Classifies them, and accepts those that do not share too many hits.
    fn accept(&mut self) -> Result<(), Self::Error>;
    /// Takes those accepted since it was last called on their kinked leg, and marks the hits that they gain as used.
    fn follow_kinked(&mut self) -> Result<(), Self::Error>;
    /// Lists the accepted candidates of all rounds, in the order in which they were started. The rest work on that list.
    fn gather_accepted(&mut self) -> Result<(), Self::Error>;
    fn add_overlaps(&mut self) -> Result<(), Self::Error>;
    /// Orders them from the best down.
    fn rank_accepted(&mut self) -> Result<(), Self::Error>;
    fn final_fit(&mut self) -> Result<(), Self::Error>;
    /// Decides which are kept after their parameters are compared.
    fn compare(&mut self) -> Result<(), Self::Error>;
    /// Books the time since the last lap under this name, for `ferreco bench`.
    fn lap(&mut self, stage: &'static str) -> Result<(), Self::Error>;
    fn detector(&self) -> &FitDetector;
}

fn find_seeded<D: Steps>(driver: &mut D) -> Result<(), D::Error> {
    driver.lap("points")?;
    for round in [LEADING_SEEDS, OTHER_SEEDS] {
        driver.start_seeds(round)?;
        driver.follow(OUTWARD_LEG)?;
        driver.lap("seeded tracks")?;
        driver.accept()?;
        driver.lap("cleaning by hits")?;
    }
    driver.follow_kinked()?;
    driver.lap("kinked tracks")
}

fn find_from_hits<D: Steps>(driver: &mut D, pass: PassKind) -> Result<(), D::Error> {
    let is_prompt = matches!(pass, PassKind::Prompt | PassKind::SecondPrompt);
    driver.start_pass(pass)?;
    driver.lap(if is_prompt { "prompt seeds" } else { "displaced seeds" })?;
    follow_seedless(driver, if is_prompt { "prompt tracks" } else { "displaced tracks" })
}

fn find_from_triplets<D: Steps>(driver: &mut D, triplets: &D::Triplets) -> Result<(), D::Error> {
    driver.start_triplets(triplets)?;
    driver.lap("triplet fits")?;
    follow_seedless(driver, "seedless tracks")
}

fn follow_seedless<D: Steps>(driver: &mut D, stage: &'static str) -> Result<(), D::Error> {
    driver.follow(OUTWARD_LEG)?;
    // Among stacks alone, a track's first mini-doublet starts a triplet of its own.
    if driver.detector().has_single_sensors {
        driver.follow(INWARD_LEG)?;
    }
    driver.lap(stage)?;
    driver.accept()?;
    driver.lap("cleaning by hits")?;
    driver.follow_kinked()?;
    driver.lap("kinked tracks")
}

fn finish<D: Steps>(driver: &mut D) -> Result<(), D::Error> {
    driver.gather_accepted()?;
    // CMS's kinds of track count layers by their pairs, so among stacks alone a layer gives one.
    if driver.detector().has_single_sensors {
        driver.add_overlaps()?;
        driver.lap("overlaps")?;
    }
    driver.rank_accepted()?;
    driver.lap("cleaning by hits")?;
    driver.final_fit()?;
    driver.lap("fit")?;
    driver.compare()?;
    driver.lap("cleaning by parameters")
}
