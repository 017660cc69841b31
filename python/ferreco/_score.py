"""Tracks and clusters against simulated truth."""

import contextlib
import functools
import json
from collections.abc import Mapping
from typing import Any

import awkward as ak
import pyarrow as pa

from ferreco import _native
from ferreco._algorithms import Algorithm, are_files, path_list
from ferreco._events import events_table
from ferreco._inputs import InMemory, event_table, geometry_table, is_path, toml_text
from ferreco._results import result_table


def _in_memory(events: Any, tracks: Any, given: dict[str, str]) -> tuple[Any, Any, dict[str, str]]:
    events = events_table(events, None, truth=True, for_score=True) if are_files(events) else events
    tracks = _native.read(tracks).arrow() if is_path(tracks) else tracks
    result = _native.Table(result_table(tracks))
    truth = event_table(events, functools.partial(_native.score_inputs, result, given))
    return truth, (result.arrow(), {}), given


def _are_clusters(result: Any, geometry: Any) -> bool:
    if _native.are_clusters(result if is_path(result) else result_table(result)):
        return True
    if geometry is not None:
        raise ValueError("`geometry` is for clusters, and these are tracks")
    return False


def _score_clusters(
    events: Any, clusters: Any, geometry: Any, columns: dict[str, str], options: str, *, matches: bool
) -> tuple[str, list[_native.Table]]:
    if are_files(events):
        events = path_list(events)
    else:
        events = InMemory(events)
        clusters = _native.read(clusters).arrow() if is_path(clusters) else clusters
    clusters = clusters if is_path(clusters) else result_table(clusters)
    if isinstance(geometry, Algorithm):
        opened, native = geometry._recipe.opened(), geometry._native
    else:
        cells = geometry if geometry is None or is_path(geometry) else geometry_table(geometry)
        opened, native = contextlib.nullcontext((cells, {})), None  # type: ignore[assignment]
    with opened as (cells, copies):
        return _native.score_clusters(events, clusters, cells, copies, native, columns, options, matches)


def score(
    events: Any, tracks: Any, *, geometry: Any = None, columns: Mapping[str, str] | None = None, **cuts: Any
) -> dict[str, Any]:
    """The figures of tracks or of clusters, as `ferreco score --json` gives them.

    Args:
        events: Simulated events with their truth, in memory or as the names of one or more files.
        tracks: The tracks or the clusters that were found in them, in memory or in a file. Files alone are streamed.
        geometry: For clusters of a cell table: that table, its file, or the algorithm that holds it.
        columns: Other names for the events' columns, as {ours: theirs}, beside those that the result records.
        **cuts: For tracks: `pt_min`, `eta_max`, `hits_min`, and `radius_max` and `z_max` in cm; and the `field_tesla`
            and `length_unit`, where the tables record none; `finer=4` splits each bin into four. For clusters:
            `energy_min` in GeV, `energy_bins`, `eta_bins`, `distance_bins`, `out_angles`, `energy_unit`, and
            EDM4hep's `particles` and `sim_hits`.
    """
    given = dict(columns or {})
    if _are_clusters(tracks, geometry):
        text = _score_clusters(events, tracks, geometry, given, toml_text(cuts), matches=False)[0]
    elif are_files(events) and is_path(tracks):
        text = _native.score(path_list(events), tracks, given, toml_text(cuts))[0]
    else:
        text = _native.score(*_in_memory(events, tracks, given), toml_text(cuts))[0]
    figures: dict[str, Any] = json.loads(text)
    return figures


def match(
    events: Any, tracks: Any, *, geometry: Any = None, columns: Mapping[str, str] | None = None, **cuts: Any
) -> ak.Array:
    """The match of each track or cluster and of each particle, with a record for each event. See `score`."""
    given = dict(columns or {})
    if _are_clusters(tracks, geometry):
        parts = _score_clusters(events, tracks, geometry, given, toml_text(cuts), matches=True)[1]
        return ak.from_arrow(pa.Table.from_batches([part.arrow() for part in parts]).combine_chunks())
    matches = _native.score(*_in_memory(events, tracks, given), toml_text(cuts))[1]
    assert matches is not None
    return ak.from_arrow(matches.arrow())
