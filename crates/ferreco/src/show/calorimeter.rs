//! What the page shows of a calorimeter event.

use std::collections::HashMap;

use ferreco_core::JaggedRef;
use ferreco_core::math::wrap_angle;
use serde::Serialize;

use super::{finite, rounded, vectors};
use crate::{Error, Geometry, Invalid, Kind, Result, Table};

pub(super) const INPUTS: &[&str] = &["energy", "cell", "id", "x", "y", "z"];
const GEOMETRY: [&str; 11] = ["id", "x", "y", "z", "deta", "dphi", "dx", "neighbours", "sampling", "depth", "layer"];

const STEPS_PER_RADIAN: f32 = 1e4;
/// A cell on the beam line is drawn as if it were this many mm from it.
const LEAST_RADIUS: f32 = 1.0;

/// Each list of numbers has an entry for each hit.
#[derive(Serialize)]
pub(super) struct Scene {
    /// The column of the geometry that tells layers apart.
    layer_column: &'static str,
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
    hits: Vec<usize>,
    shares: Vec<f32>,
}

#[derive(Clone, Copy)]
struct Place {
    radius: f32,
    eta: f32,
    phi: f32,
}

impl Place {
    fn new([x, y, z]: [f32; 3]) -> Self {
        let radius = x.hypot(y).max(LEAST_RADIUS);
        Self { radius, eta: (z / radius).asinh(), phi: y.atan2(x) }
    }
}

