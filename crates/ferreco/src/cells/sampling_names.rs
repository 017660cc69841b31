//! Samplings by name, in a cell table and in the keys of a configuration. The algorithms know only their numbers.

use std::collections::{BTreeMap, BTreeSet};

use ferreco_io::table::words;
use ferreco_io::text::suggestion;
use ferreco_topo::config::ATLAS_SAMPLINGS;
use toml::Value;

use super::detectors::Detectors;
use super::hit_geometry::{self, BLOCK};
use super::samplings::MOST_SAMPLINGS;
use super::{Config, HitOptions, table};
use crate::{Error, Geometry, Invalid, Result, Settings, Table, numbers};

/// The column that keeps the names beside the numbers.
pub const NAME: &str = "sampling_name";
/// Where a result records the samplings of each name.
pub const RECORD_KEY: &str = "ferreco.sampling_names";

/// The samplings that each name stands for.
pub type Names = BTreeMap<String, BTreeSet<u16>>;

/// The names in `sampling`, if it has those. A number among them shows that they are numbers with a fault.
fn names_in_place(table: &Table) -> Option<Vec<Option<&str>>> {
    let names = words("sampling", table.column("sampling")?).ok()?;
    let mut distinct = names.chunk_by(|a, b| a == b).filter_map(|same| same[0]).peekable();
    (distinct.peek().is_some() && distinct.all(|name| name.trim().parse::<f64>().is_err())).then_some(names)
}

pub fn are_in_place_of_numbers(table: &Table) -> bool {
    names_in_place(table).is_some()
}

/// The table with numbers in `sampling`. Named samplings count from the origin outward by their nearest cell, or without
/// positions in the order of the rows. If all have ATLAS's names, they get its numbers.
pub fn numbered(table: Table) -> Result<Table> {
    let Some(words) = names_in_place(&table) else { return Ok(table) };
    let mut distinct = Detectors::default();
    let index = |(row, name): (usize, Option<&str>)| {
        name.map(|name| distinct.index(name) as usize)
            .ok_or_else(|| Invalid::entry("sampling", row, "null", "is no name"))
    };
    let indices = words.into_iter().enumerate().map(index).collect::<Result<Vec<_>, _>>();
    let indices = indices.map_err(|fault| table.blame(fault))?;
    let names = distinct.names;
    if names.len() > MOST_SAMPLINGS.into() {
        let problem = format_args!("has {} names, over the limit of {MOST_SAMPLINGS}", names.len());
        return Err(table.blame(Invalid::column("sampling", problem)));
    }
    let mut nearest = vec![f32::INFINITY; names.len()];
    if table::POSITION.iter().all(|name| table.has(name)) {
        for (&index, [x, y, z]) in indices.iter().zip(table::positions(&table)?) {
            nearest[index] = nearest[index].min(x * x + y * y + z * z);
        }
    }
    let outward = |own: usize| (0..names.len()).filter(|&other| (nearest[other], other) < (nearest[own], own)).count();
    let of_atlas = names.iter().map(|name| ATLAS_SAMPLINGS.iter().position(|known| known == name));
    let number = of_atlas.collect::<Option<Vec<_>>>().unwrap_or_else(|| (0..names.len()).map(outward).collect());
    let named = table.with(NAME, table.required("sampling")?.clone());
    Ok(named.with("sampling", numbers(indices.into_iter().map(|index| number[index] as u16).collect())))
}

/// The samplings of each name in a `column` of a numbered table.
pub fn in_column(table: &Table, column: &str) -> Result<Names> {
    let Some(column) = table.column(column).filter(|_| table.has("sampling")) else { return Ok(Names::new()) };
    let mut distinct = Detectors::default();
    let indices = distinct.indices(column).map_err(|fault| table.blame(fault))?;
    let mut samplings = vec![BTreeSet::new(); distinct.names.len()];
    for (&index, &sampling) in indices.iter().zip(&table::samplings(table)?) {
        samplings[index as usize].insert(sampling);
    }
    Ok(distinct.names.into_iter().zip(samplings).collect())
}

