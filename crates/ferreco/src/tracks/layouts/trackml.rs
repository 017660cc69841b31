//! The events of the TrackML challenge, as the README of its `trackml-library` describes them.

use super::event::{self, Event, NOISE, rows_by_key};
use super::event_file::EventFile;
use super::sensor_id;
use crate::{Invalid, Result, Table};

pub const HITS: [&str; 7] = ["hit_id", "x", "y", "z", "volume_id", "layer_id", "module_id"];
const TRUTH: [&str; 3] = ["hit_id", "particle_id", "weight"];
const PARTICLES: [&str; 9] = ["particle_id", "particle_type", "vx", "vy", "vz", "px", "py", "pz", "q"];

/// The collision that a particle comes from is in the top 12 bits of its identifier.
pub fn collision(particle_id: u64) -> u32 {
    (particle_id >> 52) as u32
}

pub fn read(file: &EventFile, event: &mut Event) -> Result<()> {
    let hits = file.table(&HITS)?;
    event.add_positions(&hits)?;
    event.add(event::SENSOR, sensor_id::from_parts(&hits, ["volume_id", "layer_id", "module_id"])?);
    event.copy::<i64>(event::ID, &hits, "hit_id")?;
    if file.request.wants_truth() { read_truth(file, &hits, event) } else { Ok(()) }
}

fn read_truth(file: &EventFile, hits: &Table, event: &mut Event) -> Result<()> {
    let truth = file.beside("hits", &["truth"], &TRUTH)?;
    let particles = file.beside("hits", &["particles"], &PARTICLES)?;
    let hit_ids = hits.values::<i64>("hit_id")?;
    rows_by_key(hits, "hit_id", &hit_ids)?;
    let truth_rows = rows_by_key(&truth, "hit_id", &truth.values::<i64>("hit_id")?)?;
    let row_of = |id: &i64| {
        let lacking = || truth.blame(Invalid::column("hit_id", format_args!("lacks hit {id}")));
        truth_rows.get(id).copied().ok_or_else(lacking)
    };
    let rows = hit_ids.iter().map(row_of).collect::<Result<Vec<_>>>()?;

    let particle_ids = particles.values::<u64>("particle_id")?;
    let particle_rows = rows_by_key(&particles, "particle_id", &particle_ids)?;
    let makers = truth.values::<u64>("particle_id")?;
    let maker = |&row: &usize| match (makers[row], particle_rows.get(&makers[row])) {
        (0, _) => Ok(NOISE),
        (_, Some(&particle)) => Ok(particle as i32),
        (id, None) => Err(truth.blame(Invalid::entry("particle_id", row, id, "is not in the file of particles"))),
    };
    event.add(event::MAKER, rows.iter().map(maker).collect::<Result<_>>()?);
    if truth.has("weight") {
        let weights = truth.values::<f64>("weight")?;
        event.add("hit_weight", rows.iter().map(|&row| weights[row]).collect());
    }
    event.add_particles(&particles, "q", "particle_type", Some(particle_ids.iter().copied().map(collision).collect()))
}
