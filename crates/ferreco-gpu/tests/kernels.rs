//! The launcher, its building blocks and the portable mathematics, on the device that `Gpu::for_tests` finds.

#![cfg(any(feature = "cuda", feature = "vulkan"))]

use ferreco_core::math::{asin, asinh, atan2, exp, fmadd, ln, sin_cos, wrap_angle};
use ferreco_core::prelude::*;
use ferreco_gpu::{Error, Gpu, Grid, Result, Stream, launch, row_of, union_find};

fn run(gpu: &Gpu, events: usize, batch: impl FnMut(&Stream, std::ops::Range<usize>) -> Result<()>) -> Result<()> {
    // SAFETY: each test sizes its buffers for its kernels.
    unsafe { gpu.run(events, batch) }
}

fn on_device<R>(work: impl Fn(&Stream) -> Result<R>) -> R {
    let mut result = None;
    run(&Gpu::for_tests(), 1, |stream, _| work(stream).map(|value| result = Some(value))).unwrap();
    result.unwrap()
}

fn scrambled(count: u32) -> impl Iterator<Item = u32> {
    (1..=count).map(|n| (n.wrapping_mul(0x9e37_79b9) ^ (n >> 3)).wrapping_mul(0x85eb_ca6b).rotate_left(13))
}

const RESULTS: usize = 16;

#[rule]
fn calculate(a: f32, b: f32, c: f32, out: &mut [f32]) {
    let (sine, cosine) = sin_cos(a);
    let (wide_a, wide_b) = (a as f64, b as f64);
    let wide_sum = wide_a / 3.0f64 + wide_b;
    out[0] = a * b + c;
    out[1] = fmadd(a, b, c);
    out[2] = a / b;
    out[3] = 1.0f32 / a.abs().sqrt();
    out[4] = ((a + b) - a) - b;
    out[5] = exp(10.0f32 * a);
    out[6] = ln(a.abs());
    out[7] = atan2(a, b);
    out[8] = asin(0.25f32 * a);
    out[9] = asinh(a);
    out[10] = sine;
    out[11] = cosine;
    out[12] = wrap_angle(3.0f32 * a);
    out[13] = ((wide_sum - wide_b) * 3.0f64 - wide_a) as f32;
    out[14] = (wide_sum.abs().sqrt() * wide_sum.abs().sqrt() - wide_sum.abs()) as f32;
    out[15] = a / 3.0f32;
}

#[cube]
fn calculate_all(inputs: &[f32], out: &mut [f32]) {
    let i = ABSOLUTE_POS;
    calculate(inputs[i], inputs[i + 1], inputs[i + 2], &mut out[i * RESULTS..(i + 1) * RESULTS]);
}

#[test]
fn arithmetic_has_the_same_bits_as_on_the_cpu() {
    let inputs: Vec<_> = scrambled(10_002).map(|n| (n as f64 / 2f64.powi(29) - 4.0) as f32).collect();
    let got = on_device(|stream| {
        let out = stream.empty::<f32>(10_000 * RESULTS)?;
        launch!(stream, Grid::threads(10_000), calculate_all(stream.upload(&inputs)?, out))?;
        stream.read(&out)
    });
    for (abc, got) in inputs.windows(3).zip(got.as_chunks::<RESULTS>().0) {
        let mut want = [0.0; RESULTS];
        calculate(abc[0], abc[1], abc[2], &mut want);
        assert_eq!(got.map(f32::to_bits), want.map(f32::to_bits), "{abc:?}");
    }
}

#[rule(device)]
#[derive(Debug, PartialEq)]
struct Parcel {
    weight: f64,
    count: i32,
    fragile: bool,
}

#[rule(device)]
struct Depot<'a> {
    parcels: Records<'a, Parcel>,
    shelves: &'a [u8],
    extra: Parcel,
}

#[rule]
fn repack(depot: &Depot<'_>, index: usize, out: &mut RecordsMut<'_, Parcel>) {
    let parcel = depot.parcels.get(depot.parcels.count() - 1 - index);
    let count = parcel.count - depot.shelves[index] as i32;
    out.set(index, Parcel { weight: parcel.weight + depot.extra.weight, count, fragile: !parcel.fragile });
}

#[cube]
fn repack_all(depot: &Depot<'_>, out: &mut RecordsMut<'_, Parcel>) {
    repack(depot, ABSOLUTE_POS, out);
}

#[test]
fn records_and_views_reach_a_kernel_and_come_back() {
    let parcel = |weight, count, fragile| Parcel { weight, count, fragile };
    let parcels = [parcel(0.1, 3, true), parcel(1e300, -4, false)];
    let depot = Depot { parcels: Records(&parcels), shelves: &[200, 1], extra: parcel(0.2, 0, false) };
    let got = on_device(|stream| {
        let out = stream.empty::<Parcel>(2)?;
        launch!(stream, Grid::threads(2), repack_all(stream.upload(depot)?, out))?;
        stream.read(&out)
    });
    assert_eq!(got, [parcel(1e300, -204, true), parcel(0.1 + 0.2, 2, false)]);
}

