"""TTrees and RNTuples as Arrow batches, through uproot. The compiled part calls this for any ROOT file."""

import contextlib
import json
import re
import threading
from collections.abc import Iterator
from typing import Any

import awkward as ak
import numpy as np
import pyarrow as pa
import uproot

from ferreco._checksums import add_page_checksums

_TABLE_CLASSES = ("TTree", "TNtuple", "TNtupleD", "ROOT::RNTuple")
# The string beside a table that holds its metadata.
_METADATA = "{}_metadata"
_WRITE_BYTES = 32 << 20
# A TTree from uproot holds neither lists of lists nor lists of strings. The first is flattened, with a branch of inner
# lengths beside it; the second, a track's type, becomes the number that CMS gives it.
_LENGTHS = "{}_lengths"
_TRACK_TYPES = {"T5": 4, "pT3": 5, "pT5": 7, "pLS": 8}


def _find_table(file: Any, name: str | None) -> str:
    tables = [key for key, kind in file.classnames(cycle=False).items() if kind in _TABLE_CLASSES]
    # podio keeps its metadata and its runs in other trees beside this one.
    if name is None and "events" in tables:
        return "events"
    if name is None and len(tables) == 1:
        return str(tables[0])
    if name is not None and name.strip("/").partition(";")[0] in tables:
        return name.strip("/")
    wanted = "say which to read, as FILE.root:NAME" if name is None else f"none is called `{name}`"
    raise ValueError(f"has the trees {', '.join(tables)}; {wanted}" if tables else "has no TTree and no RNTuple")


def _metadata(file: Any, table: str) -> dict[str, str]:
    """`hadd` keeps the string of each file that it merges, so this is what all of them agree on."""
    cycles = [key for key in file.keys() if key.rpartition(";")[0] == _METADATA.format(table)]  # noqa: SIM118
    records = [json.loads(file[key]) for key in cycles if file.classname_of(key) == "TObjString"]
    if len(units := {record.get("ferreco.energy_unit") for record in records}) > 1:
        raise ValueError(f"was merged from results in {' and in '.join(sorted(map(str, units)))}")
    shared = records[0].items() if records else ()
    return {key: value for key, value in shared if all(record.get(key) == value for record in records)}


def _encodings(file: Any) -> dict[str, str]:
    """The fields of each collection's `cellID`, from the parameters of podio's frame `metadata`.

    Before podio 1.0 these were C++ maps, which uproot cannot read in general.
    """
    if file.classnames(cycle=False, recursive=False).get("metadata") not in _TABLE_CLASSES:
        return {}
    frames = file["metadata"]
    if not {"GPStringKeys", "GPStringValues"} <= set(frames.keys()) or not frames.num_entries:
        return {}
    keys, values = (frames[name].array().to_list() for name in ("GPStringKeys", "GPStringValues"))
    # `hadd` keeps a frame of each file that it merges.
    stored = [dict(zip(*frame, strict=True)) for frame in zip(keys, values, strict=True)]
    agreed = {key: value for key, value in stored[0].items() if all(frame.get(key) == value for frame in stored)}
    return {key: value[0] for key, value in agreed.items() if key.endswith("__CellIDEncoding") and value}


@contextlib.contextmanager
def _keeping_secrets(path: str) -> Iterator[None]:
    """Libraries quote a URL in their errors, with the query or the password that grants access to it."""
    try:
        yield
    except Exception as error:
        if "://" not in path:
            raise
        message = re.sub(r"(?<=://)[^/\s]*@|\?[^\s'\"]+", "", str(error))
        if isinstance(error, FileNotFoundError):
            raise FileNotFoundError(f"cannot be fetched: {message}") from None
        raise OSError(message) from None


def identity(url: str) -> str:
    """What tells a remote file from another at the same address."""
    with _keeping_secrets(url), uproot.open({url: None}) as top:
        return f"{top.file.uuid} of {top.file.fEND} bytes"


