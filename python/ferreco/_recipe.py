"""All that it takes to build an algorithm again in another process."""

import dataclasses
import os
import re
import tempfile
from pathlib import Path
from typing import Any, Self

from ferreco import _native
from ferreco._inputs import geometry_table, is_path

_TREE_IN_NAME = re.compile(r"(?<=\.root):[^:]*$", re.IGNORECASE)


def split_tree(name: str) -> tuple[str, str]:
    """`file.root:tree` as the file and the rest."""
    file = _TREE_IN_NAME.sub("", name)
    return file, name[len(file) :]


def absolute(path: Any) -> str:
    """A name that means the same in any working folder."""
    name = os.fspath(path)
    return str(name if "://" in name else Path(name).absolute())


@dataclasses.dataclass(frozen=True)
class PackedFiles:
    """A geometry file or folder with its contents, for a machine that may not see the original."""

    name: str
    contents: dict[str, bytes] = dataclasses.field(repr=False)

    @classmethod
    def pack(cls, path: str) -> Self:
        file, tree = split_tree(path)
        top = Path(file)
        files = sorted(top.rglob("*.bin")) if top.is_dir() else [top]
        return cls(top.name + tree, {str(each.relative_to(top.parent)): each.read_bytes() for each in files})

    def unpack(self, folder: Path) -> Path:
        for name, content in self.contents.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_bytes(content)
        return folder / self.name


@dataclasses.dataclass(frozen=True)
class Recipe:
    kind: str
    geometry: Any
    settings: str
    device: str
    threads: int
    columns: dict[str, str]
    skip_bad_events: bool

    def build(self) -> _native.Algorithm:
        if isinstance(self.geometry, PackedFiles):
            with tempfile.TemporaryDirectory() as folder:
                return dataclasses.replace(self, geometry=self.geometry.unpack(Path(folder))).build()
        geometry = self.geometry if self.geometry is None or is_path(self.geometry) else geometry_table(self.geometry)
        options = self.settings, self.device, self.threads, self.columns, self.skip_bad_events
        return _native.Algorithm(self.kind, geometry, *options)

    def packed(self) -> Self:
        """The same recipe, needing no file."""
        if not is_path(self.geometry):
            return self
        return dataclasses.replace(self, geometry=PackedFiles.pack(os.fspath(self.geometry)))
