//! Each cell's thresholds, from the cell table where it has them and from the configuration where it does not.

use ferreco_core::{Argument, EnergyUnit, Invalid};

use super::cell::CellKind;
use super::table::Cells;
use crate::config::{Config, Region, THRESHOLDS, Thresholds};

/// The cuts on transverse energy are folded into the cell's thresholds, since its direction is fixed.
#[inline]
pub fn kind_of_cell(
    table: &Cells,
    config: &Config,
    unit: EnergyUnit,
    row: usize,
    stencil: u32,
) -> Result<CellKind, Invalid> {
    let (region_index, region) = region_of(table, config, row)?.unzip();
    let lists = region.map(|region| &region.thresholds).or(config.noise_multiples.as_ref());
    let lists = lists.expect("a checked configuration has thresholds");
    let in_range = |name: &str, given: f64, value: f64| {
        let problem = format_args!("does not give a threshold of at least {:e}", THRESHOLDS.start());
        if THRESHOLDS.contains(&value) { Ok(value) } else { Err(Invalid::entry(name, row, given, problem)) }
    };
    let per_gev = unit.per(EnergyUnit::GeV);
    let configured = |by_depth: &[f64]| {
        let listed = by_depth[usize::from(table.depth(row)).clamp(1, by_depth.len()) - 1];
        if region.is_some() {
            return Ok(listed * per_gev);
        }
        let missing = || {
            Invalid::column("noise", "is needed for `noise_multiples`")
                .advise("if it has another name", Argument::column("noise"))
        };
        let noise = table.noise.ok_or_else(missing)?[row];
        in_range("noise", noise, listed * noise)
    };
    let mut values = [0.0; 5];
    for (index, by_depth) in lists.lists().into_iter().enumerate() {
        values[index] = match (table.thresholds.0[index], by_depth) {
            (Some(column), _) => in_range(Thresholds::NAMES[index], column[row], column[row])?,
            (None, Some(by_depth)) => configured(by_depth)?,
            (None, None) => values[0],
        };
    }
    let [threshold, seed_threshold, gathering_threshold, sharing_scale, position_scale] = values;

    let inverse_sine = || {
        let [x, y, z] = table.position.map(|column| f64::from(column[row]));
        ((x * x + y * y + z * z) / (x * x + y * y)).sqrt()
    };
    let (seed_et, gathering_et) = region.map_or((0.0, 0.0), |region| (region.seed_et, region.gathering_et));
    let with_et = |threshold: f64, et: f64| {
        least_passing(if et > 0.0 { threshold.max(et * per_gev * inverse_sine()) } else { threshold })
    };
    Ok(CellKind {
        depth: table.depth(row).into(),
        threshold: least_passing(threshold),
        seed_threshold: with_et(seed_threshold, seed_et),
        gathering_threshold: with_et(gathering_threshold, gathering_et),
        least_total: config.sharing.least_total * sharing_scale as f32,
        inverse_position_scale: (position_scale as f32).recip(),
        layer: region.map_or(0, |region| region.layer.into()),
        region: region_index.unwrap_or(0),
        stencil,
    })
}

/// The barrel or the endcap with its index, if the configuration has those.
fn region_of<'c>(table: &Cells, config: &'c Config, row: usize) -> Result<Option<(u32, &'c Region)>, Invalid> {
    if config.noise_multiples.is_some() {
        return Ok(None);
    }
    let layer = table.layer.ok_or_else(|| Invalid::column("layer", "is needed to tell barrel from endcap"))?[row];
    let unknown = || {
        let known: Vec<_> = config.regions().map(|region| region.layer.to_string()).collect();
        Invalid::entry("layer", row, layer, format_args!("is not a layer of this preset ({})", known.join(" or ")))
    };
    (0..).zip(config.regions()).find(|(_, region)| region.layer == layer).map(Some).ok_or_else(unknown)
}

/// The least 32-bit energy that reaches a 64-bit threshold.
fn least_passing(threshold: f64) -> f32 {
    let nearest = threshold as f32;
    if f64::from(nearest) < threshold { nearest.next_up() } else { nearest }
}
