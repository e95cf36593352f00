// Mounts a Gallery as a Streamlit component.

const mounted = new WeakMap();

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
  const screen = { dark: isDark(state.gallery.host), phone: matchMedia("(max-width: 520px)").matches };
  state.gallery.render(data.pictures);
  const isThisScreen = (sent) => sent?.dark === screen.dark && sent?.phone === screen.phone;
  if (!isThisScreen(data.screen) && !state.pending.some((change) => isThisScreen(change.screen))) state.send({ screen });
  return () => state.gallery.stop();
}
