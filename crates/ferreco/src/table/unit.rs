use ferreco_core::EnergyUnit;

use super::Table;
use crate::{Error, Result};

/// Where the metadata of a cell table, or of a result, records the unit of its energies.
pub const ENERGY_UNIT_KEY: &str = "ferreco.energy_unit";

impl Table {
    /// The energy unit that the user `stated` or that this table records, else the `preset`'s. It is never guessed.
    pub fn energy_unit(&self, stated: Option<EnergyUnit>, preset: Option<EnergyUnit>) -> Result<EnergyUnit> {
        let known = |name: &String| {
            let problem = || format!("the cell table's `{ENERGY_UNIT_KEY}` is `{name}`, which is neither MeV nor GeV");
            EnergyUnit::named(name).ok_or_else(|| Error::usage(problem()))
        };
        let recorded = self.batch.schema_ref().metadata().get(ENERGY_UNIT_KEY).map(known).transpose()?;
        match (stated, recorded) {
            (Some(stated), Some(recorded)) if stated != recorded => Err(Error::usage(format_args!(
                "the energy unit is given as {}, but the cell table records {}",
                stated.name(),
                recorded.name()
            ))),
            _ => stated.or(recorded).or(preset).ok_or_else(|| {
                Error::usage("the cell table records no energy unit; give --energy-unit MeV or --energy-unit GeV")
            }),
        }
    }
}
