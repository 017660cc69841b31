//! A cell table without positions, such as FCC's maps of neighbours and noise.

use arrow_buffer::ScalarBuffer;
use ferreco_core::{Jagged, NONE};

use super::hit_geometry::HitGeometry;
use super::hits::Hits;
use super::ids::{self, Index};
use super::links::or_identifiers;
use super::{HitOptions, scales};
use crate::calorimeter::refuse_keys;
use crate::{Invalid, Result, Table};
use ferreco_io::table::{Lists, Number};

/// What a table without positions says about each identifier.
pub struct Map {
    pub index: Index,
    pub ids: ScalarBuffer<u64>,
    links: Option<Lists<i32>>,
    sampling: Option<ScalarBuffer<u16>>,
    scales: Option<Vec<f32>>,
    columns: Vec<(String, ScalarBuffer<f32>)>,
}

impl Map {
    /// Of the `wanted` columns of numbers, it takes those that the table has.
    pub fn new(table: &Table, wanted: &[&str], options: &HitOptions) -> Result<Self> {
        let reason = "because the map does not say where the cells without a hit lie; join a table of positions to it";
        refuse_keys([("hits.added_noise", options.added_noise.is_some())], reason)?;
        refuse_keys(
            options.encoding_keys().into_iter().filter(|_| table.has("sampling")),
            "because the map has samplings",
        )?;
        let links = table.optional_lists::<i32>("neighbours")?.0;
        if let Some(links) = &links {
            let is_row = |row: i32| (-1..table.rows() as i32).contains(&row);
            let check = |values| Invalid::check_each("neighbours", values, is_row, "is not a row of the table");
            links.all().and_then(|links| check(links.values)).map_err(|fault| table.blame(or_identifiers(fault)))?;
        }
        let present = wanted.iter().filter(|name| table.has(name));
        Ok(Self {
            index: Index::of_table(table)?,
            ids: ids::of_rows(table)?,
            links,
            scales: scales::in_table(table, options)?,
            sampling: table.has("sampling").then(|| table.values("sampling")).transpose()?,
            columns: present.map(|&name| Ok((name.to_owned(), table.values(name)?))).collect::<Result<_>>()?,
        })
    }

    pub fn has_links(&self) -> bool {
        self.links.is_some()
    }

    /// The identifier of each hit of the event in `row`.
    pub fn ids_of(&self, hits: &Hits, row: usize) -> Result<Vec<u64>> {
        hits.check_keys(row, &self.ids)?;
        let mut ids = hits.keys(row)?;
        if hits.key == Some("cell") {
            let is_row = |row: u64| row < self.ids.len() as u64;
            Invalid::check_each("cell", &ids, is_row, "is not a row of the cell table")?;
            ids.iter_mut().for_each(|key| *key = self.ids[*key as usize]);
        }
        Ok(ids)
    }

    /// Gives the hits with these `ids` their scales, if it has any. An unknown identifier is left to be refused.
    pub fn give_scales(&self, ids: &[u64], hits: &mut HitGeometry) {
        let Some(scales) = &self.scales else { return };
        hits.own_scale = ids.iter().map(|&id| self.index.row(id).map_or(1.0, |row| scales[row as usize])).collect();
    }

    /// What it says about an event's hits, which are in these `rows`. `hit_in` has the hit in each row, or `NONE`.
    pub fn about(&self, rows: &[u32], hit_in: &[u32]) -> MappedHits {
        fn pick<T: Number>(values: &[T], rows: &[u32]) -> Vec<T> {
            rows.iter().map(|&row| values[row as usize]).collect()
        }
        let hit = |&row: &i32| Some(hit_in[usize::try_from(row).ok()?]).filter(|&hit| hit != NONE);
        let links = self.links.as_ref().map(|links| {
            let listed = rows.iter().map(|&row| links.row(row as usize).expect("the links were checked"));
            listed.map(|others| others.iter().filter_map(hit)).collect()
        });
        MappedHits {
            links,
            layers: self.sampling.as_ref().map(|samplings| pick(samplings, rows)),
            columns: self.columns.iter().map(|(name, values)| (name.clone(), pick(values, rows))).collect(),
            is_whole: rows.len() == self.ids.len(),
        }
    }
}

/// What a map says about each hit of an event.
#[derive(Default)]
pub struct MappedHits {
    pub links: Option<Jagged<u32>>,
    pub layers: Option<Vec<u16>>,
    pub columns: Vec<(String, Vec<f32>)>,
    /// Whether the event has a hit in every cell of the map.
    pub is_whole: bool,
}
