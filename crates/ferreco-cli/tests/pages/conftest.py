"""The browsers, and the pages that they try. `scripts/test-pages` runs these tests."""

import os
import shutil
import subprocess
from pathlib import Path

import barrel
import browsers
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from page import Page

PINNED = Path(__file__).resolve().parents[1] / "pinned/data"
FERRECO = shutil.which(os.environ.get("FERRECO", "ferreco"))


def pytest_configure():
    if FERRECO is None:
        raise pytest.UsageError(f"the command {os.environ.get('FERRECO', 'ferreco')} was not found")
    try:
        for browser in browsers.PROGRAMS:
            browsers.programs(browser)
    except FileNotFoundError as missing:
        raise pytest.UsageError(missing) from None


@pytest.fixture(scope="session", params=browsers.PROGRAMS)
def driver(request):
    with browsers.start(request.param) as driver:
        yield driver


@pytest.fixture
def visit(driver):
    """Opens a page. The test fails if a script of the page does."""
    page = Page(driver)
    yield page.visit
    assert page.errors() == []


class Folder:
    def __init__(self, path):
        self.path = path

    def run(self, *arguments):
        subprocess.run([Path(FERRECO).resolve(), *arguments], cwd=self.path, check=True)

    def show(self, result, events, *options):
        page = self.path / f"{result}.html"
        self.run("show", result, "--input", events, *options, "-o", page, "--force")
        return page

    def first_event(self, name):
        return pq.read_table(self.path / name).to_pylist()[0]

    def write(self, name, event, **metadata):
        metadata = {f"ferreco.{key}": value for key, value in metadata.items()}
        pq.write_table(pa.Table.from_pylist([event], metadata=metadata), self.path / name)


@pytest.fixture(scope="session")
def new_folder(tmp_path_factory):
    return lambda: Folder(tmp_path_factory.mktemp("page"))


@pytest.fixture(scope="session")
def calorimeter(new_folder):
    return barrel.write_page(new_folder())


@pytest.fixture(scope="session")
def atlas(new_folder):
    folder, events, cells = new_folder(), PINNED / "topo/events.parquet", PINNED / "topo/cells.parquet"
    folder.run("topo", events, "-g", cells, "--preset", "atlas-offline", "--noise", "noise_mu60", "-o", "topo.parquet")
    return folder.show("topo.parquet", events, "-g", cells), folder.first_event("topo.parquet")


@pytest.fixture(scope="session")
def granular(new_folder):
    """Hits that bring their positions, in 70 layers."""
    folder, events = new_folder(), PINNED / "granular/jets.parquet"
    folder.run("pf", events, "--config", PINNED / "granular/hits.toml", "-o", "pf.parquet")
    return folder.show("pf.parquet", events), folder.first_event("pf.parquet"), folder.first_event(events)


@pytest.fixture(scope="session")
def tracker_folder(new_folder):
    folder = new_folder()
    folder.run("simulate", "tracks", "-o", ".", "--count", "1", "--pileup", "10")
    folder.run("tracks", "events.parquet", "-g", "sensors.parquet", "--keep", "vertices", "-o", "tracks.parquet")
    return folder


@pytest.fixture(scope="session")
def tracker(tracker_folder):
    return tracker_folder.show("tracks.parquet", "events.parquet", "-g", "sensors.parquet")


@pytest.fixture(scope="session")
def tracks(tracker_folder):
    return tracker_folder.first_event("tracks.parquet")


@pytest.fixture(scope="session")
def tracker_event(tracker_folder):
    return tracker_folder.first_event("events.parquet")
