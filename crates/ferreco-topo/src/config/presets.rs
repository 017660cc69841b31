//! The presets. ATLAS's values are those of its job configuration in Athena 24.

use std::ops::RangeInclusive;

use super::*;

/// The names of ATLAS's samplings, by their numbers.
#[rustfmt::skip]
pub const ATLAS_SAMPLINGS: [&str; 24] = [
    "PreSamplerB", "EMB1", "EMB2", "EMB3", "PreSamplerE", "EME1", "EME2", "EME3", "HEC0", "HEC1", "HEC2", "HEC3",
    "TileBar0", "TileBar1", "TileBar2", "TileGap1", "TileGap2", "TileGap3", "TileExt0", "TileExt1", "TileExt2",
    "FCAL0", "FCAL1", "FCAL2",
];

// ATLAS's `CaloSampling` numbers.
const PRESAMPLER_B: u16 = 0;
const EMB1: u16 = 1;
const EMB2: u16 = 2;
const EMB3: u16 = 3;
const PRESAMPLER_E: u16 = 4;
const EME1: u16 = 5;
const EME2: u16 = 6;
const EME3: u16 = 7;
const HEC0: u16 = 8;
const HEC: RangeInclusive<u16> = 8..=11;
const TILE_BARREL: RangeInclusive<u16> = 12..=14;
const TILE_GAP: RangeInclusive<u16> = 15..=17;
const TILE_EXTENDED: RangeInclusive<u16> = 18..=20;
const FCAL0: u16 = 21;
const FCAL1: u16 = 22;
const FCAL2: u16 = 23;

impl Preset {
    /// The whole configuration that the preset stands for.
    pub fn config(self) -> Config {
        let mut config = generic();
        config.preset = self;
        if self != Self::Generic {
            config.moments = Moment::ALL.to_vec();
            config.samplings = atlas_samplings();
            config.splitting.separation = 0.0;
            config.splitting.shower_scale_mm = Some(50.0);
            config.shape.min_lateral_mm = Some(40.0);
            config.shape.min_longitudinal_mm = Some(100.0);
            config.splitting.primary_samplings = Some(vec![EMB2, EMB3, EME2, EME3, FCAL0]);
            config.splitting.secondary_samplings = [EMB1, EME1]
                .into_iter()
                .chain(HEC)
                .chain(TILE_BARREL)
                .chain(TILE_EXTENDED)
                .chain([FCAL1, FCAL2])
                .collect();
        }
        config.growing.restrict_presamplers = self == Self::AtlasOffline;
        config.time_cut.enabled = self == Self::AtlasOffline;
        config
    }

    /// The unit of the data, if the preset implies one.
    pub fn energy_unit(self) -> Option<EnergyUnit> {
        (self != Self::Generic).then_some(EnergyUnit::MeV)
    }
}

/// The thresholds are ATLAS's here too; what names its samplings is left out, and the lengths
/// come from the cells.
fn generic() -> Config {
    use Moment::*;
    let need_sampling_kinds = [BADLARQ_FRAC, AVG_LAR_Q, AVG_TILE_Q, ENG_BAD_HV_CELLS, N_BAD_HV_CELLS];
    let off = |ratio| Pardon { enabled: false, ratio };
    Config {
        preset: Preset::Generic,
        energy_unit: None,
        noise: "noise".to_owned(),
        pileup_noise: None,
        luminosity: 1.0,
        two_gaussian: TwoGaussian::Quadrature,
        predicted_cells_are_good: true,
        absolute_energy: false,
        split: true,
        moments: Moment::ALL.iter().copied().filter(|moment| !need_sampling_kinds.contains(moment)).collect(),
        sampling_values: true,
        keep: Vec::new(),
        growing: Growing {
            seed: 4.0,
            grow: 2.0,
            border: 0.0,
            seed_absolute: true,
            grow_absolute: true,
            border_absolute: true,
            seed_samplings: None,
            neighbours: Reach::Super3d,
            restrict_presamplers: false,
            restrict_forward: false,
            et_cut_mev: 0.0,
            et_cut_absolute: true,
        },
        time_cut: TimeCut { enabled: false, limit_ns: 12.5, drop_late: true, exempt_large: true, exempt_above: 20.0 },
        crosstalk: Crosstalk {
            extra_time_ns: 15.0,
            em2: off(4.0),
            em2_second: off(25.0),
            em_eta: off(4.0),
            em_2d: off(4.0),
            em3: off(10.0),
        },
        splitting: Splitting {
            min_energy_mev: 500.0,
            min_neighbours: 4,
            // Just over the step to a corner cell, which on a square grid is 1.17 spacings.
            separation: 1.25,
            primary_samplings: None,
            secondary_samplings: Vec::new(),
            neighbours: Reach::Super3d,
            restrict_forward: false,
            share: true,
            shower_scale_mm: None,
        },
        shape: Shape {
            max_axis_angle_deg: 20.0,
            min_lateral_mm: None,
            min_longitudinal_mm: None,
            bad_quality: 4000,
            hv_tolerance: 0.2,
            face: Surface::default(),
        },
        samplings: Samplings::default(),
    }
}

fn atlas_samplings() -> Samplings {
    let whole = |samplings| Region { samplings, eta_above: None, eta_below: None };
    // The endcaps' inner wheels start at |eta| = 2.5. ATLAS counts the cells of EME2's from 2.52.
    let outer_wheel = |sampling| Region { eta_below: Some(2.5), ..whole(vec![sampling]) };
    let face = |sampling, form| Face { sampling, form };
    Samplings {
        off: Vec::new(),
        liquid_argon: (PRESAMPLER_B..=EME3).chain(HEC).chain(FCAL0..=FCAL2).collect(),
        tile: TILE_BARREL.chain(TILE_GAP).chain(TILE_EXTENDED).collect(),
        presampler: vec![PRESAMPLER_B, PRESAMPLER_E],
        electromagnetic: vec![EMB1, EMB2, EMB3, EME1, EME2, EME3, FCAL0],
        forward: vec![Region { eta_above: Some(2.5), ..whole(HEC.collect()) }, whole(vec![FCAL1, FCAL2])],
        em_middle: vec![whole(vec![EMB2]), outer_wheel(EME2)],
        em_back: vec![whole(vec![EMB3]), outer_wheel(EME3)],
        inner_wheel: vec![Region { eta_above: Some(2.52), ..whole(vec![EME2]) }],
        face: vec![
            face(EMB1, Form::Barrel),
            face(EME1, Form::Endcap),
            face(EME2, Form::Endcap),
            face(FCAL0, Form::IrregularEndcap),
            face(HEC0, Form::Endcap),
        ],
    }
}
