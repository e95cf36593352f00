// Handles on the window and on the grid's edges. They only outline a new value: the server makes the layer.
// `data.handles` has each one's values, for the last two axes.

// Each grip's handle, and the axes along which it moves. The first of a handle takes the keyboard.
const GRIPS = [["kernel", [0, 1]], ["stride", [1]], ["stride", [0]], ["size", [0, 1]], ["size", [1]], ["size", [0]],
  ["padding", [1]], ["padding", [0]], ["output", [0, 1]]];
const LONGEST_DRAG = 64; // cells
const HOLD_MS = 250; // a finger that waits this long means to drag, and not to scroll
const middle = ([start, stop]) => (start + stop) / 2;

class Handles {
  constructor(picture) {
    Object.assign(this, { picture, marks: picture.marks, sent: {} });
  }

  // A handle's value for rows and for columns. A signal has only columns.
  values(name, isSent = false) {
    const values = (isSent && this.sent[name]) || this.picture.data.handles[name].values;
    return [values[0], values.at(-1)];
  }

  // Where a grip lies, in cells, or nothing if this picture does not show that place.
  position(name, axes, key) {
    const { frame, handles, movable, counts } = this.picture.data;
    if (!handles?.[name] || (frame[0].number === null && !axes.includes(1))) return null;
    const { area } = this.marks.window(key);
    if (name === "kernel" || name === "stride") {
      if (axes.length === 1 && !axes[0] && handles.stride.linked) return null;
      const next = name === "stride" && this.marks.neighbour(key, axes[0]);
      const at = next ? next.area.map((span, axis) => (axis === axes[0] ? span[Number(next.direction > 0)] : middle(span))) : area.map((span) => span[1]);
      return at.map((value, axis) => Math.min(Math.max(value, frame[axis].drawn[0]), frame[axis].drawn[1]));
    }
    if (movable) return null;
    if (name === "output") return frame.map(({ number }) => counts[number] ?? 1);
    if (axes.length > 1 && frame[0].number === null) return null;
    return frame.map(({ own, padded }, axis) => (!axes.includes(axis) ? middle(own) : name === "size" ? own[1] : padded[0]));
  }

  // Puts the grips on the window `key`.
  place(key) {
    const { data } = this.picture;
    if (!data.frame || this.drag || !(data.handles || this.key) || (key === this.key && data === this.placedOn)) return;
    const [layer, board] = [this.marks.layer("handles"), numbers(this.picture.find(".pv-grids").getAttribute("viewBox").replaceAll(" ", ","))];
    if (!layer.firstChild) {
      layer.innerHTML = GRIPS.map(([name, axes], i) => `<div class="pv-grip" data-handle="${name}" data-along="${axes}" data-number="${i}"></div>`).join("");
      layer.addEventListener("touchmove", (event) => this.drag && event.preventDefault(), { passive: false });
    }
    Object.assign(this, { key, placedOn: data });
    const [taken, named, ghosts] = [[], new Set(), []];
    GRIPS.forEach(([name, axes], i) => {
      const [grip, at] = [layer.children[i], this.position(name, axes, key)];
      grip.hidden = !at;
      if (!at) return;
      const point = this.marks.pixels(at.map((value) => [value]), name === "output" ? "output" : "input").flat();
      const isTaken = () => taken.some((other) => Math.hypot(other[0] - point[0], other[1] - point[1]) < 22);
      if (axes.length === 1 && isTaken()) point[1 - axes[0]] -= 24; // along its edge, clear of the other grip
      taken.push(point);
      grip.style.cssText = `top:${(100 * point[0]) / board[3]}%;left:${(100 * point[1]) / board[2]}%;z-index:${GRIPS.length - i}`;
      // A finger gets no grip whose work another can do, since each is in the way of a tap.
      grip.classList.toggle("pv-spare", named.has(name) && (name === "size" || data.handles[name].linked));
      const isFirst = !named.has(name) && named.add(name);
      Object.assign(grip, { role: "application", tabIndex: isFirst ? 0 : -1, ariaLabel: `Handle for the ${data.handles[name].title}` });
      if (name === "stride") ghosts.push(this.marks.box(this.marks.clipped(this.marks.neighbour(key, axes[0]).area), "pv-ghost"));
    });
    if (data.handles?.kernel) ghosts.push(this.marks.box(this.marks.clipped(this.marks.window(key).area), "pv-held"));
    this.marks.layer("ghosts").innerHTML = ghosts.join("");
  }

