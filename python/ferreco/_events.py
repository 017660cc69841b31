"""Files of events, in memory."""

from collections.abc import Iterable

import awkward as ak
import pyarrow as pa

from ferreco import _native
from ferreco._algorithms import path_list
from ferreco._inputs import PathName

_UNIT_KEYS = "ferreco.length_unit", "length_unit"


def events_table(
    files: PathName | Iterable[PathName], geometry: PathName | None, *, truth: bool, for_score: bool
) -> pa.Table:
    paths = path_list(files)
    if not paths:
        raise ValueError("no files of events were given")
    tables = _native.read_events(paths, geometry, truth=truth, for_score=for_score)
    for path, table in zip(paths, tables, strict=True):
        if any(table.metadata().get(key) != tables[0].metadata().get(key) for key in _UNIT_KEYS):
            raise ValueError(f"{path}: records another `length_unit` than the first file does")
    return pa.concat_tables([pa.Table.from_batches([table.arrow()]) for table in tables], promote_options="default")


def read_events(
    files: PathName | Iterable[PathName], geometry: PathName | None = None, *, truth: bool = False
) -> ak.Array:
    """The events of TrackML, ACTS or ColliderML under our names for columns, as `Tracks` and `score` take them.

    Args:
        files: The files of hits, in order.
        geometry: The `detectors.csv`. ACTS's measurements need it for their errors, and may for their positions.
        truth: Also read the particles, and which hits they made.

    Returns:
        A record for each event. `hit_id` is what the layout calls each hit, and `attrs` holds the unit of lengths.
    """
    table = events_table(files, geometry, truth=truth, for_score=False)
    metadata = {key.decode(): value.decode() for key, value in (table.schema.metadata or {}).items()}
    return ak.Array(ak.from_arrow(table.combine_chunks()), attrs=metadata)
