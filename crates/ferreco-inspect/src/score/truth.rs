//! The simulated particles of an event.

use std::f64::consts::TAU;

use ferreco::{Invalid, Result, Table};
use ferreco_io::table::{Lists, Number, OptionalLists};

use super::frame::Frame;

#[rustfmt::skip]
pub(super) const INPUTS: &[&str] = &[
    "sim_pt", "sim_eta", "sim_phi", "sim_q", "sim_pdgId", "sim_event", "sim_bunchCrossing", "sim_pca_dxy", "sim_pca_dz",
    "sim_vx", "sim_vy", "sim_vz", "sim_parentVtxIdx", "simvtx_x", "simvtx_y", "simvtx_z",
];

/// Its lengths are in cm.
pub(super) struct Particle {
    pub pt: f64,
    pub eta: f64,
    pub charge: f64,
    pub pdg_id: i32,
    /// Where it was made.
    pub radius: f64,
    pub z: f64,
    /// The index of its collision, which is 0 for the signal.
    pub collision: i32,
    pub is_in_time: bool,
    /// How many it made.
    pub hits: usize,
    /// At its closest approach to the beam line, in the order of [`super::PARAMETERS`].
    pub parameters: [Option<f64>; 5],
}

impl Particle {
    pub fn is_signal(&self) -> bool {
        self.collision == 0
    }
}

pub(super) struct TruthColumns {
    pt: Lists<f64>,
    eta: Lists<f64>,
    charge: Lists<f64>,
    phi: OptionalLists<f64>,
    dxy: OptionalLists<f64>,
    dz: OptionalLists<f64>,
    pdg_id: OptionalLists<i32>,
    collision: OptionalLists<i32>,
    crossing: OptionalLists<i32>,
    /// Each particle's row in `vertices`, unless they have one each.
    parent: OptionalLists<u32>,
    vertex_names: [&'static str; 3],
    vertices: [Lists<f64>; 3],
}

impl TruthColumns {
    pub fn new(events: &Table) -> Result<Self> {
        let is_indirect = !events.has("sim_vx") && events.has("sim_parentVtxIdx");
        let vertex_names =
            if is_indirect { ["simvtx_x", "simvtx_y", "simvtx_z"] } else { ["sim_vx", "sim_vy", "sim_vz"] };
        let [x, y, z] = vertex_names.map(|name| events.lists(name));
        Ok(Self {
            pt: events.lists("sim_pt")?,
            eta: events.lists("sim_eta")?,
            charge: events.lists("sim_q")?,
            phi: events.optional_lists("sim_phi")?,
            dxy: events.optional_lists("sim_pca_dxy")?,
            dz: events.optional_lists("sim_pca_dz")?,
            pdg_id: events.optional_lists("sim_pdgId")?,
            collision: events.optional_lists("sim_event")?,
            crossing: events.optional_lists("sim_bunchCrossing")?,
            parent: OptionalLists(is_indirect.then(|| events.lists("sim_parentVtxIdx")).transpose()?),
            vertex_names,
            vertices: [x?, y?, z?],
        })
    }

