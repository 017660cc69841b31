// The numbers of the pick.

const UNITS = new Map(Object.entries(EVENT.units));

function numbersTable(numbers, index) {
  const shortened = (word) => (word.includes(".") && Number(word) ? shown(Number(word)) : word);
  const rows = numbers.map(({ name, meaning, values }) => {
    const value = values[index].split(" ").map(shortened).join(" ");
    const cells = [name, value && withUnit(value, UNITS.get(name) ?? "")].map((text) => element("td", {}, text));
    return element("tr", meaning ? { title: meaning } : {}, cells);
  });
  return element("table", { className: "numbers" }, element("tbody", {}, rows));
}

function detailsOf({ list, index }) {
  const tables = list.tablesOf(index).flatMap(([title, heads, rows]) => [element("h3", {}, title), table(heads, rows)]);
  const hidden = list.isShown(index) ? [] : [element("p", { role: "alert" }, `The filter hides this ${list.noun}.`)];
  return [...hidden, numbersTable(list.numbers, index), ...tables];
}

// The heading and its buttons are never replaced, so they keep the focus.
function showDetails(picked, noun, warning) {
  byId("pick").firstElementChild.textContent = picked ? `${picked.list.noun} ${picked.index}` : "Nothing is picked";
  byId("zoom").disabled = byId("clear").disabled = !picked;
  const hint = element(
    "p",
    {},
    `Click a ${noun} in a picture or in the list to see its numbers. Click the head of a column to sort the list.`,
  );
  const warnings = warning ? [element("p", { role: "alert" }, warning)] : [];
  byId("details").replaceChildren(...warnings, ...(picked ? detailsOf(picked) : [hint]));
  byId("details").scrollTop = 0;
}
