// Brings a network's picture to life. It only looks rows up: every shape and sentence comes from Python.

class NetworkView {
  // `onChoice` hears of the current row's lines; `onChange` is given what the server should keep or do.
  constructor(host, onChoice, onChange) {
    Object.assign(this, { host, onChoice, onChange });
    host.addEventListener("click", (event) => {
      const [row, button] = ["[data-row]", "[data-action]"].map((selector) => event.target.closest(selector));
      if (row) this.choose(row.dataset.row);
      if (button || (row && "block" in this.row)) this.act();
    });
    host.addEventListener("keydown", (event) => event.target.matches("svg") && this.press(event));
  }

  get row() {
    return this.network.rows[this.current];
  }

  get unfolded() {
    return Object.values(this.network.rows).filter((row) => row.open).map((row) => row.block);
  }

  // With `keepsChoice`, the user has chosen a row since this picture was asked for.
  render(network, keepsChoice) {
    const [scrolled, hadFocus] = [this.list?.scrollTop ?? 0, this.host.matches(":focus-within")];
    const keepsLine = network?.html === this.network?.html;
    if (network?.html !== this.network?.html) {
      this.host.innerHTML = network?.html ?? "";
      [this.list, this.svg, this.card] = [".pv-rows", "svg", ".pv-layer"].map((part) => this.host.querySelector(part));
      if (network) this.prepare(scrolled, hadFocus);
    }
    this.network = network;
    if (!network) return this.onChoice([]);
    this.svg.querySelector(".pv-field").innerHTML = network.marks;
    const key = keepsChoice && this.current in network.rows ? this.current : network.current;
    this.show(key, key === this.current && keepsLine ? this.line : undefined);
  }

  prepare(scrolled, hadFocus) {
    for (const row of this.svg.querySelectorAll("[data-row]")) {
      Object.assign(row, { id: `row-${row.dataset.row}`, role: "option" });
    }
    // The heading, and the row of a failure or a stop, stay in sight.
    const { list, svg } = this;
    list.onscroll = () => {
      if (!svg.clientWidth) return;
      const { width, height } = svg.viewBox.baseVal;
      const [top, bottom] = [0, list.clientHeight].map((y) => ((list.scrollTop + y) * width) / svg.clientWidth);
      svg.querySelector(".pv-head").setAttribute("transform", `translate(0 ${top - 1})`);
      svg.querySelector(".pv-end")?.setAttribute("transform", `translate(0 ${Math.min(bottom - height, 0)})`);
      // A scroll bar may be hidden, and the row of a failure looks like the end of the list.
      const edge = (svg.querySelector(".pv-end")?.getBoundingClientRect().top ?? list.getBoundingClientRect().bottom) + 8;
      const rows = [...svg.querySelectorAll('[data-row]:not([data-row="end"]) .pv-band')];
      const hidden = rows.filter((row) => row.getBoundingClientRect().bottom > edge).length;
      list.nextElementSibling.dataset.more = hidden ? `Scroll for ${hidden} more ${hidden > 1 ? "rows" : "row"}` : "";
    };
    new ResizeObserver(list.onscroll).observe(list);
    this.list.scrollTop = scrolled;
    if (hadFocus) this.svg.focus({ preventScroll: true });
  }

  show(key, fromLine) {
    [this.current, this.line] = [key, fromLine];
    const shown = this.svg.getElementById(`row-${key}`);
    this.svg.querySelector("[aria-selected]")?.removeAttribute("aria-selected");
    shown.ariaSelected = "true";
    this.svg.setAttribute("aria-activedescendant", shown.id);
    // The marks are of the row that the server last heard of.
    this.svg.querySelector(".pv-field").style.display = key === this.network.current ? "" : "none";
    if (this.card.shown !== this.row.card) this.card.innerHTML = this.card.shown = this.row.card;
    const [row, list] = [shown, this.list].map((each) => each.getBoundingClientRect());
    const end = this.svg.querySelector(".pv-end")?.getBoundingClientRect().height ?? 0;
    const below = this.row.open ? list.height / 2 : 34 + end; // what follows the row stays in sight
    if (key === "end") this.list.scrollTop = this.list.scrollHeight;
    this.list.scrollTop += Math.max(row.bottom + below - list.bottom, 0) + Math.min(row.top - 30 - list.top, 0);
    const lines = this.row.runs ?? this.row.lines;
    this.onChoice(fromLine ? [...new Set([fromLine, ...lines])] : lines, !fromLine);
  }

  choose(key, fromLine, inside = key) {
    this.show(key, fromLine);
    this.onChange({ row: String(inside), unfolded: this.unfolded }, inside === key);
  }

  // A line may run several layers. The one that says most comes first, and `again` goes on to the next.
  chooseLine(line, again) {
    if (!this.network) return;
    const { rows, order } = this.network;
    const keys = order.filter((key) => rows[key].lines.includes(line));
    const at = keys.indexOf(this.current);
    const key = at < 0 ? keys.toSorted((a, b) => rows[b].rank - rows[a].rank)[0] : keys[(at + again) % keys.length];
    const block = order.find((each) => line in (rows[each].inside ?? {}));
    if (key) this.choose(key, line);
    else if (block) this.choose(block, line, rows[block].inside[line]);
  }

  // A block folds or unfolds, and a pool opens in Explore.
  act() {
    const { block, open, opens } = this.row;
    const others = this.unfolded.filter((each) => each !== block);
    if (block !== undefined) this.onChange({ row: this.current, unfolded: open ? others : [...others, block] });
    else if (opens) this.onChange({ row: this.current, unfolded: others, explore: true });
  }

  press(event) {
    const { order } = this.network;
    const at = order.indexOf(this.current);
    const to = { ArrowUp: at - 1, ArrowDown: at + 1, Home: 0, End: order.length - 1 }[event.key];
    const folds = { ArrowRight: this.row.open === false, ArrowLeft: this.row.open }[event.key];
    if (order[to]) this.choose(order[to]);
    else if (folds || event.key === "Enter") this.act();
    if (to !== undefined) event.preventDefault();
  }
}
