mod field;
mod from_hits;
mod rules;
mod scene;

use ferreco_core::simd::levels;
use ferreco_core::vector::Vector;
use scene::{BEND, FINDER, PIXELS, Scene, finder, finder_with};

use crate::fit_model::{TrackState, vector};
use crate::kalman::rules::{Deviation, Jacobian};
use crate::toy::{self, Particle};
use crate::{Fitted, Keep, Kind, Selection, Workspace};

/// A positive particle of 2 GeV that crosses the six barrel layers, and passes 30 um from the beam.
const CENTRAL: Particle = Particle { start: [0.0, 0.003, 1.5], phi: 0.0, eta: 0.4, curvature: -BEND / 2.0 };
/// The same, but so far forward that it passes no outer layer.
const FORWARD: Particle = Particle { eta: 3.2, ..CENTRAL };

fn state(particle: Particle) -> TrackState {
    let [x, y, z] = particle.start.map(|value| value as f32);
    let tangent = Vector::new(particle.phi.cos() as f32, particle.phi.sin() as f32, particle.eta.sinh() as f32);
    TrackState { position: Vector::new(x, y, z), tangent, curvature: particle.curvature as f32 }
}

/// Exact hits must give the particle to within a small part of the fit's errors.
fn assert_is(fitted: Fitted, particle: Particle) {
    let [x, y, z] = particle.start;
    let values = [
        (fitted.pt, fitted.pt_error, BEND / particle.curvature.abs()),
        (fitted.eta, fitted.eta_error, particle.eta),
        (fitted.phi, fitted.phi_error, particle.phi),
        (fitted.dxy, fitted.dxy_error, y * particle.phi.cos() - x * particle.phi.sin()),
        (fitted.dz, fitted.dz_error, z),
    ];
    let close = values.iter().all(|&(value, error, truth)| (value - truth as f32).abs() < 0.1 * error);
    assert!(close && fitted.chi2 < 0.1, "{fitted:?} for {particle:?}");
    assert_eq!(fitted.charge, -particle.curvature.signum() as f32);
}

#[test]
fn a_helix_goes_where_the_exact_one_does() {
    for particle in toy::particles(50, 0.02) {
        let start = state(particle);
        let target = vector(particle.at(90.0).map(|value| value as f32));
        let end = start.propagated(90.0).position;
        assert!(end.minus(target).dot(end.minus(target)) < 1e-7);
        assert!((start.arc_to_closest(target) - 90.0).abs() < 1e-3);
        assert!((start.arc_to_radius(target.radius(), 1.0) - 90.0).abs() < 1e-3);
        let turned = TrackState::between(start.position, target, start.curvature).tangent.minus(start.tangent);
        assert!(turned.dot(turned) < 1e-10);
        // `may_be_within` relies on this, whether the track moves outwards or inwards.
        for sign in [1.0, -1.0] {
            let outside = TrackState { position: target, tangent: start.tangent.times(sign), ..start };
            assert!(outside.arc_to_radius(0.99 * target.radius(), 1.0) < 0.0);
        }
    }
    assert!(state(Particle { curvature: 0.02, ..CENTRAL }).arc_to_radius(101.0, 1.0) < 0.0);
}

#[test]
fn the_jacobian_gives_the_deviation_of_a_nearby_helix() {
    let base = Particle { start: [0.0; 3], phi: 0.0, eta: 1.0, curvature: 0.01 };
    let nearby = [
        (Deviation::new(0.1, 0.0, 0.0, 0.0, 0.0), Particle { start: [0.0, 0.1, 0.0], ..base }),
        (Deviation::new(0.0, 0.0, 2e-3, 0.0, 0.0), Particle { phi: 2e-3, ..base }),
        (Deviation::new(0.0, 0.0, 0.0, 2e-3, 0.0), Particle { eta: (1f64.sinh() + 2e-3).asinh(), ..base }),
        (Deviation::new(0.0, 0.0, 0.0, 0.0, 1e-4), Particle { curvature: 0.0101, ..base }),
    ];
    let end = state(base).propagated(50.0);
    for (deviation, other) in nearby {
        let other = state(other).propagated(state(other).arc_to_closest(end.position));
        let miss = other.position.minus(end.position);
        let predicted = Jacobian::new(state(base), 50.0).times(deviation);
        assert!((end.tangent.cross_xy(miss) - predicted.left).abs() < 1e-3 && (miss.z - predicted.z).abs() < 1e-3);
        assert!((end.tangent.cross_xy(other.tangent) - predicted.phi).abs() < 2e-5);
    }
}

