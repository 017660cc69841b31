"""`ferreco score` for clusters, on an event that is worked out on paper."""

import json
import pickle

import awkward as ak
import ferreco
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from conftest import command, same
from ferreco import plot_clusters

# A photon of 10 GeV made hits 0 and 1. A pion of 12 GeV made hits 2, 3 and 4, of which the last is in no cluster and
# 0.38 rad from cluster 1. Hit 5 is noise.
ENERGY = [6.0, 4.0, 3.0, 5.0, 2.0, 1.0]
POSITION = {"x": [1000.0] * 6, "y": [0.0, 10.0, 20.0, 100.0, 530.0, -900.0], "z": [0.0] * 6}
HITS = {"energy": ENERGY, **POSITION}
PARTICLES = {"sim_pdg": [22, -211], "sim_energy": [10.0, 12.0]}
OWNERS = {"particle": [0, 0, 1, 1, 1, -1]}
CLUSTERS = pa.table({"cells": [[[0, 1, 2], [3], [5]]]}, metadata={"energy_unit": "GeV"})
# Here a quarter of hit 2 is the photon's.
LISTS = [[0], [0], [0, 1], [1], [1], []], [[6.0], [4.0], [0.75, 2.25], [5.0], [2.0], []]


def event(*parts):
    return pa.table({name: [values] for part in parts for name, values in part.items()})


def edm4hep(old_names=False):
    links, owners = (
        ("Sim#0", "SimContributions#0") if old_names else ("_Sim_contributions", "_SimContributions_particle")
    )
    return {
        "Sim.cellID": [10, 11, 12, 13, 14, 15],
        "Sim.energy": ENERGY,
        **{f"Sim.position.{axis}": values for axis, values in POSITION.items()},
        "Sim.contributions_begin": [0, 1, 2, 4, 5, 6],
        "Sim.contributions_end": [1, 2, 4, 5, 6, 6],
        f"{links}.index": [5, 4, 3, 2, 1, 0],
        "SimContributions.energy": [2.0, 5.0, 2.25, 0.75, 4.0, 6.0],
        f"{owners}.index": [1, 1, 1, 0, 0, 0],
        "MCParticles.PDG": [22, -211],
        "MCParticles.generatorStatus": [1, 1],
        "MCParticles.mass": [0.0, 7.2],
        "MCParticles.momentum.x": [10.0, 9.6],
        "MCParticles.momentum.y": [0.0, 0.0],
        "MCParticles.momentum.z": [0.0, 0.0],
    }


def of_collection(name):
    return CLUSTERS.replace_schema_metadata({"energy_unit": "GeV", "ferreco.config": f"hits.collections = ['{name}']"})


def test_figures_of_one_particle_for_each_hit():
    score = ferreco.score(event(HITS, PARTICLES, OWNERS), CLUSTERS)
    photon, pion = score["by_particle"]["photon"], score["by_particle"]["charged pion"]
    assert (photon["completeness"]["mean"], photon["purity"]["mean"], photon["response"]["median"]) == (1, 0.769, 1.3)
    assert (pion["completeness"]["mean"], pion["purity"]["mean"], pion["response"]["median"]) == (0.5, 1, 0.417)
    # The pion has just half in common with its cluster, and three tenths in the photon's.
    assert [score[name]["n"] for name in ("efficiency", "split_rate", "merge_rate", "pair_efficiency")] == [1, 1, 0, 0]
    assert score["weighted_efficiency"]["value"] == 0.5
    assert (score["fake_rate"]["n"], score["fake_rate"]["of"]) == (1, 3)
    assert score["event_response"]["median"] == pytest.approx(19 / 22, abs=1e-3)
    # The centres are at y = 4 and 162.
    assert list(score["by_distance"]) == ["120-170"]
    assert score["by_energy"]["7-14"]["efficiency"]["of"] == 2


