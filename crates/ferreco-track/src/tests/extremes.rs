//! Events that are empty, dense, degenerate or wrong, under both selections.

use super::*;
use crate::hits::MOST_HITS_ON_A_SENSOR;

fn both_selections() -> [Finder; 2] {
    [Selection::Cms, Selection::Fit].map(|selection| finder(Config { selection, ..Config::default() }))
}

/// The hits of one track, each of them many times, spread over this width across the strips.
fn road(copies: u32, width: f32) -> Sample {
    let track = central();
    let mut sample = Sample::default();
    for (sensor, at) in track.crossings(&TRACKER) {
        for copy in 0..copies {
            let shift = width * ((copy as f32 * 0.618_034).fract() - 0.5);
            sample.hit(sensor, [at[0] as f32, at[1] as f32 + shift, at[2] as f32]);
        }
    }
    sample.seed(track, &QUAD)
}

#[test]
fn an_empty_event_has_a_row_of_zeros() {
    for finder in both_selections() {
        let results = Sample::default().run(&finder);
        assert_eq!(results.counts, [Counts::default()]);
        assert_eq!(results.candidates.kinds.offsets, [0, 0]);
        assert_eq!(results.by_layer, [[0; 4]; 10]);
    }
}

#[test]
fn dense_roads_stay_within_the_limits_and_say_so() {
    let limits = Limits { ls_per_module: 1024, t3_per_module: Some(1024), ..Limits::default() };
    for (selection, limits) in [(Selection::Cms, Limits { t5_per_module: 1024, ..limits }), (Selection::Fit, limits)] {
        let finder = finder(Config { selection, limits, ..Config::default() });
        for width in [0.0, 1.0] {
            let results = road(60, width).run(&finder);
            assert!(results.counts[0].limited > 0 && !results.chosen().is_empty());
            assert!(results.by_layer.iter().all(|&[md, ls, t3, t5]| md <= 512 && ls.max(t3).max(t5) <= 1024));
        }
    }
}

#[test]
fn of_too_many_mini_doublets_each_anchor_keeps_its_straightest() {
    let mut sample = Sample::default();
    [0.0, 0.011].into_iter().for_each(|y| sample.hit_at([24.0, y, 1.0]));
    [0.03, 0.01, -0.005, 0.02].into_iter().for_each(|y| sample.hit_at([24.25, y, 1.0]));
    let kept = |md_per_module, per_parent| {
        let limits = Limits { md_per_module, per_parent, ..Limits::default() };
        let results = sample.run(&finder(Config { limits, ..config() }));
        (results.kept[Keep::Md as usize].hits.clone(), results.counts[0].limited)
    };
    assert_eq!((kept(8, 4).0.len(), kept(8, 4).1), (16, 0));
    assert_eq!(kept(5, 4), (vec![0, 3, 0, 4, 1, 3, 1, 5], 2));
    assert_eq!(kept(1, 4), (vec![0, 4, 1, 3], 2));
    assert_eq!(kept(8, 1), kept(1, 4));
}

#[test]
fn of_identical_seeds_one_is_left() {
    let track = central();
    let same_hits = (0..3000).fold(Sample::default().track(track), |sample, _| sample.seed(track, &QUAD));
    let own_hits = (0..3000).fold(Sample::default().track(track), |sample, n| sample.seed(track, &quad(n)));
    for finder in both_selections() {
        assert_eq!(same_hits.run(&finder).chosen().len(), 1);
    }
    let results = own_hits.run(&finder(config()));
    assert_eq!((results.chosen().len(), results.counts[0].pt5), (1, 2 * 256));
    assert!(results.counts[0].limited >= 3000 - 256);
}

#[test]
fn absurd_but_finite_seeds_give_a_result() {
    let values = [0.0, 1e-42, -1e-6, 1e4];
    let ordinary = road(1, 0.0);
    for finder in both_selections() {
        for (column, value) in (0..13).flat_map(|column| values.map(|value| (column, value))) {
            let mut sample = ordinary.clone();
            sample.seeds[column].fill(value);
            let fitted = sample.run(&finder).candidates.fitted;
            assert!(!format!("{fitted:?}").contains("NaN"), "column {column} at {value}: {fitted:?}");
        }
    }
}

