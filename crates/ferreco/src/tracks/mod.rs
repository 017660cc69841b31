//! Track finding on Arrow tables.

pub(crate) mod assumed;
pub(crate) mod columns;
mod config;
pub(crate) mod field;
mod folder;
pub(crate) mod given;
mod ids;
pub(crate) mod input;
mod keyed;
pub(crate) mod layouts;
mod passive;
mod records;
mod sensors;
pub(crate) mod setup;
mod survey;
pub(crate) mod units;

use std::sync::{Arc, OnceLock};

use assumed::{Assumed, FIELD, check_given_tracks};
pub use config::{Assumption, TracksConfig};
use ferreco_core::Pool;
use ferreco_io::metadata::LENGTH_UNIT_KEY;
pub use ferreco_track::{Config, Keep, LengthUnit, Selection};
use ferreco_track::{Event, Finder, Results, Tracker, Workspace};
use field::{FIELD_MAP, NOMINAL_FIELD_KEY};
use given::Given;
use ids::Ranks;
use input::Input;
pub use keyed::{TableSource, Tables};
use setup::{Setup, add_maps};
pub(crate) use survey::survey;
use units::Units;

use crate::algorithm::{SELECTION_KEY, UNIFORM_FIELD_KEY};
use crate::seed_tally::SeedTally;
use crate::{Algorithm, Argument, Description, EnergyUnit, Error, Events, Geometry, Gpu, Kind, Output, Result, simd};

/// A finder on its device.
struct Runner {
    finder: Arc<Finder>,
    workspaces: Pool<Workspace>,
    #[cfg(feature = "gpu")]
    on_gpu: Option<ferreco_track::OnGpu>,
}

impl Runner {
    #[cfg_attr(not(feature = "gpu"), expect(unused_variables))]
    fn new(finder: Arc<Finder>, gpu: Option<&Gpu>) -> Result<Self> {
        Ok(Self {
            #[cfg(feature = "gpu")]
            on_gpu: gpu.map(|gpu| ferreco_track::OnGpu::new(gpu, finder.clone())).transpose()?,
            finder,
            workspaces: Pool::default(),
        })
    }

    /// The results of the events that `event` makes of each row.
    fn run<'a>(&'a self, events: &mut Events, mut event: impl FnMut(usize) -> Result<Event<'a>>) -> Result<Results> {
        let mut results = Results::default();
        #[cfg(feature = "gpu")]
        if let Some(gpu) = &self.on_gpu {
            let mut batch = ferreco_track::Batch::new(gpu);
            self.workspaces
                .with(|work| events.for_each(|row, _| Ok(batch.push(simd::level(), event(row)?, work)?)))?;
            events.clock.lap("input");
            batch.run(&mut results, &mut events.clock)?;
            return Ok(results);
        }
        self.workspaces.with(|work| {
            events
                .for_each(|row, clock| Ok(work.run(simd::level(), &self.finder, &event(row)?, &mut results, clock)?))
        })?;
        Ok(results)
    }
}

/// Prepares a tracker, unless the configuration asks for what it cannot give.
fn finder(tracker: Tracker, config: &Config) -> Result<Arc<Finder>> {
    let selection = (config.selection == Selection::Cms).then(|| "the `cms` selection".to_owned());
    let kept = config.keep.iter().find(|kind| kind.hits() > 0).map(|kind| format!("`{}` in `keep`", kind.name()));
    if let Some(what) = selection.or(kept).filter(|_| tracker.modules.is_empty()) {
        let problem = "needs stacked modules, but no two sensors of the tracker share a `module`";
        return Err(Error::usage(format_args!("{what} {problem}")));
    }
    if let Some(kind) = config.keep.iter().find(|kind| config.selection == Selection::Given && Keep::ALL.contains(kind))
    {
        return Err(Error::usage(format_args!("`{}` in `keep` is not built where the tracks are given", kind.name())));
    }
    Ok(Arc::new(Finder::new(tracker, config).map_err(Error::usage)?))
}

/// What the events of a batch call for, unlike the configuration.
#[derive(Clone, Copy)]
struct Variant {
    /// They bring their tracks.
    is_given: bool,
    /// They record a uniform field, where CMS's was assumed.
    is_uniform: bool,
}

