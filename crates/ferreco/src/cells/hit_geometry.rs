//! Where an event's hits lie, if they bring their own positions, and what the configuration says of their detectors.

use std::collections::{BTreeMap, BTreeSet};
use std::f32::consts::{FRAC_1_SQRT_2, SQRT_2};

use ferreco_cells::{FARTHEST_MM, Hit, spacings_of_hits};

use super::hit_names::ENCODED;
use super::hits::Hits;
use super::samplings::MOST_SAMPLINGS;
use super::table::{POSITION, check_within};
use super::{Detector, HitOptions};
use crate::{Argument, Error, Invalid, Output, Result, numbers};

/// The columns that are read.
pub const COLUMNS: [&str; 11] =
    ["energy", "x", "y", "z", "dx", "dy", "layer", ENCODED, "detector", "scale", "sampling_fraction"];

/// How far the neighbours of a hit with a size are, in diagonals of its face. On a square grid that is past the corner
/// cells and short of the second ones.
const DIAGONALS: f32 = 1.2;
/// Particle flow's shower width over that distance. On a square grid it gives the width that a cell table gives: half
/// of the mean distance to the eight neighbours, which is 0.6 cells, over 1.7 cells.
const WIDTH_PER_DISTANCE: f32 = 0.356;
/// The hits of a sampling may differ in size by this factor, as the towers at the edge of a module do. Their median
/// gives the shower width, which therefore varies by no more than this with the cells that an event has hit.
const SIMILAR_SIZE: f32 = 1.25;
/// The distance of neighbours where nothing tells it. It is too short to link any.
const NO_DISTANCE_MM: f32 = 1e-3;
/// The samplings that are set aside for a detector that states no `first_sampling`.
pub const BLOCK: u16 = 100;
const BLOCKS: u16 = MOST_SAMPLINGS / BLOCK;

/// The positions, sizes, layers and detectors of an event's hits. Each list but `detectors` has an entry for each hit.
#[derive(Default, PartialEq)]
pub struct HitGeometry {
    pub position: [Vec<f32>; 3],
    /// The diagonal of the face, or 0.
    diagonal: Vec<f32>,
    /// The spacing of the cells as the hits show it, or 0. It is empty unless that was needed.
    spacing: Vec<f32>,
    pub layer: Vec<Option<u16>>,
    /// An index into `detectors`.
    pub detector: Vec<u32>,
    pub detectors: Vec<NamedDetector>,
    /// The scale that each hit or its cell has, where none is stated. It may be empty.
    pub own_scale: Vec<f32>,
}

/// A detector, with all that the configuration says of it.
#[derive(PartialEq)]
pub struct NamedDetector {
    pub name: String,
    pub stated: Detector,
    first_sampling: u16,
}

/// Where a detector's samplings start by default. It depends on no event, so that a number means the same in all.
pub fn first_sampling(name: &str, options: &HitOptions) -> u16 {
    let mut entries = Vec::from_iter(options.detectors.keys());
    entries.sort_by_key(|entry| entry.parse::<i64>().ok());
    let listed = [Vec::from_iter(&options.collections), entries];
    let index = listed.iter().find_map(|names| names.iter().position(|other| *other == name));
    let by_itself = || name.parse().unwrap_or_else(|_| name.bytes().map(i64::from).sum());
    index.map_or_else(by_itself, |index| index as i64).rem_euclid(BLOCKS.into()) as u16 * BLOCK
}

impl HitGeometry {
    pub fn read(hits: &Hits, row: usize, options: &HitOptions) -> Result<Self> {
        let length = |name| {
            let values = hits.numbers(name, row, 0.0)?;
            Ok::<_, Error>(check_within(name, &values, FARTHEST_MM).map(|()| values)?)
        };
        let [x, y, z] = POSITION.map(length);
        let (dx, dy) = (length("dx")?, length("dy")?);
        // The EIC gives -1 to a hit that has no layer.
        let layer = hits.layers(row, options)?;
        let is_layer = |layer: i64| (-1..MOST_SAMPLINGS.into()).contains(&layer);
        Invalid::check_each("layer", &layer, is_layer, format_args!("is not from -1 to under {MOST_SAMPLINGS}"))?;
        let detector = hits.detectors_of(row)?;
        let names = &hits.detectors.names;
        let entries = Vec::from_iter(names.iter().map(|name| options.detectors.get(name)));
        let lacking =
            |&&index: &&u32| entries[index as usize].is_none() && !options.may_lack_entry(&names[index as usize]);
        if let Some(&index) = detector.iter().find(lacking) {
            let name = &names[index as usize];
            let key = format!("hits.detectors.{name}");
            let error =
                Error::usage(format_args!("configuration: there are hits of detector `{name}`, but no `{key}`"));
            let error = error.advise("for its own noise", Argument::key(format_args!("{key}.noise"), "VALUE"));
            return Err(error.advise("for the general values", Argument::key(key, "{}")));
        }
        let named = |(name, entry): (&String, Option<&Detector>)| {
            let stated = entry.copied().unwrap_or_default().or(options.common());
            let first_sampling = stated.first_sampling.unwrap_or_else(|| first_sampling(name, options));
            NamedDetector { name: name.clone(), stated, first_sampling }
        };
        // The box round a fibre has no width, and says nothing of the spacing.
        let diagonal = |(dx, dy): (f32, f32)| if dx > 0.0 && dy > 0.0 { (dx * dx + dy * dy).sqrt() } else { 0.0 };
        Ok(Self {
            position: [x?, y?, z?],
            diagonal: dx.into_iter().zip(dy).map(diagonal).collect(),
            spacing: Vec::new(),
            layer: layer.into_iter().map(|layer| u16::try_from(layer).ok()).collect(),
            detectors: names.iter().zip(entries).map(named).collect(),
            detector,
            own_scale: hits.scales(row)?,
        })
    }

