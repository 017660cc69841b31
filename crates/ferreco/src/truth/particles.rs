//! The true particles of an event: from our `sim_*` columns, EDM4hep's collection or ColliderML's file.

use ferreco_core::math::asinh;
use ferreco_core::math::space::{Vector64, vector};
use ferreco_io::table::Lists;

use super::{TruthOptions, check_energies, find, name, names};
use crate::cells::collections::Collections;
use crate::cells::id_lists;
use crate::tracks::layouts::particles_beside;
use crate::{Argument, EnergyUnit, Invalid, Result, Table};

/// The generator's status of a particle that it handed to the simulation.
const STABLE: i64 = 1;
/// A steeper direction is along the beam.
const STEEPEST: f32 = 1e6;

/// One true particle.
#[derive(Clone, Copy, Debug)]
pub struct Particle {
    /// Its code in the PDG's scheme.
    pub pdg: i32,
    /// Its energy, in GeV.
    pub energy_gev: f64,
    /// The pseudorapidity of its momentum.
    pub eta: Option<f32>,
    /// Where it had that momentum.
    pub start: Vector64,
    /// Whether that is on the calorimeter's face, and not where it was made.
    pub starts_at_face: bool,
    /// Whether it comes from the generator, and not from another of the particles.
    pub is_primary: bool,
    /// What the hits call it, if not by its index.
    pub id: Option<u64>,
}

/// What a particle does in a calorimeter.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[allow(missing_docs, reason = "the names say it all")]
pub enum Species {
    Photon,
    Electron,
    NeutralPion,
    ChargedPion,
    OtherHadron,
    Muon,
    /// Neutrinos and all else.
    Other,
}

impl Species {
    /// Its name in a score.
    pub fn name(self) -> &'static str {
        ["photon", "electron", "neutral pion", "charged pion", "other hadron", "muon", "other"][self as usize]
    }

    /// Whether it makes an electromagnetic shower.
    pub fn is_electromagnetic(self) -> bool {
        self <= Self::NeutralPion
    }
}

impl Particle {
    /// What it does in a calorimeter.
    pub fn species(&self) -> Species {
        match self.pdg.unsigned_abs() {
            22 => Species::Photon,
            11 => Species::Electron,
            13 => Species::Muon,
            111 => Species::NeutralPion,
            211 => Species::ChargedPion,
            // Hadrons, and then nuclei. Supersymmetric particles lie between.
            100..1_000_000 | 1_000_000_000.. => Species::OtherHadron,
            _ => Species::Other,
        }
    }
}

/// The names of the columns in one layout.
struct Layout {
    pdg: String,
    energy: String,
    /// Whether `energy` is the mass, to which the momentum is added.
    mass: bool,
    momentum: [String; 3],
    start: [String; 3],
    eta: Option<&'static str>,
    status: Option<String>,
    id: Option<&'static str>,
}

impl Layout {
    fn ours(events: Option<&Table>) -> Self {
        let is_as_for_tracks = events.is_none_or(|events| !events.has("sim_pdg") && events.has("sim_pdgId"));
        Self {
            pdg: if is_as_for_tracks { "sim_pdgId" } else { "sim_pdg" }.to_owned(),
            energy: "sim_energy".to_owned(),
            mass: false,
            momentum: ["sim_px", "sim_py", "sim_pz"].map(str::to_owned),
            start: ["sim_x", "sim_y", "sim_z"].map(str::to_owned),
            eta: Some("sim_eta"),
            status: None,
            id: Some("sim_id"),
        }
    }

    /// `name` gives the column of a member of the collection.
    fn edm4hep(name: impl Fn(&str) -> String) -> Self {
        Self {
            pdg: name("PDG"),
            energy: name("mass"),
            mass: true,
            momentum: ["momentum.x", "momentum.y", "momentum.z"].map(&name),
            start: ["vertex.x", "vertex.y", "vertex.z"].map(&name),
            eta: None,
            status: Some(name("generatorStatus")),
            id: None,
        }
    }

    fn colliderml() -> Self {
        Self {
            pdg: "pdg_id".to_owned(),
            energy: "energy".to_owned(),
            mass: false,
            momentum: ["px", "py", "pz"].map(str::to_owned),
            start: ["vx", "vy", "vz"].map(str::to_owned),
            eta: None,
            status: Some("primary".to_owned()),
            id: Some("particle_id"),
        }
    }