#[test]
fn a_seed_is_followed_through_every_layer() {
    let scene = Scene::default().hits(CENTRAL, |_| true).seed(CENTRAL, &PIXELS);
    let tracks = scene.tracks();
    assert_eq!((&tracks.kinds.values[..], &tracks.seeds[..]), (&[Kind::Pt5][..], &[0][..]));
    assert_eq!(scene.layers_of(&tracks.hits[0]), [0, 1, 2, 3, 4, 5]);
    assert_eq!(tracks.fitted[0].ndof, 2 * 4 + 3 * 6 - 5);
    assert_is(tracks.fitted[0], CENTRAL);
}

#[test]
fn exact_hits_give_their_particles_with_or_without_pixel_hits() {
    let particles: Vec<_> = toy::particles(40, 0.012).collect();
    let mut scene = particles.iter().fold(Scene::default(), |scene, &own| scene.hits(own, |_| true).seed(own, &PIXELS));
    for hide_pixels in [false, true] {
        scene.hide_pixels = hide_pixels;
        let tracks = scene.tracks();
        assert_eq!(tracks.seeds.len(), particles.len());
        for (track, &seed) in tracks.seeds.iter().enumerate() {
            assert!(scene.layers_of(&tracks.hits[track]).is_sorted_by(|a, b| a < b) && tracks.hits[track].len() >= 6);
            assert_is(tracks.fitted[track], particles[seed as usize]);
        }
    }
}

#[test]
fn holes_are_bridged_until_there_are_too_many() {
    let layers_found = |missing: &[u32]| {
        let scene = Scene::default().hits(CENTRAL, |layer| !missing.contains(&layer)).seed(CENTRAL, &PIXELS);
        let tracks = scene.tracks();
        (tracks.kinds.values[0], scene.layers_of(&tracks.hits[0]))
    };
    assert_eq!(layers_found(&[0, 3]), (Kind::Pt5, vec![1, 2, 4, 5]));
    assert_eq!(layers_found(&[1, 4, 5]), (Kind::Pt3, vec![0, 2, 3]));
    assert_eq!(layers_found(&[1, 2, 3]), (Kind::Pls, vec![]));
}

#[test]
fn four_layers_make_a_track_far_from_the_beam() {
    let displaced = Particle { start: [0.0, 8.0, 5.0], ..CENTRAL };
    let scene = Scene::default().hits(displaced, |layer| layer >= 2);
    let tracks = scene.tracks();
    assert_eq!((&tracks.kinds.values[..], tracks.seeds[0]), (&[Kind::T5][..], -1));
    assert_eq!(scene.layers_of(&tracks.hits[0]), [2, 3, 4, 5]);
    assert_is(tracks.fitted[0], displaced);
}

#[test]
fn a_bare_seed_of_three_hits_that_should_have_gone_on_is_kept_only_in_a_quiet_event() {
    let count = |particle: Particle, hits: usize, copies: usize| {
        let first = Scene::default().seed(particle, &PIXELS[..hits]);
        (0..copies)
            .fold(first, |scene, _| scene.seed_on(particle, PIXELS[hits - 1], &[0, 1, 2, 3][..hits]))
            .tracks()
            .seeds
            .len()
    };
    assert_eq!([count(CENTRAL, 4, 20_000), count(CENTRAL, 3, 20_000), count(FORWARD, 3, 20_000)], [1, 0, 1]);
    assert_eq!(count(CENTRAL, 3, 0), 1);
    assert_eq!(count(Particle { start: [0.0, 0.1, 0.0], ..CENTRAL }, 4, 0), 0);
}

