//! What the page shows of a calorimeter event.

use std::collections::BTreeMap;

use ferreco_core::math::wrap_angle;
use serde::Serialize;

use super::rounded;
use ferreco::inspection::{ClusterColumns, View, sparse};
use ferreco::topo::config::ATLAS_SAMPLINGS;
use ferreco::{Argument, Geometry, Kind, Result, Settings, Table};
use ferreco_io::belonging::{check_record, fingerprint};
use ferreco_io::metadata::GEOMETRY_KEY;
use ferreco_io::table::words;

const STEPS_PER_RADIAN: f32 = 1e4;
/// A cell on the beam line is drawn as if it were this many mm from it.
const LEAST_RADIUS: f32 = 1.0;
const ATLAS_CELLS: usize = 187_652;

/// Each list of numbers has an entry for each hit.
#[derive(Serialize)]
pub(super) struct Scene {
    /// The column of the geometry that tells layers apart.
    layer_column: &'static str,
    layer_names: BTreeMap<i64, String>,
    /// The detector of each sampling, for hits that bring their positions.
    detector_names: BTreeMap<u16, String>,
    cell: Vec<u32>,
    energy: Vec<f32>,
    layer: Vec<i64>,
    radius: Vec<f32>,
    eta: Vec<f32>,
    phi: Vec<f32>,
    deta: Vec<f32>,
    dphi: Vec<f32>,
    clusters: Vec<Cluster>,
}

#[derive(Serialize)]
struct Cluster {
    energy: f32,
    hits: Vec<u32>,
    shares: Vec<f32>,
}

#[derive(Clone, Copy)]
struct Position {
    radius: f32,
    eta: f32,
    phi: f32,
}

impl Position {
    fn new([x, y, z]: [f32; 3]) -> Self {
        let radius = x.hypot(y).max(LEAST_RADIUS);
        Self { radius, eta: (z / radius).asinh(), phi: y.atan2(x) }
    }
}

