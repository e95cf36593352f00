// Only the browser knows its theme for sure.

function isDark(element) {
  const probe = element.appendChild(document.createElement("span"));
  probe.style.color = "var(--st-background-color)";
  const [red, green, blue] = getComputedStyle(probe).color.match(/[\d.]+/g).map(Number);
  probe.remove();
  return red + green + blue < 384;
}
