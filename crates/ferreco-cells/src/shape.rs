//! The shapes of cell, and tables that have any of them.

use std::f32::consts::{FRAC_1_SQRT_2, TAU};

use ferreco_core::{Invalid, Jagged, math};

use crate::frame::Frame;
use crate::groups::{Groups, Space};
use crate::layers::{Contact, Layers};
use crate::mutual;
use crate::tree::Extent;

/// A cell on the beam line is taken to lie this far off it, so that its η is finite.
const LEAST_RADIUS_MM: f32 = 1e-3;
/// A hexagon counts as a square with this part of its width across flats. However a grid of hexagons is turned against
/// such squares, the six neighbours are from 0.71 to 1 widths off along the further axis, and all others at least 1.22.
/// With the usual [`Contact`], these squares overlap up to 0.64 widths and touch up to 1.12.
const SQUARE_PER_HEXAGON: f32 = 0.8;

/// One row of a cell table. Its numbers are finite, and its widths positive.
#[derive(Clone, Copy, Debug)]
pub struct Cell {
    /// Its x, y and z.
    pub centre: [f32; 3],
    /// Its layer.
    pub sampling: u16,
    /// Its extent.
    pub shape: Shape,
}

/// The extent of a cell, in full widths.
#[derive(Clone, Copy, Debug)]
pub enum Shape {
    /// Along x, y and z.
    Box([f32; 3]),
    /// A box along its own axes.
    Turned {
        /// The last is along the normal. Before the turn, the first is at right angles to the beam.
        widths: [f32; 3],
        /// The direction of its thickness, which is not zero.
        normal: [f32; 3],
        /// The angle by which it is turned about the normal.
        turn: f32,
    },
    /// A patch of directions from the origin.
    Projective {
        /// Its middle in eta, if that is not the centre's.
        eta: Option<f32>,
        /// Its middle in phi, if that is not the centre's.
        phi: Option<f32>,
        /// Its width in eta.
        deta: f32,
        /// Its width in phi.
        dphi: f32,
    },
}

impl Shape {
    /// The widths of the box that has the neighbours of a hexagonal prism with this `width` across flats.
    pub fn widths_of_hexagon(width: f32, thickness: f32) -> [f32; 3] {
        [SQUARE_PER_HEXAGON * width, SQUARE_PER_HEXAGON * width, thickness]
    }

    /// The widths along x, y and z, unless it is projective.
    #[inline(always)]
    pub(crate) fn global_widths(&self) -> Option<[f32; 3]> {
        match *self {
            Self::Box(widths) => Some(widths),
            Self::Turned { widths: [dx, dy, dz], normal, turn } => {
                let bounds = Frame::new(normal, turn).bounds(&Extent::around([0.0; 4], [dx, dy, dz, 0.0]));
                Some([0, 1, 2].map(|axis| bounds.width(axis)))
            }
            Self::Projective { .. } => None,
        }
    }
}

impl Cell {
    /// The extent of a box along its own axes, which are those of the `frame`.
    pub(crate) fn in_frame(&self, frame: &Frame) -> Extent {
        let ([x, y, z], [dx, dy, dz]) = match self.shape {
            Shape::Box(widths) => (self.centre, widths),
            Shape::Turned { widths, .. } => (frame.coordinates(self.centre), widths),
            Shape::Projective { .. } => unreachable!("a projective cell has no axes"),
        };
        Extent::around([x, y, z, self.sampling.into()], [dx, dy, dz, 0.0])
    }

    /// The extent in η and φ. That of a box is estimated from the face that it turns to the origin: the one across
    /// the beam if it lies within 45° of the beam, and else the one along it.
    #[inline(always)]
    pub(crate) fn in_directions(&self) -> Extent {
        let [x, y, z] = self.centre;
        let radius = (x * x + y * y).sqrt().max(LEAST_RADIUS_MM);
        let distance = (radius * radius + z * z).sqrt();
        let (eta, phi, deta, dphi) = match self.shape {
            Shape::Projective { eta, phi, deta, dphi } => (eta, phi, deta, dphi),
            shape => {
                let [dx, dy, dz] = shape.global_widths().unwrap_or_default();
                let across = 0.5 * (dx + dy);
                let cosine = z.abs() / distance;
                let deta = if cosine > FRAC_1_SQRT_2 { across * cosine / radius } else { dz / distance };
                (None, None, deta.min(TAU), (across / radius).min(TAU))
            }
        };
        let eta = eta.unwrap_or_else(|| math::asinh(z / radius));
        let phi = phi.map_or_else(|| math::atan2(y, x), math::wrap_angle);
        // A sampling is one cell deep.
        Extent::around([eta, phi, distance, self.sampling.into()], [deta, dphi, 0.0, 1.0])
    }
}

/// Each cell's neighbours, as rows. The work is spread over the current pool of threads, and the memory of the `cells` is
/// given up before that of the links is needed.
pub fn neighbours_of_cells(cells: Vec<Cell>, contact: Contact) -> Result<Jagged<u32>, Invalid> {
    let is_projective = Vec::from_iter(cells.iter().map(|cell| matches!(cell.shape, Shape::Projective { .. })));
    let patches = is_projective.contains(&true).then(|| Groups::new(Space::Directions, &cells));
    let boxes = Groups::new(Space::Boxes, &cells);
    drop(cells);
    let has_patch = |a: u32, b: u32| is_projective[a as usize] || is_projective[b as usize];
    let mut findings = patches.map_or(Ok(Vec::new()), |groups| Layers { groups, contact }.findings(has_patch))?;
    findings.extend(Layers { groups: boxes, contact }.findings(|_, _| true)?);
    mutual::lists(is_projective.len(), findings)
}