  // What pressing here would take hold of: a grip, or with a mouse also an edge of the grid or the ghost.
  gripUnder(event) {
    const grip = event.target.closest(".pv-grip");
    const grids = event.target.closest(".pv-grids");
    if (grip || !grids || !this.picture.data.handles || event.pointerType === "touch") return grip;
    const { frame } = this.picture.data;
    const { x, y } = pointIn(grids, event);
    const at = [y, x].map((pixel, axis) => (pixel - frame[axis].input.origin) / frame[axis].input.cell);
    const holds = (area) => area.every(([start, stop], axis) => at[axis] >= start && at[axis] <= stop);
    const near = 4 / frame[1].input.cell;
    return [...this.marks.layer("handles").children].findLast((each) => {
      const [name, axes] = GRIPS[each.dataset.number];
      if (each.hidden || axes.length > 1) return false;
      if (name === "stride") return holds(this.marks.neighbour(this.key, axes[0]).area) && !holds(this.marks.window(this.key).area);
      const edge = this.position(name, axes, this.key)[axes[0]];
      return holds(withAxis(frame.map(({ own }) => own), axes[0], [edge - near, edge + near]));
    });
  }

  // Shows by the cursor that an edge can be dragged.
  point(event) {
    const grip = !this.drag && this.gripUnder(event);
    const along = grip && grip.dataset.handle !== "stride" ? grip.dataset.along : "";
    const overlay = this.picture.find(".pv-overlay");
    if (overlay && !this.drag && along !== (overlay.parentNode.dataset.along ?? "")) overlay.parentNode.dataset.along = along;
  }

  // Says what a grip does, while it is pointed at or has the focus.
  explain(grip) {
    if (this.drag || grip === this.explained) return;
    this.explained = grip;
    if (grip) return this.outline(grip.dataset.handle, this.values(grip.dataset.handle, true), "Drag it, or use the arrow keys: right and down add, left and up take away.");
    if (!Object.keys(this.sent).length) this.marks.measure();
    this.picture.light();
  }

  // The areas that a handle's values would give. They need not be whole, so that an outline can follow the pointer.
  areas(name, values) {
    const { frame, handles } = this.picture.data;
    const by = this.values(name).map((value, axis) => (frame[axis].number === null ? 0 : values[axis] - value));
    const grown = (area, scale = () => 1) => area.map(([start, stop], axis) => [start, stop + by[axis] * scale(axis)]);
    const { area } = this.marks.window(this.key);
    if (name === "kernel") return [grown(area, (axis) => frame[axis].dilation)];
    if (name === "size") return [grown(frame.map(({ own }) => own))];
    if (name === "output") return [grown(this.position(name, [0, 1], this.key).map((count) => [0, count]))];
    if (name === "padding") return [frame.map(({ padded }, axis) => [padded[0] - by[axis], padded[1] + by[axis] * handles.padding.even])];
    return [1, 0].filter((axis) => frame[axis].number !== null && (axis || by[0] || !handles.stride.linked)).map((axis) =>
      withAxis(area, axis, shifted(area[axis], this.marks.neighbour(this.key, axis).direction * values[axis])));
  }

