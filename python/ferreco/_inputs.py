"""From what users have to the tables and settings that the compiled part takes."""

import json
import os
from collections.abc import Callable, Mapping
from typing import Any

import awkward as ak
import numpy as np
import pyarrow as pa
import tomli_w

PathName = str | os.PathLike[str]
#: Picks, from the names of a table's columns, those that will be read.
Chooser = Callable[[tuple[str, ...]], list[str]]
_SCALARS = int, float, np.generic
_ONE_EVENT = dict, ak.Record, Mapping


def is_path(value: object) -> bool:
    return isinstance(value, str | os.PathLike)


def is_one_event(events: object) -> bool:
    return isinstance(events, _ONE_EVENT)


def toml_text(options: Mapping[str, Any]) -> str:
    """Keyword options as TOML. Going through JSON turns tuples, paths and NumPy's numbers into plain values."""
    given = {key: value for key, value in options.items() if value is not None}
    plain = json.dumps(given, default=lambda value: os.fspath(value) if is_path(value) else np.asarray(value).tolist())
    return tomli_w.dumps(json.loads(plain))


def _flat(array: Any) -> Any:
    return np.ascontiguousarray(array, array.dtype.newbyteorder("="))


def _masks_nothing(layout: Any) -> bool:
    """Whether this is an option type with no missing value, as those read from Parquet usually are."""
    if isinstance(layout, ak.contents.BitMaskedArray) and layout.valid_when and layout.lsb_order:
        bits = np.unpackbits(layout.mask.data, count=layout.length, bitorder="little")
        return bool(layout.length == layout.content.length and bits.view(bool).all())
    return isinstance(layout, ak.contents.UnmaskedArray)


def _column(layout: Any) -> Any:
    if layout.is_option and _masks_nothing(layout):
        return _column(layout.content)
    if isinstance(layout, ak.contents.ListOffsetArray) and not layout.parameters:
        return np.ascontiguousarray(layout.offsets.data, np.int64), _column(layout.content)
    if isinstance(layout, ak.contents.NumpyArray) and layout.data.ndim == 1:
        return _flat(layout.data)
    return ak.to_arrow(layout, extensionarray=False)


def _array_column(values: Any) -> Any:
    if type(values) is np.ndarray and values.ndim == 1 and values.dtype != object:
        return _flat(values)
    if isinstance(values, ak.contents.Content):
        return _column(values)
    return _column(ak.to_layout(list(values) if getattr(values, "dtype", None) is np.dtype(object) else values))


def _event_column(values: Any) -> Any:
    if values is None:
        return pa.nulls(1)
    return np.array([values]) if isinstance(values, _SCALARS) else (None, _array_column(values))


def event_table(events: Any, choose: Chooser = list) -> Any:
    """Events as a table with a row for each. Only the chosen columns are touched, and they are not copied."""
    if isinstance(events, ak.Record):
        table, row = events.layout.array, events.layout.at
        return {name: _event_column(table.content(name)[row]) for name in choose(tuple(table.fields))}
    if is_one_event(events):
        return {name: _event_column(events[name]) for name in choose(tuple(events))}
    if isinstance(events, ak.Array):
        layout = events.layout
        return {name: _column(layout[name]) for name in choose(tuple(layout.fields))}
    if hasattr(events, "__arrow_c_stream__"):
        return events
    kinds = "an Awkward array, an Arrow table, or a dictionary of one event's arrays"
    raise TypeError(f"expected {kinds}, not {type(events).__name__}")


def geometry_table(geometry: Any) -> Any:
    """Cells or sensors as a table with a row for each."""
    if isinstance(geometry, Mapping):
        return {name: _array_column(values) for name, values in geometry.items()}
    return event_table(geometry)
