//! Vertices against the true collisions.

use ferreco::{Invalid, Result, Table};
use ferreco_io::table::OptionalLists;

use super::truth::Particle;
use super::{Rate, Selection, Spread};
use crate::units::Units;

pub(super) const INPUTS: &[&str] = &COLLISION;
const COLLISION: [&str; 3] = ["collision_x", "collision_y", "collision_z"];
const POSITION: [&str; 3] = ["vertex_x", "vertex_y", "vertex_z"];
const VARIANCE: [&str; 3] = ["vertex_cov_xx", "vertex_cov_yy", "vertex_cov_zz"];
const Z: usize = 2;

/// A collision counts if it has this many particles that could be found.
const LEAST_PARTICLES: usize = 4;
/// A vertex finds the nearest collision if that is within this distance in z, in cm.
const REACH: f64 = 0.05;

/// The figures of the vertices.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct VertexFigures {
    /// Collisions that a vertex finds.
    pub efficiency: Rate,
    /// Vertices that find no collision, or the same as a nearer vertex.
    pub false_rate: Rate,
    /// Measured minus true x, y and z of the others, in cm.
    pub resolution: [Spread; 3],
    /// The same, divided by the vertices' own errors.
    pub pull: [Spread; 3],
}

impl VertexFigures {
    pub(super) fn merge(&mut self, other: &Self) {
        self.efficiency.merge(other.efficiency);
        self.false_rate.merge(other.false_rate);
        let spreads = self.resolution.iter_mut().chain(&mut self.pull);
        spreads.zip(other.resolution.iter().chain(&other.pull)).for_each(|(spread, other)| spread.merge(other));
    }

    pub(super) fn add_event(
        &mut self,
        [collisions, positions, variances]: &[Coordinates; 3],
        particles: &[Particle],
        selection: &Selection,
    ) -> Result<(), Invalid> {
        let true_z = collisions.z();
        let mut findable = vec![0; true_z.len()];
        for (index, particle) in particles.iter().enumerate().filter(|(_, each)| selection.is_findable(each, None)) {
            let problem = format_args!("is not one of the {} collisions of `{}`", true_z.len(), COLLISION[Z]);
            let count = usize::try_from(particle.collision).ok().and_then(|collision| findable.get_mut(collision));
            *count.ok_or_else(|| Invalid::entry("sim_event", index, particle.collision, problem))? += 1;
        }
        let distance = |vertex: usize, collision: usize| (positions.z()[vertex] - true_z[collision]).abs();
        let mut found_by = vec![None; true_z.len()];
        for vertex in 0..positions.z().len() {
            let in_reach = (0..true_z.len()).filter(|&collision| distance(vertex, collision) < REACH);
            if let Some(nearest) = in_reach.min_by(|&a, &b| distance(vertex, a).total_cmp(&distance(vertex, b)))
                && found_by[nearest].is_none_or(|rival| distance(vertex, nearest) < distance(rival, nearest))
            {
                found_by[nearest] = Some(vertex);
            }
        }
        let of = positions.z().len() as u64;
        self.false_rate.merge(Rate { n: of - found_by.iter().flatten().count() as u64, of });
        for (collision, vertex) in found_by.into_iter().enumerate() {
            if findable[collision] >= LEAST_PARTICLES {
                self.efficiency.count(vertex.is_some());
            }
            let Some(vertex) = vertex else { continue };
            for axis in 0..3 {
                let (Some(measured), Some(truth)) = (&positions.0[axis], &collisions.0[axis]) else { continue };
                let miss = measured[vertex] - truth[collision];
                self.resolution[axis].add(miss);
                variances.0[axis].iter().for_each(|variances| self.pull[axis].add(miss / variances[vertex].sqrt()));
            }
        }
        Ok(())
    }
}

/// The x, y and z of an event's collisions or vertices, or their variances, as far as the table has them. They are in cm.
pub(super) struct Coordinates([Option<Vec<f64>>; 3]);

impl Coordinates {
    fn z(&self) -> &[f64] {
        self.0[Z].as_deref().unwrap_or_default()
    }
}

/// Three columns of a table.
struct Columns<'a> {
    table: &'a Table,
    names: [&'static str; 3],
    lists: Vec<OptionalLists<f64>>,
    /// What makes them cm.
    divisor: f64,
}

impl<'a> Columns<'a> {
    fn new(table: &'a Table, names: [&'static str; 3], divisor: f64) -> Result<Self> {
        let lists = names.iter().map(|name| table.optional_lists(name)).collect::<Result<_>>()?;
        Ok(Self { table, names, lists, divisor })
    }

    /// Each must be as long as the column that is `like` it, which is by default the last.
    fn row(&self, row: usize, like: Option<(&str, usize)>) -> Result<Coordinates> {
        let read = || {
            let own = (self.names[Z], self.lists[Z].row(row)?.map_or(0, <[_]>::len));
            let (like, count) = like.unwrap_or(own);
            let mut coordinates = Coordinates(Default::default());
            for (axis, name) in self.names.into_iter().enumerate() {
                let Some(values) = self.lists[axis].row(row)? else { continue };
                Invalid::check_length(name, values.len(), like, count)?;
                coordinates.0[axis] = Some(values.iter().map(|value| value / self.divisor).collect());
            }
            Ok(coordinates)
        };
        read().map_err(|fault: Invalid| self.table.blame_event(row, fault))
    }
}

pub(super) fn are_in(tracks: &Table) -> bool {
    tracks.has(POSITION[Z])
}

pub(super) struct VertexColumns<'a> {
    collisions: Columns<'a>,
    positions: Columns<'a>,
    variances: Columns<'a>,
}

impl<'a> VertexColumns<'a> {
    /// The columns, if the events have collisions and the tracks have vertices.
    pub fn new(events: &'a Table, tracks: &'a Table, units: Units) -> Result<Option<Self>> {
        if !events.has(COLLISION[Z]) || !are_in(tracks) {
            return Ok(None);
        }
        let per_cm = units.tracks.per_cm();
        Ok(Some(Self {
            collisions: Columns::new(events, COLLISION, units.events.per_cm())?,
            positions: Columns::new(tracks, POSITION, per_cm)?,
            variances: Columns::new(tracks, VARIANCE, per_cm * per_cm)?,
        }))
    }

    /// An event's collisions, and the positions and variances of its vertices.
    pub fn row(&self, row: usize) -> Result<[Coordinates; 3]> {
        let positions = self.positions.row(row, None)?;
        let variances = self.variances.row(row, Some((POSITION[Z], positions.z().len())))?;
        Ok([self.collisions.row(row, None)?, positions, variances])
    }
}
