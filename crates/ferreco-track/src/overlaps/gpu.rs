//! Completes the tracks of a run of events, with a thread for each.

use ferreco_core::NONE;
use ferreco_core::prelude::*;
use ferreco_gpu::{Grid, Result, launch};

use super::rules::*;
use crate::fit_model::gpu::{FitContext, FitTables, Slots, SlotsMut, SlotsOnDevice};
use crate::follow::gpu::{TRIES_CAPACITY, Terrain, TerrainOnDevice, search_window, surface_in};
use crate::follow::rules::{INWARDS, MOST_TRIES, Window, turn_round};
use crate::kalman::gpu::{filtered_through, index_after, start_filter};
use crate::kalman::rules::Medium;

/// The candidates in these slots, with their further measurements.
pub fn complete(context: &FitContext, terrain: &TerrainOnDevice, slots: &SlotsOnDevice) -> Result<SlotsOnDevice> {
    let count = slots.candidates.count();
    let completed = SlotsOnDevice::empty(context.stream, count, ROW_GROWTH * slots.stride)?;
    launch!(
        context.stream,
        Grid::threads(count),
        add_overlaps(context.fit_tables, terrain, slots, completed.writable(), context.limited)
    )?;
    Ok(completed)
}

#[cube]
fn add_overlaps(
    tables: &FitTables<'_>,
    terrain: &Terrain<'_>,
    slots: &Slots<'_>,
    completed: &mut SlotsMut<'_>,
    limited: &mut [Atomic<u32>],
) {
    let all = terrain.measured.all;
    let sources = terrain.measured.sources;
    let followed = slots.candidates.get(ABSOLUTE_POS);
    let event = slots.events[ABSOLUTE_POS];
    let start = ABSOLUTE_POS as u32 * slots.stride;
    let row = ABSOLUTE_POS as u32 * completed.stride;
    let mut candidate = slots.candidates.get(ABSOLUTE_POS);
    let mut filter = start_filter(tables, all, slots.rows, start, followed, INWARDS);
    let mut tries = Array::<u32>::new(TRIES_CAPACITY);
    let mut evidence = Array::<f32>::new(TRIES_CAPACITY);
    // The row is filled from the outside in.
    let mut end = row;
    for step in 0..followed.length {
        let own = index_after(slots.rows, start, followed.length, step, INWARDS);
        if step > 0u32 {
            filter = filtered_through(tables, filter, all.get(own));
        }
        let first = end;
        completed.rows[first as usize] = own as u32;
        end += 1;
        if terrain.measured.events[own] != NONE {
            let source = sources.get(own);
            let medium = Medium::empty(filter.field_scale);
            let window = Window::new(
                filter,
                thickened(surface_in(terrain, event, source.surface)),
                0.0f32,
                medium,
                tables.model,
            );
            let inside = search_window(terrain, event, source.surface, window, false, tries.as_mut_slice());
            if inside > MOST_TRIES {
                limited[event as usize].fetch_add(1u32);
            }
            let mut count = 0usize;
            for place in 0..inside.min(MOST_TRIES) {
                let tried = tries[place];
                if sources.get(tried as usize).sensor != source.sensor {
                    tries[count] = tried;
                    evidence[count] = filter.filtered(all.get(tried as usize), medium, tables.model).evidence;
                    count += 1;
                }
            }
            for place in 0..count {
                let kept = is_kept(place as u32, count as u32, tries.as_slice(), evidence.as_slice(), sources);
                if kept & has_room(candidate, tables.most_layers) {
                    insert_along(tries[place], filter.state.tangent, all, first, end, completed.rows);
                    candidate.length += 1;
                    end += 1;
                }
            }
        }
    }
    turn_round(row, candidate.length, completed.rows);
    completed.candidates.set(ABSOLUTE_POS, candidate);
    completed.events[ABSOLUTE_POS] = event;
}
