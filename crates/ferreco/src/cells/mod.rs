//! The step in front of both calorimeter algorithms, which fits any detector's cells and hits to them.
//!
//! The algorithms themselves take a cell table with neighbours as rows, and events that name cells by row. There are
//! two ways to that form:
//!
//! - If the cell table has positions, `from_table` prepares the algorithm once. `table` reads the cells, `samplings`
//!   keeps their calorimeters apart, and `links` finds their neighbours from their `shapes`. The `response` of the cells
//!   adds noise to the hits and scales them.
//! - If the hits bring their positions, `from_hits` prepares it for each event, in the cell table that `event_cells`
//!   makes of the `hit_geometry` and of a `map`, if there is one.
//!
//! Both read events through `hits`.

mod added_noise;
mod cell_columns;
pub(crate) mod collections;
mod config;
mod detectors;
mod encoding;
mod event_cells;
mod from_hits;
mod from_table;
mod gathered;
mod grid;
mod hit_checks;
mod hit_geometry;
pub(crate) mod hit_names;
mod hits;
pub(crate) mod ids;
mod kept;
mod link_checks;
mod link_guard;
mod links;
mod map;
mod parameters;
mod response;
pub(crate) mod sampling_names;
mod samplings;
mod scales;
mod shapes;
mod survey;
pub(crate) mod table;
pub(crate) mod view;

pub use added_noise::AddedNoise;
pub use config::{CellOptions, Config, Detector, HitOptions, Links};
use from_hits::CellsFromHits;
use from_table::CellsFromTable;
pub(crate) use ids::lists as id_lists;
pub use kept::KeptCells;
use links::Linked;
pub(crate) use parameters::Parameters;
pub(crate) use survey::{check_renames, survey};

use crate::{Algorithm, Argument, Error, Geometry, Result};

/// An algorithm with this step in front. `config` gains what the data decided, for the result to record.
pub(crate) fn prepare(geometry: &Geometry, parameters: &Parameters, config: &mut Config) -> Result<Box<dyn Algorithm>> {
    config.check()?;
    if let (Some(added), Parameters::Topo(topo)) = (&mut config.hits.added_noise, parameters) {
        added.column.get_or_insert_with(|| topo.noise.clone());
    }
    if let Geometry::None = geometry {
        let lists_links = matches!(config.cells.neighbours, Links::Rows | Links::Ids);
        let keys = [
            ("cells.join", !config.cells.join.is_empty()),
            ("cells.neighbours", lists_links),
            ("cells.encoding", config.cells.encoding.is_some()),
        ];
        if let Some((key, _)) = keys.into_iter().find(|(_, is_set)| *is_set) {
            let error = Error::usage(format_args!("configuration: `{key}` needs a cell table"));
            return Err(error.advise("", Argument::Geometry));
        }
        config.cells.check_applies(false, parameters.kind())?;
        return Ok(Box::new(CellsFromHits::new(parameters, None, &config.hits)?));
    }
    if !config.cells.kept.is_for_reuse()
        && let Some(algorithm) = CellsFromTable::as_it_is(parameters, geometry, config)?
    {
        config.cells.neighbours = Links::Rows;
        return Ok(Box::new(algorithm));
    }
    let link = || Linked::new(table::read(geometry, &config.cells)?, &config.cells, parameters.kind());
    let linked = config.cells.kept.get_or(link)?;
    samplings::check_keys(&linked.renumbered, parameters)?;
    let algorithm: Box<dyn Algorithm> = if linked.table.has("x") {
        Box::new(CellsFromTable::whole(parameters, &linked, config)?)
    } else {
        Box::new(CellsFromHits::new(parameters, Some(&linked), &config.hits)?)
    };
    config.cells.neighbours = linked.source;
    Ok(algorithm)
}
