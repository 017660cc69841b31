"""One class for each algorithm."""

import functools
import json
import time
import tomllib
import warnings
from collections.abc import Iterable, Mapping
from typing import Any, ClassVar, Self

import awkward as ak
import numpy as np
import pyarrow as pa

from ferreco import _native
from ferreco._inputs import (
    InMemory,
    PathName,
    are_hits_of_one_event,
    event_table,
    is_one_event,
    is_path,
    outline,
    spelt_out,
    toml_text,
)
from ferreco._recipe import Recipe, TableCopy, absolute
from ferreco._results import (
    IN_ATTRS,
    IN_COLUMN,
    flags_of,
    records,
    result_table,
    warn_of_assumptions,
    warn_of_flags,
    warn_of_totals,
)
from ferreco._signals import tidy_ending


def path_list(files: PathName | Iterable[PathName]) -> list[PathName]:
    return [files] if is_path(files) else list(files)  # type: ignore[list-item, arg-type]


def are_files(events: Any) -> bool:
    return is_path(events) or (isinstance(events, list | tuple) and all(map(is_path, events)))


class Algorithm:
    """What `Topo`, `Pf` and `Tracks` share. An algorithm can be pickled, and any number of threads may call it."""

    _kind: ClassVar[str]
    _table_keys: ClassVar[tuple[str, ...]] = ()

    def __init__(
        self,
        geometry: Any = None,
        *,
        config: PathName | None = None,
        device: str = "auto",
        threads: int | None = None,
        columns: Mapping[str, str] | None = None,
        skip_bad_events: bool = False,
        **options: Any,
    ) -> None:
        """Prepares the detector once, for any number of calls.

        Args:
            geometry: A file of cells or sensors, a folder of CMS's binary tracker files, or a table in memory (Arrow,
                Awkward, or a dictionary of arrays). Calorimeter hits that carry their positions need none.
            config: A TOML file of parameters, or a result file whose parameters to use again.
            device: "auto", "cpu" or "cuda". The result is the same on each.
            threads: How many threads share a call's events; by default one for each core.
            columns: The names of the input's columns where they are not ours, as {ours: theirs}.
            skip_bad_events: Give a bad event no objects and a `skip_reason`, and warn instead of raising.
            **options: Any parameter of the configuration, such as `preset`. A dictionary fills a section.

        Raises:
            ValueError: An option is unknown or wrong, or the geometry is not valid.
            OSError: The geometry cannot be read.
            RuntimeError: The device is not there.
        """
        if threads is not None and threads < 1:
            raise ValueError(f"threads must be at least 1, not {threads}")
        if geometry is not None:
            geometry = absolute(geometry) if is_path(geometry) else TableCopy.of(geometry)
        settings = toml_text(options | {key: spelt_out(options.get(key)) for key in self._table_keys})
        recipe = Recipe(self._kind, geometry, settings, device, threads or 0, dict(columns or {}), skip_bad_events)
        started = time.time_ns()
        self._start(*recipe.frozen(recipe.build(config), started))

    def _start(self, recipe: Recipe, native: _native.Algorithm) -> None:
        self._recipe = recipe
        self._native = native
        self._metadata = native.metadata()
        self._has_seen_events = False
        self._wanted = functools.lru_cache(native.wanted)

    def __getstate__(self) -> Recipe:
        return self._recipe

    def __setstate__(self, recipe: Recipe) -> None:
        self._start(recipe, recipe.build())

    @classmethod
    def result_columns(cls) -> dict[str, tuple[str, str]]:
        """The unit and the meaning of each column that a result can have. `E` stands for the unit of energy."""
        return {name: (unit, meaning) for name, unit, meaning in _native.result_columns(cls._kind)}

    @property
    def config(self) -> dict[str, Any]:
        """Every parameter with its value. It can be passed back as keyword options."""
        return tomllib.loads(self._metadata["ferreco.config"])

    def _in_memory(self, events: Any) -> Any:
        if is_path(events):
            raise TypeError("expected events in memory, not the name of a file: use `run` for files")
        if are_hits_of_one_event(events, self._wanted, self._native.labels):
            return ak.zip({name: events[name][np.newaxis] for name in events.fields}, depth_limit=1)[0]
        return events

    def _given(self, clusters: Any, tracks: Any) -> Any:
        if clusters is not None and self._kind != "topo":
            raise ValueError("only `topo` can start from given clusters")
        if tracks is not None and self._kind != "tracks":
            raise ValueError("only `tracks` can fit given tracks")
        return tracks if clusters is None else clusters

    def _reconstruct(self, events: Any, clusters: Any, tracks: Any) -> _native.Table:
        given = self._given(clusters, tracks)
        if is_path(given):
            name = "clusters" if tracks is None else "tracks"
            raise TypeError(f"expected `{name}` in memory, not the name of a file: use `ferreco.read`, or `run`")
        if isinstance(tracks, list | tuple | np.ndarray | ak.Array) and not getattr(tracks, "fields", None):
            given = {"hits": tracks} if is_one_event(events) else ak.Array({"hits": tracks})
        earlier = None if given is None else result_table(given)
        result = self._native.reconstruct(event_table(events, self._wanted), earlier)
        if not self._has_seen_events:
            self._has_seen_events = True
            warn_of_assumptions(self._native.assumptions(*outline(events)), depth=1)
        return result

    def __call__(self, events: Any, *, clusters: Any = None, tracks: Any = None) -> ak.Array:
        """Reconstructs events, without holding the GIL.

        Args:
            events: An Awkward array or an Arrow table with a row for each event; or one event, as an Awkward record,
                an Awkward array of its hits or a dictionary of NumPy arrays. Columns are not copied if they have the
                types that the algorithm uses.
            clusters: For `Topo`: the clusters to start from, instead of growing them.
            tracks: For `Tracks`: the tracks to fit, instead of seeking them. They are a result, any table with the
                column `hits` or `hit_track_label`, or just each event's lists of hits.

        Returns:
            A list of clusters or tracks for each event, or just the list for one event. They are records with the
            result's columns as fields, and behave as `vector` momenta. Its `attrs` hold the units and the rest of a
            result file's metadata, and each event's `truncated` and `skip_reason`, of which the call also warns.

        Raises:
            ValueError: An event is not valid. The message names the event, the column and the value.
        """
        events = self._in_memory(events)
        result = self._reconstruct(events, clusters, tracks)
        found = records(result, result.metadata() or self._metadata, one_event=is_one_event(events))
        warn_of_flags(found.attrs, IN_ATTRS)
        return found

    def table(self, events: Any, *, clusters: Any = None, tracks: Any = None) -> pa.Table:
        """The same as a call, giving all that a result file holds: also event numbers, counts and kept objects."""
        result = self._reconstruct(self._in_memory(events), clusters, tracks)
        warn_of_flags(flags_of(result), IN_COLUMN)
        return pa.Table.from_batches([result.arrow()]).replace_schema_metadata(result.metadata() or self._metadata)

    def run(
        self,
        inputs: PathName | Iterable[PathName],
        output: PathName,
        *,
        clusters: PathName | None = None,
        tracks: PathName | None = None,
        events: range | None = None,
        ttree: bool = False,
        force: bool = False,
    ) -> dict[str, int]:
        """Streams Parquet, Arrow or ROOT files into one result file, as the command does, and gives the totals.

        Args:
            inputs: The files of events, in order. A ROOT file may name its tree: "file.root:folder/tree".
            output: A .parquet, .arrow or .root file. It appears whole or not at all.
            clusters: For `Topo`: a file of clusters to start from.
            tracks: For `Tracks`: a file of tracks to fit.
            events: The events to take, counted from 0 across the inputs.
            ttree: Write a ROOT output as a TTree instead of an RNTuple.
            force: Replace the output if it exists, unless it is an input or a file that the algorithm was made from.
        """
        if events is not None and (events.step != 1 or not events or events.start < 0):
            raise ValueError(f"events must be a range of consecutive events, not {events}")
        span = None if events is None else (events.start, events.stop)
        options: dict[str, Any] = {"first_event": 0, "labels": [False] * 3, "ttree": ttree, "force": force}
        earlier = self._given(clusters, tracks)
        with tidy_ending():
            counts, assumptions = self._native.run(path_list(inputs), output, earlier=earlier, events=span, **options)
        totals = dict(counts)
        warn_of_assumptions(assumptions)
        warn_of_totals(totals)
        return totals


