//! Events in a detector whose cell table has the positions.

use std::collections::BTreeSet;
use std::sync::OnceLock;

use arrow_array::{ArrayRef, RecordBatch};
use ferreco_core::Jagged;

use super::gathered::Gathered;
use super::hit_names;
use super::hits::Hits;
use super::ids::{self, Index};
use super::link_guard::LinkGuard;
use super::links::{self, Linked};
use super::response::Response;
use super::table::{self, Joined, POSITION};
use super::{Config, Links, Parameters, sampling_names, scales, shapes};
use crate::calorimeter::Rows;
use crate::{
    Algorithm, Argument, Description, Error, Events, Geometry, Gpu, Invalid, Kind, Nesting, Output, Result, Table,
};
use ferreco_core::Pool;
use ferreco_io::files::{self, Columns};
use ferreco_io::table::Lists;

/// The rows at the start of a table that are looked at first.
const FIRST_ROWS: u64 = 64;
/// ATLAS numbers its samplings from 0 to under this.
const ATLAS_SAMPLINGS: u16 = 24;

/// An algorithm that also takes identifiers, collections and records. Events in its own form go straight through.
pub struct CellsFromTable {
    inner: Box<dyn Algorithm>,
    description: Description,
    collections: Vec<String>,
    inputs: Vec<String>,
    link_guard: LinkGuard,
    response: Option<Response>,
    /// The cells' identifiers. A fault in them counts only once some event names its cells by identifier.
    ids: Result<Vec<u64>>,
    /// The names and the file of the cell table, for errors.
    source: Table,
    index: OnceLock<Result<Index>>,
    scratch: Pool<Vec<u32>>,
}

impl CellsFromTable {
    /// The algorithm, if it can read the table as it is. Then only the columns that it needs are loaded.
    pub fn as_it_is(parameters: &Parameters, geometry: &Geometry, config: &Config) -> Result<Option<Self>> {
        let kind = parameters.kind();
        let header = table::named(&geometry.header()?);
        let options = &config.cells;
        let may_list_rows = matches!(options.neighbours, Links::Auto | Links::Rows) && links::are_listed(&header);
        if !may_list_rows || !header.has("x") || header.has("detector") || !options.join.is_empty() {
            return Ok(None);
        }
        let gains_columns = options.encoding.is_some() || (shapes::has_solids(&header) && !header.has("volume"));
        let is_scaled = config.hits.scale.is_some() || scales::COLUMNS.iter().any(|name| header.has(name));
        if gains_columns || is_scaled || config.hits.added_noise.is_some() || header.has(sampling_names::NAME) {
            return Ok(None);
        }
        let geometry = geometry.clone().with_renames(header.renames.clone());
        let checked = [&["id", "sampling"][..], &POSITION, &links::columns()].concat();
        if kind == Kind::Topo && !header.has("neighbours") && starts_well(&geometry, &checked)? {
            // ATLAS's kinds of link are always rows, and reading them twice would hold up every run.
            options.check_applies(false, kind)?;
            let ids = geometry.columns(Columns::Named(&["id"]))?.without(&links::columns());
            let linked = Linked::by_rows(ids);
            return Self::around(parameters, &geometry, &linked, config).map(Some);
        }
        let table = geometry.columns(Columns::Named(&checked))?;
        if sampling_names::are_in_place_of_numbers(&table) {
            return Ok(None);
        }
        let linked = Linked::new(Joined { table, listing_ids: None, renumbered: Vec::new() }, options, kind)?;
        (linked.source == Links::Rows).then(|| Self::new(parameters, &geometry, &linked, config)).transpose()
    }

    /// The algorithm for a table that was read whole.
    pub fn whole(parameters: &Parameters, linked: &Linked, config: &Config) -> Result<Self> {
        let response = Response::new(&linked.table, &config.hits)?;
        let scales = response.as_ref().and_then(|response| response.scales.as_ref());
        let cells = linked.table.clone();
        let cells = scales.map_or(Ok(cells.clone()), |scales| scales::applied(cells, scales, parameters))?;
        Ok(Self { response, ..Self::new(parameters, &Geometry::Table(cells), linked, config)? })
    }

