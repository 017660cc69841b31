//! Tracks in a field that is not uniform, and what can be asked about a track beyond its parameters.

use ferreco_core::GEV_PER_TESLA_CM;

use super::CENTRAL;
use super::from_hits::{FINDER, Hits, finder_with};
use crate::geometry::FieldMap;
use crate::{Finder, Keep, toy};

/// A solenoid's field to first order in the radius, as x, y and z. It falls from 3.8 T to half of that at the last disk.
fn field([x, y, z]: [f64; 3]) -> [f64; 3] {
    let fall = 1.9 / 200f64.powi(2);
    [fall * x * z, fall * y * z, 3.8 - fall * z * z]
}

/// The position and the momentum of a positive particle from the origin after each tenth of a millimetre, by the midpoint
/// method.
fn path(momentum: [f64; 3]) -> impl Iterator<Item = [[f64; 3]; 2]> {
    let per_momentum = 0.01 / momentum.iter().map(|part| part * part).sum::<f64>().sqrt();
    let moved = move |[position, momentum]: [[f64; 3]; 2], [at, along]: [[f64; 3]; 2], share: f64| {
        let b = field(at);
        let force = |axis: usize| along[(axis + 1) % 3] * b[(axis + 2) % 3] - along[(axis + 2) % 3] * b[(axis + 1) % 3];
        let step = share * per_momentum;
        [
            [0, 1, 2].map(|k| position[k] + step * along[k]),
            [0, 1, 2].map(|k| momentum[k] + step * GEV_PER_TESLA_CM * force(k)),
        ]
    };
    std::iter::successors(Some([[0.0; 3], momentum]), move |&state| Some(moved(state, moved(state, state, 0.5), 1.0)))
}

fn finder_in_field() -> Finder {
    let config = finder_with(|config| {
        config.keep = vec![Keep::LastState];
        config.target_z = Some(240.0);
        config.target_radius = Some(130.0);
    })
    .config()
    .clone();
    let nodes =
        || (0..=14).flat_map(|ring| (-50..=50).map(move |slice| [10.0 * f64::from(ring), 0.0, 5.0 * f64::from(slice)]));
    let column = |value: fn([f64; 3]) -> f64| Vec::from_iter(nodes().map(|node| value(node) as f32));
    let [r, z, br, bz] =
        [|node: [f64; 3]| node[0], |node: [f64; 3]| node[2], |node| field(node)[0], |node| field(node)[2]].map(column);
    let mut tracker = toy::single_sensors(&config);
    tracker.field = Some(FieldMap::new(&r, &z, &br, &bz).unwrap());
    Finder::new(tracker, &config).unwrap()
}

/// The hits along a path, up to the end of the tracker.
fn hits_along(path: impl Iterator<Item = [[f64; 3]; 2]>) -> Hits {
    let points =
        Vec::from_iter(path.map(|[position, _]| position).take_while(|at| at[2] < 210.0 && at[0].hypot(at[1]) < 85.0));
    let mut hits = Hits::default();
    for sensor in &FINDER.tracker().sensors {
        let along = |axis: [f32; 3], at: [f64; 3]| {
            (0..3).map(|k| (at[k] - f64::from(sensor.centre[k])) * f64::from(axis[k])).sum::<f64>()
        };
        let is_past = |at: &[f64; 3]| along(sensor.normal, *at) > 0.0;
        let Some(&[before, after]) = points[points.partition_point(|at| !is_past(at)).max(1) - 1..].first_chunk()
        else {
            continue;
        };
        let share = along(sensor.normal, before) / (along(sensor.normal, before) - along(sensor.normal, after));
        let at = [0, 1, 2].map(|k| before[k] + share * (after[k] - before[k]));
        if (0.0..=1.0).contains(&share)
            && along(sensor.u, at).abs() < sensor.half_u.into()
            && along(sensor.v, at).abs() < sensor.half_v.into()
        {
            hits.sensors.push(sensor.id);
            hits.xyz.iter_mut().zip(at).for_each(|(axis, value)| axis.push(value as f32));
        }
    }
    hits
}

#[test]
fn a_forward_track_has_its_momentum_and_its_end_in_a_falling_field() {
    let momentum = [1.2, 0.9, 4.8];
    let hits = hits_along(path(momentum));
    let results = hits.results(&finder_in_field());
    let fitted = results.candidates.fitted[0];
    assert_eq!(results.candidates.hits[0].len(), hits.sensors.len());
    assert!((fitted.pt - 1.5).abs() < 0.1 * fitted.pt_error && fitted.chi2 < 0.5 && fitted.charge == 1.0, "{fitted:?}");
    assert!(hits.results(&FINDER).candidates.fitted[0].pt > 1.01 * 1.5);
    for point in [results.details.last_states[0], results.details.at_target[0]] {
        let [position, momentum] = path(momentum).find(|[at, _]| at[2] >= point.position[2].into()).unwrap();
        assert!((0..3).all(|k| (f64::from(point.position[k]) - position[k]).abs() < 0.02), "{point:?} {position:?}");
        assert!((0..3).all(|k| (f64::from(point.momentum[k]) - momentum[k]).abs() < 0.01), "{point:?} {momentum:?}");
    }
    assert!((results.details.at_target[0].position[2] - 240.0).abs() < 1e-3);
}

#[test]
fn a_track_meets_a_cylinder_where_its_helix_does_or_not_at_all() {
    let at_target = |radius: f64| {
        Hits::of([CENTRAL]).results(&finder_with(|config| config.target_radius = Some(radius))).details.at_target[0]
    };
    let point = CENTRAL.at(150.0);
    let found = at_target(point[0].hypot(point[1])).position;
    assert!((0..3).all(|k| (f64::from(found[k]) - point[k]).abs() < 0.01), "{found:?} {point:?}");
    // The circle is 351 cm across, and the last hit is at 82.
    assert!([at_target(360.0), at_target(70.0)].iter().all(|point| point.position[0].is_nan()));
}

#[test]
fn a_hit_that_is_moved_has_that_as_its_residual_and_the_covariance_has_the_errors() {
    let finder = finder_with(|config| config.keep = vec![Keep::Residuals, Keep::Covariance]);
    let count = Hits::of([CENTRAL]).sensors.len();
    for moved in [0, 1, count / 2, count - 1] {
        let mut hits = Hits::of([CENTRAL]);
        hits.xyz[2][moved] += 0.01;
        let results = hits.results(&finder);
        let [along_u, along_v] = results.details.residuals[moved].value;
        assert!(
            results.details.residuals.len() == count && along_u.abs() < 2e-4 && (along_v - 0.01).abs() < 2e-4,
            "{along_u} {along_v}"
        );
        assert!(results.details.residuals[moved].error[1] > 0.02 / 12f32.sqrt());

        let fitted = results.candidates.fitted[0];
        let errors = [
            fitted.dxy_error,
            fitted.dz_error,
            fitted.phi_error,
            fitted.eta_error,
            fitted.pt_error / fitted.pt.powi(2),
        ];
        let covariance = results.details.covariances[0];
        assert!((0..5).all(|k| (covariance[k][k].sqrt() / errors[k] - 1.0).abs() < 1e-4));
        // A line that must still pass the hits starts further back if it is turned.
        assert!(covariance[0][2] < 0.0 && covariance[1][3] < 0.0);
    }
}
