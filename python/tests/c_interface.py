"""The C interface through ctypes. FERRECO_C_PREFIX names the folder where it is installed."""

import ctypes as c
import os
from pathlib import Path

import numpy as np
import pyarrow as pa
import pytest

if "FERRECO_C_PREFIX" not in os.environ:
    pytest.skip("`scripts/test --all` tests the C interface", allow_module_level=True)

PREFIX = Path(os.environ["FERRECO_C_PREFIX"])
library = c.CDLL(str(PREFIX / "lib/libferreco.so"))
library.ferreco_last_error.restype = library.ferreco_version.restype = c.c_char_p
TYPES = [np.dtype(name) for name in ("f4", "f8", "i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8", "S1")]


class Column(c.Structure):
    _fields_ = (
        ("name", c.c_char_p),
        ("type", c.c_uint32),
        ("values", c.c_void_p),
        ("length", c.c_size_t),
        ("offsets", c.c_void_p),
        ("lists", c.c_size_t),
    )


class CError(Exception):
    pass


def check(status):
    if status:
        raise CError(status, library.ferreco_last_error().decode())


def columns(arrays):
    """The C form of named Arrow arrays, its length, and what must outlive it."""
    described, kept = [], []
    for name, array in arrays.items():
        offsets = array.offsets.to_numpy().astype("u4") if pa.types.is_list(array.type) else None
        values = (array if offsets is None else array.values).to_numpy(zero_copy_only=False)
        values = values.view("u1") if values.dtype == bool else values
        lists = (None, 0) if offsets is None else (offsets.ctypes.data, len(array))
        described.append(Column(name.encode(), TYPES.index(values.dtype), values.ctypes.data, len(values), *lists))
        kept += [offsets, values]
    return (Column * len(described))(*described), c.c_size_t(len(described)), kept


def to_python(column):
    dtype = TYPES[column.type]
    values = np.frombuffer(c.string_at(column.values, column.length * dtype.itemsize), dtype).tolist()
    if not column.offsets:
        return values
    offsets = np.frombuffer(c.string_at(column.offsets, 4 * (column.lists + 1)), "u4")
    lists = [values[offsets[i] : offsets[i + 1]] for i in range(column.lists)]
    return [b"".join(word).decode() for word in lists] if dtype.kind == "S" else lists


class Workspace:
    """A workspace, which outlives its algorithm's handle."""

    def __init__(self, kind, geometry, settings=""):
        algorithm, self.handle = c.c_void_p(), c.c_void_p()
        rest = settings.encode(), None, c.byref(algorithm)
        if isinstance(geometry, pa.Table):
            table, count, _kept = columns({name: geometry[name].combine_chunks() for name in geometry.column_names})
            check(library.ferreco_algorithm_new(kind.encode(), table, count, *rest))
        else:
            check(library.ferreco_algorithm_open(kind.encode(), geometry and bytes(geometry), *rest))
        check(library.ferreco_workspace_new(algorithm, c.byref(self.handle)))
        library.ferreco_algorithm_free(algorithm)

    def __del__(self):
        library.ferreco_workspace_free(self.handle)

    def __call__(self, table, row):
        """The result for one row of a table of events, with each column as a list."""
        values = {name: table[name].slice(row, 1).combine_chunks() for name in table.column_names}
        return self.reconstruct({name: one[0].values if one.type.num_fields else one for name, one in values.items()})

    def reconstruct(self, arrays):
        event, count, _kept = columns(arrays)
        check(library.ferreco_reconstruct(self.handle, event, count))
        result, column = {}, Column()
        for index in range(library.ferreco_result_columns(self.handle)):
            check(library.ferreco_result_at(self.handle, c.c_size_t(index), c.byref(column)))
            result[column.name.decode()] = to_python(column)
        return result


def as_c_gives(table, row):
    """One row of a result table, in the same form."""
    values = table.slice(row, 1).to_pylist()[0] | {"event": 0}
    return {name: value if isinstance(value, list) else [value] for name, value in values.items()}
