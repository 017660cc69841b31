//! The factor that brings the energy in a sensor to that of the shower: a `scale`, or one over a `sampling_fraction`.

use ferreco_core::Jagged;

use super::{HitOptions, Parameters, cell_columns};
use crate::calorimeter::refuse_keys;
use crate::{Invalid, Nesting, Result, Table, numbers};

/// A table or the hits may have one of these.
pub const COLUMNS: [&str; 2] = ["scale", "sampling_fraction"];
/// The range of `hits.scale`.
pub const SCALES: std::ops::RangeInclusive<f64> = 1e-9..=1e9;

/// The one of [`COLUMNS`] that is there.
pub fn column(has: impl Fn(&str) -> bool) -> Result<Option<&'static str>, Invalid> {
    if COLUMNS.into_iter().all(&has) {
        return Err(Invalid::column("scale", "stands beside `sampling_fraction`, its inverse; keep one of the two"));
    }
    Ok(COLUMNS.into_iter().find(|name| has(name)))
}

/// The scales for the `values` in the column of this `name`.
pub fn of_values(name: &str, values: &[f32]) -> Result<Vec<f32>, Invalid> {
    if name == "scale" {
        Invalid::check_each(name, values, |scale| SCALES.contains(&scale.into()), "is not from 1e-9 to 1e9")?;
        return Ok(values.to_vec());
    }
    let is_fraction = |fraction: f32| (*SCALES.start()..=1.0).contains(&fraction.into());
    Invalid::check_each(name, values, is_fraction, "is not from 1e-9 to 1")?;
    Ok(values.iter().map(|fraction| fraction.recip()).collect())
}

/// The scale in each row of a cell table, if it has them. The configuration must then state none.
pub fn in_table(table: &Table, options: &HitOptions) -> Result<Option<Vec<f32>>> {
    let Some(name) = column(|name| table.has(name)).map_err(|fault| table.blame(fault))? else { return Ok(None) };
    let stated = options.tables().map(|(key, detector)| (format!("{key}.scale"), detector.scale.is_some()));
    refuse_keys(stated, format_args!("because the cell table has `{name}`"))?;
    of_values(name, &table.values(name)?).map(Some).map_err(|fault| table.blame(fault))
}

/// The table with its noises and thresholds on the new scale.
pub fn applied(mut table: Table, scales: &[f32], parameters: &Parameters) -> Result<Table> {
    let energies = cell_columns::columns(parameters).into_iter().filter(|column| column.is_energy);
    for name in std::collections::BTreeSet::from_iter(energies.map(|column| column.name)) {
        let Some(column) = table.column(&name) else { continue };
        let scaled = if column.data_type().is_nested() {
            let by_gain = table.lists::<f32>(&name)?;
            let by_gain = by_gain.all().map_err(|fault| table.blame(fault))?;
            let lists =
                scales.iter().enumerate().map(|(row, scale)| by_gain.row(row).iter().map(move |value| value * scale));
            let Jagged { offsets, values } = lists.collect();
            Nesting::new(offsets).of(values)
        } else {
            numbers(table.values::<f32>(&name)?.iter().zip(scales).map(|(value, scale)| value * scale).collect())
        };
        table = table.with(&name, scaled);
    }
    Ok(table)
}