  outline(name, values, sentence, exact = values) {
    const { frame, handles } = this.picture.data;
    const [areas, grid] = [this.areas(name, values), name === "output" ? "output" : "input"];
    const isOne = frame[0].number === null || (values[0] === values[1] && ["stride", "padding"].includes(name));
    const amount = isOne ? values[1] : values.join(" × ");
    const [[top], across] = this.marks.pixels(areas[0], grid);
    this.marks.measure(areas.map((area) => this.marks.box(area, "pv-tint", grid)).join("") +
      this.areas(name, exact).map((area) => this.marks.box(area, "pv-outline", grid)).join("") +
      this.marks.pill(middle(across), Math.max(top - 12, 9), `${name === "size" ? "input" : name} ${amount}`));
    const hasShift = sentence && handles[name].linked && frame[0].number !== null && !this.picture.isTouch;
    this.picture.say(`The ${handles[name].title}: ${amount}`, sentence + (hasShift ? " Shift changes one axis alone." : ""));
  }

  // A handle's values once it has moved by so many cells along some axes.
  moved(name, axes, by, isAlone) {
    const { handles, frame } = this.picture.data;
    const isLinked = (handles[name].linked && !isAlone) || frame[0].number === null;
    return this.values(name, true).map((value, axis) => {
      const change = isLinked ? by[axes.at(-1)] : axes.includes(axis) ? by[axis] : 0;
      return Math.max(value + Math.min(change, LONGEST_DRAG), name === "padding" ? 0 : 1);
    });
  }

  grab(event) {
    const grip = !event.button && !this.drag && this.gripUnder(event);
    if (!grip) return;
    const [[name, axes], { frame }, grids] = [GRIPS[grip.dataset.number], this.picture.data, this.picture.find(".pv-grids")];
    const sign = name === "padding" ? -1 : name === "stride" ? this.marks.neighbour(this.key, axes[0]).direction : 1;
    const units = frame.map((each) => sign * each[name === "output" ? "output" : "input"].cell * (name === "kernel" ? each.dilation : 1));
    const [start, listening] = [pointIn(grids, event), new AbortController()];
    let values = null;
    const follow = (move) => {
      const point = pointIn(grids, move);
      const shift = [point.y - start.y, point.x - start.x];
      if (!values && Math.hypot(...shift) < 4) return;
      if (!values) {
        const isSwipe = Math.abs(shift[0]) > 2 * Math.abs(shift[1]) && move.timeStamp - event.timeStamp < HOLD_MS;
        if (event.pointerType === "touch" && isSwipe && axes.includes(1)) return end(false);
        this.picture.play(false);
        this.picture.hover(null);
        this.drag = end;
        this.picture.news.clear();
        this.picture.host.classList.add("pv-holding");
      }
      const exact = this.moved(name, axes, shift.map((pixels, axis) => pixels / units[axis]), move.shiftKey);
      values = exact.map(Math.round);
      this.outline(name, values, `Let go to change the layer.${this.picture.isTouch ? "" : " Escape cancels."}`, exact);
    };
    const end = (isKept) => {
      listening.abort();
      if (!values) return;
      this.drag = this.explained = null;
      this.picture.releasedAt = performance.now();
      this.picture.host.classList.remove("pv-holding");
      if (isKept && String(values) !== String(this.values(name, true))) return this.commit(name, values);
      this.marks.measure();
      this.picture.light();
    };
    const own = (listener) => (each) => each.pointerId === event.pointerId && listener(each);
    const listeners = {
      pointermove: own(follow), pointerup: own(() => end(true)), pointercancel: own(() => end(false)),
      keydown: ({ key }) => key === "Escape" && end(false),
    };
    for (const [type, listener] of Object.entries(listeners)) addEventListener(type, listener, { signal: listening.signal });
  }

  nudge(grip, arrow, isAlone) {
    const [name, axis] = [grip.dataset.handle, arrow[0] ? 0 : 1];
    const values = this.moved(name, [axis], arrow, isAlone);
    if (String(values) !== String(this.values(name, true))) this.commit(name, values);
  }

  // The outline stays until the server has answered, and further keys count on from it.
  commit(name, values) {
    this.sent[name] = values.slice(-this.picture.data.handles[name].values.length);
    this.outline(name, values, "");
    this.picture.report({ drag: { name, values: this.sent[name] } });
  }

  settle() {
    if (!Object.keys(this.sent).length) return;
    this.sent = {};
    this.explained = null;
    this.marks.measure();
    this.picture.light();
  }
}
