"""A study of calorimeter hits in EDM4hep's layout: finding the collections, clustering them, and their truth."""

import awkward as ak
import ferreco
import matplotlib.pyplot as plt
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from conftest import command, same
from ferreco import plot, plot_clusters

PHOTONS = {"PDG": [22, 22], "generatorStatus": [1, 1], "mass": [0.0, 0.0]}
PHOTONS |= {"momentum.x": [10.0, 0.0], "momentum.y": [0.0, 0.0], "momentum.z": [0.0, 10.0]}
PLACES = {
    "Barrel": {"cellID": [1, 2], "position.x": [1500.0] * 2, "position.y": [0.0, 10.0], "position.z": [0.0] * 2},
    "Endcap": {"cellID": [3, 4], "position.x": [500.0] * 2, "position.y": [0.0, 10.0], "position.z": [2500.0] * 2},
}


def collection(name, members):
    return {f"{name}.{member}": values for member, values in members.items()}


def columns():
    """A photon in each calorimeter."""
    made = collection("MCParticles", PHOTONS)
    for particle, (name, place) in enumerate(PLACES.items()):
        made |= collection(name, place | {"energy": [6.0, 4.0], "dimension.x": [10.0] * 2, "dimension.y": [10.0] * 2})
        ranges = {"contributions_begin": [0, 1], "contributions_end": [1, 2]}
        made |= collection(f"Sim{name}", place | {"energy": [0.12, 0.08]} | ranges)
        made[f"_Sim{name}_contributions.index"] = [0, 1]
        made[f"Sim{name}Contributions.energy"] = [0.12, 0.08]
        made[f"_Sim{name}Contributions_particle.index"] = [particle] * 2
    return made


def events(changes=(), without=None):
    kept = {name: values for name, values in columns().items() if without is None or without not in name}
    return pa.table({name: [values] for name, values in (kept | dict(changes)).items()})


def pf(collections=("Barrel", "Endcap"), **hits):
    return ferreco.Pf(energy_unit="GeV", hits={"collections": list(collections), "noise": 0.001} | hits)


@pytest.fixture
def run(tmp_path):
    def run(table, line, status=0):
        pq.write_table(table, tmp_path / "e.parquet")
        done = command(*line.split(), cwd=tmp_path, status=status)
        return done.stdout + done.stderr

    return run


CLUSTER = "pf e.parquet --energy-unit GeV --set hits.noise=0.001 --force -o c.parquet --collections"
SCORE = "score e.parquet c.parquet"


def test_simulated_hits_that_were_left_out_are_refused(run):
    table = events()
    assert ferreco.score(table, pf()(table), sim_hits=["SimBarrel", "SimEndcap"])["efficiency"]["n"] == 2
    with pytest.raises(ValueError, match=r"event 0: column `Barrel\.cellID`: 2 of these hits .* `SimBarrel`"):
        ferreco.score(table, pf()(table), sim_hits=["SimEndcap"])
    run(table, f"{CLUSTER} Barrel,Endcap")
    assert "give --sim-hits SimEndcap,SimBarrel" in run(table, f"{SCORE} --sim-hits SimEndcap", 1)
    assert "only events" in run(table, SCORE)
    assert "with --sim-hits" in run(table, SCORE)
    assert "no collection of hits called `Sim`; the" in run(table, f"{SCORE} --sim-hits Sim", 1)
    assert "not simulated ones" in run(table, f"{SCORE} --sim-hits Barrel", 1)

    table = events(without="SimBarrel")
    assert "no hit of `Barrel` has the `cellID`" in run(table, f"{SCORE} --sim-hits SimEndcap", 1)
    with pytest.raises(ValueError, match="no hit of `Barrel`"):
        ferreco.score(table, pf()(table), sim_hits=["SimEndcap"])


def test_a_calorimeter_or_an_event_may_have_only_noise():
    quiet = events({"Barrel.cellID": [8, 9]})
    assert ferreco.score(quiet, pf()(quiet), sim_hits=["SimBarrel", "SimEndcap"])["fake_rate"]["n"] == 1
    both = pa.concat_tables([quiet, events()]).combine_chunks()
    assert ferreco.score(both, pf()(both), sim_hits=["SimBarrel", "SimEndcap"])["fake_rate"]["n"] == 1


def test_simulated_hits_without_contributions_give_event_responses(run):
    table = events(without="SimBarrelContributions")
    score = ferreco.score(table, pf(["SimBarrel", "SimEndcap"], scale=50)(table))
    assert (score["event_response"]["median"], score["missing_truth_column"]) == (1, "SimBarrelContributions.energy")
    with pytest.raises(ValueError, match="`event=True`"):
        plot_clusters.response(score)
    run(table, f"{CLUSTER} Barrel,Endcap")
    assert "`SimBarrel` has no truth" in run(table, f"{SCORE} --sim-hits SimBarrel,SimEndcap", 1)
    assert "that collection has no truth" in run(table, f"{SCORE} --sim-hits SimEndcap", 1)


