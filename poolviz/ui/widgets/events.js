// Tells the server what no widget does: a click on a button in our own markup, and whether the sidebar is hidden away.

const phone = matchMedia("(max-width: 768px)"); // where Streamlit starts with the sidebar hidden
let clicked;
let lastId = 0;

addEventListener("click", ({ target }) => {
  const name = target.closest?.("[data-action]")?.dataset.action;
  if (name) clicked({ name, id: (lastId = Math.max(Date.now(), lastId + 1)) });
  // The sidebar would go on covering the page that was asked for.
  if (phone.matches && target.closest?.("[data-testid=stSidebarNavLink]")) {
    document.querySelector("[data-collapsed=false] [data-testid=stSidebarCollapseButton] button")?.click();
  }
});

// A second click on a chosen button leaves its option out, so a double click would undo itself.
let repeated;
addEventListener("mousedown", ({ target, detail }) => (repeated = detail > 1 && target.closest?.("[role=radio]")), true);
addEventListener("keydown", () => (repeated = null), true);
addEventListener("click", (event) => repeated && repeated.contains(event.target) && event.stopPropagation(), true);

export default function ({ data, setStateValue, setTriggerValue }) {
  clicked = (action) => setTriggerValue("action", action);
  document.documentElement.dataset.listening = "";
  phone.onchange = () => setStateValue("phone", phone.matches);
  if (data.phone !== phone.matches) phone.onchange();
}
