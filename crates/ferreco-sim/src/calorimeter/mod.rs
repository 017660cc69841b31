//! A layered, projective calorimeter. Its tables are in mm, GeV and ns.

mod cells;
mod gun;
mod shower;

use arrow_array::RecordBatch;
use cells::Cell;
use ferreco_core::EnergyUnit;
use ferreco_io::Output;
use ferreco_io::metadata::ENERGY_UNIT_KEY;
pub use gun::gun_event;
use shower::shower;

use crate::collision::{self, Particle, truth_columns};
use crate::columns::Columns;
use crate::random::Random;

/// The soft collisions from which the pile-up's mean and variance are measured.
const CALIBRATION_COLLISIONS: u64 = 400;
/// A sparse event lists the cells above this many times their noise.
const READOUT_THRESHOLD: f64 = 2.0;
/// The time resolution of a cell at its noise level, and of a cell far above it.
const TIME_RESOLUTION_NS: [f64; 2] = [4.0, 0.1];

struct Channel {
    cell: Cell,
    /// The mean energy from pile-up, which the readout subtracts.
    pedestal: f64,
    /// Electronics and pile-up together.
    noise: f64,
}

struct Reading {
    row: usize,
    energy: f64,
    time: f64,
}

pub struct Calorimeter {
    channels: Vec<Channel>,
}

impl Calorimeter {
    pub fn new(pileup: f64) -> Self {
        let cells: Vec<_> = Cell::all().collect();
        let sums = calibration_sums(cells.len(), if pileup > 0.0 { CALIBRATION_COLLISIONS } else { 0 });
        let channels = cells.chunk_by(|a, b| a.ring == b.ring).flat_map(|ring| {
            // A Poisson number of collisions has a variance of their mean number times the mean square of one.
            let scale = pileup / (CALIBRATION_COLLISIONS as usize * ring.len()) as f64;
            let [pedestal, variance] =
                [0, 1].map(|power| ring.iter().map(|cell| sums[cell.row()][power] * scale).sum());
            let noise = f64::sqrt(variance).hypot(ring[0].shape().electronic_noise_gev);
            ring.iter().map(move |&cell| Channel { cell, pedestal, noise })
        });
        Self { channels: channels.collect() }
    }

    pub fn table(&self) -> RecordBatch {
        let mut output = Output::default();
        Columns::of_table(&mut output, &self.channels)
            .whole("id", |channel| channel.cell.id())
            .vector(["x", "y", "z"], |channel| channel.cell.centre())
            .real("eta", |channel| channel.cell.eta())
            .real("phi", |channel| channel.cell.phi())
            .real("deta", |channel| channel.cell.shape().deta())
            .real("dphi", |channel| channel.cell.shape().dphi())
            .real("dr", |channel| channel.cell.dr_dz()[0])
            .real("dz", |channel| channel.cell.dr_dz()[1])
            .real("volume", |channel| channel.cell.volume())
            .whole("sampling", |channel| channel.cell.layer as u8)
            .real("noise", |channel| channel.noise)
            .lists("neighbours", |channel| channel.cell.neighbours().map(|cell| cell.row() as u32));
        let mut table = output.into_batch();
        table.schema_metadata_mut().insert(ENERGY_UNIT_KEY.to_owned(), EnergyUnit::GeV.name().to_owned());
        table
    }

    fn read_out(&self, particles: &[Particle], random: &mut Random) -> Vec<Reading> {
        let mut deposits = vec![0.0; self.channels.len()];
        particles.iter().for_each(|particle| shower(particle, random, |cell, energy| deposits[cell.row()] += energy));
        let reading = |(row, channel): (usize, &Channel)| {
            let energy = deposits[row] - channel.pedestal + random.normal(channel.cell.shape().electronic_noise_gev);
            let [at_noise, at_best] = TIME_RESOLUTION_NS;
            Reading { row, energy, time: random.normal(at_best + at_noise * channel.noise / energy.max(channel.noise)) }
        };
        self.channels.iter().enumerate().map(reading).collect()
    }

    pub fn whole_event(&self, particles: &[Particle], random: &mut Random) -> Output {
        event_columns(Output::default(), &self.read_out(particles, random), particles)
    }

    pub fn sparse_event(&self, particles: &[Particle], random: &mut Random) -> Output {
        let mut readings = self.read_out(particles, random);
        let mut output = Output::default();
        readings.retain(|reading| reading.energy > READOUT_THRESHOLD * self.channels[reading.row].noise);
        Columns::of_event(&mut output, &readings).whole("cell", |reading| reading.row as u32);
        event_columns(output, &readings, particles)
    }
}

/// For each cell, the sums over soft collisions of the energy that each leaves in it, and of its square.
fn calibration_sums(cells: usize, collisions: u64) -> Vec<[f64; 2]> {
    let mut sums = vec![[0.0; 2]; cells];
    let mut deposits = Vec::new();
    for number in 0..collisions {
        let random = &mut Random::new(u64::MAX, number);
        for particle in collision::soft(random) {
            shower(&particle, random, |cell, energy| deposits.push((cell.row(), energy)));
        }
        deposits.sort_by_key(|&(row, _)| row);
        for same_cell in deposits.chunk_by(|a, b| a.0 == b.0) {
            let energy: f64 = same_cell.iter().map(|(_, energy)| energy).sum();
            let [sum, squares] = &mut sums[same_cell[0].0];
            (*sum, *squares) = (*sum + energy, *squares + energy * energy);
        }
        deposits.clear();
    }
    sums
}

fn event_columns(mut output: Output, readings: &[Reading], particles: &[Particle]) -> Output {
    Columns::of_event(&mut output, readings).real("energy", |cell| cell.energy).real("time", |cell| cell.time);
    let signal = &particles[..particles.partition_point(|particle| particle.collision == 0)];
    truth_columns(Columns::of_event(&mut output, signal));
    output
}
