//! A cell table's links as rows: listed as rows, listed as identifiers, or derived from the cells' sizes.

use ferreco_cells::neighbours_of_cells;
use ferreco_core::Jagged;
use ferreco_topo::LINK_COLUMNS;

use super::config::{CellOptions, Links};
use super::ids::{self, Index};
use super::samplings::Renumbered;
use super::table::{self, Joined};
use super::{grid, sampling_names, shapes};
use crate::{Argument, Description, Error, Invalid, Kind, Nesting, Result, Table};

/// An entry of -1, which stands for no neighbour.
const NO_LINK: u64 = u64::MAX;

/// The columns in which a table may list links.
pub fn columns() -> Vec<&'static str> {
    ["neighbours"].into_iter().chain(LINK_COLUMNS).collect()
}

pub fn are_listed(table: &Table) -> bool {
    columns().iter().any(|name| table.has(name))
}

/// A table whose links, if it has any, are rows.
pub struct Linked {
    pub table: Table,
    /// Where they came from. A table without positions that lists none leaves them to be derived from the hits.
    pub source: Links,
    /// The links that were left out for naming cells that the table lacks.
    pub dropped: usize,
    pub renumbered: Vec<Renumbered>,
    /// Whether the user stated `cells.gap`, and so knows of gaps between the cells.
    pub knows_gaps: bool,
}

impl Linked {
    /// A table that already lists its links as rows.
    pub fn by_rows(table: Table) -> Self {
        Self { table, source: Links::Rows, dropped: 0, renumbered: Vec::new(), knows_gaps: false }
    }

    /// The links as an algorithm of this `kind` takes them.
    pub fn new(Joined { table, listing_ids, renumbered }: Joined, options: &CellOptions, kind: Kind) -> Result<Self> {
        let source = match options.neighbours {
            Links::Ids if !table.has("neighbours") => return Err(not_listed(&table)),
            Links::Rows if !are_listed(&table) => return Err(not_listed(&table)),
            Links::Auto if !are_listed(&table) => Links::Derive,
            Links::Auto if !table.has("neighbours") && kind == Kind::Pf => {
                return Err(not_found(&table, "not found, and `pf` does not read ATLAS's kinds of link"));
            }
            Links::Auto if !table.has("neighbours") => Links::Rows,
            Links::Auto => rows_or_ids(&table, listing_ids.as_deref())?,
            stated => stated,
        };
        options.check_applies(source == Links::Derive && table.has("x"), kind)?;
        let knows_gaps = options.gap != CellOptions::default().gap;
        let linked = |table, dropped| Ok(Self { table, source, dropped, renumbered, knows_gaps });
        if source == Links::Derive && table.has("x") {
            if !shapes::has_sizes(&table) {
                return linked(table.with("neighbours", table::column_of(grid::links(&table, options, kind)?)), 0);
            }
            // Particle flow clusters each sampling by itself.
            let links = neighbours_of_cells(shapes::cells(&table)?, options.contact(kind == Kind::Topo));
            let links = table::column_of(links.map_err(|fault| table.blame(fault))?);
            return linked(table.with("neighbours", links), 0);
        }
        if source == Links::Derive || (source == Links::Rows && listing_ids.is_none()) {
            return linked(table, 0);
        }
        let listing = Listing::new(&table, entries(&table)?, listing_ids.as_deref())?;
        if source == Links::Rows {
            let is_row = |entry| listing.is_row(entry);
            Invalid::check_each("neighbours", &listing.entries.values, is_row, "is not a row of the joined table")
                .map_err(|fault| table.blame(or_identifiers(fault)))?;
        }
        let is_dropped = |&&entry: &&u64| entry != NO_LINK && listing.row(source, entry).is_none();
        let dropped = listing.entries.values.iter().filter(is_dropped).count();
        // In particle flow the index in a list says which side a neighbour is on.
        let gap = (kind == Kind::Pf).then_some(-1);
        let row = |&entry: &u64| listing.row(source, entry).map(|row| row as i32).or(gap);
        let links = Jagged::from_iter(listing.entries.rows().map(|entries| entries.iter().filter_map(row)));
        linked(table.with("neighbours", Nesting::new(links.offsets).of(links.values)), dropped)
    }

    /// Adds the dropped links and the renumbered samplings to the summary of every run, and the samplings' names to its result.
    pub fn report(&self, description: &mut Description) {
        let names = sampling_names::in_column(&self.table, sampling_names::NAME).unwrap_or_default();
        if !names.is_empty() {
            description.records.insert(sampling_names::RECORD_KEY, serde_json::json!(names).to_string());
        }
        description.assumptions.extend(self.renumbered.iter().map(|change| format!("that {change}")));
        if self.dropped > 0 {
            description.counts.add("links dropped, to cells that the table lacks", self.dropped as u64);
        }
    }
}

/// Advises on a link that is no row.
pub fn or_identifiers(fault: Invalid) -> Invalid {
    fault.advise("for identifiers", Argument::key("cells.neighbours", "\"ids\""))
}

fn not_listed(table: &Table) -> Error {
    not_found(table, "not found, although `cells.neighbours` says what it lists")
}

fn not_found(table: &Table, problem: &str) -> Error {
    let fault = Invalid::column("neighbours", problem);
    let fault = fault.advise("if it has another name", Argument::column("neighbours"));
    table.blame(fault.advise("to go by the cells' sizes", Argument::key("cells.neighbours", "\"derive\"")))
}

