//! The particles of a bunch crossing: a toy signal and soft collisions, with no claim to describe nature.

use crate::columns::Columns;
use crate::helix::{Helix, Vector, step, wrap};
use crate::random::Random;

pub const BEAM_SIZE_CM: Vector = [0.0015, 0.0015, 4.3];
const SOFT_ETA: f64 = 3.2;
const HARD_ETA: f64 = 2.3;
/// The mean number of particles in a soft collision, of which three fifths are charged.
const SOFT_MULTIPLICITY: f64 = 60.0;
const MEAN_FLIGHT_CM: f64 = 10.0;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Shower {
    Electromagnetic,
    Hadronic,
    None,
}

#[derive(Clone, Copy, Debug)]
pub struct Species {
    /// That of the positive or neutral particle.
    code: i32,
    is_charged: bool,
    pub mass_gev: f64,
    pub shower: Shower,
}

const ELECTRON: Species = Species { code: -11, is_charged: true, mass_gev: 0.0005, shower: Shower::Electromagnetic };
const MUON: Species = Species { code: -13, is_charged: true, mass_gev: 0.1057, shower: Shower::None };
pub const PHOTON: Species = Species { code: 22, is_charged: false, mass_gev: 0.0, shower: Shower::Electromagnetic };
pub const PION: Species = Species { code: 211, is_charged: true, mass_gev: 0.1396, shower: Shower::Hadronic };
const KAON: Species = Species { code: 321, mass_gev: 0.4937, ..PION };
const PROTON: Species = Species { code: 2212, mass_gev: 0.9383, ..PION };
const LONG_KAON: Species = Species { code: 130, is_charged: false, mass_gev: 0.4976, ..PION };

/// What jets and soft collisions are made of, with the shares in twentieths.
const FRAGMENTS: [(Species, usize); 5] = [(PION, 9), (KAON, 2), (PROTON, 1), (PHOTON, 6), (LONG_KAON, 2)];

#[derive(Clone, Copy, Debug)]
pub struct Particle {
    pub species: Species,
    pub charge: i32,
    pub pt: f64,
    pub eta: f64,
    pub phi: f64,
    pub vertex: Vector,
    /// 0 for the signal.
    pub collision: i32,
}

impl Particle {
    pub fn helix(&self) -> Helix {
        Helix::new(self.vertex, self.pt, self.eta, self.phi, self.charge)
    }

    pub fn pdg(&self) -> i32 {
        if self.charge < 0 { -self.species.code } else { self.species.code }
    }

    pub fn energy(&self) -> f64 {
        (self.pt * self.eta.cosh()).hypot(self.species.mass_gev)
    }
}

/// The truth that every kind of event has.
pub fn truth_columns(columns: Columns<'_, Particle>) -> Columns<'_, Particle> {
    columns
        .real("sim_pt", |particle| particle.pt)
        .real("sim_eta", |particle| particle.eta)
        .real("sim_phi", |particle| particle.phi)
        .whole("sim_q", |particle| particle.charge)
        .whole("sim_pdgId", Particle::pdg)
}

/// The particles of the signal, which has so many more `kaons`, and then those of each pile-up collision.
pub fn crossing(pileup: f64, kaons: u32, random: &mut Random) -> Vec<Particle> {
    let mut particles = Vec::new();
    let mut signal = Collision::new(0, &mut particles, random);
    signal.signal();
    (0..kaons).for_each(|_| signal.kaon());
    for number in 1..=random.poisson(pileup) {
        Collision::new(number as i32, &mut particles, random).soft();
    }
    particles
}

/// The particles of one pile-up collision.
pub fn soft(random: &mut Random) -> Vec<Particle> {
    let mut particles = Vec::new();
    Collision::new(1, &mut particles, random).soft();
    particles
}

struct Collision<'a> {
    number: i32,
    vertex: Vector,
    particles: &'a mut Vec<Particle>,
    random: &'a mut Random,
}

impl<'a> Collision<'a> {
    fn new(number: i32, particles: &'a mut Vec<Particle>, random: &'a mut Random) -> Self {
        Self { number, vertex: BEAM_SIZE_CM.map(|size| random.normal(size)), particles, random }
    }

    fn emit(&mut self, species: Species, pt: f64, eta: f64, phi: f64) -> &mut Particle {
        let charge = if species.is_charged { self.random.sign() } else { 0 };
        let (vertex, collision) = (self.vertex, self.number);
        self.particles.push_mut(Particle { species, charge, pt, eta, phi: wrap(phi), vertex, collision })
    }

