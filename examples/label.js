// Labels each line of standard input, and prints a line of JSON for it.
// usage: node label.js MODEL_FOLDER < texts.txt
import { readFile } from "node:fs/promises";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { loadClassifier } from "./classifier.js";

const folder = process.argv[2] ?? "model";
const classify = await loadClassifier((name) => readFile(join(folder, name))).catch((error) => {
  console.error(`error: Cannot load a portable model from ${folder}: ${error.message}`);
  process.exit(2);
});
for await (const text of createInterface({ input: process.stdin, crlfDelay: Infinity })) {
  const ranked = await classify(text);
  const labels = ranked.filter((each) => each.given).map((each) => each.label);
  console.log(JSON.stringify({ text, labels, confidence: +ranked[0].probability.toFixed(6) }));
}
