"""Pictures of an event and of a score, with matplotlib. Each draws on `ax`, or the current axes, and gives it."""

from collections.abc import Mapping
from typing import Any

import awkward as ak
import matplotlib.pyplot as plt
import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import LogLocator, NullFormatter

from ferreco._positions import positions

__all__ = ["clusters", "efficiency", "fake_rate", "pulls", "resolution", "tracks"]

_AXIS_LABELS = {"pt": "pT [GeV]", "eta": "|eta|", "production_radius": "production radius [cm]", "particle": "particle"}
_RESIDUAL_UNITS = {"pt": "relative", "eta": "absolute", "phi": "rad", "dxy": "cm", "dz": "cm"}
# The width of fewer values is little more than chance, and that of one is 0.
_LEAST_ENTRIES = 5
# The error of half the central 68% of n normal values, in units of that width and times the root of n.
_WIDTH_ERROR = 0.96


def clusters(found: ak.Array, cells: Any = None, *, ax: Axes | None = None) -> Axes:
    """One event's clusters in eta and phi, as rings whose area follows the transverse energy.

    Args:
        found: The clusters of one event, from `Topo` or `Pf`.
        cells: The cell table, with `x`, `y` and `z`; or the event, if its hits bring their own positions. If it is
            given, each cluster's cells are drawn in its colour.
    """
    ax = ax or plt.gca()
    colours = plt.get_cmap("tab20")(np.arange(len(found)) % 20)
    if cells is not None:
        rows = ak.flatten(found.cells).to_numpy()
        x, y, z = (axis[rows] for axis in positions(found, cells))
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


def _edges(score: Mapping[str, Any], names: list[str], by: str) -> Any:
    """The lower and upper edge of each bin, as far as it was counted. An endless one is drawn to twice its start."""
    low, high = np.array([name.split("-") for name in names], float).T
    if by == "eta":
        high = np.clip(score.get("selection", {}).get("eta_max", np.inf), low, high)
    return low, np.where(np.isinf(high), 2 * low, high)


def _points(
    score: Mapping[str, Any], names: list[str], values: Any, errors: Any, by: str, ax: Axes | None, **style: Any
) -> Axes:
    """Draws each bin that has a value, with a bar for its width."""
    ax = ax or plt.gca()
    style = {"fmt": "o"} | ({} if "ms" in style else {"markersize": 4}) | style
    is_filled = np.isfinite(values)
    values, errors = values[is_filled], errors[..., is_filled]
    ax.set_xlabel(_AXIS_LABELS[by])
    if by == "particle":
        ax.errorbar(np.flatnonzero(is_filled), values, errors, **style)
        ax.set_xticks(range(len(names)), names, rotation=30, horizontalalignment="right", rotation_mode="anchor")
        ax.set_xlim(-0.5, len(names) - 0.5)
        return ax
    low, high = (edge[is_filled] for edge in _edges(score, names, by))
    if by == "pt":
        ax.set_xscale("log")
        ax.xaxis.set(major_locator=LogLocator(subs=(1, 3)), minor_formatter=NullFormatter())
        ax.xaxis.set_major_formatter("{x:g}")
    centres = np.sqrt(low * high) if by == "pt" else (low + high) / 2
    markers = ax.errorbar(centres, values, errors, **style).lines[0]
    ax.hlines(values, low, high, None if markers is None else markers.get_color(), linewidth=1)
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
    ax = _points(score, list(bins), passed / counted, wilson_errors(passed, counted), by, ax, **style)
    ax.set_ylabel(figure.replace("_", " "))
    return ax


def efficiency(score: Mapping[str, Any], by: str = "pt", *, ax: Axes | None = None, **style: Any) -> Axes:
    """The efficiency in a result of `ferreco.score`, by "pt", "eta", "production_radius" or "particle"."""
    return _rate(score, "efficiency", by, ax, **style)


def fake_rate(score: Mapping[str, Any], by: str = "pt", *, ax: Axes | None = None, **style: Any) -> Axes:
    """The fake rate in a result of `ferreco.score`, by "pt" or "eta"."""
    return _rate(score, "fake_rate", by, ax, **style)


def _widths(score: Mapping[str, Any], figure: str, parameter: str, by: str, ax: Axes | None, **style: Any) -> Axes:
    if parameter not in _RESIDUAL_UNITS:
        raise ValueError(f"parameter must be one of {', '.join(_RESIDUAL_UNITS)}, not {parameter!r}")
    bins = _bins(score, figure, by)
    spreads = [spreads.get(parameter, {}) for spreads in bins.values()]
    width, count = (np.array([spread.get(key, np.nan) for spread in spreads], float) for key in ("width", "n"))
    width[count < _LEAST_ENTRIES] = np.nan
    return _points(score, list(bins), width, _WIDTH_ERROR * width / np.sqrt(count), by, ax, **style)


def resolution(
    score: Mapping[str, Any], parameter: str = "pt", by: str = "pt", *, ax: Axes | None = None, **style: Any
) -> Axes:
    """The resolution of "pt", "eta", "phi", "dxy" or "dz" in a result of `ferreco.score`."""
    ax = _widths(score, "resolution", parameter, by, ax, **style)
    ax.set_ylabel(f"{parameter} resolution [{_RESIDUAL_UNITS[parameter]}]")
    ax.update_datalim([(1, 0)], updatex=False)
    ax.autoscale_view()
    return ax


def pulls(
    score: Mapping[str, Any], parameter: str = "pt", by: str | None = None, *, ax: Axes | None = None, **style: Any
) -> Axes:
    """The pulls in a result of `ferreco.score`, beside what right errors would give.

    Args:
        parameter: "pt", "eta", "phi", "dxy" or "dz"; or "vertex_x", "vertex_y" or "vertex_z".
        by: For a track's parameter, draws the width in bins of this quantity instead of a histogram.
    """
    ideal: dict[str, Any] = {"color": "0.5", "linestyle": "--", "linewidth": 1}
    if by is not None:
        ax = _widths(score, "pull", parameter, by, ax, **style)
        ax.axhline(1, **ideal)
        ax.set_ylabel(f"width of the {parameter} pull")
        return ax
    known = {
        prefix + name: (histogram, score[f"{prefix}pull"][name])
        for prefix in ("", "vertex_")
        for name, histogram in score.get(f"{prefix}pull_histogram", {}).items()
    }
    if parameter not in known:
        raise ValueError(f"the score has pulls of {', '.join(known) or 'nothing'}, not of {parameter!r}")
    histogram, spread = known[parameter]
    edges = histogram["low"] + histogram["width"] * np.arange(len(histogram["counts"]) + 1)
    label = f"{style.pop('label', parameter)}: {spread['median']:+.2f} ± {spread['width']:.2f}"
    ax = ax or plt.gca()
    ax.stairs(np.divide(histogram["counts"], spread["n"] * histogram["width"]), edges, label=label, **style)
    pull = np.linspace(edges[0], edges[-1], 200)
    (normal,) = ax.plot(pull, np.exp(-(pull**2) / 2) / np.sqrt(2 * np.pi), **ideal)
    normal.sticky_edges.y.append(0)
    ax.set(xlabel="(measured - true) / error", ylabel="density")
    # Room for the legend above the peak.
    ax.margins(x=0, y=0.3)
    ax.legend(loc="upper left", frameon=False, fontsize="small")
    return ax
