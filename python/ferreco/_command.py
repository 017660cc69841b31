"""The `ferreco` command: the Rust command line, with ROOT and Dask plugged in."""

import signal
import sys
from pathlib import Path
from typing import Any

from ferreco import _native
from ferreco._dask import run_recipe
from ferreco._recipe import Recipe


def main() -> None:
    # The command answers Ctrl-C itself.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    sys.exit(_native.main(["ferreco", *sys.argv[1:]]))


def on_dask(recipe: tuple[Any, ...], inputs: list[Path], output: Path, scheduler: str, force: bool) -> str:
    outcome = run_recipe(Recipe(*recipe), inputs, output, scheduler, force=force)
    totals = "".join(f", {count:,} {what}" for what, count in outcome.totals.items() if count)
    return f"{len(outcome.made)} of {len(outcome.parts)} parts made{totals}"
