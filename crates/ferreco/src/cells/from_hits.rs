//! Events whose hits bring their own positions. Each event is clustered in a detector that consists of its hits.

use std::sync::{Arc, Mutex};

use arrow_array::Array;
use ferreco_core::Jagged;
use ferreco_io::metadata::{CELLS_KEY, CONFIG_KEY, GEOMETRY_KEY};
use ferreco_io::table::{items_of, with_items};

use super::cell_columns::{self, IfAbsent};
use super::event_cells::{EventCells, Layout};
use super::gathered::Gathered;
use super::hit_geometry::HitGeometry;
use super::hit_names::{self, READOUT};
use super::hits::Hits;
use super::link_guard::LinkGuard;
use super::links::Linked;
use super::{Config, HitOptions, Parameters, hit_checks, table};
use crate::calorimeter::{Rows, are_in_one_plane, check_masked};
use crate::topo::Moment;
use crate::{
    Algorithm, Argument, Description, EnergyUnit, Error, Events, Geometry, Gpu, Invalid, Output, Result, Table, numbers,
};

/// A result has this column only if the highest sampling is low enough. Here that varies by event, so it is left out.
const SAMPLING_PATTERN: &str = "sampling_pattern";
/// This many hits lie in one plane only if the detector has no other. Fewer may do so by chance.
const FEWEST_HITS_OF_A_PLANE: usize = 16;

/// The algorithm for the hits of an event, whatever their energies.
struct Prepared {
    layout: Layout,
    algorithm: Box<dyn Algorithm>,
}

/// An algorithm that is prepared anew for the hits of each event.
pub struct CellsFromHits {
    /// The algorithm in a detector without cells, which has checked the configuration.
    empty: Box<dyn Algorithm>,
    description: Description,
    parameters: Parameters,
    cells: EventCells,
    /// The name of the column of noise.
    noise: String,
    link_guard: LinkGuard,
    inputs: Vec<String>,
    /// Kept from the last event with a hit in every cell of the map, since with noise added the next is laid out alike.
    whole: Mutex<Option<Arc<Prepared>>>,
    gpu: Option<Gpu>,
}

impl CellsFromHits {
    /// `linked` is a cell table without positions.
    pub fn new(parameters: &Parameters, linked: Option<&Linked>, options: &HitOptions) -> Result<Self> {
        let kind = parameters.kind();
        if !parameters.is_generic() {
            let error = Error::usage("this preset needs a cell table with positions").advise("", Argument::Geometry);
            return Err(error.advise("", Argument::key("preset", "\"generic\"")));
        }
        let map = linked.map(|linked| &linked.table);
        let in_map = |name: &str| map.is_some_and(|map| map.has(name));
        let mut parameters = parameters.clone();
        let unit = parameters.energy_unit_mut();
        *unit = Some(energy_unit(map, *unit)?);
        let columns = cell_columns::columns(&parameters);
        let noise = columns[0].name.clone();
        options.check_applies_to_hits(kind, in_map(&noise), in_map("neighbours"))?;

        let mut no_cells = HitGeometry::default().columns();
        no_cells.add("neighbours", table::column_of(Jagged::default()));
        no_cells.add("sampling", numbers(Vec::<u16>::new()));
        let possible = columns.iter().filter(|column| column.if_absent != IfAbsent::AllOrNone || in_map(&column.name));
        possible.for_each(|column| no_cells.add(&column.name, numbers(Vec::<f32>::new())));
        let empty = parameters.prepare(&Geometry::Table(no_cells.into_batch().into()), Rows::Hits)?;

        let link_guard = LinkGuard::new(linked.map(|linked| linked.refusal(kind)).transpose()?.flatten(), &parameters)?;

        let mut description = empty.description().clone();
        description.geometry_columns.clear();
        if !super::scales::COLUMNS.into_iter().any(in_map) {
            description.unscaled = options.unscaled_collections();
        }
        description.collections.clone_from(&options.collections);
        for name in options.collections.iter().filter(|_| !in_map("sampling")) {
            description.unlayered.extend(options.stated_layer(name)?.is_none().then(|| name.clone()));
        }
        if let Some(linked) = linked {
            description.geometry_columns.extend(["id", "x", "neighbours", "sampling", "detector"].map(str::to_owned));
            description.geometry_columns.extend(super::scales::COLUMNS.map(str::to_owned));
            description.geometry_columns.extend(columns.iter().map(|column| column.name.clone()));
            linked.report(&mut description);
        }
        if let Some(map) = map.filter(|map| map.has(&noise)) {
            let masked = count_masked(&noise, &map.values(&noise)?).map_err(|fault| map.blame(fault))?;
            description.counts.add("masked cells", masked);
        }

        let readout = Vec::from_iter(READOUT.into_iter().filter(|name| empty.inputs().contains(name)));
        let cells = EventCells::new(&parameters, options, map, columns, &readout)?;
        let inputs = hit_names::inputs(&Vec::from_iter(cells.wanted.iter().map(String::as_str)), &options.collections);
        Ok(Self {
            empty,
            description,
            parameters,
            cells,
            noise,
            link_guard,
            inputs,
            whole: Mutex::default(),
            gpu: None,
        })
    }

