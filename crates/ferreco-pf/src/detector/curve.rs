//! An order of the cells in which a run of them lies close together: that of a Hilbert curve through space.

const BITS: u32 = 12;

/// The rows of the cells along the curve.
pub fn order(position: [&[f32]; 3]) -> Vec<u32> {
    let low = position.map(|column| column.iter().copied().fold(f32::MAX, f32::min));
    let extents = position.iter().zip(low).flat_map(|(column, low)| column.iter().map(move |value| value - low));
    let per_mm = ((1 << BITS) - 1) as f32 / extents.fold(1e-9, f32::max);
    let key = |row: usize| {
        let grid = [0, 1, 2].map(|axis| ((position[axis][row] - low[axis]) * per_mm) as u32);
        distance_along_curve(grid) * crate::MOST_CELLS as u64 + row as u64
    };
    let mut keys: Vec<u64> = (0..position[0].len()).map(key).collect();
    keys.sort_unstable();
    keys.into_iter().map(|key| (key % crate::MOST_CELLS as u64) as u32).collect()
}

/// John Skilling's method: "Programming the Hilbert curve", AIP Conference Proceedings 707 (2004).
fn distance_along_curve(mut point: [u32; 3]) -> u64 {
    let mut gray = 0;
    for level in (0..BITS).rev() {
        let finer = (1 << level) - 1;
        for axis in 0..3 {
            let upper = point[axis] >> level & 1;
            gray = gray << 1 | u64::from(upper);
            // The curve within this octant is mirrored in the first axis, or has the two axes exchanged.
            let mirrored = finer * upper;
            let exchanged = (point[0] ^ point[axis]) & (finer ^ mirrored);
            point[0] ^= mirrored | exchanged;
            point[axis] ^= exchanged;
        }
    }
    [1, 2, 4, 8, 16, 32].iter().fold(gray, |binary, shift| binary ^ binary >> shift)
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