/// The cells of the detector, or else the hits of the event.
struct Cells {
    positions: Vec<Position>,
    /// In eta and in phi; empty if nothing says.
    sizes: Vec<[f32; 2]>,
    layers: Option<(&'static str, Vec<i64>)>,
}

impl Cells {
    fn read(table: &Table) -> Result<Self> {
        let [x, y, z] = ["x", "y", "z"].map(|name| table.values::<f32>(name));
        let x = x?;
        let y = y?;
        let z = z?;
        let positions = Vec::from_iter((0..table.rows()).map(|row| Position::new([x[row], y[row], z[row]])));
        Ok(Self { sizes: sizes(table, &positions)?, positions, layers: layers(table)? })
    }
}

/// The column that tells layers apart, and its values.
fn layers(table: &Table) -> Result<Option<(&'static str, Vec<i64>)>> {
    let mut found: Option<(_, Vec<i64>)> = None;
    for name in ["layer", "depth", "sampling"].into_iter().filter(|name| table.has(name)) {
        let values = table.values::<i64>(name)?.to_vec();
        // CMS's `depth` is copied to `sampling` as the table is read, but keeps its name here.
        let is_copy = found.as_ref().is_some_and(|(name, known)| *name == "depth" && *known == values);
        if !is_copy && values.iter().any(|&value| value != values[0]) {
            found = Some((name, values));
        }
    }
    Ok(found)
}

/// The names in the cell table, or else ATLAS's if the result or the table is ATLAS's.
fn sampling_names(result: &Table, cells: &Table, samplings: &[i64]) -> Result<BTreeMap<i64, String>> {
    if let Some(names) = cells.column("sampling_name").and_then(|names| words("sampling_name", names).ok()) {
        let mut named = BTreeMap::new();
        for (&sampling, name) in samplings.iter().zip(names).filter_map(|(sampling, name)| Some((sampling, name?))) {
            named.entry(sampling).or_insert_with(|| name.to_owned());
        }
        return Ok(named);
    }
    let preset = Settings::recorded(result.batch.schema_ref())?.get::<String>("preset")?;
    let is_atlas = cells.rows() == ATLAS_CELLS || preset.is_some_and(|preset| preset.starts_with("atlas"));
    Ok((0..).zip(ATLAS_SAMPLINGS.map(str::to_owned)).filter(|_| is_atlas).collect())
}

fn sizes(table: &Table, positions: &[Position]) -> Result<Vec<[f32; 2]>> {
    if (table.has("deta") && table.has("dphi")) || table.has("dx") || table.has("hexagon_width") {
        let [deta, dphi, dx, hexagon] =
            ["deta", "dphi", "dx", "hexagon_width"].map(|name| sparse(table, name, f32::MAX));
        let [deta, dphi, dx, hexagon] = [deta?, dphi?, dx?, hexagon?];
        let size = |(row, position): (usize, &Position)| {
            let is_projective = deta[row] > 0.0 && dphi[row] > 0.0;
            if is_projective {
                [deta[row], dphi[row]]
            } else {
                [dx[row].max(hexagon[row]).max(0.0) / position.radius; 2]
            }
        };
        return Ok(positions.iter().enumerate().map(size).collect());
    }
    let Some(neighbours) = table.optional_lists::<i64>("neighbours")?.0 else { return Ok(Vec::new()) };
    let neighbours = neighbours.all().map_err(|fault| table.blame(fault))?;
    // The step to the nearest neighbour that lies mainly along each axis.
    let size = |(row, position): (usize, &Position)| {
        let others = neighbours.row(row).iter().filter_map(|&other| positions.get(usize::try_from(other).ok()?));
        let steps = others.map(|other| [(other.eta - position.eta).abs(), wrap_angle(other.phi - position.phi).abs()]);
        let along = |axis: usize| steps.clone().filter(move |step| step[axis] > step[1 - axis] + 1e-3);
        let [eta, phi] = [0, 1].map(|axis| along(axis).map(|step| step[0].hypot(step[1])).reduce(f32::min));
        [eta.or(phi), phi.or(eta)].map(Option::unwrap_or_default)
    };
    Ok(positions.iter().enumerate().map(size).collect())
}

impl Scene {
    pub fn new(kind: Kind, result: &Table, events: &Table, row: usize, geometry: Option<&Geometry>) -> Result<Self> {
        let view = View::new(result, events, row, geometry)?;
        check_record(result, GEOMETRY_KEY, &fingerprint(&view.cells)?)
            .map_err(|error| error.advise("for the table that it was made with", Argument::Geometry))?;
        let clustered = ClusterColumns::new(kind, result)?.row(row, &view)?;
        let cluster = |(members, &energy): (&[(u32, f32)], &f64)| {
            let (hits, shares) = members.iter().copied().unzip();
            Cluster { energy: energy as f32, hits, shares }
        };
        let clusters = clustered.members.rows().zip(&clustered.energy).map(cluster).collect();
        let View { cells: table, rows, energy, detectors, .. } = view;
        let cells = Cells::read(&table)?;
        let each = |value: &dyn Fn(usize) -> f32| {
            rows.iter().map(|&row| rounded(value(row as usize), STEPS_PER_RADIAN)).collect()
        };
        let size = |axis: usize| each(&|row| cells.sizes.get(row).map_or(0.0, |size| size[axis]));
        let (layer_column, layers) = cells.layers.as_ref().map_or(("layer", &[][..]), |(name, layers)| (name, layers));
        Ok(Self {
            layer_column,
            layer_names: if layer_column == "sampling" {
                sampling_names(result, &table, layers)?
            } else {
                BTreeMap::new()
            },
            detector_names: if layer_column == "sampling" { detectors } else { BTreeMap::new() },
            layer: rows.iter().map(|&row| layers.get(row as usize).copied().unwrap_or(0)).collect(),
            radius: each(&|row| rounded(cells.positions[row].radius, 10.0)),
            eta: each(&|row| cells.positions[row].eta),
            phi: each(&|row| cells.positions[row].phi),
            deta: size(0),
            dphi: size(1),
            cell: rows,
            energy,
            clusters,
        })
    }
}
