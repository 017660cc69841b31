//! What all stages work with. Each part of a stage imports the module of its own name.

pub mod rules {
    pub use ferreco_core::NONE;
    pub use ferreco_core::prelude::*;
    pub use ferreco_core::sort_key::{key, key_tie};

    pub use crate::config::parameters::Parameters;
    pub use crate::detector::site::{Site, has};
    pub use crate::protoclusters::rules::Member;
}

/// A search *stamps* cells with numbers above all earlier ones, so it need not wipe a table of the whole detector. It
/// lists the cells that it reaches as `TaggedNodes`, each with a *tag* that says where it was reached from.
pub mod cpu {
    pub use ferreco_core::graph::{FRONT_CHUNK, Graph, TaggedNodes};
    pub use ferreco_core::scratch::ScratchList;
    pub use ferreco_core::simd::{Level, Simd, dispatch, prefetch, simd};
    pub use ferreco_core::stamps::Stamps;

    pub use super::rules::{Member, Parameters, Site, key_tie};
    pub use crate::detector::Detector;
    pub use crate::protoclusters::cpu::{ProtoCluster, ProtoClusters};
}

/// [`Run`](gpu::Run) says what a *run* and a *slot* are. In a kernel, `ABSOLUTE_POS` is the index of the thread among
/// all, `CUBE_POS` is that of its block, `UNIT_POS` is its index in the block, and `CUBE_DIM` is the size of a block.
#[cfg(feature = "gpu")]
pub mod gpu {
    pub use ferreco_gpu::{Buffer, Grid, Result, launch, row_of};

    pub use super::rules::*;
    pub use crate::detector::gpu::Adjacency;
    pub use crate::event::gpu::{Run, THREADS_PER_CELL, bits_below};
    pub use crate::protoclusters::gpu::*;
}