/// The cells of the detector, or else the hits of the event.
#[derive(Default)]
struct Cells {
    places: Vec<Place>,
    /// In eta and in phi; empty if nothing says.
    sizes: Vec<[f32; 2]>,
    layers: Option<(&'static str, Vec<i64>)>,
}

impl Cells {
    fn read(table: &Table) -> Result<Self> {
        let [x, y, z] = ["x", "y", "z"].map(|name| table.values::<f32>(name));
        let (x, y, z) = (x?, y?, z?);
        let places = Vec::from_iter((0..table.rows()).map(|row| Place::new([x[row], y[row], z[row]])));
        let mut layers = None;
        for name in ["layer", "depth", "sampling"].into_iter().filter(|name| table.has(name)) {
            let values = table.values::<i64>(name)?;
            layers = values.iter().any(|&value| value != values[0]).then(|| (name, values.to_vec())).or(layers);
        }
        Ok(Self { sizes: sizes(table, &places)?, places, layers })
    }
}

fn sizes(table: &Table, places: &[Place]) -> Result<Vec<[f32; 2]>> {
    if table.has("deta") && table.has("dphi") {
        return Ok(table
            .values("deta")?
            .iter()
            .zip(&table.values("dphi")?)
            .map(|(&deta, &dphi)| [deta, dphi])
            .collect());
    }
    if table.has("dx") {
        return Ok(table.values::<f32>("dx")?.iter().zip(places).map(|(dx, place)| [dx / place.radius; 2]).collect());
    }
    let Some(neighbours) = table.optional_lists::<i64>("neighbours")?.0 else { return Ok(Vec::new()) };
    let neighbours = neighbours.all().map_err(|fault| table.blame(fault))?;
    // The step to the nearest neighbour that lies mainly along each axis.
    let size = |(row, place): (usize, &Place)| {
        let others = neighbours.row(row).iter().filter_map(|&other| places.get(usize::try_from(other).ok()?));
        let steps = others.map(|other| [(other.eta - place.eta).abs(), wrap_angle(other.phi - place.phi).abs()]);
        let along = |axis: usize| steps.clone().filter(move |step| step[axis] > step[1 - axis] + 1e-3);
        let [eta, phi] = [0, 1].map(|axis| along(axis).map(|step| step[0].hypot(step[1])).reduce(f32::min));
        [eta.or(phi), phi.or(eta)].map(Option::unwrap_or_default)
    };
    Ok(places.iter().enumerate().map(size).collect())
}

/// The row of the cell table for each of an event's hits.
fn rows_of_hits(events: &Table, row: usize, table: &Table, hit_count: usize) -> Result<Vec<u32>> {
    let Some(name) = ["cell", "id"].into_iter().find(|name| events.has(name)) else {
        let problem = format!("has {hit_count} entries, but the geometry has {} cells", table.rows());
        let is_whole = hit_count == table.rows();
        return if is_whole {
            Ok((0..hit_count as u32).collect())
        } else {
            Err(Invalid::column("energy", problem).into())
        };
    };
    let known: Vec<u64> = if name == "id" { table.values("id")?.to_vec() } else { (0..table.rows() as u64).collect() };
    let (known, names) = (HashMap::<_, _>::from_iter(known.into_iter().zip(0..)), events.lists::<u64>(name)?);
    let names = names.row(row)?;
    Invalid::check_length(name, names.len(), "energy", hit_count)?;
    Invalid::check_each(name, names, |cell| known.contains_key(&cell), "is not in the geometry")?;
    Ok(names.iter().map(|cell| known[cell]).collect())
}

impl Scene {
    pub fn new(
        kind: Kind,
        result: &Table,
        members: JaggedRef<u32>,
        events: &Table,
        row: usize,
        geometry: Option<&Geometry>,
    ) -> Result<Self> {
        let energy = finite(events, "energy", row)?;
        let (cells, rows) = match geometry {
            Some(geometry) => {
                let table = geometry.table(&GEOMETRY)?;
                let rows = rows_of_hits(events, row, &table, energy.len());
                (Cells::read(&table)?, rows.map_err(|fault| events.blame_event(row, fault))?)
            }
            None if events.has("x") => {
                let places = Vec::from_iter(vectors(events, ["x", "y", "z"], row, finite)?.into_iter().map(Place::new));
                Invalid::check_length("x", places.len(), "energy", energy.len())
                    .map_err(|fault| events.blame_event(row, fault))?;
                (Cells { places, ..Cells::default() }, (0..energy.len() as u32).collect())
            }
            None => return Err(Error::usage("the hits carry no positions, so the geometry is needed: give -g CELLS")),
        };
        let clusters = clusters(kind, result, members, row, &rows).map_err(|fault| result.blame_event(row, fault))?;
        let each = |value: &dyn Fn(usize) -> f32| {
            rows.iter().map(|&row| rounded(value(row as usize), STEPS_PER_RADIAN)).collect()
        };
        let size = |axis: usize| each(&|row| cells.sizes.get(row).map_or(0.0, |size| size[axis]));
        let (layer_column, layers) = cells.layers.as_ref().map_or(("layer", &[][..]), |(name, layers)| (name, layers));
        Ok(Self {
            layer_column,
            layer: rows.iter().map(|&row| layers.get(row as usize).copied().unwrap_or(0)).collect(),
            radius: each(&|row| rounded(cells.places[row].radius, 10.0)),
            eta: each(&|row| cells.places[row].eta),
            phi: each(&|row| cells.places[row].phi),
            deta: size(0),
            dphi: size(1),
            cell: rows,
            energy,
            clusters,
        })
    }
}

fn clusters(kind: Kind, result: &Table, members: JaggedRef<u32>, row: usize, cells: &[u32]) -> Result<Vec<Cluster>> {
    let name = kind.shares().expect("clusters share cells");
    let shares = result.has(name).then(|| result.nested_lists::<f32>(name)).transpose()?;
    let shares = shares.as_ref().map(|shares| shares.row(row)).transpose()?;
    Invalid::check_length(name, shares.map_or(members.len(), |shares| shares.len()), "cells", members.len())?;
    let hit_of = HashMap::<_, _>::from_iter(cells.iter().zip(0..));
    let cluster = |place: usize| {
        let members = members.row(place);
        let problem = "is not a cell of this event; was the result made from these events?";
        Invalid::check_each("cells", members, |cell| hit_of.contains_key(&cell), problem)?;
        let shares = shares.map_or_else(|| vec![1.0; members.len()], |shares| shares.row(place).to_vec());
        Invalid::check_length(name, shares.len(), "cells", members.len())?;
        Ok(Cluster { hits: members.iter().map(|cell| hit_of[cell]).collect(), shares })
    };
    (0..members.len()).map(cluster).collect()
}
