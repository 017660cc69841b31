"""The cost of calling through Python and C, and memory over a long run. These need the package and the C library."""

import ctypes
import resource
import statistics
import time
import tomllib
import warnings
from collections.abc import Callable, Iterator
from typing import Any

import awkward as ak
import c_interface
import ferreco
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from workloads import Bench, Workload

CLASSES = {"topo": ferreco.Topo, "pf": ferreco.Pf, "tracks": ferreco.Tracks}


def configuration(bench: Bench, workload: Workload) -> str:
    bench.output(*workload.call(), "--events", "..1", "-o", bench.folder / "one.parquet", "--force")
    return str(pq.read_schema(bench.folder / "one.parquet").metadata[b"ferreco.config"].decode())


def algorithm(bench: Bench, workload: Workload, **options: Any) -> ferreco.Algorithm:
    return CLASSES[workload.kind](
        workload.geometry, threads=1, **options, **tomllib.loads(configuration(bench, workload))
    )


def columns_read(bench: Bench, workload: Workload) -> list[str]:
    return algorithm(bench, workload)._wanted(tuple(pq.read_schema(workload.events).names))


def median_ms(bench: Bench, work: Callable[[], object]) -> float:
    def median() -> float:
        times: list[float] = []
        while len(times) < 5 or sum(times) < 0.5:
            start = time.perf_counter()
            work()
            times.append(time.perf_counter() - start)
        return 1e3 * statistics.median(times)

    return min(median() for _ in range(bench.repeats))


def calls(bench: Bench, workload: Workload) -> list[float]:
    """Milliseconds for each event: Python on all events at once, Python on one at a time, and C on one at a time."""
    warnings.filterwarnings("ignore", ".* truncated by the work limits")
    run, table = algorithm(bench, workload), pq.read_table(workload.events, columns=columns_read(bench, workload))
    lists = [name for name in table.column_names if pa.types.is_list(table[name].type)]
    events = [{name: table[name][row].values for name in lists} for row in range(len(table))]
    as_numpy = [
        {name: ak.from_arrow(a) if a.type.num_fields else a.to_numpy(False) for name, a in e.items()} for e in events
    ]
    as_c = [c_interface.columns(event) for event in events]
    workspace, arrays = (
        c_interface.Workspace(workload.kind, workload.geometry, configuration(bench, workload)),
        ak.from_arrow(table),
    )

    def in_python() -> None:
        for event in as_numpy:
            run(event)

    def in_c() -> None:
        for columns, count, _ in as_c:
            c_interface.check(c_interface.library.ferreco_reconstruct(workspace.handle, ctypes.byref(columns), count))

    return [median_ms(bench, work) / len(table) for work in (lambda: run(arrays), in_python, in_c)]


def resident_megabytes() -> float:
    with open("/proc/self/statm") as file:  # noqa: PTH123
        return int(file.read().split()[1]) * resource.getpagesize() / 1e6


def soak(bench: Bench, workloads: list[Workload], total: int) -> Iterator[tuple[int, float]]:
    """Events done and resident megabytes, for calls on a few events of any kind, with some empty and some bad."""
    rng, sources = np.random.default_rng(bench.seed), []
    for workload in workloads:
        table = pq.read_table(workload.events, columns=columns_read(bench, workload))
        empty = pa.table({name: [[]] for name in table.column_names}, table.schema)
        bad = table[:1].set_column(0, table.field(0), pa.array([[None]], table.field(0).type))
        sources.append((algorithm(bench, workload, skip_bad_events=True), pa.concat_tables([table, empty, bad])))
    warnings.filterwarnings("ignore", ".* skipped as bad")
    done = 0
    for report_at in range(total // 5, total + 1, total // 5):
        while done < report_at:
            run, table = sources[rng.integers(len(sources))]
            done += len(run(table.take(rng.integers(len(table), size=rng.integers(1, 20)))))
        yield done, resident_megabytes()
