"""A set of files spread over a dask.distributed cluster."""

import contextlib
import dataclasses
import hashlib
import itertools
import json
import pickle
import uuid
from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from ferreco import _native
from ferreco._algorithms import Algorithm, path_list
from ferreco._inputs import PathName
from ferreco._recipe import PackedFiles, Recipe, absolute, split_tree

# Readers of Parquet datasets pass over names that start with an underscore or a dot.
_MANIFEST = "_ferreco.json"
_PARTS = "events-" + "[0-9]" * 12 + ".parquet"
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
class _Part:
    file: str
    first_event_of_file: int
    rows: tuple[int, int]
    output: Path


def _algorithm_here(plugin: str) -> _native.Algorithm:
    from distributed import get_worker

    algorithm: _native.Algorithm = get_worker().plugins[plugin].algorithm
    return algorithm


def _describe(file: str, plugin: str) -> dict[str, Any]:
    """What tells an input from another of the same name."""
    rows = _algorithm_here(plugin).count_events(file)
    if "://" in file:
        return {"file": file, "events": rows}
    status = Path(split_tree(file)[0]).stat()
    return {"file": file, "events": rows, "bytes": status.st_size, "modified": int(status.st_mtime)}


def _make(plugin: str, part: _Part) -> dict[str, int]:
    algorithm = _algorithm_here(plugin)
    # A worker that was taken for dead may have finished too; both write the same bytes.
    options: dict[str, Any] = {"earlier": None, "ttree": False, "force": True}
    return dict(
        algorithm.run([part.file], part.output, events=part.rows, first_event=part.first_event_of_file, **options)
    )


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


def _claim(folder: Path, manifest: dict[str, Any], force: bool) -> None:
    """Makes sure that every part in the folder is one that this run would make. Files may be added to a run."""
    folder.mkdir(parents=True, exist_ok=True)
    path, parts = folder / _MANIFEST, list(folder.glob(_PARTS))
    old = json.loads(path.read_text()) if path.exists() else {"inputs": []}
    expected = manifest | {"inputs": manifest["inputs"][: len(old["inputs"])]}
    if parts and (changed := [key for key in expected if expected[key] != old.get(key)]):
        if not force:
            problem = f"holds results made with different {' and '.join(changed)}; use another folder, or force"
            raise FileExistsError(f"{folder} {problem}")
        for part in parts:
            part.unlink()
    partial = folder / ".ferreco-manifest.partial"
    partial.write_text(json.dumps(manifest, indent=1))
    partial.replace(path)


def _plan(inputs: list[dict[str, Any]], folder: Path, events_per_part: int) -> Iterator[_Part]:
    firsts = itertools.accumulate((each["events"] for each in inputs), initial=0)
    for each, first in zip(inputs, firsts, strict=False):
        for start in range(0, each["events"], events_per_part):
            rows = start, min(start + events_per_part, each["events"])
            yield _Part(each["file"], first, rows, folder / f"events-{first + start:012}.parquet")


def _run(
    recipe: Recipe,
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
    # Dask gives each task one thread.
    recipe = dataclasses.replace(recipe, threads=recipe.threads or 1).packed()
    geometry = recipe.geometry.contents if isinstance(recipe.geometry, PackedFiles) else recipe.geometry
    manifest = {
        "settings": [
            dataclasses.replace(recipe, device="cpu").build().metadata(),
            recipe.columns,
            recipe.skip_bad_events,
        ],
        "geometry": hashlib.sha256(pickle.dumps(geometry)).hexdigest(),
        "events_per_part": events_per_part,
    }
    folder = Path(output).absolute()
    with contextlib.ExitStack() as stack:
        if isinstance(client, str):
            client = stack.enter_context(distributed.Client(client, set_as_default=False))
        plugin = stack.enter_context(_on_every_worker(client, recipe))
        described = client.gather(client.map(_describe, [absolute(file) for file in inputs], plugin=plugin, pure=False))
        _claim(folder, manifest | {"inputs": described}, force)
        parts = list(_plan(described, folder, events_per_part))
        missing = [part for part in parts if not part.output.exists()]
        futures = [client.submit(_make, plugin, part, pure=False) for part in missing]
        # One bad file does not stop the others: their parts stay for the next run.
        with client.as_current():
            distributed.wait(futures)
        totals: Counter[str] = Counter()
        for counts in client.gather(futures):
            totals.update(counts)
    for left_by_a_killed_worker in folder.glob(".ferreco-*.partial"):
        left_by_a_killed_worker.unlink(missing_ok=True)
    return Outcome([part.output for part in parts], [part.output for part in missing], dict(totals))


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
    each worker once. The workers must see the inputs and the folder under the same names as this process does.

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
    return _run(algorithm._recipe, path_list(inputs), output, client, events_per_part=events_per_part, force=force)


def for_command(recipe: tuple[Any, ...], inputs: list[Path], output: Path, scheduler: str, force: bool) -> str:
    """Does what `--scheduler` asks for, and gives the summary."""
    outcome = _run(Recipe(*recipe), inputs, output, scheduler, force=force)
    totals = "".join(f", {count:,} {what}" for what, count in outcome.totals.items() if count)
    return f"{len(outcome.made)} of {len(outcome.parts)} parts made{totals}"
