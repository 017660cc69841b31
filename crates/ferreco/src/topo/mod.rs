//! Topological clustering on Arrow tables.

mod cells;
pub(crate) mod columns;
mod given;
mod measurer;
pub(crate) mod needs;
pub(crate) mod preset;
mod unit;

use std::collections::BTreeSet;

use ferreco_io::metadata::CONFIG_KEY;
use ferreco_topo::config::Preset;
use ferreco_topo::{Clusters, Detector, Event, Hits, Workspace};
pub use ferreco_topo::{Config, Moment, config};
use given::Given;
pub(crate) use given::Joined;
pub(crate) use measurer::Measurer;
use needs::Contents;

use crate::calorimeter::{self, Rows};
use crate::{
    Algorithm, Description, Error, Events, Geometry, Invalid, Kind, Output, Result, Settings, StageClock, Table,
};
use ferreco_core::Pool;
use ferreco_io::table::{Lists, Number, OptionalLists};

/// Topological clustering in a cell table that lists neighbours as rows, on events that name cells by row.
pub(crate) struct Adapter {
    description: Description,
    detector: Detector,
    /// Whether only the preset speaks for the energy unit, so that each event is checked against it.
    assumes_unit: bool,
    has_volumes: bool,
    // What the user asked for, which events must then allow.
    names_moments: bool,
    needs_times: bool,
    changes_growing: bool,
    /// The moments of the configuration, of which the detector computes those that its cells allow.
    listed_moments: BTreeSet<Moment>,
    workspaces: Pool<Workspace>,
    #[cfg(feature = "gpu")]
    gpu: Option<ferreco_topo::OnGpu>,
}

impl Adapter {
    pub fn new(geometry: &Geometry, config: &Config, rows: Rows) -> Result<Self> {
        let table = geometry.table(&cells::columns(config))?;
        let defaults = config.preset.config();
        let (unit, assumes_unit) = calorimeter::energy_unit(&table, config.energy_unit, config.preset.energy_unit())?;
        let config = Config { energy_unit: Some(unit), ..config.clone() };

        let names_moments = needs::names_moments(&config.moments, &defaults.moments);
        let contents = Contents::of(&table, rows)?;
        let moments = needs::possible(&config.moments, names_moments, |moment| contents.lack(moment, &config))?;
        let detector = cells::prepare(&table, &Config { moments, ..config.clone() })?;
        contents.check_keys(&config, &defaults, &detector.config().moments)?;

        let masked = (detector.masked_cells(), config.noise.as_str());
        let mut description = calorimeter::describe(Kind::Topo, unit, &table, rows, masked)?;
        description.geometry_columns.extend(cells::columns(&config).into_iter().map(str::to_owned));
        if assumes_unit {
            unit::check_noise(&detector).map_err(|fault| table.blame(fault))?;
            description.assumptions.push(format!("energies in {}", unit.name()));
        }
        let changes_time_cut = config.time_cut != defaults.time_cut || config.crosstalk != defaults.crosstalk;
        Ok(Self {
            description,
            detector,
            assumes_unit,
            has_volumes: table.has("volume"),
            names_moments,
            needs_times: config.time_cut.enabled && changes_time_cut,
            listed_moments: BTreeSet::from_iter(config.moments.iter().copied()),
            changes_growing: changes_time_cut || config.growing != defaults.growing,
            workspaces: Pool::default(),
            #[cfg(feature = "gpu")]
            gpu: None,
        })
    }

    /// Appends the clusters of each good event, and gives the rows of those.
    fn cluster(
        &self,
        events: &mut Events,
        hits: &HitColumns,
        given: Option<&Given>,
        clusters: &mut Clusters,
    ) -> Result<Vec<usize>> {
        #[cfg(feature = "gpu")]
        if let Some(gpu) = &self.gpu {
            let mut batch = ferreco_topo::Batch::default();
            let rows = self.for_each(events, hits, given, |event, _| batch.push(event))?;
            gpu.run(&batch, clusters, &mut events.clock)?;
            return Ok(rows);
        }
        self.workspaces
            .with(|work| self.for_each(events, hits, given, |event, clock| work.run(&event, clusters, clock)))
    }

    /// Offers each event that passes the checks to `take`, and gives the rows of those that it took.
    fn for_each<'a>(
        &'a self,
        events: &mut Events,
        hits: &'a HitColumns,
        given: Option<&'a Given>,
        mut take: impl FnMut(Event<'a>, &mut StageClock) -> Result<(), Invalid>,
    ) -> Result<Vec<usize>> {
        let is_unit_known = events.table.confirms_energy_unit(self.description.energy_unit)? || !self.assumes_unit;
        let mut rows = Vec::new();
        events.for_each(|row, clock| {
            let hits = hits.row(row)?;
            let event = Event::new(&self.detector, hits)?;
            if !is_unit_known {
                unit::check_energies(&self.detector, &hits)?;
            }
            clock.lap("check");
            match given {
                Some(given) => given.start(row, event, |event| take(event, clock))?,
                None => take(event, clock)?,
            }
            rows.push(row);
            Ok(())
        })?;
        Ok(rows)
    }

