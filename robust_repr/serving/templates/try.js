"use strict";
// Text from the user or the model enters the page only as text nodes, never as markup.

const PATIENCE_MS = 30000;
const LONGEST_SHOWN = 2000; // Characters of a text that has no explanation.
const byId = (id) => document.getElementById(id);
const percent = (share) => `${(100 * share).toFixed(1)}%`;
const signed = (weight) => `${weight < 0 ? "−" : "+"}${Math.abs(weight).toFixed(2)}`;
let pending = new AbortController();
let noiseSeed = 0;
let isComparing = false; // Whether the last request added noise to the present text.

function element(tag, className, ...children) {
  const made = document.createElement(tag);
  made.className = className;
  made.append(...children);
  return made;
}

// Return nodes for a text that may wrap after each underscore, as long labels need to.
function breakable(text) {
  return String(text).split(/(?<=_)/).flatMap((part) => [document.createElement("wbr"), part]).slice(1);
}

function say(id, text) {
  byId(id).replaceChildren(...breakable(text ?? ""));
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
  const words = explanation?.words.filter(({ read_as, skipped }) => !skipped && /\p{L}/u.test(read_as)) ?? [];
  return words.length > 0 && words.length === explanation.unknown.length;
}

function answerOf(prediction) {
  if (prediction.label !== null) return labelsOf(prediction).join(", ") || "No label fits";
  const upper = Object.values(prediction.levels ?? {}).filter((level) => level !== null);
  return upper.length ? [...upper, "not sure"].join(" > ") : "No answer";
}

// Return the label that was given or, where the model withheld its answer, the likeliest one.
function likeliestOf(prediction) {
  const isWithheld = prediction.label === null && !prediction.rule;
  return isWithheld ? String(prediction.suggestions[0].label) : answerOf(prediction);
}

function showAnswer(part, prediction) {
  const confidences = [prediction.confidence].flat().map(percent).join(", ");
  const isAnswered = labelsOf(prediction).length > 0;
  const doubt = knowsNoWord(prediction) ? "The model knows none of these words. " : "";
  part("answer").replaceChildren(...breakable(answerOf(prediction)));
  part("answer").classList.toggle("quiet", !isAnswered || (knowsNoWord(prediction) && !prediction.rule));
  part("confidence").textContent = prediction.rule
    ? `The rule “${prediction.rule}” gave this answer. The model’s own likeliest labels are:`
    : doubt + (isAnswered ? `Confidence ${confidences}` : "The likeliest labels are:");
  part("suggestions").replaceChildren(...prediction.suggestions.map((each) => {
    const bar = element("span", "bar");
    bar.style.width = percent(each.confidence);
    const name = element("span", "", ...breakable(each.label));
    return element("div", "suggestion", name, bar, element("span", "", percent(each.confidence)));
  }));
}

function showWords(part, text, { label, words, unknown }) {
  const characters = Array.from(text); // The server counts code points.
  const read = words.filter(({ skipped }) => !skipped);
  const ranked = [...read].sort((a, b) => Math.abs(b.weight) - Math.abs(a.weight));
  const strongest = Math.max(0.01, Math.abs(ranked[0]?.weight ?? 0));
  const parts = [];
  let done = 0;
  for (const [i, { word, start, end, weight, skipped }] of words.entries()) {
    if (start < done) continue;
    const kind = skipped ? "skipped" : unknown.includes(i) ? "unknown" : weight < 0 ? "against" : "toward";
    const mark = element("mark", kind, word);
    mark.style.setProperty("--strength", (0.85 * Math.abs(weight) / strongest).toFixed(2));
    mark.title = skipped ? "Skipped" : signed(weight);
    parts.push(characters.slice(done, start).join(""), mark);
    done = end;
  }
  part("words").replaceChildren(...parts, characters.slice(done).join(""));
  const strange = [...new Set(unknown.map((i) => words[i].word))];
  const listed = strange.slice(0, 8).join(", ") + (strange.length > 8 ? ", …" : "");
  part("unknown-words").textContent = listed && `Words that the model does not know: ${listed}`;
  part("skipping").hidden = read.length === words.length;
  part("explained").replaceChildren(...breakable(label));
  const top = ranked.slice(0, 3).map(({ word, weight }) => `${word} ${signed(weight)}`);
  part("strongest").textContent = top.join(" · ");
  part("reading").replaceChildren(...read.flatMap(({ word, read_as }) => {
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

// Return whether the noise changed the answer, and a sentence that says so.
function compare(before, after) {
  if (before.text === after.text) return [false, "This noise changed nothing. Try a higher level, or another kind."];
  const [was, now] = [before, after].map(likeliestOf);
  const withheld = [before, after].filter(({ label }) => label === null).length;
  if (was !== now) return [true, `The noise changed the ${withheld ? "likeliest label" : "answer"} from “${was}” to “${now}”.`];
  if (withheld !== 1) return [false, withheld ? "The likeliest label held, but the model answers neither text." : "The answer held."];
  return [true, `The likeliest label held, but the model answers only ${after.label === null ? "without" : "with"} the noise.`];
}

async function addNoise(text, signal) {
  const longest = Number(byId("add-noise").dataset.longest), length = Array.from(text).length;
  if (length > longest) {
    const [most, found] = [longest, length].map((count) => count.toLocaleString("en"));
    throw new Error(`Noise can be added to at most ${most} characters, and this text has ${found}. Shorten it, or press Classify.`);
  }
  const noise = { noise: byId("noise").value, level: Number(byId("level").value), seed: noiseSeed };
  return (await post("noise", { text, ...noise }, signal)).text;
}

async function classify(withNoise, signal) {
  const text = byId("text").value;
  if (!text.trim()) throw new Error("Type a text first.");
  const noisy = withNoise ? await addNoise(text, signal) : null;
  const before = await predict(text, signal);
  const after = noisy === null ? null : await predict(noisy, signal);
  signal.throwIfAborted();
  say("note", before.warning);
  const [hasChanged, verdict] = after ? compare(before, after) : [false, null];
  say("verdict", verdict);
  byId("verdict").classList.toggle("changed", hasChanged);
  const [kind, level] = ["noise", "level"].map((id) => byId(id).selectedOptions[0].text);
  say("applied", after && `Noise: ${kind}, ${level}.`);
  show("before", before);
  show("after", after);
  byId("result").hidden = false;
}

// Hide the result and cancel its requests, so that it is never shown beside another text.
function reset() {
  isComparing = false;
  pending.abort();
  pending = new AbortController();
  byId("result").hidden = byId("waiting").hidden = byId("note").hidden = true;
}

function run(withNoise) {
  reset();
  isComparing = withNoise;
  const { signal } = pending;
  byId("waiting").hidden = false;
  classify(withNoise, signal)
    .catch((error) => signal.aborted || say("note", error.message))
    .finally(() => signal.aborted || (byId("waiting").hidden = true));
}

function submit(event) {
  event.preventDefault();
  run(false);
}

byId("form").addEventListener("submit", submit);
byId("add-noise").addEventListener("click", () => {
  noiseSeed++;
  run(true);
});
// A changed control updates the result, with the same random draw.
byId("precision").addEventListener("change", () => byId("text").value.trim() && run(isComparing));
for (const id of ["noise", "level"]) byId(id).addEventListener("change", () => isComparing && run(true));
byId("text").addEventListener("input", reset);
byId("text").addEventListener("keydown", (event) => {
  if (event.key === "Enter" && !event.shiftKey && !event.isComposing) submit(event);
});
