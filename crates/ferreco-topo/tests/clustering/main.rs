//! Topological clustering on small invented detectors.

mod extremes;
mod growing;
mod moments;
mod plain;
mod properties;
mod refusals;
mod splitting;
mod toy;
