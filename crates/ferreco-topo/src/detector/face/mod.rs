//! The calorimeter's face, from which `CENTER_LAMBDA` is measured: builds the grids that give its cell in a direction.

pub mod rules;
mod surface;

use std::f32::consts::{PI, TAU};

use ferreco_core::records::Records;
use ferreco_core::{Invalid, Jagged, math};
use rules::{FaceCell, FaceGrid, Faces, column_of, distance_squared, row_of};

use super::Cells;
use super::site::{self, Site};
use crate::config::{Config, Face, Form, Moment};

/// How far outside a cell's box a direction still belongs to it, so that rounding leaves no gaps.
const BOX_MARGIN: f32 = 1e-4;
/// A box is listed in the bins that lie this near to it, which covers a few roundings of an angle up to pi.
const BIN_MARGIN: f32 = 1e-5;
/// How far in eta outside an irregular endcap a direction still belongs to it, as in ATLAS's FCAL0.
const ENDCAP_MARGIN: f32 = 0.01;
/// The rows and columns of an irregular endcap's grid. They matter only for speed.
const IRREGULAR_BINS: [u32; 2] = [12, 48];

#[derive(Debug, Default)]
pub struct FaceTables {
    grids: Vec<FaceGrid>,
    bins: Jagged<FaceCell>,
}

impl FaceTables {
    pub(super) fn new(cells: &Cells, sites: &[Site], config: &Config) -> Result<Self, Invalid> {
        let mut all = Self::default();
        if !config.moments.contains(&Moment::CENTER_LAMBDA) {
            return Ok(all);
        }
        for face in &config.samplings.face {
            let in_face = face_cells(cells, sites, face)?;
            if face.form == Form::IrregularEndcap {
                let (backward, forward): (Vec<_>, Vec<_>) = in_face.iter().partition(|cell| cell.eta < 0.0);
                [backward, forward].iter().filter(|side| !side.is_empty()).for_each(|side| all.add_irregular(side));
            } else if !in_face.is_empty() {
                all.add_boxes(&in_face, face.form == Form::Barrel);
            }
        }
        all.add_surface(&config.shape.face);
        Ok(all)
    }

    pub fn view(&self) -> Faces<'_> {
        Faces { grids: Records(&self.grids), bins: &self.bins.offsets, cells: Records(&self.bins.values) }
    }

    fn add_grid(&mut self, [eta_low, eta_high]: [f32; 2], [rows, columns]: [u32; 2], barrel: bool) -> FaceGrid {
        let rows_per_eta = rows as f32 / (eta_high - eta_low);
        let grid =
            FaceGrid { eta_low, eta_high, rows_per_eta, rows, columns, first_bin: self.bins.len() as u32, barrel };
        self.grids.push(grid);
        grid
    }

    fn add_boxes(&mut self, cells: &[FaceCell], barrel: bool) {
        let range = eta_range(cells, 0.0);
        // Bins of about the mean box, so that a box lies in a few of them on average whatever the sizes. There
        // are four bins for each cell at most. These numbers matter only for speed.
        let mean = |half: fn(&FaceCell) -> f32| 2.0 * cells.iter().map(half).sum::<f32>() / cells.len() as f32;
        let columns = ((TAU / mean(|cell| cell.half_phi)) as u32).clamp(1, cells.len() as u32);
        let most_rows = 4 * cells.len() as u32 / columns;
        let rows = ((0.5 * (range[1] - range[0]) / mean(|cell| cell.half_eta)) as u32).clamp(1, most_rows);
        let grid = self.add_grid(range, [rows, columns], barrel);
        let bins_of = |&cell: &FaceCell| {
            let (half_eta, half_phi) = (cell.half_eta + BIN_MARGIN, cell.half_phi + BIN_MARGIN);
            let first = column_of(grid, math::wrap_angle(cell.phi - half_phi));
            let last = column_of(grid, math::wrap_angle(cell.phi + half_phi));
            let is_wide = 2.0 * half_phi >= TAU - TAU / columns as f32;
            let count = if is_wide { columns } else { (last + columns - first) % columns + 1 };
            (row_of(grid, cell.eta - half_eta)..=row_of(grid, cell.eta + half_eta))
                .flat_map(move |row| (first..first + count).map(move |column| (row * columns + column % columns, cell)))
        };
        let mut bins = Jagged::default();
        bins.group((rows * columns) as usize, cells.iter().flat_map(bins_of));
        bins.rows().for_each(|bin| self.bins.push(bin.iter().copied()));
    }

    /// A direction belongs to the nearest centre. That is within a bin's diagonal of the nearest to the bin's middle.
    fn add_irregular(&mut self, cells: &[FaceCell]) {
        let grid = self.add_grid(eta_range(cells, ENDCAP_MARGIN), IRREGULAR_BINS, false);
        let (height, width) = (1.0 / grid.rows_per_eta, TAU / grid.columns as f32);
        let diagonal = 1.001 * (height * height + width * width).sqrt(); // A little more, against rounding.
        for bin in 0..grid.rows * grid.columns {
            let eta = grid.eta_low + ((bin / grid.columns) as f32 + 0.5) * height;
            let phi = ((bin % grid.columns) as f32 + 0.5) * width - PI;
            let squared = |cell: &FaceCell| distance_squared(*cell, eta, phi);
            let radius = cells.iter().map(squared).fold(f32::MAX, f32::min).sqrt() + diagonal;
            let near = cells.iter().filter(|cell| squared(cell) <= radius * radius);
            self.bins.push(near.map(|cell| FaceCell { half_eta: f32::MAX, half_phi: f32::MAX, ..*cell }));
        }
    }
}

fn face_cells(cells: &Cells, sites: &[Site], face: &Face) -> Result<Vec<FaceCell>, Invalid> {
    let in_face = |&row: &usize| site::sampling(sites[row].flags) == u32::from(face.sampling);
    let cell = |row: usize| {
        let half = |column, values: Option<&[f32]>| {
            let missing = || Invalid::column(column, "not found, but the moment CENTER_LAMBDA needs it");
            values.map(|values| 0.5 * values[row].abs()).ok_or_else(missing)
        };
        let Site { x, y, z, eta, phi, .. } = sites[row];
        let front_mm = match face.form {
            Form::Barrel => (x * x + y * y).sqrt() - half("dr", cells.dr)?,
            Form::Endcap | Form::IrregularEndcap => z - half("dz", cells.dz)?.copysign(z),
        };
        let (half_eta, half_phi) = (half("deta", cells.deta)? + BOX_MARGIN, half("dphi", cells.dphi)? + BOX_MARGIN);
        Ok(FaceCell { eta, phi, half_eta, half_phi, front_mm })
    };
    (0..sites.len()).filter(in_face).map(cell).collect()
}

fn eta_range(cells: &[FaceCell], margin: f32) -> [f32; 2] {
    let low = cells.iter().map(|cell| cell.eta - cell.half_eta).fold(f32::MAX, f32::min);
    let high = cells.iter().map(|cell| cell.eta + cell.half_eta).fold(f32::MIN, f32::max);
    [low - margin, high + margin]
}
