//! Where the sensors lie, for hits that are given in their sensor's own coordinates.

use std::sync::Arc;

use ferreco_track::LengthUnit::Mm;
use ferreco_track::Tracker;
use ferreco_track::geometry::Sensor;
use rustc_hash::FxHashMap;

use crate::tracks::setup::bare_tracker;
use crate::tracks::units::in_unit;
use crate::{Geometry, Result};

/// A sensor, in mm.
#[derive(Clone, Copy, Debug)]
pub(super) struct Plane {
    centre: [f32; 3],
    /// The unit vectors u and v.
    axes: [[f32; 3]; 2],
    half_sizes: [f32; 2],
}

impl Plane {
    /// Stands in for a sensor that the tracker lacks.
    pub const UNKNOWN: Self = Self { centre: [0.0; 3], axes: [[0.0; 3]; 2], half_sizes: [1.0; 2] };

    pub fn point(&self, [u, v]: [f32; 2]) -> [f32; 3] {
        std::array::from_fn(|axis| self.centre[axis] + (u * self.axes[0][axis] + v * self.axes[1][axis]))
    }

    /// The standard deviation, along u or v, of a point that may be anywhere on it.
    pub fn spread(&self, axis: usize) -> f32 {
        self.half_sizes[axis] / 3f32.sqrt()
    }
}

/// The sensors of a tracker, by their identifiers.
#[derive(Debug)]
pub struct Planes(FxHashMap<u64, Plane>);

impl Planes {
    /// Those of a tracker. Only one with wide identifiers can have ACTS's, so no other needs any.
    pub fn new(tracker: &Tracker) -> Self {
        let in_mm = |length: f32| in_unit(length, Mm) as f32;
        let plane = |&Sensor { id, centre, u, v, half_u, half_v, .. }: &Sensor| {
            let plane = Plane { centre: centre.map(in_mm), axes: [u, v], half_sizes: [half_u, half_v].map(in_mm) };
            Some((*tracker.wide_ids.get(id as usize)? as u64, plane))
        };
        Self(tracker.sensors.iter().filter_map(plane).collect())
    }

    /// The same from the tracker's table.
    pub fn of(geometry: &Geometry) -> Result<Arc<Self>> {
        Ok(Arc::new(Self::new(&bare_tracker(geometry)?)))
    }

    pub(super) fn find(&self, id: u64) -> Option<&Plane> {
        self.0.get(&id)
    }
}