    fn prepare(&self, layout: Layout) -> Result<Arc<Prepared>> {
        let whole = || self.whole.lock().expect("nothing panics while it is held");
        let last = whole().clone();
        if let Some(same) = last.filter(|last| last.layout == layout) {
            return Ok(same);
        }
        let (cells, is_whole) = self.cells.table(&layout)?;
        let mut algorithm = self.parameters.prepare(&Geometry::Table(cells.into()), Rows::Hits)?;
        self.gpu.iter().try_for_each(|gpu| algorithm.use_gpu(gpu))?;
        let prepared = Arc::new(Prepared { layout, algorithm });
        if is_whole {
            *whole() = Some(prepared.clone());
        }
        Ok(prepared)
    }

    /// Checks the event in `row` and prepares for it. Also gives its energies, and the number of its masked hits.
    fn prepare_event(&self, hits: &Hits, row: usize, event: u64) -> Result<(Arc<Prepared>, Vec<f32>, u64)> {
        let layout = self.cells.layout(hits, row)?;
        let masked = layout.column(&self.noise).map_or(Ok(0), |noises| count_masked(&self.noise, noises))?;
        let energies = self.cells.energies(hits, row, event, &layout.geometry)?;
        if self.cells.derives_links() {
            hit_checks::check_layers(&layout.geometry, &energies)?;
        }
        Ok((self.prepare(layout)?, energies, masked))
    }

    /// The moments that an event's hits cannot give. The event is refused if one of them was asked for by name.
    fn unknown_moments(&self, layout: &Layout) -> Result<Vec<Moment>, Invalid> {
        use Moment::*;
        let position = layout.geometry.position.each_ref().map(Vec::as_slice);
        let mut lacks: Vec<(&[Moment], &str, &str)> = Vec::new();
        if !self.parameters.moments().is_empty()
            && position[0].len() >= FEWEST_HITS_OF_A_PLANE
            && are_in_one_plane(position)
        {
            lacks.push((&[DELTA_PHI, DELTA_THETA, DELTA_ALPHA], "x", "puts all hits in one plane"));
        }
        if layout
            .column("volume")
            .is_some_and(|volumes| !volumes.is_empty() && !volumes.iter().any(|&volume| volume > 0.0))
        {
            lacks.push((&[FIRST_ENG_DENS, SECOND_ENG_DENS], "volume", "is not positive in any hit"));
        }
        for &(moments, column, problem) in &lacks {
            if let Some(moment) = moments.iter().find(|&&moment| self.parameters.names(moment)) {
                return Err(Invalid::column(column, format_args!("{problem}, so there is no {}", moment.name())));
            }
        }
        Ok(lacks.into_iter().flat_map(|(moments, ..)| moments).copied().collect())
    }

    fn cluster(&self, events: &mut Events) -> Result<Output> {
        let hits = self.cells.hits(&events.table)?;
        let earlier = events.earlier.clone().map(|earlier| self.as_rows(earlier)).transpose()?;
        let source = events.table.clone();
        let first_event = events.first_event;
        let mut outputs = Vec::new();
        events.for_each(|row, clock| {
            let (prepared, energies, masked) =
                self.prepare_event(&hits, row, first_event + row as u64).map_err(|error| hits.blame(error))?;
            let unknown = self.unknown_moments(&prepared.layout).map_err(|fault| hits.blame(fault.into()))?;
            clock.lap("neighbours");
            let mut gathered = Gathered::new(&hits);
            gathered.push(row, energies)?;
            let mut event = Events::new(source.row(row).holding(gathered.into_batch(None)));
            event.earlier = earlier.as_ref().map(|earlier| earlier.row(row));
            event.clock = std::mem::take(clock);
            let output = prepared.algorithm.run(&mut event);
            *clock = event.clock;
            let mut output = output?;
            unknown.into_iter().for_each(|moment| fill_with_nan(&mut output, moment));
            if masked > 0 {
                output.counts.add("masked hits", masked);
            }
            if prepared.layout.geometry.lacks_spacing() {
                output.counts.add("events with too few hits to show their spacing", 1);
            }
            outputs.push(output);
            Ok(())
        })?;
        if outputs.is_empty() {
            let mut none = Events::new(source.holding(Gathered::new(&hits).into_batch(None)));
            none.earlier = earlier.map(|earlier| earlier.take(&[]));
            outputs.push(self.prepare(self.cells.empty_layout(&hits))?.algorithm.run(&mut none)?);
        }
        joined(outputs)
    }

