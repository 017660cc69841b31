use ferreco_core::simd::prefetch;
use ferreco_core::{Invalid, NONE};

use super::Sensor;

/// From a sensor's identifier to its index: a hash table that is at most half full.
///
/// With `rustc-hash`, grouping the hits of top pairs took 21% more instructions, and the whole event 1% more.
#[derive(Clone, Debug)]
pub struct Ids {
    slots: Vec<(u32, u32)>,
}

impl Ids {
    pub fn new(sensors: &[Sensor]) -> Result<Self, Invalid> {
        let mut ids = Self { slots: vec![(0, NONE); (2 * sensors.len()).next_power_of_two()] };
        for (index, sensor) in sensors.iter().enumerate() {
            let slot = ids.slot(sensor.id);
            if ids.slots[slot].1 != NONE {
                return Err(Invalid::column("detId", format_args!("names sensor {} twice", sensor.id)));
            }
            ids.slots[slot] = (sensor.id, index as u32);
        }
        Ok(ids)
    }

    #[inline]
    pub fn find(&self, id: u32) -> Option<u32> {
        Some(self.slots[self.slot(id)].1).filter(|&index| index != NONE)
    }

    /// Starts to fetch what [`Self::find`] will read.
    #[inline]
    pub fn prefetch(&self, id: u32) {
        prefetch(&self.slots, self.first_slot(id));
    }

    #[inline]
    fn first_slot(&self, id: u32) -> usize {
        // The factor is 2^64 over the golden ratio, as in Fibonacci hashing.
        (u64::from(id).wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 40) as usize & (self.slots.len() - 1)
    }

    /// The slot that holds `id`, or the vacant one where it belongs.
    #[inline]
    fn slot(&self, id: u32) -> usize {
        let mask = self.slots.len() - 1;
        let mut slot = self.first_slot(id);
        while self.slots[slot].0 != id && self.slots[slot].1 != NONE {
            slot = (slot + 1) & mask;
        }
        slot
    }
}
