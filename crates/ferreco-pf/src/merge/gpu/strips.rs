//! Sorts each event's clusters into *strips* along one coordinate, so that each searches only a window of the others.
//!
//! The strips divide the coordinate from -1 to 1 evenly, and the outermost also take what lies beyond. An event has as
//! many as it has clusters, and they are numbered alike.

use ferreco_core::math::{max, min};
use ferreco_core::prelude::*;
use ferreco_gpu::{Groups, Result, Stream};

use crate::position::gpu::{BatchClusters, BatchClustersOnDevice};
use crate::select::gpu::BatchHits;

/// What a kernel with a thread for each cluster fills through [`place`].
#[rule(device)]
pub struct Placing<'a> {
    /// By cluster. One that takes no part needs [`ferreco_core::NONE`].
    pub strip_of: &'a mut [u32],
    /// By event: the bits of the greatest width. Floats that are not negative are ordered like their bits.
    widest: &'a mut [Atomic<u32>],
}

#[rule(device)]
pub struct Strips<'a> {
    offsets: &'a [u32],
    /// Those that take part come first.
    pub clusters: &'a [u32],
    /// By event.
    pub widest: &'a [f32],
}

impl PlacingOnDevice {
    pub fn new(stream: &Stream, clusters: &BatchClustersOnDevice) -> Result<Self> {
        let strip_of = stream.empty(clusters.locations.count())?;
        Ok(Self { strip_of, widest: stream.zeros(clusters.first_cluster.count())? })
    }

    pub fn sort(&self, stream: &Stream) -> Result<StripsOnDevice> {
        let Groups { offsets, items } = stream.group(&self.strip_of, self.strip_of.count())?;
        Ok(StripsOnDevice { offsets, clusters: items, widest: self.widest.cast() })
    }
}

#[cube]
pub fn event_of(hits: &BatchHits<'_>, clusters: &BatchClusters<'_>, cluster: usize) -> usize {
    hits.events[clusters.members.seeds[cluster] as usize] as usize
}

#[cube]
fn strip_at(clusters: &BatchClusters<'_>, event: usize, coordinate: f32) -> u32 {
    let count = clusters.first_cluster[event + 1] - clusters.first_cluster[event];
    let part = min(max(0.5f32 * coordinate + 0.5f32, 0.0f32), 1.0f32);
    clusters.first_cluster[event] + ((part * count as f32) as u32).min(count - 1)
}

/// Places this thread's cluster. Its `width` is whatever makes the windows of others grow.
#[cube]
pub fn place(
    hits: &BatchHits<'_>,
    clusters: &BatchClusters<'_>,
    coordinate: f32,
    width: f32,
    placing: &mut Placing<'_>,
) {
    let event = event_of(hits, clusters, ABSOLUTE_POS);
    placing.strip_of[ABSOLUTE_POS] = strip_at(clusters, event, coordinate);
    if width.to_bits() > placing.widest[event].load() {
        placing.widest[event].fetch_max(width.to_bits());
    }
}

/// Where the strips of an event that reach from `low` to `high` start and end in [`Strips::clusters`].
#[cube]
pub fn window(strips: &Strips<'_>, clusters: &BatchClusters<'_>, event: usize, low: f32, high: f32) -> (u32, u32) {
    let first = strip_at(clusters, event, low) as usize;
    let last = strip_at(clusters, event, high) as usize;
    (strips.offsets[first], strips.offsets[last + 1])
}
