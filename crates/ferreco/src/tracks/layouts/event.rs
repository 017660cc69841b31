//! One event, as it is put together in our columns.

use std::fmt::Debug;
use std::hash::Hash;
use std::sync::Arc;

use arrow_array::{ArrayRef, RecordBatch};
use arrow_schema::{DataType, Field, Metadata, Schema, SchemaRef};
use ferreco_io::metadata::LENGTH_UNIT_KEY;
use ferreco_io::table::Number;
use rustc_hash::FxHashMap;

use crate::tracks::units::LENGTH_UNIT;
use crate::{Invalid, Nesting, Output, Result, Table, numbers};

pub const NUMBER: &str = "event_number";
pub const POSITION: [&str; 3] = ["hit_x", "hit_y", "hit_z"];
pub const SENSOR: &str = "hit_detId";
/// What the layout itself calls a hit.
pub const ID: &str = "hit_id";
pub const MAKER: &str = "hit_simTrkIdx";
/// The maker of a hit that no particle made.
pub const NOISE: i32 = -1;

/// This transverse momentum, in GeV, gives a particle that flies along the beam a finite pseudorapidity.
const LEAST_PT: f64 = 1e-9;

/// The metadata of a converted table: that of its file, and the unit that the layout fixes.
pub fn in_millimetres(mut metadata: Metadata) -> Metadata {
    if !metadata.contains_key(LENGTH_UNIT) && !metadata.contains_key(LENGTH_UNIT_KEY) {
        metadata.insert(LENGTH_UNIT_KEY.to_owned(), "mm".to_owned());
    }
    metadata
}

/// The columns that every converted file has. Their types are known once they are read.
pub fn schema(is_numbered: bool, truth: bool, metadata: Metadata) -> SchemaRef {
    let truth_names = [MAKER, "sim_pt", "sim_eta", "sim_phi", "sim_vx", "sim_vy", "sim_vz", "sim_q"];
    let names = POSITION.into_iter().chain([SENSOR, ID]).chain(truth_names.into_iter().filter(|_| truth));
    let number = is_numbered.then(|| Field::new(NUMBER, DataType::UInt64, true));
    let fields = number.into_iter().chain(names.map(|name| Field::new(name, DataType::Null, true)));
    Arc::new(Schema::new_with_metadata(Vec::from_iter(fields), in_millimetres(metadata)))
}

/// The row of each of these `keys`, which come from the column `name` of `table` and must be distinct.
pub fn rows_by_key<K: Copy + Debug + Eq + Hash>(table: &Table, name: &str, keys: &[K]) -> Result<FxHashMap<K, usize>> {
    let mut rows = FxHashMap::with_capacity_and_hasher(keys.len(), Default::default());
    match keys.iter().enumerate().find(|&(row, &key)| rows.insert(key, row).is_some()) {
        Some((row, key)) => Err(table.blame(Invalid::entry(name, row, format_args!("{key:?}"), "occurs twice"))),
        None => Ok(rows),
    }
}

/// The columns of an event.
pub struct Event(Output);

impl Event {
    pub fn new(number: Option<u64>) -> Self {
        let mut columns = Output::default();
        number.into_iter().for_each(|number| columns.add(NUMBER, numbers(vec![number])));
        Self(columns)
    }

    pub fn add<T: Number>(&mut self, name: &str, values: Vec<T>) {
        self.add_array(name, numbers(values));
    }

    fn add_array(&mut self, name: &str, values: ArrayRef) {
        self.0.add(name, Nesting::new(vec![0, values.len() as u32]).wrap(values));
    }

    /// Takes the column `theirs` of a table as it is.
    pub fn copy<T: Number>(&mut self, ours: &str, table: &Table, theirs: &str) -> Result<()> {
        table.values::<T>(theirs).map(|values| self.add(ours, values.to_vec()))
    }

    /// Takes the columns `x`, `y` and `z` of some hits.
    pub fn add_positions(&mut self, hits: &Table) -> Result<()> {
        POSITION.into_iter().zip(["x", "y", "z"]).try_for_each(|(ours, theirs)| self.copy::<f32>(ours, hits, theirs))
    }

    /// Takes a table with a row for each particle. All the layouts count the `collisions` from 1, which is the signal.
    pub fn add_particles(
        &mut self,
        particles: &Table,
        charge: &str,
        pdg_id: &str,
        collisions: Option<Vec<u32>>,
    ) -> Result<()> {
        let px = particles.values::<f64>("px")?;
        let py = particles.values::<f64>("py")?;
        let pz = particles.values::<f64>("pz")?;
        let pt = |row: usize| px[row].hypot(py[row]);
        let each = |value: &dyn Fn(usize) -> f64| Vec::from_iter((0..particles.rows()).map(|row| value(row) as f32));
        self.add("sim_pt", each(&pt));
        self.add("sim_eta", each(&|row| (pz[row] / pt(row).max(LEAST_PT)).asinh()));
        self.add("sim_phi", each(&|row| py[row].atan2(px[row])));
        for (ours, theirs) in [("sim_vx", "vx"), ("sim_vy", "vy"), ("sim_vz", "vz"), ("sim_q", charge)] {
            self.copy::<f32>(ours, particles, theirs)?;
        }
        if particles.has(pdg_id) {
            self.copy::<i32>("sim_pdgId", particles, pdg_id)?;
        }
        if let Some(collisions) = collisions {
            self.add("sim_event", collisions.into_iter().map(|collision| (i64::from(collision) - 1) as i32).collect());
        }
        Ok(())
    }

    /// A table of one row, with the metadata of its file's [`schema`].
    pub fn into_batch(self, schema: &Schema) -> RecordBatch {
        let mut batch = self.0.into_batch();
        batch.schema_metadata_mut().clone_from(schema.metadata());
        batch
    }
}
