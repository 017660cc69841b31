"""The compiled part of the package. It is private: the modules beside it are the interface.

A table is anything that offers an Arrow stream, or a dictionary of columns. A column is a flat NumPy array, an Arrow
array, `(offsets, column)` for lists, `(None, column)` for a single list, or, from Rust, `(offsets, bytes, "text")`.
"""

from collections.abc import Sequence
from os import PathLike
from typing import Any, Self, final

__all__ = ["Algorithm", "Table", "__version__", "main", "read", "score", "score_inputs"]
__version__: str
_Path = str | PathLike[str]

@final
class Table:
    def names(self) -> list[str]: ...
    def is_list(self, place: int) -> bool: ...
    def items(self, places: Sequence[int]) -> tuple[Any, list[Any]]: ...
    def arrow(self) -> Any: ...

@final
class Algorithm:
    def __new__(
        cls,
        kind: str,
        geometry: Any,
        settings: str,
        device: str,
        threads: int,
        columns: dict[str, str],
        skip_bad_events: bool,
    ) -> Self: ...
    @staticmethod
    def read_settings(path: _Path) -> str: ...
    @staticmethod
    def overlay_settings(earlier: str, later: str) -> str: ...
    def metadata(self) -> dict[str, str]: ...
    def wanted(self, names: Sequence[str]) -> list[str]: ...
    def count_events(self, file: _Path) -> int: ...
    def reconstruct(self, events: Any, earlier: Any) -> Table: ...
    def run(
        self,
        inputs: Sequence[_Path],
        output: _Path,
        *,
        earlier: _Path | None,
        events: tuple[int, int] | None,
        first_event: int,
        ttree: bool,
        force: bool,
    ) -> list[tuple[str, int]]: ...

def main(arguments: Sequence[str]) -> int: ...
def read(path: _Path) -> Table: ...
def score(events: Any, tracks: Any, cuts: str) -> tuple[str, Table | None]: ...
def score_inputs(names: Sequence[str]) -> list[str]: ...