    pub fn particles(&self, row: usize, frame: &Frame) -> Result<Vec<Particle>, Invalid> {
        let (pt, eta, charge) = (self.pt.row(row)?, self.eta.row(row)?, self.charge.row(row)?);
        let count = pt.len();
        Invalid::check_length("sim_eta", eta.len(), "sim_pt", count)?;
        Invalid::check_length("sim_q", charge.len(), "sim_pt", count)?;
        let phi = optional("sim_phi", &self.phi, row, count)?;
        let dxy = optional("sim_pca_dxy", &self.dxy, row, count)?;
        let dz = optional("sim_pca_dz", &self.dz, row, count)?;
        let pdg_id = optional("sim_pdgId", &self.pdg_id, row, count)?;
        let collision = optional("sim_event", &self.collision, row, count)?;
        let crossing = optional("sim_bunchCrossing", &self.crossing, row, count)?;
        let in_cm = |length: f64| length / frame.units.events.per_cm();
        let particle = |(i, origin): (usize, [f64; 3])| {
            let origin @ [x, y, z] = origin.map(in_cm);
            let from_beam_spot = [0, 1, 2].map(|axis| origin[axis] - frame.beam_spots[row][axis]);
            let closest = phi(i)
                .zip(frame.gev_per_cm)
                .map(|(phi, gev_per_cm)| Approach::of(from_beam_spot, phi, eta[i], charge[i] * gev_per_cm / pt[i]));
            let dxy = dxy(i).map(in_cm).or(closest.map(|closest| closest.dxy));
            let dz = dz(i).map(in_cm).or(closest.map(|closest| closest.dz));
            Particle {
                pt: pt[i],
                eta: eta[i],
                charge: charge[i],
                pdg_id: pdg_id(i).unwrap_or(0),
                radius: x.hypot(y),
                z,
                collision: collision(i).unwrap_or(0),
                is_in_time: crossing(i).unwrap_or(0) == 0,
                hits: 0,
                parameters: [Some(pt[i]), Some(eta[i]), closest.map(|closest| closest.phi), dxy, dz],
            }
        };
        Ok(self.origins(row, count)?.into_iter().enumerate().map(particle).collect())
    }

    fn origins(&self, row: usize, count: usize) -> Result<Vec<[f64; 3]>, Invalid> {
        let [x, y, z] = self.vertices.each_ref().map(|column| column.row(row));
        let x = x?;
        let y = y?;
        let z = z?;
        let names = self.vertex_names;
        Invalid::check_length(names[1], y.len(), names[0], x.len())?;
        Invalid::check_length(names[2], z.len(), names[0], x.len())?;
        let at = |vertex: usize| [x[vertex], y[vertex], z[vertex]];
        let Some(parents) = self.parent.row(row)? else {
            Invalid::check_length(names[0], x.len(), "sim_pt", count)?;
            return Ok((0..count).map(at).collect());
        };
        Invalid::check_length("sim_parentVtxIdx", parents.len(), "sim_pt", count)?;
        Invalid::check_each("sim_parentVtxIdx", parents, |vertex| (vertex as usize) < x.len(), "is not a vertex")?;
        Ok(parents.iter().map(|&vertex| at(vertex as usize)).collect())
    }
}

/// Each particle's value, if the column is there.
fn optional<T: Number>(
    name: &str,
    column: &OptionalLists<T>,
    row: usize,
    count: usize,
) -> Result<impl Fn(usize) -> Option<T>, Invalid> {
    let values = column.row(row)?;
    values.map_or(Ok(()), |values| Invalid::check_length(name, values.len(), "sim_pt", count))?;
    Ok(move |particle| values.map(|values: &[T]| values[particle]))
}

/// A helix where it is closest to the beam line.
#[derive(Clone, Copy)]
struct Approach {
    phi: f64,
    dxy: f64,
    dz: f64,
}

impl Approach {
    /// That of the helix which leaves a point in a direction, and turns clockwise if its curvature is positive.
    fn of([x, y, z]: [f64; 3], phi: f64, eta: f64, curvature: f64) -> Self {
        // There it runs at right angles to the line from the beam to its centre, which this is in units of its radius.
        let centre = [phi.sin() + curvature * x, curvature * y - phi.cos()];
        let closest_phi = centre[0].atan2(-centre[1]);
        let arc = wrapped(closest_phi - phi) / curvature;
        Self { phi: closest_phi, dxy: (1.0 - centre[0].hypot(centre[1])) / curvature, dz: z - arc * eta.sinh() }
    }
}

/// The same angle, from -pi to pi.
pub(super) fn wrapped(angle: f64) -> f64 {
    angle - TAU * (angle / TAU).round()
}