#[test]
fn scans_sorts_and_groups_agree_with_the_standard_library() {
    for count in [0, 1, 2048, 3839, 3840, 300_000] {
        let keys: Vec<_> = scrambled(count).map(|key| key % 1100).collect();
        let [offsets, order, row_starts, rows] = on_device(|stream| {
            let wide_keys = stream.upload(Vec::from_iter(keys.iter().map(|&key| u64::from(key))))?;
            let keys = stream.upload(&keys)?;
            let groups = stream.group(&keys, 1000)?;
            let results = [stream.scan(&keys)?, stream.sort(&wide_keys, 10)?, groups.offsets, groups.items];
            Ok(results.map(|result| stream.read(&result).unwrap()))
        });
        assert!(offsets[0] == 0 && offsets.windows(2).map(|pair| pair[1] - pair[0]).eq(keys.iter().copied()));
        let sorted_by = |key: fn(u32) -> u32| {
            let mut order = Vec::from_iter(0..count);
            order.sort_by_key(|&item| key(keys[item as usize]));
            order
        };
        assert!(order == sorted_by(|key| key % 1024) && rows == sorted_by(|key| key.min(1000)));
        let start = |row| rows.partition_point(|&item| keys[item as usize] < row) as u32;
        assert!(row_starts.into_iter().eq((0..=1000).map(start)));
    }
}

#[test]
fn rows_are_sorted_by_keys_that_fill_the_rest_of_64_bits() {
    let rows = Vec::from_iter(scrambled(5000).map(|row| row % 9));
    let keys = Vec::from_iter(scrambled(5000).map(|key| u64::from(key % 700).wrapping_mul(0x9e37_79b9_7f4a_7c15)));
    let items = on_device(|stream| {
        stream.read(&stream.group_sorted(&stream.upload(&rows)?, 7, &stream.upload(&keys)?, 61)?.items)
    });
    let mut order = Vec::from_iter(0..5000);
    order.sort_by_key(|&item| (rows[item as usize].min(7), keys[item as usize] % (1 << 61)));
    assert!(items == order);
}

#[test]
fn a_total_that_passes_32_bits_does_not_fit() {
    for step in [1, 20, 300, 5000] {
        let mut counts = vec![0u32; 20_000];
        counts.iter_mut().step_by(step).take(4).for_each(|count| *count = 1 << 30);
        let outcome = run(&Gpu::for_tests(), 1, |stream, _| stream.count("many", &stream.upload(&counts)?).map(drop));
        assert!(matches!(outcome, Err(Error::OutOfMemory)), "{step}");
    }
}

#[test]
fn rows_of_any_length_are_summed_in_their_order() {
    let sizes = [0, 3, 1021, 0, 1024, 7000, 0].into_iter().chain(scrambled(900).map(|size| size % 4)).chain([0]);
    let mut offsets = vec![0u32];
    sizes.for_each(|size| offsets.push(offsets[offsets.len() - 1] + size));
    let items = offsets[offsets.len() - 1];
    let terms = Vec::from_iter(scrambled(2 * items).map(|n| 1.0 / f64::from(n as i32)));
    let sums = on_device(|stream| {
        let rows = (offsets.len() - 1).into();
        stream.read(&stream.sum_rows(rows, &stream.upload(&offsets)?, &stream.upload(&terms)?, 2)?)
    });
    let in_order = |terms: &[f64]| terms.iter().fold(0.0, |sum, term| sum + term);
    let of_list =
        |list: &[f64]| Vec::from_iter(offsets.windows(2).map(|row| in_order(&list[row[0] as usize..row[1] as usize])));
    assert!(sums.into_iter().eq(terms.chunks(items as usize).flat_map(of_list)));
}

#[cube]
fn add_one(counts: &mut [u32]) {
    counts[ABSOLUTE_POS] += 1u32;
}

#[test]
fn buffers_of_zeros_stay_apart_in_every_batch() {
    let gpu = Gpu::for_tests();
    for size in [100, 100, 3000, 10] {
        let batch = |stream: &Stream, _| {
            for len in [size, 1, 2 * size + 1] {
                let (counts, parcels) = (stream.zeros::<u32>(len)?, stream.zeros::<Parcel>(len)?);
                launch!(stream, Grid::threads(len), add_one(counts))?;
                assert_eq!(stream.read(&counts)?, vec![1; len]);
                assert_eq!(stream.read(&parcels)?, vec![Parcel { weight: 0.0, count: 0, fragile: false }; len]);
            }
            Ok(())
        };
        run(&gpu, 1, batch).unwrap();
    }
}

