// Steps through `lesson`. Every answer and every mistake was worked out when the file was made.

const part = (id) => document.getElementById(id);
const answered = new Map();
let at = 0;

function show() {
  const step = lesson.steps[at];
  const isOpen = step.question && !answered.has(at);
  part("place").textContent = `Step ${at + 1} of ${lesson.steps.length}`;
  part("back").disabled = at === 0;
  part("next").disabled = at === lesson.steps.length - 1;
  part("text").innerHTML = step.text;
  part("then").innerHTML = isOpen ? "" : step.then;
  part("form").hidden = !isOpen;
  part("prompt").textContent = step.question?.prompt ?? "";
  Object.assign(part("typed"), { value: "", placeholder: step.question?.form ?? "" });
  say(answered.get(at) ?? "", true);
  showPictures(part("picture"), isOpen ? step.before : step.after);
}

function say(sentence, isRight) {
  Object.assign(part("verdict"), { textContent: sentence, className: isRight ? "right" : "" });
}

function answer(lead) {
  const { prompt, said } = lesson.steps[at].question;
  answered.set(at, `${lead}${prompt} ${said}.`);
  show();
}

part("form").onsubmit = (event) => {
  event.preventDefault();
  const { ask, form, answer: right, mistakes } = lesson.steps[at].question;
  const text = part("typed").value.replaceAll("−", "-").replace(/ *[÷/] */g, "/");
  const found = (ask === "value" ? text.replaceAll(",", ".") : text).match(new RegExp(lesson.number, "g")) ?? [];
  const typed = found.map((number) => number.split("/").reduce((top, bottom) => top / bottom));
  const matches = (numbers) => numbers.every((number, i) => Math.abs(number - typed[i]) <= lesson.tolerance);
  if (typed.length !== right.length) return say(`Type ${form}.`);
  if (matches(right)) return answer("Right. ");
  say(`Not yet. ${mistakes.find(([numbers]) => matches(numbers))?.[1] ?? "Look at the picture again."}`);
};
part("reveal").onclick = () => answer("");
part("back").onclick = () => show(at--);
part("next").onclick = () => show(at++);
show();
