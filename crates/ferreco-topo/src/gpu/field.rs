//! The events laid out on the detector: each hit's noise, and each slot's hit and role.

use ferreco_core::prelude::*;
use ferreco_gpu::{Buffer, Element, Grid, Result, launch};

use super::constants::Noise;
use super::{NONE, Run, row_of};
use crate::rules::Parameters;
use crate::rules::cell::{Member, TWO_GAUSSIAN, has, provenance_for, readout};
use crate::rules::grow::{Signal, role};
use crate::rules::noise::{gain_place, two_gaussian_noise};

/// What an event has.
#[rule(device)]
pub struct Contents {
    /// Where its hits' cells start; none if it is whole.
    first_cell: u32,
    has_provenance: bool,
    has_time: bool,
}

/// The columns of all events, end to end. One that no event has is empty.
#[rule(device)]
pub struct Hits<'a> {
    offsets: &'a [u32],
    contents: Records<'a, Contents>,
    cell: &'a [u32],
    energy: &'a [f32],
    time: &'a [f32],
    gain: &'a [u8],
    quality: &'a [u16],
    provenance: &'a [u16],
    bad: &'a [u8],
}

#[rule(device)]
pub struct Field<'a> {
    /// By slot.
    pub hit_of: &'a [u32],
    // By cell.
    pub kinds: &'a [u8],
    pub noise_offset: &'a [f32],
    // By hit.
    pub energy: &'a [f32],
    pub time: &'a [f32],
    pub sigma: &'a [f32],
    pub readout: &'a [u32],
}

impl Run<'_> {
    pub(super) fn upload(&self) -> Result<HitsOnDevice> {
        let (mut offsets, mut contents, mut listed) = (vec![0], Vec::new(), 0);
        for hits in self.events.iter().map(|event| &event.hits) {
            offsets.push(offsets[contents.len()] + hits.energy.len() as u32);
            let first_cell = hits.cell.map_or(NONE, |_| listed);
            contents.push(Contents {
                first_cell,
                has_provenance: hits.provenance.is_some(),
                has_time: hits.time.is_some(),
            });
            listed += hits.cell.unwrap_or_default().len() as u32;
        }
        Ok(HitsOnDevice {
            offsets: self.stream.upload(&offsets)?,
            contents: self.stream.upload(&contents)?,
            cell: self.stream.upload_joined(self.events.iter().filter_map(|event| event.hits.cell))?,
            energy: self.upload_column(|hits| Some(hits.energy))?,
            time: self.upload_column(|hits| hits.time)?,
            gain: self.upload_column(|hits| hits.gain)?,
            quality: self.upload_column(|hits| hits.quality)?,
            provenance: self.upload_column(|hits| hits.provenance)?,
            bad: self.upload_column(|hits| hits.bad.filter(|_| hits.provenance.is_none()))?,
        })
    }

    /// If any event has the column, the others get zeros.
    fn upload_column<T: Element + Default>(
        &self,
        column: for<'a> fn(&crate::Hits<'a>) -> Option<&'a [T]>,
    ) -> Result<Buffer<T>> {
        let all = self.events.iter().map(|event| &event.hits);
        if all.clone().all(|hits| column(hits).is_none()) {
            return self.stream.empty(0);
        }
        let lacking = all.clone().filter(|hits| column(hits).is_none()).map(|hits| hits.energy.len());
        let zeros = vec![T::default(); lacking.max().unwrap_or(0)];
        self.stream.upload_joined(all.map(|hits| column(hits).unwrap_or_else(|| &zeros[..hits.energy.len()])))
    }

    /// The field, and each slot's role.
    pub(super) fn lay_out(&self, hits: &HitsOnDevice) -> Result<(FieldOnDevice, Buffer<u32>)> {
        let (stream, constants, count) = (self.stream, self.constants, hits.energy.count());
        let field = FieldOnDevice {
            hit_of: stream.filled(self.slots(), NONE)?,
            kinds: constants.kinds.clone(),
            noise_offset: constants.noise_offset.clone(),
            energy: hits.energy.clone(),
            time: hits.time.clone(),
            sigma: stream.empty(count)?,
            readout: stream.empty(count)?,
        };
        let (roles, with) = (stream.empty(self.slots())?, self.detector.parameters);
        launch!(
            stream,
            Grid::threads(count),
            read_hit(*hits, field.kinds, constants.noise, with, field.hit_of, field.sigma, field.readout)
        )?;
        launch!(stream, Grid::threads(self.slots()), assign_role(field, with, roles))?;
        Ok((field, roles))
    }
}

#[cube]
fn or_zero<T: Numeric>(column: &[T], place: usize) -> T {
    let mut value = T::from_int(0);
    if place < column.len() {
        value = column[place];
    }
    value
}

#[cube]
fn read_hit(
    hits: &Hits<'_>,
    kinds: &[u8],
    noise: &Noise<'_>,
    with: Parameters,
    hit_of: &mut [u32],
    sigma: &mut [f32],
    readouts: &mut [u32],
) {
    let (hit, event) = (ABSOLUTE_POS, row_of(hits.offsets, ABSOLUTE_POS));
    let contents = hits.contents.get(event);
    let mut cell = hit - hits.offsets[event] as usize;
    if contents.first_cell != NONE {
        cell = hits.cell[contents.first_cell as usize + cell] as usize;
    }
    hit_of[event * kinds.len() + cell] = hit as u32;

    let made_up = provenance_for(contents.has_time, or_zero::<u8>(hits.bad, hit) as u32 != 0u32);
    let provenance = if contents.has_provenance { hits.provenance[hit] as u32 } else { made_up };
    readouts[hit] = readout(provenance, or_zero::<u16>(hits.quality, hit) as u32);

    let gain = gain_place(or_zero::<u8>(hits.gain, hit) as u32, noise.gains);
    if has(kinds[cell] as u32, TWO_GAUSSIAN) {
        sigma[hit] =
            two_gaussian_noise(hits.energy[hit], noise.gaussians.get(noise.gaussians_of[cell] as usize + gain), with);
    } else {
        sigma[hit] = noise.sigma[gain * kinds.len() + cell];
    }
}

#[cube]
fn assign_role(field: &Field<'_>, with: Parameters, roles: &mut [u32]) {
    roles[ABSOLUTE_POS] = 0u32;
    if field.hit_of[ABSOLUTE_POS] != NONE {
        roles[ABSOLUTE_POS] = role(signal_at(field, ABSOLUTE_POS), with);
    }
}

#[cube]
pub fn signal_at(field: &Field<'_>, slot: usize) -> Signal {
    let (hit, cell) = (field.hit_of[slot] as usize, slot % field.kinds.len());
    let excess = field.energy[hit] - or_zero::<f32>(field.noise_offset, cell);
    Signal { excess, sigma: field.sigma[hit], traits: field.kinds[cell] as u32, provenance: field.readout[hit] }
}

#[cube]
pub fn member_at(field: &Field<'_>, slot: usize, weight: f32) -> Member {
    let (hit, cell) = (field.hit_of[slot] as usize, (slot % field.kinds.len()) as u32);
    let time = or_zero::<f32>(field.time, hit);
    Member { cell, weight, energy: field.energy[hit], time, sigma: field.sigma[hit], readout: field.readout[hit] }
}
