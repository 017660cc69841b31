//! Calorimeters other than ATLAS's and CMS's, in the forms in which their users have them.

mod checks;
#[path = "../common/mod.rs"]
mod common;
mod forms;
mod moments;
mod real_geometry;
mod showers;

use std::f32::consts::{PI, TAU};
use std::sync::Arc;

use arrow_array::{ArrayRef, RecordBatch, StringArray, StructArray};
use common::{Outcome, ferreco};
use ferreco::{Geometry, Job, Kind, Settings, Table};
use ferreco_io::files::{Columns, Target, read_table};
use ferreco_io::table::Number;
use ferreco_io::{Nesting, Output, numbers};

/// Far above what a 64-bit float holds exactly.
const FIRST_ID: u64 = u64::MAX - 1000;

struct Folder(tempfile::TempDir);

impl Folder {
    fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    fn write(&self, name: &str, text: impl AsRef<[u8]>) {
        std::fs::write(self.0.path().join(name), text).unwrap();
    }

    fn save(&self, name: &str, columns: impl IntoIterator<Item = (impl AsRef<str>, ArrayRef)>) {
        Target::new(&self.0.path().join(name), true, []).unwrap().write_table([batch(columns)]).unwrap();
    }

    fn run(&self, arguments: &str) -> Outcome {
        ferreco(&self.0, arguments.split_whitespace())
    }

    /// Runs an algorithm on energies in GeV.
    fn attempt(&self, arguments: &str) -> Outcome {
        self.run(&format!("{arguments} --energy-unit GeV -o out.parquet --force"))
    }

    fn clusters(&self, arguments: &str) -> Table {
        self.attempt(arguments).stderr(0);
        read_table(&self.0.path().join("out.parquet"), Columns::All, &Default::default()).unwrap()
    }

    /// The energy of each hit on the page for the last result.
    fn shown(&self, arguments: &str) -> String {
        self.run(&format!("show out.parquet -o page.html --force {arguments}")).stderr(0);
        let page = std::fs::read_to_string(self.0.path().join("page.html")).unwrap();
        page.split_once(r#""energy":["#).unwrap().1.split_once(']').unwrap().0.to_owned()
    }
}

fn batch(columns: impl IntoIterator<Item = (impl AsRef<str>, ArrayRef)>) -> RecordBatch {
    let mut table = Output::default();
    columns.into_iter().for_each(|(name, column)| table.add(name.as_ref(), column));
    table.into_batch()
}

/// A column with one event.
fn list<T: Number>(values: impl IntoIterator<Item = T>) -> ArrayRef {
    let values = Vec::from_iter(values);
    Nesting::new(vec![0, values.len() as u32]).of(values)
}

fn cells_of(result: &Table, event: usize) -> Vec<Vec<u32>> {
    let cells = result.nested_lists::<u32>("cells").unwrap();
    let cells = cells.row(event).unwrap();
    (0..cells.len()).map(|cluster| cells.row(cluster).to_vec()).collect()
}

fn values(result: &Table, name: &str) -> Vec<f32> {
    result.lists::<f32>(name).unwrap().all().unwrap().values.to_vec()
}

#[track_caller]
fn assert_says(message: &str, part: &str) {
    assert!(message.contains(part), "{message}");
}

/// Two walls across the beam, 400 mm apart: 5 by 5 cells of 20 mm, and then one of 100 mm in row 25. Row 12 is on the
/// beam line, and row 4 has no noise.
fn walls() -> String {
    let front = (0..25).map(|row| {
        let (x, y, noise) = (row % 5 * 20 - 40, row / 5 * 20 - 40, if row == 4 { 0.0 } else { 0.01 });
        format!("{},{x},{y},3000.5,20,20,50,0,{noise}\n", FIRST_ID + row as u64)
    });
    format!(
        "id,x,y,z,dx,dy,dz,sampling,noise\n{}{},0,0,3400,100,100,200,1,0.01\n",
        String::from_iter(front),
        FIRST_ID + 25
    )
}

/// A flat table of (event, row, energy).
fn hits(hits: &[(u64, u64, f32)]) -> String {
    let lines = hits.iter().map(|(event, row, energy)| format!("{event},{},{energy}\n", FIRST_ID + row));
    format!("event,id,energy\n{}", String::from_iter(lines))
}

fn with_walls(events: &[(u64, u64, f32)]) -> Folder {
    let folder = Folder::new();
    folder.write("cells.csv", walls());
    folder.write("hits.csv", hits(events));
    folder
}
