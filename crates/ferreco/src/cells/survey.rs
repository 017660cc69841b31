//! Checks and describes a cell table.

use std::collections::BTreeMap;

use ferreco_core::{Jagged, JaggedRef, UnionFind};

use super::ids::{self, Index};
use super::links::{self, Linked};
use super::{Config, Links, sampling_names, scales, shapes, table};
use crate::survey::{Survey, span};
use crate::{EnergyUnit, Geometry, Kind, Renames, Result, Settings, Table};
use ferreco_io::metadata::ENERGY_UNIT_KEY;
use ferreco_io::text::aligned;

/// Refuses another name for a column that neither algorithm reads from a cell table.
pub(crate) fn check_renames(renames: &Renames) -> Result<()> {
    let mut known = vec!["id", "detector", "sampling", "layer", "depth", "noise", "noise_offset", "shower_width"];
    known.extend(["dr", "volume", "hv_correction", "axis_x", "axis_y", "axis_z"]);
    known.extend(
        table::POSITION
            .into_iter()
            .chain(shapes::SIZES)
            .chain(scales::COLUMNS)
            .chain([sampling_names::NAME])
            .chain(links::columns()),
    );
    known.extend(ferreco_topo::TWO_GAUSSIAN_COLUMNS.into_iter().chain(ferreco_pf::ThresholdColumns::NAMES));
    known.extend(renames.pairs().map(|(ours, _)| ours).filter(|ours| ours.starts_with("noise_")));
    renames.check_known(&known)
}

pub(crate) fn survey(geometry: &Geometry, settings: &Settings) -> Result<Survey> {
    let (config, _) = Config::split(settings)?;
    let linked = Linked::new(table::read(geometry, &config.cells)?, &config.cells, Kind::Topo)?;
    let cells = &linked.table;
    let mut survey = Survey::default();
    if cells.has("id") {
        let ids = ids::of_rows(cells)?;
        let index = Index::lenient(&ids);
        let repeat =
            |&row: &usize| format!("rows {} and {row} are both {}", index.row(ids[row]).unwrap_or(0), ids[row]);
        survey.fault("repeated identifiers", index.repeats.iter(), repeat);
    }
    check_noise(cells, &mut survey)?;
    let unplaced = cells.has("x").then(|| table::unplaced(cells)).transpose()?.flatten();
    let faults = unplaced.into_iter().chain(linked.vanished(Kind::Topo)?);
    survey.faults.extend(faults.map(|fault| format!("column `{}`: {}", fault.column, fault.problem)));
    scales::in_table(cells, &config.hits)?;
    let derived =
        (linked.source == Links::Derive && cells.has("x")).then(|| cells.lists::<u32>("neighbours")).transpose()?;
    let listed = if derived.is_some() { Jagged::default() } else { listed_links(cells, &mut survey)? };
    let links = derived.as_ref().map_or(Ok((&listed).into()), |derived| derived.all())?;

    let mut groups = UnionFind::default();
    groups.reset(cells.rows());
    for row in 0..links.len() as u32 {
        // A derived link is listed from both ends.
        let others = links.row(row as usize).iter().take_while(|&&other| derived.is_none() || other < row);
        others.for_each(|&other| _ = groups.join(row, other));
    }
    let title = match linked.source {
        Links::Derive => "links, derived",
        Links::Ids => "links, listed as identifiers",
        Links::Rows | Links::Auto => "links, listed as rows",
    };
    let lines = [
        ("cells", cells.rows()),
        (title, links.values.len()),
        ("links left out, to identifiers that the table lacks", linked.dropped),
        ("cells without neighbours", (0..links.len()).filter(|&row| links.row(row).is_empty()).count()),
        ("connected groups of cells", (0..cells.rows() as u32).filter(|&row| groups.find(row) == row).count()),
    ];
    let shown = lines.into_iter().filter(|&(_, count)| count > 0);
    survey.description = aligned(&Vec::from_iter(shown.map(|(what, count)| vec![what.to_owned(), count.to_string()])));
    survey.description += &if cells.has("x") {
        by_sampling(cells, links)?
    } else {
        "The positions must come from the hits.\n".to_owned()
    };

    linked.renumbered.iter().for_each(|change| survey.description += &format!("The {change}.\n"));

    let mut batch = cells.renamed().batch;
    let unit = settings.get::<EnergyUnit>("energy_unit")?;
    if unit.is_some() {
        batch
            .schema_metadata_mut()
            .insert(ENERGY_UNIT_KEY.to_owned(), cells.energy_unit(unit, None)?.name().to_owned());
    }
    survey.table = Some(batch);
    Ok(survey)
}

