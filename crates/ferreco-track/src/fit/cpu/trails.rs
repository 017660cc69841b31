//! The trails of one event, with their points.

use crate::fit::trail::Trail;

#[derive(Clone, Debug, Default)]
pub struct Trails {
    pub all: Vec<Trail>,
    /// A row of `stride` point indices for each trail.
    pub ids: Vec<u32>,
    pub stride: usize,
}

impl Trails {
    /// Removes every trail. The next ones have up to `stride` points.
    pub fn reset(&mut self, stride: usize) {
        self.all.clear();
        self.stride = stride;
    }

    /// Appends the trail that `make` gives when it has written its points.
    #[inline(always)]
    pub fn push(&mut self, make: impl FnOnce(&mut [u32]) -> Trail) {
        let start = self.all.len() * self.stride;
        if self.ids.len() < start + self.stride {
            self.ids.resize(2 * (start + self.stride), 0);
        }
        self.all.push(make(&mut self.ids[start..start + self.stride]));
    }

    /// A key that puts trails from the best down. Ties go to the earlier seed, or to the earlier first mini-doublet.
    #[inline(always)]
    pub fn order(&self, place: u32) -> (u64, u32) {
        let trail = &self.all[place as usize];
        (u64::from(trail.rank) << 32 | u64::from(trail.seed), place)
    }

    /// The points of a trail.
    #[inline(always)]
    pub fn points(&self, place: usize) -> &[u32] {
        &self.ids[place * self.stride..][..self.all[place].length as usize]
    }

    /// Those of them that are mini-doublets.
    #[inline(always)]
    pub fn pairs(&self, place: usize) -> &[u32] {
        &self.points(place)[self.all[place].inner as usize..]
    }
}
