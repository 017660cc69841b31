"""Hits and sensors of any tracker: their names, identifiers and units, passive material, and given tracks."""

import pickle
import re
import tomllib

import awkward as ak
import barrel
import ferreco
import numpy as np
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet as pq
import pytest
from conftest import command, same
from ferreco import Tracks

EVENT_LENGTHS = r"(hit|ph2|pix|bsp)_([xyz]|sigma_.)|see_(dxy|dz|stateTrajGlb[XYZ])"
PT = [[abs(pt) for pt, _, _ in event] for event in barrel.PARTICLES]
EVENTS = barrel.events()


def recording(table, **records):
    return table.replace_schema_metadata((table.schema.metadata or {}) | {k.encode(): v for k, v in records.items()})


def changed(table, name, change):
    values = ak.to_arrow(change(ak.from_arrow(table[name])), extensionarray=False)
    return table.set_column(table.column_names.index(name), name, values)


def in_mm(table):
    for name in table.column_names:
        if name in barrel.SENSOR_LENGTHS or re.fullmatch(EVENT_LENGTHS, name):
            table = changed(table, name, lambda values: 10 * ak.values_astype(values, np.float64))
    return table


def close(a, b, within=1e-2):
    return ak.num(a).to_list() == ak.num(b).to_list() and ak.all(ak.isclose(a, b, rtol=within, atol=0))


def saved(table, path):
    (pyarrow.csv.write_csv if path.suffix == ".csv" else pq.write_table)(table, path)
    return path


def tables(sample):
    return pq.read_table(sample.events), pq.read_table(sample.geometry)


def test_single_sensors_give_seedless_tracks_and_no_stacked_objects():
    result = Tracks(barrel.sensors()).table(EVENTS).to_pydict()
    assert [sorted(event) for event in result["hits"]] == barrel.LISTS
    assert close([sorted(event) for event in result["pt"]], PT)
    assert (result["type"][2], result["seed"][2]) == (["T5"], [-1])
    assert (result["n_md"], result["md_barrel"]) == ([0, 0, 0], [[], [], []])


@pytest.mark.parametrize("options", [{"selection": "cms"}, {"keep": ["md"]}, {"keep": ["pt5"]}])
def test_what_needs_stacks_is_refused_without_them(options):
    with pytest.raises(ValueError, match="needs stacked modules"):
        Tracks(barrel.sensors(), **options)


def test_hits_go_by_either_name_but_not_by_both(tracks):
    events, _ = tables(tracks)
    named = events.rename_columns([name.replace("ph2_", "hit_") for name in events.column_names])
    assert same(tracks.algorithm().table(named), tracks.expected)
    both = events.append_column("hit_x", events["ph2_y"])
    with pytest.raises(ValueError, match="`hit_x`: stands beside `ph2_x`"):
        tracks.algorithm()(both)
    assert same(tracks.algorithm(columns={"ph2_x": "ph2_x"}).table(both), tracks.expected)


def test_errors_of_hits_come_in_pairs_and_count():
    def error(**sigmas):
        columns = {name: [[sigma] * 8 * len(event) for event in PT] for name, sigma in sigmas.items()}
        return Tracks(barrel.sensors())(barrel.events(**columns), tracks=barrel.LISTS).dxy_error

    assert close(error(hit_sigma_u=0.005 / 12**0.5, hit_sigma_v=0.01 / 12**0.5), error(), 1e-4)
    assert ak.sum(error(hit_sigma_u=0.05, hit_sigma_v=0.05) > 2 * error()) == 4
    with pytest.raises(ValueError, match="`hit_sigma_v`: not found"):
        error(hit_sigma_u=0.001)