    /// The detector of each hit.
    pub fn detector_of_each(&self) -> impl Iterator<Item = &NamedDetector> {
        self.detector.iter().map(|&index| &self.detectors[index as usize])
    }

    /// The names of the detectors that have hits in each of these `samplings`. A number is no name.
    pub fn names_by_sampling(&self, samplings: &[u16]) -> BTreeMap<u16, String> {
        let mut met = Vec::from_iter(samplings.iter().zip(&self.detector));
        met.dedup();
        let mut names = BTreeMap::<_, String>::new();
        for (&sampling, &index) in BTreeSet::from_iter(met) {
            let name = &self.detectors[index as usize].name;
            if !name.is_empty() && name.parse::<i64>().is_err() {
                names.entry(sampling).and_modify(|all| *all += &format!("+{name}")).or_insert_with(|| name.clone());
            }
        }
        names
    }

    /// A value for each hit, times the scale of its detector.
    pub fn scaled(&self, values: Vec<f32>) -> Vec<f32> {
        let own = |hit: usize| self.own_scale.get(hit).map_or(1.0, |&scale| scale.into());
        let scales =
            self.detector_of_each().enumerate().map(|(hit, named)| named.stated.scale.unwrap_or_else(|| own(hit)));
        values.into_iter().zip(scales).map(|(value, scale)| (f64::from(value) * scale) as f32).collect()
    }

    /// The stated noise, or else the hit's `own`, which is NaN if it has none. It is not yet scaled.
    pub fn noise(&self, own: &[f32]) -> Result<Vec<f32>> {
        let noise = |(named, &own): (&NamedDetector, &f32)| {
            let noise = named.stated.noise.map(|noise| noise as f32).or(Some(own).filter(|own| !own.is_nan()));
            noise.ok_or_else(|| unset(&named.name, "noise", "the noise of a cell"))
        };
        self.detector_of_each().zip(own).map(noise).collect()
    }

    /// Each hit's layer, or the one that a map gives it, counted from the first sampling of its detector. Where two
    /// detectors would meet by default, the later name moves on to the next free hundred.
    pub fn samplings(&self, mapped: Option<&[u16]>) -> Result<Vec<u16>> {
        let layer = |hit: usize| mapped.map_or(self.layer[hit].unwrap_or(0), |layers| layers[hit]);
        let mut layers = vec![BTreeSet::new(); self.detectors.len()];
        if self.detectors.len() > 1 {
            let mut met = Vec::from_iter(self.detector.iter().enumerate().map(|(hit, &index)| (index, layer(hit))));
            met.dedup();
            met.into_iter().for_each(|(index, layer)| _ = layers[index as usize].insert(layer));
        }
        let mut firsts = Vec::from_iter(self.detectors.iter().map(|detector| detector.first_sampling));
        let mut order = Vec::from_iter(self.detectors.iter().enumerate());
        order.sort_by_key(|&(_, detector)| (detector.stated.first_sampling.is_none(), &detector.name));
        let mut taken = BTreeSet::new();
        for (index, detector) in order {
            let counted_from = |first: u16| layers[index].iter().map(move |layer| first.saturating_add(*layer));
            if detector.stated.first_sampling.is_none() {
                let mut starts = (0..BLOCKS).map(|step| (detector.first_sampling + step * BLOCK) % (BLOCKS * BLOCK));
                let free = starts.find(|&first| counted_from(first).all(|sampling| !taken.contains(&sampling)));
                firsts[index] = free.ok_or_else(|| {
                    let problem =
                        format_args!("configuration: no samplings are left for the detector `{}`", detector.name);
                    Error::usage(problem).advise("for each", stating_first_sampling())
                })?;
            }
            taken.extend(counted_from(firsts[index]));
        }
        Ok(self
            .detector
            .iter()
            .enumerate()
            .map(|(hit, &index)| firsts[index as usize].saturating_add(layer(hit)))
            .collect())
    }

    /// How far the neighbours of each hit are at most, if that is stated or follows from its size.
    fn given_distances(&self) -> impl Iterator<Item = Option<f32>> {
        self.detector_of_each().zip(&self.diagonal).map(|(named, &diagonal)| {
            let by_size = (diagonal > 0.0).then_some(DIAGONALS * diagonal);
            named.stated.distance_mm.map(|distance| distance as f32).or(by_size)
        })
    }

