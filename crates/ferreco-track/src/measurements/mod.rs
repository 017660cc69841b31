//! Turns an event's hits into the measurements that the Kalman filter takes.
//!
//! Each mini-doublet is one measurement of a pair of hits. Each hit on a single sensor is one of its own, and so is each
//! pixel hit of a given seed. If the event does not give all of a seed's hits as pixel hits, three *stand-ins* on the seed's helix take their place. The stage also
//! gives every hit a *key*, by which duplicate removal tells which tracks share it. It makes no cut and has no ties.
//! `ferreco bench` calls it "points". It follows no paper, and upstream has no such stage.

pub mod cpu;
#[cfg(feature = "gpu")]
pub mod gpu;
pub mod rules;
mod seed_table;