@pytest.mark.parametrize(("kind", "offset"), [(np.uint64, 2**63 + 5), (np.int64, -(2**62)), (np.int32, -(2**30))])
def test_identifiers_may_be_wide_or_signed(tracks, tmp_path, kind, offset):
    def moved(ids):
        return ak.values_astype(ids, kind) + kind(offset)

    events, sensors = tables(tracks)
    events, sensors = changed(events, "ph2_detId", moved), changed(sensors, "detId", moved)
    command("geometry", saved(sensors, tmp_path / "wide.parquet"), "-o", tmp_path / "again.parquet")
    again = pq.read_table(tmp_path / "again.parquet")
    assert sorted(again["detId"].to_pylist()) == sorted(sensors["detId"].to_pylist())
    assert {id for row in again["connections"].to_pylist() for id in row} <= set(sensors["detId"].to_pylist())
    assert same(Tracks(again).table(events), tracks.expected)

    with pytest.raises(ValueError, match=f"entry 0 is {offset - 1}, which is not a sensor"):
        Tracks(sensors)(changed(events, "ph2_detId", lambda ids: ids * kind(0) + kind(offset - 1)))
    with pytest.raises(ValueError, match=f"entry 0 is {events['ph2_detId'][0][0]}, which is a sensor at"):
        Tracks(sensors)(changed(events, "ph2_z", lambda z: z + 50))
    with pytest.raises(ValueError, match=f"names sensor {sensors['detId'][0]} twice"):
        Tracks(pa.concat_tables([sensors, sensors[:1]]))


@pytest.mark.parametrize("gap", [None, float("nan"), "alone"])
def test_single_sensors_and_stacks_share_a_table(tracks, tmp_path, gap):
    _, stacks = tables(tracks)
    singles = barrel.sensors()[: barrel.AROUND * barrel.ALONG].to_pydict()
    count = len(singles["x"])
    singles |= {"detId": [2**31 + id for id in singles["detId"]], "endcap": [0] * count}
    singles["module"] = singles["detId"] if gap == "alone" else [gap] * count
    stacked = stacks.to_pydict() | {"volume_id": [0] * len(stacks)}
    mixed = pa.table({name: singles[name] + stacked[name] for name in singles}, metadata=stacks.schema.metadata)
    described = command("geometry", saved(mixed, tmp_path / "mixed.parquet"), "-o", tmp_path / "again.parquet").stdout
    assert re.search(rf"single sensors +{count}\nmodules +{len(stacks) // 2}\n", described)
    assert re.search(rf"volume 1, layer 1 +{count} +3 to 3", described)
    assert command("geometry", tmp_path / "again.parquet").stdout == described


@pytest.mark.parametrize("unit", ["cm", "mm"])
def test_a_written_table_keeps_its_trapezoids_and_its_unit(tmp_path, unit):
    half_u = barrel.sensors()["half_u"].to_numpy()
    rectangles = np.arange(len(half_u)) % 3 == 0
    ends = {"half_u_at_low_v": 0.97 * half_u, "half_u_at_high_v": np.resize([1.0, 0.9], len(half_u)) * half_u}
    sensors = barrel.sensors(**{name: pa.array(end, mask=rectangles) for name, end in ends.items()})
    sensors = changed(sensors, "half_u", lambda width: np.where(rectangles, 1, 0.97) * width)
    sensors, events = (sensors, EVENTS) if unit == "cm" else (in_mm(sensors), in_mm(EVENTS))
    files = [saved(recording(sensors, length_unit=unit), tmp_path / "0.parquet"), tmp_path / "1.parquet"]
    command("geometry", files[0], "-o", files[1])
    command("geometry", files[1], "-o", tmp_path / "2.parquet")
    written = pq.read_table(files[1])
    assert same(written, pq.read_table(tmp_path / "2.parquet"))
    for name in ends:
        assert np.allclose(written[name], np.where(rectangles, sensors["half_u"], sensors[name].to_numpy()))
    assert same(*(Tracks(file).table(events) for file in files))


def test_a_trapezoid_must_agree_with_itself():
    half_u = barrel.sensors()["half_u"].to_numpy()
    with pytest.raises(ValueError, match="`half_u_at_high_v`: not found"):
        Tracks(barrel.sensors(half_u_at_low_v=half_u))
    with pytest.raises(ValueError, match=r"`half_u`: entry 0 is .*, which is not between"):
        Tracks(barrel.sensors(half_u_at_low_v=2 * half_u, half_u_at_high_v=3 * half_u))


