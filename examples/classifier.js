// Runs a portable model. The Node.js script and the page share this file.
import { Tokenizer } from "@huggingface/tokenizers";
import { InferenceSession, Tensor } from "onnxruntime-web";

/**
 * Load a folder from `robust-repr export --format=portable`.
 * @param read An async function from the name of a file in that folder to its bytes.
 * @returns An async function from a text to its labels, likeliest first. Each has a `label`, a
 *   `probability`, and whether the text is `given` that label.
 */
export async function loadClassifier(read) {
  const readJson = async (name) => JSON.parse(new TextDecoder().decode(await read(name)));
  const config = await readJson("config.json");
  const tokenizer = new Tokenizer(await readJson("tokenizer.json"), {});
  const session = await InferenceSession.create(await read("model.onnx"));
  const tensor = (row) => new Tensor("int64", BigInt64Array.from(row, BigInt), [1, row.length]);

  return async function classify(text) {
    const { ids, attention_mask } = tokenizer.encode(text);
    const inputs = { input_ids: tensor(ids), attention_mask: tensor(attention_mask) };
    const row = [...(await session.run(inputs)).probabilities.data];
    const best = row.indexOf(Math.max(...row));
    const labels = row.map((probability, i) => {
      const label = config.id2label[i];
      const chosen = config.label_thresholds ? probability >= config.label_thresholds[i] : i === best;
      return { label, probability, given: chosen && ids.length > 0 && label !== config.off_topic };
    });
    return labels.sort((a, b) => b.probability - a.probability);
  };
}
