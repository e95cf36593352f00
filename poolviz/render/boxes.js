// Dragging and resizing boxes on a feature map. `data.boxes` says how image coordinates map to pixels.

class BoxEditor {
  constructor(picture) {
    this.picture = picture;
  }

  grab(event) {
    const { current, corners, drawn, origin, pixels } = this.picture.data.boxes;
    const svg = this.picture.find(".pv-grids");
    const inImage = (pointer) => {
      const point = pointIn(svg, pointer);
      return [(point.x - origin[0]) / pixels, (point.y - origin[1]) / pixels];
    };
    const start = inImage(event);
    const holds = ([x1, y1, x2, y2]) => (start[0] - x1) * (start[0] - x2) <= 0 && (start[1] - y1) * (start[1] - y2) <= 0;
    const named = event.target.closest("[data-box]")?.dataset.box;
    if (!named && !event.target.closest(".pv-input, .pv-map")) return;
    const number = named ?? [current, ...drawn].find((each) => holds(corners[each]));
    if (number === undefined) return;
    const grip = event.target.dataset.grip;
    const moves = grip === undefined ? [1, 1, 1, 1] : [grip % 2 === 0, grip < 2, grip % 2 === 1, grip >= 2];
    let moved = null;
    const follow = (move) => {
      const shift = inImage(move).map((at, axis) => at - start[axis]);
      if (!moved && Math.hypot(...shift) * pixels < 4) return;
      this.isDragging = true;
      moved = corners[number].map((at, i) => (moves[i] ? this.snapped(at + shift[i % 2]) : at));
      this.preview(moved);
    };
    const release = () => {
      window.removeEventListener("pointermove", follow);
      this.isDragging = false;
      this.picture.releasedAt = moved && performance.now();
      if (moved) this.commit(number, moved);
      else if (Number(number) !== current) this.picture.report({ box: { number: Number(number) } });
    };
    window.addEventListener("pointermove", follow);
    window.addEventListener("pointerup", release, { once: true });
  }

  nudge([down, right], resizes) {
    const { current, corners, step } = this.picture.data.boxes;
    const shift = [right * !resizes, down * !resizes, right, down];
    const moved = corners[current].map((at, i) => this.snapped(at + shift[i] * step));
    this.preview(moved);
    this.commit(current, moved);
  }

  commit(number, corners) {
    this.picture.data.boxes.corners[number] = corners;
    this.picture.report({ box: { number: Number(number), corners } });
  }

  snapped(value) {
    const { quantum } = this.picture.data.boxes;
    return Number((Math.round(value / quantum) * quantum).toPrecision(7));
  }

  preview(corners) {
    const { origin, pixels } = this.picture.data.boxes;
    const [x1, y1, x2, y2] = corners.map((at, i) => origin[i % 2] + at * pixels);
    this.picture.find(".pv-spot").innerHTML =
      `<path d="M${x1} ${y1}H${x2}V${y2}H${x1}z" style="fill:var(--pv-ink);fill-opacity:.1;stroke:var(--pv-ink);stroke-width:2"/>`;
    this.picture.say(`(${corners[0]}, ${corners[1]}) to (${corners[2]}, ${corners[3]})`, "The box's corners, in image coordinates.");
  }
}
