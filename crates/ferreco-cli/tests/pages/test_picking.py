"""The pick, the address and the list."""

import barrel
import pytest
from barrel import centre, place
from selenium.webdriver import Keys

NOTHING = "Nothing is picked"


def test_the_address_and_the_pick_follow_each_other(visit, calorimeter):
    page = visit(calorimeter, "#3")
    assert page.picked == "cluster 3"
    page.click_row(6)
    assert page.address == "#6"
    page.reload()
    assert (page.picked, page.rows("#list")[-1][0], page.texts("tr.picked td")[0]) == ("cluster 6", "6", "6")
    page.driver.get(calorimeter.as_uri() + "#1")
    page.wait(lambda: page.picked == "cluster 1")
    page.press(Keys.ESCAPE)
    assert (page.picked, page.address) == (NOTHING, "")


@pytest.mark.parametrize("address", ["#7", "#-1", "#v0", "#three"])
def test_an_unknown_address_is_explained(visit, calorimeter, address):
    page = visit(calorimeter, address)
    assert page.picked == NOTHING
    assert page.text("[role=alert]") == f"This event has no {address}. Its clusters are #0 to #6."


def test_the_list_is_sorted_by_any_column(visit, calorimeter):
    page = visit(calorimeter)
    assert page.listed() == list(range(len(barrel.CLUSTERS)))
    for column, head in enumerate(page.rows("#list thead")[0]):
        for is_descending in [column > 0, column == 0]:
            page.click(head)
            values = [float(row[column]) for row in page.rows("#list tbody")]
            assert values == sorted(values, reverse=is_descending), head
    page.reload()
    page.tabs_to("E [MeV]")
    page.press(Keys.ENTER, Keys.DOWN)
    assert page.picked == f"cluster {barrel.MOST_ENERGETIC}"


def test_a_click_picks_a_cell_or_a_ring_or_nothing(visit, calorimeter):
    page = visit(calorimeter)
    picture = page.picture()
    picture.click(place((1, 36, 25)))
    assert page.picked == "cluster 5"
    # The largest ring has a radius of 22 pixels, and no cell is under it.
    picture.click(centre(0), right=22)
    assert page.picked == "cluster 0"
    picture.click((-1, 2))
    assert page.picked == NOTHING


@pytest.mark.parametrize("point", [centre(2), (-1, 0)], ids=["on a cluster", "on nothing"])
def test_a_double_click_resets_and_keeps_the_pick(visit, calorimeter, point):
    page = visit(calorimeter, "#5")
    picture = page.picture()
    whole = picture.ranges
    picture.scroll(point, -200)
    picture.double_click(point)
    assert (picture.ranges, page.picked, page.address) == (whole, "cluster 5", "#5")


def test_a_right_click_keeps_the_pick(visit, calorimeter):
    page = visit(calorimeter, "#5")
    # The browser's own menu would stay open, and take the next test's keys.
    page.script("addEventListener('contextmenu', (event) => event.preventDefault())")
    for point in [centre(2), (-1, 2)]:
        page.picture().right_click(point)
        assert page.picked == "cluster 5"


def test_a_users_text_stays_text(visit, new_folder):
    markup = "<img src=x onerror=alert(1)>"
    columns = {name: [f"</script>{markup}"] * len(barrel.CLUSTERS) for name in [markup, "constructor", "__proto__"]}
    path = barrel.write_page(new_folder(), f"{markup}.parquet", [markup, "b", "c"], columns)
    page = visit(path, "#0")
    assert markup in page.text("h1") and markup in page.text("nav") and markup in page.text("#profile")
    assert markup in page.picture().hover(place(barrel.NOISE))
    assert [page.numbers()[name] for name in columns] == [f"</script>{markup}"] * len(columns)
    page.script("location.hash = arguments[0]", markup)
    page.wait(lambda: page.all("[role=alert]"))
    assert page.all("img") == []
