"""Maps of the field, and the checks of the beam spot and of the pixel detector that a run assumes."""

import re
import tomllib

import awkward as ak
import barrel
import numpy as np
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet as pq
import pytest
from conftest import ROOT, command, same
from ferreco import Tracks

CMS = ROOT / "crates/ferreco-cli/tests/pinned/data/tracks"
EVENTS = barrel.events(track_hits=barrel.LISTS)
SENSORS = barrel.sensors().replace_schema_metadata()


def solenoid(tesla=2.0, fall=0.1, scale=1, z_min=-50):
    """A field that has fallen by this share at z = 50 cm."""
    r, z = (grid.ravel() for grid in np.meshgrid(np.arange(0.0, 71, 10), np.arange(z_min, 51.0, 10)))
    br, bz = tesla * fall * r * z / 50**2, tesla * (1 - fall * (z / 50) ** 2)
    return pa.table({"r": scale * r, "z": scale * z, "br": br, "bz": bz})


def fitted_pt(sensors=SENSORS, **options):
    return ak.flatten(Tracks(sensors, **options)(EVENTS).pt).to_numpy()


def test_a_map_in_any_form_gives_its_field(tmp_path):
    assert fitted_pt(field_map=solenoid(3, fall=0)) == pytest.approx([3, 7.5, 15, 4.5], rel=5e-3)
    pyarrow.csv.write_csv(solenoid(), tmp_path / "field.csv")
    expected = fitted_pt(field_map=tmp_path / "field.csv")
    assert 0.9 < expected[2] / fitted_pt(field_tesla=2)[2] < 0.99
    in_mm = solenoid(scale=10).replace_schema_metadata({"length_unit": "mm"})
    for form in (solenoid(), solenoid().to_pydict(), in_mm):
        assert fitted_pt(field_map=form) == pytest.approx(expected, rel=1e-6)
    pyarrow.csv.write_csv(solenoid().rename_columns({"br": "b_r"}), tmp_path / "renamed.csv")
    assert np.array_equal(fitted_pt(field_map=tmp_path / "renamed.csv", columns={"br": "b_r"}), expected)
    with pytest.raises(ValueError, match="no column `b_r` to read as `br`"):
        fitted_pt(field_map=tmp_path / "field.csv", columns={"br": "b_r"})

    pq.write_table(SENSORS, tmp_path / "sensors.parquet")
    renamed = ["--set", "field_map=renamed.csv", "--column", "br=b_r"]
    command("geometry", "sensors.parquet", *renamed, "-o", "recorded.parquet", cwd=tmp_path)
    assert fitted_pt(tmp_path / "recorded.parquet") == pytest.approx(expected, rel=1e-6)


@pytest.mark.parametrize(
    ("field", "options", "expected"),
    [
        (solenoid(), {"field_tesla": 2}, "gives both"),
        (solenoid(z_min=0), {}, "add the other half"),
        (solenoid(scale=0.5), {}, "has r from 0 to 35 and z from -25 to 25 cm, but the tracker has r from 0 to 66"),
        (solenoid(scale=10), {}, "looks like mm"),
        (solenoid(), {"length_unit": "mm"}, "looks like cm"),
        (solenoid(20), {}, "kilogauss"),
        (solenoid(0), {}, "`bz` of 0 at the origin"),
        (solenoid().set_column(2, "br", pa.array(abs(solenoid()["br"].to_numpy()))), {}, "`br` at negative z"),
        (solenoid().slice(1), {}, "a row for every pair"),
    ],
)
def test_a_wrong_map_is_refused(field, options, expected):
    with pytest.raises((ValueError, OSError), match=expected):
        Tracks(SENSORS.replace_schema_metadata({"length_unit": "cm"}), field_map=field, **options)


