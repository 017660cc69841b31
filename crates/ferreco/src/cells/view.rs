//! Events as an algorithm saw them, for drawing, scoring and calibrating its clusters.

use std::collections::BTreeMap;
use std::sync::OnceLock;

use ferreco_core::Pool;

use super::hit_geometry::{self, BLOCK, HitGeometry};
use super::hit_names;
use super::hits::Hits;
use super::ids::Index;
use super::map::Map;
use super::response::{self, Response};
use super::{Config, from_table, scales, table};
use crate::{Error, Geometry, Invalid, Result, Table, numbers};

const BY_TABLE: [&str; 3] = ["energy", "cell", "id"];

/// The cells and hits of one event.
pub struct View {
    /// The cell table, or else a row for each hit.
    pub cells: Table,
    /// Each hit's row there, by which a result names it.
    pub rows: Vec<u32>,
    /// Each hit's energy, on the scale of the result.
    pub energy: Vec<f32>,
    /// The factor that brought it to that scale.
    pub scale: Vec<f32>,
    /// The number of hits that the input has. Those of added noise alone follow them.
    pub own_hits: usize,
    /// For hits that bring their positions: the name of the detector of each sampling, where it has one.
    pub detectors: BTreeMap<u16, String>,
}

/// Reads any number of events as they were read under one configuration.
pub struct Viewer {
    config: Config,
    /// None if the hits bring their positions.
    cells: Option<Table>,
    response: Option<Response>,
    /// A table without positions, if it has scales.
    map: Option<Map>,
    index: OnceLock<Result<Index>>,
    scratch: Pool<Vec<u32>>,
}

/// The geometry, if it or a table that is joined to it has positions.
fn with_positions<'a>(geometry: Option<&'a Geometry>, config: &Config) -> Result<Option<&'a Geometry>> {
    let Some(geometry) = geometry.filter(|geometry| !matches!(geometry, Geometry::None)) else { return Ok(None) };
    let first = geometry.header()?;
    let has_positions = config.cells.join_locations().try_fold(first.has("x"), |found, path| {
        Ok::<_, Error>(found || Geometry::Path(path.clone(), first.renames.clone()).header()?.has("x"))
    });
    Ok(has_positions?.then_some(geometry))
}

fn wanted(config: &Config, has_table: bool, has_map: bool) -> Vec<&str> {
    if has_table {
        return BY_TABLE.to_vec();
    }
    let keys = ["cell", "id"].into_iter().filter(|_| has_map);
    hit_geometry::COLUMNS.into_iter().chain(keys).chain(response::columns_of_hits(&config.hits)).collect()
}

impl View {
    /// The event columns that are read if they are there.
    pub fn inputs(result: &Table, geometry: Option<&Geometry>) -> Result<Vec<String>> {
        let config = Config::of_result(result)?;
        let wanted = wanted(&config, with_positions(geometry, &config)?.is_some(), geometry.is_some());
        Ok(hit_names::inputs(&wanted, &config.hits.collections))
    }

    /// The place in the input of the event in each row of a `result`, if it says. Added noise depends on it.
    pub fn places(result: &Table) -> impl Fn(usize) -> Option<u64> + use<> {
        let places = result.values::<u64>("event").ok();
        move |row| places.as_ref()?.get(row).copied()
    }

    /// The event in `row`, read as it was for this `result`.
    pub fn new(result: &Table, events: &Table, row: usize, geometry: Option<&Geometry>) -> Result<Self> {
        Viewer::new(Config::of_result(result)?, geometry)?.batch(events)?(row, Self::places(result)(row).unwrap_or(0))
    }

    /// Each hit's position.
    pub fn positions(&self) -> Result<impl Fn(usize) -> [f32; 3]> {
        let [x, y, z] = table::POSITION.map(|name| self.cells.values::<f32>(name));
        let position = [x?, y?, z?];
        Ok(move |hit: usize| position.each_ref().map(|axis| axis[self.rows[hit] as usize]))
    }

    /// Each hit's sampling.
    pub fn samplings(&self) -> Result<impl Fn(usize) -> u16> {
        let samplings = table::samplings(&self.cells)?;
        Ok(move |hit: usize| samplings[self.rows[hit] as usize])
    }
}