def test_results_are_in_the_unit_of_the_events(tracks):
    events, sensors = tables(tracks)
    cm = Tracks(sensors)(events)
    for found, scale in [
        (Tracks(in_mm(sensors), length_unit="mm")(in_mm(events)), 10),
        (Tracks(recording(in_mm(sensors), length_unit="mm"))(in_mm(events)), 10),
        (Tracks(sensors)(recording(in_mm(events), **{"ferreco.length_unit": "mm"})), 10),
        (Tracks(recording(sensors, length_unit="cm"), length_unit="mm")(in_mm(events)), 10),
        (Tracks(recording(in_mm(sensors), length_unit="mm"))(recording(events, length_unit="cm")), 1),
    ]:
        assert found.attrs["ferreco.length_unit"] == {1: "cm", 10: "mm"}[scale]
        assert found.hits.to_list() == cm.hits.to_list() != [[]] * len(cm)
        assert close(found.pt, cm.pt) and close(found.dz_error, scale * cm.dz_error)
        for name in ("dxy", "dz"):
            assert ak.all(abs(found[name] / scale - cm[name]) <= 0.1 * cm[f"{name}_error"])


def test_units_that_nobody_states_are_checked():
    pixels = barrel.sensors()[: 4 * barrel.AROUND * barrel.ALONG]
    for sensors in (barrel.sensors(), pixels):
        with pytest.raises(ValueError, match=r"looks like mm.*length_unit"):
            Tracks(in_mm(sensors))
    # One sign alone is no proof: here, whole staves.
    Tracks(changed(barrel.sensors(), "half_v", lambda half_v: 9 * half_v))
    with pytest.raises(ValueError, match=r"far from its hit.*length_unit"):
        Tracks(barrel.sensors())(in_mm(EVENTS))
    with pytest.raises(ValueError, match="`length_unit` is given as mm"):
        Tracks(recording(barrel.sensors(), length_unit="cm"), length_unit="mm")(recording(EVENTS, length_unit="cm"))
    with pytest.raises(ValueError, match="and also as `mm`"):
        Tracks(recording(barrel.sensors(), **{"length_unit": "mm", "ferreco.length_unit": "cm"}))


def test_keys_are_in_the_stated_unit_and_never_in_doubt():
    sensors, events = in_mm(barrel.sensors()), in_mm(EVENTS)
    stated = Tracks(sensors, length_unit="mm", beam_spot=[0, 0, 20])
    assert (stated.config["beam_spot"], stated.config["luminous_half_length"]) == ([0, 0, 20], 250)
    assert close(stated(events, tracks=barrel.LISTS).dz, [[-20] * len(event) for event in PT])
    assert Tracks(sensors, **stated.config).config == stated.config
    with pytest.raises(ValueError, match=r"`beam_spot` is a length.*length_unit"):
        Tracks(recording(sensors, length_unit="mm"), beam_spot=[0, 0, 20])
    with pytest.raises(ValueError, match=r"`beam_spot` is a length.*length_unit"):
        Tracks(barrel.sensors(), beam_spot=[0, 0, 20])(recording(events, length_unit="mm"))
    with pytest.raises(ValueError, match="holds the default lengths in cm"):
        Tracks(sensors, **Tracks(barrel.sensors()).config, length_unit="mm")
    recorded = recording(sensors, length_unit="mm", luminous_half_length="300")
    assert Tracks(recorded).config["luminous_half_length"] == 30


def test_files_in_mm_are_made_again_and_not_mixed_with_others(tmp_path):
    sensors = saved(barrel.sensors(), tmp_path / "sensors.parquet")
    mm = saved(recording(in_mm(EVENTS), length_unit="mm"), tmp_path / "mm.parquet")
    first, second = tmp_path / "first.parquet", tmp_path / "second.parquet"
    command("tracks", mm, "-g", sensors, "-o", first)
    command("tracks", mm, "-g", sensors, "-o", second, "--config", first)
    assert pq.read_table(first).equals(pq.read_table(second), check_metadata=True)
    assert ferreco.read(first).attrs["ferreco.length_unit"] == "mm"
    inputs = mm, saved(EVENTS, tmp_path / "cm.parquet")
    refusal = command("tracks", *inputs, "-g", sensors, "-o", tmp_path / "both.parquet", status=1).stderr
    assert "cm.parquet: differs from the first input in its `length_unit`" in refusal


