//! A magnetic field that is symmetric round the beam line, as a grid in the radius and z.

use ferreco_core::Invalid;
use ferreco_core::math::{fmadd, max, min};
use ferreco_core::prelude::*;
use ferreco_core::records::Words;

/// A table is resampled to this many cells at most along each axis.
const MOST_CELLS: f32 = 512.0;
/// No experiment's magnet, built or planned, has a stronger field in tesla.
const STRONGEST: f32 = 10.0;

/// Where the equal cells of a [`FieldMap`] lie.
#[rule(pod)]
pub struct FieldGrid {
    least_radius: f32,
    least_z: f32,
    /// The number of cells for each cm, and their number in all.
    per_radius: f32,
    per_z: f32,
    rings: u32,
    slices: u32,
}

/// One component of the field in a cell: its value at the low corner, and its changes across the cell.
#[rule(pod)]
pub struct Bilinear {
    corner: f32,
    by_radius: f32,
    by_z: f32,
    by_both: f32,
}

/// The field in one cell.
#[rule(pod)]
pub struct FieldCell {
    pub radial: Bilinear,
    pub axial: Bilinear,
}

/// A point in a grid: its cell, and how far across that it is, from 0 to 1.
#[rule(pod)]
pub struct GridPoint {
    pub cell: u32,
    across_radius: f32,
    across_z: f32,
}

#[rule]
impl FieldGrid {
    /// A point outside the grid stands at its edge.
    #[inline(always)]
    pub fn locate(self, radius: f32, z: f32) -> GridPoint {
        let in_radius = min(max((radius - self.least_radius) * self.per_radius, 0.0f32), self.rings as f32);
        let in_z = min(max((z - self.least_z) * self.per_z, 0.0f32), self.slices as f32);
        let ring = min(in_radius, (self.rings - 1u32) as f32).floor();
        let slice = min(in_z, (self.slices - 1u32) as f32).floor();
        let cell = fmadd(ring, self.slices as f32, slice) as u32;
        GridPoint { cell, across_radius: in_radius - ring, across_z: in_z - slice }
    }
}

#[rule]
impl Bilinear {
    #[inline(always)]
    pub fn at(self, point: GridPoint) -> f32 {
        let by_z = fmadd(self.by_both, point.across_radius, self.by_z);
        fmadd(by_z, point.across_z, fmadd(self.by_radius, point.across_radius, self.corner))
    }
}

/// A field that changes with the radius and z. Lengths are in cm and the field is in tesla.
#[derive(Clone, Debug, PartialEq)]
pub struct FieldMap {
    pub(crate) grid: FieldGrid,
    pub(crate) cells: Vec<FieldCell>,
}

impl FieldMap {
    /// The field of a table with a row for each node of a grid, in any order. The nodes need not be evenly spaced.
    pub fn new(r: &[f32], z: &[f32], br: &[f32], bz: &[f32]) -> Result<Self, Invalid> {
        for (name, values) in [("r", r), ("z", z), ("br", br), ("bz", bz)] {
            Invalid::check_length(name, values.len(), "r", r.len())?;
        }
        for (name, values) in [("r", r), ("z", z)] {
            Invalid::check_each(
                name,
                values,
                |value| value.abs() <= super::LONGEST,
                "is not a coordinate within 100 m",
            )?;
        }
        for (name, values) in [("bz", bz), ("br", br)] {
            let problem = "is not a field within 10 T: it must be in tesla, not in gauss or kilogauss";
            Invalid::check_each(name, values, |value| value.abs() <= STRONGEST, problem)?;
        }
        Invalid::check_each("r", r, |radius| radius >= 0.0, "is negative")?;
        let [radii, zs] = [r, z].map(|values| {
            let mut nodes = Vec::from_iter(values.iter().map(|value| value + 0.0));
            nodes.sort_by(f32::total_cmp);
            nodes.dedup();
            nodes
        });
        if radii.len() < 2 || zs.len() < 2 || radii.len() * zs.len() != r.len() {
            let problem = format_args!(
                "has {} values and `z` has {}, in {} rows: a grid has two or more of each, and a row for every pair",
                radii.len(),
                zs.len(),
                r.len()
            );
            return Err(Invalid::column("r", problem));
        }
        let mut nodes = vec![None; r.len()];
        for row in 0..r.len() {
            let ring = radii.partition_point(|&node| node < r[row]);
            let slice = zs.partition_point(|&node| node < z[row]);
            if nodes[ring * zs.len() + slice].replace([br[row], bz[row]]).is_some() {
                return Err(Invalid::entry("z", row, z[row], format_args!("comes twice at `r` = {}", r[row])));
            }
        }
        let nodes = Vec::from_iter(nodes.into_iter().flatten());
        Ok(Self::sampled([&radii, &zs].map(|nodes| Axis::through(nodes)), |radius, z| {
            let (ring, outwards) = between(&radii, radius);
            let (slice, onwards) = between(&zs, z);
            let blend = |a: [f32; 2], b: [f32; 2], share: f32| [0, 1].map(|part| a[part] + share * (b[part] - a[part]));
            let at = |ring: usize| blend(nodes[ring * zs.len() + slice], nodes[ring * zs.len() + slice + 1], onwards);
            blend(at(ring), at(ring + 1), outwards)
        }))
    }

