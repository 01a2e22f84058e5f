// Prints a model's output for an image file, one value a line: node run_file.js LIBRARY MODEL IMAGE
// docs/deployment.md says how to build the addon.
const fs = require("node:fs");
const { load } = require("./image_model.node");

const [library, model, image] = process.argv.slice(2);
const run = load(library, model);
console.log(run(fs.readFileSync(image)).join("\n"));