/// Looks at `noise`, and at every column with a name such as `noise_mu60`.
fn check_noise(cells: &Table, survey: &mut Survey) -> Result<()> {
    let renamed = cells.renamed();
    let names = renamed.batch.schema_ref().fields().iter().map(|field| field.name().to_lowercase());
    let names =
        Vec::from_iter(names.filter(|name| name == "noise" || (name.starts_with("noise_") && name != "noise_offset")));
    for name in &names {
        let noises = if cells.required(name)?.data_type().is_nested() {
            let lists = cells.lists::<f32>(name)?;
            let lists = lists.all().map_err(|fault| cells.blame(fault))?;
            (0..lists.len()).flat_map(|row| lists.row(row).iter().map(move |&noise| (row, noise))).collect()
        } else {
            Vec::from_iter(cells.values::<f32>(name)?.iter().copied().enumerate())
        };
        let bad = noises.into_iter().filter(|&(_, noise)| !(noise > 0.0 && noise.is_finite()));
        survey.fault(&format!("values of `{name}` that are not positive"), bad, |(row, noise)| {
            format!("row {row} has {noise}")
        });
    }
    // CMS's presets have thresholds by depth instead, and a table without positions may leave the noise to another.
    let needs_noise = names.is_empty() && cells.has("x") && !cells.has("depth") && !cells.has("threshold");
    let missing = needs_noise.then_some("noise").into_iter();
    let missing =
        missing.chain((cells.has("x") && !cells.has("sampling") && !cells.has("depth")).then_some("sampling"));
    survey.fault("missing columns", missing, |name| format!("`{name}`"));
    Ok(())
}

/// The links of all kinds that lead to a row, ascending. Particle flow's -1 stands for none.
fn listed_links(cells: &Table, survey: &mut Survey) -> Result<Jagged<u32>> {
    let mut pairs = Vec::new();
    let rows = cells.rows() as i64;
    for name in links::columns().into_iter().filter(|name| cells.has(name)) {
        let lists = cells.lists::<i64>(name)?;
        let lists = lists.all().map_err(|fault| cells.blame(fault))?;
        let links = (0..lists.len()).flat_map(|row| lists.row(row).iter().map(move |&other| (row as u32, other)));
        let stray = links.clone().filter(|(_, other)| !(-1..rows).contains(other));
        let what = format!("links in `{name}` to no row");
        survey.fault(&what, stray, |(row, other)| format!("row {row} lists {other}"));
        pairs.extend(links.filter(|(_, other)| (0..rows).contains(other)).map(|(row, other)| (row, other as u32)));
    }
    let mut links = Jagged::default();
    links.group(cells.rows(), pairs.iter().copied());
    for row in 0..links.len() {
        let range = links.range(row);
        links.values[range].sort_unstable();
    }
    let one_way = pairs.into_iter().filter(|&(row, other)| links[other as usize].binary_search(&row).is_err());
    survey
        .fault("one-way links", one_way, |(row, other)| format!("row {row} lists row {other}, which does not list it"));
    Ok(links)
}

fn by_sampling(cells: &Table, links: JaggedRef<u32>) -> Result<String> {
    let name = ["sampling", "depth"].into_iter().find(|name| cells.has(name));
    let samplings = name.map_or(Ok(vec![0; cells.rows()].into()), |name| cells.values::<u16>(name))?;
    let positions = table::positions(cells)?;
    let mut rows_of = BTreeMap::<_, Vec<_>>::new();
    samplings.iter().enumerate().for_each(|(row, sampling)| rows_of.entry(sampling).or_default().push(row));
    let names = sampling_names::in_column(cells, sampling_names::NAME)?;
    let heads = [name.unwrap_or("sampling"), "cells", "radius (mm)", "|z| (mm)", "neighbours in it", "in others"];
    let line = |(&sampling, rows): (&u16, Vec<usize>)| {
        let others = rows.iter().flat_map(|&row| links.row(row));
        let within = others.clone().filter(|&&other| samplings[other as usize] == sampling).count();
        let [within, beyond] =
            [within, others.count() - within].map(|count| format!("{:.1}", count as f64 / rows.len() as f64));
        let centres = rows.iter().map(|&row| positions[row]);
        let radius = span(centres.clone().map(|[x, y, _]| (x * x + y * y).sqrt()));
        let z = span(centres.map(|[.., z]| z.abs()));
        let own_names = names.iter().filter(|(_, samplings)| samplings.contains(&sampling));
        let title = own_names.fold(sampling.to_string(), |title, (name, _)| format!("{title} {name}"));
        vec![title, rows.len().to_string(), radius, z, within, beyond]
    };
    let lines = [heads.map(str::to_owned).to_vec()].into_iter().chain(rows_of.into_iter().map(line));
    Ok(format!("\n{}", aligned(&Vec::from_iter(lines))))
}
