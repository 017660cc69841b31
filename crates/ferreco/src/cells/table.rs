//! Reads a cell table: our names for its columns, those of the joined tables, and the cells' positions.

use std::collections::BTreeMap;

use arrow_array::{Array, ArrayRef, UInt32Array};
use arrow_buffer::ScalarBuffer;
use ferreco_cells::FARTHEST_MM;
use ferreco_core::Jagged;

use super::config::{CellOptions, Links};
use super::encoding::Field;
use super::ids::{self, Index};
use super::samplings::{self, Renumbered};
use super::{links, sampling_names, shapes};
use crate::calorimeter::refuse_keys;
use crate::{Error, Geometry, Invalid, Nesting, Result, Table, numbers};
use ferreco_io::files::{self, Columns};
use ferreco_io::metadata::ENERGY_UNIT_KEY;
use ferreco_io::table::Alias;

pub const POSITION: [&str; 3] = ["x", "y", "z"];

const ALIASES: [Alias; 6] = [
    ("id", ids::OTHER_NAMES),
    ("noise", &["noiseLevel"]),
    ("noise_offset", &["noiseOffset"]),
    ("neighbours", &["neighbors"]),
    ("volume", &["vol", "cell_volume"]),
    ("sampling", &["layer"]),
];

/// The table, with the names that other programs use.
pub fn named(table: &Table) -> Table {
    // Beside a `depth`, CMS's `layer` tells the barrel from the endcaps.
    table.with_aliases("", &ALIASES[..ALIASES.len() - usize::from(table.has("depth"))])
}

/// The table as far as it has the `wanted` columns, under our names. It costs less than [`read`] where nothing is joined.
pub fn outline(geometry: &Geometry, options: &CellOptions, wanted: &[&str]) -> Result<Table> {
    if !options.join.is_empty() || options.encoding.is_some() {
        return Ok(read(geometry, options)?.table);
    }
    let table = geometry.clone().with_renames(named(&geometry.header()?).renames).table(wanted)?;
    let table = sampling_names::numbered(table)?;
    Ok(if options.neighbours == Links::Derive { table.without(&links::columns()) } else { table })
}

/// A cell table with all that is joined to it.
pub struct Joined {
    pub table: Table,
    /// The identifier in each row of the joined table that `neighbours` comes from, if it comes from one.
    pub listing_ids: Option<ScalarBuffer<u64>>,
    pub renumbered: Vec<Renumbered>,
}

/// The whole table, with its own samplings for each calorimeter, and without the links that are to be derived anew.
pub fn read(geometry: &Geometry, options: &CellOptions) -> Result<Joined> {
    let mut table = named(&geometry.columns(Columns::All)?);
    let mut listing_ids = None;
    for path in options.join_locations() {
        let other = named(&files::read_table(path, Columns::All, &table.renames)?);
        if other.has("neighbours") {
            listing_ids = Some(ids::of_rows(&other)?);
        }
        table = with_unit_of(joined(table, &other)?, &other)?;
    }
    if !table.has("id") {
        // Without identifiers it is no map, so it must have positions.
        table.required("x")?;
    }
    if options.neighbours == Links::Derive {
        table = table.without(&links::columns());
    }
    if let Some(encoding) = &options.encoding {
        table = decoded(table, encoding)?;
    }
    let table = shapes::with_volumes(sampling_names::numbered(table)?);
    let (table, renumbered) = samplings::kept_apart(table, options)?;
    Ok(Joined { table, listing_ids, renumbered })
}

/// The table with the samplings that its identifiers hold, and with their detectors unless it has those.
fn decoded(mut table: Table, encoding: &str) -> Result<Table> {
    let layer = Field::stated_layer("cells.encoding", encoding)?;
    refuse_keys([("cells.encoding", table.has("sampling"))], "because the cell table has samplings")?;
    let ids = ids::of_rows(&table)?;
    let column = |field: Field| numbers(ids.iter().map(|&id| field.of(id)).collect());
    if let Some(system) = Field::named("system", encoding).ok().flatten().filter(|_| !table.has("detector")) {
        table = table.with("detector", column(system));
    }
    Ok(table.with("sampling", column(layer)))
}

/// The table with the energy unit that a joined one records.
fn with_unit_of(mut table: Table, other: &Table) -> Result<Table> {
    for key in [ENERGY_UNIT_KEY, "energy_unit"] {
        let Some(unit) = other.batch.schema_ref().metadata().get(key) else { continue };
        let own = table.batch.schema_metadata_mut().insert(key.to_owned(), unit.clone());
        if let Some(own) = own.filter(|own| own != unit) {
            return Err(Error::usage(format_args!(
                "the cell table records energies in {own}, but a joined one in {unit}"
            )));
        }
    }
    Ok(table)
}

