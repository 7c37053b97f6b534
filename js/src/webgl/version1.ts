// Restates a manifest of format version 1, which knew only WebGL and no tensors, as version 2.

import type * as shared from "../manifest.ts";
import type { Input, Output, Profile, Readback, Transfer, Variant } from "./manifest.ts";

// A port held what is now its `array`, and an image listed the textures that stand in.
type OldInput = Input & Transfer & { image?: { textures: number[] } };
type OldOutput = Output & Readback;

export function fromVersion1(manifest: shared.Manifest): shared.Manifest {
  const profiles = (manifest.profiles as Profile[]).map(
    (profile): Profile => ({
      ...profile,
      target: "webgl",
      variants: profile.variants.map(variant),
    }),
  );
  return { ...manifest, profiles };
}

function variant({ inputs, outputs, passes }: Variant): Variant {
  return {
    inputs: (inputs as OldInput[]).map(input),
    statics: [],
    outputs: (outputs as OldOutput[]).map((port) => ({ ...port, array: port })),
    passes,
  };
}

function input(port: OldInput): Input {
  const { image, textures } = port;
  return {
    ...port,
    array: { ...port, passes: [] },
    image: image && {
      ...image,
      maxReduction: 16,
      standIns: textures.map((id, part) => [id, image.textures[part]]),
    },
  };
}
