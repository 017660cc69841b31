//! Particle-flow clustering on Arrow tables.

pub(crate) mod cells;
pub(crate) mod columns;
mod moments;
mod unit;

use ferreco_core::{EnergyUnit, Invalid, simd};
use ferreco_pf::{Clusters, Detector, Event, Hits, Workspace};
pub use ferreco_pf::{
    Config, DepthCorrection, Keep, Linking, Merging, NO_TIME, Neighbours, Preset, Region, Samplings, Sharing,
    Thresholds, TimeResolution,
};

use crate::calorimeter::{self, Rows};
use crate::topo::Measurer;
use crate::{Algorithm, Description, Error, Events, Geometry, Kind, Output, Result};
use ferreco_core::Pool;

/// Particle-flow clustering in a cell table that lists neighbours as rows, on events that name cells by row.
pub(crate) struct Adapter {
    description: Description,
    detector: Detector,
    /// Whether only the preset speaks for the energy unit, so that each event is checked against it.
    assumes_unit: bool,
    measurer: Option<Measurer>,
    workspaces: Pool<Workspace>,
    #[cfg(feature = "gpu")]
    on_gpu: Option<ferreco_pf::OnGpu>,
}

impl Adapter {
    pub fn new(geometry: &Geometry, config: &Config, rows: Rows) -> Result<Self> {
        config.check().map_err(Error::usage)?;
        let table = geometry.table(&[&cells::columns(config)[..], &unit::COLUMNS].concat())?;
        let implied = (config.preset != Preset::Generic).then_some(EnergyUnit::GeV);
        let (unit, assumes_unit) = calorimeter::energy_unit(&table, config.energy_unit, implied)?;
        let config = Config { energy_unit: Some(unit), ..config.clone() };
        let detector = cells::detector(&table, rows, &config)?;
        cells::check_keys(&table, rows, &config, &config.preset.config())?;

        let masked = (detector.masked_cells(), if table.has("threshold") { "threshold" } else { "noise" });
        let mut description = calorimeter::describe(Kind::Pf, unit, &table, rows, masked)?;
        description.geometry_columns.extend(cells::columns(&config).into_iter().map(str::to_owned));
        if assumes_unit {
            unit::check_cells(&table)?;
            description.assumptions.push(format!("energies in {}", unit.name()));
        }
        Ok(Self {
            description,
            detector,
            assumes_unit,
            measurer: moments::prepare(&table, rows, &config)?,
            workspaces: Pool::default(),
            #[cfg(feature = "gpu")]
            on_gpu: None,
        })
    }
}

impl Algorithm for Adapter {
    fn description(&self) -> &Description {
        &self.description
    }

    fn inputs(&self) -> Vec<&str> {
        vec!["cell", "energy", "time"]
    }

    fn run(&self, events: &mut Events) -> Result<Output> {
        let table = &events.table;
        let (cell, energy, time) =
            (table.optional_lists("cell")?, table.lists("energy")?, table.optional_lists("time")?);
        let is_unit_known = table.confirms_energy_unit(self.description.energy_unit)? || !self.assumes_unit;
        let mut good = Vec::new();
        let check = |row| {
            let hits = Hits { cell: cell.row(row)?, energy: energy.row(row)?, time: time.row(row)? };
            let event = Event::new(&self.detector, hits)?;
            if !is_unit_known && event.largest_energy() > unit::HARD_HIT_GEV {
                unit::check_energies(hits.energy)?;
            }
            Ok::<_, Invalid>((hits, event))
        };
        let mut clusters = Clusters::default();
        self.workspaces.with(|workspace| {
            #[cfg(feature = "gpu")]
            if let Some(on_gpu) = &self.on_gpu {
                let mut checked = Vec::new();
                events.for_each(|row, _| {
                    let (hits, event) = check(row)?;
                    workspace.check_density(simd::level(), event)?;
                    checked.push(event);
                    good.push(hits);
                    Ok(())
                })?;
                events.clock.lap("check");
                return Ok(on_gpu.run(&checked, &mut clusters, &mut events.clock)?);
            }
            events.for_each(|row, clock| {
                let (hits, event) = check(row)?;
                clock.lap("check");
                workspace.run(simd::level(), event, &mut clusters, clock)?;
                good.push(hits);
                Ok(())
            })
        })?;
        let measure = |measurer| moments::measure(measurer, &events.table, &good, &clusters, &mut events.clock);
        let measured = self.measurer.as_ref().map(measure).transpose()?;
        let mut output = columns::output(self.detector.config(), clusters);
        output.columns.extend(measured.unwrap_or_default());
        Ok(output)
    }

    #[cfg(feature = "gpu")]
    fn use_gpu(&mut self, gpu: &crate::Gpu) -> Result<()> {
        self.on_gpu = Some(ferreco_pf::OnGpu::new(gpu, &self.detector)?);
        self.measurer.iter_mut().try_for_each(|measurer| measurer.use_gpu(gpu))
    }
}
