//! Reads the cell table.

use arrow_buffer::ScalarBuffer;
use ferreco_core::SetupError;
use ferreco_topo::{ByGain, Cells, Config, Detector, LINK_COLUMNS, Neighbours, TWO_GAUSSIAN_COLUMNS};

use crate::cells::table::sparse;
use crate::{Argument, Error, Invalid, Result, Table};
use ferreco_io::table::Lists;

const OPTIONAL: [&str; 9] = ["eta", "phi", "deta", "dphi", "dr", "dz", "volume", "noise_offset", "hv_correction"];

/// The columns that are read if they are there.
pub(super) fn columns(config: &Config) -> Vec<&str> {
    let noises = [&config.noise].into_iter().chain(&config.pileup_noise).map(String::as_str);
    let fixed = ["x", "y", "z", "sampling", "neighbours"].into_iter().chain(OPTIONAL);
    fixed.chain(LINK_COLUMNS).chain(TWO_GAUSSIAN_COLUMNS).chain(noises).collect()
}

/// A column with either a number for each cell, or a list over its gains.
enum NoiseColumn {
    Same(ScalarBuffer<f32>),
    Each(Lists<f32>),
}

impl NoiseColumn {
    fn read(table: &Table, name: &str) -> Result<Self> {
        let is_nested = table.required(name)?.data_type().is_nested();
        Ok(if is_nested { Self::Each(table.lists(name)?) } else { Self::Same(table.values(name)?) })
    }

    fn view(&self) -> Result<ByGain<'_>, Invalid> {
        Ok(match self {
            Self::Same(values) => ByGain::Same(values),
            Self::Each(lists) => ByGain::Each(lists.all()?),
        })
    }
}

/// The columns of a list that the table has.
fn present<C>(table: &Table, names: &[&str], read: impl Fn(&str) -> Result<C>) -> Result<Vec<Option<C>>> {
    names.iter().map(|name| table.has(name).then(|| read(name)).transpose()).collect()
}

pub(super) fn prepare(table: &Table, config: &Config) -> Result<Detector> {
    read(table, config).map_err(|error| table.blame(error))
}

fn read(table: &Table, config: &Config) -> Result<Detector> {
    let (x, y, z, sampling) = (table.values("x")?, table.values("y")?, table.values("z")?, table.values("sampling")?);
    if !table.has(&config.noise) {
        let missing = Invalid::column(&config.noise, "not found");
        return Err(missing.advise("if the noise has another name", Argument::key("noise", "THAT_NAME")).into());
    }
    let noise = NoiseColumn::read(table, &config.noise)?;
    let pileup_noise = config.pileup_noise.as_ref().map(|name| NoiseColumn::read(table, name)).transpose()?;
    let optional = present(table, &OPTIONAL, |name| match name {
        // A width may be empty in the rows of another shape of cell.
        "deta" | "dphi" | "dr" | "dz" if table.required(name)?.logical_null_count() > 0 => {
            Ok(sparse(table, name, f32::MAX)?.iter().map(|width| if width.is_nan() { 0.0 } else { *width }).collect())
        }
        _ => table.values::<f32>(name),
    })?;
    let [eta, phi, deta, dphi, dr, dz, volume, noise_offset, hv_correction] =
        std::array::from_fn(|column| optional[column].as_deref());

    let constants = TWO_GAUSSIAN_COLUMNS.iter().filter(|_| TWO_GAUSSIAN_COLUMNS.iter().any(|name| table.has(name)));
    let constants = constants.map(|name| NoiseColumn::read(table, name)).collect::<Result<Vec<_>>>()?;
    let constants = constants.iter().map(NoiseColumn::view).collect::<Result<Vec<_>, _>>()?;

    let kinds = present(table, &LINK_COLUMNS, |name| table.lists::<u32>(name))?;
    let plain;
    let neighbours = if kinds.iter().any(Option::is_some) {
        let kinds =
            kinds.iter().map(|kind| kind.as_ref().map(Lists::all).transpose()).collect::<Result<Vec<_>, _>>()?;
        Neighbours::ByKind(kinds.try_into().expect("there is an entry for each kind"))
    } else {
        plain = table.lists("neighbours")?;
        Neighbours::Plain(plain.all()?)
    };

    let cells = Cells {
        x: &x,
        y: &y,
        z: &z,
        sampling: &sampling,
        noise: noise.view()?,
        neighbours,
        eta,
        phi,
        deta,
        dphi,
        dr,
        dz,
        volume,
        noise_offset,
        pileup_noise: pileup_noise.as_ref().map(NoiseColumn::view).transpose()?,
        hv_correction,
        two_gaussian: constants.try_into().ok(),
    };
    Detector::new(&cells, config).map_err(|error| match error {
        SetupError::Geometry(invalid) => invalid.into(),
        SetupError::Config(_) => Error::usage(error),
    })
}
