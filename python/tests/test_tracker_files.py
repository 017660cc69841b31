"""The files of TrackML, ACTS and ColliderML. ACTS's own writers made those in data/layouts/acts."""

import gzip
import json
import shutil
from pathlib import Path

import awkward as ak
import ferreco
import numpy as np
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet as pq
import pytest
from conftest import command, same

TRACKML = ["train/event000001000-hits.csv", "train/event000001001-hits.csv"]
MEASUREMENTS = ["acts/event000000000-measurements.csv", "acts/event000000001-measurements.csv"]
SHARD = "acts/simhits/simhits_000000-001000.parquet"
PARTICLES = "acts/particles/particles_000000-001000.parquet"
RUNS = {
    "trackml": (TRACKML, "detectors.csv", {}),
    "acts": (MEASUREMENTS, "acts/detectors.csv", {}),
    "shards": ([SHARD], "acts/detectors.csv", {"digitization": "acts/digitization.json"}),
}


@pytest.fixture(autouse=True)
def _in_a_copy(tmp_path, monkeypatch):
    shutil.copytree(Path(__file__).parent / "data/layouts", tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)


def tracks(files, geometry, options, *more, status=0):
    options = {"field_tesla": 2, "passive_material": "passive.csv"} | options
    settings = [f"--set={key}={value}" for key, value in options.items()]
    return command("tracks", *files, "-g", geometry, *settings, "-o", "tracks.parquet", *more, status=status).stderr


def sensors(geometry, *more):
    command("geometry", geometry, "-o", "sensors.parquet", "--force", *more)
    return pq.read_table("sensors.parquet")


def edit(path, change):
    """Rewrites a CSV file with the table that `change` makes of it."""
    table = change(pyarrow.csv.read_csv(path, convert_options=pyarrow.csv.ConvertOptions(null_values=[])))
    rows = [table.column_names, *zip(*table.to_pydict().values(), strict=True)]
    Path(path).write_text("".join(",".join(map(str, row)) + "\n" for row in rows))


def with_column(table, name, values):
    return table.set_column(table.column_names.index(name), name, pa.array(values))


def det_id(volume, layer, module):
    return volume << 56 | layer << 36 | module << 8


@pytest.mark.parametrize("layout", RUNS)
def test_each_layout_goes_from_hits_to_a_score_and_a_page(layout):
    files, geometry, options = RUNS[layout]
    tracks(files, geometry, options)
    result = pq.read_table("tracks.parquet")
    assert result["event_number"].to_pylist() == ([1000, 1001] if layout == "trackml" else [0, 1])
    assert result.schema.metadata[b"ferreco.length_unit"] == b"mm"
    # The second event's collision is at z = 10 mm.
    assert result["dz"][1].as_py() == pytest.approx([10] * 6, abs=0.3)
    score = json.loads(command("score", *files, "tracks.parquet", "--json").stdout)
    assert score == ferreco.score(files, "tracks.parquet")
    assert ak.all(ferreco.match(files, ferreco.read("tracks.parquet")).track_particle >= 0)
    command("show", "tracks.parquet", "--input", *files, "-g", geometry, "-o", "page.html", "--event", 1)

    algorithm = ferreco.Tracks(geometry, field_tesla=2, passive_material="passive.csv", **options)
    assert same(algorithm.table(ferreco.read_events(files, geometry)), result)
    command("tracks", *files, "-g", geometry, "--config", "tracks.parquet", "-o", "again.parquet")
    assert same(pq.read_table("again.parquet"), result)


