// Streamlit adds two entries to the history for one change of page: the bare path, then the path with its view.
// The second replaces the first, or Back would stop at an address that says nothing.
history.pushState = (...entry) =>
  History.prototype[history.state && !location.search ? "replaceState" : "pushState"].apply(history, entry);
