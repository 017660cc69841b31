"""Checks and times a GPU in under ten minutes: python3 benchmarks/gpu.py FERRECO

It ends with the table for docs/performance.md and the ten slowest kernels. It needs no network, only Python's own
library, a ferreco built with `--features cuda`, and NVRTC. compute-sanitizer is used if it is on PATH. The exit status
is 1 if a step fails or finds no time.
"""

import argparse
import dataclasses
import json
import math
import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from workloads import FULL_PILEUPS, VARIANTS, Argument, Bench, Rows, Workload, show

SANITIZER_TOOLS = "memcheck", "racecheck", "synccheck", "initcheck"
THREADS = 4
# A call that hangs must leave time for the other cases.
MOST_SECONDS = 90
CORES = len(os.sched_getaffinity(0))
# Enough for two full batches on each of those threads, on the largest card.
STREAM_EVENTS = {"topo": 960, "pf": 32768, "tracks": 640}
# A batch runs on across a few hundred files at most, so these fill one.
SIMULATED_EVENTS = {"topo": 8, "pf": 32, "tracks": 8}
TRANSFER_STAGES = "upload", "download"

STREAM = f"ms in a stream, {THREADS} threads"
EVERY_CORE = f"ms in a stream, all {CORES} cores"
KERNELS = "ms without transfers, one thread"
ALONE = "ms for one event"
CPU = f"ms on {CORES} CPU cores"
FIRST, SECOND = "s for the first process", "s for the second"
COLUMNS = ["Against the CPU", "Sanitizer", "Events in a batch", STREAM, EVERY_CORE, KERNELS, ALONE, CPU]
COLUMNS += ["Device MB", FIRST, SECOND]


@dataclasses.dataclass
class Case:
    """A workload, a far smaller one of its kind, and what has been found out so far."""

    workload: Workload
    small: Workload
    variants: list[list[str]]
    stream_events: int
    sample_events: int = 1
    batch_events: int = 1
    hangs: bool = False
    cells: dict[str, object] = dataclasses.field(default_factory=dict)
    kernels: dict[str, float] = dataclasses.field(default_factory=dict)

    def copies(self, events: float) -> int:
        return math.ceil(events / self.sample_events)


@dataclasses.dataclass
class Visit:
    bench: Bench
    device: str
    deadline: float
    failed: bool = False

    def run(self, *call: Argument, under: tuple[str, ...] = (), **environment: str) -> str:
        # An empty cache of its own shows what a first process costs.
        environment = os.environ | {"XDG_CACHE_HOME": str(self.bench.folder / "cache")} | environment
        command = [*under, str(self.bench.program), *map(str, call)]
        left = min(self.deadline - time.monotonic(), MOST_SECONDS)
        return subprocess.run(command, env=environment, capture_output=True, text=True, check=True, timeout=left).stdout

    def time(self, case: Case, *options: Argument) -> dict[str, Any]:
        report: dict[str, Any] = json.loads(self.run("bench", *case.workload.call(), "--json", *options))
        return report

    def attempt(self, step: Callable[[Case], None], case: Case, column: str) -> None:
        """A step that fails says so in its column, and the visit goes on."""
        if case.hangs:
            return
        print(f"{case.workload.name}: {step.__name__}", file=sys.stderr, flush=True)
        try:
            step(case)
        except subprocess.CalledProcessError as error:
            print(*error.cmd[:3], "...", *error.cmd[-12:], f"\n{error.stdout}{error.stderr}", file=sys.stderr)
            case.cells[column], self.failed = "FAILS", True
        except subprocess.TimeoutExpired:
            case.cells[column], self.failed = "out of time", True
            case.hangs = True

    def start(self, case: Case) -> None:
        for column in FIRST, SECOND:
            start = time.perf_counter()
            output = ["-o", str(self.bench.folder / "one.arrow"), "--force"]
            self.run(*case.workload.call(), "--events", "..1", "--device", self.device, *output)
            case.cells[column] = time.perf_counter() - start

    def stream(self, case: Case) -> None:
        case.sample_events = self.time(case)["events"]
        many: list[Argument] = ["--device", self.device, "--copies", case.copies(case.stream_events)]
        steady = self.time(case, *many, "--threads", THREADS)
        case.batch_events, case.kernels = steady["batch_events"], steady["kernels"]
        case.cells |= {STREAM: steady["ms_per_event"], "Events in a batch": case.batch_events}
        case.cells["Device MB"] = steady["device_bytes"] / 1e6 if steady["device_bytes"] else "not known"

    def parity(self, case: Case) -> None:
        """Three full batches on two streams, so that one has the capacities and the arena that another planned."""
        files = [case.workload.events] * case.copies(3 * case.batch_events)
        cpu, gpu = self.bench.folder / "cpu.arrow", self.bench.folder / "gpu.arrow"
        for variant in [[], *case.variants]:
            call = [*case.workload.call(*files), *variant, "--force"]
            self.run(*call, "-o", cpu)
            self.run(*call, "-o", gpu, "--device", self.device, "--threads", 2)
            self.run("compare", "--exact", cpu, gpu)
        events = len(files) * case.sample_events
        case.cells["Against the CPU"] = f"same in {1 + len(case.variants)} x {events} events"

    def other_times(self, case: Case) -> None:
        device: list[Argument] = ["--device", self.device, "--threads", 1]
        stages = self.time(case, *device, "--copies", case.copies(case.batch_events))["stages"]
        case.cells[KERNELS] = sum(ms for stage, ms in stages.items() if stage not in TRANSFER_STAGES)
        every_core = self.time(case, "--device", self.device, "--copies", case.copies(case.stream_events))
        case.cells[EVERY_CORE] = every_core["ms_per_event"]
        case.cells[ALONE] = self.time(case, *device, "--events", "..1")["ms_per_event"]
        case.cells[CPU] = self.time(case, "--copies", case.copies(case.stream_events / 8))["ms_per_event"]

    def sanitizer(self, case: Case) -> None:
        def check(tool: str, variant: list[str]) -> None:
            with tempfile.TemporaryDirectory(dir=self.bench.folder) as folder:
                call = [*case.small.call(*[case.small.events] * 2), *variant, "-o", f"{folder}/out.arrow"]
                under = "compute-sanitizer", "--tool", tool, "--error-exitcode", "1"
                # It sees only the bounds of whole allocations.
                variables = {"FERRECO_CUDA_NO_ARENA": "1", "FERRECO_GPU_BATCH": "2"}
                self.run(*call, "--threads", 1, "--device", "cuda", under=under, **variables)

        if self.device == "cuda" and shutil.which("compute-sanitizer"):
            with ThreadPoolExecutor(CORES) as pool:
                variants = [[], *case.variants[:2]]
                runs = [(tool, pool.submit(check, tool, variant)) for tool in SANITIZER_TOOLS for variant in variants]
            errors = {tool: error for tool, run in runs if (error := run.exception())}
            for tool, error in errors.items():
                print(f"{tool}: {error}", getattr(error, "stdout", ""), file=sys.stderr)
            case.cells["Sanitizer"] = f"FAILS: {', '.join(errors)}" if errors else "clean"
            self.failed |= bool(errors)