    /// Whether given clusters record that they were grown as ours would be, as when both come from one result.
    fn has_grown(&self, clusters: &Table) -> bool {
        let ours = self.detector.config();
        let recorded = Settings::recorded(clusters.batch.schema_ref());
        let theirs =
            recorded.and_then(|recorded| recorded.split(&["growing", "time_cut", "crosstalk"]).0.resolve(ours));
        clusters.batch.schema_ref().metadata().contains_key(CONFIG_KEY) && theirs.is_ok_and(|theirs| theirs == *ours)
    }

    /// The moments that the columns of a batch do not allow. What the user asked for and cannot have is refused.
    fn unknown_moments(&self, events: &Table) -> Result<Vec<Moment>> {
        let config = self.detector.config();
        let inputs = self.inputs();
        let has =
            |name: &str| if name == "volume" { self.has_volumes } else { inputs.contains(&name) && events.has(name) };
        let lacking = config
            .moments
            .iter()
            .filter_map(|&moment| Some((moment, needs::lack_in_events(moment, config.preset, has)?)));
        let refusal = |column, user: &str| Err(needs::missing(events, column, user));
        if events.rows() > 0 && self.needs_times && !has("time") {
            return refusal("time", "`time_cut`");
        }
        if !self.names_moments {
            return Ok(lacking.map(|(moment, _)| moment).collect());
        }
        match lacking.take_while(|_| events.rows() > 0).next() {
            Some((moment, column)) => refusal(column, &format!("the moment {}", moment.name())),
            None => Ok(Vec::new()),
        }
    }

    /// The columns of an event, of those that the algorithm reads.
    fn hit_columns(&self, table: &Table) -> Result<HitColumns> {
        let provenance: OptionalLists<u16> = self.optional(table, "provenance")?;
        Ok(HitColumns {
            energy: table.lists("energy")?,
            cell: self.optional(table, "cell")?,
            time: self.optional(table, "time")?,
            gain: self.optional(table, "gain")?,
            quality: self.optional(table, "quality")?,
            bad: if provenance.0.is_some() { OptionalLists(None) } else { self.optional(table, "bad")? },
            provenance,
        })
    }

    fn optional<T: Number>(&self, table: &Table, name: &str) -> Result<OptionalLists<T>> {
        if self.inputs().contains(&name) { table.optional_lists(name) } else { Ok(OptionalLists(None)) }
    }
}

struct HitColumns {
    energy: Lists<f32>,
    cell: OptionalLists<u32>,
    time: OptionalLists<f32>,
    gain: OptionalLists<u8>,
    quality: OptionalLists<u16>,
    provenance: OptionalLists<u16>,
    bad: OptionalLists<u8>,
}

impl HitColumns {
    fn row(&self, row: usize) -> Result<Hits<'_>> {
        Ok(Hits {
            energy: self.energy.row(row)?,
            cell: self.cell.row(row)?,
            time: self.time.row(row)?,
            gain: self.gain.row(row)?,
            quality: self.quality.row(row)?,
            provenance: self.provenance.row(row)?,
            bad: self.bad.row(row)?,
        })
    }
}

impl Algorithm for Adapter {
    fn description(&self) -> &Description {
        &self.description
    }

    fn inputs(&self) -> Vec<&str> {
        let samplings = &self.detector.config().samplings;
        let mut inputs = vec!["energy", "cell", "time", "bad"];
        inputs.extend(self.detector.reads_gain().then_some("gain"));
        if !(samplings.liquid_argon.is_empty() && samplings.tile.is_empty()) {
            inputs.extend(["quality", "provenance"]);
        }
        inputs
    }

    fn run(&self, events: &mut Events) -> Result<Output> {
        let hits = self.hit_columns(&events.table)?;
        let given =
            events.earlier.clone().map(|table| Given::new(table, &self.detector, &self.description)).transpose()?;
        if given.is_some() && self.detector.keeps(config::Keep::Grown) {
            return Err(Error::usage("there are no grown clusters to keep when the clusters are given"));
        }
        if let Some(earlier) = &events.earlier
            && self.changes_growing
            && !self.has_grown(earlier)
        {
            let keys = "`growing`, `time_cut` and `crosstalk`";
            return Err(Error::usage(format_args!("configuration: {keys} have no effect when the clusters are given")));
        }
        let unknown = self.unknown_moments(&events.table)?;
        let lacks_times = self.detector.config().time_cut.enabled && given.is_none() && hits.time.0.is_none();
        let mut clusters = Clusters::default();
        let rows = self.cluster(events, &hits, given.as_ref(), &mut clusters)?;
        let passed = given.map(|given| given.passed_through(&rows, &clusters)).unwrap_or_default();
        // ATLAS's presets keep all their columns.
        let is_atlas = self.detector.config().preset != Preset::Generic;
        let is_given = |moment: &&Moment| is_atlas || (self.detector.computes(**moment) && !unknown.contains(moment));
        let mut output = columns::output(&self.detector, clusters, self.listed_moments.iter().filter(is_given), passed);
        if lacks_times {
            output.counts.add("events without a `time` to cut on", rows.len() as u64);
        }
        Ok(output)
    }

    #[cfg(feature = "gpu")]
    fn use_gpu(&mut self, gpu: &crate::Gpu) -> Result<()> {
        self.gpu = Some(ferreco_topo::OnGpu::new(gpu, &self.detector)?);
        Ok(())
    }
}
