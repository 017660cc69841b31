// The key of a calorimeter page.

const HAS_NEGATIVE = TRANSVERSE.some((energy) => energy < 0);
const HAS_UNCLUSTERED = LEADER.includes(-1);
const HAS_DOTS = HITS.dphi.includes(0);

// A bar for the clustered cells and one for the others, over one axis. Negative energies are on the left.
function colourScale() {
  const bar = (title, { positive, negative }) => {
    const half = (stops, side) => `linear-gradient(to ${side}, ${stops.map((colour) => `rgb(${colour})`)})`;
    const both = `${half(negative, "left")} left / 50% no-repeat, ${half(positive, "right")} right / 50% no-repeat`;
    return [
      element("span", {}, title),
      styled(element("div", { className: "bar" }), { background: HAS_NEGATIVE ? both : half(positive, "right") }),
    ];
  };
  const powers = Array.from({ length: DECADES }, (_, i) => Number(`1e${Math.floor(TOP_DECADE) - i}`));
  // Next to the middle of the bar, a number would run into the zero.
  const signed = (power) => (!HAS_NEGATIVE ? [power] : levelOf(power) < 0.15 ? [] : [-power, power]);
  const marks = powers.flatMap(signed).map((energy) => [Math.sign(energy) * levelOf(energy), energy]);
  return element(
    "div",
    { className: "scale" },
    chosen.colouring === "energy" ? bar("Cell in a cluster", SCALES.clustered) : [],
    HAS_UNCLUSTERED || chosen.colouring !== "energy" ? bar("Cell in no cluster", SCALES.unclustered) : [],
    element("span", {}, `${headed("ET", UNIT)}, logarithmic`),
    element(
      "div",
      { className: "axis x" },
      tickLabels(false, [HAS_NEGATIVE ? -1 : 0, 1], HAS_NEGATIVE ? [[0, 0], ...marks] : marks),
    ),
  );
}

function showLegend() {
  const entries = [
    chosen.colouring === "cluster" && legendEntry("■", "#5ee6a8", "Each cluster has a hue; brighter is larger |ET|"),
    legendEntry("◯", RING_COLOUR, "Cluster; larger for larger |ET|"),
    legendEntry("▣", "#fa9c30", "Picked cluster: the lit area of a cell is its share"),
    LAYERS.length > 1 && legendEntry("▭", "#ffb454", `A ${LAYER_COLUMN} of the picked cluster`),
    HAS_DOTS && legendEntry("▪", "#fa9c30", "Cell of unknown size"),
    !UNIT && element("span", {}, "The result does not record its unit of energy"),
  ];
  byId("legend").replaceChildren(colourScale(), element("div", { className: "signs" }, entries.filter(Boolean)));
}
