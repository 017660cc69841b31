// The picked cluster from the side, which shows how deep its shower goes. Its axis is the line from the origin through
// its centre.

// A cell's thickness is not known, so it is drawn as this part of its width.
const THICKNESS = 0.5;

function sideOf(cluster) {
  const { hits } = CLUSTERS[cluster];
  const { eta, phi } = CENTRES[cluster];
  const [sinTheta, cosTheta] = [1 / Math.cosh(eta), Math.tanh(eta)];
  // Along the axis, across it in φ, and across it in η, which is the direction of sight.
  const turned = (hit) => {
    const [radius, turn] = [HITS.radius[hit], HITS.phi[hit] - phi];
    const [outward, z] = [radius * Math.cos(turn), radius * Math.sinh(HITS.eta[hit])];
    return [outward * sinTheta + z * cosTheta, radius * Math.sin(turn), z * sinTheta - outward * cosTheta];
  };
  // Other cells give the surroundings, but only those in the slice that the cluster fills.
  const [near, far] = extent(hits.map((hit) => turned(hit)[2]));
  const boxes = boxesOf((hit) => {
    const [along, across, sight] = turned(hit);
    return sight >= near && sight <= far
      ? [along, across, THICKNESS * Math.min(widthInEta(hit), widthInPhi(hit)), widthInPhi(hit)]
      : null;
  });
  const bounds = boundsOfBoxes(boxes, hits);
  return {
    title: `Cluster ${cluster} from the side`,
    axes: [
      ["distance from the origin", "mm"],
      ["offset in φ", "mm"],
    ],
    keepsShape: true,
    bounds,
    boundsOfPick: () => null,
    paint: (view) => paintBoxes(view, boxes),
    overlay: (view) =>
      view.line(
        "#ffffff",
        0.25,
        1,
        view.camera.ranges[0].map((along) => [along, 0]),
      ),
    find: (view, pixel) => ({ lines: describeHit(hitAt(view, boxes, pixel)), pick: page.picked }),
  };
}
