//! Gives a calorimeter its own samplings if it lies behind another that counts its layers alike.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Display;

use ferreco_cells::calorimeters_of_cells;
use ferreco_core::math;
use ferreco_core::vector::Vector;

use super::config::CellOptions;
use super::detectors::Detectors;
use super::{Parameters, links, shapes, table};
use crate::{Error, Invalid, Result, Table, numbers};

/// Samplings are below this.
pub const MOST_SAMPLINGS: u16 = 4096;
/// Two layers are in line if they share this part of the narrower one's directions. A barrel and its endcap share
/// under a tenth.
const IN_LINE: f32 = 1.0 / 3.0;
/// A cell on the beam line is taken to lie this far off it.
const LEAST_RADIUS_MM: f32 = 1e-3;

/// A calorimeter whose samplings were given other numbers.
pub struct Renumbered {
    name: String,
    /// Its numbers in the user's table.
    samplings: BTreeSet<u16>,
    added: u16,
}

impl Display for Renumbered {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        let [first, last] = [self.samplings.first(), self.samplings.last()].map(|end| end.copied().unwrap_or(0));
        let Self { name, added, .. } = self;
        write!(formatter, "samplings {first} to {last} of {name} become {} to {}", first + added, last + added)
    }
}

/// Refuses a key that names a sampling which was renumbered, since it could mean one calorimeter or both.
pub fn check_keys(renumbered: &[Renumbered], parameters: &Parameters) -> Result<()> {
    for (key, named) in parameters.sampling_keys() {
        if let Some(change) = renumbered.iter().find(|change| named.iter().any(|one| change.samplings.contains(one))) {
            return Err(Error::usage(format_args!(
                "configuration: `{key}` is ambiguous, since two calorimeters count their samplings alike and {change}; \
                 give each its own numbers in the cell table, as the one that `ferreco geometry` writes has"
            )));
        }
    }
    Ok(())
}

/// The least and the greatest of some values.
#[derive(Clone, Copy)]
struct Span(f32, f32);

impl Span {
    /// The length that two spans have in common. It is negative if there is a gap between them.
    fn shared(self, other: Self) -> f32 {
        self.1.min(other.1) - self.0.max(other.0)
    }
}

/// Where the cells of one sampling lie on one side of z = 0: the spans of eta, cos phi, sin phi, radius and |z|.
struct Outline([Span; 5]);

impl Outline {
    fn of(position: Vector) -> Self {
        let radius = position.radius().max(LEAST_RADIUS_MM);
        let eta = math::asinh(position.z / radius);
        Self([eta, position.x / radius, position.y / radius, radius, position.z.abs()].map(|value| Span(value, value)))
    }

    fn widen(&mut self, other: &Self) {
        self.0.iter_mut().zip(other.0).for_each(|(span, other)| *span = Span(span.0.min(other.0), span.1.max(other.1)));
    }

    /// Whether the two cover the same directions at different depths.
    fn is_stacked_with(&self, other: &Self) -> bool {
        let pairs = || self.0.into_iter().zip(other.0);
        let is_in_line = pairs().take(3).all(|(a, b)| a.shared(b) >= IN_LINE * (a.1 - a.0).min(b.1 - b.0));
        is_in_line && pairs().skip(3).any(|(a, b)| a.shared(b) < 0.0)
    }
}

#[derive(Default)]
struct Calorimeter {
    name: String,
    rows: Vec<usize>,
    samplings: BTreeSet<u16>,
    /// By sampling, and by whether z is positive.
    outlines: BTreeMap<(u16, bool), Outline>,
    summed_distance: f64,
}

impl Calorimeter {
    /// Whether one lies behind the other. Without positions, that must be reckoned with.
    fn is_stacked_with(&self, other: &Self) -> bool {
        let mut own = self.outlines.values();
        self.outlines.is_empty() || own.any(|one| other.outlines.values().any(|two| one.is_stacked_with(two)))
    }

    /// Whether one lies behind the other in a sampling that both have.
    fn clashes_with(&self, other: &Self) -> bool {
        let is_stacked =
            |(key, one): (_, &Outline)| other.outlines.get(key).is_some_and(|two| one.is_stacked_with(two));
        self.outlines.is_empty() || self.outlines.iter().any(is_stacked)
    }
}

