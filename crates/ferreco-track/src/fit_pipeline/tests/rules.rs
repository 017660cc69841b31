//! Rules of the fit and of following, on a straight track along x with z = 2 x.

use ferreco_core::vector::Vector;

use crate::Config;
use crate::fit_model::{Measurement, Model};
use crate::follow::rules::points_along_circle;
use crate::kalman::rules::{SMOOTH, aimed};

fn model() -> Model {
    Model::new(&Config::default(), Default::default(), 6)
}

/// The track's mini-doublet on a disk at `z`, whose strips are radial.
fn on_disk(z: f32, sigma_v: f32) -> Measurement {
    Measurement {
        position: Vector::new(0.5 * z, 0.0, z),
        to_partner: Vector::new(0.2, 0.0, 0.4),
        u: Vector::new(0.0, 1.0, 0.0),
        v: Vector::new(1.0, 0.0, 0.0),
        sigma_u: 0.003,
        sigma_v,
        material: 0.02,
        density: 0.01,
    }
}

#[test]
fn a_long_strip_is_aimed_at_the_precise_hits_unless_the_track_is_kinked() {
    let mut strip = on_disk(200.0, 1.45);
    strip.position.x += 2.0;
    let aim = |kink| aimed(strip, on_disk(150.0, 0.04), on_disk(100.0, 0.04), kink, model());
    let smooth = aim(SMOOTH);
    assert!((smooth.position.x - 100.0).abs() < 0.2 && smooth.sigma_v < 0.4);
    let kinked = aim(SMOOTH + 1.0);
    assert_eq!((kinked.position.x, kinked.sigma_v), (102.0, 1.45));
}

#[test]
fn a_triplet_is_fitted_only_if_its_mini_doublets_point_along_it() {
    // The step between two hits is known to 0.003 √2, so these are 2.4 and 12 standard deviations.
    let passes = |step: f32| {
        let mut middle = on_disk(150.0, 0.04);
        middle.to_partner.y = step;
        points_along_circle(on_disk(100.0, 0.04), middle, on_disk(200.0, 0.04), model())
    };
    assert_eq!([passes(0.01), passes(0.05)], [true, false]);
}
