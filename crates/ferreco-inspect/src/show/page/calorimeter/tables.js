// Clusters and cells in words and numbers.

const MOST_LISTED_CELLS = 200;
const MOST_LISTED_OWNERS = 8;

function describeHit(hit) {
  if (hit === undefined) return [];
  const owners = (OWNERS.get(hit) ?? []).map(
    ({ cluster, share }) => `cluster ${cluster} has a share of ${shown(share)}`,
  );
  if (owners.length > MOST_LISTED_OWNERS)
    owners.splice(MOST_LISTED_OWNERS - 1, Infinity, `and ${owners.length - MOST_LISTED_OWNERS + 1} more`);
  return [
    `cell ${HITS.cell[hit]}${LAYERS.length > 1 ? `, ${LAYER_COLUMN} ${layerName(HITS.layer[hit])}` : ""}`,
    `E = ${withUnit(HITS.energy[hit], UNIT)}, ET = ${withUnit(TRANSVERSE[hit], UNIT)}`,
    ...(owners.length ? owners : ["in no cluster"]),
  ];
}

const describeRing = (cluster) => `ring of cluster ${cluster}: ET = ${withUnit(CENTRES[cluster].transverse, UNIT)}`;

function tablesOfCluster(cluster) {
  const { hits, shares } = CLUSTERS[cluster];
  const weighted = headed("share × E", UNIT);
  const layers = [...BY_LAYER[cluster]]
    .sort(([a], [b]) => a - b)
    .map(([layer, { cells, energy }]) => [layerName(layer), cells, energy]);
  const cells = hits.map((hit, i) => [
    HITS.cell[hit],
    layerName(HITS.layer[hit]),
    HITS.energy[hit],
    shares[i],
    shares[i] * HITS.energy[hit],
  ]);
  cells.sort((a, b) => Math.abs(b.at(-1)) - Math.abs(a.at(-1)));
  const title =
    counted(cells.length, "cell") +
    (cells.length > MOST_LISTED_CELLS ? `, of which the largest ${MOST_LISTED_CELLS}` : "");
  return [
    ...(LAYERS.length > 1 ? [[`By ${LAYER_COLUMN}`, [LAYER_COLUMN, "cells", weighted], layers]] : []),
    [title, ["cell", LAYER_COLUMN, headed("E", UNIT), "share", weighted], cells.slice(0, MOST_LISTED_CELLS)],
  ];
}

const ET_COLUMN = {
  head: headed("ET", UNIT),
  meaning: "transverse energy",
  value: (cluster) => CENTRES[cluster].transverse,
};
const clusterList = new List({
  noun: "cluster",
  count: CLUSTERS.length,
  columns: [
    { head: headed("E", UNIT), meaning: "energy", value: (cluster) => CLUSTERS[cluster].energy },
    ET_COLUMN,
    { head: "η", meaning: "pseudorapidity", value: (cluster) => CENTRES[cluster].eta, digits: 2 },
    { head: "φ [rad]", meaning: "azimuth", value: (cluster) => CENTRES[cluster].phi, digits: 2 },
    { head: "cells", meaning: "the number of cells", value: (cluster) => CLUSTERS[cluster].hits.length },
  ],
  sortedBy: ET_COLUMN,
  isShown: isClusterShown,
  numbers: EVENT.numbers,
  tablesOf: tablesOfCluster,
});
