// The bundle's demo page: checks the stored sample on this device, then takes the user's photos.

import { load, type Model } from "glconv";
import type { Manifest, Profile } from "../src/manifest.ts";
import { offerTiming } from "./layers.ts";
import { addRow, element, read, say } from "./page.ts";
import { offerPhotos } from "./photo.ts";
import { DamagedSample, type SelfCheck, selfCheck } from "./selfcheck.ts";

function rendererOf({ gl, device }: Model): string {
  const info = gl?.getExtension("WEBGL_debug_renderer_info");
  if (gl) return gl.getParameter(info?.UNMASKED_RENDERER_WEBGL ?? gl.RENDERER);
  const { vendor, architecture, description } = device?.adapterInfo ?? {};
  return description || [vendor, architecture].join(" ").trim() || "not told";
}

async function main(): Promise<void> {
  say("loading", "Loading the model…");
  const profile = new URLSearchParams(location.search).get("profile") ?? "";
  // If the manifest cannot be read, `load` says why.
  const manifest: Manifest & SelfCheck = await read("model.json")
    .then((response) => response.json())
    .catch(() => ({}));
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
  addRow("facts", "Renderer", rendererOf(model));
  addRow("facts", "Profile", model.profile);
  addRow("facts", "Load", `${(performance.now() - start).toFixed(0)} ms`);
  const sample = await selfCheck(model, manifest);
  const { variants } = manifest.profiles.find(({ name }) => name === model.profile) as Profile;
  offerPhotos(model, [variants[manifest.sample.size], ...variants], sample);
  offerTiming(model, sample);
}

main()
  .catch((error) =>
    error instanceof DamagedSample
      ? say(
          "undecided",
          `The self-check could not start, as ${error.message}. This says nothing about the ` +
            "device: copy the bundle's folder again.",
        )
      : say("failed", `The self-check failed, as the model did not run.\n${error.message}`),
  )
  .finally(() => {
    element("progress").hidden = true;
  });
