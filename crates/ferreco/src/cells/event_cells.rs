//! Makes the cell table of one event, with a row for each hit, from the hits, a map and the configuration.

use arrow_array::RecordBatch;
use ferreco_cells::{Hit, neighbours_in_layers, neighbours_of_hits, with_halos};
use ferreco_core::{Jagged, Pool};

use super::cell_columns::{CellColumn, IfAbsent};
use super::hit_geometry::{self, HitGeometry};
use super::hits::{Hits, SIDES};
use super::map::{Map, MappedHits};
use super::{HitOptions, Parameters, hit_checks, response, table};
use crate::{Argument, Error, Kind, Result, Table, numbers};

/// All that an event's cell table takes from its hits. Events with equal layouts have equal tables.
#[derive(Default, PartialEq)]
pub struct Layout {
    ids: Vec<u64>,
    pub geometry: HitGeometry,
    /// The values of each [`CellColumn`] that the hits give.
    columns: Vec<(String, Vec<f32>)>,
}

impl Layout {
    pub fn column(&self, name: &str) -> Option<&[f32]> {
        self.columns.iter().find(|(other, _)| other == name).map(|(_, values)| &values[..])
    }
}

/// Makes the cell table of each event.
pub struct EventCells {
    options: HitOptions,
    map: Option<Map>,
    /// The names of the columns that a detector's scale multiplies.
    energies: Vec<String>,
    /// The columns that no map has.
    left_to_hits: Vec<CellColumn>,
    /// Our names for the columns of the hits that are read.
    pub wanted: Vec<String>,
    kind: Kind,
    /// Whether particle flow's shower width is left to the hits.
    needs_width: bool,
    sampling_keys: Vec<(&'static str, Vec<u16>)>,
    scratch: Pool<Vec<u32>>,
}

impl EventCells {
    /// The algorithm can use these `columns` of a cell, and the `readout` of a hit.
    pub fn new(
        parameters: &Parameters,
        options: &HitOptions,
        map: Option<&Table>,
        mut columns: Vec<CellColumn>,
        readout: &[&str],
    ) -> Result<Self> {
        let names = Vec::from_iter(columns.iter().map(|column| column.name.as_str()));
        let indexed = map.map(|table| Map::new(table, &names, options)).transpose()?;
        let energies = columns.iter().filter(|column| column.is_energy).map(|column| column.name.clone()).collect();
        columns.retain(|column| map.is_none_or(|map| !map.has(&column.name)));
        let is_read = |column: &&CellColumn| column.if_absent != IfAbsent::Noise || !options.describes_all_noise();
        let own = columns.iter().filter(is_read).map(|column| column.name.as_str());
        let keys = ["id", "cell"].into_iter().filter(|_| map.is_some());
        let wanted = hit_geometry::COLUMNS.into_iter().chain(readout.iter().copied()).chain(keys).chain(own);
        let depth = columns.iter().any(|column| column.name == "volume").then_some(SIDES[2]);
        let mut wanted =
            Vec::from_iter(wanted.chain(depth).chain(response::columns_of_hits(options)).map(str::to_owned));
        wanted.sort();
        wanted.dedup();
        Ok(Self {
            wanted,
            options: options.clone(),
            map: indexed,
            energies,
            left_to_hits: columns,
            kind: parameters.kind(),
            needs_width: matches!(parameters, Parameters::Pf(pf) if pf.shower_width.is_none()),
            sampling_keys: parameters.sampling_keys(),
            scratch: Pool::default(),
        })
    }

    pub fn has_map(&self) -> bool {
        self.map.is_some()
    }

    /// Whether the links follow from the hits, since no map lists them.
    pub fn derives_links(&self) -> bool {
        self.map.as_ref().is_none_or(|map| !map.has_links())
    }

    /// The columns that these hits give, which are the same in each event.
    fn given_by<'a>(&'a self, hits: &'a Hits) -> impl Iterator<Item = &'a CellColumn> {
        self.left_to_hits.iter().filter(|CellColumn { name, if_absent, .. }| match if_absent {
            IfAbsent::Noise => true,
            IfAbsent::Neutral(_) => hits.any_has(name),
            _ if name == "volume" => hits.have_volumes(),
            _ => hits.all_have(name),
        })
    }

    /// The hits of a batch, if they have all that was asked for.
    pub fn hits(&self, events: &Table) -> Result<Hits> {
        let wanted = Vec::from_iter(self.wanted.iter().map(String::as_str));
        let hits = Hits::new(events, &wanted, &self.options.collections)?;
        hits.check_positions()?;
        for CellColumn { name, if_absent, .. } in &self.left_to_hits {
            match if_absent {
                IfAbsent::For(what) => hits.require(name, &format!(", but `{what}` needs it"))?,
                IfAbsent::AllOrNone if hits.any_has(name) => {
                    hits.require(name, ", although another collection has it")?
                }
                IfAbsent::Noise if name != "noise" && !self.options.describes_noise() => hits.require(name, "")?,
                _ => {}
            }
        }
        match self.options.detectors.keys().find(|name| !hits.may_come_from(name)) {
            Some(name) => Err(Error::usage(format_args!(
                "configuration: `hits.detectors.{name}` names no collection, and the hits have no column `detector`"
            ))),
            None => Ok(hits),
        }
    }

