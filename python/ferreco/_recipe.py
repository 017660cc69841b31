"""All that it takes to build an algorithm again, in another process and whatever has become of its files."""

import contextlib
import dataclasses
import hashlib
import os
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any, Self

import pyarrow as pa

from ferreco import _native
from ferreco._inputs import PathName, geometry_table


def is_url(name: str) -> bool:
    return "://" in name


def absolute(path: PathName) -> str:
    """A name that means the same in any working folder."""
    name = os.fspath(path)
    return name if is_url(name) else str(Path(name).absolute())


def _arrow_file(table: _native.Table) -> bytes:
    """The same bytes for the same table, whatever the order of its metadata."""
    batch = table.arrow().replace_schema_metadata(table.metadata())
    sink = pa.BufferOutputStream()
    with pa.ipc.new_file(sink, batch.schema) as writer:
        writer.write_batch(batch)
    return bytes(sink.getvalue())


@dataclasses.dataclass(frozen=True)
class TableCopy:
    """A table in memory, out of reach of whoever owns the original."""

    content: bytes = dataclasses.field(repr=False)

    @classmethod
    def of(cls, table: Any) -> Self:
        return cls(_arrow_file(_native.Table(geometry_table(table))))

    def table(self) -> tuple[pa.Table, dict[str, str]]:
        return pa.ipc.open_file(self.content).read_all(), {}


@dataclasses.dataclass(frozen=True)
class FileCopy:
    """The contents of a file, or of a folder of CMS's binary files."""

    name: str
    link: str
    """The name of the link that led to it, or else `name` again. Either may say what a folder's maps are for."""
    tree: str | None
    contents: dict[str, bytes] = dataclasses.field(repr=False)
    changed_ns: int

    @classmethod
    def of(cls, named: str) -> Self:
        if is_url(named):
            return cls("table.arrow", "table.arrow", None, {"": _arrow_file(_native.read(named))}, 0)
        file, tree = _native.split_tree(named)
        top = Path(file).resolve()
        files = sorted([*top.glob("*.bin"), *top.glob("*/*.bin")]) if top.is_dir() else [top]
        contents = {str(each.relative_to(top)): each.read_bytes() for each in files}
        link = Path(file).name if Path(file).is_symlink() else top.name
        return cls(top.name, link, tree, contents, max(each.stat().st_ctime_ns for each in files))

    def unpack(self, folder: Path) -> str:
        for within, content in self.contents.items():
            (folder / self.name / within).parent.mkdir(parents=True, exist_ok=True)
            (folder / self.name / within).write_bytes(content)
        if self.link != self.name:
            (folder / self.link).symlink_to(self.name)
        return str(folder / self.link) + (f":{self.tree}" if self.tree else "")


@dataclasses.dataclass(frozen=True)
class Recipe:
    kind: str
    geometry: str | TableCopy | None
    settings: str
    device: str
    threads: int
    columns: dict[str, str]
    skip_bad_events: bool
    copies: dict[str, FileCopy] = dataclasses.field(default_factory=dict)
    """What to read in place of the geometry and of each file that a key names."""
    originals: tuple[Path, ...] = ()
    """Where those files, and that of the configuration, were. No run replaces them."""

    @contextlib.contextmanager
    def opened(self) -> Iterator[tuple[Any, dict[str, str]]]:
        """The geometry as the compiled part takes it, and by the name of each file, where its copy lies meanwhile."""
        geometry = self.geometry.table() if isinstance(self.geometry, TableCopy) else self.geometry
        if not self.copies:
            yield geometry, {}
            return
        with tempfile.TemporaryDirectory() as folder:
            copies = {
                named: copy.unpack(Path(folder, str(index))) for index, (named, copy) in enumerate(self.copies.items())
            }
            yield copies[geometry] if isinstance(geometry, str) else geometry, copies

    def build(self, config: PathName | None = None, like: _native.Algorithm | None = None) -> _native.Algorithm:
        """The algorithm. Its settings go on top of those of `config`, or of an algorithm `like` it."""
        with self.opened() as (geometry, copies):
            return _native.Algorithm(self, geometry, config, copies, like)

    def varied(self, like: _native.Algorithm, settings: str, files: list[str]) -> tuple[Self, _native.Algorithm]:
        """This frozen recipe and its algorithm, with further `settings`, which name these `files`."""
        copies = self.copies | {named: FileCopy.of(named) for named in files}
        originals = self.originals + tuple(Path(_native.split_tree(named)[0]).resolve() for named in files)
        recipe = dataclasses.replace(self, settings=settings, copies=copies, originals=originals)
        built = recipe.build(like=like)
        return dataclasses.replace(recipe, settings=built.settings()), built

    def frozen(self, built: _native.Algorithm, started_ns: int) -> tuple[Self, _native.Algorithm]:
        """The recipe that needs no file, and its algorithm: `built`, unless a file has changed since it was started."""
        files = built.files()
        parts_of_folders = {name for name in files if any(Path(other) in Path(name).parents for other in files)}
        copies = {named: FileCopy.of(named) for named in files if named not in parts_of_folders}
        recipe = dataclasses.replace(self, settings=built.settings(), copies=copies, originals=tuple(built.originals()))
        is_stale = any(copy.changed_ns >= started_ns for copy in copies.values())
        return recipe, recipe.build() if is_stale else built

    def digest(self) -> str:
        """Tells one geometry, with the tables that are joined to it, from any other."""
        digest = hashlib.sha256(self.geometry.content if isinstance(self.geometry, TableCopy) else b"")
        for copy in self.copies.values():
            for within, content in copy.contents.items():
                digest.update(repr((copy.tree, within, len(content))).encode())
                digest.update(content)
        return digest.hexdigest()
