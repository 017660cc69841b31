//! Duplicate removal in the `fit` selection, which leaves one track for each particle.
//!
//! **By shared hits** (`rules/shared_hits.rs`). A particle often has several seeds, so candidates are found in rounds:
//! from the leading given seeds, from the other ones with at most one hit then used, and from each kind of triplet. After
//! each round, its candidates are taken in turn from the best down. One is accepted unless those accepted before it use
//! too many of its single and anchor hits, and then its own hits count as used. The CPU does just that. The GPU decides
//! many candidates at once, with the same result.
//!
//! A seed is *leading* if at most one of its hits is also in a seed that takes precedence: one of four hits or more
//! before one of three, then the one that ends nearer to the beam, and then the earlier.
//!
//! **By parameters** (`rules/parameters.rs`). After the final fit, two tracks are one particle if their parameters
//! agree, or if one was sought away from the beam and starts where the other ends, as after a hard scatter. The worse is dropped, even if
//! the better is dropped too, so the order of the comparisons does not matter. To bound the work, a track is compared
//! only with the best `limits.rivals` tracks of each nearby band of pseudorapidity, and of those so sought.
//!
//! A candidate is better if it has the lower rank. Ties go to the earlier seed, or to the triplet that was started first.
//!
//! These rules are our own, and follow no paper. Upstream's are those of the `cms` selection.

pub mod cpu;
#[cfg(feature = "gpu")]
pub mod gpu;
pub mod rules;
