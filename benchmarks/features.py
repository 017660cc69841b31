"""The features beyond a plain run, each on small events, on usual ones, and on ones ten times as large."""

import dataclasses
from collections.abc import Iterator

import pyarrow.parquet as pq
from workloads import Argument, Bench, Workload

SIZES = "small", "usual", "ten times"
#: For each size, the pile-up or the number of particles, and then the number of events.
TRACKER = dict(zip(SIZES, [(0, 200), (200, 8), (2000, 1)], strict=True))
CALORIMETER = dict(zip(SIZES, [(1, 1000), (20, 100), (200, 10)], strict=True))


def with_options(workload: Workload, name: str, *options: str) -> Workload:
    return dataclasses.replace(workload, name=name, options=(*workload.options, *options))


def result_of(bench: Bench, workload: Workload) -> str:
    path = workload.events.with_name(f"{workload.kind}.parquet")
    bench.output(*workload.call(), "-o", path, "--force")
    return str(path)


def from_hits(bench: Bench, size: str) -> Workload:
    # By default, events as dense as the largest are refused.
    limit = "limits.hit_pairs_per_event=1000000000"
    return with_options(bench.simulated("tracks", *TRACKER[size], "--pixels"), "tracks from hits", "--set", limit)


def showers(bench: Bench, kind: str, size: str) -> Workload:
    particles, count = CALORIMETER[size]
    shot = bench.simulated(kind, None, count, "--gun", str(particles))
    return with_options(shot, f"{kind}, showers", "--collections", "CaloHits")


def calibrate(bench: Bench, workload: Workload) -> list[Argument]:
    return ["calibrate", *workload.call(), "-o", bench.folder / "calibration", "--force"]


def tracker_runs(bench: Bench, size: str) -> Iterator[Workload]:
    plain = from_hits(bench, size)
    yield plain
    yield with_options(plain, "with vertices", "--keep", "vertices")
    details = "--keep", "covariance,last_state,residuals", "--set", "target_radius=110", "--set", "target_z=260"
    yield with_options(plain, "with every detail", *details)
    table, found = pq.read_table(plain.events), pq.read_table(result_of(bench, plain))
    listed = plain.events.with_name("listed.parquet")
    pq.write_table(table.append_column("track_hits", found["hits"]), listed)
    yield dataclasses.replace(plain, name="fit of given tracks", events=listed)


def calorimeter_runs(bench: Bench, size: str) -> Iterator[Workload]:
    for kind in ("topo", "pf"):
        plain = showers(bench, kind, size)
        yield plain
        alone = with_options(plain, f"{kind}, no cell table", "--set", "hits.noise=0.03", "--energy-unit", "GeV")
        yield dataclasses.replace(alone, geometry=None)
    yield with_options(plain, "pf, with moments", "--keep", "moments")
    bench.output(*calibrate(bench, showers(bench, "pf", "small")))
    yield with_options(plain, "pf, calibrated", "--calibration", str(bench.folder / "calibration"))
    noise = "--set", "hits.added_noise.seed=1", "--set", "hits.added_noise.threshold=3"
    yield with_options(plain, "pf, added noise", *noise)


def commands(bench: Bench, size: str) -> Iterator[tuple[str, Workload, list[Argument]]]:
    """The commands that work on a result, or derive something from many events."""
    tracks = with_options(from_hits(bench, size), "", "--keep", "vertices")
    yield "score of tracks and vertices", tracks, ["score", tracks.events, result_of(bench, tracks)]
    clusters = showers(bench, "topo", size)
    yield "score of clusters", clusters, ["score", clusters.events, result_of(bench, clusters), *clusters.detector()]
    training = bench.simulated("topo", None, 300 * 10 ** SIZES.index(size), "--gun", "1")
    yield "calibrate", training, calibrate(bench, with_options(training, "", "--collections", "CaloHits"))
