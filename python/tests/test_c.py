import ctypes as c
import subprocess
from pathlib import Path

import barrel
import ferreco
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import shower
import tomli_w
from c_interface import PREFIX, CError, Column, Workspace, as_c_gives, check, columns, library
from conftest import ROOT

EXAMPLES = ROOT / "crates/ferreco-c/examples"


def test_results_are_the_commands(sample):
    events, settings = pq.read_table(sample.events), tomli_w.dumps(sample.algorithm().config)
    for geometry in (sample.geometry, pq.read_table(sample.geometry)):
        workspace = Workspace(sample.kind, geometry, settings)
        assert all(workspace(events, row) == as_c_gives(sample.expected, row) for row in range(len(events)))


def output(*call, **options):
    return subprocess.check_output(call, text=True, **options)


def build_with_pkg_config(monkeypatch):
    monkeypatch.setenv("PKG_CONFIG_PATH", f"{PREFIX}/lib/pkgconfig")
    monkeypatch.setenv("LD_LIBRARY_PATH", f"{PREFIX}/lib")
    assert output("pkg-config", "--modversion", "ferreco").strip() == ferreco.__version__
    flags = output("pkg-config", "--cflags", "--libs", "ferreco").split()
    output("gcc", "-std=c11", "-pedantic", "-Werror", "-fsyntax-only", PREFIX / "include/ferreco.h")
    output("g++", "-std=c++17", "-Wall", "-Wextra", "-Werror", EXAMPLES / "clusters.cpp", "-o", "clusters", *flags)


def build_with_cmake(_monkeypatch):
    output("cmake", "-S", EXAMPLES, "-B", ".", f"-DCMAKE_PREFIX_PATH={PREFIX}")
    output("cmake", "--build", ".")


