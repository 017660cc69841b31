import awkward as ak
import numpy as np
import pytest


def with_vertices(tracks, events, given=None, **options):
    return ak.from_arrow(tracks.algorithm(keep=["vertices"], **options).table(events, tracks=given))


@pytest.mark.parametrize("selection", ["fit", "cms"])
def test_the_hardest_vertex_is_the_signal_and_has_its_tracks(tracks, selection):
    events = tracks.arrays()
    result = with_vertices(tracks, events, selection=selection)
    for event, found in zip(events, result, strict=True):
        signal_z = np.median(event.sim_vz[event.sim_event == 0].to_numpy())
        assert abs(found.vertex_z[0] - signal_z) < 0.02
        vertex, weight, pt = (np.array(found[name].to_list()) for name in ("vertex", "weight_in_vertex", "pt"))
        assert np.bincount(vertex[vertex >= 0]).tolist() == found.vertex_n_tracks.to_list()
        assert ((weight > 0) == (vertex >= 0)).all()
        counts = (vertex == 0) & np.array((2 * found.pt_error < pt) & (found.chi2 < 20 * (found.ndof + 1)))
        assert found.vertex_sum_pt2[0] == pytest.approx(np.sum((weight * pt**2)[counts]), rel=1e-4)
        assert found.vertex_sum_pt2.to_list() == sorted(found.vertex_sum_pt2.to_list(), reverse=True)


def test_a_moved_beam_spot_leaves_the_vertices_in_place(tracks):
    events = tracks.arrays()
    found = tracks.algorithm()(events)
    at_origin = with_vertices(tracks, events, found)
    moved = with_vertices(tracks, events, found, beam_spot=[0.03, -0.02, 2.0])
    for axis in "xyz":
        shift = moved[f"vertex_{axis}"][:, 0] - at_origin[f"vertex_{axis}"][:, 0]
        assert ak.all(abs(shift) < np.sqrt(at_origin[f"vertex_cov_{axis}{axis}"][:, 0]))


def test_tracks_in_memory_have_their_vertex_only_on_request(tracks):
    event = tracks.arrays()[0]
    plain, kept = tracks.algorithm()(event), tracks.algorithm(keep=["vertices"])(event)
    assert set(kept.fields) - set(plain.fields) == {"vertex", "weight_in_vertex"}
    assert kept.pt.to_list() == plain.pt.to_list()
