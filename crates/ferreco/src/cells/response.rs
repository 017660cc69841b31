//! What becomes of the energies of hits before they are clustered: noise is added, and they are scaled.

use super::added_noise::{AddedNoise, Noise, mixed};
use super::hit_geometry::HitGeometry;
use super::hits::Hits;
use super::{HitOptions, scales};
use crate::{Argument, Invalid, Result, Table};

/// The noise to add and the scale, by row of a cell table.
pub struct Response {
    cells: usize,
    noise: Option<(AddedNoise, Vec<Noise>)>,
    pub scales: Option<Vec<f32>>,
}

impl Response {
    /// None if the energies stay as they are.
    pub fn new(table: &Table, options: &HitOptions) -> Result<Option<Self>> {
        let stated = || options.scale.map(|scale| vec![scale as f32; table.rows()]);
        let scales = scales::in_table(table, options)?.or_else(stated);
        let noise =
            options.added_noise.as_ref().map(|added| noises(table, added).map(|noises| (added.clone(), noises)));
        let noise = noise.transpose()?;
        Ok((scales.is_some() || noise.is_some()).then_some(Self { cells: table.rows(), noise, scales }))
    }

    /// Whether an event gains hits.
    pub fn adds_hits(&self) -> bool {
        self.noise.is_some()
    }

    /// The scale of a cell.
    pub fn scale(&self, row: u32) -> f32 {
        self.scales.as_ref().map_or(1.0, |scales| scales[row as usize])
    }

    /// Changes the `energies` of the hits of an `event`, which are in the `named` rows, or else in all or none. Hits of
    /// noise alone come after those. Gives the rows of all.
    pub fn apply(&self, event: u64, named: Option<Vec<u32>>, energies: &mut Vec<f32>) -> Result<Vec<u32>, Invalid> {
        let cells = self.cells as u32;
        let mut rows = named.unwrap_or_else(|| (0..cells).filter(|_| !energies.is_empty()).collect());
        Invalid::check_length("energy", energies.len(), "the cell table", rows.len())?;
        Invalid::check_each("cell", &rows, |row| row < cells, format_args!("is not one of the {cells} cells"))?;
        if let Some((added, noises)) = &self.noise {
            let noise = added.of_event(event, rows.iter().map(|&row| row.into()), energies);
            for (&row, energy) in rows.iter().zip(&mut *energies) {
                *energy = noise.added_to(row.into(), *energy, noises[row as usize]);
            }
            let mut struck = rows.clone();
            struck.sort_unstable();
            for (row, deviations) in noise.alone(self.cells) {
                if !noises[row].is_masked() && struck.binary_search(&(row as u32)).is_err() {
                    rows.push(row as u32);
                    energies.push(noises[row].at(deviations));
                }
            }
        }
        rows.iter().zip(energies).for_each(|(&row, energy)| *energy *= self.scale(row));
        Ok(rows)
    }
}

fn noises(table: &Table, added: &AddedNoise) -> Result<Vec<Noise>> {
    let name = added.column();
    let Some(column) = table.column(name) else {
        let fault = Invalid::column(name, "not found, but `hits.added_noise` needs it");
        return Err(
            table.blame(fault.advise("if it has another name", Argument::key("hits.added_noise.column", "NAME")))
        );
    };
    let sigmas = if column.data_type().is_nested() {
        // An empty cell is read out at its first gain.
        let by_gain = table.lists::<f32>(name)?;
        let by_gain = by_gain.all().map_err(|fault| table.blame(fault))?;
        (0..table.rows()).map(|row| by_gain.row(row).first().copied().unwrap_or(0.0)).collect()
    } else {
        table.values::<f32>(name)?
    };
    let offsets = table.has("noise_offset").then(|| table.values::<f32>("noise_offset")).transpose()?;
    let offset = |row: usize| offsets.as_ref().map_or(0.0, |offsets| offsets[row]);
    Ok(sigmas.iter().enumerate().map(|(row, &sigma)| Noise { sigma, offset: offset(row) }).collect())
}

/// The columns that [`of_hits`] reads besides those of the hits' geometry.
pub fn columns_of_hits(options: &HitOptions) -> impl Iterator<Item = &str> {
    options.added_noise.iter().flat_map(|added| [added.column(), "noise_offset"])
}

/// The energies of hits that bring their own positions, for the `event` in `row`. Nothing is known of other cells.
pub fn of_hits(hits: &Hits, row: usize, event: u64, geometry: &HitGeometry, options: &HitOptions) -> Result<Vec<f32>> {
    let mut energies = hits.numbers("energy", row, 0.0)?;
    if let Some(added) = &options.added_noise {
        let cell = |hit: usize| mixed(geometry.position.each_ref().map(|axis| axis[hit].to_bits().into()));
        let sigmas = geometry.noise(&hits.numbers(added.column(), row, f32::NAN)?)?;
        let offsets = hits.numbers("noise_offset", row, 0.0)?;
        let noise = added.of_event(event, (0..energies.len()).map(cell), &energies);
        for (hit, energy) in energies.iter_mut().enumerate() {
            *energy = noise.added_to(cell(hit), *energy, Noise { sigma: sigmas[hit], offset: offsets[hit] });
        }
    }
    Ok(geometry.scaled(energies))
}
