"use strict";
// Text from the user or the model enters the page only as text nodes, never as markup.

const byId = (id) => document.getElementById(id);
const percent = (share) => `${(100 * share).toFixed(1)}%`;
const signed = (weight) => `${weight < 0 ? "−" : "+"}${Math.abs(weight).toFixed(2)}`;
let latestRequest = 0;
let noiseSeed = 0;

function element(tag, className, ...children) {
  const made = document.createElement(tag);
  made.className = className;
  made.append(...children);
  return made;
}

function showNote(text) {
  byId("note").textContent = text ?? "";
  byId("note").hidden = !text;
}

async function post(route, body) {
  const headers = { "Content-Type": "application/json" };
  const response = await fetch(route, { method: "POST", headers, body: JSON.stringify(body) })
    .catch(() => Promise.reject(new Error("The server does not answer. Is it still running?")));
  const answer = await response.json();
  if (!response.ok) throw new Error(answer.detail);
  return answer;
}

function showAnswer({ label, confidence, suggestions }) {
  const labels = [label ?? []].flat();
  byId("label").textContent = labels.length ? labels.join(", ") : "No label";
  byId("confidence").textContent = labels.length
    ? `Confidence ${[confidence].flat().map(percent).join(", ")}`
    : "The model is not sure enough of any label. The likeliest are:";
  byId("suggestions").replaceChildren(...suggestions.map((each) => {
    const bar = element("span", "bar");
    bar.style.width = percent(each.confidence);
    const name = element("span", "", String(each.label));
    return element("div", "suggestion", name, bar, element("span", "", percent(each.confidence)));
  }));
}

function showWeights(text, { label, words }) {
  const characters = Array.from(text); // The server counts code points.
  const ranked = [...words].sort((a, b) => Math.abs(b.weight) - Math.abs(a.weight));
  const strongest = Math.max(0.01, Math.abs(ranked[0]?.weight ?? 0));
  const parts = [];
  let done = 0;
  for (const { word, start, end, weight } of words) {
    if (start < done) continue;
    const mark = element("mark", weight < 0 ? "against" : "toward", word);
    mark.style.setProperty("--strength", (0.85 * Math.abs(weight) / strongest).toFixed(2));
    mark.title = signed(weight);
    parts.push(characters.slice(done, start).join(""), mark);
    done = end;
  }
  byId("explained").textContent = label;
  byId("words").replaceChildren(...parts, characters.slice(done).join(""));
  const listed = ranked.slice(0, 4).map(({ word, weight }) => `${word} ${signed(weight)}`);
  byId("strongest").textContent = listed.join(" · ");
}

function showReading(words) {
  byId("reading").replaceChildren(...words.flatMap(({ word, read_as }) => {
    const isMended = read_as.toLowerCase() !== word.toLowerCase();
    return [isMended ? element("ins", "", read_as) : read_as, " "];
  }));
}

async function classify() {
  const request = ++latestRequest;
  const text = byId("text").value;
  if (!text.trim()) throw new Error("Type a text first.");
  const precision = Number(byId("precision").value) || null;
  const answer = await post("predict", { texts: [text], top_k: 3, explain: true, precision });
  if (request !== latestRequest) return;
  const [prediction] = answer.predictions;
  showNote(answer.warning);
  showAnswer(prediction);
  showWeights(text, prediction.explanation);
  showReading(prediction.explanation.words);
  byId("result").hidden = false;
}

async function addNoise() {
  const body = { text: byId("text").value, noise: byId("noise").value, seed: noiseSeed++ };
  byId("text").value = (await post("noise", body)).text;
  await classify();
}

const handler = (action) => (event) => {
  event.preventDefault();
  action().catch((error) => {
    byId("result").hidden = true;
    showNote(error.message);
  });
};

byId("form").addEventListener("submit", handler(classify));
byId("precision").addEventListener("change", handler(classify));
byId("add-noise").addEventListener("click", handler(addNoise));
byId("text").addEventListener("keydown", (event) => {
  if (event.key === "Enter" && !event.shiftKey && !event.isComposing) handler(classify)(event);
});
