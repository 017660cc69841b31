//! Collider event reconstruction: Arrow tables and files in, clusters and tracks out.
//!
//! [`Topo`], [`Pf`] and [`Tracks`] are each made once from a [`Geometry`] and a configuration. [`reconstruct`] runs one on
//! events in memory, and a [`Job`] streams files through it on all cores.
//!
//! ```no_run
//! use ferreco::topo::config::Preset;
//! use ferreco::{EnergyUnit, Geometry, Topo, TopoConfig};
//!
//! let mut config = TopoConfig::from(Preset::Generic);
//! config.parameters.energy_unit = Some(EnergyUnit::GeV);
//! config.parameters.growing.seed = 5.0;
//! config.cells.join.push("noise.parquet".into());
//! let topo = Topo::new(&Geometry::at("cells.parquet"), config)?;
//! # Ok::<(), ferreco::Error>(())
//! ```
//!
//! [`Settings`] hold the keys of the manual as TOML, and can stand in for any of the three configurations:
//!
//! ```no_run
//! use std::ops::ControlFlow;
//! use std::path::Path;
//!
//! use ferreco::files::{Columns, Target, read_table};
//! use ferreco::{Events, Geometry, Job, Settings, Topo, reconstruct};
//!
//! let settings = Settings::default().with("preset", "generic").with("growing.seed", 5.0);
//! let topo = Topo::new(&Geometry::at("cells.parquet"), &settings)?;
//!
//! // From an Arrow batch to an Arrow batch.
//! let events = read_table(Path::new("events.parquet"), Columns::All, &Default::default())?.batch;
//! let clusters = reconstruct(&topo, &mut Events::new(events))?.batch;
//!
//! // From files to a file.
//! let target = Target::new(Path::new("clusters.parquet"), false, [Path::new("events.parquet")])?;
//! let summary = Job::new(["events.parquet"]).run(&topo, target, &|_done, _total| ControlFlow::Continue(()))?;
//! assert_eq!(summary.events, clusters.num_rows() as u64);
//! # Ok::<(), ferreco::Error>(())
//! ```

mod algorithm;
mod bench;
pub mod calibration;
mod calorimeter;
pub mod cells;
mod clustered;
mod column;
mod config;
mod device;
mod events;
mod geometry;
mod job;
pub mod pf;
mod prepared;
mod reconstruct;
mod result;
mod seed_tally;
mod settings;
mod survey;
mod surveyor;
pub mod topo;
pub mod tracks;
mod truth;

pub use algorithm::{Algorithm, Description, Kind};
pub use arrow_array;
pub use bench::Timing;
pub use column::{Column, Role};
pub use config::{CalorimeterConfig, IntoConfig, PfConfig, TopoConfig};
pub use device::Device;
pub use events::Events;
pub use ferreco_core::{Argument, EnergyUnit, Invalid, StageClock, simd};
pub use ferreco_gpu::Gpu;
#[doc(hidden)]
pub use ferreco_gpu::set_package_folders;
pub use ferreco_io::metadata::FORMAT_VERSION;
pub use ferreco_io::table::Renames;
pub use ferreco_io::{Counts, Error, Problem, Result, Table};
use ferreco_io::{Nesting, Output, numbers};
pub use geometry::Geometry;
pub use job::{Job, Progress, Summary};
pub use prepared::{Pf, Topo, Tracks};
pub use reconstruct::{Reconstructed, reconstruct};
pub use settings::Settings;
pub use survey::Survey;
pub use tracks::TracksConfig;

/// Tables in files.
pub mod files {
    pub use ferreco_io::files::{Columns, Target, read_table};
}

/// How events and geometries are read, for `ferreco-inspect`, which must read them in the same way.
#[doc(hidden)]
pub mod inspection {
    pub use crate::cells::collections::Collections;
    pub use crate::cells::table::sparse;
    pub use crate::cells::view::{View, Viewer};
    pub use crate::clustered::{ClusterColumns, Clustered};
    pub use crate::tracks::assumed::{FIELD, check_field, recorded_field};
    pub use crate::tracks::field::nominal_field;
    pub use crate::tracks::input::{Input, hit_names, names as track_inputs, one_in_each_row};
    pub use crate::tracks::layouts::{Planes, Truth, read_events};
    pub use crate::tracks::setup::{add_maps, bare_tracker, bare_tracker_in};
    pub use crate::tracks::units::recorded_unit;
    pub use crate::truth::{
        ContributionColumns, Contributions, Particle, ParticleColumns, SharedCells, Species, TruthOptions,
    };
}