def test_a_particle_has_only_its_share_of_a_hit():
    shares = {"particle_share": [1.0, 0.5, 1.0, 1.0, 1.0, 0.0]}
    matches = ferreco.match(event(HITS, PARTICLES, OWNERS, shares), CLUSTERS)[0]
    assert matches.particle_purity.to_list() == pytest.approx([8 / 13, 1])
    with pytest.raises(ValueError, match=r"particle_share.*is not from 0 to 1"):
        ferreco.score(event(HITS, PARTICLES, OWNERS, {"particle_share": [50.0] * 6}), CLUSTERS)


def test_two_particles_in_one_cluster_are_merged():
    one = pa.table({"cells": [[[0, 1, 2, 3]]]}, metadata={"energy_unit": "GeV"})
    face = {"sim_x": [900.0, 900.0], "sim_y": [0.0, 30.0], "sim_z": [0.0, 40.0]}
    matches = ferreco.match(event(HITS, PARTICLES, OWNERS, face), one)[0]
    assert matches.particle_merged.to_list() == [True, True]
    assert matches.particle_distance.to_list() == [50, 50]
    assert "ENG_CALIB_TOT" not in matches.fields


def test_truth_moments():
    true_energy = {"true_energy": [7.0, 5.0, 4.0, 12.0, 8.0, 0.0]}
    matches = ferreco.match(event(HITS, PARTICLES, OWNERS, true_energy), CLUSTERS, out_angles=[1, 0.42, 0.1])[0]
    assert matches.ENG_CALIB_TOT.to_list() == [16, 12, 0]
    assert matches.ENG_CALIB_FRAC_EM.to_list() == [0.75, 0, 0]
    assert matches.ENG_CALIB_FRAC_HAD.to_list() == [0.25, 1, 0]
    assert matches.ENG_CALIB_SAMPLING.to_list() == [[16], [12], [0]]
    # The 8 GeV outside go 4 to 12 to both clusters, then to the nearer one alone, and then to none.
    assert [matches[f"ENG_CALIB_OUT_{size}"].to_list() for size in "LMT"] == [[2, 6, 0], [0, 8, 0], [0, 0, 0]]


def check_lists(matches):
    assert matches.particle_completeness[0].to_list() == pytest.approx([1, 5 / 9.25])
    assert matches.cluster_purity[0].to_list() == pytest.approx([10.75 / 13, 1, 0])
    assert matches.ENG_CALIB_TOT[0].to_list() == [13, 5, 0]


def test_lists_of_particles_and_energies():
    lists = dict(zip(["contrib_particle_ids", "contrib_energies"], LISTS, strict=True))
    check_lists(ferreco.match(event(HITS, PARTICLES, lists), CLUSTERS))


def test_colliderml_has_its_particles_in_another_file(tmp_path):
    ids = [[2**60 + particle for particle in hit] for hit in LISTS[0]]
    hits = {"event_id": 7, "total_energy": ENERGY, "contrib_particle_ids": ids, "contrib_energies": LISTS[1]}
    pq.write_table(event(hits, POSITION), tmp_path / "calo_hits.parquet")
    particles = {"particle_id": [[], [2**60, 2**60 + 1]], "pdg_id": [[], [22, -211]], "energy": [[], [10.0, 12.0]]}
    pq.write_table(pa.table({"event_id": [9, 7], **particles}), tmp_path / "particles.parquet")
    check_lists(ferreco.match(tmp_path / "calo_hits.parquet", CLUSTERS))


@pytest.mark.parametrize("old_names", [False, True])
def test_edm4hep(old_names):
    events = event(edm4hep(old_names))
    check_lists(ferreco.match(events, of_collection("Sim")))
    assert ferreco.score(events, of_collection("Sim"))["event_response"]["median"] == pytest.approx(19 / 22, abs=1e-3)