#[test]
fn a_batch_that_overflows_is_run_again() {
    let gpu = Gpu::for_tests();
    let attempts = [10, 20, 5000, 4000].map(|count: usize| {
        let (flags, mut chosen, mut attempts) = (Vec::from_iter((0..2 * count as u32).map(|n| n % 2)), Vec::new(), 0);
        let batch = |stream: &Stream, _| {
            attempts += 1;
            let selected = stream.select("odd", &stream.upload(&flags)?)?;
            stream.downloads()?.add(&selected, &mut chosen).finish()
        };
        run(&gpu, 1, batch).unwrap();
        assert!(chosen.into_iter().eq((1..2 * count as u32).step_by(2)));
        attempts
    });
    assert_eq!(attempts, [1, 1, 2, 1]);
}

#[test]
fn a_batch_that_does_not_fit_is_run_in_parts() {
    let (gpu, mut parts) = (Gpu::for_tests(), Vec::new());
    let batch = |stream: &Stream, events: std::ops::Range<usize>| {
        stream.empty::<u32>(if events.len() > 3 { usize::MAX } else { 1 }).map(|_| parts.push(events))
    };
    run(&gpu, 10, batch).unwrap();
    assert!(parts.into_iter().flatten().eq(0..10));
    assert!(matches!(run(&gpu, 1, |stream, _| stream.empty::<u32>(usize::MAX).map(drop)), Err(Error::OutOfMemory)));
}

#[test]
fn capacities_follow_the_number_of_events() {
    let (gpu, mut attempts) = (Gpu::for_tests(), 0);
    for events in [1, 50, 2] {
        let batch = |stream: &Stream, part: std::ops::Range<usize>| {
            attempts += 1;
            let (_, total) = stream.count("ones", &stream.filled(1000 * part.len(), 1)?)?;
            assert!(total.bound() < 1400 * part.len());
            stream.downloads().map(|downloads| assert_eq!(downloads.value(total), 1000 * part.len()))
        };
        run(&gpu, events, batch).unwrap();
    }
    assert_eq!(attempts, 3);
}

#[test]
#[ignore = "needs a small card to itself, such as the stand-in with STANDIN_MEGABYTES=1"]
fn many_threads_share_a_card_that_some_events_nearly_fill() {
    let gpu = Gpu::for_tests();
    // In words. A share is three eighths of so small a card.
    let sizes = [1, 18, 2, 2, 7, 20, 1, 3].map(|eighths| gpu.batch_bytes() / 32 * eighths);
    let work = |thread: u32| {
        let mut found = Vec::new();
        let batch = |stream: &Stream, part: std::ops::Range<usize>| {
            let filled = part.map(|event| stream.filled(sizes[event], 10 * thread + event as u32));
            let buffers = filled.collect::<Result<Vec<_>>>()?;
            for buffer in &buffers {
                found.extend(stream.read(&buffer.slice(buffer.count().bound() - 1, 1))?);
            }
            Ok(())
        };
        run(&gpu, sizes.len(), batch).unwrap();
        assert!(found.into_iter().eq((10 * thread..).take(sizes.len())));
        let too_large = run(&gpu, 1, |stream, _| stream.empty::<u32>(gpu.batch_bytes() / 32 * 22).map(drop));
        assert!(matches!(too_large, Err(Error::OutOfMemory)));
    };
    std::thread::scope(|scope| (0..12).for_each(|thread| drop(scope.spawn(move || work(thread)))));
}

#[cube]
fn find_rows(offsets: &[u32], rows: &mut [u32]) {
    rows[ABSOLUTE_POS] = row_of(offsets, ABSOLUTE_POS) as u32;
}

#[cube]
fn join_pairs(ends: &[u32], parents: &mut [Atomic<u32>]) {
    union_find::join(parents, ends[2 * ABSOLUTE_POS], ends[2 * ABSOLUTE_POS + 1]);
}

#[cube]
fn name_sets(parents: &mut [Atomic<u32>], names: &mut [u32]) {
    names[ABSOLUTE_POS] = union_find::find(parents, ABSOLUTE_POS as u32);
}

#[test]
fn an_item_is_found_in_its_row_past_empty_ones() {
    let rows = on_device(|stream| {
        let offsets = stream.upload(&[0u32, 0, 2, 2, 2, 3, 5, 5][..])?;
        let rows = stream.empty::<u32>(5)?;
        launch!(stream, Grid::threads(5), find_rows(offsets, rows))?;
        stream.read(&rows)
    });
    assert_eq!(rows, [1, 1, 4, 5, 5]);
}

#[test]
fn a_set_is_named_by_its_least_member() {
    let names = on_device(|stream| {
        let ends = stream.upload(&[5u32, 4, 4, 3, 0, 2, 5, 1][..])?;
        let (parents, names) = (union_find::singletons(stream, 6)?, stream.empty::<u32>(6)?);
        launch!(stream, Grid::threads(4), join_pairs(ends, parents))?;
        launch!(stream, Grid::threads(6), name_sets(parents, names))?;
        stream.read(&names)
    });
    assert_eq!(names, [0, 1, 0, 1, 1, 1]);
}