class Reader:
    """One table of a ROOT file. A column's type is not known until it is read."""

    def __init__(self, path: str, name: str | None) -> None:
        self._path = path
        self._lock = threading.Lock()
        # The first block of some columns, which was read to size the batches by.
        self._first: tuple[list[int], pa.RecordBatch] | None = None
        with _keeping_secrets(path):
            self._open(name)

    def _open(self, name: str | None) -> None:
        file = uproot.open({self._path: None}, array_cache=None)
        name = _find_table(file, name)
        self._table = table = file[name]
        self._columns = _columns_of_tree(table) if isinstance(table, uproot.TTree) else _columns_of_ntuple(table)
        metadata = _metadata(file, name.partition(";")[0])
        self._is_flattened = bool(metadata) and isinstance(table, uproot.TTree)
        names = list(self._columns)
        if self._is_flattened:
            helpers = {_LENGTHS.format(name) for name in names} | {_counter(name) for name in names}
            names = [name for name in names if name not in helpers]
        self.rows = int(table.num_entries)
        self.schema = pa.schema([(name, pa.null()) for name in names], metadata | _encodings(file))

    def _array(self, name: str, start: int, stop: int) -> Any:
        array = self._columns[name].array(entry_start=start, entry_stop=stop)
        if self._is_flattened and _LENGTHS.format(name) in self._columns:
            lengths = self._array(_LENGTHS.format(name), start, stop)
            return ak.unflatten(ak.unflatten(ak.flatten(array), ak.flatten(lengths)), ak.num(lengths))
        if self._is_flattened and name == "type":
            indices = np.searchsorted(list(_TRACK_TYPES.values()), ak.flatten(array).to_numpy())
            return ak.unflatten(ak.Array(list(_TRACK_TYPES))[indices], ak.num(array))
        return array

    def read(self, indices: list[int], start: int, stop: int) -> pa.RecordBatch:
        names = [self.schema.field(index).name for index in indices]
        with self._lock, _keeping_secrets(self._path):
            first, self._first = self._first, None
            if first and first[0] == indices and stop <= len(first[1]):
                return first[1][start:stop]
            columns = [ak.to_arrow(self._array(name, start, stop), extensionarray=False) for name in names]
        rows = pa.record_batch({"": pa.nulls(stop - start)})
        return pa.record_batch(columns, names, metadata=self.schema.metadata) if names else rows.select([])

    def block_ends(self, indices: list[int]) -> list[int]:
        """The rows at which an RNTuple's clusters of pages end, or the baskets of the largest of these branches."""
        if not isinstance(self._table, uproot.TTree):
            return [int(cluster.num_first_entry + cluster.num_entries) for cluster in self._table.cluster_summaries]
        branches = [self._columns[self.schema.field(index).name] for index in indices]
        largest = max(branches, key=lambda branch: branch.member("fTotBytes"), default=None)
        return [] if largest is None else [int(end) for end in largest.entry_offsets[1:]]

    def values_per_row(self, indices: list[int]) -> int:
        if not self.rows or not indices:
            return 0
        rows = next(filter(None, self.block_ends(indices)), 1)
        first = self.read(indices, 0, min(rows, self.rows))
        self._first = indices, first
        return int(first.nbytes // 4 // len(first))


def _columns_of_tree(tree: Any) -> dict[str, Any]:
    return {branch.name: branch for branch in tree.itervalues(recursive=True) if not branch.branches}


def _columns_of_ntuple(ntuple: Any) -> dict[str, Any]:
    return {name: field for name, field in ntuple.items(recursive=True) if not field.fields}


def _counter(name: str) -> str:
    return f"{name}_count"


def _without_options(name: str, column: pa.ChunkedArray) -> Any:
    array = ak.from_arrow(column)
    if any(ak.any(ak.is_none(array, axis=axis)) for axis in range(array.ndim)):
        raise ValueError(f"cannot hold the nulls in column `{name}`; write Parquet instead")
    return ak.to_packed(ak.drop_none(array))


def _flattened(events: Any) -> dict[str, Any]:
    branches = {}
    for name in events.fields:
        column = events[name]
        if name == "type":
            column = ak.values_astype(sum(code * (column == kind) for kind, code in _TRACK_TYPES.items()), np.int8)
        if column.ndim > 2:
            branches[_LENGTHS.format(name)] = ak.values_astype(ak.num(column, axis=2), np.uint32)
            column = ak.flatten(column, axis=2)
        branches[name] = column
    return branches


class Writer:
    """A new ROOT file with one table."""

    def __init__(self, path: str, name: str, ttree: bool, schema: pa.Schema) -> None:
        self._file = uproot.recreate(open(path, "r+b"))  # noqa: PTH123, SIM115
        self._name, self._ttree = name, ttree
        self._table: Any = None
        self._gathered: list[pa.RecordBatch] = []
        self._gathered_bytes = 0
        metadata = {key.decode(): value.decode() for key, value in (schema.metadata or {}).items()}
        self._file[_METADATA.format(name)] = json.dumps(metadata | {"ferreco.table": name})

    def write(self, batch: pa.RecordBatch) -> None:
        self._gathered.append(batch)
        self._gathered_bytes += batch.nbytes
        if self._gathered_bytes >= _WRITE_BYTES:
            self._flush()

    def _flush(self) -> None:
        table = pa.Table.from_batches(self._gathered)
        self._gathered, self._gathered_bytes = [], 0
        events = ak.zip({name: _without_options(name, table[name]) for name in table.column_names}, depth_limit=1)
        columns = _flattened(events) if self._ttree else events
        if self._table is None and self._ttree:
            types = {name: column.type.content for name, column in columns.items()}
            self._table = self._file.mktree(self._name, types, counter_name=_counter)
        elif self._table is None:
            self._table = self._file.mkrntuple(self._name, events.layout.form)
            add_page_checksums(self._table)
        if len(events):
            self._table.extend(columns)

    def finish(self) -> None:
        if self._gathered:
            self._flush()
        self._file.close()