#[test]
fn bad_input_is_refused_by_column_and_value() {
    type Spoil<'a> = &'a dyn Fn(&mut Sample);
    let finder = finder(config());
    let refusal = |spoil: Spoil| {
        let mut sample = road(1, 0.0);
        spoil(&mut sample);
        sample.try_in(&finder, level(), &mut Workspace::default()).unwrap_err().to_string()
    };
    let crowd = |sample: &mut Sample| (0..=MOST_HITS_ON_A_SENSOR).for_each(|_| sample.hit(0, [24.0, 0.0, -95.0]));
    let cases: [(Spoil, &str); 13] = [
        (&|sample| sample.ids[3] = 999_999, "`ph2_detId`: entry 3 is 999999, which is not a sensor"),
        (&|sample| sample.hits[1][2] = f32::NAN, "`ph2_y`: entry 2 is NaN"),
        (&|sample| sample.hits[2][0] = 1e30, "`ph2_z`: entry 0 is 1000000000000000000000000000000"),
        (&|sample| sample.hits[0].truncate(5), "`ph2_x`: has 5 entries, but `ph2_detId` has 12"),
        (&|sample| sample.seeds[4][0] = f32::INFINITY, "`see_dz`: entry 0 is inf"),
        (&|sample| sample.charges.clear(), "`see_q`: has 0 entries, but `see_px` has 1"),
        (
            &|sample| sample.seed_hits.values[1] = -1,
            "`see_hitIdx`: seed 0 has hit -1, which is not the index of a pixel",
        ),
        (
            &|sample| (sample.seed_hits.values[3], sample.hit_types.values[3]) = (12, 4),
            "hit 12, which is not the index of an outer",
        ),
        (&|sample| sample.beam_spot = Some([0.0, f32::NAN, 0.0]), "`bsp_y`"),
        (&|sample| sample.hits[0][2] += 1.1, "`ph2_detId`: entry 2 is"),
        (&|sample| sample.hits[2][11] += 20.0, "far from its hit"),
        (&|sample| sample.ids.swap(0, 11), "`ph2_detId`: entry 0 is"),
        (&crowd, "`ph2_detId`: has 8193 hits on sensor 0, over the limit of 8192"),
    ];
    for (spoil, expected) in cases {
        assert!(refusal(spoil).contains(expected), "{}", refusal(spoil));
    }
}

#[test]
fn a_slit_without_bounds_picks_no_hit_of_another_sensor() {
    let sample = road(3, 0.01);
    let mut unbounded = finder(config());
    unbounded.slits.iter_mut().for_each(|slit| slit.half_width = f32::INFINITY);
    assert!(sample.run(&unbounded) == sample.run(&finder(config())));
}

#[test]
fn an_event_over_either_limit_is_refused_with_the_key_that_lifts_it() {
    // Six modules with three hits on each sensor hold 54 pairs.
    let sample = road(3, 0.01).seed(particle(2.0, 1.0, 1.0), &quad(1));
    for selection in [Selection::Cms, Selection::Fit] {
        let refusal = |hit_pairs_per_event, seeds_per_event| {
            let limits = Limits { hit_pairs_per_event, seeds_per_event, ..Limits::default() };
            let finder = finder(Config { selection, limits, ..Config::default() });
            sample.try_in(&finder, level(), &mut Workspace::default()).err().map(|fault| fault.to_string())
        };
        assert_eq!(refusal(54, 2), None);
        assert!(refusal(53, 2).unwrap().contains("limits.hit_pairs_per_event = 54"));
        assert!(refusal(54, 1).unwrap().contains("limits.seeds_per_event = 2"));
    }
}

#[test]
fn of_equal_seeds_the_earlier_wins_however_many_there_are() {
    let track = central();
    let other = particle(2.0, 1.0, 2.0);
    let others = (0..65_535).fold(Sample::default().track(track), |sample, _| sample.seed(other, &quad(1)));
    let results = others.seed(track, &QUAD).seed(track, &QUAD).run(&finder(Config::default()));
    assert_eq!(results.chosen()[0], (Kind::Pt5, 65_535));
}

#[test]
#[should_panic(expected = "checked for another finder")]
fn an_event_that_was_checked_for_another_finder_is_not_run() {
    let sample = Sample::default();
    let [own, other] = both_selections();
    let event = Event::new(sample.columns(), other.config()).unwrap();
    _ = Workspace::default().run(level(), &own, &event, &mut Results::default(), &mut StageClock::default());
}
