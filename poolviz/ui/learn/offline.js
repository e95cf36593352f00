// Steps through `lesson`. Every reply, and the picture for every setting of the controls, was made with the file.

const part = (id) => document.getElementById(id);
const progress = lesson.steps.map(() => ({ misses: 0, said: "", isAnswered: false }));
let at = 0;

function show() {
  const [step, { isAnswered }] = [lesson.steps[at], progress[at]];
  const isOpen = step.question && !isAnswered;
  part("place").textContent = `Step ${at + 1} of ${lesson.steps.length}`;
  part("back").disabled = at === 0;
  part("next").disabled = at === lesson.steps.length - 1;
  part("text").innerHTML = step.text;
  part("then").innerHTML = isOpen ? "" : step.then;
  part("form").hidden = !isOpen;
  part("prompt").textContent = step.question?.prompt ?? "";
  Object.assign(part("typed"), { value: "", placeholder: step.question?.instruction ?? "" });
  part("controls").hidden = Boolean(isOpen);
  part("controls").replaceChildren(...step.controls.map(control));
  draw();
}

function control({ label, titles, own }) {
  const menu = document.createElement("select");
  menu.append(...titles.map((title) => new Option(title)));
  Object.assign(menu, { selectedIndex: own, onchange: draw, ariaLabel: label });
  const element = document.createElement("label");
  element.append(label, menu);
  return element;
}

function draw() {
  const [step, { isAnswered, misses, said }] = [lesson.steps[at], progress[at]];
  const menus = [...part("controls").querySelectorAll("select")];
  const setting = menus.reduce((number, menu) => number * menu.length + menu.selectedIndex, 0);
  const asking = misses < lesson.hintAfter ? step.before : step.hinted;
  const pictures = step.question && !isAnswered ? asking : step.after[setting];
  const isRefused = typeof pictures === "string";
  const isChanged = said && menus.some((menu, i) => menu.selectedIndex !== step.controls[i].own);
  part("verdict").textContent = isChanged ? `${said} That was before your change.` : said;
  part("verdict").className = isAnswered ? "right" : "";
  part("refusal").textContent = isRefused ? pictures : "";
  part("picture").hidden = isRefused;
  if (!isRefused) showPictures(part("picture"), pictures);
}

function reveal(lead) {
  const { prompt, said, working } = lesson.steps[at].question;
  Object.assign(progress[at], { isAnswered: true, said: `${lead}${prompt} ${said}. ${working}`.trim() });
  show();
}

function readNumbers(typed, hasDecimalComma) {
  let text = typed.replaceAll("−", "-").replaceAll("inf", "∞").replace(/ *[÷/] */g, "/");
  text = hasDecimalComma ? text.replace(/,(?=\d)/g, ".") : text.replace(/^ *(\d+),(\d{3}) *$/, "$1$2");
  const fractions = (text.match(new RegExp(lesson.number, "g")) ?? []).map((number) => number.replace("∞", "Infinity").split("/"));
  return fractions.some(([, bottom]) => Number(bottom) === 0) ? [] : fractions.map(([top, bottom = 1]) => top / bottom);
}

function answer(typed) {
  const { ask, right, replies, instruction } = lesson.steps[at].question;
  const text = typed.split("=").at(-1).toLowerCase();
  const numbers = readNumbers(text, ask === "value");
  const fits = ([low, high]) => low.length === numbers.length && numbers.every((n, i) => low[i] <= n && n <= high[i]);
  const isCopied = new RegExp(lesson.copied).test(text);
  if (!isCopied && fits(right)) return reveal("Right. ");
  const reply = replies.find(fits);
  const said = isCopied ? `${lesson.copiedReply} ${instruction}` : reply ? `Not yet. ${reply[2]}` : instruction;
  const misses = progress[at].misses + Boolean(typed.trim());
  Object.assign(progress[at], { misses, said: misses === lesson.hintAfter ? `${said} ${lesson.hinted}` : said });
  draw();
}

part("form").onsubmit = (event) => {
  event.preventDefault();
  answer(part("typed").value);
};
part("picture").addEventListener("pv-pick", ({ detail }) => answer(detail.join(", ")));
part("reveal").onclick = () => reveal("");
part("back").onclick = () => show(at--);
part("next").onclick = () => show(at++);
show();