    /// Earlier clusters whose `cells` are hits, as the algorithm for one event takes them: as rows of its own table.
    fn as_rows(&self, mut earlier: Table) -> Result<Table> {
        let metadata = earlier.batch.schema_ref().metadata();
        let are_rows = match metadata.get(CELLS_KEY) {
            Some(meaning) => meaning != "hits",
            // A result that does not say was made with a cell table if nothing else can have given the noise.
            None if metadata.contains_key(CONFIG_KEY) => {
                earlier.has(SAMPLING_PATTERN)
                    || (!self.cells.has_map() && !Config::of_result(&earlier)?.hits.describes_noise())
            }
            None => false,
        };
        if are_rows {
            let fault = Invalid::column("cells", "holds rows of a cell table, but here a cell is named by its hit");
            return Err(earlier.blame(fault.advise("for that table", Argument::Geometry)));
        }
        earlier.batch.schema_metadata_mut().retain(|key, _| ![CELLS_KEY, GEOMETRY_KEY].contains(&key.as_str()));
        Ok(earlier)
    }
}

fn energy_unit(map: Option<&Table>, stated: Option<EnergyUnit>) -> Result<EnergyUnit> {
    if let Some(map) = map {
        return map.energy_unit(stated, None);
    }
    stated.ok_or_else(|| {
        let case = "for hits that bring their own positions";
        let [mev, gev] = ["\"MeV\"", "\"GeV\""].map(|unit| Argument::key("energy_unit", unit));
        let error = Error::usage("there is no cell table, and no unit of energy").advise("", Argument::Geometry);
        error.advise(case, mev).advise(case, gev)
    })
}

/// The number of cells that their noise masks, which must not be all.
fn count_masked(name: &str, noises: &[f32]) -> Result<u64, Invalid> {
    let masked = noises.iter().filter(|&&noise| !(noise > 0.0 && noise.is_finite())).count();
    check_masked(name, masked, noises.len()).map(|()| masked as u64)
}

/// A moment that one event cannot give keeps its column, because other events may give it.
fn fill_with_nan(output: &mut Output, moment: Moment) {
    for (_, column) in output.columns.iter_mut().filter(|(name, _)| name == moment.name()) {
        let clusters = items_of(column).map_or(0, |items| items.len());
        *column = with_items(column, &numbers(vec![f32::NAN; clusters]));
    }
}

/// The outputs of consecutive events as one.
fn joined(mut outputs: Vec<Output>) -> Result<Output> {
    let mut all = Output::default();
    for output in &mut outputs {
        output.columns.retain(|(name, _)| name != SAMPLING_PATTERN);
        output.counts.iter().for_each(|(what, count)| all.counts.add(what, count));
    }
    for (index, (name, _)) in outputs[0].columns.iter().enumerate() {
        let parts = Vec::from_iter(outputs.iter().map(|output| &*output.columns[index].1 as &dyn Array));
        all.add(name, arrow_select::concat::concat(&parts).map_err(Error::usage)?);
    }
    Ok(all)
}

impl Algorithm for CellsFromHits {
    fn description(&self) -> &Description {
        &self.description
    }

    fn inputs(&self) -> Vec<&str> {
        self.inputs.iter().map(String::as_str).collect()
    }

    fn run(&self, events: &mut Events) -> Result<Output> {
        self.link_guard.run(events, |events| self.cluster(events))
    }

    fn use_gpu(&mut self, gpu: &Gpu) -> Result<()> {
        self.whole = Mutex::default();
        self.gpu = Some(gpu).cloned();
        self.empty.use_gpu(gpu)
    }
}
