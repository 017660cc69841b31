//! Completes each accepted track with the hits that its particle left where two sensors of a layer overlap.
//!
//! Following takes one measurement in each layer. This stage runs the filter inwards along the track, and after each
//! measurement tries those near it on the layer's other sensors. It keeps the one with the most evidence on each of
//! those sensors, unless that is negative; a tie goes to the earlier measurement. The kept ones do not change the
//! filter, so their order does not matter. They are the last to be fitted, in the final fit.
//!
//! It follows no paper, and upstream has no such stage.

pub mod cpu;
#[cfg(feature = "gpu")]
pub mod gpu;
pub mod rules;
