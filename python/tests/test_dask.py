"""On a real cluster of worker processes on this machine."""

import os
import shutil
import signal
import time
from concurrent.futures import ThreadPoolExecutor

import ferreco
import pyarrow.parquet as pq
import pytest
from conftest import same
from distributed import Client, LocalCluster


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
