//! Whether a result was made from the events that come with it.

use super::Definitions;
use super::candidates::Candidate;
use ferreco::inspection::one_in_each_row;
use ferreco::{Invalid, Result, Table};
use ferreco_io::belonging::check_numbers;
use ferreco_io::table::OptionalLists;

const SEED_MOMENTUM: [&str; 3] = ["see_stateTrajGlbPx", "see_stateTrajGlbPy", "see_stateTrajGlbPz"];
/// The result's counts of seeds, which add up to those of its event.
const SEED_COUNTS: [&str; 4] = ["n_pls", "n_other_step_seeds", "n_failed_seeds", "n_soft_seeds"];
/// Two directions of one track differ by less in pseudorapidity, even if it curls up, and by less than a right angle in
/// azimuth. Those of unrelated particles mostly differ by more.
const MOST_ETA: f64 = 0.5;
/// The steps between fewer hits may be too short to have a direction.
const LEAST_HITS: usize = 5;
/// Fewer tracks that do not fit may just be fakes.
const LEAST_MISFITS: usize = 4;
/// The tenths of an event's tracks that may not fit, under each of the [`Definitions`]. A finder from hits alone
/// may be so poor that most have a stray hit, but among other events' hits nearly all do.
const MOST_TENTHS: [usize; 2] = [5, 9];

/// The columns by which a result and its events can be compared.
pub(crate) struct Origin<'a> {
    events: &'a Table,
    tracks: &'a Table,
    definitions: Definitions,
    seed_counts: Option<Vec<Vec<u64>>>,
    columns: Vec<OptionalLists<f32>>,
}

impl<'a> Origin<'a> {
    pub fn new(events: &'a Table, tracks: &'a Table) -> Result<Self> {
        check_numbers(tracks, events)?;
        let definitions = Definitions::of(events)?;
        let names = definitions.position().into_iter().chain(SEED_MOMENTUM);
        Ok(Self {
            events,
            tracks,
            definitions,
            seed_counts: SEED_COUNTS.into_iter().map(|name| one_in_each_row(tracks, name).ok()).collect(),
            columns: names.map(|name| events.optional_lists(name)).collect::<Result<_>>()?,
        })
    }

    /// Refuses the tracks of a row if they plainly come from another event. Their hits must be among its positions.
    pub fn check(&self, row: usize, candidates: &[Candidate]) -> Result<()> {
        let refuse = |column: &str, problem: String| {
            let file = self.events.file.as_ref().map(|path| format!(" in {}", path.display())).unwrap_or_default();
            let problem = format_args!("{problem}, so this result was not made from the events{file}");
            Err(self.tracks.blame_event(row, Invalid::column(column, problem)))
        };
        let lists = self.columns.iter().map(|column| column.row(row)).collect::<Result<Vec<_>, _>>();
        let lists = lists.map_err(|fault| self.events.blame_event(row, fault))?;
        let (positions, momenta) = lists.split_at(3);
        // A skipped event has no counts.
        let counted = self.seed_counts.iter().flatten().map(|counts| counts[row]).fold(0, u64::saturating_add);
        if let Some(seeds) = momenta[0].filter(|seeds| counted > 0 && counted != seeds.len() as u64) {
            return refuse("n_pls", format!("and the skipped seeds make {counted}, but the event has {}", seeds.len()));
        }
        let misfits = candidates.iter().filter(|track| is_misfit(track, positions, momenta)).count();
        if misfits >= LEAST_MISFITS && 10 * misfits > MOST_TENTHS[self.definitions as usize] * candidates.len() {
            let count = candidates.len();
            return refuse("hits", format!("{misfits} of {count} tracks have hits or seeds that point elsewhere"));
        }
        Ok(())
    }
}

/// Whether any two of a track's directions are at odds: those of its parameters, its seed, and the steps from its
/// innermost hit to its middle and its outermost one.
fn is_misfit(track: &Candidate, positions: &[Option<&[f32]>], momenta: &[Option<&[f32]>]) -> bool {
    let momentum = |seed: usize| Some([momenta[0]?.get(seed)?, momenta[1]?.get(seed)?, momenta[2]?.get(seed)?]);
    let direction = |[x, y, z]: [f64; 3]| ((z / x.hypot(y)).asinh(), y.atan2(x));
    let span = || track.spanning_hits([positions[0]?, positions[1]?, positions[2]?]);
    let span = span().filter(|_| track.hits.len() >= LEAST_HITS);
    let step = |to: usize| span.map(|hits| direction([0, 1, 2].map(|axis| hits[to][axis] - hits[0][axis])));
    let [pt, eta, phi, ..] = track.parameters.map(|value| value.map(f64::from));
    let directions = [
        eta.zip(phi).filter(|_| pt != Some(0.0)),
        track.seed.and_then(momentum).map(|momentum| direction(momentum.map(|&part| part.into()))),
        step(1),
        step(2),
    ];
    let known = || directions.iter().flatten();
    known().any(|a| known().any(|b| (a.0 - b.0).abs() > MOST_ETA || (a.1 - b.1).cos() < 0.0))
}
