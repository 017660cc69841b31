//! All that needs CubeCL.

#![cfg_attr(not(any(feature = "cuda", feature = "vulkan")), allow(dead_code))]

mod arguments;
mod backend;
pub mod bitmap;
mod buffer;
mod chain;
mod gpu;
mod kernel;
mod passes;
mod pool;
mod scan;
mod search;
mod sort;
mod stream;
mod sums;
pub mod union_find;
mod zeros;

pub use arguments::{Argument, Bindings, Declarations, OnDevice, Parameter, Upload};
pub use buffer::{Buffer, Element, Len};
pub use gpu::Gpu;
pub use kernel::{Grid, Kernel, check_argument};
pub use search::{Bisection, first_not_below, first_row_from, row_of};
pub use sort::Groups;
pub use stream::{Downloads, Stream};