#[test]
fn a_bare_seed_without_pixel_hits_keeps_about_its_own_errors() {
    let mut scene = Scene::default().seed(CENTRAL, &PIXELS);
    scene.hide_pixels = true;
    let fitted = scene.tracks().fitted[0];
    assert_is(fitted, CENTRAL);
    assert!((0.03..0.036).contains(&(fitted.pt_error / fitted.pt)) && (0.002..0.0026).contains(&fitted.eta_error));
    assert_eq!(fitted.ndof, 0);
}

#[test]
fn seeds_of_one_particle_leave_one_track() {
    let first = Scene::default().hits(CENTRAL, |_| true).seed(CENTRAL, &PIXELS);
    let identical = (0..50_000).fold(first, |scene, _| scene.seed_on(CENTRAL, 15.0, &[0, 1, 2, 3]));
    assert_eq!(identical.tracks().seeds, [0]);
    assert_eq!(Scene::default().seed(FORWARD, &PIXELS).seed(FORWARD, &[16.0, 18.0, 20.0]).tracks().seeds, [0]);
    let beside = Particle { phi: 0.05, ..FORWARD };
    assert_eq!(Scene::default().seed(FORWARD, &PIXELS).seed(beside, &PIXELS).tracks().seeds.len(), 2);
}

#[test]
fn a_seed_is_kept_if_only_a_dropped_one_shares_its_hits() {
    // Three bare seeds in a chain. The middle one shares a hit with each of the others. More hits rank higher.
    let mut scene = Scene::default().seed(FORWARD, &[1.0, 2.0, 3.0, 4.0, 5.0]).seed(FORWARD, &[6.0, 7.0, 8.0, 9.0]);
    scene.seed_hits.values[5] = 4;
    scene = scene.seed(FORWARD, &[10.0, 11.0, 12.0]);
    scene.seed_hits.values[9] = 8;
    let finder = finder_with(Selection::Fit, |config| config.fit.duplicate_chi2 = 0.0);
    assert_eq!(scene.results(&finder).candidates.seeds, [0, 2]);
}

/// What [`CENTRAL`] becomes after an arc, if it turns by an angle in both planes and keeps a share of its momentum.
fn kinked_at(arc: f64, angle: f64, share: f64) -> Particle {
    let phi = CENTRAL.phi + arc * CENTRAL.curvature + angle;
    Particle { start: CENTRAL.at(arc), phi, eta: CENTRAL.eta + angle, curvature: CENTRAL.curvature / share }
}

#[test]
fn a_hard_scatter_leaves_one_track() {
    let kinds = |angle: f64, lift: f64| {
        let mut scattered = kinked_at(20.0, angle, 1.0);
        scattered.start[2] += lift;
        Scene::default().seed(CENTRAL, &PIXELS).hits(scattered, |_| true).tracks().kinds.values
    };
    assert_eq!(kinds(0.02, 0.0), [Kind::Pt5]);
    assert_eq!(kinds(0.08, 0.0).len(), 1);
    assert_eq!(kinds(0.08, 3.0), [Kind::T5, Kind::Pls]);
}

#[test]
fn an_electron_is_one_kinked_track_with_its_momentum_from_before_the_loss() {
    for (arc, first_after) in [(18.0, 0), (30.0, 1)] {
        let before = Scene::default().seed(CENTRAL, &PIXELS).hits(CENTRAL, |layer| layer < first_after);
        let scene = before.hits(kinked_at(arc, 0.0, 0.5), |layer| layer >= first_after);
        let tracks = scene.tracks();
        assert_eq!((&tracks.seeds[..], scene.layers_of(&tracks.hits[0])), (&[0][..], vec![0, 1, 2, 3, 4, 5]));
        let fitted = tracks.fitted[0];
        assert!(fitted.is_kinked() && (fitted.pt - 2.0).abs() < fitted.pt_error.min(0.1), "{fitted:?}");
    }
}