/// The table in which no sampling lies behind itself, and what was renumbered for that.
pub fn kept_apart(mut table: Table, options: &CellOptions) -> Result<(Table, Vec<Renumbered>)> {
    let mut renumbered = Vec::new();
    if !table.has("sampling") {
        return Ok((table, renumbered));
    }
    if let Some(column) = table.column("detector") {
        let mut detectors = Detectors::default();
        let owners = detectors.indices(column).map_err(|fault| table.blame(fault))?;
        let calorimeters = calorimeters(&table, &owners, |owner| format!("`{}`", detectors.names[owner as usize]))?;
        table = renumber(table, &calorimeters, false, &mut renumbered)?;
    }
    if !links::are_listed(&table) && table.has("x") && shapes::has_sizes(&table) {
        let owners = calorimeters_of_cells(&shapes::cells(&table)?, options.gap as f32);
        let owners = owners.map_err(|fault| table.blame(fault))?;
        if owners.iter().any(|&owner| owner > 0) {
            let calorimeters =
                calorimeters(&table, &owners, |owner| format!("calorimeter {} from the inside", owner + 1))?;
            table = renumber(table, &calorimeters, true, &mut renumbered)?;
        }
    }
    Ok((table, renumbered))
}

/// The calorimeters from the inside out. `owners` has a number for that of each cell.
fn calorimeters(table: &Table, owners: &[u32], name_of: impl Fn(u32) -> String) -> Result<Vec<Calorimeter>> {
    let samplings = table.values::<u16>("sampling")?;
    let positions = table.has("x").then(|| table::positions(table)).transpose()?;
    let mut by_owner = BTreeMap::new();
    for (row, &owner) in owners.iter().enumerate() {
        let calorimeter =
            by_owner.entry(owner).or_insert_with(|| Calorimeter { name: name_of(owner), ..Default::default() });
        calorimeter.rows.push(row);
        calorimeter.samplings.insert(samplings[row]);
        let Some([x, y, z]) = positions.as_ref().map(|positions| positions[row]) else { continue };
        let position = Vector::new(x, y, z);
        calorimeter.summed_distance += f64::from(position.dot(position).sqrt());
        let cell = Outline::of(position);
        calorimeter.outlines.entry((samplings[row], z > 0.0)).and_modify(|all| all.widen(&cell)).or_insert(cell);
    }
    let mut calorimeters = Vec::from_iter(by_owner.into_values());
    let distance = |calorimeter: &Calorimeter| calorimeter.summed_distance / calorimeter.rows.len() as f64;
    calorimeters.sort_by(|a, b| distance(a).total_cmp(&distance(b)));
    Ok(calorimeters)
}

/// A calorimeter keeps its numbers unless one in front of it has some of them, and else counts on from those in front.
/// With `are_stacked`, each is known to lie behind all before it.
fn renumber(
    table: Table,
    calorimeters: &[Calorimeter],
    are_stacked: bool,
    changes: &mut Vec<Renumbered>,
) -> Result<Table> {
    let mut samplings = table.values::<u16>("sampling")?.to_vec();
    let mut additions: Vec<u16> = Vec::new();
    for calorimeter in calorimeters {
        let mut taken = BTreeSet::new();
        let mut clashes = false;
        for (inner, &added) in calorimeters.iter().zip(&additions) {
            if are_stacked || inner.is_stacked_with(calorimeter) {
                let numbers = BTreeSet::from_iter(inner.samplings.iter().map(|sampling| sampling + added));
                clashes |= !numbers.is_disjoint(&calorimeter.samplings)
                    && (are_stacked || added > 0 || inner.clashes_with(calorimeter));
                taken.extend(numbers);
            }
        }
        let added = taken.last().filter(|_| clashes).map_or(0, |last| last.saturating_add(1));
        additions.push(added);
        if added == 0 {
            continue;
        }
        if calorimeter.samplings.last().is_some_and(|last| last.saturating_add(added) >= MOST_SAMPLINGS) {
            let problem = format_args!("needs numbers over {} to keep the calorimeters apart", MOST_SAMPLINGS - 1);
            return Err(table.blame(Invalid::column("sampling", problem)));
        }
        calorimeter.rows.iter().for_each(|&row| samplings[row] += added);
        changes.push(Renumbered { name: calorimeter.name.clone(), samplings: calorimeter.samplings.clone(), added });
    }
    Ok(if additions.iter().any(|&added| added > 0) { table.with("sampling", numbers(samplings)) } else { table })
}
