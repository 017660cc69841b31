//! Which surfaces the triplets of each pass lie on, found by shooting straight lines through the tracker.

use ferreco_core::Jagged;
use ferreco_core::math::exp;
use ferreco_core::prelude::Records;
use ferreco_core::vector::Vector;

use super::rules::{Neighbour, Sought};
use crate::Config;
use crate::fit_model::{DISPLACED, PROMPT, Surface};
use crate::geometry::Passive;
use crate::kalman::rules::passive_along;

/// A layer is *precise* if its cells are shorter than this, in cm. Pixels, macro-pixels and short strips are.
const LONGEST_PRECISE_CELL: f32 = 0.5;
/// The lines start at so many places along the luminous region, and go in steps of eta to the largest.
const STARTS: i32 = 8;
const ETA_STEP: f32 = 0.02;
const MOST_ETA: f32 = 5.0;

pub fn knob(name: &str, default: f32) -> f32 {
    std::env::var(name).map_or(default, |text| text.parse().unwrap())
}

/// The passes, in their order.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PassKind {
    Prompt,
    /// Prompt particles that lack a hit in the layers of the first pass.
    SecondPrompt,
    Displaced,
}

impl PassKind {
    pub const ALL: [Self; 3] = [Self::Prompt, Self::SecondPrompt, Self::Displaced];

    /// The triplets of a line that crosses so many `precise` layers, as indices among those. `beyond` says how many
    /// layers of any kind there are from one of them on.
    fn triplets(self, precise: usize, beyond: impl Fn(usize) -> usize) -> Vec<[usize; 3]> {
        let about = |middle: usize| [middle - 1, middle, middle + 1];
        let last = precise - 2;
        let first = (knob("P1", 2.0) as usize).min(last);
        match self {
            Self::Prompt => vec![about(first)],
            Self::SecondPrompt if precise >= knob("P2N", 7.0) as usize => vec![],
            Self::SecondPrompt => match precise {
                3 => vec![],
                4 => vec![[0, 1, 2], [0, 1, 3], [0, 2, 3]],
                5 => vec![[0, 1, 2], [0, 1, 3], [0, 1, 4], [2, 3, 4]],
                6 => vec![[0, 1, 2], [3, 4, 5]],
                _ => vec![about(knob("P2", 4.0) as usize)],
            },
            Self::Displaced => {
                let deepest =
                    (1..=last).rev().find(|&middle| beyond(middle - 1) >= knob("DL", 5.0) as usize).unwrap_or(1);
                let count = knob("DN", 2.0) as usize;
                ((deepest + 1).saturating_sub(count).max(1)..=deepest).map(about).collect()
            }
        }
    }
}

/// What one pass looks for, and where.
#[derive(Clone, Debug)]
pub struct Pass {
    pub sought: Sought,
    /// For each surface, its inner neighbours and then its outer ones. It has none if it holds no middle measurements.
    pub neighbours: Jagged<Neighbour>,
    /// For each surface, the mean radiation lengths between those neighbours, as if crossed at right angles.
    pub material: Vec<f32>,
}

