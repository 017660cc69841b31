"""What a calorimeter page says about cells and clusters."""

import math

import barrel
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from barrel import centre, place
from pytest import approx
from selenium.webdriver import Keys
from selenium.webdriver.support.select import Select

BACKGROUND = (9, 12, 18)


def test_the_key_explains_rings_grey_cells_and_the_scale(visit, calorimeter):
    page = visit(calorimeter)
    key = page.text("#legend")
    for words in ["ET [MeV], logarithmic", "Cell in no cluster", "Cluster; larger for larger |ET|", "its share"]:
        assert words in key
    grey = page.picture().colour(place(barrel.NOISE))
    assert min(grey) > 50 and max(grey) - min(grey) < 3

    # Each power of ten is where that energy's colour is: the greatest Et is at the end, three powers from the middle.
    bar, top = page.all(".bar")[0].rect, 20000 / math.cosh(centre(0)[0])
    ticks = {int(tick.text): tick.rect for tick in page.all(".scale .axis span")}
    assert sorted(ticks) == [-10000, -1000, -100, 0, 100, 1000, 10000]
    for energy, box in ticks.items():
        level = math.copysign(1 + math.log10(abs(energy) / top) / 3, energy) if energy else 0
        assert box["x"] + box["width"] / 2 == approx(bar["x"] + bar["width"] * (1 + level) / 2, abs=2)


def test_negative_energy_has_its_own_colour(visit, calorimeter):
    page = visit(calorimeter, "#6")
    page.press("z")
    negative, small = (page.picture().colour(place(cell)) for cell in [barrel.NEGATIVE, barrel.SMALL])
    assert negative[2] > 200 > 100 > negative[0]
    assert small[0] > small[1] and max(small) < 100


def test_numbers_have_units_and_weighted_energies_say_so(visit, calorimeter):
    page = visit(calorimeter, "#2")
    assert page.rows("#list thead") == [["cluster", "E [MeV]", "ET [MeV]", "η", "φ [rad]", "cells"]]
    assert page.numbers() == {"e": "25006 MeV"}
    weighted = "share \N{MULTIPLICATION SIGN} E [MeV]"
    assert page.rows("#details table:nth-of-type(2)") == [["sampling", "cells", weighted], ["front", "2", "25006"]]
    assert [row[2:] for row in page.rows("#details table:nth-of-type(3)")] == [
        ["E [MeV]", "share", weighted],
        ["25000", "1", "25000"],
        ["9000", "0.0007", "6.3"],
    ]


def test_moments_have_units_and_meanings(visit, atlas):
    page = visit(atlas[0], "#0")
    units = {name: page.numbers()[name].split()[-1] for name in ["time", "SECOND_R", "FIRST_ENG_DENS"]}
    assert units == {"time": "ns", "SECOND_R": "mm²", "FIRST_ENG_DENS": "MeV/mm³"}
    assert all(row.get_attribute("title") for row in page.all(".numbers tr"))


def test_a_shared_cell_names_both_clusters_and_is_lit_by_its_share(visit, calorimeter):
    point, brightness = place(barrel.SHARED), {}
    for cluster in [1, 2]:
        page = visit(calorimeter, f"#{cluster}")
        page.press("z")
        assert "cluster 1 has a share of 0.9993\ncluster 2 has a share of 0.0007" in page.picture().hover(point)
        brightness[cluster] = sum(page.picture().colour(point, right=30))
    assert brightness[2] < brightness[1] / 2


def test_the_list_and_the_rings_follow_the_layer(visit, calorimeter):
    page = visit(calorimeter)
    picture = page.picture()
    assert set(picture.colours(centre(1), reach=25)) != {BACKGROUND}
    page.click("back")
    assert (page.listed(), page.text("#tabs")) == ([0, 4], "2 of 7 clusters")
    assert set(picture.colours(centre(1), reach=25)) == {BACKGROUND}
    assert set(picture.colours(centre(0), right=22, reach=2)) != {BACKGROUND}
    page.click("all", within="sampling")
    page.click_row(1)
    page.click("back")
    assert page.text("[role=alert]") == "The filter hides this cluster."
    assert set(picture.colours(centre(1), reach=25)) == {BACKGROUND}


