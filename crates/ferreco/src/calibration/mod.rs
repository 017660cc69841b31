//! A local hadronic calibration for `topo` and `pf`: deriving it, storing it and applying it.
//!
//! `ferreco-calibration` has the method. Here `sections` says which cells are alike, `trainer` makes examples of events,
//! `file` stores the outcome with all that it holds for, and `calibrator` adds its columns to a result.

mod calibrator;
mod file;
mod sections;
mod trainer;

pub(crate) use calibrator::{Calibrator, columns};
pub use ferreco_calibration::{Bin, Figures, Report, ShowerKind};
pub use file::Calibration;
pub(crate) use file::clustering_in;
pub use trainer::{Trainer, TrainingOptions};
