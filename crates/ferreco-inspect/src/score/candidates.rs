//! The tracks of a result, checked against the event that they were found in.

use super::PARAMETERS;
use ferreco::{Invalid, Result, Table};
use ferreco_core::Jagged;
use ferreco_io::table::{NestedLists, OptionalLists, flatten, words};
use ferreco_track::LengthUnit;

/// What a track is made of.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TrackType {
    /// A seed and more than three outer layers.
    Pt5,
    /// A seed and three outer layers.
    Pt3,
    /// Any track without a seed.
    T5,
    /// A bare seed.
    Pls,
}

impl TrackType {
    /// Every type, in the order of the discriminants.
    pub const ALL: [Self; 4] = [Self::Pt5, Self::Pt3, Self::T5, Self::Pls];

    /// Its name in the `type` column.
    pub fn name(self) -> &'static str {
        ["pT5", "pT3", "T5", "pLS"][self as usize]
    }
}

/// One track. Its parameters and their errors are in the order of [`PARAMETERS`], with lengths in cm.
pub(crate) struct Candidate<'a> {
    pub kind: TrackType,
    pub seed: Option<usize>,
    pub hits: &'a [u32],
    pub charge: Option<f32>,
    pub parameters: [Option<f32>; 5],
    pub errors: [Option<f32>; 5],
}

impl Candidate<'_> {
    /// Its innermost, middle and outermost hit, if it has three. Another program may list them in any order.
    pub fn spanning_hits(&self, [x, y, z]: [&[f32]; 3]) -> Option<[[f64; 3]; 3]> {
        let point = |&hit: &u32| [x, y, z].map(|column| f64::from(column[hit as usize]));
        let mut points = Vec::from_iter(self.hits.iter().map(point));
        points.sort_by(|a, b| a[0].hypot(a[1]).total_cmp(&b[0].hypot(b[1])));
        (points.len() >= 3).then(|| [0, points.len() / 2, points.len() - 1].map(|index| points[index]))
    }
}

/// Each track's type, or its unknown name.
type Kinds = Jagged<Result<TrackType, String>>;

/// Only `hits` is required. Without `type` and `seed`, no track has a seed.
pub(crate) struct CandidateColumns {
    unit: LengthUnit,
    kinds: Option<Kinds>,
    seed: OptionalLists<i32>,
    hits: NestedLists<u32>,
    /// The charge, the parameters and their errors.
    fitted: Vec<(&'static str, OptionalLists<f32>)>,
}

const ERRORS: [&str; 5] = ["pt_error", "eta_error", "phi_error", "dxy_error", "dz_error"];

fn kinds(tracks: &Table) -> Result<Kinds> {
    let (offsets, names) = flatten("type", tracks.required("type")?).map_err(|fault| tracks.blame(fault))?;
    let kind = |name: Option<&str>| {
        let name = name.unwrap_or("null");
        TrackType::ALL.into_iter().find(|kind| kind.name() == name).ok_or_else(|| name.to_owned())
    };
    let names = words("type", &names).map_err(|fault| tracks.blame(fault))?;
    Ok(Jagged { offsets, values: names.into_iter().map(kind).collect() })
}

impl CandidateColumns {
    /// The columns of a table whose lengths are in `unit`.
    pub fn new(tracks: &Table, unit: LengthUnit) -> Result<Self> {
        let fitted = ["charge"].into_iter().chain(PARAMETERS).chain(ERRORS);
        Ok(Self {
            unit,
            kinds: tracks.has("type").then(|| kinds(tracks)).transpose()?,
            seed: tracks.optional_lists("seed")?,
            hits: tracks.nested_lists("hits")?,
            fitted: fitted.map(|name| Ok((name, tracks.optional_lists(name)?))).collect::<Result<_>>()?,
        })
    }

    /// The tracks of an event that has this many hits and seeds.
    pub fn row(&self, row: usize, hit_count: usize, seed_count: usize) -> Result<Vec<Candidate<'_>>, Invalid> {
        let hits = self.hits.row(row)?;
        let kinds = self.kinds.as_ref().map(|kinds| &kinds[row]);
        let seeds = self.seed.row(row)?;
        let check =
            |name, length: Option<usize>| Invalid::check_length(name, length.unwrap_or(hits.len()), "hits", hits.len());
        check("type", kinds.map(<[_]>::len))?;
        check("seed", seeds.map(<[_]>::len))?;
        let mut fitted = Vec::new();
        for (name, column) in &self.fitted {
            let values = column.row(row)?;
            check(name, values.map(<[_]>::len))?;
            let is_length = name.starts_with("dxy") || name.starts_with("dz");
            fitted.push((values, if is_length { self.unit.per_cm() as f32 } else { 1.0 }));
        }
        let candidate = |track: usize| {
            let unknown = |name| Invalid::entry("type", track, name, "is not pT5, pT3, T5 or pLS");
            let kind = *kinds.map_or(Ok(&TrackType::T5), |kinds| kinds[track].as_ref().map_err(unknown))?;
            let value = |column: usize| {
                let (values, divisor) = fitted[column];
                values.map(|values| values[track] / divisor)
            };
            Ok(Candidate {
                kind,
                seed: checked_seed(track, kind, seeds.map_or(-1, |seeds| seeds[track]), seed_count)?,
                hits: checked_hits(track, kind, hits.row(track), hit_count)?,
                charge: value(0),
                parameters: std::array::from_fn(|parameter| value(1 + parameter)),
                errors: std::array::from_fn(|parameter| value(1 + PARAMETERS.len() + parameter)),
            })
        };
        (0..hits.len()).map(candidate).collect()
    }
}

fn checked_seed(track: usize, kind: TrackType, seed: i32, seed_count: usize) -> Result<Option<usize>, Invalid> {
    match (kind, usize::try_from(seed)) {
        (TrackType::T5, _) if seed == -1 => Ok(None),
        (TrackType::T5, _) => {
            Err(Invalid::entry("seed", track, seed, "should be -1, unless `type` is pT5, pT3 or pLS"))
        }
        (_, Ok(seed)) if seed < seed_count => Ok(Some(seed)),
        _ => Err(Invalid::entry("seed", track, seed, format_args!("is not one of the event's {seed_count} seeds"))),
    }
}

fn checked_hits(track: usize, kind: TrackType, hits: &[u32], hit_count: usize) -> Result<&[u32], Invalid> {
    let problem = match kind {
        TrackType::Pls if !hits.is_empty() => "should be empty for a pLS".to_owned(),
        _ if hits.iter().any(|&hit| hit as usize >= hit_count) => format!("goes beyond the event's {hit_count} hits"),
        _ => return Ok(hits),
    };
    Err(Invalid::entry("hits", track, format_args!("{hits:?}"), problem))
}
