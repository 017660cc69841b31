//! The simulated truth of calorimeter events: the particles, and what each left in the hits.

mod contributions;
mod digitised;
mod particles;

pub(crate) use contributions::has_contributions;
pub use contributions::{ContributionColumns, Contributions};
pub use digitised::SharedCells;
pub use particles::{Particle, ParticleColumns, Species};
use serde::{Deserialize, Serialize};

use crate::cells::hit_names::prefixes;
use crate::{Invalid, Result, Table};

/// Where EDM4hep's files have their truth.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct TruthOptions {
    /// The collection of particles.
    pub particles: String,
    /// The collections of simulated hits, if those that were clustered are digitised ones.
    pub sim_hits: Vec<String>,
}

impl Default for TruthOptions {
    fn default() -> Self {
        Self { particles: "MCParticles".to_owned(), sim_hits: Vec::new() }
    }
}

/// The names that a member of a collection may have.
fn names(collection: &str, member: &str) -> Vec<String> {
    let unnamed = collection.is_empty().then(|| "hits.".to_owned());
    prefixes(collection).into_iter().chain(unnamed).map(|prefix| prefix + member).collect()
}

/// The name under which unpacked `events` have a member of a collection, if they do.
fn find(events: &Table, collection: &str, member: &str) -> Option<String> {
    names(collection, member).into_iter().find(|name| events.has(name))
}

/// The same, or else the usual name, so that reading it gives the error.
fn name(events: &Table, collection: &str, member: &str) -> String {
    let usual = names(collection, member).swap_remove(0);
    find(events, collection, member).unwrap_or(usual)
}

fn check_energies(name: &str, energies: &[f32]) -> Result<(), Invalid> {
    Invalid::check_each(name, energies, |energy| energy.is_finite() && energy >= 0.0, "is not an energy of 0 or more")
}
