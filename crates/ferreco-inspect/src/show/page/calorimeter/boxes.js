// Cells as boxes in a picture. A scene keeps x, y, width and height of each hit in one array.

// The side of a cell of unknown size, in pixels. It grows a little with the zoom.
const dotSize = ({ camera, ratio }) => Math.min(4 * camera.zoom ** 0.25, 12) * ratio;

// Later cells cover earlier ones.
const COLDEST_FIRST = Uint32Array.from(TRANSVERSE.keys()).sort(
  (a, b) => (LEADER[a] >= 0) - (LEADER[b] >= 0) || Math.abs(TRANSVERSE[a]) - Math.abs(TRANSVERSE[b]),
);

// The hits that the controls let through, and then those of the pick with their shares, in the order of drawing.
const drawn = { hits: [], picked: [], shares: [] };

function chooseDrawn(cluster) {
  const { hits, shares } = CLUSTERS[cluster] ?? { hits: [], shares: [] };
  const size = (i) => Math.abs(shares[i] * TRANSVERSE[hits[i]]);
  const order = [...hits.keys()].filter((i) => isHitShown(hits[i])).sort((a, b) => size(a) - size(b));
  Object.assign(drawn, {
    hits: COLDEST_FIRST.filter(isHitShown),
    picked: order.map((i) => hits[i]),
    shares: order.map((i) => shares[i]),
  });
}

// A hit for which `boxOf` gives nothing is not in the scene.
function boxesOf(boxOf) {
  const boxes = new Float32Array(4 * HIT_COUNT).fill(NaN);
  for (let hit = 0; hit < HIT_COUNT; hit++) boxes.set(boxOf(hit) ?? [], 4 * hit);
  return boxes;
}

// With `phi`, y is an azimuth, and is taken within half a turn of that.
function boundsOfBoxes(boxes, hits, phi) {
  return [0, 1].map((axis) => {
    const ends = new Float64Array(2 * hits.length);
    hits.forEach((hit, i) => {
      const [centre, half] = [boxes[4 * hit + axis], boxes[4 * hit + 2 + axis] / 2];
      const near = axis === 1 && Number.isFinite(phi) ? phi + wrapped(centre - phi) : centre;
      [ends[2 * i], ends[2 * i + 1]] = [near - half, near + half];
    });
    return extent(ends);
  });
}

// With `shares`, only that part of each box's area is filled.
function fillBoxes(view, boxes, hits, colours, shares) {
  const [{ pixels, camera }, dot] = [view, dotSize(view)];
  const [[width, height], [scaleX, scaleY]] = [camera.size, camera.scales];
  for (let i = 0; i < hits.length; i++) {
    const hit = hits[i];
    const [x, y] = [camera.toX(boxes[4 * hit]), camera.toY(boxes[4 * hit + 1])];
    const part = shares ? Math.sqrt(Math.min(Math.abs(shares[i]), 1)) : 1;
    const halfWidth = (part * Math.max(boxes[4 * hit + 2] * scaleX || dot, 1)) / 2;
    const halfHeight = (part * Math.max(boxes[4 * hit + 3] * scaleY || dot, 1)) / 2;
    // A dark seam shows each cell once there is room for one.
    const left = Math.round(Math.max(x - halfWidth + (halfWidth > 6 ? 1 : 0), 0));
    const right = Math.round(Math.min(x + halfWidth, width));
    const top = Math.round(Math.max(y - halfHeight + (halfHeight > 6 ? 1 : 0), 0));
    const bottom = Math.round(Math.min(y + halfHeight, height));
    if (!(left < right)) continue;
    for (let row = top * width, colour = colours[hit]; row < bottom * width; row += width) {
      for (let pixel = row + left; pixel < row + right; pixel++) pixels[pixel] = colour;
    }
  }
}

function paintBoxes(view, boxes) {
  const { bright, dim } = palette(chosen.colouring);
  fillBoxes(view, boxes, drawn.hits, drawn.picked.length ? dim : bright);
  fillBoxes(view, boxes, drawn.picked, bright, drawn.shares);
}

// The hit that is on top at a pixel.
function hitAt(view, boxes, [x, y]) {
  const [{ camera, ratio }, dot] = [view, dotSize(view)];
  const covers = (offset, size) => Math.abs(offset) <= Math.max(size || dot, CLICK_SLACK * ratio) / 2;
  const isThere = (hit) =>
    covers(camera.toX(boxes[4 * hit]) - x, boxes[4 * hit + 2] * camera.scales[0]) &&
    covers(camera.toY(boxes[4 * hit + 1]) - y, boxes[4 * hit + 3] * camera.scales[1]);
  return drawn.picked.findLast(isThere) ?? drawn.hits.findLast(isThere);
}