/// A detector of hits has the samplings from its first up to the next detector's, and a block of them at most.
fn of_detectors(options: &HitOptions) -> Names {
    let names = options.collections.iter().chain(options.detectors.keys());
    let stated = |name: &String| options.detectors.get(name).and_then(|detector| detector.first_sampling);
    let first = |name| stated(name).unwrap_or_else(|| hit_geometry::first_sampling(name, options));
    let firsts = BTreeSet::from_iter(names.clone().map(first));
    let samplings = |first: u16| {
        let next = firsts.iter().copied().find(|&other| other > first).unwrap_or(MOST_SAMPLINGS);
        (first..next.min(first.saturating_add(BLOCK))).collect()
    };
    names.map(|name| (name.clone(), samplings(first(name)))).collect()
}

/// Every name that a key may use. A sampling's own name goes before a detector's.
fn known(geometry: &Geometry, config: &Config, is_atlas: bool) -> Result<Names> {
    let mut names = Names::new();
    if is_atlas {
        names.extend((0..).zip(ATLAS_SAMPLINGS).map(|(number, name)| (name.to_owned(), BTreeSet::from([number]))));
    }
    let is_described = !matches!(geometry, Geometry::None);
    match is_described.then(|| table::read(geometry, &config.cells)).transpose()?.map(|joined| joined.table) {
        Some(table) if table.has("x") => {
            names.extend(in_column(&table, "detector")?.into_iter().chain(in_column(&table, NAME)?))
        }
        _ => names.extend(of_detectors(&config.hits)),
    }
    Ok(names)
}

/// The `settings` of an algorithm with numbers for the samplings that they name.
pub fn resolve(mut settings: Settings, geometry: &Geometry, config: &Config, is_atlas: bool) -> Result<Settings> {
    let names = std::cell::LazyCell::new(|| known(geometry, config, is_atlas));
    let samplings_of = |key: &str, name: &str| {
        let names = names.as_ref().map_err(Error::clone)?;
        names.get(name).cloned().ok_or_else(|| {
            let suggestion = suggestion(name, names.keys().map(String::as_str));
            Error::usage(format_args!("configuration: `{key}`: no sampling or detector is called `{name}`{suggestion}"))
        })
    };
    for section in ["growing", "splitting", "samplings"] {
        let Some(Value::Table(keys)) = settings.get::<Value>(section)? else { continue };
        for (key, value) in keys.into_iter().filter(|(key, _)| section == "samplings" || key.ends_with("_samplings")) {
            let key = format!("{section}.{key}");
            settings = settings.with(&key, with_numbers(value, &|name| samplings_of(&key, name))?);
        }
    }
    Ok(settings)
}

/// A sampling, a list of them, or a list of regions or faces, with numbers for names.
fn with_numbers(value: Value, samplings_of: &dyn Fn(&str) -> Result<BTreeSet<u16>>) -> Result<Value> {
    let as_list = |value| if let Value::Array(items) = value { items } else { vec![value] };
    Ok(match value {
        Value::String(name) => Vec::from_iter(samplings_of(&name)?.into_iter().map(i64::from)).into(),
        Value::Array(items) => {
            let lists = items.into_iter().map(|item| with_numbers(item, samplings_of).map(as_list));
            lists.collect::<Result<Vec<_>>>()?.concat().into()
        }
        Value::Table(mut entry) => {
            if let Some(list) = entry.get_mut("samplings") {
                *list = with_numbers(list.clone(), samplings_of)?;
            }
            // The face of a detector is its first sampling.
            if let Some(one @ Value::String(_)) = entry.get_mut("sampling") {
                *one =
                    as_list(with_numbers(one.clone(), samplings_of)?).into_iter().next().unwrap_or_else(|| one.clone());
            }
            entry.into()
        }
        number => number,
    })
}