    /// The algorithm for a `geometry`, whose identifiers, positions, samplings and links are those in `linked`.
    fn new(parameters: &Parameters, geometry: &Geometry, linked: &Linked, config: &Config) -> Result<Self> {
        if let Some(fault) = table::unplaced(&linked.table)? {
            return Err(linked.table.blame(fault));
        }
        let is_unasked = linked.source == Links::Derive && config.cells.neighbours == Links::Auto;
        if is_unasked && parameters.kind() == Kind::Topo && !parameters.is_generic() {
            check_not_atlas(&linked.table)?;
        }
        Self::around(parameters, geometry, linked, config)
    }

    fn around(parameters: &Parameters, geometry: &Geometry, linked: &Linked, config: &Config) -> Result<Self> {
        let inner = parameters.prepare(geometry, Rows::Cells)?;
        let link_guard = LinkGuard::new(linked.refusal(parameters.kind())?, parameters)?;
        config.hits.check_applies_to_table()?;
        let mut description = inner.description().clone();
        linked.report(&mut description);
        description.collections.clone_from(&config.hits.collections);
        if !scales::COLUMNS.iter().any(|name| linked.table.has(name)) {
            description.unscaled = config.hits.unscaled_collections();
        }
        let gives_volumes = shapes::has_solids(&linked.table);
        let sizes = shapes::SIZES.into_iter().filter(|_| linked.source == Links::Derive || gives_volumes);
        let read = ["id", "sampling", sampling_names::NAME, "detector"].into_iter().chain(scales::COLUMNS);
        let read = read.chain(links::columns()).chain(sizes);
        let added = Vec::from_iter(read.filter(|name| description.geometry_columns.iter().all(|old| old != name)));
        description.geometry_columns.extend(added.into_iter().map(str::to_owned));
        let cells = &linked.table;
        let collections = config.hits.collections.clone();
        Ok(Self {
            description,
            link_guard,
            response: None,
            inputs: hit_names::inputs(&[inner.inputs(), vec!["id"]].concat(), &collections),
            ids: ids::of_rows(cells).map(|ids| ids.to_vec()),
            source: Table { batch: RecordBatch::new_empty(cells.batch.schema()), ..cells.clone() },
            index: OnceLock::new(),
            scratch: Pool::default(),
            collections,
            inner,
        })
    }

    fn index(&self) -> Result<&Index> {
        let build = || Index::new(self.ids.as_ref().map_err(Error::clone)?).map_err(|fault| self.source.blame(fault));
        self.index.get_or_init(build).as_ref().map_err(Error::clone)
    }

    fn goes_straight(&self, events: &Table) -> bool {
        let has_any_name = |ours| hit_names::names(ours).any(|name| events.has(name));
        let is_found = |ours| events.has(ours) || !has_any_name(ours);
        let goes_by_row = !has_any_name("id");
        self.collections.is_empty()
            && self.response.is_none()
            && events.has("energy")
            && goes_by_row
            && hit_names::READOUT.into_iter().all(is_found)
    }

    fn translate(&self, events: &mut Events) -> Result<Output> {
        let wanted = [self.inner.inputs(), vec!["id"]].concat();
        let hits = Hits::new(&events.table, &wanted, &self.collections)?;
        let index = (hits.key == Some("id")).then(|| self.index()).transpose()?;
        let mut gathered = Gathered::new(&hits);
        let mut cells = Jagged::default();
        let mut rows = Vec::new();
        let mut own_hits = vec![0; events.table.rows()];
        let first_event = events.first_event;
        self.scratch.with(|scratch| {
            events.for_each(|row, clock| {
                let mut named = rows_of(&hits, index, row, scratch)?;
                self.ids.iter().try_for_each(|ids| hits.check_keys(row, ids))?;
                let mut energies = hits.numbers("energy", row, 0.0)?;
                own_hits[row] = energies.len();
                if let Some(response) = &self.response {
                    let changed = response.apply(first_event + row as u64, named, &mut energies);
                    named = Some(changed.map_err(|fault| hits.blame(fault.into()))?);
                }
                gathered.push(row, energies)?;
                cells.push(named.unwrap_or_default());
                rows.push(row as u32);
                clock.lap("identify");
                Ok(())
            })
        })?;
        let cells = (hits.key.is_some() || self.response.is_some()).then(|| table::column_of(cells));
        let mut output = events.run_part(gathered.into_batch(cells), &rows, |part| self.inner.run(part))?;
        if self.response.as_ref().is_some_and(Response::adds_hits) {
            for (_, column) in output.columns.iter_mut().filter(|(name, _)| name == "leading_cluster") {
                *column = of_own_hits(column, events.rows_not_skipped().map(|row| own_hits[row]))?;
            }
        }
        Ok(output)
    }
}

