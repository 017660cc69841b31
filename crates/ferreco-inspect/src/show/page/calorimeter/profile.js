// The longitudinal profile: a bar for the energy in each layer, of the picked cluster or else of all clusters.

// Hits that bring their positions have this many layer numbers for each detector.
const LAYERS_PER_DETECTOR = 100;
const MOST_LAYER_LABELS = 10;
const HAS_NAMES = Object.keys(LAYER_NAMES).length > 0;

// A layer without a hit in this event is still part of the depth.
const ALL_LAYERS = LAYERS.flatMap((layer, i) => {
  const next = LAYERS[i + 1];
  const isSameDetector = Math.floor(layer / LAYERS_PER_DETECTOR) === Math.floor(next / LAYERS_PER_DETECTOR);
  return Array.from({ length: isSameDetector ? next - layer : 1 }, (_, step) => layer + step);
});

function showProfile(figure, cluster) {
  const parts = cluster === null ? BY_LAYER : [BY_LAYER[cluster]];
  // Named layers may lie side by side, as a barrel and its endcap do, so only the cluster's own are shown.
  const layers = HAS_NAMES ? LAYERS.filter((layer) => parts.some((part) => part.has(layer))) : ALL_LAYERS;
  const energies = layers.map((layer) => sum(parts.map((part) => part.get(layer)?.energy ?? 0)));
  const range = extent([0, ...energies]).map((end) => 1.05 * end);
  const percent = (energy) => `${(100 * energy) / span(range)}%`;

  const bars = energies.map((energy, i) => {
    const bar = element("i", { className: energy < 0 ? "negative" : "" });
    styled(bar, { bottom: percent(Math.min(energy, 0) - range[0]), height: percent(Math.abs(energy)) });
    const ariaLabel = `${LAYER_COLUMN} ${layerName(layers[i])}: ${withUnit(energy, UNIT)}`;
    return element(
      "div",
      { role: "img", ariaLabel, onpointermove: (event) => showTip(event, [ariaLabel]), onpointerleave: hideTip },
      bar,
    );
  });
  const every = HAS_NAMES
    ? 1
    : [1, 2, 5, 10, 20, 50, 100, 500].find((step) => layers.length <= step * MOST_LAYER_LABELS);
  const labels = layers.map((layer, i) => element("div", {}, i % every ? "" : (LAYER_NAMES[layer] ?? String(layer))));
  const detectors = [...new Set(layers.map(detectorOf))].filter(Boolean);
  const firstOf = (name) => layers.find((layer) => detectorOf(layer) === name);
  const starts = detectors.map((name) => `${name} from ${firstOf(name)}`).join(", ");
  const yAxis = element("div", { className: "axis y" });
  figure.replaceChildren(
    element(
      "figcaption",
      {},
      element("span", {}, `Energy of ${cluster === null ? "all clusters" : `cluster ${cluster}`} by ${LAYER_COLUMN}`),
    ),
    element("div", { className: "plot" }, bars),
    element(
      "div",
      { className: "axis x" },
      element("div", { className: HAS_NAMES && layers.length > 4 ? "layers named" : "layers" }, labels),
      HAS_NAMES ? [] : starts ? `${LAYER_COLUMN}: ${starts}` : LAYER_COLUMN,
    ),
    yAxis,
  );
  drawAxis(yAxis, headed("E", UNIT), range);
}