pub fn column_of(links: Jagged<u32>) -> ArrayRef {
    Nesting::new(links.offsets).of(links.values)
}

fn joined(table: Table, other: &Table) -> Result<Table> {
    let index = Index::of_table(other)?;
    let lacking = |id| other.blame(Invalid::column("id", format_args!("lacks {id}, which the cell table has")));
    let ids = ids::of_rows(&table)?;
    let rows =
        UInt32Array::from(ids.iter().map(|&id| index.row(id).ok_or_else(|| lacking(id))).collect::<Result<Vec<_>>>()?);
    let added = other.without(&["id"]).renamed().batch;
    added.schema_ref().fields().iter().zip(added.columns()).try_fold(table, |table, (field, column)| {
        let taken = arrow_select::take::take(column, &rows, None);
        Ok(table.with(field.name(), taken.map_err(|error| other.blame(Invalid::column(field.name(), error)))?))
    })
}

/// Each cell's sampling, or 0 if the table has none.
pub fn samplings(table: &Table) -> Result<ScalarBuffer<u16>> {
    if table.has("sampling") { table.values("sampling") } else { Ok(vec![0; table.rows()].into()) }
}

/// The first group whose members all lie at the origin, where a program leaves what it has not placed. A single member
/// may truly lie there, as the central cell of a test beam does.
pub fn group_at_origin([x, y, z]: [&[f32]; 3], group_of: impl Fn(usize) -> u32) -> Option<u32> {
    let is_at_origin = |&row: &usize| [x[row], y[row], z[row]] == [0.0; 3];
    let mut counts = BTreeMap::<u32, usize>::new();
    (0..x.len()).filter(is_at_origin).for_each(|row| *counts.entry(group_of(row)).or_default() += 1);
    let is_all = |&(group, count): &(u32, usize)| {
        count > 1 && (0..x.len()).filter(|&row| group_of(row) == group).count() == count
    };
    counts.into_iter().find(is_all).map(|(group, _)| group)
}

/// The fault of `these` cells or hits, which [`group_at_origin`] found.
pub fn at_origin(these: impl std::fmt::Display) -> Invalid {
    Invalid::column("x", format_args!("{these} all lie at the origin, so their positions were never filled in"))
}

/// The fault of a table whose cells all lie at the origin, or all those of one sampling.
pub fn unplaced(table: &Table) -> Result<Option<Invalid>> {
    let position: [&[f32]; 3] = [&table.values("x")?, &table.values("y")?, &table.values("z")?];
    if group_at_origin(position, |_| 0).is_some() {
        return Ok(Some(at_origin("the cells")));
    }
    let samplings = samplings(table)?;
    let sampling = group_at_origin(position, |row| samplings[row].into());
    Ok(sampling.map(|sampling| at_origin(format_args!("the cells of sampling {sampling}"))))
}

pub fn check_within(name: &str, values: &[f32], bound: f32) -> Result<(), Invalid> {
    let problem = format_args!("is not a finite number of size at most {bound:e}");
    Invalid::check_each(name, values, |value| value.abs() <= bound, problem)
}

/// One of the columns of [`POSITION`].
pub fn coordinates(table: &Table, name: &str) -> Result<ScalarBuffer<f32>> {
    let values = table.values::<f32>(name)?;
    check_within(name, &values, FARTHEST_MM).map(|()| values).map_err(|fault| table.blame(fault))
}

pub fn positions(table: &Table) -> Result<Vec<[f32; 3]>> {
    let [x, y, z] = POSITION.map(|name| coordinates(table, name));
    let (x, y, z) = (x?, y?, z?);
    Ok((0..table.rows()).map(|row| [x[row], y[row], z[row]]).collect())
}

/// A column that may be absent, and may be empty in the rows of other shapes of cell. It is NaN there.
pub fn sparse(table: &Table, name: &str, bound: f32) -> Result<ScalarBuffer<f32>> {
    let Some(column) = table.column(name) else { return Ok(vec![f32::NAN; table.rows()].into()) };
    let values = match column.logical_nulls().filter(|nulls| nulls.null_count() > 0) {
        None => table.values(name)?,
        Some(nulls) => {
            let rows = Vec::from_iter(nulls.valid_indices().map(|row| row as u32));
            let alone = table.batch.project(table.renames.find(table.batch.schema_ref(), name).as_slice());
            let alone = Table { batch: alone.expect("the column is there"), ..table.clone() };
            let mut values = vec![f32::NAN; table.rows()];
            rows.iter().zip(&alone.take(&rows).values(name)?).for_each(|(&row, &value)| values[row as usize] = value);
            values.into()
        }
    };
    let valid = |value: f32| value.is_nan() || value.abs() <= bound;
    Invalid::check_each(name, &values, valid, format_args!("is beyond {bound:e}"))
        .map_err(|fault| table.blame(fault))?;
    Ok(values)
}
