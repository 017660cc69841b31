//! The units of length of tracker events and of the tracks found in them.

use ferreco::{Invalid, Result, Table};
use ferreco_track::LengthUnit;

/// No tracker reaches this radius in cm: the widest that are planned end near 2 m. All but vertex detectors pass it in mm.
const WIDEST_CM: f32 = 300.0;

pub(crate) fn recorded_length_unit(table: &Table) -> Result<Option<LengthUnit>> {
    let metadata = table.batch.schema_ref().metadata();
    Ok(metadata
        .get("ferreco.length_unit")
        .or(metadata.get("length_unit"))
        .map(|text| if text == "mm" { LengthUnit::Mm } else { LengthUnit::Cm }))
}

pub(crate) fn cm_in(unit: LengthUnit) -> f64 {
    if unit == LengthUnit::Mm { 0.1 } else { 1.0 }
}
pub fn name_of(unit: LengthUnit) -> &'static str {
    if unit == LengthUnit::Mm { "mm" } else { "cm" }
}

#[derive(Clone, Copy)]
pub(crate) struct Units {
    pub events: LengthUnit,
    pub tracks: LengthUnit,
    /// Whether nothing says what they are, so that they are taken to be cm.
    is_assumed: bool,
}

impl Units {
    /// Each table has the unit that it records, else that of the other table. A `stated` one holds for both.
    pub fn new(events: &Table, tracks: &Table, stated: Option<LengthUnit>) -> Result<Self> {
        let recorded = [recorded_length_unit(events)?, recorded_length_unit(tracks)?];
        for (table, recorded) in [events, tracks].into_iter().zip(recorded) {
            if let Some((recorded, stated)) = recorded.zip(stated).filter(|(recorded, stated)| recorded != stated) {
                return Err(table.refusal(format_args!(
                    "records lengths in {}, not {}",
                    name_of(recorded),
                    name_of(stated)
                )));
            }
        }
        let known = stated.or(recorded[0]).or(recorded[1]);
        let [events, tracks] = recorded.map(|unit| unit.or(known).unwrap_or(LengthUnit::Cm));
        Ok(Self { events, tracks, is_assumed: known.is_none() })
    }

    /// Refuses hits that cannot be in cm, if that is only assumed. `name` is that of the column `x`.
    pub fn check_hits(self, name: &str, x: &[f32]) -> Result<(), Invalid> {
        let is_plausible = |x: f32| !(self.is_assumed && x.is_finite() && x.abs() > WIDEST_CM);
        Invalid::check_each(name, x, is_plausible, "is too far out to be in cm; state the unit of length")
    }
}
