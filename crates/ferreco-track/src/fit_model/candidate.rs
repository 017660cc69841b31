//! Track candidates: lists of measurements, with the [evidence](crate::kalman) that each is a real track.

use ferreco_core::NONE;
use ferreco_core::prelude::*;
use ferreco_core::scratch::grown_to;

use crate::kalman::rules::SMOOTH;

// The classes of candidates, from the best down. A *bare seed* has found too few measurements, or too little evidence in
// them, and is kept as a track of its own hits alone.
pub const SEEDED: u32 = 0;
/// A track from a triplet of hits that points to the beam.
pub const PROMPT: u32 = 1;
/// A track from a triplet of mini-doublets.
pub const SEEDLESS: u32 = 2;
/// A track from a triplet of hits that need not point to the beam.
pub const DISPLACED: u32 = 3;
/// A bare seed without a hole, such as one that passes beyond the edge of the disks.
pub const BARE_ESCAPED: u32 = 4;
/// A bare seed that should have left more measurements.
pub const BARE_STOPPED: u32 = 5;
pub const NO_TRACK: u32 = 6;

/// The low bits of a candidate's rank, which order it by evidence. The bits above hold its class.
pub const EVIDENCE_BITS: u32 = 24;

/// A track candidate. Its measurements run from the inside out: first those of its given seed, and then those found.
#[rule(pod)]
#[cfg_attr(feature = "gpu", derive(CubeTypeMut))]
pub struct Candidate {
    /// The index of its seed among the kept seeds, or [`NONE`].
    pub seed: u32,
    /// The number of the seed's measurements, and of the coordinates that they measure.
    pub seed_length: u32,
    pub seed_coordinates: u32,
    pub seed_curvature: f32,
    pub seed_evidence: f32,
    /// The number of measurements that it keeps: those found up to the point where its evidence was highest.
    pub length: u32,
    /// The evidence of those found, and of the holes between those.
    pub evidence: f32,
    /// The length and the evidence that it would have if it kept every measurement found.
    pub found_length: u32,
    pub found_evidence: f32,
    /// The number of layers that it crossed outwards, as a smooth track, without finding a measurement.
    pub holes: u32,
    /// 1 if one of those comes after all the measurements that it keeps, and 0 if not.
    pub has_stopped: u32,
    /// Its [kink](crate::kalman::rules::SMOOTH).
    pub kink: f32,
    /// The lower, the better: by class, and then by evidence. Until it has been followed, a candidate without a seed
    /// has the class that it hopes for, and one with a seed has [`NONE`].
    pub rank: u32,
}

#[rule]
impl Candidate {
    /// A candidate that has only the measurements of a seed, and no evidence yet.
    #[inline(always)]
    pub fn seeded(seed: u32, seed_length: u32, seed_coordinates: u32, seed_curvature: f32) -> Candidate {
        Candidate {
            seed,
            seed_length,
            seed_coordinates,
            seed_curvature,
            seed_evidence: 0.0f32,
            length: seed_length,
            evidence: 0.0f32,
            found_length: seed_length,
            found_evidence: 0.0f32,
            holes: 0u32,
            has_stopped: 0u32,
            kink: SMOOTH,
            rank: NONE,
        }
    }

    /// A candidate of so many measurements, with no evidence yet.
    #[inline(always)]
    pub fn seedless(length: u32, class: u32) -> Candidate {
        let mut candidate = Candidate::seeded(NONE, 0u32, 0u32, 0.0f32);
        candidate.length = length;
        candidate.found_length = length;
        candidate.rank = class << EVIDENCE_BITS;
        candidate
    }

    #[inline(always)]
    #[cfg_attr(not(feature = "gpu"), expect(dead_code))]
    pub fn with_kink(self, kink: f32) -> Candidate {
        let mut candidate = self;
        candidate.kink = kink;
        candidate
    }

    /// The number of its measurements that are not a given seed's.
    #[inline(always)]
    pub fn found_count(self) -> u32 {
        self.length - self.seed_length
    }

    /// The degrees of freedom of its fit, if so many of its measurements are pairs. A hit measures two coordinates and a
    /// pair three, and a helix has five parameters.
    #[inline(always)]
    pub fn ndof(self, pairs: u32) -> u32 {
        self.seed_coordinates + 2u32 * self.found_count() + pairs - 5u32
    }

    /// The curvature from which its fit starts: the seed's if it has nothing but the seed, and otherwise 0 for unknown.
    #[inline(always)]
    pub fn known_curvature(self) -> f32 {
        if self.length == self.seed_length { self.seed_curvature } else { 0.0f32 }
    }

    #[inline(always)]
    pub fn class(self) -> u32 {
        self.rank >> EVIDENCE_BITS
    }

    #[inline(always)]
    pub fn is_bare(self) -> bool {
        self.class() >= BARE_ESCAPED
    }

    #[inline(always)]
    pub fn is_from_hits(self) -> bool {
        (self.class() == PROMPT) | (self.class() == DISPLACED)
    }

    /// Whether it was found without regard to the beam, and so may be the outer part of a kinked track.
    #[inline(always)]
    pub fn may_start_late(self) -> bool {
        (self.class() == SEEDLESS) | (self.class() == DISPLACED)
    }
}

/// The candidates of one event on the CPU.
#[derive(Clone, Debug, Default)]
pub struct CandidateList {
    pub all: Vec<Candidate>,
    /// A row of `stride` indices of measurements for each candidate.
    pub rows: Vec<u32>,
    pub stride: usize,
}

impl CandidateList {
    /// Removes every candidate. The next ones have up to `stride` measurements.
    pub fn reset(&mut self, stride: usize) {
        self.all.clear();
        self.stride = stride;
    }

    /// Appends the candidate that `make` returns after it has filled the candidate's row.
    #[inline(always)]
    pub fn push(&mut self, make: impl FnOnce(&mut [u32]) -> Candidate) {
        let start = self.all.len() * self.stride;
        self.all.push(make(&mut grown_to(&mut self.rows, start + self.stride)[start..]));
    }

    #[inline(always)]
    pub fn push_triplet(&mut self, measurements: [u32; 3], candidate: Candidate) {
        self.push(|row| {
            row[..measurements.len()].copy_from_slice(&measurements);
            candidate
        });
    }

    /// A key that sorts candidates from the best down. Ties go to the earlier seed, and then to the earlier candidate,
    /// whose index is the lowest 32 bits. One integer sorts faster than a tuple.
    #[inline(always)]
    pub fn sort_key(&self, index: u32) -> u128 {
        let candidate = &self.all[index as usize];
        u128::from(candidate.rank) << 64 | u128::from(candidate.seed) << 32 | u128::from(index)
    }

    #[inline(always)]
    pub fn measurements(&self, index: u32) -> &[u32] {
        &self.rows[index as usize * self.stride..][..self.all[index as usize].length as usize]
    }

    /// Those of a candidate's measurements that are not a given seed's.
    #[inline(always)]
    pub fn found(&self, index: u32) -> &[u32] {
        &self.measurements(index)[self.all[index as usize].seed_length as usize..]
    }
}
