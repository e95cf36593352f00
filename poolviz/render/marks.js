// Marks over the grids: what a term of the formula measures.
// `data.frame` says where the rows and the columns lie. An area is [[top, bottom], [left, right]], in cells.

const withAxis = (area, axis, span) => area.map((own, i) => (i === axis ? span : own));
const shifted = (span, by) => span.map((at) => at + by);

class Marks {
  constructor(picture) {
    Object.assign(this, { picture, shown: null });
  }

  get frame() {
    return this.picture.data.frame;
  }

  // Lies over the grids, so that drawing in it repaints none of them.
  layer(name) {
    const overlay = this.picture.find(".pv-overlay");
    if (!overlay.firstChild) overlay.innerHTML = '<svg aria-hidden="true"><g class="pv-news"/><g class="pv-ghosts"/><g class="pv-measure"/></svg><div class="pv-handles"></div>';
    overlay.firstChild.setAttribute("viewBox", this.picture.find(".pv-grids").getAttribute("viewBox"));
    return overlay.querySelector(`.pv-${name}`);
  }

  measure(shapes = "") {
    this.layer("measure").innerHTML = shapes;
    this.picture.host.classList.toggle("pv-measuring", Boolean(shapes));
  }

  // The area of a window, and how far along each axis the next one starts.
  window(key) {
    const [{ frame, edges }, at] = [this.picture.data, numbers(key)];
    const spans = frame.map(({ number }) => (number === null ? [0, 1, 0] : edges[number][at[number]].span));
    return { area: spans.map((span) => span.slice(0, 2)), steps: spans.map((span) => span[2]) };
  }

  pixels(area, grid = "input") {
    return area.map((span, axis) => span.map((at) => this.frame[axis][grid].origin + at * this.frame[axis][grid].cell));
  }

  // The part of an area that is drawn.
  clipped(area) {
    return area.map((span, axis) => span.map((at) => Math.min(Math.max(at, this.frame[axis].drawn[0]), this.frame[axis].drawn[1])));
  }

  box(area, look, grid) {
    const [[top, bottom], [left, right]] = this.pixels(area, grid);
    return bottom > top && right > left ? `<rect class="${look}" x="${left}" y="${top}" width="${right - left}" height="${bottom - top}" rx="5"/>` : "";
  }

  pill(x, y, text, look = "") {
    const half = text.length * 3.2 + 7;
    x = Math.max(Math.min(x, this.picture.find(".pv-stage").clientWidth - half), half);
    return `<g class="pv-pill ${look}" transform="translate(${x} ${y})"><rect x="${-half}" y="-9" width="${2 * half}" height="18" rx="9"/><text y="4">${text}</text></g>`;
  }

  // Tints an area, and writes its length along one axis on its edge.
  measured(area, axis, text, hasTint = true, isMove = false) {
    const [[top, bottom], [left, right]] = this.pixels((area = this.clipped(area)));
    if (top === bottom || left === right) return "";
    const line = axis ? `M${left} ${top - 5}v10m0-5H${right}m0-5v10` : `M${right - 5} ${top}h10m-5 0V${bottom}m-5 0h10`;
    const arrow = axis ? `M${left} ${(top + bottom) / 2}H${right - 1}m-7-6l7 6l-7 6` : `M${(left + right) / 2} ${top}V${bottom - 1}m-6-7l6 7l6-7`;
    const pill = axis ? this.pill((left + right) / 2, top - 12, text) : this.pill(right + text.length * 3.2 + 13, (top + bottom) / 2, text);
    return `${hasTint ? this.box(area, "pv-tint") : ""}<path class="pv-ruler" d="${line}${isMove ? arrow : ""}"/>${pill}`;
  }

  // The next window along an axis. The last has none, so it shows the one before.
  neighbour(key, axis) {
    const [{ number }, { area, steps }] = [this.frame[axis], this.window(key)];
    const at = numbers(key);
    const exists = (by) => this.picture.byKey.has(withAxis(at, number, at[number] + by).join());
    const direction = !exists(1) && exists(-1) ? -1 : 1;
    return { direction, area: withAxis(area, axis, shifted(area[axis], direction * steps[axis])) };
  }

  term(name, axis, key, hasTint) {
    const { seen, padded } = this.frame[axis];
    const whole = this.frame.map((each) => (name === "input" ? each.seen : each.padded));
    const length = ([start, stop]) => Math.abs(stop - start);
    if (name === "input") return this.measured(whole, axis, `input ${length(seen)}`, hasTint);
    if (name === "padding") {
      const ends = [[padded[0], seen[0]], [seen[1], padded[1]]];
      return ends.map((end) => this.measured(withAxis(whole, axis, end), axis, `padding ${length(end)}`)).join("");
    }
    const { area } = this.window(key);
    if (name === "kernel") {
      return this.measured(area, axis, `${this.frame[axis].dilation > 1 ? "dilated " : ""}kernel ${length(area[axis])}`, hasTint);
    }
    const next = this.neighbour(key, axis).area;
    const move = [area[axis][0], next[axis][0]].sort((a, b) => a - b);
    return this.box(this.clipped(next), "pv-ghost") + this.measured(withAxis(area, axis, move), axis, `stride ${length(move)}`, false, true);
  }

  // Lights what this element of a card names, or nothing.
  showTerm(element) {
    if (element === this.shown) return;
    const card = (this.shown = element)?.closest("[data-axes]");
    if (!card) return this.measure();
    const [own, name, key] = [numbers(card.dataset.axes), element.dataset.term, this.picture.chosen];
    let axes = [1, 0].filter((axis) => own.includes(this.frame[axis].number));
    if (name === "stride") axes = axes.slice(0, 1); // two moves at once are hard to read
    this.measure(axes.map((axis, i) => this.term(name, axis, key, !i)).join(""));
    // The strip's mark goes to the current window too.
    const mark = card.querySelector(`[data-measure="${name}"][data-from]`);
    const isBack = name === "stride" && axes.length && this.neighbour(key, axes[0]).direction < 0;
    const bars = [mark?.dataset.from, numbers(key)[own.at(-1)] - isBack].map((at) => card.querySelector(`[data-bar="${at}"]`));
    if (bars.every(Boolean)) mark.setAttribute("transform", `translate(${bars[1].getAttribute("x") - bars[0].getAttribute("x")})`);
  }
}
