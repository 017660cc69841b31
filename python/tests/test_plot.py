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
