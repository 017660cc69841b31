// Sensors, hits, tracks and vertices in one projection.

const SENSOR_COLOUR = "#5a6c8c";
// Each hit on a pixel adds to its colour, up to a limit, so that dense regions stand out.
const GLOW = packed([21, 27, 38]) - packed([0, 0, 0]);

function paintHits({ pixels, camera, ratio }, xs, ys) {
  const [width, height] = camera.size;
  const isCrowded = HIT_COUNT > 30000 * camera.zoom;
  const size = Math.round((isCrowded ? 1 : camera.zoom > 8 ? 3 : 2) * ratio);
  const glow = isCrowded ? GLOW : 2 * GLOW;
  const brightest = packed(BACKGROUND) + 2 * glow;
  for (let hit = 0; hit < HIT_COUNT; hit++) {
    const left = Math.floor(camera.toX(xs[hit]) - (size - 1) / 2);
    const top = Math.floor(camera.toY(ys[hit]) - (size - 1) / 2);
    if (left < 0 || top < 0 || left + size > width || top + size > height) continue;
    for (let row = top; row < top + size; row++) {
      for (let pixel = row * width + left; pixel < row * width + left + size; pixel++) {
        if (pixels[pixel] < brightest) pixels[pixel] += glow;
      }
    }
  }
}

function drawTracks(view, paths, project) {
  const { order, picked } = trackList;
  const crowding = Math.min(Math.sqrt((200 * view.camera.zoom * view.ratio) / order.length), 0.9);
  const dimming = vertexList.picked !== null ? 0.12 : picked !== null ? 0.45 : 1;
  for (const track of TRACKS.keys()) {
    if (!isTrackShown(track)) continue;
    const alpha = Math.min(crowding * Math.sqrt(PT?.[track] / 1.5 || 1), 1);
    // Browsers have a fast way for lines of one pixel.
    view.line(TYPES[TRACKS[track].kind].colour, alpha * dimming, 1 / view.ratio, paths[track]);
  }
  for (const track of TRACKS_OF_VERTEX[vertexList.picked]?.filter(isTrackShown) ?? [])
    view.line("#ffffff", 0.9, 1, paths[track]);
  if (picked === null || !isTrackShown(picked)) return;
  view.line("#000000", 0.6, 5, paths[picked]);
  view.line("#ffffff", 1, 2, paths[picked]);
  for (const point of [...TRACKS[picked].seed, ...TRACKS[picked].hits.map(pointOf)])
    view.circle("#ffffff", 1, 1.2, project(point), 4);
}

// `project` gives the two coordinates of a point. In those, `closeUp` gives the region round a vertex, and
// `outlines` are the sensors.
function projection({ project, closeUp, outlines, ...scene }) {
  const [xs, ys] = [new Float32Array(HIT_COUNT), new Float32Array(HIT_COUNT)];
  for (let hit = 0; hit < HIT_COUNT; hit++) [xs[hit], ys[hit]] = project(pointOf(hit));
  const [paths, vertices] = [PATHS.map((path) => path.map(project)), VERTICES.map(project)];
  const sensors = outlines.map((ends) => [ends.slice(0, 2), ends.slice(2)]);
  const boundsOf = (points) => [0, 1].map((axis) => extent(points.map((point) => point[axis])));
  const [hitsX, hitsY] = [extent(xs), extent(ys)];
  return {
    ...scene,
    bounds: boundsOf([[0, 0], [hitsX[0], hitsY[0]], [hitsX[1], hitsY[1]], ...sensors.flat(), ...paths.flat()]),
    boundsOfPick() {
      if (vertexList.picked !== null) return closeUp(vertices[vertexList.picked]);
      return paths[trackList.picked]?.length ? boundsOf(paths[trackList.picked]) : null;
    },
    paint: (view) => paintHits(view, xs, ys),
    overlay(view) {
      for (const sensor of sensors) view.line(SENSOR_COLOUR, 0.35, 1 / view.ratio, sensor);
      drawTracks(view, paths, project);
      drawVertices(view, vertices);
    },
    find(view, pixel) {
      const vertex = nearest(vertices.map((point) => view.distance(point, pixel)));
      if (vertex !== null) return foundVertex(vertex);
      const track = nearest(
        paths.map((path, track) => (isTrackShown(track) ? distanceToPath(view, path, pixel) : Infinity)),
      );
      return track === null
        ? { lines: [], pick: null }
        : { lines: [describeTrack(track)], pick: trackList.item(track) };
    },
  };
}
