// Prints a model's output for raw RGB bytes, one value a line: node run_pixels.js MODEL FILE HEIGHT WIDTH
// A model that takes pixels needs no library: `npm install onnxruntime-node` is enough.
const fs = require("node:fs");
const ort = require("onnxruntime-node");

async function main(model, file, height, width) {
  const session = await ort.InferenceSession.create(model);
  const pixels = new ort.Tensor("uint8", fs.readFileSync(file), [Number(height), Number(width), 3]);
  const outputs = await session.run({ [session.inputNames[0]]: pixels });
  console.log(outputs[session.outputNames[0]].data.join("\n"));
}

main(...process.argv.slice(2));
