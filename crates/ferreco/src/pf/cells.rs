//! Reads the cell table.

use arrow_buffer::ScalarBuffer;
use ferreco_pf::{Cells, Config, Detector, Preset, ThresholdColumns, Thresholds, Use};

use crate::calorimeter::{Rows, check_needs};
use crate::{Argument, Error, Result, Table};
use ferreco_io::table::Number;

const POSITION: [&str; 3] = ["x", "y", "z"];
const AXIS: [&str; 3] = ["axis_x", "axis_y", "axis_z"];
/// More hits than this are likely to be all the cells of a map, which serve many events. It affects only the speed.
const MOST_CELLS_OF_AN_EVENT: usize = 1 << 16;

/// The columns that tell which preset a table needs.
pub const TELLING: [&str; 5] = ["x", "sampling", "noise", "threshold", "layer"];

/// The preset of a table with these columns, where the user states none. Nothing in CMS's tables tells their year.
pub fn preset(table: &Table) -> Result<Preset> {
    let suits_generic = table.has("sampling") && (table.has("noise") || table.has("threshold"));
    if suits_generic || !table.has("layer") {
        return Ok(Preset::Generic);
    }
    let problem = "a cell table that has `layer`, but not `sampling` and `noise`, needs a preset of CMS: hcal-2017, \
                   hcal-2018, hcal-run3, hcal-2023 or ecal";
    Err(Error::usage(problem)
        .advise("", Argument::key("preset", "NAME"))
        .advise("if it is not CMS's and its noise has another name", Argument::column("noise")))
}

/// The column that has each cell's depth.
pub fn depth_name(config: &Config) -> &'static str {
    if config.noise_multiples.is_some() { "sampling" } else { "depth" }
}

/// Refuses a key that differs from the `preset`'s and cannot apply.
pub fn check_keys(table: &Table, rows: Rows, config: &Config, preset: &Config) -> Result<()> {
    let depth_name = depth_name(config);
    let measures = config.measuring().is_some();
    // CMS's cuts are no change under any preset, since results of version 0.1 record them under `generic` too.
    let changes_merging = ![preset.merging, Preset::Ecal.config().merging].contains(&config.merging);
    // Linking also gathers the fragments in one layer.
    let needs_depths = config.merge_depths && !config.links_showers();
    let has_depths = !needs_depths || rows == Rows::Hits || {
        let depths = table.values::<u16>(depth_name)?;
        depths.iter().any(|&depth| depth != depths[0])
    };
    check_needs([
        ("merging", changes_merging, config.merge_depths, "`merge_depths`"),
        ("merging", changes_merging, !config.links_showers(), "`merging.least_spread`"),
        (
            "linking",
            config.linking != preset.linking,
            config.links_showers(),
            "`merge_depths` without `merging.least_spread`",
        ),
        ("merge_depths", config.merge_depths, has_depths, "cells at more than one depth"),
        (
            "depth_correction",
            config.depth_correction != preset.depth_correction,
            config.correct_depth,
            "`correct_depth`",
        ),
        ("shape", config.shape != preset.shape, measures, "`moments`"),
        ("samplings", config.samplings != preset.samplings, measures, "`moments`"),
    ])?;
    let all = |config: &Config| {
        let by_region = [&config.barrel, &config.endcap].map(|region| region.as_ref().map(|region| &region.thresholds));
        [by_region[0], by_region[1], config.noise_multiples.as_ref()]
            .map(|thresholds| thresholds.map(lists).unwrap_or_default())
    };
    for (ours, presets) in all(config).into_iter().zip(all(preset)) {
        for (index, name) in ThresholdColumns::NAMES.into_iter().enumerate() {
            if ours[index] != presets[index] && table.has(name) {
                return Err(Error::usage(format_args!(
                    "configuration: `{name}` has no effect, since the cell table's column of that name replaces it"
                )));
            }
        }
    }
    Ok(())
}

/// The lists in the order of [`ThresholdColumns::NAMES`].
fn lists(thresholds: &Thresholds) -> [Option<Vec<f64>>; 5] {
    let Thresholds { threshold, seed_threshold, gathering_threshold, sharing_scale, position_scale } =
        thresholds.clone();
    [Some(threshold), Some(seed_threshold), gathering_threshold, sharing_scale, position_scale]
}

/// The columns that a configuration reads, if they are there.
pub fn columns(config: &Config) -> Vec<&'static str> {
    let kind = if config.noise_multiples.is_some() { ["sampling", "noise"] } else { ["depth", "layer"] };
    let axis = AXIS.into_iter().filter(|_| config.correct_depth);
    POSITION
        .into_iter()
        .chain(["neighbours", "shower_width"])
        .chain(kind)
        .chain(ThresholdColumns::NAMES)
        .chain(axis)
        .chain(super::moments::COLUMNS.into_iter().skip(POSITION.len()).filter(|_| config.measuring().is_some()))
        .collect()
}

pub fn detector(table: &Table, rows: Rows, config: &Config) -> Result<Detector> {
    let by_noise = config.noise_multiples.is_some();
    let depth_name = depth_name(config);
    let position = triple(table, POSITION)?;
    let neighbours = table.lists("neighbours")?;
    let layer = column_if(!by_noise, table, "layer")?;
    let depth = column_if(config.needs_depths() || table.has(depth_name), table, depth_name)?;
    let noise = column_if(by_noise && table.has("noise"), table, "noise")?;
    // Every threshold of a cell without noise would be 0, so it is masked.
    let masked = |&noise: &f64| if noise <= 0.0 { f64::INFINITY } else { noise };
    let noise = noise.map(|noise| Vec::from_iter(noise.iter().map(masked)));
    let axis = config.correct_depth.then(|| triple(table, AXIS)).transpose()?;
    let thresholds = ThresholdColumns::NAMES.iter().map(|name| column_if(table.has(name), table, name));
    let thresholds = thresholds.collect::<Result<Vec<_>>>()?;
    let shower_width = column_if(table.has("shower_width"), table, "shower_width")?;
    let cells = Cells {
        position: slices(&position),
        neighbours: neighbours.all().map_err(|invalid| table.blame(invalid))?,
        layer: layer.as_deref(),
        depth: depth.as_deref(),
        noise: noise.as_deref(),
        thresholds: ThresholdColumns(std::array::from_fn(|index| thresholds[index].as_deref())),
        axis: axis.as_ref().map(slices),
        shower_width: shower_width.as_deref(),
    };
    let usage =
        if rows == Rows::Hits && table.rows() <= MOST_CELLS_OF_AN_EVENT { Use::OneEvent } else { Use::ManyEvents };
    Detector::for_use(&cells, config, usage).map_err(|error| match error {
        ferreco_core::SetupError::Geometry(invalid) => table.blame(invalid),
        ferreco_core::SetupError::Config(_) => crate::Error::usage(error),
    })
}

fn column_if<T: Number>(wanted: bool, table: &Table, name: &str) -> Result<Option<ScalarBuffer<T>>> {
    wanted.then(|| table.values(name)).transpose()
}

fn triple(table: &Table, [x, y, z]: [&str; 3]) -> Result<[ScalarBuffer<f32>; 3]> {
    Ok([table.values(x)?, table.values(y)?, table.values(z)?])
}

fn slices(columns: &[ScalarBuffer<f32>; 3]) -> [&[f32]; 3] {
    columns.each_ref().map(|column| &column[..])
}