/// Track finding with its geometry and configuration.
pub(crate) struct Adapter {
    description: Description,
    runner: Runner,
    /// For each [`Variant`]. The first events that call for one make it.
    variants: [[OnceLock<Runner>; 2]; 2],
    gpu: Option<Gpu>,
    states_selection: bool,
    has_pitches: bool,
    assumed: Assumed,
    units: Units,
    ranks: Ranks,
}

impl Adapter {
    pub fn new(geometry: &Geometry, stated: &TracksConfig) -> Result<Self> {
        let Setup { mut tracker, config, tables, units, has_field, has_pitches, assumed, .. } =
            Setup::new(geometry, stated)?;
        if !has_field {
            let problem = format_args!("the tracker is not CMS's, and its table does not record its `{FIELD}`");
            let error = Error::usage(problem).advise("", Argument::key(FIELD, "TESLA"));
            return Err(error.advise("if it is not uniform", Argument::key(FIELD_MAP, "FILE")));
        }
        let has_own_maps = add_maps(&mut tracker, geometry, &config)?;
        let mut description = Description::new(Kind::Tracks, EnergyUnit::GeV);
        description.length_unit = units.usual().name();
        let nominal = tracker.field.is_some().then_some(Assumption::Field);
        description.config = config::text_of(&config, &tables, assumed.pixels.iter().copied().chain(nominal))?;
        description.records.extend(nominal.map(|_| (NOMINAL_FIELD_KEY, config.field_tesla.to_string())));
        description.assumptions.clone_from(&assumed.summary);
        description.assumptions_with_seeds.extend(assumed.summary_with_seeds());
        description.files.extend(stated.tables.files().cloned());
        description.planes = Some(Arc::new(layouts::Planes::new(&tracker)));
        match geometry.folder() {
            Some(_) if has_own_maps => {}
            Some(_) => {
                description.counts.add("modules mapped anew, without the folder's maps", tracker.modules.len() as u64)
            }
            None => description.geometry_columns.extend(sensors::COLUMNS.map(str::to_owned)),
        }
        let keyed = stated.tables.in_files().flat_map(|(_, columns)| columns);
        description.geometry_columns.extend(keyed.map(|&name| name.to_owned()));
        if config.selection == Selection::Cms && !tracker.single_sensors().is_empty() {
            description.counts.add("single sensors that `cms` does not use", tracker.single_sensors().len() as u64);
        }
        Ok(Self {
            description,
            ranks: Ranks::new(&tracker),
            runner: Runner::new(finder(tracker, &config)?, None)?,
            variants: Default::default(),
            gpu: None,
            states_selection: stated.states(Assumption::Selection),
            has_pitches,
            assumed,
            units,
        })
    }

    /// The tracks that come beside some events, or else their own, unless the user has chosen to seek them anew.
    fn given(&self, events: &Events) -> Result<Option<Given>> {
        let selection = self.runner.finder.config().selection;
        match &events.earlier {
            Some(_) if selection == Selection::Cms => Err(Error::usage("the `cms` selection takes no given tracks")),
            Some(tracks) => Given::new(tracks, &given::IN_TRACKS).map(Some),
            None if selection == Selection::Given || has_own_tracks(events) && !self.states_selection => {
                let given = Given::new(&events.table, &given::IN_EVENTS);
                given.map(Some).map_err(|error| error.advise("to seek tracks", Argument::key("selection", "\"fit\"")))
            }
            None => Ok(None),
        }
    }

    fn runner(&self, Variant { is_given, is_uniform }: Variant) -> Result<&Runner> {
        let made = &self.variants[usize::from(is_given)][usize::from(is_uniform)];
        if let Some(runner) = if is_given || is_uniform { made.get() } else { Some(&self.runner) } {
            return Ok(runner);
        }
        let mut config = self.runner.finder.config().clone();
        let mut tracker = self.runner.finder.tracker().clone();
        if is_given {
            config.selection = Selection::Given;
        }
        if is_uniform {
            tracker.field = None;
        }
        // Made outside the lock: a thread that waits for parallel work may take up another batch, and come here again.
        let runner = Runner::new(finder(tracker, &config)?, self.gpu.as_ref())?;
        Ok(made.get_or_init(|| runner))
    }

