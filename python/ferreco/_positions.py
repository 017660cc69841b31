"""The positions of what a cluster's `cells` name: the rows of a cell table, or the hits of an event."""

import tomllib
from collections.abc import Iterator, Mapping
from typing import Any

import awkward as ak
import numpy as np


def _columns(data: Any, prefix: str = "") -> Iterator[tuple[str, Any]]:
    """Each column with its name, which has dots for records within records."""
    if isinstance(data, ak.Array | ak.Record):
        names = data.fields
    elif isinstance(data, Mapping) or (not prefix and hasattr(data, "keys")):
        names = list(data.keys())
    else:
        names = getattr(data, "column_names", None) or getattr(getattr(data, "dtype", None), "names", None) or []
    if not names:
        yield prefix.removesuffix("."), data
    for name in names:
        yield from _columns(data[name], f"{prefix}{name}.")


def positions(found: ak.Array, cells: Any) -> list[Any]:
    """x, y and z. The hits of several collections are counted in the order in which they were clustered."""
    config = tomllib.loads(found.attrs.get("ferreco.config", ""))
    are_hits = found.attrs.get("ferreco.cells") == "hits"
    collections = config.get("hits", {}).get("collections", []) if are_hits else []
    # The fields of a podio branch may repeat its name.
    parts = [[f"{name}.", f"{name}.{name}."] for name in collections] or [["", "hits."] if are_hits else [""]]
    columns = {name.lower(): column for name, column in _columns(cells)}

    def read(prefixes: list[str], axis: str) -> Any:
        members = [axis, f"position.{axis}"] if are_hits else [axis]
        names = [prefix + member for prefix in prefixes for member in members]
        for name in names:
            if (theirs := config.get("columns", {}).get(name, name).lower()) in columns:
                return np.asarray(columns[theirs])
            if name.lower() in columns:
                return np.asarray(columns[name.lower()])
        needed = "the one event whose hits were clustered" if are_hits else "the cell table"
        raise ValueError(f"`cells` has no column `{'` or `'.join(names[: len(members)])}`; it must be {needed}")

    return [np.concatenate([read(prefixes, axis) for prefixes in parts]) for axis in "xyz"]
