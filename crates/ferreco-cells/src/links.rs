//! Pairs of neighbours, and how many there may be.

use ferreco_core::Invalid;

/// Two neighbours, in either order.
pub type Pair = (u32, u32);

/// The most cells or hits that one may touch. More mean that the sizes are wrong, and would take quadratic time.
pub const MOST_TOUCHING: usize = 1024;
/// Listed from both ends, this many still fit the 32-bit offsets of a list column.
const MOST_PAIRS: usize = 1 << 29;

pub fn check_total(pairs: usize) -> Result<(), Invalid> {
    let problem =
        || Invalid::column("x", format_args!("gives over {MOST_PAIRS} pairs of neighbours, which is the limit"));
    (pairs <= MOST_PAIRS).then_some(()).ok_or_else(problem)
}
