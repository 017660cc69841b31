// The whole calorimeter in three projections, with a ring for each cluster.

const RING_COLOUR = "#b4f5c8";
const HARDEST = extent(CENTRES.map(({ transverse }) => Math.abs(transverse)))[1];
const ringRadius = (cluster) => 2 + 20 * Math.sqrt(Math.abs(CENTRES[cluster].transverse) / HARDEST || 0);

// The cluster whose ring or whose centre is under a pixel, and the smallest ring that goes round it.
function ringsAt(view, clusters, position, pixel) {
  let [touched, least, around] = [undefined, CLICK_SLACK, undefined];
  for (const cluster of clusters) {
    const [distance, radius] = [view.distance(position(CENTRES[cluster]), pixel), ringRadius(cluster)];
    const miss = Math.min(distance, Math.abs(distance - radius));
    if (miss < least) [touched, least] = [cluster, miss];
    if (distance < radius && (around === undefined || radius < ringRadius(around))) around = cluster;
  }
  return { touched, around };
}

function drawRings(view, clusters, position) {
  const { picked } = clusterList;
  const ring = (cluster, ...style) => view.circle(...style, position(CENTRES[cluster]), ringRadius(cluster));
  for (const cluster of clusters) ring(cluster, RING_COLOUR, picked === null ? 0.6 : 0.3, 1);
  if (picked === null || !isClusterShown(picked)) return;
  ring(picked, "#000000", 0.6, 4);
  ring(picked, "#ffffff", 1, 2);
}

// The line at which φ goes from π to -π. In the whole picture that is the edge, and needs no mark.
function drawSeam({ camera, context, ratio }) {
  if (camera.zoom <= 1 && Math.abs(wrapped(camera.centre[1] - middle(camera.scene.bounds[1]))) < 0.1) return;
  const y = Math.round(camera.toY(Math.PI));
  Object.assign(context, { fillStyle: "#97a3b7", font: `${11 * ratio}px system-ui, sans-serif` });
  for (let x = 0; x < camera.size[0]; x += 8 * ratio) context.fillRect(x, y, 4 * ratio, 1);
  context.fillText("φ = ±π", 6 * ratio, y - 5 * ratio);
}

// `position` gives the two coordinates of anything with eta, phi and radius, and `size` the extents of a hit.
function projection({ position, size, hasRings = true, ...scene }) {
  const ringed = () => (hasRings ? clusterList.order : []);
  const boxes = boxesOf((hit) => [...position(placeOf(hit)), ...size(hit)]);
  const boundsOf = (hits, phi) =>
    hits.length ? boundsOfBoxes(boxes, hits, scene.isAzimuthal ? phi : undefined) : null;
  return {
    ...scene,
    bounds: boundsOfBoxes(boxes, COLDEST_FIRST),
    // The last of the hits is the hottest.
    boundsOfHits: (hits) => boundsOf(hits, HITS.phi[hits.at(-1)]),
    boundsOfPick: () => boundsOf(CLUSTERS[clusterList.picked]?.hits ?? [], CENTRES[clusterList.picked]?.phi),
    hitsSeenBy: (camera) => drawn.hits.filter((hit) => camera.sees([boxes[4 * hit], boxes[4 * hit + 1]])),
    paint: (view) => paintBoxes(view, boxes),
    overlay(view) {
      if (scene.isAzimuthal) drawSeam(view);
      drawRings(view, ringed(), position);
    },
    find(view, pixel) {
      const [hit, { touched, around }] = [hitAt(view, boxes, pixel), ringsAt(view, ringed(), position, pixel)];
      const cluster = touched ?? (LEADER[hit] >= 0 ? LEADER[hit] : around);
      const lines = [...describeHit(hit), ...(touched === undefined ? [] : [describeRing(touched)])];
      return { lines, pick: cluster === undefined ? null : clusterList.item(cluster) };
    },
  };
}

// In mm, across the direction from the origin.
const widthInEta = (hit) => HITS.radius[hit] * HITS.deta[hit];
const widthInPhi = (hit) => HITS.radius[hit] * HITS.dphi[hit];

const PROJECTIONS = {
  "η–φ": {
    title: "Seen from the collision",
    axes: [
      ["η", ""],
      ["φ", "rad"],
    ],
    isAzimuthal: true,
    position: ({ eta, phi }) => [eta, phi],
    size: (hit) => [HITS.deta[hit], HITS.dphi[hit]],
  },
  "x–y": {
    title: "Seen along the beam",
    axes: [
      ["x", "mm"],
      ["y", "mm"],
    ],
    keepsShape: true,
    position: ({ phi, radius }) => [radius * Math.cos(phi), radius * Math.sin(phi)],
    size: (hit) => [widthInPhi(hit), widthInPhi(hit)],
  },
  "r–z": {
    title: "Seen from the side",
    axes: [
      ["z", "mm"],
      ["r", "mm"],
    ],
    keepsShape: true,
    // They would hide the thin layers in which they all lie.
    hasRings: false,
    position: ({ eta, radius }) => [radius * Math.sinh(eta), radius],
    size: (hit) => [widthInEta(hit), widthInEta(hit)],
  },
};

const scenes = {};
const sceneNamed = (name) => (scenes[name] ??= projection(PROJECTIONS[name]));
