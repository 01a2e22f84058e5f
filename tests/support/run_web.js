// Runs ONNX models in onnxruntime-web. Each line of stdin is a request, and gets one line of JSON back.
// A tensor is {type, dims, data}, with its bytes in Base64.
const readline = require("readline");
const ort = require("onnxruntime-web");

const ARRAYS = {
  float32: Float32Array, float64: Float64Array, float16: Uint16Array, bool: Uint8Array,
  uint8: Uint8Array, int8: Int8Array, uint16: Uint16Array, int16: Int16Array, int32: Int32Array, int64: BigInt64Array,
};
const bytesOf = (text) => Uint8Array.from(Buffer.from(text, "base64"));
const toTensor = ({ type, dims, data }) => new ort.Tensor(type, new ARRAYS[type](bytesOf(data).buffer), dims);
const fromTensor = ({ type, dims, data }) => (
  { type, dims, data: Buffer.from(data.buffer, data.byteOffset, data.byteLength).toString("base64") }
);

async function run({ model, feed }) {
  const session = await ort.InferenceSession.create(bytesOf(model), { logSeverityLevel: 4 });
  try {
    const results = await session.run(Object.fromEntries(Object.entries(feed).map(([key, x]) => [key, toTensor(x)])));
    return { outputs: session.outputNames.map((name) => fromTensor(results[name])) };
  } finally {
    await session.release();
  }
}

(async () => {
  ort.env.wasm.numThreads = 1;
  for await (const line of readline.createInterface({ input: process.stdin })) {
    console.log(JSON.stringify(await run(JSON.parse(line)).catch((error) => ({ error: String(error) }))));
  }
})();
