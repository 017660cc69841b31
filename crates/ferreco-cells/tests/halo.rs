//! The links from the fragments of a shower to its core.

use ferreco_cells::{Hit, neighbours_of_hits, with_halos};

fn hit(x: f32, step: u16) -> Hit {
    Hit { position: [x, 0.0, 2005.0 + 9.9 * f32::from(step)], distance: 10.0, detector: 0, layer: None }
}

/// A column of hits, each in its own step of depth.
fn core(x: f32, length: u16) -> impl Iterator<Item = Hit> {
    (0..length).map(move |step| hit(x, step))
}

/// The neighbours of the last hit.
fn of_last(hits: impl Iterator<Item = Hit>) -> Vec<u32> {
    let hits = Vec::from_iter(hits);
    with_halos(&hits, neighbours_of_hits(&hits, 0.0).unwrap()).unwrap()[hits.len() - 1].to_vec()
}

#[test]
fn a_longer_core_reaches_further() {
    let is_linked = |length, x| of_last(core(0.0, length).chain([hit(x, 2)])) == [2];
    assert_eq!([is_linked(6, 11.0), is_linked(8, 29.0), is_linked(8, 31.0)], [false, true, false]);
    assert_eq!([is_linked(20, 59.0), is_linked(20, 61.0)], [true, false]);
}

#[test]
fn a_fragment_between_two_cores_joins_only_the_nearer() {
    let cores = || core(0.0, 12).chain(core(50.0, 12));
    assert_eq!(of_last(cores().chain([hit(20.0, 3)])), [3]);
    assert_eq!(of_last(cores().chain([hit(30.0, 3)])), [15]);
    assert_eq!(of_last(cores()), [22]);
}

#[test]
fn a_track_takes_no_shower() {
    let beside =
        |count: u16| of_last(core(0.0, 12).chain((0..count).rev().map(|index| hit(20.0 + f32::from(index), 3))));
    assert_eq!([beside(3), beside(4)], [vec![3, 12, 13], vec![12, 13, 14]]);
}
