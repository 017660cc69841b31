"""What a result carries, in both directions, and the words of errors."""

from pathlib import Path

import awkward as ak
import ferreco
import numpy as np
import pandas
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import shower
from ferreco._results import result_table


def test_truncation_is_carried_and_warned_of(tracks, tmp_path):
    algorithm, events = tracks.algorithm(limits={"md_per_module": 1}), tracks.arrays()

    def warned(call):
        with pytest.warns(RuntimeWarning, match=r"[1-6] of [16] events were truncated") as seen:
            result = call()
        assert [warning.filename for warning in seen] == [__file__]
        return result

    flags = warned(lambda: algorithm.table(events))["truncated"].to_pylist()
    warned(lambda: algorithm.run(tracks.events, tmp_path / "out.parquet"))
    for found in (warned(lambda: algorithm(events)), warned(lambda: ferreco.read(tmp_path / "out.parquet"))):
        assert found.attrs["truncated"] == ak.any(found.truncated, axis=1).to_list() == flags
        assert (found.attrs["ferreco.energy_unit"], found.attrs["ferreco.length_unit"]) == ("GeV", "cm")
    assert warned(lambda: algorithm(events[flags.index(True)])).attrs["truncated"] is True


@pytest.mark.filterwarnings("error")
def test_a_whole_result_gives_no_warning(tracks):
    assert tracks.algorithm(skip_bad_events=True)(tracks.arrays()).attrs["truncated"] == [False] * 6


def test_a_skipped_event_keeps_its_reason_and_is_not_scored(tracks):
    events = tracks.arrays()
    spoilt = ak.with_field(events, events.ph2_x * np.array([1, np.nan, 1, 1, 1, 1], "f4"), "ph2_x")
    with pytest.warns(RuntimeWarning, match="1 of 6 events were skipped"):
        found = tracks.algorithm(skip_bad_events=True)(spoilt)
    assert [bool(reason) for reason in found.attrs["skip_reason"]] == [False, True, False, False, False, False]
    good = [0, 2, 3, 4, 5]
    expected = ferreco.score(events[good], found[good])["efficiency"]
    assert ferreco.score(events, found)["efficiency"] == expected
    assert ferreco.score(events, found[found.pt > 0])["efficiency"] == expected
    with pytest.raises(ValueError, match="not known which of them were skipped"):
        ferreco.score(events[1:], found[1:])


def test_a_result_that_is_passed_back_brings_its_records():
    topo = ferreco.Topo(shower.cells(noise=[0.1] * 3), preset="generic", energy_unit="GeV")
    found = topo(shower.EVENTS.append_column("event", pa.array([5, 6, 7, 8])))
    columns, metadata = result_table(found)
    assert columns["event_number"].to_pylist() == [5, 6, 7, 8]
    assert metadata == {
        key.decode(): value.decode() for key, value in topo.table(shower.EVENTS).schema.metadata.items()
    }
    for chosen, numbers in [(found[::-1], [8, 7, 6, 5]), (found[2], [7]), (found[found.e > 9], [None] * 4)]:
        assert result_table(chosen)[0]["event_number"].to_pylist() == numbers
        assert result_table(chosen)[1] == metadata


def test_chosen_clusters_still_belong_to_their_events():
    topo = ferreco.Topo(shower.cells(noise=[0.1] * 3), preset="generic", energy_unit="GeV")
    events = shower.EVENTS.append_column("event", pa.array([5, 6, 7, None]))
    found, backwards = topo(events), events.take([3, 2, 1, 0])
    assert found.event_number.to_list() == [[5, 5], [6, 6], [7, 7], [None, None]]
    assert topo(backwards, clusters=found[found.e > 4][::-1]).e.to_list() == [[6]] * 4
    for given, clusters in [(events, found[::-1]), (backwards, found[found.e > 4])]:
        with pytest.raises(ValueError, match="of other events"):
            topo(given, clusters=clusters)


def test_a_recorded_unit_comes_with_a_table(pf):
    frame = pandas.read_parquet(pf.geometry)
    frame.attrs["ferreco.energy_unit"] = "GeV"
    for cells in (pq.read_table(pf.geometry), ak.from_parquet(pf.geometry), frame):
        assert ferreco.Pf(cells, preset="generic").config["energy_unit"] == "GeV"
        with pytest.raises(ValueError, match="records GeV"):
            ferreco.Pf(cells, preset="generic", energy_unit="MeV")


def test_writing_to_a_result_changes_nothing_else(topo, tmp_path):
    topo.algorithm().run(topo.events, tmp_path / "out.arrow")
    found, other = ferreco.read(tmp_path / "out.arrow"), ferreco.read(tmp_path / "out.arrow")
    energies = ak.to_numpy(found.e[0])
    energies *= 2
    assert found.e[0].to_list() == (other.e[0] * 2).to_list()
    assert other.e.to_list() == ferreco.read(tmp_path / "out.arrow").e.to_list() == topo.expected["e"].to_pylist()


