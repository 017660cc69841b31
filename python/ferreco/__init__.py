"""Collider event reconstruction: topological clusters, particle-flow clusters and tracks.

Make an algorithm once, from a geometry and keyword options, and call it on many events:

    topo = ferreco.Topo("cells.parquet", preset="generic")
    clusters = topo(awkward.from_parquet("events.parquet"))
    clusters[clusters.et > 5000].eta
"""

from ferreco._algorithms import Algorithm, Pf, Topo, Tracks
from ferreco._dask import distribute
from ferreco._native import __version__
from ferreco._results import read
from ferreco._score import match, score

__all__ = ["Algorithm", "Pf", "Topo", "Tracks", "__version__", "distribute", "match", "read", "score"]
