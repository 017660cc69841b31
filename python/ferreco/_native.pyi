"""The compiled part of the package. It is private: the modules beside it are the interface.

A table is anything that offers an Arrow stream, or a dictionary of columns; it is passed as a pair, with a dictionary
of metadata. A column is a flat NumPy array, an Arrow array, `(offsets, column)` for lists, `(None, column)` for a
single list, or, from Rust, `(offsets, bytes, "text")`.
"""

from collections.abc import Sequence
from os import PathLike
from pathlib import Path
from typing import Any, Self, final

from ferreco._recipe import Recipe

__all__ = [
    "DEFERRABLE_SIGNALS",
    "Algorithm",
    "Table",
    "__version__",
    "are_clusters",
    "calibrate",
    "main",
    "needs_force",
    "read",
    "read_events",
    "result_columns",
    "score",
    "score_clusters",
    "score_inputs",
    "split_tree",
    "without_secrets",
]
__version__: str
DEFERRABLE_SIGNALS: list[int]
_Path = str | PathLike[str]

@final
class Table:
    def __new__(cls, described: tuple[Any, dict[str, str]]) -> Self: ...
    def metadata(self) -> dict[str, str]: ...
    def names(self) -> list[str]: ...
    def is_list(self, index: int) -> bool: ...
    def column(self, index: int) -> Any: ...
    def take_objects(self) -> tuple[Any, dict[str, Any]]: ...
    def arrow(self) -> Any: ...

@final
class Algorithm:
    def __new__(
        cls, recipe: Recipe, geometry: Any, config: _Path | None, copies: dict[str, str], like: Algorithm | None
    ) -> Self: ...
    def settings(self) -> str: ...
    def files(self) -> list[str]: ...
    def originals(self) -> list[Path]: ...
    def geometry_counts(self) -> list[tuple[str, int]]: ...
    def metadata(self) -> dict[str, str]: ...
    def wanted(self, names: Sequence[str]) -> list[str]: ...
    def assumptions(self, names: Sequence[str], keys: Sequence[str]) -> list[str]: ...
    def labels(self, names: Sequence[str]) -> list[str]: ...
    def survey(self, file: _Path) -> tuple[int, list[bool]]: ...
    def reconstruct(self, events: Any, earlier: Any) -> Table: ...
    def run(
        self,
        inputs: Sequence[_Path],
        output: _Path,
        *,
        earlier: _Path | None,
        events: tuple[int, int] | None,
        first_event: int,
        labels: Sequence[bool],
        ttree: bool,
        force: bool,
    ) -> tuple[list[tuple[str, int]], list[str]]: ...

def are_clusters(result: Any) -> bool: ...
def calibrate(
    algorithm: Algorithm,
    events: Any,
    output: _Path,
    geometry: Any,
    copies: dict[str, str],
    columns: dict[str, str],
    options: str,
    force: bool,
) -> tuple[str, list[tuple[str, int]]]: ...
def score_clusters(
    events: Any,
    result: Any,
    geometry: Any,
    copies: dict[str, str],
    algorithm: Algorithm | None,
    columns: dict[str, str],
    options: str,
    wants_matches: bool,
) -> tuple[str, list[Table]]: ...
def main(arguments: Sequence[str]) -> int: ...
def needs_force(path: _Path, problem: str, case: str) -> FileExistsError: ...
def result_columns(kind: str) -> list[tuple[str, str, str]]: ...
def read(path: _Path) -> Table: ...
def read_events(paths: Sequence[_Path], geometry: _Path | None, *, truth: bool, for_score: bool) -> list[Table]: ...
def score(events: Any, tracks: Any, columns: dict[str, str], cuts: str) -> tuple[str, Table | None]: ...
def score_inputs(tracks: Table, columns: dict[str, str], names: Sequence[str]) -> list[str]: ...
def split_tree(name: _Path) -> tuple[str, str | None]: ...
def without_secrets(name: _Path) -> str: ...
