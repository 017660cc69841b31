//! The cell table, checked and arranged once for any number of events.

mod cell;
#[cfg(feature = "gpu")]
pub mod gpu;
mod links;
mod shower;
mod table;
mod thresholds;

pub use cell::{CellKind, Crystal, DepthModel, Site};
use ferreco_core::vector::Vector;
use ferreco_core::{EnergyUnit, Invalid, SetupError, hilbert};
pub use links::{Links, OCTET, neighbour_cell};
use rustc_hash::FxHashMap;
pub use shower::Shower;
pub use table::{Cells, ThresholdColumns};

use crate::config::{Config, TimeResolution};
use crate::geometry::{eta, length_squared};

/// A shorter axis counts as zero. Its square is still far above the least `f32`.
const LEAST_AXIS_LENGTH: f32 = 1e-9;

/// What a detector is prepared for. It changes the speed, and no result.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Use {
    /// What cells have in common is found, and stored once.
    ManyEvents,
    /// That would take longer than it saves.
    OneEvent,
}

/// A calorimeter with its configuration.
#[derive(Clone, Debug)]
pub struct Detector {
    pub(crate) config: Config,
    pub(crate) gev_per_unit: f32,
    pub(crate) depth_model: DepthModel,
    /// By cell: a copy of its kind's `threshold`, which is quicker to scan in an event that has every cell.
    pub(crate) threshold: Vec<f32>,
    /// By cell.
    pub(crate) sites: Vec<Site>,
    /// By cell: its index in `kinds`.
    pub(crate) kind_of: Vec<u32>,
    pub(crate) kinds: Vec<CellKind>,
    pub(crate) links: Links,
    /// Whether every hit reaches its gathering threshold.
    pub(crate) gathers_all: bool,
    /// By cell: the unit of the distances in `linking`.
    pub(crate) spacing: Vec<f32>,
    /// By depth.
    pub(crate) showers: Vec<Shower>,
    /// By cell, if positions are corrected for depth.
    pub(crate) crystals: Vec<Crystal>,
    /// By region, if times have a known resolution.
    pub(crate) resolutions: Vec<TimeResolution>,
    /// Its address tells this detector from others, so that its copy on a GPU can refuse their events.
    #[cfg(feature = "gpu")]
    pub(crate) identity: std::sync::Arc<()>,
}

impl Detector {
    /// Checks and prepares the cells and the configuration. If that names no energy unit, it is GeV.
    pub fn new(table: &Cells, config: &Config) -> Result<Self, SetupError> {
        Self::for_use(table, config, Use::ManyEvents)
    }

    /// The same, for cells that may serve only one event.
    pub fn for_use(table: &Cells, config: &Config, usage: Use) -> Result<Self, SetupError> {
        config.check()?;
        table.check()?;
        let unit = config.energy_unit.unwrap_or(EnergyUnit::GeV);
        let (links, stencil_of) = Links::new(table, config, usage)?;
        let (kinds, kind_of) = match usage {
            Use::ManyEvents => distinct_kinds(table, config, unit, &stencil_of)?,
            Use::OneEvent => {
                let mut kinds = Vec::with_capacity(stencil_of.len());
                for (row, &stencil) in stencil_of.iter().enumerate() {
                    kinds.push(thresholds::kind_of_cell(table, config, unit, row, stencil)?);
                }
                (kinds, Vec::from_iter(0..links.cell_count))
            }
        };
        let lengths = links::lengths(table, config, &links, &stencil_of);
        let mut sites = vec![Site::default(); kind_of.len()];
        for (curve_index, row) in (0..).zip(hilbert::order(table.position)) {
            sites[row as usize] = Site { position: table.position_of(row as usize), curve_index };
        }
        let shower = |width| Shower::new(width, config.sharing.max_distance, config.sharing.sole_fraction);
        Ok(Self {
            config: config.clone(),
            gev_per_unit: EnergyUnit::GeV.per(unit) as f32,
            depth_model: DepthModel {
                radiation_length: config.depth_correction.radiation_length,
                weight_offset: config.depth_correction.weight_offset,
            },
            threshold: kind_of.iter().map(|&kind| kinds[kind as usize].threshold).collect(),
            gathers_all: kinds.iter().all(|kind| kind.gathering_threshold <= kind.threshold),
            showers: lengths.shower_widths.into_iter().map(shower).collect(),
            spacing: lengths.spacing,
            crystals: if config.correct_depth { crystals(table, config)? } else { Vec::new() },
            resolutions: config.regions().filter_map(|region| region.time_resolution).collect(),
            sites,
            kind_of,
            kinds,
            links,
            #[cfg(feature = "gpu")]
            identity: Default::default(),
        })
    }

    /// The number of cells whose threshold no energy reaches.
    pub fn masked_cells(&self) -> usize {
        self.threshold.iter().filter(|threshold| threshold.is_infinite()).count()
    }

    /// The configuration that it was prepared for.
    pub fn config(&self) -> &Config {
        &self.config
    }

    /// The profile of showers at a cell's depth.
    #[inline(always)]
    pub(crate) fn shower(&self, kind: CellKind) -> Shower {
        self.showers[kind.depth as u16 as usize]
    }
}

/// The distinct kinds of cell, and each cell's index among them.
fn distinct_kinds(
    table: &Cells,
    config: &Config,
    unit: EnergyUnit,
    stencil_of: &[u32],
) -> Result<(Vec<CellKind>, Vec<u32>), Invalid> {
    let mut kinds: Vec<CellKind> = Vec::new();
    let mut kind_of: Vec<u32> = Vec::with_capacity(stencil_of.len());
    let mut known = FxHashMap::default();
    for (row, &stencil) in stencil_of.iter().enumerate() {
        let kind = thresholds::kind_of_cell(table, config, unit, row, stencil)?;
        // Most cells are like the one before, which saves hashing them.
        let as_before = kind_of.last().copied().filter(|&last| kinds[last as usize].key() == kind.key());
        kind_of.push(as_before.unwrap_or_else(|| {
            *known.entry(kind.key()).or_insert_with(|| {
                kinds.push(kind);
                kinds.len() as u32 - 1
            })
        }));
    }
    Ok((kinds, kind_of))
}

fn crystals(table: &Cells, config: &Config) -> Result<Vec<Crystal>, Invalid> {
    let axis = table.axis.ok_or_else(|| Invalid::column("axis_x", "is needed for `correct_depth`"))?;
    let correction = &config.depth_correction;
    let [inner, outer] = correction.preshower_eta;
    let crystal = |row: usize| {
        let [x, y, z] = axis.map(|column| column[row]);
        let length = length_squared(Vector { x, y, z }).sqrt();
        if length < LEAST_AXIS_LENGTH {
            return Err(Invalid::entry("axis_x", row, x, "gives no direction with `axis_y` and `axis_z`"));
        }
        let in_endcap = config.endcap.as_ref().zip(table.layer).is_some_and(|(end, layer)| end.layer == layer[row]);
        let eta = eta(table.position_of(row)).abs();
        let t0 = match (in_endcap, inner < eta && eta < outer) {
            (false, _) => correction.barrel_t0,
            (true, false) => correction.endcap_t0,
            (true, true) => correction.preshower_t0,
        };
        Ok(Crystal { axis: Vector::new(x / length, y / length, z / length), t0 })
    };
    (0..axis[0].len()).map(crystal).collect()
}
