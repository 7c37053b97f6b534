// Builds the scripts that a bundle ships. The argument is the folder to write them to.

import { build } from "esbuild";

const shared = {
  outdir: process.argv[2] ?? "../glconv/web",
  bundle: true,
  format: "esm",
  target: "es2022",
};

await build({
  ...shared,
  entryPoints: { glconv: "src/load.ts" },
  banner: { js: "// Runs a glconv bundle. glconv.d.ts describes the API. Built from js/src." },
  minify: true,
});
await build({
  ...shared,
  entryPoints: { demo: "demo/main.ts" },
  banner: { js: "// The script of a bundle's demo page. Built from js/demo." },
  alias: { glconv: "./glconv.js" },
  external: ["./glconv.js"],
});