def test_trackml_truth_is_joined_by_identifiers():
    hits = "hit_id,x,y,z,volume_id,layer_id,module_id\n5,1,2,3,8,2,1\n2,4,5,6.5,17,4,300\n9,7,8,9,8,2,1\n"
    Path("event7-hits.csv").write_text(hits)
    Path("event7-truth.csv").write_text(
        f"hit_id,particle_id,weight\n9,0,0\n2,{2**52 + 1},0.25\n5,{3 * 2**52 + 1},0.75\n"
    )
    particles = f"particle_id,vx,vy,vz,px,py,pz,q\n{2**52 + 1},0,0,7,3,4,0,1\n{3 * 2**52 + 1},1,2,3,0,-4,3,-1\n"
    Path("event7-particles.csv.gz").write_bytes(gzip.compress(particles.encode()))
    [event] = ferreco.read_events("event7-hits.csv", truth=True).to_list()
    assert event == {
        "event_number": 7,
        "hit_x": [1, 4, 7],
        "hit_y": [2, 5, 8],
        "hit_z": [3, 6.5, 9],
        "hit_detId": [det_id(8, 2, 1), det_id(17, 4, 300), det_id(8, 2, 1)],
        "hit_id": [5, 2, 9],
        "hit_simTrkIdx": [1, 0, -1],
        "hit_weight": [0.75, 0.25, 0],
        "sim_pt": [5, 4],
        "sim_eta": pytest.approx([0, np.log(2)]),
        "sim_phi": pytest.approx([np.arctan(4 / 3), -np.pi / 2]),
        "sim_vx": [0, 1],
        "sim_vy": [0, 2],
        "sim_vz": [7, 3],
        "sim_q": [1, -1],
        "sim_event": [0, 2],
    }


def test_gzipped_files_give_the_same():
    plain = ferreco.read_events(TRACKML, truth=True).to_list(), sensors("detectors.csv")
    for path in [*Path("train").iterdir(), Path("detectors.csv")]:
        # A space after each comma is read by the general reader.
        text = path.read_bytes().replace(b",", b", " if "1001" in path.name else b",")
        Path(f"{path}.gz").write_bytes(gzip.compress(text))
        path.unlink()
    packed = [f"{name}.gz" for name in TRACKML]
    assert (ferreco.read_events(packed, truth=True).to_list(), sensors("detectors.csv.gz")) == plain
    Path(packed[1]).write_bytes(Path(packed[1]).read_bytes()[:-20])
    assert "1001-hits.csv.gz: is cut off or damaged" in tracks(packed, "detectors.csv.gz", {}, status=1)


def test_acts_measurements_are_placed_where_acts_puts_them():
    placed = ferreco.read_events(MEASUREMENTS, "acts/detectors.csv", truth=True)
    shard = ferreco.read_events(SHARD, truth=True)
    for name in shard.fields:
        assert ak.all(abs(ak.values_astype(placed[name], float) - shard[name]) < 2e-3), name
    volume = ak.flatten(placed.hit_detId).to_numpy(allow_missing=False) >> 56
    sigma_u, sigma_v = (ak.flatten(placed[f"hit_sigma_{axis}"]).to_numpy(allow_missing=False) for axis in "uv")
    assert sigma_u[volume == 8] == pytest.approx(0.05 / 12**0.5, rel=1e-3)
    # These strips measure one coordinate, and are 108 mm long.
    assert set(np.round(sigma_v[volume == 17] * 12**0.5)) == {108}
    with pytest.raises(ValueError, match="the sensors are needed to place them"):
        ferreco.read_events(MEASUREMENTS, truth=True)


def test_acts_global_positions_and_packed_barcodes_are_read():
    def packed(table):
        ids = table["particle_id_pv"].to_numpy() << 52 | table["particle_id_part"].to_numpy() << 24
        return table.drop_columns(table.column_names[:5]).append_column("particle_id", pa.array(ids))

    before = ferreco.read_events(MEASUREMENTS[0], "acts/detectors.csv", truth=True)[0]
    for axis in "xyz":
        edit(
            MEASUREMENTS[0],
            lambda table, axis=axis: with_column(table, f"global_{axis}", before[f"hit_{axis}"].to_list()),
        )
    for stem in ("hits", "particles_simulated"):
        edit(f"acts/event000000000-{stem}.csv", packed)
    after = ferreco.read_events(MEASUREMENTS[0], truth=True)[0].to_list()
    assert after == {name: before.to_list()[name] for name in after}
    assert after["sim_event"] == [0, 0, 0, 0, 0, 1]