def test_hits_may_be_records_in_any_form():
    hits, events = shower.HITS, shower.HITS[np.newaxis]
    flat = ak.zip({"energy": hits.energy, **shower.POSITION})
    plain = ferreco.Topo(**shower.WITHOUT_CELLS)
    for one in (hits, flat, {"hits": flat.to_numpy()}, {"energy": shower.ENERGY, "position": shower.POSITION}):
        assert plain(one).e.to_list() == [6, 3]
    for many in (events, flat[np.newaxis], pa.table({name: events[name].to_list() for name in events.fields})):
        assert plain(many).e.to_list() == [[6, 3]]

    podio = ferreco.Topo(energy_unit="GeV", hits=shower.WITHOUT_CELLS["hits"] | {"collections": ["Ecal"]})
    split = ak.zip({f"Ecal.{name}": flat[name][np.newaxis] for name in flat.fields})
    for ecal in (events, split):
        whole = ak.zip({"Ecal": ecal, "EventHeader": [[{"eventNumber": 42}]]}, depth_limit=1)
        for given in (whole, whole[0], {name: whole[0][name] for name in whole.fields}, whole[0].to_list()):
            assert podio.table(given).select(["event_number", "e"]).to_pylist() == [{"event_number": 42, "e": [6, 3]}]


@pytest.mark.parametrize(("name", "numbers"), [("evt", [1, 1, 2]), ("trigger", [1.0, 1.0, 2.0])])
def test_hits_of_several_events_are_not_taken_for_one(name, numbers):
    hits, topo = ak.with_field(shower.HITS, numbers, name), ferreco.Topo(**shower.WITHOUT_CELLS)
    with pytest.raises(ValueError, match=f"the field `{name}` is not read"):
        topo(hits)
    assert ferreco.Topo(**shower.WITHOUT_CELLS, columns={"event": name})(hits).e.to_list() == [[6], [3]]
    assert topo(hits[np.newaxis]).e.to_list() == [[6, 3]]
    for harmless in ([7, 7, 7], [0.5, 1.0, 2.0]):
        assert topo(ak.with_field(hits, harmless, name)).e.to_list() == [6, 3]


def test_a_wrong_collection_lists_those_that_there_are():
    topo = ferreco.Topo(energy_unit="GeV", hits=shower.WITHOUT_CELLS["hits"] | {"collections": ["Ecl"]})
    table = pa.table({"nEcal.energy": [3], "Ecal.energy": [shower.ENERGY], "Hcal.energy": [shower.ENERGY]})
    for events in (table, ak.from_arrow(table)):
        with pytest.raises(ValueError, match=r"the collections of hits are Ecal, Hcal$"):
            topo(events)


def test_errors_name_keywords(tracks):
    with pytest.raises(ValueError, match=r"give geometry=GEOMETRY"):
        ferreco.Tracks()
    with pytest.raises(ValueError, match=r'give columns=\{"ph2_x": THAT_NAME\}'):
        tracks.algorithm()(pq.read_table(tracks.events).drop_columns("ph2_x"))
    with pytest.raises(FileExistsError, match="give force=True"):
        tracks.algorithm().run(tracks.events, tracks.folder / "result.parquet")


def test_score_takes_other_names(tracks):
    events = pq.read_table(tracks.events)
    renamed = events.rename_columns({"sim_pt": "true_pt"})
    assert ferreco.score(renamed, tracks.expected, columns={"sim_pt": "true_pt"}) == ferreco.score(
        events, tracks.expected
    )
    with pytest.raises(ValueError, match="has no column `true_pt`"):
        ferreco.score(events, tracks.expected, columns={"sim_pt": "true_pt"})


def test_topo_can_start_from_the_clusters_of_pf():
    cells, options = shower.cells(noise=[0.1] * 3), {"preset": "generic", "energy_unit": "GeV"}
    given = ferreco.Pf(cells, **options)(shower.EVENTS)
    found = ferreco.Topo(cells, split=False, **options)(shower.EVENTS, clusters=given)
    assert sorted(found.e[0].to_list()) == [3, 6]
    assert ak.almost_equal(found.pt, found.et)


def test_another_programs_tracks_are_scored_in_memory():
    particle = {"sim_pt": [2.0], "sim_eta": [0.0], "sim_q": [1], "sim_vx": [20.0], "sim_vy": [0.0], "sim_vz": [0.0]}
    hits = {"hit_x": np.arange(1.0, 9.0), "hit_y": np.zeros(8), "hit_z": np.zeros(8)}
    events = ak.Array([particle | hits | {"hit_simTrkIdx": [0] * 7 + [-1], "hit_weight": [1.0] * 7 + [0.0]}])
    tracks = ak.Array([{"hits": [[0, 1, 2, 3, 7]], "pt": [2.0], "eta": [0.0]}])
    in_mm = ferreco.score(events, tracks, length_unit="mm")
    assert (in_mm["efficiency"]["n"], in_mm["hit_efficiency"]["n"], in_mm["trackml_score"]) == (1, 4, 0.57143)
    assert ferreco.score(ak.Array(events, attrs={"length_unit": "mm"}), tracks) == in_mm
    assert ferreco.score(events, tracks)["displaced_efficiency"]["n"] == 1


def test_trackml_files_are_scored_by_name(tmp_path):
    files = sorted(Path(__file__).parent.glob("data/layouts/train/*-hits.csv"))
    events = ferreco.read_events(files, truth=True)
    owners = events.hit_simTrkIdx.to_list()
    hits = [[np.flatnonzero(np.equal(each, particle)).tolist() for particle in set(each) - {-1}] for each in owners]
    pq.write_table(pa.table({"hits": hits}), tmp_path / "true.parquet")
    figures = ferreco.score(files, tmp_path / "true.parquet", field_tesla=2)
    assert (figures["events"], figures["trackml_score"], figures["fake_rate"]["n"]) == (2, 1.0, 0)
    assert figures == ferreco.score(files, pa.table({"hits": hits}), field_tesla=2)
    assert figures == ferreco.score(events, tmp_path / "true.parquet", field_tesla=2)
