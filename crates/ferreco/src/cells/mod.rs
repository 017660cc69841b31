//! The step in front of both calorimeter algorithms, which fits any detector's cells and hits to them.
//!
//! [`Topo`] and [`Pf`] take a cell table with neighbours as rows, and events that name cells by row. [`Kind::build`]
//! puts this step before them: it derives neighbours, looks up identifiers, joins collections, and where the hits bring
//! their own positions makes a detector of each event.

mod config;
mod hits;
mod ids;
mod listed;
mod map;
mod placed;
mod points;
mod survey;
mod table;
mod view;

pub use config::{CellOptions, Config, Detector, HitOptions, Links};
use listed::Listed;
use placed::Placed;
pub(crate) use survey::survey;
pub(crate) use table::sparse;
pub(crate) use view::View;

use crate::files::Columns;
use crate::{Algorithm, Error, Geometry, Kind, Pf, Result, Settings, Topo, pf, topo};

fn plain(kind: Kind, geometry: &Geometry, settings: &Settings) -> Result<Box<dyn Algorithm>> {
    Ok(if kind == Kind::Topo {
        Box::new(Topo::new(geometry, settings)?)
    } else {
        Box::new(Pf::new(geometry, settings)?)
    })
}

/// An experiment's preset suits only that experiment's table, so any other gets the one that assumes nothing.
fn generic_by_default(settings: Settings) -> Settings {
    Settings::default().with("preset", "generic").overlaid(settings)
}

pub(crate) fn build(kind: Kind, geometry: &Geometry, settings: &Settings) -> Result<Box<dyn Algorithm>> {
    let (config, settings) = Config::split(settings)?;
    if let Geometry::None = geometry {
        if !config.cells.join.is_empty() {
            return Err(Error::usage("there is no cell table to join others to; give the first with -g"));
        }
        return Ok(Box::new(Placed::new(kind, None, &config, generic_by_default(settings))?));
    }
    let columns = table::named(&geometry.header()?);
    if table::is_complete(&columns, &config.cells) {
        let is_generic = columns.has("neighbours") && columns.has("noise");
        let settings = if is_generic { generic_by_default(settings) } else { settings };
        let geometry = geometry.clone().with_renames(columns.renames);
        let (inner, ids) = (plain(kind, &geometry, &settings)?, geometry.columns(Columns::Named(&["id"]))?);
        return Ok(Box::new(Listed::new(inner, &ids, &config)?));
    }
    let ((cells, _), settings) = (table::read(geometry, &config.cells)?, generic_by_default(settings));
    if !cells.has("x") {
        return Ok(Box::new(Placed::new(kind, Some(&cells), &config, settings)?));
    }
    // Particle flow clusters each sampling by itself.
    let cells = table::with_links(cells, &config.cells, kind == Kind::Topo)?;
    let inner = plain(kind, &Geometry::Table(cells.clone()), &settings)?;
    Ok(Box::new(Listed::new(inner, &cells, &config)?))
}

/// The whole configuration as TOML, as far as it does not depend on the detector.
pub(crate) fn configuration(kind: Kind, settings: &Settings) -> Result<String> {
    let (config, settings) = Config::split(settings)?;
    let parameters = match kind {
        Kind::Topo => {
            settings.resolve(&settings.get::<topo::config::Preset>("preset")?.unwrap_or_default().config())?.1
        }
        _ => settings.resolve(&settings.get("preset")?.unwrap_or(pf::Preset::Generic).config())?.1,
    };
    config.after(&parameters)
}
