#!/usr/bin/env python3
"""Compare ferreco's two-Gaussian Tile noise with ATLAS's: a table of the noise alone, and whole events."""

import argparse
import json
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

Verdict = tuple[bool, str]

TILE_SAMPLING = 12
# ATLAS's erf loses digits in the far tail, where its noise is good to 3e-4 only.
FAR_TAIL = 6.6
TOLERANCE, FAR_TOLERANCE = 2e-6, 4e-4


def topo(ferreco: Path, events: Path, cells: Path, *options: str | Path) -> Path:
    result = cells.with_name("result.parquet")
    command = [ferreco, "topo", events, "-g", cells, "-o", result, "--force", "--preset=atlas-offline", *options]
    subprocess.run(command, check=True)
    return result


def noise_of(ferreco: Path, rows: pa.Table, luminosity: float, scratch: Path) -> np.ndarray:
    """Makes each row a cell and a cluster, whose significance gives its noise away."""
    count = rows.num_rows
    cells = dict.fromkeys(("x", "y", "z", "noise"), np.ones(count))
    cells |= {"sampling": np.full(count, TILE_SAMPLING), "neighbours": pa.array([[]] * count, pa.list_(pa.uint32()))}
    cells |= {f"two_gaussian_{name}": rows[name] for name in ("sigma1", "sigma2", "ratio", "pileup")}
    # A cell of zero energy shows no noise by itself, so it shares its cluster with a noiseless last cell.
    table = pa.table(cells)
    noiseless = table.slice(0, 1).to_pylist()[0] | {"sampling": 0, "noise": 0.0}
    pq.write_table(
        pa.concat_tables([table, pa.Table.from_pylist([noiseless], table.schema)]), scratch / "cells.parquet"
    )
    pq.write_table(pa.table({"energy": [[*rows["energy"].to_pylist(), 1e6]]}), scratch / "event.parquet")
    clusters = {"cells": [[[cell, count] for cell in range(count)]], "row": [list(range(count))]}
    pq.write_table(pa.table(clusters), scratch / "clusters.parquet")

    settings = [f"luminosity={luminosity}", "split=false", 'moments=["SIGNIFICANCE"]']
    options = [f"--clusters={scratch}/clusters.parquet", *(f"--set={each}" for each in settings)]
    result = pq.read_table(topo(ferreco, scratch / "event.parquet", scratch / "cells.parquet", *options)).to_pylist()[0]
    energy, significance = np.array(result["e"]), np.array(result["SIGNIFICANCE"])
    noise: np.ndarray = np.divide(energy, significance, out=np.zeros(count), where=significance != 0)
    return noise[np.argsort(result["row"])]


def check_table(ferreco: Path, shared: Path, scratch: Path) -> Iterator[Verdict]:
    table = pq.read_table(shared / "topo/tile_two_gaussian.upstream.parquet")
    for luminosity in np.unique(table["lumi"]):
        rows = table.filter(table["lumi"].to_numpy() == luminosity)
        want = rows["sigma"].to_numpy()
        error = np.abs(noise_of(ferreco, rows, luminosity, scratch) - want)
        is_far = np.abs(rows["energy"]) > FAR_TAIL * np.maximum(rows["sigma1"], rows["sigma2"])
        good = error <= want * np.where(is_far, FAR_TOLERANCE, TOLERANCE)
        yield bool(good.all()), f"luminosity {luminosity:g}: {good.sum()} of {len(good)} noises agree"


def check_events(ferreco: Path, shared: Path, scratch: Path) -> Iterator[Verdict]:
    cells = pq.read_table(shared / "topo/atlas_cells.parquet")
    electronic, total = (cells[name].to_numpy().astype(np.float64) for name in ("noise_mu0", "noise_mu60"))
    # The invented constants that the reference was made with.
    constants = {
        "sigma1": 0.918 * electronic,
        "sigma2": 2 * electronic,
        "ratio": np.full(cells.num_rows, 0.024),
        "pileup": np.sqrt(total**2 - electronic**2),
    }
    for name, values in constants.items():
        cells = cells.append_column(f"two_gaussian_{name}", pa.array(values))
    pq.write_table(cells, scratch / "cells.parquet")

    reference = shared / "topo/ttbar_mu60.upstream_two_gaussian.parquet"
    options = ["--noise", "noise_mu60", "--keep", "grown", "--events", f"..{pq.read_metadata(reference).num_rows}"]
    result = topo(ferreco, shared / "topo/ttbar_mu60.parquet", scratch / "cells.parquet", *options)
    score = json.loads(subprocess.check_output([sys.executable, shared / "tools/score_topo.py", reference, result]))
    shares = [
        ("identical grown clusters", score["growing"]["share_identical"], 1.0),
        ("identical split clusters", score["splitting"]["share_identical"], 1.0),
        ("weights within 1e-5", score["weights"]["share_within_1e-5"], 0.999),
        ("worst value", min(value["share_within_tolerance"] for value in score["values"].values()), 0.99),
    ]
    for name, share, least in shares:
        yield share >= least, f"events: {name} {share:.5g} (at least {least})"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("ferreco", type=Path, help="the executable")
    parser.add_argument("shared", type=Path, help="the folder of reference material")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        checks = (check(args.ferreco.resolve(), args.shared, Path(scratch)) for check in (check_table, check_events))
        verdicts = [verdict for check in checks for verdict in check]
    for holds, line in verdicts:
        print("ok   " if holds else "SHORT", line)
    sys.exit(0 if all(holds for holds, _ in verdicts) else 1)


if __name__ == "__main__":
    main()
