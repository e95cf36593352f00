// Hover, keys, play and editing for the picture that picture.py makes. It knows nothing of pooling:
// each window arrives with its outline, its sentences and the positions that it reads.

const STEP_MS = 700;
const ARROWS = { ArrowUp: [-1, 0], ArrowDown: [1, 0], ArrowLeft: [0, -1], ArrowRight: [0, 1] };
const within = (at, [start, stop, step]) => at >= start && at < stop && (at - start) % step === 0;

// Changes only what differs, which spares the browser most of its layout and keeps the focus.
function patch(old, fresh) {
  const [olds, freshes] = [[...old.childNodes], [...fresh.childNodes]];
  freshes.forEach((node, i) => {
    const existing = olds[i];
    if (!existing) return old.append(node);
    if (existing.isEqualNode(node)) return;
    if ([existing, node].every((each) => each.dataset?.kept === "")) return; // the script fills it
    if (existing.nodeName !== node.nodeName || !node.attributes) return existing.replaceWith(node);
    for (const name of existing.getAttributeNames()) if (!node.hasAttribute(name)) existing.removeAttribute(name);
    for (const { name, value } of node.attributes) if (existing.getAttribute(name) !== value) existing.setAttribute(name, value);
    patch(existing, node);
  });
  for (const extra of olds.slice(freshes.length)) extra.remove();
}

class Picture {
  // `send` takes what the user changed. Without it the picture is read-only.
  constructor(host, send) {
    this.linked = [];
    this.boxes = new BoxEditor(this);
    this.marks = new Marks(this);
    this.news = new News(this);
    this.handles = new Handles(this);
    this.host = host;
    this.send = send;
    this.body = host.appendChild(document.createElement("div"));
    host.classList.add("pv-host");
    for (const type of ["pointerover", "pointermove", "pointerout", "pointerdown", "click", "dblclick", "keydown", "input", "focusin", "focusout"]) {
      this.body.addEventListener(type, (event) => this[type](event));
    }
  }

  find(selector) {
    return this.body.querySelector(selector);
  }

  say(formula, sentence) {
    this.find(".pv-formula").textContent = formula;
    this.find(".pv-sentence").textContent = sentence;
  }

  render(data) {
    const previous = this.data;
    if (data.html !== previous?.html) this.handles.drag?.(false);
    this.data = data;
    if (!data.windows) return void (this.body.innerHTML = data.html);
    this.byKey = new Map(data.windows.map((entry) => [entry.at.join(), entry]));
    // The server echoes a choice late, and must not undo a newer one.
    const isEcho = this.reported?.has(data.current) && data.html === previous?.html;
    const isUnreported = this.reportTimer && this.byKey.has(this.chosen);
    if (!isEcho && !isUnreported && (data.current !== previous?.current || !this.byKey.has(this.chosen))) {
      this.chosen = data.current;
    }
    if (data.html !== previous?.html) {
      const template = Object.assign(document.createElement("template"), { innerHTML: data.html });
      patch(this.body, template.content);
      this.reported = new Set();
      this.hovered = null;
      this.markPlaying();
      if (!this.find(".pv-input").matches(":focus")) this.cell = null;
      this.news.clear();
      if (this.find(".pv-measure")) this.marks.measure();
      this.marks.shown = this.handles.explained = null;
      if (data.handles && previous?.handles) this.news.show(previous);
    }
    this.light();
  }

  light() {
    if (this.handles.drag) return;
    this.handles.place(this.hovered?.dataset.window ?? this.chosen);
    const cell = this.hovered ? this.hovered.dataset.at && this.hovered : this.chosenCell();
    if (cell) this.lightCell(cell);
    else this.lightWindow(this.byKey.get(this.hovered?.dataset.window ?? this.chosen));
    for (const other of this.linked) other.follow(this, cell);
  }

