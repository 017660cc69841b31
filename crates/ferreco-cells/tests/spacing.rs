//! The spacing that hits show.

use ferreco_cells::{Hit, neighbours_in_layers, spacings_of_hits};

/// A square of hits in a layer across the beam. Layers are 4 mm apart.
fn square(side: u16, spacing: f32, layer: u16) -> impl Iterator<Item = Hit> {
    (0..side * side).map(move |index| {
        let position =
            [f32::from(index % side) * spacing, f32::from(index / side) * spacing, 3000.0 + 4.0 * f32::from(layer)];
        Hit { position, distance: 1.5 * spacing, detector: 0, layer: Some(layer) }
    })
}

#[test]
fn each_layer_has_its_own_spacing_or_that_of_the_nearest() {
    let hits = Vec::from_iter(
        square(5, 10.0, 0).chain(square(1, 10.0, 1)).chain(square(3, 25.0, 9)).chain(square(2, 75.0, 8)),
    );
    assert_eq!(spacings_of_hits(&hits), [&[Some(10.0); 26][..], &[Some(25.0); 13]].concat());
}

#[test]
fn layers_that_are_closer_than_cells_do_not_give_the_spacing() {
    let hits = (0..5).flat_map(|layer| square(3, 10.0, layer)).map(|hit| Hit { layer: None, ..hit });
    assert_eq!(spacings_of_hits(&Vec::from_iter(hits)), [Some(10.0); 45]);
}

#[test]
fn a_track_shows_the_step_between_layers_and_lone_hits_show_nothing() {
    let track = (0..4).flat_map(|layer| square(1, 10.0, layer));
    let lone =
        [0.0, 130.0, 410.0, 950.0].map(|x| Hit { position: [x, 0.0, 4000.0], distance: 1.0, detector: 1, layer: None });
    assert_eq!(spacings_of_hits(&Vec::from_iter(track.chain(lone))), [[Some(4.0); 4], [None; 4]].concat());
}

#[test]
fn neighbours_in_layers_do_not_leave_them() {
    let links = neighbours_in_layers(&Vec::from_iter(square(7, 10.0, 0).chain(square(7, 10.0, 1)))).unwrap();
    assert_eq!(links[24], [16, 17, 18, 23, 25, 30, 31, 32]);
    assert_eq!(links[49], [50, 56, 57]);
}
