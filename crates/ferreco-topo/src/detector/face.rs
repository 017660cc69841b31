//! A look-up from a direction to the cell of the calorimeter's face that lies there.

use std::f32::consts::{PI, TAU};

use ferreco_core::records::Records;
use ferreco_core::{Invalid, Jagged, math};

use super::Cells;
use crate::config::{Face, Form};
use crate::rules::cell::{self, Site};
use crate::rules::face::{Faces, Grid, Patch, column_of, distance_squared, row_of};

/// How far outside a cell's box a direction still belongs to it.
const BOX_MARGIN: f32 = 1e-4;
/// How far in eta outside an irregular endcap a direction still belongs to it.
const ENDCAP_MARGIN: f32 = 0.01;
/// The rows and columns of an irregular endcap's grid.
const IRREGULAR_BINS: [u32; 2] = [12, 48];

#[derive(Debug, Default)]
pub struct FaceTables {
    grids: Vec<Grid>,
    bins: Jagged<Patch>,
}

impl FaceTables {
    pub(super) fn new(cells: &Cells, sites: &[Site], faces: &[Face]) -> Result<Self, Invalid> {
        let mut all = Self::default();
        for face in faces {
            let patches = patches(cells, sites, face)?;
            if face.form == Form::IrregularEndcap {
                let (backward, forward): (Vec<_>, Vec<_>) = patches.iter().partition(|patch| patch.eta < 0.0);
                [backward, forward].iter().filter(|side| !side.is_empty()).for_each(|side| all.add_irregular(side));
            } else if !patches.is_empty() {
                all.add_boxes(&patches, face.form == Form::Barrel);
            }
        }
        Ok(all)
    }

    pub fn view(&self) -> Faces<'_> {
        Faces { grids: Records(&self.grids), bins: &self.bins.offsets, patches: Records(&self.bins.values) }
    }

    fn add_grid(&mut self, [eta_low, eta_high]: [f32; 2], [rows, columns]: [u32; 2], barrel: bool) -> Grid {
        let rows_per_eta = rows as f32 / (eta_high - eta_low);
        let grid = Grid { eta_low, eta_high, rows_per_eta, rows, columns, first_bin: self.bins.len() as u32, barrel };
        self.grids.push(grid);
        grid
    }

    fn add_boxes(&mut self, patches: &[Patch], barrel: bool) {
        let range = eta_range(patches, 0.0);
        // Bins of about the mean box, so that a box lies in a few of them on average whatever the sizes.
        let mean = |half: fn(&Patch) -> f32| 2.0 * patches.iter().map(half).sum::<f32>() / patches.len() as f32;
        let columns = ((TAU / mean(|patch| patch.half_phi)) as u32).clamp(1, patches.len() as u32);
        let most_rows = 4 * patches.len() as u32 / columns;
        let rows = ((0.5 * (range[1] - range[0]) / mean(|patch| patch.half_eta)) as u32).clamp(1, most_rows);
        let grid = self.add_grid(range, [rows, columns], barrel);
        let bins_of = |patch: &Patch| {
            // The reach covers the rounding of a look-up on the edge of a box.
            let (patch, reach_eta, reach_phi) = (*patch, patch.half_eta + 1e-5, patch.half_phi + 1e-5);
            let first = column_of(grid, math::wrap_angle(patch.phi - reach_phi));
            let last = column_of(grid, math::wrap_angle(patch.phi + reach_phi));
            let is_wide = 2.0 * reach_phi >= TAU - TAU / columns as f32;
            let count = if is_wide { columns } else { (last + columns - first) % columns + 1 };
            (row_of(grid, patch.eta - reach_eta)..=row_of(grid, patch.eta + reach_eta)).flat_map(move |row| {
                (first..first + count).map(move |column| (row * columns + column % columns, patch))
            })
        };
        let mut bins = Jagged::default();
        bins.group((rows * columns) as usize, patches.iter().flat_map(bins_of));
        bins.rows().for_each(|bin| self.bins.push(bin.iter().copied()));
    }

    fn add_irregular(&mut self, patches: &[Patch]) {
        let grid = self.add_grid(eta_range(patches, ENDCAP_MARGIN), IRREGULAR_BINS, false);
        let (height, width) = (1.0 / grid.rows_per_eta, TAU / grid.columns as f32);
        let diagonal = 1.001 * (height * height + width * width).sqrt();
        for bin in 0..grid.rows * grid.columns {
            let eta = grid.eta_low + ((bin / grid.columns) as f32 + 0.5) * height;
            let phi = ((bin % grid.columns) as f32 + 0.5) * width - PI;
            let distance = |patch: &Patch| distance_squared(*patch, eta, phi);
            let reach = patches.iter().map(distance).fold(f32::MAX, f32::min).sqrt() + diagonal;
            let near = patches.iter().filter(|patch| distance(patch) <= reach * reach);
            self.bins.push(near.map(|patch| Patch { half_eta: f32::MAX, half_phi: f32::MAX, ..*patch }));
        }
    }
}

fn patches(cells: &Cells, sites: &[Site], face: &Face) -> Result<Vec<Patch>, Invalid> {
    let in_face = |&row: &usize| cell::sampling(sites[row].traits) == u32::from(face.sampling);
    let patch = |row: usize| {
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
        Ok(Patch { eta, phi, half_eta, half_phi, front_mm })
    };
    (0..sites.len()).filter(in_face).map(patch).collect()
}

fn eta_range(patches: &[Patch], margin: f32) -> [f32; 2] {
    let low = patches.iter().map(|patch| patch.eta - patch.half_eta).fold(f32::MAX, f32::min);
    let high = patches.iter().map(|patch| patch.eta + patch.half_eta).fold(f32::MIN, f32::max);
    [low - margin, high + margin]
}
