//! Finds the neighbours of calorimeter cells and hits from their positions and sizes. Lengths are in mm.
//!
//! Links are symmetric: if one cell lists another, that lists it too. Each list of neighbours ascends.

#![forbid(unsafe_code)]

mod frame;
mod groups;
mod halo;
mod hit_blocks;
mod hits;
mod layers;
mod links;
mod mutual;
mod shape;
mod spacing;
mod spans;
mod stacks;
mod tree;

pub use halo::with_halos;
pub use hits::{Hit, neighbours_in_layers, neighbours_of_hits, neighbours_on_grid};
pub use layers::Contact;
pub use shape::{Cell, Shape, neighbours_of_cells};
pub use spacing::{finest_spacing, spacings_of_hits};
pub use stacks::calorimeters_of_cells;

/// The greatest size of a coordinate or a length: far beyond any detector, but with a finite square.
pub const FARTHEST_MM: f32 = 1e7;