  // Shows what the other picture of a pair shows.
  follow(leader, cell) {
    const key = leader.hovered?.dataset.window ?? leader.chosen;
    const own = cell && leader.ownCoordinates(cell).map((at, axis) => at + this.data.own[axis][0]);
    const sameCell = own && findCell(this.body, "at", own);
    if (this.byKey.has(leader.chosen)) this.chosen = leader.chosen;
    this.cell = null;
    this.handles.place(this.chosen);
    if (sameCell) return this.lightCell(sameCell);
    if (!cell && this.byKey.has(key)) return this.lightWindow(this.byKey.get(key));
    for (const part of [".pv-beam", ".pv-spot", ".pv-sentence", ".pv-position"]) this.find(part).replaceChildren();
    const exists = cell || numbers(key).every((at, axis) => at < this.data.counts[axis]);
    const name = cell ? leader.nameOf(cell) : `out[${numbers(key).join(", ")}]`;
    this.find(".pv-formula").textContent = exists ? `${name} is not drawn here.` : `There is no ${name} here.`;
    this.lightBars([]);
  }

  chosenCell() {
    return this.cell && findCell(this.body, "at", this.cell);
  }

  ownCoordinates(cell) {
    return numbers(cell.dataset.at).map((at, axis) => at - this.data.own[axis][0]);
  }

  // False for a cell that a padding layer made.
  isOwn(cell) {
    return numbers(cell.dataset.at).every((at, axis) => within(at, [...this.data.own[axis], 1]));
  }

  nameOf(cell) {
    return `x[${this.ownCoordinates(cell).join(", ")}]`.replaceAll("-", "−");
  }

  lightWindow(entry) {
    const values = Object.assign({}, ...entry.at.map((at, axis) => this.data.edges?.[axis][at]), entry);
    const [beam, frames] = (this.data.spotlight ?? ["", ""]).map((shapes) => shapes.replace(/{(\w+)}/g, (_, name) => values[name]));
    this.find(".pv-beam").innerHTML = beam;
    this.find(".pv-spot").innerHTML = frames + (entry.overlay ?? "");
    this.find(".pv-formula").innerHTML = entry.formula;
    this.find(".pv-sentence").textContent = entry.sentence;
    this.find(".pv-player").hidden = this.data.total === 1;
    this.showPlace(this.wanted ?? entry.at);
    this.lightBars([entry]);
  }

  // A window's number in the whole output, from 0.
  numberOf(at) {
    return at.reduce((before, each, axis) => before * this.data.counts[axis] + each, 0);
  }

  // The player travels over the whole output where a server can draw the rest, and else over the windows that are drawn.
  get stops() {
    return this.send && this.data.total > 1 ? this.data.total : this.data.windows.length;
  }

  stopOf(at) {
    return this.stops === this.data.total ? this.numberOf(at) : this.data.windows.indexOf(this.byKey.get(at.join()));
  }

  showPlace(at) {
    Object.assign(this.find(".pv-slider"), { max: this.stops - 1, value: this.stopOf(at) });
    const [number, total] = [this.numberOf(at) + 1, this.data.total].map((n) => n.toLocaleString("en"));
    this.find(".pv-position").textContent = `${this.data.noun} ${number} of ${total}`;
  }

  goTo(stop) {
    const { counts, windows, total } = this.data;
    const at = this.stops !== total ? windows[stop].at :
      counts.map((count, axis) => Math.floor(stop / counts.slice(axis + 1).reduce((a, b) => a * b, 1)) % count);
    if (this.byKey.has(at.join()) && !this.wanted) return this.choose(at.join());
    this.showPlace((this.wanted = at));
    clearTimeout(this.reportTimer);
    this.reportTimer = setTimeout(() => this.report({ window: at, corner: [] }), 120);
  }

  // The server has answered all that was sent.
  settle() {
    this.handles.settle();
    if (!this.wanted || this.reportTimer) return;
    if (this.byKey.has(this.wanted.join())) this.chosen = this.wanted.join();
    this.wanted = this.cell = this.hovered = null;
    this.light();
  }

  // Scrolls the current output from under the arithmetic, which covers the foot of a tall picture.
  reveal() {
    const cell = this.find(".pv-tall") && findCell(this.body, "window", this.chosen);
    const top = cell && this.find(".pv-desk").getBoundingClientRect().top;
    if (!cell || cell.getBoundingClientRect().bottom <= top) return;
    cell.style.scrollMarginBottom = `${innerHeight - top + 12}px`;
    cell.scrollIntoView({ block: "end" });
  }

