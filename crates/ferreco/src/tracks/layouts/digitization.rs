//! The pitches of sensors, from the JSON file that ACTS's digitization was configured by.

use std::path::{Path, PathBuf};

use serde::Deserialize;

use super::sensor_id;
use crate::{Error, Result, Table};

/// Along u and along v. There is none along a coordinate that is not measured.
pub type Pitches = [Option<f32>; 2];

#[derive(Deserialize)]
pub struct Digitization {
    #[serde(skip)]
    path: PathBuf,
    entries: Vec<Entry>,
}

/// How some sensors measure. A part of their identifier that is 0, or left out, stands for any.
#[derive(Deserialize)]
struct Entry {
    #[serde(default)]
    volume: u64,
    #[serde(default)]
    layer: u64,
    #[serde(default)]
    sensitive: u64,
    #[serde(default)]
    extra: u64,
    value: Readout,
}

#[derive(Deserialize)]
struct Readout {
    #[serde(default)]
    smearing: Vec<Smearing>,
    geometric: Option<Geometric>,
}

#[derive(Deserialize)]
struct Smearing {
    /// 0 for u and 1 for v.
    index: usize,
    #[serde(flatten)]
    width: Width,
}

#[derive(Deserialize)]
#[serde(untagged, expecting = "a smearing needs a `stddev`, or a `bindata` of equal bins")]
enum Width {
    Gaussian { stddev: f32 },
    Binned { bindata: Bins },
}

#[derive(Deserialize)]
struct Geometric {
    indices: Vec<usize>,
    segmentation: Segmentation,
}

#[derive(Deserialize)]
struct Segmentation {
    binningdata: Vec<Bins>,
}

#[derive(Deserialize)]
struct Bins {
    min: f32,
    max: f32,
    bins: u32,
}

impl Bins {
    fn pitch(&self) -> f32 {
        (self.max - self.min) / self.bins as f32
    }
}

impl Readout {
    /// A Gaussian counts as the pitch that has the same standard deviation.
    fn pitch(&self, axis: usize) -> Option<f32> {
        let smeared =
            self.smearing.iter().find(|smearing| smearing.index == axis).map(|smearing| match &smearing.width {
                Width::Gaussian { stddev } => stddev * 12f32.sqrt(),
                Width::Binned { bindata } => bindata.pitch(),
            });
        let geometric = self.geometric.as_ref().filter(|geometric| geometric.indices.contains(&axis));
        smeared.or_else(|| {
            // The bins of a sensor that measures v alone may be the only ones.
            let bins = &geometric?.segmentation.binningdata;
            bins.get(axis).or(bins.first()).map(Bins::pitch)
        })
    }
}

impl Digitization {
    pub fn read(path: &Path) -> Result<Self> {
        let text = std::fs::read(path).map_err(|error| Error::io(path, error))?;
        let refusal = |error| Error::file(path, format_args!("is not a digitization file of ACTS ({error})"));
        Ok(Self { path: path.to_owned(), ..serde_json::from_slice(&text).map_err(refusal)? })
    }

    /// The pitches in these `rows` of the surfaces with these `ids`. A sensor that measures no position gives no hits,
    /// so its row is taken out.
    pub fn pitches(&self, surfaces: &Table, ids: &[u64], rows: &mut Vec<usize>) -> Result<Vec<Pitches>> {
        let extras = surfaces.has("extra_id").then(|| surfaces.values::<u64>("extra_id")).transpose()?;
        let of_row = |&row: &usize| {
            let [volume, layer, sensor] = sensor_id::parts(ids[row]);
            let readout = self.readout([volume, layer, sensor, extras.as_ref().map_or(0, |extras| extras[row])])?;
            Some((row, [0, 1].map(|axis| readout.pitch(axis)))).filter(|(_, pitches)| *pitches != [None; 2])
        };
        let pitches: Vec<_>;
        (*rows, pitches) = rows.iter().filter_map(of_row).unzip();
        if pitches.is_empty() {
            return Err(Error::file(&self.path, "has an entry for none of the sensors, so it is of another detector"));
        }
        Ok(pitches)
    }

    /// That of the narrowest entry for a sensor.
    fn readout(&self, id: [u64; 4]) -> Option<&Readout> {
        let named = |entry: &Entry| [entry.volume, entry.layer, entry.sensitive, entry.extra];
        let covers = |entry: &&Entry| named(entry).into_iter().zip(id).all(|(named, own)| named == 0 || named == own);
        self.entries.iter().filter(covers).max_by_key(|entry| named(entry)).map(|entry| &entry.value)
    }
}
