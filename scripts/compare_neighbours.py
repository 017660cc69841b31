#!/usr/bin/env python3
"""Compare the neighbours that ferreco derives for ATLAS's cells with ATLAS's own, and the clusters that each give."""

import argparse
import subprocess
import tempfile
from collections import Counter
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

KINDS = {
    "phi": ["prev_in_phi", "next_in_phi"],
    "eta": ["prev_in_eta", "next_in_eta"],
    "corners": ["corners_2d"],
    "sampling": ["prev_in_samp", "next_in_samp"],
    "subdetector": ["prev_sub_det", "next_sub_det"],
    "calorimeter": ["prev_super_calo", "next_super_calo"],
}
SAMPLES = {"ttbar_mu60": "noise_mu60", "dijet_mu0": "noise_mu0"}
ENERGY_TOLERANCE = 0.05


def run(ferreco: Path, output: Path, *arguments: str | Path) -> pa.Table:
    subprocess.run([ferreco, *arguments, "-o", output, "--force"], check=True, capture_output=True)
    return pq.read_table(output)


def links(cells: pa.Table, names: list[str]) -> np.ndarray:
    """Each link as one number: its row times the number of cells, plus the row that it leads to."""
    columns = [cells[name].combine_chunks() for name in names]
    keys = [pc.list_parent_indices(lists).to_numpy() * len(cells) + lists.flatten().to_numpy() for lists in columns]
    return np.concatenate(keys)


def compare_links(atlas: pa.Table, derived: pa.Table) -> None:
    ours, by_kind = links(derived, ["neighbours"]), {kind: links(atlas, names) for kind, names in KINDS.items()}
    theirs, sampling = np.concatenate(list(by_kind.values())), atlas["sampling"].to_numpy()
    for kind, listed in [*by_kind.items(), ("all", theirs)]:
        print(f"{kind}: {np.isin(listed, ours).mean():.1%} of {len(listed):,} found")
    for what, keys in [("added", np.setdiff1d(ours, theirs)), ("missed", np.setdiff1d(theirs, ours))]:
        ends = np.sort([sampling[rows] for rows in np.divmod(keys, len(atlas))], axis=0)
        groups = Counter(map(tuple, ends.T.tolist())).most_common(12)
        print(f"{what}: {len(keys):,}, of which {np.sum(ends[0] == ends[1]):,} within a sampling")
        print("  by samplings:", ", ".join(f"{a}-{b}: {count:,}" for (a, b), count in groups))


def compare_clusters(sample: str, theirs: pa.Table, ours: pa.Table) -> None:
    def by_seed(result: pa.Table) -> dict[tuple[int, int], tuple[list[int], float]]:
        return {
            (row["event"], seed): (cells, energy)
            for row in result.select(["event", "seed", "cells", "e"]).to_pylist()
            for seed, cells, energy in zip(row["seed"], row["cells"], row["e"], strict=True)
        }

    before, after = by_seed(theirs), by_seed(ours)
    pairs = [(cluster, after[key]) for key, cluster in before.items() if key in after]
    same_cells = sum(a[0] == b[0] for a, b in pairs)
    same_energy = sum(abs(b[1] - a[1]) <= ENERGY_TOLERANCE * abs(a[1]) for a, b in pairs)
    et_before, et_after = (pc.sum(pc.list_flatten(result["et"])).as_py() for result in (theirs, ours))
    print(
        f"{sample}: {len(before):,} clusters become {len(after):,}; same seed {len(pairs) / len(before):.1%}, "
        f"cells {same_cells / len(before):.1%}, energy {same_energy / len(before):.1%}; "
        f"summed Et {et_after / et_before - 1:+.3%}"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("ferreco", type=Path, help="the executable")
    parser.add_argument("shared", type=Path, help="the folder of reference material")
    args = parser.parse_args()
    ferreco, folder = args.ferreco.resolve(), args.shared / "topo"
    with tempfile.TemporaryDirectory() as scratch:
        atlas = folder / "atlas_cells.parquet"
        derived, result = Path(scratch, "cells.parquet"), Path(scratch, "clusters.parquet")
        compare_links(
            pq.read_table(atlas), run(ferreco, derived, "geometry", atlas, "--set", "cells.neighbours=derive")
        )
        for sample, noise in SAMPLES.items():
            topo = ("topo", folder / f"{sample}.parquet", "--preset", "atlas-trigger", "--noise", noise, "-g")
            compare_clusters(sample, *(run(ferreco, result, *topo, cells) for cells in (atlas, derived)))


if __name__ == "__main__":
    main()
