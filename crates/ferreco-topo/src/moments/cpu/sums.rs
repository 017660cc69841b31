//! The sums over one cluster, with a member in each lane of a vector.

use fearless_simd::prelude::*;
use fearless_simd::{f64x8, mask32x16, u32x8, u32x16};

use super::{WIDTH, column};
use crate::detector::site::sampling;
use crate::moments::rules::at;
use crate::moments::rules::sampling::{KinematicSums, SamplingSums, add_in_sampling, cell_sums};
use crate::moments::rules::sums::{Extremes, SUMS, add_cell, cell_extremes, combine};
use crate::moments::rules::values::TOTALS;
use crate::prelude::cpu::*;

/// The sums of one cluster in each sampling. Between clusters all are empty.
#[derive(Debug, Default)]
pub struct BySampling {
    sums: Vec<SamplingSums>,
    /// The first `count` of these are the samplings that have cells.
    used: Vec<u16>,
    count: usize,
}

impl BySampling {
    pub fn resize(&mut self, samplings: usize) {
        self.sums.resize(samplings, SamplingSums::default());
        self.used.resize(samplings + 1, 0);
    }

    /// Takes out the samplings that have cells, in ascending order.
    #[inline]
    pub fn drain(&mut self) -> impl Iterator<Item = (u16, SamplingSums)> {
        let used = &mut self.used[..std::mem::take(&mut self.count)];
        used.sort_unstable();
        used.iter().map(|&sampling| (sampling, std::mem::take(&mut self.sums[usize::from(sampling)])))
    }
}

/// The sites and members of [`WIDTH`] cells, with a row for each 32-bit field.
#[repr(align(64))]
struct Transposed([[u32; WIDTH]; 16]);

impl Transposed {
    /// Takes the first members. If there are too few, the rest are zeros.
    #[inline(always)]
    fn load<S: Simd>(simd: S, members: &[Member], sites: &[Site]) -> Self {
        let mut rows = [u32x16::splat(simd, 0); WIDTH];
        for (lane, row) in rows.iter_mut().enumerate() {
            let Member { cell, weight, energy, time, sigma, readout } = members[lane.min(members.len() - 1)];
            let Site { x, y, z, eta, phi, volume, flags, cell: own } = sites[cell as usize];
            let site =
                [x.to_bits(), y.to_bits(), z.to_bits(), eta.to_bits(), phi.to_bits(), volume.to_bits(), flags, own];
            let member = [cell, weight.to_bits(), energy.to_bits(), time.to_bits(), sigma.to_bits(), readout, 0, 0];
            *row = u32x8::load_array(simd, site).combine(u32x8::load_array(simd, member));
        }
        // Each perfect shuffle moves one bit of the row's number into the column's.
        for _ in 0..WIDTH.ilog2() {
            let before = rows;
            for pair in 0..WIDTH / 2 {
                (rows[2 * pair], rows[2 * pair + 1]) = before[pair].interleave(before[pair + WIDTH / 2]);
            }
        }
        let lanes = u32x16::load_array(simd, [0, 1, 2, 3, 4, 5, 6, 7, 0, 1, 2, 3, 4, 5, 6, 7]);
        let is_member: mask32x16<S> = lanes.simd_lt(members.len() as u32);
        let mut transposed = Self([[0; WIDTH]; 16]);
        for (row, fields) in rows.into_iter().zip(transposed.0.chunks_exact_mut(2)) {
            is_member.select(row, u32x16::splat(simd, 0)).store_slice(fields.as_flattened_mut());
        }
        transposed
    }

    #[inline(always)]
    fn get(&self, lane: usize) -> (Member, Site) {
        let word = |field: usize| self.0[field][lane];
        let real = |field: usize| f32::from_bits(self.0[field][lane]);
        let (x, y, z) = (real(0), real(1), real(2));
        let site = Site { x, y, z, eta: real(3), phi: real(4), volume: real(5), flags: word(6), cell: word(7) };
        let member = Member {
            cell: word(8),
            weight: real(9),
            energy: real(10),
            time: real(11),
            sigma: real(12),
            readout: word(13),
        };
        (member, site)
    }
}

/// Sums over the members of the cluster with this index, into its column of `totals` and into `by_sampling`.
#[simd]
pub fn sum_members<S: Simd>(
    simd: S,
    members: &[Member],
    detector: &Detector,
    seed: &Site,
    by_sampling: &mut BySampling,
    totals: &mut [f64; TOTALS * WIDTH],
    cluster: usize,
) -> Extremes {
    let params = detector.params;
    let seed = *seed;
    let sites = &detector.sites[..];
    let (in_sampling, used) = (&mut by_sampling.sums[..], &mut by_sampling.used[..]);
    let mut count = 0;
    let mut partial = [0.0; SUMS * WIDTH];
    let mut extremes = Extremes::default();
    // The fields of the structs have an array each, so that the loop over lanes becomes vector instructions.
    let [mut largest, mut significant, mut max_key] = [[0; WIDTH]; 3];
    let mut kinematics = [KinematicSums::default(); WIDTH];
    let mut max_counted = [0.0; WIDTH];
    for first in (0..members.len()).step_by(WIDTH) {
        let cells = Transposed::load(simd, &members[first..], sites);
        for i in 0..WIDTH {
            let (member, site) = cells.get(i);
            let index = (first + i) as u32;
            add_cell(&mut partial, column(i), member, site, seed, params);
            Extremes { largest: largest[i], significant: significant[i], .. } =
                cell_extremes(member, site, index, params);
            let own = cell_sums(member, site, index, seed, params);
            (kinematics[i], max_key[i], max_counted[i]) = (own.kinematics, own.max_key, own.max_counted);
        }
        for i in 0..WIDTH.min(members.len() - first) {
            // On vectors this would take masked stores, which are slow on some processors.
            extremes = combine(extremes, Extremes { largest: largest[i], second: 0, significant: significant[i] });
            let own =
                SamplingSums { kinematics: kinematics[i], max_key: max_key[i], max_counted: max_counted[i], cells: 1 };
            let sampling = sampling(cells.get(i).1.flags);
            let sums = &mut in_sampling[sampling as usize];
            used[count] = sampling as u16;
            count += usize::from(sums.cells == 0);
            *sums = add_in_sampling(*sums, own);
        }
    }
    by_sampling.count = count;
    // This is the rule `add_partial_sums` on a vector, whose type admits no other number of them.
    for (quantity, partial) in partial.as_chunks::<WIDTH>().0.iter().enumerate() {
        let (low, high) = f64x8::load_array_ref(simd, partial).split();
        let (low, high) = (low + high).split();
        totals[at(column(cluster), quantity)] = (low + high)[0] + (low + high)[1];
    }
    extremes
}
