//! A cell table without positions, such as FCC's maps of neighbours and noise.

use arrow_buffer::ScalarBuffer;
use ferreco_core::Jagged;

use super::ids::{Index, NONE};
use crate::table::{Lists, Number};
use crate::{Invalid, Result, Table};

/// What a table without positions says about each identifier.
pub struct Map {
    pub index: Index,
    links: Option<Lists<u32>>,
    noise: Option<ScalarBuffer<f32>>,
    noise_offset: Option<ScalarBuffer<f32>>,
    sampling: Option<ScalarBuffer<u16>>,
}

impl Map {
    pub fn new(table: &Table, noise: &str) -> Result<Self> {
        if !table.has("id") {
            // It was more likely meant to have positions.
            table.required("x")?;
        }
        let links = table.optional_lists::<u32>("neighbours")?.0;
        if let Some(links) = &links {
            let problem = "is not a row of the table; for identifiers, give --set cells.neighbours=ids";
            let is_row = |row: u32| (row as usize) < table.rows();
            let checked =
                links.all().and_then(|links| Invalid::check_each("neighbours", links.values, is_row, problem));
            checked.map_err(|fault| table.blame(fault))?;
        }
        let floats = |name| table.has(name).then(|| table.values(name)).transpose();
        let sampling = table.has("sampling").then(|| table.values("sampling")).transpose()?;
        Ok(Self {
            index: Index::of_table(table)?,
            links,
            noise: floats(noise)?,
            noise_offset: floats("noise_offset")?,
            sampling,
        })
    }

    /// What it says about an event's hits, which are in these `rows`.
    pub fn about(&self, rows: &[u32], hit_in: &[u32]) -> Known {
        fn pick<T: Number>(column: &Option<ScalarBuffer<T>>, rows: &[u32]) -> Option<Vec<T>> {
            column.as_ref().map(|values| rows.iter().map(|&row| values[row as usize]).collect())
        }
        let links = self.links.as_ref().map(|links| {
            let listed = rows.iter().map(|&row| links.row(row as usize).expect("the links were checked"));
            listed.map(|others| others.iter().map(|&other| hit_in[other as usize]).filter(|&hit| hit != NONE)).collect()
        });
        let [noise, noise_offset] = [&self.noise, &self.noise_offset].map(|column| pick(column, rows));
        Known { links, noise, noise_offset, sampling: pick(&self.sampling, rows) }
    }
}

/// The same for each hit of an event.
#[derive(Default)]
pub struct Known {
    pub links: Option<Jagged<u32>>,
    pub noise: Option<Vec<f32>>,
    pub noise_offset: Option<Vec<f32>>,
    pub sampling: Option<Vec<u16>>,
}
