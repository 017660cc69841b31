//! The detector's tables on the device.

use ferreco_core::Jagged;
use ferreco_core::graph::Block;
use ferreco_core::prelude::*;
use ferreco_gpu::{Buffer, Gpu, Result};

use super::Detector;
use super::face::rules::FacesOnDevice;
use super::links::Donor;
use super::noise::Gaussians;
use super::site::Site;

/// A list of cells for each cell.
#[rule(device)]
pub struct Adjacency<'a> {
    pub offsets: &'a [u32],
    pub cells: &'a [u32],
}

#[rule(device)]
pub struct NoiseTables<'a> {
    pub gains: u32,
    pub sigma: &'a [f32],
    pub gaussians: Records<'a, Gaussians>,
    pub gaussians_of: &'a [u32],
}

#[rule(device)]
pub struct Donors<'a> {
    pub offsets: &'a [u32],
    pub donors: Records<'a, Donor>,
}

/// What the [`Detector`], its noise and its links have under the same names. A table that is not needed is empty.
pub struct Tables {
    pub sites: Buffer<Site>,
    pub low_flags: Buffer<u8>,
    pub noise: NoiseTablesOnDevice,
    pub noise_offset: Buffer<f32>,
    pub donors: DonorsOnDevice,
    pub growing: AdjacencyOnDevice,
    pub splitting: AdjacencyOnDevice,
    pub regrowing: AdjacencyOnDevice,
    pub spacing: Buffer<f32>,
    /// The steps outward of all cells, and then their steps inward.
    pub towers: AdjacencyOnDevice,
    pub surroundings: AdjacencyOnDevice,
    /// The cells that have a cell in their surroundings, in ascending order.
    pub surrounded: AdjacencyOnDevice,
    pub faces: FacesOnDevice,
}

impl Tables {
    pub fn new(gpu: &Gpu, detector: &Detector) -> Result<Self> {
        let Detector { links, noise, .. } = detector;
        let upload = |lists: &Jagged<u32>| gpu.upload(Adjacency { offsets: &lists.offsets, cells: &lists.values });
        let cells = |is_empty: bool| 0..if is_empty { 0 } else { detector.cells() as u32 };
        let lists = |blocks| cells(<[Block]>::is_empty(blocks)).map(move |cell| links.graph(blocks).neighbours(cell));
        let graph = |blocks| upload(&lists(blocks).collect());
        let surroundings: Jagged<u32> =
            cells(links.surroundings.first_row.is_empty()).map(|cell| links.surroundings.around(cell)).collect();
        let reversed = |cell: usize| surroundings[cell].iter().map(move |&other| (other, cell as u32));
        let mut surrounded = Jagged::default();
        surrounded.group(surroundings.len(), (0..surroundings.len()).flat_map(reversed));
        Ok(Self {
            sites: gpu.upload(&detector.sites)?,
            low_flags: gpu.upload(&detector.low_flags)?,
            noise: gpu.upload(NoiseTables {
                gains: noise.gains as u32,
                sigma: &noise.sigma,
                gaussians: Records(&noise.gaussians),
                gaussians_of: &noise.gaussians_of,
            })?,
            noise_offset: gpu.upload(noise.offset.as_deref().unwrap_or_default())?,
            donors: gpu.upload(Donors { offsets: &links.donors.offsets, donors: Records(&links.donors.values) })?,
            growing: graph(&links.growing)?,
            splitting: graph(&links.splitting)?,
            regrowing: graph(&links.regrowing)?,
            spacing: gpu.upload(&links.spacing)?,
            towers: upload(&lists(&links.outward).chain(lists(&links.inward)).collect())?,
            surroundings: upload(&surroundings)?,
            surrounded: upload(&surrounded)?,
            faces: gpu.upload(detector.faces.view())?,
        })
    }
}
