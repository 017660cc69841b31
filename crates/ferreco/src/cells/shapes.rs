//! The shapes of the cells in a table, from its columns of sizes and directions.

use arrow_buffer::ScalarBuffer;
use ferreco_cells::{Cell, FARTHEST_MM, Shape};
use ferreco_core::math;

use super::table::{POSITION, coordinates, sparse};
use crate::{Invalid, Result, Table, numbers};

/// The columns that say what shape a cell has.
pub const SIZES: [&str; 13] = [
    "dx",
    "dy",
    "dz",
    "hexagon_width",
    "normal_x",
    "normal_y",
    "normal_z",
    "normal_phi",
    "turn",
    "eta",
    "phi",
    "deta",
    "dphi",
];
const LARGEST_ANGLE: f32 = 100.0;
/// The area of a hexagon over the square of its width across flats: sqrt(3) / 2.
const HEXAGON_AREA: f32 = 0.866_025_4;
/// What a cell must have for its neighbours to follow.
pub const NEEDS: &str = "a cell needs positive `dx`, `dy` and `dz`, or `hexagon_width` and `dz`, or `deta` and `dphi`";

fn has_all(table: &Table, names: &[&str]) -> bool {
    names.iter().all(|name| table.has(name))
}

/// Whether the table has the columns of boxes or of hexagons.
pub fn has_solids(table: &Table) -> bool {
    has_all(table, &["dx", "dy", "dz"]) || has_all(table, &["hexagon_width", "dz"])
}

pub fn has_sizes(table: &Table) -> bool {
    has_solids(table) || has_all(table, &["deta", "dphi"])
}

/// A column that may be absent, and may be empty in the rows of other shapes.
struct Optional(Option<ScalarBuffer<f32>>);

impl Optional {
    fn read(table: &Table, name: &str, bound: f32) -> Result<Self> {
        Ok(Self(table.has(name).then(|| sparse(table, name, bound)).transpose()?))
    }

    fn get(&self, row: usize) -> Option<f32> {
        self.0.as_ref().map(|values| values[row]).filter(|value| !value.is_nan())
    }

    fn positive(&self, row: usize) -> Option<f32> {
        self.get(row).filter(|&value| value > 0.0)
    }
}

/// The columns of widths.
struct Widths {
    sides: [Optional; 3],
    hexagon: Optional,
    deta: Optional,
    dphi: Optional,
}

impl Widths {
    fn read(table: &Table) -> Result<Self> {
        let length = |name| Optional::read(table, name, FARTHEST_MM);
        let angle = |name| Optional::read(table, name, LARGEST_ANGLE);
        let sides = [length("dx")?, length("dy")?, length("dz")?];
        Ok(Self { sides, hexagon: length("hexagon_width")?, deta: angle("deta")?, dphi: angle("dphi")? })
    }

    fn projective(&self, row: usize) -> Option<(f32, f32)> {
        self.deta.positive(row).zip(self.dphi.positive(row))
    }

    /// The widths of the box that stands for a cell that is not projective, and the cell's own volume.
    fn solid(&self, row: usize) -> Option<([f32; 3], f32)> {
        let [dx, dy, dz] = self.sides.each_ref().map(|side| side.positive(row));
        Some(match self.hexagon.positive(row) {
            Some(width) => (Shape::widths_of_hexagon(width, dz?), HEXAGON_AREA * width * width * dz?),
            None => ([dx?, dy?, dz?], dx? * dy? * dz?),
        })
    }
}

/// The columns that turn a cell.
struct Directions {
    normal: [Optional; 3],
    normal_phi: Optional,
    turn: Optional,
}

impl Directions {
    fn read(table: &Table) -> Result<Self> {
        let [x, y, z] = ["normal_x", "normal_y", "normal_z"];
        if table.has(x) || table.has(y) || table.has(z) {
            [x, y, z].into_iter().try_for_each(|name| table.required(name).map(drop))?;
        }
        let part = |name| Optional::read(table, name, FARTHEST_MM);
        let angle = |name| Optional::read(table, name, LARGEST_ANGLE);
        Ok(Self { normal: [part(x)?, part(y)?, part(z)?], normal_phi: angle("normal_phi")?, turn: angle("turn")? })
    }

    fn shape(&self, row: usize, widths: [f32; 3]) -> Result<Shape, Invalid> {
        let vector = self.normal.each_ref().map(|part| part.get(row).unwrap_or(0.0));
        let length = vector.iter().map(|part| part * part).sum::<f32>().sqrt();
        let turn = self.turn.get(row).unwrap_or(0.0);
        let normal = match (length > 0.0, self.normal_phi.get(row)) {
            (true, Some(phi)) => return Err(Invalid::entry("normal_phi", row, phi, "stands beside another normal")),
            (true, None) => vector.map(|part| part / length),
            (false, Some(phi)) => {
                let (sine, cosine) = math::sin_cos(math::wrap_angle(phi));
                [cosine, sine, 0.0]
            }
            (false, None) if turn == 0.0 => return Ok(Shape::Box(widths)),
            (false, None) => [0.0, 0.0, 1.0],
        };
        Ok(Shape::Turned { widths, normal, turn: math::wrap_angle(turn) })
    }
}

/// The cells of a table that [`has_sizes`].
pub fn cells(table: &Table) -> Result<Vec<Cell>> {
    let [x, y, z] = POSITION.map(|name| coordinates(table, name));
    let centres = [x?, y?, z?];
    let samplings = table.values::<u16>("sampling")?;
    let widths = Widths::read(table)?;
    let directions = Directions::read(table)?;
    let [eta, phi] = [Optional::read(table, "eta", LARGEST_ANGLE)?, Optional::read(table, "phi", LARGEST_ANGLE)?];
    let mut cells = Vec::with_capacity(table.rows());
    for (row, &sampling) in samplings.iter().enumerate() {
        let shape = if let Some((deta, dphi)) = widths.projective(row) {
            Shape::Projective { eta: eta.get(row), phi: phi.get(row), deta, dphi }
        } else if let Some((widths, _)) = widths.solid(row) {
            directions.shape(row, widths).map_err(|fault| table.blame(fault))?
        } else {
            let name = ["dx", "hexagon_width"].into_iter().find(|name| table.has(name)).unwrap_or("deta");
            return Err(table.blame(Invalid::column(name, format_args!("row {row} has no size: {NEEDS}"))));
        };
        cells.push(Cell { centre: centres.each_ref().map(|axis| axis[row]), sampling, shape });
    }
    Ok(cells)
}

/// The table with a `volume`, if it has none and all its cells are boxes or hexagons.
pub fn with_volumes(table: Table) -> Table {
    // A fault in the sizes counts only if links are derived from them.
    let widths = (has_solids(&table) && !table.has("volume")).then(|| Widths::read(&table).ok()).flatten();
    let Some(widths) = widths else { return table };
    let volume = |row| widths.solid(row).filter(|_| widths.projective(row).is_none()).map(|(_, volume)| volume);
    match (0..table.rows()).map(volume).collect::<Option<Vec<_>>>() {
        Some(volumes) => table.with("volume", numbers(volumes)),
        None => table,
    }
}
