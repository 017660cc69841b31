// The primary vertices: their marks, and a picture of them along the beam.

const VERTEX_COLOUR = "#c9a0ff";
const HARDEST_COLOUR = "#fff06a";
// A close-up of a vertex reaches 3 mm to each side.
const VERTEX_REACH = UNIT === "mm" ? 3 : 0.3;
const PICK_DISTANCE = 8;

const vertexColour = (vertex) => (vertex === 0 ? HARDEST_COLOUR : VERTEX_COLOUR);
const aroundVertex = (coordinate) => [coordinate - VERTEX_REACH, coordinate + VERTEX_REACH];

// The picked vertex, or that of the picked track.
const litVertex = () => vertexList.picked ?? vertexOf(trackList.picked);

// The index of the least distance, if that is small enough for a click.
function nearest(distances) {
  const least = distances.reduce((a, b) => Math.min(a, b), PICK_DISTANCE);
  return distances.includes(least) ? distances.indexOf(least) : null;
}

// A diamond at each of the `points`, with the hardest vertex on top.
function drawVertices(view, points) {
  const { camera, context, ratio } = view;
  for (const vertex of [...points.keys()].reverse()) {
    const [[x, y], reach] = [camera.toPixel(points[vertex]), (vertex === 0 ? 6 : 4) * ratio];
    view.stroke(`rgb(${BACKGROUND})`, 1, 1.5, () => {
      for (const [dx, dy] of [
        [1, 0],
        [0, 1],
        [-1, 0],
        [0, -1],
        [1, 0],
      ])
        context.lineTo(x + dx * reach, y + dy * reach);
    });
    Object.assign(context, { fillStyle: vertexColour(vertex) }).fill();
  }
  if (litVertex() !== null) view.circle("#ffffff", 1, 2, points[litVertex()], 9);
}

const foundVertex = (vertex) => ({ lines: [describeVertex(vertex)], pick: vertexList.item(vertex) });

// Each vertex stands at its z, as high as it has tracks.
function beamScene() {
  const tops = VERTICES.map(([, , z], vertex) => [z, TRACK_COUNTS?.[vertex] ?? 1]);
  const stems = tops.map(([z, tracks]) => [
    [z, 0],
    [z, tracks],
  ]);
  const [low, high] = extent(tops.map(([z]) => z));
  return {
    title: "Primary vertices along the beam",
    axes: [
      ["z", UNIT],
      [TRACK_COUNTS ? "tracks" : "vertices", ""],
    ],
    keepsHeight: true,
    bounds: [
      [low - VERTEX_REACH, high + VERTEX_REACH],
      [0, 1.1 * extent([1, ...tops.map(([, tracks]) => tracks)])[1]],
    ],
    boundsOfPick: () => (litVertex() === null ? null : [aroundVertex(tops[litVertex()][0]), [0, 0]]),
    overlay(view) {
      stems.forEach((stem, vertex) => view.line(vertexColour(vertex), 0.7, 1, stem));
      drawVertices(view, tops);
    },
    find(view, pixel) {
      const vertex =
        nearest(tops.map((top) => view.distance(top, pixel))) ??
        nearest(stems.map((stem) => distanceToPath(view, stem, pixel)));
      return vertex === null ? { lines: [], pick: null } : foundVertex(vertex);
    },
  };
}