    /// The field in CMS's tracker. Its axial part is the fit to CMS's map in mkFit's `Config.cc`, and its radial part is
    /// what makes that free of sources.
    pub fn cms() -> Self {
        let axes = [Axis { low: 0.0, high: 130.0, cells: 13 }, Axis { low: -300.0, high: 300.0, cells: 60 }];
        Self::sampled(axes, |r, z| {
            let on_axis = 3.81036 + 7.34495e-6 * z - 2.03767e-6 * z * z;
            let gradient = 7.34495e-6 - 2.0 * 2.03767e-6 * z;
            let growth = 3.01291e-7 * r * r;
            [-0.5 * r * gradient * (1.0 + 0.5 * growth), on_axis * (1.0 + growth)]
        })
    }

    /// The radial and the axial part at a point.
    pub fn at(&self, radius: f32, z: f32) -> [f32; 2] {
        let point = self.grid.locate(radius, z);
        let cell = self.cells[point.cell as usize];
        [cell.radial.at(point), cell.axial.at(point)]
    }

    /// The least and the greatest radius of the grid, and the same of z.
    pub fn extent(&self) -> [[f32; 2]; 2] {
        let FieldGrid { least_radius, least_z, per_radius, per_z, rings, slices } = self.grid;
        [[least_radius, least_radius + rings as f32 / per_radius], [least_z, least_z + slices as f32 / per_z]]
    }

    /// The cells of the field over a nominal one.
    pub(crate) fn cells_over(&self, nominal: f32) -> Vec<FieldCell> {
        Vec::from_iter(
            self.cells
                .iter()
                .map(|cell| FieldCell::from_row(cell.to_row().map(|bits| (f32::from_bits(bits) / nominal).to_bits()))),
        )
    }

    fn sampled([rings, slices]: [Axis; 2], field: impl Fn(f32, f32) -> [f32; 2]) -> Self {
        let cell = |ring: u32, slice: u32| {
            let corners =
                [(0, 0), (1, 0), (0, 1), (1, 1)].map(|(out, on)| field(rings.at(ring + out), slices.at(slice + on)));
            let [radial, axial] = [0, 1].map(|part| {
                let [corner, outer, further, both] = corners.map(|field| field[part]);
                Bilinear {
                    corner,
                    by_radius: outer - corner,
                    by_z: further - corner,
                    by_both: both - outer - (further - corner),
                }
            });
            FieldCell { radial, axial }
        };
        let grid = FieldGrid {
            least_radius: rings.low,
            least_z: slices.low,
            per_radius: rings.cells as f32 / (rings.high - rings.low),
            per_z: slices.cells as f32 / (slices.high - slices.low),
            rings: rings.cells,
            slices: slices.cells,
        };
        let cells = (0..rings.cells).flat_map(|ring| (0..slices.cells).map(move |slice| (ring, slice)));
        Self { grid, cells: cells.map(|(ring, slice)| cell(ring, slice)).collect() }
    }
}

/// Equal cells along one coordinate.
#[derive(Clone, Copy)]
struct Axis {
    low: f32,
    high: f32,
    cells: u32,
}

