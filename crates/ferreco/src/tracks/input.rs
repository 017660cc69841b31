//! The columns of a batch of events, named as in CMS's tracking ntuple.

use ferreco_track::{Columns, SeedColumns, XyzColumns};

use crate::{Invalid, Result, Table};
use ferreco_io::table::{Lists, NestedLists, Number, OptionalLists};

const HITS: [&str; 3] = ["ph2_x", "ph2_y", "ph2_z"];
const PIXEL_HITS: [&str; 3] = ["pix_x", "pix_y", "pix_z"];
const BEAM_SPOT: [&str; 3] = ["bsp_x", "bsp_y", "bsp_z"];
const MOMENTUM: [&str; 3] = ["see_px", "see_py", "see_pz"];
const LAST_POSITION: [&str; 3] = ["see_stateTrajGlbX", "see_stateTrajGlbY", "see_stateTrajGlbZ"];
const LAST_MOMENTUM: [&str; 3] = ["see_stateTrajGlbPx", "see_stateTrajGlbPy", "see_stateTrajGlbPz"];
const SEED_OTHERS: [&str; 8] =
    ["see_dxy", "see_dz", "see_ptErr", "see_etaErr", "see_q", "see_algo", "see_hitIdx", "see_hitType"];

fn seed_names() -> impl Iterator<Item = &'static str> {
    [MOMENTUM, LAST_POSITION, LAST_MOMENTUM].into_iter().flatten().chain(SEED_OTHERS)
}

/// Every column that is read if it is there.
pub fn names() -> Vec<&'static str> {
    [HITS, PIXEL_HITS, BEAM_SPOT].into_iter().flatten().chain(["ph2_detId"]).chain(seed_names()).collect()
}

/// A column that has one number in each row, plain or as a list of one. C can give only the list.
pub fn one_in_each_row<T: Number>(table: &Table, name: &str) -> Result<Vec<T>> {
    if !table.required(name)?.data_type().is_nested() {
        return Ok(table.values(name)?.to_vec());
    }
    let lists = table.lists::<T>(name)?;
    let only = |row| match lists.row(row)? {
        &[value] => Ok(value),
        other => Err(Invalid::column(name, format_args!("has {} entries, where one is expected", other.len()))),
    };
    (0..table.rows()).map(|row| only(row).map_err(|fault| table.blame_event(row, fault))).collect()
}

struct PointLists([Lists<f32>; 3]);

impl PointLists {
    fn new(table: &Table, [x, y, z]: [&str; 3]) -> Result<Self> {
        Ok(Self([table.lists(x)?, table.lists(y)?, table.lists(z)?]))
    }

    fn row(&self, row: usize) -> Result<XyzColumns<'_>, Invalid> {
        Ok(XyzColumns { x: self.0[0].row(row)?, y: self.0[1].row(row)?, z: self.0[2].row(row)? })
    }
}

struct SeedLists {
    momentum: PointLists,
    dxy: Lists<f32>,
    dz: Lists<f32>,
    pt_error: Lists<f32>,
    eta_error: Lists<f32>,
    last_position: PointLists,
    last_momentum: PointLists,
    charge: Lists<i32>,
    algo: OptionalLists<u32>,
    hits: NestedLists<i32>,
    hit_types: Option<NestedLists<i32>>,
}

impl SeedLists {
    fn new(table: &Table) -> Result<Self> {
        Ok(Self {
            momentum: PointLists::new(table, MOMENTUM)?,
            dxy: table.lists("see_dxy")?,
            dz: table.lists("see_dz")?,
            pt_error: table.lists("see_ptErr")?,
            eta_error: table.lists("see_etaErr")?,
            last_position: PointLists::new(table, LAST_POSITION)?,
            last_momentum: PointLists::new(table, LAST_MOMENTUM)?,
            charge: table.lists("see_q")?,
            algo: table.optional_lists("see_algo")?,
            hits: table.nested_lists("see_hitIdx")?,
            hit_types: table.has("see_hitType").then(|| table.nested_lists("see_hitType")).transpose()?,
        })
    }

    fn row(&self, row: usize) -> Result<SeedColumns<'_>, Invalid> {
        Ok(SeedColumns {
            momentum: self.momentum.row(row)?,
            dxy: self.dxy.row(row)?,
            dz: self.dz.row(row)?,
            pt_error: self.pt_error.row(row)?,
            eta_error: self.eta_error.row(row)?,
            last_position: self.last_position.row(row)?,
            last_momentum: self.last_momentum.row(row)?,
            charge: self.charge.row(row)?,
            algo: self.algo.row(row)?,
            hits: self.hits.row(row)?,
            hit_types: self.hit_types.as_ref().map(|types| types.row(row)).transpose()?,
        })
    }
}

/// A batch of events. Seeds, pixel hits and the beam spot may each be absent, but not in part.
pub struct Input {
    hits: PointLists,
    sensor_ids: Lists<u32>,
    seeds: Option<SeedLists>,
    pixel_hits: Option<PointLists>,
    beam_spot: Option<Vec<Vec<f32>>>,
}

impl Input {
    /// The events of a table.
    pub fn new(table: &Table) -> Result<Self> {
        super::setup::check_units(table)?;
        let has_any = |names: [&str; 3]| names.iter().any(|name| table.has(name));
        let beam_spot = || BEAM_SPOT.iter().map(|name| one_in_each_row(table, name)).collect::<Result<_>>();
        Ok(Self {
            hits: PointLists::new(table, HITS)?,
            sensor_ids: table.lists("ph2_detId")?,
            seeds: seed_names().any(|name| table.has(name)).then(|| SeedLists::new(table)).transpose()?,
            pixel_hits: has_any(PIXEL_HITS).then(|| PointLists::new(table, PIXEL_HITS)).transpose()?,
            beam_spot: has_any(BEAM_SPOT).then(beam_spot).transpose()?,
        })
    }

    pub(super) fn has_seeds(&self) -> bool {
        self.seeds.is_some()
    }

    /// One event.
    pub fn row(&self, row: usize) -> Result<Columns<'_>, Invalid> {
        Ok(Columns {
            hits: self.hits.row(row)?,
            sensor_ids: self.sensor_ids.row(row)?,
            seeds: self.seeds.as_ref().map(|seeds| seeds.row(row)).transpose()?.unwrap_or_default(),
            pixel_hits: self.pixel_hits.as_ref().map(|hits| hits.row(row)).transpose()?,
            beam_spot: self.beam_spot.as_ref().map(|axes| std::array::from_fn(|axis| axes[axis][row])),
            ..Columns::default()
        })
    }
}