def make_cases(bench: Bench, samples: Path | None, is_trial: bool) -> list[Case]:
    def simulated(kind: str, *more: str) -> Workload:
        size = (0, 1) if is_trial else (FULL_PILEUPS[kind], SIMULATED_EVENTS[kind])
        return bench.simulated(kind, *size, *more)

    def case(workload: Workload, variants: list[list[str]], *more: str) -> Case:
        small = workload if is_trial else bench.simulated(workload.kind, 5, 2, *more)
        return Case(workload, small, variants, 2 if is_trial else STREAM_EVENTS[workload.kind])

    workloads = bench.full(samples) if samples else list(map(simulated, FULL_PILEUPS))
    hits = simulated("tracks", "--pixels")
    hits = dataclasses.replace(hits, name=f"{hits.name}, from hits")
    # Tracks from hits take several times as long as those from seeds.
    from_hits = case(hits, [["--pt-min", "0.5"]], "--pixels")
    from_hits.stream_events = max(from_hits.stream_events // 4, 2)
    return [*(case(workload, VARIANTS[workload.kind]) for workload in workloads), from_hits]


def table(cases: list[Case]) -> Rows:
    yield ["Case", *COLUMNS]
    for case in cases:
        yield [case.workload.name, *(case.cells.get(column, "not run") for column in COLUMNS)]


def slowest_kernels(cases: list[Case]) -> Rows:
    """By their part of their own case, since the events of the cases differ in size."""
    yield ["Kernel", "Case", "% of its kernels' time", "ms for each event"]
    rows = [
        (100 * ms / sum(case.kernels.values()), kernel, case.workload.name, ms)
        for case in cases
        for kernel, ms in case.kernels.items()
    ]
    yield from ([kernel, name, part, ms] for part, kernel, name, ms in sorted(rows, reverse=True)[:10])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("program", type=Path, help="the ferreco executable")
    parser.add_argument("--samples", type=Path, help="a folder of reference samples, instead of simulated events")
    parser.add_argument("--device", choices=["cuda", "vulkan"], default="cuda")
    parser.add_argument("--only", choices=list(FULL_PILEUPS), help="take only this algorithm")
    parser.add_argument("--minutes", type=float, default=9.5, help="give up the steps that are left after so long")
    parser.add_argument("--trial", action="store_true", help="try this script on a few small events")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        bench = Bench(arguments.program.resolve(), Path(folder), seed=1, repeats=1)
        visit = Visit(bench, arguments.device, time.monotonic() + 60 * arguments.minutes)
        cases = make_cases(bench, arguments.samples and arguments.samples.resolve(), arguments.trial)
        cases = [case for case in cases if arguments.only in (None, case.workload.kind)]
        # What matters most comes first, in case time runs out.
        steps = {FIRST: visit.start, STREAM: visit.stream, "Against the CPU": visit.parity}
        for column, step in (steps | {"Sanitizer": visit.sanitizer, KERNELS: visit.other_times}).items():
            for case in cases:
                visit.attempt(step, case, column)
    show(table(cases))
    print()
    show(slowest_kernels(cases))
    sys.exit(visit.failed)


if __name__ == "__main__":
    main()
