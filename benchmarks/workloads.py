"""What the benchmark runs on: events simulated afresh, or the reference samples. It needs only Python's own library."""

import dataclasses
import json
import os
import subprocess
import tarfile
import time
import tomllib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

Rows = Iterator[list[object]]
FULL_CASES = "topo/ttbar_mu60", "pf/sim_pu65", "tracks/ttbar_pu200"
FULL_PILEUPS = {"topo": 60, "pf": 60, "tracks": 200}
VARIANTS = {
    "topo": [["--keep", "grown,leading"], ["--absolute-energy"], ["--set", "split=false"], ["--set", "moments=[]"]],
    "pf": [["--keep", "leading"], ["--merge-depths"]],
    "tracks": [["--keep", "md,ls,t3,t5,pls,pt3,pt5"], ["--selection", "cms"], ["--pt-min", "0.5"]],
}
Argument = str | int | Path


@dataclasses.dataclass(frozen=True)
class Workload:
    name: str
    kind: str
    events: Path
    geometry: Path | None
    options: tuple[str, ...] = ()
    upstream_ms: float | None = None

    def detector(self) -> list[Argument]:
        return ["-g", self.geometry] if self.geometry else []

    def call(self, *inputs: Path) -> list[Argument]:
        return [self.kind, *(inputs or [self.events]), *self.detector(), *self.options]


@dataclasses.dataclass(frozen=True)
class Usage:
    seconds: float
    megabytes: float


@dataclasses.dataclass(frozen=True)
class Bench:
    """A ferreco executable, and a folder to work in."""

    program: Path
    folder: Path
    seed: int
    repeats: int

    def output(self, *arguments: Argument, **environment: str) -> str:
        call = [str(self.program), *map(str, arguments)]
        return subprocess.run(call, env=os.environ | environment, capture_output=True, text=True, check=True).stdout

    def time(self, workload: Workload, *more: Argument, **environment: str) -> dict[str, Any]:
        """The quickest of several runs of `ferreco bench`, on one thread unless `more` says otherwise."""
        threads = [] if "--threads" in more else ["--threads", "1"]
        call = ["bench", *workload.call(), "--json", *threads, *more]
        runs: list[dict[str, Any]] = [json.loads(self.output(*call, **environment)) for _ in range(self.repeats)]
        return min(runs, key=lambda run: run["ms_per_event"])

    def run(self, call: list[Argument], *, threads: int = 1, output: str = "out.arrow") -> Usage:
        """The quickest of several whole runs of an algorithm."""
        return self.usage([*call, "-o", self.folder / output, "--threads", threads], self.folder / output)

    def usage(self, call: list[Argument], output: Path | None = None) -> Usage:
        """The same for any command. Its `output` is removed before each run."""

        def once() -> Usage:
            if output:
                output.unlink(missing_ok=True)
            # A child of this process would start with this one's peak memory.
            timed = ["/usr/bin/time", "-f", "%M", self.program, *call]
            start = time.perf_counter()
            done = subprocess.run(list(map(str, timed)), capture_output=True, text=True, check=True)
            return Usage(time.perf_counter() - start, int(done.stderr.split()[-1]) * 1024 / 1e6)

        return min((once() for _ in range(self.repeats)), key=lambda usage: usage.seconds)

    def simulated(self, kind: str, pileup: int | None, count: int, *more: str) -> Workload:
        folder = self.folder / "-".join([kind, str(pileup), str(count), *more])
        if not folder.exists():
            conditions: list[Argument] = ["--count", count, "--seed", self.seed, *more]
            conditions += [] if pileup is None else ["--pileup", pileup]
            self.output("simulate", kind, "-o", folder, *conditions)
        geometry, options = ("sensors", ()) if kind == "tracks" else ("cells", ("--preset", "generic"))
        name = f"{kind}, built-in, pile-up {pileup}"
        return Workload(name, kind, folder / "events.parquet", folder / f"{geometry}.parquet", options)

    def reference(self, samples: Path) -> dict[str, Workload]:
        """The timed cases in a folder of reference samples."""
        workloads = {}
        for name, case in tomllib.loads((samples / "cases.toml").read_text())["case"].items():
            file, _, member = case["geometry"].partition(":")
            if member and not (self.folder / member).exists():
                with tarfile.open(samples / file) as archive:
                    archive.extractall(self.folder, filter="data")
            geometry, options = self.folder / member if member else samples / file, tuple(case.get("options", ()))
            if "upstream_ms" in case:
                events = samples / case["events"]
                workloads[name] = Workload(name, case["command"], events, geometry, options, case["upstream_ms"])
        return workloads

    def full(self, samples: Path | None) -> list[Workload]:
        """Full events for each algorithm."""
        if samples:
            return [self.reference(samples)[name] for name in FULL_CASES]
        return [self.simulated(kind, pileup, 8) for kind, pileup in FULL_PILEUPS.items()]


def show(rows: Rows) -> None:
    """Prints a table as Markdown, each row as soon as it is known. The first is the heading."""
    for place, row in enumerate(rows):
        cells = (f"{float(f'{cell:.3g}'):g}" if isinstance(cell, float) else str(cell) for cell in row)
        print(f"| {' | '.join(cells)} |" + ("\n" + "|---" * len(row) + "|" if place == 0 else ""), flush=True)
