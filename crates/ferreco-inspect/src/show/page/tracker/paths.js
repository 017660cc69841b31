// The line of each track. It goes through the hits, and does not use the fitted parameters.

// The track's vertex, its seed's points and a hit of each layer.
function pointsOf(track) {
  const { seed, hits } = TRACKS[track];
  const points = [...(vertexOf(track) === null ? [] : [VERTICES[vertexOf(track)]]), ...seed];
  // A hit just behind another is in the same layer, and may be the middle of a long strip that would bend the line.
  const isFurther = (point, last) =>
    Math.hypot(...point.map((end, axis) => end - last[axis])) > 0.1 * Math.hypot(...last);
  for (const point of hits.map(pointOf)) if (!points.length || isFurther(point, points.at(-1))) points.push(point);
  return points;
}

// Adds points between these, on arcs with the curvature of the circle through the first, the middle and the last.
function curved(points) {
  if (!points.length) return [];
  const [a, b, c] = [0, points.length >> 1, points.length - 1].map((index) => points[index]);
  const side = (p, q) => Math.hypot(q[0] - p[0], q[1] - p[1]);
  const curvature =
    (2 * ((b[0] - a[0]) * (c[1] - b[1]) - (b[1] - a[1]) * (c[0] - b[0]))) / (side(a, b) * side(b, c) * side(a, c)) || 0;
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

const PATHS = TRACKS.map((_, track) => curved(pointsOf(track)));

// From a projected path to a pixel, in the units of the screen.
function distanceToPath({ camera, ratio }, path, [x, y]) {
  let least = Infinity;
  path.forEach((point, index) => {
    const [[ax, ay], [bx, by]] = [path[index - 1] ?? point, point].map(([u, v]) => [
      camera.toX(u) - x,
      camera.toY(v) - y,
    ]);
    const t = Math.min(Math.max((ax * (ax - bx) + ay * (ay - by)) / ((bx - ax) ** 2 + (by - ay) ** 2) || 0, 0), 1);
    least = Math.min(least, Math.hypot(ax + t * (bx - ax), ay + t * (by - ay)));
  });
  return least / ratio;
}
