import itertools

import awkward as ak
import ferreco
import matplotlib.pyplot as plt
import numpy as np
import pytest
from ferreco import plot


@pytest.fixture
def ax():
    plt.switch_backend("agg")
    figure, ax = plt.subplots()
    yield ax
    figure.canvas.draw()
    plt.close(figure)


def test_clusters_are_drawn_with_their_cells(ax, topo):
    found = topo.algorithm()(topo.arrays()[0])
    cells, rings = plot.clusters(found, ak.from_parquet(topo.geometry), ax=ax).collections
    assert (len(cells.get_offsets()), len(rings.get_offsets())) == (ak.count(found.cells), len(found))


def test_each_track_with_hits_is_a_line(ax, tracks):
    event = tracks.arrays()[0]
    found = tracks.algorithm()(event)
    assert len(plot.tracks(found, event, view="rz", ax=ax).lines) == ak.sum(found["type"] != "pLS")


def test_a_rate_has_wilsons_interval(ax):
    score = {"efficiency_by_eta": {"0-1": {"n": 3, "of": 3}, "1-2": {"n": 0, "of": 0}}}
    bar = plot.efficiency(score, "eta", ax=ax).collections[0].get_segments()[0]
    assert np.allclose(bar[:, 1], [0.75, 1])


def test_bins_lie_on_a_scale_and_empty_ones_are_left_out(ax):
    spreads = {"1-4": {"pt": {"n": 100, "width": 0.02}}, "4-9": {}, "9-16": {"pt": {"n": 1, "width": 0.0}}}
    score = {"resolution_by_pt": spreads | {"16-inf": {"pt": {"n": 9, "width": 0.05}}}}
    markers = plot.resolution(score, ax=ax).containers[0][0]
    assert np.allclose(markers.get_xydata(), [[2, 0.02], [16 * 2**0.5, 0.05]])
    assert ax.get_xscale() == "log"


@pytest.mark.parametrize("by", ["pt", "eta", "production_radius", "particle"])
def test_the_labels_of_fine_bins_do_not_overlap(ax, tracks, by):
    score = ferreco.score(tracks.events, tracks.folder / "result.parquet", finer=8)
    assert len(score["efficiency_by_eta"]) == 32
    plot.efficiency(score, by, ax=ax).figure.canvas.draw()
    boxes = [label.get_window_extent() for label in ax.get_xticklabels()]
    assert len(boxes) > 2
    assert not any(left.overlaps(right) for left, right in itertools.pairwise(boxes))


def test_pulls_are_a_density_or_widths_in_bins(ax, tracks):
    score = ferreco.score(tracks.events, tracks.folder / "result.parquet")
    density, edges, _ = plot.pulls(score, "dz", ax=ax).patches[0].get_data()
    assert 0.9 < np.sum(density * np.diff(edges)) < 1.0001
    widths = plot.pulls(score, "dz", "eta", ax=ax).containers[-1][0].get_ydata()
    assert widths[0] == score["pull_by_eta"]["0-0.8"]["dz"]["width"]
    with pytest.raises(ValueError, match="not of 'vertex_z'"):
        plot.pulls(score, "vertex_z")


def test_hits_of_any_kind_are_drawn_in_their_unit(ax):
    event = {"hit_x": [10.0, 20.0, 30.0], "hit_y": [1.0, 2.0, 4.0], "hit_z": [0.0] * 3}
    found = ak.Array([{"hits": [0, 2]}], attrs={"ferreco.length_unit": "mm"})
    for form in (event, ak.Record(event)):
        assert plot.tracks(found, form, ax=ax).lines[-1].get_xydata().tolist() == [[10, 1], [30, 4]]
    assert ax.get_xlabel() == "x [mm]"


def test_a_score_is_drawn(ax, tracks):
    score = ferreco.score(tracks.events, tracks.folder / "result.parquet")
    assert plot.fake_rate(score, ax=ax).get_ylabel() == "fake rate"
    widths = plot.resolution(score, "dz", "eta", ax=ax).containers[-1][0].get_ydata()
    assert widths[0] == score["resolution_by_eta"]["0-0.8"]["dz"]["width"]
    with pytest.raises(ValueError, match="one of pt, eta"):
        plot.fake_rate(score, "particle")
