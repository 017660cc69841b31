// The clusters, tracks or vertices of the event, as a table that can be sorted.

class List {
  // noun, plural   what they are
  // prefix         what comes before the number of one in the page's address
  // columns        each has a `head`, a `meaning` and a `value` for an index, and may have its `digits`
  // sortedBy       the column whose greatest value comes first, if not the lowest index
  // isShown        whether the filters let an index through
  // numbers        the result's columns about them
  // tablesOf       the title, the heads and the rows of each further table about an index
  constructor({
    noun,
    plural = `${noun}s`,
    prefix = "",
    count,
    columns,
    sortedBy,
    isShown = () => true,
    numbers,
    tablesOf,
  }) {
    Object.assign(this, { noun, plural, prefix, count, isShown, numbers, tablesOf });
    this.columns = [{ head: noun, meaning: "its index in the result", value: (index) => index }, ...columns];
    this.heads = this.columns.map((column) => {
      const onclick = () => this.sort(column);
      return element("th", {}, element("button", { onclick, title: `Sort by ${column.meaning}` }, column.head));
    });
    this.rows = Array.from({ length: count }, (_, index) => {
      const cells = this.columns.map(({ value, digits }) =>
        element("td", {}, digits ? value(index).toFixed(digits) : shown(value(index))),
      );
      return element("tr", { onclick: () => page.pickAndReveal(this.item(index)) }, cells);
    });
    this.table = element("table", {}, element("thead", {}, element("tr", {}, this.heads)), element("tbody"));
    this.tab = element("button", { onclick: () => page.open(this) });
    this.sort(sortedBy ?? this.columns[0]);
  }

  item(index) {
    return { list: this, index };
  }

  // The index of the pick, if that is one of these.
  get picked() {
    return page.picked?.list === this ? page.picked.index : null;
  }

  // The greatest value comes first, or the lowest index. Sorting by the same column again turns the order round.
  sort(column) {
    this.isDescending = column === this.sortedBy ? !this.isDescending : column !== this.columns[0];
    this.sortedBy = column;
    const order = this.isDescending ? "descending" : "ascending";
    this.heads.forEach((head, i) => (head.ariaSort = this.columns[i] === column ? order : null));
    this.update();
    byId("list").scrollTop = 0;
  }

  update() {
    const values = this.rows.map((_, index) => this.sortedBy.value(index));
    const sign = this.isDescending ? -1 : 1;
    const compare = (a, b) => Number.isNaN(a) - Number.isNaN(b) || sign * ((a > b) - (a < b));
    this.order = [...values.keys()].filter(this.isShown).sort((a, b) => compare(values[a], values[b]));
    this.table.tBodies[0].replaceWith(
      element(
        "tbody",
        {},
        this.order.map((index) => this.rows[index]),
      ),
    );
    const some = this.order.length < this.count ? `${this.order.length.toLocaleString("en")} of ` : "";
    this.tab.textContent = some + counted(this.count, this.noun, this.plural);
  }
}
