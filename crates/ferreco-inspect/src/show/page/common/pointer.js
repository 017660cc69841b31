// What the mouse does in a picture.

const CLICK_SLACK = 4;
const TIP_GAP = 14;

function showTip(event, lines) {
  const tip = Object.assign(byId("tip"), { textContent: lines.join("\n"), hidden: false });
  const place = (pointer, size, room) =>
    `${Math.max(pointer + TIP_GAP + size < room ? pointer + TIP_GAP : pointer - TIP_GAP - size, 0)}px`;
  styled(tip, {
    left: place(event.clientX, tip.offsetWidth, innerWidth),
    top: place(event.clientY, tip.offsetHeight, innerHeight),
  });
}

function hideTip() {
  byId("tip").hidden = true;
}

// With as many digits as a pixel is worth.
function coordinatesAt({ camera, scene }, pixel) {
  const coordinate = (value, axis) => {
    const [name, unit] = scene.axes[axis];
    const digits = Math.min(Math.max(Math.ceil(Math.log10(camera.scales[axis])), 0), 8);
    return `${name} = ${withUnit((axis === 1 && scene.isAzimuthal ? wrapped(value) : value).toFixed(digits), unit)}`;
  };
  return camera
    .toWorld(pixel)
    .map(coordinate)
    .slice(0, scene.keepsHeight ? 1 : 2)
    .join(", ");
}

function listenToPointer(view) {
  const { canvas } = view;
  const pixelOf = (event) => {
    const box = canvas.getBoundingClientRect();
    return [(event.clientX - box.left) * view.ratio, (event.clientY - box.top) * view.ratio];
  };
  let [drag, wasDragged, pickBefore] = [null, false, null];

  canvas.onpointerdown = (event) => {
    if (event.button !== 0) return;
    [drag, wasDragged] = [{ start: pixelOf(event), camera: view.camera }, false];
    canvas.setPointerCapture(event.pointerId);
  };
  canvas.onpointerup = canvas.onpointercancel = () => (drag = null);
  canvas.onpointerleave = hideTip;
  canvas.onpointermove = (event) => {
    const pixel = pixelOf(event);
    if (!drag) return showTip(event, [coordinatesAt(view, pixel), ...view.scene.find(view, pixel).lines]);
    const shift = pixel.map((position, axis) => position - drag.start[axis]);
    wasDragged ||= Math.hypot(...shift) > CLICK_SLACK * view.ratio;
    if (!wasDragged) return;
    hideTip();
    view.follow(drag.camera.moved(shift));
  };

  // A double click starts as a click, which is then taken back.
  canvas.onclick = (event) => {
    if (event.detail > 1) return;
    pickBefore = page.picked;
    if (!wasDragged) page.pick(view.scene.find(view, pixelOf(event)).pick);
  };
  canvas.ondblclick = () => {
    page.pick(pickBefore);
    view.reset();
  };

  const onWheel = (event) => {
    event.preventDefault();
    view.follow(view.camera.zoomed(Math.exp(-event.deltaY * (event.deltaMode ? 0.05 : 0.002)), pixelOf(event)));
  };
  canvas.addEventListener("wheel", onWheel, { passive: false });
}
