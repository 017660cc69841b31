// Runs inside a page of `ferreco show`, uses it as a person would, and leaves its verdict in the title.

function expect(holds, what) {
  if (!holds) throw new Error(what);
}

function check() {
  const view = panel.views[0];
  const { canvas } = view;
  const picture = () => {
    view.draw();
    return canvas.toDataURL();
  };
  const at = ([x, y]) => {
    const box = canvas.getBoundingClientRect();
    return { clientX: box.left + x / view.ratio, clientY: box.top + y / view.ratio, bubbles: true };
  };
  const press = (from, to) => {
    canvas.dispatchEvent(new PointerEvent("pointerdown", at(from)));
    for (const type of ["pointermove", "pointerup"]) canvas.dispatchEvent(new PointerEvent(type, at(to)));
  };
  const details = () => document.getElementById("details").textContent;

  const whole = picture();
  expect(view.pixels.filter((pixel) => pixel !== BACKGROUND).length > 1000, "hits are drawn");
  expect(document.querySelector("h1").textContent.includes("<img") && !document.querySelector("img"), "the file's name stays text");

  const object = panel.order[0];
  document.querySelector("#list tbody tr").click();
  expect(details().includes(`${panel.noun} ${object}`) && details().includes("seed"), "a line of the list shows its numbers");
  expect(picture() !== whole, "the picked object stands out");
  dispatchEvent(new KeyboardEvent("keydown", { key: "Escape" }));
  expect(picture() === whole, "Escape clears the pick");

  const [x, y] = EVENT.tracker ? PATHS[object].at(-1) : [centres[object].eta, centres[object].phi];
  const place = () => [view.toX(x), view.toY(y)];
  const before = place();
  canvas.dispatchEvent(new WheelEvent("wheel", { ...at(before), deltaY: -1000 }));
  expect(view.zoom > 5 && Math.hypot(...place().map((now, axis) => now - before[axis])) < 2 * view.zoom, "the wheel zooms about the pointer");
  press(place(), place());
  expect(panel.selected === object, "a click picks what is under it");
  const start = place();
  press([100, 100], [140, 100]);
  expect(Math.abs(place()[0] - start[0] - 40) < 2 && panel.selected === object, "a drag moves the picture and keeps the pick");
  panel.select(null);
  canvas.dispatchEvent(new MouseEvent("dblclick"));
  expect(picture() === whole, "a double click resets");

  for (const group of document.querySelectorAll("nav div")) {
    const [first, last] = [group.querySelector("button"), group.lastChild];
    const pressed = last.ariaPressed;
    last.click();
    expect(picture() !== whole, `the control "${group.firstChild.textContent}" changes the picture`);
    (pressed === "true" ? last : first).click();
    expect(picture() === whole, "and changes it back");
  }
}

try {
  check();
  document.title = "passed";
} catch (error) {
  document.title = `failed: ${error.message}`;
}
