//! All the physics, as small pure functions that every device runs.

mod hit;
mod measure;
mod merge;
mod point;
mod reach;
mod share;

pub use hit::*;
pub use measure::*;
pub use merge::*;
pub use point::*;
pub use reach::*;
pub use share::*;