class _Clustering(Algorithm):
    """What `Topo` and `Pf` share."""

    def with_options(self, **options: Any) -> Self:
        """The same algorithm with some parameters changed, as for a scan: `topo.with_options(growing={"seed": 5})`.

        The two share their cell table, so it is not read, joined or given its neighbours again, unless `cells` changes.
        """
        settings = toml_text(options)
        stated = tomllib.loads(settings)
        joined = stated.get("cells", {}).get("join", [])
        files = [name for name in [stated.get("calibration"), *path_list(joined)] if isinstance(name, str)]
        varied = object.__new__(type(self))
        varied._start(*self._recipe.varied(self._native, settings, files))
        return varied

    def calibrate(
        self,
        events: Any,
        output: PathName,
        *,
        columns: Mapping[str, str] | None = None,
        force: bool = False,
        **options: Any,
    ) -> dict[str, Any]:
        """Derives a calibration of this algorithm's clusters, as `ferreco calibrate` does, and gives its report.

        Args:
            events: Single particles with their truth, in memory or as the names of one or more files.
            output: The file to write. To apply it, give its name as the parameter `calibration`.
            columns: Other names for the columns of the truth, as {ours: theirs}.
            force: Replace the output if it exists, unless it is an input.
            **options: `radius_mm`, and EDM4hep's collection of `particles`.

        Raises:
            ValueError: The events are not valid, or the calibration is worse than none. Nothing is written then.
        """
        events = path_list(events) if are_files(events) else InMemory(events)
        with tidy_ending(), self._recipe.opened() as (geometry, copies):
            text, unused = _native.calibrate(
                self._native, events, output, geometry, copies, dict(columns or {}), toml_text(options), force
            )
        for what, count in unused:
            warnings.warn(f"skipped {count} {what}", RuntimeWarning, stacklevel=2)
        report: dict[str, Any] = json.loads(text)
        return report


class Topo(_Clustering):
    """Topological clustering with moments, after ATLAS: `Topo(cells, preset="atlas-offline", noise="noise_mu60")`.

    Clusters are massless four-momenta with `e`, `et` (also `pt`), `eta`, `phi`, `cells`, `weights` and the moments.
    """

    _kind = "topo"


class Pf(_Clustering):
    """Particle-flow clustering, after CMS: `Pf(cells, preset="hcal-2023")`.

    Clusters are massless four-momenta with `energy`, `pt`, `eta`, `phi`, `position`, `cells` and `fractions`.
    """

    _kind = "pf"


class Tracks(Algorithm):
    """Track finding with a helix fit: `Tracks(sensors, field_tesla=2, passive_material="passive.csv", pt_min=0.8)`.

    Tracks are three-momenta with `pt`, `eta`, `phi`, `charge`, `dxy`, `dz`, `chi2`, `hits` and `seed`. Their type is
    `tracks["type"]`, because Awkward has its own meaning for `.type`.
    """

    _kind = "tracks"
    _table_keys = ("field_map", "passive_material")
