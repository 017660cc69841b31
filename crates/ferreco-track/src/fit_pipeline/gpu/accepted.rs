//! Gathers the accepted candidates of all the rounds into one list of slots.

use ferreco_core::prelude::*;
use ferreco_gpu::{Grid, Result, Stream, launch};

use crate::fit_model::gpu::{Round, Slots, SlotsMut, SlotsOnDevice};

/// The slots that each round last started, which are its accepted ones, one round after another. All have the same stride.
pub fn joined(stream: &Stream, parts: &[Round]) -> Result<SlotsOnDevice> {
    let starts = stream.zeros::<u32>(parts.len() + 1)?;
    for (Round { started: chosen, .. }, part) in parts.iter().zip(0..) {
        launch!(stream, Grid::threads(1), add_length(chosen, part, starts))?;
    }
    let whole = SlotsOnDevice::empty(stream, stream.total("accepted candidates", &starts)?, parts[0].slots.stride)?;
    for (Round { slots, started: chosen, .. }, part) in parts.iter().zip(0..) {
        launch!(stream, Grid::threads(chosen.count()), copy_slots(slots, chosen, starts, part, whole.writable()))?;
    }
    Ok(whole)
}

#[cube]
fn add_length(chosen: &[u32], part: u32, starts: &mut [u32]) {
    starts[part as usize + 1] = starts[part as usize] + chosen.len() as u32;
}

#[cube]
fn copy_slots(slots: &Slots<'_>, chosen: &[u32], starts: &[u32], part: u32, whole: &mut SlotsMut<'_>) {
    let from = chosen[ABSOLUTE_POS];
    let to = starts[part as usize] + ABSOLUTE_POS as u32;
    let candidate = slots.candidates.get(from as usize);
    whole.candidates.set(to as usize, candidate);
    whole.events[to as usize] = slots.events[from as usize];
    for step in 0..candidate.length {
        whole.rows[(to * whole.stride + step) as usize] = slots.rows[(from * slots.stride + step) as usize];
    }
}