  lightCell(cell) {
    const at = numbers(cell.dataset.at);
    const described = this.data.cells?.[cell.dataset.at];
    const readers = this.data.windows.filter((entry) => described ? described.readers.includes(entry.at.join()) :
      entry.at.every((window, axis) => within(at[axis], this.data.edges[axis][window].reads)));
    const ring = (group, colour) => {
      const copy = group.firstChild.cloneNode();
      copy.setAttribute("transform", group.getAttribute("transform"));
      copy.setAttribute("style", `fill:none;stroke:var(--pv-${colour});stroke-width:2.5`);
      return copy;
    };
    const rings = readers.map((entry) => ring(findCell(this.body, "window", entry.at), "accent"));
    this.find(".pv-beam").replaceChildren();
    this.find(".pv-spot").replaceChildren(ring(cell, "ink"), ...rings);
    this.lightBars(readers);
    if (described) {
      this.find(".pv-spot").insertAdjacentHTML("beforeend", described.overlay ?? "");
      this.find(".pv-formula").innerHTML = described.formula;
      return void (this.find(".pv-sentence").textContent = described.sentence);
    }
    const count = at.reduce((product, position, axis) => product * this.data.timesRead[axis][position], 1);
    const names = readers.slice(0, 9).map((entry) => `out[${entry.at.join(", ")}]`);
    if (count > names.length) names.push(`${count - names.length} ${names.length ? "more" : "not drawn here"}`);
    const hint = this.send && this.isOwn(cell) ? ` Double-${this.isTouch ? "tap" : "click"} to edit it.` : "";
    this.say(`${this.nameOf(cell)} = ${cell.dataset.value}`,
      (count ? `Read by ${count} window${count > 1 ? "s" : ""}: ${names.join(", ")}.` : "No window reads this cell.") + hint);
  }

  lightBars(entries) {
    for (const card of this.body.querySelectorAll("[data-axes]")) {
      const lit = new Set(entries.map((entry) => String(entry.at[numbers(card.dataset.axes).at(-1)])));
      for (const bar of card.querySelectorAll("[data-bar]")) bar.classList.toggle("pv-on", lit.has(bar.dataset.bar));
    }
  }

  hover(group) {
    if (group === this.hovered || this.boxes.isDragging || this.handles.drag) return;
    this.hovered = group;
    this.light();
  }

  choose(key) {
    this.chosen = key;
    this.cell = this.hovered = this.wanted = null;
    this.light();
    clearTimeout(this.reportTimer);
    // The address follows in the background, once the user rests.
    this.reportTimer = this.timer || !this.send ? null : setTimeout(() => this.report({}), 350);
  }

  chooseCell(at) {
    this.cell = at;
    this.hovered = null;
    this.light();
  }

  report(changes) {
    clearTimeout(this.reportTimer);
    this.reportTimer = null;
    this.reported.add(this.chosen);
    this.send({ window: numbers(this.chosen), corner: this.data.movable ? this.data.corner : [], ...changes });
  }

  step(by) {
    this.goTo((this.stopOf(this.wanted ?? numbers(this.chosen)) + by + this.stops) % this.stops);
  }

  play(on) {
    if (on === Boolean(this.timer)) return;
    clearInterval(this.timer);
    this.timer = on ? setInterval(() => this.step(1), STEP_MS) : null;
    this.markPlaying();
    this.step(Number(on));
  }

  markPlaying() {
    const button = this.find(".pv-play");
    button.classList.toggle("pv-playing", Boolean(this.timer));
    button.title = button.ariaLabel = this.timer ? "Pause" : "Play";
    this.find(".pv-arithmetic").ariaLive = this.timer ? "off" : "polite";
  }

  pointerover(event) {
    this.isTouch = event.pointerType === "touch";
    if (!this.data.windows || this.handles.drag) return;
    const group = cellUnder(event);
    if (group) this.hover(group);
    this.attend(event.target);
  }

  pointermove(event) {
    if (event.target.closest("[data-sheet]")) this.pointerover(event);
    if (this.data.handles) this.handles.point(event);
  }

  pointerout({ relatedTarget }) {
    if (!this.data.windows || this.handles.drag) return;
    if (this.hovered && !relatedTarget?.closest(".pv-grids")) this.hover(null);
    if (!this.body.contains(relatedTarget)) this.attend(null);
  }

  focusin({ target }) {
    this.attend(target);
  }

  focusout() {
    this.attend(null);
  }

