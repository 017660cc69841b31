#!/usr/bin/env python3
"""Cut the small inputs of the pinned tests, with upstream's results for them, out of the reference samples."""

import argparse
import tarfile
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

# Windows in the barrel, the transition, the end-caps and the forward calorimeter.
TOPO_EVENTS = [0, 4, 5, 9, 11, 17, 21, 29]
TOPO_RESULTS = {"gpucriteria": "offline", "trigger": "trigger", "abs": "absolute"}
PF_EVENTS = [0]
TRACK_EVENTS = {"ttbar_pu0": ("uncapped", 2), "muons": ("upstream", 12), "displaced": ("upstream", 12)}
TRACKER = "OT800_IT615_pt0.8"
TRUTH = ("sim_", "ph2_sim", "pix_sim", "ph2_clust")


def write(table: pa.Table, path: Path) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    encodings = {}
    for field in table.schema:
        name, kind = field.name, field.type
        while pa.types.is_list(kind):
            name, kind = f"{name}.list.element", kind.value_type
        if pa.types.is_integer(kind):
            encodings[name] = "DELTA_BINARY_PACKED"
    options = {"compression": "zstd", "compression_level": 19, "write_statistics": False, "store_schema": False}
    pq.write_table(table.replace_schema_metadata(), path, use_dictionary=False, column_encoding=encodings, **options)


def changed(table: pa.Table, name: str, change: Callable[[Any], Any]) -> pa.Table:
    """The table with `change` applied to each row of a column."""
    rows = [None if row is None else change(row) for row in table[name].to_pylist()]
    return table.set_column(table.column_names.index(name), name, pa.array(rows, table[name].type))


def cut_topo(shared: Path, folder: Path) -> None:
    """Keeps the windows' cells and their neighbours, in their order, which decides ties."""
    cells = pq.read_table(shared / "atlas_cells.parquet").drop_columns(["subcalo", "noise_mu0", "noise_mu200"])
    events = pq.read_table(shared / "roi_sparse.parquet").take(TOPO_EVENTS)
    links = [field.name for field in cells.schema if pa.types.is_list(field.type) and "noise" not in field.name]
    hit = events["cell"].combine_chunks().flatten()
    rows = np.unique(np.concatenate([hit, *(cells[name].take(hit).combine_chunks().flatten() for name in links)]))
    new_row = {old: new for new, old in enumerate(rows.tolist())}

    def renumbered(old: list[int]) -> list[int]:
        return [new_row[row] for row in old if row in new_row]

    cells = cells.take(rows)
    for name in links:
        cells = changed(cells, name, renumbered)
    write(cells, folder / "cells.parquet")
    # Made-up values for the optional columns, which the reference table lacks.
    step = (rows % 8).astype("f4")
    extras = {"hv_correction": 1 + step / 16, "noise_offset": step - 3, "pileup": 4 + 8 * step}
    extras |= {"two_gaussian_sigma1": 16 + step, "two_gaussian_sigma2": 40 + step}
    extras |= {"two_gaussian_ratio": (1 + step) / 64, "two_gaussian_pileup": 2 * step}
    write(pa.table({"id": cells["id"]} | extras), folder / "extras.parquet")
    events = events.drop_columns([name for name in events.column_names if name.startswith("roi_")])
    write(changed(events, "cell", renumbered), folder / "events.parquet")
    for theirs, ours in TOPO_RESULTS.items():
        result = pq.read_table(shared / f"roi_sparse.upstream_{theirs}.parquet").take(TOPO_EVENTS)
        for name in ("cells", "grown_cells"):
            result = changed(result, name, lambda clusters: [renumbered(cluster) for cluster in clusters])
        write(result.drop_columns(["event", "first_cell"]), folder / f"upstream-{ours}.parquet")