/// A column of leading clusters without the hits of noise, which follow the input's own. Each event has so many of those.
fn of_own_hits(leading: &ArrayRef, own_hits: impl Iterator<Item = usize>) -> Result<ArrayRef> {
    let alone = RecordBatch::try_from_iter([("leading", leading.clone())]).map_err(Error::usage)?;
    let leading: Lists<i32> = Table::from(alone).lists("leading")?;
    let leading = leading.all()?;
    let Jagged { offsets, values } =
        own_hits.enumerate().map(|(row, count)| leading.row(row)[..count].iter().copied()).collect();
    Ok(Nesting::new(offsets).of(values))
}

/// Whether the first rows of a file show that its cells have positions, and links within their samplings.
fn starts_well(geometry: &Geometry, columns: &[&str]) -> Result<bool> {
    let table = match geometry {
        Geometry::Path(path, renames) => {
            let file = files::open(path)?;
            let indices = Columns::Named(columns).indices(&file.schema(), renames);
            let rows = file.rows().min(FIRST_ROWS);
            let Some(chunk) = file.chunks(indices, 0..rows, rows as usize).next() else { return Ok(false) };
            Table { renames: renames.clone(), ..(chunk.load)()?.into() }
        }
        _ => {
            let table = geometry.columns(Columns::All)?;
            Table { batch: table.batch.slice(0, table.rows().min(FIRST_ROWS as usize)), ..table }
        }
    };
    let first = Linked::by_rows(table);
    Ok(matches!((table::unplaced(&first.table), first.vanished(Kind::Topo)), (Ok(None), Ok(None))))
}

/// ATLAS's presets are made for its own links. With derived ones, a quarter of the clusters or more have other cells.
fn check_not_atlas(table: &Table) -> Result<()> {
    if !BTreeSet::from_iter(table::samplings(table)?.iter().copied()).into_iter().eq(0..ATLAS_SAMPLINGS) {
        return Ok(());
    }
    let problem = "not found, nor are ATLAS's other kinds of link, without which its presets give other clusters";
    let derive = Argument::key("cells.neighbours", "\"derive\"");
    Err(table.blame(Invalid::column("prev_in_phi", problem).advise("to go by the cells' sizes all the same", derive)))
}

/// The row of the cell table that each hit of an event names, if they name any. `index` is for identifiers.
pub fn rows_of(hits: &Hits, index: Option<&Index>, row: usize, scratch: &mut Vec<u32>) -> Result<Option<Vec<u32>>> {
    let Some(keys) = hits.key.map(|_| hits.keys(row)).transpose()? else { return Ok(None) };
    let rows = match index {
        Some(index) => index.locate(&keys, scratch, |rows, _| rows.to_vec()),
        None => Invalid::check_each("cell", &keys, |key| key <= u32::MAX.into(), "is not a row of the cell table")
            .map(|()| keys.iter().map(|&key| key as u32).collect()),
    };
    rows.map(Some).map_err(|fault| hits.blame(fault.into()))
}

impl Algorithm for CellsFromTable {
    fn description(&self) -> &Description {
        &self.description
    }

    fn inputs(&self) -> Vec<&str> {
        self.inputs.iter().map(String::as_str).collect()
    }

    fn run(&self, events: &mut Events) -> Result<Output> {
        self.link_guard.run(events, |events| {
            if self.goes_straight(&events.table) { self.inner.run(events) } else { self.translate(events) }
        })
    }

    fn use_gpu(&mut self, gpu: &Gpu) -> Result<()> {
        self.inner.use_gpu(gpu)
    }
}
