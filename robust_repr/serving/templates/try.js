"use strict";
// Text from the user or the model enters the page only as text nodes, never as markup.

const SURE = 0.6; // Under this confidence, the page does not put a label forward.
const PATIENCE_MS = 30000;
const LONGEST_SHOWN = 2000; // Characters of a text that has no explanation.
const byId = (id) => document.getElementById(id);
const percent = (share) => `${(100 * share).toFixed(1)}%`;
const signed = (weight) => `${weight < 0 ? "−" : "+"}${Math.abs(weight).toFixed(2)}`;
let pending = new AbortController();
let noiseSeed = 0;

function element(tag, className, ...children) {
  const made = document.createElement(tag);
  made.className = className;
  made.append(...children);
  return made;
}

function say(id, text) {
  byId(id).textContent = text ?? "";
  byId(id).hidden = !text;
}

async function post(route, body, signal) {
  const options = { method: "POST", headers: { "Content-Type": "application/json" } };
  options.signal = AbortSignal.any([signal, AbortSignal.timeout(PATIENCE_MS)]);
  const response = await fetch(route, { ...options, body: JSON.stringify(body) })
    .catch(() => Promise.reject(new Error("The server does not answer. Is it still running?")));
  const answer = await response.json().catch(() => null);
  if (response.ok && answer) return answer;
  const plain = `The server failed (status ${response.status}). Try again in a moment.`;
  const error = new Error(typeof answer?.detail === "string" ? answer.detail : plain);
  throw Object.assign(error, { status: response.status });
}

async function predict(text, signal) {
  const body = { texts: [text], top_k: 3, precision: Number(byId("precision").value) || null };
  const answer = await post("predict", { ...body, explain: true }, signal).catch((error) =>
    error.status === 413 ? post("predict", body, signal) : Promise.reject(error));
  return { text, warning: answer.warning, ...answer.predictions[0] };
}

function labelsOf({ label }) {
  return [label ?? []].flat().map(String);
}

function knowsNoWord({ explanation }) {
  const words = explanation?.words.filter(({ read_as }) => /\p{L}/u.test(read_as)) ?? [];
  return words.length > 0 && words.length === explanation.unknown.length;
}

function isSure(prediction) {
  if (knowsNoWord(prediction) || prediction.label === null) return false;
  return Array.isArray(prediction.label) || prediction.confidence >= SURE;
}

function answerOf(prediction) {
  return isSure(prediction) ? labelsOf(prediction).join(", ") || "No label fits" : "Not sure";
}

function showAnswer(part, prediction) {
  const confidences = [prediction.confidence].flat().map(percent).join(", ");
  const doubt = knowsNoWord(prediction) ? "It knows none of these words. " : "";
  part("answer").textContent = answerOf(prediction);
  part("answer").classList.toggle("quiet", !isSure(prediction));
  part("confidence").textContent = isSure(prediction) && confidences
    ? `Confidence ${confidences}`
    : `${doubt}The likeliest labels are:`;
  part("suggestions").replaceChildren(...prediction.suggestions.map((each) => {
    const bar = element("span", "bar");
    bar.style.width = percent(each.confidence);
    const name = element("span", "", String(each.label));
    return element("div", "suggestion", name, bar, element("span", "", percent(each.confidence)));
  }));
}

function showWords(part, text, { label, words, unknown }) {
  const characters = Array.from(text); // The server counts code points.
  const ranked = [...words].sort((a, b) => Math.abs(b.weight) - Math.abs(a.weight));
  const strongest = Math.max(0.01, Math.abs(ranked[0]?.weight ?? 0));
  const parts = [];
  let done = 0;
  for (const [i, { word, start, end, weight }] of words.entries()) {
    if (start < done) continue;
    const kind = unknown.includes(i) ? "unknown" : weight < 0 ? "against" : "toward";
    const mark = element("mark", kind, word);
    mark.style.setProperty("--strength", (0.85 * Math.abs(weight) / strongest).toFixed(2));
    mark.title = signed(weight);
    parts.push(characters.slice(done, start).join(""), mark);
    done = end;
  }
  part("words").replaceChildren(...parts, characters.slice(done).join(""));
  const strange = [...new Set(unknown.map((i) => words[i].word))];
  const listed = strange.slice(0, 8).join(", ") + (strange.length > 8 ? ", …" : "");
  part("unknown-words").textContent = listed && `Words that it does not know: ${listed}`;
  part("explained").textContent = label;
  const top = ranked.slice(0, 3).map(({ word, weight }) => `${word} ${signed(weight)}`);
  part("strongest").textContent = top.join(" · ");
  part("reading").replaceChildren(...words.flatMap(({ word, read_as }) => {
    const isCorrected = read_as.toLowerCase() !== word.toLowerCase();
    return [isCorrected ? element("ins", "", read_as) : read_as, " "];
  }));
}

function show(id, prediction) {
  byId(id).hidden = !prediction;
  if (!prediction) return;
  const part = (name) => byId(id).querySelector(`.${name}`);
  const { text, explanation } = prediction;
  showAnswer(part, prediction);
  part("explanation").hidden = !explanation || knowsNoWord(prediction);
  if (explanation) return showWords(part, text, explanation);
  part("words").textContent = text.slice(0, LONGEST_SHOWN) + (text.length > LONGEST_SHOWN ? "…" : "");
  part("unknown-words").textContent = "The text is too long to explain word by word.";
}

function compare(before, after) {
  const [was, now] = [before, after].map(answerOf);
  const hasChanged = was !== now;
  byId("verdict").classList.toggle("changed", hasChanged);
  if (before.text === after.text) return "This noise changed nothing. Try a higher level, or another kind.";
  return hasChanged ? `The noise changed the answer from “${was}” to “${now}”.` : "The answer held.";
}

async function classify(withNoise, signal) {
  const text = byId("text").value;
  if (!text.trim()) throw new Error("Type a text first.");
  const noise = { noise: byId("noise").value, level: Number(byId("level").value), seed: noiseSeed++ };
  const noisy = withNoise ? (await post("noise", { text, ...noise }, signal)).text : null;
  const before = await predict(text, signal);
  const after = noisy === null ? null : await predict(noisy, signal);
  signal.throwIfAborted();
  say("note", before.warning);
  say("verdict", after && compare(before, after));
  show("before", before);
  show("after", after);
  byId("result").hidden = false;
}

// An answer belongs to the text that was sent, so it goes as soon as that is no longer the text.
function reset() {
  pending.abort();
  pending = new AbortController();
  byId("result").hidden = byId("waiting").hidden = byId("note").hidden = true;
}

const handler = (withNoise) => (event) => {
  event.preventDefault();
  reset();
  const { signal } = pending;
  byId("waiting").hidden = false;
  classify(withNoise, signal)
    .catch((error) => signal.aborted || say("note", error.message))
    .finally(() => signal.aborted || (byId("waiting").hidden = true));
};

byId("form").addEventListener("submit", handler(false));
byId("precision").addEventListener("change", handler(false));
byId("add-noise").addEventListener("click", handler(true));
byId("text").addEventListener("input", reset);
byId("text").addEventListener("keydown", (event) => {
  if (event.key === "Enter" && !event.shiftKey && !event.isComposing) handler(false)(event);
});
