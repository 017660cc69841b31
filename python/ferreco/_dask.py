"""A set of files spread over a dask.distributed cluster."""

import contextlib
import dataclasses
import hashlib
import itertools
import json
import uuid
from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import pyarrow.parquet as pq

from ferreco import _native
from ferreco._algorithms import Algorithm, path_list
from ferreco._inputs import PathName
from ferreco._recipe import Recipe, absolute, is_url
from ferreco._results import warn_of_totals

# Readers of Parquet datasets pass over names that start with an underscore or a dot.
_MANIFEST = "_ferreco.json"
_PARTS = "events-" + "[0-9]" * 12 + ".parquet"
_UNFINISHED = ".ferreco-*"
EVENTS_PER_PART = 10_000


@dataclasses.dataclass(frozen=True)
class Outcome:
    """What `distribute` did."""

    parts: list[Path]
    """Every file of the result, in the order of the events."""
    made: list[Path]
    """Those that this call made."""
    totals: dict[str, int]
    """The events, and the clusters or tracks, in those."""


@dataclasses.dataclass(frozen=True)
class _Input:
    # Dask logs the arguments of a task that fails, and a URL may hold a token.
    name: str = dataclasses.field(repr=False)
    stamp: str = ""
    """What tells it from another file of the same name."""
    events: int = 0
    labels: tuple[bool, ...] = ()

    def stamp_now(self) -> str:
        file = _native.split_tree(self.name)[0]
        if is_url(file):
            from ferreco import _root

            return _root.identity(file)
        status = Path(file).stat()
        return f"{status.st_size} bytes, modified at {status.st_mtime_ns} ns"

    def check_unchanged(self) -> None:
        if self.stamp_now() != self.stamp:
            raise OSError(f"{_native.without_secrets(self.name)}: changed during the run")

    def record(self) -> dict[str, Any]:
        tree = _native.split_tree(self.name)[1]
        return {"file": _native.without_secrets(self.name), "tree": tree, "events": self.events, "stamp": self.stamp}


@dataclasses.dataclass(frozen=True)
class _Part:
    input: _Input
    first_event_of_file: int
    rows: tuple[int, int]
    labels: list[bool]
    output: Path


def _algorithm_here(plugin: str) -> _native.Algorithm:
    from distributed import get_worker

    algorithm: _native.Algorithm = get_worker().plugins[plugin].algorithm
    return algorithm


def _describe(named: _Input, plugin: str) -> _Input:
    stamp = named.stamp_now()
    events, labels = _algorithm_here(plugin).survey(named.name)
    return _Input(named.name, stamp, events, tuple(labels))


def _make(plugin: str, part: _Part) -> dict[str, int]:
    """The part gets its name only if the input is still the one that the manifest records."""
    unchecked = part.output.with_name(f".ferreco-{uuid.uuid4()}.parquet")
    options: dict[str, Any] = {"earlier": None, "labels": part.labels, "ttree": False, "force": False}
    part.input.check_unchanged()
    try:
        run = _algorithm_here(plugin).run
        totals, _ = run([part.input.name], unchecked, events=part.rows, first_event=part.first_event_of_file, **options)
        part.input.check_unchanged()
        # A worker that was taken for dead may have finished too; both write the same bytes.
        unchecked.replace(part.output)
    finally:
        unchecked.unlink(missing_ok=True)
    return dict(totals)


@contextlib.contextmanager
def _on_every_worker(client: Any, recipe: Recipe) -> Iterator[str]:
    """Has each worker, present or future, build the algorithm once."""
    from distributed import WorkerPlugin

    class Holder(WorkerPlugin):  # type: ignore[misc]
        def setup(self, worker: Any) -> None:
            self.algorithm = recipe.build()

    name = f"ferreco-{uuid.uuid4()}"
    client.register_plugin(Holder(), name=name)
    try:
        yield name
    finally:
        client.unregister_worker_plugin(name)


def _check_apart(folder: Path, read: Iterable[Path]) -> None:
    """Refuses a folder in which a run might delete or replace something that it reads, or a link to it."""
    for file in read:
        for name in (file.parent.resolve() / file.name, file.resolve()):
            if name.parent == folder.resolve() and any(map(name.match, [_PARTS, _MANIFEST, _UNFINISHED])):
                raise ValueError(f"{file}: is an input of this run, so it cannot be among the output")


def _claim(folder: Path, manifest: dict[str, Any], force: bool) -> None:
    """Makes sure that every part in the folder is one that this run would make. Files may be added to a run."""
    folder.mkdir(parents=True, exist_ok=True)
    path, parts = folder / _MANIFEST, list(folder.glob(_PARTS))
    old = json.loads(path.read_text()) if path.exists() else {"inputs": []}
    expected = manifest | {"inputs": manifest["inputs"][: len(old["inputs"])]}
    changed = [key for key in expected if expected[key] != old.get(key)]
    # If an added file only brings run numbers, the old parts are made again with that column, and nothing is lost.
    if parts and not force and (reasons := [key for key in changed if key != "labels"]):
        problem = f"holds results made with different {' and '.join(reasons)}; use another folder"
        raise _native.needs_force(folder, problem, "to replace them")
    if changed:
        for part in parts:
            part.unlink()
    partial = folder / ".ferreco-manifest.partial"
    partial.write_text(json.dumps(manifest, indent=1))
    partial.replace(path)


