"""Tracks against simulated truth."""

import functools
import json
from collections.abc import Mapping
from typing import Any

import awkward as ak

from ferreco import _native
from ferreco._algorithms import path_list
from ferreco._events import events_table
from ferreco._inputs import event_table, is_path, toml_text
from ferreco._results import result_table


def _are_files(events: Any) -> bool:
    return is_path(events) or (isinstance(events, list | tuple) and all(map(is_path, events)))


def _in_memory(events: Any, tracks: Any, given: dict[str, str]) -> tuple[Any, Any, dict[str, str]]:
    events = events_table(events, None, truth=True, for_score=True) if _are_files(events) else events
    tracks = _native.read(tracks).arrow() if is_path(tracks) else tracks
    result = _native.Table(result_table(tracks))
    truth = event_table(events, functools.partial(_native.score_inputs, result, given))
    return truth, (result.arrow(), {}), given


def score(events: Any, tracks: Any, *, columns: Mapping[str, str] | None = None, **cuts: float | str) -> dict[str, Any]:
    """Efficiency, fake rate, duplicate rate and resolutions, as `ferreco score --json` gives them.

    Args:
        events: Simulated events with their truth, in memory or as the names of one or more files.
        tracks: What `Tracks` or another program found in them, in memory or in a file. Files alone are streamed.
        columns: Other names for the events' columns, as {ours: theirs}, beside those that the tracks record.
        **cuts: What counts: `pt_min`, `eta_max`, `hits_min`, and `radius_max` and `z_max` in cm; and the `field_tesla`
            and `length_unit`, where the tables record none. `finer=4` splits each bin into four.
    """
    given = dict(columns or {})
    if _are_files(events) and is_path(tracks):
        events = path_list(events)
    else:
        events, tracks, given = _in_memory(events, tracks, given)
    figures: dict[str, Any] = json.loads(_native.score(events, tracks, given, toml_text(cuts))[0])
    return figures


def match(events: Any, tracks: Any, *, columns: Mapping[str, str] | None = None, **cuts: float | str) -> ak.Array:
    """The match of each track and each particle, with a record for each event. The arguments are those of `score`."""
    matches = _native.score(*_in_memory(events, tracks, dict(columns or {})), toml_text(cuts))[1]
    assert matches is not None
    return ak.from_arrow(matches.arrow())
