// Hits and tracks, seen along the beam and from the side. A track is drawn through its hits.

const { unit: UNIT_OF_LENGTH, hits: HITS, tracks: TRACKS, outlines: OUTLINES } = EVENT.tracker;
const COLOURS = { pT5: "#ffb454", pT3: "#ff6f91", T5: "#5ee6a8", pLS: "#6cb6ff" };
// Each hit on a pixel adds to its colour, up to a limit, so that dense regions stand out.
const GLOW = packed([21, 27, 38]) - packed([0, 0, 0]);
const HIT_COUNT = HITS.length / 3;
const PICK_DISTANCE = 10;

const lengths = (...axes) => axes.map((axis) => `${axis}/${UNIT_OF_LENGTH}`);
const pointOf = (hit) => HITS.slice(3 * hit, 3 * hit + 3);
const pt = (track) => Number(NUMBERS.get("pt")?.[track] ?? Infinity);
const state = { kinds: new Set(Object.keys(COLOURS)), leastPt: 0 };
const isVisible = (track) => state.kinds.has(TRACKS[track].kind) && !(pt(track) < state.leastPt);

// The seed's points and a hit of each layer, with points between them on the circle through the first, middle and last.
function pathOf({ seed, hits }) {
  const points = [...seed];
  // A hit just behind another is in the same layer, and may be the middle of a long strip that would bend the line.
  const isFurther = (point, last) => Math.hypot(...point.map((end, axis) => end - last[axis])) > 0.1 * Math.hypot(...last);
  for (const point of hits.map(pointOf)) if (!points.length || isFurther(point, points.at(-1))) points.push(point);
  if (!points.length) return [];
  const [a, b, c] = [0, points.length >> 1, points.length - 1].map((index) => points[index]);
  const side = (p, q) => Math.hypot(q[0] - p[0], q[1] - p[1]);
  const curvature = (2 * ((b[0] - a[0]) * (c[1] - b[1]) - (b[1] - a[1]) * (c[0] - b[0]))) / (side(a, b) * side(b, c) * side(a, c)) || 0;
  return points.flatMap((to, index) => {
    const from = points[index - 1];
    if (!from) return [to];
    const turn = curvature * side(from, to);
    const steps = Math.min(Math.ceil(Math.abs(turn) / 0.1), 8) || 1;
    return Array.from({ length: steps }, (_, step) => {
      const t = (step + 1) / steps;
      const bulge = (turn * t * (1 - t)) / 2;
      const [dx, dy, dz] = to.map((end, axis) => end - from[axis]);
      return [from[0] + t * dx + bulge * dy, from[1] + t * dy - bulge * dx, from[2] + t * dz];
    });
  });
}

function distanceToPath(view, path, x, y) {
  let least = Infinity;
  path.forEach((point, index) => {
    const [[ax, ay], [bx, by]] = [path[index - 1] ?? point, point].map(([u, v]) => [view.toX(u) - x, view.toY(v) - y]);
    const t = Math.min(Math.max((ax * (ax - bx) + ay * (ay - by)) / ((bx - ax) ** 2 + (by - ay) ** 2) || 0, 0), 1);
    least = Math.min(least, Math.hypot(ax + t * (bx - ax), ay + t * (by - ay)));
  });
  return least;
}

function paintHits({ pixels, width, height, originX, originY, scaleX, scaleY, ratio, zoom }, xs, ys) {
  const isCrowded = HIT_COUNT > 30000 * zoom;
  const size = Math.round((isCrowded ? 1 : zoom > 8 ? 3 : 2) * ratio);
  const glow = isCrowded ? GLOW : 2 * GLOW;
  const brightest = BACKGROUND + 2 * glow;
  for (let hit = 0; hit < HIT_COUNT; hit++) {
    const left = Math.floor(originX + xs[hit] * scaleX - (size - 1) / 2);
    const top = Math.floor(originY - ys[hit] * scaleY - (size - 1) / 2);
    if (left < 0 || top < 0 || left + size > width || top + size > height) continue;
    for (let row = top; row < top + size; row++) {
      for (let pixel = row * width + left; pixel < row * width + left + size; pixel++) {
        if (pixels[pixel] < brightest) pixels[pixel] += glow;
      }
    }
  }
}

