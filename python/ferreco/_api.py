"""What the package offers, gathered for it to import on first use."""

from ferreco._algorithms import Algorithm, Pf, Topo, Tracks
from ferreco._dask import distribute
from ferreco._events import read_events
from ferreco._results import read
from ferreco._score import match, score

__all__ = ["Algorithm", "Pf", "Topo", "Tracks", "distribute", "match", "read", "read_events", "score"]
