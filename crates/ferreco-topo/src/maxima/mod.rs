//! Maxima: finds the cells at which a cluster is split. The paper describes them as local signal maxima.
//!
//! A member is a *candidate* if it has enough energy, has enough neighbours in its cluster, and is strictly above those
//! neighbours; so two equal neighbours cancel each other. One in a primary sampling need not be above the neighbours in
//! secondary samplings, and is always a maximum.
//!
//! A secondary candidate is vetoed if its *tower* holds a primary candidate, or one of more energy, or one of equal
//! energy in a later row. It does not matter whether that one is vetoed in turn. The tower is the cells behind and in
//! front of it: all that repeated steps outward reach, and all that repeated steps inward reach, whether clustered or
//! not. The CPU searches each tower, and the GPU passes the largest [`rules::veto_key`] back along all towers until
//! nothing changes. Both then ask [`rules::vetoes`].
//!
//! A shower in many thin layers has several maxima along its depth. So with a `separation`, a maximum is dropped at last
//! if its cluster has one of more energy, or of equal energy in a later row, that is *in line* with it as seen from the
//! origin. Here too it does not matter whether that one is dropped in turn. ATLAS has no such step.
//!
//! | Key in `splitting` | In ATLAS's `CaloTopoClusterSplitter` |
//! |---|---|
//! | `min_energy_mev`, `min_neighbours` | `EnergyCut`, `NumberOfCellsCut` |
//! | `primary_samplings`, `secondary_samplings` | `SamplingNames`, `SecondarySamplingNames` |
//! | `neighbours` | `NeighborOption` |

pub mod cpu;
#[cfg(feature = "gpu")]
pub mod gpu;
pub mod rules;
