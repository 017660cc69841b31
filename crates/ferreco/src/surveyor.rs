//! Surveys a geometry: checks the settings given for it, and hands it to the survey of cells or of trackers.

use crate::calorimeter::refuse_keys;
use crate::cells::collections::Collections;
use crate::{Error, Geometry, IntoConfig, Kind, Result, Settings, Survey, cells, tracks};

impl Survey {
    /// Surveys a tracker if the geometry is a folder or has a column `detId`, and else a cell table.
    pub fn new(geometry: &Geometry, settings: &Settings) -> Result<Self> {
        let mut files = settings.sources().iter();
        let from_files =
            files.try_fold(Settings::default(), |all, file| Settings::read(file).map(|one| all.overlaid(one)))?;
        let (file_renames, from_files) = from_files.split_renames()?;
        let (renames, settings) = &settings.split_renames()?;
        let geometry = &geometry.under_renames(renames);
        // A file of settings may be a result's, which also has names for the events' columns.
        let is_given = |ours: &str| file_renames.theirs(ours) != geometry.renames().theirs(ours);
        let mut beside = cells::Config::split(settings)?.0.cells.join;
        beside.extend(tracks::Tables::split(settings)?.0.in_files().map(|(location, _)| location));
        geometry.find_renamed(&beside, is_given)?;
        let is_tracker =
            geometry.folder().is_some() || tracks::layouts::is_detectors(geometry) || geometry.header()?.has("detId");
        if is_tracker {
            tracks::survey(geometry, &settings.into_config(geometry)?)
        } else {
            let header = geometry.header()?;
            if let Geometry::Path(path, _) = geometry
                && !["x", "id"].iter().chain(cells::ids::OTHER_NAMES).any(|name| header.has(name))
                && Collections::in_table(&header).have_hits()
            {
                return Err(Error::file(
                    path,
                    "holds events, and no cell table; `ferreco collections` lists their hits",
                ));
            }
            let renames = geometry.renames();
            let given = renames.pairs().filter(|(ours, _)| is_given(ours));
            cells::check_renames(&given.map(|(ours, theirs)| (ours.to_owned(), theirs.to_owned())).collect())?;
            check_cell_keys(settings, &from_files)?;
            cells::survey(geometry, settings)
        }
    }
}

/// Refuses a key that does not shape a cell table, unless it comes in a file that either algorithm would accept.
fn check_cell_keys(settings: &Settings, from_files: &Settings) -> Result<()> {
    let others = |settings: &Settings| {
        settings.split(&["cells", "energy_unit"]).1.to_string().parse::<toml::Table>().map_err(Error::usage)
    };
    let (stated, in_files) = (others(settings)?, others(from_files)?);
    let is_added = stated.iter().map(|(key, value)| (key, in_files.get(key) != Some(value)));
    refuse_keys(is_added, "on a cell table, which takes only `cells` and `energy_unit`")?;
    Kind::Pf.configuration(from_files).or_else(|_| Kind::Topo.configuration(from_files)).map(drop)
}
