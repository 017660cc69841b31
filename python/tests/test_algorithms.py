import ctypes.util
import os
import pickle
import shutil
import signal
import threading
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import awkward as ak
import ferreco
import numpy as np
import polars
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from conftest import command, same


def test_every_kind_of_table_gives_the_commands_result(sample):
    algorithm, table = sample.algorithm(), pq.read_table(sample.events)
    in_pieces = pa.concat_tables([table[:1], table[1:1], table[1:]])
    for events in (table, in_pieces, ak.from_parquet(sample.events), sample.arrays(), polars.from_arrow(table)):
        assert same(algorithm.table(events), sample.expected)
    assert algorithm.table(table).schema.metadata == sample.expected.schema.metadata


def test_one_event_gives_its_row(sample):
    algorithm, events = sample.algorithm(), sample.arrays()
    expected = algorithm(events)[2].to_list()
    arrays = {
        name: values.to_numpy() if values.ndim == 1 else values.to_list()
        for name, values in zip(events.fields, ak.unzip(events[2]), strict=True)
    }
    assert expected
    assert algorithm(arrays).to_list() == algorithm(events[2]).to_list() == expected


def test_chosen_events_and_no_events(sample):
    algorithm, events = sample.algorithm(), sample.arrays()
    everything = algorithm(events)
    assert algorithm(events[[4, 1]]).to_list() == everything[[4, 1]].to_list()
    assert algorithm(events[3:]).to_list() == everything[3:].to_list()
    assert algorithm(events[:0]).type.content == everything.type.content


def test_a_file_reads_as_a_call_returns(sample):
    assert ferreco.read(sample.folder / "result.parquet").to_list() == sample.algorithm()(sample.arrays()).to_list()


def test_arrays_of_any_layout_are_read_right(pf):
    algorithm, event = pf.algorithm(), pf.arrays()[0]
    plain = {name: event[name].to_numpy() for name in ("cell", "energy", "time")}
    odd = {
        "CELL": plain["cell"].astype(">i8"),
        "energy": np.repeat(plain["energy"], 2)[::2],
        "time": plain["time"].tolist(),
    }
    assert algorithm(odd).to_list() == algorithm(plain).to_list()
    assert algorithm.table(plain | {"run": 7, "event": np.uint64(9)}).select(["run", "event_number"]).to_pylist() == [
        {"run": 7, "event_number": 9}
    ]


def test_columns_of_the_right_type_are_not_copied(topo):
    algorithm, energy = topo.algorithm(), topo.arrays().energy
    energy = ak.unflatten(ak.flatten(energy).to_numpy(), ak.num(energy))
    events = ak.Array({"energy": energy})
    tracemalloc.start()
    algorithm.table(events)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < energy.nbytes / 4


def test_results_are_vectors(samples):
    clusters, blobs, tracks = (sample.algorithm()(sample.arrays()) for sample in samples.values())
    assert ak.all(abs(clusters[clusters.et > 5].eta) < 6)
    assert ak.almost_equal(clusters.px, clusters["et"] * np.cos(clusters.phi))
    assert ak.almost_equal(blobs.p, blobs.energy)
    assert ak.all(abs(blobs.position.eta - blobs.eta) < 1e-4)
    assert ak.almost_equal(tracks.pz, tracks.pt * np.sinh(tracks.eta))
    assert set(ak.flatten(tracks["type"]).to_list()) <= {"pT5", "pT3", "T5", "pLS"}


def test_clusters_can_be_passed_back(topo):
    events = topo.arrays()
    split = topo.algorithm()(events)
    again = topo.algorithm(split=False)(events, clusters=ak.with_field(split, split.seed * 2, "mine"))
    assert ak.array_equal(again.cells, split.cells)
    assert again.mine.to_list() == (split.seed * 2).to_list()


def test_options_and_geometry_in_memory(pf, tmp_path):
    table = pq.read_table(pf.geometry)
    for cells in (table, ak.from_arrow(table), {name: table[name].to_numpy() for name in table.column_names}):
        assert same(ferreco.Pf(cells, preset="generic", energy_unit="GeV").table(pf.arrays()), pf.expected)
    assert pf.algorithm(keep="leading").config["keep"] == ["leading"]
    changed = pf.algorithm(max_passes=np.int64(2))
    assert changed.config["max_passes"] == 2
    assert ferreco.Pf(pf.geometry, **changed.config).config == changed.config
    assert changed.run(pf.events, tmp_path / "out.parquet", events=range(1, 3))["events"] == 2
    assert ferreco.Pf(pf.geometry, config=tmp_path / "out.parquet").config == changed.config


