"""From result tables to Awkward records that behave as vectors."""

import functools
import re
from typing import Any

import awkward as ak
import numpy as np
from awkward.contents import ListOffsetArray, NumpyArray, RecordArray
from awkward.index import Index
from vector.backends.awkward import behavior

from ferreco import _native
from ferreco._inputs import PathName

# Lists that run over something other than the clusters or tracks: hits, layers, or intermediate objects.
_NOT_PER_OBJECT = re.compile(r"(grown|leading|md|ls|t3|t5|pls|pt3|pt5)_")
# Naming the backend spares Awkward a look-up for each column.
_CPU = NumpyArray(np.empty(0)).backend
_POSITION = ["x", "y", "z"]


def _content(column: Any) -> Any:
    if type(column) is np.ndarray:
        return NumpyArray(column, backend=_CPU)
    match column:
        case (offsets, items):
            return ListOffsetArray(Index(offsets), _content(items))
        case (offsets, letters, "text"):
            letters = NumpyArray(letters, parameters={"__array__": "char"})
            return ListOffsetArray(Index(offsets), letters, parameters={"__array__": "string"})
    return ak.from_arrow(column, highlevel=False)


@functools.lru_cache
def _named_per_object(names: tuple[str, ...]) -> list[tuple[int, str]]:
    return [(place, name) for place, name in enumerate(names) if not _NOT_PER_OBJECT.match(name)]


def records(table: _native.Table, *, one_event: bool = False) -> ak.Array:
    """The clusters or tracks of a result: a list for each event, or the one list of a single event."""
    columns = {place: name for place, name in _named_per_object(tuple(table.names())) if table.is_list(place)}
    offsets, items = table.items(list(columns))
    fields = dict(zip(columns.values(), map(_content, items), strict=True))
    if "x" in fields:
        # vector would take x, y and z for a momentum.
        position = [fields.pop(axis) for axis in _POSITION]
        fields["position"] = RecordArray(position, _POSITION, parameters={"__record__": "Vector3D"})
    name = None
    if "eta" in fields and "pt" in fields:
        name = "Momentum3D"
    elif "eta" in fields:
        name = "Momentum4D"
        fields["pt"] = (
            fields["et"] if "et" in fields else NumpyArray(fields["energy"].data / np.cosh(fields["eta"].data))
        )
    objects = RecordArray(
        list(fields.values()), list(fields), int(offsets[-1]), parameters={"__record__": name}, backend=_CPU
    )
    return ak.Array(objects if one_event else ListOffsetArray(Index(offsets), objects), behavior=behavior)


def read(path: PathName) -> ak.Array:
    """The clusters or tracks in a Parquet, Arrow or ROOT result file, as calling the algorithm would give them."""
    return records(_native.read(path))


def object_table(objects: Any) -> Any:
    """The reverse of `records`, so that a result can be passed back in. Anything else is left as it is."""
    if not isinstance(objects, ak.Array) or objects.layout.purelist_parameter("__record__") is None:
        return objects
    events = objects if objects.ndim > 1 else objects[np.newaxis]
    derived = {"pt"} if "et" in events.fields else set()
    return ak.zip({name: events[name] for name in events.fields if name not in derived}, depth_limit=1)
