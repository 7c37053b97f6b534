// The bundle's demo page: checks the stored sample on this device, then takes the user's photos.

import { load } from "glconv";
import { addRow, element, read, say } from "./page.ts";
import { showImage } from "./photo.ts";
import { type SelfCheck, selfCheck } from "./selfcheck.ts";

async function main(): Promise<void> {
  say("loading", "Loading the model…");
  const profile = new URLSearchParams(location.search).get("profile") ?? "";
  const manifest: SelfCheck = await (await read("model.json")).json();
  const profiles = element<HTMLSelectElement>("profile");
  for (const { name } of manifest.profiles ?? []) {
    profiles.add(new Option(name, name, false, name === profile));
  }
  profiles.onchange = () => {
    location.search = `${new URLSearchParams({ profile: profiles.value })}`;
  };

  const start = performance.now();
  function onProgress(fraction: number) {
    element<HTMLProgressElement>("progress").value = fraction;
  }
  const model = await load("./", { profile, onProgress });
  const { gl } = model;
  const info = gl.getExtension("WEBGL_debug_renderer_info");
  addRow("facts", "Renderer", gl.getParameter(info?.UNMASKED_RENDERER_WEBGL ?? gl.RENDERER));
  addRow("facts", "Profile", model.profile);
  addRow("facts", "Load", `${(performance.now() - start).toFixed(0)} ms`);
  await selfCheck(model, manifest);

  const chooser = element<HTMLInputElement>("file");
  element("images").hidden = !model.sizes[0].inputs.every((port) => port.isImage);
  chooser.onchange = () => chooser.files?.[0] && showImage(model, chooser.files[0]);
}

main()
  .catch((error) =>
    say("failed", `The self-check failed, as the model did not run.\n${error.message}`),
  )
  .finally(() => {
    element("progress").hidden = true;
  });
