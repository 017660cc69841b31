//! Where an event's hits lie, if they bring their own positions, and what the configuration says of their detectors.

use ferreco_cells::{FARTHEST_MM, Hit};

use super::hits::Hits;
use super::table::{POSITION, check_within};
use super::{Detector, HitOptions};
use crate::{Error, Invalid, Output, Result, numbers};

/// The columns that are read.
pub const COLUMNS: [&str; 8] = ["energy", "x", "y", "z", "dx", "dy", "layer", "detector"];

/// How far the neighbours of a hit with a size are, in diagonals of its face. On a square grid that is past the corner
/// cells and short of the second ones.
const DIAGONALS: f32 = 1.2;
const MOST_LAYERS: f32 = 4096.0;

/// Each list has an entry for each hit.
#[derive(Default, PartialEq)]
pub struct Points {
    position: [Vec<f32>; 3],
    /// The diagonal of the face, or 0.
    diagonal: Vec<f32>,
    layer: Vec<Option<u16>>,
    origin: Vec<u32>,
    /// By origin: the name and the configuration's entry.
    detectors: Vec<(String, Detector)>,
    common: Detector,
}

impl Points {
    pub fn read(hits: &Hits, row: usize, options: &HitOptions) -> Result<Self> {
        let length = |name| {
            let values = hits.numbers(name, row, 0.0)?;
            Ok::<_, Error>(check_within(name, &values, FARTHEST_MM).map(|()| values)?)
        };
        let ([x, y, z], dx, dy) = (POSITION.map(length), length("dx")?, length("dy")?);
        // The EIC gives -1 to a hit that has no layer.
        let layer = hits.numbers("layer", row, -1.0)?;
        let is_layer = |layer: f32| (-1.0..MOST_LAYERS).contains(&layer) && layer.fract() == 0.0;
        Invalid::check_each(
            "layer",
            &layer,
            is_layer,
            format_args!("is not a whole number from -1 to under {MOST_LAYERS}"),
        )?;
        let origin = hits.origins_of(row)?;
        let entries = Vec::from_iter(hits.detectors.iter().map(|name| options.detectors.get(name)));
        if let Some(&place) =
            origin.iter().find(|&&place| entries[place as usize].is_none() && !options.detectors.is_empty())
        {
            return Err(Error::usage(match hits.detectors[place as usize].as_str() {
                "" => "configuration: there are `hits.detectors`, but the hits have no column `detector`".to_owned(),
                name => format!("configuration: there are hits of detector `{name}`, but no `hits.detectors.{name}`"),
            }));
        }
        let entries = entries.into_iter().map(|entry| entry.copied().unwrap_or_default());
        Ok(Self {
            position: [x?, y?, z?],
            diagonal: dx.iter().zip(dy).map(|(dx, dy)| (dx * dx + dy * dy).sqrt()).collect(),
            layer: layer.into_iter().map(|layer| (layer >= 0.0).then_some(layer as u16)).collect(),
            detectors: hits.detectors.iter().cloned().zip(entries).collect(),
            common: options.common(),
            origin,
        })
    }

    fn detectors(&self) -> impl Iterator<Item = (&str, Detector)> {
        self.origin.iter().map(|&place| &self.detectors[place as usize]).map(|(name, entry)| (name.as_str(), *entry))
    }

    /// A value for each hit, times the scale of its detector.
    pub fn scaled(&self, values: Vec<f32>) -> Vec<f32> {
        let scales = self.detectors().map(|(_, detector)| detector.scale.or(self.common.scale).unwrap_or(1.0));
        values.into_iter().zip(scales).map(|(value, scale)| (f64::from(value) * scale) as f32).collect()
    }

    /// Before the scale.
    pub fn noise(&self) -> Result<Vec<f32>> {
        let noise = |(name, detector): (&str, Detector)| {
            Ok(detector.noise.or(self.common.noise).ok_or_else(|| unset(name, "noise", "the noise of a cell"))? as f32)
        };
        self.detectors().map(noise).collect()
    }

    pub fn samplings(&self) -> Vec<u16> {
        let firsts = self.detectors().map(|(_, detector)| detector.first_sampling.unwrap_or(0));
        firsts.zip(&self.layer).map(|(first, layer)| first.saturating_add(layer.unwrap_or(0))).collect()
    }

    pub fn hits(&self) -> Result<Vec<Hit>> {
        let hit = |(place, (name, detector)): (usize, (&str, Detector))| {
            let by_size = Some(f64::from(DIAGONALS * self.diagonal[place])).filter(|&distance| distance > 0.0);
            let distance = detector.distance_mm.or(by_size).or(self.common.distance_mm);
            let what = "how far apart neighbours are at most, such as 1.7 times the width of a cell";
            Ok(Hit {
                position: self.position.each_ref().map(|column| column[place]),
                distance: distance.ok_or_else(|| unset(name, "distance_mm", what))? as f32,
                detector: self.origin[place],
                layer: self.layer[place],
            })
        };
        self.detectors().enumerate().map(hit).collect()
    }

    /// The positions, as the start of a cell table.
    pub fn columns(&self) -> Output {
        let mut cells = Output::default();
        POSITION.into_iter().zip(&self.position).for_each(|(name, values)| cells.add(name, numbers(values.clone())));
        cells
    }

    /// The side of a square with each hit's diagonal.
    pub fn widths(&self) -> Vec<f32> {
        self.diagonal.iter().map(|diagonal| diagonal * std::f32::consts::FRAC_1_SQRT_2).collect()
    }
}

fn unset(detector: &str, key: &str, what: &str) -> Error {
    let own = if detector.is_empty() { String::new() } else { format!(" or hits.detectors.{detector}.{key}=VALUE") };
    Error::usage(format_args!("configuration: nothing says {what}; give --set hits.{key}=VALUE{own}"))
}
