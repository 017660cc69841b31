"""On a real cluster of worker processes on this machine."""

import os
import shutil
import signal
import time
from concurrent.futures import ThreadPoolExecutor

import barrel
import ferreco
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import shower
from conftest import ROOT, same
from distributed import Client, LocalCluster
from ferreco import _dask
from test_calibration import STORED, particles
from test_root import write


@pytest.fixture(scope="module")
def client():
    options = {"n_workers": 2, "threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None}
    with LocalCluster(**options) as cluster, Client(cluster) as client:
        yield client


def test_a_killed_worker_changes_nothing(client, pf, tmp_path):
    algorithm, inputs, folder = pf.algorithm(), [pf.events] * 20, tmp_path / "parts"
    victim = next(iter(client.run(os.getpid).values()))
    with ThreadPoolExecutor() as pool:
        running = pool.submit(ferreco.distribute, algorithm, inputs, folder, client, events_per_part=2)
        while not running.done() and not any(folder.glob("*.parquet")):
            time.sleep(0.001)
        os.kill(victim, signal.SIGKILL)
        assert len(list(folder.glob("*.parquet"))) < 60
        assert len(running.result().parts) == 60
    algorithm.run(inputs, tmp_path / "alone.parquet")
    assert same(pq.read_table(folder), pq.read_table(tmp_path / "alone.parquet"))


def test_a_second_run_makes_only_what_is_missing(client, pf, tmp_path):
    first = ferreco.distribute(pf.algorithm(), [pf.events], tmp_path, client, events_per_part=4)
    assert first.totals["events"] == 6
    first.parts[1].unlink()
    second = ferreco.distribute(pf.algorithm(), [pf.events] * 2, tmp_path, client, events_per_part=4)
    assert second.made == second.parts[1:]
    assert pq.read_table(tmp_path)["event"].to_pylist() == list(range(12))


def test_results_of_other_settings_or_inputs_are_not_mixed_in(client, pf, tmp_path):
    events, folder = shutil.copy(pf.events, tmp_path), tmp_path / "parts"
    ferreco.distribute(pf.algorithm(), [events] * 2, folder, client)
    with pytest.raises(FileExistsError, match="different settings"):
        ferreco.distribute(pf.algorithm(max_passes=2), [events] * 2, folder, client)
    pq.write_table(pq.read_table(events)[:3], events)
    with pytest.raises(FileExistsError, match="different inputs"):
        ferreco.distribute(pf.algorithm(), [events] * 2, folder, client)
    ferreco.distribute(pf.algorithm(), [events], folder, client, force=True)
    assert same(pq.read_table(folder), pf.expected[:3])


def test_the_command_takes_a_scheduler(client, tracks, tmp_path):
    more = ["--scheduler", client.scheduler.address]
    assert "1 of 1 parts made, 6 events" in tracks.run(tracks.events, output=tmp_path, more=more).stderr
    assert "0 of 1 parts made" in tracks.run(tracks.events, output=tmp_path, more=more).stderr
    assert same(pq.read_table(tmp_path), tracks.expected)
    assert "missing.parquet" in tracks.run(tmp_path / "missing.parquet", output=tmp_path, more=more, status=1).stderr


def test_a_flat_table_is_cut_by_its_events(client, pf, tmp_path):
    (tmp_path / "hits.csv").write_text("event,cell,energy\n5,1,9\n5,2,3\n6,700,9\n8,1,9\n")
    outcome = ferreco.distribute(
        pf.algorithm(), [tmp_path / "hits.csv"] * 2, tmp_path / "parts", client, events_per_part=2
    )
    assert len(outcome.parts) == 4
    assert pq.read_table(tmp_path / "parts")["event_number"].to_pylist() == [5, 6, 8] * 2


def test_workers_get_joined_tables_as_they_were_and_a_resume_sees_a_change(client, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    pq.write_table(shower.EVENTS, "events.parquet")
    scan = []
    for noise in (0.1, 0.1, 1.0):
        pq.write_table(shower.noise_map(noise), "noise.parquet")
        scan.append(
            ferreco.Topo(shower.cells(), preset="generic", energy_unit="GeV", cells={"join": ["noise.parquet"]})
        )
    assert ferreco.distribute(scan[0], "events.parquet", "parts", client).totals["clusters"] == 8
    assert ferreco.distribute(scan[1], "events.parquet", "parts", client).made == []
    with pytest.raises(FileExistsError, match=r"different .*geometry.*give force=True"):
        ferreco.distribute(scan[2], "events.parquet", "parts", client)
    assert ferreco.distribute(scan[2], "events.parquet", "parts", client, force=True).totals["clusters"] == 4


def test_workers_get_the_calibration_as_it_was(client, tmp_path):
    shutil.copy(STORED, tmp_path / "cal")
    topo = ferreco.Topo(config=STORED, calibration=tmp_path / "cal")
    (tmp_path / "cal").unlink()
    events = pa.Table.from_pylist(particles(6))
    pq.write_table(events, tmp_path / "events.parquet")
    ferreco.distribute(topo, tmp_path / "events.parquet", tmp_path / "out", client, events_per_part=4)
    assert same(pq.read_table(tmp_path / "out"), topo.table(events))


def test_an_input_that_changes_within_a_second_is_noticed(client, pf, tmp_path):
    events = shutil.copy(pf.events, tmp_path)
    os.utime(events, ns=(0, 10**18))
    ferreco.distribute(pf.algorithm(), events, tmp_path / "parts", client)
    os.utime(events, ns=(0, 10**18 + 10**6))
    with pytest.raises(FileExistsError, match="different inputs"):
        ferreco.distribute(pf.algorithm(), events, tmp_path / "parts", client)


def test_an_input_that_changes_during_the_run_gives_no_part(client, pf, tmp_path, monkeypatch):
    events, claim = shutil.copy(pf.events, tmp_path), _dask._claim
    monkeypatch.setattr(_dask, "_claim", lambda *given: (claim(*given), os.utime(events, (0, 0))))
    with pytest.raises(OSError, match="changed during the run"):
        ferreco.distribute(pf.algorithm(), events, tmp_path / "parts", client)
    assert [path.name for path in (tmp_path / "parts").iterdir()] == ["_ferreco.json"]


def test_parts_have_the_columns_of_a_local_run(client, pf, tmp_path):
    pq.write_table(pq.read_table(pf.events).append_column("run", [[7] * 6]), tmp_path / "numbered.parquet")
    inputs = [pf.events, tmp_path / "numbered.parquet"]
    ferreco.distribute(pf.algorithm(), inputs[:1], tmp_path / "parts", client)
    ferreco.distribute(pf.algorithm(), inputs, tmp_path / "parts", client)
    pf.algorithm().run(inputs, tmp_path / "alone.parquet")
    assert same(pq.read_table(tmp_path / "parts"), pq.read_table(tmp_path / "alone.parquet"))
    assert pq.read_table(tmp_path / "parts")["run"].to_pylist() == [None] * 6 + [7] * 6


def test_force_spares_inputs_in_the_folder(client, pf, tmp_path):
    inside = tmp_path / "events-000000000000.parquet"
    shutil.copy(pf.events, inside)
    with pytest.raises(ValueError, match="is an input"):
        ferreco.distribute(pf.algorithm(), inside, tmp_path, client, force=True)
    shutil.copy(pf.geometry, inside)
    with pytest.raises(ValueError, match="is an input"):
        ferreco.distribute(ferreco.Pf(inside, preset="generic"), pf.events, tmp_path, client, force=True)
    assert inside.read_bytes() == pf.geometry.read_bytes()


def test_totals_are_those_of_a_local_run(client, tmp_path):
    topo = ferreco.Topo(shower.cells(noise=[0.1, 0.1, 0.0]), preset="generic", energy_unit="GeV", skip_bad_events=True)
    pq.write_table(pa.table({"energy": [shower.ENERGY, [1.0], shower.ENERGY]}), events := tmp_path / "events.parquet")
    with pytest.warns(RuntimeWarning, match="1 of 3 events were skipped"):
        outcome = ferreco.distribute(topo, events, tmp_path / "parts", client, events_per_part=1)
    with pytest.warns(RuntimeWarning):
        assert outcome.totals == topo.run(events, tmp_path / "alone.parquet")


def test_grid_names_and_tokens(client, pf, tmp_path, served):
    write(tmp_path / "reco.root.1", {"all": pf.arrays(), "few": pf.arrays()[:2]}, ttree=False)
    inputs = [f"{tmp_path}/reco.root.1:few", f"{served}/reco.root.1?authz=SECRET:all"]
    more = ["--scheduler", client.scheduler.address]
    assert "2 of 2 parts made, 8 events" in pf.run(*inputs, output=tmp_path / "parts", more=more).stderr
    assert "SECRET" not in (tmp_path / "parts/_ferreco.json").read_text()


def test_the_commands_errors_name_options(client, tracks, tmp_path):
    more = ["--scheduler", client.scheduler.address]
    pq.write_table(pq.read_table(tracks.events).drop_columns("ph2_x"), bad := tmp_path / "bad.parquet")
    assert "give --column ph2_x=THAT_NAME" in tracks.run(bad, output=tmp_path / "parts", more=more, status=1).stderr
    tracks.run(tracks.events, output=tmp_path / "parts", more=more)
    assert "give --force" in tracks.run(bad, output=tmp_path / "parts", more=more, status=1).stderr


def test_acts_measurements_are_placed_on_the_workers(client, tmp_path):
    folder = ROOT / "python/tests/data/layouts/acts"
    algorithm = ferreco.Tracks(folder / "detectors.csv", field_tesla=2, digitization=folder / "digitization.json")
    inputs = [*sorted(folder.glob("*-measurements.csv")), *folder.glob("simhits/*")]
    ferreco.distribute(algorithm, inputs, tmp_path / "parts", client)
    assert algorithm.run(inputs, tmp_path / "alone.parquet")["events"] == 4
    assert same(pq.read_table(tmp_path / "parts"), pq.read_table(tmp_path / "alone.parquet"))


def test_hits_with_given_tracks_and_passive_material(client, tmp_path):
    events, material = barrel.events(track_hits=barrel.LISTS), tmp_path / "passive.parquet"
    pq.write_table(events, tmp_path / "events.parquet")
    pq.write_table(barrel.events(), tmp_path / "bare.parquet")
    pq.write_table(barrel.passive(), material)
    algorithm = ferreco.Tracks(barrel.sensors(), passive_material=material)
    material.unlink()
    ferreco.distribute(algorithm, tmp_path / "events.parquet", tmp_path / "parts", client, events_per_part=2)
    assert same(pq.read_table(tmp_path / "parts"), algorithm.table(events))
    assert pq.read_table(tmp_path / "parts")["hits"].to_pylist() == barrel.LISTS
    inputs = [tmp_path / "events.parquet", tmp_path / "bare.parquet"]
    with pytest.raises(ValueError, match=r"bare\.parquet: gives other result units, or another selection"):
        ferreco.distribute(algorithm, inputs, tmp_path / "mixed", client)
