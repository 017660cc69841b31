// The hits, the tracks and the vertices, and which tracks the controls let through.

const { unit: UNIT, hits: HITS, tracks: TRACKS, outlines: OUTLINES, vertices: VERTICES } = EVENT.tracker;
const HIT_COUNT = HITS.length / 3;
const TYPES = {
  pT5: { colour: "#ffb454", meaning: "seed and over three outer layers" },
  pT3: { colour: "#ff6f91", meaning: "seed and three outer layers" },
  T5: { colour: "#5ee6a8", meaning: "no given seed" },
  pLS: { colour: "#6cb6ff", meaning: "seed alone" },
};
const PRESENT_TYPES = Object.keys(TYPES).filter((type) => TRACKS.some((track) => track.kind === type));
const HAS_SEEDS = PRESENT_TYPES.some((type) => type !== "T5");

// Another program's result may state nothing but the hits.
const [PT, ETA, PHI, VERTEX, WEIGHT] = ["pt", "eta", "phi", "vertex", "weight_in_vertex"].map((name) =>
  numbersOf(EVENT.numbers, name),
);

const pointOf = (hit) => HITS.slice(3 * hit, 3 * hit + 3);
const hitCount = (track) => TRACKS[track].pixel_hits.length + TRACKS[track].hits.length;
const vertexOf = (track) => (VERTICES[VERTEX?.[track]] ? VERTEX[track] : null);

const TRACKS_OF_VERTEX = VERTICES.map(() => []);
for (const track of TRACKS.keys()) TRACKS_OF_VERTEX[vertexOf(track)]?.push(track);

const chosen = { types: new Set(PRESENT_TYPES), leastPt: 0 };
const isTrackShown = (track) => chosen.types.has(TRACKS[track].kind) && !(PT?.[track] < chosen.leastPt);