  // Lights the term or the grip that is pointed at, or else the one that has the focus.
  attend(target) {
    if (!this.data.frame || this.handles.drag) return;
    const part = target?.closest("[data-term], .pv-grip") ?? this.find("[data-term]:focus, .pv-grip:focus-visible");
    const grip = part?.matches(this.isTouch ? ".pv-grip:focus-visible" : ".pv-grip") ? part : null; // a tap is for the cell
    if (!grip && this.handles.explained) this.handles.explain(null);
    this.marks.showTerm(part?.dataset.term ? part : null);
    if (grip) this.handles.explain(grip);
  }

  click(event) {
    if (performance.now() - (this.releasedAt ?? -1e3) < 100) return; // the click that ends a drag chooses no cell
    const channel = event.target.closest("[data-channel]")?.dataset.channel;
    if (channel && this.send) return this.report({ channel: Number(channel) });
    const action = event.target.closest("button")?.classList[0];
    const group = cellUnder(event, true);
    if (action === "pv-play") return this.play(!this.timer);
    if (action || group) this.play(false);
    if (action) this.step(action === "pv-next" ? 1 : -1);
    else if (group?.dataset.window) this.choose(group.dataset.window);
    else if (group) this.chooseCell(group.dataset.at);
    if (action) this.reveal();
    if (group?.dataset.at && this.data.picks) this.pick(group);
  }

  // Offers a cell as the answer to a question, once the click is known not to be half of a double one.
  pick(cell) {
    const event = new CustomEvent("pv-pick", { detail: this.ownCoordinates(cell), bubbles: true, composed: true });
    clearTimeout(this.pickTimer);
    this.pickTimer = setTimeout(() => {
      this.chooseCell(null);
      this.host.dispatchEvent(event);
    }, this.send ? 300 : 0);
  }

  input({ target }) {
    const stop = Number(target.value);
    this.play(false);
    this.goTo(stop);
    this.reveal();
  }

  dblclick(event) {
    clearTimeout(this.pickTimer);
    this.edit(cellUnder(event, true));
  }

  keydown(event) {
    const part = event.target.classList[0];
    if (event.ctrlKey || event.metaKey || event.altKey) return;
    if (["pv-input", "pv-output"].includes(part) && /^(Enter|F2|[-.\d])$/.test(event.key)) {
      const cell = part === "pv-input" ? this.chosenCell() : findCell(this.body, "window", this.chosen);
      this.edit(cell, event.key.length === 1 ? event.key : null);
    } else if (part === "pv-grip" && event.key in ARROWS) {
      this.handles.nudge(event.target, ARROWS[event.key], event.shiftKey);
    } else if (part === "pv-box" && event.key in ARROWS && this.send) {
      this.boxes.nudge(ARROWS[event.key], event.shiftKey);
    } else if (part === "pv-output" && event.key === " ") {
      this.play(!this.timer);
    } else if (event.key in ARROWS && ["pv-input", "pv-output", "pv-overview"].includes(part)) {
      this.play(false);
      this.move(part, ARROWS[event.key]);
      if (part === "pv-output") this.reveal();
    } else {
      return;
    }
    event.preventDefault();
    event.stopPropagation();
  }

  move(part, arrow) {
    const moved = (at, by = [1, 1]) => at.map((value, i) => {
      const axis = i - at.length + 2;
      return axis < 0 ? value : value + arrow[axis] * by.at(axis - 2);
    });
    const overview = this.send && this.find(".pv-overview");
    const pan = () => {
      const halves = numbers(overview.dataset.shown).map((n) => Math.ceil(n / 2));
      this.report({ corner: moved(this.data.corner, halves.length > 1 ? halves : [0, ...halves]) });
    };
    if (part === "pv-overview") return overview && pan();
    if (part === "pv-output") {
      const key = moved(numbers(this.chosen)).join();
      return this.byKey.has(key) ? this.choose(key) : overview && pan();
    }
    const at = this.chosenCell() ? moved(numbers(this.cell)).join() : firstInputCell(this.body)?.dataset.at;
    if (at && findCell(this.body, "at", at)) this.chooseCell(at);
    else if (overview) pan();
  }

