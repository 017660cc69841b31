//! An event's columns, and the check that lets them in.

mod seeds;

use std::ops::Deref;

use ferreco_core::{Invalid, JaggedRef};
pub use seeds::SeedColumns;

use crate::Config;
use crate::geometry::LONGEST;

/// The most outer hits, and the most seeds, in one event. That is about a hundred times what pile-up 200 gives.
pub const MOST_ENTRIES: usize = 1 << 24;
/// The most hits in a seed that is kept. A pixel detector has a dozen layers at most.
pub const MOST_SEED_HITS: usize = 32;
/// The most hits in a given track. A silicon tracker gives a particle a few dozen at most.
pub const MOST_TRACK_HITS: usize = 256;

/// Three columns of coordinates or components.
#[derive(Clone, Copy, Debug, Default)]
pub struct XyzColumns<'a> {
    /// Along x.
    pub x: &'a [f32],
    /// Along y.
    pub y: &'a [f32],
    /// Along the beam.
    pub z: &'a [f32],
}

impl XyzColumns<'_> {
    /// One point.
    #[inline]
    pub fn at(&self, index: usize) -> [f32; 3] {
        [self.x[index], self.y[index], self.z[index]]
    }

    fn check_lengths(&self, names: [&str; 3], like: &str, length: usize) -> Result<(), Invalid> {
        let mut columns = names.into_iter().zip([self.x, self.y, self.z]);
        columns.try_for_each(|(name, values)| Invalid::check_length(name, values.len(), like, length))
    }

    pub(crate) fn check_values(&self, names: [&str; 3]) -> Result<(), Invalid> {
        names.into_iter().zip([self.x, self.y, self.z]).try_for_each(|(name, values)| {
            Invalid::check_each(name, values, |value| value.abs() <= LONGEST, "is not a coordinate within 100 m")
        })
    }
}

/// The names of the columns of hits.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct HitNames {
    /// Those of x, y and z.
    pub position: [&'static str; 3],
    /// That of the sensor.
    pub sensor: &'static str,
    /// Those of the errors along u and v.
    pub errors: [&'static str; 2],
}

impl HitNames {
    /// For hits of any kind.
    pub const ANY: Self =
        Self { position: ["hit_x", "hit_y", "hit_z"], sensor: "hit_detId", errors: ["hit_sigma_u", "hit_sigma_v"] };
    /// For the outer hits of CMS's tracking ntuple.
    pub const CMS: Self =
        Self { position: ["ph2_x", "ph2_y", "ph2_z"], sensor: "ph2_detId", errors: ["ph2_sigma_u", "ph2_sigma_v"] };
}

impl Default for HitNames {
    fn default() -> Self {
        Self::CMS
    }
}

/// One event as it comes.
#[derive(Clone, Copy, Debug, Default)]
pub struct Columns<'a> {
    /// The hits on the tracker's sensors, in any order.
    pub hits: XyzColumns<'a>,
    /// The sensor of each of those hits.
    pub sensor_ids: &'a [u32],
    /// The standard deviations of each along its sensor's u and v. Without them, those follow from the pitches.
    pub hit_errors: Option<[&'a [f32]; 2]>,
    /// What messages call those columns.
    pub hit_names: HitNames,
    /// For [`Selection::Given`](crate::Selection::Given), the hits of each track, in any order.
    pub tracks: JaggedRef<'a, i32>,
    /// The seeds from the inner tracker.
    pub seeds: SeedColumns<'a>,
    /// The pixel hits that the seeds name.
    pub pixel_hits: Option<XyzColumns<'a>>,
    /// The event's own beam spot.
    pub beam_spot: Option<[f32; 3]>,
}

impl Columns<'_> {
    fn check_tracks(&self) -> Result<(), Invalid> {
        for track in 0..self.tracks.len() {
            let hits = self.tracks.row(track);
            let refuse = |problem: String| Err(Invalid::column("track_hits", format_args!("track {track} {problem}")));
            if hits.len() > MOST_TRACK_HITS {
                return refuse(format!("has {} hits, over the limit of {MOST_TRACK_HITS}", hits.len()));
            }
            for (order, &hit) in hits.iter().enumerate() {
                if !usize::try_from(hit).is_ok_and(|hit| hit < self.sensor_ids.len()) {
                    return refuse(format!("has hit {hit}, but the event has {} hits", self.sensor_ids.len()));
                }
                if hits[..order].contains(&hit) {
                    return refuse(format!("has hit {hit} twice"));
                }
            }
        }
        Ok(())
    }
}

/// Columns of matching lengths and finite values, whose wanted seeds name hits that exist. The outer hits are
/// checked against their sensors in the first stage.
#[derive(Clone, Copy, Debug)]
pub struct Event<'a> {
    columns: Columns<'a>,
    /// What it was checked with.
    pub(crate) config: &'a Config,
    beam_spot: [f32; 3],
}

impl<'a> Event<'a> {
    /// Checks the columns.
    pub fn new(columns: Columns<'a>, config: &'a Config) -> Result<Self, Invalid> {
        let names = columns.hit_names;
        for (name, count) in [(names.sensor, columns.sensor_ids.len()), ("see_px", columns.seeds.count())] {
            if count > MOST_ENTRIES {
                let problem = format_args!("has {count} entries, over the limit of {MOST_ENTRIES}");
                return Err(Invalid::column(name, problem));
            }
        }
        columns.hits.check_lengths(names.position, names.sensor, columns.sensor_ids.len())?;
        for (name, errors) in names.errors.into_iter().zip(columns.hit_errors.into_iter().flatten()) {
            Invalid::check_length(name, errors.len(), names.sensor, columns.sensor_ids.len())?;
            Invalid::check_each(name, errors, |error| (1e-5..=1e3).contains(&error), "is not from 0.1 um to 10 m")?;
        }
        columns.check_tracks()?;
        if let Some(pixels) = columns.pixel_hits {
            pixels.check_lengths(["pix_x", "pix_y", "pix_z"], "pix_x", pixels.x.len())?;
            pixels.check_values(["pix_x", "pix_y", "pix_z"])?;
        }
        let beam_spot = columns.beam_spot.unwrap_or(config.beam_spot.map(|value| value as f32));
        XyzColumns { x: &[beam_spot[0]], y: &[beam_spot[1]], z: &[beam_spot[2]] }
            .check_values(["bsp_x", "bsp_y", "bsp_z"])?;
        columns.seeds.check_lengths()?;
        let pixel_hits = columns.pixel_hits.map_or(i32::MAX as usize, |pixels| pixels.x.len());
        columns.seeds.check_values(config, columns.sensor_ids.len(), pixel_hits)?;
        Ok(Self { columns, config, beam_spot })
    }

    /// The point from which the seeds' impact parameters are measured.
    pub fn beam_spot(&self) -> [f32; 3] {
        self.beam_spot
    }
}

impl<'a> Deref for Event<'a> {
    type Target = Columns<'a>;

    fn deref(&self) -> &Self::Target {
        &self.columns
    }
}
