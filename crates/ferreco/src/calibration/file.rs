//! The stored form of a calibration, which is TOML, and the runs that it holds for.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use ferreco_calibration::{Model, Report};
use ferreco_io::text::aligned;
use serde::{Deserialize, Serialize};
use toml::{Table, Value};

use super::sections::Detector;
use crate::settings::leaves;
use crate::{Description, Error, Kind, Result, Settings};

/// Every later ferreco reads this layout and gives the same weights from it. A change of either needs a new version.
const FORMAT_VERSION: u32 = 1;
const VERSION_KEY: &str = "ferreco_calibration";
/// The keys, and the tables of keys, that change no cluster. They choose outputs, say where an input is found, record
/// what was derived from it, or give simulated hits the noise that real ones have.
const NOT_CLUSTERING: [&str; 12] = [
    "keep",
    "moments",
    "sampling_values",
    "shape",
    "samplings.electromagnetic",
    "samplings.face",
    "samplings.inner_wheel",
    "calibration",
    "columns",
    "cells.join",
    "cells.neighbours",
    "hits.added_noise",
];

/// A calibration, with the clustering and the detector that it was trained for.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Calibration {
    /// The version of the format.
    ferreco_calibration: u32,
    written_by: String,
    algorithm: String,
    pub(super) given_clusters: bool,
    clustering: Table,
    pub(super) detector: Detector,
    /// How it did on the events that were kept back.
    pub report: Report,
    pub(super) model: Model,
}

/// The configuration that a calibration was trained with, if these `settings` are a calibration's text.
pub(crate) fn clustering_in(settings: &Settings) -> Result<Option<Table>> {
    settings.get::<Value>(VERSION_KEY)?.map_or(Ok(None), |_| settings.get("clustering"))
}

impl Calibration {
    pub(super) fn new(
        description: &Description,
        given_clusters: bool,
        detector: Detector,
        (model, report): (Model, Report),
    ) -> Self {
        Self {
            ferreco_calibration: FORMAT_VERSION,
            written_by: format!("ferreco {}", env!("CARGO_PKG_VERSION")),
            algorithm: description.kind.name().to_owned(),
            given_clusters,
            clustering: description.config.parse().expect("a configuration is TOML"),
            detector,
            report,
            model,
        }
    }

    /// The calibration in a file.
    pub fn read(path: &Path) -> Result<Self> {
        Self::read_as(path, path)
    }

    /// The same for the `copy` of a file that errors call by its `name`.
    pub(super) fn read_as(copy: &Path, name: &Path) -> Result<Self> {
        let bytes = std::fs::read(copy).map_err(|error| Error::io(name, error))?;
        let damaged = |problem: &str| Error::file(name, format_args!("is a damaged calibration: {problem}"));
        let text = String::from_utf8_lossy(&bytes);
        if !text.lines().any(|line| line.starts_with(VERSION_KEY)) {
            return Err(Error::file(name, "is not a calibration that `ferreco calibrate` wrote"));
        }
        let table: Table = text.parse().map_err(|error: toml::de::Error| damaged(error.message()))?;
        if let Some(later) = table.get(VERSION_KEY).and_then(Value::as_integer).filter(|&it| it > FORMAT_VERSION.into())
        {
            return Err(Error::file(name, format_args!("has format version {later}, which needs a later ferreco")));
        }
        let calibration: Self = table.try_into().map_err(|error: toml::de::Error| damaged(error.message()))?;
        if calibration.model.is_sound() { Ok(calibration) } else { Err(damaged("its tables do not fit their knots")) }
    }

    /// The text of its file.
    pub fn to_toml(&self) -> String {
        toml::to_string(self).expect("a calibration is numbers, names and tables")
    }

    /// How the clustering in a `description` differs from the training's, if it does.
    pub(super) fn difference(&self, description: &Description) -> Result<Option<String>> {
        let kind = description.kind;
        if self.algorithm != kind.name() {
            return Ok(Some(format!("is for the clusters of `{}`, and not of `{}`", self.algorithm, kind.name())));
        }
        let trained = clustering(kind, &self.clustering.to_string())?;
        let here = clustering(kind, &description.config)?;
        let shown = |value: Option<&Value>| value.map_or("not set".to_owned(), Value::to_string);
        let keys = BTreeSet::from_iter(trained.keys().chain(here.keys()));
        let differing = keys.into_iter().filter(|&key| trained.get(key) != here.get(key));
        let each =
            differing.map(|key| format!("`{key}` was {} and is {}", shown(trained.get(key)), shown(here.get(key))));
        let list = Vec::from_iter(each).join("; ");
        let advice = "Train again, or give the calibration as the configuration too";
        Ok((!list.is_empty()).then(|| format!("was trained with other parameters: {list}. {advice}")))
    }

    /// The report, for a terminal.
    pub fn describe(&self) -> String {
        describe(&self.report)
    }
}

/// The parameters of a configuration that shape its clusters. Keys that are newer than it get their defaults.
fn clustering(kind: Kind, config: &str) -> Result<BTreeMap<String, Value>> {
    let whole: Table = kind.configuration(&Settings::parse(config)?)?.parse().map_err(Error::usage)?;
    let is_within =
        |key: &str, name: &str| key.strip_prefix(name).is_some_and(|rest| rest.is_empty() || rest.starts_with('.'));
    let mut parameters = leaves(&whole);
    parameters.retain(|key, _| !NOT_CLUSTERING.iter().any(|name| is_within(key, name)));
    Ok(parameters)
}

pub(super) fn describe(Report { fitted, lost, kept_back, bins }: &Report) -> String {
    let heads =
        ["", "GeV", "particles", "raw response", "calibrated response", "raw resolution", "calibrated resolution"];
    let lines = bins.iter().map(|bin| {
        let [low, _, high] = bin.energy_gev;
        let mut line =
            vec![bin.kind.particles().to_owned(), format!("{low:.1} to {high:.1}"), bin.particles.to_string()];
        line.extend([bin.raw, bin.calibrated].map(|figures| format!("{:.3}", figures.response)));
        line.extend([bin.raw, bin.calibrated].map(|figures| format!("{:.1}%", 100.0 * figures.resolution)));
        line
    });
    let table = aligned(&Vec::from_iter([heads.map(str::to_owned).to_vec()].into_iter().chain(lines)));
    format!("fitted {fitted} particles, left out {lost} that were hardly seen, and kept back {kept_back}:\n\n{table}")
}
