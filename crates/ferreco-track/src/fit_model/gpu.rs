//! The tracker and the candidates, as kernels see them.

use ferreco_core::prelude::*;
use ferreco_core::vector::Vector;
use ferreco_gpu::{Buffer, Gpu, Len, Result, Stream};

use super::{Candidate, FitDetector, Measurement, Model, Surface};
use crate::geometry::{FieldCell, Passive};
use crate::gpu::{Context, EventHeader};
use crate::seeding::gpu::PassTablesOnDevice;

/// What the stages read for a run of events: the [`Context`] of all stages, and the fit's own constants.
pub(crate) struct FitContext<'a> {
    pub context: &'a Context<'a>,
    pub fit: &'a FitDetector,
    pub fit_tables: &'a FitTablesOnDevice,
    pub templates: &'a TemplatesOnDevice,
    pub passes: &'a [PassTablesOnDevice],
}

impl<'a> std::ops::Deref for FitContext<'a> {
    type Target = Context<'a>;

    fn deref(&self) -> &Context<'a> {
        self.context
    }
}

/// What the filter and the following need of a [`FitDetector`].
#[rule(device)]
pub struct FitTables<'a> {
    pub model: Model,
    pub passive: Records<'a, Passive>,
    pub field: Records<'a, FieldCell>,
    pub surfaces: Records<'a, Surface>,
    pub most_layers: u32,
}

/// What the measurements need of it.
#[rule(device)]
pub struct Templates<'a> {
    pub sensors: Records<'a, Measurement>,
    pub modules: Records<'a, Measurement>,
    pub surface_of: &'a [u32],
}

impl FitDetector {
    pub fn upload_templates(&self, gpu: &Gpu) -> Result<TemplatesOnDevice> {
        gpu.upload(Templates {
            sensors: Records(&self.sensors),
            modules: Records(&self.modules),
            surface_of: &self.surface_of,
        })
    }

    pub fn upload(&self, gpu: &Gpu) -> Result<FitTablesOnDevice> {
        gpu.upload(FitTables {
            model: self.model,
            passive: Records(&self.passive),
            field: Records(&self.field),
            surfaces: Records(&self.surfaces),
            most_layers: self.most_layers as u32,
        })
    }
}

/// The candidates of a run of events. Each has a *slot*: a fixed index, with a row for the indices of its measurements.
#[rule(device)]
pub struct Slots<'a> {
    pub candidates: Records<'a, Candidate>,
    pub events: &'a [u32],
    pub rows: &'a [u32],
    pub stride: u32,
}

/// [`Slots`] that a kernel changes.
#[rule(device)]
pub struct SlotsMut<'a> {
    pub candidates: RecordsMut<'a, Candidate>,
    pub events: &'a mut [u32],
    pub rows: &'a mut [u32],
    pub stride: u32,
}

impl SlotsOnDevice {
    pub fn empty(stream: &Stream, count: Len, stride: u32) -> Result<Self> {
        let rows = stream.empty(count * stride as usize)?;
        Ok(Self { candidates: stream.empty(count)?, events: stream.empty(count)?, rows, stride })
    }

    pub fn writable(&self) -> SlotsMutOnDevice {
        let Self { candidates, events, rows, stride } = self.clone();
        SlotsMutOnDevice { candidates, events, rows, stride }
    }
}

/// The candidates of one round.
pub struct Round {
    pub slots: SlotsOnDevice,
    /// The slots that are followed.
    pub started: Buffer<u32>,
    /// For each slot, what duplicate removal has made of it; at first 0.
    pub statuses: Buffer<u32>,
}

impl Round {
    /// So many slots, all of which are to be filled and listed as started.
    pub fn empty(stream: &Stream, count: Len, stride: u32) -> Result<Self> {
        Ok(Self {
            slots: SlotsOnDevice::empty(stream, count, stride)?,
            started: stream.empty(count)?,
            statuses: stream.zeros(count)?,
        })
    }
}

/// [`Groups`](ferreco_gpu::Groups): group `i` holds `items[offsets[i]..offsets[i + 1]]`.
#[rule(device)]
pub struct Grouped<'a> {
    pub offsets: &'a [u32],
    pub items: &'a [u32],
}

/// The index of a candidate's measurement, `step` from the innermost.
#[cube]
pub fn measurement_of(slots: &Slots<'_>, slot: usize, step: u32) -> usize {
    slots.rows[slot * slots.stride as usize + step as usize] as usize
}

#[cube]
pub fn beam_of(headers: Records<'_, EventHeader>, event: u32) -> Vector {
    let header = headers.get(event as usize);
    Vector::new(header.beam_x, header.beam_y, header.beam_z)
}