def cut_pf(shared: Path, folder: Path) -> None:
    cells = pq.read_table(shared / "cells_hbhe_run3.parquet").drop_columns(["eta", "phi"])
    write(cells, folder / "cells.parquet")
    # Made-up values with which the same cells serve the presets `generic` and `ecal`.
    extras = {"noise": (1 + np.arange(len(cells)) % 4).astype("f4") / 16, "sampling": cells["depth"]}
    extras |= {"ecal_layer": cells["layer"].to_numpy() - 2}
    extras |= {f"axis_{axis}": np.round(cells[axis].to_numpy() / 500) for axis in "xyz"}
    write(pa.table({"id": cells["id"]} | extras), folder / "extras.parquet")
    write(pq.read_table(shared / "sim_pu65.parquet").take(PF_EVENTS), folder / "events.parquet")
    for theirs, ours in {"upstream": "offline", "alpaka": "trigger"}.items():
        result = pq.read_table(shared / f"sim_pu65.{theirs}.parquet").take(PF_EVENTS)
        write(result, folder / f"upstream-{ours}.parquet")


def seed_bins(events: pa.Table) -> set[int]:
    """The keys of the pixel maps that the seeds read, with those that rounding could give instead."""
    px, py, pz, dz = (events[f"see_{name}"].combine_chunks().flatten().to_numpy() for name in ("px", "py", "pz", "dz"))
    along = (
        (np.arcsinh(pz / np.hypot(px, py)) + 2.6) / 0.208,
        (np.arctan2(py, px) + np.pi) * 36 / np.pi,
        (dz + 30) / 2.4,
    )
    keys = 45000 * (np.hypot(px, py) >= 2)
    for stride, position in zip((1800, 25, 1), along, strict=True):
        keys = np.stack([keys + stride * np.trunc(position + shift).astype(int) for shift in (-1e-3, 1e-3)])
    return set(keys.ravel().tolist())


def cut_tracker(whole: Path, events: pa.Table, folder: Path) -> None:
    """Keeps the modules that have hits, and the bins that have seeds."""
    modules = set((events["ph2_detId"].combine_chunks().flatten().to_numpy() >> 2).tolist())
    bins = seed_bins(events)
    (folder / "pixelmap").mkdir(parents=True, exist_ok=True)
    for name, width in {"sensor_centroids.bin": 5, "tilted_barrel_orientation.bin": 3}.items():
        records = np.fromfile(whole / name, "<u4").reshape(-1, width)
        records[[sensor >> 2 in modules for sensor in records[:, 0].tolist()]].tofile(folder / name)
    for path in [whole / "module_connection_tracing_merged.bin", *whole.glob("pixelmap/*.bin")]:
        words, start, kept = np.fromfile(path, "<u4").tolist(), 0, []
        while start < len(words):
            key, count = words[start : start + 2]
            listed = [sensor for sensor in words[start + 2 : start + 2 + count] if sensor >> 2 in modules]
            if listed and (key in bins if path.parent != whole else key >> 2 in modules):
                kept += [key, len(listed), *listed]
            start += 2 + count
        np.array(kept or [0, 0], "<u4").tofile(folder / path.relative_to(whole))


def wedge(events: pa.Table) -> pa.Table:
    """A fifteenth of a busy event, whose many false combinations lie close to the cuts."""
    event = {name: np.array(rows[0], object) for name, rows in events.slice(0, 1).to_pydict().items()}

    def inside(x: str, y: str, z: str, least_z: float) -> Any:
        phi = np.arctan2(event[y].astype(float), event[x].astype(float))
        return (phi > 0) & (phi < 0.7) & (event[z] > least_z)

    kept = {"ph2": inside("ph2_x", "ph2_y", "ph2_z", -30), "see": inside("see_px", "see_py", "see_pz", -0.3)}
    kept["pix"] = np.unique(np.concatenate(event["see_hitIdx"][kept["see"]]))
    columns = {name: values[kept[name[:3]]].tolist() for name, values in event.items()}
    columns["see_hitIdx"] = [np.searchsorted(kept["pix"], hits).tolist() for hits in columns["see_hitIdx"]]
    return pa.Table.from_pylist([columns], events.schema)