def test_a_pickle_needs_no_file(sample, tmp_path):
    copy = shutil.copy(sample.geometry, tmp_path)
    pickled = pickle.dumps(type(sample.algorithm())(copy, **sample.options))
    os.unlink(copy)  # noqa: PTH108
    assert same(pickle.loads(pickle.dumps(pickle.loads(pickled))).table(sample.arrays()), sample.expected)


def test_faults_raise_the_usual_exceptions(pf, tmp_path):
    algorithm = pf.algorithm()
    bad = ak.Array({"cell": [[1], [2, 3]], "energy": [[1.0], [2.0, np.nan]]})
    with pytest.raises(ValueError, match="event 1: column `energy`: entry 1 is NaN"):
        algorithm(bad)
    with pytest.raises(ValueError, match="column `energy`: entry 0 is null"):
        algorithm({"cell": [1], "energy": np.ma.array([1.0], mask=[True])})
    with pytest.raises(ValueError, match="did you mean `max_passes`"):
        pf.algorithm(max_pases=3)
    with pytest.raises(TypeError, match="not int"):
        algorithm(3)
    with pytest.raises(FileNotFoundError, match=r"nowhere\.parquet"):
        ferreco.Pf(tmp_path / "nowhere.parquet", preset="generic")
    with pytest.raises(FileExistsError):
        algorithm.run(pf.events, pf.folder / "result.parquet")
    with pytest.warns(RuntimeWarning, match="1 of 2 events were skipped"):
        reasons = pf.algorithm(skip_bad_events=True).table(bad)["skip_reason"].to_pylist()
    assert reasons[1].startswith("column `energy`")


def test_threads_share_an_algorithm(sample):
    algorithm, events = sample.algorithm(threads=2), sample.arrays()
    with ThreadPoolExecutor(3) as pool:
        assert all(same(result, sample.expected) for result in pool.map(algorithm.table, [events] * 6))


def test_ctrl_c_stops_a_run_and_leaves_no_file(topo, tmp_path):
    """The signal comes from another Python thread, which can run only if the GIL is free."""

    def interrupt():
        while not any(tmp_path.iterdir()):
            pass
        os.kill(os.getpid(), signal.SIGINT)

    # A job that was started in the background ignores the signal.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    algorithm = topo.algorithm()
    threading.Thread(target=interrupt, daemon=True).start()
    with pytest.raises(KeyboardInterrupt):
        algorithm.run([topo.events] * 3000, tmp_path / "out.parquet")
    assert not any(tmp_path.iterdir())


def test_scores_agree_from_files_and_from_memory(tracks):
    found = tracks.algorithm()(tracks.arrays())
    figures = ferreco.score(tracks.events, tracks.folder / "result.parquet")
    assert figures == ferreco.score(tracks.arrays(), found) == ferreco.score(tracks.events, tracks.expected)
    assert figures["efficiency"]["value"] > 0.85
    assert ferreco.score(tracks.events, found, pt_min=5)["efficiency"]["of"] < figures["efficiency"]["of"]
    assert len(ferreco.match(tracks.events, found)) == len(found)


# scripts/package names the stand-in for CUDA's driver when it tests the wheel. The quick build has no CUDA.
STAND_IN = os.environ.get("FERRECO_STAND_IN")
with_cuda = pytest.mark.skipif(STAND_IN is None, reason="`scripts/test --all` tests the wheel with CUDA")


@with_cuda
@pytest.mark.skipif(ctypes.util.find_library("cuda") is not None, reason="this machine has NVIDIA's driver")
def test_cuda_without_a_driver_is_a_clear_error(pf):
    with pytest.raises(RuntimeError, match="no NVIDIA driver was found"):
        pf.algorithm(device="cuda")


@with_cuda
def test_the_compiler_that_pip_brings_is_found(pf, tmp_path):
    (tmp_path / "libcuda.so").symlink_to(STAND_IN)
    variables = {"LD_LIBRARY_PATH": str(tmp_path), "XDG_CACHE_HOME": str(tmp_path)}
    call = ["pf", pf.events, "-g", pf.geometry, "--device", "cuda", "-o", tmp_path / "result.arrow"]
    # Without its own wrapper round the compiler, the stand-in refuses the real machine code that it is then given.
    assert "CUDA_ERROR_INVALID_IMAGE" in command(*call, status=1, env=variables).stderr
    assert any(b"\x7fELF" in entry.read_bytes() for entry in (tmp_path / "ferreco/cuda").iterdir())