def test_both_kinds_of_detectors_csv_give_the_same_sensors():
    ours = sensors("detectors.csv").to_pydict()
    theirs = sensors("acts/detectors.csv", "--set=digitization=acts/digitization.json").to_pydict()
    ours["pitch_v"] = [
        108 if volume == 17 else pitch for volume, pitch in zip(ours["volume_id"], ours["pitch_v"], strict=True)
    ]
    assert theirs == {name: pytest.approx(values, rel=1e-4, abs=1e-5) for name, values in ours.items()}
    pixel = ours["detId"].index(det_id(8, 2, 121))
    first = {name: ours[name][pixel] for name in ("x", "ux", "uy", "vz", "half_u", "half_v", "material")}
    expected = {"x": 31.1399, "ux": -0.330043, "uy": 0.943966, "vz": 1, "half_u": 8.4, "half_v": 36}
    assert first == pytest.approx(expected | {"material": 0.15 / 93.7})
    disk = ours["volume_id"].index(18)
    assert ours["half_u_at_low_v"][disk] < ours["half_u_at_high_v"][disk] == ours["half_u"][disk]


def test_the_narrowest_entry_of_a_digitization_gives_the_pitch():
    def segmented(*bins):
        binning = [{"min": -10, "max": 10, "bins": count} for count in bins]
        return {"geometric": {"indices": [0, 1], "segmentation": {"binningdata": binning}}}

    entries = [{"volume": 8, "layer": 4, "value": segmented(800, 100)}, {"volume": 8, "value": segmented(400, 200)}]
    Path("pixels.json").write_text(json.dumps({"entries": entries}))
    table = sensors("acts/detectors.csv", "--set=digitization=pixels.json").to_pylist()
    pitches = {
        (row["volume_id"], row["layer"] == 4, round(row["pitch_u"], 6), round(row["pitch_v"], 6)) for row in table
    }
    assert pitches == {(8, True, 0.025, 0.2), (8, False, 0.05, 0.1)}


def test_what_a_layout_does_not_tell_is_asked_for():
    no_field = command("tracks", *TRACKML, "-g", "detectors.csv", "-o", "tracks.parquet", status=2)
    assert "--set field_tesla=" in no_field.stderr
    assert "--set digitization=FILE" in tracks([SHARD], "acts/detectors.csv", {}, status=1)
    assert "pitch_u" not in sensors("acts/detectors.csv").column_names
    assert "--set digitization=FILE" in tracks([SHARD], "sensors.parquet", {}, status=1)
    assert "only where the tracker is a `detectors.csv`" in tracks(
        [SHARD], "sensors.parquet", RUNS["shards"][2], status=2
    )


def test_colliderml_particles_are_found_by_path_and_by_event_number():
    expected = ferreco.read_events(SHARD, truth=True).to_list()
    hits, particles = (
        Path(f"hits/ttbar_pu0_{what}/data/ttbar_pu0_{what}/train-00000-of-01000.parquet")
        for what in ("tracker_hits", "particles")
    )
    for path in (hits, particles):
        path.parent.mkdir(parents=True)
    shutil.copy(SHARD, hits)
    with pytest.raises(ValueError, match="has no file of particles"):
        ferreco.read_events(hits, truth=True)
    pq.write_table(pq.read_table(PARTICLES).take([1, 0]), particles)
    assert ferreco.read_events(hits, truth=True).to_list() == expected
    pq.write_table(pq.read_table(PARTICLES).take([1]), particles)
    with pytest.raises(ValueError, match="lacks event 0"):
        ferreco.read_events(hits, truth=True)


def test_crossings_that_were_not_measured_are_no_hits():
    table = pq.read_table(SHARD)
    x = table["x"].to_pylist()
    x[0][1] = np.nan
    pq.write_table(with_column(table, "x", x), SHARD)
    assert ferreco.read_events(SHARD).hit_id[0].to_list() == [0, *range(2, len(x[0]))]
    x[1] = [np.nan] * len(x[1])
    pq.write_table(with_column(table, "x", x), SHARD)
    assert "event 1: column `x`: is all NaN" in tracks(*RUNS["shards"], status=1)