    fn event<'a>(
        &self,
        finder: &'a Finder,
        input: &'a Input,
        given: Option<&'a Given>,
        row: usize,
    ) -> Result<Event<'a>> {
        let mut columns = input.row(row)?;
        if let Some(given) = given {
            columns.tracks = given.row(row, columns.hit_names.sensor, columns.sensor_ids.len())?;
        }
        let event = Event::new(columns, finder.config()).map_err(|fault| match given {
            Some(given) => given.blame(row, input.explain(fault)),
            None => input.explain(fault).into(),
        })?;
        let outcome = if given.is_some() { self.assumed.check_field(&event) } else { self.assumed.check(&event) };
        // Hits in other units also make the field look wrong, and are the better explanation.
        outcome.map_err(|fault| finder.check(simd::level(), &event).err().unwrap_or(fault))?;
        Ok(event)
    }
}

fn has_own_tracks(events: &Events) -> bool {
    given::IN_EVENTS.iter().any(|name| events.table.has(name))
}

impl Algorithm for Adapter {
    fn description(&self) -> &Description {
        &self.description
    }

    fn inputs(&self) -> Vec<&str> {
        input::names()
    }

    fn run(&self, events: &mut Events) -> Result<Output> {
        let unit = self.units.events(&events.table)?;
        if unit != self.units.usual() {
            events.records.insert(LENGTH_UNIT_KEY, unit.name());
        }
        let input = Input::read(&events.table, unit, &self.ranks)?;
        if !self.has_pitches && !input.has_hit_errors() && events.table.rows() > 0 {
            let problem = "gives its hits no errors, and the tracker has no `pitch_u` and `pitch_v` to take them from; \
                           fill in those columns";
            let case = "to take them from the JSON file of ACTS's digitization";
            return Err(events.table.refusal(problem).advise(case, Argument::key("digitization", "FILE")));
        }
        let is_uniform = self.assumed.is_uniform_in(&events.table)? && self.runner.finder.tracker().field.is_some();
        let config = self.runner.finder.config();
        if input.has_seeds() && !config.seed_algos.is_empty() && config.seed_algos != Config::default().seed_algos {
            events.table.required("see_algo")?;
        }
        let given = self.given(events)?;
        let is_given = given.is_some() && config.selection != Selection::Given;
        events.records.extend(is_given.then_some((SELECTION_KEY, "given")));
        events.records.extend(is_uniform.then_some((UNIFORM_FIELD_KEY, "true")));
        let runner = self.runner(Variant { is_given, is_uniform })?;
        let mut tally = SeedTally::default();
        let results = runner.run(events, |row| {
            let event = self.event(&runner.finder, &input, given.as_ref(), row)?;
            if given.is_none() {
                self.assumed.count(&event, &mut tally);
            }
            Ok(event)
        })?;
        // What these show is a fault of the run's configuration, so skipping the event would be no help.
        for (event, row) in events.rows_not_skipped().enumerate() {
            let tracks = &results.candidates.fitted[results.candidates.kinds.range(event)];
            let columns = input.row(row)?;
            let blame = |fault| events.table.blame_event(row, fault);
            if given.is_some() {
                check_given_tracks(tracks, columns.hit_names.position[0]).map_err(blame)?;
                continue;
            }
            self.assumed.check_beam_spot(&columns, tracks, config).map_err(blame)?;
            self.assumed.check_tracks(tracks, columns.hit_names.position[0]).map_err(blame)?;
        }
        events.seed_tally = tally;
        let mut output = columns::output(&runner.finder, results, unit);
        if has_own_tracks(events) && (given.is_none() || events.earlier.is_some()) {
            output.counts.add("events whose own lists of hits were not used", events.table.rows() as u64);
        }
        Ok(output)
    }

    #[cfg(feature = "gpu")]
    fn use_gpu(&mut self, gpu: &Gpu) -> Result<()> {
        self.runner = Runner::new(self.runner.finder.clone(), Some(gpu))?;
        self.variants = Default::default();
        self.gpu = Some(gpu.clone());
        Ok(())
    }
}
