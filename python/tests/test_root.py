import json
import os

import awkward as ak
import ferreco
import numpy as np
import pyarrow.parquet as pq
import pytest
import shower
import uproot
import xxhash
from conftest import command, same
from ferreco import _root


def write(path, tables, *, ttree):
    with uproot.recreate(path) as file:
        for name, events in tables.items():
            events = ak.to_packed(events)
            if ttree:
                file.mktree(name, {field: events[field].type.content for field in events.fields})
            else:
                file.mkrntuple(name, events.layout.form)
            for part in (events[:4], events[4:]):
                if len(part):
                    file[name].extend(
                        dict(zip(part.fields, ak.unzip(ak.to_packed(part)), strict=True))
                        if ttree
                        else ak.to_packed(part)
                    )
    return path


@pytest.mark.parametrize(("kind", "ttree"), [("topo", True), ("pf", True), ("pf", False), ("tracks", False)])
def test_a_root_input_gives_the_same_result(samples, tmp_path, kind, ttree):
    sample = samples[kind]
    events = write(tmp_path / "events.root", {"folder/tree" if ttree else "events": sample.arrays()}, ttree=ttree)
    sample.run(events, output=tmp_path / "out.parquet")
    assert same(pq.read_table(tmp_path / "out.parquet"), sample.expected)


def test_one_of_several_trees_must_be_named(pf, tmp_path):
    file = write(tmp_path / "two.root", {"a/all": pf.arrays(), "few": pf.arrays()[:2]}, ttree=True)
    assert "a/all, few; say which to read" in pf.run(file, output=tmp_path / "out.parquet", status=1).stderr
    assert "none is called `b`" in pf.run(f"{file}:b", output=tmp_path / "out.parquet", status=1).stderr
    pf.run(f"{file}:a/all", output=tmp_path / "out.parquet", more=["--events", "3..5"])
    assert same(pq.read_table(tmp_path / "out.parquet"), pf.expected[3:5])
    assert "is an input" in pf.run(f"{file}:few", output=file, more=["--force"], status=1).stderr


@pytest.mark.parametrize("ttree", [False, True])
def test_a_root_output_holds_the_whole_result(sample, tmp_path, ttree):
    output = tmp_path / "out.root"
    sample.run(sample.events, output=output, more=["--ttree"] if ttree else [])
    with uproot.open(output) as file:
        assert file.classnames(cycle=False)["events"] == ("TTree" if ttree else "ROOT::RNTuple")
        assert file["events"]["eta"].array().to_list() == sample.expected["eta"].to_pylist()
    assert ferreco.read(output).to_list() == ferreco.read(sample.folder / "result.parquet").to_list()
    assert type(sample.algorithm())(sample.geometry, config=output).config == sample.algorithm().config


def test_tracks_are_scored_from_root_files(tracks, tmp_path):
    events = write(tmp_path / "events.root", {"tree": tracks.arrays()}, ttree=False)
    tracks.run(events, output=tmp_path / "tracks.root")
    figures = json.loads(command("score", events, tmp_path / "tracks.root", "--json").stdout)
    assert figures == ferreco.score(tracks.events, tracks.expected)


