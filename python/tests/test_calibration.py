"""`ferreco calibrate` and `--calibration`, in a toy calorimeter whose right weights are known."""

import json
import pickle
import tomllib

import awkward as ak
import ferreco
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from conftest import ROOT, command, same

OPTIONS = {"energy_unit": "GeV", "split": False, "hits": {"noise": 0.001, "distance_mm": 15}}
STORED = ROOT / "python/tests/data/calibration-1.toml"


def shower(is_photon, energy, dense_share=1.0, z=0.0):
    """A row of cells. The first two have the electromagnetic part; a hadron's other twenty show half of the rest."""
    hits = [dense_share * energy / 2] * 2 + [(1 - dense_share) * energy / 40] * (0 if is_photon else 20)
    x = [1000.0 + 10 * cell for cell in range(len(hits))]
    truth = {"sim_pdg": [22 if is_photon else 211], "sim_energy": [energy]}
    return {"energy": hits, "x": x, "y": [0.0] * len(x), "z": [z] * len(x), **truth}


def particles(count=600, seed=1):
    random = np.random.default_rng(seed)
    energies = 100 ** random.random(count)
    shares = random.uniform(0.3, 0.8, count)
    return [shower(n % 3 == 0, energies[n], 1 if n % 3 == 0 else shares[n]) for n in range(count)]


def table(rows):
    return pa.Table.from_pylist(rows)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("calibration")
    pq.write_table(table(particles()), folder / "events.parquet", row_group_size=70)
    (folder / "hits.toml").write_text('energy_unit = "GeV"\nsplit = false\nhits = {noise = 0.001, distance_mm = 15}')
    done = command("calibrate", "topo", "events.parquet", "--config", "hits.toml", "--json", "-o", "cal", cwd=folder)
    (folder / "report.json").write_text(done.stdout)
    return folder


def run(folder, *options, status=0):
    call = "topo", "events.parquet", "--calibration", "cal", "-o", "out.parquet", "--force"
    return command(*call, *options, cwd=folder, status=status)


def test_the_hidden_energy_is_restored(folder):
    events = table([shower(True, 10), shower(False, 10, 0.4), shower(False, 10, 0.7)])
    found = ferreco.Topo(**OPTIONS, calibration=folder / "cal")(events)[:, 0]
    assert found.e.to_list() == pytest.approx([10, 7, 8.5])
    assert found.calibrated_energy.to_list() == pytest.approx([10, 10, 10], rel=0.03)
    assert found.EM_PROBABILITY.to_list() == pytest.approx([1, 0, 0], abs=0.03)
    assert np.allclose(found.HAD_WEIGHT * found.e, found.calibrated_energy)
    assert np.allclose(found.calibrated_et, found.calibrated_energy)
    summed = ak.sum(found.calibrated_weights * ak.from_arrow(events).energy, axis=1)
    assert np.allclose(summed, found.calibrated_energy)


def test_the_report_is_of_events_kept_back(folder):
    report = json.loads((folder / "report.json").read_text())
    assert report["fitted"] + report["kept_back"] == 600
    assert abs(report["kept_back"] - 120) <= 2
    for figures in (each for each in report["bins"] if each["kind"] == "hadronic"):
        assert figures["calibrated"]["resolution"] < figures["raw"]["resolution"] / 2
    assert tomllib.loads((folder / "cal").read_text())["report"] == report


def test_threads_batches_and_names_change_no_number(folder, tmp_path):
    events = pq.read_table(folder / "events.parquet").rename_columns({"sim_energy": "truth"})
    ferreco.Topo(**OPTIONS, threads=1).calibrate(events, tmp_path / "cal", columns={"sim_energy": "truth"})
    assert (tmp_path / "cal").read_text() == (folder / "cal").read_text()


def test_the_raw_columns_stay_and_every_interface_agrees(folder):
    events = pq.read_table(folder / "events.parquet")
    run(folder, "--config", "cal")
    result = pq.read_table(folder / "out.parquet")
    raw = ferreco.Topo(**OPTIONS)
    assert same(result.select(raw.table(events).column_names), raw.table(events))
    assert same(pickle.loads(pickle.dumps(raw.with_options(calibration=folder / "cal"))).table(events), result)
    command("topo", "events.parquet", "--config", "out.parquet", "-o", "again.parquet", cwd=folder)
    command("compare", "out.parquet", "again.parquet", cwd=folder)
    assert ferreco.score(events, result)["calibrated_event_response"]["median"] == pytest.approx(1, abs=0.01)