@pytest.mark.parametrize("control", [("colour by", "cluster", "energy"), ("cells", "clustered", "all")])
def test_a_control_changes_the_picture_and_changes_it_back(visit, calorimeter, control):
    page, (group, other, first) = visit(calorimeter), control
    whole = page.picture().image()
    page.click(other, within=group)
    assert page.picture().image() != whole
    page.click(first, within=group)
    assert page.picture().image() == whole


def test_the_samplings_of_atlas_have_names_and_the_picks_are_marked(visit, atlas):
    path, result = atlas
    names = {0: "PreSamplerB", 1: "EMB1", 2: "EMB2", 3: "EMB3", 4: "PreSamplerE", 5: "EME1", 6: "EME2", 7: "EME3"}
    cluster = next(index for index, own in enumerate(result["samplings"]) if len(own) > 1 and max(own) in names)
    expected = [names[sampling] for sampling in result["samplings"][cluster]]
    page = visit(path, f"#{cluster}")
    assert page.texts("nav .marked") == page.texts("#profile .layers div") == expected
    assert [row[0] for row in page.rows("#details table:nth-of-type(2) tbody")] == expected
    assert len(page.texts("[aria-label=sampling] button")) > len(expected) + 1


def test_the_side_view_and_the_profile_show_the_depth(visit, calorimeter):
    page = visit(calorimeter, "#0")
    side = page.picture(1)
    for sampling, energy in enumerate([4000, 20000, 1000]):
        point = math.hypot(*barrel.position((sampling, 25, 40))), 20
        assert f"sampling {barrel.NAMES[sampling]}\nE = {energy} MeV" in side.hover(point)
        assert side.colour(point)[0] > 150
    heights = [bar.rect["height"] for bar in page.all("#profile i")]
    assert [height / heights[1] for height in heights] == approx([0.2, 1, 0.05], abs=0.01)


def test_a_shower_in_a_fine_calorimeter_needs_no_cell_table(visit, granular):
    path, result, hits = granular
    cluster = result["energy"].index(max(result["energy"]))
    page = visit(path, f"#{cluster}")
    bars = [bar.get_attribute("aria-label").split() for bar in page.all("#profile [role=img]")]
    assert len(bars) > 50 and sum(float(bar[2]) for bar in bars) == approx(result["energy"][cluster], rel=1e-3)
    distances = [math.hypot(*(hits[axis][hit] for axis in "xyz")) for hit in result["cells"][cluster]]
    side = page.picture(1)
    assert side.label.startswith(f"Cluster {cluster} from the side")
    assert side.sees((min(distances), 0)) and side.sees((0.97 * max(distances), 0))

    Select(page.all("select")[0]).select_by_visible_text("5")
    in_layer = [any(hits["layer"][hit] == 5 for hit in cells) for cells in result["cells"]]
    assert sorted(page.listed()) == [index for index, is_there in enumerate(in_layer) if is_there]


@pytest.mark.parametrize("energies", [[], [0.0]], ids=["no hit", "one empty hit"])
def test_an_event_without_clusters_has_a_page(visit, new_folder, energies):
    folder = new_folder()
    columns = {"energy": energies} | {axis: [1000.0] * len(energies) for axis in "xyz"}
    events = {name: pa.array([values], pa.list_(pa.float32())) for name, values in columns.items()}
    pq.write_table(pa.table(events), folder.path / "events.parquet")
    pq.write_table(pa.table({"cells": pa.array([[]], pa.list_(pa.list_(pa.uint32())))}), folder.path / "none.parquet")
    page = visit(folder.show("none.parquet", "events.parquet"), "#0")
    page.press(Keys.DOWN, "z", "+")
    page.picture().click(page.picture().middle)
    assert page.text("[role=alert]") == "This event has no #0. It has no clusters."
    assert "does not record its unit of energy" in page.text("#legend")
