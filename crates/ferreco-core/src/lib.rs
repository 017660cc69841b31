//! What ferreco's algorithms share: portable mathematics, vector dispatch and flat containers.

// CubeCL generates undocumented public items beside each rule.
#![cfg_attr(feature = "gpu", allow(missing_docs))]

// `#[rule(record)]` names this crate as the others do.
#[cfg(feature = "gpu")]
extern crate self as ferreco_core;

mod advice;
pub mod bitmap;
mod clock;
pub mod graph;
pub mod hilbert;
mod invalid;
mod jagged;
pub mod lanes;
pub mod math;
mod pool;
pub mod quantile;
pub mod records;
pub mod scratch;
mod setup;
pub mod simd;
pub mod sort;
pub mod sort_key;
mod span;
pub mod stamps;
mod union_find;
mod unit;
pub mod vector;

pub use advice::{Advice, Argument};
pub use clock::StageClock;
pub use invalid::Invalid;
pub use jagged::{Jagged, JaggedRef};
pub use pool::Pool;
pub use setup::{SetupError, check_range, one_or_many};
pub use span::Span;
pub use union_find::UnionFind;
pub use unit::EnergyUnit;

/// An index that names nothing.
pub const NONE: u32 = u32::MAX;

/// The momentum of a unit charge on a circle of 1 cm in a field of 1 T: the speed of light, in these units.
pub const GEV_PER_TESLA_CM: f64 = 0.002_997_924_58;

/// What a module of rules imports: the `#[rule]` attribute and, under the `gpu` feature, CubeCL's names.
pub mod prelude {
    #[cfg(feature = "gpu")]
    pub use cubecl::prelude::*;
    pub use ferreco_rule::rule;

    pub use crate::records::{Records, RecordsMut};
}