impl Axis {
    /// With cells as fine as the closest two of some ascending nodes.
    fn through(nodes: &[f32]) -> Self {
        let [low, high] = [nodes[0], nodes[nodes.len() - 1]];
        let finest = nodes.windows(2).map(|pair| pair[1] - pair[0]).fold(f32::MAX, f32::min);
        Self { low, high, cells: ((high - low) / finest).round().min(MOST_CELLS) as u32 }
    }

    fn at(self, node: u32) -> f32 {
        self.low + (self.high - self.low) * node as f32 / self.cells as f32
    }
}

/// The last node but one that is not above a value, and how far the value is from that towards the next.
fn between(nodes: &[f32], value: f32) -> (usize, f32) {
    let below = nodes[1..nodes.len() - 1].partition_point(|&node| node <= value);
    (below, (value - nodes[below]) / (nodes[below + 1] - nodes[below]))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn map(rows: &[[f32; 4]]) -> Result<FieldMap, Invalid> {
        let [r, z, br, bz] = [0, 1, 2, 3].map(|column| Vec::from_iter(rows.iter().map(|row| row[column])));
        FieldMap::new(&r, &z, &br, &bz)
    }

    const SQUARE: [[f32; 4]; 4] =
        [[8.0, 16.0, 1.0, 1.0], [0.0, -16.0, 0.0, 4.0], [8.0, -16.0, -1.0, 3.0], [0.0, 16.0, 0.0, 4.0]];

    #[test]
    fn the_field_is_bilinear_within_a_cell_and_that_of_the_edge_outside() {
        let map = map(&SQUARE).unwrap();
        assert_eq!(map.extent(), [[0.0, 8.0], [-16.0, 16.0]]);
        SQUARE.iter().for_each(|&[r, z, br, bz]| assert_eq!(map.at(r, z), [br, bz]));
        // At z = 8 the outer edge has 0.5 and 1.5, and r = 2 is a quarter of the way to it.
        assert_eq!(map.at(2.0, 8.0), [0.125, 3.375]);
        assert_eq!([map.at(100.0, 8.0), map.at(4.0, -100.0)], [[0.5, 1.5], [-0.5, 3.5]]);
    }

    #[test]
    fn uneven_nodes_keep_their_values() {
        let rows = [0.0, 1.0].map(|r| [(0.0, 2.0), (1.0, 3.0), (4.0, 0.0)].map(|(z, bz)| [r, z, 0.0, bz]));
        let map = map(rows.as_flattened()).unwrap();
        assert_eq!([0.5, 1.0, 2.5, 4.0].map(|z| map.at(0.5, z)[1]), [2.5, 3.0, 1.5, 0.0]);
    }

    #[test]
    fn a_table_that_is_no_grid_in_tesla_is_refused() {
        let with = |last: [f32; 4]| map(&[SQUARE[0], SQUARE[1], SQUARE[2], last]).unwrap_err().to_string();
        assert!(with([8.0, 16.0, 1.0, 1.0]).contains("comes twice at `r` = 8"));
        assert!(with([0.0, 15.0, 0.0, 4.0]).contains("has 2 values and `z` has 3, in 4 rows"));
        assert!(with([-1.0, 16.0, 0.0, 4.0]).contains("is negative"));
        assert!(with([0.0, 16.0, 0.0, 38.0]).contains("kilogauss"));
        assert!(with([0.0, f32::NAN, 0.0, 4.0]).contains("`z`: entry 3"));
        assert!(map(&[]).is_err());
    }

    #[test]
    fn the_field_of_cms_follows_its_formula_and_has_no_sources() {
        let cms = FieldMap::cms();
        // (3.81036 + 0.00147 - 0.08151) * 1.003013, and -50 * (0.0000073 - 0.0008151) * 1.0015.
        let [radial, axial] = cms.at(100.0, 200.0);
        assert!((axial - 3.74156).abs() < 2e-5 && (radial - 0.04045).abs() < 2e-5, "{radial} {axial}");
        let outwards = (110.0 * cms.at(110.0, 200.0)[0] - 90.0 * cms.at(90.0, 200.0)[0]) / 100.0;
        let onwards = cms.at(100.0, 210.0)[1] - cms.at(100.0, 190.0)[1];
        assert!((outwards / onwards + 1.0).abs() < 1e-3, "{outwards} {onwards}");
    }
}
