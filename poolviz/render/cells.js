// Finds a picture's cells. A large grid is one sheet with no element for each, so its cells are made when asked for.

const numbers = (text) => text.split(",").map(Number);
const pointIn = (shape, { clientX, clientY }) => new DOMPoint(clientX, clientY).matrixTransform(shape.getScreenCTM().inverse());

// `name` is "at" for the input and "window" for the output.
function findCell(root, name, key) {
  const cell = root.querySelector(`[data-${name}="${key}"]`);
  if (cell) return cell;
  for (const sheet of root.querySelectorAll(`[data-sheet="${name}"]`)) {
    const first = numbers(sheet.dataset.first);
    const offsets = numbers(String(key)).map((at, axis) => at - first[axis]);
    const made = !offsets.slice(0, -2).some(Boolean) && cellOfSheet(sheet, ...offsets.slice(-2));
    if (made) return made;
  }
  return null;
}

function cellUnder(event, isThroughGrips = false) {
  let { target } = event;
  if (isThroughGrips && target.matches(".pv-grip")) {
    target = target.getRootNode().elementsFromPoint(event.clientX, event.clientY).find((each) => each.closest(".pv-grids")) ?? target;
  }
  const [cell, sheet] = ["[data-window], [data-at]", "[data-sheet]"].map((selector) => target.closest(selector));
  if (cell || !sheet) return cell;
  const [[x, y, size], point] = [numbers(sheet.dataset.frame), pointIn(sheet, event)];
  return cellOfSheet(sheet, Math.floor((point.y - y) / size), Math.floor((point.x - x) / size));
}

function firstInputCell(root) {
  const sheet = root.querySelector('[data-sheet="at"]');
  if (!sheet) return root.querySelector("[data-at]");
  const [place, columns] = [sheet.dataset.values.search(/\S/), numbers(sheet.dataset.frame)[3]];
  return cellOfSheet(sheet, Math.floor(place / columns), place % columns);
}

function cellOfSheet(sheet, row, column) {
  const { sheet: name, first, frame, values } = sheet.dataset;
  const [x, y, size, columns] = numbers(frame);
  const value = column >= 0 && column < columns && values.split(" ")[row * columns + column];
  if (!value) return null;
  const at = numbers(first);
  const selector = `data-${name}="${[...at.slice(0, -2), at.at(-2) + row, at.at(-1) + column]}"`;
  if (!sheet.querySelector(`[${selector}]`)) {
    sheet.insertAdjacentHTML("beforeend", `<g ${selector} data-value="${value}" pointer-events="all" ` +
      `transform="translate(${x + column * size} ${y + row * size})"><rect width="${size}" height="${size}" rx="2" fill="none"/></g>`);
  }
  return sheet.querySelector(`[${selector}]`);
}