def test_the_field_of_cms_is_the_default_and_each_field_is_made_again(tmp_path):
    events, sensors = pq.read_table(CMS / "busy.parquet"), CMS / "sensors.parquet"

    def run(name, events, *options):
        pq.write_table(events, tmp_path / "events.parquet")
        command("tracks", tmp_path / "events.parquet", "-g", sensors, *options, "-o", tmp_path / name)
        result = pq.read_table(tmp_path / name)
        config = tomllib.loads(result.schema.metadata[b"ferreco.config"].decode())
        return result, {key: value for key, value in config.items() if key.startswith("field")}

    default, field = run("default.parquet", events)
    assert field == {"field_map": "cms"}
    assert same(run("again.parquet", events, "--config", tmp_path / "default.parquet")[0], default)
    uniform, field = run("uniform.parquet", events, "--set", "field_tesla=3.8")
    assert field == {"field_tesla": 3.8} and not same(uniform, default)
    recorded, field = run("recorded.parquet", events.replace_schema_metadata({"field_tesla": "3.8"}))
    assert field == {"field_tesla": 3.8} and same(recorded, uniform)
    changed = run("changed.parquet", events, "--config", tmp_path / "default.parquet", "--set", "field_tesla=3.8")
    assert same(changed[0], uniform)
    with pytest.raises(ValueError, match="gives both"):
        Tracks(sensors, config=tmp_path / "default.parquet", field_tesla=3.8, field_map="cms")


def shown_beam_spot(algorithm, events):
    with pytest.raises(ValueError, match="`beam_spot` was taken to be the origin") as refusal:
        algorithm(events)
    return [float(part) for part in re.search(r"about \((.*?)\)", str(refusal.value))[1].split(",")]


@pytest.mark.parametrize("spot", [(0.1, 0, 0), (-0.012, 0.012, 0), (0, 0, 0.5), (0.05, -0.3, -1)])
def test_seeds_show_a_beam_spot_that_is_not_given(tracks, spot):
    events = tracks.arrays()
    for axis, shift in zip("xyz", spot, strict=True):
        for name in (f"pix_{axis}", f"see_stateTrajGlb{axis.upper()}"):
            events[name] = events[name] + shift
    assert shown_beam_spot(tracks.algorithm(), events) == pytest.approx(spot, abs=2e-3)
    assert ak.all(ak.num(tracks.algorithm(beam_spot=list(spot))(events)) > 0)


def test_tracks_from_hits_show_it_too(tmp_path):
    command("simulate", "tracks", "--pixels", "-o", tmp_path, "--count", 1, "--pileup", 5)
    events, sensors = ak.from_parquet(tmp_path / "events.parquet"), pq.read_table(tmp_path / "sensors.parquet")
    events["hit_y"] = events.hit_y + 0.1
    sensors = sensors.set_column(sensors.column_names.index("y"), "y", pa.array(sensors["y"].to_numpy() + 0.1))
    assert shown_beam_spot(Tracks(sensors), events) == pytest.approx([0, 0.1, 0], abs=5e-3)
    assert np.median(abs(Tracks(sensors, beam_spot=[0, 0.1, 0])(events).dxy[0].to_numpy())) < 0.01
    assert len(Tracks(sensors, beam_size=[0.05, 0.05, 4])(events)[0]) > 30


def test_many_bad_seeds_of_one_particle_say_nothing_of_the_pixel_detector(tracks):
    events = tracks.arrays()[:1]
    seed = events.see_hitIdx[0].to_list().index(next(hits for hits in events.see_hitIdx[0].to_list() if len(hits) == 4))
    for name in [name for name in events.fields if name.startswith("see_")]:
        events[name] = events[name][:, [seed] * 40]
    is_second = ak.local_index(events.pix_z) == events.see_hitIdx[0, 0, 1]
    events["pix_z"] = events.pix_z + 0.2 * is_second
    algorithm = Tracks(pq.read_table(tracks.geometry).replace_schema_metadata(), field_tesla=3.8)
    assert algorithm.table(events)["n_tc"][0].as_py() > 0