@pytest.mark.parametrize("build", [build_with_pkg_config, build_with_cmake])
def test_the_cpp_example_prints_the_commands_clusters(build, topo, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    build(monkeypatch)
    assert f"[libferreco.so.{ferreco.__version__.split('.')[0]}]" in output("readelf", "--dynamic", "clusters")
    events = pq.read_table(topo.events, columns=["energy"])
    lines = "".join(" ".join(map(repr, event)) + "\n" for event in events["energy"].to_pylist())
    printed = np.loadtxt(output("./clusters", topo.geometry, 'preset = "generic"', input=lines).splitlines(), "f4")

    pq.write_table(events, tmp_path / "events.parquet")
    topo.run(tmp_path / "events.parquet", output=tmp_path / "out.parquet")
    rows = pq.read_table(tmp_path / "out.parquet").to_pylist()
    clusters = (
        (row["event"], zip(row["e"], row["eta"], row["phi"], map(len, row["cells"]), strict=True)) for row in rows
    )
    assert printed.tolist() == [[event, *values] for event, found in clusters for values in found]


@pytest.mark.parametrize(
    ("wanted", "is_found"),
    [
        ("", True),
        ("0.1", True),
        ("{} EXACT", True),
        ("0.1...{}", True),
        ("0.1...<99", True),
        ("{}.1", False),
        ("99", False),
        ("0.0 EXACT", False),
        ("0.0...<{}", False),
    ],
)
def test_cmake_checks_the_version(wanted, is_found, tmp_path):
    find = f"find_package(ferreco {wanted.format(ferreco.__version__)} QUIET)\n"
    start, end = "cmake_minimum_required(VERSION 3.19)\nproject(p NONE)\n", 'message(STATUS "found ${ferreco_FOUND}")'
    (tmp_path / "CMakeLists.txt").write_text(start + 2 * find + end)
    assert f"found {is_found:d}" in output("cmake", ".", f"-DCMAKE_PREFIX_PATH={PREFIX}", cwd=tmp_path)


def test_faults_have_codes_and_messages(pf):
    def fault(call):
        with pytest.raises(CError) as caught:
            call()
        return "{}: {}".format(*caught.value.args)

    workspace = Workspace("pf", pf.geometry, 'preset = "generic"')

    def reconstruct(*column):
        check(library.ferreco_reconstruct(workspace.handle, c.byref(Column(b"energy", *column)), c.c_size_t(1)))

    unknown_cell = pa.table({"cell": [[10**9]], "energy": [[1.0]]})
    values, offsets = np.zeros(2, "f4"), np.array([0, 3], "u4")
    assert fault(lambda: workspace(unknown_cell, 0)).startswith("1: event 0: column `cell`: entry 0 is 1000000000")
    assert library.ferreco_result_columns(workspace.handle) == 0
    assert "unknown type 99" in fault(lambda: reconstruct(99, values.ctypes.data, 2))
    assert "null pointer" in fault(lambda: reconstruct(0, None, 2))
    assert "offsets" in fault(lambda: reconstruct(0, values.ctypes.data, 2, offsets.ctypes.data, 1))
    assert fault(lambda: check(library.ferreco_reconstruct(None, None, c.c_size_t(0)))) == "2: `workspace` is null"
    assert fault(lambda: Workspace("jets", pf.geometry)).startswith("2: unknown algorithm `jets`")
    assert fault(lambda: Workspace("topo", pf.folder / "none.parquet")).startswith("3: ")
    assert workspace(pq.read_table(pf.events), 1) == as_c_gives(pf.expected, 1)
    assert "no column `pt`" in fault(lambda: check(library.ferreco_result(workspace.handle, b"pt", c.byref(Column()))))


def test_hits_with_positions_need_no_geometry():
    hits = pa.table({"x": [[0.0, 10.0, 500.0]], "y": [[900.0] * 3], "z": [[0.0] * 3], "energy": [[5.0, 1.0, 3.0]]})
    options = {"energy_unit": "GeV", "hits": {"noise": 0.1, "distance_mm": 15}}
    result = ferreco.Topo(**options).table(hits)
    assert result["cells"].to_pylist() == [[[0, 1], [2]]]
    assert Workspace("topo", None, tomli_w.dumps(options))(hits, 0) == as_c_gives(result, 0)


def test_values_for_the_whole_event_are_arrays_of_one(tracks):
    events = pq.read_table(tracks.events)[:1]
    for name, value in {"bsp_x": 0.1, "bsp_y": -0.18, "bsp_z": 0.0, "run": 7, "event": 2**40}.items():
        events = events.select([other for other in events.column_names if other != name]).append_column(name, [[value]])
    result = Workspace("tracks", tracks.geometry)(events, 0)
    assert result == as_c_gives(tracks.algorithm().table(events), 0)
    assert (result["run"], result["event_number"], result["truncated"]) == ([7], [2**40], [0])


def test_truncation_can_be_read(tracks):
    workspace, events = Workspace("tracks", tracks.geometry, "limits.md_per_module = 1"), pq.read_table(tracks.events)
    assert [1] in [workspace(events, row)["truncated"] for row in range(len(events))]


def test_a_slip_in_a_name_is_refused():
    settings = 'preset = "generic"\nenergy_unit = "GeV"'
    workspace = Workspace("topo", pa.table(shower.cells(noise=[0.1] * 3)), settings)
    energy = pa.array(shower.ENERGY)
    assert workspace.reconstruct({"energy": energy, "true_energy": energy})["e"] == [6, 3]
    with pytest.raises(CError, match=r"`tiem`.*did you mean `time`"):
        workspace.reconstruct({"energy": energy, "tiem": energy})
    event, count, _kept = columns({"energy": energy, "other": energy})
    event[1].name = b"energy"
    with pytest.raises(CError, match="`energy`: is given twice"):
        check(library.ferreco_reconstruct(workspace.handle, event, count))
    with pytest.raises(CError, match="did you mean `volume`"):
        Workspace("topo", pa.table(shower.cells(noise=[0.1] * 3, volum=[1.0] * 3)), settings)


def test_the_hosts_signals_are_left_alone(pf):
    def handlers():
        return [line for line in Path("/proc/self/status").read_text().splitlines() if line[:6] in ("SigCgt", "SigIgn")]

    events = pq.read_table(pf.events)
    before = handlers()
    Workspace("pf", pf.geometry, 'preset = "generic"')(events, 0)
    assert handlers() == before


def test_hits_of_single_sensors_with_passive_material_and_given_tracks(tmp_path):
    pq.write_table(barrel.passive(), tmp_path / "passive.parquet")
    field = {"r": [0, 0, 70, 70], "z": [-50, 50, -50, 50], "br": [0] * 4, "bz": [barrel.FIELD] * 4}
    options = {"field_map": field, "passive_material": str(tmp_path / "passive.parquet")}
    options |= {"keep": ["covariance", "last_state", "residuals"], "target_radius": 100}
    workspace = Workspace("tracks", barrel.sensors(), tomli_w.dumps(options))
    for events in (barrel.events(), barrel.events(track_hits=barrel.LISTS)):
        expected = ferreco.Tracks(barrel.sensors(), **options).table(events)
        assert expected["n_tc"].to_pylist() == [3, 0, 1]
        assert all(workspace(events, row) == as_c_gives(expected, row) for row in range(len(events)))


def test_a_calibration_is_a_setting():
    stored = ROOT / "python/tests/data/calibration-1.toml"
    topo = ferreco.Topo(config=stored, calibration=stored)
    hits = pa.table({"energy": [[3.0, 2.0]], "x": [[1000.0, 1010.0]], "y": [[0.0, 0.0]], "z": [[0.0, 0.0]]})
    result = Workspace("topo", None, tomli_w.dumps(topo.config))(hits, 0)
    assert "calibrated_energy" in result
    assert result == as_c_gives(topo.table(hits), 0)
