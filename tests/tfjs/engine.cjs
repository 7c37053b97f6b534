// Runs TensorFlow.js as an oracle. Each line of the input is a job, and gets one line in reply.
const fs = require("fs");
const path = require("path");
const readline = require("readline");
const tf = require(process.argv[2]);

const reply = console.log;
console.log = console.warn = () => {};

function load(file) {
  const json = JSON.parse(fs.readFileSync(file));
  const groups = json.weightsManifest;
  const shards = groups.flatMap((group) => group.paths);
  const bytes = Buffer.concat(shards.map((name) => fs.readFileSync(path.join(file, "..", name))));
  const source = tf.io.fromMemory({
    ...json,
    weightSpecs: groups.flatMap((group) => group.weights),
    weightData: new Uint8Array(bytes).buffer,
  });
  return json.modelTopology.node ? tf.loadGraphModel(source) : tf.loadLayersModel(source);
}

const jobs = {
  // Gives the names of the inputs and the outputs, and the outputs.
  async run({ file, feeds }) {
    const model = await load(file);
    if (model instanceof tf.Sequential) model.build();
    const isGraph = model instanceof tf.GraphModel;
    const bare = (name) => name.replace(/:0$/, "");
    const inputs = (isGraph ? model.inputNodes : model.inputNames).map(bare);
    const tensors = inputs.map((name) => {
      const { data, shape, dtype } = feeds[name];
      const bytes = new Uint8Array(Buffer.from(data, "base64")).buffer;
      return tf.tensor(new Float32Array(bytes), shape).cast(dtype);
    });
    const results = isGraph ? await model.executeAsync(tensors) : model.predict(tensors);
    return {
      inputs,
      outputs: (isGraph ? model.outputNodes : model.outputNames).map(bare),
      results: [results].flat().map((y) => ({
        data: Buffer.from(Float32Array.from(y.dataSync()).buffer).toString("base64"),
        shape: y.shape,
        dtype: y.dtype,
      })),
    };
  },

  // Builds a layers model from the source of an expression, and saves it with seeded weights.
  async build({ file, source }) {
    const model = new Function("tf", "L", `return ${source}`)(tf, tf.layers);
    model.weights.forEach((weight, seed) => {
      const least = weight.name.includes("variance") ? 0.5 : -1;
      weight.write(tf.randomUniform(weight.shape, least, 1, "float32", seed + 1));
    });
    const save = async ({ modelTopology, weightSpecs, weightData }) => {
      const weightsManifest = [{ paths: ["weights.bin"], weights: weightSpecs }];
      fs.writeFileSync(file, JSON.stringify({ modelTopology, weightsManifest }));
      fs.writeFileSync(path.join(file, "..", "weights.bin"), Buffer.from(weightData));
    };
    await model.save(tf.io.withSaveHandler(save));
    return {};
  },
};

(async () => {
  for await (const line of readline.createInterface({ input: process.stdin })) {
    const { job, ...options } = JSON.parse(line);
    reply(JSON.stringify(await jobs[job](options).catch((error) => ({ error: error.message }))));
  }
})();
