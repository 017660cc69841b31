//! What a run assumes of its tracker, and the checks of events against that.

use ferreco_track::{
    Columns, Config, ENOUGH_SEEDS, Event, Fitted, LengthUnit, beam_of_tracks, excess_track_scatter, lie_on_no_helices,
};

use super::Assumption;
use super::field::FIELD_MAP;
use super::records::{bad_record, record};
use crate::seed_tally::SeedTally;
use crate::{Argument, Invalid, Result, Table};

/// The key of the magnetic field.
pub const FIELD: &str = Assumption::Field.key();
/// Who has chosen the steps knows that a small event may have seeds of others only, as a displaced particle gives.
const SEEDS_OF_A_LARGE_EVENT: usize = 32;

/// The field that a table of sensors or events records.
pub fn recorded_field(table: &Table) -> Result<Option<f64>> {
    record(table, FIELD, |text| text.parse().ok(), "which is not a number")
}

/// What the user did not state, and each event is therefore checked against.
pub struct Assumed {
    /// The nominal field, unless one is stated.
    pub field: Option<f64>,
    /// Whether the field is a map that the table of sensors records.
    pub has_recorded_map: bool,
    /// Whether `beam_spot` is the origin for want of another.
    pub beam_spot: bool,
    /// The keys about the pixel detector that have CMS's values in another tracker. Only given seeds need them.
    pub pixels: Vec<Assumption>,
    /// Whether `seed_algos` has its default.
    pub steps: bool,
    /// Whether the sensors are taken to be all the material there is.
    pub no_passive_material: bool,
    /// For the summary of any run.
    pub summary: Vec<String>,
}

impl Assumed {
    /// For the summary of a run whose events have seeds.
    pub fn summary_with_seeds(&self) -> Option<String> {
        let keys = Vec::from_iter(self.pixels.iter().map(|assumption| assumption.key()));
        (!keys.is_empty()).then(|| format!("CMS's {}", keys.join(" and ")))
    }

    /// So many seeds must leave a usable one.
    fn least_seeds(&self) -> usize {
        if self.steps { ENOUGH_SEEDS } else { SEEDS_OF_A_LARGE_EVENT }
    }

    /// Whether some events record that their field is uniform, and nothing stated overrules that. Refuses those that
    /// record another field than the tracker's.
    pub fn is_uniform_in(&self, events: &Table) -> Result<bool> {
        let Some(field) = self.field else { return Ok(false) };
        let Some(recorded) = recorded_field(events)? else { return Ok(false) };
        let of_tracker = if self.has_recorded_map {
            format!("records a `{FIELD_MAP}`")
        } else if (recorded - field).abs() <= 1e-3 * field.abs() {
            return Ok(true);
        } else {
            format!("has {field}")
        };
        let error = bad_record(events, FIELD, &format!("but the tracker {of_tracker}"));
        Err(error
            .advise("to settle it", Argument::key(FIELD, "TESLA"))
            .advise("for a map", Argument::key(FIELD_MAP, "FILE")))
    }

    pub fn count(&self, event: &Event, tally: &mut SeedTally) {
        tally.add(event, self.field.is_some(), self.least_seeds());
    }

    /// Refuses an event whose seeds contradict the field. That is all that they say about given tracks.
    pub fn check_field(&self, event: &Event) -> Result<(), Invalid> {
        let outcome = self.field.map_or(Ok(()), |field| check_field(event, field));
        outcome.map_err(|fault| fault.advise("", Argument::key(FIELD, "TESLA")))
    }

    /// Refuses an event whose seeds contradict an assumption, or are all left out.
    pub fn check(&self, event: &Event) -> Result<(), Invalid> {
        event.check_seeds_are_left(self.least_seeds())?;
        self.check_field(event)?;
        event.check_pixel_hits()?;
        if !self.pixels.is_empty()
            && let Some(excess) = event.excess_pixel_scatter()
        {
            let problem = format_args!(
                "the seeds' hits scatter {excess:.0} times as much as in CMS's pixel detector, which is assumed"
            );
            let advise = |fault: Invalid, pixels: &Assumption| fault.advise("", Argument::key(pixels.key(), "VALUE"));
            return Err(self.pixels.iter().fold(Invalid::column("pix_x", problem), advise));
        }
        Ok(())
    }

    /// Refuses an event without a beam spot, if its seeds or its `tracks` show that the origin is not it.
    pub fn check_beam_spot(&self, event: &Columns, tracks: &[Fitted], config: &Config) -> Result<(), Invalid> {
        if !self.beam_spot || event.beam_spot.is_some() {
            return Ok(());
        }
        let (column, evidence, spot) = if let Some(spot) = event.seeds.contrary_beam_spot(config) {
            ("see_dxy", "the seeds' impact parameters are measured from", spot)
        } else if let Some([x, y]) = beam_of_tracks(tracks, config) {
            (event.hit_names.position[0], "the tracks come from a beam through", [x, y, 0.0])
        } else {
            return Ok(());
        };
        let unit = config.length_unit.unwrap_or(LengthUnit::Cm);
        let [x, y, z] = spot.map(|length| (1e3 * length).round() * unit.per_cm() / 1e3 + 0.0);
        let key = Assumption::BeamSpot.key();
        let problem = format_args!(
            "{evidence} about ({x}, {y}, {z}) {}, but `{key}` was taken to be the origin, since the event has no `bsp_x`",
            unit.name()
        );
        let fault = Invalid::column(column, problem).advise("", Argument::key(key, format_args!("[{x},{y},{z}]")));
        Err(fault.advise("if the beam is at the origin", Argument::key(key, "[0,0,0]")))
    }

    /// Refuses the tracks of an event if they show material that the tracker's description lacks.
    pub fn check_tracks(&self, tracks: &[Fitted], column: &str) -> Result<(), Invalid> {
        let Some(median) = self.no_passive_material.then(|| excess_track_scatter(tracks)).flatten() else {
            return Ok(());
        };
        let problem = format_args!(
            "the tracks have a median chi2/ndof of {median:.1}, so they scatter in more material than the sensors', or the \
             hits are less precise than stated"
        );
        Err(Invalid::column(column, problem)
            .advise("to give the beam pipe and supports", Argument::key("passive_material", "FILE"))
            .advise(
                "to spread material evenly, in radiation lengths for each cm (typically 0.001, or 0 for none)",
                Argument::key(Assumption::MATERIAL[0].key(), "VALUE"),
            ))
    }
}

/// Refuses an event whose seeds contradict the `field` that it was checked with.
pub fn check_field(event: &Event, field: f64) -> Result<(), Invalid> {
    let Some(shown) = event.contrary_field() else { return Ok(()) };
    let problem = format_args!(
        "the seeds bend as in {shown:.2} T, if they are in cm and GeV, but `{FIELD}` was taken to be {field}"
    );
    Err(Invalid::column("see_stateTrajGlbPx", problem))
}

/// Refuses the given tracks of an event if they cannot be its own.
pub fn check_given_tracks(tracks: &[Fitted], column: &str) -> Result<(), Invalid> {
    let problem = "nine in ten of the given tracks lie on no helix: their `hits` must count this event's hits from 0, in the \
                   order of its file";
    if lie_on_no_helices(tracks) { Err(Invalid::column(column, problem)) } else { Ok(()) }
}
