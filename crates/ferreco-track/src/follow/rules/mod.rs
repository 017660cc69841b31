//! Track finding for one candidate.

mod layers;
mod score;
mod window;

pub use layers::*;
pub use score::*;
pub use window::*;
