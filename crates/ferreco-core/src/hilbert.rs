//! Orders points along a Hilbert curve through space, so that consecutive ones lie close together.
//!
//! Sums are taken in this order, so results depend on every detail of it. That is why no library's curve stands in.

use crate::lanes::LANES;
use crate::simd::{self, dispatch};

/// The curve runs through a grid with this many bits on each axis.
const BITS: u32 = 12;
/// The bits of a sort key that are left for the index of a point.
const INDEX_BITS: u32 = u64::BITS - 3 * BITS;

/// The indices of up to 2^28 points, given as columns of x, y and z. Those in one grid cell keep their order.
pub fn order(position: [&[f32]; 3]) -> Vec<u32> {
    assert!(position[0].len() <= 1 << INDEX_BITS);
    let low = position.map(|column| column.iter().copied().fold(f32::MAX, f32::min));
    let extents = position.iter().zip(low).flat_map(|(column, low)| column.iter().map(move |value| value - low));
    // The floor avoids a division by zero if all the points coincide.
    let scale = ((1 << BITS) - 1) as f32 / extents.fold(1e-9, f32::max);
    let mut keys = Vec::with_capacity(position[0].len().next_multiple_of(LANES));
    dispatch!(simd::level(), _ => for first in (0..position[0].len()).step_by(LANES) {
        let mut grid = [[0; LANES]; 3];
        for (axis, grid) in grid.iter_mut().enumerate() {
            for (coordinate, value) in grid.iter_mut().zip(&position[axis][first..]) {
                *coordinate = ((value - low[axis]) * scale) as u32;
            }
        }
        let distances = distances_along_curve(grid);
        keys.extend((0..LANES).map(|lane| distances[lane] << INDEX_BITS | (first + lane) as u64));
    });
    keys.truncate(position[0].len());
    keys.sort_unstable();
    keys.into_iter().map(|key| (key % (1 << INDEX_BITS)) as u32).collect()
}

/// John Skilling's method: "Programming the Hilbert curve", AIP Conference Proceedings 707 (2004).
#[inline(always)]
fn distances_along_curve(mut points: [[u32; LANES]; 3]) -> [u64; LANES] {
    let mut gray = [0; LANES];
    for level in (0..BITS).rev() {
        let finer = (1 << level) - 1;
        for axis in 0..3 {
            for (lane, gray) in gray.iter_mut().enumerate() {
                let upper = points[axis][lane] >> level & 1;
                *gray = *gray << 1 | u64::from(upper);
                // The curve within this octant is mirrored in the first axis, or has the two axes exchanged.
                let mirrored = finer * upper;
                let exchanged = (points[0][lane] ^ points[axis][lane]) & (finer ^ mirrored);
                points[0][lane] ^= mirrored | exchanged;
                points[axis][lane] ^= exchanged;
            }
        }
    }
    for shift in [1, 2, 4, 8, 16, 32] {
        gray.iter_mut().for_each(|binary| *binary ^= *binary >> shift);
    }
    gray
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_step_goes_to_a_neighbour() {
        let columns = [1, 8, 64].map(|stride| (0..512).map(|row| (row / stride % 8) as f32).collect::<Vec<_>>());
        for step in order(columns.each_ref().map(Vec::as_slice)).windows(2) {
            let length: f32 = columns.iter().map(|c| (c[step[0] as usize] - c[step[1] as usize]).abs()).sum();
            assert_eq!(length, 1.0);
        }
    }
}
