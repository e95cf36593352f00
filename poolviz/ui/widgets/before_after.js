// Turns a drag on a photograph into a zoom, and a click into a point, both in the input's pixels.

const LEAST_DRAG = 6; // screen pixels
const mounted = new WeakMap();

class Photographs {
  constructor(host) {
    this.host = host;
    host.onpointerdown = (event) => event.button === 0 && this.grab(event);
    host.onclick = ({ target }) => target.dataset.zoom && target.ariaDisabled !== "true" && this.press(target.dataset.zoom);
  }

  get pictures() {
    return [...this.host.querySelectorAll("svg")];
  }

  render(data) {
    if (this.pending?.id <= data.acknowledged) this.pending = null;
    // A picture from before the last change would undo it for a moment, and any would end a drag.
    this.waiting = this.pending || this.isDragging ? data : null;
    if (this.waiting) return;
    if (data.html === this.data?.html) return this.preview();
    const focused = this.host.querySelector(":focus")?.dataset.zoom;
    this.data = data;
    this.host.innerHTML = data.html;
    this.host.querySelector(`[data-zoom="${focused}"]`)?.focus();
  }

  // Reruns that overlap keep only the last trigger, so each carries all that is not yet acknowledged.
  send(change) {
    this.last = Math.max(Date.now(), (this.last ?? 0) + 1);
    this.pending = { ...this.pending, ...change, id: this.last };
    this.trigger("change", this.pending);
  }

  inPixels(picture, { x, y }) {
    const [top, left, height, width] = this.data.zoom;
    return [top + (y / picture.height.baseVal.value) * height, left + (x / picture.width.baseVal.value) * width];
  }

  // Enlarges what is already here, until the server's sharper picture comes.
  preview(box) {
    for (const picture of this.pictures) {
      picture.setAttribute("viewBox", (box ?? [0, 0, picture.width.baseVal.value, picture.height.baseVal.value]).join(" "));
    }
  }

  zoomTo(picture, x, y, width, height) {
    const [[top, left], [bottom, right]] = [{ x, y }, { x: x + width, y: y + height }].map((at) => this.inPixels(picture, at));
    this.preview([x, y, width, height]);
    this.send({ zoom: [top, left, bottom - top, right - left] });
  }

  press(name) {
    if (name === "all") return this.send({ zoom: [] });
    const [picture] = this.pictures;
    const { x, y, width, height } = picture.viewBox.baseVal;
    const mark = picture.querySelector(".pv-mark")?.getBBox();
    const marked = mark && [mark.x + mark.width / 2, mark.y + mark.height / 2];
    const isInSight = marked && marked[0] >= x && marked[0] <= x + width && marked[1] >= y && marked[1] <= y + height;
    const [across, down] = isInSight ? marked : [x + width / 2, y + height / 2];
    const factor = name === "in" ? 0.5 : 2;
    this.zoomTo(picture, across - (width * factor) / 2, down - (height * factor) / 2, width * factor, height * factor);
  }

  grab(down) {
    const picture = down.target.closest("svg");
    if (!picture) return;
    const on = (event) => {
      const { left, right, top, bottom } = picture.getBoundingClientRect();
      const point = new DOMPoint(Math.min(Math.max(event.clientX, left), right), Math.min(Math.max(event.clientY, top), bottom));
      return point.matrixTransform(picture.getScreenCTM().inverse());
    };
    const start = on(down);
    const band = document.createElementNS(picture.namespaceURI, "rect");
    band.classList.add("pv-band");
    const boxTo = ({ x, y }) => [Math.min(x, start.x), Math.min(y, start.y), Math.abs(x - start.x), Math.abs(y - start.y)];
    const isDrag = (event) => Math.hypot(event.clientX - down.clientX, event.clientY - down.clientY) >= LEAST_DRAG;
    this.isDragging = true;
    picture.setPointerCapture(down.pointerId);
    picture.onpointermove = (event) => {
      boxTo(on(event)).forEach((value, i) => band.setAttribute(["x", "y", "width", "height"][i], value));
      if (isDrag(event)) picture.append(band);
    };
    picture.onpointerup = (event) => {
      const [x, y, width, height] = boxTo(on(event));
      if (isDrag(event)) this.zoomTo(picture, x, y, width || 1, height || 1);
      else this.send({ point: this.inPixels(picture, start), on: this.pictures.indexOf(picture) });
    };
    picture.onlostpointercapture = () => {
      picture.onpointermove = picture.onpointerup = null;
      band.remove();
      this.isDragging = false;
      if (this.waiting) this.render(this.waiting);
    };
  }
}

export default function ({ parentElement, data, setTriggerValue }) {
  if (!mounted.has(parentElement)) {
    mounted.set(parentElement, new Photographs(parentElement.appendChild(document.createElement("div"))));
  }
  mounted.get(parentElement).trigger = setTriggerValue;
  mounted.get(parentElement).render(data);
}
