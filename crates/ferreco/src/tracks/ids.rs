//! Identifiers of any integer type. Where a tracker's do not fit 32 unsigned bits, each stands for its rank among them.

use arrow_schema::DataType;
use ferreco_io::table::{Lists, items_of};
use ferreco_track::Tracker;
use rustc_hash::FxHashMap;

use crate::{Invalid, Result, Table};

/// A column of whole numbers, signed or not, with one in each row.
pub fn integers(table: &Table, name: &str) -> Result<Vec<i128>> {
    Ok(match table.values::<u64>(name) {
        Ok(values) => values.iter().map(|&value| value.into()).collect(),
        Err(_) => table.values::<i64>(name)?.iter().map(|&value| value.into()).collect(),
    })
}

/// The identifier of each row of a table of sensors, and [`Tracker::wide_ids`].
pub fn of_sensors(table: &Table) -> Result<(Vec<u32>, Vec<i128>)> {
    let ids = integers(table, "detId")?;
    if let Ok(narrow) = ids.iter().map(|&id| u32::try_from(id)).collect() {
        return Ok((narrow, Vec::new()));
    }
    let mut sorted = ids.clone();
    sorted.sort_unstable();
    if let Some(same) = sorted.windows(2).find(|pair| pair[0] == pair[1]) {
        return Err(table.blame(Invalid::column("detId", format_args!("names sensor {} twice", same[0]))));
    }
    Ok((ids.iter().map(|id| sorted.partition_point(|other| other < id) as u32).collect(), sorted))
}

/// The rank of each wide identifier, by its 64 bits: programs differ on whether the same one is signed.
#[derive(Clone, Debug, Default)]
pub struct Ranks(FxHashMap<u64, u32>);

impl Ranks {
    /// Those of a tracker. There are none if its identifiers are narrow.
    pub fn new(tracker: &Tracker) -> Self {
        Self(tracker.wide_ids.iter().map(|&id| id as u64).zip(0..).collect())
    }

    fn of<T: Copy + PartialEq + Into<i128>>(&self, name: &str, ids: &[T]) -> Result<Vec<u32>, Invalid> {
        let mut ranks = Vec::with_capacity(ids.len());
        for same in ids.chunk_by(T::eq) {
            let id: i128 = same[0].into();
            let unknown = || Invalid::entry(name, ranks.len(), id, "is not a sensor of the tracker");
            let rank = *self.0.get(&(id as u64)).ok_or_else(unknown)?;
            ranks.resize(ranks.len() + same.len(), rank);
        }
        Ok(ranks)
    }
}

/// The sensor of each hit in a batch of events.
pub enum SensorIds {
    Narrow(Lists<u32>),
    Ranked(Vec<Result<Vec<u32>, Invalid>>),
}

impl SensorIds {
    pub fn new(table: &Table, name: &str, ranks: &Ranks) -> Result<Self> {
        if ranks.0.is_empty() {
            return table.lists(name).map(Self::Narrow);
        }
        let rows = 0..table.rows();
        let is_unsigned = items_of(table.required(name)?).is_some_and(|ids| *ids.data_type() == DataType::UInt64);
        Ok(Self::Ranked(if is_unsigned {
            let ids = table.lists::<u64>(name)?;
            rows.map(|row| ranks.of(name, ids.row(row)?)).collect()
        } else {
            let ids = table.lists::<i64>(name)?;
            rows.map(|row| ranks.of(name, ids.row(row)?)).collect()
        }))
    }

    pub fn row(&self, row: usize) -> Result<&[u32], Invalid> {
        match self {
            Self::Narrow(ids) => ids.row(row),
            Self::Ranked(rows) => rows[row].as_deref().map_err(Invalid::clone),
        }
    }
}