  pointerdown(event) {
    const overview = event.target.closest(".pv-overview");
    if (!this.send) return;
    if (!overview) return this.data.boxes ? this.boxes.grab(event) : this.data.handles && this.handles.grab(event);
    const [first, length, shown] = ["first", "length", "shown"].map((name) => numbers(overview.dataset[name]));
    const lens = overview.querySelector(".pv-lens");
    const [map, box] = [overview.querySelector(".pv-map"), lens].map((shape) => shape.getBBox());
    let corner;
    const follow = (pointer) => {
      const point = pointIn(overview, pointer);
      const shares = [(point.y - map.y) / map.height, (point.x - map.x) / map.width].slice(-length.length);
      const offsets = shares.map((share, i) =>
        Math.max(0, Math.min(Math.round(share * length[i] - shown[i] / 2), length[i] - shown[i])));
      corner = [...this.data.corner.slice(0, -length.length), ...offsets.map((offset, i) => first[i] + offset)];
      const [y, x] = [0.5, ...offsets.map((offset, i) => (offset + shown[i] / 2) / length[i])].slice(-2);
      const shift = [map.x + x * map.width - box.x - box.width / 2, map.y + y * map.height - box.y - box.height / 2];
      lens.firstChild.setAttribute("transform", `translate(${shift})`);
    };
    lens.firstChild.removeAttribute("transform");
    follow(event);
    overview.setPointerCapture(event.pointerId);
    overview.onpointermove = follow;
    overview.onlostpointercapture = () => {
      overview.onpointermove = null;
      this.report({ corner });
    };
  }

  edit(cell, typed = null) {
    const side = cell?.dataset.at ? "input" : "output";
    if (!cell || !this.send || !this.data.planes[side] || (cell.dataset.at && !this.isOwn(cell))) return;
    const [at, value] = [cell.dataset.at, cell.dataset.value];
    const own = at ? this.ownCoordinates(cell) : numbers(cell.dataset.window);
    const place = [...this.data.planes[side], ...own];
    const [box, origin] = [cell.firstChild, this.host].map((element) => element.getBoundingClientRect());
    const width = Math.max(box.width, 64);
    const editor = Object.assign(document.createElement("input"), { className: "pv-editor" });
    editor.ariaLabel = `Value of ${at ? this.nameOf(cell) : `dy[${own.join(", ")}]`}`;
    editor.value = typed ?? value;
    editor.style.cssText = `${this.find(".pv").style.cssText};width:${width}px;height:${Math.max(box.height, 24)}px;` +
      `left:${box.x - origin.x - (width - box.width) / 2}px;top:${box.y - origin.y}px`;
    const close = (keep, refocus) => {
      editor.onblur = null;
      editor.remove();
      if (refocus) this.find(`.pv-${side}`).focus({ preventScroll: true });
      this.chooseCell(at);
      if (keep && editor.value.trim() && editor.value !== value) {
        this.report({ edit: { side, cell: place, text: editor.value } });
      }
    };
    editor.onblur = () => close(true, false);
    editor.onkeydown = (event) => {
      event.stopPropagation();
      if (!["Enter", "Escape", "Tab"].includes(event.key)) return;
      event.preventDefault();
      close(event.key !== "Escape", true);
      if (event.key === "Tab") this.move(`pv-${side}`, [0, event.shiftKey ? -1 : 1]);
    };
    // Outside the body, so that a new picture does not take it away mid-word.
    this.host.appendChild(editor).focus();
    if (typed === null) editor.select();
  }

  stop() {
    clearInterval(this.timer);
    clearTimeout(this.reportTimer);
    clearTimeout(this.pickTimer);
    this.handles.drag?.(false);
  }
}

// One picture, or two that follow each other.
class Gallery {
  constructor(host, send) {
    Object.assign(this, { host, send, pictures: [] });
  }

  render(all) {
    if (all.length !== this.pictures.length || !all[0]?.windows !== !this.pictures[0]?.data.windows) {
      this.stop();
      this.host.replaceChildren();
      this.host.className = all.length > 1 ? "pv-pair" : "";
      this.pictures = all.map(() => new Picture(this.host.appendChild(document.createElement("div")), this.send));
    }
    this.pictures.forEach((picture, i) => {
      picture.linked = [];
      picture.render(all[i]);
    });
    for (const picture of this.pictures) picture.linked = this.pictures.filter((other) => other !== picture);
    if (all.length > 1) this.pictures[all.findIndex((data) => data.leads)].light();
  }

  // The server has answered all that was sent.
  settle() {
    for (const picture of this.pictures) picture.settle();
  }

  stop() {
    for (const picture of this.pictures) picture.stop();
  }
}
