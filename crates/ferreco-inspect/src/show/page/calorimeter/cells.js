// The cells that have a hit, their clusters, and which of both the controls let through.

const {
  layer_column: LAYER_COLUMN,
  layer_names: LAYER_NAMES,
  detector_names: DETECTOR_NAMES,
  clusters: CLUSTERS,
  ...HITS
} = EVENT.calorimeter;
const UNIT = EVENT.energy_unit;
const HIT_COUNT = HITS.energy.length;
const LAYERS = [...new Set(HITS.layer)].sort((a, b) => a - b);
const TRANSVERSE = Float32Array.from(HITS.energy, (energy, hit) => energy / Math.cosh(HITS.eta[hit]));

// A layer without a hit is in the detector of the one before it.
const detectorOf = (layer) => DETECTOR_NAMES[layer] ?? DETECTOR_NAMES[LAYERS.findLast((other) => other <= layer)];
const hasOwnName = (layer) => Object.values(LAYER_NAMES).filter((name) => name === LAYER_NAMES[layer]).length === 1;
const layerName = (layer) =>
  hasOwnName(layer) ? LAYER_NAMES[layer] : `${layer} ${LAYER_NAMES[layer] ?? detectorOf(layer) ?? ""}`.trim();
const placeOf = (hit) => ({ eta: HITS.eta[hit], phi: HITS.phi[hit], radius: HITS.radius[hit] });

// The clusters that each clustered hit is in, with their shares, the largest first.
const OWNERS = new Map();
CLUSTERS.forEach(({ hits, shares }, cluster) =>
  hits.forEach((hit, i) => {
    if (!OWNERS.has(hit)) OWNERS.set(hit, []);
    OWNERS.get(hit).push({ cluster, share: shares[i] });
  }),
);
for (const owners of OWNERS.values()) owners.sort((a, b) => b.share - a.share);

// Each hit's leading cluster, or -1.
const LEADER = new Int32Array(HIT_COUNT).fill(-1);
for (const [hit, owners] of OWNERS) LEADER[hit] = owners[0].cluster;

// Another program's result may state nothing but the cells.
const STATED = Object.fromEntries(["eta", "phi", "et"].map((name) => [name, numbersOf(EVENT.numbers, name)]));
const CENTRES = CLUSTERS.map(({ hits, energy }, cluster) => {
  const hottest = hits.reduce(
    (best, hit) => (Math.abs(TRANSVERSE[hit]) > Math.abs(TRANSVERSE[best]) ? hit : best),
    hits[0],
  );
  const [eta, phi] = ["eta", "phi"].map((name) => STATED[name]?.[cluster] ?? HITS[name][hottest] ?? NaN);
  return { eta, phi, radius: HITS.radius[hottest], transverse: STATED.et?.[cluster] ?? energy / Math.cosh(eta) };
});

// For each layer of each cluster: the number of its cells there, and its part of their energy.
const BY_LAYER = CLUSTERS.map(({ hits, shares }) => {
  const layers = new Map();
  hits.forEach((hit, i) => {
    const { cells = 0, energy = 0 } = layers.get(HITS.layer[hit]) ?? {};
    layers.set(HITS.layer[hit], { cells: cells + 1, energy: energy + shares[i] * HITS.energy[hit] });
  });
  return layers;
});

const chosen = { layer: "all", cells: "all", colouring: "energy" };
const isHitShown = (hit) =>
  (chosen.layer === "all" || HITS.layer[hit] === chosen.layer) && (chosen.cells === "all" || LEADER[hit] >= 0);
const isClusterShown = (cluster) => chosen.layer === "all" || BY_LAYER[cluster].has(chosen.layer);
