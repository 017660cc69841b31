"""Collider event reconstruction: topological clusters, particle-flow clusters and tracks.

Make an algorithm once, from a geometry and keyword options, and call it on many events:

    topo = ferreco.Topo("cells.parquet", preset="generic")
    clusters = topo(awkward.from_parquet("events.parquet"))
    clusters[clusters.et > 5000].eta
"""

import importlib
from typing import TYPE_CHECKING, Any

from ferreco._native import __version__

__all__ = ["Algorithm", "Pf", "Topo", "Tracks", "__version__", "distribute", "match", "read", "read_events", "score"]

if TYPE_CHECKING:
    from ferreco._api import Algorithm, Pf, Topo, Tracks, distribute, match, read, read_events, score
else:

    def __getattr__(name: str) -> Any:
        """Importing Awkward takes longer than most runs of the command, so it waits until it is needed."""
        if name not in __all__:
            raise AttributeError(f"module 'ferreco' has no attribute {name!r}")
        return getattr(importlib.import_module("ferreco._api"), name)

    def __dir__() -> list[str]:
        return __all__
