"""Tables as other programs write them: text, list views, records, and Arrow files that are read in parts."""

import ferreco
import numpy as np
import pyarrow as pa
import pyarrow.feather as feather
import pyarrow.parquet as pq
import pytest
from conftest import same

#: Two events, each with one pair of neighbouring hits.
NAMES = ["event", "energy", "x", "y", "z"]
ROWS = [[0, 6.5, 0, 2000, 0], [0, 3.5, 10, 2000, 0], [1, 2.25, 0, 2000, 50], [1, 1.75, 0, 2000, 60]]
EVENTS = {name: [[row[at] for row in ROWS[:2]], [row[at] for row in ROWS[2:]]] for at, name in enumerate(NAMES) if at}
GEANT4 = "#class tools::wcsv::ntuple\n#title Hits, all\n#separator 44\n#vector_separator 59\n#column int event\n"


def lines(delimiter, rows=ROWS):
    return "".join(delimiter.join(map(str, row)) + "\n" for row in rows)


def run(path, **options):
    topo = ferreco.Topo(energy_unit="GeV", hits={"noise": 0.01, "distance_mm": 17} | options.pop("hits", {}), **options)
    topo.run(path, path.with_name("out.parquet"), force=True)
    return pq.read_table(path.with_name("out.parquet"))


TEXTS = {
    "aligned": "Hits of run 7\n  event  energy\tx y z\n# event 0 of 2 follows\n" + lines("   "),
    "a title of five words": "# hits of the test beam\n# event energy x y z\n" + lines(" "),
    "a comma after the names": "name,event,energy,x,y,z,\n" + lines(",", [[f"#A{row[1]}", *row] for row in ROWS]),
    "geant4": GEANT4 + "".join(f"#column double {name}\n" for name in NAMES[1:]) + lines(","),
    "geant4 vectors": GEANT4
    + "".join(f"#column vector<double> {name}\n" for name in NAMES[1:])
    + "0,6.5;3.5,0;10,2000;2000,0;0\n1,2.25;1.75,0;0,2000;2000,50;60\n",
    "names with #": lines(
        ",", [["name", *NAMES]] + [[n, *row] for n, row in zip(["A1", "#2", "#", "# 4"], ROWS, strict=True)]
    ),
    "comments": lines(
        ",", [NAMES, ["# a note", "", "", "", ""], *ROWS[:2], ["# event", *NAMES[1:]], ["#end"], *ROWS[2:]]
    ),
    "semicolons": lines(";", [NAMES, *ROWS]).replace("6.5", "6.500").replace(".", ","),
}


@pytest.mark.parametrize("layout", TEXTS)
def test_text_tables_keep_every_hit(tmp_path, layout):
    (tmp_path / "hits.txt").write_text(TEXTS[layout])
    assert run(tmp_path / "hits.txt")["e"].to_pylist() == [[10], [4]]


def test_a_geant4_event_without_hits_keeps_its_row(tmp_path):
    header = GEANT4.replace("#column int event\n", "") + "".join(f"#column double[] {name}\n" for name in NAMES[1:])
    (tmp_path / "hits.csv").write_text(header + "5,0,2000,0\n,,,\n7,0,2000,0\n")
    assert run(tmp_path / "hits.csv")["e"].to_pylist() == [[5], [], [7]]


def test_numpys_default_text(tmp_path):
    np.savetxt(tmp_path / "hits.txt", ROWS, header=" ".join(NAMES))
    assert run(tmp_path / "hits.txt")["e"].to_pylist() == [[10], [4]]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (lines(",", [NAMES, *ROWS[:3], ["#1", 1.75, 0, 2000, 60]]), "line 5 starts with `#`, but holds a row"),
        (
            lines(";", [NAMES, [0, 7, 0, "3.500", 0]]),
            "line 2 has `3.500`, which could be a decimal or have a thousands",
        ),
        (lines("\t", [NAMES, [0, 7, 0, "3,500", 0]]), "line 2 has `3,500`, which could be"),
        (lines(",", [NAMES, ["#N/A"] * 5]), "line 2 has `#N/A`"),
    ],
)
def test_text_with_two_readings_is_refused(tmp_path, text, message):
    (tmp_path / "hits.csv").write_text(text)
    with pytest.raises(ValueError, match=message):
        run(tmp_path / "hits.csv")


@pytest.mark.parametrize("view", [pa.list_view, pa.large_list_view])
def test_list_views_in_any_order(tmp_path, view):
    table = pa.table({name: pa.array(rows, view(pa.float32())).take([1, 0, 1]) for name, rows in EVENTS.items()})
    feather.write_feather(table, tmp_path / "hits.arrow", "uncompressed")
    assert run(tmp_path / "hits.arrow")["e"].to_pylist() == [[4], [10], [4]]


def test_a_header_of_records_gives_the_events_their_numbers(tmp_path):
    one, path = {"eventNumber": 42, "runNumber": 7}, tmp_path / "hits.parquet"
    pq.write_table(pa.table(EVENTS | {"EventHeader": [[one], []]}), path)
    assert run(path).select(["run", "event_number"]).to_pydict() == {"run": [7, None], "event_number": [42, None]}

    pq.write_table(pa.table(EVENTS | {"EventHeader": [[one, one], [one]]}), path)
    with pytest.raises(ValueError, match=r"event 0: column `EventHeader\.runNumber`: has 2 entries"):
        run(path)
    assert run(path, skip_bad_events=True)["e"].to_pylist() == [[], [4]]


def test_any_rows_of_one_large_arrow_batch(tracks, tmp_path):
    """Columns of every kind that are not read stand before those that are."""
    events = pa.concat_tables([pq.read_table(tracks.events)] * 4).combine_chunks()
    words = [f"a word of more than twelve letters, {row}" for row in range(len(events))]
    unread = {
        "views": pa.array(words, pa.string_view()),
        "dictionary": pa.array(words).dictionary_encode(),
        "nothing": pa.nulls(len(events)),
        "records": [{"flag": True, "words": [word]} for word in words],
        "run": [None if row % 3 else row for row in range(len(events))],
    }
    table = pa.table(unread | {name: events[name] for name in events.column_names})
    feather.write_feather(table, tmp_path / "events.arrow", "uncompressed")
    tracks.algorithm().run(tmp_path / "events.arrow", tmp_path / "out.arrow", events=range(13, 18))
    result, expected = feather.read_table(tmp_path / "out.arrow"), tracks.expected.drop_columns("event")
    assert same(result.select(expected.column_names), expected[1:])
    assert result["run"].to_pylist() == [None, None, 15, None, None]


@pytest.mark.parametrize("hits", [2, 200])
def test_a_parquet_page_that_fails_its_checksum_is_refused(tmp_path, hits):
    path, marked = tmp_path / "hits.parquet", np.float32(6.54321)
    columns = {"energy": [marked] + [1] * (hits - 1), "x": 10 * np.arange(hits), "y": [2000] * hits, "z": [0] * hits}
    table = pa.table({name: [np.array(values, "f4")] for name, values in columns.items()})
    pq.write_table(table, path, compression="none", write_statistics=False, write_page_checksum=True)
    run(path)
    path.write_bytes(path.read_bytes().replace(marked.tobytes(), np.float32(9).tobytes()))
    with pytest.raises((OSError, ValueError), match="damaged"):
        run(path)
