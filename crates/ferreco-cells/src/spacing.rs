//! The spacing of the cells, from the hits of one event.
//!
//! On a grid, many hits have their nearest neighbour at one and the same distance, whereas lone hits have theirs at any.
//! Only a neighbour *beside* a hit counts, as seen from the origin, since layers may be closer together than cells.

use ferreco_core::lanes::{LANES, Lanes};
use ferreco_core::simd::{self, dispatch};

use crate::hit_blocks;
use crate::hits::Hit;

/// Distances on one grid differ by less than this factor, even if the layer is curved.
const SAME_SPACING: f32 = 1.03;
/// This many hits at one distance are no chance: two are always each other's nearest, but three need a grid.
const FEWEST_OF_A_GRID: usize = 3;
/// A layer speaks for itself if most of its hits agree, and these are at least three pairs.
const FEWEST_OF_A_LAYER: usize = 6;
/// The squared cosine of the least angle, 45 degrees, between the line from the origin and the step to a hit beside.
const BESIDE: f32 = 0.5;
/// More than any squared cosine, so that a neighbour may lie in any direction.
const ANYWHERE: f32 = 2.0;

/// The spacing of the cells at each hit, if its detector's hits show one. The hits' `distance` is not read.
///
/// A layer with too few hits takes the spacing of the nearest one with enough. If no layer has enough, they count
/// together; and if even then no hits lie side by side, as on a muon's track, the steps in any direction count.
pub fn spacings_of_hits(hits: &[Hit]) -> Vec<Option<f32>> {
    let mut spacings = vec![None; hits.len()];
    let mut rows = hit_blocks::by_layer(hits);
    for detector in rows.chunk_by_mut(|&a, &b| hits[a as usize].detector == hits[b as usize].detector) {
        let layer_of = |rows: &[u32]| hits[rows[0] as usize].layer.unwrap_or(0);
        let mut all_distances = Vec::new();
        let mut of_layers = Vec::new();
        for layer in hit_blocks::layers(hits, detector) {
            let start = all_distances.len();
            nearest_distances(hits, layer, BESIDE, &mut all_distances);
            let fewest = FEWEST_OF_A_LAYER.max(layer.len().min(LANES) / 2 + 1);
            of_layers.extend(commonest(&mut all_distances[start..], fewest).map(|spacing| (layer_of(layer), spacing)));
        }
        let mut of_detector = None;
        if of_layers.is_empty() {
            of_detector = commonest(&mut all_distances, FEWEST_OF_A_GRID).or_else(|| {
                all_distances.clear();
                nearest_distances(hits, detector, ANYWHERE, &mut all_distances);
                commonest(&mut all_distances, FEWEST_OF_A_GRID)
            });
        }
        for layer in hit_blocks::layers(hits, detector) {
            let nearest = of_layers.iter().min_by_key(|(other, _)| other.abs_diff(layer_of(layer)));
            let spacing = nearest.map(|&(_, spacing)| spacing).or(of_detector);
            layer.iter().for_each(|&row| spacings[row as usize] = spacing);
        }
    }
    spacings
}

/// The spacing of the finest layer, if any has two cells side by side. Unlike [`spacings_of_hits`], it asks for no regular
/// grid: a layer's spacing is the median distance to the nearest cell.
pub fn finest_spacing(cells: &[Hit]) -> Option<f32> {
    let mut rows = hit_blocks::by_layer(cells);
    let of_layer = |layer: &mut [u32]| {
        let mut distances = Vec::new();
        nearest_distances(cells, layer, BESIDE, &mut distances);
        distances.sort_unstable_by(f32::total_cmp);
        distances.get(distances.len() / 2).copied()
    };
    hit_blocks::layers(cells, &mut rows).filter_map(of_layer).reduce(f32::min)
}

/// Appends the distances from a sample of the hits in `rows` to their nearest. The sample bounds the work; it is drawn
/// by the hits' positions, so their order plays no part.
fn nearest_distances(hits: &[Hit], rows: &[u32], greatest_cosine_squared: f32, distances: &mut Vec<f32>) {
    let position = |&row: &u32| hits[row as usize].position;
    let scrambled = |position: [f32; 3]| {
        position.iter().fold(0u64, |key, value| (key ^ u64::from(value.to_bits())).wrapping_mul(0x9e37_79b9_7f4a_7c15))
    };
    let mut sample = Vec::from_iter(rows.iter().map(|row| (scrambled(position(row)), *row)));
    if sample.len() > LANES {
        sample.select_nth_unstable_by_key(LANES, |&(key, _)| key);
        sample.truncate(LANES);
    }
    let [mut x, mut y, mut z] = [Lanes::default(); 3];
    for (lane, (_, row)) in sample.iter().enumerate() {
        [x[lane], y[lane], z[lane]] = position(row);
    }
    let mut nearest = Lanes([f32::INFINITY; LANES]);
    dispatch!(simd::level(), _ => for row in rows {
        let other = position(row);
        nearest = Lanes::from_fn(|lane| {
            let [dx, dy, dz] = [other[0] - x[lane], other[1] - y[lane], other[2] - z[lane]];
            let squared = dx * dx + dy * dy + dz * dz;
            let along = dx * x[lane] + dy * y[lane] + dz * z[lane];
            let depth_squared = x[lane] * x[lane] + y[lane] * y[lane] + z[lane] * z[lane];
            let counts = along * along < greatest_cosine_squared * squared * depth_squared;
            if counts & (squared < nearest[lane]) { squared } else { nearest[lane] }
        });
    });
    distances
        .extend(nearest[..sample.len()].iter().filter(|squared| squared.is_finite()).map(|squared| squared.sqrt()));
}

/// The commonest distance, or the least of several, if it comes at least `fewest` times.
fn commonest(distances: &mut [f32], fewest: usize) -> Option<f32> {
    if distances.len() < fewest {
        return None;
    }
    distances.sort_unstable_by(f32::total_cmp);
    let mut best: &[f32] = &[];
    let mut end = 0;
    for (start, &least) in distances.iter().enumerate() {
        end += distances[end..].iter().take_while(|&&distance| distance <= SAME_SPACING * least).count();
        if end - start > best.len() {
            best = &distances[start..end];
        }
    }
    (best.len() >= fewest).then(|| best[best.len() / 2])
}
