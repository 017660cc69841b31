//! Tools that look at ferreco's results: against simulated truth, against each other, and as pictures.

pub mod compare;
mod layout;
pub mod score;
pub mod show;
mod units;
