//! The units of length of tracker events and of the tracks found in them.

use ferreco::inspection::recorded_unit;
use ferreco::{Invalid, Result, Table};
use ferreco_track::LengthUnit;

/// No tracker reaches this radius in cm: the widest that are planned end near 2 m. All but vertex detectors pass it in mm.
const WIDEST_CM: f32 = 300.0;

#[derive(Clone, Copy)]
pub(crate) struct Units {
    pub events: LengthUnit,
    pub tracks: LengthUnit,
    /// Whether nothing says what they are, so that they are taken to be cm.
    is_assumed: bool,
}

impl Units {
    /// Each table has the unit that it records, else the `stated` one, else that of the other table.
    pub fn new(events: &Table, tracks: &Table, stated: Option<LengthUnit>) -> Result<Self> {
        let recorded = [recorded_unit(events)?, recorded_unit(tracks)?];
        if let (Some(stated), [Some(first), Some(second)]) = (stated, recorded)
            && first == second
            && first != stated
        {
            let problem = format_args!("and the tracks record lengths in {}, not {}", first.name(), stated.name());
            return Err(events.refusal(problem));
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
