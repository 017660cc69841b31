// What the keys do. The foot of the page names them.

// Where the scene goes when the view moves in the arrow's direction.
const ARROWS = new Map([
  ["ArrowLeft", [1, 0]],
  ["ArrowRight", [-1, 0]],
  ["ArrowUp", [0, 1]],
  ["ArrowDown", [0, -1]],
]);
const MOVE_STEP = 0.15;

function actionOf({ key, shiftKey, target }, view) {
  const { camera } = view;
  if (ARROWS.has(key)) {
    const direction = ARROWS.get(key);
    if (shiftKey)
      return () => view.follow(camera.moved(direction.map((sign, axis) => sign * MOVE_STEP * camera.size[axis])));
    // The details scroll with the arrows, and a menu steps with them.
    return direction[1] && !target.matches("#details, select") ? () => page.step(-direction[1]) : null;
  }
  if (key === "Escape") return () => page.pick(null);
  // A menu takes digits to find an entry.
  if (target.matches("select") && /\d/.test(key)) return null;
  if (key === "+" || key === "=") return () => view.follow(camera.zoomed(2));
  if (key === "-" || key === "_") return () => view.follow(camera.zoomed(0.5));
  if (key === "0") return () => page.views.forEach((view) => view.reset());
  return key === "z" || key === "Z" ? () => page.zoomToPick() : null;
}

function listenToKeys(views) {
  // The keys act on the picture that last had the pointer or the focus.
  let active;
  const activate = (view) => {
    active = view;
    for (const other of views) other.figure.classList.toggle("active", other === view);
  };
  activate(views[0]);
  for (const view of views)
    for (const type of ["pointermove", "focusin"]) view.figure.addEventListener(type, () => activate(view));

  addEventListener("keydown", (event) => {
    // Those belong to the browser.
    if (event.ctrlKey || event.metaKey || event.altKey) return;
    const action = actionOf(event, active);
    if (!action) return;
    event.preventDefault();
    hideTip();
    action();
  });
}