    fn columns(&self) -> Vec<String> {
        let named = [&self.pdg, &self.energy].into_iter().chain(&self.momentum).chain(&self.start).chain(&self.status);
        named.cloned().chain(self.eta.into_iter().chain(self.id).map(str::to_owned)).collect()
    }
}

type Named<T> = (String, Lists<T>);

/// The particles of a batch of events.
pub struct ParticleColumns {
    table: Table,
    pdg: Named<i32>,
    energy: Named<f32>,
    is_mass: bool,
    gev_per_unit: f64,
    /// Three columns or none.
    momentum: Vec<Named<f32>>,
    start: Vec<Named<f32>>,
    eta: Option<Named<f32>>,
    status: Option<Named<i64>>,
    id: Option<Named<u64>>,
    /// Whether the columns are ours, which list the particles that reach the calorimeter.
    are_ours: bool,
    /// The energies of the hits, if they stand beside our columns.
    hits: Option<Lists<f32>>,
}

impl ParticleColumns {
    /// The event columns that are read if they are there.
    pub fn inputs(options: &TruthOptions) -> Vec<String> {
        let edm4hep = [0, 1].map(|form| Layout::edm4hep(|member| names(&options.particles, member)[form].clone()));
        let others = ["sim_pdg", "contrib_particle_ids", &options.particles].map(str::to_owned);
        edm4hep.iter().chain([&Layout::ours(None)]).flat_map(Layout::columns).chain(others).collect()
    }

    /// Our columns have energies in this `unit`, and the other layouts always in GeV.
    pub fn new(events: &Table, options: &TruthOptions, unit: EnergyUnit) -> Result<Self> {
        let events = events.unpacked();
        let collection = &options.particles;
        if *collection != TruthOptions::default().particles
            || (!events.has("sim_energy") && find(&events, collection, "PDG").is_some())
        {
            if find(&events, collection, "PDG").is_none() {
                let fault = Invalid::column(&name(&events, collection, "PDG"), "not found");
                return Err(events.blame(with_candidates(&fault, &events).unwrap_or(fault)));
            }
            return Self::read(Layout::edm4hep(|member| name(&events, collection, member)), &events, None);
        }
        if events.has("sim_energy") {
            return Self::read(Layout::ours(Some(&events)), &events, Some(unit));
        }
        if events.has("contrib_particle_ids") && events.file.is_some() {
            let layout = Layout::colliderml();
            let particles = particles_beside(&events, &layout.columns())?;
            return Self::read(layout, &particles, None);
        }
        if let Some(fault) = with_candidates(&Invalid::column(&format!("{collection}.PDG"), "not found"), &events) {
            return Err(events.blame(fault));
        }
        let problem = format_args!("not found, nor is `{collection}.PDG`, so the events have no true particles");
        let fault = Invalid::column("sim_energy", problem);
        let fault = fault.advise("if it has another name", Argument::column("sim_energy"));
        Err(events.blame(fault.advise("for another collection of EDM4hep", Argument::key("particles", "NAME"))))
    }

    fn read(layout: Layout, table: &Table, our_unit: Option<EnergyUnit>) -> Result<Self> {
        // An event with one particle may have numbers in place of lists.
        fn column<T: ferreco_io::table::Number>(table: &Table, name: &str) -> Result<Named<T>> {
            let kind = table.required(name)?.data_type();
            let lists = if kind.is_nested() || kind.is_null() { table.lists(name) } else { table.lists_of_one(name) };
            Ok((name.to_owned(), lists?))
        }
        let triple = |names: &[String; 3], is_required: bool| -> Result<Vec<_>> {
            let is_there = is_required || names.iter().any(|name| table.has(name));
            names.iter().filter(|_| is_there).map(|name| column(table, name)).collect()
        };
        let id = layout.id.filter(|name| table.has(name));
        Ok(Self {
            energy: column(table, &layout.energy)?,
            pdg: column(table, &layout.pdg)?,
            is_mass: layout.mass,
            gev_per_unit: our_unit.map_or(1.0, |unit| EnergyUnit::GeV.per(unit)),
            momentum: triple(&layout.momentum, layout.mass)?,
            start: triple(&layout.start, false)?,
            eta: layout.eta.filter(|name| table.has(name)).map(|name| column(table, name)).transpose()?,
            status: layout.status.filter(|name| table.has(name)).map(|name| column(table, &name)).transpose()?,
            id: id.map(|name| id_lists(table, name).map(|lists| (name.to_owned(), lists))).transpose()?,
            are_ours: our_unit.is_some(),
            hits: our_unit.and_then(|_| table.lists("energy").ok()),
            table: table.clone(),
        })
    }

