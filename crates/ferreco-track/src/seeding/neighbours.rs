//! Which surfaces the triplets of each pass lie on, found by shooting straight lines through the tracker.

use ferreco_core::Jagged;
use ferreco_core::math::exp;
use ferreco_core::prelude::Records;
use ferreco_core::vector::Vector;

use super::rules::{Neighbour, Sought};
use crate::fit_model::{DISPLACED, PROMPT, Surface};
use crate::geometry::Passive;
use crate::kalman::rules::passive_along;
use crate::{Config, Tracker};

/// A layer is *precise* if its cells are shorter than this, in cm. Pixels, macro-pixels and short strips are.
const LONGEST_PRECISE_CELL: f32 = 0.5;
/// The two faces of a double-sided layer are less than this many cm apart.
const WIDEST_DOUBLE_LAYER: f32 = 0.7;
/// The lines start at so many places on each side of the beam spot, and go in steps of eta to the largest.
const STARTS: i32 = 5;
const ETA_STEP: f32 = 0.02;
const MOST_ETA: f32 = 7.0;

/// The later passes take their layers from the lines of this central share of the luminous region. They would otherwise
/// search the densest layers again, for the few lines from its ends that miss the others.
const CENTRAL_SHARE: f32 = 0.4;
/// The displaced pass leaves a particle this many layers, of any kind, to make a track in.
const DISPLACED_LAYERS: usize = 5;
/// The spread of the distance from the beam, in cm, of the particles that count as prompt. It covers the decays of heavy
/// quarks.
const PROMPT_IMPACT: f32 = 0.02;
/// What the displaced pass adds to that for each cm of radius. It covers most decays of K0s and Λ, and conversions.
const DISPLACED_ANGLE: f32 = 0.015;
/// The same for the far pass, whose lines also start as far along z as the tracker's radius. It is tuned.
const FAR_ANGLE: f32 = 0.2;
/// Among more possible partners than this, as in a jet, a triplet that may point anywhere is nearly always chance.
const FAR_CROWD: u32 = 48;

/// The passes, in their order.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PassKind {
    Prompt,
    /// Prompt particles that lack a hit in the layers of the first pass.
    SecondPrompt,
    Displaced,
    /// Particles from anywhere, in a tracker with stacks, if the event is quiet enough.
    Far,
}

impl PassKind {
    pub const ALL: [Self; 4] = [Self::Prompt, Self::SecondPrompt, Self::Displaced, Self::Far];

    /// Whether a tracker is searched in this pass. Only pairs, with their directions, make three far layers credible.
    pub fn suits(self, tracker: &Tracker) -> bool {
        if self == Self::Far { !tracker.modules.is_empty() } else { !tracker.single_sensors().is_empty() }
    }

    /// The triplets of a line that crosses so many `precise` layers, as indices among those. `beyond` says how many
    /// layers of any kind there are from one of them on.
    fn triplets(self, precise: usize, beyond: impl Fn(usize) -> usize) -> Vec<[usize; 3]> {
        let about = |middle: usize| [middle - 1, middle, middle + 1];
        let last = precise - 2;
        match (self, precise) {
            // The innermost layer is the densest by far, and is left to the following.
            (Self::Prompt, _) => vec![about(last.min(2))],
            // For any one layer of the first pass that has no hit, one of these does without it.
            (Self::SecondPrompt, 3) => vec![],
            (Self::SecondPrompt, 4) => vec![[0, 1, 2], [0, 1, 3], [0, 2, 3]],
            (Self::SecondPrompt, 5) => vec![[0, 1, 2], [0, 1, 3], [2, 3, 4]],
            (Self::SecondPrompt, 6) => vec![[0, 1, 2], [3, 4, 5]],
            (Self::SecondPrompt, _) => vec![about(5)],
            (Self::Far, _) => (1..=last).map(about).collect(),
            (Self::Displaced, _) => {
                vec![about((1..=last).rev().find(|&middle| beyond(middle - 1) >= DISPLACED_LAYERS).unwrap_or(1))]
            }
        }
    }
}

/// What one pass looks for, and where.
#[derive(Clone, Debug, Default)]
pub struct Pass {
    pub sought: Sought,
    /// For each surface, its inner neighbours and then its outer ones. It has none if it holds no middle measurements.
    pub neighbours: Jagged<Neighbour>,
    /// For each surface, the mean radiation lengths between those neighbours, as if crossed at right angles.
    pub material: Vec<f32>,
}

