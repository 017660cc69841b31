"""From result tables to Awkward records that behave as vectors."""

import warnings
from collections.abc import Mapping
from typing import Any

import awkward as ak
import numpy as np
import pyarrow as pa
from awkward.contents import ListOffsetArray, NumpyArray, RecordArray
from awkward.index import Index
from vector.backends.awkward import behavior

from ferreco import _native
from ferreco._inputs import Described, PathName, event_table

# Naming the backend spares Awkward a look-up for each column.
_CPU = NumpyArray(np.empty(0)).backend
_POSITION = ["x", "y", "z"]
# What says that an event's result is not whole, and how to say so.
_FLAGS = {"truncated": "truncated by the work limits", "skip_reason": "skipped as bad"}
IN_ATTRS = '`attrs["{}"]` of the result'
IN_COLUMN = "the column `{}`"
# The experiment's numbers of an event. Each object has them as fields, so that they follow any selection.
_LABELS = ("run", "lumi", "event_number")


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


def flags_of(table: _native.Table) -> dict[str, list[Any]]:
    """Each event's `truncated` and `skip_reason`, as far as the result has them."""
    indices = {name: index for index, name in enumerate(table.names()) if name in _FLAGS and not table.is_list(index)}
    columns = {name: table.column(index) for name, index in indices.items()}
    return {
        name: each.tolist() if type(each) is np.ndarray else _content(each).to_list() for name, each in columns.items()
    }


def _warn(flag: str, count: int, events: int, where: str) -> None:
    if count:
        # The caller of the function that calls ours.
        warnings.warn(f"{count} of {events} events were {_FLAGS[flag]}; see {where}", RuntimeWarning, stacklevel=4)


def warn_of_flags(flags: Mapping[str, Any], where: str) -> None:
    """`where` has a placeholder for the name of the flag."""
    for flag in filter(flags.__contains__, _FLAGS):
        values = flags[flag] if isinstance(flags[flag], list) else [flags[flag]]
        _warn(flag, sum(map(bool, values)), len(values), where.format(flag))


def warn_of_totals(totals: Mapping[str, int]) -> None:
    for flag, words in [("truncated", "events truncated"), ("skip_reason", "bad events")]:
        count = sum(count for what, count in totals.items() if words in what)
        _warn(flag, count, totals.get("events", 0), IN_COLUMN.format(flag))


def warn_of_assumptions(assumptions: list[str], *, depth: int = 0) -> None:
    """`depth` counts the calls between the user's and that of this function."""
    for assumption in assumptions:
        warnings.warn(f"assuming {assumption}", RuntimeWarning, stacklevel=3 + depth)


def _repeated(column: Any, offsets: Any) -> Any:
    """Each event's value, once for each of its objects."""
    counts = offsets[1:] - offsets[:-1]
    return column.repeat(counts) if type(column) is np.ndarray else column.take(np.arange(len(counts)).repeat(counts))


def records(table: _native.Table, metadata: Mapping[str, str], *, one_event: bool = False) -> ak.Array:
    """The clusters or tracks of a result: a list for each event, or the one list of a single event.

    They take over the table's memory, and leave it empty.
    """
    indices = {name: index for index, name in enumerate(table.names())}
    present = [name for name in (*_LABELS, "truncated") if name in indices and not table.is_list(indices[name])]
    of_events = {name: table.column(indices[name]) for name in present}
    flags = {flag: values[0] if one_event else values for flag, values in flags_of(table).items()}
    offsets, columns = table.take_objects()
    fields = {name: _content(column) for name, column in columns.items()}
    if "x" in fields:
        # vector would take x, y and z for a momentum.
        position = [fields.pop(axis) for axis in _POSITION]
        fields["position"] = RecordArray(position, _POSITION, parameters={"__record__": "Vector3D"})
    if "e" in fields and "energy" in fields:
        # Given clusters from `Pf` pass their own energy on, and vector allows only one.
        fields["given_energy"] = fields.pop("energy")
    name = None
    if "eta" in fields and "pt" in fields:
        name = "Momentum3D"
    elif "eta" in fields:
        name = "Momentum4D"
        fields["pt"] = (
            fields["et"] if "et" in fields else NumpyArray(fields["energy"].data / np.cosh(fields["eta"].data))
        )
    fields |= {field: _content(_repeated(column, offsets)) for field, column in of_events.items()}
    objects = RecordArray(
        list(fields.values()), list(fields), int(offsets[-1]), parameters={"__record__": name}, backend=_CPU
    )
    layout = objects if one_event else ListOffsetArray(Index(offsets), objects)
    return ak.Array(layout, behavior=behavior, attrs={**metadata, **flags})


def read(path: PathName) -> ak.Array:
    """The clusters or tracks in a Parquet, Arrow or ROOT result file, as calling the algorithm would give them."""
    table = _native.read(path)
    found = records(table, {key: value for key, value in table.metadata().items() if key.startswith("ferreco.")})
    warn_of_flags(found.attrs, IN_ATTRS)
    return found


def _event_columns(objects: ak.Array, events: ak.Array) -> dict[str, Any]:
    """The labels of each event that has objects, and why events were skipped, as far as that is still known."""
    labels = {name: ak.firsts(events[name]) for name in _LABELS if name in events.fields}
    columns = {name: ak.to_arrow(values, extensionarray=False) for name, values in labels.items()}
    # `attrs` does not follow a choice of events, so it is used only where it fits.
    reasons = np.atleast_1d(objects.attrs.get("skip_reason", [])).tolist()
    skipped = np.array([bool(reason) for reason in reasons], bool)
    if skipped.any():
        is_empty = ak.num(events).to_numpy() == 0
        if len(skipped) == len(events) and is_empty[skipped].all():
            columns["skip_reason"] = pa.array(reasons)
        elif is_empty.any():
            raise ValueError(
                "events were chosen from a result with skipped events, so it is not known which of them were skipped; "
                "choose the same rows of `algorithm.table(events)` and pass those"
            )
    return columns


def result_table(objects: Any) -> Described:
    """The reverse of `records`, so that a result can be passed back in. Any other table is taken as it is."""
    if not isinstance(objects, ak.Array) or objects.layout.purelist_parameter("__record__") is None:
        return event_table(objects)
    events = objects if objects.ndim > 1 else objects[np.newaxis]
    derived = {"truncated", *_LABELS} | ({"pt"} if "cells" in events.fields else set())
    fields = {name: events[name] for name in events.fields if name not in derived}
    if "position" in fields:
        position = fields.pop("position")
        fields |= {axis: position[axis] for axis in _POSITION}
    columns, metadata = event_table(ak.zip(fields, depth_limit=1, attrs=dict(objects.attrs)))
    return columns | _event_columns(objects, events), metadata
