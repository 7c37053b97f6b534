// The parts from which pipelines are made.

import { ShaderStage } from "./flags.ts";
import type { BindingType } from "./manifest.ts";

export function layoutEntry(type: BindingType, binding: number): GPUBindGroupLayoutEntry {
  const place = { binding, visibility: ShaderStage.COMPUTE };
  if (type === "texture") return { ...place, texture: { sampleType: "unfilterable-float" } };
  if (type === "storage-texture") return { ...place, storageTexture: { format: "rgba8unorm" } };
  return { ...place, buffer: { type } };
}

/** If `create` fails, the compiler's own message is thrown, which says more than the pipeline's. */
export async function withModule<Pipeline>(
  device: GPUDevice,
  code: string,
  create: (module: GPUShaderModule) => Promise<Pipeline>,
): Promise<Pipeline> {
  device.pushErrorScope("validation");
  const module = device.createShaderModule({ code });
  const refusal = device.popErrorScope().catch(() => null);
  return create(module).catch(async (error) => {
    throw (await refusal) ?? error;
  });
}