    fn emit_fragment(&mut self, pt: f64, eta: f64, phi: f64) {
        let mut shares = FRAGMENTS.iter().flat_map(|&(species, share)| std::iter::repeat_n(species, share));
        let species = shares.nth(self.random.index(20)).expect("the shares add up to 20");
        self.emit(species, pt, eta, phi);
    }

    fn hard_direction(&mut self) -> (f64, f64) {
        (self.random.within(HARD_ETA), self.random.azimuth())
    }

    fn signal(&mut self) {
        for species in [ELECTRON, MUON, PHOTON] {
            let pt = 20.0 + self.random.exponential(25.0);
            let (eta, phi) = self.hard_direction();
            self.emit(species, pt, eta, phi);
        }
        (0..4).for_each(|_| self.jet());
        (0..2).for_each(|_| self.displaced_pair());
        self.soft();
    }

    /// Fragments take a random share of what is left, each with a small momentum across the jet's axis.
    fn jet(&mut self) {
        let mut left = 30.0 + self.random.exponential(70.0);
        let (eta, phi) = self.hard_direction();
        while left > 1.0 {
            let pt = left * self.random.uniform(0.02, 0.6).powi(2) + 0.3;
            let spread = 0.01 + 0.45 / (pt + 1.0);
            let (eta, phi) = (eta + self.random.normal(spread), phi + self.random.normal(spread));
            self.emit_fragment(pt, eta, phi);
            left -= pt;
        }
    }

    /// An unseen neutral particle flies some way, and decays to two pions.
    fn displaced_pair(&mut self) {
        let (eta, phi) = self.hard_direction();
        let flight = self.random.exponential(MEAN_FLIGHT_CM);
        let vertex = step(self.vertex, [phi.cos(), phi.sin(), eta.sinh()], flight / eta.cosh());
        let kick = [self.random.normal(0.3), self.random.normal(0.3)];
        for charge in [1, -1] {
            let pt = 1.0 + self.random.exponential(3.0);
            let [across_eta, across_phi] = kick.map(|kick| f64::from(charge) * kick / pt);
            let pion = self.emit(PION, pt, eta + across_eta, phi + across_phi);
            (pion.vertex, pion.charge) = (vertex, charge);
        }
    }

    /// A K0s flies unseen, and decays to two charged pions.
    fn kaon(&mut self) {
        const MASS_GEV: f64 = 0.497_611;
        const DECAY_LENGTH_CM: f64 = 2.684;
        let (eta, phi) = self.hard_direction();
        let pt = 2.0 + self.random.exponential(1.0);
        let boost = [phi.cos(), phi.sin(), eta.sinh()].map(|part| part * pt / MASS_GEV);
        let gamma = (1.0 + (pt * eta.cosh() / MASS_GEV).powi(2)).sqrt();
        let vertex = step(self.vertex, boost, self.random.exponential(DECAY_LENGTH_CM));
        let energy = 0.5 * MASS_GEV;
        let momentum = (energy * energy - PION.mass_gev * PION.mass_gev).sqrt();
        let cos = self.random.within(1.0);
        let sin = (1.0 - cos * cos).sqrt();
        let azimuth = self.random.azimuth();
        for charge in [1, -1] {
            let at_rest =
                [sin * azimuth.cos(), sin * azimuth.sin(), cos].map(|part| f64::from(charge) * momentum * part);
            let along: f64 = at_rest.iter().zip(boost).map(|(own, boost)| own * boost).sum();
            let [px, py, pz] = step(at_rest, boost, energy + along / (1.0 + gamma));
            let pion = self.emit(PION, px.hypot(py), (pz / px.hypot(py)).asinh(), py.atan2(px));
            (pion.vertex, pion.charge) = (vertex, charge);
        }
    }

    fn soft(&mut self) {
        let activity = self.random.factor(0.7);
        for _ in 0..self.random.poisson(SOFT_MULTIPLICITY * activity) {
            let scale_gev = if self.random.chance(0.06) { 0.7 } else { 0.22 };
            let pt = 0.05 + self.random.gamma(2.0, scale_gev);
            let (eta, phi) = (self.random.within(SOFT_ETA), self.random.azimuth());
            self.emit_fragment(pt, eta, phi);
        }
    }
}
