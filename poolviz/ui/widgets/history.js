// One action of the user's makes at most one entry in the history. Streamlit changes an address's path and its
// query apart, in either order, and Back would stop between them at a view that was never shown.
{
  let hasActed = false;
  for (const type of ["click", "pointerup", "keydown", "input", "drop"]) addEventListener(type, () => (hasActed = true), true);
  addEventListener("popstate", () => (hasActed = false), true); // an address that Back corrects is no new entry
  history.pushState = (...entry) => {
    History.prototype[hasActed ? "pushState" : "replaceState"].apply(history, entry);
    hasActed = false;
  };
}
