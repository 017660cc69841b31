//! Random detectors, events and configurations.

use ferreco_core::Jagged;
use ferreco_topo::Config;
use ferreco_topo::config::{Keep, Reach, TwoGaussian};

use super::toy::*;

/// Seeded numbers.
pub struct Dice(pub u64);

impl Dice {
    pub fn below(&mut self, bound: usize) -> usize {
        self.0 = self.0.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
        (((self.0 >> 32) * bound as u64) >> 32) as usize
    }

    pub fn one_in(&mut self, odds: usize) -> bool {
        self.below(odds) == 0
    }

    pub fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.below(choices.len())]
    }

    /// The cells of a detector in any order, each with a chance of `kept` in 8.
    pub fn some_cells(&mut self, cells: usize, kept: usize) -> Vec<u32> {
        let mut order: Vec<u32> = (0..cells as u32).filter(|_| self.below(8) < kept).collect();
        (1..order.len()).for_each(|last| order.swap(last, self.below(last + 1)));
        order
    }

    /// A detector with one of each kind of ATLAS's samplings, and some odd links: long, across samplings, or one-way.
    pub fn detector(&mut self) -> Toy {
        let mut toy = Toy::barrel(&[0, 1, 2, 3, 6, 9, 12], 6, self.pick(&[5, 8, 11]));
        let cells = toy.len();
        let one_way = self.one_in(2);
        for other in (0..cells).step_by(self.pick(&[7, 100])) {
            toy.join(3, other, CORNERS, CORNERS);
        }
        for _ in 0..10 {
            let (a, b, kind) = (self.below(cells), self.below(cells), self.below(11));
            toy.links[kind][a].extend(one_way.then_some(b as u32));
        }
        toy.noise.iter_mut().for_each(|noise| *noise = self.pick(&[50.0, 100.0, 100.0, 100.0, 125.0, 200.0]));
        toy.noise[self.below(cells)] = 0.0;
        toy
    }

    /// The same, with every optional column.
    pub fn elaborate_detector(&mut self) -> Toy {
        let mut toy = self.detector();
        toy.noise_by_gain = Some(toy.noise.iter().map(|&noise| [noise, 2.0 * noise]).collect());
        toy.noise_offset = Some(toy.noise.iter().map(|_| self.pick(&[0.0, 20.0])).collect());
        toy.hv_correction = Some(toy.noise.iter().map(|_| self.pick(&[1.0, 1.0, 1.5])).collect());
        Toy { two_gaussian: Some([60.0, 130.0, 0.03, 40.0]), ..toy }
    }

    /// A whole event. Energies come in coarse steps, so that there are many ties.
    pub fn event(&mut self, cells: usize) -> Sample {
        let (busy, ripple) = (self.pick(&[3, 8, 30]), self.pick(&[4, 7, 9]));
        let energy = |_| {
            let size = if self.one_in(busy) { 25 } else { ripple };
            let sign = self.pick(&[50.0, 50.0, 50.0, -50.0]);
            sign * self.below(size) as f32
        };
        Sample {
            energy: (0..cells).map(energy).collect(),
            time: Some((0..cells).map(|_| self.pick(&[0.0, 1.5, -3.0, 2.0, 12.5, 20.0, -30.0])).collect()),
            gain: Some((0..cells).map(|_| self.pick(&[0, 0, 0, 1])).collect()),
            quality: Some((0..cells).map(|_| self.pick(&[10, 300, 5000, 0xff03])).collect()),
            provenance: Some(
                (0..cells).map(|_| if self.one_in(8) { self.pick(&[0, 0x0808, 0x0a00]) } else { TIMED }).collect(),
            ),
            ..Sample::default()
        }
    }

    /// The same event, with clusters that overlap and need not be connected.
    pub fn with_given_clusters(&mut self, sample: Sample) -> Sample {
        let cells = sample.energy.len();
        let given: Jagged<u32> = (0..4).map(|_| self.some_cells(cells, 3)).collect();
        let weights = given.rows().map(|cells| Vec::from_iter(cells.iter().map(|_| self.pick(&[0.0, 0.25, 0.5, 1.0]))));
        let weights = Some(weights.collect());
        let seed = self.one_in(2).then(|| given.rows().map(|cells| cells[0]).collect());
        Sample { given: Some(given), weights, seed, ..sample }
    }

    /// ATLAS's configuration, with any of its options changed.
    pub fn config(&mut self) -> Config {
        atlas(|config| {
            let Config { growing, time_cut, crosstalk, splitting, .. } = config;
            let switches = [
                &mut config.absolute_energy,
                &mut config.predicted_cells_are_good,
                &mut growing.seed_absolute,
                &mut growing.grow_absolute,
                &mut growing.border_absolute,
                &mut growing.restrict_presamplers,
                &mut growing.restrict_forward,
                &mut growing.et_cut_absolute,
                &mut time_cut.enabled,
                &mut time_cut.drop_late,
                &mut time_cut.exempt_large,
                &mut crosstalk.em2.enabled,
                &mut crosstalk.em_eta.enabled,
                &mut crosstalk.em_2d.enabled,
                &mut crosstalk.em3.enabled,
                &mut splitting.restrict_forward,
                &mut splitting.share,
            ];
            switches.into_iter().for_each(|switch| *switch ^= self.one_in(4));
            crosstalk.em2_second.enabled = crosstalk.em2.enabled;
            [crosstalk.em2.ratio, crosstalk.em2_second.ratio, crosstalk.em_eta.ratio] = [1.0, 1.5, 0.5];
            [crosstalk.em_2d.ratio, crosstalk.em3.ratio, time_cut.exempt_above] = [2.0, 0.25, 8.0];
            let reaches = [Reach::Super3d, Reach::Super3d, Reach::Super3d, Reach::All3d, Reach::All2d];
            (growing.neighbours, splitting.neighbours) = (self.pick(&reaches), self.pick(&reaches));
            (growing.border, growing.et_cut_mev) = (self.pick(&[0.0, 0.0, 1.0]), self.pick(&[0.0, 0.0, 111.1]));
            growing.seed_samplings = self.one_in(4).then(|| vec![1, 2, 12]);
            (splitting.min_neighbours, splitting.min_energy_mev) =
                (self.pick(&[0, 4, 4, 7]), self.pick(&[100.0, 100.0, 500.0]));
            config.samplings.off.extend(self.one_in(6).then_some(3));
            config.two_gaussian = self.pick(&[TwoGaussian::Quadrature, TwoGaussian::Linear]);
            splitting.separation = self.pick(&[0.0, 0.0, 1.53]);
            splitting.shower_scale_mm = self.pick(&[Some(50.0), None]);
            config.keep = vec![Keep::Grown, Keep::Leading];
        })
    }
}