#[test]
fn a_track_is_not_followed_through_a_break_into_a_crowd() {
    let is_linked = |others: i32| {
        let after = kinked_at(18.0, 0.0, 0.5);
        let beside = |step: i32| Particle { phi: after.phi + 0.002 * f64::from(step), ..after };
        let crowd = (1..=others).fold(Scene::default(), |scene, step| scene.hits(beside(step), |layer| layer == 0));
        let tracks = crowd.seed(CENTRAL, &PIXELS).hits(after, |_| true).tracks();
        tracks.kinds.values.contains(&Kind::Pt5)
    };
    assert_eq!([is_linked(1), is_linked(20)], [true, false]);
}

#[test]
fn holes_and_pixel_hits_are_those_of_the_track() {
    for selection in [Selection::Fit, Selection::Cms] {
        let scene = Scene::default().hits(CENTRAL, |_| true).seed(CENTRAL, &PIXELS);
        let tracks = scene.results(&finder(selection)).candidates;
        assert_eq!(
            (tracks.fitted[0].holes, tracks.fitted[0].is_kinked(), &tracks.pixel_hits[0]),
            (0, false, &[0, 1, 2, 3][..])
        );
    }
    let fitted = |missing: &[u32]| {
        Scene::default().hits(CENTRAL, |layer| !missing.contains(&layer)).seed(CENTRAL, &PIXELS).tracks().fitted[0]
    };
    assert_eq!([fitted(&[0, 3]).holes, fitted(&[5]).holes], [2, 0]);
    assert!(fitted(&[]).quality > fitted(&[3]).quality + 5.0);
}

#[test]
fn a_particle_from_far_along_the_beam_is_found_in_a_quiet_event() {
    let far = Particle { start: [0.0, 0.0, -45.0], eta: 0.6, ..CENTRAL };
    let scene = Scene::default().hits(far, |_| true);
    assert_is(scene.tracks().fitted[0], far);
    let busy = finder_with(Selection::Fit, |config| config.fit.far_search_limit = 3);
    assert!(scene.results(&busy).candidates.fitted.is_empty());
}

#[test]
fn a_track_that_crosses_long_strips_at_an_angle_has_its_momentum_and_a_proper_covariance() {
    let finder = finder_with(Selection::Fit, |config| config.keep = vec![Keep::Covariance, Keep::LastState]);
    let mut found = 0;
    for step in 0..20 {
        let start = [0.0, 10.0 + 0.37 * f64::from(step), 0.0];
        let particle = Particle { start, phi: 0.0, eta: 1.55 + 0.004 * f64::from(step), curvature: -BEND / 10.0 };
        let mut scene = Scene::default().hits(particle, |_| true);
        scene.centre_on_strips();
        let results = scene.results(&finder);
        for (track, fitted) in results.candidates.fitted.iter().enumerate() {
            assert!((0.1 - fitted.charge / fitted.pt).abs() < 2.0 * fitted.pt_error / fitted.pt.powi(2), "{fitted:?}");
            assert!(fitted.chi2 < 2.0 * fitted.ndof as f32 && !fitted.is_kinked(), "{fitted:?}");
            let [px, py, _] = results.details.last_states[track].momentum;
            assert!((px.hypot(py) / fitted.pt - 1.0).abs() < 0.05);
            assert!(is_positive_definite(results.details.covariances[track]));
            found += 1;
        }
    }
    assert!(found >= 15, "{found}");
}

fn is_positive_definite(matrix: [[f32; 5]; 5]) -> bool {
    let mut rows = matrix.map(|row| row.map(f64::from));
    (0..5).all(|pivot| {
        let top = rows[pivot];
        for row in &mut rows[pivot + 1..] {
            *row = std::array::from_fn(|column| row[column] - row[pivot] * top[column] / top[pivot]);
        }
        top[pivot] > 0.0
    })
}

#[test]
fn scattering_keeps_the_covariance_of_a_soft_forward_track_positive_definite() {
    let finder = finder_with(Selection::Fit, |config| {
        config.keep = vec![Keep::Covariance];
        config.fit.inner_material_per_cm = 0.02;
    });
    let soft = Particle { eta: 1.7, curvature: -BEND / 0.9, ..CENTRAL };
    let results = Scene::default().hits(soft, |layer| layer > 0).results(&finder);
    assert!(is_positive_definite(results.details.covariances[0]));
}

