"""Everything fits, in a wide window and in a narrow one."""

import pytest

# The texts that leave their box or run into another.
MISFITS = """
const parts = [...document.querySelectorAll("#legend span, nav button, footer span, figcaption > *, .axis b")];
const boxes = parts.map((part) => part.getBoundingClientRect());
const AXES = [["left", "right"], ["top", "bottom"]];
const isInside = (a, b) => AXES.every(([low, high]) => a[low] >= b[low] - 1 && a[high] <= b[high] + 1);
const overlap = (a, b) => AXES.every(([low, high]) => Math.min(a[high], b[high]) - Math.max(a[low], b[low]) > 1);
const fits = (part, i) =>
  isInside(boxes[i], part.closest("figure, section, nav, footer").getBoundingClientRect()) &&
  boxes.every((other, j) => i === j || !overlap(boxes[i], other));
const wide = [...document.querySelectorAll("html, .scroll")].filter((box) => box.scrollWidth > box.clientWidth);
return [...parts.filter((part, i) => !fits(part, i)).map((part) => part.textContent), ...wide.map((box) => box.id)];
"""


@pytest.mark.parametrize("width", [1400, 960])
def test_no_text_runs_into_another(visit, atlas, granular, tracker, width):
    for path in [atlas[0], granular[0], tracker]:
        page = visit(path, "#0", width)
        assert page.script(MISFITS) == [], path.name
        assert all(min(canvas.size.values()) > 80 for canvas in page.all("canvas"))