impl Pass {
    pub fn new(kind: PassKind, surfaces: &[Surface], passive: &[Passive], config: &Config) -> Self {
        let outermost =
            surfaces.iter().map(|own| if own.is_disk() { own.high } else { own.middle }).fold(0.0, f32::max);
        let luminous = if kind == PassKind::Far { outermost } else { config.luminous_half_length as f32 };
        let mut neighbours = vec![Vec::new(); surfaces.len()];
        let mut material = vec![Vec::new(); surfaces.len()];
        for line in lines(
            config.beam_spot[2] as f32,
            if matches!(kind, PassKind::Prompt | PassKind::Far) { luminous } else { CENTRAL_SHARE * luminous },
        ) {
            let crossed = line.crossings(surfaces);
            for [inner, middle, outer] in triplets_among(&crossed, kind) {
                let own = crossed[middle];
                let surface = surfaces[own.surface];
                let along = surface.along(own.point.x, own.point.z);
                // The next line crosses the surface so much further on.
                let margin = ETA_STEP * own.point.x * own.slant;
                neighbours[own.surface].extend([(inner, -1.0), (outer, 1.0)].map(|(other, side)| Neighbour {
                    surface: crossed[other].surface as u32,
                    side,
                    low: along - margin,
                    high: along + margin,
                }));
                // A scatterer kinks a triplet in full at its middle, and not at all at its ends.
                let ends = [inner, outer].map(|index| crossed[index].point);
                let supports = ends.map(|end| passive_along(Records(passive), own.point, end).lever_squared);
                let services = config.fit.services_per_cm as f32 * (ends[1].x - ends[0].x) * line.cosh_eta() / 3.0;
                let sensors = crossed[inner + 1..outer].iter().map(|one| surfaces[one.surface].material * one.slant);
                material[own.surface].push((sensors.chain(supports).sum::<f32>() + services) / own.slant);
            }
        }
        let prompt = Sought {
            impact: PROMPT_IMPACT,
            angle: 0.0,
            luminous,
            class: PROMPT,
            most_measurements: u32::MAX,
            most_in_range: u32::MAX,
        };
        let displaced = Sought { angle: DISPLACED_ANGLE, class: DISPLACED, ..prompt };
        let far = Sought {
            angle: FAR_ANGLE,
            most_measurements: config.fit.far_search_limit,
            most_in_range: FAR_CROWD,
            ..displaced
        };
        Self {
            sought: [prompt, prompt, displaced, far][kind as usize],
            neighbours: neighbours.into_iter().map(joined).collect(),
            material: material.iter().map(|own| own.iter().sum::<f32>() / own.len().max(1) as f32).collect(),
        }
    }
}

/// The median number of layers that the lines from the beam spot cross, among those that cross enough for a triplet. The
/// faces of a double-sided layer count once.
pub fn usual_depth(surfaces: &[Surface], config: &Config) -> Option<usize> {
    let depth = |line: Line| line.crossings(surfaces).iter().filter(|one| !one.is_second_face).count();
    let mut depths = Vec::from_iter(lines(config.beam_spot[2] as f32, 0.0).map(depth).filter(|&depth| depth >= 3));
    depths.sort_unstable();
    depths.get(depths.len() / 2).copied()
}

/// The triplets of a pass on one line, as indices into its crossings. With too few precise layers, any will do.
fn triplets_among(crossed: &[Crossed], kind: PassKind) -> Vec<[usize; 3]> {
    let layers = Vec::from_iter((0..crossed.len()).filter(|&index| !crossed[index].is_second_face));
    let precise = Vec::from_iter(layers.iter().copied().filter(|&index| crossed[index].is_precise));
    let chosen = if precise.len() >= 3 && kind != PassKind::Far { precise } else { layers };
    if chosen.len() < 3 {
        return Vec::new();
    }
    let triplets = kind.triplets(chosen.len(), |index| crossed.len() - chosen[index]);
    triplets.into_iter().map(|triplet| triplet.map(|index| chosen[index])).collect()
}

/// Lines in all directions from up to `reach` along z from a centre.
fn lines(centre: f32, reach: f32) -> impl Iterator<Item = Line> {
    let steps = (MOST_ETA / ETA_STEP) as i32;
    (-STARTS..=STARTS).flat_map(move |start| {
        (-steps..=steps).map(move |step| {
            let exp_eta = exp(step as f32 * ETA_STEP);
            Line { z: centre + reach * start as f32 / STARTS as f32, slope: 0.5 * (exp_eta - 1.0 / exp_eta) }
        })
    })
}

/// Joins the overlapping ranges of each neighbour, and puts the inner neighbours first.
fn joined(mut neighbours: Vec<Neighbour>) -> Vec<Neighbour> {
    neighbours.sort_by(|a, b| a.side.total_cmp(&b.side).then(a.surface.cmp(&b.surface)).then(a.low.total_cmp(&b.low)));
    neighbours.dedup_by(|next, kept| {
        let overlaps = next.side == kept.side && next.surface == kept.surface && next.low <= kept.high;
        if overlaps {
            kept.high = kept.high.max(next.high);
        }
        overlaps
    });
    neighbours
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
    /// Whether it lies so close behind the surface before it that the two give no lever for a triplet.
    is_second_face: bool,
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
            is_within.then_some(Crossed { surface: index, point, slant, is_precise, is_second_face: false })
        }));
        crossed.sort_by(|a, b| a.point.x.total_cmp(&b.point.x));
        for index in 1..crossed.len() {
            let [before, own] = [index - 1, index].map(|index| surfaces[crossed[index].surface]);
            crossed[index].is_second_face =
                own.disk == before.disk && (own.middle - before.middle).abs() < WIDEST_DOUBLE_LAYER;
        }
        crossed
    }
}
