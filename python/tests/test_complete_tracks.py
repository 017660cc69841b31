"""The covariance, the states and the residuals of tracks, against the truth of simulated events."""

import awkward as ak
import barrel
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from conftest import command
from ferreco import Tracks

KEEP = ["covariance", "last_state", "residuals"]
GEV_PER_CM = 0.00299792458


def flat(array):
    return np.array(ak.flatten(array, axis=None).to_list())


def width(pulls):
    return np.nanpercentile(abs(pulls), 68.3)


@pytest.fixture
def found(tracks):
    # The simulation scatters a particle only where it crosses a layer.
    return tracks.algorithm(keep=KEEP, fit={"inner_material_per_cm": 0})(tracks.arrays())


def test_the_covariance_has_the_errors_and_whitens_the_misses(tracks, found):
    matrices = flat(found.covariance).reshape(-1, 5, 5)
    errors = [found.dxy_error, found.dz_error, found.phi_error, found.eta_error, found.pt_error / found.pt**2]
    assert np.sqrt(np.einsum("tii->it", matrices)) == pytest.approx(np.array([flat(e) for e in errors]), rel=1e-2)

    whitened = []
    for event, own in zip(tracks.arrays().to_list(), found.to_list(), strict=True):
        for track in own:
            owners = {event["ph2_simTrkIdx"][hit] for hit in track["hits"]}
            if len(owners) != 1 or (particle := owners.pop()) < 0 or not track["pixel_hits"]:
                continue
            true = {name: values[particle] for name, values in event.items() if name.startswith("sim_")}
            miss = [track["dxy"] - true["sim_pca_dxy"], track["dz"] - true["sim_pca_dz"]]
            miss += [track["phi"] - true["sim_phi"], track["eta"] - true["sim_eta"]]
            miss += [track["charge"] / track["pt"] - true["sim_q"] / true["sim_pt"]]
            whitened.append(np.linalg.solve(np.linalg.cholesky(np.reshape(track["covariance"], (5, 5))), miss))
    assert len(whitened) > 150
    assert [width(pulls) for pulls in np.transpose(whitened)] == pytest.approx([1] * 5, abs=0.25)


@pytest.mark.parametrize("name", ["residual_u", "residual_v", "pixel_residual_u", "pixel_residual_v"])
def test_each_hit_has_a_residual_of_the_stated_width(found, name):
    hits = found.pixel_hits if name.startswith("pixel") else found.hits
    assert ak.all(ak.num(found[name], axis=2) == ak.num(hits, axis=2))
    pulls = flat(found[name]) / flat(found[f"{name}_error"])
    assert np.isfinite(pulls).mean() > 0.99
    assert width(pulls) == pytest.approx(1, abs=0.25) and abs(np.nanmedian(pulls)) < 0.15


def test_every_track_has_its_seeds_pixel_hits_and_its_marks(tracks, found):
    for event, own in zip(tracks.arrays().see_hitIdx.to_list(), found, strict=True):
        assert own.pixel_hits.to_list() == [event[seed] if seed >= 0 else [] for seed in own.seed]
    assert flat(found.kinked).mean() < 0.1 and np.median(flat(found.quality)) > 10
    with_more, plain = (tracks.algorithm(keep=keep)(tracks.arrays()) for keep in (KEEP, []))
    assert with_more.pt.to_list() == plain.pt.to_list()


def test_a_missing_layer_is_a_hole_and_a_moved_hit_is_its_own_residual():
    events = barrel.events(track_hits=barrel.LISTS).to_pydict()
    events["hit_z"][0][3] += 0.01
    fitted = Tracks(barrel.sensors(), keep=KEEP)(pa.table(events))
    assert fitted.residual_v[0, 0, 3] == pytest.approx(0.01, abs=5e-4)
    without = {name: [values[2][:3] + values[2][4:]] for name, values in barrel.events().to_pydict().items()}
    assert Tracks(barrel.sensors())(pa.table(without)).holes.to_list() == [[1]]


@pytest.mark.parametrize(("unit", "scale"), [("cm", 1), ("mm", 10)])
def test_the_states_lie_on_the_true_helix_in_either_unit(unit, scale):
    events = barrel.events(track_hits=barrel.LISTS).to_pydict()
    scaled = events | {f"hit_{axis}": ak.Array(events[f"hit_{axis}"]) * scale for axis in "xyz"}
    sensors = barrel.sensors().replace_schema_metadata({"field_tesla": "2", "length_unit": "cm"})
    algorithm = Tracks(sensors, keep=KEEP, length_unit=unit, target_radius=100 * scale, target_z=45 * scale)
    fitted = algorithm(ak.Array(scaled))
    pt, phi, slope = np.transpose([particle for event in barrel.PARTICLES for particle in event])
    bend = -pt / (GEV_PER_CM * barrel.FIELD)
    to_target = np.minimum(2 * bend * np.arcsin(50 / bend), 45 / abs(slope))
    for name, arc in ("last", flat(ak.Array(events["hit_z"]))[7::8] / slope), ("target", to_target):
        direction = np.exp(1j * (phi + arc / bend))
        position = -1j * bend * (direction - np.exp(1j * phi))
        own = {part: flat(fitted[f"{name}_{part}"]) for part in ("x", "y", "z", "px", "py", "pz")}
        assert (own["x"] + 1j * own["y"]) / scale == pytest.approx(position, abs=0.03)
        assert own["z"] / scale == pytest.approx(slope * arc, abs=0.01)
        assert own["px"] + 1j * own["py"] == pytest.approx(abs(pt) * direction, rel=5e-3)
        assert own["pz"] == pytest.approx(abs(pt) * slope, rel=5e-3)
    assert flat(fitted.covariance[..., 6]) == pytest.approx(flat(fitted.dz_error) ** 2, rel=1e-2)
    assert flat(fitted.residual_v_error).min() / scale == pytest.approx(0.0035, abs=1e-3)


def test_compare_sees_a_small_change_of_a_covariance(tracks, tmp_path):
    first, second = tmp_path / "first.parquet", tmp_path / "second.parquet"
    tracks.run(tracks.events, output=first, more=["--keep", ",".join(KEEP), "--set", "target_radius=115"])
    command("compare", first, first)
    table = pq.read_table(first)
    changed = [
        [[x * (1.01 if abs(x) < 1e-6 else 1) for x in t] for t in row] for row in table["covariance"].to_pylist()
    ]
    place = table.column_names.index("covariance")
    pq.write_table(table.set_column(place, table.field(place), pa.array(changed, table.field(place).type)), second)
    assert "covariance" in command("compare", first, second, status=1).stdout
