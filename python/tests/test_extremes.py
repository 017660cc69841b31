"""Events of the kinds that have stopped other programs. The command, Python and C must agree on each."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
import pytest
import tomli_w
from conftest import CLASSES, command, same

GENERIC = {"preset": "generic", "energy_unit": "GeV"}


@pytest.fixture
def check_command(tmp_path):
    def check(kind, geometry, options, events, expected):
        source, config, output = (tmp_path / name for name in ("events.parquet", "config.toml", "out.parquet"))
        pq.write_table(events, source)
        config.write_text(tomli_w.dumps(options))
        call = [kind, source, "-g", geometry, "-o", output, "--force", "--config", config]
        if isinstance(expected, str):
            assert expected in command(*call, status=1).stderr
        else:
            command(*call)
            assert same(pq.read_table(output), expected)

    return check


@pytest.fixture
def check_c():
    # The import skips the test where the C library is not installed.
    from c_interface import CError, Workspace, as_c_gives

    def check(kind, geometry, options, events, expected):
        workspace = Workspace(kind, geometry, tomli_w.dumps(options))
        if isinstance(expected, str):
            with pytest.raises(CError) as caught:
                workspace(events, 0)
            assert caught.value.args == (1, expected)
        else:
            assert workspace(events, 0) == as_c_gives(expected, 0)

    return check


@pytest.fixture(params=["command", "c"])
def everywhere(request):
    """Reconstructs one event in Python and one other interface, and gives its result or the message that refuses it."""
    check = request.getfixturevalue(f"check_{request.param}")

    def run(kind, geometry, event, **options):
        lists = {name: pa.ListArray.from_arrays([0, len(values)], values) for name, values in event.items()}
        events, algorithm = pa.table(lists), CLASSES[kind](geometry, **options)
        try:
            result = algorithm.table(events)
        except ValueError as error:
            check(kind, geometry, options, events, str(error))
            return str(error)
        check(kind, geometry, options, events, result)
        for name in result.column_names:
            values = (
                pc.list_flatten(result[name], recursive=True) if pa.types.is_list(result[name].type) else result[name]
            )
            assert not (pa.types.is_floating(values.type) and pc.any(pc.is_nan(values)).as_py()), name
        return result.to_pylist()[0]

    return run


def grid(path, columns, rows):
    """A flat wall of cells, each linked to the eight round it."""
    column, row = np.divmod(np.arange(columns * rows), rows)
    steps = [(a, b) for a in (-1, 0, 1) for b in (-1, 0, 1) if a or b]
    inside = np.array(
        [(column + a >= 0) & (column + a < columns) & (row + b >= 0) & (row + b < rows) for a, b in steps]
    ).T
    links = np.array([(column + a) * rows + row + b for a, b in steps]).T[inside]
    neighbours = pa.ListArray.from_arrays(np.append(0, inside.sum(axis=1).cumsum()), links)
    ones = np.ones(len(row))
    position = {"x": 100 + 20.0 * column, "y": 20.0 * row, "z": 3000 * ones}
    pq.write_table(pa.table(position | {"sampling": 0 * row, "noise": 0.1 * ones, "neighbours": neighbours}), path)
    return path


@pytest.fixture(scope="module")
def wall(tmp_path_factory):
    return grid(tmp_path_factory.mktemp("wall") / "cells.parquet", 100, 100)


def shares(result):
    """The summed weight of each clustered cell."""
    weights = result["weights" if "weights" in result else "fractions"]
    return np.bincount(np.concatenate(result["cells"]), np.concatenate(weights))


@pytest.mark.parametrize("kind", ["topo", "pf"])
class TestCalorimeters:
    def test_no_hits(self, everywhere, kind, wall):
        assert everywhere(kind, wall, {"cell": np.zeros(0, "u4"), "energy": np.zeros(0, "f4")}, **GENERIC)["seed"] == []

    def test_every_cell_above_threshold_with_thousands_of_seeds(self, everywhere, kind, wall):
        column, row = np.divmod(np.arange(10_000), 100)
        is_peak = (column % 2 == 1) & (row % 2 == 1) & (column < 99) & (row < 99)
        energy = np.where(is_peak, 5, 0.3) + np.random.default_rng(1).uniform(0, 0.05, 10_000)
        result = everywhere(kind, wall, {"energy": energy.astype("f4")}, **GENERIC)
        assert sorted(result["seed"]) == np.flatnonzero(is_peak).tolist()
        assert np.allclose(shares(result), np.ones(10_000), atol=1e-4)

    def test_every_cell_of_equal_energy(self, everywhere, kind, wall):
        result = everywhere(kind, wall, {"energy": np.ones(10_000, "f4")}, **GENERIC)
        assert np.allclose(shares(result), np.ones(10_000), atol=1e-4)

    def test_one_long_chain(self, everywhere, kind, tmp_path):
        energy = np.where(np.arange(100_000) % 4 == 0, 5, 0.3).astype("f4")
        result = everywhere(kind, grid(tmp_path / "chain.parquet", 100_000, 1), {"energy": energy}, **GENERIC)
        assert len(result["seed"]) == (1 if kind == "topo" else 25_000)
        assert np.allclose(shares(result), np.ones(100_000), atol=1e-4)

    @pytest.mark.parametrize("cells", [[1, 2], [0, 1], [9997, 9998], [9999, 9998]])
    def test_first_or_last_cell_missing_or_present(self, everywhere, kind, wall, cells):
        result = everywhere(kind, wall, {"cell": np.array(cells, "u4"), "energy": np.array([5, 1], "f4")}, **GENERIC)
        assert (result["seed"], sorted(result["cells"][0])) == (cells[:1], sorted(cells))

    def test_energies_from_denormal_to_1e30(self, everywhere, kind, wall):
        energy = np.random.default_rng(2).permutation(np.logspace(-44, 30, 10_000)).astype("f4")
        result = everywhere(kind, wall, {"energy": energy}, **GENERIC)
        assert max(result["e" if kind == "topo" else "energy"]) >= np.float32(1e30)

    def test_a_garbage_cell(self, everywhere, kind, wall):
        event = {"cell": np.array([1768515945], "u4"), "energy": np.ones(1, "f4")}
        assert "column `cell`: entry 0 is 1768515945" in everywhere(kind, wall, event, **GENERIC)


@pytest.mark.parametrize("selection", ["fit", "cms"])
class TestTrackers:
    @pytest.fixture
    def event(self, tracks):
        table = pq.read_table(tracks.events)
        return {name: table[name][0].values for name in table.column_names if "sim" not in name}

    @pytest.fixture
    def find(self, everywhere, tracks, selection):
        return lambda event: everywhere("tracks", tracks.geometry, event, selection=selection)

    def test_no_hits_and_no_seeds(self, find, event):
        assert find({name: values[:0] for name, values in event.items()})["type"] == []
        assert set(find({name: values for name, values in event.items() if name.startswith("ph2")})["type"]) == {"T5"}

    @pytest.mark.parametrize("spread", [0, 0.3])
    def test_hundreds_of_hits_on_a_sensor_or_at_one_point(self, find, event, spread):
        before = find(event)
        copies = np.repeat(max(before["hits"], key=len)[:2], 300)
        more = {name: values.to_numpy()[copies] for name, values in event.items() if name.startswith("ph2")}
        more["ph2_x"] += np.random.default_rng(3).uniform(-spread, spread, 600).astype("f4")
        after = find(event | {name: np.append(event[name], values) for name, values in more.items()})
        assert after["n_md"] > before["n_md"]
        assert set(before["seed"]) - set(after["seed"]) <= {
            before["seed"][before["hits"].index(max(before["hits"], key=len))]
        }

    @pytest.mark.parametrize("identifier", [0, 1768515945])
    def test_an_unknown_sensor(self, find, event, identifier):
        identifiers = np.append(event["ph2_detId"][:-1], identifier).astype("u4")
        assert f"is {identifier}, which" in find(event | {"ph2_detId": identifiers})

    @pytest.mark.parametrize("index", [-1, 10**6])
    def test_a_seed_with_a_hit_out_of_range(self, find, event, index):
        hits = event["see_hitIdx"].to_pylist()
        hits[0][0] = index
        message = find(event | {"see_hitIdx": pa.array(hits, event["see_hitIdx"].type)})
        assert "column `see_hitIdx`" in message
        assert str(index) in message


def test_a_null_in_any_column_is_refused_or_never_read(sample):
    algorithm, table = sample.algorithm(), pq.read_table(sample.events)[:2]
    for place, field in enumerate(table.schema):
        good, bad = table[field.name].to_pylist()
        for broken in (None, [None, *bad[1:]]):
            try:
                result = algorithm.table(table.set_column(place, field.name, pa.array([good, broken])))
            except ValueError as error:
                assert str(error).startswith(f"event 1: column `{field.name}`")
                assert "null" in str(error)
            else:
                assert "sim" in field.name or field.name.startswith(("collision_", "ph2_clustSize"))
                assert same(result, sample.expected[:2])
