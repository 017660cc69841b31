// Numbers as text, and text as elements.

// Four digits, or all those before the point.
function shown(value) {
  if (typeof value !== "number") return value;
  const rounded = Math.abs(value) >= 1000 ? Math.round(value) : Number(value.toPrecision(4));
  return rounded && Math.abs(rounded) < 1e-4 ? rounded.toExponential() : String(rounded);
}

const withUnit = (value, unit) => `${shown(value)} ${unit}`.trim();
const headed = (name, unit) => (unit ? `${name} [${unit}]` : name);
const counted = (count, noun, plural = `${noun}s`) => `${count.toLocaleString("en")} ${count === 1 ? noun : plural}`;
const byId = (id) => document.getElementById(id);

// Text is only ever added as text, so nothing from a user's file becomes markup.
function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  for (const child of children.flat()) made.append(child);
  return made;
}

function styled(made, style) {
  Object.assign(made.style, style);
  return made;
}

function table(heads, rows) {
  const line = (tag, cells) =>
    element(
      "tr",
      {},
      cells.map((cell) => element(tag, {}, shown(cell))),
    );
  return element(
    "table",
    {},
    element("thead", {}, line("th", heads)),
    element(
      "tbody",
      {},
      rows.map((row) => line("td", row)),
    ),
  );
}

// An entry of the key: a sign in the colour that it has in the pictures, and its meaning.
function legendEntry(sign, color, meaning) {
  return element("span", {}, styled(element("i", {}, sign), { color }), meaning);
}
