//! The CMS presets hold the values of CMSSW's particle-flow configuration.

use serde::{Deserialize, Serialize};

use super::{
    Config, DepthCorrection, Linking, Merging, Neighbours, Region, Samplings, Sharing, Thresholds, TimeResolution,
};

/// A set of parameters to start from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Preset {
    /// CMS's hadron calorimeter up to 2017.
    #[serde(rename = "hcal-2017")]
    Hcal2017,
    /// The same in 2018, with the endcaps' depths kept apart.
    #[serde(rename = "hcal-2018")]
    Hcal2018,
    /// The same early in Run 3.
    #[serde(rename = "hcal-run3")]
    HcalRun3,
    /// The same in 2023.
    #[serde(rename = "hcal-2023")]
    Hcal2023,
    /// CMS's electromagnetic calorimeter.
    #[serde(rename = "ecal")]
    Ecal,
    /// Any calorimeter whose cells have a sampling and a noise.
    #[serde(rename = "generic")]
    Generic,
}

const ECAL_BARREL_TIME: TimeResolution = TimeResolution {
    low_energy: 0.5,
    low_noise: 1.31883,
    low_correction: 0.0510871,
    noise: 1.10889,
    constant: 0.428192,
    high_energy: 5.0,
    worst: 100.0,
};

const ECAL_ENDCAP_TIME: TimeResolution = TimeResolution {
    low_energy: 1.0,
    low_noise: 6.92683,
    low_correction: 0.0,
    noise: 5.7249,
    constant: 0.0,
    high_energy: 10.0,
    worst: 100.0,
};

impl Preset {
    /// Its configuration.
    pub fn config(self) -> Config {
        let run1 = |seed| thresholds(&[0.8], &[seed]);
        let endcap = thresholds(&[0.1, 0.2], &[0.1375, 0.275]);
        match self {
            Self::Hcal2017 => self.hcal(run1(1.0), run1(1.1)),
            Self::Hcal2018 => self.hcal(run1(1.0), endcap),
            Self::HcalRun3 => self.hcal(thresholds(&[0.1, 0.2, 0.3], &[0.125, 0.25, 0.35]), endcap),
            Self::Hcal2023 => self.hcal(thresholds(&[0.4, 0.3], &[0.6, 0.5]), endcap),
            Self::Ecal => self.ecal(),
            Self::Generic => self.generic(),
        }
    }

    fn generic(self) -> Config {
        let common = self.common();
        Config {
            noise_multiples: Some(thresholds(&[2.0], &[4.0])),
            merge_depths: true,
            merging: Merging { least_spread: None, ..common.merging },
            ..common
        }
    }

    fn hcal(self, barrel: Thresholds, endcap: Thresholds) -> Config {
        Config {
            seed_neighbours: Neighbours::Sides,
            position_neighbours: Neighbours::Sides,
            shower_width: Some(100.0),
            barrel: Some(region(3, barrel)),
            endcap: Some(region(4, endcap)),
            ..self.common()
        }
    }

    fn ecal(self) -> Config {
        let crystals = |layer, threshold, seed, resolution| Region {
            time_resolution: Some(resolution),
            ..region(layer, Thresholds { position_scale: Some(vec![0.08]), ..thresholds(&[threshold], &[seed]) })
        };
        Config {
            shower_width: Some(15.0),
            barrel: Some(crystals(1, 0.08, 0.23, ECAL_BARREL_TIME)),
            endcap: Some(Region { seed_et: 0.15, ..crystals(2, 0.3, 0.6, ECAL_ENDCAP_TIME) }),
            ..self.common()
        }
    }

    fn common(self) -> Config {
        Config {
            preset: self,
            energy_unit: None,
            max_passes: 50,
            merge_depths: false,
            correct_depth: false,
            keep: Vec::new(),
            moments: Vec::new(),
            sampling_values: false,
            seed_neighbours: Neighbours::All,
            topo_neighbours: Neighbours::All,
            position_neighbours: Neighbours::All,
            shower_width: None,
            sharing: Sharing {
                tolerance: 1e-8,
                least_total: 1e-20,
                least_fraction: 1e-7,
                least_position_fraction: 1e-9,
                least_position_weight: 1e-9,
                max_distance: 10.0,
                sole_fraction: 0.9999,
                share_seeds: false,
            },
            // Chosen on Geant4 showers and jets in cells of 10 and 30 mm. The results change slowly with each of them.
            linking: Linking {
                distance: 0.75,
                elongation: 9.0,
                fragment_distance: 4.0,
                max_fragment_distance: 12.0,
                fragment_elongation: 5.5,
                resolved_clusters: 8,
            },
            merging: Merging { least_spread: Some(0.1), least_depth_gap: 0.2, eta_sigmas: 2.0, phi_sigmas: 2.0 },
            depth_correction: DepthCorrection {
                radiation_length: 8.9,
                weight_offset: 4.2,
                barrel_t0: 7.4,
                endcap_t0: 3.1,
                preshower_t0: 1.2,
                preshower_eta: [1.653, 2.6],
            },
            noise_multiples: None,
            barrel: None,
            endcap: None,
            shape: ferreco_topo::config::Preset::Generic.config().shape,
            samplings: Samplings::default(),
        }
    }
}

fn thresholds(threshold: &[f64], seed_threshold: &[f64]) -> Thresholds {
    Thresholds {
        threshold: threshold.to_vec(),
        seed_threshold: seed_threshold.to_vec(),
        gathering_threshold: None,
        sharing_scale: None,
        position_scale: None,
    }
}

fn region(layer: u8, thresholds: Thresholds) -> Region {
    Region { layer, seed_et: 0.0, gathering_et: 0.0, thresholds, time_resolution: None }
}