/// The numbers in `neighbours`. Negative ones are taken by their bits.
fn entries(table: &Table) -> Result<Jagged<u64>> {
    let table = ids::with_exact(table, "neighbours")?;
    if let Ok(small) = table.lists::<i32>("neighbours")?.all() {
        let widened = |&entry: &i32| i64::from(entry).cast_unsigned();
        return Ok((0..small.len()).map(|row| small.row(row).iter().map(widened)).collect());
    }
    let lists = table.lists::<u64>("neighbours")?;
    let lists = lists.all().map_err(|fault| table.blame(fault))?;
    Ok((0..lists.len()).map(|row| lists.row(row).iter().copied()).collect())
}

/// The column `neighbours`, which can be read in two ways.
struct Listing<'a> {
    entries: Jagged<u64>,
    index: Index,
    /// The identifier in each row of the joined table that it comes from.
    listing_ids: Option<&'a [u64]>,
}

/// How well one reading fits the table.
#[derive(Default)]
struct Fit {
    /// The entries that lead to a cell.
    found: usize,
    /// Those of them that lead to another cell, which leads back.
    returned: usize,
    /// Their summed length, if the table has positions.
    length: f64,
}

impl<'a> Listing<'a> {
    fn new(table: &Table, entries: Jagged<u64>, listing_ids: Option<&'a [u64]>) -> Result<Self> {
        Ok(Self { entries, index: Index::lenient(&ids::of_rows(table)?), listing_ids })
    }

    fn is_row(&self, entry: u64) -> bool {
        entry == NO_LINK || entry < self.listing_ids.map_or(self.entries.len(), <[_]>::len) as u64
    }

    /// The row of the cell table to which an entry leads.
    fn row(&self, reading: Links, entry: u64) -> Option<u32> {
        match (reading, self.listing_ids) {
            (Links::Ids, _) => self.index.row(entry),
            (_, Some(ids)) => self.index.row(*ids.get(entry as usize)?),
            (_, None) => (entry < self.entries.len() as u64).then_some(entry as u32),
        }
    }

    fn fit(&self, reading: Links, positions: Option<&[[f32; 3]]>) -> Fit {
        let mut links = Jagged::default();
        for entries in self.entries.rows() {
            let mut others = Vec::from_iter(entries.iter().filter_map(|&entry| self.row(reading, entry)));
            others.sort_unstable();
            links.push(others);
        }
        let mut fit = Fit { found: links.values.len(), ..Fit::default() };
        for (row, others) in (0u32..).zip(links.rows()) {
            let is_returned = |&&other: &&u32| other != row && links[other as usize].binary_search(&row).is_ok();
            fit.returned += others.iter().filter(is_returned).count();
            let Some(positions) = positions else { continue };
            for &other in others {
                let steps = positions[row as usize].into_iter().zip(positions[other as usize]);
                fit.length += steps.map(|(here, there)| f64::from(here - there).powi(2)).sum::<f64>().sqrt();
            }
        }
        fit
    }
}

/// Whether `neighbours` lists rows or identifiers, as far as the data tells.
fn rows_or_ids(table: &Table, listing_ids: Option<&[u64]>) -> Result<Links> {
    let Ok(ids) = ids::of_rows(table) else { return Ok(Links::Rows) };
    let entries = entries(table)?;
    let rows = listing_ids.map_or(table.rows(), <[_]>::len) as u64;
    let given = Vec::from_iter(entries.values.iter().copied().filter(|&entry| entry != NO_LINK));
    let are_rows = given.iter().all(|&entry| entry < rows);
    if are_rows && listing_ids.unwrap_or(&ids).iter().all(|&id| id >= rows) {
        return Ok(Links::Rows);
    }
    if given.iter().all(|&entry| entry >= rows) && !are_rows {
        return Ok(Links::Ids);
    }
    let listing = Listing::new(table, entries, listing_ids)?;
    let is_id = |&entry: &u64| listing.row(Links::Ids, entry).is_some();
    if !given.iter().any(is_id) {
        return Ok(Links::Rows);
    }
    if given.iter().all(|&entry| listing.row(Links::Rows, entry) == listing.row(Links::Ids, entry)) {
        return Ok(if are_rows { Links::Rows } else { Links::Ids });
    }
    let positions = table.has("x").then(|| table::positions(table)).transpose()?;
    let [as_rows, as_ids] = [Links::Rows, Links::Ids].map(|reading| listing.fit(reading, positions.as_deref()));
    // Neighbours list each other, and lie near each other. A reading wins if it holds for most entries, and is over
    // twice as good as the other: on a grid, numbers that are off by one leave three links in four unreturned.
    let listed = given.len();
    let unreturned = |fit: &Fit| listed.saturating_sub(fit.returned);
    let is_more_mutual = |one: &Fit, other: &Fit| 2 * one.returned > listed && 2 * unreturned(one) < unreturned(other);
    // Short links that are not returned may be those of a cell to itself, so they count for nothing.
    let mean_length = |fit: &Fit| fit.length / fit.found as f64;
    let is_nearer = |one: &Fit, other: &Fit| {
        2 * one.found > listed
            && one.returned >= other.returned
            && 0.0 < one.length
            && 2.0 * mean_length(one) < mean_length(other)
    };
    let signs = [
        (is_more_mutual(&as_rows, &as_ids), is_more_mutual(&as_ids, &as_rows)),
        (is_nearer(&as_rows, &as_ids), is_nearer(&as_ids, &as_rows)),
        (are_rows && !given.iter().all(is_id), !are_rows),
    ];
    match signs.into_iter().find(|(for_rows, for_ids)| for_rows != for_ids) {
        Some((for_rows, _)) => Ok(if for_rows { Links::Rows } else { Links::Ids }),
        None => {
            let fault = Invalid::column("neighbours", "could list rows or identifiers, which give different links");
            let [rows, ids] = ["\"rows\"", "\"ids\""].map(|reading| Argument::key("cells.neighbours", reading));
            Err(table.blame(fault.advise("", rows).advise("", ids)))
        }
    }
}