@pytest.mark.parametrize(
    ("file", "said"),
    [
        ("acts/event000000000-hits.csv", "give the files `event*-measurements.csv`"),
        ("train/event000001000-truth.csv", "the truth is found beside them"),
        ("train/event000001000-particles.csv", "the truth is found beside them"),
        (PARTICLES, "give the files of tracker hits"),
    ],
)
def test_a_file_of_truth_is_not_taken_for_hits(file, said):
    assert said in tracks([file], "detectors.csv", {}, status=1)


@pytest.mark.parametrize(
    ("file", "change", "said"),
    [
        ("train/event000001000-truth.csv", lambda table: table[1:], "truth.csv: column `hit_id`: lacks hit 1"),
        ("train/event000001000-particles.csv", lambda table: table[1:], "is not in the file of particles"),
        ("train/event000001000-hits.csv", lambda table: table.take([0, 0]), "occurs twice"),
        ("acts/event000000000-hits.csv", lambda table: table[:5], "is no row of the file of true hits"),
        ("acts/event000000000-particles_simulated.csv", lambda table: table[1:], "is not in the file of particles"),
    ],
)
def test_truth_that_does_not_fit_its_hits_is_refused(file, change, said):
    edit(file, change)
    with pytest.raises(ValueError, match=said):
        ferreco.read_events(TRACKML if "train" in file else MEASUREMENTS, "acts/detectors.csv", truth=True)


def test_tracks_need_no_truth_but_a_score_does():
    Path("train/event000001001-truth.csv").unlink()
    tracks(*RUNS["trackml"])
    assert "has no `event000001001-truth.csv`" in command("score", *TRACKML, "tracks.parquet", status=1).stderr


@pytest.mark.parametrize(("layout", "column"), [("trackml", "module_id"), ("acts", "geometry_id")])
def test_an_event_with_an_unknown_sensor_can_be_skipped(layout, column):
    edit(RUNS[layout][0][0], lambda table: with_column(table, column, [9999] * len(table)))
    tracks(*RUNS[layout], "--skip-bad-events")
    first, second = pq.read_table("tracks.parquet")["skip_reason"].to_pylist()
    assert "is not a sensor of the tracker" in first
    assert not second


@pytest.mark.parametrize("layout", ["trackml", "acts"])
def test_an_event_may_have_no_hits(layout):
    edit(RUNS[layout][0][0], lambda table: table[:0])
    tracks(*RUNS[layout])
    assert pq.read_table("tracks.parquet")["hits"][0].as_py() == []


def test_a_sensor_of_another_shape_is_refused():
    edit("acts/detectors.csv", lambda table: with_column(table, "bounds_type", [11] * len(table)))
    assert "must be a rectangle or a trapezoid" in tracks(*RUNS["acts"], status=1)


def test_a_collision_of_acts_is_where_its_primary_particles_start():
    # Two more primaries of the first collision, and one of the fourth. Then three secondaries, of which one is the only
    # particle of the third collision.
    columns = {"particle_id_pv": [1, 1, 4, 4, 4, 3], "particle_id_sv": [0, 0, 0, 1, 0, 1]}
    columns |= {"particle_id_gen": [0, 0, 0, 0, 1, 0], "vz": [4.5, 4.5, -7, 90, 80, 70]}

    def with_more(table):
        more = table.take([0] * 6).to_pydict() | columns | {"particle_id_part": range(100, 106)}
        moved = table.to_pydict() | {"vz": [4.5] * len(table)}
        return pa.table({name: [*moved[name], *more[name]] for name in moved})

    edit("acts/event000000000-particles_simulated.csv", with_more)
    events = ferreco.read_events(MEASUREMENTS[:1], geometry="acts/detectors.csv", truth=True)
    np.testing.assert_array_equal(events[0].collision_z, [4.5, 4.5, np.nan, -7])
