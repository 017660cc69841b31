//! The detector's tables on the device.

use ferreco_core::Jagged;
use ferreco_core::prelude::*;
use ferreco_gpu::{Buffer, Gpu, Result};

use crate::Detector;
use crate::detector::graph::Block;
use crate::detector::links::Donor;
use crate::rules::cell::Site;
use crate::rules::face::FacesOnDevice;
use crate::rules::noise::Gaussians;

/// A list of cells for each cell.
#[rule(device)]
pub struct Lists<'a> {
    pub offsets: &'a [u32],
    pub cells: &'a [u32],
}

#[rule(device)]
pub struct Noise<'a> {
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

pub struct Constants {
    pub sites: Buffer<Site>,
    pub kinds: Buffer<u8>,
    pub noise: NoiseOnDevice,
    /// Empty if the noise has no offset.
    pub noise_offset: Buffer<f32>,
    pub donors: DonorsOnDevice,
    pub growing: ListsOnDevice,
    pub splitting: ListsOnDevice,
    pub regrowing: ListsOnDevice,
    pub columns: [ListsOnDevice; 2],
    /// Each cell with its neighbours in the layer, and the cells that have it among theirs, in ascending order.
    pub near: ListsOnDevice,
    pub near_to: ListsOnDevice,
    pub faces: FacesOnDevice,
}

impl Constants {
    pub fn new(gpu: &Gpu, detector: &Detector) -> Result<Self> {
        let (links, noise, cells) = (&detector.links, &detector.noise, detector.cells() as u32);
        let upload = |lists: &Jagged<u32>| gpu.upload(Lists { offsets: &lists.offsets, cells: &lists.values });
        let rows = |is_empty: bool| 0..if is_empty { 0 } else { cells };
        let graph =
            |blocks: &[Block]| upload(&rows(blocks.is_empty()).map(|cell| links.graph(blocks).of(cell)).collect());
        let near: Jagged<u32> =
            rows(links.surroundings.first_row.is_empty()).map(|cell| links.surroundings.of(cell)).collect();
        let mut near_to = Jagged::default();
        near_to.group(
            near.len(),
            (0..near.len()).flat_map(|cell| near[cell].iter().map(move |&other| (other, cell as u32))),
        );
        Ok(Self {
            sites: gpu.upload(&detector.sites)?,
            kinds: gpu.upload(&detector.kinds)?,
            noise: gpu.upload(Noise {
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
            columns: [graph(&links.outward)?, graph(&links.inward)?],
            near: upload(&near)?,
            near_to: upload(&near_to)?,
            faces: gpu.upload(detector.faces.view())?,
        })
    }
}
