// Mounts a NetworkView as a Streamlit component, and ties it to the page's box of code.

const mounted = new WeakMap();
const LINE = 20; // the height of a line of code, as in frame.css
const MOST_LINES = 9999;
const PAUSE = 250; // ms that a choice must last before the address takes it

// Streamlit's own text area, with line numbers and marked lines painted behind its text.
class CodeBox {
  constructor(onLine, signal) {
    const listen = (type, handle) =>
      document.addEventListener(type, (event) => event.target === this.area && handle(event), { signal });
    const caret = (again) => this.isTraced && onLine(this.area.value.slice(0, this.area.selectionEnd).split("\n").length, again);
    const isCaret = () => this.area.selectionStart === this.area.selectionEnd;
    listen("click", () => isCaret() && caret(1));
    listen("keyup", (event) => /^(Arrow|Page|Home|End)/.test(event.key) && isCaret() && caret(0));
    listen("input", (event) => {
      this.paint();
      // Leaving the box is what sends its text.
      if (event.inputType === "insertFromPaste") setTimeout(() => (this.area.blur(), this.area.focus()));
    });
  }

  get area() {
    return document.querySelector(".st-key-network-code textarea");
  }

  get isTraced() {
    return this.area.value.trimEnd() === this.traced.text.replace(/\r\n?/g, "\n").trimEnd();
  }

  mark(lines, reveals) {
    this.lines = lines;
    this.paint();
    if (reveals && lines.length) this.reveal(lines[0]);
  }

  reveal(line) {
    const [area, top] = [this.area, (line - 1) * LINE];
    if (!area || area === document.activeElement) return;
    if (top < area.scrollTop || top > area.scrollTop + area.clientHeight - 2 * LINE) area.scrollTop = top - area.clientHeight / 2;
  }

  paint() {
    if (!this.area) return;
    const { line: wrong, tone, muted, accent } = this.traced;
    const count = this.area.value ? Math.min(this.area.value.split("\n").length, MOST_LINES) : 0;
    const band = (line, colour, opacity) =>
      `<rect y="${(line - 1) * LINE}" width="100%" height="${LINE}" fill="${colour}" opacity="${opacity}"/>`;
    const bar = (line, colour) => `<rect y="${(line - 1) * LINE}" width="4" height="${LINE}" fill="${colour}"/>`;
    // Marks would point at the wrong lines of a text that has changed since.
    const [current, failing] = this.isTraced ? [this.lines ?? [], wrong] : [[], null];
    const marks = current.map((line, at) => (line === failing ? "" : band(line, accent, at ? 0.07 : 0.16)) + bar(line, accent));
    if (failing) marks.unshift(band(failing, tone, 0.2));
    const numbers = Array.from({ length: count }, (_, at) =>
      at + 1 === failing
        ? `<text x="36" y="${at * LINE + 14}" fill="${tone}" font-weight="bold">${this.traced.sign}${at + 1}</text>`
        : `<text x="36" y="${at * LINE + 14}">${at + 1}</text>`);
    const look = `font-family="monospace" font-size="11" text-anchor="end" fill="${muted}"`;
    const svg = `<svg xmlns="http://www.w3.org/2000/svg" height="${count * LINE}" ${look}>${marks.join("")}${numbers.join("")}</svg>`;
    this.area.style.backgroundImage = `url("data:image/svg+xml,${encodeURIComponent(svg)}")`;
    this.area.spellcheck = false;
  }
}

function start(parentElement) {
  const state = { sent: 0 };
  state.send = (change) => state.trigger("change", { ...change, id: state.sent, of: state.code.traced.id });
  state.view = new NetworkView(
    parentElement.appendChild(document.createElement("div")),
    (lines, reveals) => state.code.mark(lines, reveals),
    (change, canWait) => {
      clearTimeout(state.timer);
      state.sent = Math.max(Date.now(), state.sent + 1);
      state.timer = setTimeout(() => state.view.host.isConnected && state.send(change), canWait ? PAUSE : 0);
    },
  );
  return state;
}

export default function ({ parentElement, data, setTriggerValue }) {
  if (!mounted.has(parentElement)) mounted.set(parentElement, start(parentElement));
  const state = mounted.get(parentElement);
  // While this module first loads, Streamlit can call it for a new picture before the one that it replaces.
  if (data.made < state.made) return;
  const isNew = data.code.id !== state.code?.traced.id;
  if (isNew) state.sent = 0;
  state.listening?.abort();
  const { signal } = (state.listening = new AbortController());
  Object.assign(state, { made: data.made, trigger: setTriggerValue });
  state.code = Object.assign(new CodeBox((line, again) => state.view.chooseLine(line, again), signal), { traced: data.code });

  const { host } = state.view;
  const fit = () => {
    const top = host.getBoundingClientRect().top + (document.querySelector("[data-testid=stMain]")?.scrollTop ?? 0);
    const isBelowCode = innerWidth <= 640;
    host.style.setProperty("--pv-room", `${Math.max(innerHeight - (isBelowCode ? 60 : top) - 14, 360)}px`);
  };
  fit();
  state.view.render(data.network, state.sent > data.acknowledged);
  // The box of code and the words above the picture may be drawn after it.
  const observer = new ResizeObserver(() => (fit(), state.code.paint()));
  observer.observe(document.querySelector(".st-key-network-words") ?? host);
  addEventListener("resize", fit, { signal });
  let tries = 100;
  const settle = () => {
    if (signal.aborted) return;
    state.code.paint();
    if (state.code.area && state.code.isTraced) isNew && state.code.reveal(data.code.line ?? state.code.lines[0] ?? 1);
    else if (tries--) setTimeout(settle, 50);
  };
  settle();
  signal.onabort = () => observer.disconnect();
  const dark = isDark(host);
  if (dark !== data.dark) state.trigger("screen", { dark, phone: matchMedia("(max-width: 520px)").matches });
  return () => state.listening.abort();
}