    /// The layout of an event without hits.
    pub fn empty_layout(&self, hits: &Hits) -> Layout {
        let columns = self.given_by(hits).map(|column| (column.name.clone(), Vec::new())).collect();
        Layout { columns, ..Layout::default() }
    }

    /// The layout of the event in `row`.
    pub fn layout(&self, hits: &Hits, row: usize) -> Result<Layout> {
        let mut geometry = HitGeometry::read(hits, row, &self.options)?;
        hit_checks::check_placed(&geometry)?;
        if self.derives_links() {
            geometry.find_spacing();
        }
        let mut columns = Vec::new();
        for CellColumn { name, if_absent, .. } in self.given_by(hits) {
            let values = match *if_absent {
                IfAbsent::Noise => geometry.noise(&hits.numbers(name, row, f32::NAN)?)?,
                IfAbsent::Neutral(value) => hits.numbers(name, row, value)?,
                _ if name == "volume" => hits.volumes(row)?,
                _ => hits.numbers(name, row, f32::NAN)?,
            };
            columns.push((name.clone(), values));
        }
        let Some(map) = &self.map else { return Ok(Layout { ids: Vec::new(), geometry, columns }) };
        let ids = map.ids_of(hits, row)?;
        map.give_scales(&ids, &mut geometry);
        Ok(Layout { ids, geometry, columns })
    }

    /// The energies to cluster in the `event` that is in `row`.
    pub fn energies(&self, hits: &Hits, row: usize, event: u64, geometry: &HitGeometry) -> Result<Vec<f32>> {
        response::of_hits(hits, row, event, geometry, &self.options)
    }

    /// The table, and whether the event has a hit in every cell of the map.
    pub fn table(&self, Layout { ids, geometry, columns }: &Layout) -> Result<(RecordBatch, bool)> {
        let about = |map: &Map| {
            self.scratch.with(|scratch| map.index.locate(ids, scratch, |rows, hit_in| map.about(rows, hit_in)))
        };
        let mapped: MappedHits = self.map.as_ref().map(about).transpose()?.unwrap_or_default();
        let samplings = geometry.samplings(mapped.layers.as_deref())?;
        let links = mapped.links.map_or_else(|| self.derive_links(geometry, &samplings), Ok)?;
        hit_checks::check_sampling_keys(geometry, &samplings, &self.sampling_keys)?;
        let mut cells = geometry.columns();
        if self.needs_width {
            match geometry.check_one_width(&samplings, &self.options).map(|()| geometry.shower_widths()) {
                Ok(Some(widths)) => cells.add("shower_width", numbers(widths)),
                // A whole map has the same spacing in every event, and without links the width changes nothing.
                _ if mapped.is_whole || links.values.is_empty() => {}
                Ok(None) => {
                    let problem = "configuration: the hits have no size from which a shower's width would follow";
                    return Err(Error::usage(problem).advise("", Argument::key("shower_width", "MM")));
                }
                // `distance_mm` is refused beside the links of a map.
                Err(mut error) if !self.derives_links() => {
                    if let Error::Input { invalid, .. } = &mut error {
                        invalid.advice = Default::default();
                    }
                    return Err(error.advise("", Argument::key("shower_width", "MM")));
                }
                Err(error) => return Err(error),
            }
        }
        cells.add("neighbours", table::column_of(links));
        cells.add("sampling", numbers(samplings));
        for (name, values) in mapped.columns.into_iter().chain(columns.iter().cloned()) {
            cells.add(&name, numbers(if self.energies.contains(&name) { geometry.scaled(values) } else { values }));
        }
        Ok((cells.into_batch(), mapped.is_whole))
    }

    fn derive_links(&self, geometry: &HitGeometry, samplings: &[u16]) -> Result<Jagged<u32>> {
        let hits = geometry.hits();
        let links = if self.kind == Kind::Pf {
            // Particle flow uses no links across samplings, and detectors may share one.
            let by_sampling = |(&hit, &sampling)| Hit { detector: 0, layer: Some(sampling), ..hit };
            neighbours_in_layers(&Vec::from_iter(hits.iter().zip(samplings).map(by_sampling)))?
        } else {
            neighbours_of_hits(&hits, self.options.reach_mm as f32)?
        };
        hit_checks::check_sizes(geometry, &hits, &links)?;
        if self.kind == Kind::Pf && geometry.detectors.len() > 1 {
            hit_checks::check_seams(geometry, &hits)?;
        }
        // Particle flow absorbs fragments itself, and a stated distance means just the hits within it.
        let states_distance = self.options.tables().any(|(_, detector)| detector.distance_mm.is_some());
        Ok(if self.kind == Kind::Pf || states_distance { links } else { with_halos(&hits, links)? })
    }
}
