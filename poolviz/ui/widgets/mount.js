// Mounts a Gallery as a Streamlit component.

const mounted = new WeakMap();
const PHONE = "(max-width: 520px), (max-height: 520px) and (pointer: coarse)";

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
  const reportScreen = () => {
    // A phone gives its width, so that its picture is drawn to fit and never shrunk.
    const screen = { dark: isDark(host), phone: matchMedia(PHONE).matches ? host.clientWidth : 0 };
    const isThisScreen = (sent) => sent?.dark === screen.dark && sent?.phone === screen.phone;
    if (!isThisScreen(state.pending.findLast((change) => change.screen)?.screen ?? data.screen)) state.send({ screen });
  };
  reportScreen();
  state.gallery.render(data.pictures);
  if (!state.pending.length) state.gallery.settle();
  state.onResize ??= () => {
    clearTimeout(state.resizeTimer);
    state.resizeTimer = setTimeout(() => host.isConnected && state.reportScreen(), 200);
  };
  state.reportScreen = reportScreen;
  addEventListener("resize", state.onResize);
  return () => {
    removeEventListener("resize", state.onResize);
    state.gallery.stop();
  };
}
