// Keeps the lists, the details, the pictures and the address in step with the pick.

const page = {
  // A `list` and an `index` in it.
  picked: null,

  // `onChange` is called before the pictures are drawn for another pick or another filter.
  start({ summary, lists, views, onChange }) {
    Object.assign(this, { lists, views, onChange });
    document.title = byId("title").textContent = EVENT.title;
    byId("summary").textContent = `${EVENT.algorithm}: ${summary}`;
    byId("tabs").append(...lists.map((list) => list.tab));
    byId("zoom").onclick = () => this.zoomToPick();
    byId("clear").onclick = () => this.pick(null);
    views.forEach(listenToPointer);
    listenToKeys(views);
    addEventListener("hashchange", () => this.followAddress());
    this.open(lists[0]);
    this.followAddress();
  },

  open(list) {
    if (list === this.list) return;
    this.list = list;
    for (const other of this.lists) other.tab.ariaPressed = other === list;
    byId("list").replaceChildren(list.table);
    byId("list").scrollTop = 0;
  },

  followAddress() {
    const { pick, warning } = readAddress(this.lists);
    this.show(pick, warning);
    this.views.forEach((view) => view.revealPick());
  },

  pick(item) {
    if (item?.list !== this.picked?.list || item?.index !== this.picked?.index) this.show(item);
    writeAddress(item);
  },

  pickAndReveal(item) {
    this.pick(item);
    this.views.forEach((view) => view.revealPick());
  },

  // To the next or the previous line of the open list.
  step(lines) {
    const { order, picked } = this.list;
    const line = order.indexOf(picked);
    const next = order[line < 0 ? 0 : line + lines];
    if (next !== undefined) this.pickAndReveal(this.list.item(next));
  },

  zoomToPick() {
    this.views.forEach((view) => view.zoomToPick());
  },

  // After a control has changed what is shown.
  refresh() {
    this.lists.forEach((list) => list.update());
    this.show(this.picked);
  },

  show(item, warning) {
    this.picked?.list.rows[this.picked.index].classList.remove("picked");
    this.picked = item;
    if (item) {
      this.open(item.list);
      const row = item.list.rows[item.index];
      row.classList.add("picked");
      scrollListTo(row);
    }
    showDetails(item, this.list.noun, warning);
    this.onChange?.();
    this.views.forEach((view) => view.redraw());
  },
};

// In a narrow window the list is below the pictures, and these must not scroll away.
function scrollListTo(row) {
  const { scrollX, scrollY } = window;
  row.scrollIntoView({ block: "nearest" });
  scrollTo(scrollX, scrollY);
}