def test_digitised_hits_take_the_truth_of_their_cells():
    digitised = {f"Digi.{name}": values for name, values in (HITS | {"cellID": [10, 11, 12, 13, 14, 99]}).items()}
    events = event(edm4hep(), digitised)
    check_lists(ferreco.match(events, of_collection("Digi"), sim_hits=["Sim"]))
    assert "efficiency" not in ferreco.score(events, of_collection("Digi"))
    with pytest.raises(ValueError, match="no matches"):
        ferreco.match(events, of_collection("Digi"))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"particle": [0, 0, 1, 2, 1, -1]}, "`particle`: entry 3 is 2"),
        ({"particle": [0, 0]}, "`particle`: has 2 entries"),
        ({"sim_energy": [10.0, np.nan]}, "`sim_energy`: entry 1 is NaN"),
        ({"sim_energy": [10.0]}, "`sim_energy`: has 1 entries"),
        ({"true_energy": [1.0, 1.0, np.inf, 1.0, 1.0, 1.0]}, "`true_energy`: entry 2 is inf"),
    ],
)
def test_bad_truth_is_refused(change, message):
    with pytest.raises(ValueError, match=f"event 0: column {message}"):
        ferreco.score(event(HITS, PARTICLES, OWNERS, change), CLUSTERS)


@pytest.fixture(scope="module")
def pairs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("pairs")
    command("simulate", "topo", "--gun", 2, "--count", 20, "-o", folder)
    command("topo", "events.parquet", "-g", "cells.parquet", "--collections", "CaloHits", "-o", "r.parquet", cwd=folder)
    return folder


def test_the_command_and_python_agree(pairs):
    call = "score", "events.parquet", "r.parquet", "-g", "cells.parquet"
    score = json.loads(command(*call, "--json", "--matches", "m.parquet", cwd=pairs).stdout)
    events, clusters = ak.from_parquet(pairs / "events.parquet"), ferreco.read(pairs / "r.parquet")
    assert ferreco.score(events, clusters, geometry=pairs / "cells.parquet") == score
    assert ferreco.score(pairs / "events.parquet", clusters, geometry=pq.read_table(pairs / "cells.parquet")) == score
    assert score["efficiency"]["of"] == ak.sum(ak.from_parquet(pairs / "m.parquet").particle_counted) == 40
    assert "charged pion, " in command(*call, "--by", "distance", cwd=pairs).stdout
    assert "-g GEOMETRY" in command(*call[:3], cwd=pairs, status=1).stderr
    command(*call, "--pt-min", 1, cwd=pairs, status=2)
    with pytest.raises(ValueError, match="made from these events"):
        ferreco.score(events[::-1], clusters, geometry=pairs / "cells.parquet")

    drawn = plot_clusters.separation(score).lines[-1].get_ydata()
    assert list(drawn) == [figures["pair_efficiency"]["value"] for figures in score["by_distance"].values()]


@pytest.mark.parametrize("neighbours", ["auto", "derive"])
def test_a_scan_gives_what_new_algorithms_give(pairs, neighbours):
    events = pq.read_table(pairs / "events.parquet")
    options = {"hits": {"collections": ["CaloHits"]}, "cells": {"neighbours": neighbours}}
    topo = ferreco.Topo(pairs / "cells.parquet", growing={"grow": 3}, **options)
    varied = topo.with_options(growing={"seed": 30})
    anew = ferreco.Topo(pairs / "cells.parquet", growing={"grow": 3, "seed": 30}, **options)
    assert varied.config == anew.config != topo.config
    assert same(varied.table(events), anew.table(events))
    assert not same(varied.table(events), topo.table(events))
    assert same(pickle.loads(pickle.dumps(varied)).table(events), anew.table(events))


def test_a_scan_of_the_neighbours_derives_them_again(pairs):
    events = pq.read_table(pairs / "events.parquet")
    hits = {"collections": ["CaloHits"]}
    topo = ferreco.Topo(pairs / "cells.parquet", hits=hits, cells={"neighbours": "derive"})
    anew = ferreco.Topo(pairs / "cells.parquet", hits=hits, cells={"neighbours": "derive", "reach_mm": 1})
    assert same(topo.with_options(cells={"reach_mm": 1}).table(events), anew.table(events))
    assert not same(topo.table(events), anew.table(events))