    /// The column that has an entry for each particle, for errors.
    pub fn name(&self) -> &str {
        &self.pdg.0
    }

    /// The particles of the event in `row`.
    pub fn row(&self, row: usize) -> Result<Vec<Particle>> {
        self.particles(row).map_err(|fault| self.table.blame_event(row, fault))
    }

    fn particles(&self, row: usize) -> Result<Vec<Particle>, Invalid> {
        let pdg = self.pdg.1.row(row)?;
        let check = |name: &str, length| Invalid::check_length(name, length, self.name(), pdg.len());
        let numbers = |(name, lists): &Named<f32>| {
            let values = lists.row(row)?;
            check(name, values.len())?;
            Invalid::check_finite(name, values).map(|()| values.to_vec())
        };
        let energy = numbers(&self.energy)?;
        // Generators give some virtual particles a negative mass.
        check_energies(&self.energy.0, if self.is_mass { &[] } else { &energy })?;
        let momentum = self.momentum.iter().map(numbers).collect::<Result<Vec<_>, _>>()?;
        let start = self.start.iter().map(numbers).collect::<Result<Vec<_>, _>>()?;
        let eta = self.eta.as_ref().map(numbers).transpose()?;
        let status = self.status.as_ref().map(|(_, lists)| lists.row(row)).transpose()?;
        let id = self.id.as_ref().map(|(_, lists)| lists.row(row)).transpose()?;
        self.status.iter().zip(status).try_for_each(|((name, _), values)| check(name, values.len()))?;
        self.id.iter().zip(id).try_for_each(|((name, _), values)| check(name, values.len()))?;
        let particle = |index: usize| {
            let of = |axes: &[Vec<f32>]| match axes {
                [x, y, z] => Some(vector(x[index].into(), y[index].into(), z[index].into())),
                _ => None,
            };
            let momentum = of(&momentum);
            let stated = f64::from(energy[index]);
            let with_mass = |p: Vector64| (p.x * p.x + p.y * p.y + p.z * p.z + stated * stated).sqrt();
            let slope = |p: Vector64| (p.z / (p.x * p.x + p.y * p.y).sqrt().max(f64::MIN_POSITIVE)) as f32;
            let of_momentum = momentum.map(|p| asinh(slope(p).clamp(-STEEPEST, STEEPEST)));
            Particle {
                pdg: pdg[index],
                energy_gev: self.gev_per_unit * momentum.filter(|_| self.is_mass).map_or(stated, with_mass),
                eta: eta.as_ref().map(|eta| eta[index]).or(of_momentum),
                start: of(&start).unwrap_or_default(),
                starts_at_face: self.are_ours && !start.is_empty(),
                is_primary: status.map_or(self.are_ours || pdg.len() == 1, |status| status[index] == STABLE),
                id: id.map(|id| id[index]),
            }
        };
        // A table with a row for each hit repeats its one particle in each.
        let is_repeated = self
            .hits
            .as_ref()
            .is_some_and(|hits| hits.row(row).is_ok_and(|hits| hits.len() == pdg.len()))
            && (1..pdg.len()).all(|index| (pdg[index], energy[index]) == (pdg[0], energy[0]))
            && momentum.iter().chain(&start).chain(&eta).all(|values| values.iter().all(|value| *value == values[0]));
        Ok((0..if is_repeated { pdg.len().min(1) } else { pdg.len() }).map(particle).collect())
    }
}

/// The `fault` with the advice to take one of the collections of particles, if the events have any.
fn with_candidates(fault: &Invalid, events: &Table) -> Option<Invalid> {
    let all = Collections::behind(events);
    let candidates = all.particles();
    let advise = |fault: Invalid, name: &&str| {
        fault.advise("for the true particles", Argument::key("particles", format_args!("{name:?}")))
    };
    (!candidates.is_empty()).then(|| candidates.iter().fold(fault.clone(), advise))
}