#[test]
fn a_misaligned_layer_is_kept_if_the_alignment_allows_for_it() {
    let shifted = Particle { start: [0.0, 0.303, 1.5], ..CENTRAL };
    let scene =
        Scene::default().hits(CENTRAL, |layer| layer != 0).hits(shifted, |layer| layer == 0).seed(CENTRAL, &PIXELS);
    let first_layer = |alignment: f64| {
        let tracks = scene.results(&finder_with(Selection::Fit, |config| config.fit.alignment = alignment)).candidates;
        scene.layers_of(&tracks.hits[0])[0]
    };
    assert_eq!([first_layer(0.0), first_layer(0.15)], [1, 0]);
}

#[test]
fn a_crowded_window_is_counted_and_its_nearest_hits_are_tried() {
    let beside = |step: i32| Particle { start: [0.0, 0.003, 1.5 + 0.005 * f64::from(step)], ..CENTRAL };
    let crowd = (1..=20).fold(Scene::default(), |scene, step| scene.hits(beside(step), |layer| layer == 0));
    let scene = crowd.hits(CENTRAL, |_| true).seed(CENTRAL, &PIXELS);
    let results = scene.results(&FINDER);
    assert!(results.counts[0].limited > 0);
    assert_eq!(scene.layers_of(&results.candidates.hits[0]), [0, 1, 2, 3, 4, 5]);
}

#[test]
fn hits_at_one_point_give_no_track_and_no_nan() {
    let scene = Scene::default().seed(CENTRAL, &[5.0; 4]);
    assert!(scene.tracks().fitted.is_empty());
    assert_eq!(scene.results(&finder(Selection::Cms)).candidates.fitted, [Fitted::default()]);
}

#[test]
fn the_candidates_of_the_cms_selection_are_fitted_too() {
    let scene = Scene::default().hits(CENTRAL, |_| true).seed(CENTRAL, &PIXELS);
    let tracks = scene.results(&finder(Selection::Cms)).candidates;
    assert_eq!((tracks.fitted.len(), tracks.fitted[0].ndof), (1, 2 * 4 + 3 * 5 - 5));
    assert_is(tracks.fitted[0], CENTRAL);
}

#[test]
fn vector_width_and_earlier_events_change_nothing() {
    let scene = toy::particles(60, 0.012).enumerate().fold(Scene::default(), |scene, (index, own)| {
        let scene = scene.hits(own, |layer| layer as usize != index % 7);
        if index % 3 == 0 { scene } else { scene.seed(own, &PIXELS[..3 + index % 2]) }
    });
    let first = scene.tracks();
    let mut work = Workspace::default();
    assert!(first.kinds.values.contains(&Kind::T5));
    for (_, level) in levels() {
        Scene::default().hits(CENTRAL, |_| true).run(&FINDER, level, &mut work);
        assert_eq!(scene.run(&FINDER, level, &mut work).candidates, first);
    }
}

#[test]
fn every_hit_of_a_long_seed_is_fitted() {
    let particle = Particle { start: [0.0, 0.0, 1.0], phi: 0.3, eta: 0.2, curvature: BEND / 20.0 };
    let mut scene = Scene::default().hits(particle, |_| true).seed(particle, &[3.0, 5.0, 7.0, 9.0, 12.0, 15.0]);
    for finder in [Selection::Fit, Selection::Cms].map(finder) {
        let fit = |scene: &Scene| {
            let tracks = scene.results(&finder).candidates;
            (tracks.fitted[0], tracks.hits[0].len() as u32 / 2)
        };
        let (exact, pairs) = fit(&scene);
        assert!(exact.ndof == 2 * 6 + 3 * pairs - 5 && exact.chi2 < 0.1, "{exact:?}");
        // The fifth hit moves by five standard deviations.
        scene.pixels.0[2][4] += 0.009;
        assert!((12.0..25.0).contains(&fit(&scene).0.chi2), "{:?}", fit(&scene));
        scene.pixels.0[2][4] -= 0.009;
    }
}