def cut_tracks(shared: Path, folder: Path) -> None:
    def without_truth(name: str) -> pa.Table:
        names = pq.read_schema(shared / f"{name}.parquet").names
        return pq.read_table(shared / f"{name}.parquet", columns=[n for n in names if not n.startswith(TRUTH)])

    samples, results = [], []
    for name, (with_objects, count) in TRACK_EVENTS.items():
        samples.append(without_truth(name)[:count])
        objects = pq.read_table(shared / f"{name}.{with_objects}.parquet", columns=["md_hits", "ls_hits", "t3_hits"])
        tracks = pq.read_table(shared / f"{name}.no_network.parquet", columns=["type", "seed", "hits"])
        results.append(pa.table(tracks.columns + objects.columns, tracks.column_names + objects.column_names)[:count])
    events = pa.concat_tables(samples)
    write(events, folder / "events.parquet")
    write(pa.concat_tables(results), folder / "upstream.parquet")
    busy = [wedge(without_truth("ttbar_pu200")), without_truth("jets_2tev")[:1]]
    write(pa.concat_tables(busy), folder / "busy.parquet")
    write(pq.read_table(shared / "cms_sensors.parquet"), folder / "sensors.parquet")
    with tarfile.open(shared / "cms_geometry.tar.xz") as archive, tempfile.TemporaryDirectory() as scratch:
        archive.extractall(scratch, filter="data")
        cut_tracker(Path(scratch) / TRACKER, events, folder / TRACKER)


def cut_hits(shared: Path, folder: Path) -> None:
    """Three quiet events of ACTS's generic detector and a wedge of a busy one, with the hits' particles as labels."""
    columns = [f"hit_{name}" for name in ("x", "y", "z", "detId", "simTrkIdx")]
    busy = pq.read_table(shared / "ttbar_pu200.parquet", columns=columns)[:1]
    x, y = (np.array(busy[name][0].as_py()) for name in columns[:2])
    inside = abs(np.arctan2(y, -x)) < np.pi / 12
    for name in columns:
        busy = changed(busy, name, lambda values: np.array(values)[inside].tolist())
    events = pa.concat_tables([pq.read_table(shared / "ttbar_pu0.parquet", columns=columns)[:3], busy])
    write(events.select(columns[:4]), folder / "events.parquet")
    write(pa.table({"hit_track_label": events["hit_simTrkIdx"]}), folder / "labels.parquet")
    write(pq.read_table(shared / "sensors.parquet"), folder / "sensors.parquet")
    (folder / "passive.csv").write_bytes((shared / "passive.csv").read_bytes())


def cut_geant4(shared: Path, folder: Path) -> None:
    """Two events of top pairs, with their seeds, and again with the pixel and outer hits as hits of one kind."""
    events = pq.read_table(shared / "ttbar_pu0.parquet")[:2]
    write(
        events.select([name for name in events.column_names if not name.startswith(TRUTH)]), folder / "events.parquet"
    )
    hits = {}
    for name in ("x", "y", "z", "detId"):
        parts = zip(events[f"pix_{name}"].to_numpy(), events[f"ph2_{name}"].to_numpy(), strict=True)
        hits[f"hit_{name}"] = pa.array([np.concatenate(part) for part in parts])
    write(pa.table(hits), folder / "all_hits.parquet")
    write(pq.read_table(shared / "all_sensors.parquet"), folder / "sensors.parquet")
    for name in ("field.csv", "passive.csv"):
        (folder / name).write_bytes((shared / name).read_bytes())


def cut_granular(shared: Path, folder: Path) -> None:
    columns = ["id", "detector", "layer", "x", "y", "z", "energy", "time"]
    write(pq.read_table(shared / "jets.parquet", columns=columns)[:2], folder / "jets.parquet")
    (folder / "hits.toml").write_bytes((shared / "hits.toml").read_bytes())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("samples", type=Path, help="the folder of reference samples")
    parser.add_argument("output", type=Path)
    arguments = parser.parse_args()
    for kind, cut in {"topo": cut_topo, "pf": cut_pf, "tracks": cut_tracks, "granular": cut_granular}.items():
        cut(arguments.samples / kind, arguments.output / kind)
    cut_hits(arguments.samples / "tracks" / "generic", arguments.output / "hits")
    cut_geant4(arguments.samples / "tracks" / "geant4", arguments.output / "geant4")


if __name__ == "__main__":
    main()