def described_by(config):
    return config["luminous_half_length"], config["fit"]["services_per_cm"], config["fit"]["inner_material_per_cm"]


def test_no_number_of_cms_applies_to_another_tracker(tracks, tmp_path):
    sensors = saved(barrel.sensors(), tmp_path / "sensors.parquet")
    (tmp_path / "printed.toml").write_text(command("tracks", "--print-config").stdout)
    assert described_by(Tracks(sensors).config) == (25, 0, 0)
    assert described_by(Tracks(sensors, config=tmp_path / "printed.toml").config) == (25, 0, 0)
    assert described_by(Tracks(sensors, luminous_half_length=15, fit={"services_per_cm": 5e-4}).config) == (15, 5e-4, 0)
    assert described_by(tracks.algorithm().config) == (15, 5e-4, 3e-3)
    assert "pixel_material" not in tomllib.loads(command("tracks", "-g", sensors, "--print-config").stdout)["fit"]

    def summary(events, sensors):
        return command("tracks", events, "-g", sensors, "-o", tmp_path / "out.parquet", "--force").stderr

    unseeded = summary(saved(EVENTS, tmp_path / "events.parquet"), sensors)
    assert "(assuming no passive_material and a luminous_half_length of 25 cm)" in unseeded
    _, own = tables(tracks)
    records = {key: value for key, value in own.schema.metadata.items() if b"pixel_material" not in key}
    seeded = summary(tracks.events, saved(own.replace_schema_metadata(records), tmp_path / "own.parquet"))
    assert "(assuming CMS's fit.pixel_material)" in seeded


def test_passive_material_scatters_in_any_form(tmp_path):
    def error(material):
        return Tracks(barrel.sensors(), passive_material=material)(EVENTS, tracks=barrel.LISTS).pt_error

    from_file = error(saved(barrel.passive(), tmp_path / "passive.csv"))
    assert ak.sum(from_file > 1.2 * error(None)) == 4
    in_mm = recording(barrel.passive(10), length_unit="mm")
    forms = barrel.passive().drop_columns("shape"), barrel.passive().to_pydict(), in_mm
    for material in (*forms, saved(in_mm, tmp_path / "mm.parquet")):
        assert error(material).to_list() == from_file.to_list()


@pytest.mark.parametrize(
    ("material", "options", "expected"),
    [
        ({"shape": ["disk"] * 4}, {}, "`shape`: entry 0 is disk, which is not the cylinder"),
        ({"r_max": [60.0] * 4}, {}, "`r_max`: entry 0 is 60, which makes neither"),
        ({"material": [0.1]}, {}, "`passive_material` needs lists of one length"),
        (barrel.passive(10).to_pydict(), {}, "3 of its 4 surfaces outside the tracker, which looks like mm"),
        ({}, {"length_unit": "mm"}, "2.00 mm from the beam, which looks like cm"),
    ],
)
def test_wrong_passive_material_is_refused(material, options, expected):
    sensors = recording(barrel.sensors(), length_unit="cm")
    with pytest.raises((ValueError, OSError), match=expected):
        Tracks(sensors, passive_material=barrel.passive().to_pydict() | material, **options)


def test_the_file_of_passive_material_is_recorded_copied_and_spared(tmp_path):
    sensors, events = saved(barrel.sensors(), tmp_path / "sensors.parquet"), saved(EVENTS, tmp_path / "events.parquet")
    file, result = saved(barrel.passive(), tmp_path / "passive.parquet"), tmp_path / "result.parquet"
    algorithm = Tracks(sensors, passive_material=file)
    algorithm.run(events, result)
    assert same(Tracks(sensors, config=result).table(EVENTS), pq.read_table(result))
    for call in (["tracks", events, "-g", sensors], ["geometry", sensors]):
        assert "input" in command(*call, "--config", result, "-o", file, "--force", status=1).stderr
    file.unlink()
    assert same(pickle.loads(pickle.dumps(algorithm)).table(EVENTS), pq.read_table(result))

    Tracks(sensors, passive_material=barrel.passive()).run(events, tmp_path / "whole.parquet")
    assert same(Tracks(sensors, config=tmp_path / "whole.parquet").table(EVENTS), pq.read_table(result))