def _plan(inputs: list[_Input], labels: list[bool], folder: Path, events_per_part: int) -> Iterator[_Part]:
    firsts = itertools.accumulate((each.events for each in inputs), initial=0)
    for each, first in zip(inputs, firsts, strict=False):
        for start in range(0, each.events, events_per_part):
            rows = start, min(start + events_per_part, each.events)
            yield _Part(each, first, rows, labels, folder / f"events-{first + start:012}.parquet")


def _check_columns(parts: list[_Part]) -> None:
    """A reader of the folder would take the first part's columns and units for those of all."""
    firsts = [part for part in parts if part.rows[0] == 0]
    columns = [pq.read_schema(part.output) for part in firsts]
    for part, own in zip(firsts, columns, strict=True):
        if own != columns[0] or own.metadata != columns[0].metadata:
            for other in parts:
                if other.input == part.input:
                    other.output.unlink()
            what = "columns" if own != columns[0] else "units, or another selection,"
            problem = f"gives other result {what} than the first input does, so it needs its own output"
            raise ValueError(f"{_native.without_secrets(part.input.name)}: {problem}")


def _totals(of_parts: list[dict[str, int]], algorithm: _native.Algorithm) -> dict[str, int]:
    totals: Counter[str] = Counter()
    for counts in of_parts:
        totals.update(counts)
    # Each part repeats the facts of the geometry.
    for what, count in algorithm.geometry_counts():
        if what in totals:
            totals[what] -= count * (len(of_parts) - 1)
    return dict(totals)


def _run(
    recipe: Recipe,
    algorithm: _native.Algorithm,
    inputs: Iterable[PathName],
    output: PathName,
    client: Any,
    *,
    events_per_part: int = EVENTS_PER_PART,
    force: bool = False,
) -> Outcome:
    import distributed

    if events_per_part < 1:
        raise ValueError(f"events_per_part must be at least 1, not {events_per_part}")
    names = [absolute(file) for file in inputs]
    if not names:
        raise ValueError("no files of events were given")
    folder = Path(output).absolute()
    _check_apart(folder, [*recipe.originals, *(Path(_native.split_tree(name)[0]) for name in names)])
    settings = json.dumps([algorithm.metadata(), sorted(recipe.columns.items()), recipe.skip_bad_events])
    manifest = {
        "settings": hashlib.sha256(settings.encode()).hexdigest(),
        "geometry": recipe.digest(),
        "events_per_part": events_per_part,
    }
    with contextlib.ExitStack() as stack:
        if isinstance(client, str):
            client = stack.enter_context(distributed.Client(client, set_as_default=False))
        # Dask gives each task one thread.
        plugin = stack.enter_context(_on_every_worker(client, dataclasses.replace(recipe, threads=recipe.threads or 1)))
        described = client.gather(client.map(_describe, list(map(_Input, names)), plugin=plugin, pure=False))
        labels = [any(label) for label in zip(*(each.labels for each in described), strict=True)]
        _claim(folder, manifest | {"labels": labels, "inputs": [each.record() for each in described]}, force)
        parts = list(_plan(described, labels, folder, events_per_part))
        missing = [part for part in parts if not part.output.exists()]
        futures = [client.submit(_make, plugin, part, pure=False) for part in missing]
        # One bad file does not stop the others: their parts stay for the next run.
        with client.as_current():
            distributed.wait(futures)
        for left_by_a_killed_worker in folder.glob(_UNFINISHED):
            left_by_a_killed_worker.unlink(missing_ok=True)
        totals = _totals(client.gather(futures), algorithm)
    _check_columns(parts)
    return Outcome([part.output for part in parts], [part.output for part in missing], totals)


def distribute(
    algorithm: Algorithm,
    inputs: PathName | Iterable[PathName],
    output: PathName,
    client: Any,
    *,
    events_per_part: int = EVENTS_PER_PART,
    force: bool = False,
) -> Outcome:
    """Reconstructs files on a Dask cluster, into a folder of Parquet files that together equal one run's result.

    Each part appears whole or not at all, and a second call makes only those that are missing. The geometry goes to
    each worker once, as it was when the algorithm was made. The workers must see the inputs and the folder under the
    same names as this process does.

    Args:
        algorithm: What to run.
        inputs: The files of events, in order.
        output: The folder of results.
        client: A `distributed.Client`, or the address of a scheduler.
        events_per_part: The most events in one task and one file.
        force: Replace results that were made from other inputs or settings.

    Raises:
        FileExistsError: The folder holds such results, and `force` is not set.
    """
    files = path_list(inputs)
    options: dict[str, Any] = {"events_per_part": events_per_part, "force": force}
    outcome = _run(algorithm._recipe, algorithm._native, files, output, client, **options)
    warn_of_totals(outcome.totals)
    return outcome


def for_command(
    recipe: tuple[Any, ...],
    built: _native.Algorithm,
    started_ns: int,
    inputs: list[str],
    output: Path,
    scheduler: str,
    force: bool,
) -> str:
    """Does what `--scheduler` asks for, and gives the summary. Only the workers need the recipe's device."""
    asked = Recipe(*recipe)
    frozen, algorithm = dataclasses.replace(asked, device="cpu").frozen(built, started_ns)
    outcome = _run(dataclasses.replace(frozen, device=asked.device), algorithm, inputs, output, scheduler, force=force)
    totals = "".join(f", {count:,} {what}" for what, count in outcome.totals.items() if count)
    return f"{len(outcome.made)} of {len(outcome.parts)} parts made{totals}"
