// The colour of each cell. It follows the size of the transverse energy, on a logarithmic scale.

// From the least size to the greatest.
const SCALES = {
  clustered: {
    positive: [
      [78, 26, 84],
      [150, 40, 118],
      [218, 76, 84],
      [250, 156, 48],
      [252, 245, 176],
    ],
    negative: [
      [16, 56, 104],
      [26, 120, 196],
      [53, 180, 220],
      [160, 245, 250],
    ],
  },
  unclustered: {
    positive: [
      [26, 27, 30],
      [120, 120, 120],
    ],
    negative: [
      [14, 28, 34],
      [44, 112, 124],
    ],
  },
};
const DECADES = 3;
// What is left of a colour while another cluster is picked.
const DIMMED = 0.3;

const TOP_DECADE = Math.log10(Math.max(...extent(TRANSVERSE).map(Math.abs)) || 1);
const levelOf = (energy) => Math.max(1 + (Math.log10(Math.abs(energy)) - TOP_DECADE) / DECADES, 0);

function blend(stops, position) {
  const scaled = Math.min(position, 0.9999) * (stops.length - 1);
  const [from, to] = [stops[Math.floor(scaled)], stops[Math.floor(scaled) + 1]];
  return from.map((part, i) => part + (to[i] - part) * (scaled % 1));
}

function colourOf(hit, colouring) {
  const [level, cluster] = [levelOf(TRANSVERSE[hit]), LEADER[hit]];
  if (cluster >= 0 && colouring === "cluster") {
    // Steps of the golden angle keep successive clusters far apart in hue.
    return [0, 2.1, 4.2].map((phase) => (165 + 90 * Math.cos(2.4 * cluster + phase)) * (0.4 + 0.6 * level));
  }
  return blend(SCALES[cluster < 0 ? "unclustered" : "clustered"][TRANSVERSE[hit] < 0 ? "negative" : "positive"], level);
}

// Each hit's colour, as it is and as it is dimmed.
const palettes = new Map();
function palette(colouring) {
  if (!palettes.has(colouring)) {
    const [bright, dim] = [new Uint32Array(HIT_COUNT), new Uint32Array(HIT_COUNT)];
    for (let hit = 0; hit < HIT_COUNT; hit++) {
      const colour = colourOf(hit, colouring);
      [bright[hit], dim[hit]] = [packed(colour), packed(blend([BACKGROUND, colour], DIMMED))];
    }
    palettes.set(colouring, { bright, dim });
  }
  return palettes.get(colouring);
}