def test_damaged_root_files_are_named(pf, tmp_path):
    whole = write(tmp_path / "whole.root", {"tree": pf.arrays()}, ttree=True).read_bytes()
    for content in (b"", b"not ROOT at all" * 99, whole[: len(whole) // 2]):
        (tmp_path / "bad.root").write_bytes(content)
        assert "bad.root: " in pf.run(tmp_path / "bad.root", output=tmp_path / "out.parquet", status=1).stderr
        assert not (tmp_path / "out.parquet").exists()


def test_edm4hep_hits_with_fccs_maps(tmp_path):
    ids = np.array([2**60, 2**60 + 5, 7], "u8")
    with uproot.recreate(tmp_path / "maps.root") as file:
        links = ak.unflatten(ids[[1, 0]], [1, 1, 0])
        file.mktree("neighbours", {"cellId": "u8", "neighbours": "var * uint64"}).extend(
            {"cellId": ids, "neighbours": links}
        )
        noise = {"cellId": ids[::-1], "noiseLevel": np.full(3, 0.1), "noiseOffset": np.array([2.9, 0, 0])}
        file.mktree("noisyCells", {name: values.dtype for name, values in noise.items()}).extend(noise)
    hits = {
        "cellID": ids,
        "energy": [5.0, 1.0, 3.0],
        "position.x": [0.0, 10, 500],
        "position.y": [900.0] * 3,
        "position.z": [0.0] * 3,
    }
    events = ak.Array({f"Ecal.{name}": ak.unflatten(np.array(values), [3]) for name, values in hits.items()})
    write(tmp_path / "reco.root", {"events": events}, ttree=True)
    maps = ["-g", "maps.root:neighbours", "--join", "maps.root:noisyCells", "--energy-unit", "GeV"]
    command("topo", "reco.root", "--collections", "Ecal", *maps, "-o", "out.parquet", cwd=tmp_path)
    assert pq.read_table(tmp_path / "out.parquet")["cells"].to_pylist() == [[[0, 1]]]


def test_layers_come_from_the_encoding_that_podio_stores(tmp_path):
    hits = {"cellID": np.array([3 << 4 | 1, 4 << 4 | 1], "u8"), "energy": [5.0, 1.0], "position.z": [2000.0, 2005.0]}
    hits |= {"position.x": [0.0, 0.0], "position.y": [0.0, 0.0]}
    events = ak.Array({f"Ecal.{name}": ak.unflatten(np.array(values), [2]) for name, values in hits.items()})
    write(tmp_path / "reco.root", {"events": events}, ttree=True)
    with uproot.update(tmp_path / "reco.root") as file:
        frame = {"GPStringKeys": [["other", "Ecal__CellIDEncoding"]], "GPStringValues": [[[], ["system:4,layer:4"]]]}
        file.mkrntuple("metadata", ak.Array(frame))
    settings = {"energy_unit": "GeV", "hits": {"collections": ["Ecal"], "noise": 0.1, "distance_mm": 15}}
    ferreco.Topo(None, **settings).run(tmp_path / "reco.root", tmp_path / "stored.parquet")
    assert pq.read_table(tmp_path / "stored.parquet")["samplings"].to_pylist() == [[[3, 4]]]
    settings["hits"]["encodings"] = {"Ecal": "layer:4"}
    ferreco.Topo(None, **settings).run(tmp_path / "reco.root", tmp_path / "stated.parquet")
    assert pq.read_table(tmp_path / "stated.parquet")["samplings"].to_pylist() == [[[1]]]


def test_podios_events_are_read_by_default(pf, tmp_path):
    file = write(tmp_path / "reco.root", {"podio_metadata": pf.arrays()[:1], "events": pf.arrays()}, ttree=True)
    assert pf.algorithm().run(file, tmp_path / "out.parquet")["events"] == 6


def test_a_url_may_have_a_token_which_no_error_shows(pf, tmp_path, served):
    write(tmp_path / "reco.root", {"all": pf.arrays(), "few": pf.arrays()[:2]}, ttree=True)
    pf.run(f"{served}/reco.root?authz=SECRET:all", output=tmp_path / "out.parquet")
    assert same(pq.read_table(tmp_path / "out.parquet"), pf.expected)
    for name in ("none.root?authz=SECRET:all", "reco.root?authz=SECRET:none", "reco.root?authz=SECRET"):
        error = pf.run(f"{served}/{name}", output=tmp_path / "other.parquet", status=1).stderr
        assert f"{served}/{name[:9]}: " in error
        assert "SECRET" not in error


def test_each_page_has_the_checksum_that_hadd_needs(tracks, tmp_path):
    tracks.algorithm().run(tracks.events, tmp_path / "out.root")
    content = (tmp_path / "out.root").read_bytes()
    with uproot.open(tmp_path / "out.root") as file:
        pages = [page for cluster in file["events"].page_link_list for column in cluster for page in column.pages]
    assert len(pages) > 20
    for page in pages:
        start, end = page.locator.offset, page.locator.offset + page.locator.num_bytes
        assert page.has_checksum
        assert int.from_bytes(content[end : end + 8], "little") == xxhash.xxh3_64_intdigest(content[start:end])


def test_a_merged_file_records_what_its_parts_agree_on(pf, tmp_path):
    """`hadd` keeps each part's metadata, as another cycle of the same name."""
    output = tmp_path / "out.root"
    pf.algorithm().run(pf.events, output)
    with uproot.update(output) as file:
        metadata = json.loads(file["events_metadata"])
        file["events_metadata"] = json.dumps(metadata | {"ferreco.config": "max_passes = 2"})
    assert ferreco.read(output).attrs["ferreco.energy_unit"] == "GeV"
    assert "ferreco.config" not in ferreco.read(output).attrs
    with uproot.update(output) as file:
        file["events_metadata"] = json.dumps(metadata | {"ferreco.energy_unit": "MeV"})
    with pytest.raises(ValueError, match="merged from results in GeV and in MeV"):
        ferreco.read(output)


@pytest.mark.parametrize("ttree", [False, True])
def test_no_block_is_unpacked_twice(tmp_path, monkeypatch, ttree):
    """Each block holds more events than a step would."""
    events = ak.Array({"energy": ak.unflatten(np.tile(shower.ENERGY, 9000), np.full(9000, 3))})
    with uproot.recreate(tmp_path / "events.root") as file:
        table = file.mktree("t", {"energy": "var * float64"}) if ttree else file.mkrntuple("t", events.layout.form)
        for _ in range(2):
            table.extend({"energy": events.energy})
    unpacked, array = [], _root.Reader._array
    monkeypatch.setattr(_root.Reader, "_array", lambda *given: unpacked.append(given[2:]) or array(*given))
    topo = ferreco.Topo(shower.cells(noise=[0.1] * 3), preset="generic", energy_unit="GeV", threads=1)
    assert topo.run(tmp_path / "events.root", tmp_path / "out.arrow")["clusters"] == 36000
    assert [rows for rows in unpacked if rows != (0, 1)] == [(0, 9000), (9000, 18000)]


@pytest.mark.parametrize("ttree", [False, True])
def test_a_file_that_is_cut_during_a_run_is_an_error(pf, tmp_path, monkeypatch, ttree):
    file = write(tmp_path / "events.root", {"events": pf.arrays()}, ttree=ttree)
    array = _root.Reader._array

    def cut_first(reader, name, start, stop):
        if stop > 4:
            os.truncate(file, 600)
        return array(reader, name, start, stop)

    monkeypatch.setattr(_root.Reader, "_array", cut_first)
    with pytest.raises((OSError, ValueError), match=r"events\.root: "):
        pf.algorithm().run(file, tmp_path / "out.parquet")
    assert list(tmp_path.iterdir()) == [file]
