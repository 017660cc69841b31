//! Collider event reconstruction: Arrow tables and files in, clusters and tracks out.
//!
//! An [`Algorithm`] is made once from a [`Geometry`] and [`Settings`]. [`reconstruct`] runs it on events in memory, and
//! a [`Job`] streams files through it on all cores.

mod algorithm;
mod bench;
pub mod cells;
pub mod compare;
mod device;
mod error;
mod events;
pub mod files;
mod geometry;
mod job;
mod output;
pub mod pf;
mod result;
pub mod score;
mod settings;
pub mod show;
mod survey;
pub mod table;
mod text;
pub mod topo;
pub mod tracks;

pub use algorithm::{Algorithm, Description, FORMAT_VERSION, Kind, Pool};
pub use bench::Timing;
pub use device::Device;
pub use error::{Error, Result};
pub use events::{Events, Reconstructed, reconstruct};
pub use ferreco_core::{EnergyUnit, Invalid, StageClock, simd};
pub use ferreco_gpu::Gpu;
pub use geometry::Geometry;
pub use job::{Job, Progress, Summary};
pub use output::{Counts, Nesting, Output, numbers};
pub use pf::Pf;
pub use settings::Settings;
pub use survey::Survey;
pub use table::Table;
pub use topo::Topo;
pub use tracks::Tracks;
