// Tracks and vertices in words and numbers.

const [SUM_PT2, STATED_TRACKS] = ["vertex_sum_pt2", "vertex_n_tracks"].map((name) =>
  numbersOf(EVENT.vertex_numbers, name),
);
// Another program may not say which tracks a vertex has.
const TRACK_COUNTS = STATED_TRACKS ?? (VERTEX && TRACKS_OF_VERTEX.map((tracks) => tracks.length));

// A column of a list, if the result has its values.
const columnOf = (values, head, meaning, digits) =>
  values ? [{ head, meaning, digits, value: (index) => values[index] }] : [];

const PT_COLUMNS = columnOf(PT, "pT [GeV]", "transverse momentum", 2);
const MOMENTUM_COLUMNS = [
  ...PT_COLUMNS,
  ...columnOf(ETA, "η", "pseudorapidity", 2),
  ...columnOf(PHI, "φ [rad]", "azimuth", 2),
];

function describeTrack(track) {
  return [
    `track ${track}`,
    ...(PT ? [`pT = ${withUnit(PT[track], "GeV")}`] : []),
    counted(hitCount(track), "hit"),
  ].join(", ");
}

function describeVertex(vertex) {
  const tracks = TRACK_COUNTS ? [counted(TRACK_COUNTS[vertex], "track")] : [];
  return [`vertex ${vertex}`, `z = ${withUnit(VERTICES[vertex][2], UNIT)}`, ...tracks].join(", ");
}

function tablesOfTrack(track) {
  const { kind, seed, pixel_hits: pixelHits, hits } = TRACKS[track];
  const heads = ["hit", ...["x", "y", "z"].map((axis) => headed(axis, UNIT))];
  // The events may list a seed's hits without their positions.
  const pixels = pixelHits.map((hit, i) => [hit, ...(seed.length === pixelHits.length ? seed[i] : ["?", "?", "?"])]);
  return [
    [counted(pixels.length, "pixel hit"), heads, pixels],
    [counted(hits.length, kind === "T5" ? "hit" : "outer hit"), heads, hits.map((hit) => [hit, ...pointOf(hit)])],
  ].filter(([, , rows]) => rows.length);
}

function tablesOfVertex(vertex) {
  const columns = [...MOMENTUM_COLUMNS, ...columnOf(WEIGHT, "weight")];
  const rows = TRACKS_OF_VERTEX[vertex].map((track) => [track, ...columns.map(({ value }) => value(track))]);
  if (PT) rows.sort((a, b) => b[1] - a[1]);
  return rows.length ? [[counted(rows.length, "track"), ["track", ...columns.map(({ head }) => head)], rows]] : [];
}

const trackList = new List({
  noun: "track",
  count: TRACKS.length,
  columns: [
    ...columnOf(HAS_SEEDS && TRACKS.map(({ kind }) => kind), "type", "type"),
    ...MOMENTUM_COLUMNS,
    { head: "hits", meaning: "the number of hits, with those of the seed", value: hitCount },
    ...columnOf(!HAS_SEEDS && VERTEX, "vertex", "vertex, which is -1 for none"),
  ],
  sortedBy: PT_COLUMNS[0],
  isShown: isTrackShown,
  numbers: EVENT.numbers,
  tablesOf: tablesOfTrack,
});

const vertexList = new List({
  noun: "vertex",
  plural: "vertices",
  prefix: "v",
  count: VERTICES.length,
  columns: [
    { head: headed("z", UNIT), meaning: "position along the beam", value: (vertex) => VERTICES[vertex][2], digits: 3 },
    ...columnOf(TRACK_COUNTS, "tracks", "the number of tracks"),
    ...columnOf(SUM_PT2, "Σ pT² [GeV²]", "the sum of the tracks' squared transverse momenta", 1),
  ],
  numbers: EVENT.vertex_numbers,
  tablesOf: tablesOfVertex,
});
