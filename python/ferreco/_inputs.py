"""From what users have to the tables and settings that the compiled part takes."""

import json
import math
import os
from collections.abc import Callable, Iterator, Mapping
from typing import Any

import awkward as ak
import numpy as np
import pyarrow as pa
import tomli_w

from ferreco import _native

PathName = str | os.PathLike[str]
#: Picks, from the names of a table's columns, those that will be read.
Chooser = Callable[[tuple[str, ...]], list[str]]
#: A table, and the metadata that came beside it.
Described = tuple[Any, dict[str, str]]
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


def _inner_fields(values: Any) -> list[str]:
    """The fields of records, or of lists of them, in any of their forms. Anything else has none."""
    if isinstance(values, np.ndarray):
        return list(values.dtype.names or ())
    if isinstance(values, ak.contents.Content | ak.Array | ak.Record):
        return list(values.fields)
    if isinstance(values, list) and values and isinstance(values[0], dict):
        return list(values[0])
    return list(values) if isinstance(values, dict) else []


def _dotted(name: str, field: str) -> str:
    # uproot gives the parts of a split branch their whole names.
    return field if field.startswith(f"{name}.") or not name else f"{name}.{field}"


def _leaves(name: str, values: Any) -> Iterator[tuple[str, Any]]:
    """The columns within records, with dotted names. Any other column is just itself."""
    fields = _inner_fields(values)
    if not fields:
        yield name, values
    for field in fields:
        inner = [record[field] for record in values] if isinstance(values, list) else values[field]
        yield from _leaves(_dotted(name, field), inner)


def _chosen(table: Any, names: tuple[str, ...], choose: Chooser) -> dict[str, Any]:
    """The chosen columns of an Awkward layout or a mapping, without records."""
    return {leaf: values for name in choose(names) for leaf, values in _leaves(name, table[name])}


def _recorded(table: Any) -> dict[str, str]:
    """The metadata that Awkward and pandas keep in `attrs`. An Arrow stream carries its own."""
    attrs = getattr(table, "attrs", None)
    if not isinstance(attrs, Mapping):
        return {}
    return {str(key): str(value) for key, value in attrs.items() if isinstance(value, (str, *_SCALARS))}


def outline(events: Any) -> tuple[list[str], list[str]]:
    """The names of all the columns of some events, and the keys of their metadata."""
    if isinstance(events, pa.Table | pa.RecordBatch):
        return events.column_names, [key.decode() for key in events.schema.metadata or {}]
    if isinstance(events, ak.Array | ak.Record):
        layout = events.layout.array if isinstance(events, ak.Record) else events.layout
        return list(layout.form.columns()), list(_recorded(events))
    return list(events) if isinstance(events, Mapping) else [], []


def _could_number_events(values: ak.Array) -> bool:
    """Whether these are names or whole numbers, and not all the same."""
    if values.ndim > 1 or values.fields or len(values) < 2:
        return False
    distinct = set(values.to_list())
    return len(distinct) > 1 and not any(isinstance(one, float) and not one.is_integer() for one in distinct)


def are_hits_of_one_event(events: Any, wanted: Chooser, labels: Chooser) -> bool:
    """Whether this is such as `hits[0]`: no lists among what is read, and no numbers of events.

    Raises:
        ValueError: A field that is not read could be the number of the event.
    """
    if not isinstance(events, ak.Array) or events.ndim > 1:
        return False
    names = tuple(events.fields)
    read = wanted(names)
    if not read or labels(names) or any(events.layout[name].minmax_depth[1] > 1 for name in read):
        return False
    for name in names:
        if name not in read and _could_number_events(events[name]):
            raise ValueError(
                f"the hits could be of one event or of several, since the field `{name}` is not read and could number "
                f'them; if it does, give columns={{"event": "{name}"}}; for one event, pass `hits[np.newaxis]` '
                "or leave that field out"
            )
    return True


def event_table(events: Any, choose: Chooser = list) -> Described:
    """Events as a table with a row for each. Only the chosen columns are touched, and they are not copied."""
    if isinstance(events, ak.Record):
        columns = _chosen(events.layout.array, tuple(events.fields), choose)
        table = {name: _event_column(column[events.layout.at]) for name, column in columns.items()}
    elif is_one_event(events):
        table = {name: _event_column(values) for name, values in _chosen(events, tuple(events), choose).items()}
    elif isinstance(events, ak.Array):
        table = {name: _column(column) for name, column in _chosen(events.layout, tuple(events.fields), choose).items()}
    elif hasattr(events, "__arrow_c_stream__"):
        table = events
    else:
        kinds = "an Awkward array, an Arrow table, or a dictionary of one event's arrays"
        raise TypeError(f"expected {kinds}, not {type(events).__name__}")
    return table, _recorded(events)


class InMemory:
    """Events of which the compiled part chooses the columns, once it knows what it reads."""

    def __init__(self, events: Any) -> None:
        self._events = events
        self.names = list(events) if isinstance(events, Mapping) else _inner_fields(events)

    def table(self, chosen: list[str]) -> Described:
        return event_table(self._events, lambda _: chosen)


def geometry_table(geometry: Any) -> Described:
    """Cells or sensors as a table with a row for each."""
    if isinstance(geometry, Mapping):
        return {name: _array_column(values) for name, values in _chosen(geometry, tuple(geometry), list).items()}, {}
    return event_table(geometry)


def spelt_out(table: Any) -> Any:
    """The value of a key that is a table: its lists and its units, unless it is already that or the name of a file."""
    if table is None or is_path(table) or isinstance(table, Mapping):
        return table
    whole = _native.Table(geometry_table(table))
    units = {key: value for key, value in whole.metadata().items() if key.endswith("_unit")}
    # TOML has no null.
    columns = whole.arrow().to_pydict().items()
    return units | {name: [math.nan if value is None else value for value in values] for name, values in columns}
