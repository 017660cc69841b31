// The data that `ferreco show` wrote into the page.

const EVENT = JSON.parse(document.getElementById("event").textContent);

// The values of one of these columns as numbers, or undefined if the result lacks it.
function numbersOf(columns, name) {
  return columns.find((column) => column.name === name)?.values.map(Number);
}

// The least and the greatest of the values, leaving out NaN.
function extent(values) {
  let [low, high] = [Infinity, -Infinity];
  for (const value of values) {
    if (value < low) low = value;
    if (value > high) high = value;
  }
  return low <= high ? [low, high] : [-1, 1];
}

const sum = (values) => values.reduce((total, value) => total + value, 0);
const span = ([low, high]) => high - low;
const middle = ([low, high]) => (low + high) / 2;