def test_the_collections_are_listed(run):
    table = events(without="SimBarrelContributions")
    assert [line.split(maxsplit=1) for line in run(table, "collections e.parquet").splitlines()[1:]] == [
        ["Barrel", "digitised hits"],
        ["Endcap", "digitised hits"],
        ["SimBarrel", "simulated hits, truth not found"],
        ["SimEndcap", "simulated hits"],
        ["MCParticles", "true particles"],
    ]
    assert "`ferreco collections`" in run(table, "geometry e.parquet", 1)
    assert "simulated hits are SimBarrel, SimEndcap" in run(table, f"{CLUSTER} Ecal", 1)
    table = table.rename_columns([name.replace("MCParticles", "Gun") for name in table.column_names])
    run(table, f"{CLUSTER} Barrel")
    assert "give --particles Gun" in run(table, SCORE, 1)
    assert "give --particles Gun" in run(table, f"{SCORE} --particles Gum", 1)


def test_the_summary_says_which_simulated_hits_have_no_scale(run):
    one = f"{CLUSTER} SimBarrel,SimEndcap --set hits.detectors.SimBarrel.scale=50"
    assert "assuming that the simulated hits of SimEndcap hold" in run(events(), one)
    assert "`scale`" not in run(events(), f"{one} --set hits.scale=1")
    assert "assuming" not in run(events(), f"{CLUSTER} Barrel,Endcap --set hits.encoding=system:5,layer:4")


def test_a_collection_without_an_entry_takes_the_general_values():
    endcap = {"Endcap": {"noise": 0.002, "scale": 2}}
    some = pf(detectors=endcap)
    assert ak.sort(some(events()).energy).to_list() == [[10, 20]]
    assert same(some.table(events()), pf(detectors=endcap | {"Barrel": {}}).table(events()))
    own = ferreco.Pf(energy_unit="GeV", hits={"collections": ["Barrel", "Endcap"], "detectors": endcap})
    assert same(own.table(events({"Barrel.noise": [0.001] * 2})), some.table(events()))


def test_hits_may_differ_a_little_in_size(run):
    assert pf()(events({"Endcap.dimension.x": [10.0, 9.5]})).energy.to_list() == [[10, 10]]
    table = events({"Endcap.dimension.x": [10.0, 20.0], "Endcap.dimension.y": [10.0, 20.0]})
    message = run(table, f"{CLUSTER} Barrel,Endcap", 1)
    assert "event 0: column `Endcap.dimension.x`: the hits of `Endcap` are from 10.0 to 20.0 mm wide" in message
    assert "2 clusters" in run(table, f"{CLUSTER} Barrel,Endcap {message.split('give ')[-1]}")


def test_a_key_of_another_section_is_suggested():
    with pytest.raises(ValueError, match=r"did you mean `noise_multiples\.seed_threshold`\?"):
        pf().with_options(seed_threshold=0.01)


def test_the_hits_of_collections_are_drawn(run, tmp_path):
    table = events()
    found = pf()(table)[0]
    ax = plt.figure().subplots()
    eta = plot.clusters(found, ak.from_arrow(table)[0], ax=ax).collections[0].get_offsets()[:, 0]
    assert sorted(eta) == pytest.approx([0, 0, np.arcsinh(5), np.arcsinh(5)], abs=1e-3)
    with pytest.raises(ValueError, match=r"`Barrel\.position\.x`; it must be the one event"):
        plot.clusters(found, {"x": [1.0]}, ax=ax)
    plt.close()
    run(table, f"{CLUSTER} Barrel,Endcap")
    run(table, "show c.parquet --input e.parquet -o page.html")
    assert '"detector_names":{"0":"Barrel","100":"Endcap"}' in (tmp_path / "page.html").read_text()


def test_python_warns_of_what_it_cannot_check(tmp_path):
    encoding = "system:5,layer:4"
    pq.write_table(events(), tmp_path / "e.parquet")
    for call in (lambda pf: pf(events()), lambda pf: pf.run(tmp_path / "e.parquet", tmp_path / "o.arrow", force=True)):
        with pytest.warns(RuntimeWarning, match="hits of Barrel, Endcap have no layers"):
            call(pf())
        with pytest.warns(RuntimeWarning, match="SimBarrel hold all of a shower's energy"):
            call(pf(["SimBarrel"], encoding=encoding))
        with pytest.warns(RuntimeWarning, match="SimBarrel and the digitised hits of Endcap are in different"):
            call(pf(["SimBarrel", "Endcap"], encoding=encoding, scale=1))


@pytest.mark.filterwarnings("error")
def test_a_stored_encoding_needs_no_warning():
    stored = {f"{name}__CellIDEncoding": "system:5,layer:4" for name in PLACES}
    assert len(pf()(events().replace_schema_metadata(stored))[0]) == 2
    assert len(pf()(ak.Array(ak.from_arrow(events()), attrs=stored))[0]) == 2


def test_two_collections_of_one_endcap_are_refused():
    with pytest.raises(ValueError, match="have hits in the same cell"):
        pf(["Endcap", "SimEndcap"])(events())