    /// Finds the spacing from the hits, if some have no distance. A detector whose few hits show none takes the finest
    /// of the others, so that they can join a shower there and are not linked from afar.
    pub fn find_spacing(&mut self) {
        if self.given_distances().all(|distance| distance.is_some()) {
            return;
        }
        let spacings = spacings_of_hits(&self.hits());
        let finest = spacings.iter().flatten().copied().reduce(f32::min).unwrap_or(0.0);
        self.spacing = spacings.into_iter().map(|spacing| spacing.unwrap_or(finest)).collect();
    }

    /// Whether several hits were searched for a spacing in vain, so that none of those without a distance are linked.
    pub fn lacks_spacing(&self) -> bool {
        matches!(self.spacing[..], [0.0, _, ..])
    }

    /// Whether a hit's distance of neighbours comes from its size.
    pub fn goes_by_size(&self, hit: usize) -> bool {
        self.diagonal[hit] > 0.0 && self.detectors[self.detector[hit] as usize].stated.distance_mm.is_none()
    }

    /// The distance of a hit's neighbours by the spacing, which counts as the side of a square.
    fn distance_by_spacing(&self, hit: usize) -> Option<f32> {
        self.spacing.get(hit).map(|spacing| (DIAGONALS * SQRT_2 * spacing).max(NO_DISTANCE_MM))
    }

    /// The hits in the form in which their neighbours are found.
    pub fn hits(&self) -> Vec<Hit> {
        let hit = |(index, given): (usize, Option<f32>)| Hit {
            position: self.position.each_ref().map(|column| column[index]),
            distance: given.or_else(|| self.distance_by_spacing(index)).unwrap_or(NO_DISTANCE_MM),
            detector: self.detector[index],
            layer: self.layer[index],
        };
        self.given_distances().enumerate().map(hit).collect()
    }

    /// Particle flow's shower width at each hit, if each has a distance.
    pub fn shower_widths(&self) -> Option<Vec<f32>> {
        let width = |(hit, given): (usize, Option<f32>)| {
            Some(WIDTH_PER_DISTANCE * given.or_else(|| self.distance_by_spacing(hit))?)
        };
        self.given_distances().enumerate().map(width).collect()
    }

    /// Refuses a sampling whose hits differ too much in size for the one shower width that it has.
    pub fn check_one_width(&self, samplings: &[u16], options: &HitOptions) -> Result<()> {
        let mut extremes = BTreeMap::new();
        for (hit, (given, &sampling)) in self.given_distances().zip(samplings).enumerate() {
            let Some(distance) = given else { continue };
            let [least, most] = extremes.entry(sampling).or_insert([(distance, hit); 2]);
            *least = if distance < least.0 { (distance, hit) } else { *least };
            *most = if distance > most.0 { (distance, hit) } else { *most };
        }
        let Some(&[(least, small), (most, large)]) =
            extremes.values().find(|[least, most]| most.0 > SIMILAR_SIZE * least.0)
        else {
            return Ok(());
        };
        let [name, other] = [small, large].map(|hit| &self.detectors[self.detector[hit] as usize].name);
        let for_all = Argument::key("hits.distance_mm", most.ceil());
        let for_one = |name| Argument::key(format_args!("hits.detectors.{name}.distance_mm"), most.ceil());
        if name != other {
            let problem = format_args!(
                "configuration: `{name}` and `{other}` share a sampling, which has one width for its showers, but their \
                 neighbour distances are {least:.1} and {most:.1} mm"
            );
            return Err(Error::usage(problem).advise("for both", for_one(&"NAME".to_owned())));
        }
        let column = if options.collections.contains(name) { format!("{name}.dx") } else { "dx".to_owned() };
        let [least, most] = [small, large].map(|hit| self.diagonal[hit] * FRAC_1_SQRT_2);
        let whose = if name.is_empty() { String::new() } else { format!(" of `{name}`") };
        let problem = format_args!(
            "the hits{whose} are from {least:.1} to {most:.1} mm wide in one layer, so no one width of a shower follows"
        );
        let distance = if name.is_empty() { for_all } else { for_one(name) };
        Err(Invalid::column(&column, problem).advise("for the distance of their neighbours", distance).into())
    }

    /// The positions, as the start of a cell table.
    pub fn columns(&self) -> Output {
        let mut cells = Output::default();
        POSITION.into_iter().zip(&self.position).for_each(|(name, values)| cells.add(name, numbers(values.clone())));
        cells
    }

    /// The side of a square with each hit's diagonal.
    pub fn widths(&self) -> Vec<f32> {
        self.diagonal.iter().map(|diagonal| diagonal * FRAC_1_SQRT_2).collect()
    }
}

fn unset(detector: &str, key: &str, what: &str) -> Error {
    let error = Error::usage(format_args!("configuration: nothing says {what}"));
    let error = error.advise("", Argument::key(format_args!("hits.{key}"), "VALUE"));
    match detector {
        "" => error,
        name => error.advise("", Argument::key(format_args!("hits.detectors.{name}.{key}"), "VALUE")),
    }
}

/// The way to choose a detector's samplings.
pub fn stating_first_sampling() -> Argument {
    Argument::key("hits.detectors.NAME.first_sampling", "NUMBER")
}