function projection(labels, keepsShape, project, outlines) {
  const [xs, ys] = [new Float32Array(HIT_COUNT), new Float32Array(HIT_COUNT)];
  for (let hit = 0; hit < HIT_COUNT; hit++) [xs[hit], ys[hit]] = project(pointOf(hit));
  const paths = PATHS.map((path) => path.map(project));
  const trace = (view, lines) => (context) => {
    for (const line of lines) line.forEach(([x, y], index) => context[index ? "lineTo" : "moveTo"](view.toX(x), view.toY(y)));
  };
  const sensors = outlines.map((ends) => [ends.slice(0, 2), ends.slice(2)]);
  const boundsOf = (points) => [0, 1].map((axis) => extent(points.map((point) => point[axis])));
  const nearest = (view, x, y) => {
    const distances = paths.map((path, track) => (isVisible(track) ? distanceToPath(view, path, x, y) : Infinity));
    const least = distances.reduce((a, b) => Math.min(a, b), PICK_DISTANCE * view.ratio);
    return distances.includes(least) ? distances.indexOf(least) : null;
  };
  const [hitsX, hitsY] = [extent(xs), extent(ys)];
  return {
    labels,
    keepsShape,
    bounds: boundsOf([[0, 0], [hitsX[0], hitsY[0]], [hitsX[1], hitsY[1]], ...sensors.flat()]),
    boundsOf: (track) => boundsOf(paths[track]),
    paint: (view) => paintHits(view, xs, ys),
    overlay(view) {
      // Browsers have a fast way for lines of one pixel.
      const hairline = 1 / view.ratio;
      for (const sensor of sensors) view.stroke("#5a6c8c", 0.35, hairline, trace(view, [sensor]));
      const visible = [...TRACKS.keys()].filter(isVisible);
      const crowding = Math.min(Math.sqrt((200 * view.zoom * view.ratio) / visible.length), 0.9);
      for (const track of visible) {
        const alpha = Math.min(crowding * Math.sqrt(Number.isFinite(pt(track)) ? pt(track) / 1.5 : 1), 1);
        view.stroke(COLOURS[TRACKS[track].kind], alpha * (panel.selected === null ? 1 : 0.6), hairline, trace(view, [paths[track]]));
      }
      if (panel.selected === null) return;
      view.stroke("#ffffff", 1, 2, trace(view, [paths[panel.selected]]));
      const { seed, hits } = TRACKS[panel.selected];
      for (const [x, y] of [...seed, ...hits.map(pointOf)].map(project)) {
        view.stroke("#ffffff", 1, 1.2, (context) => context.arc(view.toX(x), view.toY(y), 4 * view.ratio, 0, 2 * Math.PI));
      }
    },
    pick: nearest,
    describe: (view, x, y) => [nearest(view, x, y)].filter((track) => track !== null).map((track) => `track ${track}`),
  };
}

const PATHS = TRACKS.map(pathOf);
const views = [
  new View(projection(lengths("x", "y"), true, ([x, y]) => [x, y], OUTLINES[0])),
  new View(projection(lengths("z", "r"), false, ([x, y, z]) => [z, Math.hypot(x, y)], OUTLINES[1])),
];
const redraw = () => views.forEach((view) => view.redraw());
if (TRACKS.some(({ kind }) => kind !== "T5")) control("type", Object.keys(COLOURS), state.kinds, redraw, COLOURS);
if (NUMBERS.has("pt")) control("pT/GeV above", [0, 1, 2, 5, 10], 0, (least) => redraw((state.leastPt = least)));
const listed = [["pt", "pT/GeV"], ["eta", "η"], ["phi", "φ"]].filter(([name]) => NUMBERS.has(name));
panel.start({
  noun: "track",
  summary: `${counted(TRACKS.length, "track")} in ${counted(HIT_COUNT, "hit")}`,
  order: [...TRACKS.keys()].sort((a, b) => pt(b) - pt(a) || a - b),
  heads: ["type", ...listed.map(([, head]) => head), "hits"],
  row: (track) => [TRACKS[track].kind, ...listed.map(([name]) => Number(NUMBERS.get(name)[track]).toFixed(2)), TRACKS[track].hits.length],
  members: (track) => [[counted(TRACKS[track].hits.length, TRACKS[track].seed.length ? "outer hit" : "hit"), ["hit", ...lengths("x", "y", "z")], TRACKS[track].hits.map((hit) => [hit, ...pointOf(hit)])]],
  views,
});
