//! How far two values may differ and still agree.

use std::collections::BTreeMap;
use std::f64::consts::TAU;

use serde::{Deserialize, Serialize};

use ferreco::{Error, Kind, Result};
use ferreco_io::table::Entry;

/// Values agree if they differ by no more than `absolute` plus `relative` times the size of the first.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Tolerance {
    /// In the column's own unit.
    pub absolute: f64,
    /// A share of the first value.
    pub relative: f64,
}

impl Tolerance {
    /// The default for a column of real numbers. `mev` is 1 MeV in the result's unit.
    fn usual(kind: Kind, column: &str, mev: f64) -> Self {
        // The absolute parts are for values that may cancel to almost zero.
        let (absolute, relative) = match (kind, column) {
            (Kind::Topo, "N_BAD_CELLS" | "N_BAD_CELLS_CORR" | "N_BAD_HV_CELLS" | "CELL_SIG_SAMPLING") => (0.0, 0.0),
            (Kind::Topo, "weights") => (1e-5, 0.0),
            (Kind::Topo, "FIRST_ENG_DENS" | "SECOND_ENG_DENS") => (0.0, 1e-4),
            (Kind::Topo, "MASS") => (0.05 * mev, 1e-4),
            (Kind::Topo, "e" | "et" | "sampling_e" | "sampling_e_max") => (1e-2 * mev, 1e-4),
            (Kind::Topo, "ENG_BAD_CELLS" | "BAD_CELLS_CORR_E") => (1e-2 * mev, 1e-4),
            (Kind::Topo, "SECOND_R" | "SECOND_LAMBDA") => (1e-2, 1e-4),
            (Kind::Topo, "CENTER_X" | "CENTER_Y" | "CENTER_Z" | "CENTER_LAMBDA") => (1e-2, 1e-4),
            (Kind::Topo, "time") => (1e-4, 1e-4),
            (Kind::Topo, "SECOND_TIME") => (1e-3, 1e-4),
            // The smallest variances of a track are about 1e-9.
            (Kind::Tracks, "covariance") => (1e-13, 1e-4),
            (Kind::Pf, "fractions") => (1e-4, 0.0),
            (Kind::Pf, "energy") => (0.0, 1e-4),
            (Kind::Pf, "x" | "y" | "z") => (0.1, 0.0),
            (Kind::Pf, "eta" | "phi" | "depth") => (1e-3, 0.0),
            (Kind::Pf, "time") => (1e-2, 0.0),
            (Kind::Pf, _) => return Self::usual(Kind::Topo, column, mev),
            // A vertex's variances are about 1e-6 cm².
            (Kind::Tracks, _) if column.starts_with("vertex_cov_") => (1e-10, 1e-4),
            (Kind::Tracks, "vertex_x" | "vertex_y" | "vertex_z") => (1e-4, 0.0),
            _ => (1e-5, 1e-4),
        };
        Self { absolute, relative }
    }

    /// The difference between two values of a column, and how many times too large it is. NaN agrees only with NaN.
    pub(super) fn measure(self, column: &str, first: Entry, second: Entry) -> (f64, f64) {
        let is_nan = |entry| matches!(entry, Entry::Number(number) if f64::is_nan(number));
        if first == second || (is_nan(first) && is_nan(second)) {
            return (0.0, 0.0);
        }
        let gap = (first.number() - second.number()).abs();
        if !gap.is_finite() {
            return (f64::INFINITY, f64::INFINITY);
        }
        let is_angle = Kind::ALL.iter().any(|kind| kind.column(column).is_some_and(|ours| ours.unit == "rad"));
        let gap = if is_angle { gap.min((gap - TAU).abs()) } else { gap };
        (gap, gap / (self.absolute + self.relative * first.number().abs()))
    }
}

/// What counts as agreement.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Options {
    /// Sets every default tolerance to zero.
    pub exact: bool,
    /// Passes over the columns, and the rows of a column, that only one result stores.
    pub shared_only: bool,
    /// The tolerances of single columns, in place of their defaults.
    pub tolerances: BTreeMap<String, Tolerance>,
    /// Columns to leave out.
    pub ignore: Vec<String>,
    /// The share of the objects, and of each column's values, that may differ.
    pub allow: f64,
    /// How many of the worst differences to keep.
    pub worst: usize,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            exact: false,
            shared_only: false,
            tolerances: BTreeMap::new(),
            ignore: Vec::new(),
            allow: 0.0,
            worst: 10,
        }
    }
}

impl Options {
    pub(super) fn check(&self, is_column: impl Fn(&str) -> bool) -> Result<()> {
        if let Some(name) = self.tolerances.keys().chain(&self.ignore).find(|name| !is_column(name)) {
            return Err(Error::usage(format_args!("neither result has a column `{name}`")));
        }
        let is_valid = |tolerance: &Tolerance| tolerance.absolute >= 0.0 && tolerance.relative >= 0.0;
        if self.tolerances.values().all(is_valid) && (0.0..=1.0).contains(&self.allow) {
            return Ok(());
        }
        Err(Error::usage("a tolerance cannot be negative, and the share allowed to differ is from 0 to 1"))
    }

    /// Whole numbers and words must be equal, unless the user says otherwise.
    pub(super) fn tolerance(&self, kind: Kind, column: &str, is_real: bool, mev: f64) -> Tolerance {
        let usual = if is_real && !self.exact { Tolerance::usual(kind, column, mev) } else { Tolerance::default() };
        self.tolerances.get(column).copied().unwrap_or(usual)
    }
}