def test_given_tracks_are_fitted_in_order_from_any_form():
    algorithm = Tracks(barrel.sensors())
    fitted = algorithm(EVENTS, tracks=barrel.LISTS)
    assert fitted.hits.to_list() == barrel.LISTS and close(fitted.pt, PT)
    assert tomllib.loads(fitted.attrs["ferreco.config"])["selection"] == "given"
    labels = [[7 * (hit // 8) for hit in range(8 * len(event))] for event in PT]
    for found in [
        algorithm(EVENTS, tracks=fitted),
        algorithm(EVENTS, tracks=pa.table({"hit_track_label": labels})),
        algorithm(barrel.events(track_hits=barrel.LISTS)),
        algorithm(barrel.events(hit_track_label=labels)),
        Tracks(barrel.sensors(), columns={"track_hits": "own"})(barrel.events(own=barrel.LISTS)),
    ]:
        assert found.to_list() == fitted.to_list()
    one = ak.from_arrow(EVENTS)[0]
    assert algorithm(one, tracks=barrel.LISTS[0][::-1]).to_list() == fitted[0][::-1].to_list()
    assert algorithm(one, tracks={"hit_track_label": np.array([-1] * 16 + [0] * 8)}).pt[0] == fitted.pt[0, 2]
    assert algorithm(one, tracks=[[0, 1]]).pt.to_list() == [0]
    assert len(algorithm(one, tracks=[])) == 0


def test_the_command_fits_a_file_of_tracks_or_the_events_own(tmp_path):
    sensors, out = saved(barrel.sensors(), tmp_path / "sensors.parquet"), tmp_path / "out.parquet"
    first = [event[:1] for event in barrel.LISTS]
    own = saved(barrel.events(track_hits=first), tmp_path / "own.parquet")

    def run(events, *options, status=0):
        return command("tracks", events, "-g", sensors, "-o", out, "--force", *options, status=status).stderr

    assert "2 tracks, 2 given lists of hits" in run(own)
    assert "2 given lists" in run(own, "--config", out.rename(tmp_path / "earlier.parquet"))
    assert "4 tracks, 3 events whose own lists of hits were not used" in run(own, "--selection", "fit")
    events = saved(EVENTS, tmp_path / "events.parquet")
    run(events, "--tracks", saved(pa.table({"hits": first}), tmp_path / "first.parquet"), "--events", "2..")
    assert pq.read_table(out)["hits"].to_pylist() == first[2:]
    bad = saved(pa.table({"hits": [[], [], [[0, 1, 8]]]}), tmp_path / "bad.parquet")
    assert "bad.parquet: event 2: column `hits`: track 0 has hit 8" in run(events, "--tracks", bad, status=1)
    assert "`track_hits`: not found" in run(events, "--selection", "given", status=1)
    assert "whether it gives tracks" in run(events, own, status=1)


def test_seeds_do_not_stand_in_the_way_of_given_tracks(tracks):
    events, _ = tables(tracks)
    other_step = changed(events, "see_algo", lambda algo: algo * 0 + 7)
    with pytest.raises(ValueError, match="seed_algos"):
        tracks.algorithm()(other_step)
    fitted = tracks.algorithm()(other_step, tracks=tracks.expected)
    assert ak.sort(fitted.hits).to_list() == [list(map(sorted, event)) for event in tracks.expected["hits"].to_pylist()]


def test_given_tracks_that_cannot_be_used_are_refused(topo):
    algorithm = Tracks(barrel.sensors())
    with pytest.raises(ValueError, match="`hit_track_label`: has 2 entries"):
        algorithm(barrel.events(hit_track_label=[[0, 0]] * 3))
    with pytest.raises(ValueError, match="gives tracks, and so does `track_hits`"):
        algorithm(barrel.events(hit_track_label=[[0]] * 3, track_hits=barrel.LISTS))
    with pytest.raises(ValueError, match="3 events, but 2 rows"):
        algorithm(EVENTS, tracks=barrel.LISTS[:2])
    with pytest.raises(ValueError, match="only `topo`"):
        algorithm(EVENTS, clusters=barrel.LISTS)
    with pytest.raises(ValueError, match="only `tracks`"):
        topo.algorithm()(topo.arrays(), tracks=barrel.LISTS)
