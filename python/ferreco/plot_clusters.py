"""Pictures of a score of clusters, with matplotlib. Each draws on `ax`, or the current axes, and gives it.

`by` is "energy", "eta" or "distance". `particle` picks one species, such as "photon" or "charged pion". Other keywords
go to matplotlib's `errorbar`.
"""

from collections.abc import Callable, Mapping
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import LogLocator, MaxNLocator, NullFormatter

from ferreco.plot import wilson_errors

__all__ = ["figure", "resolution", "response", "separation"]

_AXIS_LABELS = {"energy": "true energy [GeV]", "eta": "|eta|", "distance": "distance to the nearest particle [mm]"}
_RATES = "efficiency", "pair_efficiency", "split_rate", "merge_rate"
_SHARES = "purity", "completeness"
#: From the entries of the bins, each as an array by its key, to their values and errors.
_Points = Callable[[Mapping[str, Any]], tuple[Any, Any]]


def _draw(
    score: Mapping[str, Any],
    name: str,
    label: str,
    points: _Points,
    by: str,
    particle: str | None,
    ax: Axes | None,
    style: dict[str, Any],
) -> Axes:
    if "by_particle" not in score:
        raise ValueError("this is not a score of clusters; `ferreco.plot` draws those of tracks")
    if by not in _AXIS_LABELS:
        raise ValueError(f"by must be one of {', '.join(_AXIS_LABELS)}, not {by!r}")
    if particle is not None and particle not in score["by_particle"]:
        raise ValueError(f"particle must be one of {', '.join(score['by_particle'])}, not {particle!r}")
    group = score if particle is None else score["by_particle"][particle]
    bins = [figures for figures in group[f"by_{by}"].values() if name in figures]
    if not bins:
        of_events = name.replace("response", "event_response")
        has_events = of_events != name and any(of_events in figures for figures in group[f"by_{by}"].values())
        advice = "; it has that of whole events, which `event=True` draws" if has_events else ""
        raise ValueError(f"the score has no `{name}` by {by}{advice}")
    entries = {key: np.array([figures[name][key] for figures in bins], float) for key in bins[0][name]}
    ax = ax or plt.gca()
    style.setdefault("fmt", "o-")
    ax.errorbar([figures["at"] for figures in bins], *points(entries), **style)
    ax.set(xlabel=_AXIS_LABELS[by], ylabel=label, xscale="linear" if by == "eta" else "log")
    if by != "eta":
        _label_plainly(ax)
    return ax


def _label_plainly(ax: Axes) -> None:
    """Plain numbers on a logarithmic axis, and so few of them that they do not overlap."""
    low, high = ax.get_xlim()
    if high < 5 * low:
        ax.xaxis.set_major_locator(MaxNLocator(5))
    else:
        ax.xaxis.set_major_locator(LogLocator(subs=(1, 2, 5) if high < 100 * low else (1, 3)))
    ax.xaxis.set_major_formatter("{x:g}")
    ax.xaxis.set_minor_formatter(NullFormatter())


def _response_name(*, calibrated: bool, event: bool) -> str:
    return "calibrated_" * calibrated + "event_" * event + "response"


def response(
    score: Mapping[str, Any],
    by: str = "energy",
    *,
    particle: str | None = None,
    calibrated: bool = False,
    event: bool = False,
    ax: Axes | None = None,
    **style: Any,
) -> Axes:
    """The median of measured over true energy: of each particle's cluster, or of all clusters in the `event`."""

    def points(bins: Mapping[str, Any]) -> tuple[Any, Any]:
        # The error of a normal sample's median.
        return bins["median"], bins["median"] * bins["resolution"] * np.sqrt(np.pi / 2 / bins["n"])

    name = _response_name(calibrated=calibrated, event=event)
    return _draw(score, name, f"{'event' if event else 'cluster'} response", points, by, particle, ax, style)


def resolution(
    score: Mapping[str, Any],
    by: str = "energy",
    *,
    particle: str | None = None,
    calibrated: bool = False,
    event: bool = False,
    ax: Axes | None = None,
    **style: Any,
) -> Axes:
    """Half the central 68.3% of that ratio, over its median."""

    def points(bins: Mapping[str, Any]) -> tuple[Any, Any]:
        # For a normal sample, the error of this width is 0.96 of it over the root of the count.
        return bins["resolution"], bins["resolution"] / np.sqrt(bins["n"])

    name = _response_name(calibrated=calibrated, event=event)
    return _draw(score, name, f"{'event' if event else 'cluster'} energy resolution", points, by, particle, ax, style)


def figure(
    score: Mapping[str, Any],
    name: str,
    by: str = "energy",
    *,
    particle: str | None = None,
    ax: Axes | None = None,
    **style: Any,
) -> Axes:
    """The "efficiency", "pair_efficiency", "split_rate" or "merge_rate", or the mean "purity" or "completeness"."""
    if name not in _RATES + _SHARES:
        raise ValueError(f"name must be one of {', '.join(_RATES + _SHARES)}, not {name!r}")

    def points(bins: Mapping[str, Any]) -> tuple[Any, Any]:
        if name in _SHARES:
            return bins["mean"], bins["std"] / np.sqrt(bins["n"])
        return bins["value"], wilson_errors(bins["n"], bins["of"])

    return _draw(score, name, name.replace("_", " "), points, by, particle, ax, style)


def separation(score: Mapping[str, Any], *, particle: str | None = None, ax: Axes | None = None, **style: Any) -> Axes:
    """How often a particle and its nearest neighbour are both found, by their distance."""
    return figure(score, "pair_efficiency", "distance", particle=particle, ax=ax, **style)
