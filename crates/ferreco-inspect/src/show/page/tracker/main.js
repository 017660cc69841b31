// Puts a tracker page together.

const HAS_VERTICES = VERTICES.length > 0;

const ALONG_BEAM = {
  title: "Seen along the beam",
  axes: [
    ["x", UNIT],
    ["y", UNIT],
  ],
  keepsShape: true,
  project: ([x, y]) => [x, y],
  closeUp: (vertex) => vertex.map(aroundVertex),
};
const FROM_SIDE = {
  title: "Seen from the side",
  axes: [
    ["z", UNIT],
    ["r", UNIT],
  ],
  project: ([x, y, z]) => [z, Math.hypot(x, y)],
  closeUp: ([z, r]) => [aroundVertex(z), [0, r + VERTEX_REACH]],
};
const views = [ALONG_BEAM, FROM_SIDE].map(
  (scene, i) => new View(byId("pictures"), projection({ ...scene, outlines: OUTLINES[i] })),
);
if (HAS_VERTICES) views.push(new View(byId("strip"), beamScene()));

function chooseLeastPt(least) {
  chosen.leastPt = least;
  page.refresh();
}
if (HAS_SEEDS)
  chooseSome(
    "type",
    chosen.types,
    () => page.refresh(),
    (type) => TYPES[type].colour,
  );
if (PT) chooseOne("least pT [GeV]", [0, 1, 2, 5, 10], chooseLeastPt);

const legend = [
  ...PRESENT_TYPES.map((type) =>
    legendEntry("━", TYPES[type].colour, HAS_SEEDS ? `${type}: ${TYPES[type].meaning}` : "Track"),
  ),
  PT && element("span", {}, "Brighter is larger pT"),
  legendEntry("•", "#8aa0c8", "Hit"),
  OUTLINES[1].length > 0 && legendEntry("─", SENSOR_COLOUR, "Sensor"),
  legendEntry("○", "#ffffff", "Hit of the picked track"),
  HAS_VERTICES && legendEntry("◆", VERTEX_COLOUR, "Primary vertex"),
  HAS_VERTICES && legendEntry("◆", HARDEST_COLOUR, SUM_PT2 ? "Vertex 0, the hardest" : "Vertex 0"),
];
byId("legend").append(...legend.filter(Boolean));

const found = [
  counted(TRACKS.length, "track"),
  ...(HAS_VERTICES ? [counted(VERTICES.length, "vertex", "vertices")] : []),
];
page.start({
  summary: `${found.join(" and ")} in ${counted(HIT_COUNT, "hit")}`,
  lists: HAS_VERTICES ? [trackList, vertexList] : [trackList],
  views,
});