impl Pass {
    pub fn new(kind: PassKind, surfaces: &[Surface], passive: &[Passive], config: &Config) -> Self {
        let luminous = config.luminous_half_length as f32;
        let mut neighbours = vec![Vec::new(); surfaces.len()];
        let mut material = vec![(0.0, 0.0); surfaces.len()];
        let eta_steps = (MOST_ETA / ETA_STEP) as i32;
        for (start, step) in
            (-STARTS..=STARTS).flat_map(|start| (-eta_steps..=eta_steps).map(move |step| (start, step)))
        {
            let exp_eta = exp(step as f32 * ETA_STEP);
            let line = Line { z: luminous * start as f32 / STARTS as f32, slope: 0.5 * (exp_eta - 1.0 / exp_eta) };
            let crossed = line.crossings(surfaces);
            let mut chosen = Vec::from_iter((0..crossed.len()).filter(|&index| crossed[index].is_precise));
            if chosen.len() < 3 {
                chosen = Vec::from_iter(0..crossed.len());
            }
            if chosen.len() < 3 {
                continue;
            }
            for triplet in kind.triplets(chosen.len(), |index| crossed.len() - chosen[index]) {
                let [inner, middle, outer] = triplet.map(|index| chosen[index]);
                let own = crossed[middle];
                let along = surfaces[own.surface].along(own.point.x, own.point.z);
                // The next line crosses the surface so much further on.
                let margin = ETA_STEP
                    * if surfaces[own.surface].is_disk() { own.point.x } else { own.point.x * line.cosh_eta() };
                for (other, side) in [(inner, -1.0), (outer, 1.0)] {
                    add(
                        &mut neighbours[own.surface],
                        crossed[other].surface as u32,
                        side,
                        along - margin,
                        along + margin,
                    );
                }
                let [from, to] = [inner, outer].map(|index| crossed[index].point);
                let sensors: f32 =
                    crossed[inner + 1..outer].iter().map(|one| surfaces[one.surface].material * one.slant).sum();
                let services = config.fit.services_per_cm as f32 * (to.x - from.x) * line.cosh_eta() / 3.0;
                // A scatterer kinks the triplet in full at its middle, and not at all at its ends.
                let [inside, outside] =
                    [from, to].map(|end| passive_along(Records(passive), own.point, end).lever_squared);
                let (sum, count) = &mut material[own.surface];
                *sum += (sensors + services + inside + outside) / own.slant;
                *count += 1.0;
            }
        }
        neighbours.iter_mut().for_each(|own| own.sort_by(|a, b| a.side.total_cmp(&b.side)));
        let sought = match kind {
            PassKind::Displaced => {
                Sought { impact: knob("DI", 0.02), angle: knob("DA", 0.03), luminous, class: DISPLACED }
            }
            _ => Sought { impact: knob("PI", 0.02), angle: 0.0, luminous, class: PROMPT },
        };
        Self {
            sought,
            neighbours: neighbours.into_iter().collect(),
            material: material
                .into_iter()
                .map(|(sum, count): (f32, f32)| knob("MF", 1.0) * sum / count.max(1.0))
                .collect(),
        }
    }
}

/// Adds a neighbour to a list, or widens its range.
fn add(neighbours: &mut Vec<Neighbour>, surface: u32, side: f32, low: f32, high: f32) {
    match neighbours.iter_mut().find(|known| known.surface == surface && known.side == side) {
        Some(known) => *known = Neighbour { low: known.low.min(low), high: known.high.max(high), ..*known },
        None => neighbours.push(Neighbour { surface, side, low, high }),
    }
}

/// A straight line from the beam line, in the xz plane.
#[derive(Clone, Copy)]
struct Line {
    z: f32,
    slope: f32,
}

#[derive(Clone, Copy)]
struct Crossed {
    surface: usize,
    point: Vector,
    /// The path through the surface over its thickness.
    slant: f32,
    is_precise: bool,
}

impl Line {
    fn cosh_eta(self) -> f32 {
        (1.0 + self.slope * self.slope).sqrt()
    }

    /// The surfaces that it crosses, in order.
    fn crossings(self, surfaces: &[Surface]) -> Vec<Crossed> {
        let mut crossed = Vec::from_iter(surfaces.iter().enumerate().filter_map(|(index, surface)| {
            let radius = if surface.is_disk() { (surface.middle - self.z) / self.slope } else { surface.middle };
            let point = Vector::new(radius, 0.0, self.z + radius * self.slope);
            let slant = self.cosh_eta() / if surface.is_disk() { self.slope.abs() } else { 1.0 };
            let is_precise = surface.cell_length < LONGEST_PRECISE_CELL;
            let is_within = (surface.low..=surface.high).contains(&surface.along(radius, point.z));
            is_within.then_some(Crossed { surface: index, point, slant, is_precise })
        }));
        crossed.sort_by(|a, b| a.point.x.total_cmp(&b.point.x));
        crossed
    }
}
