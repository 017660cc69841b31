// Puts a calorimeter page together.

const mainView = new View(byId("pictures"), sceneNamed("η–φ"));
// CMS's `layer` tells a barrel from an endcap, and is no depth.
const HAS_DEPTH = LAYERS.length > 1 && LAYER_COLUMN !== "layer";
const sideView = HAS_DEPTH ? new View(byId("strip"), sceneNamed("r–z")) : null;
const profile = HAS_DEPTH ? byId("strip").appendChild(element("figure", { id: "profile" })) : null;

function switchProjection(name) {
  const [{ camera, scene }, next] = [mainView, sceneNamed(name)];
  mainView.switchTo(next, camera.zoom > 1 ? next.boundsOfHits(scene.hitsSeenBy(camera)) : null);
}

const choose = (key) => (choice) => {
  chosen[key] = choice;
  page.refresh();
};
chooseOne("view", Object.keys(PROJECTIONS), switchProjection);
chooseOne("colour by", ["energy", "cluster"], choose("colouring"));
chooseOne("cells", ["all", "clustered"], choose("cells"));
// To save room, only the first button of a detector has its name.
function choiceName(layer) {
  const previous = LAYERS[LAYERS.indexOf(layer) - 1];
  const continues = detectorOf(layer) !== undefined && detectorOf(layer) === detectorOf(previous);
  return continues && LAYERS.length < MOST_BUTTONS ? String(layer) : layerName(layer);
}
const layerChoices =
  LAYERS.length > 1 ? chooseOne(LAYER_COLUMN, ["all", ...LAYERS], choose("layer"), choiceName).slice(1) : [];

function markLayers(cluster) {
  layerChoices.forEach((choice, i) => {
    const isMarked = BY_LAYER[cluster]?.has(LAYERS[i]) ?? false;
    choice.classList.toggle("marked", isMarked);
    choice.title = isMarked ? `Cluster ${cluster} has cells here` : "";
  });
}

// The side view keeps its zoom until another cluster is picked.
let clusterInDepth;
function showDepth(cluster) {
  if (cluster === clusterInDepth) return;
  clusterInDepth = cluster;
  sideView.reset(CLUSTERS[cluster]?.hits.length ? sideOf(cluster) : sceneNamed("r–z"));
  showProfile(profile, cluster);
}

page.start({
  summary: `${counted(CLUSTERS.length, "cluster")} in ${counted(HIT_COUNT, "cell")}`,
  lists: [clusterList],
  views: HAS_DEPTH ? [mainView, sideView] : [mainView],
  onChange() {
    const cluster = clusterList.picked;
    chooseDrawn(cluster);
    markLayers(cluster);
    showLegend();
    if (HAS_DEPTH) showDepth(cluster);
  },
});
