//! What the identifier and the type of a CMS Phase-2 sensor say about it.

use ferreco_core::Invalid;

use super::module::{Allowances, BEAM_OFFSET};
use super::{PlacedSensor, Sensor};

/// The type of the macro-pixel sensor of a PS module.
pub const PIXELS: u32 = 23;
/// The type of the strip sensor of a PS module.
pub const SHORT_STRIPS: u32 = 24;
/// The type of both sensors of a 2S module.
pub const LONG_STRIPS: u32 = 25;

/// Bits 25 to 31 of an identifier: the tracker, and its part. The layer is in bits 20 to 22, and the disk in 18 to 20.
const BARREL: u32 = 0b1101;
const ENDCAP: u32 = 0b1100;
/// Upstream's `miniMulsPtScaleBarrel` and `miniMulsPtScaleEndcap`: the scattering angle at 1 GeV.
const BARREL_SCATTERING_GEV: [f32; 6] = [0.0052, 0.0038, 0.0034, 0.0034, 0.0032, 0.0034];
const DISK_SCATTERING_GEV: f32 = 0.006;
/// Upstream's `miniRminMeanBarrel` and `miniRminMeanEndcap`, in cm.
const LAYER_RADII: [f32; 6] = [25.007_153, 37.2187, 52.310_43, 68.665_86, 85.977_036, 108.301_77];
const DISK_DISTANCES: [f32; 5] = [130.992_83, 154.813_89, 185.3526, 221.635_12, 265.022_06];

/// The sensor with this identifier and type, at the origin and without axes. `row` is for the error.
pub fn sensor(row: usize, id: u32, kind: u32) -> Result<PlacedSensor, Invalid> {
    let (endcap, layer) = match id >> 25 {
        BARREL if (1..=6).contains(&(id >> 20 & 7)) => (false, id >> 20 & 7),
        ENDCAP if (1..=5).contains(&(id >> 18 & 7)) => (true, id >> 18 & 7),
        _ => {
            let problem = "is not in CMS's outer tracker; another detector's table needs `layer` and `module`";
            return Err(Invalid::entry("detId", row, id, problem));
        }
    };
    let (half_u, half_v, pitch_u, rows, material) = match kind {
        PIXELS => (4.8, 2.3472, 0.01, 32.0, 0.016),
        SHORT_STRIPS => (4.8, 2.3472, 0.01, 2.0, 0.016),
        LONG_STRIPS => (4.572, 5.025, 0.009, 2.0, 0.012),
        _ => return Err(Invalid::entry("type", row, kind, "is not 23 (macro-pixels), 24 (PS strips) or 25 (2S)")),
    };
    let sensor = Sensor { id, half_u, half_v, pitch_u, pitch_v: 2.0 * half_v / rows, material, ..Sensor::default() };
    Ok(PlacedSensor { sensor, volume: 0, layer, module: Some((id & !3).into()), endcap: Some(endcap) })
}

/// The type of one of CMS's sensors, by the length of its strips or pixels.
pub fn kind_of(given: &Sensor) -> u32 {
    let misfit =
        |kind| sensor(0, given.id, kind).map_or(f32::MAX, |typical| (typical.sensor.pitch_v - given.pitch_v).abs());
    let kinds = [PIXELS, SHORT_STRIPS, LONG_STRIPS].into_iter();
    kinds.min_by(|&a, &b| misfit(a).total_cmp(&misfit(b))).expect("there are types")
}

/// Upstream's tolerances for a module. Lengths are in cm.
pub(super) fn allowances(endcap: bool, layer: u32, has_pixels: bool) -> Allowances {
    let index = layer as usize - 1;
    Allowances {
        pitch: if has_pixels { 0.15 } else { 5.0 },
        max_offset: if has_pixels { 2.0 } else { 10.0 },
        scattering_gev: if endcap { DISK_SCATTERING_GEV } else { BARREL_SCATTERING_GEV[index] },
        beam_offset: BEAM_OFFSET / if endcap { DISK_DISTANCES[index] } else { LAYER_RADII[index] },
    }
}
