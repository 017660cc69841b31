//! The columns of a batch of events. Those of seeds are named as in CMS's tracking ntuple.

use ferreco_io::table::{Lists, NestedLists, Number, OptionalLists};
use ferreco_track::{Columns, HitNames, LengthUnit, SeedColumns, XyzColumns};

use super::given;
use super::ids::{Ranks, SensorIds};
use super::units::{in_cm, lengths, recorded_unit, shown_in_cm};
use crate::{Argument, Invalid, Result, Table};

const NAMINGS: [HitNames; 2] = [HitNames::ANY, HitNames::CMS];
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

fn hit_columns(names: HitNames) -> impl Iterator<Item = &'static str> {
    names.position.into_iter().chain([names.sensor]).chain(names.errors)
}

/// Every column that is read if it is there.
pub fn names() -> Vec<&'static str> {
    let hits = NAMINGS.into_iter().flat_map(hit_columns);
    hits.chain(PIXEL_HITS).chain(BEAM_SPOT).chain(seed_names()).chain(given::IN_EVENTS).collect()
}

/// The names that a table's hits go by. Where it has both kinds, the user chooses by giving a name to a column of one.
pub fn hit_names(table: &Table) -> Result<HitNames> {
    let first = |is_sought: &dyn Fn(&str) -> bool| NAMINGS.map(|names| hit_columns(names).find(|name| is_sought(name)));
    let present = first(&|name| table.has(name));
    let renamed = first(&|name| table.renames.pairs().any(|(ours, _)| ours == name));
    match (present, renamed) {
        ([Some(_), None], _) | ([Some(_), _], [Some(_), None]) => Ok(HitNames::ANY),
        ([None, Some(_)], _) | ([_, Some(_)], [None, Some(_)]) => Ok(HitNames::CMS),
        ([None, None], _) => Ok(if table.has(MOMENTUM[0]) { HitNames::CMS } else { HitNames::ANY }),
        ([Some(any), Some(cms)], _) => {
            let choice = |name: &str| Argument::key(format!("columns.{name}"), format_args!("\"{name}\""));
            let fault = Invalid::column(any, format_args!("stands beside `{cms}`, but only one set of hits is read"));
            Err(table.blame(fault.advise("to read hit_*", choice(any)).advise("to read ph2_*", choice(cms))))
        }
    }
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

    fn in_cm(table: &Table, [x, y, z]: [&str; 3], unit: LengthUnit) -> Result<Self> {
        Ok(Self([lengths(table, x, unit)?, lengths(table, y, unit)?, lengths(table, z, unit)?]))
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
    fn new(table: &Table, unit: LengthUnit) -> Result<Self> {
        Ok(Self {
            momentum: PointLists::new(table, MOMENTUM)?,
            dxy: lengths(table, "see_dxy", unit)?,
            dz: lengths(table, "see_dz", unit)?,
            pt_error: table.lists("see_ptErr")?,
            eta_error: table.lists("see_etaErr")?,
            last_position: PointLists::in_cm(table, LAST_POSITION, unit)?,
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

/// A batch of events, in cm. The hits' errors, seeds, pixel hits and the beam spot may each be absent, but not in part.
pub struct Input {
    names: HitNames,
    unit: LengthUnit,
    hits: PointLists,
    sensor_ids: SensorIds,
    hit_errors: Option<[Lists<f32>; 2]>,
    seeds: Option<SeedLists>,
    pixel_hits: Option<PointLists>,
    beam_spot: Option<Vec<Vec<f64>>>,
}

impl Input {
    /// The events of a table that is in cm unless it records another unit, and whose sensors' numbers fit 32 bits.
    pub fn new(table: &Table) -> Result<Self> {
        Self::read(table, recorded_unit(table)?.unwrap_or(LengthUnit::Cm), &Ranks::default())
    }

    pub(super) fn read(table: &Table, unit: LengthUnit, ranks: &Ranks) -> Result<Self> {
        let names = hit_names(table)?;
        let has_any = |names: &[&str]| names.iter().any(|name| table.has(name));
        let errors =
            || -> Result<_> { Ok([lengths(table, names.errors[0], unit)?, lengths(table, names.errors[1], unit)?]) };
        let beam_spot = || BEAM_SPOT.iter().map(|name| one_in_each_row(table, name)).collect::<Result<_>>();
        Ok(Self {
            names,
            unit,
            hits: PointLists::in_cm(table, names.position, unit)?,
            sensor_ids: SensorIds::new(table, names.sensor, ranks)?,
            hit_errors: has_any(&names.errors).then(errors).transpose()?,
            seeds: seed_names().any(|name| table.has(name)).then(|| SeedLists::new(table, unit)).transpose()?,
            pixel_hits: has_any(&PIXEL_HITS).then(|| PointLists::in_cm(table, PIXEL_HITS, unit)).transpose()?,
            beam_spot: has_any(&BEAM_SPOT).then(beam_spot).transpose()?,
        })
    }

    pub(super) fn has_hit_errors(&self) -> bool {
        self.hit_errors.is_some()
    }

    pub(super) fn has_seeds(&self) -> bool {
        self.seeds.is_some()
    }

    /// One event.
    pub fn row(&self, row: usize) -> Result<Columns<'_>, Invalid> {
        let errors = self.hit_errors.as_ref().map(|[u, v]| Ok::<_, Invalid>([u.row(row)?, v.row(row)?]));
        let beam_spot = |axes: &Vec<Vec<f64>>| std::array::from_fn(|axis| in_cm(axes[axis][row], self.unit));
        Ok(Columns {
            hits: self.hits.row(row)?,
            sensor_ids: self.sensor_ids.row(row)?,
            hit_errors: errors.transpose()?,
            hit_names: self.names,
            seeds: self.seeds.as_ref().map(|seeds| seeds.row(row)).transpose()?.unwrap_or_default(),
            pixel_hits: self.pixel_hits.as_ref().map(|hits| hits.row(row)).transpose()?,
            beam_spot: self.beam_spot.as_ref().map(beam_spot),
            ..Columns::default()
        })
    }

    /// A fault in the values of [`Self::row`], as the user should read it.
    pub(super) fn explain(&self, fault: Invalid) -> Invalid {
        let lengths = [&PIXEL_HITS[..], &BEAM_SPOT, &LAST_POSITION, &SEED_OTHERS[..2], &self.names.errors];
        shown_in_cm(fault, &lengths.concat(), self.unit)
    }
}
