"""Pictures of an event and of a score, with matplotlib. Each draws on `ax`, or the current axes, and gives it."""

from collections.abc import Mapping
from typing import Any

import awkward as ak
import matplotlib.pyplot as plt
import numpy as np
from matplotlib.axes import Axes

__all__ = ["clusters", "efficiency", "fake_rate", "resolution", "tracks"]

_AXIS_LABELS = {"pt": "pT [GeV]", "eta": "|eta|", "production_radius": "production radius [cm]", "particle": "particle"}
_RESIDUAL_UNITS = {"pt": "relative", "eta": "absolute", "phi": "rad", "dxy": "cm", "dz": "cm"}


def clusters(found: ak.Array, cells: Any = None, *, ax: Axes | None = None) -> Axes:
    """One event's clusters in eta and phi, as rings whose area follows the transverse energy.

    Args:
        found: The clusters of one event, from `Topo` or `Pf`.
        cells: The cell table, with `x`, `y` and `z`. If it is given, each cluster's cells are drawn in its colour.
    """
    ax = ax or plt.gca()
    colours = plt.get_cmap("tab20")(np.arange(len(found)) % 20)
    if cells is not None:
        rows = ak.flatten(found.cells).to_numpy()
        x, y, z = (np.asarray(cells[axis])[rows] for axis in "xyz")
        owners = np.repeat(colours, ak.num(found.cells).to_numpy(), axis=0)
        ax.scatter(np.arcsinh(z / np.hypot(x, y)), np.arctan2(y, x), 4, owners, linewidths=0)
    size = np.abs(found["pt"].to_numpy())
    areas = 8 + 600 * size / size.max(initial=np.finfo(size.dtype).tiny)
    ax.scatter(found.eta.to_numpy(), found.phi.to_numpy(), areas, "none", edgecolors=colours.tolist())
    ax.set(xlabel="eta", ylabel="phi", ylim=(-np.pi, np.pi))
    return ax


def tracks(found: ak.Array, event: Any, *, view: str = "xy", ax: Axes | None = None) -> Axes:
    """One event's hits, and each track as a line through its own.

    Args:
        found: The tracks of one event, from `Tracks`.
        event: That event, with `hit_x`, `hit_y` and `hit_z`, or `ph2_x` and so on.
        view: "xy" or "rz".
    """
    prefix = "hit" if "hit_x" in (event.fields if isinstance(event, ak.Record) else event) else "ph2"
    x, y, z = (np.asarray(event[f"{prefix}_{axis}"]) for axis in "xyz")
    unit = found.attrs.get("ferreco.length_unit", "cm")
    views = {"xy": (x, y, "x", "y"), "rz": (z, np.hypot(x, y), "z", "r")}
    if view not in views:
        raise ValueError(f"view must be 'xy' or 'rz', not {view!r}")
    across, up, across_label, up_label = views[view]
    ax = ax or plt.gca()
    ax.scatter(across, up, 1, "0.75", linewidths=0)
    for hits in filter(None, found.hits.to_list()):
        ax.plot(across[hits], up[hits], linewidth=0.8)
    ax.set(xlabel=f"{across_label} [{unit}]", ylabel=f"{up_label} [{unit}]", aspect="equal")
    return ax


def _bins(score: Mapping[str, Any], figure: str, by: str) -> Mapping[str, Any]:
    choices = [axis for axis in _AXIS_LABELS if f"{figure}_by_{axis}" in score]
    if by not in choices:
        raise ValueError(f"by must be one of {', '.join(choices)}, not {by!r}")
    bins: Mapping[str, Any] = score[f"{figure}_by_{by}"]
    return bins


def _points(
    bins: Mapping[str, Any], values: Any, errors: Any, by: str, name: str, ax: Axes | None, **style: Any
) -> Axes:
    ax = ax or plt.gca()
    style.setdefault("fmt", "o")
    ax.errorbar(list(bins), values, errors, **style)
    ax.set(xlabel=_AXIS_LABELS[by], ylabel=name)
    return ax


def wilson_errors(passed: Any, counted: Any) -> Any:
    """Down and up to Wilson's interval of one standard deviation, which does not vanish at a rate of 0 or 1."""
    centre = (passed + 0.5) / (counted + 1)
    half = np.sqrt(passed * (counted - passed) / counted + 0.25) / (counted + 1)
    rate = passed / counted
    return np.abs([rate - centre + half, centre + half - rate])


def _rate(score: Mapping[str, Any], figure: str, by: str, ax: Axes | None, **style: Any) -> Axes:
    bins = _bins(score, figure, by)
    passed, counted = (np.array([rate[key] for rate in bins.values()], float) for key in ("n", "of"))
    counted[counted == 0] = np.nan
    return _points(bins, passed / counted, wilson_errors(passed, counted), by, figure.replace("_", " "), ax, **style)


def efficiency(score: Mapping[str, Any], by: str = "pt", *, ax: Axes | None = None, **style: Any) -> Axes:
    """The efficiency in a result of `ferreco.score`, by "pt", "eta", "production_radius" or "particle"."""
    return _rate(score, "efficiency", by, ax, **style)


def fake_rate(score: Mapping[str, Any], by: str = "pt", *, ax: Axes | None = None, **style: Any) -> Axes:
    """The fake rate in a result of `ferreco.score`, by "pt" or "eta"."""
    return _rate(score, "fake_rate", by, ax, **style)


def resolution(
    score: Mapping[str, Any], parameter: str = "pt", by: str = "pt", *, ax: Axes | None = None, **style: Any
) -> Axes:
    """The resolution of "pt", "eta", "phi", "dxy" or "dz" in a result of `ferreco.score`."""
    if parameter not in _RESIDUAL_UNITS:
        raise ValueError(f"parameter must be one of {', '.join(_RESIDUAL_UNITS)}, not {parameter!r}")
    bins = _bins(score, "resolution", by)
    spreads = [spreads.get(parameter, {}) for spreads in bins.values()]
    width, count = (np.array([spread.get(key, np.nan) for spread in spreads], float) for key in ("width", "n"))
    name = f"{parameter} resolution [{_RESIDUAL_UNITS[parameter]}]"
    return _points(bins, width, width / np.sqrt(2 * count), by, name, ax, **style)
