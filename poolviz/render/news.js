// Marks, for a moment, the windows that a change has added and the place of those that it has dropped.

const NEWS_MS = 2600;

// The cells that each window spans along the rows and along the columns, counted from the input's first.
const spansOf = ({ frame, edges }) => frame.map(({ number, own }) =>
  (number === null ? [[0, 1]] : Object.values(edges[number]).map(({ span }) => shifted(span.slice(0, 2), -own[0]))));

// Pairs one axis's windows before a change with those after it. Each side gets a flag for those that have no partner.
function pairWindows(olds, news) {
  const flags = (own, others) => own.map((span) => !others.has(String(span)));
  const byPlace = [flags(olds, new Set(news.map(String))), flags(news, new Set(olds.map(String)))];
  const shared = Math.min(olds.length, news.length);
  if (byPlace.every((side) => side.filter((flag) => !flag).length === shared)) return { isInPlace: true, flags: byPlace };
  // They have moved or changed their size, so only their numbers in the output can be paired.
  return { isInPlace: false, flags: [olds.map((_, at) => at >= news.length), news.map((_, at) => at >= olds.length)] };
}

class News {
  constructor(picture) {
    Object.assign(this, { picture, marks: picture.marks });
  }

  show(before) {
    const now = this.picture.data;
    if (before.subject !== now.subject || before.movable || now.movable) return;
    const spans = [before, now].map(spansOf);
    const axes = [0, 1].map((axis) => pairWindows(spans[0][axis], spans[1][axis]));
    const isInPlace = axes.every((axis) => axis.isInPlace);
    const [oldSize, size] = [before, now].map(({ frame }) => String(frame.map(({ own }) => own[1] - own[0])));
    const [oldStep, step] = [before, now].map(({ handles }) => String([handles.kernel?.values, handles.stride?.values]));
    if (oldSize !== size && oldStep !== step) return; // another layer, and no change to this one
    const [shapes, words] = [[], []];
    ["dropped", "added"].forEach((verb, side) => {
      const [flags, look] = [axes.map((axis) => axis.flags[side]), `pv-${verb}`];
      const kept = flags.map((each) => each.filter((flag) => !flag).length);
      const count = flags[0].length * flags[1].length - kept[0] * kept[1];
      if (!count) return;
      words.push(`<span class="${look}">${count} window${count > 1 ? "s" : ""} ${verb}${now.counts.length > 2 ? " in this slice" : ""}</span>`);
      const isAtTheEnds = flags.every((each, axis) => each.lastIndexOf(false) - each.indexOf(false) + 1 === kept[axis]);
      shapes.push(this.region(flags.map((each, axis) => (side ? each.entries() : this.rim(each, kept[axis], isAtTheEnds))), look, "output"));
      if (isInPlace && isAtTheEnds) shapes.push(this.region(flags.map((each, axis) => this.covered(spans[side][axis], each, axis)), look));
    });
    this.marks.layer("news").innerHTML = `<g>${shapes.join("")}</g>`;
    this.picture.find(".pv-news-words").innerHTML = words.join("");
    this.timer = setTimeout(() => this.clear(), NEWS_MS);
  }

  // Dropped outputs have no cells, so they are shown as a rim round those that are kept.
  rim(flags, kept, isAtTheEnds) {
    const cells = Array.from({ length: kept }, (_, at) => [at, false]);
    if (isAtTheEnds && flags[0]) cells.push([-1, true]);
    if (isAtTheEnds ? flags.at(-1) : kept < flags.length) cells.push([kept, true]);
    return cells;
  }

  // The cells under an axis's windows, flagged if under a flagged one. They stay within a cell of the grid.
  covered(spans, flags, axis) {
    const [{ own, drawn }, cells] = [this.picture.data.frame[axis], new Map()];
    spans.forEach((span, number) => {
      const [start, stop] = shifted(span, own[0]);
      for (let at = Math.max(start, drawn[0] - 1); at < Math.min(stop, drawn[1] + 1); at++) cells.set(at, cells.get(at) || flags[number]);
    });
    return cells;
  }

  // Tints and outlines the cells whose row or column is flagged. Each axis gives its positions with their flags.
  region(axes, look, grid) {
    const [rows, columns] = axes.map((each) => new Map(each));
    const has = (y, x) => rows.has(y) && columns.has(x) && (rows.get(y) || columns.get(x));
    const stage = [this.picture.find(".pv-grids").viewBox.baseVal.height + 6, this.picture.data.roomWidth - 2];
    let [fill, edge] = ["", ""];
    for (const y of rows.keys()) {
      for (const x of columns.keys()) {
        if (!has(y, x)) continue;
        const [[top, bottom], [left, right]] = this.marks.pixels([[y, y + 1], [x, x + 1]], grid)
          .map((span, axis) => span.map((at) => Math.min(Math.max(at, 1), stage[axis])));
        fill += `M${left} ${top}H${right}V${bottom}H${left}z`;
        for (const [by, at] of [[-1, top], [1, bottom]]) if (!has(y + by, x)) edge += `M${left} ${at}H${right}`;
        for (const [by, at] of [[-1, left], [1, right]]) if (!has(y, x + by)) edge += `M${at} ${top}V${bottom}`;
      }
    }
    return `<g class="${look}"><path class="pv-region" d="${fill}"/><path class="pv-rim" d="${edge}"/></g>`;
  }

  clear() {
    clearTimeout(this.timer);
    for (const part of [".pv-news", ".pv-news-words"]) this.picture.find(part)?.replaceChildren();
  }
}
