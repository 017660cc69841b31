"""Measures ferreco and prints Markdown tables. scripts/benchmark builds what this needs, and calls it."""

import argparse
import math
import os
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path

import features
import interfaces
import pyarrow as pa
import pyarrow.parquet as pq
from workloads import VARIANTS, Bench, Rows, Workload, show

# A file of this many seconds of work makes start-up a small part; it has at least 200 events.
LONG_FILE_SECONDS = 1.5
SHORT_FILE_SECONDS = 0.3


class Tables:
    """Each method gives one table, its heading row first."""

    def __init__(self, bench: Bench, samples: Path | None) -> None:
        self.bench, self.full = bench, bench.full(samples)
        if samples:
            cases = bench.reference(samples)
            self.all = list(cases.values())
            self.small = [cases[name] for name in ("topo/roi_sparse", "pf/real_hcal", "tracks/muons")]
        else:
            self.small = [bench.simulated(kind, 0, 32) for kind in ("topo", "pf", "tracks")]
            self.all = self.small + self.full

    def ms(self, workload: Workload, *more: str | Path, **environment: str) -> float:
        return float(self.bench.time(workload, *more, **environment)["ms_per_event"])

    def repeated(self, workload: Workload, count: int, ending: str) -> Path:
        """A file that goes through the workload's events until it has `count`."""
        table, path = pq.read_table(workload.events), self.bench.folder / f"long.{ending}"
        if ending == "arrow":
            writer = pa.ipc.new_file(path, table.schema)
        else:
            writer = pq.ParquetWriter(path, table.schema, compression="zstd", use_dictionary=False)
        with writer:
            for start in range(0, count, len(table)):
                writer.write_table(table[: count - start])
        os.sync()
        return path

    def vectors(self) -> Rows:
        yield ["Case", "ms", "AVX2 only, times that"]
        for workload in self.all:
            widest = self.ms(workload)
            yield [workload.name, widest, self.ms(workload, FERRECO_SIMD="avx2") / widest]

    def stages(self) -> Rows:
        yield ["Case", "Stage", "ms"]
        for workload in self.full:
            yield from ([workload.name, *stage] for stage in self.bench.time(workload)["stages"].items())

    def options(self) -> Rows:
        yield ["Case", "Option", "ms", "Times the default"]
        for workload in self.full:
            default, variants = self.ms(workload), list(VARIANTS[workload.kind])
            if workload.kind == "topo":
                grown = self.bench.folder / "grown.arrow"
                self.bench.output(*workload.call(), "--set", "split=false", "-o", grown, "--force")
                variants.append(["--clusters", str(grown)])
            for variant in variants:
                ms = self.ms(workload, *variant)
                yield [workload.name, f"`{' '.join(variant).replace(f'{self.bench.folder}/', '')}`", ms, ms / default]

    def files(self) -> Rows:
        """Arrow is set against `bench`, and Parquet against `bench` plus pyarrow's reading of the same columns."""
        cores = len(os.sched_getaffinity(0))
        yield ["Case", "Events", "Format", "ms", "Times the baseline", "MB", f"Gain on {cores} cores"]
        for workload in self.full:
            in_memory, columns = self.ms(workload), interfaces.columns_read(self.bench, workload)
            count = max(200, round(LONG_FILE_SECONDS * 10 / in_memory) * 100)
            for ending in ("arrow", "parquet"):
                path, baseline = self.repeated(workload, count, ending), in_memory
                if ending == "parquet":
                    baseline += self.bare_read_ms(path, columns)
                one, every = (
                    self.bench.run(workload.call(path), threads=n, output=f"out.{ending}") for n in (1, cores)
                )
                ms = 1e3 * one.seconds / count
                yield [workload.name, count, ending, ms, ms / baseline, one.megabytes, one.seconds / every.seconds]

    def bare_read_ms(self, path: Path, columns: list[str]) -> float:
        file = pq.ParquetFile(path)
        return interfaces.median_ms(self.bench, lambda: file.read_row_group(0, columns, use_threads=False)) / int(
            file.metadata.row_group(0).num_rows
        )

    def startup(self) -> Rows:
        yield ["Case", "ms for a run on no events", "MB for 10 events"]
        for workload in self.full:
            pq.write_table(pq.read_schema(workload.events).empty_table(), self.bench.folder / "none.parquet")
            nothing = self.bench.run(workload.call(self.bench.folder / "none.parquet"))
            ten = self.bench.run(workload.call(self.repeated(workload, 10, "parquet")), output="out.parquet")
            yield [workload.name, 1e3 * nothing.seconds, ten.megabytes]

    def growth(self) -> Rows:
        """The work is counted in mini-doublets and segments, or in the cells of the clusters."""
        yield ["Case", "ms", "Items of work", "ns for each"]
        for kind, pileups in (("topo", (0, 60, 600)), ("pf", (0, 60, 600)), ("tracks", (0, 50, 200, 400, 600))):
            for workload in (self.bench.simulated(kind, pileup, 4) for pileup in pileups):
                self.bench.output(*workload.call(), "-o", self.bench.folder / "out.parquet", "--force")
                rows = pq.read_table(self.bench.folder / "out.parquet").to_pylist()
                work = sum(
                    row["n_md"] + row["n_ls"] if kind == "tracks" else sum(map(len, row["cells"])) for row in rows
                )
                ms = self.ms(workload)
                yield [workload.name, ms, work // len(rows), 1e6 * ms * len(rows) / work]

    def interfaces(self) -> Rows:
        yield ["Case", "`bench`, ms", "Python, all events", "Python, one at a time", "C"]
        for workload in self.small + self.full:
            yield [workload.name, self.ms(workload), *interfaces.calls(self.bench, workload)]

    def tracking(self) -> Rows:
        return self.by_size(features.tracker_runs)

    def clustering(self) -> Rows:
        return self.by_size(features.calorimeter_runs)

    def by_size(self, runs: Callable[[Bench, str], Iterator[Workload]]) -> Rows:
        """The command reads and writes Parquet, and its time is without the start-up."""
        yield ["Feature", "Size", "Hits", "`bench`, ms", "Command", "Python, all", "Python, one", "C", "Command's MB"]
        for size in features.SIZES:
            for workload in runs(self.bench, size):
                in_memory, table = self.ms(workload), pq.read_table(workload.events)
                count = len(table) * math.ceil(1e3 * SHORT_FILE_SECONDS / in_memory / len(table))
                once = self.bench.run(workload.call(self.repeated(workload, count, "parquet")), output="out.parquet")
                twice = self.bench.run(workload.call(*[self.bench.folder / "long.parquet"] * 2), output="out.parquet")
                hits = len(table.column(0).combine_chunks().flatten()) // len(table)
                command, calls = 1e3 * (twice.seconds - once.seconds) / count, interfaces.calls(self.bench, workload)
                yield [workload.name, size, hits, in_memory, command, *calls, twice.megabytes]

    def commands(self) -> Rows:
        yield ["Command", "Size", "Events", "Seconds", "MB"]
        for size in features.SIZES:
            for name, workload, call in features.commands(self.bench, size):
                usage = self.bench.usage(call)
                yield [name, size, pq.read_metadata(workload.events).num_rows, usage.seconds, usage.megabytes]

    def soak(self) -> Rows:
        yield ["Events", "Resident MB"]
        workloads = [self.bench.simulated(kind, 0, 32) for kind in ("topo", "pf", "tracks")]
        yield from map(list, interfaces.soak(self.bench, workloads, 100_000))


NAMES = ["vectors", "stages", "options", "files", "startup", "growth", "interfaces"]
NAMES += ["tracking", "clustering", "commands", "soak"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", type=Path, help="the ferreco executable")
    parser.add_argument("--only", nargs="+", choices=NAMES, default=NAMES, help="the tables to make")
    parser.add_argument("--samples", type=Path, help="a folder of reference samples, instead of simulated events")
    parser.add_argument("--seed", type=int, default=1, help="for the simulated events")
    parser.add_argument("--repeats", type=int, default=3, help="each figure is the best of this many")
    arguments = parser.parse_args()
    pa.set_cpu_count(1)
    with tempfile.TemporaryDirectory() as folder:
        bench = Bench(arguments.program.resolve(), Path(folder), arguments.seed, arguments.repeats)
        tables = Tables(bench, arguments.samples and arguments.samples.resolve())
        for name in arguments.only:
            print(f"\n## {name}\n")
            show(getattr(tables, name)())


if __name__ == "__main__":
    main()
