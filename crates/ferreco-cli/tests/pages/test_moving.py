"""Zooming and moving, with the mouse and with the keyboard."""

import math

import barrel
import pytest
from barrel import centre, place
from pytest import approx
from selenium.webdriver import Keys


def test_the_wheel_zooms_about_the_pointer_and_a_drag_moves(visit, calorimeter):
    page = visit(calorimeter, "#1")
    picture, point = page.picture(), centre(5)
    spans, (x, y) = picture.spans, picture.offset(point)
    picture.scroll(point, -600)
    assert picture.spans[1] < 0.7 * spans[1]
    assert picture.offset(point) == approx((x, y), abs=5)
    x, y = picture.offset(point)
    picture.drag(point, 40, -30)
    assert picture.offset(point) == approx((x + 40, y - 30), abs=1)
    assert page.picked == "cluster 1"


def test_keys_zoom_move_and_reset_and_are_named(visit, calorimeter):
    page = visit(calorimeter)
    assert page.texts("kbd") == ["↑", "↓", "Z", "Esc", "+", "\N{MINUS SIGN}", "Shift", "0"]
    picture = page.picture()
    whole, height = picture.ranges, picture.spans[1]
    page.press("+", "+", "-")
    assert picture.spans[1] == approx(height / 2, rel=1e-4)
    for key, axis, sign in [(Keys.RIGHT, 0, 1), (Keys.UP, 1, 1), (Keys.LEFT, 0, -1), (Keys.DOWN, 1, -1)]:
        before = picture.middle[axis]
        page.press_with(Keys.SHIFT, key)
        assert sign * (picture.middle[axis] - before) > 0.1
    assert page.address == ""
    page.press(Keys.DOWN, Keys.DOWN, Keys.DOWN, Keys.UP, "0")
    assert (picture.ranges, page.picked) == (whole, "cluster 1")


def test_keys_act_on_the_picture_under_the_pointer(visit, tracker):
    page = visit(tracker)
    along, side = page.picture(0), page.picture(1)
    before = along.spans, side.spans
    side.hover(side.middle)
    page.press("+")
    assert (along.spans, side.spans[0]) == (before[0], approx(before[1][0] / 2, rel=1e-4))


def test_zoom_is_a_few_tabs_away_and_keeps_the_focus(visit, atlas):
    page = visit(atlas[0], "#0")
    assert page.tabs_to("Zoom") < 10
    page.press(Keys.DOWN)
    assert (page.picked, page.driver.switch_to.active_element.text) == ("cluster 1", "Zoom")


def test_arrows_scroll_the_details_while_those_have_the_focus(visit, atlas):
    page = visit(atlas[0], "#0")
    details = page.all("#details")[0]
    details.click()
    page.press(Keys.DOWN)
    page.wait(lambda: details.get_property("scrollTop") > 0)
    assert (page.picked, page.driver.switch_to.active_element) == ("cluster 0", details)


@pytest.mark.parametrize("zoom", ["z", "++++"])
def test_the_next_pick_comes_into_view(visit, calorimeter, zoom):
    page = visit(calorimeter, "#0")
    page.press(*zoom)
    picture, details = page.picture(), page.all("#details")[0]
    page.script("arguments[0].style.height = '50px'; arguments[0].scrollTop = 40", details)
    assert not picture.sees(centre(1)) and details.get_property("scrollTop") > 0
    page.press(Keys.DOWN)
    assert picture.sees(centre(1)) and picture.spans[1] < 1
    assert details.get_property("scrollTop") == 0


def test_a_close_up_is_filled_by_the_cluster(visit, calorimeter):
    page = visit(calorimeter, "#5")
    page.click("Zoom")
    assert page.picture().spans[1] == approx(2 * barrel.DPHI / 0.8, rel=0.01)


def test_a_cluster_across_pi_has_a_close_up(visit, calorimeter):
    page = visit(calorimeter, f"#{barrel.ACROSS_PI}")
    page.press("z")
    picture = page.picture()
    assert picture.spans[1] < 3 * barrel.DPHI and abs(picture.middle[1]) == approx(math.pi, abs=0.01)
    for cell, (energy, _) in barrel.CLUSTERS[barrel.ACROSS_PI].items():
        assert picture.colour(place(cell))[0] > 150
        assert f"E = {energy} MeV" in picture.hover(place(cell))
    ticks = [float(tick) for tick in page.texts("#pictures .axis.y span")]
    assert min(ticks) < -3 and max(ticks) > 3 and all(3 < abs(tick) < math.pi for tick in ticks)


@pytest.mark.parametrize("by_hand", [False, True])
def test_another_view_keeps_the_zoom(visit, calorimeter, by_hand):
    page = visit(calorimeter, "#5")
    page.press("z", "-" if by_hand else "z")
    picture = page.picture()
    close = picture.ranges
    page.click("x\N{EN DASH}y")
    assert picture.sees(barrel.position((1, 35, 25))[:2]) and picture.spans[1] < 1000
    page.click("η\N{EN DASH}φ")
    assert picture.ranges == close
