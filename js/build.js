// Builds the scripts that a bundle ships. The argument is the folder to write them to.

import { writeFile } from "node:fs/promises";
import { join } from "node:path";
import { build } from "esbuild";
import { minify } from "terser";

const folder = process.argv[2] ?? "../glconv/web";
const shared = { bundle: true, format: "esm", target: "es2022" };

// The build may shorten these members, which no manifest, page or other bundle's tensor sees.
const INTERNAL = [
  "alarms",
  "bindAsTarget",
  "borrow",
  "bufferCount",
  "compiling",
  "copyImage",
  "copyRows",
  "feedArray",
  "feedImage",
  "feedTensor",
  "giveBack",
  "idly",
  "inTile",
  "inWhole",
  "isUploaded",
  "maxImageSide",
  "onFed",
  "shownEnd",
  "shownStart",
  "texturesOf",
  "toCanvas",
  "toTensor",
  "toTexture",
  "transfers",
  "urgently",
  "waits",
  "watchOverflow",
];

const runtime = await build({
  ...shared,
  entryPoints: ["src/load.ts"],
  minify: true,
  mangleProps: new RegExp(`^(${INTERNAL.join("|")})$`),
  write: false,
});
// A second minifier finds another 5% of the gzipped size.
const { code } = await minify(runtime.outputFiles[0].text, {
  module: true,
  compress: { passes: 3, hoist_funs: true },
  format: {
    preamble: "// Runs a glconv bundle. glconv.d.ts describes the API. Built from js/src.",
  },
});
await writeFile(join(folder, "glconv.js"), `${code}\n`);

await build({
  ...shared,
  entryPoints: ["demo/main.ts"],
  outfile: join(folder, "demo.js"),
  banner: { js: "// The script of a bundle's demo page. Built from js/demo." },
  alias: { glconv: "./glconv.js" },
  external: ["./glconv.js"],
});
