//! The indices and the cheap tests find just what trying every pair does, and nothing else changes the result.

use ferreco_core::simd::levels;

use super::*;
use crate::cms::pixel_matching::pixel_segment::pixel_segment;
use crate::cms::pixel_matching::rules::{inner_segment, might_agree, seed_agrees};
use crate::cms::point::{Five, point};
use crate::cms::quintuplets::radii::{continuation, end_bit, might_curve_alike, radii_agree};
use crate::geometry::in_barrel;
use crate::geometry::plane::xy;
use crate::mini_doublets::{Hit, MiniDoublet, mini_doublet_cost};
use crate::objects::EventObjects;
use crate::segments::{OuterEnd, can_reach, outer_end, segment_cost};
use crate::triplets::{is_straight, rz, triplet_cost};

static CROWD: LazyLock<Sample> = LazyLock::new(|| Sample::crowd(150));

fn objects(finder: &Finder) -> EventObjects {
    let mut work = Workspace::default();
    assert_eq!(CROWD.try_in(finder, level(), &mut work).unwrap().counts[0].limited, 0);
    work.objects
}

/// The indices of the pairs that pass, in order.
fn passing<T: Copy>(all: &[T], passes: impl Fn(T, T) -> bool) -> Vec<(u32, u32)> {
    let pairs = (0..all.len()).flat_map(|a| (0..all.len()).map(move |b| (a, b)));
    pairs.filter(|&(a, b)| passes(all[a], all[b])).map(|(a, b)| (a as u32, b as u32)).collect()
}

#[test]
fn the_shared_stages_miss_no_pair() {
    let finder = finder(config());
    let EventObjects { mini_doublets, segments, triplets, .. } = objects(&finder);
    let cuts = finder.detector.cuts;
    let hit = |(&id, index): (&u32, u32)| {
        let [x, y, z] = CROWD.columns().hits.at(index as usize);
        (TRACKER.find_sensor(id).unwrap(), Hit { x, y, z, index })
    };
    let hits: Vec<_> = CROWD.ids.iter().zip(0..).map(hit).collect();
    let mut found: Vec<_> = mini_doublets.all.iter().map(|md| (md.anchor, md.partner)).collect();
    found.sort_unstable();
    let is_doublet = |(sensor, anchor): (u32, Hit), (other, partner)| {
        sensor % 2 == 0
            && other == sensor + 1
            && mini_doublet_cost(anchor, partner, TRACKER.modules[sensor as usize / 2], cuts) >= 0.0
    };
    assert_eq!(found, passing(&hits, is_doublet));

    let is_segment = |inner: MiniDoublet, outer: MiniDoublet| {
        let module = TRACKER.modules[inner.module as usize];
        let no_wedge = OuterEnd { opening: 1e3, ..outer_end(outer, cuts) };
        TRACKER.connections[inner.module as usize].contains(&outer.module)
            && can_reach(inner, no_wedge, cuts)
            && segment_cost(inner, outer, module.gap, module.scattering, cuts) >= 0.0
    };
    assert!(segments.all.iter().map(|own| (own.inner, own.outer)).eq(passing(&mini_doublets.all, is_segment)));

    let expected = passing(&segments.all, |inner, outer| {
        let [a, b, c] = [inner.inner, inner.outer, outer.outer].map(|index| mini_doublets.all[index as usize]);
        inner.outer == outer.inner
            && is_straight(rz(a), rz(b), rz(c), cuts)
            && triplet_cost(a, b, c, inner, cuts) >= 0.0
    });
    assert!(expected.len() > 500 && triplets.all.iter().map(|own| (own.inner, own.outer)).eq(expected));
}

#[test]
fn the_cheap_tests_of_the_cms_stages_are_wider_than_their_rules() {
    let finder = finder(config());
    let EventObjects { mini_doublets, segments, triplets, seeds, .. } = objects(&finder);
    let cuts = finder.detector.cuts;
    let at = |index: u32| mini_doublets.all[index as usize];
    let mut agreeing = [0, 0];
    for (seed, cd) in seeds.all.iter().flat_map(|seed| segments.all.iter().map(move |cd| (*seed, *cd))) {
        let pls = pixel_segment(seed, xy(0.0, 0.0), 0.0, cuts);
        let c = at(cd.inner);
        let d = at(cd.outer);
        if seed_agrees(pls, c, d, cd, cuts) {
            assert!(might_agree(pls, inner_segment(c, d), c.pitch, in_barrel(c.code), cuts));
            agreeing[0] += 1;
        }
    }
    for (inner, outer) in passing(&triplets.all, |inner, outer| inner.last == outer.first) {
        let (inner, outer) = (triplets.all[inner as usize], triplets.all[outer as usize]);
        let five = [inner.first, inner.middle, inner.last, outer.middle, outer.last].map(at);
        let [a, b, c, d, e] = five.map(|own| point(own, own.position(), TRACKER.modules[own.module as usize]));
        if radii_agree(Five { a, b, c, d, e }, inner, cuts) {
            assert!(might_curve_alike(inner, b.position(), c.position(), continuation(five[3], end_bit(e.code)), cuts));
            agreeing[1] += 1;
        }
    }
    assert!(agreeing.iter().all(|&count| count > 100), "{agreeing:?}");
}

#[test]
fn vector_width_and_earlier_events_change_nothing() {
    let tight = Limits {
        md_per_module: 4,
        ls_per_module: 6,
        t3_per_module: Some(6),
        t5_per_module: 3,
        per_seed: 2,
        per_parent: 3,
        rivals: 2,
        ..Limits::default()
    };
    for limits in [Limits::default(), tight] {
        let finder = finder(Config { limits, ..config() });
        let small = Sample::crowd(5);
        let mut refused = Sample::crowd(5);
        let mut work = Workspace::default();
        *refused.ids.last_mut().unwrap() = u32::MAX;
        let expected = [CROWD.run(&finder), small.run(&finder)];
        assert_eq!(expected[0].counts[0].limited > 0, limits == tight);
        for (_, level) in levels() {
            assert!(refused.try_in(&finder, level, &mut work).is_err());
            assert!([&*CROWD, &small].map(|sample| sample.try_in(&finder, level, &mut work).unwrap()) == expected);
        }
    }
}

#[test]
fn the_order_of_the_sensors_in_the_input_changes_only_the_names_of_the_hits() {
    let finder = finder(config());
    let mut order = Vec::from_iter(0..CROWD.ids.len());
    order.sort_by_key(|&hit| !CROWD.ids[hit]);
    let hits = CROWD.hits.each_ref().map(|column| order.iter().map(|&hit| column[hit]).collect());
    let grouped = Sample { hits, ids: order.iter().map(|&hit| CROWD.ids[hit]).collect(), ..CROWD.clone() };
    let mut candidates = grouped.run(&finder).candidates;
    candidates.hits.values.iter_mut().for_each(|hit| *hit = order[*hit as usize] as i32);
    assert!(candidates.seeds.len() > 100 && candidates == CROWD.run(&finder).candidates);
}

#[test]
fn keeping_objects_changes_no_track() {
    for selection in [Selection::Cms, Selection::Fit] {
        let tracks = |keep: &[Keep]| CROWD.run(&finder(Config { selection, keep: keep.into(), ..config() })).candidates;
        assert!(tracks(&[]) == tracks(&Keep::ALL));
    }
}
