"""Runs each page's `sh` and `python` examples, in order, in a folder of its own. Other fences are not for running."""

import os
import re
import shutil
import subprocess
import sys

import ferreco
import pytest
from conftest import COMMAND, ROOT

PAGES = [ROOT / "README.md", ROOT / "CONTRIBUTING.md", *sorted((ROOT / "docs").glob("*.md"))]


def examples(page):
    return re.findall(r"^```(sh|python)\n(.*?)^```$", page.read_text(), re.DOTALL | re.MULTILINE)


@pytest.mark.parametrize("page", list(filter(examples, PAGES)), ids=lambda page: page.name)
def test_the_examples_run(page, tmp_path):
    if page.name == "tracks-from-hits.md":
        shutil.copytree(ROOT / "python/tests/data/layouts", tmp_path, dirs_exist_ok=True)
    # One Python script, so that later examples can use the names of earlier ones.
    script = "import subprocess as _subprocess\n" + "".join(
        code if language == "python" else f"_subprocess.run(['bash', '-euo', 'pipefail', '-c', {code!r}], check=True)\n"
        for language, code in examples(page)
    )
    environment = os.environ | {"PATH": f"{COMMAND.parent}{os.pathsep}{os.environ['PATH']}", "MPLBACKEND": "agg"}
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, env=environment, check=True)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!https?:|#)([^)#]+)", page.read_text())
    assert [target for target in targets if not (page.parent / target).exists()] == []


@pytest.mark.parametrize("algorithm", [ferreco.Topo, ferreco.Pf, ferreco.Tracks], ids=lambda kind: kind.__name__)
def test_the_manual_has_each_column_of_a_result(algorithm):
    page = (ROOT / "docs" / f"{algorithm.__name__.lower()}.md").read_text()
    # The moments of `pf` are described once, with those of `topo`.
    page += (ROOT / "docs/topo.md").read_text() if algorithm is ferreco.Pf else ""
    page += (ROOT / "docs/calibration.md").read_text()
    rows = [f"| `{name}` | {unit} | {meaning} |" for name, (unit, meaning) in algorithm.result_columns().items()]
    assert [row for row in rows if row not in page] == []