def test_a_skipped_event_shifts_nothing(folder):
    topo = ferreco.Topo(**OPTIONS, calibration=folder / "cal", skip_bad_events=True)
    with pytest.warns(RuntimeWarning):
        found = topo(table([shower(True, np.nan), shower(False, 10, 0.5)]))
    assert found.calibrated_energy.to_list() == [[], [pytest.approx(10, rel=0.03)]]


def test_clusters_beyond_the_training_are_flagged(folder):
    events = table([shower(True, 10), shower(True, 1000), shower(True, 10, z=900.0)])
    found = ferreco.Topo(**OPTIONS, calibration=folder / "cal")(events)
    assert found.outside_calibration.to_list() == [[False], [True], [True]]


def test_other_clustering_is_refused(folder):
    run(folder, "--config", "hits.toml", "--keep", "leading", "--set", "moments=SECOND_R")
    message = run(folder, "--config", "hits.toml", "--set", "growing.seed=9", status=2).stderr
    assert "`growing.seed` was" in message
    assert "`hits.noise` was" in run(folder, "--config", "cal", "--set", "hits.noise=0.002", status=2).stderr
    with pytest.raises(ValueError, match="is for the clusters of `topo`"):
        ferreco.Pf(energy_unit="GeV", hits=OPTIONS["hits"], calibration=folder / "cal")


def test_a_calibration_is_never_the_output(folder, tmp_path):
    (tmp_path / "cal.parquet").write_bytes((folder / "cal").read_bytes())
    with pytest.raises(ValueError, match="is an input"):
        ferreco.Topo(**OPTIONS, calibration=tmp_path / "cal.parquet").run(
            folder / "events.parquet", tmp_path / "cal.parquet", force=True
        )


def worse_when_kept_back(rows):
    """Hadrons that need no calibration, in just the events that are kept back."""
    is_kept_back = [number * 0x9E3779B97F4A7C15 % 2**64 < 2**64 // 5 for number in range(len(rows))]
    return [row | {"sim_energy": [sum(row["energy"])]} if is_kept_back[n] else row for n, row in enumerate(rows)]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (worse_when_kept_back, "worse than none"),
        (lambda rows: rows[:90], "at least 50 photons"),
        (lambda rows: rows[::3], "at least 50 hadrons"),
        (lambda rows: [shower(n % 3 == 0, 20.0, 1 if n % 3 == 0 else 0.5) for n in range(len(rows))], "span less"),
        (lambda rows: [row | {"sim_energy": [1000 * row["sim_energy"][0]]} for row in rows], "check the units"),
        (lambda rows: [rows[1] | {"sim_pdg": [22, 22], "sim_energy": [1.0, 2.0]}, *rows], "event 0.*2 primary"),
    ],
)
def test_a_bad_training_writes_nothing(tmp_path, change, message):
    with pytest.raises(ValueError, match=message):
        ferreco.Topo(**OPTIONS).calibrate(table(change(particles())), tmp_path / "cal")
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda text: text.replace("ferreco_calibration = 1", "ferreco_calibration = 2"), "needs a later ferreco"),
        (lambda text: text[: len(text) * 9 // 10], "damaged"),
        (lambda text: text.replace("hadronic_by_eta = [", "hadronic_by_eta = [1.0, "), "damaged"),
        (lambda _: "split = false", "not a calibration"),
    ],
)
def test_a_bad_file_is_refused(folder, tmp_path, change, message):
    (tmp_path / "cal").write_text(change((folder / "cal").read_text()))
    with pytest.raises(ValueError, match=message):
        ferreco.Topo(**OPTIONS, calibration=tmp_path / "cal")


def test_the_first_format_gives_what_it_gave():
    found = ferreco.Topo(config=STORED, calibration=STORED)(table([shower(True, 10), shower(False, 10, 0.4)]))
    assert found.calibrated_energy[:, 0].to_list() == [10.000154495239258, 10.079568862915039]
