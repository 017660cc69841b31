// The numbers along the edges of a picture.

// At most `most` round numbers in a range.
function ticks([low, high], most) {
  const rough = (high - low) / Math.max(most, 2);
  if (!(rough > 0 && rough < Infinity)) return [];
  const step = [1, 2, 5, 10]
    .map((factor) => factor * 10 ** Math.floor(Math.log10(rough)))
    .find((size) => size >= rough);
  const first = Math.ceil(low / step);
  return Array.from({ length: Math.floor(high / step) - first + 1 }, (_, i) =>
    Number(((first + i) * step).toPrecision(12)),
  );
}

// The same angle between -π and π.
const wrapped = (angle) => angle - 2 * Math.PI * Math.round(angle / (2 * Math.PI));

// Each tick's place and number. An azimuth goes on from π at -π, and is drawn for one turn.
function ticksOf(range, most, isAzimuth) {
  if (!isAzimuth) return ticks(range, most).map((tick) => [tick, tick]);
  const centre = middle(range);
  const around = (angle) => ticks([angle - span(range) / 2, angle + span(range) / 2], most);
  const numbers = [-1, 0, 1]
    .flatMap((turn) => around(wrapped(centre) + 2 * Math.PI * turn))
    .filter((tick) => Math.abs(tick) < Math.PI);
  // Next to the seam, two numbers would be printed on top of each other.
  const isClear = (tick) => tick > 0 || centre === 0 || tick + Math.PI > span(range) / most / 4;
  return [...new Set(numbers)].filter(isClear).map((tick) => [centre + wrapped(tick - centre), tick]);
}

// The labels of an axis. Each of the `marks` is a place in the `range`, and its text.
function tickLabels(isVertical, range, marks) {
  return marks.map(([place, text]) => {
    const percent = (100 * (place - range[0])) / span(range);
    return styled(
      element("span", {}, String(text)),
      isVertical ? { top: `${100 - percent}%` } : { left: `${percent}%` },
    );
  });
}

function drawAxis(axis, title, range, isAzimuth = false) {
  const isVertical = axis.classList.contains("y");
  const most = isVertical ? axis.clientHeight / 28 : axis.clientWidth / 50;
  axis.replaceChildren(
    element("b", {}, title),
    ...tickLabels(isVertical, range, ticksOf(range, Math.min(most, 12), isAzimuth)),
  );
}
