"""Checks and times a GPU, and prints one table: python3 benchmarks/gpu.py FERRECO

It needs no network, only Python's own library, a ferreco built with `--features cuda`, and libnvrtc.so on
LD_LIBRARY_PATH. compute-sanitizer is used if it is on PATH. The exit status is 1 if a check fails.
"""

import argparse
import os
import shutil
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from workloads import VARIANTS, Bench, Rows, Workload, show

SANITIZER_TOOLS = "memcheck", "racecheck", "synccheck", "initcheck"
STREAMS = 4
# Enough copies of a sample's few events to fill several batches on each stream.
COPIES = {"topo": 64, "pf": 512, "tracks": 24}
TRANSFER_STAGES = "upload", "download"


class Checks:
    def __init__(self, bench: Bench, device: str, rounds: int) -> None:
        self.bench, self.device, self.rounds, self.failed = bench, device, rounds, False

    def verdict(self, holds: bool, good: str, bad: str) -> str:
        self.failed |= not holds
        return good if holds else bad

    def parity(self, workload: Workload) -> str:
        """Each variant's result, for the events many times over on several streams, against the CPU's."""

        def differs(variant: list[str]) -> bool:
            with tempfile.TemporaryDirectory(dir=self.bench.folder) as folder:
                call = [*workload.call(*[workload.events] * self.rounds), *variant, "--threads", str(STREAMS)]
                for device in ("cpu", self.device):
                    self.bench.output(*call, "--device", device, "-o", f"{folder}/{device}.arrow")
                compare: list[str | Path] = [self.bench.program, "compare", "--exact", *Path(folder).iterdir()]
                return subprocess.run(compare, capture_output=True, check=False).returncode != 0

        variants = [[], *VARIANTS[workload.kind]]
        with ThreadPoolExecutor(os.cpu_count()) as pool:
            wrong = [
                " ".join(v) or "default" for v, bad in zip(variants, pool.map(differs, variants), strict=True) if bad
            ]
        return self.verdict(not wrong, f"same in {len(variants)} x {self.rounds}", f"DIFFERS: {', '.join(wrong)}")

    def sanitizer(self, kind: str) -> str:
        if self.device != "cuda" or not shutil.which("compute-sanitizer"):
            return "not run"
        workload = self.bench.simulated(kind, 5, 2)

        def complains(tool: str, variant: list[str]) -> bool:
            with tempfile.TemporaryDirectory(dir=self.bench.folder) as folder:
                call = [*workload.call(workload.events, workload.events), *variant, "--threads", 1, "--device", "cuda"]
                run = ["compute-sanitizer", "--tool", tool, "--error-exitcode", 1, self.bench.program, *call]
                done = subprocess.run([*map(str, run), "-o", f"{folder}/out.arrow"], capture_output=True, check=False)
                sys.stderr.buffer.write(done.stdout + done.stderr if done.returncode else b"")
                return done.returncode != 0

        runs = [(tool, variant) for tool in SANITIZER_TOOLS for variant in VARIANTS[kind][:2]]
        with ThreadPoolExecutor(os.cpu_count()) as pool:
            wrong = {
                tool for (tool, _), bad in zip(runs, pool.map(lambda run: complains(*run), runs), strict=True) if bad
            }
        return self.verdict(not wrong, "clean", f"FAULTS: {', '.join(sorted(wrong))}")

    def table(self, workloads: list[Workload], copies: int | None) -> Rows:
        cores = len(os.sched_getaffinity(0))
        times = ["ms in a stream", "ms without transfers, one stream", "ms for one event", f"ms on {cores} CPU cores"]
        yield ["Case", "Against the CPU", "Sanitizer", *times, "Device MB"]
        for workload in workloads:
            many, device = ("--copies", copies or COPIES[workload.kind]), ("--device", self.device)
            steady = self.bench.time(workload, *many, *device, "--threads", STREAMS)
            stages = self.bench.time(workload, *many, *device)["stages"]
            yield [
                workload.name,
                self.parity(workload),
                self.sanitizer(workload.kind),
                steady["ms_per_event"],
                sum(ms for stage, ms in stages.items() if stage not in TRANSFER_STAGES),
                self.bench.time(workload, "--events", "..1", *device)["ms_per_event"],
                self.bench.time(workload, *many, "--threads", cores)["ms_per_event"],
                steady["device_bytes"] / 1e6 if steady["device_bytes"] else "not known",
            ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("program", type=Path, help="the ferreco executable")
    parser.add_argument("--samples", type=Path, help="a folder of reference samples, instead of simulated events")
    parser.add_argument("--device", choices=["cuda", "vulkan"], default="cuda")
    parser.add_argument("--rounds", type=int, default=20, help="how often each event is compared with the CPU")
    parser.add_argument("--trial", action="store_true", help="try this script on a few small events")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        bench = Bench(arguments.program.resolve(), Path(folder), seed=1, repeats=1)
        checks = Checks(bench, arguments.device, 2 if arguments.trial else arguments.rounds)
        if arguments.trial:
            show(checks.table([bench.simulated("pf", 0, 2)], copies=2))
        else:
            show(checks.table(bench.full(arguments.samples and arguments.samples.resolve()), copies=None))
    sys.exit(checks.failed)


if __name__ == "__main__":
    main()
