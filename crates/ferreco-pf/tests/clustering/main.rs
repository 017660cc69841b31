//! The algorithm on small made-up calorimeters.

mod brute_force;
mod extremes;
mod on_paper;
mod properties;
mod refusals;
mod wall;