impl Viewer {
    /// Reads the cell table, if there is one.
    pub fn new(config: Config, geometry: Option<&Geometry>) -> Result<Self> {
        let read = |geometry| {
            let mut cells = match config.cells.kept.table() {
                Some(kept) => kept,
                None => table::read(geometry, &config.cells)?.table,
            };
            // In these types, no event has to convert them.
            for name in table::POSITION {
                cells = cells.with(name, numbers(cells.values::<f32>(name)?.to_vec()));
            }
            // CMS's tables count their samplings in `depth`.
            let samplings = if cells.has("depth") && !cells.has("sampling") {
                cells.values("depth")?
            } else {
                table::samplings(&cells)?
            };
            Ok::<_, Error>(cells.with("sampling", numbers(samplings.to_vec())))
        };
        let cells = with_positions(geometry, &config)?.map(read).transpose()?;
        let response = cells.as_ref().map(|cells| Response::new(cells, &config.hits)).transpose()?.flatten();
        let map = geometry.filter(|geometry| cells.is_none() && !matches!(geometry, Geometry::None));
        let map =
            map.map(|map| table::outline(map, &config.cells, &[&["id"][..], &scales::COLUMNS].concat())).transpose()?;
        let map = map.filter(|map| scales::COLUMNS.iter().any(|name| map.has(name)));
        let map = map.map(|map| Map::new(&map.without(&["neighbours"]), &[], &config.hits)).transpose()?;
        Ok(Self { config, cells, response, map, index: OnceLock::new(), scratch: Pool::default() })
    }

    /// The cell table, unless the hits bring their positions.
    pub fn cells(&self) -> Option<&Table> {
        self.cells.as_ref()
    }

    /// The collections of hits, in their order.
    pub fn collections(&self) -> &[String] {
        &self.config.hits.collections
    }

    /// The event columns that are read if they are there.
    pub fn inputs(&self) -> Vec<String> {
        hit_names::inputs(&self.wanted(), self.collections())
    }

    fn wanted(&self) -> Vec<&str> {
        wanted(&self.config, self.cells.is_some(), self.map.is_some())
    }

    /// For hits that bring their positions: each sampling at which a detector may start.
    pub(crate) fn first_samplings(&self) -> impl Iterator<Item = u16> {
        let stated = self.config.hits.detectors.values().filter_map(|detector| detector.first_sampling);
        (0..super::samplings::MOST_SAMPLINGS).step_by(BLOCK.into()).chain(stated)
    }

    /// What gives the event in each row of a batch, from that row and the event's place in the input.
    pub fn batch<'a>(&'a self, events: &Table) -> Result<impl Fn(usize, u64) -> Result<View> + use<'a>> {
        let hits = Hits::new(events, &self.wanted(), self.collections())?;
        let events = events.clone();
        Ok(move |row, event| {
            let view = match &self.cells {
                Some(cells) => self.in_table(cells, &hits, row, event),
                None => self.of_hits(&hits, row, event),
            };
            let view = view.and_then(|view| Ok(Invalid::check_finite("energy", &view.energy).map(|()| view)?));
            view.map_err(|error| events.blame_event(row, error))
        })
    }

    fn in_table(&self, cells: &Table, hits: &Hits, row: usize, event: u64) -> Result<View> {
        let mut energy = hits.numbers("energy", row, 0.0)?;
        let count = cells.rows() as u32;
        let index = (hits.key == Some("id")).then(|| self.index.get_or_init(|| Index::of_table(cells)).as_ref());
        let index = index.transpose().map_err(Error::clone)?;
        let rows = self.scratch.with(|scratch| from_table::rows_of(hits, index, row, scratch))?;
        let rows = rows.unwrap_or_else(|| (0..count).filter(|_| !energy.is_empty()).collect());
        Invalid::check_length("energy", energy.len(), "the geometry", rows.len())?;
        Invalid::check_each("cell", &rows, |row| row < count, "is not in the geometry")?;
        let own_hits = rows.len();
        let detectors = BTreeMap::new();
        let Some(response) = &self.response else {
            return Ok(View { cells: cells.clone(), rows, scale: vec![1.0; own_hits], energy, own_hits, detectors });
        };
        let rows = response.apply(event, Some(rows), &mut energy)?;
        let scale = rows.iter().map(|&row| response.scale(row)).collect();
        Ok(View { cells: cells.clone(), rows, scale, energy, own_hits, detectors })
    }

    fn of_hits(&self, hits: &Hits, row: usize, event: u64) -> Result<View> {
        hits.check_positions()?;
        let mut geometry = HitGeometry::read(hits, row, &self.config.hits)?;
        if let Some(map) = &self.map {
            map.give_scales(&map.ids_of(hits, row)?, &mut geometry);
        }
        let mut cells = geometry.columns();
        let samplings = geometry.samplings(None)?;
        let detectors = geometry.names_by_sampling(&samplings);
        cells.add("sampling", numbers(samplings));
        cells.add("dx", numbers(geometry.widths()));
        let energy = response::of_hits(hits, row, event, &geometry, &self.config.hits)?;
        let scale = geometry.scaled(vec![1.0; energy.len()]);
        let own_hits = energy.len();
        Ok(View {
            cells: cells.into_batch().into(),
            rows: (0..own_hits as u32).collect(),
            energy,
            scale,
            own_hits,
            detectors,
        })
    }
}
