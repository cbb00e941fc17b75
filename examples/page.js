// Labels the text of index.html as it is typed, with the portable model in ./model.
import { loadClassifier } from "./classifier.js";

const SHOWN = 5;
const [input, status, list] = ["text", "status", "labels"].map((id) => document.getElementById(id));

async function read(name) {
  const response = await fetch(`model/${name}`);
  if (!response.ok) throw new Error(`model/${name} gave status ${response.status}`);
  return new Uint8Array(await response.arrayBuffer());
}

function element(tag, ...children) {
  const made = document.createElement(tag);
  made.append(...children);
  return made;
}

/** Return a label as text nodes, with a place to break the line after each underscore. */
function breakable(label) {
  return label.split(/(?<=_)/).flatMap((part) => [part, element("wbr")]);
}

function row({ label, probability, given }) {
  const share = `${(100 * probability).toFixed(1)}%`;
  const item = element("li", element("span", ...breakable(label)), element("span", share), element("div"));
  item.style.setProperty("--share", share);
  item.classList.toggle("given", given);
  return item;
}

async function update(classify) {
  const text = input.value;
  const ranked = text.trim() ? await classify(text) : [];
  if (text !== input.value) return; // A later keystroke has its own update.
  const given = ranked.filter((each) => each.given).map((each) => each.label);
  const answer = given.length ? `Answer: ${given.join(", ")}` : "No label fits.";
  status.replaceChildren(...breakable(ranked.length ? answer : "The answer appears as you type."));
  list.replaceChildren(...ranked.filter((each, rank) => rank < SHOWN || each.given).map(row));
}

try {
  const classify = await loadClassifier(read);
  input.addEventListener("input", () => update(classify));
  await update(classify);
  input.disabled = false;
  input.focus();
} catch (error) {
  status.textContent = `Cannot load the model (${error.message}). Export one to the folder "model" beside this page, with --format=portable.`;
}
