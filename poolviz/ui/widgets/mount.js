// Mounts a Gallery as a Streamlit component.

const mounted = new WeakMap();
const PHONE = "(max-width: 520px), (max-height: 520px) and (pointer: coarse)";
const SCROLL_BAR = 20; // one that comes and goes with the picture's height must not redraw it for ever

export default function ({ parentElement, data, setTriggerValue }) {
  if (!mounted.has(parentElement)) {
    const state = { pending: [] };
    // Reruns that overlap keep only the last trigger, so each carries all that is not yet acknowledged.
    state.send = (change) => {
      state.last = Math.max(Date.now(), (state.last ?? 0) + 1);
      state.pending.push({ ...change, id: state.last });
      state.trigger("changes", { all: state.pending });
    };
    state.gallery = new Gallery(parentElement.appendChild(document.createElement("div")), state.send);
    state.gallery.host.addEventListener("pv-pick", ({ detail }) => state.send({ pick: detail }));
    mounted.set(parentElement, state);
  }
  const state = mounted.get(parentElement);
  // While this module first loads, Streamlit can call it for a new picture before the one that it replaces.
  if (data.made < state.made) return;
  state.made = data.made;
  state.trigger = setTriggerValue;
  state.pending = state.pending.filter((change) => change.id > data.acknowledged);
  // Only the browser knows its screen for sure. Asking before the picture changes costs no restyling.
  const { host } = state.gallery;
  state.reportScreen = () => {
    const known = state.pending.findLast((change) => change.screen)?.screen ?? data.screen;
    const phone = matchMedia(PHONE).matches;
    // A narrow page gives its width, so that its picture is drawn to fit and never shrunk.
    const [width, drawnFor] = [state.width, known.width || data.pageWidth].map((each) => Math.min(each, data.pageWidth));
    const isResized = width < drawnFor || width > drawnFor + SCROLL_BAR || (phone && !known.width);
    const screen = { dark: isDark(host), phone, width: isResized ? width : known.width };
    if (isResized || screen.dark !== known.dark || phone !== known.phone) state.send({ screen });
  };
  const page = parentElement.host.closest('[data-testid="stMainBlockContainer"]').firstElementChild;
  state.width ??= page.clientWidth;
  state.reportScreen();
  state.gallery.render(data.pictures);
  if (!state.pending.length) state.gallery.settle();
  state.observer ??= new ResizeObserver(([{ contentRect }]) => {
    state.width = Math.round(contentRect.width) || state.width;
    clearTimeout(state.resizeTimer);
    state.resizeTimer = setTimeout(() => host.isConnected && state.reportScreen(), 200);
  });
  state.observer.observe(page);
  return () => {
    state.observer.disconnect();
    state.gallery.stop();
  };
}
