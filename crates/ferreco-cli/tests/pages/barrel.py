"""A calorimeter event with one cluster for each thing that a page must get right. Energies are in MeV."""

import itertools
import math

import pyarrow as pa
import pyarrow.parquet as pq

ETAS, PHIS = 50, 64
DETA, DPHI = 0.1, 2 * math.pi / PHIS
NAMES = ["front", "middle", "back"]

# A cell is its sampling, and its steps in eta and in phi.
SHARED, NEGATIVE, SMALL, NOISE = (0, 11, 20), (0, 20, 50), (0, 21, 50), (0, 30, 10)
# Each cluster's cells, with their energies and shares. The first is its centre. The clusters fall in Et.
CLUSTERS = [
    {(1, 25, 40): (20000, 1), (0, 25, 40): (4000, 1), (2, 25, 40): (1000, 1)},
    {(0, 10, 20): (30000, 1), SHARED: (9000, 0.9993)},
    {(0, 12, 20): (25000, 1), SHARED: (9000, 0.0007)},
    {(0, 30, 63): (6000, 1), (0, 30, 0): (4000, 1), (0, 31, 0): (1000, 1)},
    {(2, 49, 30): (50000, 1)},
    {(1, 35, 25): (5000, 1), (1, 36, 25): (1000, 1), (1, 35, 26): (1000, 1)},
    {NEGATIVE: (-4654, 1), SMALL: (7, 1)},
]
ACROSS_PI, MOST_ENERGETIC = 3, 4


def place(cell):
    """Its eta and phi."""
    return (cell[1] + 0.5 - ETAS / 2) * DETA, (cell[2] + 0.5) * DPHI - math.pi


def centre(cluster):
    return place(next(iter(CLUSTERS[cluster])))


def position(cell):
    (eta, phi), radius = place(cell), 1500 + 300 * cell[0]
    return radius * math.cos(phi), radius * math.sin(phi), radius * math.sinh(eta)


def write_page(folder, name="result.parquet", names=NAMES, columns=None):
    cells = list(itertools.product(range(len(names)), range(ETAS), range(PHIS)))
    table = [
        dict(zip("xyz", position(cell), strict=True), sampling=names[cell[0]], deta=DETA, dphi=DPHI) for cell in cells
    ]
    pq.write_table(pa.Table.from_pylist(table), folder.path / "cells.parquet")
    hits = {cell: float(energy) for cluster in CLUSTERS for cell, (energy, _) in cluster.items()} | {NOISE: 3000.0}
    folder.write("events.parquet", {"cell": [cells.index(cell) for cell in hits], "energy": list(hits.values())})
    result = {
        "cells": [[cells.index(cell) for cell in cluster] for cluster in CLUSTERS],
        "weights": [[float(share) for _, share in cluster.values()] for cluster in CLUSTERS],
        "e": [float(sum(energy * share for energy, share in cluster.values())) for cluster in CLUSTERS],
    }
    folder.write(name, result | (columns or {}), energy_unit="MeV")
    return folder.show(name, "events.parquet", "-g", "cells.parquet")
