"""What a tracker page says about tracks and vertices."""

from pytest import approx
from selenium.webdriver import Keys

HARDEST_VERTEX, WHITE = (255, 240, 106), (255, 255, 255)


def test_the_key_and_the_units(visit, tracker):
    page = visit(tracker, "#0")
    for words in ["pT5: seed and", "pLS: seed alone", "Hit", "Sensor", "Primary vertex"]:
        assert words in page.text("#legend")
    assert [page.numbers()[name].split()[-1] for name in ["pt", "phi", "dz"]] == ["GeV", "rad", "cm"]
    assert page.texts("#pictures .axis b") == ["x [cm]", "y [cm]", "z [cm]", "r [cm]"]


def test_a_click_picks_a_track(visit, tracker, tracks, tracker_event):
    page = visit(tracker)
    track = max(range(len(tracks["pt"])), key=lambda track: len(tracks["hits"][track]))
    point = [tracker_event[name][tracks["hits"][track][-2]] for name in ["ph2_x", "ph2_y"]]
    picture = page.picture()
    for _ in range(3):
        picture.scroll(point, -400)
    picture.click(point)
    assert (page.picked, page.address) == (f"track {track}", f"#{track}")


def test_a_bare_seed_has_its_hits_counted_and_listed(visit, tracker, tracks, tracker_event):
    track = tracks["type"].index("pLS")
    hits = tracker_event["see_hitIdx"][tracks["seed"][track]]
    page = visit(tracker, f"#{track}")
    assert (page.texts("h3"), page.texts("tr.picked td")[-1]) == ([f"{len(hits)} pixel hits"], str(len(hits)))
    listed = [[float(cell) for cell in row] for row in page.rows("#details table:last-of-type tbody")]
    assert listed == [approx([hit, *(tracker_event[f"pix_{axis}"][hit] for axis in "xyz")], rel=1e-3) for hit in hits]


def test_the_list_and_the_pictures_follow_the_filters(visit, tracker, tracks):
    page = visit(tracker)
    images = [page.picture().image()]
    for button, least in [("pLS", 0), ("2", 2)]:
        page.click(button)
        kept = [track for track, pt in enumerate(tracks["pt"]) if pt >= least and tracks["type"][track] != "pLS"]
        assert page.listed() == sorted(kept, key=lambda track: -tracks["pt"][track])
        images.append(page.picture().image())
    assert len(set(images)) == 3
    page.click("pLS")
    page.click("0")
    assert (page.picture().image(), len(page.listed())) == (images[0], len(tracks["pt"]))


def test_vertices_are_drawn_listed_and_picked(visit, tracker, tracks):
    page, count = visit(tracker), len(tracks["vertex_z"])
    side, beam = page.picture(1), page.picture(2)
    tops = list(zip(tracks["vertex_z"], tracks["vertex_n_tracks"], strict=True))
    assert side.colour((tops[0][0], 0)) == beam.colour(tops[0]) == HARDEST_VERTEX
    beam.click(tops[1])
    assert (page.picked, page.address, page.listed()) == ("vertex 1", "#v1", list(range(count)))
    own = [track for track, vertex in enumerate(tracks["vertex"]) if vertex == 1]
    assert sorted(int(row[0]) for row in page.rows("#details table:last-of-type tbody")) == own
    assert page.numbers()["vertex_cov_zz"].endswith(" cm²")
    page.reload()
    page.press(Keys.DOWN, "z")
    assert page.picked == "vertex 2"
    assert page.picture(2).middle[0] == approx(tops[2][0], abs=1e-3) and page.picture(1).spans[0] < 5


def test_a_track_shows_its_vertex(visit, tracker, tracks):
    top = tracks["vertex_z"][1], tracks["vertex_n_tracks"][1]
    assert WHITE not in visit(tracker).picture(2).colours(top, reach=11)
    assert WHITE in visit(tracker, f"#{tracks['vertex'].index(1)}").picture(2).colours(top, reach=11)


def test_another_programs_tracks_need_only_their_hits(visit, tracker_folder, tracks):
    tracker_folder.write("bare.parquet", {"hits": [hits for hits in tracks["hits"] if hits]})
    page = visit(tracker_folder.show("bare.parquet", "events.parquet"), "#1")
    page.press("z", Keys.DOWN)
    assert (page.rows("#list thead"), page.picked, len(page.all("canvas"))) == ([["track", "hits"]], "track 2", 2)


def test_another_programs_vertices_need_only_their_positions(visit, tracker_folder, tracks):
    vertices = {f"vertex_{axis}": tracks[f"vertex_{axis}"] for axis in "xyz"}
    tracker_folder.write("placed.parquet", {"hits": [hits for hits in tracks["hits"] if hits]} | vertices)
    page = visit(tracker_folder.show("placed.parquet", "events.parquet"), "#v0")
    assert (page.rows("#list thead"), list(page.numbers())) == ([["vertex", "z [cm]"]], list(vertices))
    assert page.picture(2).colour((vertices["vertex_z"][0], 1)) == HARDEST_VERTEX
