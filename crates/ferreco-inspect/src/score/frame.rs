//! What scoring needs to know of the detector: the units, the field and the beam spot.

use ferreco::inspection::{FIELD, Input, check_field, nominal_field, one_in_each_row, recorded_field};
use ferreco::{Result, Settings, Table};
use ferreco_core::GEV_PER_TESLA_CM;
use ferreco_track::{Config, Event, LengthUnit};

use super::{Cuts, Definitions};
use crate::units::Units;

const BEAM_SPOT: [&str; 3] = ["bsp_x", "bsp_y", "bsp_z"];

pub(super) struct Frame {
    pub units: Units,
    /// The transverse momentum of a unit charge that turns clockwise on a radius of 1 cm, if the field is known.
    pub gev_per_cm: Option<f64>,
    /// Each event's, in cm.
    pub beam_spots: Vec<[f64; 3]>,
}

impl Frame {
    pub fn new(events: &Table, tracks: &Table, cuts: &Cuts, definitions: Definitions) -> Result<Self> {
        let units = Units::new(events, tracks, cuts.length_unit)?;
        let configuration = Settings::recorded(tracks.batch.schema_ref())?;
        let field = match cuts.field_tesla.or(configuration.get(FIELD)?).or(nominal_field(tracks)) {
            Some(field) => Some(field),
            None => recorded_field(tracks)?.or(recorded_field(events)?),
        };
        let field = match field {
            None if definitions == Definitions::Cms => Some(cms_field(events)?),
            known => known,
        };
        let configured: [f64; 3] = configuration.get("beam_spot")?.unwrap_or_default();
        let unit_of_keys = configuration.get("length_unit")?.unwrap_or(LengthUnit::Cm);
        let mut beam_spots = vec![configured.map(|length| length / unit_of_keys.per_cm()); events.rows()];
        for (axis, name) in BEAM_SPOT.into_iter().enumerate().filter(|(_, name)| events.has(name)) {
            for (spot, length) in beam_spots.iter_mut().zip(one_in_each_row::<f64>(events, name)?) {
                spot[axis] = length / units.events.per_cm();
            }
        }
        Ok(Self { units, gev_per_cm: field.map(|field| field * GEV_PER_TESLA_CM), beam_spots })
    }
}

/// CMS's field, for its events with tracks that come with none. Events whose seeds contradict it are refused.
fn cms_field(events: &Table) -> Result<f64> {
    let config = Config { seed_algos: Vec::new(), ..Config::default() };
    // Scoring needs few of the seeds' columns, so it is no fault if the rest are absent or bad.
    let Ok(input) = Input::new(events) else { return Ok(config.field_tesla) };
    for row in 0..events.rows() {
        if let Ok(event) = input.row(row).and_then(|columns| Event::new(columns, &config)) {
            check_field(&event, config.field_tesla).map_err(|mut fault| {
                fault.problem += ", since the tracks record none; state the field";
                events.blame_event(row, fault)
            })?;
        }
    }
    Ok(config.field_tesla)
}
